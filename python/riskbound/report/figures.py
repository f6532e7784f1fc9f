"""Figures as they go into the page. Users' names stay out of them, and go in the captions.

A browser has fonts for every script and lays out right-to-left text, and matplotlib does neither.
"""

import base64
import io
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from riskbound.errors import require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
_PICTURE_DPI = 100
"""A picture is then about as many pixels wide as the page shows it."""


def embedded(draw: Callable[[], "Figure"], kind: Literal["svg", "png"]) -> str:
    """A data URL of the figure. It has the same bytes each time, whatever the user's style."""
    styles = require("matplotlib.style", extra="report")
    buffer = io.BytesIO()
    with styles.context(["default", {"svg.hashsalt": "riskbound"}]):
        metadata = {"Date": None} if kind == "svg" else None
        draw().savefig(
            buffer, format=kind, dpi=_PICTURE_DPI, metadata=metadata, bbox_inches="tight"
        )
    return f"data:{_MEDIA_TYPES[kind]};base64,{base64.b64encode(buffer.getvalue()).decode()}"
