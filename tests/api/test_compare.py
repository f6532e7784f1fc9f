"""`rb.compare`, against plain NumPy and against `calibrate` on rows picked by hand."""

import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import riskbound as rb
from helpers.boxes import cluttered
from riskbound.families import BoxMargin, Learned, Raps

COVERAGE = {"loss": "miscoverage", "max_risk": 0.1, "seed": 0, "repeats": 3}
RECALL = {"loss": "fnr", "max_risk": 0.2, "seed": 0, "repeats": 2}
TWO = ["threshold", "top-k"]


def classes(count=600, width=6, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(width, size=count)
    odds = np.exp(rng.normal(size=(count, width)) + 2 * np.eye(width)[labels])
    return odds / odds.sum(axis=1, keepdims=True), labels


def tags(count=500, width=8, seed=0):
    rng = np.random.default_rng(seed)
    scores = rng.random((count, width)) ** 2
    return scores, rng.random((count, width)) < scores


@dataclass(frozen=True)
class ByExtra(rb.Family):
    """Goes by another column than the outputs."""

    task = ("multiclass", "multilabel", "list")
    needs = ("other",)

    def scores(self, outputs, other):
        return other


@pytest.fixture(autouse=True)
def _forget_plugins():
    yield
    rb.plugins.reset()


def assert_as_by_hand(outputs, labels, *, rows=None, **arguments):
    """Each split's numbers are those of `calibrate` and `evaluate` on its rows."""
    rows = rows or {}
    result = rb.compare(outputs, labels, **rows, **arguments)
    arguments = {k: v for k, v in arguments.items() if k not in ("families", "repeats", "certify")}

    def part(keep):
        def taken(column):
            if isinstance(column, dict):
                return {name: taken(each) for name, each in column.items()}
            return (
                [column[at] for at in np.flatnonzero(keep)]
                if type(column) is list
                else column[keep]
            )

        return {"outputs": taken(outputs), "labels": taken(labels), **taken(rows)}

    for found in result.results.values():
        assert found.status == "certified", found.reason
        for is_test, size, risk in zip(result.test_rows, found.sizes, found.risks, strict=True):
            is_calibration = ~is_test & ~result.set_aside
            certificate = rb.calibrate(**part(is_calibration), family=found.family, **arguments)
            measured = certificate.evaluate(**part(is_test))
            assert size == pytest.approx(measured.mean_size)
            assert risk == pytest.approx(np.array(measured.risk))
    if result.certificate is not None:
        expected = rb.calibrate(**part(result.set_aside), family=result.best_family, **arguments)
        assert result.certificate == expected
    return result


# The numbers


def test_the_numbers_are_those_of_plain_numpy():
    scores, labels = classes()
    result = rb.compare(scores, labels, families=TWO[::-1], bound="binomial", **COVERAGE)
    assert (result.n_calibration, result.n_test, result.n_set_aside) == (420, 180, 0)
    misses = int((stats.binom.cdf(np.arange(420), 420, 0.1) <= 0.1).sum()) - 1
    ranks = (-scores).argsort(axis=1).argsort(axis=1)
    for name, levels in {"threshold": -scores, "top-k": ranks}.items():
        true_levels = levels[np.arange(600), labels]
        lams = [np.sort(true_levels[~test])[-1 - misses] for test in result.test_rows]
        splits = list(zip(result.test_rows, lams, strict=True))
        sizes = [(levels[test] <= lam).sum(axis=1).mean() for test, lam in splits]
        risks = [(true_levels[test] > lam).mean() for test, lam in splits]
        found = result.results[name]
        assert found.sizes == pytest.approx(sizes)
        assert found.risks == pytest.approx(risks)
        assert (found.mean_size, found.risk) == pytest.approx((np.mean(sizes), np.mean(risks)))
    assert list(result.results) == TWO
    assert len({test.tobytes() for test in result.test_rows}) == 3


def test_the_seed_is_fresh_and_recorded():
    data, arguments = classes(), COVERAGE | {"seed": None, "families": TWO}
    first, second = rb.compare(*data, **arguments), rb.compare(*data, **arguments)
    assert first.seed != second.seed
    assert str(rb.compare(*data, **arguments | {"seed": first.seed})) == str(first)


def test_groups_weights_and_extras():
    scores, labels = tags(900)
    rng = np.random.default_rng(1)
    rows = {
        # By `repr`, which orders a certificate's groups, the one with a quote comes first.
        "groups": rng.choice(["west", "east", "o'hare"], 900),
        "sample_weight": rng.uniform(1, 2, 900),
        "extras": {"other": scores + rng.random(scores.shape)},
    }
    scores[rows["groups"] == "west"] /= 10
    arguments = {"families": [*TWO, ByExtra()], "max_weight": 2, "certify": True}
    assert_as_by_hand(scores, labels, rows=rows, **arguments, **RECALL)


@pytest.mark.parametrize("are_lists", [False, True])
def test_units_stay_whole(are_lists):
    scores, labels = tags(300)
    if are_lists:
        scores, labels = scores.ravel(), labels.ravel()
    units = np.random.default_rng(1).integers(150, size=len(scores)) * 7
    arguments = {"rows": {"units": units}, "families": TWO, "certify": True}
    result = assert_as_by_hand(scores, labels, **arguments, **RECALL)
    for rows in (*result.test_rows, result.set_aside):
        assert not set(units[rows]) & set(units[~rows])
    assert result.n_calibration + result.n_test + result.n_set_aside == len(set(units))


def test_units_stay_whole_under_a_bound_that_depends_on_order():
    scores, labels = tags(600)
    units = np.random.default_rng(1).integers(300, size=600)
    arguments = RECALL | {"families": TWO, "bound": "wsr"}
    result = rb.compare(scores, labels, units=units, certify=True, **arguments)
    # On a selection, such a bound takes the units in the order of their ids before it shuffles.
    aside = np.flatnonzero(result.set_aside)
    aside = aside[np.argsort(units[aside], kind="stable")]
    del arguments["families"], arguments["repeats"]
    expected = rb.calibrate(
        scores[aside], labels[aside], units=units[aside], family=result.best, **arguments
    )
    assert result.certificate == expected


def test_each_class():
    arguments = {"groups": "class", "loss": "miscoverage", "max_risk": 0.2}
    scores, labels = classes(width=3)
    result = rb.compare(scores, labels, families=TWO, seed=0, **arguments)
    test = result.test_rows[0]
    sets = rb.calibrate(scores[~test], labels[~test], **arguments).predict(scores[test])
    assert result.results["threshold"].sizes[0] == pytest.approx(sets.sum(axis=1).mean())


def test_lists_and_several_risks():
    scores, labels = tags()
    lengths = np.random.default_rng(1).integers(1, 9, size=500)
    lists = [[row[:n] for row, n in zip(each, lengths, strict=True)] for each in (scores, labels)]
    risks = {"loss": ["fnr", "no-hit"], "max_risk": [0.2, 0.5]}
    result = assert_as_by_hand(*lists, families=TWO, certify=True, **RECALL | risks)
    assert result.results["top-k"].risks.shape == (2, 2)


def test_frames():
    scores, labels = classes(width=3)
    names = np.array(["cat", "dog", "bird"])
    frame, named = pd.DataFrame(scores, columns=names), pd.Series(names[labels])
    result = assert_as_by_hand(frame, named, families=TWO, certify=True, **COVERAGE)
    assert result.certificate.classes == tuple(names)


def test_padded_batches_of_tokens_are_split_by_sequence():
    scores, labels = classes(200 * 12, width=4)
    scores, labels = scores.reshape(200, 12, 4), labels.reshape(200, 12)
    labels[np.arange(12) >= np.random.default_rng(1).integers(2, 13, size=(200, 1))] = -100
    arguments = RECALL | {"families": TWO, "background": 0, "ignore": -100}
    whole = assert_as_by_hand(scores, labels, **arguments)
    batched = rb.compare(np.split(scores, 10), np.split(labels, 10), **arguments)
    assert batched.results["threshold"].sizes == pytest.approx(whole.results["threshold"].sizes)


def test_detections():
    arguments = {"loss": "object-fnr", "max_risk": 0.9, "seed": 0, "repeats": 2, "certify": True}
    assert list(assert_as_by_hand(*cluttered(200, 0), **arguments).results) == ["threshold"]


def test_each_family_may_have_its_own_grid():
    grids = {"top-k": [5.0, 6.0]}
    result = rb.compare(*classes(), families=TWO, lambdas=grids, **COVERAGE)
    assert result.results["top-k"].mean_size == 5
    assert result.results["threshold"].mean_size < 3


# The choice


@pytest.mark.parametrize(
    ("arguments", "best"),
    [
        ({"loss": "fnr"}, min),
        ({"loss": "fpr"}, max),
        ({"loss": "fdr", "max_risk": 0.4}, max),
        ({"loss": rb.losses.Exceeds("fpr", 0.3)}, max),
        ({"loss": "fnr", "objective": "largest", "lambdas": [-0.3, -0.2, -0.1]}, max),
    ],
)
def test_which_end_is_best(arguments, best):
    scores, labels = tags(1500)
    extras = {"other": scores + np.random.default_rng(1).normal(0, 0.2, scores.shape)}
    families = ["threshold", ByExtra()]
    result = rb.compare(scores, labels, families=families, extras=extras, **RECALL | arguments)
    sizes = {label: found.mean_size for label, found in result.results.items()}
    assert np.isfinite(list(sizes.values())).all()
    assert result.best == best(sizes, key=sizes.get)
    assert result.criterion == ("smallest sets" if best is min else "largest sets")


def test_an_objective_chooses():
    def distance_from_six(labels, sets):
        return abs(sets.sum(axis=1) - 6.0)

    result = rb.compare(*tags(1500), families=TWO, objective=distance_from_six, **RECALL)
    assert result.best == "top-k"
    assert result.results["top-k"].objective == 0 < result.results["threshold"].objective


def test_a_family_that_fails_on_some_splits_comes_after_those_that_never_do():
    scores, labels = classes(300)
    best = scores.argmax(axis=1)
    labels = np.where(np.arange(300) < 22, (best + 1) % 6, best)
    arguments = COVERAGE | {"repeats": 8, "lambdas": {"top-k": [6.0]}}
    result = rb.compare(scores, labels, families=["best-class", "top-k"], **arguments)
    flaky = result.results["best-class"]
    assert 0 < flaky.certified < 8
    assert flaky.mean_size <= 1
    assert result.best == "top-k"
    assert "best-class is not certifiable on some splits" in str(result)


# Certifying the winner


@pytest.mark.parametrize("has_units", [False, True])
def test_the_rows_set_aside_never_change_the_choice(has_units):
    scores, labels = classes(800)
    units = np.random.default_rng(1).integers(400, size=800) if has_units else None
    other = scores + np.random.default_rng(2).normal(0, 0.02, scores.shape)

    def compared():
        families, extras = [*TWO, "aps", "learned", ByExtra()], {"other": other}
        return rb.compare(
            scores, labels, families=families, extras=extras, units=units, certify=True, **COVERAGE
        )

    first = compared()
    aside = first.set_aside
    assert not (first.test_rows & aside).any()
    for seed in range(3):
        # On these rows, the extra column is now perfect and the scores tell nothing.
        scores[aside] = classes(aside.sum(), seed=seed + 10)[0]
        labels[aside] = classes(aside.sum(), seed=seed + 20)[1]
        other[aside] = np.eye(6)[labels[aside]]
        again = compared()
        assert list(again.results) == list(first.results)
        for label, found in again.results.items():
            assert np.array_equal(found.sizes, first.results[label].sizes)
            assert np.array_equal(found.risks, first.results[label].risks)
        assert again.certificate != first.certificate


def test_the_runner_up_is_not_tried_if_the_winner_fails():
    scores, _ = classes()
    labels, arguments = (
        scores.argmax(axis=1),
        {"families": ["best-class", "top-k"], "certify": True},
    )
    first = rb.compare(scores, labels, **arguments, **COVERAGE)
    labels[first.set_aside] = scores.argmin(axis=1)[first.set_aside]
    with pytest.raises(
        rb.NotCertifiable, match=r"'best-class' is the best.*300 examples set aside"
    ):
        rb.compare(scores, labels, **arguments, **COVERAGE)


def test_only_a_certified_winner_is_without_the_warning():
    plain = rb.compare(*classes(), families=TWO, **COVERAGE)
    assert plain.certificate is None
    assert "not covered by the guarantee" in str(plain)
    result = rb.compare(*classes(), families=TWO, certify=True, certify_share=0.25, **COVERAGE)
    assert result.certificate.examples == result.n_set_aside == 150
    assert "not covered" not in str(result)
    assert pickle.loads(pickle.dumps(result)).certificate == result.certificate


def test_a_winner_that_needs_fitting_is_fitted_and_calibrated_on_the_rows_set_aside():
    scores, labels = tags(1500)
    other = labels + np.random.default_rng(1).normal(0, 0.4, scores.shape)
    arguments = RECALL | {"families": ["threshold", Learned(extras=["other"])]}
    result = rb.compare(scores, labels, extras={"other": other}, certify=True, **arguments)
    assert result.best == "learned"
    assert not result.best_family.is_fitted
    aside = result.set_aside
    del arguments["families"], arguments["repeats"]
    extras, family = {"other": other[aside]}, result.best_family
    expected = rb.calibrate(scores[aside], labels[aside], extras=extras, family=family, **arguments)
    assert result.certificate == expected


def test_each_split_fits_on_its_own_calibration_rows():
    fitted_on = []

    class Spy(rb.Family):
        task = "multilabel"

        def fit(self, outputs, labels, *, loss):
            fitted_on.append(outputs[:, 0].copy())
            return rb.families.Threshold()

        def scores(self, outputs):
            return outputs

    scores, labels = tags()
    result = rb.compare(scores, labels, families=[Spy], **RECALL)
    for is_test, values in zip(result.test_rows, fitted_on, strict=True):
        assert np.isin(values, scores[~is_test, 0]).all()


# The families


def test_by_default_all_that_take_the_data_are_shown():
    rb.register(ByExtra)
    scores, labels = classes()
    result = rb.compare(np.log(scores), labels, **COVERAGE)
    statuses = {label: found.status for label, found in result.results.items()}
    assert not {"interval", "local-peak", "ancestor", "cost-weighted"} & statuses.keys()
    assert statuses["threshold"] == statuses["top-k"] == "certified"
    assert statuses["best-class"] == "not certifiable"
    assert statuses["aps"] == statuses["ByExtra"] == "refused"
    assert np.isnan(result.results["aps"].mean_size)
    assert "aps refuses these data: example" in str(result)
    assert "needs 'other'" in result.results["ByExtra"].reason


def test_real_labels_get_the_families_of_intervals():
    points, noise = np.random.default_rng(0).normal(size=(2, 400))
    result = rb.compare(points, points + noise, **COVERAGE)
    assert "threshold" not in result.results
    assert result.results["interval"].status == "certified"
    assert result.results["scaled-interval"].status == "refused"


def test_classes_with_a_stray_label_do_not_silently_become_intervals():
    scores, labels = classes(width=2)
    assert (
        "labels holds 2" in rb.compare(scores, labels + 1, **COVERAGE).results["threshold"].reason
    )


def test_sizes_of_rows_are_not_compared_with_those_of_lists():
    class OfRows(rb.Family):
        task = "binary"

        def scores(self, outputs):
            return outputs

    scores, labels = (each.ravel() for each in tags())
    units = np.arange(len(scores)) // 8
    result = rb.compare(scores, labels, units=units, families=["threshold", OfRows], **RECALL)
    assert "do not compare" in result.results["OfRows"].reason


def test_families_of_one_name_are_told_apart():
    families = [Raps(0.1), Raps(0.2), Raps(0.2), "aps"]
    assert set(rb.compare(*classes(), families=families, **COVERAGE).results) == {
        "Raps(penalty=0.1, free=5)",
        "Raps(penalty=0.2, free=5)",
        "Raps(penalty=0.2, free=5) (3)",
        "aps",
    }


def test_labels_stay_text():
    families = {"<b>$x^$\n\x1b[2J": "threshold", "<i>": BoxMargin(0.5)}
    result = rb.compare(*classes(), families=families, **COVERAGE)
    assert "<b>$x^$\\n\\x1b[2J  " in str(result)
    page = result._repr_html_()
    assert "<td>&lt;b&gt;" in page
    assert "<b>" not in page
    assert "<i>" not in page


# Bad input


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"families": []}, "families is empty"),
        ({"families": "threshold"}, "must be a list"),
        ({"families": {1: "threshold"}}, "labels, so text"),
        ({"families": ["treshold"]}, "Did you mean"),
        ({"families": ["local-peak", "interval"]}, "no family takes these data"),
        ({"repeats": 0}, "repeats must be at least 1"),
        ({"test_share": 1}, "test_share must be below 1"),
        ({"certify_share": 0}, "certify_share must be above 0"),
        ({"certify": "no"}, "True or False"),
        ({"delta": 2}, "^delta"),
        ({"seed": -1}, "seed must be"),
        ({"lambdas": {"nope": [1]}}, "a grid for 'nope'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(rb.InputError, match=message):
        rb.compare(*classes(), **COVERAGE | arguments)


def test_a_nan_is_an_error_that_names_its_row():
    scores, labels = classes()
    scores[123, 2] = np.nan
    with pytest.raises(rb.InputError, match="example 123"):
        rb.compare(scores, labels, **COVERAGE)


def test_too_few_examples():
    with pytest.raises(rb.NotCertifiable, match="on the 14 of the 20 examples"):
        rb.compare(*classes(20), **COVERAGE)
    with pytest.raises(rb.InputError, match="too few examples to split"):
        rb.compare(*classes(2), certify=True, **COVERAGE)
