"""Risk-controlling prediction sets: the smallest sets whose risk is at most γ, with probability 1 − δ."""

from riskbound import _core, bounds, families, losses, tails
from riskbound.calibration.audit import Audit, audit
from riskbound.calibration.calibrate import calibrate
from riskbound.calibration.calibrator import Calibrator
from riskbound.calibration.curve import Curve
from riskbound.calibration.learn_then_test import Selection, learn_then_test
from riskbound.calibration.tables import calibrate_table, p_value, required_samples, upper_bound
from riskbound.certificate import Certificate, Evaluation, load
from riskbound.contracts import Family, Loss, Steps
from riskbound.errors import CertificateError, InputError, NotCertifiable, PluginError
from riskbound.plugins import hookimpl, register
from riskbound.tree import Tree

__version__ = _core.VERSION

__all__ = [
    "Audit",
    "Calibrator",
    "Certificate",
    "CertificateError",
    "Curve",
    "Evaluation",
    "Family",
    "InputError",
    "Loss",
    "NotCertifiable",
    "PluginError",
    "Selection",
    "Steps",
    "Tree",
    "audit",
    "bounds",
    "calibrate",
    "calibrate_table",
    "families",
    "hookimpl",
    "learn_then_test",
    "load",
    "losses",
    "p_value",
    "register",
    "required_samples",
    "tails",
    "upper_bound",
]
