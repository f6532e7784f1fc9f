"""Opening a saved certificate. Nothing is unpickled, and nothing that a file names is imported."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from riskbound.certificate import document, files
from riskbound.certificate.certificate import Certificate
from riskbound.certificate.contents import Record, Reference
from riskbound.errors import CertificateError
from riskbound.plugins import as_family, as_loss
from riskbound.plugins.lookup import FamilyLike, LossLike


def load(
    path: str | os.PathLike[str],
    *,
    family: FamilyLike | None = None,
    loss: LossLike | Sequence[LossLike] | None = None,
) -> Certificate:
    """Open a certificate. `family` and `loss` supply objects that are not registered.

    A missing family is an error here; a missing loss only where it is needed, as in `evaluate`.
    """
    with files.opened(path) as parsed:
        contents = document.read(parsed)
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
    return certificate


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
