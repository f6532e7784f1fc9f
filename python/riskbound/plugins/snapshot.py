"""A plugin as it was when it was certified."""

import copy
from collections.abc import Iterable
from typing import Generic, TypeVar

from riskbound.contracts import Plugin, Schema
from riskbound.errors import PluginError
from riskbound.plugins.behaviour import Behaviour, change_in, observe, runs_foreign_code
from riskbound.plugins.record import Record, from_registry, record_of, restored
from riskbound.plugins.state import identity_of, private_copy

P = TypeVar("P", bound=Plugin)


class Snapshot(Generic[P]):
    """The one copy that predicts, is saved and decides equality.

    It starts from the plugin or from its record, and makes the other when that is needed. Neither
    is ever handed out, and the plugin is never run, so nothing can change them.
    """

    def __init__(self, kind: str, plugin: P | None, record: Record | None) -> None:
        self.kind = kind
        self._plugin, self._record = plugin, record
        self._is_from_file_alone = plugin is None
        self._behaviour: Behaviour | None = None if record is None else record.behaviour
        self._copy_to_check: P | None = None

    @classmethod
    def of(
        cls, plugin: P, schema: Schema | None = None, lams: Iterable[float] = ()
    ) -> "Snapshot[P]":
        """Take a snapshot of the plugin as it is now.

        With the `schema` of its data, and a family's λ̂, it also records what the plugin does.
        """
        snapshot = cls(plugin.kind, private_copy(plugin), None)
        if schema is not None and runs_foreign_code(plugin):
            snapshot._behaviour = observe(snapshot.plugin(), schema, list(lams))
        return snapshot

    def with_object(self, plugin: P) -> "Snapshot[P]":
        """A saved snapshot, with the user's object in place of one from the registry."""
        record = self._own_record()
        return Snapshot(self.kind, restored(plugin, record), record)

    @property
    def name(self) -> str:
        """The plugin's name, which is known even if it is not installed."""
        return self._own_record().name

    @property
    def record(self) -> Record:
        """A copy of what a file holds."""
        return copy.deepcopy(self._own_record())

    def _own_record(self) -> Record:
        if self._record is None:
            self._record = record_of(self._original())._replace(behaviour=self._behaviour)
        return self._record

    def plugin(self) -> P:
        """A new copy to work with. It is a `CertificateError` if the plugin is not installed."""
        return private_copy(self._original())

    def _original(self) -> P:
        if self._plugin is None:
            self._plugin = from_registry(self.kind, self._own_record())
        return self._plugin

    def check_unchanged(self) -> None:
        """Refuse to go on if something that no copy can hold has changed what the plugin does."""
        if self._behaviour is None:
            return
        if self._copy_to_check is None:
            self._copy_to_check = self.plugin()
        change = change_in(self._copy_to_check, self._behaviour)
        if change is not None:
            raise PluginError(f"{change}. Undo the change, or calibrate again")

    def is_same_as(self, other: "Snapshot[P]") -> bool:
        """Whether both are known to behave alike. What cannot be compared is not assumed equal."""
        if self is other:
            return True
        if self._own_record() != other._own_record():
            return False
        if self._is_from_file_alone or other._is_from_file_alone:
            return True  # A file says no more than its record does.
        identity = identity_of(self._original())
        return identity.is_complete and identity == identity_of(other._original())
