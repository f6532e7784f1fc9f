"""Every task and kind of certificate gets a page, whose figures are those of `evaluate`."""

import numpy as np
import pytest

import riskbound as rb
from helpers.report_pages import assert_shows, classifier, parsed, value_of
from riskbound.data.row_data import RowData
from riskbound.data.token_batches import Labelled
from riskbound.report.curves import curves_of
from riskbound.report.examples import ReportedExamples

pytestmark = pytest.mark.slow

N = 240
rng = np.random.default_rng(0)
CLASSES = classifier(N)
GROUPS = rng.choice(["north", "south"], N)
UNITS = np.arange(N) // 2
WEIGHTS = rng.uniform(0.5, 1, N)


def masks(*shape):
    labels = rng.random(shape) < 0.4
    return 1 / (1 + np.exp(rng.normal(size=shape) - 3 * labels + 1.5)), labels


def label_maps(*shape):
    scores, labels = classifier(int(np.prod(shape)))
    return scores.reshape(*shape, -1), labels.reshape(shape)


def reals(*shape):
    points = rng.normal(size=shape)
    return points, points + rng.normal(size=shape)


MULTILABEL, FLAGS, FLAT = masks(N, 5), masks(N), masks(4 * N)
LISTS = tuple(map(list, zip(*(masks(length) for length in rng.integers(1, 9, N)), strict=True)))
TOKENS = label_maps(N, 6)
TOKENS[1][::2, 4:] = -100
POINTS, VALUES = reals(N)
PIXEL_POINTS, PIXEL_VALUES = reals(N, 4, 4)
BOXES = rb.simulate.detections(N)
DISTOGRAMS = label_maps(N, 3, 3)

