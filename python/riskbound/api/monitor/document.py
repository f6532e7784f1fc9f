"""The monitor's file format: strict JSON with a version, and the certificate inside."""

import math
from typing import Any, NamedTuple

import numpy as np

from riskbound.api.monitor import counted_files
from riskbound.api.monitor.counted_files import CountedFile
from riskbound.api.monitor.ledger import COUNT, EVIDENCE, TOTAL, WEALTH, Ledger, stretch_ends
from riskbound.certificate import Certificate
from riskbound.certificate import document as certificate_document
from riskbound.certificate.nodes import NULL, Node, check_requirements, format_version
from riskbound.certificate.selection import certificate_of
from riskbound.data.mask_values import ValuesSeen
from riskbound.support.arrays import Floats, Shape

FORMAT_VERSION = 2
"""The stakes and the payouts in the core are part of it, as the saved wealth depends on them."""

FEATURES: frozenset[str] = frozenset()
"""The names that this version understands in a file's `requires`."""

_MOST_EXAMPLES = 1 << 53
"""Counts are kept as floats, which are exact up to here."""

_ACCOUNT_KEYS: dict[str, int | slice] = {
    "counts": COUNT,
    "totals": TOTAL,
    "evidence": EVIDENCE,
    "wealth": WEALTH,
}


class Saved(NamedTuple):
    """What it takes to carry on."""

    certificate: Certificate
    delta: float
    uppers: tuple[float, ...]
    ledger: Ledger
    values_seen: ValuesSeen | None
    files: tuple[CountedFile, ...]


def write(saved: Saved) -> dict[str, Any]:
    """The monitor as JSON values."""
    ledger = saved.ledger
    return {
        "format": "riskbound-monitor",
        "format_version": FORMAT_VERSION,
        "requires": [],
        "certificate": saved.certificate.to_dict(),
        "delta": saved.delta,
        "uppers": list(saved.uppers),
        "examples": ledger.examples,
        **_named_entries(ledger.accounts),
        "shares": ledger.shares.tolist(),
        "weighted_totals": ledger.weighted_totals.tolist(),
        "mask_values": (saved.values_seen or ValuesSeen())._asdict(),
        "alarms": ledger.alarms.tolist(),
        # Evidence is never 0, so 0 can stand for a stretch without any.
        "peaks": np.nan_to_num(ledger.peaks, nan=0.0).tolist(),
        **({"files": counted_files.write(saved.files)} if saved.files else {}),
    }


def _named_entries(accounts: Floats) -> dict[str, Any]:
    return {key: accounts[..., entry].tolist() for key, entry in _ACCOUNT_KEYS.items()}


def read(document: Any) -> Saved:
    """Check every field of a parsed file of any format. No loss or family is looked up yet."""
    version = format_version(document, kind="monitor", newest=FORMAT_VERSION)
    contents = certificate_document.read(Node(document)["certificate"].value)
    risks = len(contents.max_risks)
    accounts = Ledger.empty(risks, len(contents.results)).accounts
    root = Node(_from_format_1(document, accounts.shape) if version == 1 else document)
    check_requirements(root, FEATURES)
    examples = root["examples"].require(root["examples"].count() < _MOST_EXAMPLES, "below 2**53")
    for key, entry in _ACCOUNT_KEYS.items():
        accounts[..., entry] = _array(root[key], accounts[..., entry].shape)
    alarms = _array(root["alarms"], accounts.shape[:2])
    root["alarms"].require(alarms.max() <= examples, "within the examples seen")
    peaks = _array(root["peaks"], (len(stretch_ends(examples)), risks))
    ledger = Ledger(
        examples,
        accounts,
        alarms.astype(np.int64),
        peaks=np.where(peaks, peaks, np.nan),
        shares=_array(root["shares"], alarms.shape),
        weighted_totals=_array(root["weighted_totals"], alarms.shape),
    )
    uppers = tuple(upper.real() for upper in root["uppers"].items(risks))
    seen = _values_seen(root["mask_values"])
    files = counted_files.read(root["files"]) if "files" in root.value else ()
    return Saved(certificate_of(contents), root["delta"].real(), uppers, ledger, seen, files)


def _values_seen(node: Node) -> ValuesSeen:
    false, true = node["false"], node["true"]
    return ValuesSeen(
        false.require(false.of(int, NULL) in (None, 0, -1), "null, 0 or -1"),
        true.require(true.of(int, NULL) in (None, 1, 255), "null, 1 or 255"),
    )


def _from_format_1(document: dict[str, Any], shape: Shape) -> dict[str, Any]:
    """Format 1 had each account as one list, in the core's own order, and no weights."""
    accounts = _array(Node(document)["accounts"], shape)
    zeros = np.zeros(shape[:2]).tolist()
    return document | {
        "format_version": 2,
        "requires": [],
        **_named_entries(accounts),
        "shares": zeros,
        "weighted_totals": zeros,
        "mask_values": ValuesSeen()._asdict(),
    }


def _array(node: Node, shape: Shape) -> Floats:
    def values(node: Node, shape: Shape) -> Any:
        if shape:
            return [values(item, shape[1:]) for item in node.items(shape[0])]
        return node.require(0 <= node.real() < math.inf, "a finite number, 0 or more")

    return np.array(values(node, shape), np.float64).reshape(shape)
