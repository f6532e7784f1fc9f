"""The result of Learn-then-Test is printed, saved and monitored as a certificate is."""

import collections
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import riskbound as rb

RNG = np.random.default_rng(0)
WRONG = RNG.random((2000, 3)) < [0.02, 0.05, 0.3]
ANSWERS = RNG.random((2000, 3)) < [0.0, 0.5, 0.9]
GAINS = RNG.uniform(-2, 1.5, (2000, 3))
TWO_RISKS = np.ma.stack([np.ma.array(WRONG, mask=~ANSWERS), GAINS], axis=-1)
TWO_TARGETS = {"max_risk": [0.1, 0.0], "lower": [0, -2], "upper": [1, 3]}


def select(candidates, **options):
    return rb.learn_then_test(WRONG, candidates, max_risk=0.1, **options)


def reloaded(selection, folder):
    selection.save(folder / "selection.json")
    return rb.load(folder / "selection.json")


CANDIDATES = {
    "tuples": [(0.1, 0.9), (0.2, (1, None)), (0.3, np.inf)],
    "dicts": [{"k": 1}, {"float": "inf", 2: [True]}, {"tuple": [1]}],
    "prompts": ["inf", 'Say "λ"\n{x} <b>\x1b[31m \ud800', "1.0"],
    "scalars": [np.float32(0.1), np.int8(2), 3],
    "array": np.linspace(0, 1, 6, dtype=np.float32).reshape(3, 2),
    "text array": np.array(["1", "nan", "c"]),
    "range": range(3),
}


@pytest.mark.parametrize("kind", CANDIDATES)
def test_candidates_come_back_as_they_were(kind, tmp_path):
    given = CANDIDATES[kind]
    selection = select(given)
    loaded = reloaded(selection, tmp_path)
    assert type(loaded) is rb.Selection
    assert repr(loaded.best) == repr(given[1])
    assert repr(list(loaded.safe)) == repr(list(given[:2]))
    assert repr(loaded.candidates) == repr(selection.candidates)
    assert loaded == selection == pickle.loads(pickle.dumps(selection))
    assert hash(loaded) == hash(selection)
    assert str(loaded) == str(selection)
    assert loaded != select(given[::-1])


def test_a_column_of_prompts_comes_back_as_a_list(tmp_path):
    assert reloaded(select(pd.Series(["a", "b", "c"])), tmp_path).safe == ["a", "b"]


def test_the_saved_evidence_is_the_binomial_tail(tmp_path):
    loaded = reloaded(select("abc", bound="binomial"), tmp_path)
    expected = stats.binom.cdf(WRONG.sum(axis=0), 2000, 0.1)
    np.testing.assert_allclose(loaded.p_values, expected, rtol=1e-6)
    np.testing.assert_allclose(loaded.risks, WRONG.mean(axis=0))
    assert loaded.is_safe.tolist() == [True, True, False]
    assert (loaded.best_index, loaded.n, loaded.seed, loaded.max_risk) == (1, 2000, None, 0.1)
    assert loaded.empirical_risk == pytest.approx(WRONG[:, 1].mean())


def test_several_risks_keep_their_ranges_and_what_was_selected(tmp_path):
    selection = rb.learn_then_test(TWO_RISKS, "abc", method="pareto", seed=3, **TWO_TARGETS)
    loaded = reloaded(selection, tmp_path)
    np.testing.assert_array_equal(loaded.risks, selection.risks)
    assert np.isnan(loaded.risks[0, 0])
    assert (loaded.safe, loaded.n, loaded.examples, loaded.seed) == (["b"], selection.n, 2000, 3)
    assert loaded.to_dict()["requires"] == ["lower", "candidates"]
    assert loaded.to_dict()["upper"] == [1, 3]
    text = str(loaded)
    assert "use candidate 1, which is 'b'; it is the only safe one of 3" in text
    assert "loss 0 among the selected examples is at most 0.1 and the expected loss 1 is" in text
    assert f"{2000 - selection.n} were set aside" in text


def test_one_risk_keeps_its_axis(tmp_path):
    selection = rb.learn_then_test(WRONG[..., None], "abc", max_risk=0.1)
    assert reloaded(selection, tmp_path).risks.shape == (3, 1)


def test_printing_leaves_a_prompt_as_text():
    selection = select(CANDIDATES["prompts"])
    assert repr(CANDIDATES["prompts"][1]) in str(selection)
    assert "<b>" not in selection._repr_html_()
    assert len(repr(select(["a", "b" * 10_000, "c"]))) < 300


