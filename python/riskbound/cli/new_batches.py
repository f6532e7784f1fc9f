"""Telling the batches that a monitor has counted from those that it has not."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from riskbound.api.monitor.counted_files import CountedFile
from riskbound.cli.batch_files import BatchFiles, beginnings
from riskbound.errors import InputError

_CHOICES = (
    "If all its examples are new, give --changed count. If any were counted, give --changed skip, "
    "and put the new ones in a file of their own"
)


class Changed(StrEnum):
    """What to do with a batch that has taken the place of one that was counted."""

    ASK = "ask"
    COUNT = "count"
    SKIP = "skip"


class Sorting(NamedTuple):
    """Some batches, sorted into those to count and the rest."""

    new: list[BatchFiles]
    skipped: list[BatchFiles]
    counted: tuple[CountedFile, ...]
    """What the monitor is to remember once it has the new ones."""
    stamps: list[str]
    """Those of the new ones, from before they were hashed."""

    def check_unchanged(self) -> None:
        """Call it after reading, as a hash must be that of the very rows that were counted."""
        for batch, stamp in zip(self.new, self.stamps, strict=True):
            if batch.stamp() != stamp:
                raise InputError(
                    f"{batch.path} changed while it was being read, so nothing was counted. Run "
                    "this again when it is complete"
                )


def sort_out(
    batches: Sequence[BatchFiles], counted: Sequence[CountedFile], changed: Changed
) -> Sorting:
    """Find the new batches. Where one may or may not repeat counted examples, `changed` decides."""
    by_stamp = {(each.path, each.stamp): each for each in counted}
    records = [batch.identified(by_stamp) for batch in batches]
    memory = _Memory(counted, records)
    new, skipped, stamps = [], [], []
    for batch, record in zip(batches, records, strict=True):
        if memory.is_new(batch, record, changed):
            new.append(batch)
            stamps.append(record.stamp)
        else:
            skipped.append(batch)
        memory.add(record)
    return Sorting(new, skipped, memory.records(), stamps)


class _Memory:
    """The counted batches, with a way to look them up by each thing that a new one may share."""

    def __init__(self, counted: Sequence[CountedFile], present: Sequence[CountedFile]) -> None:
        self._records: dict[tuple[str, str, str], CountedFile] = {}
        self._paths: set[str] = set()
        self._by_hash: dict[str, CountedFile] = {}
        self._contents: set[tuple[str, str]] = set()
        self._sizes_by_head: dict[str, set[int]] = {}
        for record in counted:
            self.add(record)
        self._lost_parts = _lost_parts(counted, present)

    def add(self, record: CountedFile) -> None:
        self._records[record.path, record.sha256, record.labels_sha256] = record
        self._paths.add(record.path)
        self._by_hash.setdefault(record.sha256, record)
        self._contents.add((record.sha256, record.labels_sha256))
        if record.head:
            self._sizes_by_head.setdefault(record.head, set()).add(record.size)

    def records(self) -> tuple[CountedFile, ...]:
        return tuple(self._records.values())

    def is_new(self, batch: BatchFiles, record: CountedFile, changed: Changed) -> bool:
        if (record.sha256, record.labels_sha256) in self._contents:
            return False
        overlap = self._overlap(batch, record)
        doubt = self._doubt(record)
        if overlap is None and doubt is None:
            return True
        if changed == Changed.SKIP:
            return False
        if overlap is not None:
            raise InputError(
                f"{batch.path} {overlap}, so examples would count twice. Put the new ones in a "
                "file of their own, and give --changed skip to pass over this one"
            )
        if changed == Changed.ASK:
            raise InputError(f"{batch.path} {doubt}. {_CHOICES}")
        return True

    def _overlap(self, batch: BatchFiles, record: CountedFile) -> str | None:
        """How the batch is known to hold examples that were counted, if it is."""
        if record.sha256 in self._by_hash:
            return f"has the scores of {self._by_hash[record.sha256].path}, with other labels"
        if sizes := self._sizes_by_head.get(record.head):
            for sha256 in beginnings(batch.files[0], sizes):
                if sha256 in self._by_hash:
                    earlier = self._by_hash[sha256]
                    return f"begins with the {earlier.size:,} bytes counted as {earlier.path}"
        return None

    def _doubt(self, record: CountedFile) -> str | None:
        """Why the batch may hold examples that were counted, if it may."""
        if record.path in self._paths:
            return "has changed since it was counted"
        lost = self._lost_parts.get(Path(record.path).parent)
        if lost is not None:
            return f"is in a partition that was written again, as {lost} was counted and is gone"
        return None


def _lost_parts(counted: Sequence[CountedFile], present: Sequence[CountedFile]) -> dict[Path, str]:
    """For each partition, such as day=7, the name of a counted part that it no longer holds.

    Spark gives the parts new names when it rewrites a partition, so the names alone would miss it.
    """
    hashes, lost = {record.sha256 for record in present}, {}
    for record in counted:
        path = Path(record.path)
        if "=" in path.parent.name and record.sha256 not in hashes and not path.exists():
            lost[path.parent] = path.name
    return lost
