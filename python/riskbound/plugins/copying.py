"""Copying any Python value, so that no change to the original can reach the copy.

`copy.deepcopy` does most of it. But it shares closures and built-in bound methods, and gives up at
the first lock. So those are put into its memo beforehand, where it takes them as done.
"""

import copy
import warnings
from collections.abc import Iterator
from types import BuiltinMethodType, CellType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from riskbound.plugins.anatomy import ValuePart, attributes_of, is_plain_object, walk
from riskbound.plugins.definitions import cell_contents, is_importable
from riskbound.support import arrays


def deep_copy(state: dict[str, Any], memo: dict[int, Any]) -> dict[str, Any]:
    """A copy of the state. `memo` gives, by their ids, the copies that are made already."""
    # The list keeps temporary values alive, so that the memo's ids stay theirs.
    parts = [(value, part) for value, part in _innermost_first(state) if id(value) not in memo]
    shells = []
    for value, part in parts:
        if id(value) in memo:
            continue
        if _must_be_shared(value, part):
            memo[id(value)] = value
        elif part.refuses_pickling or _is_closure(value):
            # A shell is filled last, as what it holds may lead back to it.
            memo[id(value)] = _shell_of(value)
            shells.append(value)
    for value, part in parts:
        if isinstance(value, BuiltinMethodType) and part.inner:
            memo[id(value)] = getattr(_copied(value.__self__, memo), value.__name__)
        elif isinstance(value, MappingProxyType):
            memo[id(value)] = MappingProxyType(_copied(part.inner[0], memo))
    # From the inside out, a copy that fails does so at the very object that is at fault.
    for value, _ in parts:
        if type(value) not in (tuple, list, dict):
            _copied(value, memo)
    for value in shells:
        _fill_shell(value, memo)
    return {name: _copied(value, memo) for name, value in state.items()}


def _innermost_first(root: Any) -> Iterator[tuple[Any, ValuePart]]:
    """Each value within `root`, after all those that it holds."""
    unfinished: list[tuple[Any, ValuePart]] = []
    inner_left: list[int] = []
    for value, part in walk(root, with_code=False):
        unfinished.append((value, part))
        inner_left.append(len(part.inner))
        while inner_left and inner_left[-1] == 0:
            inner_left.pop()
            finished, its_part = unfinished.pop()
            if not its_part.is_repeat:
                yield finished, its_part
            if inner_left:
                inner_left[-1] -= 1


def _must_be_shared(value: Any, part: ValuePart) -> bool:
    is_file = isinstance(value, np.memmap) and not value.flags.writeable
    # Such an object owns a resource, which its copy would close when it is collected.
    is_owner = part.refuses_pickling and hasattr(type(value), "__del__")
    return part.is_opaque or part.is_global or is_file or is_owner or isinstance(value, ModuleType)


def _is_closure(value: Any) -> bool:
    return isinstance(value, FunctionType) and not is_importable(value)


def _copied(value: Any, memo: dict[int, Any]) -> Any:
    try:
        return copy.deepcopy(value, memo)
    except Exception as error:  # An object's own `__deepcopy__` may raise anything.
        if arrays.is_tensor(value):
            # torch refuses to copy a tensor that is part of a graph of gradients.
            memo[id(value)] = copy.deepcopy(value.detach())
        elif is_plain_object(value) and not hasattr(type(value), "__del__"):
            memo[id(value)] = _shell_of(value)
            _fill_shell(value, memo)
        else:
            memo[id(value)] = value
            warnings.warn(
                f"a plugin holds a {type(value).__name__} that cannot be copied ({error}), so the "
                "certificate shares it; do not change it while the certificate is in use",
                RuntimeWarning,
                stacklevel=2,
            )
        return memo[id(value)]


def _shell_of(value: Any) -> Any:
    """An object of the same class, or a function with the same code, that holds nothing yet."""
    if not isinstance(value, FunctionType):
        return object.__new__(type(value))
    cells = tuple(CellType() for _ in value.__closure__ or ())
    shell = FunctionType(value.__code__, value.__globals__, value.__name__, None, cells)
    shell.__qualname__ = value.__qualname__
    return shell


def _fill_shell(value: Any, memo: dict[int, Any]) -> None:
    shell = memo[id(value)]
    if isinstance(value, FunctionType):
        for cell, original in zip(shell.__closure__ or (), value.__closure__ or (), strict=True):
            cell.cell_contents = _copied(cell_contents(original), memo)
        shell.__defaults__ = _copied(value.__defaults__, memo)
        shell.__kwdefaults__ = _copied(value.__kwdefaults__, memo)
    attributes = vars(value) if isinstance(value, FunctionType) else attributes_of(value)
    for name, attribute in attributes.items():
        object.__setattr__(shell, name, _copied(attribute, memo))
