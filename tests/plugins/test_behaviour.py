"""A change that no copy can keep out is an error, and never other sets."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

import riskbound as rb
from helpers.samples import masks
from riskbound.contracts import Schema
from riskbound.plugins import as_task, reset
from riskbound.plugins.snapshot import Snapshot

SCORES, MASK = masks((400, 4))
CHANGED = "other results than it did at calibration"

SETTINGS = SimpleNamespace(weight=1.0, calls=0)


@pytest.fixture(autouse=True)
def _fresh_start():
    yield
    reset()
    SETTINGS.weight = 1.0


def calibrate(family="threshold", loss="fnr"):
    return rb.calibrate(SCORES, MASK, loss=loss, family=family, max_risk=0.2)


class Base(rb.Family):
    task = "multilabel"


class ReadsAGlobal(Base):
    def scores(self, outputs):
        SETTINGS.calls += 1
        return outputs * SETTINGS.weight


def through_a_global():
    return ReadsAGlobal, SETTINGS


def through_its_type():
    class Local(Base):
        weight = 1.0

        def scores(self, outputs):
            return outputs * type(self).weight

    return Local, Local


def through_a_nested_class():
    class Local(Base):
        class Config:
            weight = 1.0

        def scores(self, outputs):
            return outputs * self.Config.weight

    return Local, Local.Config


def through_a_closure_of_predict():
    settings = SimpleNamespace(weight=1.0)

    class Local(Base):
        def predict(self, outputs, lam):
            return outputs * settings.weight >= -lam

    return Local, settings


@pytest.mark.parametrize(
    "make",
    [through_a_global, through_its_type, through_a_nested_class, through_a_closure_of_predict],
)
def test_a_change_outside_the_copy_is_refused_until_it_is_undone(make, tmp_path):
    cls, owner = make()
    cert = calibrate(rb.register(cls))
    sets, monitor = cert.predict(SCORES), rb.Monitor(cert)
    owner.weight = 0.9
    cert.save(tmp_path / "c.json")
    monitor.save(tmp_path / "m.json")
    for call in (
        lambda: cert.predict(SCORES),
        lambda: cert.evaluate(SCORES, MASK),
        lambda: monitor.update(SCORES, MASK),
        lambda: rb.load(tmp_path / "c.json"),
        lambda: rb.load(tmp_path / "c.json", family=cls()),
        lambda: rb.Monitor.load(tmp_path / "m.json"),
    ):
        with pytest.raises(rb.InputError, match=CHANGED):
            call()
    owner.weight = 1.0
    assert np.array_equal(rb.load(tmp_path / "c.json").predict(SCORES), sets)


def test_a_class_with_other_code_is_refused_but_not_one_that_only_rounds_differently(tmp_path):
    def family(transform):
        return type("Local", (Base,), {"scores": lambda _, outputs: transform(outputs)})

    calibrate(family(np.sqrt)).save(tmp_path / "c.json")
    rb.load(tmp_path / "c.json", family=family(lambda outputs: np.sqrt(outputs, dtype=np.float32)))
    with pytest.raises(rb.CertificateError, match=CHANGED):
        rb.load(tmp_path / "c.json", family=family(lambda outputs: np.sqrt(outputs) * 1.001))


def weighted_misses(labels, sets):
    return SETTINGS.weight * (labels & ~sets).any(axis=1)


def test_a_changed_loss_stops_evaluation_but_not_prediction(tmp_path):
    cert = calibrate(loss=weighted_misses)
    cert.save(tmp_path / "c.json")
    sets = cert.predict(SCORES)
    SETTINGS.weight = 0.5
    assert np.array_equal(cert.predict(SCORES), sets)
    for call in (
        lambda: cert.evaluate(SCORES, MASK),
        lambda: rb.Monitor(cert).update(SCORES, MASK),
        lambda: rb.load(tmp_path / "c.json", loss=weighted_misses),
    ):
        with pytest.raises(rb.InputError, match=CHANGED):
            call()


def test_a_family_that_cannot_be_checked_still_works():
    class Jittered(Base):
        generator = np.random.default_rng(0)

        def scores(self, outputs):
            return outputs + self.generator.random(outputs.shape) / 100

    class Picky(Base):
        def scores(self, outputs):
            if not np.isin(outputs, SCORES).all():
                raise KeyError("not a known score")
            return outputs

    cert = calibrate(Picky)
    assert cert.to_dict()["family"]["behaviour"] is None
    assert cert.predict(SCORES).shape == SCORES.shape
    with pytest.raises(rb.PluginError, match="on every call"):
        calibrate(Jittered)


@pytest.mark.parametrize(
    ("task", "ndim", "width", "loss"),
    [
        ("binary", 1, None, rb.losses.Fnr),
        ("list", 2, None, rb.losses.Fnr),
        ("segmentation", 2, None, rb.losses.Fnr),
        ("segmentation", 4, None, rb.losses.Fnr),
        ("multiclass", 2, 1000, rb.losses.Miscoverage),
        ("label-map", 4, 3, rb.losses.Miscoverage),
        ("regression", 1, None, rb.losses.Miscoverage),
        ("regression", 2, 2, rb.losses.Miscoverage),
        ("image-regression", 4, 3, rb.losses.Miscoverage),
    ],
)
def test_every_kind_of_data_can_be_made_up(task, ndim, width, loss):
    class Weighted(loss):
        def __call__(self, labels, sets):
            return SETTINGS.weight * super().__call__(labels, sets)

    schema = Schema(as_task(task), ndim, width)
    snapshots = [Snapshot.of(plugin, schema) for plugin in (ReadsAGlobal(), Weighted())]
    assert [len(each.record.behaviour["shape"]) for each in snapshots] == [ndim, ndim]
    SETTINGS.weight = 0.999
    for snapshot in snapshots:
        with pytest.raises(rb.PluginError, match=CHANGED):
            snapshot.check_unchanged()


@pytest.mark.parametrize(
    "damage", [{"shape": [1 << 40]}, {"summary": [1.0]}, {"spread": "other"}, {"lams": [0.0] * 4}]
)
def test_a_damaged_record_is_refused(damage, tmp_path):
    document = calibrate(ReadsAGlobal).to_dict()
    document["family"]["behaviour"] |= damage
    (tmp_path / "c.json").write_text(json.dumps(document))
    with pytest.raises(rb.CertificateError, match=f"behaviour.{next(iter(damage))} must be"):
        rb.load(tmp_path / "c.json", family=ReadsAGlobal)


def test_the_made_up_examples_never_change():
    # Files hold responses to them, so a change would lock users out of their certificates.
    def first_sum(plugin, task, ndim, width):
        schema = Schema(as_task(task), ndim, width)
        return Snapshot.of(plugin, schema).record.behaviour["summary"][0]

    class Misses(rb.losses.Miscoverage):
        pass

    kinds = [("multilabel", 2, 4), ("multiclass", 2, 4), ("regression", 2, 2)]
    sums = [first_sum(plugin, *kind) for kind in kinds for plugin in (ReadsAGlobal(), Misses())]
    assert sums == pytest.approx(
        [2.5875063, -2.7340516, 2.913613, -0.7115299, 1.2687445, 1.6850354]
    )


class BoostsByAGlobal(Base):
    needs = ("boost",)

    def scores(self, outputs, boost):
        return outputs + SETTINGS.weight * boost[:, None]


class CostsByAGlobal(rb.Loss):
    task = "multilabel"
    needs = ("boost",)

    def applies(self, labels, boost):
        return boost > 0.1

    def __call__(self, labels, sets, boost):
        return SETTINGS.weight * boost * (labels & ~sets).mean(axis=1)


@pytest.mark.parametrize(
    "plugins", [{"loss": "fnr", "family": BoostsByAGlobal}, {"loss": CostsByAGlobal}]
)
def test_a_plugin_that_needs_a_number_for_each_example_is_watched_too(plugins):
    extras = {"boost": np.linspace(0, 1, len(SCORES))}
    cert = rb.calibrate(SCORES, MASK, max_risk=0.2, extras=extras, **plugins)
    assert cert.evaluate(SCORES, MASK, extras=extras).risk < 0.2
    SETTINGS.weight = 0.9
    with pytest.raises(rb.InputError, match=CHANGED):
        cert.evaluate(SCORES, MASK, extras=extras)
