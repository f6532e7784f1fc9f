"""The monitor as users meet it."""

import math
import os
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riskbound.api.monitor import document, given_losses
from riskbound.api.monitor.counted_files import CountedFile
from riskbound.api.monitor.ledger import COUNT, EVIDENCE, TOTAL, Ledger, stretch_ends
from riskbound.certificate import Certificate, files
from riskbound.certificate.as_calibrated import check_as_calibrated
from riskbound.certificate.example_losses import ExampleLosses, example_losses_in_batches
from riskbound.certificate.wording import table_loss_names
from riskbound.contracts import Loss
from riskbound.data.ids import as_text, checked_ids
from riskbound.data.mask_values import ValuesSeen, seen_together
from riskbound.data.opening import is_empty
from riskbound.data.row_data import RowData
from riskbound.data.token_batches import Labelled, unbatched_like
from riskbound.engine.target import check_delta
from riskbound.errors import CertificateError, InputError
from riskbound.scoring.ranges import Range
from riskbound.support.words import counted

_ALARMS_SHOWN = 20
"""With more alarms than this, the printed monitor would not fit a screen."""


@dataclass(frozen=True)
class Watch:
    """Where one risk stands in one group."""

    loss: str
    """The name of the loss."""
    group: Any
    """The group or class, or None if the certificate has none."""
    max_risk: float
    """The limit that the certificate puts on the risk."""
    n: int
    """The number of examples that have counted toward the risk."""
    risk: float
    """Their mean loss, weighted if the certificate's is, or NaN if there are none."""
    evidence: float
    """The current evidence that the risk is above its limit."""
    alarm_at: int | None
    """The number of examples seen, in all groups, when this alarm fired. None if it has not."""


