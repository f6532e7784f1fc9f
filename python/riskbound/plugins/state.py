"""A plugin's state: reading it, copying it, and comparing it."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from types import CellType, FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np

from riskbound.contracts import Family, Loss, Plugin
from riskbound.contracts.plugin import is_contract
from riskbound.plugins.anatomy import Fingerprint, cell_contents, fingerprint, is_importable, walk
from riskbound.tree import Tree

P = TypeVar("P", bound=Plugin)

_CONTRACT_MEMBERS = frozenset({*dir(Loss), *dir(Family), "_abc_impl"})
"""In a class's body these are declarations, or Python's own bookkeeping, and not state."""

_UNCHANGING_TYPES = frozenset({type(None), bool, int, float, str, bytes, Tree})
_SCRIPT_MODULES = ("__main__", "__mp_main__")


def state_of(plugin: Plugin) -> dict[str, Any]:
    """The plugin's attributes, and the data in its classes' bodies, by name."""
    state = {}
    for name, value in _class_members(type(plugin)):
        is_method_or_property = hasattr(type(value), "__get__")
        if name not in _CONTRACT_MEMBERS and not is_method_or_property:
            state[name] = value
    own: Any = object.__getstate__(plugin)
    # An object with `__slots__` gives two dictionaries, and an empty one is None.
    for attributes in own if isinstance(own, tuple) else (own,):
        state.update(attributes or {})
    return state


def _class_members(cls: type) -> Iterator[tuple[str, Any]]:
    """What the plugin's own classes define, as an instance sees it. Python's names are left out."""
    members: dict[str, Any] = {}
    for ancestor in reversed(cls.__mro__):
        if not is_contract(ancestor):
            members.update(vars(ancestor))
    for name, value in members.items():
        if name == "__call__" or not name.startswith("__"):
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


def identity_of(plugin: Plugin) -> Fingerprint:
    """A fingerprint of the plugin's class and state. It holds within one version of Python."""
    cls = type(plugin)
    if is_importable(cls) and cls.__module__ not in _SCRIPT_MODULES:
        definition: Any = cls.__module__, cls.__qualname__
    else:
        # A function or a rerun cell can make many classes of one name, so the name shows nothing.
        definition = sorted(pair for pair in _class_members(cls) if pair[0] != "_abc_impl")
    return fingerprint((definition, list(essential_state(plugin).items())), with_code=True)


def private_copy(plugin: P) -> P:
    """A copy that no change to the original can reach.

    What cannot be copied, such as a lock or a GPU session, stays shared. So do classes and
    modules, with their globals.
    """
    clone = object.__new__(type(plugin))
    state = state_of(plugin)
    may_change = {name: value for name, value in state.items() if not _cannot_change(value)}
    if may_change:
        state |= _deep_copy(may_change, memo={id(plugin): clone})
    set_state(clone, state)
    return clone


def set_state(plugin: Plugin, state: dict[str, Any]) -> None:
    """Set attributes, on a frozen dataclass too."""
    for name, value in state.items():
        object.__setattr__(plugin, name, value)


def _cannot_change(value: Any) -> bool:
    if type(value) is tuple:
        return _UNCHANGING_TYPES.issuperset(map(type, value))
    return type(value) in _UNCHANGING_TYPES


def _deep_copy(state: dict[str, Any], memo: dict[int, Any]) -> dict[str, Any]:
    """Like `copy.deepcopy`, which alone would share closures and stop at the first lock."""
    closures = []
    # The list keeps temporary values alive, so that the memo's ids stay theirs.
    parts = list(walk(state, with_code=False))
    for value, part in parts:
        if id(value) in memo:
            continue
        is_file = isinstance(value, np.memmap) and not value.flags.writeable
        if part.is_opaque or is_file or isinstance(value, ModuleType):
            memo[id(value)] = value
        elif isinstance(value, FunctionType) and not is_importable(value):
            memo[id(value)] = _with_empty_cells(value)
            closures.append(value)

    def copied(value: Any) -> Any:
        with suppress(Exception):  # An object's own `__deepcopy__` may raise anything.
            return copy.deepcopy(value, memo)
        return value

    for function in closures:
        clone = memo[id(function)]
        for cell, original in zip(clone.__closure__ or (), function.__closure__ or (), strict=True):
            cell.cell_contents = copied(cell_contents(original))
        clone.__defaults__ = copied(function.__defaults__)
        clone.__kwdefaults__ = copied(function.__kwdefaults__)
    return {name: copied(value) for name, value in state.items()}


def _with_empty_cells(function: FunctionType) -> FunctionType:
    """A function with the same code. Its cells are filled later, as they may lead back to it."""
    cells = tuple(CellType() for _ in function.__closure__ or ())
    clone = FunctionType(function.__code__, function.__globals__, function.__name__, None, cells)
    clone.__qualname__ = function.__qualname__
    vars(clone).update(vars(function))
    return clone
