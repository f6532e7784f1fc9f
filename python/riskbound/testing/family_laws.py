"""What a family must do."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from riskbound import kernels
from riskbound.contracts import Family, Task, offers, with_needs
from riskbound.errors import PluginError
from riskbound.scoring.sets import sets_at_lambdas
from riskbound.support import arrays
from riskbound.support.arrays import Array, Mask
from riskbound.testing.trials import Trial
from riskbound.testing.wording import Broken

_LEVELS_TRIED = 8
"""So many of a batch's own levels are tried as λ. A fault at the boundary shows at any of them."""

_CLEARLY_BELOW = 4
"""A λ this many rounding errors below a level is beyond what rounding could excuse."""


def _sticks_out(task: Task, inner: Array, outer: Array) -> Mask:
    """For each example, whether the first set has something that the second lacks."""
    return np.asarray(arrays.per_example(task.extents(inner) > task.extents(outer)).any(axis=1))


def nested(trial: Trial[Family]) -> None:
    task = trial.task
    if task.makes_intervals and not offers(trial.family, "predict"):
        raise Broken("Its sets are masks; for this task, define a predict that returns intervals.")
    chain = [(lam, trial.sets(lam)) for lam in trial.lams]
    for (low, small), (high, large) in pairwise(chain):
        shrunk = _sticks_out(task, small, large)
        if shrunk.any() and task.makes_intervals:
            shrunk &= _sticks_out(task, small, large + trial.rounding(high) * np.array([-1.0, 1.0]))
        if shrunk.any():
            row = shrunk.argmax()
            raise Broken(
                f"The set of example {row} loses something as λ grows from {low} to {high}.",
                set_before=small[row],
                set_after=large[row],
            )


def independent_of_batch(trial: Trial[Family]) -> None:
    together = [(lam, trial.sets(lam)) for lam in trial.lams[::2]]
    for row in trial.rows_tried_alone:
        single = trial.of_rows([row])
        for lam, sets in together:
            alone = single.sets(lam)[0]
            if np.array_equal(alone, sets[row]):
                continue
            least, most = (trial.sets_near(lam, side)[[row]] for side in (-1, 1))
            is_too_small = _sticks_out(trial.task, least, alone[None])
            is_too_large = _sticks_out(trial.task, alone[None], most)
            if is_too_small or is_too_large:
                raise Broken(
                    f"At λ = {lam}, example {row} has one set alone and another in its batch.",
                    set_alone=alone,
                    set_in_the_batch=sets[row],
                )


def levels_agree(trial: Trial[Family]) -> None:
    levels = _checked("levels", trial.family_method("levels")(trial.outputs), trial.outputs)
    _compare(trial, "levels", levels, lambda sets: sets)


def scores_agree(trial: Trial[Family]) -> None:
    scores = _checked("scores", trial.family_method("scores")(trial.outputs), trial.outputs)
    _compare(trial, "scores", -scores, lambda sets: sets)


def scores_of_lists_agree(trial: Trial[Family]) -> None:
    """The rows are cut to different lengths, down to none, and then scored together and alone."""
    count, width = trial.outputs.shape
    lengths = (width - np.arange(count)) % (width + 1)
    is_item = np.arange(width) < lengths[:, None]
    offsets = np.append(0, lengths.cumsum())
    of_items = {
        name: column[is_item] if column.shape[:2] == is_item.shape else column.repeat(lengths, 0)
        for name, column in trial.extras.items()
    }
    items = trial.outputs[is_item]
    together = with_needs(trial.family, "scores_of_lists", of_items)(items, offsets)
    together = _checked("scores_of_lists", together, items)
    for row in trial.rows_tried_alone:
        if not (length := lengths[row]):
            continue
        extras = {
            name: column[[row], :length] if column.shape[:2] == is_item.shape else column[[row]]
            for name, column in trial.extras.items()
        }
        alone = with_needs(trial.family, "scores", extras)(trial.outputs[[row], :length])[0]
        among_others = together[offsets[row] : offsets[row + 1]]
        if not np.allclose(among_others, alone, rtol=0, atol=trial.rounding(0.0)):
            raise Broken(
                f"The two methods differ on the first {length} items of example {row}.",
                scores=alone,
                scores_of_lists=among_others,
            )


def label_levels_agree(trial: Trial[Family]) -> None:
    labels = trial.filled_labels
    levels = trial.family_method("label_levels")(trial.outputs, labels)
    levels = _checked("label_levels", levels, labels)
    task = trial.task
    wanted = True if task.labels_are_elements else task.known_labels(trial.labels)
    _compare(trial, "label_levels", levels, lambda sets: task.covered(labels, sets), wanted)


