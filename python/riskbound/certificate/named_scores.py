"""Outputs that come as dicts by name: one example, a list of them, or a column for each name."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from riskbound.certificate.contents import Contents
from riskbound.contracts import RecordTask, Schema
from riskbound.data import frames
from riskbound.data.row_data import RowData
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array
from riskbound.support.headers import columns_named
from riskbound.support.names import Name, listed

Keys = tuple[Any, ...]


def are_named(schema: Schema, outputs: Any) -> bool:
    """Whether these are dicts of scores. A detector's dicts hold boxes, and are not."""
    first = outputs[0] if isinstance(outputs, list | tuple) and outputs else outputs
    return isinstance(first, Mapping) and not isinstance(schema.task, RecordTask)


class NamedScores(NamedTuple):
    """Dicts of outputs as one array in the calibrated order, and the way back."""

    schema: Schema
    given: Any
    values: Array
    keys: list[Keys]
    """Each dict's keys, in the calibrated order."""

    @classmethod
    def of(cls, contents: Contents, given: Any, row_data: RowData) -> "NamedScores":
        """`row_data` are the other arguments that have a value for each example."""
        schema = contents.schema
        assert schema is not None
        if schema.ndim > 2 or schema.is_ragged:
            raise InputError(
                f"a dict of scores fits a row of a table, but the task is {schema.task.name}; "
                "pass arrays"
            )
        names = _calibrated_names(contents, schema)
        if isinstance(given, Mapping):
            keys = [_in_order(tuple(given), names, None)]
            values = _of_one_dict(given, keys[0], row_data)
        else:
            keys = _keys_of_rows(given, names)
            values = _of_rows(given, keys)
        return cls(schema, given, values if schema.width else values[..., 0], keys)

    @property
    def class_names(self) -> Sequence[Name]:
        return self.schema.classes or self.keys[0]

    def answer(self, sets: Array) -> Any:
        """The sets under the same keys. One flag or one interval belongs to no key, and is bare."""
        task = self.schema.task
        if self.schema.width is None or (task.makes_intervals and not task.has_joint_label):
            return sets
        if not isinstance(self.given, Mapping):
            return list(map(_by_key, self.given, self.keys, sets.tolist()))
        is_one_example = self.values.ndim == 1
        answers = sets.tolist() if is_one_example else list(sets.swapaxes(0, 1))
        return _by_key(self.given, self.keys[0], answers)


def _by_key(given: Mapping[Any, Any], keys: Keys, answers: list[Any]) -> dict[Any, Any]:
    answer_of = dict(zip(keys, answers, strict=True))
    return {key: answer_of[key] for key in given}


def _calibrated_names(contents: Contents, schema: Schema) -> list[Sequence[Name]]:
    """Each way in which the calibrated columns may be named."""
    if schema.width is None:
        positive = schema.classes[1:] if schema.classes and schema.has_binary_classes else None
        known = [positive, contents.provenance.headers.of_scores(schema)]
    else:
        known = [schema.classes, schema.columns, schema.label_columns]
    found: list[Sequence[Name]] = [
        names for names in known if names and len(names) == (schema.width or 1)
    ]
    if not found:
        raise InputError(
            "this certificate has no names for its outputs, so it cannot look them up in a dict. "
            "Pass the values themselves, or calibrate with classes= or on a data frame"
        )
    return found


def _in_order(keys: Keys, calibrated: list[Sequence[Name]], example: int | None) -> Keys:
    """The keys in the calibrated order. They are matched as a data frame's headers are."""
    headers = list(map(str, keys))
    matches = [(names, columns_named(names, headers)) for names in calibrated]
    names, found = min(matches, key=lambda match: match[1].count(None))
    missing = [name for name, at in zip(names, found, strict=True) if at is None]
    unknown = [key for at, key in enumerate(keys) if at not in found]
    faults = []
    if missing:
        faults.append(f"lack {listed(missing)}")
    if unknown:
        faults.append(f"have the unknown {listed(unknown)}")
    if faults:
        raise InputError(
            f"the outputs {' and '.join(faults)}; the certificate takes {listed(names)}", example
        )
    return tuple(keys[at] for at in found if at is not None)


def _keys_of_rows(rows: Sequence[Any], calibrated: list[Sequence[Name]]) -> list[Keys]:
    ordered: dict[frozenset[Any], Keys] = {}
    keys = []
    for example, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise InputError(f"the outputs start with a dict, but this is {row!r:.60}", example)
        given = frozenset(row)
        if given not in ordered:
            ordered[given] = _in_order(tuple(row), calibrated, example)
        keys.append(ordered[given])
    return keys


def _of_rows(rows: Sequence[Mapping[Any, Any]], keys: list[Keys]) -> Array:
    columns = []
    for at, key in enumerate(keys[0]):
        column = _numbers([row[its[at]] for row, its in zip(rows, keys, strict=True)], key)
        if column.ndim != 1:
            raise InputError(f"in a list of dicts, each {key!r} must be one number")
        columns.append(column)
    return np.stack(columns, axis=-1)


def _of_one_dict(given: Mapping[Any, Any], keys: Keys, row_data: RowData) -> Array:
    frames.check_same_rows({f"outputs[{key!r}]": given[key] for key in keys} | row_data.by_name())
    columns = [_numbers(given[key], key) for key in keys]
    for key, column in zip(keys, columns, strict=True):
        if column.ndim > 1 or column.shape != columns[0].shape:
            raise InputError(
                "a dict must hold a number for each name, or columns of one length; but "
                f"outputs[{key!r}] has the shape {column.shape}, and the first {columns[0].shape}"
            )
    return np.stack(columns, axis=-1)


def _numbers(values: Any, key: Any) -> Array:
    name = f"outputs[{key!r}]"
    numbers = arrays.to_numeric(values, name)
    missing = np.flatnonzero(np.isnan(numbers))
    if missing.size:
        raise InputError(f"{name} is missing or NaN", missing[0] if numbers.ndim else None)
    return numbers
