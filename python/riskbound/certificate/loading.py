"""Opening a saved certificate. Nothing is unpickled, and nothing that a file names is imported."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from riskbound.certificate import document
from riskbound.certificate.certificate import Certificate
from riskbound.certificate.contents import Record, Reference
from riskbound.errors import CertificateError
from riskbound.plugins import as_family, as_loss
from riskbound.plugins.lookup import FamilyLike, LossLike

MAX_BYTES = 1 << 28


def load(
    path: str | os.PathLike[str],
    *,
    family: FamilyLike | None = None,
    loss: LossLike | Sequence[LossLike] | None = None,
) -> Certificate:
    """Open a certificate. `family` and `loss` supply objects that are not registered.

    A missing family is an error here; a missing loss only where it is needed, as in `evaluate`.
    """
    with Path(path).open("rb") as file:
        data = file.read(min(os.fstat(file.fileno()).st_size or MAX_BYTES, MAX_BYTES) + 1)
    try:
        contents = document.read(parse(data))
        if family is not None:
            contents = replace(contents, family=_supplied(contents.family, as_family(family)))
        if loss is not None:
            given = [loss] if isinstance(loss, str) or not isinstance(loss, Sequence) else loss
            if len(given) != len(contents.losses):
                raise CertificateError(f"it has {len(contents.losses)} losses, not {len(given)}")
            losses = map(_supplied, contents.losses, map(as_loss, given))
            contents = replace(contents, losses=tuple(losses))
        certificate = Certificate(contents)
        if contents.family is not None:
            certificate.rule.check_fit()
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise CertificateError(f"cannot load {path}: {error}") from None
    return certificate


def parse(data: bytes) -> Any:
    """Strict JSON, in which every number is finite."""

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON")

    def finite(text: str) -> float:
        if math.isinf(value := float(text)):
            raise ValueError(f"{text:.30} is too large a number")
        return value

    if len(data) > MAX_BYTES:
        raise CertificateError(f"it is larger than {MAX_BYTES >> 20} MiB, as no certificate is")
    try:
        return json.loads(data, parse_constant=refuse, parse_float=finite)
    except ValueError as error:
        raise CertificateError(f"it is truncated, damaged or not JSON ({error})") from None


def _supplied(saved: Reference[Any] | None, plugin: Any) -> Reference[Any]:
    """The user's object in place of a saved one, unless it is plainly a different one."""
    if saved is None:
        raise CertificateError("it was made from a table of losses, and has no family")
    ours, theirs = saved.record, Record.of(plugin)
    comparable = bool(ours.parameters and theirs.parameters)
    if ours.name != theirs.name or (comparable and ours.parameters != theirs.parameters):
        raise CertificateError(
            f"it was calibrated with the {saved.kind} {ours.name!r} and the parameters "
            f"{ours.parameters!r:.200}, not {theirs.name!r} with {theirs.parameters!r:.200}"
        )
    return Reference(saved.kind, plugin=plugin, record=ours)
