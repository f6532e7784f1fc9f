"""Large groups each get a window of their own, which must leave no trace in the answer."""

import numpy as np
import pandas as pd
import pytest

import riskbound as rb

ROWS = 60_000
NAMES = np.array(["north", "south", "é" * 9])


def examples(width, is_sorted):
    """The groups differ in size and in difficulty, and many scores are tied."""
    rng = np.random.default_rng(width)
    codes = rng.choice(3, ROWS, p=[0.7, 0.29, 0.01])
    codes = np.sort(codes) if is_sorted else codes
    labels = rng.random((ROWS, width)) < 0.4
    scores = np.round(rng.normal(labels * (1 + codes[:, None]), 1), 2).astype(np.float32)
    return scores.squeeze(), labels.squeeze(), NAMES[codes]


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("width", [1, 6])
def test_each_group_has_the_answer_that_it_has_alone(width, is_sorted):
    scores, labels, groups = examples(width, is_sorted)
    cert = rb.calibrate(scores, labels, loss="fnr", max_risk=0.1, delta=0.3, groups=groups)
    found = cert.evaluate(scores, labels, groups)
    for name in NAMES:
        own = scores[groups == name], labels[groups == name]
        alone = rb.calibrate(*own, loss="fnr", max_risk=0.1, delta=0.1)
        assert (cert.lams[name], found.groups[name].n) == (alone.lam, alone.n)
        sets = (own[0] >= np.float32(-alone.lam)).reshape(len(own[0]), -1)
        assert found.groups[name].mean_size == pytest.approx(sets.sum(axis=1).mean())
        assert found.groups[name].risk == pytest.approx(alone.empirical_risk)


FORMS = {
    "bytes": lambda names: np.char.encode(names),
    "objects": lambda names: names.astype(object),
    "strided": lambda names: names.repeat(2)[::2],
    "series": pd.Series,
    "categories": lambda names: pd.Series(pd.Categorical(names, ["unused", *NAMES[::-1]])),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_the_names_makes_no_difference(form):
    scores, labels, groups = (each[:3000] for each in examples(6, is_sorted=False))
    options = {"loss": "fnr", "max_risk": 0.3}
    plain = rb.calibrate(scores, labels, groups=groups.tolist(), **options)
    cert = rb.calibrate(scores, labels, groups=FORMS[form](groups), **options)
    assert cert == plain
    assert np.array_equal(cert.predict(scores, FORMS[form](groups)), plain.predict(scores, groups))


def test_a_series_with_a_missing_or_an_unknown_group_is_refused():
    scores, labels, groups = (each[:3000] for each in examples(6, is_sorted=False))
    cert = rb.calibrate(scores, labels, loss="fnr", max_risk=0.3, groups=groups)
    with pytest.raises(rb.InputError, match="missing"):
        rb.calibrate(
            scores, labels, loss="fnr", max_risk=0.3, groups=pd.Series([None, *groups[1:]])
        )
    with pytest.raises(rb.InputError, match="'west'"):
        cert.predict(scores[:2], pd.Series(["north", "west"]))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pd.Series(["a", "b", None], dtype="string"), "example 2: groups holds a missing value"),
        ([1.0, np.nan, 2.0], "example 1: groups holds a missing value"),
        (pd.Series(pd.cut([1, 2, 3], 2)), r"example 0: .* use str\(\)"),
        ([1, "1", 2], "both 1 and '1'"),
    ],
)
def test_a_group_that_has_no_plain_name_is_refused(column, message):
    with pytest.raises(rb.InputError, match=message):
        rb.calibrate([0.1, 0.2, 0.3], [1, 1, 1], loss="fnr", max_risk=0.5, groups=column)


def test_equal_names_are_one_group_whether_or_not_they_are_one_object():
    scores, labels, groups = (each[:3000] for each in examples(6, is_sorted=False))
    copies = np.array([name[:2] + name[2:] for name in NAMES.tolist() * 2], object)
    shared = copies[(groups[:, None] == NAMES).argmax(axis=1) + np.arange(3000) % 2 * 3]
    options = {"loss": "fnr", "max_risk": 0.3}
    cert = rb.calibrate(scores, labels, groups=shared, **options)
    assert cert == rb.calibrate(scores, labels, groups=groups, **options)
