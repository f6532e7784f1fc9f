"""An alarm for a deployed certificate whose risk has risen above its limit."""

from riskbound.api.monitor.monitor import Monitor, Watch

__all__ = ["Monitor", "Watch"]
