"""Telling an error that a plugin raised from one that was raised about it."""

import inspect
import traceback

from riskbound.contracts import Plugin
from riskbound.errors import PluginError

_METHODS = (
    "check",
    "__call__",
    "applies",
    "selected",
    "weights",
    "steps",
    "predict",
    "levels",
    "scores",
    "label_levels",
    "levels_at_places",
    "sets_at_lambdas",
)
"""What the laws call on a loss or a family."""


def raising_method(plugin: Plugin, error: Exception) -> str | None:
    """The method of the plugin that raised this error, or None if none did."""
    # The inherited methods raise this kind, about what the plugin's own have returned.
    if isinstance(error, PluginError):
        return None
    methods = {
        name: inspect.unwrap(getattr(plugin, name)) for name in _METHODS if hasattr(plugin, name)
    }
    name_of = {getattr(method, "__code__", None): name for name, method in methods.items()}
    codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    # One method may call another, so the innermost is the one at fault.
    return next((name_of[code] for code in reversed(codes) if code in name_of), None)


def is_refused_write(error: Exception) -> bool:
    """Whether NumPy stopped a write to one of the read-only arrays that plugins are given."""
    return isinstance(error, ValueError) and "read-only" in str(error)