def levels_at_places_agree(trial: Trial[Family]) -> None:
    """Every second place is asked for, so that some of each row's are left out."""
    levels = np.full(trial.outputs.shape, np.inf)
    places = np.arange(0, levels.size, 2)
    found = trial.family_method("levels_at_places")(trial.outputs, places)
    levels.put(places, _checked("levels_at_places", found, places))
    _compare(trial, "levels_at_places", levels, lambda sets: sets)


def sets_at_lambdas_agree(trial: Trial[Family]) -> None:
    """Each example gets each λ in turn, while its neighbours get others."""
    levels = _checked("levels", trial.family_method("levels")(trial.outputs), trial.outputs)
    lams = np.array([*trial.lams, *np.unique(levels)[:_LEVELS_TRIED]])
    sets_at = np.array([trial.sets(lam) for lam in lams])
    rows = np.arange(len(trial.outputs))
    for shift in range(len(lams)):
        chosen = (rows + shift) % len(lams)
        found = sets_at_lambdas(trial.family, trial.batch, lams[chosen])
        differs = arrays.per_example(found != sets_at[chosen, rows]).any(axis=1)
        if differs.any():
            row = int(differs.argmax())
            raise Broken(
                f"At λ = {lams[chosen[row]]}, the two methods give example {row} different sets.",
                set_by_levels=sets_at[chosen[row], row],
                sets_at_lambdas=found[row],
            )


def elementwise(trial: Trial[Family]) -> None:
    def levels(outputs: Array) -> Array:
        return _checked("levels", trial.family.levels(outputs), outputs)

    outputs = trial.outputs
    one_by_one = levels(outputs.reshape(-1, *(1 for _ in outputs.shape[1:])))
    together = levels(outputs)
    if not np.allclose(together.ravel(), one_by_one.ravel(), rtol=0, atol=trial.rounding(0.0)):
        raise Broken(
            "It declares elementwise, but an element alone gets another level.",
            levels=together,
            levels_alone=one_by_one.reshape(together.shape),
        )


def answers_once(trial: Trial[Family]) -> None:
    sets = trial.sets(np.inf)
    if (too_large := kernels.count(sets) > 1).any():
        raise Broken("It declares answers_once, but has this set.", set=sets[too_large.argmax()])


def _checked(method: str, result: Array, like: Array) -> Array:
    name = f"the result of {method}"
    values = arrays.to_floats(result, name)
    if values.shape != like.shape:
        raise Broken(f"{method} must return the shape {like.shape}, not {values.shape}.")
    arrays.check_no_nan(values, name, PluginError)
    return values.astype(np.float64)


def _compare(
    trial: Trial[Family],
    method: str,
    levels: Array,
    inside: Callable[[Array], Mask],
    wanted: Mask | bool = True,
) -> None:
    """An element must be `inside` the set exactly when its level is at most λ."""
    if not trial.task.makes_intervals:
        # The engine keeps these out of every set, whatever the family says.
        wanted = wanted & (levels < np.inf)
    if trial.task.makes_masks:
        wanted = wanted & inside(trial.outputs > -np.inf)
    edges = np.unique(levels[np.isfinite(levels)])[:_LEVELS_TRIED].tolist()
    # λ just below each level is tried too, or a level that is too high would pass.
    below = [edge - _CLEARLY_BELOW * trial.rounding(edge) for edge in edges]
    for lam in sorted({*trial.lams, *edges, *below}):
        claimed, sets = levels <= lam, trial.sets(lam)
        wrong = (claimed != inside(sets)) & wanted
        if not wrong.any():
            continue
        least, most = (inside(trial.sets_near(lam, side)) for side in (-1, 1))
        wrong &= np.where(claimed, ~most, least) | ((levels == lam) & trial.is_exact(lam))
        if wrong.any():
            row, *index = map(int, np.unravel_index(wrong.argmax(), wrong.shape))
            what = f"element {index}" if index else "the label"
            does = "leaves it out" if claimed[row, *index] else "includes it"
            raise Broken(
                f"By {method}, {what} of example {row} enters at λ = {levels[row, *index] + 0.0}, "
                f"but at λ = {lam + 0.0} predict {does}.",
                set=sets[row],
                **({"labels": trial.labels} if method == "label_levels" else {}),
            )
