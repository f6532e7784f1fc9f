"""The certificate's file: strict JSON with a version. See docs/reference/certificate-file.md."""

import dataclasses
import math
from typing import Any

from riskbound.bounds import BOUNDS, Bound
from riskbound.certificate import candidates_document, migration, provenance_document, wording
from riskbound.certificate.contents import Candidates, Contents, Evidence, Result, Survey
from riskbound.certificate.nodes import NULL, Node, check_requirements, format_version
from riskbound.contracts import Schema
from riskbound.contracts.scale import ROW_FORMS, Scale
from riskbound.data.weights import Weighting
from riskbound.plugins import as_task
from riskbound.plugins.behaviour import MOST_LAMS, SUMMARY_LENGTH, Behaviour
from riskbound.plugins.probe import MOST_ELEMENTS, SPREADS
from riskbound.plugins.record import Record
from riskbound.plugins.snapshot import Snapshot
from riskbound.support.floats import DIGITS
from riskbound.support.names import as_name, as_names

FORMAT_VERSION = 2

FEATURES = frozenset({"units", "weights", "lower", "candidates"})
"""The names that this version understands in a file's `requires`."""

_NAME_TYPES = (str, int, float, bool)

_NUMPY_FLOATS = ("float16", "float32", "float64")

_MOST_COLUMNS = 1 << 40
"""More than any model has, and few enough that NumPy can describe an empty array of that width."""


def write(contents: Contents) -> dict[str, Any]:
    """The contents as JSON values, none of which is shared with the certificate."""
    schema, candidates = contents.schema, contents.candidates
    return {
        "format": "riskbound-certificate",
        "format_version": FORMAT_VERSION,
        "requires": _features_used(contents),
        "riskbound_version": contents.version,
        "rule": wording.rule(contents),
        "guarantee": wording.guarantee(contents),
        "family": None if contents.family is None else _write_plugin(contents.family),
        "losses": list(map(_write_plugin, contents.losses)),
        "risks": list(contents.risks),
        "max_risks": list(contents.max_risks),
        "delta": contents.delta,
        "bound": _write_bound(contents.bound),
        "method": contents.method,
        "seed": contents.seed,
        "examples": contents.examples,
        "layout": None if schema is None else _write_schema(schema),
        "columns": None if schema is None else _list_or_null(schema.columns),
        "upper": _write_uppers(contents.uppers),
        "grouping": contents.grouping,
        "results": list(map(_write_result, contents.results)),
        "direction": contents.direction,
        "promises": list(contents.promises),
        "rows": contents.rows,
        "fitted_on": contents.fitted_on,
        "weighting": contents.weighting and contents.weighting._asdict(),
        "lowers": list(contents.lowers),
        "grid_ends": contents.grid_ends and list(map(_write_real, contents.grid_ends)),
        "scale": schema and schema.scale and schema.scale._asdict(),
        "survey": None if contents.survey is None else _write_survey(contents.survey),
        "candidates": None if candidates is None else candidates_document.write(candidates),
        **provenance_document.write(contents.provenance),
    }


def _features_used(contents: Contents) -> list[str]:
    is_used = {
        "units": contents.rows is not None,
        "weights": contents.weighting is not None,
        "lower": any(contents.lowers),
        "candidates": contents.candidates is not None,
    }
    return [feature for feature in is_used if is_used[feature]]


def _write_bound(bound: Bound) -> dict[str, Any]:
    fields = dataclasses.asdict(bound).items()
    parameters = {name: list(value) if type(value) is tuple else value for name, value in fields}
    return {"name": bound.name, "parameters": parameters}


def _write_real(value: float) -> float | str:
    return value if math.isfinite(value) else repr(value)


def _write_uppers(uppers: tuple[float, ...]) -> Any:
    written = list(map(_write_real, uppers))
    return written[0] if len(written) == 1 else written or None


