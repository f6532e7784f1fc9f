"""The result of a calibration: applying it, describing it, saving and loading it."""

from riskbound.certificate.certificate import Certificate
from riskbound.certificate.evaluation import Evaluation
from riskbound.certificate.loading import load, loads
from riskbound.certificate.provenance import FileRecord
from riskbound.certificate.selection import Selection

__all__ = ["Certificate", "Evaluation", "FileRecord", "Selection", "load", "loads"]