# Each has the data, the arguments that only `calibrate` takes, and those that have a row each.
CASES = {
    "multi-class": (CLASSES, {"loss": "miscoverage"}, {}),
    "one-hot": ((CLASSES[0], np.eye(4, dtype=bool)[CLASSES[1]]), {"loss": "miscoverage"}, {}),
    "top-k": (CLASSES, {"loss": "miscoverage", "family": "top-k"}, {}),
    "learned": (CLASSES, {"loss": "miscoverage", "family": "learned"}, {}),
    "groups": (CLASSES, {"loss": "miscoverage"}, {"groups": GROUPS}),
    "each class": (CLASSES, {"loss": "miscoverage", "groups": "class"}, {}),
    "units": (CLASSES, {"loss": "miscoverage"}, {"units": UNITS}),
    "units in groups": (CLASSES, {"loss": "miscoverage"}, {"units": UNITS, "groups": UNITS % 2}),
    "weights": (CLASSES, {"loss": "miscoverage", "max_weight": 1}, {"sample_weight": WEIGHTS}),
    "on average": (CLASSES, {"loss": "miscoverage", "bound": "conformal"}, {}),
    "multi-label": (MULTILABEL, {"loss": "fnr"}, {}),
    "multi-label in groups": (MULTILABEL, {"loss": "fnr"}, {"groups": GROUPS}),
    "each label": (MULTILABEL, {"loss": "fnr", "groups": "class"}, {}),
    "pooled": (MULTILABEL, {"loss": "fnr", "average": "pooled", "max_weight": 3}, {}),
    "tail": (MULTILABEL, {"loss": rb.losses.Exceeds("fnr", 0.3)}, {"units": UNITS}),
    "several risks": (MULTILABEL, {"loss": ["fnr", "fpr"], "max_risk": [0.3, 0.5]}, {}),
    "false discoveries": (MULTILABEL, {"loss": "fdr"}, {}),
    "gains": ((MULTILABEL[0], 2.5 * MULTILABEL[1]), {"loss": "missed-gain"}, {}),
    "lists": (LISTS, {"loss": "fnr"}, {}),
    "lists in groups": (LISTS, {"loss": "fnr", "family": "top-k"}, {"groups": GROUPS}),
    "flat lists": (FLAT, {"loss": "any-false"}, {"units": np.arange(4 * N) % N + 1000}),
    "tokens": (TOKENS, {"loss": "fnr", "ignore": -100, "background": 0}, {}),
    "segmentation": (masks(N, 6, 6), {"loss": "fnr"}, {}),
    "volumes": (masks(N, 5, 5, 3), {"loss": "fnr"}, {}),
    "label maps": (label_maps(N, 4, 4), {"loss": "fnr", "background": 0}, {}),
    "each class of a map": (
        label_maps(N, 4, 4),
        {"loss": "fnr", "groups": "class", "background": None},
        {},
    ),
    "binary": (FLAGS, {"loss": "fnr"}, {}),
    "abstaining": (FLAGS, {"loss": "selective-error"}, {}),
    "abstaining classifier": (CLASSES, {"loss": "selective-error", "family": "best-class"}, {}),
    "cascade": (
        (FLAGS[0], np.column_stack([FLAGS[1], rng.random(N) < 0.9]).astype(float)),
        {"loss": "quality-drop"},
        {},
    ),
    "regression": ((POINTS, VALUES), {"loss": "miscoverage", "family": "interval"}, {}),
    "quantiles": (
        (POINTS[:, None] + [-1, 0, 1], VALUES),
        {"loss": "miscoverage", "family": "scaled-interval"},
        {},
    ),
    "several outputs": (reals(N, 3), {"loss": "miscoverage", "family": "interval"}, {}),
    "image regression": (
        (PIXEL_POINTS[..., None] + [-1, 1], PIXEL_VALUES),
        {"loss": "miscoverage", "family": "interval"},
        {},
    ),
    "distograms": (
        (DISTOGRAMS[0], DISTOGRAMS[1].astype(float)),
        {
            "loss": rb.losses.BinDistance([0, 1, 2, 3]),
            "family": rb.families.Threshold(nonempty=True),
        },
        {},
    ),
    "detection": (BOXES, {"loss": "object-fnr"}, {}),
    "detection in groups": (BOXES, {"loss": "object-fnr"}, {"groups": GROUPS}),
    "each class of boxes": (BOXES, {"loss": "object-fnr", "groups": "class"}, {}),
    "grown boxes": (BOXES, {"loss": "uncovered", "family": rb.families.BoxMargin(0.1)}, {}),
}


def calibrated(name):
    data, settings, rows = CASES[name]
    return rb.calibrate(*data, **{"max_risk": 0.3, **settings}, **rows), data, rows


@pytest.mark.parametrize("name", CASES)
def test_the_page_shows_what_evaluate_finds(name):
    cert, data, rows = calibrated(name)
    page, result = parsed(cert.report(*data, **rows, worst=1)), cert.evaluate(*data, **rows)

    measures = page.part("verdict").all(of_class="measure")
    risks, intervals = np.atleast_1d(result.risk), np.reshape(result.interval, (-1, 2))
    for measure, risk, interval in zip(measures, risks, intervals, strict=True):
        terms = measure.terms()
        assert_shows(terms["Measured"], terms["Likely range"], risk, interval)
    mean_size = next(iter(page.part("sizes").terms().values()))
    assert value_of(mean_size) == pytest.approx(result.mean_size, rel=0.006)
    assert page.part("tradeoff").all("img")
    assert len(page.all(of_class="card")) == 1
    assert (page.part("promised") is None) == (result.groups is None)
    for group, each in (result.groups or {}).items():
        count, measured, likely_range, *_ = page.part("promised").rows()[str(group)]
        assert value_of(count) == each.n
        assert_shows(measured, likely_range, each.risk, each.interval)


@pytest.mark.parametrize("name", CASES)
def test_without_data_the_page_has_the_promise_and_its_origin(name):
    cert = calibrated(name)[0]
    page = parsed(cert.report())
    assert len(page.part("promise").all(of_class="claim")) == len(cert.losses)
    assert cert.bound.name in page.part("origin").terms()["Method"]
    assert page.part("verdict") is None


