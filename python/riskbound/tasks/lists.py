"""Lists of scored items, such as the passages retrieved for a query."""

from riskbound.contracts import Match, Schema, Shapes
from riskbound.support.arrays import Shape
from riskbound.tasks.masks import MaskTask
from riskbound.tasks.shapes import are_alike, may_be_ragged

_SHORTEST_SIDES = 4
"""The smallest image that the checks draw is 2 by 2. It stands for a list of one item."""


class Lists(MaskTask):
    """Any number of items in each example. Plugins get the lists of one length at a time."""

    name = "list"
    form = (
        "a list of 1-D scores with a list of masks of the same lengths (or flat ones, with units=)"
    )
    axes = (2,)
    has_columns = False
    sets_are_classes = True
    example_noun = "list"
    element_noun = "item"
    test_widths = (None,)

    def match(self, shapes: Shapes) -> Match | None:
        # Only the form of the input and its first example are looked at. So the task cannot
        # depend on whether all the lengths happen to be equal.
        if len(shapes.outputs) != 2 or not are_alike(shapes) or shapes.has_named_columns:
            return None
        return Match(shapes.outputs, is_natural=may_be_ragged(shapes))

    def class_count(self, schema: Schema) -> int | None:
        """The names are those of a false item's label and of a true one's."""
        return 2

    def describe(self, schema: Schema) -> str:
        true = f", of which those labelled {schema.classes[1]!r} are true" if schema.classes else ""
        return f"lists of scored items{true}"

    def example_shapes(self, width: int | None, height: int, breadth: int) -> tuple[Shape, Shape]:
        length = max(height + breadth - _SHORTEST_SIDES + 1, 1)
        return (length,), (length,)