def _list_or_null(values: tuple[Any, ...] | None) -> list[Any] | None:
    return None if values is None else list(values)


def _write_plugin(snapshot: Snapshot[Any]) -> dict[str, Any]:
    return snapshot.record._asdict()


def _write_schema(schema: Schema) -> dict[str, Any]:
    return {
        "task": schema.task.name,
        "ndim": schema.ndim,
        "width": schema.width,
        "classes": _list_or_null(schema.classes),
        "ignore": schema.ignore,
        "class_axis": schema.class_axis,
        "label_columns": _list_or_null(schema.label_columns),
        "background": schema.background,
        "is_from_format_1": schema.is_from_format_1,
    }


def _write_survey(survey: Survey) -> dict[str, Any]:
    size, too_narrow = _write_real(survey.mean_size), list(survey.too_narrow)
    return survey._asdict() | {
        "mean_size": size,
        "example_shape": list(survey.example_shape),
        "too_narrow": too_narrow,
    }


def _write_counts(evidence: tuple[Evidence, ...]) -> list[dict[str, Any]] | None:
    if evidence[0].count is None:
        return None
    return [
        {
            "count": each.count,
            "is_selective": each.is_selective,
            "effective_count": each.effective_count,
            "total_weight": each.total_weight,
        }
        for each in evidence
    ]


def _write_result(result: Result) -> dict[str, Any]:
    return {
        "group": result.group,
        "lam": None if math.isnan(result.lam) else _write_real(result.lam),
        "n": result.n,
        "certified": result.certified,
        "empirical_risks": [_write_real(evidence.risk) for evidence in result.evidence],
        "upper_bounds": [_write_real(evidence.upper_bound) for evidence in result.evidence],
        "counts": _write_counts(result.evidence),
        "set_aside": result.set_aside,
    }


def read(document: Any) -> Contents:
    """Check every field of a parsed file of any format. No loss or family is looked up yet."""
    if format_version(document, kind="certificate", newest=FORMAT_VERSION) == 1:
        document = migration.from_format_1(document)
    root = Node(document)
    check_requirements(root, FEATURES)
    is_from_table = root["family"].value is None
    lowers = [node.finite() for node in root["lowers"].items()]
    limits = zip(root["max_risks"].items(len(lowers)), lowers, strict=True)
    max_risks = [_read_above(node, lower) for node, lower in limits]
    root["max_risks"].require(bool(max_risks) and math.inf not in max_risks, "finite, not empty")
    bound = BOUNDS[root["bound"]["name"].one_of(*BOUNDS)]
    schema = None if is_from_table else _read_schema(root)
    grouping = root["grouping"].one_of(*_groupings_for(schema))
    losses = root["losses"].items(0 if is_from_table else len(max_risks))
    candidates = _read_candidates(root, len(max_risks), is_from_table=is_from_table)
    results = _read_results(root["results"], len(max_risks), grouping, schema)
    for result, node in zip(results, root["results"].items(), strict=True):
        is_as_needed = math.isnan(result.lam) == (candidates is not None)
        node["lam"].require(is_as_needed, "a number, or null if there are candidates")
    return Contents(
        family=None if is_from_table else _read_plugin("family", root["family"]),
        losses=tuple(_read_plugin("loss", node) for node in losses),
        schema=schema,
        risks=tuple(node.text() for node in root["risks"].items(len(max_risks))),
        max_risks=tuple(max_risks),
        delta=root["delta"].require(0 < root["delta"].real() <= 0.5, "in (0, 0.5]"),
        bound=bound(**root["bound"]["parameters"].of(dict)),
        method=root["method"].text(),
        seed=root["seed"].count(optional=True),
        examples=root["examples"].count(),
        grouping=grouping,
        results=results,
        uppers=_read_uppers(root["upper"], lowers, is_from_table=is_from_table),
        candidates=candidates,
        direction=root["direction"].one_of("falls", "rises", "neither", None),
        promises=tuple(node.text(optional=True) for node in root["promises"].items()),
        rows=root["rows"].count(optional=True),
        fitted_on=root["fitted_on"].count(),
        weighting=_read_weighting(root["weighting"]),
        lowers=tuple(lowers),
        grid_ends=_read_grid_ends(root["grid_ends"]),
        survey=_read_survey(root["survey"]),
        version=root["riskbound_version"].text(),
        provenance=provenance_document.read(document),
    )


