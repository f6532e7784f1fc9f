"""Bringing a certificate's file from an older format up to the present one."""

from typing import Any

from riskbound.certificate import provenance_document
from riskbound.certificate.nodes import NULL, Node


def from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew only a plugin's parameters, and nothing of the outputs or the sets."""
    root = Node(document)

    def with_no_state(plugin: Node) -> dict[str, Any]:
        return {**plugin.of(dict), "state": {}, "digests": {}}

    layout = root["layout"].of(dict, NULL)
    if layout is not None:
        layout = layout | {"label_columns": None, "background": None, "is_from_format_1": True}
    return document | {
        "layout": layout,
        "results": [
            {**result.of(dict), "set_aside": 0, "counts": None}
            for result in root["results"].items()
        ],
        "direction": None,
        "promises": [],
        "rows": None,
        "fitted_on": 0,
        "weighting": None,
        "lowers": [0.0 for _ in root["max_risks"].items()],
        "grid_ends": None,
        "scale": None,
        "survey": None,
        "candidates": None,
        **provenance_document.ABSENT,
        "format_version": 2,
        "requires": [],
        "family": None if root["family"].value is None else with_no_state(root["family"]),
        "losses": [with_no_state(loss) for loss in root["losses"].items()],
    }
