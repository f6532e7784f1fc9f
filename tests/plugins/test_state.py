"""A certificate holds the plugin as it was certified, whatever the plugin holds."""

import collections
import functools
import json
import pickle
import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

import riskbound as rb
from helpers.samples import masks
from riskbound.plugins import reset
from riskbound.plugins.anatomy import fingerprint

SCORES, MASK = masks((400, 4))
FIRST, SECOND = slice(200), slice(200, None)


@pytest.fixture(autouse=True)
def _fresh_registry():
    yield
    reset()


def calibrate(family):
    return rb.calibrate(SCORES, MASK, loss="fnr", family=family, max_risk=0.2)


def reloaded(cert, folder, **plugins):
    cert.save(folder / "c.json")
    return rb.load(folder / "c.json", **plugins)


class Shifted(rb.Family):
    task = "multilabel"
    shift = 0.0

    def scores(self, outputs):
        return outputs + self.shift


@dataclass
class InAField(Shifted):
    shift: Any = field(init=False, default=0.0)


@dataclass(slots=True)
class InASlot(Shifted):
    shift: Any = field(init=False, default=0.0)


class InACache(Shifted):
    @functools.cached_property
    def shift(self):
        return 0.0


@dataclass
class Applies(rb.Family):
    task = "multilabel"
    transform: Any

    def scores(self, outputs):
        return self.transform(outputs)


@dataclass
class Predicts(rb.Family):
    task = "multilabel"
    model: Any

    def scores(self, outputs):
        return self.model.predict(outputs.reshape(-1, 1)).reshape(outputs.shape)


def tree(seed):
    inputs = np.random.default_rng(seed).random((200, 1))
    return DecisionTreeRegressor(random_state=0).fit(inputs, inputs[:, 0])


def adding(shift):
    return lambda outputs: outputs + shift


@pytest.mark.parametrize("cls", [Shifted, InAField, InASlot, InACache])
def test_state_outside_the_parameters_is_saved(cls, tmp_path):
    family = cls()
    family.shift = np.array([5.0, 6.0, 7.0, 8.0])
    cert = calibrate(family)
    expected = SCORES + family.shift >= -cert.lam
    assert np.array_equal(reloaded(cert, tmp_path, family=cls()).predict(SCORES), expected)
    rb.register(cls)
    assert np.array_equal(reloaded(calibrate(family), tmp_path).predict(SCORES), expected)


def test_a_cache_that_can_be_worked_out_again_is_not_saved():
    assert calibrate(InACache()).to_dict()["family"]["state"] == {}


def test_a_numpy_scalar_keeps_its_type(tmp_path):
    @rb.register
    @dataclass
    class Scaled(rb.Family):
        task = "multilabel"
        factor: Any

        def scores(self, outputs):
            return outputs * self.factor

    cert = calibrate(Scaled(np.float64(0.1)))
    loaded = reloaded(cert, tmp_path)
    assert type(loaded.family.factor) is np.float64
    assert np.array_equal(loaded.predict(SCORES), cert.predict(SCORES))


@pytest.mark.parametrize("make", [adding, lambda seed: tree(seed).predict])
def test_state_that_cannot_be_saved_must_be_supplied_as_it_was(make, tmp_path):
    class Fitted(rb.Family):
        task = "multilabel"
        fitted = None

        def scores(self, outputs):
            return self.fitted(outputs.reshape(-1, 1)).reshape(outputs.shape)

    def fitted(seed):
        family = Fitted()
        family.fitted = make(seed)
        return family

    rb.register(Fitted)
    cert = calibrate(fitted(1))
    for plugins in {}, {"family": Fitted()}, {"family": fitted(2)}:
        with pytest.raises(rb.CertificateError, match=r"'fitted' .* not what it was"):
            reloaded(cert, tmp_path, **plugins)
    again = reloaded(cert, tmp_path, family=fitted(1))
    assert again == cert
    assert np.array_equal(again.predict(SCORES), cert.predict(SCORES))


def test_a_registered_object_that_has_changed_since(tmp_path):
    family = rb.register(Shifted())
    family.shift = 3.0
    cert = calibrate("Shifted")
    cert.save(tmp_path / "c.json")
    family.shift = -3.0
    assert np.array_equal(rb.load(tmp_path / "c.json").predict(SCORES), cert.predict(SCORES))


def test_a_subclass_of_a_container_is_not_saved_as_its_parent():
    record = calibrate(Applies(adding(0))).to_dict()["family"]
    assert (record["parameters"], list(record["digests"])) == (None, ["transform"])
    family = Shifted()
    family.table = collections.defaultdict(float)
    assert list(calibrate(family).to_dict()["family"]["digests"]) == ["table"]


@pytest.mark.parametrize("name", ["scores", "__class__", "nonempty"])
def test_a_file_cannot_replace_code_or_parameters_through_state(name, tmp_path):
    document = calibrate("threshold").to_dict()
    document["family"]["state"] = {name: 1}
    (tmp_path / "c.json").write_text(json.dumps(document))
    with pytest.raises(rb.CertificateError, match="not part of the state"):
        rb.load(tmp_path / "c.json")


