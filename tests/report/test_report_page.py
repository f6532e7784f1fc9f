"""What the page says, what it leaves out, and what it refuses."""

import dask.array as da
import matplotlib
import numpy as np
import pandas as pd
import pytest

import riskbound as rb
from helpers.report_pages import classifier, parsed, value_of
from riskbound.certificate.provenance import FileRecord
from riskbound.report.measures import Risk

HOSTILE = ["</script><script>alert(1)</script>", r"$x$ $\frac$", "שלום עולם", '"><img src=x> 猫']
SCORES, LABELS = classifier(2000)
CERT = rb.calibrate(SCORES, LABELS, loss="miscoverage", max_risk=0.1)


def verdict(cert, *data):
    return parsed(cert.report(*data, worst=0)).part("verdict").all(of_class="claim")[0].text


@pytest.mark.slow
def test_the_verdict_follows_the_interval():
    assert "do not contradict" in verdict(CERT, SCORES, LABELS)
    assert "above its limit" in verdict(CERT, SCORES[:, ::-1], LABELS)
    assert "bear out" in verdict(CERT, SCORES, SCORES.argmax(axis=1))
    assert "cannot test" in verdict(CERT, SCORES[:1], LABELS[:1])


@pytest.mark.slow
def test_a_group_that_is_absent_is_not_borne_out():
    groups = np.arange(2000) % 2
    cert = rb.calibrate(SCORES, LABELS, groups=groups, loss="miscoverage", max_risk=0.1)
    assert "bear out" in verdict(cert, SCORES, SCORES.argmax(axis=1), groups)
    assert "do not contradict" in verdict(cert, SCORES, SCORES.argmax(axis=1), 0 * groups)


def reason(cert, *data, **rows):
    return parsed(cert.report(*data, **rows, worst=0)).part("verdict").all("p")[1].text


@pytest.mark.slow
def test_an_open_verdict_gives_its_true_reason():
    groups, right = np.arange(2000) % 2, SCORES.argmax(axis=1)
    cert = rb.calibrate(SCORES, LABELS, groups=groups, loss="miscoverage", max_risk=0.1)
    absent = reason(cert, SCORES, right, 0 * groups)
    assert "no example for 1 of the 2 groups" in absent
    assert "In the others, the risk is within" in absent
    assert "a likely range reaches past it" in reason(CERT, SCORES[:5], right[:5])
    one_miss = np.append(SCORES[0].argmin(), right[1:])
    assert "above the limit in at least one group" in reason(
        cert, SCORES, one_miss, 1 * (np.arange(2000) < 4)
    )


@pytest.mark.slow
def test_one_heavy_example_is_not_taken_for_too_few():
    groups, weights = np.arange(2000) % 2, np.ones(2000)
    arguments = {"loss": "miscoverage", "max_risk": 0.1, "max_weight": 1}
    cert = rb.calibrate(SCORES, LABELS, groups=groups, sample_weight=weights, **arguments)
    assert "Too few" in reason(cert, SCORES[:1], LABELS[:1], groups[:1], sample_weight=[1])
    weights[0] = 3
    page = parsed(cert.report(SCORES, LABELS, groups, sample_weight=weights, worst=0))
    assert "weighs more than the certificate's limit of 1." in page.part("verdict").text
    assert "too few" not in (page.part("verdict").text + page.part("promised").text).lower()


@pytest.mark.parametrize(
    ("bound", "words"),
    [
        ("gaffke", "false is at most 10%"),
        ("conformal", "no level of confidence"),
        ("clt", "true chance can be higher"),
    ],
)
def test_the_promise_is_no_stronger_than_its_bound(bound, words):
    cert = rb.calibrate(SCORES, LABELS, loss="miscoverage", max_risk=0.1, bound=bound)
    assert words in parsed(cert.report()).part("promise").text


def test_a_figure_is_never_rounded_onto_or_across_its_limit():
    assert Risk("", 0.05, True).written(0.050004) == "5.0004%"
    assert Risk("", 0.05, True).written(0.0499996) == "4.99996%"
    assert Risk("", 0.12349, False).written(0.123495) != "0.123"
    assert Risk("", 0.07, True).written(0.07) == "7%"


@pytest.mark.slow
def test_names_stay_text():
    names = np.array(HOSTILE)
    groups, meta = names[np.arange(2000) % 4], dict(zip(HOSTILE, HOSTILE, strict=True))
    cert = rb.calibrate(
        SCORES, LABELS, groups=groups, classes=HOSTILE, loss="miscoverage", max_risk=0.1, meta=meta
    )
    files = [FileRecord(name, 1, "0" * 64) for name in HOSTILE]
    page = parsed(cert.report(SCORES, LABELS, groups, ids=groups, title=HOSTILE[0], files=files))
    for section in ("promised", "unpromised", "listing"):
        assert set(page.part(section).rows()) == set(HOSTILE)
    assert page.part("meta").terms() == meta
    assert {each.all("bdi")[0].text for each in page.all("figcaption")[:4]} == set(HOSTILE)
    assert [each.all("bdi")[0].text for each in page.all(of_class="files")[0].all("li")] == HOSTILE
    assert page.all("title")[0].text == page.all("h1")[0].text == HOSTILE[0]
    assert all(card.all("bdi")[0].text in HOSTILE for card in page.all(of_class="card"))


