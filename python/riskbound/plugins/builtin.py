"""The built-ins, offered like any other plugin."""

from riskbound import families, losses
from riskbound.contracts import Family, Loss
from riskbound.plugins.hooks import hookimpl


@hookimpl
def riskbound_losses() -> list[type[Loss]]:
    return [getattr(losses, name) for name in losses.__all__]


@hookimpl
def riskbound_families() -> list[type[Family]]:
    return [getattr(families, name) for name in families.__all__]
