"""Simulated model outputs, for the demo and for examples that need no download."""

from typing import NamedTuple

import numpy as np

from riskbound import parameters
from riskbound.errors import require
from riskbound.support.arrays import Array, Mask

_TUMORS_AN_IMAGE = (0.1, 0.5, 0.28, 0.12)
"""The chances of none, one, two and three."""
_PIXELS_AT_ONCE = 1 << 20
"""Few enough that temporary arrays stay small. Another value would change what a seed gives."""

# The rest were chosen so that the images look like a fair model's output on real scans.
_CENTRE = (0.18, 0.82)
"""As a share of the image's side, so that most of a tumor is inside the image."""
_RADIUS = (0.06, 0.17)
"""As a share of the image's side."""
_STRETCH = (1.0, 1.35)
"""The long half-axis is the radius times this, and the short one the radius over this."""
_BACKGROUND_LOGIT = -4
"""Healthy tissue scores about 0.02."""
_BRIGHTNESS = (4.0, 9.5)
"""What a tumor adds to the logit. The faintest just reach a score of one half."""
_EDGE_SHARPNESS = 5
"""A tumor's signal fades over about the outer half of its radius."""
_MOST_BLUR_EXPONENT = 30
"""Smaller weights would be subnormal floats, which are slow to multiply."""

_OBJECTS_MISSED = 0.02
"""The share of the objects that a saturated model misses whole."""

_MISSED_MARGIN = 3
"""It also misses so many pixels around such an object, which would otherwise give it away."""

_TRUE_PIXELS_AT_ZERO = 0.1
"""The share of the true pixels that it scores exactly 0."""

_LEAST_CHANCE = 1e-4
"""Probabilities are kept this far from 0 and 1, so that their logits are finite."""

_OVERCONFIDENCE = 8
"""A saturated model's logits are this many times as steep."""

_PICTURE = (640, 480)
"""The width and the height of a detector's images, in pixels."""
_OBJECTS_AN_IMAGE = 5
_FALSE_BOXES_AN_IMAGE = 20
"""Both are the means of Poisson counts."""

_OBJECT_SIDE = (24, 160)
"""The shortest and the longest side of a box, in pixels."""

_BOX_ERROR = 0.06
"""The deviation of a box's edges from its object's, as a share of the object's sides."""
_SHARE_UNSEEN = 0.02
"""The share of the objects for which the detector returns no box."""

_CLASS_LOGITS = (2.0, 1.0, 0.0)
"""The mean logit of a right box in each class. The later classes are harder."""
_FALSE_LOGIT = -3.0
"""The mean logit of a false box."""

_LOGIT_DEVIATION = 1.3
"""With this much, the scores of right and of false boxes overlap."""


class _Noise(NamedTuple):
    """Smooth noise with this standard deviation, and about `cells` bumps along each side."""

    deviation: float
    cells: int


_ROUGH_OUTLINE = _Noise(deviation=0.13, cells=12)
_FALSE_PATCHES = _Noise(deviation=0.9, cells=10)
_GRAIN = _Noise(deviation=0.45, cells=28)


