"""Multiple testing: which candidates are safe, all together, with probability 1 − δ.

Each p-value is for "this candidate's risk exceeds γ". The candidates, and any order among them,
must not depend on the examples that gave the p-values.
"""

from collections.abc import Callable, Iterable

import numpy as np

from riskbound.support.arrays import Array, Floats, Indices, Mask


def bonferroni(p_values: Floats, delta: float) -> Mask:
    """Each of N unsafe candidates passes with a chance of at most δ / N, so any does with δ."""
    return p_values <= delta / len(p_values)


def holm(p_values: Floats, delta: float) -> Mask:
    """From the smallest p-value up to the first failure, each at δ over the number that remain.

    If U candidates are unsafe, at least U remain when the first of them is reached. So it passes
    only if some unsafe p-value is at most δ / U, and that has a chance of at most δ.
    """
    order = np.argsort(p_values, kind="stable")
    remaining = np.arange(len(order), 0, -1)
    is_safe = np.empty(len(order), np.bool_)
    is_safe[order] = np.logical_and.accumulate(p_values[order] <= delta / remaining)
    return is_safe


def fixed_sequence(
    order: Iterable[int], p_value: Callable[[int], float], delta: float, starts: int = 1
) -> list[int]:
    """Test in order up to the first failure, from evenly spaced starts that share δ.

    A run errs only if it passes the first unsafe candidate after its start, which is one test.
    """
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
    best_among_cheaper = np.minimum.accumulate(np.append(np.inf, ordered))[:-1]
    return cheapest_first[ordered < best_among_cheaper][::-1]
