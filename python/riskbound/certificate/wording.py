"""A certificate in plain words, for someone who has not read the docs."""

import json
import math
import re
import sys

from riskbound.bounds import Anytime
from riskbound.certificate.contents import Candidates, Contents, Evidence, Result, Survey
from riskbound.certificate.provenance import FileRecord, Provenance
from riskbound.contracts import Schema, Task
from riskbound.data.token_batches import is_of_sequences
from riskbound.data.weights import Weighting
from riskbound.losses import Miscoverage, QualityDrop
from riskbound.support.names import listed
from riskbound.support.padding import PADDING
from riskbound.support.words import percent, plural, printable
from riskbound.tasks.intervals import has_row_of_values

_GROUPS_SHOWN = 20
"""With more groups than this, the printed certificate would not fit a screen."""

_FILES_SHOWN = 4
"""Enough for scores, labels and a file of parameters. The saved form has the rest."""

_LONGEST_NOTES = 400
"""The notes may be a whole configuration, of which so many characters are printed."""

_HASH_DIGITS_SHOWN = 12

_HEADING_WIDTH = 12

_NEARLY_ALL = 0.8
"""Sets that keep this share of all elements tell the user little."""


def rule(contents: Contents) -> str:
    """How to make a set."""
    if contents.candidates is not None:
        return _choice(contents.candidates)
    if contents.grouping:
        name = contents.family and contents.family.name
        return f"use the family {name!r} with each {contents.grouping}'s own λ"
    return rule_at(contents, contents.results[0].lam)


def _choice(candidates: Candidates) -> str:
    best = f"use candidate {candidates.best_index}, which is {candidates.best_in_words()}"
    safe, count = int(candidates.is_safe.sum()), len(candidates.is_safe)
    if safe == 1:
        return f"{best}; it is the only safe one of {count:,}"
    return f"{best}; or any other of the {safe:,} that are safe, out of {count:,}"


def rule_at(contents: Contents, lam: float) -> str:
    if contents.family is None or contents.schema is None:
        return f"use λ = {lam!r}"
    words = contents.family.plugin().rule(lam)
    # A family words its rule for classes, not knowing that these are the items of a list.
    return (
        re.sub(r"\bbest class(es)?\b", _best_items, words) if contents.schema.is_ragged else words
    )


def _best_items(match: re.Match[str]) -> str:
    return "best items" if match[1] else "best item"


def table_loss_names(count: int) -> list[str]:
    """What the losses of a table are called. Several go by their positions on its last axis."""
    return ["loss"] if count == 1 else [f"loss {position}" for position in range(count)]


def guarantee(contents: Contents) -> str:
    """What is promised, and under which assumption."""
    limits = zip(contents.risks, contents.max_risks, strict=True)
    per_unit = " per unit" if contents.rows is not None else ""
    claim = " and ".join(f"the {name}{per_unit} is at most {risk:.12g}" for name, risk in limits)
    is_on_average = contents.bound.guarantee == "on-average"
    if is_on_average:
        chance = "on average over calibration sets"
    else:
        chance = f"with probability at least {1 - contents.delta:.15g} over the calibration set"
    if contents.grouping and is_on_average:
        claim += f" in each {contents.grouping}"
    elif contents.grouping:
        claim += f" in every {contents.grouping} at once"
    if contents.candidates is not None:
        claim += " for every safe candidate at once"
    promise = f"{chance}, {claim}, on new examples drawn independently from the same distribution"
    if contents.weighting is not None:
        promise += f". {_weighting(contents.weighting)}"
    if isinstance(contents.bound, Anytime):
        promise += ". This holds for all calibrations on these and further examples together"
    if contents.bound.guarantee == "asymptotic":
        return f"{promise}. This is asymptotic only: at any given n it can fail more often"
    return promise


def _weighting(weighting: Weighting) -> str:
    limit = f"{weighting.max_weight:.12g}"
    if weighting.is_pooled and weighting.max_weight == 1:
        return "The mean is pooled within each example, and every example counts once"
    if weighting.is_pooled:
        return f"The mean is pooled: each counts by its true elements, up to {limit}"
    return f"This is for the weighted distribution, with weights of at most {limit}"


