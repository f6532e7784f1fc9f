"""A certificate says what it read and what its sets are like."""

import io
import pickle
import tracemalloc
from contextlib import redirect_stdout
from types import SimpleNamespace

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import riskbound as rb
from helpers.samples import classes, flags, lists, masks

SCORES, MASK = masks((400, 10))
RECALL = {"loss": "fnr", "max_risk": 0.1}


@pytest.mark.parametrize(
    ("data", "arguments"),
    [
        (masks((300,)), RECALL),
        (masks((300, 7)), RECALL | {"groups": np.arange(300) % 2 - 5}),
        (masks((300, 7)), RECALL | {"groups": ["south", "north"] * 150}),
        (masks((300, 7)), RECALL | {"groups": "class"}),
        (masks((60, 5, 6)), RECALL | {"family": "threshold"}),
        (lists(), RECALL),
        (lists(), RECALL | {"family": "top-k"}),
        (classes((300, 4)), RECALL | {"family": "aps"}),
        (classes((60, 5, 4)), RECALL | {"background": 0}),
        ((np.arange(300.0), np.arange(300.0) % 7), {"loss": "miscoverage", "family": "interval"}),
    ],
)
def test_the_mean_size_of_small_data_is_exact(data, arguments, tmp_path):
    rb.calibrate(*data, **{"max_risk": 0.1} | arguments).save(tmp_path / "c.json")
    cert = rb.load(tmp_path / "c.json")
    assert cert.mean_size == pytest.approx(cert.evaluate(*data, arguments.get("groups")).mean_size)


