"""The monitor's file format: strict JSON with a version, and the certificate inside."""

import math
from typing import Any, NamedTuple

import numpy as np

from riskbound.arrays import Floats
from riskbound.certificate import Certificate
from riskbound.certificate import document as certificate_document
from riskbound.certificate.document import Node
from riskbound.errors import CertificateError
from riskbound.monitor.ledger import Ledger, stretch_ends

FORMAT = "riskbound-monitor"
FORMAT_VERSION = 1
"""The stakes and the payouts in the core are part of it, as the saved wealth depends on them."""

_MOST_EXAMPLES = 1 << 53


class Saved(NamedTuple):
    """What it takes to carry on."""

    certificate: Certificate
    delta: float
    uppers: tuple[float, ...]
    ledger: Ledger


def write(saved: Saved) -> dict[str, Any]:
    """JSON values. Evidence is never 0, so 0 stands for a stretch without any."""
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "certificate": saved.certificate.to_dict(),
        "delta": saved.delta,
        "uppers": list(saved.uppers),
        "examples": saved.ledger.examples,
        "accounts": saved.ledger.accounts.tolist(),
        "alarms": saved.ledger.alarms.tolist(),
        "peaks": np.nan_to_num(saved.ledger.peaks, nan=0.0).tolist(),
    }


def read(document: Any) -> Saved:
    """Check every field of a parsed file. No plugin is looked up yet."""
    root = Node(document, "")
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise CertificateError("it is not a riskbound monitor")
    version = root["format_version"]
    version.require(version.of(int) > 0, "1 or more")
    if version.value > FORMAT_VERSION:
        raise CertificateError(
            f"it has format version {version.value}, newer than the {FORMAT_VERSION} that this "
            "riskbound reads; upgrade riskbound"
        )
    contents = certificate_document.read(root["certificate"].value)
    risks = len(contents.max_risks)
    like = Ledger.empty(risks, len(contents.results))
    examples = root["examples"].require(root["examples"].count() < _MOST_EXAMPLES, "below 2**53")
    accounts = _array(root["accounts"], like.accounts.shape)
    alarms = _array(root["alarms"], like.alarms.shape)
    root["alarms"].require(alarms.max() <= examples, "within the examples seen")
    peaks = _array(root["peaks"], (len(stretch_ends(examples)), risks))
    ledger = Ledger(examples, accounts, alarms.astype(np.int64), np.where(peaks, peaks, np.nan))
    uppers = tuple(_array(root["uppers"], (risks,)).tolist())
    return Saved(Certificate(contents), root["delta"].real(), uppers, ledger)


def _array(node: Node, shape: tuple[int, ...]) -> Floats:
    def values(node: Node, shape: tuple[int, ...]) -> Any:
        if shape:
            return [values(item, shape[1:]) for item in node.items(shape[0])]
        return node.require(0 <= node.real() < math.inf, "a finite number, 0 or more")

    return np.array(values(node, shape), np.float64).reshape(shape)
