"""Several families side by side, each calibrated and measured on the same splits."""

from riskbound.api.compare.procedure import compare
from riskbound.api.compare.result import Comparison, FamilyResult

__all__ = ["Comparison", "FamilyResult", "compare"]
