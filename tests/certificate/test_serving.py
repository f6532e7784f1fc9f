"""Loading without a file, and scores that come as dicts."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import riskbound as rb
from helpers.samples import MissesAny, NearBest, classes, masks

PETS = ["cat", "dog", "bird"]
SCORES, LABELS = classes((400, 3))
TARGET = {"loss": "miscoverage", "max_risk": 0.3}
CERT = rb.calibrate(SCORES, LABELS, classes=PETS, meta={"model": "λ"}, **TARGET)
SETS = CERT.predict(SCORES)
ORDERS = [2, 0, 1], [1, 2, 0]
ROWS = [{PETS[at]: float(row[at]) for at in ORDERS[n % 2]} for n, row in enumerate(SCORES)]


def test_text_bytes_and_dicts_load():
    text = json.dumps(CERT.to_dict(), ensure_ascii=False)
    for given in text, f"\ufeff{text}", text.encode(), text.encode("utf-16"):
        assert rb.loads(given).to_dict() == CERT.to_dict()
    document = CERT.to_dict()
    loaded = rb.Certificate.from_dict(document)
    document["family"]["parameters"]["nonempty"] = True
    assert loaded.to_dict() == CERT.to_dict()


def test_old_files_selections_and_own_plugins_load():
    path = Path(__file__).parents[1] / "released/files/v1-groups.json"
    assert rb.loads(path.read_bytes()) == rb.load(path)
    selection = rb.learn_then_test(np.zeros((100, 1)), ["only"], max_risk=0.3)
    assert rb.Certificate.from_dict(selection.to_dict()).best == "only"
    plugins = {"family": NearBest(), "loss": MissesAny()}
    cert = rb.calibrate(*masks((100, 3)), max_risk=0.2, **plugins)
    assert rb.Certificate.from_dict(cert.to_dict(), **plugins) == cert
    with pytest.raises(rb.CertificateError, match="family 'near-best'"):
        rb.loads(json.dumps(cert.to_dict()))


@pytest.mark.parametrize(
    ("load", "given", "message"),
    [
        (rb.loads, "cert.json", "not JSON"),
        (rb.loads, Path("cert.json"), "For a path use rb.load"),
        (rb.loads, json.dumps(CERT.to_dict() | {"delta": np.nan}), "NaN is not JSON"),
        (rb.Certificate.from_dict, "{}", "use rb.loads"),
        (rb.Certificate.from_dict, {}, "not a riskbound certificate"),
        (rb.Certificate.from_dict, CERT.to_dict() | {"delta": 2}, "delta must be"),
        (rb.Certificate.from_dict, CERT.to_dict() | {"lowers": [np.inf]}, "not JSON"),
        (rb.Certificate.from_dict, CERT.to_dict() | {"seed": {1}}, "not JSON"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_cannot_be_loaded(load, given, message):
    with pytest.raises(rb.CertificateError, match=message):
        load(given)


def test_dicts_are_matched_by_name_and_answered_under_their_keys():
    expected = [dict(zip(PETS, row, strict=True)) for row in SETS.tolist()]
    assert CERT.predict(ROWS) == expected
    assert list(CERT.predict(ROWS[0])) == list(ROWS[0])
    assert json.loads(json.dumps(CERT.predict(ROWS[0]))) == expected[0]
    columns = CERT.predict({PETS[at]: SCORES[:, at] for at in ORDERS[0]})
    assert np.array_equal(np.column_stack([columns[name] for name in PETS]), SETS)
    assert CERT.predict({name: [] for name in PETS})["cat"].shape == (0,)


def test_names_of_dicts():
    expected = CERT.predict_names(SCORES)
    assert CERT.predict_names(ROWS) == expected
    assert CERT.predict_names(ROWS[1]) == expected[1]
    assert CERT.predict_names(pd.DataFrame(ROWS).to_dict("list")) == expected


def test_headers_numbers_and_groups():
    groups = np.arange(400) % 2
    frame = pd.DataFrame(SCORES, columns=["p_cat", "p_dog", "p_bird"])
    cert = rb.calibrate(frame, LABELS, groups=groups, **TARGET)
    sets = cert.predict(SCORES, groups)
    rows = frame.iloc[:, ::-1].to_dict("records")
    assert (
        pd.DataFrame(cert.predict(rows, groups))[frame.columns].to_numpy().tolist() == sets.tolist()
    )
    assert cert.predict_names(rows[1], 1) == list(frame.columns[sets[1]])
    numbered = rb.calibrate(SCORES, (LABELS + 1) * 10, classes=[10, 20, 30], **TARGET)
    from_json = {str(10 * at + 10): SCORES[0, at] for at in ORDERS[0]}
    assert numbered.predict(from_json) == {str(10 * at + 10): SETS[0, at] for at in range(3)}


def test_one_flag_and_one_interval_are_bare():
    score = pd.Series(SCORES[:, 0], name="p")
    flags = rb.calibrate(score, LABELS == 0, loss="fnr", max_risk=0.3, classes=["ham", "spam"])
    assert not flags.predict({"p": float(score.min())})
    assert flags.predict({"spam": float(score.max())})
    with pytest.raises(rb.InputError, match="unknown 'ham'"):
        flags.predict({"ham": 0.9})
    ends = pd.DataFrame({"lower": score - 1, "upper": score + 1})
    cert = rb.calibrate(ends, LABELS * 1.5, family="interval", **TARGET)
    assert np.array_equal(cert.predict({"upper": 0.7, "lower": 0.1}), cert.predict([0.1, 0.7]))


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ({}, "lack 'cat', 'dog', 'bird'"),
        ({"cat": 0.5, "dog": 0.5}, "lack 'bird'"),
        (ROWS[0] | {"fish": 0.0}, "unknown 'fish'"),
        ([ROWS[0], {"cat": 0.5, "dog": 0.2, "fish": 0.3}], "example 1: .*lack 'bird'.*'fish'"),
        ([ROWS[0], ROWS[1] | {"dog": None}], r"example 1: outputs\['dog'\] is missing"),
        ([ROWS[0], [0.2, 0.3, 0.5]], "example 1: the outputs start with a dict"),
        (ROWS[0] | {"dog": "high"}, r"outputs\['dog'\] must hold real numbers"),
        (ROWS[0] | {"dog": [0.1, 0.2]}, "columns of one length"),
        ([dict.fromkeys(PETS, (0.1, 0.2))], "must be one number"),
        (
            {"cat": pd.Series([0.1, 0.8], list("ab"))}
            | dict.fromkeys(PETS[1:], pd.Series([0.1, 0.45], list("ba"))),
            "different orders",
        ),
    ],
)
def test_dicts_that_do_not_fit(outputs, message):
    with pytest.raises(rb.InputError, match=message):
        CERT.predict(outputs)


def test_a_certificate_without_names_does_not_go_by_position():
    with pytest.raises(rb.InputError, match="no names for its outputs"):
        rb.calibrate(SCORES, LABELS, **TARGET).predict(ROWS[0])
