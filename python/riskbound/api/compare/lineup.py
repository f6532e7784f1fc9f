"""The `families=` argument: which families are compared, and under which labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from riskbound.contracts import Family, Loss
from riskbound.errors import InputError
from riskbound.plugins import as_family, as_task, registry, shared_tasks

_LONGEST_LABEL = 60
"""A longer one, such as that of a family with fitted numbers, would crowd out the table."""


def given_families(families: Any) -> dict[str, Family]:
    """The user's families by label."""
    if isinstance(families, Mapping):
        for label in families:
            if not isinstance(label, str):
                raise InputError(f"the keys of families are labels, so text; got {label!r}")
        lineup = {label: as_family(family) for label, family in families.items()}
    elif isinstance(families, Sequence) and not isinstance(families, str):
        lineup = _labelled(list(map(as_family, families)))
    else:
        raise InputError(
            f"families must be a list of names or objects, or a dict by label; got {families!r}"
        )
    if not lineup:
        raise InputError("families is empty; name at least one, or leave it out to try all")
    return lineup


def _labelled(families: Sequence[Family]) -> dict[str, Family]:
    """Each goes by its name or, where several share that, by its parameters."""
    uses = Counter(family.name for family in families)
    lineup: dict[str, Family] = {}
    for position, family in enumerate(families, start=1):
        label = family.name
        has_own_repr = type(family).__repr__ is not object.__repr__
        if uses[label] > 1 and has_own_repr and len(repr(family)) <= _LONGEST_LABEL:
            label = repr(family)
        while label in lineup:
            label = f"{label} ({position})"
        lineup[label] = family
    return lineup


def registered_families(losses: Sequence[Loss]) -> dict[str, Family]:
    """Those that need no parameters and go with these losses.

    The tasks' plain families come first, as the first to take the data settles what they mean.
    """
    lineup = {}
    for name in dict.fromkeys([*plain_families(), *registry().names(Family.kind)]):
        try:
            family = as_family(name)
            shared_tasks(losses, family)  # It raises if they do not go together.
        except InputError:
            continue
        lineup[name] = family
    if not lineup:
        names = " and ".join(map(str, losses))
        raise InputError(f"no family without parameters goes with {names}; pass families=")
    return lineup


def plain_families() -> list[str]:
    """The simplest family of each task, in the tasks' order of preference."""
    return [as_task(name).plain_family(None) for name in registry().task_names]
