"""A miss rate on a map of classes is about the objects, not the background."""

import numpy as np
import pytest

import riskbound as rb
from helpers import oracle
from helpers.samples import classes, masks

SCORES, MASK = masks((80, 6, 7))
TUMOR = SCORES / SCORES.max()
SOFTMAX = np.stack([1 - TUMOR, TUMOR], axis=1)
ONE_HOT = np.stack([~MASK, MASK], axis=1)
EXPECTED = oracle.threshold("fnr", TUMOR, MASK, 0.2)
FORMS = {
    "mask": (SOFTMAX, MASK, {}),
    "mask, class_axis": (SOFTMAX, MASK, {"class_axis": 1}),
    "mask with a channel": (SOFTMAX, MASK[:, None], {}),
    "one-hot": (SOFTMAX, ONE_HOT, {}),
    "one-hot bytes": (SOFTMAX, ONE_HOT * np.uint8(255), {"class_axis": 1}),
    "channels last": (np.moveaxis(SOFTMAX, 1, -1), MASK.astype(int), {}),
    "one-hot, channels last": (np.moveaxis(SOFTMAX, 1, -1), np.moveaxis(ONE_HOT, 1, -1), {}),
    "listed": (list(SOFTMAX), list(ONE_HOT), {}),
}


@pytest.mark.parametrize("form", FORMS)
def test_fnr_asks_for_the_background_and_then_gives_the_one_channel_threshold(form, tmp_path):
    scores, labels, described = FORMS[form]
    with pytest.raises(rb.InputError, match="background="):
        rb.calibrate(scores, labels, loss="fnr", max_risk=0.2, **described)
    with pytest.raises(rb.InputError, match="background="):
        rb.Calibrator(loss="fnr", **described).update(scores, labels)
    cert = rb.calibrate(scores, labels, loss="fnr", max_risk=0.2, background=0, **described)
    assert cert.lam == EXPECTED
    stream = rb.Calibrator(loss="fnr", background=0, **described).update(scores, labels)
    assert stream.calibrate(max_risk=0.2) == cert
    cert.save(tmp_path / "c.json")
    risk = rb.load(tmp_path / "c.json").evaluate(scores, labels).risk
    assert risk == pytest.approx(oracle.rates("fnr", MASK, TUMOR >= -EXPECTED).mean())


def test_tokens_name_their_background():
    scores, labels = classes((90, 12, 3))
    names = ["O", "PER", "LOC"]
    entities = (labels[..., None] == np.arange(3)) & (np.arange(3) > 0)
    for loss in "fnr", "miscoverage":
        cert = rb.calibrate(
            scores, np.array(names)[labels], loss=loss, max_risk=0.2, classes=names, background="O"
        )
        assert cert.lam == oracle.threshold("fnr", scores, entities, 0.2)
    assert "the background 'O' does not count" in str(cert)


def test_none_counts_every_class_as_miscoverage_does_by_default():
    scores, labels = classes((90, 12, 3))
    cert = rb.calibrate(scores, labels, loss="fnr", max_risk=0.2, background=None)
    assert cert.lam == rb.calibrate(scores, labels, loss="miscoverage", max_risk=0.2).lam


def test_a_background_that_is_no_class_is_refused():
    with pytest.raises(rb.InputError, match="background=2 is not one of the classes: 0, 1"):
        rb.calibrate(SOFTMAX, MASK, loss="fnr", max_risk=0.2, background=2)
    with pytest.raises(rb.InputError, match="take no classes"):
        rb.calibrate(TUMOR, MASK, loss="fpr", max_risk=0.2, background=0)
