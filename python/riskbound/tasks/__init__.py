"""The built-in tasks, and the base classes for a task of your own."""

from riskbound.contracts import Items, Labels, MaskValues, Match, RecordTask, Schema, Shapes
from riskbound.tasks.classes import ClassTask, LabelMap, Multiclass
from riskbound.tasks.detection import Detection, GrownBoxes
from riskbound.tasks.distogram import Distogram
from riskbound.tasks.grades import Cascade, GradedAnswer, GradedLists, GradedMultilabel
from riskbound.tasks.intervals import ImageRegression, IntervalTask, MultiOutput, Regression
from riskbound.tasks.lists import Lists
from riskbound.tasks.masks import Binary, MaskTask, Multilabel, Segmentation

__all__ = [
    "ClassTask",
    "IntervalTask",
    "Items",
    "Labels",
    "MaskTask",
    "MaskValues",
    "Match",
    "RecordTask",
    "Schema",
    "Shapes",
]

BUILT_IN = (
    Lists,
    Binary,
    Multiclass,
    Segmentation,
    Multilabel,
    LabelMap,
    Distogram,
    Regression,
    ImageRegression,
    MultiOutput,
    GradedAnswer,
    Cascade,
    GradedLists,
    GradedMultilabel,
    Detection,
    GrownBoxes,
)
"""Where data fit several tasks equally well, the earliest of these is taken."""

MASK_TASKS = tuple(task.name for task in (Binary, Multilabel, Segmentation, Lists))
CLASS_TASKS = tuple(task.name for task in (Multiclass, LabelMap))
INTERVAL_TASKS = tuple(task.name for task in (Regression, ImageRegression))
