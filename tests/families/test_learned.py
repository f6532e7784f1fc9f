import json

import numpy as np
import pandas as pd
import pytest
from scipy import special

import riskbound as rb
from helpers import samples
from riskbound.families import Learned

FNR = {"loss": "fnr", "max_risk": 0.1, "seed": 0}


def in_lists(seed):
    lengths = np.random.default_rng(seed).integers(0, 40, 800)
    columns = samples.uneven((800, 40), seed)
    return [[row[:n] for row, n in zip(each, lengths, strict=True)] for each in columns]


def classes_at_uneven_temperatures(shape, seed):
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 3, shape)
    shifts = rng.normal(0, 4, (*shape[:-1], 1))
    return logits + shifts, rng.gumbel(logits).argmax(axis=-1)


def saturated_tumors(seed):
    scores, masks = rb.simulate.tumors(300, size=32, seed=seed)
    return rb.simulate.saturated(scores, masks), masks


JOBS = {
    "multi-label": (lambda seed: samples.uneven((800, 30), seed), {}),
    "lists": (in_lists, {}),
    "images": (lambda seed: samples.uneven((200, 12, 14), seed), {}),
    "volumes": (lambda seed: samples.uneven((200, 5, 6, 7), seed), {}),
    "8-bit maps": (saturated_tumors, {"max_risk": 0.05}),
    "objects": (saturated_tumors, {"loss": "component-fnr", "max_risk": 0.05}),
    "classes": (
        lambda seed: classes_at_uneven_temperatures((2000, 12), seed),
        {"loss": "miscoverage"},
    ),
    "tokens": (lambda seed: classes_at_uneven_temperatures((300, 16, 9), seed), {"background": 0}),
    "each label": (lambda seed: samples.uneven((3000, 12), seed), {"groups": "class"}),
    "no-hit": (lambda seed: samples.uneven((1500, 40), seed), {"loss": "no-hit"}),
}


@pytest.fixture(scope="module", params=JOBS)
def job(request):
    """A learned certificate, a plain one, and other examples."""
    make, arguments = JOBS[request.param]
    families = "learned", "threshold"
    return *(rb.calibrate(*make(0), family=each, **FNR | arguments) for each in families), make(1)


@pytest.mark.slow
def test_the_sets_are_smaller_at_the_same_risk(job):
    learned, plain, held_out = job
    result = learned.evaluate(*held_out)
    assert result.mean_size < plain.evaluate(*held_out).mean_size / 1.5
    assert result.risk < 1.25 * learned.max_risk


def test_a_set_does_not_depend_on_its_batch(job):
    cert, _, (outputs, _) = job
    together = cert.predict(outputs)
    for start in range(0, 60, 5):
        for row, alone in enumerate(cert.predict(outputs[start : start + 1 + start % 3]), start):
            assert np.array_equal(alone, together[row])


def test_the_sets_survive_save_and_load(job, tmp_path):
    cert, _, (outputs, _) = job
    cert.save(tmp_path / "cert.json")
    loaded = rb.load(tmp_path / "cert.json")
    assert loaded == cert
    assert all(map(np.array_equal, loaded.predict(outputs), cert.predict(outputs)))
    assert (tmp_path / "cert.json").stat().st_size < 20_000


@pytest.mark.parametrize(
    "scale",
    [
        special.expit,
        lambda logits: 0.8 + logits / 200,
        lambda logits: 1e6 + 1e4 * logits,
        lambda logits: np.rint(128 + 9 * logits).clip(0, 255).astype(np.uint8),
        lambda logits: logits.astype(np.float16),
    ],
    ids=["probabilities", "cosines", "large", "8-bit", "float16"],
)
def test_scores_of_any_scale(scale):
    scores, mask = samples.uneven((800, 30))
    plain, learned = (
        rb.calibrate(scale(scores), mask, family=each, **FNR) for each in ("threshold", "learned")
    )
    assert learned.mean_size < plain.mean_size / 1.5


def test_a_score_that_cannot_be_bettered_is_kept():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.full(10, 0.3), 10_000)
    labels = rng.gumbel(np.log(chances)).argmax(axis=1)
    cert = rb.calibrate(chances, labels, family="learned", **FNR)
    assert cert.family.is_plain
    assert cert.contents.fitted_on == 2000
    assert np.array_equal(cert.predict(chances), chances >= -cert.lam)
    assert "did no better" in str(cert)


