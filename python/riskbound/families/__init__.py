"""The built-in set families."""

from riskbound.families.boxes import BoxMargin
from riskbound.families.hierarchy import Ancestor
from riskbound.families.intervals import Interval, ScaledInterval
from riskbound.families.learned import Learned, LearnedInterval
from riskbound.families.peaks import LocalPeak
from riskbound.families.ranked import Aps, Raps, TopK
from riskbound.families.thresholds import BestClass, CostWeighted, Threshold

__all__ = [
    "Ancestor",
    "Aps",
    "BestClass",
    "BoxMargin",
    "CostWeighted",
    "Interval",
    "Learned",
    "LearnedInterval",
    "LocalPeak",
    "Raps",
    "ScaledInterval",
    "Threshold",
    "TopK",
]
