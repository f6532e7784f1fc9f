"""`riskbound export`."""

from typing import Annotated

import typer

import riskbound as rb
from riskbound.cli import console, options
from riskbound.errors import InputError


def export(
    certificate: options.Saved,
    *,
    sql: Annotated[bool, typer.Option("--sql", help="Print SQL, without WHERE.")] = False,
    class_name: Annotated[
        str | None,
        typer.Option(
            "--class", metavar="NAME", help="One class's condition, and not a list of them all."
        ),
    ] = None,
    select: Annotated[
        bool, typer.Option("--select", help="A select list: named flags, or an interval's ends.")
    ] = False,
    score_columns: Annotated[
        list[str] | None,
        typer.Option(
            "--score-column", metavar="NAME", help="A column of scores. Repeat it for each."
        ),
    ] = None,
    label_columns: Annotated[
        list[str] | None,
        typer.Option(
            "--label-column", metavar="NAME", help="The column that is to be in the interval."
        ),
    ] = None,
    group_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of groups.")
    ] = None,
) -> None:
    """Print a certificate's rule as a condition on the calibrated columns."""
    if not sql:
        raise InputError("say what to export: give --sql")
    query = rb.load(certificate).to_sql(
        class_name=class_name,
        select=select,
        score_columns=score_columns or None,
        label_columns=label_columns or None,
        group_column=group_column,
    )
    console.say_exactly(query)