def test_a_lone_score_sets_nothing_aside():
    scores, flags = samples.masks((500,))
    cert = rb.calibrate(scores, flags, family="learned", **FNR)
    assert cert.lam == rb.calibrate(scores, flags, **FNR).lam


def test_an_extra_is_fused_and_then_needed():
    scores, mask = samples.masks((800, 20))
    extras = {"bm25": np.random.default_rng(1).gamma(2 + 20 * mask)}
    cert = rb.calibrate(scores, mask, family=Learned(extras=["bm25"]), extras=extras, **FNR)
    assert cert.mean_size < 1.05 * mask.sum(axis=1).mean()
    with pytest.raises(rb.InputError, match="bm25"):
        cert.predict(scores)
    extras["bm25"][3, 4] = np.nan
    with pytest.raises(rb.InputError, match="NaN"):
        cert.predict(scores, extras=extras)


def test_flat_rows_with_units_are_the_same_lists():
    scores, masks = ([row for row in each if len(row)] for each in in_lists(0))
    queries = np.repeat(np.arange(len(scores)), list(map(len, scores)))
    flat = np.concatenate(scores), np.concatenate(masks)
    of_lists = rb.calibrate(scores, masks, family="learned", **FNR)
    of_rows = rb.calibrate(*flat, units=queries, family="learned", **FNR)
    expected = np.concatenate(of_lists.predict(scores))
    assert np.array_equal(of_rows.predict(flat[0], units=queries), expected)


def test_items_that_were_not_retrieved_change_no_other_s_place():
    scores, masks = in_lists(0)
    cert = rb.calibrate(scores, masks, family="learned", **FNR)
    longer = cert.predict([np.append(np.float32(-np.inf), row) for row in scores])
    for with_it, without in zip(longer, cert.predict(scores), strict=True):
        assert with_it.tolist() == [False, *without]


def test_infinite_scores():
    scores, mask = samples.uneven((800, 30))
    scores[::7, 0], mask[::7, 0] = np.inf, True
    scores[::5, 1] = -np.inf
    cert = rb.calibrate(scores, mask, family="learned", **FNR)
    sets = cert.predict(scores)
    assert not cert.family.is_plain
    assert sets[::7, 0].all()
    assert not sets[::5, 1].any()


@pytest.mark.parametrize("value", [0.0, 0.5, -3.0])
@pytest.mark.parametrize("shape", [(300, 8), (300, 4, 5)])
def test_constant_scores(value, shape):
    _, mask = samples.masks(shape)
    scores = np.full(shape, value)
    assert rb.calibrate(scores, mask, family="learned", **FNR).evaluate(scores, mask).risk <= 0.1


def test_a_few_examples_keep_the_plain_score():
    cert = rb.calibrate(*samples.uneven((35, 30)), family="learned", loss="fnr", max_risk=0.3)
    assert cert.family.is_plain


def test_it_makes_no_sets_until_it_is_fitted():
    with pytest.raises(rb.InputError, match="not fitted"):
        Learned().predict(np.ones((2, 3)), 0.0)


@pytest.mark.parametrize("extras", [{"bm25": [1.0]}, ["a", "a"], ["two words"], [3]])
def test_extras_are_names(extras):
    with pytest.raises(rb.InputError, match="names"):
        Learned(extras=extras)


def test_a_file_that_lost_a_coefficient_is_refused(tmp_path):
    cert = rb.calibrate(*samples.uneven((400, 20)), family="learned", **FNR)
    text = json.dumps(cert.to_dict())
    first = json.dumps(cert.family.coefficients[0]) + ", "
    assert first in text
    (tmp_path / "cert.json").write_text(text.replace(first, ""))
    with pytest.raises(rb.CertificateError):
        rb.load(tmp_path / "cert.json").predict(np.ones((1, 20)))


def test_retrieval_keeps_far_fewer_passages(real):
    data = real("retrieval")
    given = data["scores"], data["labels"]
    rows = {"units": data["query"], "extras": {"bm25": data["bm25"]}}
    families = "threshold", Learned(), Learned(extras="bm25")
    plain, learned, fused = (
        rb.calibrate(*given, family=each, **rows, **FNR).evaluate(*given, **rows).mean_size
        for each in families
    )
    assert plain > 1.5 * learned > 1.8 * fused


