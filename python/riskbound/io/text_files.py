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


@contextmanager
def opened_text(path: Path) -> Iterator[TextIO]:
    """The file's text. Whatever goes wrong while it is read is an error that names it."""
    with reporting_damage(path), opener_of(path)(path, "rt", encoding="utf-8-sig") as file:
        yield file


def opener_of(path: Path) -> Any:
    return gzip.open if path.suffix.lower() == ".gz" else open


def line_chunks(path: Path, size: int, *, skip: int = 0) -> Iterator[tuple[bytes, float]]:
    """Whole lines of about so many bytes, each time with the share of the file that is read."""
    with reporting_damage(path), path.open("rb") as raw:
        file: Any = gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw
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
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8 or, if it is gzipped, end its name in .gz"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except (EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: it is truncated or damaged ({error})") from error


def line_error(path: Path, number: int, problem: str) -> InputError:
    return InputError(f"{path}, line {number}: {problem}")
