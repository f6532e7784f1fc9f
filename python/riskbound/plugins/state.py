"""A plugin's state: reading it, copying it, and comparing it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from riskbound.contracts import Family, Loss, Plugin
from riskbound.contracts.plugin import is_contract
from riskbound.plugins.anatomy import Fingerprint, attributes_of, fingerprint
from riskbound.plugins.copying import deep_copy
from riskbound.plugins.definitions import is_built_in, is_known_by_name
from riskbound.tree import Tree

P = TypeVar("P", bound=Plugin)

_CONTRACT_MEMBERS = frozenset({*dir(Loss), *dir(Family)})
"""A built-in class's declarations, such as its grid, are part of riskbound and not state."""

_LOOKUP_KEYS = frozenset({"kind", "name", "task"})
"""These say which plugin it is. They are checked when it is loaded, and not restored."""

_UNCHANGING_TYPES = frozenset({type(None), bool, int, float, str, bytes, Tree})


class Identity(NamedTuple):
    """What decides whether two plugins are the same. It holds within one version of Python."""

    definition: Fingerprint
    attributes: dict[str, Fingerprint]

    @property
    def is_complete(self) -> bool:
        """Whether all could be compared. If not, equal identities do not show equal plugins."""
        return all(each.is_complete for each in (self.definition, *self.attributes.values()))


def state_of(plugin: Plugin) -> dict[str, Any]:
    """The plugin's attributes, and the data in its classes' bodies, by name."""
    members = _class_members(type(plugin))
    class_data = {name: value for name, value in members if _is_data(name, value)}
    return class_data | attributes_of(plugin)


def _is_data(name: str, member: Any) -> bool:
    is_method_or_property = hasattr(type(member), "__get__")
    return not is_method_or_property and name not in _LOOKUP_KEYS


def _class_members(cls: type) -> Iterator[tuple[str, Any]]:
    """What the plugin's own classes define, as an instance sees it. Python's names are left out."""
    seen = {"_abc_impl"}
    for ancestor in cls.__mro__:
        if is_contract(ancestor):
            continue
        declarations = _CONTRACT_MEMBERS if is_built_in(ancestor) else ()
        for name, value in vars(ancestor).items():
            if (name == "__call__" or not name.startswith("__")) and name not in seen:
                seen.add(name)
                if name not in declarations:
                    yield name, value


def essential_state(plugin: Plugin) -> dict[str, Any]:
    """The state without those cached properties that would be worked out the same again."""
    state = state_of(plugin)
    return {name: state[name] for name in sorted(state) if not _is_mere_cache(plugin, name)}


def _is_mere_cache(plugin: Plugin, name: str) -> bool:
    member = getattr(type(plugin), name, None)
    if not isinstance(member, cached_property):
        return False
    try:
        again = member.func(private_copy(plugin))
    except Exception:  # If it cannot be worked out again, it is state.
        return False
    return fingerprint(again, with_code=False) == fingerprint(vars(plugin)[name], with_code=False)


def identity_of(plugin: Plugin) -> Identity:
    """Fingerprints of the plugin's class and of each part of its state."""
    cls = type(plugin)
    if is_known_by_name(cls):
        definition: Any = cls.__module__, cls.__qualname__
    else:
        # A function or a rerun cell can make many classes of one name, so the name shows nothing.
        members = _class_members(cls)
        definition = sorted((name, value) for name, value in members if not _is_data(name, value))
        # A subclass of a built-in plugin may define next to nothing itself.
        definition += [base.__qualname__ for base in cls.__mro__ if is_built_in(base)]
    state = essential_state(plugin)
    return Identity(
        fingerprint(definition, with_code=True),
        {name: fingerprint(value, with_code=True) for name, value in state.items()},
    )


def first_difference(first: Identity, second: Identity) -> str | None:
    """Where two plugins differ: "its class" or "its attribute 'name'". None if they do not."""
    if first.definition != second.definition:
        return "its class"
    for name in sorted(first.attributes.keys() | second.attributes.keys()):
        if first.attributes.get(name) != second.attributes.get(name):
            return f"its attribute {name!r}"
    return None


def private_copy(plugin: P) -> P:
    """A copy that no change to the original can reach.

    What cannot be copied, such as a lock or a GPU session, stays shared. So do classes and
    modules, with their globals.
    """
    clone = object.__new__(type(plugin))
    state = state_of(plugin)
    may_change = {name: value for name, value in state.items() if not _cannot_change(value)}
    if may_change:
        state |= deep_copy(may_change, memo={id(plugin): clone})
    set_state(clone, state)
    return clone


def set_state(plugin: Plugin, state: dict[str, Any]) -> None:
    """Set attributes, on a frozen dataclass too."""
    for name, value in state.items():
        object.__setattr__(plugin, name, value)


def drop_state(plugin: Plugin, names: set[str]) -> None:
    """Remove attributes, from a frozen dataclass too."""
    for name in names:
        object.__delattr__(plugin, name)


def _cannot_change(value: Any) -> bool:
    if type(value) is tuple:
        return _UNCHANGING_TYPES.issuperset(map(type, value))
    return type(value) in _UNCHANGING_TYPES
