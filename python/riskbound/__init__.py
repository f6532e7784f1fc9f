"""The smallest prediction sets whose risk is at most γ, with probability 1 − δ."""

import importlib
from typing import TYPE_CHECKING

from riskbound import _core

__version__ = _core.VERSION

# Each name is imported on first use, so that a program pays only for what it needs.
_PLAIN_MODULES = (
    "features",
    "fitting",
    "report",
    "bounds",
    "families",
    "io",
    "kernels",
    "losses",
    "parameters",
    "tails",
    "tasks",
)
_MODULES = (*_PLAIN_MODULES, "plots", "simulate", "sklearn", "testing")
_NAMES = {
    "api.audit": ("Audit", "audit"),
    "api.calibrate": ("calibrate",),
    "api.calibrator": ("Calibrator",),
    "api.compare": ("Comparison", "FamilyResult", "compare"),
    "api.curve": ("Curve",),
    "api.learn_then_test": ("Selection", "learn_then_test"),
    "api.tables": ("calibrate_table", "p_value", "required_samples", "upper_bound"),
    "certificate": ("Certificate", "Evaluation", "load", "loads"),
    "contracts": ("Family", "Loss", "Steps", "Task"),
    "errors": ("CertificateError", "InputError", "NotCertifiable", "PluginError"),
    "api.monitor": ("Monitor",),
    "plugins": ("hookimpl", "register"),
    "tree": ("Tree",),
}

if TYPE_CHECKING:
    from riskbound import bounds as bounds
    from riskbound import families as families
    from riskbound import features as features
    from riskbound import fitting as fitting
    from riskbound import io as io
    from riskbound import kernels as kernels
    from riskbound import losses as losses
    from riskbound import parameters as parameters
    from riskbound import plots as plots
    from riskbound import simulate as simulate
    from riskbound import sklearn as sklearn
    from riskbound import tails as tails
    from riskbound import tasks as tasks
    from riskbound import testing as testing
    from riskbound.api.audit import Audit as Audit
    from riskbound.api.audit import audit as audit
    from riskbound.api.calibrate import calibrate as calibrate
    from riskbound.api.calibrator import Calibrator as Calibrator
    from riskbound.api.compare import Comparison as Comparison
    from riskbound.api.compare import FamilyResult as FamilyResult
    from riskbound.api.compare import compare as compare
    from riskbound.api.curve import Curve as Curve
    from riskbound.api.learn_then_test import Selection as Selection
    from riskbound.api.learn_then_test import learn_then_test as learn_then_test
    from riskbound.api.monitor import Monitor as Monitor
    from riskbound.api.tables import calibrate_table as calibrate_table
    from riskbound.api.tables import p_value as p_value
    from riskbound.api.tables import required_samples as required_samples
    from riskbound.api.tables import upper_bound as upper_bound
    from riskbound.certificate import Certificate as Certificate
    from riskbound.certificate import Evaluation as Evaluation
    from riskbound.certificate import load as load
    from riskbound.certificate import loads as loads
    from riskbound.contracts import Family as Family
    from riskbound.contracts import Loss as Loss
    from riskbound.contracts import Steps as Steps
    from riskbound.contracts import Task as Task
    from riskbound.errors import CertificateError as CertificateError
    from riskbound.errors import InputError as InputError
    from riskbound.errors import NotCertifiable as NotCertifiable
    from riskbound.errors import PluginError as PluginError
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
        # Tools fetch every name that is listed, so the modules that need an extra are left out.
        return [*__all__, *_PLAIN_MODULES, "__version__"]