@pytest.mark.parametrize("name", CASES)
def test_each_curve_passes_through_the_evaluated_risk(name):
    cert, data, rows = calibrated(name)
    examples, result = (
        ReportedExamples.of(cert, Labelled(*data, RowData(**rows))),
        cert.evaluate(*data, **rows),
    )
    parts = [(examples.dataset, cert.contents.results[0].lam, result)]
    if result.groups:
        datasets = examples.dataset.split_by_group(len(cert.lams))
        parts = zip(datasets, cert.lams.values(), result.groups.values(), strict=True)
    for dataset, lam, expected in parts:
        curves = curves_of(examples, dataset, lam)
        (at_rule,) = curves.risks[curves.lambdas == lam]
        assert at_rule == pytest.approx(np.atleast_1d(expected.risk))


def test_a_threshold_s_curves_are_those_of_plain_numpy():
    cert, (scores, labels), _ = calibrated("multi-class")
    examples = ReportedExamples.of(cert, Labelled(scores, labels, RowData()))
    curves = curves_of(examples, examples.dataset, cert.lam)
    sets = scores >= -curves.lambdas[:, None, None]
    assert curves.risks[:, 0] == pytest.approx(1 - sets[:, np.arange(N), labels].mean(axis=1))
    assert curves.sizes == pytest.approx(sets.sum(axis=2).mean(axis=1))


@pytest.mark.parametrize(
    "name",
    ["multi-class", "one-hot", "groups", "multi-label in groups", "false discoveries", "tokens"],
)
def test_a_class_without_a_promise_shows_its_miss_rate_and_no_verdict(name):
    cert, (scores, labels), rows = calibrated(name)
    section = parsed(cert.report(scores, labels, **rows, worst=0)).part("unpromised")
    sets = cert.predict(scores, **rows)
    is_true = labels if labels.dtype == bool else labels[..., None] == np.arange(sets.shape[-1])
    shown = section.rows()
    assert len(shown) == sets.shape[-1] - (name == "tokens")
    for column, (count, measured, likely_range) in shown.items():
        true = is_true[..., int(column)].reshape(N, -1)
        missed = true & ~sets[..., int(column)].reshape(N, -1)
        has_class = true.any(axis=1)
        rate = (missed.sum(axis=1)[has_class] / true.sum(axis=1)[has_class]).mean()
        low, high = map(value_of, likely_range.split(" to "))
        assert (value_of(count), value_of(measured)) == pytest.approx(
            (has_class.sum(), rate), 0.006
        )
        assert low <= rate <= high
    assert "no promise was made" in section.text
    assert not section.all(of_class="status")
    assert not section.all(of_class="limit")


def test_a_detector_s_class_is_scored_as_if_it_were_the_only_one():
    cert, (outputs, labels), _ = calibrated("detection")
    shown = parsed(cert.report(outputs, labels, worst=0)).part("unpromised").rows()

    def only(images, name):
        return [{key: each[key][each["labels"] == name] for key in each} for each in images]

    assert len(shown) > 1
    for name, (count, measured, _) in shown.items():
        alone = cert.evaluate(only(outputs, int(name)), only(labels, int(name)))
        assert (value_of(count), value_of(measured)) == pytest.approx((alone.n, alone.risk), 0.006)


def test_padded_batches_of_tokens_are_their_sequences():
    cert, (scores, labels), _ = calibrated("tokens")
    batches = np.split(scores, 4), np.split(labels, 4)
    assert parsed(cert.report(*batches)).text == parsed(cert.report(scores, labels)).text


def test_flat_lists_go_by_their_units():
    cert, data, rows = calibrated("flat lists")
    (card,) = parsed(cert.report(*data, **rows, worst=1)).all(of_class="card")
    in_list = rows["units"] == int(card.all("bdi")[0].text)
    assert (cert.predict(data[0], **rows) & ~data[1])[in_list].any()
