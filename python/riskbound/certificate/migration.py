"""Bringing a certificate's file from an older format up to the present one."""

from typing import Any

from riskbound.certificate.nodes import Node


def from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew only a plugin's parameters, and had no features to require."""
    root = Node(document)

    def with_no_state(plugin: Node) -> dict[str, Any]:
        return {**plugin.of(dict), "state": {}, "digests": {}}

    return document | {
        "format_version": 2,
        "requires": [],
        "family": None if root["family"].value is None else with_no_state(root["family"]),
        "losses": [with_no_state(loss) for loss in root["losses"].items()],
    }
