"""The built-in losses."""

from riskbound.losses.components import ComponentFnr
from riskbound.losses.costs import ClassCost
from riskbound.losses.distances import BinDistance, TreeDistance
from riskbound.losses.exceeds import Exceeds
from riskbound.losses.rates import Fnr, Fpr, Miscoverage
from riskbound.losses.selective import Fdr, SelectiveError

__all__ = [
    "BinDistance",
    "ClassCost",
    "ComponentFnr",
    "Exceeds",
    "Fdr",
    "Fnr",
    "Fpr",
    "Miscoverage",
    "SelectiveError",
    "TreeDistance",
]
