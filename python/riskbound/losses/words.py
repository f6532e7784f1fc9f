"""The phrases that the built-in losses' promises share."""

from riskbound.contracts import Task


def at_most(share: float) -> str:
    """A limit as a percentage, with all its digits."""
    return f"at most {100 * share:.10g}%"


def is_flag(task: Task) -> bool:
    """Whether an example's set is only a yes or a no."""
    return task.name == "binary"


def has_one_truth(task: Task) -> bool:
    """Whether an example has one true class or value, rather than many."""
    return task.name in ("multiclass", "regression")
