"""The commands under one name."""

from typing import Annotated

import typer

from riskbound import __version__
from riskbound.cli import console
from riskbound.cli.audit import audit
from riskbound.cli.calibrate import calibrate, show
from riskbound.cli.compare import compare
from riskbound.cli.demo import demo
from riskbound.cli.evaluate import evaluate
from riskbound.cli.export import export
from riskbound.cli.failures import reported
from riskbound.cli.monitor import monitor
from riskbound.cli.plugins import check, plugins
from riskbound.cli.predict import predict
from riskbound.cli.report import report

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
_FOR_CERTIFICATES = (calibrate, predict, evaluate, monitor, report, export, show)
for command in (*_FOR_CERTIFICATES, compare, audit, plugins, check, demo):
    app.command()(reported(command))


def _print_version(asked: bool) -> None:
    if asked:
        console.say(f"riskbound {__version__}")
        raise typer.Exit


@app.callback()
def riskbound(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Prediction sets whose risk is at most γ, with probability 1 − δ."""