def summary(contents: Contents) -> str:
    """The rule, the guarantee, what was read, the sets and the evidence."""
    schema, survey = contents.schema, contents.survey
    parts = [("Rule", rule(contents)), ("Guarantee", guarantee(contents))]
    in_each = f"for each {contents.grouping}, " if contents.grouping else ""
    is_pooled = contents.weighting is not None and contents.weighting.is_pooled
    whole = "unit" if is_pooled and contents.rows is not None else "sequence"
    promises = [reworded(promise, schema, whole) for promise in contents.promises if promise]
    parts += [("That is", in_each + promise) for promise in promises]
    if schema is not None:
        parts.append(("Data", about_data(schema, contents.grouping)))
    parts.append(("Examples", reworded(about_examples(contents), schema)))
    if schema is not None and survey is not None:
        parts.append(("Sets", reworded(about_sets(survey, schema.task), schema)))
    parts.append(("Method", about_method(contents)))
    if contents.candidates is not None:
        parts.append(("Evidence", _evidence_of_best(contents.candidates, contents.results[0])))
    elif not contents.grouping:
        parts.append(("Evidence", _evidence(contents.results[0])))
    parts += [("Beware", caution) for caution in cautions_of(contents)]
    text = "\n".join([*_headed(parts), *_groups(contents)])
    # A selection has no λ of its own, so any in its text is the user's.
    text = text.replace("λ", "lambda") if contents.candidates is None else text
    return _encodable("\n".join([text, *_headed(_origin(contents.provenance))]))


def _headed(parts: list[tuple[str, str]]) -> list[str]:
    return [f"{heading + ':':{_HEADING_WIDTH}}{text}." for heading, text in parts]


def _origin(provenance: Provenance) -> list[tuple[str, str]]:
    parts = []
    if provenance.created is not None:
        parts.append(("Created", f"{provenance.created:%Y-%m-%d %H:%M:%S} UTC"))
    if meta := provenance.meta:
        notes = ", ".join(
            f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in meta.items()
        )
        is_long = len(notes) > _LONGEST_NOTES
        parts.append(("Meta", f"{notes[:_LONGEST_NOTES]} …" if is_long else notes))
    parts += [("Read", _file(record)) for record in provenance.files[:_FILES_SHOWN]]
    if rest := provenance.files[_FILES_SHOWN:]:
        parts.append(("Read", f"{sum(record.file_count for record in rest):,} more"))
    return [(heading, printable(text)) for heading, text in parts]


def _file(record: FileRecord) -> str:
    if record.size is None or record.sha256 is None:
        return f"{record.name} (a stream, which cannot be hashed)"
    count = "" if record.file_count == 1 else f"{record.file_count:,} files, "
    start = record.sha256[:_HASH_DIGITS_SHOWN]
    return f"{record.name} ({count}{record.size:,} bytes, SHA-256 {start}...)"


def _is_of_padded_tokens(schema: Schema | None) -> bool:
    return schema is not None and is_of_sequences(schema) and schema.ignore == PADDING


def reworded(words: str, schema: Schema | None, noun: str = "sequence") -> str:
    """A task calls its examples maps or images, not knowing that these have only one axis."""
    if schema is not None and has_row_of_values(schema):
        return re.sub(r"\b(an|each) image\b", r"\1 example", words).replace("pixels", "values")
    if not _is_of_padded_tokens(schema):
        return words
    return re.sub(r"\b(a|each) map\b", rf"\1 {noun}", words)


