"""Fast building blocks for losses and families. The built-in ones are made of these and NumPy.

Examples are on axis 0. Data that a kernel cannot take raise `rb.InputError`, which names the
first example at fault; `user` is who the message says needs something else, such as your family.
"""

import hashlib
import math
import sys
from typing import Any, NamedTuple, NoReturn

import numpy as np

from riskbound import _core
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Array as Array
from riskbound.support.arrays import Floats as Floats
from riskbound.support.arrays import Indices as Indices
from riskbound.support.arrays import Mask as Mask
from riskbound.tree import Tree

_SUM_ROUNDING = 1e-9
"""Less than one pixel's share of the largest object, and far more than float64 loses in a sum."""

# Arrays


def as_floats(outputs: Any) -> Array:
    """Any array as C-ordered float16, float32 or float64, with no copy if it is that already."""
    return arrays.to_floats(outputs, "outputs")


def as_mask(booleans: Array) -> Mask:
    """Booleans whose bytes are 0 and 1. Pillow's hold 255, on which NumPy's operators go wrong."""
    raw = arrays.mask_bytes(booleans)
    return np.asarray(raw.view(np.bool_) if _core.is_mask(raw, 1) else raw != 0)


def per_example(array: Array) -> Array:
    """`array` with one flat row for each example."""
    return arrays.per_example(array)


def share(part: Array, whole: Array) -> Array:
    """`part / whole` for counts, and 0 where the whole is 0."""
    return np.asarray(part / np.maximum(whole, 1))


def exceeds(losses: Array, level: float) -> Mask:
    """Where losses are above a level by more than the rounding of a sum can explain."""
    return np.asarray(losses > level + _SUM_ROUNDING * max(abs(level), 1))


def check_probabilities(outputs: Array, *, user: object = "this") -> None:
    """Refuse scores outside [0, 1], rounding aside."""
    top = 1 + _core.SUM_TOLERANCE
    if outputs.size and not (outputs.min() >= 0 and outputs.max() <= top):
        why = f"{user} needs probabilities, so apply a softmax or a sigmoid first"
        arrays.reject(~((outputs >= 0) & (outputs <= top)), outputs, "outputs", why)


# Labels and sets


class Overlap(NamedTuple):
    """Each example's number of true elements in the first mask, in the second, and in both."""

    first: Indices
    second: Indices
    both: Indices


def overlap(first: Array, second: Array) -> Overlap:
    """Count two masks of one shape, in a single pass."""
    first, second = (arrays.mask_bytes(np.asarray(mask, np.bool_)) for mask in (first, second))
    counts = _core.overlap(first, second, len(first)).reshape(-1, 3)
    return Overlap(*counts.T)


def count(mask: Array) -> Indices:
    """Each example's number of true elements."""
    raw = arrays.mask_bytes(np.asarray(mask, np.bool_))
    return (raw != 0).astype(np.int64) if raw.ndim == 1 else _core.count_true(raw, len(raw))


def true_places(mask: Array) -> Indices:
    """The flat positions of the true elements. It is `np.flatnonzero`, several times as fast."""
    return _core.true_places(arrays.mask_bytes(np.asarray(mask, np.bool_)))


def known(labels: Array) -> Mask:
    """The labels that a set can miss: true in a mask, not ignored (-1), and not unknown (NaN)."""
    if labels.dtype == np.bool_:
        return labels
    return np.asarray(~np.isnan(labels) if labels.dtype.kind == "f" else labels >= 0)


def any_known(labels: Array) -> Mask:
    """The examples that have something to miss."""
    is_known = known(labels)
    return is_known if is_known.ndim == 1 else count(is_known) > 0


def covered(labels: Array, sets: Array) -> Mask:
    """Whether each label is in its set, in the labels' shape."""
    if labels.dtype == np.bool_:
        return sets
    if labels.dtype.kind == "f":
        return np.asarray((sets[..., 0] <= labels) & (labels <= sets[..., 1]))
    if not sets.strides[-1] and labels.max(initial=-1) < sets.shape[-1]:
        return sets[..., 0]  # All the classes of an example share one value.
    return np.take_along_axis(sets, labels[..., None], axis=-1)[..., 0]


