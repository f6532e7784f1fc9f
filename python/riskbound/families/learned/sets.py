"""Sets from a small model of what each element is expected to cost if it is left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from riskbound import features, kernels, parameters
from riskbound.contracts import Family
from riskbound.errors import InputError
from riskbound.families.learned import common
from riskbound.families.learned.model import Model, fit_model, scores_for
from riskbound.kernels import Array, Indices
from riskbound.tasks import CLASS_TASKS, MASK_TASKS
from riskbound.tasks.masks import Binary


@dataclass(frozen=True)
class Learned(Family):
    """Keep what a small fitted model scores highest, given each score's rivals or neighbours.

    `extras` names further scores to use, for each element or for each example. `rb.calibrate` fits
    it on part of the examples. If the fit does no better than the plain score, it keeps that.
    """

    name = "learned"
    task = (*MASK_TASKS, *CLASS_TASKS)

    extras: Any = ()
    links: Any = field(default=None, repr=False, kw_only=True)
    """Once it is fitted, a `features.Link` for each score, or none if it keeps the plain score."""
    coefficients: Any = field(default=(), repr=False, kw_only=True)
    class_offsets: Any = field(default=(), repr=False, kw_only=True)
    is_for_images: bool = field(default=False, repr=False, kw_only=True)
    extra_forms: Any = field(default=(), repr=False, kw_only=True)
    """For each extra, its lowest and highest value, and whether it had one for each score."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "extras", common.checked_extras(self.extras))
        if not self.links:
            return
        count = features.feature_count(1 + len(self.extras), are_images=self.is_for_images)
        lengths = len(self.links), len(self.extra_forms), len(self.coefficients)
        if lengths != (1 + len(self.extras), len(self.extras), count):
            raise InputError("the fitted state does not go with the extras; fit the family again")
        for name in "coefficients", "class_offsets":
            if len(values := getattr(self, name)):
                object.__setattr__(self, name, parameters.numbers(values, name))
        for link in map(features.Link._make, self.links):
            parameters.number(link.centre, "a link's centre")
            parameters.number(link.gain, "a link's gain", above=0)
            parameters.number(1 if link.margin is None else link.margin, "a link's margin", above=0)

    @property
    def is_fitted(self) -> bool:  # type: ignore[override]
        return self.links is not None

    @property
    def is_plain(self) -> bool:
        """Whether it was fitted, did no better than the plain score, and so keeps that."""
        return self.is_fitted and not self.links

    @property
    def needs(self) -> tuple[str, ...]:  # type: ignore[override]
        return () if self.is_plain else tuple(self.extras)

    @property
    def elementwise(self) -> bool:  # type: ignore[override]
        return self.is_plain

    @property
    def compares_outputs(self) -> bool:  # type: ignore[override]
        return self.is_plain

    def fit(
        self, outputs: Any, labels: Any, *, loss: Any, max_risk: float = 0.1, **more: Any
    ) -> "Learned":
        """A fitted copy, which must be calibrated on other examples than these.

        `max_risk` is the risk at which it must beat the plain score. It also takes `units`,
        `extras`, `seed`, and the arguments of `rb.calibrate` that say how to read the arrays.
        """
        unfitted = replace(self, links=None)
        examples = common.read_examples(unfitted, outputs, labels, loss, more)
        max_risk = parameters.number(max_risk, "max_risk")
        model = fit_model(examples, self.extras, max_risk) or Model()
        fitted = replace(unfitted, **model._asdict())
        object.__setattr__(fitted, "fit_marks", examples.marks)
        return fitted

    def without_fit(self, task: str) -> "Learned | None":
        # A lone score has no rivals or neighbours, and only its order matters.
        return replace(self, links=()) if task == Binary.name and not self.extras else None

    def check(self, outputs: Array) -> None:
        if self.class_offsets:
            parameters.check_one_per_class(self.class_offsets, "fitted classes", outputs)

    def scores(self, outputs: Array, **extras: Array) -> Array:
        return self._scores(outputs, None, extras)

    def scores_of_lists(self, items: Array, offsets: Indices, **extras: Array) -> Array:
        return self._scores(items, offsets, extras)

    def _scores(
        self, outputs: Array, offsets: Indices | None, extras: Mapping[str, Array]
    ) -> Array:
        if not self.is_fitted:
            raise common.not_fitted(self)
        if self.is_plain:
            return outputs
        outputs = np.asarray(outputs)
        if not outputs.size:
            return kernels.as_floats(outputs)
        if offsets is not None and (self.class_offsets or self.is_for_images):
            raise InputError(f"{self} was not fitted on lists, so it cannot score them")
        self._check_extras(outputs, extras)
        links: Sequence[features.Link] = list(map(features.Link._make, self.links))
        given = scores_for(outputs, offsets, extras, self.extras, links, self.is_for_images)
        scores = given.weighted_sums(self.coefficients)
        if self.class_offsets:
            self.check(outputs)
            scores += np.array(self.class_offsets, np.float32)
        return scores

    def _check_extras(self, outputs: Array, extras: Mapping[str, Array]) -> None:
        for name, (low, high, is_for_each_score) in zip(self.extras, self.extra_forms, strict=True):
            values = common.numeric_extra(extras, name)
            if is_for_each_score and values.shape != outputs.shape:
                raise InputError(f"extras[{name!r}] was fitted with a value for each score")
            common.check_same_scale(values, low, high, name)

    def rule(self, lam: float) -> str:
        if self.is_plain:
            return f"keep what scores at least {0.0 - lam!r}, as the fit did no better than that"
        fused = f" and {', '.join(self.extras)}" if self.extras else ""
        return f"keep what a model fitted to the scores{fused} rates at least {0.0 - lam!r}"

    def draw_extras(self, rng: Any, outputs: Array) -> dict[str, Array]:
        return {name: rng.integers(16, size=outputs.shape) / 4 for name in self.needs}

    @classmethod
    def instances(cls) -> list[Any]:
        return [cls(), cls(extras=("second",))]