def test_characters_that_reorder_text_or_cannot_be_saved_are_spelled_out(tmp_path):
    html = CERT.report(title="a\u202eb\udc80", path=tmp_path / "page.html")
    assert parsed(html).all("h1")[0].text == r"a\u202eb\udc80"
    assert (tmp_path / "page.html").read_bytes() == html.encode()


@pytest.mark.slow
def test_absolute_paths_lose_their_folders():
    meta = {"weights": "/home/ann/model.pt", "runs": [{"log": r"C:\Users\ann\run.txt"}]}
    cert = rb.calibrate(SCORES, LABELS, loss="miscoverage", max_risk=0.1, meta=meta)
    html = cert.report(SCORES, LABELS, ids=[f"/home/ann/{row}.png" for row in range(2000)])
    text = parsed(html).text
    assert "ann" not in text.replace("cannot", "")
    assert "…/model.pt" in text
    assert "…/run.txt" in text
    part = FileRecord("/home/ann/logs/day=3/part-0.parquet", 1, "0" * 64)
    assert ">…/day=3/part-0.parquet<" in cert.report(SCORES, LABELS, files=[part], worst=0)
    selection = rb.learn_then_test(np.zeros((99, 1)), candidates=[meta["weights"]], max_risk=0.1)
    assert "/home" not in selection.report()


def test_no_note_gives_away_a_home_folder():
    shown = {
        "/home/ann": "…",
        "/mnt/c/Users/ann/": "…",
        r"C:\Users\Ann Lee": "…",
        "/home/ann/My Files/x.pt": "…/x.pt",
        "train.py --data /home/ann/x --out=/home/ann": "train.py --data …/x --out=…",
        "/usr/bin/python /home/ann/train.py": "…/python …/train.py",
        r"from C:\Users\Ann Lee\run.txt, twice": "from …/run.txt, twice",
        r"on \\server\share\ann\x.pt": "on …/x.pt",
        "gpu:/home/ann/a (file:///home/ann/b)": "gpu:…/a (…/b)",
        "../../home/ann/x.csv": "…/x.csv",
    }
    kept = ["https://example.org/home/page", "a/b and 1 / 2", "data/home/1.png", "../logs/x.csv"]
    shown |= {text: text for text in kept}
    meta = {str(at): note for at, note in enumerate(shown)}
    cert = rb.calibrate(SCORES, LABELS, loss="miscoverage", max_risk=0.1, meta=meta)
    assert list(parsed(cert.report()).part("meta").terms().values()) == list(shown.values())


def test_the_worst_examples_are_the_misses_with_the_lowest_true_scores():
    ids = pd.Series([f"row {row}" for row in range(2000)], index=np.arange(2000)[::-1])
    cards = parsed(CERT.report(SCORES, LABELS, ids=ids, worst=3)).all(of_class="card")
    rows = np.argsort(SCORES[np.arange(2000), LABELS])[:3]
    assert [card.all("h3")[0].text for card in cards] == [
        f"Id row {row} (position {row})" for row in rows
    ]
    assert cards[0].terms()["True class"].startswith(f"class {LABELS[rows[0]]} ")


def test_an_overlay_shows_the_worst_slice_of_the_worst_volume():
    rng = np.random.default_rng(0)
    masks = np.zeros((100, 16, 16, 5), bool)
    masks[:, 4:12, 4:12] = True
    scores = np.where(masks, 0.6, 0.0) + 0.4 * rng.random(masks.shape)
    cert = rb.calibrate(scores, masks, loss="fnr", max_risk=0.1)
    scores[17, :, :, 3] = 0
    pictures = np.zeros((*masks.shape, 3))
    pictures[17, :, :, 3, 1] = 1
    (card,) = parsed(cert.report(scores, masks, pictures=pictures, worst=1)).all(of_class="card")
    assert card.all("h3")[0].text == "Position 17"
    assert "number 3 along axis 2" in card.text
    assert value_of(card.terms()["Missed"]) == (masks & ~cert.predict(scores))[17].sum()
    is_green = (card.pixels() == (0, 255, 0)).all(axis=-1)
    is_orange = (abs(card.pixels() - np.array([181, 118, 0])) < 3).all(axis=-1)
    assert is_green.sum() / is_orange.sum() == pytest.approx(3, rel=0.1)