def set_sizes(sets: Array) -> Array:
    """Each mask's number of elements, or each example's mean interval width."""
    if sets.dtype == np.bool_:
        return count(sets)
    with np.errstate(invalid="ignore"):
        widths = np.fmax(sets[..., 1] - sets[..., 0], 0.0)
    return np.asarray(per_example(widths).mean(axis=1))


def members(levels: Array, lam: float, *, negate: bool = False) -> Mask:
    """Where the levels (minus them, with `negate`) are at most `lam`.

    The comparison is exact, whereas NumPy would first round `lam` to the levels' type.
    """
    levels = arrays.to_native(levels, "outputs")
    try:
        return _core.members(levels, negate, lam).view(np.bool_).reshape(levels.shape)
    except _core.BadData as bad:
        arrays.reject_nan(bad.position, levels, "outputs")


def first_to_enter(levels: Array, among: Mask) -> Array:
    """Each example's lowest level among the elements of a mask; ∞ if it has none."""
    return _masked_extremes(levels, among, highest=False)


def last_to_enter(levels: Array, among: Mask) -> Array:
    """Each example's highest level among the elements of a mask; −∞ if it has none."""
    return _masked_extremes(levels, among, highest=True)


def _masked_extremes(levels: Array, mask: Mask, *, highest: bool) -> Array:
    levels = per_example(as_floats(levels))
    extremes = _core.masked_extremes(levels, arrays.mask_bytes(mask), levels.shape[1], highest)
    return extremes.astype(levels.dtype)


def returnable(outputs: Array) -> Mask:
    """Where the outputs are above −∞, which marks an item that the model cannot return."""
    return members(outputs, sys.float_info.max, negate=True)


# Rows of class scores


def pick(scores: Array, labels: Array) -> Array:
    """The score of each label's class, in the labels' shape."""
    scores, labels = arrays.to_native(scores, "outputs"), arrays.contiguous(labels, np.int64)
    try:
        return _core.pick(scores, labels).reshape(labels.shape)
    except _core.BadData as bad:
        _reject_row(bad, scores, labels, "this")


def raise_best(scores: Array) -> Array:
    """The scores, with the best on the last axis raised to infinity, ties included."""
    scores = as_floats(scores)
    return _core.raise_best(scores, scores.shape[-1]).reshape(scores.shape)


def rank_levels(
    scores: Array,
    labels: Array | None = None,
    *,
    with_mass: bool = False,
    penalty: float = 1.0,
    free: float = 0.0,
    user: object = "this",
) -> Floats:
    """Each class's `penalty` for every rank past `free`. Tied classes share the best rank.

    `with_mass` adds the probability of the classes that are more likely. Given `labels`, only
    their classes' levels are returned, which takes no sort.
    """
    scores = arrays.to_native(scores, "outputs")
    ranking, width = _core.Ranking(with_mass, penalty, free), scores.shape[-1]
    try:
        if labels is not None:
            labels = arrays.contiguous(labels, np.int64)
            return ranking.label_levels(scores, width, labels).reshape(labels.shape)
        return ranking.levels(scores, width).reshape(scores.shape)
    except _core.BadData as bad:
        _reject_row(bad, scores, labels, user)


def rank_levels_at(
    scores: Array,
    places: Array,
    *,
    with_mass: bool = False,
    penalty: float = 1.0,
    free: float = 0.0,
    user: object = "this",
) -> Floats:
    """`rank_levels(scores).take(places)` for ascending flat places. A few in a row take no sort."""
    scores, places = arrays.to_native(scores, "outputs"), np.asarray(places)
    if places.ndim != 1 or places.dtype.kind not in "iu":
        raise InputError("places must be a flat array of integers, such as true_places(mask)")
    ranking = _core.Ranking(with_mass, penalty, free)
    try:
        return ranking.levels_at(scores, scores.shape[-1], arrays.contiguous(places, np.int64))
    except _core.BadData as bad:
        _reject_row(bad, scores, None, user)


