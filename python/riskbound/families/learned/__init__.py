"""Families that are fitted, so that their sets are smaller at the same guarantee."""

from riskbound.families.learned.intervals import LearnedInterval
from riskbound.families.learned.sets import Learned

__all__ = ["Learned", "LearnedInterval"]
