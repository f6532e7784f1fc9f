"""From an exception to a message on stderr and an exit code."""

import functools
import os
import sys
import traceback
import warnings
from collections.abc import Callable
from enum import IntEnum
from pathlib import Path
from typing import NoReturn

import typer

from riskbound.cli import console
from riskbound.cli.spelling import with_options
from riskbound.errors import InputError, MissingExtra, NotCertifiable


class ExitCode(IntEnum):
    FAILED_CHECK = 1
    BAD_INPUT = 2
    NOT_CERTIFIABLE = 3
    """Also for a gate that had too few examples to decide anything."""
    ABOVE_LIMIT = 4
    INTERRUPTED = 130
    BROKEN_PIPE = 141
    TERMINATED = 143


class _Terminated(KeyboardInterrupt):
    """SIGTERM, raised so that unfinished output is removed."""


def terminate(*_: object) -> NoReturn:
    raise _Terminated


def reported(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with stdout kept for its results and no traceback if it fails."""

    @functools.wraps(command)
    def run(*args: object, **kwargs: object) -> None:
        try:
            with console.stdout_reserved(), warnings.catch_warnings():
                warnings.showwarning = _show_warning
                command(*args, **kwargs)
        except (typer.Exit, typer.BadParameter):
            raise
        except BaseException as error:
            if os.environ.get("RISKBOUND_TRACEBACK"):
                console.note(traceback.format_exc())
            raise typer.Exit(int(_report(error))) from None

    return run


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    console.note(f"warning: {with_options(str(message))}")


def _report(error: BaseException) -> ExitCode:
    if isinstance(error, KeyboardInterrupt):
        console.note("interrupted")
        return ExitCode.TERMINATED if isinstance(error, _Terminated) else ExitCode.INTERRUPTED
    if isinstance(error, BrokenPipeError):
        # Otherwise Python complains when it flushes stdout on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitCode.BROKEN_PIPE
    if isinstance(error, NotCertifiable):
        console.note(f"not certifiable: {describe(error)}")
        return ExitCode.NOT_CERTIFIABLE
    console.note(f"error: {describe(error)}")
    return ExitCode.BAD_INPUT


def describe(error: BaseException) -> str:
    """What went wrong. An exception that is not ours, such as a plugin's, also says where."""
    if isinstance(error, InputError | NotCertifiable | MissingExtra):
        return with_options(str(error))
    if isinstance(error, OSError):
        # A failed rename has two names. The user knows the second, and not the temporary one.
        name = error.filename2 or error.filename
        return f"{name}: {error.strerror}" if name else error.strerror or str(error)
    if isinstance(error, MemoryError):
        return f"out of memory. {error}"
    frames = traceback.extract_tb(error.__traceback__)
    place = ""
    if frames:
        frame = frames[-1]
        place = f" (in {frame.name}, {Path(frame.filename).name}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}{place}\nRISKBOUND_TRACEBACK=1 shows the calls."
