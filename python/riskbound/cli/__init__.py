"""The command line. Each command imports what is slow to import only when it needs it."""

import gc
import io
import signal
import sys

from riskbound.cli.app import app
from riskbound.cli.failures import terminate

__all__ = ["app", "main"]


def main() -> None:
    """Run the command in `sys.argv`, and exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every encoding has a λ.
    signal.signal(signal.SIGTERM, terminate)
    # Searching the imported modules for garbage, also at exit, would slow a short run.
    gc.freeze()
    try:
        app(prog_name="riskbound")
    finally:
        gc.freeze()
