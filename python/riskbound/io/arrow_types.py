"""Exchanging one of Arrow's types for another, however deep in a column it lies."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa


def with_types(schema: Any, replacements: Mapping[Any, Any]) -> Any:
    """The schema with these types replaced, also inside lists, structs and dictionaries."""

    def new_field(field: Any) -> Any:
        return field.with_type(new_type(field.type))

    def new_type(kind: Any) -> Any:
        if pa.types.is_struct(kind):
            return pa.struct(map(new_field, kind))
        if pa.types.is_list(kind):
            return pa.list_(new_field(kind.value_field))
        if pa.types.is_large_list(kind):
            return pa.large_list(new_field(kind.value_field))
        if pa.types.is_fixed_size_list(kind):
            return pa.list_(new_field(kind.value_field), kind.list_size)
        if pa.types.is_dictionary(kind):
            return pa.dictionary(kind.index_type, new_type(kind.value_type), kind.ordered)
        # An extension type may have no hash, so it cannot be looked up.
        return next((new for old, new in replacements.items() if kind == old), kind)

    return pa.schema(map(new_field, schema))
