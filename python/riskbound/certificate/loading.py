"""Opening a saved certificate. Nothing is unpickled, and nothing that a file names is imported."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from riskbound.certificate import document, files
from riskbound.certificate.certificate import Certificate
from riskbound.certificate.contents import Contents
from riskbound.certificate.selection import certificate_of
from riskbound.errors import CertificateError
from riskbound.plugins import FamilyLike, LossLike, as_family, as_losses


def load(
    path: str | os.PathLike[str],
    *,
    family: FamilyLike | None = None,
    loss: LossLike | Sequence[LossLike] | None = None,
) -> Certificate:
    """Open the certificate that was saved at `path`.

    `family` and `loss` supply the objects for plugins that are not registered. A missing family is
    an error here. A missing loss is one only where it is needed, as in `evaluate`. What
    `learn_then_test` made comes back as a `Selection`.
    """
    with files.opened(path) as parsed:
        return _checked(parsed, family, loss)


def loads(
    text: str | bytes,
    *,
    family: FamilyLike | None = None,
    loss: LossLike | Sequence[LossLike] | None = None,
) -> Certificate:
    """Open a certificate from its JSON `text`, as a database or an object store gives it.

    The other arguments are those of `load`.
    """
    with files.parsed(text) as parsed:
        return _checked(parsed, family, loss)


def _checked(
    parsed: Any, family: FamilyLike | None, loss: LossLike | Sequence[LossLike] | None
) -> Certificate:
    contents = document.read(parsed)
    if family is not None:
        contents = _with_family(contents, family)
    if loss is not None:
        contents = _with_losses(contents, loss)
    certificate = certificate_of(contents)
    if contents.family is not None:
        certificate.rule.check_fit()
        contents.family.check_unchanged()
    return certificate


def _with_family(contents: Contents, family: FamilyLike) -> Contents:
    if contents.family is None:
        raise CertificateError("it was made from a table of losses, and has no family")
    return replace(contents, family=contents.family.with_object(as_family(family)))


def _with_losses(contents: Contents, loss: LossLike | Sequence[LossLike]) -> Contents:
    given = as_losses(loss)
    if len(given) != len(contents.losses):
        raise CertificateError(f"it has {len(contents.losses)} losses, not {len(given)}")
    pairs = zip(contents.losses, given, strict=True)
    losses = tuple(saved.with_object(each) for saved, each in pairs)
    for snapshot in losses:
        snapshot.check_unchanged()
    return replace(contents, losses=losses)
