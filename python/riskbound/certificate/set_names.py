"""Sets as lists of their classes' names."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from riskbound.contracts import Schema
from riskbound.data.token_batches import is_of_sequences
from riskbound.errors import InputError
from riskbound.support import arrays
from riskbound.support.arrays import Mask
from riskbound.support.names import Name


def check_has_names(schema: Schema, attention_mask: Any) -> None:
    """Refuse a task whose sets are not rows of classes, and a mask where there are no tokens."""
    if not (schema.task.sets_are_classes or is_of_sequences(schema)):
        raise InputError(
            "sets of names need scores (n, K), or (n, T, K) for tokens, but the task is "
            f"{schema.task.name}"
        )
    if attention_mask is not None and not (is_of_sequences(schema) or schema.is_ragged):
        raise InputError(
            "attention_mask is for sequences of tokens, but this certificate was calibrated on "
            "rows; pass only the rows that you want, as in logits[attention_mask == 1]"
        )


def named(
    sets: Any, schema: Schema, names: Sequence[Name] | None, attention_mask: Any
) -> list[Any]:
    """The names in the sets of one example, or of each of an array or a list of them."""
    sets = sets if isinstance(sets, list) else np.asarray(sets)
    if isinstance(sets, np.ndarray) and sets.ndim == schema.ndim - 1:
        return _of_example(sets, schema, names, attention_mask, None)
    masks = [None for _ in sets] if attention_mask is None else attention_mask
    if arrays.is_tensor(masks):
        masks = arrays.to_array(masks, "attention_mask")
    if len(masks) != len(sets):
        raise InputError(
            f"attention_mask has {len(masks)} rows, but there are {len(sets)} sequences"
        )
    return [
        _of_example(its_sets, schema, names, mask, example)
        for example, (its_sets, mask) in enumerate(zip(sets, masks, strict=True))
    ]


def _of_example(
    sets: Mask, schema: Schema, names: Sequence[Name] | None, mask: Any, example: int | None
) -> list[Any]:
    if not is_of_sequences(schema):
        return _names_in(
            sets if mask is None else sets & _attended(mask, len(sets), example), names
        )
    tokens = sets.T if schema.class_axis == 1 else sets
    if mask is not None:
        tokens = tokens[_attended(mask, len(tokens), example)]
    return [_names_in(token, names) for token in tokens]


def _names_in(row: Mask, names: Sequence[Name] | None) -> list[Any]:
    positions: list[int] = np.flatnonzero(row).tolist()
    return [names[at] for at in positions] if names else positions


def _attended(mask: Any, length: int, example: int | None) -> Mask:
    values = arrays.to_numeric(mask, "attention_mask")
    if values.shape != (length,):
        raise InputError(
            f"attention_mask has the shape {values.shape} here, but there are {length} tokens",
            example,
        )
    is_attended: Mask = values == 1
    if not (is_attended | (values == 0)).all():
        raise InputError(
            "attention_mask must hold 1 for a token and 0 for padding. For the tokens that have "
            "a label, pass labels != -100",
            example,
        )
    return is_attended
