"""What a certificate holds."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from riskbound import _core, parameters
from riskbound.bounds import Bound
from riskbound.contracts import Plugin
from riskbound.data.labels import Name
from riskbound.data.layout import Layout
from riskbound.errors import CertificateError, PluginError
from riskbound.plugins import make, registry

P = TypeVar("P", bound=Plugin)


class Record(NamedTuple):
    """A plugin as a file names it. Without `parameters`, only the user can supply it again."""

    name: str
    parameters: dict[str, Any] | None
    distribution: str | None
    version: str | None

    @classmethod
    def of(cls, plugin: Plugin) -> "Record":
        entries = registry().entries.get((plugin.kind, plugin.name), [])
        entry = next((entry for entry in entries if entry.made(plugin)), None)
        values: dict[str, Any] | None
        try:
            values = parameters.of(plugin)
        except TypeError:
            values = {} if entry and entry.plugin is plugin else None
        if entry is None:
            # If something else has this name, loading by name would give the wrong thing.
            return cls(plugin.name, None if entries else values, None, None)
        return cls(plugin.name, values, entry.distribution, entry.version)


class Reference(Generic[P]):
    """A plugin or its record, whichever is at hand; the other is made when it is needed."""

    def __init__(self, kind: str, *, plugin: P | None = None, record: Record | None = None) -> None:
        self.kind, self._plugin, self._record = kind, plugin, record

    @property
    def record(self) -> Record:
        if self._record is None:
            self._record = Record.of(self.plugin)
        return self._record

    @property
    def plugin(self) -> P:
        if self._plugin is None:
            self._plugin = self._from_registry()
        return self._plugin

    def _from_registry(self) -> Any:
        name, values, distribution, version = self.record
        source = f" from {distribution} {version}" if distribution else ""
        needs = f"the certificate needs the {self.kind} {name!r}{source}"
        fix = f"pass the object to rb.load(path, {self.kind}=...)"
        if values is None:
            raise CertificateError(f"{needs}, which could not be saved by name; {fix}")
        try:
            entry = registry().find(self.kind, name)
            if distribution and entry.distribution not in (None, distribution):
                raise PluginError(f"the one installed is from {entry.source}.")
            plugin = entry.plugin
            if isinstance(plugin, type):
                plugin = make(plugin, {key: parameters.decode(values[key]) for key in values})
            elif Record.of(plugin).parameters != values:
                raise PluginError("the one registered has other parameters.")
        except Exception as error:  # A plugin's constructor may raise anything.
            raise CertificateError(f"{needs}: {error} Install it, or {fix}") from None
        if distribution not in (None, "riskbound") and entry.version not in (None, version):
            warnings.warn(f"{needs}, but version {entry.version} is installed", stacklevel=2)
        return plugin


class Evidence:
    """The mean loss at λ̂ and its bound, which is worked out only if someone asks."""

    def __init__(self, risk: float, bound: float | Callable[[], float]) -> None:
        self.risk, self._bound = risk, bound

    @cached_property
    def upper_bound(self) -> float:
        self._bound = self._bound() if callable(self._bound) else self._bound
        return self._bound


class Result(NamedTuple):
    """λ̂ for all examples or for one group, with the evidence for each risk."""

    lam: float
    n: int
    evidence: tuple[Evidence, ...]
    certified: bool = True
    """False for a group so small that it was given the safe end, where the loss is 0."""


@dataclass(frozen=True)
class Contents:
    """A certificate made from a table of losses has no family, losses or layout."""

    family: Reference[Any] | None
    losses: tuple[Reference[Any], ...]
    layout: Layout | None
    max_risks: tuple[float, ...]
    delta: float
    bound: Bound
    method: str
    seed: int | None
    examples: int
    """All that were given, including those that were not used."""
    grouping: Literal["group", "class"] | None
    results: dict[Name | None, Result]
    version: str = _core.VERSION
    columns: tuple[str, ...] | None = None
    """The headers of the outputs, if they came from a table in a file."""
    risks: tuple[str, ...] = ("expected loss",)
    """Each risk in words, kept so that printing needs no loss."""
    upper: float | None = None
    """The largest possible loss, where there is no loss to ask: for a table of losses."""
