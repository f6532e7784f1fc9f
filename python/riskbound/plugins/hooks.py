"""The hooks through which a package offers its losses, families and tasks."""

from collections.abc import Iterable

import pluggy

from riskbound.contracts import Family, Loss, Task

hookspec = pluggy.HookspecMarker("riskbound")
hookimpl = pluggy.HookimplMarker("riskbound")


@hookspec
def riskbound_losses() -> Iterable[type[Loss] | Loss] | None:
    """Return loss classes, or instances that are ready for use."""


@hookspec
def riskbound_families() -> Iterable[type[Family] | Family] | None:
    """Return family classes, or instances that are ready for use."""


@hookspec
def riskbound_tasks() -> Iterable[type[Task]] | None:
    """Return task classes."""
