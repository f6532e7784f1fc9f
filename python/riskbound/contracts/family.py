"""What a family of sets is."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from riskbound import kernels
from riskbound.contracts.fit_wrapper import marking_its_result, takes_a_loss
from riskbound.contracts.plugin import Plugin, generations_up, offers, with_needs
from riskbound.errors import InputError, PluginError
from riskbound.support import arrays
from riskbound.support.arrays import Array

HIGHEST_LEVEL = sys.float_info.max
"""An element whose level is ∞ enters no set, so λ = ∞ gives the same sets as this λ."""


class Family(Plugin):
    """Makes sets that grow with λ. Define one of `levels`, `scores` and `predict`."""

    kind = "family"
    grid: Array | None = None
    """Values of λ, fixed in advance, for methods that need some. It may be a property."""
    elementwise: bool = False
    """An element's level depends on its own score alone, so lists of any lengths can go through
    in one call. It may be a property."""

    compares_outputs: bool = False
    """Its scores are the outputs themselves, or ±∞, so λ can be rounded along with them."""
    ignores_scale: bool = False
    """Only the order of an example's outputs matters, so new ones may be on another scale."""

    answers_once: bool = False
    """No set has more than one element, so an example is either answered or not."""

    is_fitted: bool = True
    """False until `fit` has made it, in a class that defines `fit`. It may be a property."""

    fit_marks: tuple[int, ...] = ()
    """Checksums of some examples that it was fitted on, by which they are known if they return."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # A class with the contract's `fit` starts unfitted, and what its `fit` returns is fitted.
        # The method may come from a mixin; one that comes from another family is wrapped already.
        owner = next(base for base in cls.__mro__ if "fit" in vars(base))
        is_new = owner is cls or not issubclass(owner, Family)
        if is_new and takes_a_loss(cls.fit) and not isinstance(cls.is_fitted, property):
            cls.is_fitted = vars(cls).get("is_fitted", False)
            cls.fit = marking_its_result(cls.fit, Family)  # type: ignore[method-assign]

    def fit(self, outputs: Any, labels: Any, *, loss: Any, **more: Any) -> "Family":
        """A new family that has learned from these examples. One with nothing to learn is itself.

        `rb.calibrate` passes arrays as plugins see them, or lists of arrays if the examples differ
        in size. It also passes any of `units`, `extras`, `task`, `max_risk` and `seed` that this
        method takes.
        """
        return self

    def without_fit(self, task: str) -> "Family | None":
        """The fitted family, if this task leaves nothing to learn. No example is then set aside."""
        return None

    def levels(self, outputs: Array, *_: Any, **extras: Any) -> Array:
        """The λ at which each element enters the set; ∞ for one that never does."""
        return np.negative(
            arrays.to_floats(with_needs(self, "scores", extras)(outputs), f"the scores of {self}")
        )

    def scores(self, outputs: Array) -> Array:
        """Minus the levels, for rules of the form `score ≥ −λ`. It saves negating them."""
        raise PluginError(f"{self} must define levels, scores or predict")

    def scores_of_lists(self, items: Array, offsets: Array) -> Array:
        """`scores` for lists of any lengths, end to end, which is quicker than a length at a time.

        Any extras come with a value for each item.
        """
        raise NotImplementedError

    def label_levels(self, outputs: Array, labels: Array) -> Array:
        """The λ at which each label enters the set, in the labels' shape."""
        raise NotImplementedError

    def levels_at_places(self, outputs: Array, places: Array) -> Array:
        """`levels(outputs).take(places)`, if that can be had with less work. The places ascend."""
        raise NotImplementedError

    def sets_at_lambdas(self, outputs: Array, lambdas: Array) -> Array:
        """Where `levels` are at most each example's own λ, if that can be had with less work."""
        raise NotImplementedError

    def predict(self, outputs: Array, lam: float, *_: Any, **extras: Any) -> Array:
        """The sets at `lam`: a mask of the outputs' shape, or intervals with a last axis of 2."""
        outputs = arrays.to_native(outputs, "outputs")
        check = partial(arrays.check_no_nan, outputs, "outputs")
        values = levels_or_scores(self, outputs, extras, check)
        sets = kernels.members(values, min(lam, HIGHEST_LEVEL), negate=gives_scores(self))
        return sets if values is outputs else sets & kernels.returnable(outputs)

    def order_columns(self, headers: Sequence[str]) -> list[int] | None:
        """The order in which it needs a data frame's columns, if their headers show one."""
        return None

    def check_sample(self, outputs: Array) -> None:
        """Raise `rb.InputError` if some of the outputs show that they are not what it takes."""

    def size(self, sets: Array) -> Array:
        """Each set's number of elements, or an interval's (mean) width."""
        return kernels.set_sizes(sets)

    def rule(self, lam: float) -> str:
        """The rule at `lam`, in plain words."""
        return f"take the set of {self} at λ = {lam!r}"


def is_elementwise(family: Family) -> bool:
    """Whether each element's level depends on its own score alone."""
    return offers(family, "elementwise") and family.elementwise and not family.needs


def gives_scores(family: Family) -> bool:
    """Whether `levels_or_scores` gives this family's scores, which are minus its levels."""
    cls: type = type(family)
    return generations_up(cls, "scores") <= generations_up(cls, "levels")


def levels_or_scores(
    family: Family, outputs: Array, extras: Mapping[str, Array], check_outputs: Callable[[], None]
) -> Array:
    """Whichever of the two the family defines, checked and as the core reads them.

    Outputs that the family passes on unchanged are not searched for NaN here, as the core does
    that while it reads them. In any other case `check_outputs` does, as the family could hide one.
    """
    result: object = None
    if gives_scores(family):
        result = with_needs(family, "scores", extras)(outputs)
    if result is outputs:
        return outputs
    check_outputs()
    if not gives_scores(family):
        result = with_needs(family, "levels", extras)(outputs)
    try:
        values = arrays.to_native(result, "levels")
    except InputError as error:
        raise PluginError(f"{family} did not return an array of numbers: {error}") from None
    if values.shape != outputs.shape:
        raise PluginError(
            f"{family} returned levels of shape {values.shape} for outputs of shape {outputs.shape}"
        )
    arrays.check_no_nan(values, f"the levels array of {family}", PluginError)
    return values
