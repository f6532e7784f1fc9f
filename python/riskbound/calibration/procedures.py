"""Multiple testing: which candidates are safe, all together, with probability 1 − δ."""

from collections.abc import Callable, Iterable

import numpy as np

from riskbound.arrays import Array, Floats, Indices, Mask


def bonferroni(p_values: Floats, delta: float) -> Mask:
    return p_values <= delta / len(p_values)


def holm(p_values: Floats, delta: float) -> Mask:
    order = np.argsort(p_values, kind="stable")
    safe = np.empty(len(order), np.bool_)
    safe[order] = np.logical_and.accumulate(p_values[order] <= delta / np.arange(len(order), 0, -1))
    return safe


def fixed_sequence(
    order: Iterable[int], p_value: Callable[[int], float], delta: float, starts: int = 1
) -> list[int]:
    """Test in order up to the first failure, from evenly spaced starts that share δ."""
    candidates = list(order)
    starts = min(starts, len(candidates))
    safe, position = [], 0
    for start in range(starts):
        position = max(position, start * len(candidates) // starts)
        while position < len(candidates) and p_value(candidates[position]) <= delta / starts:
            safe.append(candidates[position])
            position += 1
    return safe


def pareto_order(p_values: Floats, costs: Array) -> Indices:
    """The candidates that no other beats in both p-value and cost, the surest first."""
    cheapest_first = np.lexsort((p_values, costs))
    ordered = p_values[cheapest_first]
    surer = ordered < np.minimum.accumulate(np.append(np.inf, ordered))[:-1]
    return cheapest_first[surer][::-1]