@pytest.mark.slow
def test_a_thousand_groups_make_a_short_page_that_leads_with_the_bad_one():
    scores, labels = classifier(100_000)
    groups = np.arange(100_000) % 1000
    cert = rb.calibrate(scores, labels, groups=groups, loss="miscoverage", max_risk=0.2)
    scores[groups == 777] = scores[groups == 777, ::-1]
    html = cert.report(scores, labels, groups)
    page = parsed(html)
    rows = page.part("promised").rows()
    assert (len(rows), next(iter(rows))) == (100, "777")
    assert "above the limit" in rows["777"][-1]
    assert "The other 900 are left out" in page.part("promised").text
    assert "first 30 of 1,000 groups" in page.part("listing").text
    assert "sample of 20,000 of the 100,000" in page.part("sizes").text
    assert len(html) < 400_000


@pytest.mark.slow
def test_the_page_is_the_same_whatever_the_style_and_wherever_the_data_are():
    ids, lazy_ids = np.arange(2000), da.arange(2000, chunks=700)
    expected = CERT.report(SCORES, LABELS, ids=ids)
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert CERT.report(SCORES, LABELS, ids=ids) == expected
    lazy = parsed(
        CERT.report(*(da.from_array(each, 700) for each in (SCORES, LABELS)), ids=lazy_ids)
    )
    assert lazy.text == parsed(expected).text


def test_a_saved_selection_lists_its_safe_candidates(tmp_path):
    losses = np.random.default_rng(0).random((500, 4)) < [0.01, 0.02, 0.5, 0.03]
    selection = rb.learn_then_test(losses, candidates=HOSTILE, max_risk=0.1)
    selection.save(tmp_path / "selection.json")
    loaded = rb.load(tmp_path / "selection.json")
    rows = parsed(loaded.report()).part("listing").rows()
    assert set(rows) == set(map(repr, selection.safe))
    number, risk, _ = rows[repr(selection.best)]
    assert number == f"{selection.best_index} (chosen)"
    assert value_of(risk) == pytest.approx(selection.empirical_risk)
    with pytest.raises(rb.InputError, match="no family to make sets with"):
        loaded.report(SCORES, LABELS)


class WholeCounts(rb.Family):
    name, task = "whole-counts", "multiclass"

    def predict(self, outputs, lam):
        return (-outputs).argsort(axis=1).argsort(axis=1) < lam


def test_a_family_that_only_predicts_has_its_curves_too():
    cert = rb.calibrate(SCORES, LABELS, loss="miscoverage", family=WholeCounts(), max_risk=0.1)
    assert len(parsed(cert.report(SCORES, LABELS)).part("tradeoff").all("img")) == 2


def test_sets_without_bounds_are_counted_and_not_drawn():
    points, groups = np.linspace(0, 1, 203), np.arange(203) < 3
    values = points + np.random.default_rng(0).normal(size=203)
    cert = rb.calibrate(
        points, values, groups=groups, loss="miscoverage", family="interval", max_risk=0.2
    )
    page = parsed(cert.report(points, values, groups))
    assert page.part("sizes").terms()["Mean width"] == "∞"
    assert value_of(page.part("sizes").terms()["Without bounds"]) == pytest.approx(3 / 203, 0.01)
    assert "1 of the 2 groups had too few" in page.all(of_class="caution")[-1].text


def test_examples_that_count_for_nothing_test_nothing():
    scores, masks = rb.simulate.tumors(100, size=8)
    cert = rb.calibrate(scores, masks, loss="fnr", max_risk=0.2)
    page = parsed(cert.report(scores, np.zeros_like(masks)))
    assert "cannot test" in page.part("verdict").text
    assert page.part("verdict").terms()["Measured"] == "unknown"
    assert "No example had a loss" in page.part("worst").text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": None}, "both their outputs and their labels"),
        ({"ids": ["a"]}, "ids has 1 values, but there are 2,000 rows"),
        ({"ids": "name"}, "ids must be a list"),
        ({"pictures": lambda row: np.zeros((3, 8, 8))}, r"example \d+: its picture has the shape"),
        ({"units": np.arange(2000) // 2}, "not per unit; leave out units="),
        ({"sample_weight": np.ones(2000)}, "not weighted; leave out sample_weight="),
        ({"worst": -1}, "worst"),
        ({"worst": 51}, "at most 50"),
        ({"groups": LABELS}, "not calibrated on groups"),
    ],
)
def test_bad_arguments_are_refused_and_nothing_is_written(arguments, message, tmp_path):
    with pytest.raises(rb.InputError, match=message):
        CERT.report(**{"outputs": SCORES, "labels": LABELS, **arguments}, path=tmp_path / "a.html")
    assert not list(tmp_path.iterdir())
