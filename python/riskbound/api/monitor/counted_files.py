"""What a monitor remembers of the files that it has counted."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from riskbound.certificate.nodes import Node


class CountedFile(NamedTuple):
    """A batch of examples as it lay on disk: one file, or several that are read together."""

    path: str
    size: int
    sha256: str
    labels_sha256: str
    """Of the labels, if they are kept apart. Otherwise it is empty."""
    head: str
    """A digest of a text file's first two lines, which appending leaves as they are; or empty."""
    stamp: str
    """A digest of what any write changes, so that an untouched file need not be read again."""


def write(counted: Iterable[CountedFile]) -> list[dict[str, Any]]:
    return [each._asdict() for each in counted]


def read(node: Node) -> tuple[CountedFile, ...]:
    return tuple(
        CountedFile(
            path=each["path"].of(str),
            size=each["size"].count(),
            sha256=each["sha256"].text(),
            labels_sha256=each["labels_sha256"].text(),
            head=each["head"].text(),
            stamp=each["stamp"].text(),
        )
        for each in node.items()
    )