@pytest.mark.parametrize("shape", [(200_000, 12), (600, 64, 64)])
def test_the_mean_size_of_large_sorted_data_is_close(shape):
    scores, mask = masks(shape)
    scores *= np.linspace(0.3, 1, len(scores)).reshape(-1, *[1] * (scores.ndim - 1))
    cert = rb.calibrate(scores, mask, **RECALL)
    found = [cert, rb.calibrate(da.from_array(scores, len(scores) // 20), mask, **RECALL)]
    if scores.ndim > 2:
        found.append(rb.calibrate(list(scores), list(mask), **RECALL))
    for batches in 3, 300:
        stream = rb.Calibrator(loss="fnr")
        for batch in zip(*(np.array_split(each, batches) for each in (scores, mask)), strict=True):
            stream.update(*batch)
        found.append(stream.calibrate(max_risk=0.1))
    exact = cert.evaluate(scores, mask).mean_size
    assert [each.mean_size for each in found] == pytest.approx([exact] * len(found), rel=0.08)
    assert "about" in str(cert)


def test_sizes_leave_out_what_is_ignored():
    labels = np.where(np.arange(10) < 3, -1, MASK)
    cert = rb.calibrate(SCORES, labels, ignore=-1, **RECALL)
    expected = cert.predict(SCORES)[:, 3:].sum(axis=1).mean()
    assert cert.mean_size == cert.evaluate(SCORES, labels).mean_size == pytest.approx(expected)

    scores, indices = classes((60, 6, 4))
    indices[:, :2] = 255
    cert = rb.calibrate(scores, indices, ignore=255, background=0, **RECALL)
    expected = cert.predict(scores)[:, 2:, 1:].sum(axis=(1, 2)).mean()
    assert cert.mean_size == cert.evaluate(scores, indices).mean_size == pytest.approx(expected)


def test_it_is_printed_for_someone_who_has_not_read_the_docs():
    scores, mask = masks((100, 8, 8))
    mask[:20] = False
    cert = rb.calibrate(scores, mask, **RECALL)
    text = str(cert)
    assert "misses at most 10% of an image's true pixels, on average" in text
    assert "100 given, and each image (the first of shape (8, 8)) is one" in text
    assert "80 were used; the loss does not apply to 20" in text
    assert f"{cert.predict(scores).sum() / 100:.4g} pixels for an image on average" in text
    assert "Beware" not in text


def test_it_names_the_columns_the_positive_class_and_the_parameters():
    scores, labels = classes((300, 3))
    frame = pd.DataFrame(scores, columns=["<b>cat</b>", "dog", "fox"])
    cert = rb.calibrate(frame, labels, loss=rb.losses.ClassCost([1, 2, 5]), max_risk=0.4)
    assert "read from '<b>cat</b>', 'dog', 'fox'" in str(cert)
    assert "costs=(1" in str(cert)
    assert "&lt;b&gt;cat" in cert._repr_html_()
    assert "<b>" not in cert._repr_html_()
    shown = []
    cert._repr_pretty_(SimpleNamespace(text=shown.append), False)
    assert shown == [str(cert)]
    names = np.where(MASK[:, 0], "fraud", "legit")
    cert = rb.calibrate(SCORES[:, 0], names, classes=["legit", "fraud"], **RECALL)
    assert "positive class 'fraud'" in str(cert)


def test_it_says_when_the_rule_is_useless_or_the_grid_ends():
    assert "keeps nearly everything" in str(rb.calibrate(-SCORES, MASK, loss="fnr", max_risk=0.02))
    assert "keeps everything" in str(rb.calibrate(SCORES * 0, MASK, **RECALL))
    assert "keeps nothing" in str(rb.calibrate(SCORES * 0, MASK, loss="fpr", max_risk=0.1))
    assert "edge of the grid" in str(rb.calibrate(SCORES, MASK, lambdas=[-0.2, 0], **RECALL))


def test_a_split_and_a_selection_are_counted():
    scores, mask = flags(4000)
    cert = rb.calibrate(scores, mask, loss="fdr", max_risk=0.2, seed=0, bound="bentkus")
    assert f"{cert.n:,} were used; {4000 - cert.n:,} were set aside" in str(cert)
    assert "does not apply" not in str(cert)
    cert = rb.calibrate(scores, mask, loss="fdr", max_risk=0.2, lambdas=np.linspace(-1.4, 0, 9))
    assert f"among the {cert.predict(scores).sum():,} selected" in str(cert)


def test_the_risk_over_groups_weighs_the_selected():
    scores, mask = flags(6000)
    groups = np.arange(6000) % 2
    scores = np.where(groups, scores, scores / 1.3)
    grid = np.linspace(-1.4, 0, 15)
    cert = rb.calibrate(scores, mask, loss="fdr", max_risk=0.3, groups=groups, lambdas=grid)
    assert cert.empirical_risk == pytest.approx(cert.evaluate(scores, mask, groups).risk)


def test_the_normal_approximation_is_refused_on_five_selected():
    scores = np.where(np.arange(5000) < 5, 0.99, 0.1)
    with pytest.raises(rb.InputError, match="needs at least 30"):
        rb.calibrate(
            scores, scores > 0.5, loss="fdr", max_risk=0.1, bound="clt", lambdas=[-0.9, -0.05]
        )


@pytest.mark.parametrize(("empty", "cost"), [(None, 0), ("zero", 0), ("skip", np.nan), ("one", 1)])
def test_fdr_says_how_empty_sets_count_and_how_many_there_are(empty, cost):
    scores, mask = flags((2000, 4))
    loss, grid = rb.losses.Fdr(empty), [-0.8, -0.7]
    cert = rb.calibrate(scores, mask, loss=loss, max_risk=0.8, lambdas=grid)
    sets = cert.predict(scores)
    sizes = sets.sum(axis=1)
    shares = np.where(sizes, (sets & ~mask).sum(axis=1) / np.maximum(sizes, 1), cost)
    assert cert.empirical_risk == pytest.approx(np.nanmean(shares))
    assert f"{100 * np.mean(sizes == 0):.3g}% of the sets are empty" in str(cert)
    assert "empty set" in cert.to_dict()["guarantee"]


def test_it_prints_under_cp1252():
    cert = rb.calibrate(SCORES, MASK, groups=["東京", "Köln"] * 200, **RECALL)
    console = io.TextIOWrapper(io.BytesIO(), "cp1252")
    with redirect_stdout(console):
        print(cert, flush=True)
    assert "Köln".encode("cp1252") in console.buffer.getvalue()


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("lambdas", [None, np.linspace(-1.5, 0, 16)])
def test_a_guarantee_for_each_label_takes_linear_memory(lambdas):
    scores, mask = masks((300, 500))

    def work():
        cert = rb.calibrate(scores, mask, loss="fnr", max_risk=0.3, groups="class", lambdas=lambdas)
        cert.evaluate(scores, mask)

    assert peak_bytes(work) < 200 * mask.sum()


def test_one_long_name_does_not_widen_the_others():
    scores, mask = masks((20_000,))
    groups = ["x" * 5000, *["short"] * 19_999]
    assert peak_bytes(lambda: rb.calibrate(scores, mask, groups=groups, **RECALL)) < 1 << 23


def test_it_neither_reads_the_outputs_later_nor_pickles_them():
    scores = SCORES.copy()
    cert = rb.calibrate(scores, MASK, **RECALL)
    scores[:] = 0
    assert SCORES[0].tobytes() not in pickle.dumps(cert)
    assert cert.mean_size == pytest.approx(cert.evaluate(SCORES, MASK).mean_size)
