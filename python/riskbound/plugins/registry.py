"""What is installed or registered, loaded on first use."""

import os
import re
import threading
import warnings
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeVar

import pluggy

from riskbound import _core
from riskbound.contracts import Family, Loss, Named, Task
from riskbound.errors import PluginError
from riskbound.plugins import builtin, hooks

P = TypeVar("P", bound=type[Named] | Named)


@dataclass(frozen=True)
class Entry:
    """A loss, a family or a task on offer, and the distribution that it came from, if any."""

    plugin: Any
    """A class, or an object that is ready for use."""
    distribution: str | None = None
    version: str | None = None

    @property
    def source(self) -> str:
        return f"{self.distribution} {self.version}" if self.distribution else "rb.register"


class Registry:
    """The entries by kind and name, and why any installed plugin failed to load."""

    def __init__(self) -> None:
        self.entries: dict[tuple[str, str], list[Entry]] = {}
        self.failures: dict[str, str] = {}
        self.task_names: list[str] = []
        """In the order of registration, which is the order of preference."""
        self.same_outputs_as: dict[str, str | None] = {}
        """For each task, any other whose families it can use."""

    def find(self, kind: str, name: str) -> Entry:
        """The one entry of this kind and name."""
        entries = self.entries.get((kind, name), [])
        if len(entries) == 1:
            return entries[0]
        if entries:
            raise PluginError(
                f"the {kind} {name!r} is claimed by {' and '.join(e.source for e in entries)}; "
                "pass the object itself, or choose plugins with RISKBOUND_PLUGINS"
            )
        from difflib import get_close_matches

        names = self.names(kind)
        nearest = get_close_matches(name.lower(), names, n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        failures = "".join(f" {failure}." for failure in self.failures.values())
        raise PluginError(f"unknown {kind} {name!r}.{hint} Known: {', '.join(names)}.{failures}")

    def names(self, kind: str) -> list[str]:
        return sorted(name for of_kind, name in self.entries if of_kind == kind)

    def add(self, entry: Entry) -> None:
        """Add an entry. One made by `register` replaces an earlier such, as a rerun cell does."""
        key = entry.plugin.kind, entry.plugin.name
        rivals = [other for other in self.entries.get(key, []) if other.distribution]
        if all(other.plugin is not entry.plugin for other in rivals):
            self.entries[key] = [*rivals, entry]
        if entry.plugin.kind == Task.kind:
            if entry.plugin.name not in self.task_names:
                self.task_names.append(entry.plugin.name)
            self.same_outputs_as[entry.plugin.name] = entry.plugin.same_outputs_as

    def add_module(self, module: object, distribution: str, version: str) -> None:
        """Add all that a module's hooks offer, or nothing if one of them fails."""
        # Each module gets its own manager, as a shared one stops at the first hook that raises.
        manager = pluggy.PluginManager("riskbound")
        manager.add_hookspecs(hooks)
        manager.register(module)
        manager.check_pending()
        hook_of = {
            Loss: manager.hook.riskbound_losses,
            Family: manager.hook.riskbound_families,
            Task: manager.hook.riskbound_tasks,
        }
        if not any(hook.get_hookimpls() for hook in hook_of.values()):
            raise PluginError("it has no hook that is marked with @riskbound.hookimpl")
        offered = []
        for base, hook in hook_of.items():
            offered += [_checked(plugin, base) for plugin in chain.from_iterable(hook())]
        for plugin in offered:
            self.add(Entry(plugin, distribution, version))

    def add_installed(self) -> None:
        """Load the entry points that RISKBOUND_PLUGINS allows."""
        from importlib.metadata import entry_points

        chosen = os.environ.get("RISKBOUND_PLUGINS")
        allowed = None if chosen is None else set(map(_canonical, chosen.split(",")))
        for point in entry_points(group="riskbound"):
            name, version = (point.dist.name, point.dist.version) if point.dist else ("?", "?")
            if allowed is not None and not allowed & {_canonical(point.name), _canonical(name)}:
                continue
            try:
                self.add_module(point.load(), name, version)
            except (Exception, SystemExit) as error:
                self.failures[f"{point.name} ({name})"] = (
                    f"The plugin {point.name!r} of {name} {version} failed to load: "
                    f"{type(error).__name__}: {error}"
                )


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.strip().lower())


def _checked(plugin: Any, *bases: type[Named]) -> Any:
    if not issubclass(plugin if isinstance(plugin, type) else type(plugin), bases):
        expected = " or ".join(f"rb.{base.__name__}" for base in bases)
        raise PluginError(f"{plugin!r} is not a subclass or an instance of {expected}")
    if not isinstance(plugin.name, str):
        raise PluginError(f"the name of {plugin!r} must be a string")
    return plugin


# The lock is reentrant, as a plugin may look up a name while it is being imported.
_lock = threading.RLock()
_registry: Registry | None = None


def registry() -> Registry:
    """The registry, with the installed plugins loaded."""
    global _registry
    with _lock:
        if _registry is None:
            _registry = Registry()
            _registry.add_module(builtin, "riskbound", _core.VERSION)
            _registry.add_installed()
            for failure in _registry.failures.values():
                warnings.warn(failure, RuntimeWarning, stacklevel=2)
        return _registry


def reset() -> None:
    """Forget what was registered, and look for installed plugins again on next use."""
    global _registry
    with _lock:
        _registry = None


def register(plugin: P) -> P:
    """Make a loss, a family or a task known by its name, and return it.

    `plugin` is a class or an instance, so this also works as a class decorator. It replaces one of
    the same name that was registered in this way before.
    """
    registry().add(Entry(_checked(plugin, Loss, Family, Task)))
    return plugin


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    # A fork can copy the lock while another thread holds it.
    os.register_at_fork(after_in_child=_renew_lock)
