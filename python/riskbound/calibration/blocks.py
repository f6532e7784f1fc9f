"""From a piece of data, a family and a loss to the steps that the core scans."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from riskbound import _core, arrays
from riskbound.arrays import Array, Indices
from riskbound.calibration.steps import Block, BlockMask, block_of, explain
from riskbound.contracts import (
    CLASS_TASKS,
    MASK_TASKS,
    Family,
    Loss,
    Steps,
    is_monotone,
    offers,
    signed_levels,
)
from riskbound.data.pieces import Batch, Piece, numbered, outputs_for, read_only
from riskbound.errors import PluginError
from riskbound.scoring import Counted

T = TypeVar("T")
Route = Literal["rate", "weights", "steps", "black-box", "learn-then-test"]


def route(loss: Loss, family: Family, task: str) -> Route:
    """The quickest way to λ̂ that these plugins allow."""
    if not is_monotone(loss):
        return "learn-then-test"
    has_levels = offers(family, "levels")
    label_levels = offers(family, "label_levels") or (
        has_levels and task in (*MASK_TASKS, *CLASS_TASKS)
    )
    if loss.upper == math.inf:  # The scan adds in fixed point, which needs a range.
        return "black-box"
    if label_levels and task in loss.rate_on and offers(loss, "rate_on"):
        return "rate"
    if label_levels and offers(loss, "weights"):
        return "weights"
    has_steps = offers(loss, "steps") and task not in loss.rate_on
    return "steps" if has_levels and has_steps else "black-box"


class Stepper(NamedTuple):
    """A family and a loss that can go through the scan."""

    loss: Loss
    family: Family
    route: Route

    @classmethod
    def of(cls, loss: Loss, family: Family, task: str) -> "Stepper | None":
        way = route(loss, family, task)
        return None if way in ("black-box", "learn-then-test") else cls(loss, family, way)

    def feed(self, piece: Piece, consume: Callable[[Block], T]) -> T:
        """Hand the piece's steps to the core, and explain whatever it refuses."""
        rows = None
        try:
            block = self._in_place(piece)
            if block is None:
                batch = piece.batch(self.family)
                block, rows = numbered(batch.rows, self._block, batch, piece.reader.layout.task)
            return consume(block)
        except _core.BadData:
            arrays.check_no_nan(
                outputs_for(self.family, piece.reader.layout, piece.outputs), "outputs"
            )
            piece.batch(self.family)
            if block is not None:
                numbered(rows, explain, block, self.loss, self.family, self.route)
            self._check_levels(signed_levels(self.family, piece.batch(self.family).outputs)[0])
            raise

    def reads_in_place(self, piece: Piece) -> bool:
        """Whether steps cost nothing to make, as the core reads the user's own arrays."""
        block = self._in_place(piece)
        return (
            block is not None
            and block.mask is not None
            and np.may_share_memory(block.values, piece.outputs)
            and np.may_share_memory(block.mask[0], piece.labels)
        )

    def _in_place(self, piece: Piece) -> Block | None:
        """A rate on a mask of bytes needs no conversion, and is checked as it is scanned."""
        layout, true_value, by_class, _ = piece.reader
        if self.route != "rate" or layout.task not in MASK_TASKS or by_class:
            return None
        if piece.labels.dtype.char not in "?B" or layout.ignore is not None:
            return None
        if layout.task == "binary" and layout.classes is not None:
            return None
        outputs = read_only(outputs_for(self.family, layout, piece.outputs))
        labels = layout.full_labels(piece.labels, outputs.shape)
        if labels is None or not offers(self.family, "levels"):
            return None
        self.loss.check(outputs)
        values, negate = signed_levels(self.family, outputs)
        rises = self.loss.direction == "rises"
        mask = BlockMask(
            arrays.mask_bytes(labels),
            None if labels.dtype.char == "?" else true_value,
            not rises,
        )
        return Block(values, negate != rises, len(values), mask=mask, groups=piece.groups)

    def _block(self, batch: Batch, task: str) -> tuple[Block, Indices | None]:
        """The steps, and each row's position in the batch unless they are the same."""
        rises = self.loss.direction == "rises"
        if self.route == "rate":
            self.loss.check(batch.outputs)
            values, negate = self._label_levels(batch, task)
            counts = _countable(batch.labels, batch.ignored, rises)
            mask = None if counts is None else BlockMask(arrays.mask_bytes(counts), None, True)
            return Block(values, negate != rises, len(values), None, mask, None, batch.groups), None
        counted = Counted.of(self.loss, batch)
        if self.route == "weights":
            values, negate = self._label_levels(batch, task)
        else:
            values, negate = signed_levels(self.family, batch.outputs)
        if self.route == "steps" or counted.kept is not None:
            self._check_levels(values, batch.outputs)
        values, count = counted.take(values), len(counted.labels)
        if not count:
            steps = Steps(np.zeros((0, 1), values.dtype), 0.0)
        elif self.route == "weights":
            steps = Steps(values, self._weights(counted.labels))
        else:
            levels = np.negative(arrays.to_floats(values, "levels")) if negate else values
            steps, negate = self.loss.steps(counted.labels, read_only(levels)), False
        groups = None if batch.groups is None else counted.take(batch.groups)
        return block_of(self.loss, steps, count)._replace(
            negate=negate != rises, groups=groups
        ), counted.kept

    def _label_levels(self, batch: Batch, task: str) -> tuple[Array, bool]:
        """The level at which each label enters, or minus that, and which of the two it is."""
        outputs, labels = batch.outputs, batch.labels
        if task not in MASK_TASKS and (known := _countable(labels, None, False)) is not None:
            labels = np.where(known, labels, 0)
        if offers(self.family, "label_levels") and not (
            task in MASK_TASKS and offers(self.family, "levels")
        ):
            arrays.check_no_nan(outputs, "outputs")
            levels = arrays.to_native(self.family.label_levels(outputs, labels), "label levels")
            if levels.shape != labels.shape:
                raise PluginError(
                    f"label_levels of {self.family} returned the shape {levels.shape} "
                    f"for labels of shape {labels.shape}"
                )
            return levels, False
        values, negate = signed_levels(self.family, outputs)
        if task in CLASS_TASKS:
            values = _core.pick(values, labels).reshape(labels.shape)
        return values, negate

    def _weights(self, labels: Array) -> Array:
        weights = np.asarray(self.loss.weights(labels))
        if weights.shape not in ((), labels.shape):
            raise PluginError(
                f"weights of {self.loss} returned the shape {weights.shape} "
                f"for labels of shape {labels.shape}"
            )
        known = None if labels.dtype == np.bool_ else _countable(labels, None, False)
        return weights if known is None else np.where(known, weights, 0.0)

    def _check_levels(self, values: Array, outputs: Array | None = None) -> None:
        if values is outputs:
            arrays.check_no_nan(values, "outputs")
        else:
            arrays.check_no_nan(values, f"the levels array of {self.family}", PluginError)


def _countable(labels: Array, ignored: Array | None, rises: bool) -> Array | None:
    """The elements that a rate counts, or None for all."""
    counts: Array | None
    if labels.dtype == np.bool_:
        counts = ~labels if rises else labels
    elif labels.dtype.kind == "f":
        counts = None if np.isfinite(labels.max(initial=0)) else ~np.isnan(labels)
    else:
        counts = None if labels.min(initial=0) >= 0 else labels >= 0
    if ignored is None:
        return counts
    wanted = ~ignored.reshape(ignored.shape + (1,) * (labels.ndim - ignored.ndim))
    return wanted if counts is None else counts & wanted
