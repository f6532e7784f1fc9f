"""A selection's candidates in a certificate's file."""

import math
from typing import Any

import numpy as np

from riskbound.certificate.contents import Candidates
from riskbound.certificate.nodes import Node
from riskbound.errors import CertificateError
from riskbound.plugins.encoding import decode, encode


def write(candidates: Candidates) -> dict[str, Any]:
    """The candidates and how each did, as JSON values."""
    risks = [
        [None if math.isnan(mean) else mean for mean in row] for row in candidates.risks.tolist()
    ]
    return {
        "values": _encoded(candidates.values),
        "best_index": candidates.best_index,
        "is_safe": candidates.is_safe.tolist(),
        "p_values": candidates.p_values.tolist(),
        "risks": risks,
        "has_risk_axis": candidates.has_risk_axis,
    }


def _encoded(values: Any) -> Any:
    if isinstance(values, np.ndarray):
        try:
            return encode(values)
        except TypeError:
            # An array of Python objects, such as a column of prompts, is saved as a list.
            values = values.tolist() if values.dtype.kind in "OT" else list(values)
    return [_encoded_candidate(value, position) for position, value in enumerate(values)]


def _encoded_candidate(value: Any, position: int) -> Any:
    try:
        return encode(value)
    except (TypeError, RecursionError) as error:
        why = error if isinstance(error, TypeError) else "holds itself"
        raise CertificateError(
            f"candidate {position}, or a part of it, {why}. A file takes text, numbers, None and "
            "NumPy arrays, and plain lists, tuples and dicts of those. Pass names or settings as "
            "the candidates, and look your objects up by them"
        ) from None


def read(node: Node, risks: int) -> Candidates:
    """Check every field, for a certificate of so many risks."""
    is_safe = [item.of(bool) for item in node["is_safe"].items()]
    count, best_index = len(is_safe), node["best_index"].count()
    node["best_index"].require(
        best_index < count and is_safe[best_index], "the position of a safe candidate"
    )
    values = decode(node["values"].value)
    is_sequence = isinstance(values, list) or (isinstance(values, np.ndarray) and values.ndim > 0)
    node["values"].require(is_sequence and len(values) == count, f"a list or an array of {count}")
    has_risk_axis = node["has_risk_axis"].of(bool)
    node["has_risk_axis"].require(has_risk_axis or risks == 1, "true, as there are several risks")
    p_values = [_read_p_value(item) for item in node["p_values"].items(count)]
    means = [list(map(_read_mean, row.items(risks))) for row in node["risks"].items(count)]
    return Candidates(
        values,
        best_index,
        np.array(is_safe),
        np.array(p_values),
        np.array(means),
        has_risk_axis,
    )


def _read_p_value(node: Node) -> float:
    return float(node.require(0 <= node.real() <= 1, "from 0 to 1"))


def _read_mean(node: Node) -> float:
    return math.nan if node.value is None else node.finite()
