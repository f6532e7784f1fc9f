"""Noticing that the scores under test are those that the certificate was calibrated on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from riskbound import Certificate
from riskbound.certificate import FileRecord
from riskbound.certificate.calibration_files import CalibrationFiles
from riskbound.cli.input_files import InputFiles

_OF_ZARR = (".zarray", ".zattrs", ".zgroup", ".zmetadata", "zarr.json")


def paths_of_scores(certificate: Certificate, files: InputFiles) -> list[Path]:
    """The paths worth hashing. New examples may share a file of labels with the old ones."""
    return replace(files, labels=None, images=None).paths if certificate.files else []


def reused_scores(certificate: Certificate, records: Sequence[FileRecord]) -> list[str]:
    """The names of those files that were calibrated on."""
    calibration = CalibrationFiles(certificate.files)
    data = [each for each in records if each.name.split("/")[-1] not in _OF_ZARR]
    reused = [each.name for each in data if each in calibration]
    # Two Zarr stores of different examples may share some chunks, such as those of their groups.
    is_store = len(data) < len(records)
    return [] if is_store and len(reused) < len(data) else reused
