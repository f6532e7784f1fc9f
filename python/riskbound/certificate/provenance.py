"""Where a certificate came from: the user's notes, the time, and the files that were read."""

import json
import math
import os
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple

import numpy as np

from riskbound.certificate.headers import Headers
from riskbound.errors import InputError

_MOST_META_BYTES = 1 << 20
"""Room for a model's whole configuration. A monitor copies the notes into each state it saves."""

_DEEPEST_META = 32
"""Deeper than any configuration, so notes that reach this depth probably hold themselves."""

_NO_HEADERS = Headers()

SHORT_HASH_DIGITS = 12
"""Among 100,000 new files, one passes for any of 10,000 old ones 4 times in a million."""


class FileRecord(NamedTuple):
    """A file that was read for a calibration, or a folder of too many to list."""

    name: str
    """With forward slashes. A folder's ends in one."""
    size: int | None
    """In bytes. A pipe can be read only once, so it has neither this nor a hash."""
    sha256: str | None
    """A folder's is that of a line for each of its files, as `sha256sum` prints them."""
    file_count: int = 1
    short_hashes: tuple[str, ...] = ()
    """For a folder, the first digits of each file's hash, unless there are too many."""


class Provenance(NamedTuple):
    """What a certificate says of its origin. None of it changes a set or the guarantee."""

    meta_json: str = "{}"
    """The notes are kept as text, so that nobody can change them through a list that they hold."""
    created: datetime | None = None
    files: tuple[FileRecord, ...] = ()
    headers: Headers = _NO_HEADERS

    @classmethod
    def now(cls, meta: Mapping[str, Any] | None = None) -> "Provenance":
        """That of a calibration which starts at this moment."""
        return cls("{}" if meta is None else encoded_meta(meta), _now())

    @property
    def meta(self) -> dict[str, Any]:
        """A new copy of the notes."""
        notes: dict[str, Any] = json.loads(self.meta_json)
        return notes


def _now() -> datetime:
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    if not epoch:
        return datetime.now(UTC).replace(microsecond=0)
    try:
        return datetime.fromtimestamp(int(epoch), UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"SOURCE_DATE_EPOCH must be a whole number of seconds since 1970, got {epoch!r}"
        ) from None


def encoded_meta(meta: Any) -> str:
    """The user's notes as JSON. Whatever would not come back from a file is an error."""
    if not isinstance(meta, Mapping):
        raise InputError(f"meta must be a dict, such as {{'model': 'v3'}}; got {meta!r:.60}")
    text = json.dumps(_plain(meta, "meta", depth=0), ensure_ascii=False)
    try:
        size = len(text.encode())
    except UnicodeEncodeError as error:
        part = text[max(error.start - 20, 0) : error.end]
        raise InputError(f"meta holds text that is not valid Unicode: {part!r}") from None
    if size > _MOST_META_BYTES:
        raise InputError(
            f"meta takes {size:,} bytes as JSON, and the limit is {_MOST_META_BYTES:,}; "
            "note where the data are, and leave them out"
        )
    return text


def _plain(value: Any, place: str, depth: int) -> Any:
    if depth > _DEEPEST_META:
        raise InputError(f"{place:.60}… is more than {_DEEPEST_META} levels deep, or holds itself")
    if isinstance(value, list | tuple):
        return [_plain(item, f"{place}[{at}]", depth + 1) for at, item in enumerate(value)]
    if not isinstance(value, Mapping):
        return _plain_scalar(value, place)
    for key in value:
        if not isinstance(key, str):
            raise InputError(f"the keys of {place} must be text, as in JSON; got {key!r:.60}")
    return {key: _plain(item, f"{place}[{key!r}]", depth + 1) for key, item in value.items()}


def _plain_scalar(value: Any, place: str) -> Any:
    if isinstance(value, date | time | np.datetime64):
        text = str(value) if isinstance(value, np.datetime64) else value.isoformat()
        if text == "NaT":
            raise InputError(f"{place} is a missing time; use None")
        return text
    if isinstance(value, float | np.floating):
        if not math.isfinite(value):
            raise InputError(f"{place} is {value}, which JSON cannot hold; use None or text")
        return float(value)
    # NumPy counts a duration among its integers, but the number alone would lose its unit.
    if isinstance(value, np.bool_ | np.integer) and not isinstance(value, np.timedelta64):
        return value.item()
    if value is None or isinstance(value, str | int):
        return value
    raise InputError(
        f"{place} is of the type {type(value).__name__}, which JSON cannot hold; use text, a "
        "number, a boolean, a date, None, or a list or dict of those"
    )
