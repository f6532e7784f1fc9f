"""What a loss, a family and a task are. The built-in ones use no door that others lack."""

from riskbound.contracts.family import Family
from riskbound.contracts.loss import Direction, FunctionLoss, Loss, Steps, is_monotone
from riskbound.contracts.plugin import ANY_TASK, Named, Plugin, offers
from riskbound.contracts.schema import Schema
from riskbound.contracts.task import Labels, MaskValues, Match, Shapes, Task

__all__ = [
    "ANY_TASK",
    "Direction",
    "Family",
    "FunctionLoss",
    "Labels",
    "Loss",
    "MaskValues",
    "Match",
    "Named",
    "Plugin",
    "Schema",
    "Shapes",
    "Steps",
    "Task",
    "is_monotone",
    "offers",
]
