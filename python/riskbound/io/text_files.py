"""Opening a text file, which may be gzipped."""

import codecs
import gzip
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO, TypeAlias

from riskbound.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


class NoRows(InputError):
    """A table is empty, which a part of a log may well be."""


class LoneRow(NoRows):
    """A table has one row, which may be its header or all that is left of it."""

    splits: Sequence[Sequence[str]] = ()
    """The row's cells under each separator that the file may have."""


def as_path(given: object, argument: str) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{argument} must be a path, got {type(given).__name__}")
    return Path(given)


def format_suffix(path: Path) -> str:
    """The suffix in lower case, or the one before it if that is .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def opened_text(path: Path, *, newline: str | None = None) -> Iterator[TextIO]:
    """The file's text. Whatever goes wrong while it is read is an error that names it."""
    opener: Any = gzip.open if is_gzipped(path) else open
    with reporting_damage(path), opener(path, "rt", encoding="utf-8-sig", newline=newline) as file:
        yield file


def line_chunks(path: Path, size: int, *, skip: int = 0) -> Iterator[tuple[bytes, float]]:
    """Whole lines of about so many bytes, each time with the share of the file that is read."""
    with reporting_damage(path), path.open("rb") as raw:
        file: Any = gzip.GzipFile(fileobj=raw) if is_gzipped(path) else raw
        total = os.fstat(raw.fileno()).st_size
        if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            file.seek(0)
        file.seek(skip, os.SEEK_CUR)
        while chunk := file.read(size):
            yield chunk + file.readline(), raw.tell() / total


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise not_utf8(path) from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except (EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: it is truncated or damaged ({error})") from error


def not_utf8(path: Path) -> InputError:
    form = '"CSV UTF-8"' if format_suffix(path) in (".csv", ".tsv") else "UTF-8"
    return InputError(
        f"{path} is not UTF-8 text. Save it as {form} or, if it is gzipped, end its name in .gz"
    )


def line_error(path: Path, number: int, problem: str) -> InputError:
    return InputError(f"{path}, line {number}: {problem}")
