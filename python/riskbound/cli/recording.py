"""What a command adds to the certificate that it makes: notes, the time, files and headers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated

import typer

from riskbound.certificate.certificate import Certificate, with_provenance
from riskbound.certificate.headers import Headers
from riskbound.certificate.provenance import Provenance
from riskbound.cli.calibration_options import CalibrationOptions
from riskbound.cli.file_hashes import FileHashes
from riskbound.errors import InputError
from riskbound.io import FileData

Meta = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=TEXT", help="A note to keep in the certificate. Repeatable."),
]


@contextmanager
def recording(
    calibration: CalibrationOptions, meta: Sequence[str] | None
) -> Iterator[Callable[[Certificate, FileData], Certificate]]:
    """Read the files within this block. Then pass the certificate through what it yields."""
    started = Provenance.now(_notes(meta or ()))
    with FileHashes(lambda: calibration.paths) as hashes:

        def with_origin(certificate: Certificate, data: FileData) -> Certificate:
            # The reader matches a label's header loosely, and does not say which it found.
            # A wrong name would spoil the SQL, so it is not recorded.
            headers = Headers(group=data.group_column)
            provenance = started._replace(files=hashes.records(), headers=headers)
            return with_provenance(_with_headers(certificate, data), provenance)

        yield with_origin


def _notes(pairs: Sequence[str]) -> dict[str, str]:
    """The values stay text, as a version 3.10 is not the number 3.1."""
    notes = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not (name and equals):
            raise InputError(f"--meta takes NAME=TEXT, such as model=v3; got {pair!r}")
        if name in notes:
            raise InputError(f"--meta gives {name!r} twice")
        notes[name] = text
    return notes


def _with_headers(certificate: Certificate, data: FileData) -> Certificate:
    """The certificate with the names of its columns, by which later files are read."""
    columns = None if data.score_columns == data.classes else data.score_columns
    if columns is None and data.label_columns is None:
        return certificate
    schema = replace(certificate.rule.schema, columns=columns, label_columns=data.label_columns)
    return Certificate(replace(certificate.contents, schema=schema))
