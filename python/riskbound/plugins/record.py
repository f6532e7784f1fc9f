"""A plugin as a file holds it, and making the plugin again from that."""

import dataclasses
import math
import warnings
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from riskbound.contracts import Plugin
from riskbound.contracts.plugin import generations_up
from riskbound.errors import CertificateError, PluginError
from riskbound.plugins.anatomy import attributes_of, fingerprint
from riskbound.plugins.behaviour import Behaviour
from riskbound.plugins.definitions import is_built_in
from riskbound.plugins.encoding import decode, encode, without_scalar_types
from riskbound.plugins.lookup import make
from riskbound.plugins.registry import Entry, registry
from riskbound.plugins.state import (
    drop_state,
    essential_state,
    identity_of,
    private_copy,
    set_state,
    state_of,
)

P = TypeVar("P", bound=Plugin)

_OPTIONAL_METHODS = ("weights", "steps", "label_levels")
"""A plugin that does not define one of these is free to keep data under its name."""


class Record(NamedTuple):
    """Every attribute of the plugin is in `parameters`, `state` or `digests`. None is dropped."""

    name: str
    parameters: dict[str, Any] | None
    """The constructor's encoded arguments. If None, only the user can supply the object."""
    state: dict[str, Any]
    """The other attributes that can be encoded, such as what a `fit` method has set."""
    digests: dict[str, str]
    """A fingerprint of each attribute that cannot be, by which the right object is recognised."""
    distribution: str | None
    version: str | None
    complete: bool = True
    """False for a record that began in format 1, which held the parameters and nothing else."""
    behaviour: Behaviour | None = None
    """What it did on made-up examples, by which a change outside its state is noticed."""


def record_of(plugin: Plugin) -> Record:
    """Encode a plugin's state, and find out where it came from."""
    state, digests = {}, {}
    for name, value in essential_state(plugin).items():
        try:
            state[name] = encode(value)
        except (TypeError, RecursionError):
            digests[name] = fingerprint(value, with_code=False).digest
    rivals = registry().entries.get((plugin.kind, plugin.name), [])
    entry = next((entry for entry in rivals if _is_on_offer(plugin, entry)), None)
    fields = constructor_fields(type(plugin))
    parameters: dict[str, Any] | None = None
    if entry is None and rivals:
        pass  # Something else has this name, so loading by name would give the wrong thing.
    elif fields is not None and state.keys() >= set(fields):
        parameters = {name: state.pop(name) for name in fields}
    elif entry is not None and not isinstance(entry.plugin, type):
        parameters = {}  # The registered object itself will be used.
    if entry is None:
        return Record(plugin.name, parameters, state, digests, None, None)
    return Record(plugin.name, parameters, state, digests, entry.distribution, entry.version)


def _is_on_offer(plugin: Plugin, entry: Entry) -> bool:
    if isinstance(entry.plugin, type):
        return entry.plugin is type(plugin)
    return identity_of(entry.plugin) == identity_of(plugin)


def constructor_fields(cls: type) -> list[str] | None:
    """The names of the constructor's arguments, if they are known to be attributes too."""
    made_by = next(ancestor for ancestor in cls.__mro__ if "__init__" in vars(ancestor))
    if made_by is object:
        return []
    if "__dataclass_fields__" not in vars(made_by):
        return None
    return [field.name for field in dataclasses.fields(made_by) if field.init]


def from_registry(kind: str, record: Record) -> Any:
    """The plugin that was recorded, made from the installed or registered one of its name."""
    source = f" from {record.distribution} {record.version}" if record.distribution else ""
    needs = f"the certificate needs the {kind} {record.name!r}{source}"
    fix = f"pass the object to rb.load(path, {kind}=...)"
    if record.parameters is None:
        raise CertificateError(f"{needs}, which could not be saved by name; {fix}")
    try:
        entry = registry().find(kind, record.name)
        if record.distribution and entry.distribution not in (None, record.distribution):
            raise PluginError(f"the one installed is from {entry.source}.")
        plugin = entry.plugin
        if isinstance(plugin, type):
            plugin = make(plugin, {name: decode(item) for name, item in record.parameters.items()})
    except Exception as error:  # A plugin's constructor may raise anything.
        raise CertificateError(f"{needs}: {error} Install it, or {fix}") from None
    try:
        plugin = restored(plugin, record, is_made_from_record=isinstance(entry.plugin, type))
    except (ValueError, TypeError, OverflowError, AttributeError) as error:
        raise CertificateError(f"{needs}, but {error}; {fix}") from None
    is_third_party = record.distribution not in (None, "riskbound")
    if is_third_party and entry.version not in (None, record.version):
        warnings.warn(f"{needs}, but version {entry.version} is installed", stacklevel=2)
    return plugin


def restored(plugin: P, record: Record, *, is_made_from_record: bool = False) -> P:
    """A copy of the plugin with the recorded state, unless it is plainly another plugin."""
    if not is_made_from_record:
        _check_name_and_parameters(plugin, record)
    state = state_of(plugin)
    for name, digest in record.digests.items():
        if name not in state or fingerprint(state[name], with_code=False).digest != digest:
            raise CertificateError(
                f"the attribute {name!r} of {plugin} is not what it was at calibration, "
                "and could not be saved"
            )
    values = dict(record.state)
    if record.complete and not is_built_in(type(plugin)):
        # The parameters were recorded after `__post_init__`, which has now had a second go at them.
        values |= record.parameters or {}
    for name in values:
        # A file must not get round the constructor's checks by giving a parameter twice.
        is_repeated = name in record.state and name in (record.parameters or ())
        if is_repeated or (name not in state and _is_code(type(plugin), name)):
            raise CertificateError(f"{name!r} is not part of the state of {plugin}")
    copy = private_copy(plugin)
    if record.complete:
        drop_state(copy, _gained_since(plugin, record, is_made_from_record=is_made_from_record))
    set_state(copy, {name: decode(item) for name, item in values.items()})
    return copy


def _is_code(cls: type, name: str) -> bool:
    """Whether a value under this name would replace a method, which no file may do."""
    if name in _OPTIONAL_METHODS and generations_up(cls, name) == math.inf:
        return False
    return name.startswith("__") or callable(getattr(cls, name, None))


def _gained_since(plugin: Plugin, record: Record, *, is_made_from_record: bool) -> set[str]:
    """The attributes that the plugin did not have at calibration, such as a later `fit` sets."""
    recorded = {*(record.parameters or ()), *record.state, *record.digests}
    gained = attributes_of(plugin).keys() - recorded
    if not is_made_from_record:
        return gained
    # A newer version's constructor may set more, and need it. Only its caches could be stale.
    cls = type(plugin)
    return {name for name in gained if isinstance(getattr(cls, name, None), cached_property)}


def _check_name_and_parameters(plugin: Plugin, record: Record) -> None:
    saved, given = record.parameters, record_of(plugin).parameters
    differ = saved and given and saved not in (given, without_scalar_types(given))
    if plugin.name != record.name or differ:
        raise CertificateError(
            f"it was calibrated with the {plugin.kind} {record.name!r} and the parameters "
            f"{saved!r:.200}, not {plugin.name!r} with {given!r:.200}"
        )
