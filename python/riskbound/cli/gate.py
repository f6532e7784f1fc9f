"""The verdict of `riskbound evaluate --gate`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from riskbound import Certificate, Evaluation
from riskbound.certificate.as_calibrated import check_as_calibrated
from riskbound.cli.failures import ExitCode
from riskbound.errors import InputError
from riskbound.io import FileData
from riskbound.support.names import listed

_EXCESSES_SHOWN = 20
"""More would not fit a screen, and the table of groups has them all."""


class Excess(NamedTuple):
    """A risk whose whole interval is above its limit."""

    loss: str
    group: Any
    """None for all the examples together."""
    risk: float
    interval: tuple[float, float]
    max_risk: float


@dataclass(frozen=True)
class Gate:
    """What the options ask of a certificate."""

    certificate: Certificate
    max_size: float | None
    needs_every_group: bool

    def check_options(self) -> None:
        contents = self.certificate.contents
        if self.max_size is not None and not 0 <= self.max_size < math.inf:
            raise InputError(f"--max-size must be a finite number, 0 or more, got {self.max_size}")
        if self.needs_every_group and contents.grouping is None:
            raise InputError("this certificate has no groups: leave out --every-group")

    def check_examples(self, data: FileData) -> None:
        """Some formats have units that no option names, so this looks at what was read."""
        check_as_calibrated(self.certificate.contents, data.units, data.weights)

    def verdict(self, result: Evaluation, calibration_files: list[str]) -> "GateVerdict":
        excesses, untested = list(self._excesses(result)), self._untested_groups(result)
        return GateVerdict(self, result, excesses, untested, calibration_files)

    def _excesses(self, result: Evaluation) -> Iterator[Excess]:
        names = [loss.name for loss in self.certificate.losses]
        limits = self.certificate.contents.max_risks
        for group, each in [(None, result), *(result.groups or {}).items()]:
            for name, estimate, limit in zip(names, each.estimates, limits, strict=True):
                if estimate.is_above_limit:
                    yield Excess(name, group, estimate.risk, (estimate.low, estimate.high), limit)

    def _untested_groups(self, result: Evaluation) -> list[Any]:
        """A group that was given the safe end has no loss, and so needs no test."""
        contents, seen = self.certificate.contents, result.groups or {}
        if contents.grouping is None:
            return []
        groups = (each.group for each in contents.results if each.certified)
        return [group for group in groups if group not in seen or not seen[group].is_testable]


@dataclass(frozen=True)
class GateVerdict:
    """What a gate makes of an evaluation."""

    gate: Gate
    result: Evaluation
    excesses: list[Excess]
    untested_groups: list[Any]
    calibration_files: list[str]
    """The tested files that the certificate was calibrated on."""

    @property
    def is_too_large(self) -> bool:
        return self.gate.max_size is not None and self.result.mean_size > self.gate.max_size

    @property
    def status(self) -> Literal["passed", "failed", "undecided"]:
        if self.excesses or self.is_too_large:
            return "failed"
        lacks_groups = self.gate.needs_every_group and self.untested_groups
        is_fair_test = self.result.is_testable and not self.calibration_files
        return "passed" if is_fair_test and not lacks_groups else "undecided"

    @property
    def exit_code(self) -> int:
        codes = {"passed": 0, "failed": ExitCode.ABOVE_LIMIT, "undecided": ExitCode.NOT_CERTIFIABLE}
        return int(codes[self.status])

    def summary(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "above_limit": [excess._asdict() for excess in self.excesses],
            "max_size": self.gate.max_size,
            "is_too_large": self.is_too_large,
            "untested_groups": self.untested_groups,
            "calibration_files": self.calibration_files,
            "reasons": list(self.reasons()),
        }

    def reasons(self) -> Iterator[str]:
        """The findings, a sentence each."""
        contents, max_size = self.gate.certificate.contents, self.gate.max_size
        for excess in self.excesses[:_EXCESSES_SHOWN]:
            where = "" if excess.group is None else f" in {contents.grouping} {excess.group!r}"
            yield (
                f"The risk {excess.loss}{where} is above its limit of {excess.max_risk:g}: it is "
                f"{excess.risk:.6g} on these examples, and truly at least {excess.interval[0]:.6g}."
            )
        if len(self.excesses) > _EXCESSES_SHOWN:
            yield f"So are {len(self.excesses) - _EXCESSES_SHOWN:,} more."
        if self.excesses and contents.bound.guarantee == "on-average":
            yield "A conformal certificate meets its limit only on average over calibrations."
        if self.calibration_files:
            yield (
                f"The certificate was calibrated on data in {listed(self.calibration_files)}, and "
                "would pass there whatever its true risk. Test it on other examples."
            )
        elif not self.excesses:
            yield self._about_no_excess()
        if max_size is not None:
            side = "above" if self.is_too_large else "within"
            yield f"The mean size, {self.result.mean_size:.6g}, is {side} --max-size {max_size:g}."
        if self.untested_groups:
            kind = "classes" if contents.grouping == "class" else "groups"
            yield (
                f"Not tested, for lack of examples: {len(self.untested_groups):,} of the "
                f"{len(contents.results):,} {kind} ({listed(self.untested_groups)})."
            )

    def _about_no_excess(self) -> str:
        if self.result.is_testable:
            return "These examples show no risk to be above its limit."
        contents = self.gate.certificate.contents
        if self.result.why_untestable == "too-heavy" and contents.weighting is not None:
            limit = contents.weighting.max_weight
            cause = f"an example weighs more than the certificate's limit of {limit:g}"
        else:
            risk = "the risk" if len(contents.max_risks) == 1 else "one of the risks"
            cause = f"too few of the {self.result.examples:,} examples count toward {risk}"
        return f"The gate could not have tripped, whatever the losses: {cause}."