class Monitor:
    """Raises an alarm when the risk of a deployed certificate is above its `max_risk`.

    While every risk stays within its limit, the chance that the alarm ever fires is at most
    `delta`, however long the stream and however often you look. It can be pickled, and updated
    from threads. `cert` may also be the `Selection` that `learn_then_test` returns.
    """

    def __init__(self, cert: Certificate, *, delta: float = 0.1) -> None:
        if not isinstance(cert, Certificate):
            raise TypeError(
                f"cert must come from rb.calibrate, rb.learn_then_test or rb.load, got {cert!r:.60}"
            )
        self._certificate, self._delta = cert, check_delta(delta)
        self._losses = cert.losses
        self._uppers = _uppers(cert, self._losses)
        self._ranges = list(map(Range, cert.contents.lowers, self._uppers))
        self._ledger = Ledger.empty(len(self._uppers), len(cert.contents.results))
        self._values_seen: ValuesSeen | None = None
        self._last_unit: str | None = None
        self._lock = threading.Lock()
        self.files: tuple[CountedFile, ...] = ()
        """The files that `riskbound monitor` has counted. They are saved with the rest."""

    def update(
        self,
        outputs: Any,
        labels: Any,
        groups: Any = None,
        *,
        units: Any = None,
        sample_weight: Any = None,
        extras: Any = None,
    ) -> "Monitor":
        """Add labelled examples in their order of arrival. A bad batch changes nothing.

        The arguments are as in `calibrate`, but each unit must be whole within one batch. Returns
        the monitor.
        """
        contents = self._certificate.contents
        if contents.family is None:
            in_use = "at its .lam" if contents.candidates is None else "with the candidate in use"
            raise InputError(
                "this certificate was made from a table of losses, so it cannot score outputs; "
                f"pass each example's loss {in_use} to update_losses()"
            )
        if is_empty(outputs) and is_empty(labels):
            return self
        rule, weighting = self._certificate.rule, contents.weighting
        check_as_calibrated(contents, units, sample_weight)
        given = Labelled(outputs, labels, RowData(groups, units, sample_weight, extras))
        given = unbatched_like(rule.schema, given)
        dataset = rule.open_labelled(*given, self._losses, weighting)
        for loss in contents.losses:
            loss.check_unchanged()
        batches = example_losses_in_batches(rule, self._losses, dataset, weighting)
        return self._add(batches, dataset.examples, given.rows.units, dataset.values_seen)

    def update_losses(
        self, losses: Any, groups: Any = None, *, units: Any = None, sample_weight: Any = None
    ) -> "Monitor":
        """Add losses of shape (rows,) or (rows, risks), in their order of arrival.

        In a masked array, masked entries are skipped. `groups` holds each one's group or class.
        `units` and `sample_weight` are as in `update`, but for a pooled risk the weights are the
        numbers of true elements. For a `Selection`, pass the losses of the one candidate in use.
        """
        table = given_losses.loss_table(losses, self._ranges)
        if not len(table):
            return self
        check_as_calibrated(self._certificate.contents, units, sample_weight)
        rows = RowData(groups, units, sample_weight)
        entries = given_losses.given_losses(self._certificate, self._losses, table, rows)
        return self._add([entries], int(entries.rows[-1]) + 1, units)

    def _add(
        self,
        batches: Iterable[ExampleLosses],
        examples: int,
        units: Any,
        values_seen: ValuesSeen | None = None,
    ) -> "Monitor":
        """Add all the batches or none. Their rows are numbered on from one to the next."""
        pairs = zip(self._ranges, self._certificate.contents.max_risks, strict=True)
        max_risks = [float(within.scaled(max_risk)) for within, max_risk in pairs]
        first_unit, last_unit = _ends_of(units)
        with self._lock:
            if first_unit is not None and first_unit == self._last_unit:
                raise InputError(
                    f"the unit {first_unit!r} was in the last batch too, and would count twice; "
                    "cut the batches between units"
                )
            values_seen = seen_together(self._values_seen, values_seen)
            scaled = (self._scaled(entries, are_means=units is not None) for entries in batches)
            self._ledger = self._ledger.after(scaled, examples, max_risks, self.threshold)
            self._values_seen, self._last_unit = values_seen, last_unit
        return self

    def _scaled(self, entries: ExampleLosses, *, are_means: bool) -> ExampleLosses:
        weighting, losses = self._certificate.contents.weighting, entries.losses
        # A unit's mean, or a scaled loss, may round to just outside the range.
        if are_means or any(within != Range() for within in self._ranges):
            columns = map(Range.scaled, self._ranges, losses.T)
            losses = np.stack(list(columns), axis=1).clip(0, 1)
        shares = None
        if weighting is not None and entries.weights is not None:
            shares = entries.weights / weighting.max_weight
        return entries._replace(losses=losses, weights=shares)

    @property
    def certificate(self) -> Certificate:
        """The certificate that is watched."""
        return self._certificate

    @property
    def delta(self) -> float:
        """The limit on the chance that a false alarm ever fires."""
        return self._delta

    @property
    def examples(self) -> int:
        """The number of examples seen, skipped ones included."""
        return self._ledger.examples

    @property
    def alarm(self) -> bool:
        """Whether the evidence has ever reached the threshold."""
        return bool(self._ledger.alarms.any())

    @property
    def alarm_at(self) -> int | None:
        """The number of examples seen when the first alarm fired, or None if none has."""
        alarms = self._ledger.alarms
        return int(alarms[alarms > 0].min()) if alarms.any() else None

    @property
    def evidence(self) -> float:
        """The current evidence that a risk is above its limit; of several, the highest."""
        return float(self._ledger.accounts[..., EVIDENCE].max())

    @property
    def threshold(self) -> float:
        """The evidence that fires the alarm: 1/δ, with δ shared among the risks and groups."""
        # Each of the N watches reaches N/δ with a chance of at most δ/N, so any does with δ.
        return self._ledger.alarms.size / self._delta

    @property
    def watches(self) -> tuple[Watch, ...]:
        """Where each risk stands in each group."""
        ledger, contents = self._ledger, self._certificate.contents
        names, groups = self._loss_names(), [result.group for result in contents.results]

        def watch(risk: int, group: int) -> Watch:
            account = ledger.accounts[risk, group].tolist()
            count = int(account[COUNT])
            total, weight = account[TOTAL], float(count)
            if contents.weighting is not None:
                total = float(ledger.weighted_totals[risk, group])
                weight = float(ledger.shares[risk, group])
            mean = self._ranges[risk].unscaled(total / weight) if weight else math.nan
            return Watch(
                loss=names[risk],
                group=groups[group],
                max_risk=contents.max_risks[risk],
                n=count,
                risk=mean,
                evidence=account[EVIDENCE],
                alarm_at=int(ledger.alarms[risk, group]) or None,
            )

        return tuple(watch(*place) for place in np.ndindex(ledger.alarms.shape))

    @property
    def alarms(self) -> tuple[Watch, ...]:
        """The watches that have fired, the earliest first."""
        fired = (watch for watch in self.watches if watch.alarm_at)
        return tuple(sorted(fired, key=lambda watch: watch.alarm_at or 0))

    def _loss_names(self) -> list[str]:
        contents = self._certificate.contents
        return [loss.name for loss in contents.losses] or table_loss_names(len(contents.risks))

    def plot(self, ax: Any = None) -> Any:
        """Draw the evidence over time: a line for each risk, at its highest over the groups."""
        from riskbound import plots

        ledger = self._ledger
        return plots.monitor(
            stretch_ends(ledger.examples),
            ledger.peaks,
            threshold=self.threshold,
            alarm_at=self.alarm_at,
            names=self._loss_names(),
            ax=ax,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the monitor's state, with its certificate, to `path` as strict JSON.

        Whatever happens, `path` holds its old content or the new, whole.
        """
        with self._lock:
            saved = document.Saved(
                self._certificate,
                self._delta,
                self._uppers,
                self._ledger,
                self._values_seen,
                self.files,
            )
        files.save(path, document.write(saved), document.read, indent=None)

    @classmethod
    def load(cls, path: str | os.PathLike[str], cert: Certificate | None = None) -> "Monitor":
        """Read a monitor that `save` wrote to `path`, to carry on from where it stood.

        Pass its certificate as `cert` if that has plugins which are not registered.
        """
        with files.opened(path) as parsed:
            saved = document.read(parsed)
            if cert is None:
                cert = _with_plugins(saved.certificate)
            elif not _is_the_saved_one(cert, saved.certificate):
                raise CertificateError("it watches another certificate than the one given")
            monitor = cls(cert, delta=saved.delta)
            if monitor._uppers != saved.uppers:
                raise CertificateError("the range of a loss has changed since it was saved")
        monitor._ledger, monitor._values_seen = saved.ledger, saved.values_seen
        monitor.files = saved.files
        return monitor

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lock": None}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, _lock=threading.Lock())

    def __str__(self) -> str:
        alarms, grouping = self.alarms, self._certificate.contents.grouping
        examples = counted(self.examples, "example")
        lines = [
            f"{'Alarm' if alarms else 'No alarm'} after {examples}: the evidence "
            f"is now {self.evidence:.3g}, and the threshold {self.threshold:.6g}."
        ]
        for watch in alarms[:_ALARMS_SHOWN]:
            where = f" in {grouping} {watch.group!r}" if grouping else ""
            lines.append(
                f"  At example {watch.alarm_at:,}: the expected {watch.loss}{where} "
                f"has been above {watch.max_risk:.12g}."
            )
        if len(alarms) > _ALARMS_SHOWN:
            lines.append(f"  … and {len(alarms) - _ALARMS_SHOWN:,} more.")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Monitor alarm={self.alarm}, evidence={self.evidence:.3g}, n={self.examples}>"


def _ends_of(units: Any) -> tuple[str | None, str | None]:
    """The ids of a batch's first row and of its last, where a unit that was cut in two shows."""
    if units is None:
        return None, None
    ids = checked_ids(units, len(units))
    return as_text(ids[0]), as_text(ids[-1])


def _uppers(certificate: Certificate, losses: Sequence[Loss]) -> tuple[float, ...]:
    """The largest value of each loss, by which the bets are sized."""
    uppers = [loss.upper for loss in losses] or certificate.contents.uppers
    if math.inf in uppers:
        raise InputError(
            "an unbounded loss cannot be monitored, as the bets are sized by its range; "
            "cap the loss, give it a finite `upper` and calibrate again"
        )
    pairs = zip(uppers, certificate.contents.max_risks, strict=True)
    if any(upper <= max_risk for upper, max_risk in pairs):
        raise InputError("a loss's `upper` is no longer above its max_risk; calibrate again")
    return tuple(map(float, uppers))


def _is_the_saved_one(given: Certificate, saved: Certificate) -> bool:
    """Like `==`, which would look the saved family up in order to put its rule into words."""
    if not isinstance(given, Certificate):
        return False
    family, saved_family = given.contents.family, saved.contents.family
    if family is None or saved_family is None:
        return family is saved_family and given == saved
    with_family = Certificate(replace(saved.contents, family=family))
    return family.is_same_as(saved_family) and given == with_family


def _with_plugins(certificate: Certificate) -> Certificate:
    """Look the plugins up now, rather than fail at the first update."""
    try:
        if certificate.losses:
            certificate.rule.check_fit()
    except CertificateError as error:
        raise CertificateError(
            f"{error}, and pass that certificate to Monitor.load(path, cert)"
        ) from None
    for snapshot in (certificate.contents.family, *certificate.contents.losses):
        if snapshot is not None:
            snapshot.check_unchanged()
    return certificate
