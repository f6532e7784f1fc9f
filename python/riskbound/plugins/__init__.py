"""Finding losses and families by name."""

from riskbound.plugins.hooks import hookimpl
from riskbound.plugins.lookup import as_family, as_loss, make, shared_tasks
from riskbound.plugins.registry import Entry, Registry, register, registry, reset

__all__ = [
    "Entry",
    "Registry",
    "as_family",
    "as_loss",
    "hookimpl",
    "make",
    "register",
    "registry",
    "reset",
    "shared_tasks",
]
