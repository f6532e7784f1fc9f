"""Telling the batches that a monitor is to count from those that it is not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from riskbound import Monitor
from riskbound.api.monitor.counted_files import CountedFile, Outcome
from riskbound.certificate.calibration_files import CalibrationFiles
from riskbound.cli.batch_answers import BatchAnswers
from riskbound.cli.batch_files import BatchFiles
from riskbound.cli.batch_memory import BatchMemory, Doubt
from riskbound.cli.stored_files import sha256_of
from riskbound.errors import InputError

_DOUBTS_SHOWN = 10
"""A longer list would push the advice that follows it out of sight."""

_ADVICE = (
    "Nothing was counted. Give --pass-over FILE for each file that repeats earlier examples, and "
    "put any new ones from it in a file of their own."
)
_ADVICE_IF_UNCERTAIN = (
    " Give --count FILE for each file whose examples are all new. Both take a glob, and --count "
    "takes a folder too."
)


@dataclass
class Triage:
    """Some batches, by what is to become of them."""

    new: list[BatchFiles] = field(default_factory=list)
    repeated: list[BatchFiles] = field(default_factory=list)
    passed_over: list[BatchFiles] = field(default_factory=list)
    calibration: list[BatchFiles] = field(default_factory=list)
    empty: list[BatchFiles] = field(default_factory=list)
    """They hold no example yet, and get no record."""
    records: tuple[CountedFile, ...] = ()
    """What the monitor is to remember once it has counted the new batches."""
    stamps: list[str] = field(default_factory=list)
    """The stamp of each new batch, from before it was hashed."""

    def check_unchanged(self) -> None:
        """Call it after reading, as a hash must be that of the very rows that were counted."""
        for batch, stamp in zip(self.new, self.stamps, strict=True):
            if batch.stamp() != stamp:
                raise InputError(
                    f"{batch.path} changed while it was being read, so nothing was counted. Run "
                    "this again when it is complete"
                )


def triage(
    batches: Sequence[BatchFiles],
    monitor: Monitor,
    answers: BatchAnswers,
    has_examples: Callable[[BatchFiles], bool] = lambda _: True,
) -> Triage:
    """Find the new batches. One that may or may not be new is an error until it has an answer."""
    answers.check(batches)
    by_stamp = {(each.path, each.stamp): each for each in monitor.files}
    records = [batch.identified(by_stamp) for batch in batches]
    memory = BatchMemory(monitor.files, records)
    calibration = CalibrationFiles(monitor.certificate.files)
    result, unanswered, answered_folders = Triage(), [], set()
    not_new = {
        Outcome.COUNTED: result.repeated,
        Outcome.PASSED_OVER: result.passed_over,
        Outcome.CALIBRATION: result.calibration,
    }
    for batch, record in zip(batches, records, strict=True):
        outcome = memory.outcome_of(record)
        if outcome == Outcome.PASSED_OVER and answers.counts_by_name(batch):
            outcome = None
        if outcome is None and answers.passes_over(batch):
            outcome = Outcome.PASSED_OVER
            answered_folders.add(batch.real_path.parent)
        if outcome is None and not has_examples(batch):
            result.empty.append(batch)
            continue
        if outcome is None and not memory.has_scores_of(record):
            files = (*batch.hashed_files, *batch.hashed_label_files)
            outcome = Outcome.CALIBRATION if all(file in calibration for file in files) else None
        if outcome is not None:
            not_new[outcome].append(batch)
            memory.add(record._replace(outcome=outcome, is_settled=False))
            continue
        doubt = memory.doubt(batch, record) or _calibration_doubt(batch, record, calibration)
        if doubt is not None:
            answered_folders.add(batch.real_path.parent)
            if doubt.is_certain or not answers.counts(batch):
                unanswered.append((batch, doubt))
                continue
        result.new.append(batch)
        result.stamps.append(record.stamp)
        memory.add(record._replace(outcome=Outcome.COUNTED, is_settled=False))
    if unanswered:
        raise _question(unanswered)
    for folder in sorted(answered_folders):
        memory.settle(folder)
    result.records = memory.records()
    return result


def _calibration_doubt(
    batch: BatchFiles, record: CountedFile, calibration: CalibrationFiles
) -> Doubt | None:
    if all(file in calibration for file in batch.hashed_files):
        return Doubt("has scores that the certificate was calibrated on, with other labels")
    for file in calibration.named(batch.path.name) if record.head else ():
        if sha256_of(str(batch.path), size=file.size) == file.sha256:
            return Doubt(f"begins with the bytes of {file.name}, which was calibrated on")
    return None


def _question(doubts: Sequence[tuple[BatchFiles, Doubt]]) -> InputError:
    lines = []
    for batch, doubt in doubts[:_DOUBTS_SHOWN]:
        consequence = ", so examples would count twice" if doubt.is_certain else ""
        lines.append(f"{batch.path} {doubt.reason}{consequence}.")
    if len(doubts) > _DOUBTS_SHOWN:
        lines.append(f"… and {len(doubts) - _DOUBTS_SHOWN:,} more.")
    are_certain = all(doubt.is_certain for _, doubt in doubts)
    lines.append(_ADVICE if are_certain else _ADVICE + _ADVICE_IF_UNCERTAIN)
    return InputError("\n".join(lines))
