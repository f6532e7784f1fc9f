"""A certificate in plain words."""

from riskbound.certificate.contents import Contents, Result
from riskbound.support.names import listed

_GROUPS_SHOWN = 20
"""With more groups than this, the printed certificate would not fit a screen."""


def rule(contents: Contents) -> str:
    """How to make a set."""
    if contents.grouping:
        name = contents.family and contents.family.record.name
        return f"use the family {name!r} with each {contents.grouping}'s own λ"
    return _rule_at(contents, contents.results[0].lam)


def _rule_at(contents: Contents, lam: float) -> str:
    return contents.family.plugin().rule(lam) if contents.family else f"use λ = {lam!r}"


def guarantee(contents: Contents) -> str:
    """What is promised, and under which assumption."""
    limits = zip(contents.risks, contents.max_risks, strict=True)
    claim = " and ".join(f"the {name} is at most {risk:.12g}" for name, risk in limits)
    is_on_average = contents.bound.guarantee == "on-average"
    if is_on_average:
        chance = "on average over calibration sets"
    else:
        chance = f"with probability at least {1 - contents.delta:.15g} over the calibration set"
    if contents.grouping and is_on_average:
        claim += f" in each {contents.grouping}"
    elif contents.grouping:
        claim += f" in every {contents.grouping} at once"
    promise = f"{chance}, {claim}, on new examples drawn independently from the same distribution"
    if contents.bound.guarantee == "asymptotic":
        return f"{promise}. This is asymptotic only: at any given n it can fail more often"
    return promise


def summary(contents: Contents) -> str:
    """The rule, the guarantee and the evidence."""
    lines = [f"Rule:       {rule(contents)}.", f"Guarantee:  {guarantee(contents)}."]
    if contents.schema is not None:
        lines.append(f"Data:       {contents.schema.task.describe(contents.schema)}.")
    lines.append(f"Method:     {_method(contents)}.")
    if contents.grouping:
        lines += _groups(contents)
    else:
        lines.append(f"Evidence:   {_evidence(contents.results[0])}.")
    return "\n".join(lines)


def _method(contents: Contents) -> str:
    used = sum(result.n for result in contents.results)
    examples = f"{used:,} examples"
    if used < contents.examples:
        examples += f" of {contents.examples:,} given ({contents.examples - used:,} left out)"
    seed = "" if contents.seed is None else f", seed {contents.seed}"
    return f"{contents.method}, {contents.bound.name} bound{seed}, on {examples}"


def _groups(contents: Contents) -> list[str]:
    lines = []
    for result in contents.results[:_GROUPS_SHOWN]:
        safe_end = "the full set" if result.lam > 0 else "the empty set"
        sets = _rule_at(contents, result.lam) if result.certified else safe_end
        lines.append(f"  {result.group!r}: {sets}; {_evidence(result)}.")
    if len(contents.results) > _GROUPS_SHOWN:
        lines.append(f"  … and {len(contents.results) - _GROUPS_SHOWN:,} more.")
    small = [result.group for result in contents.results if not result.certified]
    if small:
        names = listed(small, most=_GROUPS_SHOWN)
        lines.append(f"Too small to certify, so given the safe end, where the loss is 0: {names}.")
    return lines


def _evidence(result: Result) -> str:
    if not result.certified:
        return f"n = {result.n:,}, too small to certify"
    risks = " and ".join(f"{evidence.risk:.6g}" for evidence in result.evidence)
    bounds = " and ".join(f"{evidence.upper_bound:.6g}" for evidence in result.evidence)
    return f"λ = {result.lam!r}, n = {result.n:,}, risk {risks}, upper bound {bounds}"
