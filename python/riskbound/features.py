"""What an element's surroundings say about it, for families that learn from that.

In a row, a score's features are its log-odds and its chance, the logarithm of its rank (up to 129),
its z-score, and the row's best log-odds and total odds. In an image they are its log-odds and its
chance, both of those after blurs of 2, 6, 18 and 54 pixels, the image's mean and highest chance,
and the distance from its centre. An element whose first score is −∞ changes no other's features.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskbound import _core
from riskbound.support import arrays
from riskbound.support.arrays import Array, Indices
from riskbound.support.padding import without_padding

_WHOLE_SCALES = (255, 65535)
"""What stands for a chance of 1 in 8-bit and 16-bit maps."""

_MARGINS = (1e-20, 1e-2)
"""A margin keeps log-odds finite. Outside this range it would underflow, or blur small chances."""

_RARE = 0.01
"""The margin goes by this quantile of the chances above 0, and not by one stray tiny value."""

_LOGIT_SPREADS = (1, 10)
"""Scores of either sign that vary about this much are taken as the logits that they seem to be."""

_USUAL_SPREAD = 2
"""Any other scores are stretched to this deviation, which is that of typical logits."""


class Link(NamedTuple):
    """How one kind of score becomes log-odds. It is first mapped to `(score − centre) × gain`."""

    centre: float
    gain: float
    margin: float | None
    """If the mapped score is a chance, what keeps 0 and 1 finite. If None, it is log-odds."""

    @classmethod
    def for_scores(cls, sample: Array) -> "Link":
        """Return a link that suits scores like those of `sample`.

        A poor link costs only larger sets.
        """
        values = without_padding(sample[np.isfinite(sample)].astype(np.float64))
        if not values.size:
            return cls(0.0, 1.0, None)
        low, high = float(values.min()), float(values.max())
        tops = [1, *_WHOLE_SCALES] if (values == np.rint(values)).all() else [1]
        top = next((top for top in tops if low >= 0 and high <= top), None)
        if top is not None:
            positive = values[values > 0] / top
            smallest = np.quantile(positive, _RARE) if positive.size else 1.0
            return cls(0.0, 1 / top, float(np.clip(smallest / 2, *_MARGINS)))
        # Dividing by the largest size first keeps the squares of huge scores finite.
        size = max(-low, high)
        centre, spread = size * float(np.mean(values / size)), size * float(np.std(values / size))
        if (
            low < 0
            and _LOGIT_SPREADS[0] <= spread <= _LOGIT_SPREADS[1]
            and abs(centre) < 2 * spread
        ):
            return cls(0.0, 1.0, None)
        gain = _USUAL_SPREAD / spread if spread > float(np.finfo(np.float32).tiny) else 1.0
        return cls(centre, gain, None)


class Scores(NamedTuple):
    """One or more scores for each element, from which its features are computed.

    Make it with `in_rows`, `in_lists` or `in_images`. Each takes `columns`, which has an array for
    each kind of score, all of one shape, and `links`, which has a `Link` for each.
    """

    columns: Sequence[Array]
    links: Sequence[Link]
    offsets: Indices | None
    sides: Sequence[int]

    @classmethod
    def in_rows(cls, columns: Sequence[Array], links: Sequence[Link]) -> "Scores":
        """The elements along the last axis compete with each other. A flat array has no rivals."""
        first = columns[0]
        width = first.shape[-1] if first.ndim > 1 else 1
        return cls.in_lists(columns, links, np.arange(0, first.size + 1, width))

    @classmethod
    def in_lists(
        cls, columns: Sequence[Array], links: Sequence[Link], offsets: Indices
    ) -> "Scores":
        """Flat arrays, in which list i has the items from `offsets[i]` to `offsets[i + 1]`."""
        return cls(_native(columns), links, arrays.contiguous(offsets, np.int64), ())

    @classmethod
    def in_images(cls, columns: Sequence[Array], links: Sequence[Link]) -> "Scores":
        """Images, volumes or signals, with the examples on axis 0."""
        return cls(_native(columns), links, None, columns[0].shape[1:])

    def features_at(self, positions: Indices) -> Array:
        """Return the features of the elements at these flat `positions`, which must ascend.

        The result has a row for each feature and a column for each element.
        """
        table = _core.features_at(self, arrays.contiguous(positions, np.int64))
        return table.reshape(feature_count(len(self.columns), are_images=self.offsets is None), -1)

    def weighted_sums(self, weights: Sequence[float]) -> Array:
        """Each element's features times these weights, as float32; −∞ where its first score is."""
        return _core.weigh_features(self, weights).reshape(self.columns[0].shape)


def feature_count(columns: int, *, are_images: bool) -> int:
    """Return how many features an element has, if it has `columns` scores."""
    return columns * (_core.IMAGE_FEATURES if are_images else _core.ROW_FEATURES)


def _native(columns: Sequence[Array]) -> list[Array]:
    return [arrays.to_native(column, "outputs") for column in columns]