def tumors(count: int, *, size: int = 64, seed: int | None = 0) -> tuple[Array, Mask]:
    """Simulate a segmentation model on `count` independent square images of `size` pixels a side.

    Returns its float32 scores and the true masks, both of shape (count, size, size). The same
    `seed` gives the same images.

    Tumors vary in size, shape and brightness, and a tenth of the images have none. The model blurs
    their edges, half misses the faint ones, and sees some in the noise.
    """
    count = parameters.whole(count, "count", at_least=0)
    size = parameters.whole(size, "size", at_least=8)
    rng = np.random.default_rng(seed)
    scores = np.empty((count, size, size), np.float32)
    masks = np.empty(scores.shape, np.bool_)
    length = max(1, _PIXELS_AT_ONCE // size**2)
    for start in range(0, count, length):
        rows = slice(start, start + length)
        scores[rows], masks[rows] = _images(rng, len(scores[rows]), size)
    return scores, masks


def detections(
    count: int, *, seed: int | None = 0
) -> tuple[list[dict[str, Array]], list[dict[str, Array]]]:
    """Simulate an object detector on `count` images. The same `seed` gives the same images.

    Returns its outputs and the true objects, each as a list of torchvision's dictionaries.

    There are three classes, and the detector is less sure of the later ones. It misses one object
    in fifty, and returns about twenty false boxes an image, most of them faint.
    """
    count = parameters.whole(count, "count", at_least=0)
    rng = np.random.default_rng(seed)
    labels = [_random_boxes(rng, rng.poisson(_OBJECTS_AN_IMAGE)) for _ in range(count)]
    return [_detected(rng, objects) for objects in labels], labels


def _random_boxes(rng: np.random.Generator, count: int) -> dict[str, Array]:
    sides = rng.uniform(*_OBJECT_SIDE, (count, 2))
    corners = rng.random((count, 2)) * (_PICTURE - sides)
    boxes = np.hstack([corners, corners + sides]).astype(np.float32)
    return {"boxes": boxes, "labels": rng.integers(len(_CLASS_LOGITS), size=count)}


def _detected(rng: np.random.Generator, objects: dict[str, Array]) -> dict[str, Array]:
    is_seen = rng.random(len(objects["labels"])) >= _SHARE_UNSEEN
    boxes, classes = objects["boxes"][is_seen], objects["labels"][is_seen]
    sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    boxes = boxes + rng.normal(0, _BOX_ERROR, boxes.shape) * sides
    false = _random_boxes(rng, rng.poisson(_FALSE_BOXES_AN_IMAGE))
    logits = np.append(np.take(_CLASS_LOGITS, classes), np.full(len(false["labels"]), _FALSE_LOGIT))
    return {
        "boxes": np.vstack([boxes, false["boxes"]]).astype(np.float32),
        "scores": _sigmoid(rng.normal(logits, _LOGIT_DEVIATION)).astype(np.float32),
        "labels": np.append(classes, false["labels"]),
    }


def _images(rng: np.random.Generator, count: int, size: int) -> tuple[Array, Mask]:
    present = rng.choice(len(_TUMORS_AN_IMAGE), count, p=_TUMORS_AN_IMAGE)
    roughness = _smooth_noise(rng, _ROUGH_OUTLINE, count, size)
    masks = np.zeros((count, size, size), np.bool_)
    signal = np.zeros(masks.shape, np.float32)
    for number in range(present.max()):
        rows = np.flatnonzero(present > number)
        depth = _depth_in_ellipse(rng, len(rows), size) + roughness[rows]
        masks[rows] |= depth > 0
        brightness = _uniform(rng, _BRIGHTNESS, len(rows))
        signal[rows] = np.maximum(signal[rows], brightness * _sigmoid(_EDGE_SHARPNESS * depth))
    logits = signal + _BACKGROUND_LOGIT + _smooth_noise(rng, _FALSE_PATCHES, count, size)
    return _sigmoid(logits + _smooth_noise(rng, _GRAIN, count, size)), masks


def _depth_in_ellipse(rng: np.random.Generator, count: int, size: int) -> Array:
    """One at the centre of a random ellipse, zero on its edge and negative outside."""
    axis = np.linspace(0, 1, size, dtype=np.float32)
    down = axis[:, None] - _uniform(rng, _CENTRE, count)
    across = axis - _uniform(rng, _CENTRE, count)
    radius, stretch = _uniform(rng, _RADIUS, count), _uniform(rng, _STRETCH, count)
    angle = _uniform(rng, (0, np.pi), count)
    long = (np.cos(angle) * down + np.sin(angle) * across) / stretch
    short = (np.cos(angle) * across - np.sin(angle) * down) * stretch
    return np.asarray(1 - np.sqrt(long**2 + short**2) / radius)


def _smooth_noise(rng: np.random.Generator, noise: _Noise, count: int, size: int) -> Array:
    """White noise on a coarse grid, blurred up to `size`, with the same variance everywhere."""
    cells = noise.cells
    gaps = np.linspace(0, cells - 1, size)[:, None] - np.arange(cells)
    blur = np.exp(-np.minimum(gaps**2, _MOST_BLUR_EXPONENT))
    blur = (blur / np.linalg.norm(blur, axis=1, keepdims=True)).astype(np.float32)
    white = rng.standard_normal((count, cells, cells), np.float32)
    return np.asarray(noise.deviation * (blur @ white @ blur.T))


def _uniform(rng: np.random.Generator, ends: tuple[float, float], count: int) -> Array:
    return rng.uniform(*ends, size=(count, 1, 1)).astype(np.float32)


def _sigmoid(values: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))


def saturated(scores: Array, masks: Array, *, seed: int | None = 0) -> Array:
    """Turn probabilities into the 8-bit maps of an overconfident model.

    `scores` and `masks` are as `tumors` returns them. The model misses one object in fifty whole,
    which `seed` picks, and a tenth of the true pixels score exactly 0. It needs the extra "images".
    """
    ndimage, special = (require(f"scipy.{name}", extra="images") for name in ("ndimage", "special"))
    rng, masks = np.random.default_rng(seed), np.asarray(masks) > 0
    logits = special.logit(np.asarray(scores, np.float32).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE))
    for image, mask in zip(logits, masks, strict=True):
        objects, count = ndimage.label(mask)
        missed = np.isin(objects, 1 + np.flatnonzero(rng.random(count) < _OBJECTS_MISSED))
        image[ndimage.binary_dilation(missed, iterations=_MISSED_MARGIN)] = -np.inf
    faintest = np.quantile(logits[masks], _TRUE_PIXELS_AT_ZERO, method="lower")
    # Half of one step of 8 bits is where a score begins to round to 0.
    steeper = _OVERCONFIDENCE * (logits - faintest) + special.logit(0.5 / 255)
    return np.asarray(np.rint(255 * special.expit(steeper)), np.uint8)
