"""Pictures of results, drawn with matplotlib (the extra "plots").

The figures need no screen, show themselves in notebooks, and are not kept alive by pyplot. For a
window, pass an `ax` that pyplot made.
"""

from riskbound.plots.audit_figure import audit
from riskbound.plots.comparison_figure import comparison
from riskbound.plots.curve_figure import curve
from riskbound.plots.detection_figure import detection
from riskbound.plots.monitor_figure import monitor
from riskbound.plots.saving import format_of, save
from riskbound.plots.segmentation_figure import segmentation

# The API reference lists them in this order.
__all__ = [  # noqa: RUF022
    "curve",
    "audit",
    "comparison",
    "segmentation",
    "detection",
    "monitor",
    "format_of",
    "save",
]
