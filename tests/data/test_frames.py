"""Names and ids count for more than positions."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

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


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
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
    "headers", [["point", "lower", "upper"], ["yhat", "yhat_lower", "yhat_upper"]]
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
