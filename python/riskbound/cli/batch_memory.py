"""The batches that a monitor has seen, and what another batch has in common with them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from riskbound.api.monitor.counted_files import CountedFile, Outcome
from riskbound.cli.batch_files import BatchFiles
from riskbound.cli.stored_files import files_among, sha256_of
from riskbound.io.parts import partition_keys, table_suffix

_WAS = {
    Outcome.COUNTED: "was counted",
    Outcome.PASSED_OVER: "was passed over",
    Outcome.CALIBRATION: "was calibrated on",
}


class Doubt(NamedTuple):
    """Why a batch may hold examples that are not new."""

    reason: str
    is_certain: bool = False


class BatchMemory:
    """The records, with a way to look them up by each thing that a new batch may share."""

    def __init__(self, seen: Sequence[CountedFile], given: Sequence[CountedFile]) -> None:
        self._records: dict[tuple[str, str, str], CountedFile] = {}
        self._by_path: dict[str, CountedFile] = {}
        self._by_hash: dict[str, dict[tuple[str, str, str], CountedFile]] = defaultdict(dict)
        self._sizes_by_head: dict[str, set[int]] = defaultdict(set)
        for record in seen:
            self.add(record)
        self._given_paths = {record.path for record in given}
        self._lost_parts = _lost_parts(seen, given)

    def add(self, record: CountedFile) -> None:
        key = _key(record)
        self._records[key] = record
        self._by_hash[record.sha256][key] = record
        self._by_path[record.path] = record
        if record.head:
            self._sizes_by_head[record.head].add(record.size)

    def records(self) -> tuple[CountedFile, ...]:
        return tuple(self._records.values())

    def outcome_of(self, record: CountedFile) -> Outcome | None:
        """What became of these very rows, under this name or another, if they have been seen."""
        own = self._records.get(_key(record))
        if own is not None and own.outcome == Outcome.COUNTED:
            return own.outcome
        outcomes = {
            other.outcome
            for other in self._by_hash[record.sha256].values()
            if not _labels_differ(record, other) and not _partitions_differ(record, other)
        }
        return next((outcome for outcome in Outcome if outcome in outcomes), None)

    def has_scores_of(self, record: CountedFile) -> bool:
        return bool(self._by_hash[record.sha256])

    def doubt(self, batch: BatchFiles, record: CountedFile) -> Doubt | None:
        """The gravest reason not to take a batch as new."""
        doubts = [*self._equal_scores(record), *self._equal_beginnings(batch, record)]
        if doubts:
            return max(doubts, key=lambda doubt: doubt.is_certain)
        if (earlier := self._by_path.get(record.path)) is not None:
            return Doubt(f"has changed since it {_WAS[earlier.outcome]}")
        if lost := self._lost_parts.get(Path(record.path).parent):
            name, was = Path(lost[0].path).name, _WAS[lost[0].outcome]
            return Doubt(f"may hold rows that were written again, as {name} {was} and is gone")
        return None

    def _equal_scores(self, record: CountedFile) -> list[Doubt]:
        doubts = []
        for other in self._by_hash[record.sha256].values():
            if _labels_differ(record, other):
                # Two examples can have equal scores, as blank maps do, so only the path is proof.
                is_certain = other.path == record.path and other.outcome == Outcome.COUNTED
                reason = f"has the scores of {other.path}, with other labels"
                doubts.append(Doubt(reason, is_certain))
            elif _partitions_differ(record, other):
                doubts.append(Doubt(f"has the bytes of {other.path}, in another partition"))
        return doubts

    def _equal_beginnings(self, batch: BatchFiles, record: CountedFile) -> list[Doubt]:
        sizes = sorted(size for size in self._sizes_by_head[record.head] if size < record.size)
        return [
            Doubt(
                f"begins with the {size:,} bytes of {other.path}, which {_WAS[other.outcome]}",
                other.outcome == Outcome.COUNTED and not _partitions_differ(record, other),
            )
            for size in sizes
            for other in self._by_hash[sha256_of(str(batch.files[0]), size=size)].values()
        ]

    def settle(self, folder: Path) -> None:
        """Ask no more about the folder's lost parts, unless a table in it has yet to be seen."""
        if folder not in self._lost_parts:
            return
        tables = [path for path in files_among([folder]) if table_suffix(Path(path))]
        if all(path in self._given_paths or path in self._by_path for path in tables):
            for record in self._lost_parts.pop(folder):
                self.add(record._replace(is_settled=True))


def _key(record: CountedFile) -> tuple[str, str, str]:
    return record.path, record.sha256, record.labels_sha256


def _labels_differ(first: CountedFile, second: CountedFile) -> bool:
    """A part of a log has no hash of labels, as those of the whole log grow with it."""
    are_both_known = bool(first.labels_sha256 and second.labels_sha256)
    return are_both_known and first.labels_sha256 != second.labels_sha256


def _partitions_differ(first: CountedFile, second: CountedFile) -> bool:
    """A partition's key is a column, so the same bytes under another value are other rows."""
    keys, others = _keys_of(first.path), _keys_of(second.path)
    return any(others.get(key, value) != value for key, value in keys.items())


@lru_cache(maxsize=1 << 14)
def _keys_of(path: str) -> dict[str, str | None]:
    return partition_keys(Path(path))


def _lost_parts(
    seen: Sequence[CountedFile], given: Sequence[CountedFile]
) -> dict[Path, list[CountedFile]]:
    """For each partition, or folder of part-* files, the parts that it no longer holds.

    Spark gives the parts new names when it rewrites a folder, so the names alone would miss it.
    """
    missing = []
    present = {(Path(record.path).parent, record.sha256) for record in given}
    for record in seen:
        path = Path(record.path)
        if record.is_settled or not ("=" in path.parent.name or path.name.startswith("part-")):
            continue
        if path.exists():
            present.add((path.parent, record.sha256))
        else:
            missing.append((path.parent, record))
    lost: dict[Path, list[CountedFile]] = {}
    for folder, record in missing:
        if (folder, record.sha256) not in present:
            lost.setdefault(folder, []).append(record)
    return lost
