"""Finding losses, families and tasks by name, and fixing a plugin's identity."""

from riskbound.plugins.hooks import hookimpl
from riskbound.plugins.lookup import (
    FamilyLike,
    LossLike,
    as_family,
    as_loss,
    as_losses,
    as_task,
    check_declarations,
    make,
    shared_tasks,
    tasks_named,
    tasks_of_family,
)
from riskbound.plugins.registry import Entry, Registry, register, registry, reset

__all__ = [
    "Entry",
    "FamilyLike",
    "LossLike",
    "Registry",
    "as_family",
    "as_loss",
    "as_losses",
    "as_task",
    "check_declarations",
    "hookimpl",
    "make",
    "register",
    "registry",
    "reset",
    "shared_tasks",
    "tasks_named",
    "tasks_of_family",
]