def rank_members(
    scores: Array,
    lams: Array,
    *,
    with_mass: bool = False,
    penalty: float = 1.0,
    free: float = 0.0,
    user: object = "this",
) -> Mask:
    """Where `rank_levels` are at most λ, with no sort. There is one λ, or one for each example."""
    scores = arrays.to_native(scores, "outputs")
    if not 0 <= penalty < math.inf:
        raise InputError(
            f"penalty must be finite and not negative, so that levels rise; got {penalty}"
        )
    if np.shape(lams) not in ((), scores.shape[:1]):
        raise InputError(
            f"lams must be one λ for each of {len(scores)} examples, got {np.shape(lams)}"
        )
    ranking, rows_each = _core.Ranking(with_mass, penalty, free), math.prod(scores.shape[1:-1])
    lams = arrays.contiguous(np.broadcast_to(lams, len(scores)).repeat(rows_each), np.float64)
    try:
        return ranking.members(scores, scores.shape[-1], lams).view(np.bool_).reshape(scores.shape)
    except _core.BadData as bad:
        _reject_row(bad, scores, None, user)


def ancestor_levels(scores: Array, tree: Tree, *, user: object = "this") -> Floats:
    """For each class, the mass of the largest node that holds the top class but not this one."""
    scores = arrays.to_native(scores, "outputs")
    tree.check_width(scores)
    try:
        return _core.ancestor_levels(scores, tree.layout).reshape(scores.shape)
    except _core.BadData as bad:
        _reject_row(bad, scores, None, user)


def _reject_row(bad: _core.BadData, scores: Array, labels: Array | None, user: object) -> NoReturn:
    if bad.fault == _core.Fault.NAN:
        arrays.reject_nan(bad.position, scores, "outputs")
    if bad.fault == _core.Fault.BAD_INDEX and labels is not None:
        why = f"the classes run from 0 to {scores.shape[-1] - 1}"
        arrays.reject_at(bad.position, labels, "labels", why)
    check_probabilities(scores, user=user)
    row = np.unravel_index(bad.position, scores.shape[:-1])
    raise InputError(
        f"the outputs sum to {scores[row].sum(dtype=np.float64):.6g}; "
        f"{user} needs probabilities that sum to 1",
        int(row[0]) if row else None,
    ) from None


# Staircases of distances


class Staircases(NamedTuple):
    """The fields of an `rb.Steps`, in their order."""

    levels: Floats
    sizes: Floats
    floor: Floats | float
    offsets: Indices | None


def tree_distance_steps(levels: Array, labels: Array, tree: Tree) -> Staircases:
    """The edges from the set's covering node up to one above the truth, over the tree's depth."""
    levels, labels = arrays.to_native(levels, "levels"), arrays.contiguous(labels, np.int64)
    try:
        flat = _core.tree_steps(levels, labels, tree.layout, tree.depth)
    except _core.BadData as bad:
        _reject_row(bad, levels, labels, "this")
    step_levels, edges = np.moveaxis(flat.reshape(len(labels), tree.depth + 1, 2), -1, 0)
    return Staircases(step_levels, edges / tree.depth, 0.0, None)


def bin_distance_steps(levels: Array, truths: Array, bins: Array, cap: float) -> Staircases:
    """The mean distance from the known truths to the nearest kept bin, each at most `cap`."""
    truths = per_example(arrays.contiguous(truths, np.float64))
    levels, bins = arrays.to_native(levels, "levels"), arrays.contiguous(bins, np.float64)
    steps = _core.bin_steps(levels, truths, truths.shape[1], bins, cap)
    return Staircases(steps.levels, steps.sizes, steps.floors, steps.offsets)


# Intervals


