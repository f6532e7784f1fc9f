"""The names of the calibrated columns, by which a dict is read and SQL is written."""

from typing import Any, NamedTuple

from riskbound.contracts import Schema
from riskbound.data import frames
from riskbound.data.naming import only_count_up


class Headers(NamedTuple):
    """What the arguments that were single columns were called. The schema names the others."""

    score: str | None = None
    label: str | None = None
    group: str | None = None

    @classmethod
    def of(cls, outputs: Any, labels: Any, groups: Any) -> "Headers":
        return cls(_header_of(outputs), _header_of(labels), _header_of(groups))

    def of_scores(self, schema: Schema) -> tuple[str, ...]:
        """The outputs' headers in the calibrated order, or none if they are not known."""
        if schema.columns:
            return schema.columns
        if schema.width is None:
            return (self.score,) if self.score else ()
        return tuple(map(str, schema.classes or ()))

    def of_labels(self, schema: Schema) -> tuple[str, ...]:
        return schema.label_columns or ((self.label,) if self.label else ())


def _header_of(column: Any) -> str | None:
    """The name of a series, or of a frame's only column. An HDF5 array's name is no header."""
    if type(column).__name__ == "Series":
        return column.name if isinstance(column.name, str) and column.name else None
    headers = frames.headers_of(column, "an argument") or ()
    return headers[0] if len(headers) == 1 and not only_count_up(headers) else None
