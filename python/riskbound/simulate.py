"""Simulated model outputs, for the demo and for examples that need no download."""

import numpy as np

from riskbound import parameters
from riskbound.arrays import Array, Mask

_TUMORS_AN_IMAGE = (0.1, 0.5, 0.28, 0.12)
"""The chances of none, one, two and three."""
_PIXELS_AT_ONCE = 1 << 20


def tumors(count: int, *, size: int = 64, seed: int | None = 0) -> tuple[Array, Mask]:
    """A segmentation model's float32 scores and the true masks, both (count, size, size).

    Images are independent. Tumors vary in size, shape and brightness, and a tenth of the images
    have none. The model blurs their edges, half misses the faint ones, and sees some in the noise.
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


def _images(rng: np.random.Generator, count: int, size: int) -> tuple[Array, Mask]:
    present = rng.choice(len(_TUMORS_AN_IMAGE), count, p=_TUMORS_AN_IMAGE)
    roughness = 0.13 * _smooth_noise(rng, count, size, cells=12)
    masks = np.zeros((count, size, size), np.bool_)
    signal = np.zeros(masks.shape, np.float32)
    for number in range(present.max()):
        rows = np.flatnonzero(present > number)
        depth = _depth_in_ellipse(rng, len(rows), size) + roughness[rows]
        masks[rows] |= depth > 0
        brightness = _uniform(rng, 4.0, 9.5, len(rows))
        signal[rows] = np.maximum(signal[rows], brightness * _sigmoid(5 * depth))
    logits = signal - 4 + 0.9 * _smooth_noise(rng, count, size, cells=10)
    return _sigmoid(logits + 0.45 * _smooth_noise(rng, count, size, cells=28)), masks


def _depth_in_ellipse(rng: np.random.Generator, count: int, size: int) -> Array:
    """One at the centre of a random ellipse, zero on its edge and negative outside."""
    axis = np.linspace(0, 1, size, dtype=np.float32)
    down = axis[:, None] - _uniform(rng, 0.18, 0.82, count)
    across = axis - _uniform(rng, 0.18, 0.82, count)
    radius, stretch = _uniform(rng, 0.06, 0.17, count), _uniform(rng, 1.0, 1.35, count)
    angle = _uniform(rng, 0, np.pi, count)
    long = (np.cos(angle) * down + np.sin(angle) * across) / stretch
    short = (np.cos(angle) * across - np.sin(angle) * down) * stretch
    return np.asarray(1 - np.sqrt(long**2 + short**2) / radius)


def _smooth_noise(rng: np.random.Generator, count: int, size: int, *, cells: int) -> Array:
    """White noise on a coarse grid, blurred up to `size`, with a variance of one everywhere."""
    gaps = np.linspace(0, cells - 1, size)[:, None] - np.arange(cells)
    blur = np.exp(-np.minimum(gaps**2, 30))  # The floor keeps slow subnormal floats out.
    blur = (blur / np.linalg.norm(blur, axis=1, keepdims=True)).astype(np.float32)
    return np.asarray(blur @ rng.standard_normal((count, cells, cells), np.float32) @ blur.T)


def _uniform(rng: np.random.Generator, low: float, high: float, count: int) -> Array:
    return rng.uniform(low, high, (count, 1, 1)).astype(np.float32)


def _sigmoid(values: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))