def _read_uppers(node: Node, lowers: list[float], *, is_from_table: bool) -> tuple[float, ...]:
    if not is_from_table:
        node.of(NULL)
        return ()
    nodes = [node] if len(lowers) == 1 else node.items(len(lowers))
    return tuple(map(_read_above, nodes, lowers))


def _read_candidates(root: Node, risks: int, *, is_from_table: bool) -> Candidates | None:
    node = root["candidates"]
    if node.value is None:
        return None
    node.require(is_from_table, "null, as there is a family")
    return candidates_document.read(node, risks)


def _read_grid_ends(node: Node) -> tuple[float, float] | None:
    if node.value is None:
        return None
    low, high = node.items(2)
    return low.real(), high.real()


def _read_share(node: Node, *, optional: bool = False) -> Any:
    if optional and node.value is None:
        return None
    node.require(0 <= node.real() <= 1, "from 0 to 1")
    return node.real()


def _read_survey(node: Node) -> Survey | None:
    if node.value is None:
        return None
    return Survey(
        mean_size=node["mean_size"].real(),
        kept_share=_read_share(node["kept_share"], optional=True),
        empty_share=_read_share(node["empty_share"], optional=True),
        is_exact=node["is_exact"].of(bool),
        example_shape=tuple(length.count() for length in node["example_shape"].items()),
        too_narrow=tuple(name.one_of(*DIGITS) for name in node["too_narrow"].items()),
    )


def _read_scale(node: Node) -> Scale | None:
    if node.value is None:
        return None
    precision = node["precision"].one_of(*DIGITS, None)
    return Scale(
        dtype=node["dtype"].text() if precision is None else node["dtype"].one_of(*_NUMPY_FLOATS),
        low=node["low"].finite(),
        high=node["high"].finite(),
        are_whole=node["are_whole"].of(bool),
        fraction_share=_read_share(node["fraction_share"]),
        precision=precision,
        row_form=node["row_form"].one_of(*ROW_FORMS, None),
    )


def _read_weighting(node: Node) -> Weighting | None:
    if node.value is None:
        return None
    max_weight = node["max_weight"].require(node["max_weight"].of(int, float) > 0, "above 0")
    return Weighting(float(max_weight), node["is_pooled"].of(bool))


def _read_above(node: Node, limit: float) -> float:
    node.require(node.real() > limit, f"above {limit:g}")
    return node.real()


def _groupings_for(schema: Schema | None) -> list[str | None]:
    if schema is None:
        return [None]
    return [None, "group", "class"] if schema.task.splits_by_class else [None, "group"]


def _read_plugin(kind: str, node: Node) -> Snapshot[Any]:
    # Format 1 has neither `complete` nor `behaviour`.
    has_behaviour = node.of(dict).get("behaviour") is not None
    record = Record(
        name=node["name"].text(),
        parameters=node["parameters"].of(dict, NULL),
        state=node["state"].of(dict),
        digests={name: node["digests"][name].text() for name in node["digests"].of(dict)},
        distribution=node["distribution"].text(optional=True),
        version=node["version"].text(optional=True),
        complete="complete" in node.value and node["complete"].of(bool),
        behaviour=_read_behaviour(node["behaviour"]) if has_behaviour else None,
    )
    return Snapshot(kind, None, record)


