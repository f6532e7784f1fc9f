"""Taking groups, units, weights and extras from the columns beside the scores."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from riskbound.errors import InputError
from riskbound.io import groups
from riskbound.io.file_data import FileData
from riskbound.io.options import ReadOptions
from riskbound.io.side_columns import SideColumns
from riskbound.io.weights import read_weights
from riskbound.support.arrays import Array, Indices
from riskbound.support.names import listed


def with_side_data(
    data: FileData,
    sides: Sequence[SideColumns],
    label_rows: Indices | None,
    options: ReadOptions,
    path: Path,
) -> FileData:
    """`label_rows` put the second of two `sides` in the order of the first."""

    def if_named(header: str | None, what: str, read: Callable[..., Array]) -> Array | None:
        return None if header is None else column(header, what, read)

    column = partial(read_column, sides, label_rows, path, len(data.scores))
    group_header = None
    if options.group_column is not None:
        found, position = find_column(sides, options.group_column, "group", path)
        group_header = found.headers[position]
    return replace(
        data,
        group_column=group_header,
        groups=if_named(options.group_column, "group", partial(groups.read_names, what="group")),
        units=if_named(options.unit_header, "unit", partial(groups.read_names, what="unit")),
        unit_column=options.unit_header,
        weights=if_named(options.weight_column, "weight", read_weights),
        extras={
            name: column(name, "extra", lambda side, at: side.values(at))
            for name in options.extra_columns
        },
    )


def read_column(
    sides: Sequence[SideColumns],
    label_rows: Indices | None,
    path: Path,
    count: int,
    header: str,
    what: str,
    read: Callable[[SideColumns, int], Array],
) -> Array:
    """A value for each of the `count` examples whose scores are at `path`."""
    side, at = find_column(sides, header, what, path)
    values = read(side, at)
    check_count(values, f"{what}s", side.path, path, count)
    return values[label_rows] if side is not sides[0] and label_rows is not None else values


def find_column(
    sides: Sequence[SideColumns], header: str, what: str, path: Path
) -> tuple[SideColumns, int]:
    """A named column, from the file of scores or else from that of labels."""
    for side in sides:
        if (at := side.find(header)) is not None:
            return side, at
    present = listed([header for side in sides for header in side.headers if header])
    raise InputError(
        f"{path} has no column or array {header!r} to take the {what}s from. "
        f"There are {present or 'none'}"
    )


def count_of(values: Array | Sequence[Array], what: str) -> int:
    if isinstance(values, np.ndarray) and values.ndim == 0:
        raise InputError(f"{what} are a single value, with no axis of examples")
    return len(values)


def check_count(
    values: Array | Sequence[Array], what: str, origin: Path, path: Path, count: int
) -> None:
    if count_of(values, f"the {what} in {origin}") != count:
        raise InputError(
            f"{origin} has {what} for {len(values):,} examples, but {path} has scores for {count:,}"
        )
