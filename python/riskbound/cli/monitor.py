"""`riskbound monitor`."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import riskbound as rb
from riskbound.cli import console, options
from riskbound.cli.failures import ExitCode
from riskbound.cli.input_files import InputFiles
from riskbound.cli.monitor_feed import feed
from riskbound.cli.new_batches import Changed, Sorting
from riskbound.cli.outputs import check_files
from riskbound.cli.shared_options import with_input_files
from riskbound.errors import InputError

_NOTHING = Sorting([], [], (), [])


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
    changed: Annotated[
        Changed, typer.Option(help="What to do with a file that has changed since it was counted.")
    ] = Changed.ASK,
    as_json: options.Json = False,
) -> None:
    """Add new labelled examples to an alarm, and exit 4 if it is on. With no DATA, only show it."""
    loaded = rb.load(certificate)
    if files.paths:
        check_files([certificate, *files.paths], out=state, plot=None)
        with _locked(state):
            watching = _opened(state, loaded, delta)
            before = watching.examples
            sorting = _updated(watching, state, files, changed)
    elif state.exists():
        watching = _opened(state, loaded, delta)
        before, sorting = watching.examples, _NOTHING
    else:
        raise InputError(f"{state} does not exist. To start a monitor, name a file of examples")
    if as_json:
        console.say_json(_summary(watching, sorting, watching.examples - before))
    else:
        _say(watching, sorting, watching.examples - before)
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


def _updated(watching: rb.Monitor, state: Path, files: InputFiles, changed: Changed) -> Sorting:
    """One atomic write saves the examples together with the record of their files."""
    is_new, known, was_on = not state.exists(), watching.files, watching.alarm
    try:
        sorting = feed(watching, files, changed)
    except InputError:
        if was_on:
            console.note(f"warning: the alarm in {state} is on")
        raise
    if is_new or watching.files != known:
        watching.save(state)
    if is_new:
        console.note(f"started a new monitor in {state}")
    return sorting


def _summary(watching: rb.Monitor, sorting: Sorting, added: int) -> dict[str, Any]:
    return {
        "alarm": watching.alarm,
        "alarm_at": watching.alarm_at,
        "evidence": watching.evidence,
        "threshold": watching.threshold,
        "delta": watching.delta,
        "examples": watching.examples,
        "added": added,
        "counted": [str(batch.path) for batch in sorting.new],
        "skipped": [str(batch.path) for batch in sorting.skipped],
        "watches": [vars(watch) for watch in watching.watches],
    }


def _say(watching: rb.Monitor, sorting: Sorting, added: int) -> None:
    if sorting.new:
        console.say(f"Counted {added:,} examples in {_batches(len(sorting.new))}.")
    if sorting.skipped:
        console.say(f"Skipped {_batches(len(sorting.skipped))} as already counted.")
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


def _batches(count: int) -> str:
    return "1 batch" if count == 1 else f"{count:,} batches"
