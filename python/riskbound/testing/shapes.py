"""The shapes of the examples that are drawn. A task's volumes are stacks of its images."""

from functools import cache

from riskbound.contracts import Shapes, Task
from riskbound.support.arrays import Shape

IMAGE_AXES = 2
VOLUME_AXES = 3

_UNEQUAL_SIDES = (6, 7, 9)
"""They differ, so that a shape shows which of its axes are an image's."""


def example_shapes(task: Task, width: int | None, sides: Shape) -> tuple[Shape, Shape]:
    """The shapes of one example's outputs and labels, for the sides of an image or a volume."""
    *depth, height, breadth = sides
    outputs, labels = task.example_shapes(width, height, breadth)
    return (*depth, *outputs), (*depth, *labels)


@cache
def has_volumes(task: Task) -> bool:
    """Whether the task's examples are images, and it takes a stack of them as one example too."""
    outputs, labels = example_shapes(task, task.test_widths[0], _UNEQUAL_SIDES)
    if not outputs[:VOLUME_AXES] == labels[:VOLUME_AXES] == _UNEQUAL_SIDES:
        return False
    return task.match(Shapes((1, *outputs), (1, *labels))) is not None
