"""The command line. A run imports only the command that was asked for, and what that needs."""

import gc
import io
import signal
import sys

import typer

from riskbound.cli.commands import COMMANDS, app_with
from riskbound.cli.failures import terminate

__all__ = ["main"]


def main() -> None:
    """Run the command in `sys.argv`, and exit."""
    first_word = sys.argv[1] if len(sys.argv) > 1 else ""
    # The help, and the suggestion after a typing error, need all the commands.
    app = app_with([first_word] if first_word in COMMANDS else COMMANDS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every encoding has a λ.
    signal.signal(signal.SIGTERM, terminate)
    # Searching the imported modules for garbage, also at exit, would slow a short run.
    gc.freeze()
    try:
        # On Windows, Click would expand globs and %NAMES% even in quoted arguments.
        app(prog_name="riskbound", windows_expand_args=False)
    finally:
        gc.freeze()


def __getattr__(name: str) -> typer.Typer:
    """`app` has every command, for running them within a process. It is made when asked for."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return app_with(COMMANDS)
