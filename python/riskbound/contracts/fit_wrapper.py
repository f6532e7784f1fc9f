"""The wrapper round a family's `fit`, which marks the result as fitted, and on which examples."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import numpy as np

from riskbound.support import checksums

if TYPE_CHECKING:
    from riskbound.contracts.family import Family

_EXAMPLES_FOR_MARKS = 1000
"""A fit's marks are chosen among about so many examples, which shows those that repeat."""


def takes_a_loss(fit: Any) -> bool:
    """Whether this is the `fit` of the contract, and not some other method of that name."""
    if not inspect.isfunction(fit):
        return False
    try:
        inspect.signature(fit).bind_partial("self", "outputs", "labels", loss=None)
    except TypeError:
        return False
    return True


def marking_its_result(fit: Callable[..., Any], base: type["Family"]) -> Callable[..., Any]:
    """`fit`, but it sets `is_fitted` and `fit_marks` on a result that is an instance of `base`."""

    @wraps(fit)
    def marking(self: "Family", *arguments: Any, **keywords: Any) -> Any:
        fitted = fit(self, *arguments, **keywords)
        # Called by hand, a method that changes its own object and returns nothing has fitted it.
        result = self if fitted is None else fitted
        if isinstance(result, base) and not isinstance(type(result).is_fitted, property):
            object.__setattr__(result, "is_fitted", True)
            if not result.fit_marks or result.fit_marks is self.fit_marks:
                outputs = arguments[0] if arguments else keywords.get("outputs")
                object.__setattr__(result, "fit_marks", _marks_of(outputs))
        return fitted

    return marking


def _marks_of(outputs: Any) -> tuple[int, ...]:
    """The marks of an array, a data frame or a list of arrays. Any other outputs get none."""
    try:
        some = outputs[:: max(len(outputs) // _EXAMPLES_FOR_MARKS, 1)]
        examples = some if isinstance(some, list | tuple) else np.asarray(some)
        sums = [checksums.of_examples(np.asarray(each)[None]) for each in examples]
        return checksums.marks_among(np.concatenate(sums))
    except (TypeError, ValueError, LookupError):
        return ()
