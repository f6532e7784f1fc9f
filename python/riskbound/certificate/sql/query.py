"""Which columns a rule reads, and whether it becomes a condition or a select list."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from riskbound.certificate.contents import Contents
from riskbound.certificate.rule import Rule
from riskbound.certificate.sql import text
from riskbound.certificate.sql.intervals import Interval, if_finite
from riskbound.certificate.sql.thresholds import Thresholds, never
from riskbound.contracts import RecordTask
from riskbound.data.class_split import certified_columns
from riskbound.errors import InputError
from riskbound.families import BestClass, ScaledInterval, Threshold
from riskbound.families import Interval as PlainInterval
from riskbound.support.headers import columns_named
from riskbound.support.names import Name, NameIndex, listed

_FAMILIES = (Threshold, BestClass, PlainInterval, ScaledInterval)


class Columns(NamedTuple):
    """What the user calls the table's columns, in place of the calibrated names."""

    scores: str | Sequence[str] | None
    labels: str | Sequence[str] | None
    group: str | None


def to_sql(
    contents: Contents, rule: Rule, given: Columns, class_name: Name | None, *, select: bool
) -> str:
    """A condition; or with `select`, or for all of several classes, a select list."""
    query = _Query(contents, rule, given)
    schema = rule.schema
    has_classes = schema.width is not None and not schema.task.makes_intervals
    if class_name is not None and not has_classes:
        raise InputError("this certificate has no column for each class; leave out class_name=")
    if given.labels is not None and (select or not schema.task.makes_intervals):
        raise InputError("label_columns= is only for the condition that a value is in an interval")
    if schema.task.makes_intervals:
        return _select_list(query.ends()) if select else query.coverage()
    conditions = query.memberships(class_name)
    if select or (has_classes and class_name is None):
        return _select_list(conditions)
    return conditions[0][1]


def _select_list(named: Sequence[tuple[str, str]]) -> str:
    text.check_distinct(name for name, _ in named)
    return ",\n".join(f"{expression} AS {text.identifier(name)}" for name, expression in named)