def interval_ends(
    outputs: Array, lam: float, *, min_width: float = 0.0, user: object = "this"
) -> Floats:
    """Points or (lower, upper) widened by `lam`; (lower, point, upper) stretched by it.

    The ends are rounded so that a truth is inside exactly when `interval_levels` says so.
    """
    outputs = arrays.to_native(outputs, "outputs")
    rows = _as_rows(outputs)
    try:
        ends = _core.interval_ends(rows, rows.shape[-1], min_width, lam)
    except _core.BadData as bad:
        arrays.reject_at(bad.position, outputs, "outputs", f"{user} needs finite numbers")
    return ends.reshape(*rows.shape[:-1], 2)


def interval_levels(
    outputs: Array, truths: Array, *, min_width: float = 0.0, user: object = "this"
) -> Floats:
    """The λ at which each truth enters its interval of `interval_ends`."""
    outputs, truths = arrays.to_native(outputs, "outputs"), arrays.contiguous(truths, np.float64)
    rows = _as_rows(outputs)
    try:
        levels = _core.interval_levels(rows, rows.shape[-1], min_width, truths)
    except _core.BadData as bad:
        arrays.reject_at(bad.position, outputs, "outputs", f"{user} needs finite numbers")
    return levels.reshape(rows.shape[:-1])


def _as_rows(outputs: Array) -> Array:
    """The outputs with a last axis that holds each prediction's one, two or three values."""
    return outputs[:, None] if outputs.ndim == 1 else outputs


# Boxes

BOX_ITEM = np.dtype(
    [
        ("box", np.float64, 4),
        ("score", np.float64),
        ("class", np.int64),
        ("is_box", np.bool_),
        ("is_object", np.bool_),
        ("is_crowd", np.bool_),
        ("padding", np.uint8, 5),
    ]
)
"""The label of one of an image's items: a predicted box, a true object or a crowd region."""


def class_code(name: str | float) -> int:
    """What an item's `class` holds for this class: a number itself, and for text a hash of it."""
    if not isinstance(name, str):
        return int(name)
    digest = hashlib.blake2b(name.encode(errors="backslashreplace"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def match_boxes(labels: Array, iou: float) -> Indices:
    """The position in its image of each item's partner, or -1.

    By falling score, each box takes the unmatched object of its class that it overlaps most, if
    their IoU is at least `iou`. Failing that, its partner is any crowd region of its class that
    holds this share of it. Ties go by the coordinates, so the items' order makes no difference.
    """
    return _core.match_boxes(*_as_words(labels), iou).reshape(labels.shape)


def covered_objects(labels: Array, sets: Array) -> Mask:
    """The objects inside a kept box of their class. The sets are masks, or each box's margin."""
    margins = np.where(sets, 0.0, -np.inf) if sets.dtype == np.bool_ else _as_doubles(sets)
    lowest = _core.covering_levels(*_as_words(labels), _as_doubles(margins), np.zeros(labels.shape))
    return lowest.reshape(labels.shape) < np.inf


def covering_levels(labels: Array, levels: Array) -> Array:
    """For each object, the lowest level of a box of its class that contains it; otherwise ∞."""
    lowest = _core.covering_levels(*_as_words(labels), np.zeros(labels.shape), _as_doubles(levels))
    return lowest.reshape(labels.shape).astype(as_floats(levels).dtype)


def covering_margins(labels: Array, kept: Mask) -> Floats:
    """For each object, the least margin at which a kept box of its class holds it; otherwise ∞."""
    return _core.covering_margins(*_as_words(labels), arrays.mask_bytes(kept)).reshape(labels.shape)


def grow_boxes(boxes: Array, margins: Array) -> Floats:
    """Boxes (n, 4) with each edge moved outward by the box's margin times its width or height."""
    return _core.grow_boxes(_as_doubles(boxes), _as_doubles(margins)).reshape(-1, 4)


def _as_doubles(values: Array) -> Floats:
    return arrays.contiguous(values, np.float64)


def _as_words(labels: Array) -> tuple[Array, int]:
    """The items as the core reads them, and how many an image has."""
    if labels.dtype != BOX_ITEM or labels.ndim != 2:
        raise InputError("the labels must be those that a loss gets on the task 'detection'")
    words = np.ascontiguousarray(labels).reshape(-1).view(np.uint64)
    return arrays.contiguous(words), max(labels.shape[1], 1)
