"""Holding the classes of new items, such as a detector's boxes, to those that have a λ̂.

An item of any other class gets the safe end. That is right for a class that the user left out, but
with other spellings or numbers every item would get it, or another class's λ̂.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from riskbound.certificate.contents import Result
from riskbound.contracts import Items, Task
from riskbound.errors import InputError
from riskbound.support.names import Name, NameIndex, listed

_FEWEST_EXAMPLES = 8
"""Fewer examples than this may lack any class."""

_FEWEST_EXPECTED = 6
"""A class that should be in so many of the examples is in none less than once in 400 batches."""


def check_item_classes(
    task: Task, items: Items, results: Sequence[Result], calibrated_examples: int
) -> None:
    """Refuse items whose classes are plainly the certified ones, written in another way."""
    assert items.classes is not None
    names = items.classes.names
    certified: list[Any] = [result.group for result in results]
    positions = NameIndex(certified).positions(names).tolist()
    if min(positions, default=0) >= 0:
        return
    absent = [result for at, result in enumerate(results) if at not in positions]
    examples = np.count_nonzero(np.diff(items.offsets))
    missed = [
        result.group
        for result in absent
        if examples >= _FEWEST_EXAMPLES
        and examples * result.n >= _FEWEST_EXPECTED * calibrated_examples
    ]
    if _are_respelled(names, [result.group for result in absent]):
        fix = "Spell them as at calibration"
    elif missed and _are_shifted(names, certified):
        fix = "Number them as at calibration: torchvision and COCO count from 1, and YOLO from 0"
    elif missed and len(absent) == len(results):
        fix = "Name or number them as at calibration"
    else:
        return
    raise InputError(
        f"the {task.elements} have the classes {listed(sorted(names))}, but the certificate has a "
        f"λ for each of {listed(certified)}. {fix}. If they really are other classes, they have no "
        "guarantee, so leave them out"
    )


def _are_respelled(names: Sequence[Name], absent: Sequence[Any]) -> bool:
    """Whether a class that does not occur is there in another case, or with other separators."""
    present, wanted = (
        {"".join(filter(str.isalnum, name.casefold())) for name in each if isinstance(name, str)}
        for each in (names, absent)
    )
    return bool(present & wanted)


def _are_shifted(names: Sequence[Any], certified: Sequence[Any]) -> bool:
    """Whether all the classes are certified ones once they are counted from one more, or less."""
    if not all(isinstance(name, int) for name in names):
        return False
    return any({name + shift for name in names} <= set(certified) for shift in (1, -1))
