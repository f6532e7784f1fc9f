"""What can be learnt about a function or a class: where it lives, and what its code says."""

import dis
import sys
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType
from typing import Any

_SCRIPT_MODULES = ("__main__", "__mp_main__")

_NAMING_OPERATIONS = ("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")
_OPERATOR_OPERATIONS = ("BINARY_OP", "COMPARE_OP")
_CONSTANT_OPERATIONS = ("LOAD_CONST", "LOAD_SMALL_INT", "RETURN_CONST", "KW_NAMES")

_SUBSCRIPT = "[]"
"""Python counts this as an operator only from version 3.14 on."""


def is_importable(definition: type | FunctionType) -> bool:
    """Whether a class or a function is what its module has under its name."""
    found: Any = sys.modules.get(definition.__module__)
    for name in definition.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is definition


def is_known_by_name(definition: type | FunctionType) -> bool:
    """Whether its name means the same in every process. A script can define one name many times."""
    return is_importable(definition) and definition.__module__ not in _SCRIPT_MODULES


def is_local(qualified_name: str) -> bool:
    """Whether this names a lambda, or something that was defined inside a function."""
    return "<" in qualified_name


def is_built_in(cls: type) -> bool:
    """Whether the class is one of riskbound's own."""
    return cls.__module__.startswith("riskbound.")


def cell_contents(cell: CellType) -> Any:
    """What a closure's variable holds, or None if it has not been assigned yet."""
    try:
        return cell.cell_contents
    except ValueError:
        return None


def globals_read(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """The globals that a function's code reads. Other modules' functions count by name alone."""
    steps = _instructions(function.__code__)
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    for name in sorted(names & function.__globals__.keys()):
        value = function.__globals__[name]
        if isinstance(value, FunctionType) and value.__module__ != function.__module__:
            value = value.__module__, value.__qualname__
        yield name, value


def vocabulary(code: CodeType) -> tuple[str, ...]:
    """The names, operators and constants that the code uses, each once and sorted.

    Unlike bytecode, or the order of these, they stay the same from one Python to the next.
    """
    words: set[str] = set()
    for step in _instructions(code):
        if step.opname in _NAMING_OPERATIONS:
            words.add(step.argval)
        elif step.opname in _OPERATOR_OPERATIONS and step.argrepr != _SUBSCRIPT:
            # From version 3.13 on, a comparison in a condition is shown as "bool(<)".
            words.add(step.argrepr.removeprefix("bool(").removesuffix(")"))
        elif step.opname in _CONSTANT_OPERATIONS:
            words.update(_literals(step.argval))
    return tuple(sorted(words))


def _literals(constant: Any) -> Iterator[str]:
    """The numbers and text in a constant. Compilers add None, True and False of their own."""
    if isinstance(constant, slice):
        constant = constant.start, constant.stop, constant.step
    if isinstance(constant, tuple | frozenset):
        for member in constant:
            yield from _literals(member)
    elif type(constant) in (int, float, complex, str, bytes):
        yield ascii(constant)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of the code, and of the functions and comprehensions within it."""
    for step in dis.get_instructions(code):
        if step.opname == "KW_NAMES":
            # Python 3.11 does not look up these names of keyword arguments itself.
            yield step._replace(argval=code.co_consts[step.arg or 0])
        else:
            yield step
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
