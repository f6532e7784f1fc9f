"""Recognising the files that a certificate was calibrated on, whose rows flatter it."""

from collections.abc import Sequence

from riskbound.certificate.provenance import SHORT_HASH_DIGITS, FileRecord


class CalibrationFiles:
    """`record in CalibrationFiles(cert.files)` says if it has a file that was calibrated on."""

    def __init__(self, records: Sequence[FileRecord]) -> None:
        self._records = records
        self._hashes = {each for record in records for each in _hashes_of(record)}

    def __contains__(self, record: FileRecord) -> bool:
        return not self._hashes.isdisjoint(_hashes_of(record))

    def named(self, name: str) -> list[FileRecord]:
        """The files of this name in any folder, other than empty ones."""
        return [each for each in self._records if each.size and each.name.split("/")[-1] == name]


def _hashes_of(record: FileRecord) -> list[str]:
    """All empty files are alike, and a pipe has no hash."""
    if not (record.sha256 and record.size):
        return []
    return [record.sha256[:SHORT_HASH_DIGITS], *record.short_hashes]
