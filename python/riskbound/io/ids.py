"""Ids: which columns hold them, that they do not repeat, and pairing two files' rows by them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from riskbound.errors import InputError
from riskbound.io.id_names import ID_OF_A_CLASS, UNNAMED_INDEX, is_id, is_index
from riskbound.io.names import as_number, fold
from riskbound.io.options import NO_UNITS, ReadOptions
from riskbound.io.side_columns import SideColumns
from riskbound.support.arrays import Indices
from riskbound.support.names import listed


def _evident_ids(columns: SideColumns, options: ReadOptions) -> list[int]:
    """The columns that go by the name of an id, and that the user has given no other role."""
    group = columns.find(options.group_column)
    return [
        at
        for at in columns.spare
        if at != group
        and is_id(columns.headers[at])
        and not ID_OF_A_CLASS.fullmatch(fold(columns.headers[at]))
    ]


def worth_keeping(columns: SideColumns, options: ReadOptions) -> list[int]:
    """The ids that go with the predictions unasked, where the user has named none."""
    if not options.keeps_ids or options.id_column is not None:
        return []
    return [at for at in _evident_ids(columns, options) if at != columns.find(options.unit_header)]


def must_not_repeat(columns: SideColumns, options: ReadOptions) -> list[int]:
    named = columns.find(options.id_column)
    return [*([] if named is None else [named]), *_evident_ids(columns, options)]


def repeat_problem(repeated: str, header: str) -> str:
    return (
        f"the id {repeated!r} repeats, so the rows may not be independent examples. If rows that "
        f"share an id belong together, give --unit-column {header!r}. If each row stands alone, "
        f"give --unit-column {NO_UNITS}"
    )


def check_ids_do_not_repeat(columns: SideColumns, options: ReadOptions) -> None:
    """Rows that share an id are not independent, so counting each would overstate the evidence."""
    named = columns.find(options.id_column)
    for at in must_not_repeat(columns, options):
        ids = [cell.strip() for cell in columns.text(at)]
        # An id that the whole file shares is that of a run or a model.
        if at != named and len(set(ids)) == 1:
            continue
        row = _first_repeat(ids)
        if row is not None:
            raise columns.error(row, at, repeat_problem(ids[row], columns.headers[at]))


def _first_repeat(ids: Iterable[object]) -> int | None:
    seen = set()
    for row, each in enumerate(ids):
        if each in seen and each != "":
            return row
        seen.add(each)
    return None


class _SharedColumn(NamedTuple):
    """A column's position in the file of scores, and in the file of labels."""

    in_scores: int
    in_labels: int


def label_rows(scores: SideColumns, labels: SideColumns, options: ReadOptions) -> Indices | None:
    """The row of labels for each row of scores, or None if they pair as they stand."""
    shared = _columns_to_join_on(scores, labels, options)
    score_keys = list(zip(*(_keys(scores, each.in_scores) for each in shared), strict=True))
    label_keys = list(zip(*(_keys(labels, each.in_labels) for each in shared), strict=True))
    if score_keys == label_keys:
        # Columns such as `split` agree in any order, so they do not show that the rows pair.
        if not shared or _first_repeat(score_keys) is not None:
            _check_no_reordered_ids(scores, labels, options)
            _check_no_respelled_ids(scores, labels)
        return None
    sides = (
        (scores, shared[0].in_scores, score_keys, labels.path, set(label_keys)),
        (labels, shared[0].in_labels, label_keys, scores.path, set(score_keys)),
    )
    for columns, at, keys, other_path, other_keys in sides:
        if unmatched := [row for row, key in enumerate(keys) if key not in other_keys]:
            problem = _unmatched(keys[unmatched[0]], len(unmatched), other_path)
            raise columns.error(unmatched[0], at, problem)
        if (row := _first_repeat(keys)) is not None:
            problem = (
                f"{listed(keys[row])} repeats, and {other_path} has its rows in another order, so "
                "they cannot be paired. Give both files a column that tells the rows apart, and "
                "name it with --id-column"
            )
            raise columns.error(row, at, problem)
    row_of = {key: row for row, key in enumerate(label_keys)}
    return np.array([row_of[key] for key in score_keys], np.int64)


def _keys(columns: SideColumns, at: int) -> list[str]:
    # One program writes the id 7 as "7.0", and another as "7".
    return [cell.strip().removesuffix(".0") for cell in columns.text(at)]


def _unmatched(key: Sequence[str], count: int, other_path: Path) -> str:
    return (
        f"{other_path} has no row with the id {listed(key)} ({count:,} unmatched in all). "
        "Both files must hold the same examples"
    )


