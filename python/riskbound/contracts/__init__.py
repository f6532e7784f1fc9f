"""What a loss, a family and a task are. The built-in ones use no door that others lack."""

from riskbound.contracts.family import Family, is_elementwise
from riskbound.contracts.loss import Direction, FunctionLoss, Loss, Steps, Tail, is_monotone
from riskbound.contracts.plugin import ANY_TASK, Named, Plugin, declares, offers, with_needs
from riskbound.contracts.records import Items, RecordTask
from riskbound.contracts.schema import Schema
from riskbound.contracts.task import Labels, MaskValues, Match, Shapes, Task

__all__ = [
    "ANY_TASK",
    "Direction",
    "Family",
    "FunctionLoss",
    "Items",
    "Labels",
    "Loss",
    "MaskValues",
    "Match",
    "Named",
    "Plugin",
    "RecordTask",
    "Schema",
    "Shapes",
    "Steps",
    "Tail",
    "Task",
    "declares",
    "is_elementwise",
    "is_monotone",
    "offers",
    "with_needs",
]
