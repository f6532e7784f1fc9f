"""Lists that are well formed, but most likely not what the user takes them for."""

import numpy as np

from riskbound.data.columns import Column
from riskbound.errors import InputError

_FEWEST_BATCHES = 3
"""Of two examples, the second is often the shorter by chance."""


def check_not_batches(outputs: Column) -> None:
    """Refuse a list of equal arrays and a shorter last one, which an inference loop leaves."""
    examples = outputs.data
    if not isinstance(examples, list | tuple) or len(examples) < _FEWEST_BATCHES:
        return
    usual, last = outputs.shape[1:], tuple(getattr(examples[-1], "shape", ()))
    if not (last and usual and 0 < last[0] < usual[0] and last[1:] == usual[1:]):
        return
    if all(tuple(np.shape(example)) == usual for example in examples[:-1]):
        raise InputError(
            f"the outputs look like {len(examples)} batches of {usual[0]}, the last of {last[0]}, "
            "and each batch would count as one example. Concatenate them, and the labels, with "
            "np.concatenate(...), or give them one by one to a Calibrator. If each array really "
            "is one example, move the last one to the front, in both lists"
        )