def test_padding_must_not_be_among_the_rivals():
    scores, mask = samples.uneven((400, 40))
    lengths = np.random.default_rng(0).integers(10, 30, 400)
    is_padding = np.arange(40) >= lengths[:, None]
    labels = list(np.where(is_padding, -100, mask))
    with pytest.raises(rb.InputError, match="labelled -100 would change the sets"):
        rb.calibrate(list(scores), labels, ignore=-100, family="learned", **FNR)
    scores[is_padding] = -np.inf
    cert = rb.calibrate(list(scores), labels, ignore=-100, family="learned", **FNR)
    unpadded = cert.predict([row[:length] for row, length in zip(scores, lengths, strict=True)])
    assert np.array_equal(
        np.concatenate(unpadded), np.array(cert.predict(list(scores)))[~is_padding]
    )


@pytest.fixture(scope="module")
def fused():
    """A certificate, and its scores, labels and second scores as data frames."""
    scores, mask = samples.masks((800, 6))
    second = np.random.default_rng(1).gamma(2 + 20 * mask)
    frames = [pd.DataFrame(each, columns=list("abcdef")) for each in (scores, mask, second)]
    family = Learned(extras="bm25")
    return rb.calibrate(*frames[:2], family=family, extras={"bm25": frames[2]}, **FNR), *frames


def test_an_extra_s_columns_are_matched_by_name(fused):
    cert, scores, labels, second = fused
    names, extras = list("fedcba"), {"bm25": second}
    expected, backward = cert.predict(scores, extras=extras), {"bm25": second[names]}
    assert np.array_equal(cert.predict(scores, extras=backward), expected)
    assert np.array_equal(cert.predict(scores[names], extras=backward), expected[:, ::-1])
    risk = cert.evaluate(scores, labels, extras=extras).risk
    assert cert.evaluate(scores[names], labels[names], extras=backward).risk == risk
    with pytest.raises(rb.InputError, match="no names to say which order"):
        cert.predict(scores[names], extras={"bm25": second.to_numpy()})


def test_an_extra_is_held_to_its_scale_and_shape(fused):
    cert, scores, _, second = fused
    with pytest.raises(rb.InputError, match="same scale"):
        cert.predict(scores, extras={"bm25": 1000 * second})
    with pytest.raises(rb.InputError, match="a value for each score"):
        cert.predict(scores, extras={"bm25": second["a"]})


def test_an_extra_for_each_list():
    scores, masks = in_lists(0)
    extras = {"length": list(map(len, scores))}
    cert = rb.calibrate(scores, masks, family=Learned(extras="length"), extras=extras, **FNR)
    assert not cert.family.is_plain
    assert cert.evaluate(scores, masks, extras=extras).risk < 0.1


def test_an_extra_comes_in_the_outputs_own_layout():
    scores, labels = classes_at_uneven_temperatures((200, 4, 4, 4), 0)
    second = np.random.default_rng(1).normal(3 * np.eye(4)[labels])
    arguments = {"family": Learned(extras="second"), "background": None, **FNR}
    last = rb.calibrate(scores, labels, extras={"second": second}, class_axis=-1, **arguments)
    scores, second = np.moveaxis(scores, -1, 1), np.moveaxis(second, -1, 1)
    first = rb.calibrate(scores, labels, extras={"second": second}, class_axis=1, **arguments)
    assert first.lam == last.lam


def test_a_long_table_is_not_one_list():
    scores, masks = in_lists(0)
    cert = rb.calibrate(scores, masks, family="learned", **FNR)
    with pytest.raises(rb.InputError, match="pass units="):
        cert.predict(np.concatenate(scores))


def test_leaving_out_the_background_makes_no_set_smaller():
    scores, labels = classes_at_uneven_temperatures((100, 16, 9), 0)
    cert = rb.calibrate(scores, labels, background=0, **FNR)
    expected = cert.predict(scores)[..., 1:].sum() / 100
    assert cert.evaluate(scores, labels).mean_size == pytest.approx(expected)


def test_fit_names_an_argument_that_is_not_its_own():
    with pytest.raises(rb.InputError, match="groups="):
        Learned().fit(*samples.uneven((50, 5)), loss="fnr", groups=np.zeros(50))
