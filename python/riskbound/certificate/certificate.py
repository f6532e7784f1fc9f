"""The public face of a calibration's result."""

import html
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import FrozenInstanceError, replace
from datetime import datetime
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from riskbound.bounds import Bound
from riskbound.certificate import document, evaluation, files, set_names, wording
from riskbound.certificate.contents import Contents
from riskbound.certificate.evaluation import Evaluation, one_or_all
from riskbound.certificate.named_scores import NamedScores, are_named
from riskbound.certificate.provenance import FileRecord, Provenance
from riskbound.certificate.rule import Rule
from riskbound.contracts import Family, Loss
from riskbound.data import token_batches
from riskbound.data.row_data import RowData
from riskbound.data.token_batches import Labelled
from riskbound.data.weights import weighting_to_measure
from riskbound.plugins import FamilyLike, LossLike
from riskbound.plugins.snapshot import Snapshot
from riskbound.support.names import Name


class Certificate:
    """A rule for making sets, and the guarantee that comes with it. Print it for plain words.

    It never changes. It has its own copies of the plugins, and hands out only copies of those.
    With several risks, `max_risk`, `empirical_risk` and `upper_bound` are tuples.
    """

    _found: Contents
    """The contents, but perhaps not yet what a sample of the outputs shows."""
    _complete: Callable[[Contents], Contents] | None

    def __init__(
        self, contents: Contents, complete: Callable[[Contents], Contents] | None = None
    ) -> None:
        """`complete` adds the rest when it is needed, as loops often want only λ̂."""
        vars(self).update(_found=contents, _complete=complete)

    @property
    def contents(self) -> Contents:
        """All that it holds."""
        complete = self._complete
        if complete is not None:
            vars(self).update(_found=complete(self._found), _complete=None)
        return self._found

    def __setattr__(self, name: str, value: Any) -> None:
        raise FrozenInstanceError(f"a certificate never changes, so {name} cannot be set")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.contents,)

    @property
    def lam(self) -> float:
        """λ̂, on the family's scale: `threshold` keeps what scores at least `-lam`."""
        if self._found.grouping:
            raise AttributeError(f"there is a λ for each {self._found.grouping}; use .lams")
        return self._found.results[0].lam

    @property
    def lams(self) -> Mapping[Any, float]:
        """Each group's or class's λ̂."""
        if not self._found.grouping:
            raise AttributeError("there are no groups, and so one λ; use .lam")
        return MappingProxyType({result.group: result.lam for result in self._found.results})

    @property
    def small_groups(self) -> tuple[Any, ...]:
        """The groups that were too small to certify, and were given the safe end."""
        return tuple(result.group for result in self._found.results if not result.certified)

    @property
    def n(self) -> int:
        """The number of examples used: those that the loss applies to and that were tested."""
        return sum(result.n for result in self._found.results)

    @property
    def effective_n(self) -> float:
        """The number of examples of equal weight that would say as much as the weighted ones.

        Without weights, it is `n`.
        """
        counts = (result.effective_count for result in self._found.results)
        return self.n if self._found.weighting is None else sum(count or 0 for count in counts)

    @property
    def examples(self) -> int:
        """The number of examples given. With `units=`, each unit is one example."""
        return self._found.examples

    @property
    def max_risk(self) -> Any:
        """The risk that is certified, γ."""
        return one_or_all(self._found.max_risks)

    @property
    def delta(self) -> float:
        """The chance that the calibration set was so unlucky that the guarantee fails."""
        return self._found.delta

    @property
    def empirical_risk(self) -> Any:
        """The mean loss at λ̂ on the calibration examples."""
        results = self._found.results
        risks = np.array([[each.risk for each in result.evidence] for result in results])
        masses = np.array([result.masses for result in results])
        totals = masses.sum(axis=0)
        return one_or_all((masses / np.where(totals > 0, totals, 1) * risks).sum(axis=0))

    @property
    def mean_size(self) -> float | None:
        """The sets' mean size on the calibration data; on large data, from a sample.

        A certificate from a table of losses, or from a file of format 1, has None.
        """
        return None if self.contents.survey is None else self.contents.survey.mean_size

    @property
    def upper_bound(self) -> Any:
        """The upper confidence bound on the risk at λ̂. With groups, it is the largest."""
        results = self._found.results
        bounds = [[evidence.upper_bound for evidence in result.evidence] for result in results]
        return one_or_all(np.max(bounds, axis=0))

    @property
    def bound(self) -> Bound:
        """The bound that was used."""
        return self._found.bound

    @property
    def method(self) -> str:
        """How λ̂ was found, in a few words."""
        return self._found.method

    @property
    def seed(self) -> int | None:
        """The seed of the shuffle or split, if the method has one."""
        return self._found.seed

    @property
    def meta(self) -> Mapping[str, Any]:
        """The notes that were given as `meta=`, such as the model's version."""
        return MappingProxyType(self._found.provenance.meta)

    @property
    def created(self) -> datetime | None:
        """When it was calibrated, in UTC. A file of format 1 does not say."""
        return self._found.provenance.created

    @property
    def files(self) -> tuple[FileRecord, ...]:
        """The `name`, `size` and `sha256` of each file that the command line calibrated on."""
        return self._found.provenance.files

    @property
    def family(self) -> Family:
        """The family that makes the sets."""
        return self._rule.family

    @property
    def losses(self) -> tuple[Loss, ...]:
        """The loss of each risk. They must be installed, unlike for `predict`."""
        return tuple(snapshot.plugin() for snapshot in self.contents.losses)

    @property
    def loss(self) -> Loss:
        """The loss, where there is one."""
        if len(self.contents.losses) != 1:
            raise AttributeError(f"there are {len(self.contents.losses)} losses; use .losses")
        return self.losses[0]

    @property
    def classes(self) -> tuple[Name, ...] | None:
        """The names of the score columns, if they were given."""
        return self.contents.schema.classes if self.contents.schema else None

    @property
    def rule(self) -> Rule:
        """The family and λ̂ together. It is an error if the family no longer does what it did."""
        if self.contents.family is not None:
            self.contents.family.check_unchanged()
        return self._rule

    @cached_property
    def _rule(self) -> Rule:
        return Rule(self.contents)

    def predict(
        self, outputs: Any, groups: Any = None, *, units: Any = None, extras: Any = None
    ) -> Any:
        """Return the sets for new outputs, of a batch or of one example.

        The sets are a boolean array of the outputs' shape, or intervals with a last axis of 2. A
        list of arrays gives a list, and a Dask array a lazy array.

        A data frame's columns are matched by name, and its sets are in its own order. A dict of
        scores by class, a list of such dicts and a dict of columns are matched likewise, and come
        back in the same form with booleans for the scores.

        - `groups`: each example's group, if the certificate has a λ̂ for each.
        - `units`: an id for each flat score, which says which scores make one list.
        - `extras`: any further columns that the family needs, by name.
        """
        rule = self.rule
        if are_named(rule.schema, outputs):
            named = NamedScores.of(self.contents, outputs, RowData(groups, units, None, extras))
            return named.answer(rule.predict(named.values, groups, units, extras))
        if not token_batches.are_batches(rule.schema, outputs):
            return rule.predict(outputs, groups, units, extras)
        rows = token_batches.rows_of_sequences(RowData(groups, units, None, extras), outputs)
        sequences = token_batches.sequences_in(outputs, "outputs")
        sets = rule.predict(sequences, rows.groups, rows.units, rows.extras)
        return token_batches.as_batches(sets, outputs)

    def predict_names(
        self, outputs: Any, groups: Any = None, *, extras: Any = None, attention_mask: Any = None
    ) -> list[Any]:
        """Each set as a list of class names or, if there are none, of positions.

        A sequence of tokens has such a list for each token, but for those whose `attention_mask`
        is 0. A list of padded batches gives one list of all their sequences.
        """
        schema = self._rule.schema
        set_names.check_has_names(schema, attention_mask)
        if are_named(schema, outputs):
            named = NamedScores.of(self.contents, outputs, RowData(groups, extras=extras))
            sets = self.predict(named.values, groups, extras=extras)
            return set_names.named(sets, schema, named.class_names, attention_mask)
        sets = self.predict(outputs, groups, extras=extras)
        if token_batches.are_batches(schema, outputs):
            sets = token_batches.sequences_in(sets, "outputs")
            if attention_mask is not None:
                attention_mask = token_batches.sequences_in(attention_mask, "attention_mask")
        return set_names.named(sets, schema, self._rule.column_names(outputs), attention_mask)

    def evaluate(
        self,
        outputs: Any,
        labels: Any,
        groups: Any = None,
        *,
        units: Any = None,
        sample_weight: Any = None,
        extras: Any = None,
    ) -> Evaluation:
        """Measure the risk and the mean set size on labelled examples.

        The arguments are those of `rb.calibrate`, and the examples come as they did there.
        """
        for loss in self.contents.losses:
            loss.check_unchanged()
        weighting = weighting_to_measure(self._found.weighting, sample_weight)
        given = Labelled(outputs, labels, RowData(groups, units, sample_weight, extras))
        given = token_batches.unbatched_like(self._rule.schema, given)
        dataset = self.rule.open_labelled(*given, self._losses, weighting)
        return evaluation.evaluate(self._rule, self._losses, dataset, weighting)

    @cached_property
    def _losses(self) -> tuple[Loss, ...]:
        """The copies that `evaluate` runs, made once as a loss may hold much."""
        return self.losses

    def report(
        self, outputs: Any = None, labels: Any = None, groups: Any = None, **options: Any
    ) -> str:
        """One page of HTML for a reviewer, with the results on any labelled examples given.

        The options are those of `riskbound.report.page`.
        """
        # The page is drawn with the plots, which are made from certificates.
        from riskbound.report import page

        return page(self, outputs, labels, groups, **options)

    def to_sql(
        self,
        *,
        class_name: Name | None = None,
        select: bool = False,
        score_columns: str | Sequence[str] | None = None,
        label_columns: str | Sequence[str] | None = None,
        group_column: str | None = None,
    ) -> str:
        """The rule as a condition in SQL, without WHERE. It is NULL where `predict` would refuse.

        With a column for each class it is a select list, unless `class_name` picks one. For
        intervals it says whether the label is inside. `select` always gives a select list, which
        for intervals has their ends. The other arguments name columns that have other names than
        at calibration, or had none.
        """
        from riskbound.certificate import sql

        columns = sql.Columns(score_columns, label_columns, group_column)
        return sql.to_sql(self.contents, self.rule, columns, class_name, select=select)

    @staticmethod
    def from_dict(
        saved: Mapping[str, Any],
        *,
        family: FamilyLike | None = None,
        loss: LossLike | Sequence[LossLike] | None = None,
    ) -> "Certificate":
        """Rebuild a certificate from its `to_dict`, with the checks and arguments of `rb.load`."""
        # Loading makes certificates, and so imports this module.
        from riskbound.certificate.loading import loads

        return loads(files.as_text(saved), family=family, loss=loss)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON document that `save` writes, as a dict."""
        return document.write(self.contents)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write strict JSON. Whatever happens, `path` holds its old content or the new, whole."""
        files.save(path, self.to_dict(), document.read, indent=2)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Certificate) or self._essence() != other._essence():
            return False
        pairs = zip(self._snapshots, other._snapshots, strict=True)
        return all(mine.is_same_as(theirs) for mine, theirs in pairs)

    def _essence(self) -> dict[str, Any]:
        """All but what depends on how the data were cut up and stored, and when they were read."""
        return self.to_dict() | dict.fromkeys(["scale", "survey", "created", "files", "headers"])

    @property
    def _snapshots(self) -> list[Snapshot[Any]]:
        family, losses = self.contents.family, self.contents.losses
        return [] if family is None else [family, *losses]

    def __hash__(self) -> int:
        return hash(tuple(result.lam for result in self._found.results))

    def __str__(self) -> str:
        return wording.summary(self.contents)

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        return f'<pre style="white-space: pre-wrap">{html.escape(str(self))}</pre>'

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        """What IPython shows in a terminal."""
        printer.text(str(self))

    def __repr__(self) -> str:
        count = len(self._found.results)
        lam = f"{count} groups" if self._found.grouping else f"lam={self.lam!r}"
        return f"<Certificate {lam}, max_risk={self.max_risk}, delta={self.delta}, n={self.n}>"


def with_provenance(certificate: Certificate, provenance: Provenance) -> Certificate:
    """The same certificate with this origin. A survey that it has put off stays put off."""
    complete = certificate._complete
    return type(certificate)(replace(certificate._found, provenance=provenance), complete)
