"""What a monitor remembers of the files that it has seen."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple

from riskbound.certificate.nodes import Node


class Outcome(StrEnum):
    """What became of a batch."""

    COUNTED = "counted"
    PASSED_OVER = "passed-over"
    CALIBRATION = "calibration"


class CountedFile(NamedTuple):
    """A batch of examples as it lay on disk: one file, or several that are read together."""

    path: str
    size: int
    sha256: str
    labels_sha256: str
    """The hash of the labels, if they are in files of their own. Otherwise it is empty."""
    head: str
    """A digest of a text file's first two lines, which appending leaves as they are; or empty."""
    stamp: str
    """A digest of what any write changes, so that an untouched file need not be read again."""
    outcome: Outcome = Outcome.COUNTED
    is_settled: bool = False
    """It is gone, and the user has answered for the files that came in its place."""


def write(counted: Iterable[CountedFile]) -> list[dict[str, Any]]:
    return [each._asdict() | {"outcome": each.outcome.value} for each in counted]


def read(node: Node) -> tuple[CountedFile, ...]:
    return tuple(
        CountedFile(
            path=each["path"].of(str),
            size=each["size"].count(),
            sha256=each["sha256"].text(),
            labels_sha256=each["labels_sha256"].text(),
            head=each["head"].text(),
            stamp=each["stamp"].text(),
            outcome=_outcome(each["outcome"]),
            is_settled=each["is_settled"].of(bool),
        )
        for each in node.items()
    )


def _outcome(node: Node) -> Outcome:
    return Outcome(node.require(node.text() in list(Outcome), f"one of {', '.join(Outcome)}"))
