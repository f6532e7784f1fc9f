"""The keys of a certificate's file that say where it came from."""

import re
from datetime import UTC, datetime
from typing import Any

from riskbound.certificate.headers import Headers
from riskbound.certificate.nodes import NULL, Node
from riskbound.certificate.provenance import SHORT_HASH_DIGITS, FileRecord, Provenance, encoded_meta

ABSENT: dict[str, Any] = {"meta": {}, "created": None, "files": [], "headers": Headers()._asdict()}
"""What a file without these keys means."""


def write(provenance: Provenance) -> dict[str, Any]:
    created = provenance.created
    return {
        "meta": provenance.meta,
        "created": created and created.isoformat().replace("+00:00", "Z"),
        "files": list(map(_write_file, provenance.files)),
        "headers": provenance.headers._asdict(),
    }


def _write_file(record: FileRecord) -> dict[str, Any]:
    """The short hashes are one text, which keeps thousands of them to one line."""
    fields = record._asdict()
    short_hashes = " ".join(fields.pop("short_hashes"))
    return fields | ({"short_hashes": short_hashes} if short_hashes else {})


def read(document: dict[str, Any]) -> Provenance:
    root = Node(ABSENT | document)
    return Provenance(
        meta_json=encoded_meta(root["meta"].of(dict)),
        created=_read_time(root["created"]),
        files=tuple(map(_read_file, root["files"].items())),
        headers=Headers(*(root["headers"][key].of(str, NULL) for key in Headers._fields)),
    )


def _read_time(node: Node) -> datetime | None:
    text = node.of(str, NULL)
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = datetime.min  # It has no zone, and so is refused below.
    node.require(moment.tzinfo is not None, "a time with its zone, such as 2026-01-31T23:00:00Z")
    return moment.astimezone(UTC)


def _read_file(node: Node) -> FileRecord:
    sha256 = node["sha256"].of(str, NULL)
    is_valid = sha256 is None or re.fullmatch("[0-9a-f]{64}", sha256) is not None
    return FileRecord(
        name=node["name"].of(str),
        size=node["size"].count(optional=True),
        sha256=node["sha256"].require(is_valid, "64 hexadecimal digits"),
        file_count=node["file_count"].count(),
        short_hashes=_read_hashes(node["short_hashes"]) if "short_hashes" in node.value else (),
    )


def _read_hashes(node: Node) -> tuple[str, ...]:
    hashes = tuple(node.of(str).split())
    are_valid = all(re.fullmatch(f"[0-9a-f]{{{SHORT_HASH_DIGITS}}}", each) for each in hashes)
    node.require(are_valid, f"words of {SHORT_HASH_DIGITS} hexadecimal digits")
    return hashes
