"""Taking any Python value apart, to tell whether two values are the same.

`==` cannot do this. Closures, partials and fitted models equal only themselves, so a copy from
another process never matches. Nor can pickles be compared, as equal values give different bytes.
"""

import copyreg
import gc
import hashlib
import random
from collections.abc import Iterator
from functools import cached_property
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from riskbound.plugins import definitions
from riskbound.support import arrays

_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, type(Ellipsis)})
_PICKLE_PROTOCOL = 4
"""Fixed, so that an object gives the same parts under every version of Python."""


class ValuePart(NamedTuple):
    """One node of a value: what it is in itself, and the values that it holds."""

    label: str
    inner: tuple[Any, ...] = ()
    content: Any = b""
    """An array's bytes."""
    is_opaque: bool = False
    """It will not say what it holds, as a lock, an open file or a GPU session does not."""
    refuses_pickling: bool = False
    """It is a plain Python object, so its attributes could be read all the same."""
    is_global: bool = False
    """It belongs to the process, as the default random generator does, and is nobody's state."""
    is_repeat: bool = False
    """It was met before, and this part only refers to it."""


class Fingerprint(NamedTuple):
    """A digest of a value. Equal digests show equal values only if it is complete."""

    digest: str
    is_complete: bool


def fingerprint(value: Any, *, with_code: bool) -> Fingerprint:
    """A digest of all that the value holds.

    `with_code` takes in functions' bytecode and the globals that they read. Without it, the
    digest does not depend on the version of Python, and can be saved.
    """
    hasher, is_complete = hashlib.sha256(), True
    for _, part in walk(value, with_code=with_code):
        hasher.update(f"{part.label!a}/{len(part.inner)};".encode())
        hasher.update(part.content)
        is_complete &= not part.is_opaque
    return Fingerprint(hasher.hexdigest(), is_complete)


def walk(root: Any, *, with_code: bool) -> Iterator[tuple[Any, ValuePart]]:
    """Each value within `root`, with its part. One that was met before is only referred to."""
    # The values are kept here too, so that a temporary one's id is not used again.
    visits: dict[int, tuple[int, Any]] = {}
    waiting = [root]
    while waiting:
        value = waiting.pop()
        if id(value) in visits:
            yield value, ValuePart(f"visit {visits[id(value)][0]}", is_repeat=True)
            continue
        part = _part_of(value, with_code)
        # Whether equal tuples, code or arrays are one object is an accident that pickling changes.
        if part.inner and not isinstance(value, tuple | frozenset | CodeType | np.dtype):
            visits[id(value)] = len(visits), value
        yield value, part
        waiting.extend(reversed(part.inner))


def _part_of(value: Any, with_code: bool) -> ValuePart:
    kind = type(value)
    if kind in _ATOMS:
        return ValuePart(repr(value))
    if kind in (tuple, list):
        is_flat = _ATOMS.issuperset(map(type, value))
        return ValuePart(repr(value)) if is_flat else ValuePart(kind.__name__, tuple(value))
    if kind is dict:
        return ValuePart("dict", tuple(value.items()))
    if kind is MappingProxyType:
        # Nothing but the garbage collector gives the very mapping that a proxy shows.
        return ValuePart("mappingproxy", tuple(gc.get_referents(value)))
    if kind in (set, frozenset):
        # The order of a set of strings differs from one process to the next.
        members = sorted(value, key=lambda member: fingerprint(member, with_code=with_code))
        return ValuePart("set", tuple(members))
    if isinstance(value, type | ModuleType):
        return ValuePart(f"{kind.__name__} {value.__name__}")
    if kind is FunctionType:
        return _function_part(value, with_code)
    if kind is CodeType:
        return ValuePart("code", (value.co_code, value.co_names, value.co_consts))
    if isinstance(value, property | cached_property | classmethod | staticmethod):
        functions = (getattr(value, name, None) for name in ("fget", "func", "__func__"))
        return ValuePart(kind.__name__, tuple(functions))
    if _is_default_generator(value):
        return ValuePart("default generator", is_global=True)
    try:
        return _object_part(value)
    except Exception:  # An object's own `__reduce__` may raise anything.
        if is_plain_object(value):
            return ValuePart(
                f"plain {kind.__name__}", (attributes_of(value),), refuses_pickling=True
            )
        return ValuePart(f"opaque {kind.__name__}", is_opaque=True)


