"""A certificate in plain words."""

from riskbound.certificate.contents import Contents, Result
from riskbound.data.layout import Layout

_GROUPS_SHOWN = 20


def rule(contents: Contents) -> str:
    """How to make a set."""
    if contents.grouping:
        name = contents.family and contents.family.record.name
        return f"use the family {name!r} with each {contents.grouping}'s own λ"
    return _rule_at(contents, contents.results[None].lam)


def _rule_at(contents: Contents, lam: float) -> str:
    return contents.family.plugin.rule(lam) if contents.family else f"use λ = {lam!r}"


def guarantee(contents: Contents) -> str:
    """What is promised, and under which assumption."""
    limits = zip(contents.risks, contents.max_risks, strict=True)
    claim = " and ".join(f"the {name} is at most {risk:.12g}" for name, risk in limits)
    kind, grouping = contents.bound.guarantee, contents.grouping
    if kind == "on-average":
        chance, scope = "on average over calibration sets", f" in each {grouping}"
    else:
        chance = f"with probability at least {1 - contents.delta:.15g} over the calibration set"
        scope = f" in every {grouping} at once"
    caveat = ". This is asymptotic only: at any given n it can fail more often"
    return (
        f"{chance}, {claim}{scope if grouping else ''}, on new examples drawn independently from "
        f"the same distribution{caveat if kind == 'asymptotic' else ''}"
    )


def summary(contents: Contents) -> str:
    """The rule, the guarantee and the evidence."""
    used = sum(result.n for result in contents.results.values())
    counted = f"{used:,} examples"
    if used < contents.examples:
        counted += f" of {contents.examples:,} given ({contents.examples - used:,} left out)"
    seed = "" if contents.seed is None else f", seed {contents.seed}"
    lines = [
        f"Rule:       {rule(contents)}.",
        f"Guarantee:  {guarantee(contents)}.",
        f"Method:     {contents.method}, {contents.bound.name} bound{seed}, on {counted}.",
    ]
    if contents.layout:
        lines.insert(2, f"Data:       {_data(contents.layout)}.")
    if not contents.grouping:
        return "\n".join([*lines, f"Evidence:   {_evidence(contents.results[None])}."])
    for group, result in list(contents.results.items())[:_GROUPS_SHOWN]:
        safe_end = "the full set" if result.lam > 0 else "the empty set"
        sets = _rule_at(contents, result.lam) if result.certified else safe_end
        lines.append(f"  {group!r}: {sets}; {_evidence(result)}.")
    if len(contents.results) > _GROUPS_SHOWN:
        lines.append(f"  … and {len(contents.results) - _GROUPS_SHOWN:,} more.")
    if small := [group for group, result in contents.results.items() if not result.certified]:
        shown = ", ".join(map(repr, small[:_GROUPS_SHOWN])) + ", …" * (len(small) > _GROUPS_SHOWN)
        lines.append(f"Too small to certify, so given the safe end, where the loss is 0: {shown}.")
    return "\n".join(lines)


def _data(layout: Layout) -> str:
    """How the arrays were read, which their shapes decided."""
    if layout.width is None:
        return layout.task
    described = f"{layout.task}, {layout.width:,} columns"
    if layout.width == 2 and layout.task in ("multiclass", "multilabel"):
        described += " that both count (for the positive class alone, pass only its column)"
    return described


def _evidence(result: Result) -> str:
    if not result.certified:
        return f"n = {result.n:,}, too small to certify"
    risks = " and ".join(f"{evidence.risk:.6g}" for evidence in result.evidence)
    bounds = " and ".join(f"{evidence.upper_bound:.6g}" for evidence in result.evidence)
    return f"λ = {result.lam!r}, n = {result.n:,}, risk {risks}, upper bound {bounds}"
