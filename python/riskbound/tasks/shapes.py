"""The ways in which the shapes of outputs and labels can go together."""

from riskbound.contracts import Shapes
from riskbound.contracts.schema import without_lone_channel
from riskbound.support.arrays import Shape


def are_alike(shapes: Shapes) -> bool:
    """Whether outputs and labels have the very same shape."""
    return shapes.outputs == shapes.labels


def shared_shape(shapes: Shapes) -> Shape | None:
    """If there is a label for each output: their shape, without a lone channel on either."""
    outputs, labels = shapes.outputs, shapes.labels
    if are_alike(shapes):
        # In a list, an axis of length 1 may belong to a small example among larger ones.
        is_image_in_list = shapes.is_listed and len(outputs) > 2
        return outputs if is_image_in_list else without_lone_channel(outputs)
    if outputs == without_lone_channel(labels):
        return outputs
    if without_lone_channel(outputs) in (labels, without_lone_channel(labels)):
        return without_lone_channel(outputs)
    return None


def has_label_per_row(shapes: Shapes) -> bool:
    """Whether there is one label for each row of columns on the outputs' last axis."""
    if shared_shape(shapes) is not None:
        return False
    return shapes.outputs[:-1] in (shapes.labels, without_lone_channel(shapes.labels))


def may_be_ragged(shapes: Shapes) -> bool:
    """Whether the examples are rows with a label for each output, and may differ in length."""
    are_rows = len(shapes.outputs) == 2 and are_alike(shapes)
    return are_rows and shapes.is_listed and not shapes.has_named_columns