class _Query:
    """One certificate's expressions on one table's columns."""

    def __init__(self, contents: Contents, rule: Rule, given: Columns) -> None:
        self._contents, self._rule, self._given = contents, rule, given
        self._schema, self._family = rule.schema, rule.family
        # A subclass may make other sets than the family that it extends.
        if type(self._family) not in _FAMILIES:
            known = ", ".join(family.name for family in _FAMILIES)
            raise InputError(
                f"the family {self._family.name!r} has no form in SQL; those that have are "
                f"{known}. Use predict"
            )
        is_by_item = contents.grouping == "class" and self._schema.width is None
        if self._schema.ndim > 2 or isinstance(self._schema.task, RecordTask) or is_by_item:
            raise InputError(
                f"the outputs of the task {self._schema.task.name} are not rows of a table, so its "
                "rule has no form in SQL. Use predict"
            )
        if given.group is not None and contents.grouping != "group":
            raise InputError("this certificate has no groups; leave out group_column=")

    def memberships(self, class_name: Name | None) -> list[tuple[str, str]]:
        """The name and the condition of one class, or of each."""
        thresholds = Thresholds(self._rule, self._contents)
        width, given = self._schema.width or 1, _as_names(self._given.scores)
        if class_name is not None and len(given) == 1 and not thresholds.compares_columns:
            columns = given * width  # The other classes' columns are not read.
        else:
            columns = self._score_columns()
        classes = self._schema.classes or self._schema.columns or ()
        if len(classes) != width:
            classes = tuple(range(width))
        wanted = range(width) if class_name is None else [_position_of(class_name, classes)]
        is_by_class = self._contents.grouping == "class"
        certified = certified_columns(self._schema) if is_by_class else []
        code_of = {at: code for code, at in enumerate(certified)}
        codes = range(len(self._contents.results))
        found = []
        for at in wanted:
            if not is_by_class:
                condition = self._by_group([thresholds.condition(columns, at, c) for c in codes])
            elif at in code_of:
                condition = thresholds.condition(columns, at, code_of[at])
            else:
                condition = never(columns[at])  # The background has no λ̂ of its own.
            found.append((f"{classes[at]}_in_set" if self._schema.width else "in_set", condition))
        return found

    def ends(self) -> list[tuple[str, str]]:
        """The name and the value of each end of each interval."""
        found = []
        for columns in self._predictions():
            prefix = f"{columns[0]}_" if self._schema.task.has_joint_label else ""
            ends = [Interval.of(self._family, columns, lam).ends() for lam in self._lams]
            found.append((f"{prefix}lower", self._by_group([lower for lower, _ in ends])))
            found.append((f"{prefix}upper", self._by_group([upper for _, upper in ends])))
        return found

    def coverage(self) -> str:
        """The condition that each label is in its interval."""
        predictions, given = self._predictions(), _as_names(self._given.labels)
        labels = self._contents.provenance.headers.of_labels(self._schema)
        if given and self._given.scores and self._schema.task.has_joint_label:
            predictions, labels = [(each,) for each in _as_names(self._given.scores)], given
        elif given:
            labels = _in_order_of(labels, given) or given
        if len(labels) != len(predictions):
            raise InputError(
                "the condition says whether a value is in its interval: name the column of each "
                "such value with label_columns=, or ask for the intervals' ends with select=True"
            )
        self._check_distinct([*self._score_columns(), *labels])
        pairs = list(zip(predictions, labels, strict=True))
        conditions = [
            text.all_of(
                [Interval.of(self._family, each, lam).holds(label) for each, label in pairs]
            )
            for lam in self._lams
        ]
        return if_finite([*self._score_columns(), *labels], self._by_group(conditions))

    @property
    def _lams(self) -> list[float]:
        return [result.lam for result in self._contents.results]

    def _predictions(self) -> list[tuple[str, ...]]:
        """The columns that each interval is made from."""
        columns = self._score_columns()
        return [(each,) for each in columns] if self._schema.task.has_joint_label else [columns]

    def _score_columns(self) -> tuple[str, ...]:
        width, given = self._schema.width or 1, _as_names(self._given.scores)
        calibrated = self._contents.provenance.headers.of_scores(self._schema)
        columns = given or calibrated
        if len(columns) != width or len(set(columns)) != width:
            what = "column" if width == 1 else f"{width} columns, in the calibrated order,"
            fault = f"got {listed(given)}" if given else "the certificate does not record that"
            raise InputError(f"name the outputs' {what} with score_columns=; {fault}")
        self._check_distinct(columns)
        for names in (calibrated, self._schema.classes or ()):
            if ordered := _in_order_of(names, columns):
                return ordered
        has_ends = self._schema.task.makes_intervals and not self._schema.task.has_joint_label
        ends_order = self._family.order_columns(columns) if has_ends else None
        return tuple(columns[at] for at in ends_order or range(width))

    @property
    def _group_column(self) -> str | None:
        return self._given.group or self._contents.provenance.headers.group

    def _check_distinct(self, columns: Sequence[str]) -> None:
        text.check_distinct([*columns, *_as_names(self._group_column)])

    def _by_group(self, expressions: Sequence[str]) -> str:
        if self._contents.grouping != "group":
            return expressions[0]
        column = self._group_column
        if column is None:
            raise InputError(
                "this certificate has a λ for each group, and does not record their column; name "
                "it with group_column="
            )
        return text.by_group(column, self._rule.groups.known, expressions)


def _as_names(columns: Any) -> tuple[str, ...]:
    if columns is None:
        return ()
    return (columns,) if isinstance(columns, str) else tuple(map(str, columns))


def _in_order_of(calibrated: Sequence[Name], given: Sequence[str]) -> tuple[str, ...] | None:
    """Names beat positions, as they do in a data frame. It is None if the names do not tell."""
    if len(calibrated) != len(given):
        return None
    order = columns_named(calibrated, given)
    if None not in order:
        return tuple(given[at] for at in order if at is not None)
    if any(at not in (None, position) for position, at in enumerate(order)):
        raise InputError(
            f"the columns {listed(given)} are in another order than the calibrated "
            f"{listed(calibrated)}; give them in that order"
        )
    return None


def _position_of(class_name: Name, classes: Sequence[Name]) -> int:
    (position,) = NameIndex(classes).positions([class_name])
    if position < 0:
        raise InputError(f"there is no class {class_name!r}; the classes are {listed(classes)}")
    return int(position)
