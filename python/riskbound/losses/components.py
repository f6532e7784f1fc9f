"""A miss rate in which a small object counts as much as a large one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound import kernels
from riskbound.contracts import Loss, Steps, Task
from riskbound.errors import InputError, require
from riskbound.kernels import Array, Floats, Indices, Mask
from riskbound.losses.words import at_most


@dataclass(frozen=True)
class ComponentFnr(Loss):
    """The share of each connected object that the set misses, averaged over an image's objects.

    With `connectivity` "full", pixels that touch at a corner are connected (8 neighbours in 2-D,
    26 in 3-D); with "face", only those that share a side (4 and 6).
    """

    name = "component-fnr"
    task = "segmentation"
    reaches_zero = True
    needs_background = True

    connectivity: str = "full"

    def __post_init__(self) -> None:
        if self.connectivity not in ("full", "face"):
            raise InputError(f"connectivity must be 'full' or 'face', got {self.connectivity!r}")

    def __call__(self, labels: Array, sets: Array) -> Array:
        losses = np.zeros(len(labels))
        for example, (mask, found) in enumerate(zip(labels, sets, strict=True)):
            pixels, objects = self._objects(mask)
            if len(pixels):
                missed = np.bincount(objects, ~found.take(pixels))
                losses[example] = np.mean(missed / np.bincount(objects))
        return losses

    def applies(self, labels: Array) -> Mask:
        return kernels.any_known(labels)

    def steps(self, labels: Array, levels: Array) -> Steps:
        true_levels: list[Array] = []
        sizes: list[Floats] = []
        for mask, image in zip(labels, levels, strict=True):
            pixels, objects = self._objects(mask)
            areas = np.bincount(objects)
            true_levels.append(image.take(pixels))
            sizes.append((1 / (areas * len(areas))).take(objects))
        offsets = np.cumsum([0, *map(len, sizes)])
        return Steps(np.concatenate(true_levels), np.concatenate(sizes), offsets=offsets)

    def promise(self, max_risk: float, task: Task) -> str:
        return (
            f"the set misses {at_most(max_risk)} of an object's pixels, on average over the "
            "objects of an image and then over images"
        )

    def _objects(self, mask: Mask) -> tuple[Indices, Indices]:
        """The true pixels' flat positions, and the number of each one's object."""
        ndimage = require("scipy.ndimage", extra="images")
        reach = mask.ndim if self.connectivity == "full" else 1
        numbers, _ = ndimage.label(mask, ndimage.generate_binary_structure(mask.ndim, reach))
        pixels = np.flatnonzero(mask)
        return pixels, np.subtract(numbers.take(pixels), 1, dtype=np.int64)

    @classmethod
    def instances(cls) -> list[Any]:
        return [cls(), cls("face")]
