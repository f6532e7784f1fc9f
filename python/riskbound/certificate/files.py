"""Strict JSON on disk, for certificates and monitors."""

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from riskbound.errors import CertificateError

MAX_BYTES = 1 << 28
"""Room for a million groups or a large fitted state, yet little enough to parse in memory."""


def save(
    path: str | os.PathLike[str], document: Any, read: Callable[[Any], object], indent: int | None
) -> None:
    """Write atomically, and only what `read` will take: a file that cannot be opened is lost."""
    from riskbound.support.atomic import replacing

    with _explained(f"cannot save {path}"):
        data = f"{json.dumps(document, indent=indent, allow_nan=False)}\n".encode()
        read(_parse(data))
    with replacing(path) as file:
        file.write(data)


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[Any]:
    """The parsed file. Whatever the block finds wrong with it becomes a `CertificateError`."""
    with Path(path).open("rb") as file:
        # A pipe has a size of 0. One byte more than the limit shows a file that is too large.
        size = os.fstat(file.fileno()).st_size or MAX_BYTES
        data = file.read(min(size, MAX_BYTES) + 1)
    with _explained(f"cannot load {path}"):
        yield _parse(data)


@contextmanager
def parsed(text: str | bytes) -> Iterator[Any]:
    """The same for what a file would hold."""
    if not isinstance(text, str | bytes | bytearray | memoryview):
        raise CertificateError(
            f"loads takes JSON as str or bytes, got {type(text).__name__}. For a path use rb.load, "
            "and for a dict Certificate.from_dict"
        )
    with _explained("cannot load the certificate"):
        yield _parse(text.encode() if isinstance(text, str) else bytes(text))


def as_text(document: Any) -> str:
    """A parsed file as JSON again, so that loading it checks and copies all of it."""
    if not isinstance(document, Mapping):
        raise CertificateError(
            f"from_dict takes a dict, got {type(document).__name__}. For JSON use rb.loads"
        )
    with _explained("cannot load the certificate"):
        return json.dumps(dict(document), allow_nan=False)


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise CertificateError(f"{what}: {error}") from None


def _parse(data: bytes) -> Any:
    """Strict JSON, in which every number is finite."""

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON")

    def finite(text: str) -> float:
        if math.isinf(value := float(text)):
            raise ValueError(f"{text:.30} is too large a number")
        return value

    if len(data) > MAX_BYTES:
        raise CertificateError(f"it is larger than {MAX_BYTES >> 20} MiB, which is the limit")
    try:
        return json.loads(data, parse_constant=refuse, parse_float=finite)
    except ValueError as error:
        raise CertificateError(f"it is truncated, damaged or not JSON ({error})") from None
