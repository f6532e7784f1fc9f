"""A plugin as it was when it was certified."""

from typing import Generic, TypeVar

from riskbound.contracts import Plugin
from riskbound.plugins.record import Record, from_registry, record_of, restored
from riskbound.plugins.state import identity_of, private_copy

P = TypeVar("P", bound=Plugin)


class Snapshot(Generic[P]):
    """The one copy that predicts, is saved and decides equality.

    It starts from the plugin or from its record, and makes the other when that is needed. The
    plugin that it holds is never handed out or run, so nothing can change it.
    """

    def __init__(self, kind: str, plugin: P | None, record: Record | None) -> None:
        self.kind = kind
        self._plugin, self._record = plugin, record
        self._is_from_file_alone = plugin is None

    @classmethod
    def of(cls, plugin: P) -> "Snapshot[P]":
        """Take a snapshot of the plugin as it is now."""
        return cls(plugin.kind, private_copy(plugin), None)

    def with_object(self, plugin: P) -> "Snapshot[P]":
        """A saved snapshot, with the user's object in place of one from the registry."""
        return Snapshot(self.kind, restored(plugin, self.record), self.record)

    @property
    def record(self) -> Record:
        """What a file holds."""
        if self._record is None:
            self._record = record_of(self._original())
        return self._record

    def plugin(self) -> P:
        """A new copy to work with. It is a `CertificateError` if the plugin is not installed."""
        return private_copy(self._original())

    def _original(self) -> P:
        if self._plugin is None:
            self._plugin = from_registry(self.kind, self.record)
        return self._plugin

    def is_same_as(self, other: "Snapshot[P]") -> bool:
        """Whether both are known to behave alike. What cannot be compared is not assumed equal."""
        if self is other:
            return True
        if self.record != other.record:
            return False
        if self._is_from_file_alone or other._is_from_file_alone:
            return True  # A file says no more than its record does.
        identity = identity_of(self._original())
        return identity.is_complete and identity == identity_of(other._original())
