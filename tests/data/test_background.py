"""A miss rate on a map of classes is about the objects, not the background."""

import numpy as np
import pytest

import riskbound as rb
from helpers import oracle
from helpers.samples import classes, masks

pytestmark = pytest.mark.slow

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


class BlackBox(rb.Family):
    task = "label-map"

    def predict(self, outputs, lam):
        return outputs >= -lam


@pytest.mark.parametrize("family", ["threshold", BlackBox()])
@pytest.mark.parametrize(
    "arguments",
    [{}, {"units": np.arange(240) // 2}, {"average": "pooled", "max_weight": 4}],
    ids=["plain", "units", "pooled"],
)
def test_each_organ_gets_the_threshold_of_its_own_channel(family, arguments, tmp_path):
    scores, labels = classes((240, 2, 3, 4))
    target = {"loss": "fnr", "max_risk": 0.3, **arguments}
    cert = rb.calibrate(scores, labels, groups="class", background=1, family=family, **target)
    cert.save(tmp_path / "c.json")
    cert, columns = rb.load(tmp_path / "c.json", family=family), {"units": arguments.get("units")}
    sets, evaluated = cert.predict(scores), cert.evaluate(scores, labels, **columns)
    assert list(cert.lams) == [0, 2, 3]
    assert not sets[..., 1].any()
    for organ, lam in cert.lams.items():
        alone = rb.calibrate(scores[..., organ], labels == organ, delta=0.1 / 3, **target)
        assert lam == alone.lam
        np.testing.assert_array_equal(sets[..., organ], alone.predict(scores[..., organ]))
        assert evaluated.groups[organ].risk == pytest.approx(alone.empirical_risk)


def test_each_organ_in_a_stream_of_channels_first():
    scores, labels = classes((240, 2, 3, 4))
    arguments = {"loss": "fnr", "groups": "class", "background": 0}
    expected = rb.calibrate(scores, labels, max_risk=0.3, **arguments)
    stream, first = rb.Calibrator(class_axis=1, **arguments), np.moveaxis(scores, -1, 1)
    stream.update(first[:100], labels[:100]).update(list(first[100:]), list(labels[100:]))
    cert = stream.calibrate(max_risk=0.3)
    assert cert.lams == expected.lams
    np.testing.assert_array_equal(np.moveaxis(cert.predict(first), 1, -1), expected.predict(scores))
    assert rb.Monitor(cert).update(first, labels).examples == 240


def test_padding_does_not_hide_a_one_hot_mask():
    scores, labels = classes((90, 12, 3))
    one_hot = (labels[..., None] == np.arange(3)) & (np.arange(12) < 8)[:, None]
    with pytest.raises(rb.InputError, match="background=0"):
        rb.calibrate(scores, one_hot, loss="fnr", max_risk=0.2)
    cert = rb.calibrate(scores, one_hot, loss="fnr", max_risk=0.2, background=0)
    assert cert.lam == oracle.threshold("fnr", scores, one_hot & (np.arange(3) > 0), 0.2)


def test_a_loss_on_objects_asks_for_their_channel():
    with pytest.raises(rb.InputError, match="only the objects' channel"):
        rb.calibrate(SOFTMAX, ONE_HOT, loss="component-fnr", max_risk=0.2)


def test_tokens_in_a_long_table_ask_for_their_background():
    scores, labels = classes((900, 3))
    labels[np.arange(900) % 4 > 0] = 0
    with pytest.raises(rb.InputError, match="background=0"):
        rb.calibrate(scores, labels, loss="fnr", max_risk=0.2, units=np.arange(900) // 9)


def test_a_traced_line_is_a_plain_mask():
    rng = np.random.default_rng(0)
    line = rng.integers(20, size=(60, 20, 1)) == np.arange(20)
    assert rb.calibrate(rng.random(line.shape), line, loss="fnr", max_risk=0.2).n == 60
