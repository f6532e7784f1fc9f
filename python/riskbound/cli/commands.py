"""The commands under one name."""

import importlib
from collections.abc import Iterable
from typing import Annotated

import typer

from riskbound import __version__
from riskbound.cli import console
from riskbound.cli.failures import reported

COMMANDS = (
    "calibrate",
    "predict",
    "evaluate",
    "monitor",
    "report",
    "export",
    "show",
    "compare",
    "audit",
    "plugins",
    "check",
    "demo",
)
"""The help lists them in this order. Each is a function in the module of the same name."""


def app_with(commands: Iterable[str]) -> typer.Typer:
    """A command line that has these commands. The modules of the others are not imported."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_riskbound)
    for name in commands:
        module = importlib.import_module(f"riskbound.cli.{name}")
        app.command()(reported(getattr(module, name)))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        console.say(f"riskbound {__version__}")
        raise typer.Exit


def _riskbound(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Prediction sets whose mean loss is within your limit (γ), but for a small chance (δ)."""
