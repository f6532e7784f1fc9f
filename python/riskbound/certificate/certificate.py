"""The public face of a calibration's result."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from riskbound.bounds import Bound
from riskbound.certificate import document, evaluation, files, wording
from riskbound.certificate.contents import Contents
from riskbound.certificate.evaluation import Evaluation, one_or_all
from riskbound.certificate.rule import Rule
from riskbound.contracts import Family, Loss
from riskbound.data.labels import Name
from riskbound.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """A rule for making sets, and the guarantee that comes with it. Print it for plain words.

    With several risks, `max_risk`, `empirical_risk` and `upper_bound` are tuples.
    """

    contents: Contents

    @property
    def lam(self) -> float:
        """λ̂, on the family's scale: `threshold` keeps what scores at least `-lam`."""
        if self.contents.grouping:
            raise AttributeError(f"there is a λ for each {self.contents.grouping}; use .lams")
        return self.contents.results[None].lam

    @property
    def lams(self) -> Mapping[Any, float]:
        """Each group's or class's λ̂."""
        if not self.contents.grouping:
            raise AttributeError("there are no groups, and so one λ; use .lam")
        return MappingProxyType({name: r.lam for name, r in self.contents.results.items()})

    @property
    def small_groups(self) -> tuple[Any, ...]:
        """The groups that were too small to certify, and were given the safe end."""
        return tuple(name for name, r in self.contents.results.items() if not r.certified)

    @property
    def n(self) -> int:
        """The examples used: those that the loss applies to and that were tested."""
        return sum(result.n for result in self.contents.results.values())

    @property
    def examples(self) -> int:
        """The examples given."""
        return self.contents.examples

    @property
    def max_risk(self) -> Any:
        """The risk that is certified, γ."""
        return one_or_all(self.contents.max_risks)

    @property
    def delta(self) -> float:
        """The chance that the calibration set was so unlucky that the guarantee fails."""
        return self.contents.delta

    @property
    def empirical_risk(self) -> Any:
        """The mean loss at λ̂ on the calibration examples."""
        results = self.contents.results.values()
        shares = [result.n / max(self.n, 1) for result in results]
        return one_or_all(np.dot(shares, [[e.risk for e in r.evidence] for r in results]))

    @property
    def upper_bound(self) -> Any:
        """The bound at λ̂; with groups, the largest."""
        results = self.contents.results.values()
        return one_or_all(np.max([[e.upper_bound for e in r.evidence] for r in results], axis=0))

    @property
    def bound(self) -> Bound:
        """The bound that was used."""
        return self.contents.bound

    @property
    def method(self) -> str:
        """How λ̂ was found, in a few words."""
        return self.contents.method

    @property
    def seed(self) -> int | None:
        """The seed of the shuffle or split, if the method has one."""
        return self.contents.seed

    @property
    def family(self) -> Family:
        """The family that makes the sets."""
        return self.rule.family

    @property
    def losses(self) -> tuple[Loss, ...]:
        """The loss of each risk. They must be installed, unlike for `predict`."""
        return tuple(reference.plugin for reference in self.contents.losses)

    @property
    def loss(self) -> Loss:
        """The loss, where there is one."""
        if len(self.contents.losses) != 1:
            raise AttributeError(f"there are {len(self.contents.losses)} losses; use .losses")
        return self.losses[0]

    @property
    def classes(self) -> tuple[Name, ...] | None:
        """The names of the score columns, if they were given."""
        return self.contents.layout.classes if self.contents.layout else None

    @cached_property
    def rule(self) -> Rule:
        """The family and λ̂ together."""
        return Rule(self.contents)

    def predict(self, outputs: Any, groups: Any = None) -> Any:
        """The sets: a boolean array of the outputs' shape, or intervals with a last axis of 2.

        It takes a batch or one example. A list of images gives a list, and a Dask array a lazy one.
        """
        return self.rule.predict(outputs, groups)

    def predict_names(self, outputs: Any, groups: Any = None) -> list[Any]:
        """Each set as a list of class names, or of column numbers if there are none."""
        layout = self.rule.layout
        if layout.task not in ("multiclass", "multilabel"):
            raise InputError(f"sets of names need scores (n, K), but the task is {layout.task}")
        sets = np.asarray(self.predict(outputs, groups))
        names = np.array(layout.classes or range(sets.shape[-1]), object)
        lists = [names[row].tolist() for row in np.atleast_2d(sets)]
        return lists if sets.ndim == 2 else lists[0]

    def evaluate(self, outputs: Any, labels: Any, groups: Any = None) -> Evaluation:
        """The risk and the mean set size on labelled examples."""
        examples = evaluation.labelled(self.rule, outputs, labels, groups)
        return evaluation.evaluate(self.rule, self.losses, examples)

    def to_dict(self) -> dict[str, Any]:
        """What `save` writes."""
        return document.write(self.contents)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write strict JSON. Whatever happens, `path` holds its old content or the new, whole."""
        files.save(path, self.to_dict(), document.read, indent=2)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Certificate) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(tuple(result.lam for result in self.contents.results.values()))

    def __str__(self) -> str:
        return wording.summary(self.contents)

    def __repr__(self) -> str:
        count = len(self.contents.results)
        lam = f"{count} groups" if self.contents.grouping else f"lam={self.lam!r}"
        return f"<Certificate {lam}, max_risk={self.max_risk}, delta={self.delta}, n={self.n}>"
