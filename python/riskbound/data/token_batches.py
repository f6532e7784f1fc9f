"""The padded batches that a transformers loop collects, taken apart into their sequences.

A list holds examples, and a batch of sequences has the very shapes of an image. Taking a batch for
one example would certify another risk, and taking an image's rows for examples would overstate the
evidence. So a list is read as batches only where the schema or the padding leaves no doubt.
"""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from riskbound.contracts import Family, Schema, Task, is_elementwise
from riskbound.data.batch import Batch
from riskbound.data.dataset import Dataset
from riskbound.data.mistakes import INTO_SEQUENCES, Sequences
from riskbound.data.row_data import RowData
from riskbound.errors import InputError
from riskbound.support import arrays, ragged
from riskbound.support.arrays import Array, Mask
from riskbound.support.names import Name
from riskbound.support.padding import PADDING
from riskbound.tasks.classes import LabelMap
from riskbound.tasks.lists import Lists

_LOOKED_AT = 16
"""So many arrays, from all over a list, show how it is padded."""

_FEWEST_NEIGHBOURS = 4
"""Fewer pairs of rows than this can end at different places in any image."""

_NEARLY_ALL = 0.9
"""This share of the sequences has a label on the first token, or on the one after [CLS]."""


class Labelled(NamedTuple):
    """The arguments of a call."""

    outputs: Any
    labels: Any
    rows: RowData


def is_of_sequences(schema: Schema) -> bool:
    """Whether an example is one row of tokens, each with class scores."""
    return isinstance(schema.task, LabelMap) and schema.ndim == 3