def circular():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    "candidate", [len, {"model": object()}, {1}, collections.OrderedDict(), circular()], ids=type
)
def test_what_json_cannot_hold_is_refused_only_when_saved(candidate, tmp_path):
    selection = select([0, candidate, 2])
    assert selection.best is candidate
    assert selection == selection != select([0, candidate, 2])
    assert "use candidate 1" in str(selection)
    for saved in selection, rb.Monitor(selection).update_losses([0, 1]):
        with pytest.raises(rb.CertificateError, match=r"candidate 1, .* Pass names or settings"):
            saved.save(tmp_path / "selection.json")
    assert not list(tmp_path.iterdir())


def test_it_does_not_follow_the_array_that_was_given():
    thresholds = np.array([3.0, 2.0, 1.0])
    selection = select(thresholds)
    thresholds.sort()
    assert selection.safe.tolist() == [3, 2]
    with pytest.raises(ValueError, match="read-only"):
        selection.is_safe[2] = True


def test_it_has_no_lam_and_makes_no_sets():
    selection = select([0.5, 0.6, 0.7])
    assert selection.to_dict()["results"][0]["lam"] is None
    with pytest.raises(AttributeError, match=r"use \.best"):
        _ = selection.lam
    with pytest.raises(rb.InputError, match=r"use its \.best"):
        selection.predict([0.5])
    with pytest.raises(rb.InputError, match="candidate in use to update_losses"):
        rb.Monitor(selection).update([0.5], [1])
    with pytest.raises(rb.InputError, match="candidate that is in use"):
        rb.Monitor(selection).update_losses(WRONG)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("best_index", 2),
        ("best_index", 3),
        ("values", ["a", "b"]),
        ("values", "abc"),
        ("p_values", [0, 0, 2]),
        ("risks", [[0], [0], []]),
        ("is_safe", [1, 1, 0]),
    ],
)
def test_a_damaged_file_names_the_key(key, value, tmp_path):
    document = select("abc").to_dict()
    document["candidates"][key] = value
    (tmp_path / "damaged.json").write_text(json.dumps(document))
    with pytest.raises(rb.CertificateError, match=f"candidates.{key}"):
        rb.load(tmp_path / "damaged.json")


def test_a_file_has_either_a_lam_or_candidates(tmp_path):
    (tmp_path / "damaged.json").write_text(
        json.dumps(select("abc").to_dict() | {"candidates": None})
    )
    with pytest.raises(rb.CertificateError, match=r"results\.0\.lam"):
        rb.load(tmp_path / "damaged.json")


def test_each_risk_is_monitored_as_it_would_be_alone(tmp_path):
    selection = rb.learn_then_test(TWO_RISKS, [(0,), (1,), (2,)], **TWO_TARGETS)
    stream = np.ma.concatenate([TWO_RISKS[:, 1], TWO_RISKS[:, 2]])
    monitor = rb.Monitor(reloaded(selection, tmp_path)).update_losses(stream[:2000])
    assert not monitor.alarm
    monitor.save(tmp_path / "monitor.json")
    assert rb.Monitor.load(tmp_path / "monitor.json", selection).examples == 2000
    with pytest.raises(rb.CertificateError, match="another certificate"):
        rb.Monitor.load(tmp_path / "monitor.json", select("abc"))
    monitor = rb.Monitor.load(tmp_path / "monitor.json").update_losses(stream[2000:])
    assert monitor.certificate.best == (1,)
    assert [watch.loss for watch in monitor.alarms] == ["loss 0"]
    assert "the expected loss 0 has been above 0.1" in str(monitor)

    scaled = stream[:, 0].compressed(), (stream[:, 1].data + 2) / 5
    for watch, losses, limit in zip(monitor.watches, scaled, (0.1, 0.4), strict=True):
        alone = rb.Monitor(rb.calibrate_table(np.zeros((99, 1)), [0], max_risk=limit))
        assert watch.evidence == pytest.approx(alone.update_losses(losses).evidence)
        assert watch.n == len(losses)
    assert [watch.risk for watch in monitor.watches] == pytest.approx(stream.mean(axis=0).tolist())
    with pytest.raises(rb.InputError, match="from -2 to its `upper`, 3"):
        monitor.update_losses([[0, 3.5]])
