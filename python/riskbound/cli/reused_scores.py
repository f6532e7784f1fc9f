"""Noticing that the scores under test are those that the certificate was calibrated on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from riskbound import Certificate
from riskbound.certificate import FileRecord
from riskbound.certificate.calibration_files import CalibrationFiles
from riskbound.cli.input_files import InputFiles
from riskbound.cli.stored_files import ZARR_METADATA


def paths_of_scores(certificate: Certificate, files: InputFiles) -> list[Path]:
    """The paths worth hashing. New examples may share a file of labels with the old ones."""
    return replace(files, labels=None, images=None).paths if certificate.files else []


def reused_scores(
    certificate: Certificate, paths: Sequence[Path], records: Sequence[FileRecord]
) -> list[str]:
    """Of the records of these paths, the names of those that hold calibration data."""
    calibration = CalibrationFiles(certificate.files)
    if not any(map(_is_zarr_store, paths)):
        return [each.name for each in records if each in calibration]
    # Zarr stores of different examples may share their metadata and some chunks, so all must match.
    chunks = [each for each in records if each.name.split("/")[-1] not in ZARR_METADATA]
    is_same = all(each._replace(short_hashes=()) in calibration for each in chunks)
    return [each.name for each in chunks] if is_same else []


def _is_zarr_store(path: Path) -> bool:
    return path.is_dir() and any((path / name).exists() for name in ZARR_METADATA)
