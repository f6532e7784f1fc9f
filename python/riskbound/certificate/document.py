"""The certificate's file format: strict JSON with a version. docs/format.md describes it."""

import math
from dataclasses import asdict
from typing import Any

from riskbound import parameters
from riskbound.bounds import BOUNDS
from riskbound.certificate import wording
from riskbound.certificate.contents import Contents, Evidence, Record, Reference, Result
from riskbound.contracts import TASKS
from riskbound.data.labels import as_name, as_names
from riskbound.data.layout import Layout
from riskbound.errors import CertificateError

FORMAT = "riskbound-certificate"
FORMAT_VERSION = 1

_NAME = (str, int, float, bool)
_NONE = type(None)
_MOST_COLUMNS = 1 << 40
_AXES = dict.fromkeys(TASKS, range(3, 33)) | {
    "binary": range(1, 2),
    "regression": range(1, 3),
    "multiclass": range(2, 3),
    "multilabel": range(2, 3),
    "segmentation": range(2, 33),
}


def write(contents: Contents) -> dict[str, Any]:
    """The contents as JSON values."""

    def real(value: float) -> float | str:
        return value if math.isfinite(value) else repr(value)

    layout = contents.layout and asdict(contents.layout)
    if layout and layout["classes"]:
        layout["classes"] = list(layout["classes"])
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "riskbound_version": contents.version,
        "rule": wording.rule(contents),
        "guarantee": wording.guarantee(contents),
        "family": contents.family and contents.family.record._asdict(),
        "losses": [loss.record._asdict() for loss in contents.losses],
        "risks": list(contents.risks),
        "max_risks": list(contents.max_risks),
        "delta": contents.delta,
        "bound": {"name": contents.bound.name, "parameters": parameters.of(contents.bound)},
        "method": contents.method,
        "seed": contents.seed,
        "examples": contents.examples,
        "layout": layout,
        "columns": contents.columns and list(contents.columns),
        "upper": contents.upper and real(contents.upper),
        "grouping": contents.grouping,
        "results": [
            {
                "group": group,
                "lam": real(result.lam),
                "n": result.n,
                "certified": result.certified,
                "empirical_risks": [real(evidence.risk) for evidence in result.evidence],
                "upper_bounds": [real(evidence.upper_bound) for evidence in result.evidence],
            }
            for group, result in contents.results.items()
        ],
    }


class Node:
    """A JSON value that knows where it is, to say so when it is not what it must be."""

    def __init__(self, value: Any, path: str) -> None:
        self.value, self.path = value, path

    def __getitem__(self, key: str) -> "Node":
        if key not in self.of(dict):
            raise CertificateError(f"{self.path}{key} is missing")
        return Node(self.value[key], f"{self.path}{key}.")

    def require(self, valid: bool, expected: str) -> Any:
        if not valid:
            name = self.path.rstrip(".") or "the document"
            raise CertificateError(f"{name} must be {expected}, got {self.value!r:.60}")
        return self.value

    def of(self, *types: type) -> Any:
        names = " or ".join("null" if kind is _NONE else kind.__name__ for kind in types)
        return self.require(type(self.value) in types, names)

    def items(self, count: int | None = None) -> list["Node"]:
        self.require(count in (None, len(self.of(list))), f"a list of {count}")
        return [Node(item, f"{self.path}{index}.") for index, item in enumerate(self.value)]

    def real(self) -> float:
        return float(self.value if self.value in ("inf", "-inf") else self.of(int, float))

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


def read(document: Any) -> Contents:
    """Check every field of a parsed file. No plugin is looked up yet."""
    root = Node(document, "")
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise CertificateError("it is not a riskbound certificate")
    version = root["format_version"]
    if version.of(int) > FORMAT_VERSION:
        raise CertificateError(
            f"it has format version {version.value}, newer than the {FORMAT_VERSION} that this "
            "riskbound reads; upgrade riskbound"
        )
    version.require(version.value > 0, "1 or more")
    from_table = root["family"].value is None
    risks = root["max_risks"].items()
    root["max_risks"].require(bool(risks), "a list of one or more")
    bound = BOUNDS[root["bound"]["name"].one_of(*BOUNDS)]
    layout = None if from_table else _layout(root["layout"])
    by_class = ["class"] if layout and layout.task == "multiclass" else []
    grouping = root["grouping"].one_of(None, *() if from_table else ("group", *by_class))
    losses = root["losses"].items(0 if from_table else len(risks))
    return Contents(
        family=None if from_table else _reference("family", root["family"]),
        losses=tuple(_reference("loss", node) for node in losses),
        layout=layout,
        max_risks=tuple(
            float(risk.require(0 < risk.real() < math.inf, "above 0")) for risk in risks
        ),
        delta=root["delta"].require(0 < root["delta"].real() <= 0.5, "in (0, 0.5]"),
        bound=bound(**root["bound"]["parameters"].of(dict)),
        method=root["method"].text(),
        seed=root["seed"].count(optional=True),
        examples=root["examples"].count(),
        grouping=grouping,
        results=_results(root["results"], len(risks), grouping, layout),
        version=root["riskbound_version"].text(),
        risks=tuple(node.text() for node in root["risks"].items(len(risks))),
        columns=_columns(root["columns"]),
        upper=_upper(root["upper"]) if from_table else root["upper"].of(_NONE),
    )


def _columns(node: Node) -> tuple[str, ...] | None:
    return None if node.value is None else tuple(item.of(str) for item in node.items())


def _upper(node: Node) -> float:
    node.require(node.real() > 0, "above 0")
    return node.real()


def _reference(kind: str, node: Node) -> Reference[Any]:
    source = (node[key].text(optional=True) for key in ("distribution", "version"))
    return Reference(
        kind, record=Record(node["name"].text(), node["parameters"].of(dict, _NONE), *source)
    )


def _layout(node: Node) -> Layout:
    task, ndim = node["task"].one_of(*TASKS), node["ndim"].count()
    node["ndim"].require(ndim in _AXES[task], f"a number of axes that fits the task {task}")
    width, classes = node["width"].count(optional=True), node["classes"].of(list, _NONE)
    if task == "segmentation" or ndim == 1:
        node["width"].of(_NONE)
    else:
        node["width"].require(0 < (width or 0) <= _MOST_COLUMNS, "a number of columns")
    node["classes"].require(classes is None or len(classes) == (width or 2), "one name a column")
    axis, ignore = node["class_axis"].count(optional=True), node["ignore"].of(*_NAME, _NONE)
    node["class_axis"].require(axis is None or 0 < axis < ndim, "an axis of the outputs")
    return Layout(task, ndim, width, classes and as_names(classes), ignore, axis)


def _results(node: Node, risks: int, grouping: str | None, layout: Layout | None) -> Any:
    count = layout.width if layout and grouping == "class" else None if grouping else 1
    results = {}
    for item in node.items(count):
        group = as_name(item["group"].of(*_NAME), "groups") if grouping else item["group"].of(_NONE)
        item["group"].require(group not in results, "unlike the other groups")
        pairs = zip(
            item["empirical_risks"].items(risks), item["upper_bounds"].items(risks), strict=True
        )
        evidence = tuple(Evidence(risk.real(), bound.real()) for risk, bound in pairs)
        lam, certified = item["lam"].real(), item["certified"].of(bool)
        item["certified"].require(
            certified or (grouping is not None and math.isinf(lam)),
            "true, except for a group at the safe end",
        )
        results[group] = Result(lam, item["n"].count(), evidence, certified)
    node.require(bool(results), "a list of one or more")
    return results
