"""`--param NAME=VALUE`: making losses, families and bounds with the parameters that were typed."""

import dataclasses
import types
import typing
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer

from riskbound.bounds import Anytime
from riskbound.cli import values
from riskbound.cli.trees import as_tree
from riskbound.contracts import Plugin
from riskbound.errors import InputError
from riskbound.io import FileData
from riskbound.losses import Exceeds
from riskbound.plugins import registry
from riskbound.tree import Tree

Params = Annotated[
    list[str] | None,
    typer.Option(
        "--param",
        metavar="NAME=VALUE",
        help="A parameter of the loss, family or bound: 0.5, true, 1,2,3, @ARRAY or @FILE.",
    ),
]

_SCALARS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class Recipe(NamedTuple):
    """A plugin or a bound, as a class or a ready object, with the text of its parameters."""

    maker: Any
    texts: dict[str, str]
    inner: "Recipe | None" = None
    """For `exceeds`, the loss that it is about."""

    @property
    def innermost(self) -> "Recipe":
        """The plugin that decides which labels and extras are read."""
        return self.inner or self

    @property
    def kind(self) -> str:
        return getattr(self.maker, "kind", "bound")

    @property
    def fields(self) -> dict[str, dataclasses.Field[Any]]:
        if not (isinstance(self.maker, type) and dataclasses.is_dataclass(self.maker)):
            return {}
        return {field.name: field for field in dataclasses.fields(self.maker) if field.init}

    def __str__(self) -> str:
        return f"the {self.kind} {self.maker.name!r}"

    def needs(self, data: FileData) -> Sequence[str]:
        """The extras that a plugin needs, which must be known before a table is read."""
        depends_on_parameters = not isinstance(self.maker.needs, Sequence) or "needs" in self.fields
        plugin = self.make(data) if depends_on_parameters else self.maker
        # One name without its tuple is the plugin's mistake, which calibration will explain.
        return () if isinstance(plugin.needs, str) else tuple(plugin.needs)

    def tasks(self, data: FileData) -> str | Sequence[str]:
        """The tasks that a plugin takes, which must be known before a table is read."""
        depends_on_parameters = self.maker.tasks is not Plugin.tasks
        # A parameter from the input may not exist yet, as a table's class names do not.
        if depends_on_parameters and not any(text[:1] == "@" for text in self.texts.values()):
            return tuple(self.make(data).tasks)
        declared: str | Sequence[str] = self.maker.task
        return declared

    def make(self, data: FileData | None = None) -> Any:
        """The object. A parameter that has no default may come from the input's arrays."""
        if not isinstance(self.maker, type):
            return self.maker
        arguments = {}
        for name, field in self.fields.items():
            kinds, text = _kinds(self.maker, name), self.texts.get(name)
            is_required = field.default is field.default_factory is dataclasses.MISSING
            if text is None and is_required:
                text = self._from_input("parents" if Tree in kinds else name, name, data)
            if self.inner is not None and name == "loss":
                arguments[name] = self.inner.make(data)
            elif text is not None:
                try:
                    arguments[name] = self._argument(name, text, data)
                except (InputError, OverflowError) as error:
                    raise InputError(f"--param {name}: {error}") from None
        try:
            return self.maker(**arguments)
        except (ValueError, TypeError, OverflowError) as error:
            message = f"cannot make {self}: {error}"
            if any(isinstance(value, str) for value in arguments.values()):
                message += ". To read an array or a file, put @ before its name"
            raise InputError(message) from error

    def _argument(self, name: str, text: str, data: FileData | None) -> Any:
        if self.maker is Anytime and name == "groups":
            # Groups are text, so that 007 stays 007, and there may be only one.
            groups = values.value(text, data, as_text=True)
            return [groups] if isinstance(groups, str) else groups
        return _converted(text, _kinds(self.maker, name), data)

    def _from_input(self, array: str, name: str, data: FileData | None) -> str:
        if data is not None and array in data.arrays:
            return f"@{array}"
        other = f", or an array {array!r} in the .npz" if data is not None and data.arrays else ""
        raise InputError(f"{self} needs --param {name}=VALUE{other}")


