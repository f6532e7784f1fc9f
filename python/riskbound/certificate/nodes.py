"""Reading a parsed JSON file field by field, with errors that name the field."""

from collections.abc import Collection
from typing import Any

from riskbound.errors import CertificateError

NULL = type(None)


class Node:
    """A JSON value that knows where it is, to say so when it is not what it must be."""

    def __init__(self, value: Any, path: str = "") -> None:
        self.value, self.path = value, path

    def __getitem__(self, key: str) -> "Node":
        if key not in self.of(dict):
            raise CertificateError(f"{self.path}{key} is missing")
        return Node(self.value[key], f"{self.path}{key}.")

    def require(self, valid: bool, expected: str) -> Any:
        """The value, if it is `valid`. Otherwise it must be what is `expected`."""
        if not valid:
            name = self.path.rstrip(".") or "the document"
            raise CertificateError(f"{name} must be {expected}, got {self.value!r:.60}")
        return self.value

    def of(self, *types: type) -> Any:
        """The value, which must be of exactly one of these types, so that true is not 1."""
        names = " or ".join("null" if kind is NULL else kind.__name__ for kind in types)
        return self.require(type(self.value) in types, names)

    def items(self, count: int | None = None) -> list["Node"]:
        self.require(count in (None, len(self.of(list))), f"a list of {count}")
        return [Node(item, f"{self.path}{index}.") for index, item in enumerate(self.value)]

    def real(self) -> float:
        return float(self.value) if self.value in ("inf", "-inf") else self.finite()

    def finite(self) -> float:
        return float(self.of(int, float))

    def count(self, *, optional: bool = False) -> Any:
        if optional and self.value is None:
            return None
        return self.require(self.of(int) >= 0, "0 or more")

    def text(self, *, optional: bool = False) -> Any:
        """Text that is safe to print."""
        if optional and self.value is None:
            return None
        return self.require(self.of(str).isprintable(), "printable text")

    def one_of(self, *choices: str | None) -> Any:
        return self.require(self.value in choices, f"one of {choices}")


def format_version(document: Any, *, kind: str, newest: int) -> int:
    """The version of a file of this kind, unless it is something else or too new."""
    if not isinstance(document, dict) or document.get("format") != f"riskbound-{kind}":
        raise CertificateError(f"it is not a riskbound {kind}")
    node = Node(document)["format_version"]
    version: int = node.require(node.of(int) > 0, "1 or more")
    if version > newest:
        raise CertificateError(
            f"it has format version {version}, newer than the {newest} that this riskbound "
            "reads; upgrade riskbound"
        )
    return version


def check_requirements(root: Node, understood: Collection[str]) -> None:
    """Refuse a file that uses a feature whose keys this version would wrongly pass over."""
    for node in root["requires"].items():
        if node.text() not in understood:
            raise CertificateError(
                f"it needs the feature {node.value!r}, which this riskbound lacks; "
                "upgrade riskbound"
            )
