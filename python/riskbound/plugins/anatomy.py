"""Taking any Python value apart, to tell whether two values are the same.

`==` cannot do this. Closures, partials and fitted models equal only themselves, so a copy from
another process never matches. Nor can pickles be compared, as equal values give different bytes.
"""

import copyreg
import hashlib
import sys
from collections.abc import Iterator
from functools import cached_property
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from riskbound.support import arrays

_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, type(Ellipsis)})
_PICKLE_PROTOCOL = 4
"""Fixed, so that an object gives the same parts under every version of Python."""


class Part(NamedTuple):
    """One node of a value: what it is in itself, and the values that it holds."""

    label: str
    inner: tuple[Any, ...] = ()
    content: Any = b""
    """An array's bytes."""
    is_opaque: bool = False
    """It will not say what it holds, as a lock, an open file or a GPU session does not."""


class Fingerprint(NamedTuple):
    """A digest of a value. Equal digests show equal values only if it is complete."""

    digest: str
    is_complete: bool


def fingerprint(value: Any, *, with_code: bool) -> Fingerprint:
    """A digest of all that the value holds.

    `with_code` takes in functions' bytecode and the globals that they read. Without it, the
    digest is the same under any version of Python, and can be saved.
    """
    hasher, is_complete = hashlib.sha256(), True
    for _, part in walk(value, with_code=with_code):
        hasher.update(f"{part.label!a}/{len(part.inner)};".encode())
        hasher.update(part.content)
        is_complete &= not part.is_opaque
    return Fingerprint(hasher.hexdigest(), is_complete)


def walk(root: Any, *, with_code: bool) -> Iterator[tuple[Any, Part]]:
    """Each value within `root`, with its part. One that was met before is only referred to."""
    # The values are kept here too, so that a temporary one's id is not used again.
    visits: dict[int, tuple[int, Any]] = {}
    waiting = [root]
    while waiting:
        value = waiting.pop()
        if id(value) in visits:
            yield value, Part(f"visit {visits[id(value)][0]}")
            continue
        part = _part_of(value, with_code)
        # Whether equal tuples, code or arrays are one object is an accident that pickling changes.
        if part.inner and not isinstance(value, tuple | frozenset | CodeType | np.dtype):
            visits[id(value)] = len(visits), value
        yield value, part
        waiting.extend(reversed(part.inner))


def _part_of(value: Any, with_code: bool) -> Part:
    kind = type(value)
    if kind in _ATOMS:
        return Part(repr(value))
    if kind in (tuple, list):
        is_flat = _ATOMS.issuperset(map(type, value))
        return Part(repr(value)) if is_flat else Part(kind.__name__, tuple(value))
    if kind is dict:
        return Part("dict", tuple(value.items()))
    if kind in (set, frozenset):
        # The order of a set of strings differs from one process to the next.
        members = sorted(value, key=lambda member: fingerprint(member, with_code=with_code))
        return Part("set", tuple(members))
    if isinstance(value, type | ModuleType):
        return Part(f"{kind.__name__} {value.__name__}")
    if kind is FunctionType:
        return _function_part(value, with_code)
    if kind is CodeType:
        return Part("code", (value.co_code, value.co_names, value.co_consts))
    if isinstance(value, property | cached_property | classmethod | staticmethod):
        functions = (getattr(value, name, None) for name in ("fget", "func", "__func__"))
        return Part(kind.__name__, tuple(functions))
    try:
        return _object_part(value)
    except Exception:  # An object's own `__reduce__` may raise anything.
        return Part(f"opaque {kind.__name__}", is_opaque=True)


def _object_part(value: Any) -> Part:
    is_array = type(value) in (np.ndarray, np.memmap) or isinstance(value, np.generic)
    if is_array or arrays.is_tensor(value):
        return _array_part(arrays.to_array(value, "a plugin's state"))
    reducer = copyreg.dispatch_table.get(type(value))
    reduced = reducer(value) if reducer else value.__reduce_ex__(_PICKLE_PROTOCOL)
    if isinstance(reduced, str):
        return Part(f"global {reduced}")
    # The items of a subclass of list or dict come as iterators.
    pieces = (tuple(piece) if isinstance(piece, Iterator) else piece for piece in reduced)
    return Part(f"object {type(value).__name__}", tuple(pieces))


def _array_part(array: arrays.Array) -> Part:
    label = f"array {array.dtype.str} {array.shape}"
    if array.dtype.names:
        # The padding between the fields of a record holds arbitrary bytes.
        return Part(label, tuple((name, array[name]) for name in array.dtype.names))
    if array.dtype.hasobject:
        return Part(label, tuple(array.ravel().tolist()))
    return Part(label, content=np.ascontiguousarray(array).reshape(-1).view(np.uint8))


def _function_part(function: FunctionType, with_code: bool) -> Part:
    label = f"function {function.__name__}"
    if not with_code and is_importable(function):
        return Part(label)
    closure = tuple(map(cell_contents, function.__closure__ or ()))
    held = (closure, function.__defaults__, function.__kwdefaults__)
    if not with_code:
        return Part(label, held)
    return Part("function", (*held, function.__code__, tuple(_globals_read(function))))


def _globals_read(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """The globals that a function's code names. Other modules' functions count by name alone."""
    codes, names = [function.__code__], set[str]()
    while codes:
        code = codes.pop()
        names.update(code.co_names)
        codes.extend(constant for constant in code.co_consts if isinstance(constant, CodeType))
    for name in sorted(names & function.__globals__.keys()):
        value = function.__globals__[name]
        if isinstance(value, FunctionType) and value.__module__ != function.__module__:
            value = value.__module__, value.__qualname__
        yield name, value


def cell_contents(cell: CellType) -> Any:
    """What a closure's variable holds, or None if it has not been assigned yet."""
    try:
        return cell.cell_contents
    except ValueError:
        return None


def is_importable(definition: type | FunctionType) -> bool:
    """Whether a class or a function is what its module has under its name."""
    found: Any = sys.modules.get(definition.__module__)
    for name in definition.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is definition