def unbatched_first(
    given: Labelled, tasks: Callable[[], Sequence[Task]], ignore: Name | None
) -> Labelled:
    """The examples that will settle a schema, as sequences if they are plainly padded batches.

    `tasks` gives those that the plugins take. Most calls have no list, and need not look them up.
    """
    wanted = _task_of_batches(given.outputs, given.labels)
    if wanted is None or not any(isinstance(task, wanted) for task in tasks()):
        return given
    step = -(-len(given.labels) // _LOOKED_AT)
    labels = [arrays.to_array(each, "labels") for each in list(given.labels)[::step]]
    if not all(each.ndim == 2 and each.dtype.kind in "iuf" for each in labels):
        return given
    is_padding = [each == PADDING for each in labels]
    if _look_padded(is_padding):
        return _unbatched(given)
    if any(each.any() for each in is_padding):
        raise _could_be_batches(PADDING, "give the pixels to ignore another label, such as -1")
    if isinstance(ignore, int | float) and _look_padded([each == ignore for each in labels]):
        raise _could_be_batches(ignore, "swap its two axes, in both lists")
    return given


def unbatched_like(schema: Schema, given: Labelled) -> Labelled:
    """More examples, as sequences if they are batches of those that settled the schema."""
    return _unbatched(given) if are_batches(schema, given.outputs) else given


def are_batches(schema: Schema, outputs: Any) -> bool:
    """Whether this is a list of arrays that each hold many of this schema's padded sequences."""
    if schema.ignore != PADDING or not _is_list(outputs):
        return False
    shape = _shape_of(outputs[0])
    if schema.is_ragged:
        # There is one score for each token, which may have a lone channel of its own.
        return len(shape[:-1] if shape[-1:] == (1,) else shape) == 2
    return is_of_sequences(schema) and len(shape) == 3


def sequences_in(batches: Any, name: str) -> Sequences:
    """The sequences of all the batches in turn."""
    sequences = Sequences()
    for position, batch in enumerate(batches):
        array = arrays.to_array(batch, f"{name}[{position}]")
        if array.ndim < 2:
            raise InputError(f"{name}[{position}] must be a batch, got the shape {array.shape}")
        sequences.extend(array)
    return sequences


def rows_of_sequences(rows: RowData, batches: Any) -> RowData:
    """The same data for each sequence, of which any may have been collected batch by batch."""
    sizes = list(map(len, batches))
    extras = rows.extras
    if isinstance(extras, dict):
        extras = {name: _joined(column, sizes) for name, column in extras.items()}
    return RowData(
        groups=_joined(rows.groups, sizes),
        units=_joined(rows.units, sizes),
        sample_weight=_joined(rows.sample_weight, sizes),
        extras=extras,
    )


def as_batches(sets: Sequence[Mask], batches: Any) -> list[Mask]:
    """The sequences' sets, in the batches that their outputs came in."""
    offsets = ragged.offsets_of(np.array(list(map(len, batches))))
    return [
        np.array(sets[start:stop], np.bool_).reshape(_shape_of(batch))
        for (start, stop), batch in zip(pairwise(offsets.tolist()), batches, strict=True)
    ]


def _unbatched(given: Labelled) -> Labelled:
    outputs, labels, rows = given
    # Labels for other batches could still add up to as many sequences, and be paired wrongly.
    if not _is_list(labels) or list(map(len, labels)) != list(map(len, outputs)):
        raise InputError(
            "the outputs are a list of batches, so the labels must be in the same ones"
        )
    return Labelled(
        sequences_in(outputs, "outputs"),
        sequences_in(labels, "labels"),
        rows_of_sequences(rows, outputs),
    )


def _joined(values: Any, sizes: list[int]) -> Any:
    if not _is_list(values) or len(values) != len(sizes):
        return values
    if any(_shape_of(part)[:1] != (size,) for part, size in zip(values, sizes, strict=True)):
        return values
    return [value for part in values for value in arrays.to_array(part, "a batch's column")]


def _is_list(data: Any) -> bool:
    return isinstance(data, list | tuple | deque) and len(data) > 0


def _shape_of(data: Any) -> tuple[int, ...]:
    """That of an array or a tensor, which is not read; of nested lists, going by their firsts."""
    if isinstance(data, list | tuple):
        return (len(data), *_shape_of(data[0])) if data else (0,)
    return tuple(getattr(data, "shape", ()))


def _task_of_batches(outputs: Any, labels: Any) -> type[Task] | None:
    """What their sequences would pose, or None if these have not the shapes of lists of batches."""
    if not (_is_list(outputs) and _is_list(labels)):
        return None
    shape, label_shape = _shape_of(outputs[0]), _shape_of(labels[0])
    if len(label_shape) != 2 or shape[:2] != label_shape or len(shape) > 3:
        return None
    return LabelMap if len(shape) == 3 and shape[2] > 1 else Lists


def _look_padded(is_padding: Sequence[Array]) -> bool:
    """Whether the rows start together and end anywhere. An image's edges are smoother."""
    starts, jumps = [], []
    for batch in is_padding:
        is_labelled = ~batch[~batch.all(axis=1)]
        if is_labelled.size:
            starts += is_labelled.argmax(axis=1).tolist()
            jumps += abs(np.diff(is_labelled[:, ::-1].argmax(axis=1))).tolist()
    if len(jumps) < _FEWEST_NEIGHBOURS:
        return False
    start_together = np.mean(np.less_equal(starts, 1)) >= _NEARLY_ALL
    return bool(start_together and np.mean(np.greater(jumps, 1)) >= 0.5)


def _could_be_batches(padding: Name, for_images: str) -> InputError:
    return InputError(
        f"the labels are a list of 2-D arrays that hold {padding!r}, so they may be padded "
        f"batches, and each batch would count as one example. {INTO_SEQUENCES}. If each array "
        f"really is one image, {for_images}"
    )


def check_padding_is_absent(family: Family, dataset: Dataset) -> None:
    """Refuse lists in which a family would weigh the padding, as `predict` cannot leave it out."""
    schema = dataset.schema
    if schema.is_ragged and schema.ignore == PADDING and not is_elementwise(family):
        dataset.collect(partial(_check_no_scored_padding, str(family)))


def _check_no_scored_padding(family: str, batch: Batch) -> None:
    if ((batch.given_labels == PADDING) & (batch.outputs > -np.inf)).any():
        raise InputError(
            f"{family} weighs each score against the others of its list, so the positions that are "
            f"labelled {PADDING} would change the sets. Give those a score of -inf, or leave them "
            "out, both here and when you predict"
        )
