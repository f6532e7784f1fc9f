"""Fitting the model of `Learned`.

For a loss that adds a cost for each element missed, the smallest sets threshold each element's
expected cost (Theorem 8 of arXiv:2101.02703). A classifier that tells elements drawn by their cost
from elements drawn evenly estimates just that, up to a monotone function.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from riskbound import features
from riskbound.errors import InputError
from riskbound.families.learned import common, logistic
from riskbound.families.learned.sampling import DrawnElements, sample_elements
from riskbound.kernels import Array, Indices

if TYPE_CHECKING:
    from riskbound.fitting import Examples

_RISKS_TRIED = (0.7, 1, 1.4)
"""Sets are compared at these multiples of the target, as one risk alone is noisy."""

_LINK_SAMPLE = 4096
"""So many scores show their scale."""

_MOST_CLASSES = 4096
"""More classes than this get no offsets, as few of them would be seen often enough."""


class Model(NamedTuple):
    """The fitted fields of `Learned`. With no links, it keeps the plain score."""

    links: Sequence[tuple[float, float, float | None]] = ()
    coefficients: tuple[float, ...] = ()
    class_offsets: tuple[float, ...] = ()
    is_for_images: bool = False
    extra_forms: tuple[tuple[float, float, bool], ...] = ()


def scores_for(
    outputs: Array,
    offsets: Indices | None,
    extras: Mapping[str, Array],
    names: Sequence[str],
    links: Sequence[features.Link],
    are_images: bool,
) -> features.Scores:
    """The outputs and each extra, in the form that has features."""
    columns = [outputs, *(_for_each_element(outputs, extras, name) for name in names)]
    if offsets is not None:
        return features.Scores.in_lists(columns, links, offsets)
    if are_images:
        return features.Scores.in_images(columns, links)
    return features.Scores.in_rows(columns, links)


def _for_each_element(outputs: Array, extras: Mapping[str, Array], name: str) -> Array:
    values = common.numeric_extra(extras, name)
    if values.shape == outputs.shape[: values.ndim]:
        later_axes = tuple(range(values.ndim, outputs.ndim))
        return np.broadcast_to(np.expand_dims(values, later_axes), outputs.shape)
    raise InputError(
        f"extras[{name!r}] must have a value for each output or for each example, but its "
        f"examples have the shape {values.shape[1:]} and the outputs' have {outputs.shape[1:]}"
    )


def fit_model(examples: "Examples", names: Sequence[str], max_risk: float) -> Model | None:
    """The model, or None if it does no better than the plain score."""
    sample = sample_elements(examples.parts, examples.rng)
    if sample is None or sample.true_units < common.FEWEST_EXAMPLES:
        return None
    task, first = examples.task, examples.parts[0].outputs
    are_images = task.name == "segmentation"
    links = _links(examples, names, sample)
    tables = []
    for part, positions in zip(examples.parts, sample.positions_by_part(), strict=True):
        if len(positions):
            given = scores_for(part.outputs, part.offsets, part.extras, names, links, are_images)
            tables.append(given.features_at(positions))

    has_classes = task.has_columns and first.ndim > 1 and first.shape[-1] <= _MOST_CLASSES
    data = logistic.Data(
        np.concatenate(tables, axis=1),
        true_weights=sample.costs * (sample.true_units / sample.costs.sum()),
        even_weights=sample.counts * (sample.true_units / sample.counts.sum()),
        classes=sample.positions % first.shape[-1] if has_classes else None,
        class_count=first.shape[-1] if has_classes else 0,
    )
    fit, out_of_fold = logistic.fit_with_folds(data, sample.folds)
    risk = max_risk if 0 < max_risk < 1 / _RISKS_TRIED[-1] else common.USUAL_RISK
    plain, learned = (_size(scores, sample, risk) for scores in (sample.scores, out_of_fold))
    if not (np.isfinite(fit.coefficients).all() and plain >= common.WORTHWHILE_GAIN * learned):
        return None
    coefficients, offsets = (tuple(each.tolist()) for each in (fit.coefficients, fit.offsets))
    forms = tuple(_form_of_extra(examples, name) for name in names)
    return Model(tuple((*link,) for link in links), coefficients, offsets, are_images, forms)


def _form_of_extra(examples: "Examples", name: str) -> tuple[float, float, bool]:
    """Its lowest and highest value, and whether it has one for each score."""
    first = examples.parts[0]
    ends: list[float] = []
    for part in examples.parts:
        values = _for_each_element(part.outputs, part.extras, name)
        seen = values[np.isfinite(values) & (part.outputs > -np.inf)]
        ends += [float(seen.min()), float(seen.max())] if seen.size else []
    # On lists, even an example's own extra comes with a value for each item.
    is_for_each_score = first.offsets is None and first.extras[name].shape == first.outputs.shape
    return min(ends, default=0.0), max(ends, default=0.0), is_for_each_score


def _links(
    examples: "Examples", names: Sequence[str], sample: DrawnElements
) -> list[features.Link]:
    """From elements that the model can return, as the others' extras are made up."""
    stride = max(len(sample.positions) // _LINK_SAMPLE, 1)
    seen: dict[str, list[Array]] = {name: [] for name in names}
    for part, positions in zip(examples.parts, sample.positions_by_part(), strict=True):
        for name in names:
            values = _for_each_element(part.outputs, part.extras, name)
            seen[name].append(values.flat[positions[::stride]])
    columns = [sample.scores[::stride], *map(np.concatenate, seen.values())]
    return list(map(features.Link.for_scores, columns))


def _size(scores: Array, sample: DrawnElements, risk: float) -> float:
    """How many elements the sets of these scores hold, at about this risk."""
    true = np.flatnonzero(sample.costs)
    order = true[np.argsort(scores[true])]
    missed = sample.unreachable_cost + sample.costs[order].cumsum()
    ranks = missed.searchsorted(np.multiply(_RISKS_TRIED, risk) * missed[-1])
    thresholds = scores[order[ranks.clip(max=len(order) - 1)]]
    sizes = [sample.counts[scores >= threshold].sum() + 1 for threshold in thresholds]
    return float(np.exp(np.mean(np.log(sizes))))
