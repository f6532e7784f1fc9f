"""The smallest prediction sets whose risk is at most γ, with probability 1 − δ."""

import importlib
from typing import TYPE_CHECKING

from riskbound import _core

__version__ = _core.VERSION

# Each name is imported on first use, so that a program pays only for what it needs.
_MODULES = ("bounds", "families", "losses", "plots", "simulate", "sklearn", "tails", "testing")
_NAMES = {
    "calibration.audit": ("Audit", "audit"),
    "calibration.calibrate": ("calibrate",),
    "calibration.calibrator": ("Calibrator",),
    "calibration.curve": ("Curve",),
    "calibration.learn_then_test": ("Selection", "learn_then_test"),
    "calibration.tables": ("calibrate_table", "p_value", "required_samples", "upper_bound"),
    "certificate": ("Certificate", "Evaluation", "load"),
    "contracts": ("Family", "Loss", "Steps"),
    "errors": ("CertificateError", "InputError", "NotCertifiable", "PluginError"),
    "monitor": ("Monitor",),
    "plugins": ("hookimpl", "register"),
    "tree": ("Tree",),
}

if TYPE_CHECKING:
    from riskbound import bounds as bounds
    from riskbound import families as families
    from riskbound import losses as losses
    from riskbound import plots as plots
    from riskbound import simulate as simulate
    from riskbound import sklearn as sklearn
    from riskbound import tails as tails
    from riskbound import testing as testing
    from riskbound.calibration.audit import Audit as Audit
    from riskbound.calibration.audit import audit as audit
    from riskbound.calibration.calibrate import calibrate as calibrate
    from riskbound.calibration.calibrator import Calibrator as Calibrator
    from riskbound.calibration.curve import Curve as Curve
    from riskbound.calibration.learn_then_test import Selection as Selection
    from riskbound.calibration.learn_then_test import learn_then_test as learn_then_test
    from riskbound.calibration.tables import calibrate_table as calibrate_table
    from riskbound.calibration.tables import p_value as p_value
    from riskbound.calibration.tables import required_samples as required_samples
    from riskbound.calibration.tables import upper_bound as upper_bound
    from riskbound.certificate import Certificate as Certificate
    from riskbound.certificate import Evaluation as Evaluation
    from riskbound.certificate import load as load
    from riskbound.contracts import Family as Family
    from riskbound.contracts import Loss as Loss
    from riskbound.contracts import Steps as Steps
    from riskbound.errors import CertificateError as CertificateError
    from riskbound.errors import InputError as InputError
    from riskbound.errors import NotCertifiable as NotCertifiable
    from riskbound.errors import PluginError as PluginError
    from riskbound.monitor import Monitor as Monitor
    from riskbound.plugins import hookimpl as hookimpl
    from riskbound.plugins import register as register
    from riskbound.tree import Tree as Tree
else:
    _HOMES = {name: module for module, names in _NAMES.items() for name in names}
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name in _MODULES or name in _NAMES:
            return importlib.import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        # Without the modules that need an extra, as tools fetch every name that is listed.
        return [*__all__, "bounds", "families", "losses", "tails", "__version__"]