def _columns_of_one_name(scores: SideColumns, labels: SideColumns) -> list[_SharedColumn]:
    in_labels = {_common_name(labels.headers[at]): at for at in reversed(labels.spare)}
    return [
        _SharedColumn(in_scores=at, in_labels=in_labels[name])
        for at in scores.spare
        if (name := _common_name(scores.headers[at])) in in_labels
    ]


def _columns_to_join_on(
    scores: SideColumns, labels: SideColumns, options: ReadOptions
) -> list[_SharedColumn]:
    """The named id, or else the evident ones, or else whatever the two files have in common."""
    shared = _columns_of_one_name(scores, labels)
    unit = scores.find(options.unit_header)
    for ids in ([scores.find(options.id_column)], _evident_ids(scores, options)):
        if any(each.in_scores in ids and each.in_scores != unit for each in shared):
            return [each for each in shared if each.in_scores in (*ids, unit)]
    return [
        each for each in shared if each.in_scores == unit or _could_be_ids(scores, labels, each)
    ]


def _common_name(header: str) -> str:
    """Each format has its own header for an index that has no name."""
    return "" if UNNAMED_INDEX.fullmatch(fold(header)) else fold(header)


def _could_be_ids(scores: SideColumns, labels: SideColumns, column: _SharedColumn) -> bool:
    score_keys, label_keys = _keys(scores, column.in_scores), _keys(labels, column.in_labels)
    is_an_index = is_index(scores.headers[column.in_scores])
    # An index that counts from the top was made when the file was, and says nothing of a row.
    if is_an_index and (_counts_rows(score_keys) or _counts_rows(label_keys)):
        return False
    return bool(set(score_keys) & set(label_keys) - {""})


def _counts_rows(keys: Sequence[str]) -> bool:
    if not all(key.isdecimal() for key in keys) or keys[0] not in ("0", "1"):
        return False
    return all(int(second) - int(first) == 1 for first, second in pairwise(keys))


def _possible_ids(columns: SideColumns, options: ReadOptions) -> Iterator[tuple[str, list[str]]]:
    """The header and the keys of each id, and of each other column that tells the rows apart."""
    ids = (columns.find(options.id_column), *_evident_ids(columns, options))
    for at in columns.spare:
        keys = _keys(columns, at)
        if at in ids or _tells_rows_apart(keys):
            yield columns.headers[at], keys


def _tells_rows_apart(keys: Sequence[str]) -> bool:
    """Measurements differ in each row too, but an id has no fractions."""
    if len(set(keys)) < len(keys):
        return False
    return all(number is None or number.is_integer() for number in map(as_number, keys))


def _check_no_reordered_ids(scores: SideColumns, labels: SideColumns, options: ReadOptions) -> None:
    """Rows are not paired by position if some columns hold the same ids in two orders."""
    label_ids = list(_possible_ids(labels, options))
    if not label_ids:
        return
    pairs = product(_possible_ids(scores, options), label_ids)
    for (score_header, score_keys), (label_header, label_keys) in pairs:
        if score_keys == label_keys or set(score_keys) != set(label_keys):
            continue
        advice = "Give them the same name, and the rows are joined on it"
        if _common_name(score_header) == _common_name(label_header):
            # An index that counts the rows may be the original one, or may have been made anew.
            advice = (
                f"To join the rows on them, give --id-column {score_header!r}. If the rows pair "
                "as they stand, remove the column from one file"
            )
        raise InputError(
            f"{score_header!r} in {scores.path} and {label_header!r} in {labels.path} hold the "
            f"same ids in different orders. {advice}"
        )


def _check_no_respelled_ids(scores: SideColumns, labels: SideColumns) -> None:
    """A column that names each row in both files must name the same, unlike `0.jpg` and `0`."""
    for column in _columns_of_one_name(scores, labels):
        if is_index(scores.headers[column.in_scores]):
            continue
        score_keys, label_keys = _keys(scores, column.in_scores), _keys(labels, column.in_labels)
        are_ids = _tells_rows_apart(score_keys) and _tells_rows_apart(label_keys)
        if are_ids and set(score_keys).isdisjoint(label_keys):
            problem = (
                f"{_unmatched(score_keys[:1], len(score_keys), labels.path)}. The ids there are "
                f"like {label_keys[0]!r}: spell them alike or, if the column is no id, rename it "
                "in one file"
            )
            raise scores.error(0, column.in_scores, problem)