def changes():
    """Pairs of a family and a way to change it."""
    family = Shifted()
    yield family, lambda: setattr(family, "shift", 9.0)
    in_place = InAField()
    in_place.shift = np.zeros(4)
    yield in_place, lambda: in_place.shift.fill(9.0)
    local = type("Local", (Shifted,), {"shift": 0.0})
    yield local(), lambda: setattr(local, "shift", 9.0)
    captured = np.zeros(4)
    yield Applies(adding(captured)), lambda: captured.fill(9.0)
    default = np.zeros(4)
    yield Applies(lambda outputs, shift=default: outputs + shift), lambda: default.fill(9.0)
    model = tree(0)
    yield Predicts(model), lambda: model.fit([[0.0]], [9.0])
    beside_a_lock = Shifted()
    beside_a_lock.lock, beside_a_lock.shift = threading.Lock(), np.zeros(4)
    yield beside_a_lock, lambda: beside_a_lock.shift.fill(9.0)


@pytest.mark.parametrize("case", range(7))
def test_changing_a_family_changes_neither_certificate_nor_calibrator(case):
    family, change = list(changes())[case]
    cert = calibrate(family)
    stream = rb.Calibrator(loss="fnr", family=family).update(SCORES[FIRST], MASK[FIRST])
    sets = family.predict(SCORES, cert.lam)
    change()
    assert not np.array_equal(family.predict(SCORES, cert.lam), sets)
    assert np.array_equal(cert.predict(SCORES), sets)
    streamed = stream.update(SCORES[SECOND], MASK[SECOND]).calibrate(max_risk=0.2)
    assert np.array_equal(streamed.predict(SCORES), sets)


def test_nothing_that_a_certificate_hands_out_can_change_it():
    family = InAField()
    family.shift = np.zeros(4)
    cert = calibrate(family)
    sets, document = cert.predict(SCORES), json.dumps(cert.to_dict())
    cert.family.shift.fill(9.0)
    cert.rule.family.shift.fill(9.0)
    cert.to_dict()["family"]["state"].clear()
    for owner, name in (cert, "lam"), (cert.rule, "family"), (cert.contents, "results"):
        with pytest.raises(AttributeError):
            setattr(owner, name, None)
    assert np.array_equal(cert.predict(SCORES), sets)
    assert json.dumps(cert.to_dict()) == document


def shard(family, rows):
    return rb.Calibrator(loss="fnr", family=family).update(SCORES[rows], MASK[rows])


def class_adding(shift):
    class Local(rb.Family):
        task = "multilabel"

        def scores(self, outputs):
            return outputs + shift

    return Local()


VARIANTS = {
    "closure": lambda which: Applies(adding(which)),
    "code": lambda which: Applies([lambda x: x * 2, lambda x: x * 3][which]),
    "partial": lambda which: Applies(functools.partial(np.add, which)),
    "ufunc": lambda which: Applies([np.sqrt, np.exp][which]),
    "model": lambda which: Predicts(tree(which)),
    "class": class_adding,
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_only_the_same_plugin_merges(variant):
    make = VARIANTS[variant]
    with pytest.raises(rb.InputError, match="differ in their family"):
        shard(make(0), FIRST).merge(shard(make(1), SECOND))
    merged = shard(make(1), FIRST).merge(shard(make(1), SECOND))
    assert merged.calibrate(max_risk=0.2) == calibrate(make(1))


def test_a_fitted_model_from_another_process_merges():
    family = Predicts(tree(0))
    sent = pickle.loads(pickle.dumps(family))
    assert shard(family, FIRST).merge(shard(sent, SECOND)).examples == 400


def test_what_cannot_be_compared_is_never_assumed_equal():
    family = Shifted()
    family.session = threading.Lock()
    with pytest.raises(rb.InputError, match="cannot tell whether"):
        shard(family, FIRST).merge(shard(family, SECOND))
    cert = calibrate(family)
    assert (cert == cert, cert == calibrate(family)) == (True, False)


def test_certificates_with_other_code_differ():
    same_sets = [lambda outputs: outputs + 0, lambda outputs: outputs.clip(0, 1)]
    first, second = (calibrate(Applies(function)) for function in same_sets)
    assert first.to_dict() == second.to_dict()
    assert first != second


def test_a_value_that_holds_itself_has_a_fingerprint():
    first, second = [1], [1]
    first.append(first)
    second.append(second)
    assert fingerprint(first, with_code=True) == fingerprint(second, with_code=True)


def test_saved_digests_never_change():
    # Files hold these digests, so a change would lock users out of their certificates.
    value = {"f": adding(np.arange(3.0)), "s": {"a", "b"}, "p": functools.partial(np.add, 2)}
    assert fingerprint(value, with_code=False).digest == (
        "4ac127d2ab59e47d9bc3c21c93a28b54ed4fb30a772285f8c2a502d743148ae8"
    )
