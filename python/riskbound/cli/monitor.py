"""`riskbound monitor`."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import riskbound as rb
from riskbound.cli import console, options
from riskbound.cli.batch_answers import BatchAnswers
from riskbound.cli.failures import ExitCode
from riskbound.cli.input_files import InputFiles
from riskbound.cli.monitor_feed import feed
from riskbound.cli.new_batches import Triage
from riskbound.cli.outputs import check_files
from riskbound.cli.shared_options import with_input_files
from riskbound.errors import InputError
from riskbound.support.words import counted


@with_input_files()
def monitor(
    certificate: options.Saved,
    files: InputFiles,
    *,
    state: Annotated[
        Path, typer.Option(metavar="FILE", help="The monitor's memory. The first run makes it.")
    ],
    delta: Annotated[
        float | None,
        typer.Option(help="For a new state, the chance of any false alarm. By default it is 0.1."),
    ] = None,
    count: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH", help="A file, glob or folder whose examples are all new. Repeatable."
        ),
    ] = None,
    pass_over: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="A file or glob to leave uncounted. Repeatable."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Add new labelled examples to an alarm, and exit 4 if it is on. With no DATA, only show it."""
    loaded = rb.load(certificate)
    if files.paths:
        check_files([certificate, *files.paths], out=state)
        with _locked(state):
            watching = _opened(state, loaded, delta)
            before = watching.examples
            triaged = _updated(watching, state, files, BatchAnswers(count or (), pass_over or ()))
    elif count or pass_over:
        raise InputError("--count and --pass-over choose among the files of DATA, so give DATA too")
    elif state.exists():
        watching = _opened(state, loaded, delta)
        before, triaged = watching.examples, Triage()
    else:
        raise InputError(f"{state} does not exist. To start a monitor, name a file of examples")
    if as_json:
        console.say_json(_summary(watching, triaged, watching.examples - before))
    else:
        _say(watching, triaged, watching.examples - before)
    if watching.alarm:
        raise typer.Exit(int(ExitCode.ABOVE_LIMIT))


@contextmanager
def _locked(state: Path) -> Iterator[None]:
    """Wait for any other run. The system frees the lock of one that is killed."""
    from filelock import FileLock, Timeout

    lock = FileLock(f"{state.resolve()}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        console.note(f"waiting for another run that is updating {state}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _opened(state: Path, certificate: rb.Certificate, delta: float | None) -> rb.Monitor:
    if not state.exists():
        return rb.Monitor(certificate) if delta is None else rb.Monitor(certificate, delta=delta)
    watching = rb.Monitor.load(state, certificate)
    if delta not in (None, watching.delta):
        raise InputError(
            f"{state} was started with --delta {watching.delta:g}, which cannot change. Leave the "
            "option out, or start a new --state"
        )
    return watching


def _updated(watching: rb.Monitor, state: Path, files: InputFiles, answers: BatchAnswers) -> Triage:
    """One atomic write saves the examples together with the record of their files."""
    is_new, known, was_on = not state.exists(), watching.files, watching.alarm
    try:
        triaged = feed(watching, files, answers)
    except InputError:
        if was_on:
            console.note(f"warning: the alarm in {state} is on")
        raise
    if is_new or watching.files != known:
        watching.save(state)
    if is_new:
        console.note(f"started a new monitor in {state}")
    return triaged


def _summary(watching: rb.Monitor, triaged: Triage, added: int) -> dict[str, Any]:
    return {
        "alarm": watching.alarm,
        "alarm_at": watching.alarm_at,
        "evidence": watching.evidence,
        "threshold": watching.threshold,
        "delta": watching.delta,
        "examples": watching.examples,
        "added": added,
        "counted": [str(batch.path) for batch in triaged.new],
        "skipped": [str(batch.path) for batch in triaged.repeated],
        "passed_over": [str(batch.path) for batch in triaged.passed_over],
        "calibration": [str(batch.path) for batch in triaged.calibration],
        "empty": [str(batch.path) for batch in triaged.empty],
        "watches": [vars(watch) for watch in watching.watches],
    }


def _say(watching: rb.Monitor, triaged: Triage, added: int) -> None:
    if triaged.new:
        console.say(f"Counted {counted(added, 'example')} in {counted(len(triaged.new), 'batch')}.")
    for batches, sentence in (
        (triaged.repeated, "Skipped {} as already counted."),
        (triaged.calibration, "Passed over {} that the certificate was calibrated on."),
        (triaged.passed_over, "Passed over {} named by --pass-over, now or earlier."),
        (triaged.empty, "Left {} with no labelled rows for a later run."),
    ):
        if batches:
            console.say(sentence.format(counted(len(batches), "batch")))
    console.say(watching)
    console.say()
    grouping = watching.certificate.contents.grouping
    console.say_table(
        ["loss", *filter(None, [grouping]), "n", "risk", "limit", "evidence", "alarm at"],
        (
            [
                watch.loss,
                *([watch.group] if grouping else []),
                f"{watch.n:,}",
                "unknown" if math.isnan(watch.risk) else f"{watch.risk:.6g}",
                f"{watch.max_risk:g}",
                f"{watch.evidence:.3g}",
                "" if watch.alarm_at is None else f"{watch.alarm_at:,}",
            ]
            for watch in watching.watches
        ),
    )
