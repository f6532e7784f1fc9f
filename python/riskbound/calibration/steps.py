"""Steps in the form that the core scans, and what is wrong with those that it refuses."""

from typing import Any, NamedTuple

import numpy as np

from riskbound import arrays
from riskbound.arrays import Array, Indices
from riskbound.contracts import Family, Loss, Steps
from riskbound.errors import PluginError
from riskbound.scoring import ROUNDING


class BlockMask(NamedTuple):
    bytes: Array
    true_byte: int | None
    counts_true: bool


class Sizes(NamedTuple):
    values: Array
    floors: Array | None
    upper: float


class Block(NamedTuple):
    """Examples' staircases, as src/scan/steps.rs reads them."""

    values: Array
    negate: bool
    rows: int
    offsets: Indices | None = None
    mask: BlockMask | None = None
    """The bytes, the one byte that means true, and whether the true elements are the steps."""
    sizes: Sizes | None = None
    """The sizes, the floors and the loss's `upper`. Without them, steps are of equal size."""
    groups: Array | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled_block, tuple(self)


def _unpickled_block(*fields: Any) -> Block:
    """Arrays that were pickled out of band, as Dask does, may come back unaligned."""

    def aligned(field: Any) -> Any:
        if isinstance(field, tuple):
            return type(field)(*map(aligned, field))
        return arrays.contiguous(field) if isinstance(field, np.ndarray) else field

    return Block(*map(aligned, fields))


def block_of(loss: Loss, steps: Any, count: int) -> Block:
    """A plugin's staircases, checked for shape."""
    try:
        levels, sizes, floor, offsets = Steps(*steps)
        levels = arrays.to_native(levels, "levels")
        if offsets is None:
            fits = levels.shape[:1] == (count,)
        else:
            offsets = arrays.contiguous(np.asarray(offsets), np.int64)
            ends = offsets.shape == (count + 1,) and (offsets[0], offsets[-1])
            fits = ends == (0, levels.size) and not (offsets[1:] < offsets[:-1]).any()
        if not fits:
            raise ValueError("their levels or offsets do not have one row for each example")
        sizes = arrays.to_native(np.broadcast_to(sizes, levels.shape), "sizes")
        floors = None
        if np.ndim(floor) or floor != 0:
            floors = arrays.contiguous(np.broadcast_to(floor, count), np.float64)
    except (TypeError, ValueError) as error:
        raise PluginError(f"the steps of {loss} are not valid rb.Steps: {error}") from None
    return Block(levels, False, count, offsets, sizes=Sizes(sizes, floors, float(loss.upper)))


def explain(block: Block, loss: Loss, family: Family, route: str) -> None:
    """Find the example whose steps break the contract."""
    offsets = block.offsets
    if offsets is None:
        offsets = np.arange(block.rows + 1) * (block.values.size // max(block.rows, 1))
    owners = np.repeat(np.arange(block.rows), np.diff(offsets))
    if (nan := np.isnan(block.values.ravel())).any():
        culprit = loss if route == "steps" else family
        raise PluginError(f"{culprit} returned a level that is NaN", owners[nan.argmax()])
    if block.sizes is None:
        return
    sizes, floors, upper = block.sizes
    what, sizes = f"the {route} of {loss}", sizes.ravel()
    if not (valid := sizes >= 0).all():
        first = valid.argmin()
        raise PluginError(f"{what} hold {sizes[first]}, not 0 or more", owners[first])
    floors = np.zeros(block.rows) if floors is None else floors
    totals = floors + np.bincount(owners, sizes, block.rows)
    example = np.argmin((floors >= 0) & (totals <= upper * (1 + ROUNDING * 0.99)))
    raise PluginError(
        f"{what} run from {floors[example]:g} to {totals[example]:g}, "
        f"outside the range from 0 to its `upper`, {upper:g}",
        int(example),
    )
