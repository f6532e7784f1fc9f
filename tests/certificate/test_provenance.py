"""The notes, the time and the files that a certificate records."""

import datetime as dt
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import riskbound as rb
from helpers.samples import masks

SCORES, MASK = masks((100, 3))
NOTES = {"model": "v3", "layers": [1, 2.5, None], "data": {"clean": True}}
LOSSES = np.zeros((100, 2))


def calibrate(**arguments):
    return rb.calibrate(SCORES, MASK, loss="fnr", max_risk=0.3, **arguments)


def streamed(**arguments):
    return rb.Calibrator(loss="fnr", **arguments).update(SCORES, MASK)


def wrapped(meta):
    from sklearn.linear_model import LinearRegression

    model = rb.sklearn.RiskControlledRegressor(LinearRegression(), max_risk=0.3, meta=meta)
    return model.fit(SCORES[:, :2], SCORES[:, 2]).certificate_


def classified(meta):
    from sklearn.dummy import DummyClassifier

    model = rb.sklearn.RiskControlledClassifier(DummyClassifier(), max_risk=0.3, meta=meta)
    return model.fit(SCORES, np.arange(100) % 3).certificate_


@pytest.mark.parametrize(
    "make",
    [
        lambda meta: calibrate(meta=meta),
        lambda meta: streamed(meta=meta).calibrate(max_risk=0.3),
        lambda meta: streamed().calibrate(max_risk=0.3, meta=meta),
        lambda meta: rb.calibrate_table(LOSSES, [0, 1], max_risk=0.3, meta=meta),
        lambda meta: rb.learn_then_test(LOSSES, "ab", max_risk=0.3, meta=meta),
        wrapped,
        classified,
    ],
)
def test_notes_and_time_are_kept(make, tmp_path, monkeypatch):
    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)
    before = dt.datetime.now(dt.UTC).replace(microsecond=0)
    cert = make(NOTES)
    assert before <= cert.created <= dt.datetime.now(dt.UTC)
    cert.save(tmp_path / "c.json")
    for copy in cert, rb.load(tmp_path / "c.json"), pickle.loads(pickle.dumps(cert)):
        assert (copy.meta, copy.created, copy.files) == (NOTES, cert.created, ())
        assert copy.created.utcoffset() == dt.timedelta(0)
    with pytest.raises(rb.InputError, match=r"meta\['f'\] is of the type"):
        make({"f": print})


def test_notes_cannot_be_changed():
    notes = {"layers": [1]}
    cert = calibrate(meta=notes)
    notes["layers"].append(2)
    cert.meta["layers"].append(3)
    cert.to_dict()["meta"].clear()
    with pytest.raises(TypeError):
        cert.meta["more"] = 1
    assert cert.meta == {"layers": [1]}


def test_numpy_scalars_and_dates_become_plain_values():
    given = (np.int8(3), np.float32(0.5), np.True_, np.str_("a"), np.datetime64("2026-01-02"))
    given += (dt.date(2026, 1, 2), pd.Timestamp("2026-01-02 03:04", tz="UTC"))
    assert json.dumps(calibrate(meta={"all": given}).meta["all"]) == (
        '[3, 0.5, true, "a", "2026-01-02", "2026-01-02", "2026-01-02T03:04:00+00:00"]'
    )


ENDLESS = []
ENDLESS.append(ENDLESS)


@pytest.mark.parametrize(
    ("meta", "message"),
    [
        ("v3", "meta must be a dict"),
        ({"a": {1: 2}}, r"the keys of meta\['a'\] must be text"),
        ({"a": [0, np.nan]}, r"meta\['a'\]\[1\] is nan"),
        ({"a": pd.NaT}, "missing time"),
        ({"a": np.timedelta64(1, "ns")}, "timedelta64"),
        ({"a": np.zeros(2)}, "ndarray"),
        ({"a": "caf\udce9"}, "not valid Unicode"),
        ({"a": ENDLESS}, "holds itself"),
        ({"a": "x" * 2**20}, "the limit is"),
    ],
)
def test_notes_that_json_cannot_hold(meta, message):
    with pytest.raises(rb.InputError, match=message):
        calibrate(meta=meta)


def test_a_calibrator_joins_its_notes_and_merges_only_the_same():
    calibrator = streamed(meta={"model": "v3", "day": 1})
    assert calibrator.calibrate(max_risk=0.3, meta={"day": 2}).meta == {"model": "v3", "day": 2}
    with pytest.raises(rb.InputError, match=r"differ in their meta.*v3.*v4"):
        calibrator.merge(rb.Calibrator(loss="fnr", meta={"model": "v4", "day": 1}))


def test_equality_counts_the_notes_but_not_the_time(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    old = calibrate(meta=NOTES)
    assert old.to_dict()["created"] == "1970-01-02T00:00:00Z"
    monkeypatch.delenv("SOURCE_DATE_EPOCH")
    assert old == calibrate(meta=NOTES) != calibrate()
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "yesterday")
    with pytest.raises(rb.InputError, match="SOURCE_DATE_EPOCH"):
        calibrate()


def test_printed_notes_stay_text():
    cert = calibrate(meta={"a\nGuarantee": "λ\x1b[2J\u202e<b>"})
    assert str(cert).splitlines()[-1] == r'Meta:       a\nGuarantee="λ\u001b[2J\u202e<b>".'
    assert "<b>" not in cert._repr_html_()


def test_format_1_has_no_provenance_whatever_keys_were_added_to_it(tmp_path):
    old = json.loads((Path(__file__).parents[1] / "released/files/v1-plain.json").read_bytes())
    (tmp_path / "c.json").write_text(json.dumps(old | {"created": "by me"}))
    cert = rb.load(tmp_path / "c.json")
    assert (cert.meta, cert.created, cert.files) == ({}, None, ())
    assert "Created" not in str(cert)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"created": "2026-01-02T03:04:05"}, "created must be a time with its zone"),
        ({"created": "noon"}, "created must be a time"),
        ({"meta": []}, "meta must be dict"),
        ({"files": [{"name": "a", "size": 1, "sha256": "0", "file_count": 1}]}, "files.0.sha256"),
    ],
)
def test_damaged_provenance(damage, message, tmp_path):
    (tmp_path / "c.json").write_text(json.dumps(calibrate().to_dict() | damage))
    with pytest.raises(rb.CertificateError, match=message):
        rb.load(tmp_path / "c.json")


def test_a_monitor_keeps_the_provenance_and_takes_the_same_rule_made_later(tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "5")
    cert = calibrate(meta=NOTES)
    rb.Monitor(cert).save(tmp_path / "m.json")
    monkeypatch.delenv("SOURCE_DATE_EPOCH")
    rb.Monitor.load(tmp_path / "m.json").save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes())["certificate"] == cert.to_dict()
    assert rb.Monitor.load(tmp_path / "m.json", calibrate(meta=NOTES)).examples == 0
