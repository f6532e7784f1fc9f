"""Names and ids count for more than positions."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import riskbound as rb
from helpers.samples import classes, masks

NAMES = ["cat", "dog", "fox", "owl"]
SHUFFLED = ["fox", "cat", "owl", "dog"]
ORDER = [NAMES.index(name) for name in SHUFFLED]
SCORES, LABELS = classes((400, 4))
TEXT = np.array(NAMES)[LABELS]
TAG_SCORES, TAGS = masks((400, 4))
COVER = {"loss": "miscoverage", "max_risk": 0.1}
RECALL = {"loss": "fnr", "max_risk": 0.1}
PLAIN = rb.calibrate(SCORES, LABELS, **COVER)


def frame(array, names=NAMES, kind=pd.DataFrame):
    return kind(dict(zip(names, array.T, strict=True)))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_reordered_columns_are_matched_by_name(kind, tmp_path):
    rb.calibrate(frame(SCORES, kind=kind), LABELS, **COVER).save(tmp_path / "c.json")
    cert, new = rb.load(tmp_path / "c.json"), frame(SCORES[:, ORDER], SHUFFLED, kind)
    np.testing.assert_array_equal(cert.predict(new), PLAIN.predict(SCORES)[:, ORDER])
    assert cert.evaluate(new, LABELS) == PLAIN.evaluate(SCORES, LABELS)
    watched = rb.Monitor(cert).update(new, LABELS)
    assert watched.watches == rb.Monitor(PLAIN).update(SCORES, LABELS).watches


def test_one_row_of_a_frame_and_names_follow_the_order_given():
    cert, new = rb.calibrate(frame(SCORES), TEXT, **COVER), frame(SCORES)[SHUFFLED]
    np.testing.assert_array_equal(cert.predict(new.iloc[3]), PLAIN.predict(SCORES[3])[ORDER])
    expected = [{NAMES[at] for at in np.flatnonzero(row)} for row in PLAIN.predict(SCORES)]
    assert list(map(set, cert.predict_names(new))) == expected


def test_a_stream_matches_each_batch():
    stream = rb.Calibrator(loss="miscoverage").update(frame(SCORES[:200]), LABELS[:200])
    stream.update(frame(SCORES[200:])[SHUFFLED], LABELS[200:])
    assert stream.calibrate(max_risk=0.1).lam == PLAIN.lam


def test_shards_with_columns_in_other_orders_do_not_merge():
    first = rb.Calibrator(loss="miscoverage").update(frame(SCORES[:200]), LABELS[:200])
    second = rb.Calibrator(loss="miscoverage").update(frame(SCORES[200:])[SHUFFLED], LABELS[200:])
    with pytest.raises(rb.InputError, match="headers 'fox'"):
        first.merge(second)


def test_some_names_missing_is_an_error_and_none_in_common_goes_by_position():
    cert = rb.calibrate(frame(SCORES), LABELS, **COVER)
    with pytest.raises(rb.InputError, match="no column for 'owl'"):
        cert.predict(frame(SCORES, ["cat", "dog", "fox", "hen"]))
    with pytest.raises(rb.InputError, match="further columns 'id'"):
        cert.predict(frame(SCORES).assign(id=1))
    np.testing.assert_array_equal(cert.predict(frame(SCORES, [*"abcd"])), PLAIN.predict(SCORES))


@pytest.mark.parametrize("pattern", ["{}", "prob_{}", "{} score", "P({})"])
@pytest.mark.parametrize("given", [None, NAMES, SHUFFLED])
def test_classes_are_found_in_the_headers(pattern, given):
    scores = frame(SCORES, [pattern.format(name) for name in NAMES])
    cert = rb.calibrate(scores, TEXT, classes=given, **COVER)
    assert (cert.lam, cert.classes) == (PLAIN.lam, tuple(NAMES))


def test_indices_with_classes_in_another_order_could_mean_two_things():
    with pytest.raises(rb.InputError, match="could go by either"):
        rb.calibrate(frame(SCORES), LABELS, classes=SHUFFLED, **COVER)


@pytest.mark.parametrize("headers", [ORDER, [f"p_{index}" for index in ORDER]])
def test_headers_that_are_the_indices_in_another_order(headers):
    assert rb.calibrate(frame(SCORES[:, ORDER], headers), LABELS, **COVER).lam == PLAIN.lam


def test_a_frame_of_labels_is_matched_to_the_scores():
    expected = rb.calibrate(TAG_SCORES, TAGS, **RECALL)
    cert = rb.calibrate(frame(TAG_SCORES), frame(TAGS)[SHUFFLED], **RECALL)
    assert cert.lam == expected.lam
    for calibrated in cert, expected:
        found = calibrated.evaluate(frame(TAG_SCORES)[SHUFFLED], frame(TAGS)[NAMES[::-1]])
        assert found.risk == pytest.approx(expected.empirical_risk)
    with pytest.raises(rb.InputError, match="no names to say which order"):
        cert.evaluate(frame(TAG_SCORES)[SHUFFLED], TAGS)


def test_ids_in_different_orders_are_refused():
    ids = np.random.default_rng(0).permutation(400) + 1000
    scores, labels = pd.DataFrame(SCORES, index=ids), pd.Series(LABELS, index=ids)
    with pytest.raises(rb.InputError, match=r"same ids.*labels\.loc\[outputs\.index\]"):
        rb.calibrate(scores, labels.sort_index(), **COVER)
    with pytest.raises(rb.InputError, match="outputs and groups have the same ids"):
        rb.calibrate(scores, labels, groups=(labels % 2).sort_index(), **COVER)
    assert rb.calibrate(scores, labels, **COVER).lam == PLAIN.lam
    assert rb.calibrate(scores, pd.Series(LABELS), **COVER).lam == PLAIN.lam


RNG = np.random.default_rng(1)
POINTS = RNG.normal(size=300)
BOUNDS = POINTS[:, None] + RNG.uniform(0.5, 1, (300, 3)) * [-1, 0, 1]
TRUTHS = POINTS + RNG.normal(size=300)
STRETCH = COVER | {"family": "scaled-interval"}


@pytest.mark.parametrize(
    "headers",
    [["point", "lower", "upper"], ["yhat", "yhat_lower", "yhat_upper"], ["q50", "q05", "q95"]],
)
def test_the_ends_of_an_interval_are_found_by_name(headers):
    expected, point_first = rb.calibrate(BOUNDS, TRUTHS, **STRETCH), BOUNDS[:, [1, 0, 2]]
    cert = rb.calibrate(frame(point_first, headers), TRUTHS, **STRETCH)
    assert cert.lam == expected.lam
    for calibrated in cert, expected:
        found = calibrated.predict(frame(point_first, headers))
        np.testing.assert_array_equal(found, expected.predict(BOUNDS))


def test_an_array_with_the_point_first_is_refused():
    with pytest.raises(rb.InputError, match="middle column"):
        rb.calibrate(BOUNDS[:, [1, 0, 2]], TRUTHS, **STRETCH)
    with pytest.raises(rb.InputError, match="middle column"):
        rb.calibrate(BOUNDS, TRUTHS, **STRETCH).predict(BOUNDS[:, [1, 0, 2]])


def test_columns_named_like_the_attributes_of_an_array():
    scores = frame(SCORES, ["dtype", "chunks", "shape", "tocsr"])
    cert = rb.calibrate(scores, LABELS, **COVER)
    np.testing.assert_array_equal(cert.predict(scores), PLAIN.predict(SCORES))


def test_columns_that_are_only_numbered_are_still_matched():
    plain, shuffled = pd.DataFrame(SCORES), pd.DataFrame(SCORES)[ORDER]
    for calibrated, served in (plain, shuffled), (shuffled, plain), (SCORES, shuffled):
        found = rb.calibrate(calibrated, LABELS, **COVER).evaluate(served, LABELS)
        assert found == PLAIN.evaluate(SCORES, LABELS)
    assert rb.calibrate(shuffled, pd.get_dummies(LABELS), **COVER).lam == PLAIN.lam
    lettered = frame(SCORES[:, ORDER], [f"p{index}" for index in ORDER])
    assert rb.calibrate(lettered, LABELS, **COVER).lam == PLAIN.lam
    assert rb.calibrate(plain, LABELS + 1, classes=[1, 2, 3, 4], **COVER).lam == PLAIN.lam


@pytest.mark.slow
@pytest.mark.parametrize(
    "form",
    [
        lambda new: new.rename(columns=str.title),
        lambda new: pd.concat({"p": new}, axis=1),
        lambda new: [row for _, row in new.iterrows()],
        lambda new: dd.from_pandas(new, 2),
        xr.DataArray,
    ],
    ids=["another case", "two levels", "a list of rows", "Dask", "xarray"],
)
def test_names_in_other_forms(form):
    cert, new = rb.calibrate(frame(SCORES), LABELS, **COVER), form(frame(SCORES)[SHUFFLED])
    assert cert.evaluate(new, TEXT) == PLAIN.evaluate(SCORES, LABELS)
    np.testing.assert_array_equal(cert.predict(new), PLAIN.predict(SCORES)[:, ORDER])
    assert rb.calibrate(new, TEXT, classes=NAMES, **COVER).lam == PLAIN.lam


def test_the_headers_of_labels_are_remembered():
    tags, expected = frame(TAGS), rb.calibrate(TAG_SCORES, TAGS, **RECALL)
    stream = rb.Calibrator(loss="fnr").update(TAG_SCORES[:200], tags[:200])
    cert = stream.update(TAG_SCORES[200:], tags[SHUFFLED][200:]).calibrate(max_risk=0.1)
    assert cert.lam == expected.lam
    assert cert.evaluate(TAG_SCORES, tags[SHUFFLED]) == expected.evaluate(TAG_SCORES, TAGS)


@pytest.mark.parametrize(
    "stray", [np.arange(400), np.arange(400) % 5, RNG.uniform(10, 90, 400), SCORES.max(axis=1)]
)
def test_a_stray_column_is_named(stray):
    with pytest.raises(rb.InputError, match="column 'other' would count as a class"):
        rb.calibrate(frame(SCORES).assign(other=stray), LABELS, **COVER)


def test_parameters_for_each_class_must_be_in_the_columns_order():
    costs = rb.losses.ClassCost([0.01, 0.01, 0.01, 1])
    with pytest.raises(rb.InputError, match="parameters of loss 'class-cost' could go by either"):
        rb.calibrate(frame(SCORES)[SHUFFLED], TEXT, classes=NAMES, loss=costs, max_risk=0.1)
    tree = rb.Tree.from_paths(["pet.cat", "pet.dog", "wild.fox", "wild.owl"])
    arguments = {"loss": rb.losses.TreeDistance(tree), "max_risk": 0.1}
    assert rb.calibrate(frame(SCORES), TEXT, **arguments).n == 400
    with pytest.raises(rb.InputError, match="the tree's leaves have the order"):
        rb.calibrate(frame(SCORES)[SHUFFLED], TEXT, **arguments)


def test_headers_that_say_the_columns_are_something_else():
    words = np.where(TAGS[:, 0], "spam", "ham")
    with pytest.raises(rb.InputError, match="scores 'ham'"):
        rb.calibrate(frame(SCORES[:, :1], ["prob_ham"]), words, classes=["ham", "spam"], **RECALL)
    with pytest.raises(rb.InputError, match="'std' is a spread"):
        rb.calibrate(frame(BOUNDS[:, :2], ["mean", "std"]), TRUTHS, family="interval", **COVER)
    with pytest.raises(rb.InputError, match="list of data frames"):
        rb.calibrate([frame(TAG_SCORES[:10])] * 40, [TAGS[:10]] * 40, **RECALL)
