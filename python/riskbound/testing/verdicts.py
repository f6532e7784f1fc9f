"""Testing one law on one batch, and reporting it if it is broken."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from riskbound.contracts import Loss, Plugin
from riskbound.errors import InputError, PluginError
from riskbound.testing import wording
from riskbound.testing.crashes import is_refused_write, raising_method
from riskbound.testing.laws import RUNS, Law
from riskbound.testing.trials import BatchSource, Trial


class LawResult(NamedTuple):
    """How a law fared on one batch. With neither field, it held."""

    broken: Exception | None = None
    refused: Exception | None = None


def judge(law: Law, trial: Trial[Any]) -> LawResult:
    """Test a law, and tell a fault from a refusal or from the limits of floating point."""
    assert law.on_data is not None
    events: list[str] = []
    try:
        with (
            np.errstate(all="call", call=lambda event, _: events.append(event)),
            warnings.catch_warnings(action="ignore", category=RuntimeWarning),
        ):
            law.on_data(trial)
            if isinstance(trial.plugin, Loss) and not len(trial.applicable):
                return LawResult(refused=InputError("applies() left out every example"))
    except Exception as error:
        if _is_refusal(error, trial, has_lost_precision=bool(events)):
            return LawResult(refused=error)
        return LawResult(broken=error)
    return LawResult()


def _is_refusal(error: Exception, trial: Trial[Any], *, has_lost_precision: bool) -> bool:
    if trial.source is BatchSource.USER:
        # These are the data that the plugin is meant for, so it has no excuse.
        return False
    if isinstance(error, InputError) and not isinstance(error, PluginError):
        return True
    if isinstance(error, ValueError) and raising_method(trial.plugin, error) == "check":
        return True
    # On unusual outputs an error is a refusal too: it stops a calibration, and misleads no one.
    is_about_numbers = has_lost_precision or isinstance(error, ValueError | ArithmeticError)
    return is_about_numbers and not trial.is_everyday


def violation(law: Law, plugin: Plugin, error: Exception, *facts: str) -> AssertionError:
    """The report of a broken law. What the plugin itself raised is kept as the cause."""
    if raising_method(plugin, error) is not None and not is_refused_write(error):
        # Whichever law made the call, it is not the one that was broken.
        law = RUNS
    has_parameters = bool(getattr(plugin, "__dataclass_fields__", None))
    # The first fact is the counter-example's data, which stays next to the explanation.
    failure = AssertionError(
        wording.report(
            f"{plugin} breaks the law {law.name!r}: {law.statement}",
            wording.explain(plugin, error),
            *facts[:1],
            f"instance: {plugin!r:.200}" if has_parameters else "",
            *facts[1:],
        )
    )
    failure.__cause__ = None if isinstance(error, wording.Broken) else error
    return failure
