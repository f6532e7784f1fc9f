"""`riskbound report`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import riskbound as rb
from riskbound.cli import console, options
from riskbound.cli.file_hashes import FileHashes
from riskbound.cli.input_files import InputFiles
from riskbound.cli.outputs import check_files
from riskbound.cli.shared_options import with_input_files
from riskbound.errors import InputError


@with_input_files()
def report(
    certificate: options.Saved,
    files: InputFiles,
    *,
    out: Annotated[Path, typer.Option(help="Save the page here.")],
    title: Annotated[str, typer.Option(metavar="TEXT", help="The page's heading.")] = "Risk report",
    worst: Annotated[
        int, typer.Option(metavar="COUNT", help="How many of the worst examples to show.")
    ] = 6,
    pictures: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="The examples' own images, named by their ids."),
    ] = None,
) -> None:
    """Write one page of HTML for a reviewer. Without DATA, it has the promise and its origin."""
    from riskbound.report import assembly

    assembly.check_installed()
    has_data = any(each is not None for each in (files.data, files.scores, files.labels))
    if pictures is not None and not has_data:
        raise InputError("--pictures shows the worst examples, so give DATA as well")
    inputs = [certificate, *(files.paths if has_data else ()), *filter(None, [pictures])]
    check_files(inputs, out=out)
    loaded = rb.load(certificate)
    settings: dict[str, Any] = {"title": title, "worst": worst}
    page = (
        _on_examples(loaded, files, pictures, settings) if has_data else loaded.report(**settings)
    )
    assembly.save(page, out)
    console.say(f"Saved:      {out}")


def _on_examples(
    certificate: rb.Certificate, files: InputFiles, pictures: Path | None, settings: dict[str, Any]
) -> str:
    from riskbound.report.picture_folder import PictureFolder

    with FileHashes(lambda: files.paths) as hashes:
        examples = files.for_certificate(certificate, with_labels=True)
        data = examples.data
        with examples.naming_examples(), console.progress("Reporting"):
            page = certificate.report(
                data.scores,
                data.labels,
                data.groups,
                **examples.row_arguments,
                ids=data.ids,
                pictures=None if pictures is None else PictureFolder(pictures, data.ids),
                files=hashes.records(),
                **settings,
            )
        hashes.records()  # It raises if a file has changed since the page took its hash.
    return page
