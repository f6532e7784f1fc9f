"""The built-ins, offered like any other plugin."""

from riskbound import families, losses, tasks
from riskbound.contracts import Family, Loss, Task
from riskbound.plugins.hooks import hookimpl


@hookimpl
def riskbound_losses() -> list[type[Loss]]:
    return [getattr(losses, name) for name in losses.__all__]


@hookimpl
def riskbound_families() -> list[type[Family]]:
    return [getattr(families, name) for name in families.__all__]


@hookimpl
def riskbound_tasks() -> list[type[Task]]:
    return list(tasks.BUILT_IN)
