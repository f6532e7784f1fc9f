"""The smallest prediction sets whose risk is at most γ, with probability 1 − δ."""

import importlib
from typing import TYPE_CHECKING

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
from riskbound.monitor import Monitor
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
    "Monitor",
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

if TYPE_CHECKING:
    from riskbound import plots as plots
    from riskbound import simulate as simulate
    from riskbound import sklearn as sklearn
    from riskbound import testing as testing
else:

    def __getattr__(name: str) -> object:
        """Import on first use the modules that are heavy or need an extra."""
        if name in ("plots", "simulate", "sklearn", "testing"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