class _Param(NamedTuple):
    """One `[OWNER.]NAME=VALUE`."""

    key: str
    owner: str
    name: str
    text: str

    @classmethod
    def parse(cls, typed: str) -> "_Param":
        key, equals, text = typed.partition("=")
        if not equals:
            raise InputError(f"--param takes NAME=VALUE, got {typed!r}")
        owner, _, name = key.strip().rpartition(".")
        return cls(key=key, owner=owner, name=name.replace("-", "_"), text=text)

    def is_for(self, recipe: Recipe) -> bool:
        return self.name in recipe.fields and self.owner in ("", recipe.kind, recipe.maker.name)


def _recipe(maker: Any, params: Sequence[_Param]) -> Recipe:
    """A recipe with no parameters yet, but with its inner loss if it has one."""
    recipe = Recipe(maker, {})
    if maker is not Exceeds:
        return recipe
    for param in params:
        if param.name == "loss" and param.is_for(recipe):
            return recipe._replace(inner=Recipe(registry().find("loss", param.text).plugin, {}))
    raise InputError(f"{recipe} needs --param loss=NAME and --param level=VALUE")


def assign(makers: Sequence[Any], params: Sequence[str] | None) -> list[Recipe]:
    """Give each `[OWNER.]NAME=VALUE` to the plugin or bound that has such a field."""
    parsed = [_Param.parse(typed) for typed in params or ()]
    recipes = [_recipe(maker, parsed) for maker in makers]
    every = [*recipes, *(recipe.inner for recipe in recipes if recipe.inner is not None)]
    for param in parsed:
        key, owner, name, text = param
        takers = [recipe for recipe in every if param.is_for(recipe)]
        if not takers:
            offered = "; ".join(f"{r} takes {', '.join(r.fields) or 'none'}" for r in every)
            raise InputError(f"there is no parameter {key!r}: {offered}")
        # Plugins that work together must agree on a tree, so they share it.
        is_shared = all(Tree in _kinds(r.maker, name) for r in takers)
        if not (owner or is_shared) and len({r.maker for r in takers}) > 1:
            names = " and ".join(f"{r.maker.name}.{name}" for r in takers)
            raise InputError(f"--param {name} is ambiguous: write {names}")
        for recipe in takers:
            if name in recipe.texts:
                raise InputError(f"--param gives {name!r} to {recipe} twice")
            recipe.texts[name] = text
    return recipes


def configured(plugin: Any, params: Sequence[str] | None) -> Any:
    """One plugin with these parameters, where there is no input."""
    return assign([plugin], params)[0].make()


def _kinds(maker: type, name: str) -> set[Any]:
    """The types that a field is declared to take, without their arguments."""
    try:
        hint = typing.get_type_hints(maker)[name]
    except (NameError, TypeError):  # Its types are imported for the type checker alone.
        return {Any}
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    options = typing.get_args(hint) if is_union else [hint]
    return {typing.get_origin(option) or option for option in options}


def _with_paths_as_text(value: Any, text: str, data: FileData | None) -> Any:
    """Among paths, one that looks like a number, as the class 7 does, is a path too."""
    if not (isinstance(value, list) and str in map(type, value)):
        return value
    paths = values.value(text, data, as_text=True)
    if set(map(type, paths)) != {str}:
        raise InputError(f"each of a tree's paths must be text, got {paths!r:.60}")
    return paths


def _converted(text: str, kinds: set[Any], data: FileData | None) -> Any:
    if types.NoneType in kinds and values.scalar(text) is None:
        return None
    kinds = kinds - {types.NoneType}
    if kinds == {str}:
        return text
    value = values.value(text, data)
    if Tree in kinds:
        return as_tree(_with_paths_as_text(value, text, data), data)
    if kinds <= _SCALARS.keys():
        if type(value) in kinds:
            return value
        if type(value) is int and float in kinds:
            return float(value)
        wanted = " or ".join(words for kind, words in _SCALARS.items() if kind in kinds)
        raise InputError(f"expected {wanted}, got {text!r:.60}")
    if kinds == {np.ndarray}:
        return np.atleast_1d(value)
    if kinds <= {tuple, list, Sequence}:
        items = value if isinstance(value, list) else np.atleast_1d(value).tolist()
        return items if list in kinds else tuple(items)
    return value