def _read_behaviour(node: Node) -> Behaviour:
    def shape(lengths: Node) -> list[int]:
        found = [length.require(length.count() > 0, "1 or more") for length in lengths.items()]
        lengths.require(math.prod(found) <= MOST_ELEMENTS, "the shape of a few examples")
        return found

    def finite(numbers: list[Node]) -> list[float]:
        return [number.finite() for number in numbers]

    node["lams"].require(len(node["lams"].items()) <= MOST_LAMS, f"at most {MOST_LAMS} numbers")
    return Behaviour(
        task=node["task"].text(),
        shape=shape(node["shape"]),
        label_shape=shape(node["label_shape"]),
        spread=node["spread"].one_of(*SPREADS),
        lams=finite(node["lams"].items()),
        summary=finite(node["summary"].items(SUMMARY_LENGTH)),
    )


def _read_headers(node: Node) -> tuple[str, ...] | None:
    return None if node.value is None else tuple(item.of(str) for item in node.items())


def _read_schema(root: Node) -> Schema:
    node = root["layout"]
    task, ndim = as_task(node["task"].text()), node["ndim"].count()
    node["ndim"].require(ndim in task.axes, f"a number of axes that fits the task {task.name}")
    width = node["width"].count(optional=True)
    if task.has_columns and ndim > 1:
        node["width"].require(0 < (width or 0) <= _MOST_COLUMNS, "a number of columns")
    else:
        node["width"].of(NULL)
    class_axis = node["class_axis"].count(optional=True)
    node["class_axis"].require(
        class_axis is None or 0 < class_axis < ndim, "an axis of the outputs"
    )
    classes = node["classes"].of(list, NULL)
    schema = Schema(
        task,
        ndim,
        width,
        classes=None if classes is None else as_names(classes),
        ignore=node["ignore"].of(*_NAME_TYPES, NULL),
        class_axis=class_axis,
        columns=_read_headers(root["columns"]),
        label_columns=_read_headers(node["label_columns"]),
        background=node["background"].of(*_NAME_TYPES, NULL),
        scale=_read_scale(root["scale"]),
        is_from_format_1=node["is_from_format_1"].of(bool),
    )
    task.check_schema(schema)
    return schema


def _read_results(
    node: Node, risks: int, grouping: str | None, schema: Schema | None
) -> tuple[Result, ...]:
    if grouping == "class" and schema is not None:
        classes = schema.task.class_count(schema) or 0
        items = node.items(classes - (schema.background is not None))
    else:
        items = node.items(1 if grouping is None else None)
    results = tuple(_read_result(item, risks, is_group=grouping is not None) for item in items)
    groups = {result.group for result in results}
    node.require(0 < len(results) == len(groups), "a list of one or more, each of another group")
    return results


def _read_result(node: Node, risks: int, *, is_group: bool) -> Result:
    group = (
        as_name(node["group"].of(*_NAME_TYPES), "groups") if is_group else node["group"].of(NULL)
    )
    evidence = tuple(_read_evidence(node, risk, risks) for risk in range(risks))
    lam = math.nan if node["lam"].value is None else node["lam"].real()
    certified = node["certified"].of(bool)
    is_group_at_safe_end = is_group and math.isinf(lam)
    node["certified"].require(
        certified or is_group_at_safe_end, "true, except for a group at the safe end"
    )
    return Result(lam, node["n"].count(), evidence, certified, group, node["set_aside"].count())


def _read_evidence(result: Node, risk: int, risks: int) -> Evidence:
    mean = result["empirical_risks"].items(risks)[risk].real()
    bound = result["upper_bounds"].items(risks)[risk].real()
    if result["counts"].value is None:
        return Evidence(mean, bound)
    counted = result["counts"].items(risks)[risk]
    of_weights = counted["effective_count"], counted["total_weight"]
    effective, total = (None if node.value is None else node.finite() for node in of_weights)
    count, is_selective = counted["count"].count(), counted["is_selective"].of(bool)
    return Evidence(mean, bound, count, is_selective, effective, total)