def _is_default_generator(value: Any) -> bool:
    """Whether it is the generator behind the functions of `random` or of `np.random`."""
    functions: tuple[Any, ...] = (random.random, np.random.random)
    return any(value is function.__self__ for function in functions)


def is_plain_object(value: Any) -> bool:
    """Whether its attributes are all that it holds, as no part of it is written in C."""
    constructor: Any = type(value).__new__
    return constructor is object.__new__ and bool(attributes_of(value))


def attributes_of(value: Any) -> dict[str, Any]:
    """An object's own attributes, including those in slots."""
    found: Any = object.__getstate__(value)
    # An object with `__slots__` gives two dictionaries, and an empty one is None.
    if isinstance(found, tuple):
        in_dictionary, in_slots = found
        return {**(in_dictionary or {}), **in_slots}
    return dict(found or {})


def _object_part(value: Any) -> ValuePart:
    is_array = type(value) in (np.ndarray, np.memmap) or isinstance(value, np.generic)
    if is_array or arrays.is_tensor(value):
        return _array_part(arrays.to_array(value, "a plugin's state"))
    reducer = copyreg.dispatch_table.get(type(value))
    reduced = reducer(value) if reducer else value.__reduce_ex__(_PICKLE_PROTOCOL)
    if isinstance(reduced, str):
        # The name shows nothing if it is that of a closure inside `functools.cache`.
        is_wrapper = definitions.is_local(reduced) and hasattr(value, "__wrapped__")
        return ValuePart(f"global {reduced}", (value.__wrapped__,) if is_wrapper else ())
    if type(value).__module__.startswith("scipy.stats."):
        reduced = tuple(map(_without_generator, reduced))
    # The items of a subclass of list or dict come as iterators.
    pieces = (tuple(piece) if isinstance(piece, Iterator) else piece for piece in reduced)
    return ValuePart(f"object {type(value).__name__}", tuple(pieces))


def _without_generator(piece: Any) -> Any:
    """SciPy's distributions hold the default generator, which pickling turns into a copy."""
    if type(piece) is not dict:
        return piece
    return {name: value for name, value in piece.items() if name != "_random_state"}


def _array_part(array: arrays.Array) -> ValuePart:
    label = f"array {array.dtype.str} {array.shape}"
    if array.dtype.names:
        # The padding between the fields of a record holds arbitrary bytes.
        return ValuePart(label, tuple((name, array[name]) for name in array.dtype.names))
    if array.dtype.hasobject:
        return ValuePart(label, tuple(array.ravel().tolist()))
    return ValuePart(label, content=np.ascontiguousarray(array).reshape(-1).view(np.uint8))


def _function_part(function: FunctionType, with_code: bool) -> ValuePart:
    code = function.__code__
    closure = tuple(map(definitions.cell_contents, function.__closure__ or ()))
    held = (closure, function.__defaults__, function.__kwdefaults__, dict(vars(function)))
    if with_code:
        if definitions.is_known_by_name(function):
            return ValuePart(f"function {function.__module__} {function.__qualname__}")
        return ValuePart("function", (*held, code, tuple(definitions.globals_read(function))))
    # A script's function is the same when another script imports it, so its module is left out.
    label = f"function {function.__name__}"
    if definitions.is_importable(function) or not definitions.is_local(code.co_qualname):
        return ValuePart(label)
    return ValuePart(label, (*held, definitions.vocabulary(code)))
