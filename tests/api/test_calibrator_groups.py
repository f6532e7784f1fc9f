"""A Calibrator takes all that calibrate takes, and never counts an example twice."""

import copy
import pickle

import cloudpickle
import numpy as np
import pytest

import riskbound as rb
from helpers.samples import ColumnMisses, classes, masks, opaque

pytestmark = pytest.mark.slow

SCORES, MASK = masks((900, 6), share=0.5)
PROBABILITIES, LABELS = classes((900, 4))
# Sorted, so that groups appear one after another, and each shard lacks some.
SITES = np.repeat(["south", "north", "isle", "east"], [400, 300, 5, 195])
GRID = np.linspace(-1, 0, 41)
NAMES = np.array(["ant", "bee", "cat", "dog"])


def in_shards(outputs, labels, groups, **settings):
    """Two pickled shards of many small batches, merged."""
    merged = rb.Calibrator(**settings)
    for shard_rows in np.array_split(np.arange(len(labels)), 2):
        shard = rb.Calibrator(**settings)
        for rows in np.array_split(shard_rows, 70):
            its_groups = groups[rows] if isinstance(groups, np.ndarray) else groups
            shard.update(outputs[rows], labels[rows], groups=its_groups)
        merged.merge(pickle.loads(cloudpickle.dumps(shard)))
    return merged


@pytest.mark.parametrize("groups", [None, SITES, np.arange(900) % 3], ids=["none", "text", "int"])
@pytest.mark.parametrize(
    ("settings", "target"),
    [
        ({"loss": "fnr"}, {"max_risk": 0.2}),
        ({"loss": "fpr"}, {"max_risk": 0.2, "bound": "clt"}),
        ({"loss": "fnr"}, {"max_risk": 0.2, "bound": "wsr"}),
        ({"loss": "miscoverage", "lambdas": GRID}, {"max_risk": 0.3}),
        ({"loss": ["fnr", "miscoverage"]}, {"max_risk": [0.1, 0.4]}),
        ({"loss": ["fnr", opaque("miscoverage")], "lambdas": GRID}, {"max_risk": [0.3, 0.2]}),
    ],
)
def test_the_same_certificate_as_one_call(settings, target, groups):
    expected = rb.calibrate(SCORES, MASK, groups=groups, seed=1, **settings, **target)
    assert in_shards(SCORES, MASK, groups, **settings).calibrate(seed=1, **target) == expected


@pytest.mark.parametrize(
    ("settings", "max_risk"),
    [
        ({"loss": ["fnr", "fpr"], "lambdas": GRID}, [0.3, 0.7]),
        ({"loss": ["fdr", "fnr"], "lambdas": GRID}, [0.45, 0.3]),
        ({"loss": ColumnMisses()}, 0.1),
    ],
)
def test_losses_that_have_no_safe_end(settings, max_risk):
    groups = np.arange(900) % 2
    expected = rb.calibrate(SCORES, MASK, groups=groups, max_risk=max_risk, **settings)
    assert in_shards(SCORES, MASK, groups, **settings).calibrate(max_risk=max_risk) == expected


@pytest.mark.parametrize(
    ("outputs", "labels", "settings"),
    [
        (PROBABILITIES, NAMES[LABELS], {"loss": "miscoverage", "classes": NAMES}),
        (PROBABILITIES, LABELS, {"loss": "miscoverage", "family": "aps", "ignore": 1}),
        (PROBABILITIES, LABELS, {"loss": opaque("fnr"), "lambdas": GRID}),
        (SCORES, MASK, {"loss": "fnr"}),
        (SCORES, MASK, {"loss": "fnr", "lambdas": GRID}),
    ],
)
def test_each_class_whether_said_at_the_start_or_with_each_batch(outputs, labels, settings):
    expected = rb.calibrate(outputs, labels, groups="class", max_risk=0.2, **settings)
    assert in_shards(outputs, labels, "class", **settings).calibrate(max_risk=0.2) == expected
    at_the_start = rb.Calibrator(groups="class", **settings).update(outputs, labels)
    assert at_the_start.calibrate(max_risk=0.2) == expected


def test_one_value_stands_for_a_whole_batch():
    stream = rb.Calibrator(loss="fnr")
    for site in np.unique(SITES).tolist():
        stream.update(SCORES[site == SITES], MASK[site == SITES], groups=site)
    expected = rb.calibrate(SCORES, MASK, loss="fnr", max_risk=0.2, groups=SITES)
    assert stream.calibrate(max_risk=0.2) == expected


@pytest.mark.parametrize(("first", "second"), [(None, "a"), ("a", None), ("class", None)])
def test_batches_must_agree_on_whether_there_are_groups(first, second):
    stream = rb.Calibrator(loss="fnr").update(PROBABILITIES[:500], LABELS[:500], groups=first)
    before = stream.calibrate(max_risk=0.3)
    with pytest.raises(rb.InputError, match="earlier ones came with"):
        stream.update(PROBABILITIES[500:], LABELS[500:], groups=second)
    assert stream.calibrate(max_risk=0.3) == before


def test_a_refused_batch_leaves_no_group_behind():
    stream = rb.Calibrator(loss="fnr").update(SCORES, MASK, groups="a")
    with pytest.raises(rb.InputError, match="NaN"):
        stream.update(SCORES * np.nan, MASK, groups="b")
    assert list(stream.calibrate(max_risk=0.2).lams) == ["a"]


def test_what_belongs_elsewhere_is_sent_there():
    with pytest.raises(rb.InputError, match=r"update\(\)"):
        rb.Calibrator(loss="fnr", groups=SITES)
    with pytest.raises(rb.InputError, match="one loss and no groups"):
        rb.Calibrator(loss="fnr").update(SCORES, MASK, groups=SITES).curve()


def seen(rows, **settings):
    return rb.Calibrator(loss="fnr", **settings).update(PROBABILITIES[rows], LABELS[rows])


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        ({"classes": NAMES}, {"classes": NAMES[::-1]}),
        ({"classes": NAMES}, {}),
        ({"ignore": 1}, {"ignore": 2}),
        ({"groups": "class"}, {}),
    ],
)
def test_other_options_do_not_merge_even_into_an_empty_calibrator(mine, theirs):
    for stream in seen(slice(400), **mine), rb.Calibrator(loss="fnr", **mine):
        with pytest.raises(rb.InputError, match="differ in their"):
            stream.merge(seen(slice(400, None), **theirs))


def test_the_same_shard_twice():
    shard = seen(slice(400))
    through_another = seen(slice(400, 500)).merge(shard)
    grown_since = copy.copy(shard).update(PROBABILITIES[500:600], LABELS[500:600])
    made_again = seen(slice(400))
    total = seen(slice(600, None)).merge(shard)
    for again in shard, pickle.loads(pickle.dumps(shard)), through_another, grown_since, made_again:
        with pytest.raises(rb.InputError, match="same examples"):
            total.merge(again)
    assert total.examples == 700


def test_copies_of_an_empty_calibrator_and_shards_that_match_by_chance_do_merge():
    template = pickle.dumps(rb.Calibrator(loss="fnr"))
    first, second = (pickle.loads(template).update(np.ones(50), np.ones(50)) for _ in range(2))
    assert first.merge(second).examples == 100
