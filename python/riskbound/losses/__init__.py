"""The built-in losses."""

from riskbound.losses.boxes import BoxFdr, ObjectFnr, Uncovered
from riskbound.losses.cascade import QualityDrop
from riskbound.losses.components import ComponentFnr
from riskbound.losses.costs import ClassCost
from riskbound.losses.distances import BinDistance, TreeDistance
from riskbound.losses.exceeds import Exceeds
from riskbound.losses.lists import AnyFalse, MissedGain, NoHit
from riskbound.losses.rates import Fnr, Fpr, Miscoverage
from riskbound.losses.selective import Fdr, SelectiveError

__all__ = [
    "AnyFalse",
    "BinDistance",
    "BoxFdr",
    "ClassCost",
    "ComponentFnr",
    "Exceeds",
    "Fdr",
    "Fnr",
    "Fpr",
    "Miscoverage",
    "MissedGain",
    "NoHit",
    "ObjectFnr",
    "QualityDrop",
    "SelectiveError",
    "TreeDistance",
    "Uncovered",
]