def _encodable(text: str) -> str:
    """Text that a Windows console or a log file takes too, whatever names the user has given."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def about_data(schema: Schema, grouping: str | None) -> str:
    facts = [schema.task.describe(schema)]
    if grouping == "class" and schema.task.name == "multiclass":
        # A mask is split into an example for each true class, so it is calibrated as this task too.
        facts = [facts[0].replace("multiclass", "multiclass or multi-label")]
    if schema.columns is not None:
        facts.append(f"read from {listed(schema.columns)}")
    if schema.classes is not None and schema.width is not None and schema.classes != schema.columns:
        facts.append(f"classes {listed(schema.classes)}")
    if schema.scale is not None:
        facts.append(f"outputs {schema.scale.describe()}")
    if schema.background is not None:
        facts.append(f"the background {schema.background!r} does not count")
    if schema.ignore is not None:
        facts.append(f"the label {schema.ignore!r} is ignored")
    return "; ".join(facts)


def about_examples(contents: Contents) -> str:
    noun = "row of losses" if contents.schema is None else contents.schema.task.example_noun
    is_row = contents.schema is not None and has_row_of_values(contents.schema)
    what = "row" if noun == "example" or is_row else noun
    if contents.survey is not None and contents.schema is not None and contents.schema.ndim > 2:
        what += f" (the first of shape {contents.survey.example_shape})"
    if contents.rows is not None:
        facts = [f"{contents.examples:,} units, made of {contents.rows:,} rows"]
    else:
        facts = [f"{contents.examples:,} given, and each {what} is one"]
    if contents.fitted_on:
        facts.append(f"{contents.fitted_on:,} were set aside to fit the family")
    used = sum(result.n for result in contents.results)
    set_aside = sum(result.set_aside for result in contents.results)
    if contents.grouping == "class":
        return (
            f"{'; '.join(facts)}; each counts once for each class that it has, which makes {used:,}"
        )
    if used < contents.examples:
        facts.append(f"{used:,} were used")
    left_out = contents.examples - contents.fitted_on - used - set_aside
    if len(contents.risks) > 1 and left_out:
        facts[-1] = f"at most {used:,} count toward any one of the risks"
    elif left_out and contents.survey is None:
        facts.append(f"{left_out:,} were left out")  # Format 1 does not say why.
    elif left_out:
        facts.append(f"the loss does not apply to {left_out:,}")
    if set_aside:
        facts.append(f"{set_aside:,} were set aside to choose what to test")
    return "; ".join(facts)


def about_sets(survey: Survey, task: Task) -> str:
    about = "" if survey.is_exact else "about "
    size = f"{survey.mean_size:,.0f}" if survey.mean_size >= 1000 else f"{survey.mean_size:.4g}"
    if survey.kept_share is None:
        return f"their mean {'width' if task.makes_intervals else 'size'} is {about}{size}"
    if task.axes == (1,):
        return f"{about}{percent(survey.kept_share)} of the examples are {task.flag_verb}"
    elements = task.element_noun if size == "1" else task.elements
    words = (
        f"{about}{size} {elements} for {task.an_example} on average, "
        f"which is {percent(survey.kept_share)} of them"
    )
    if survey.empty_share:
        words += f"; {about}{percent(survey.empty_share)} of the sets are empty"
    return words


def about_method(contents: Contents) -> str:
    seed = "" if contents.seed is None else f", seed {contents.seed}"
    return f"{contents.method}, {contents.bound.name} bound{seed}"


def cautions_of(contents: Contents) -> list[str]:
    cautions = []
    if contents.survey is not None:
        cautions += _useless_sets(contents.survey, wants_small=contents.direction == "falls")
    if (lead := _lead_of_cheap_model(contents)) is not None:
        cautions.append(
            f"the first column of the labels was taken as the cheap model, and it beats the costly "
            f"one by {lead:.3g}, so the two columns may be swapped"
        )
    if _may_pass_for_joint_coverage(contents):
        cautions.append(
            "this limits the mean share of an example's values that is missed, which is not joint "
            'coverage. To cover all of them at once, use the loss Exceeds("miscoverage", 0)'
        )
    if _depends_on_cuts(contents):
        cautions.append(
            "a unit's loss is the mean over its sequences, however many tokens each has. For a "
            'miss rate over all its tokens, pass average="pooled", max_weight=1'
        )
    lams = {result.lam for result in contents.results if result.certified}
    if contents.grid_ends is not None and not lams.isdisjoint(contents.grid_ends):
        low, high = contents.grid_ends
        cautions.append(
            f"λ is at the edge of the grid that was searched, from {low:g} to {high:g}, "
            "so a wider or finer one may give better sets"
        )
    return cautions


def _lead_of_cheap_model(contents: Contents) -> float | None:
    """What a cascade gains, if it hardly uses its costly model and is clearly better for that."""
    names = [loss.record.name for loss in contents.losses]
    kept = None if contents.survey is None else contents.survey.kept_share
    if QualityDrop.name not in names or (kept or 0) < _NEARLY_ALL:
        return None
    risk, count = names.index(QualityDrop.name), sum(result.n for result in contents.results)
    lead = -sum(each.evidence[risk].risk * each.n for each in contents.results) / max(count, 1)
    # The difference of two qualities seldom has a deviation above one half, so this is a lead of
    # two standard errors or more.
    return lead if lead * math.sqrt(count) > 1 else None


def _may_pass_for_joint_coverage(contents: Contents) -> bool:
    """Points of several outputs are covered jointly, so users expect that of quantiles too."""
    if contents.schema is None or not has_row_of_values(contents.schema):
        return False
    return any(loss.record.name == Miscoverage.name for loss in contents.losses)


def _depends_on_cuts(contents: Contents) -> bool:
    """Whether the risk would be another if the documents were cut into other sequences."""
    is_plain_mean = contents.rows is not None and contents.weighting is None
    if not (is_plain_mean and _is_of_padded_tokens(contents.schema)):
        return False
    # Whether there is any miss at all does not depend on how the misses are averaged.
    records = [loss.record for loss in contents.losses]
    return any(
        each.name != "exceeds" or (each.parameters or {}).get("level") != 0 for each in records
    )


def _useless_sets(survey: Survey, *, wants_small: bool) -> list[str]:
    check = "Check that higher scores mean more likely, and that outputs and labels line up"
    kept = 1.0 if math.isinf(survey.mean_size) else survey.kept_share
    if kept == 1 and survey.is_exact:
        return [f"the rule keeps everything, so the guarantee says nothing of the model. {check}"]
    if kept == 0 and not survey.is_exact:
        return [f"the rule keeps nothing of the outputs that were sampled. {check}"]
    if kept == 0:
        return [f"the rule keeps nothing, so the guarantee says nothing of the model. {check}"]
    if kept == 1:
        return [f"the rule keeps everything of the outputs that were sampled. {check}"]
    if wants_small and kept is not None and kept >= _NEARLY_ALL:
        return [f"the rule keeps nearly everything. {check}"]
    return []


def _groups(contents: Contents) -> list[str]:
    if not contents.grouping:
        return []
    lines = [f"{plural(contents.grouping).capitalize()}:"]
    for result in contents.results[:_GROUPS_SHOWN]:
        safe_end = "the full set" if result.lam > 0 else "the empty set"
        sets = rule_at(contents, result.lam) if result.certified else safe_end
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
    risks = " and ".join(_risk(evidence, result.n) for evidence in result.evidence)
    bounds = " and ".join(f"{evidence.upper_bound:.6g}" for evidence in result.evidence)
    n, effective = f"{result.n:,}", result.effective_count
    if effective is not None:
        n += f" (effective sample size {effective:,.0f})"
    return f"λ = {result.lam!r}, n = {n}, risk {risks}, upper bound {bounds}"


def _evidence_of_best(candidates: Candidates, result: Result) -> str:
    risks = " and ".join(_risk(evidence, result.n) for evidence in result.evidence)
    p_value = candidates.p_values[candidates.best_index]
    return f"n = {result.n:,}, risk {risks}, p = {p_value:.3g}"


def _risk(evidence: Evidence, n: int) -> str:
    if evidence.is_selective:
        return f"{evidence.risk:.6g} among the {evidence.count:,} selected"
    if evidence.count in (None, n):
        return f"{evidence.risk:.6g}"
    return f"{evidence.risk:.6g} (n = {evidence.count:,})"
