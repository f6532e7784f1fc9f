"""A few consecutive or chosen examples, on their way to the plugins."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from riskbound import arrays
from riskbound.arrays import Array, Indices, Mask
from riskbound.contracts import Family, offers
from riskbound.data.labels import as_mask
from riskbound.data.layout import Layout
from riskbound.errors import InputError

T = TypeVar("T")
Rows: TypeAlias = range | Indices


class Reader(NamedTuple):
    """All that it takes to read a piece of one data set."""

    layout: Layout
    true_value: int = 1
    """1 or 255. It is fixed for the whole data set: with both, one may mean "ignore"."""
    by_class: bool = False
    """Each example's group is its class, and a mask is one example for each true label."""
    only_class: int | None = None


class Batch(NamedTuple):
    """Examples as plugins see them. The arrays are read-only, as they may be the user's own."""

    outputs: Array
    labels: Array
    ignored: Mask | None
    """Elements of a mask, or, with one axis, whole examples."""
    rows: Indices | None
    """Each example's position in its piece, where they are not the same."""
    groups: Array | None


class Piece(NamedTuple):
    """Examples as the user gave them, with their numbers in the whole data set."""

    outputs: Array
    labels: Array
    rows: Rows
    groups: Array | None
    reader: Reader

    def batch(self, family: Family) -> Batch:
        """Convert and check everything, except that the outputs may still hold a NaN."""
        layout, true_value, by_class, only_class = self.reader
        outputs = outputs_for(family, layout, self.outputs)
        rows, groups = None, self.groups
        if by_class and (mask := layout.full_labels(self.labels, outputs.shape)) is not None:
            arrays.check_no_nan(outputs, "outputs")
            rows, labels = np.nonzero(as_mask(mask, true_value, layout.ignore)[0])
            outputs, labels, ignored = outputs[rows], arrays.contiguous(labels, np.int64), None
        else:
            labels, ignored = layout.labels(self.labels, outputs.shape, true_value)
        if by_class:
            groups = np.maximum(labels, 0).astype(np.uint32)
            ignored = ignored if only_class is None else labels != only_class
        return Batch(read_only(outputs), read_only(labels), ignored, rows, groups)

    def numbers(self, rows: Indices) -> Indices:
        """The numbers in the data set of these positions in the piece."""
        return rows + self.rows.start if isinstance(self.rows, range) else self.rows[rows]


def outputs_for(family: Family, layout: Layout, outputs: Array) -> Array:
    """Outputs as this family takes them: floats, unless it only passes scores on."""
    outputs = layout.outputs(outputs)
    if outputs.dtype == np.uint8 and not offers(family, "scores"):
        outputs = outputs.astype(np.float32)
    family.check(outputs)
    return outputs


def read_only(array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view


def numbered(rows: Rows | None, work: Callable[..., T], *arguments: object) -> T:
    """Call `work` on a selection of examples; its errors name them by their numbers in `rows`."""
    try:
        return work(*arguments)
    except InputError as error:
        if rows is not None and error.example is not None and error.example < len(rows):
            error.example = int(rows[error.example])
        raise
