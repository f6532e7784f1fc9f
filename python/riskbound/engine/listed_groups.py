"""The groups of the anytime bound, which are listed in advance.

Otherwise each group that appeared later would get a share of δ that the earlier ones had spent.
"""

from riskbound.bounds import Anytime, Bound
from riskbound.data.groups import Grouping
from riskbound.errors import InputError
from riskbound.support.names import NameIndex


def with_listed_groups(grouping: Grouping | None, bound: Bound) -> Grouping | None:
    """The grouping, followed by the listed groups that have no example yet."""
    if not isinstance(bound, Anytime):
        return grouping
    if grouping is None or grouping.kind == "class":
        if bound.groups is not None:
            raise InputError(
                "the bound lists groups, so pass each example's with groups=. With none, or with "
                "groups='class', pass plain bound='anytime'"
            )
        return grouping
    if bound.groups is None:
        raise InputError(
            "the anytime bound needs all the groups in advance, so that δ is shared among the same "
            "ones each time: pass bound=rb.bounds.Anytime(groups=[...])"
        )
    positions = NameIndex(bound.groups).positions(grouping.names)
    if (positions < 0).any():
        unknown = grouping.names[int(positions.argmin())]
        raise InputError(f"the group {unknown!r} is not among those that the bound lists")
    return Grouping("group", NameIndex(grouping.names).extended(bound.groups).known)
