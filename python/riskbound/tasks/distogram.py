"""Distances between the residues of a protein, predicted as a probability for each bin."""

from collections.abc import Sequence
from typing import Any

from riskbound.contracts import Match, Shapes
from riskbound.contracts.task import MOST_AXES
from riskbound.support.arrays import Shape
from riskbound.tasks.reals import RealTask, with_unknowns
from riskbound.tasks.shapes import has_label_per_row

_TEST_DISTANCES = [quarters / 4 for quarters in range(97)]
"""From 0 to 24 Å, which is a little past the last bin of a usual distogram."""


class Distogram(RealTask):
    """The truth is a distance, and the set is a mask of bins."""

    name = "distogram"
    form = "scores (n, L, L, bins) with distances (n, L, L)"
    axes = range(3, MOST_AXES + 1)
    sets_hold_labels = False
    sums_to_one = True
    example_noun = "protein"
    element_noun = "bin"

    def match(self, shapes: Shapes) -> Match | None:
        fits = len(shapes.outputs) > 2 and has_label_per_row(shapes)
        return Match(shapes.outputs) if fits else None

    def example_shapes(self, width: int | None, height: int, breadth: int) -> tuple[Shape, Shape]:
        return (height, height, width or 2), (height, height)

    def test_labels(self, width: int | None, numbers: Sequence[float]) -> Sequence[Any]:
        return with_unknowns(_TEST_DISTANCES)
