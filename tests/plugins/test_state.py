"""A certificate holds the plugin as it was certified, whatever the plugin holds."""

import collections
import functools
import json
import pickle
import re
import threading
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

import numpy as np
import pytest
import scipy.stats
from sklearn.tree import DecisionTreeRegressor

import riskbound as rb
from helpers.samples import masks
from riskbound.plugins import reset
from riskbound.plugins.anatomy import fingerprint
from riskbound.plugins.state import first_difference, identity_of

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


def test_certificates_with_other_code_differ(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    same_sets = [lambda outputs: outputs * 1 + 0, lambda outputs: (outputs + 0) * 1]
    first, second = (calibrate(Applies(function)) for function in same_sets)
    assert first.to_dict() == second.to_dict()
    assert first != second


def test_parameters_come_back_as_they_were_recorded(tmp_path):
    @rb.register
    @dataclass
    class Percent(Shifted):
        shift: float = 50.0

        def __post_init__(self):
            self.shift /= 100

    cert = calibrate(Percent())
    assert reloaded(cert, tmp_path).family.shift == 0.5


@pytest.mark.parametrize(("name", "value"), [("weights", np.ones(4)), ("grid", np.arange(3.0))])
def test_class_data_under_a_contract_s_name_is_state(name, value, tmp_path):
    cls = rb.register(type("Local", (Shifted,), {name: value.copy()}))
    cert = calibrate(cls)
    getattr(cls, name).fill(9.0)
    for each in cert, reloaded(cert, tmp_path):
        assert np.array_equal(getattr(each.family, name), value)


def test_a_loss_keeps_its_declarations_and_data_named_like_a_method(tmp_path):
    @rb.register
    class Costly(rb.Loss):
        task = "multilabel"
        upper = 4.0

        def __call__(self, labels, sets):
            return (labels & ~sets) @ self.weights

    loss = Costly()
    loss.weights = np.ones(4)
    cert = rb.calibrate(SCORES, MASK, loss=loss, max_risk=0.5)
    Costly.upper = 8.0
    for each in cert, reloaded(cert, tmp_path):
        assert (each.loss.upper, each.loss.weights.tolist()) == (4.0, [1.0] * 4)


def test_a_built_in_s_grid_is_not_saved():
    class Mine(rb.families.Threshold):
        pass

    assert calibrate(Mine()).to_dict()["family"]["state"] == {}


@pytest.mark.parametrize("other", [lambda x: x * 0.01, lambda x: x + 2, lambda x: np.sqrt(x) * 2])
def test_a_lambda_with_other_code_is_refused(other, tmp_path):
    cert = calibrate(Applies(lambda x: x * 2))
    assert reloaded(cert, tmp_path, family=Applies(lambda outputs: outputs * 2)) == cert
    with pytest.raises(rb.CertificateError, match="'transform'"):
        reloaded(cert, tmp_path, family=Applies(other))


def test_an_attribute_set_after_calibration_is_dropped_except_for_format_1(tmp_path):
    class Late(rb.Family):
        task = "multilabel"

        def scores(self, outputs):
            return outputs + getattr(self, "shift", 0.0)

    family = Late()
    cert = calibrate(family)
    family.shift = 9.0
    loaded = reloaded(cert, tmp_path, family=family)
    assert np.array_equal(loaded.predict(SCORES), cert.predict(SCORES))

    document = cert.to_dict() | {"format_version": 1}
    for key in "state", "digests", "complete", "behaviour":
        del document["family"][key]
    (tmp_path / "old.json").write_text(json.dumps(document))
    old = rb.load(tmp_path / "old.json", family=family)
    assert old.family.shift == reloaded(old, tmp_path, family=family).family.shift == 9.0


class Session:
    def __init__(self, shift):
        self.shift, self.lock = shift, threading.Lock()

    def __reduce__(self):
        raise TypeError("a session cannot be pickled")

    def __call__(self, outputs):
        return outputs + self.shift


class RefusesCopying:
    def __init__(self, shift):
        self.shift = shift

    def __deepcopy__(self, memo):
        raise RuntimeError("no copies")

    def __call__(self, outputs):
        return outputs + self.shift


def reading(mapping):
    return lambda outputs: outputs + mapping["shift"]


HOLDERS = {
    "session": Session,
    "session in a partial": lambda shift: functools.partial(Session.__call__, Session(shift)),
    "refuses copying": lambda shift: functools.partial(RefusesCopying(shift)),
    "proxy": lambda shift: reading(MappingProxyType({"shift": shift})),
    "built-in method": lambda shift: adding_result_of(shift.copy),
}


def adding_result_of(method):
    return lambda outputs: outputs + method()


@pytest.mark.parametrize("holder", HOLDERS)
def test_awkward_state_is_copied_and_compared(holder, tmp_path):
    shift = np.zeros(4)
    family = Applies(HOLDERS[holder](shift))
    cert = calibrate(family)
    sets = family.predict(SCORES, cert.lam)
    shift.fill(9.0)
    assert np.array_equal(cert.predict(SCORES), sets)
    with pytest.raises(rb.CertificateError, match="'transform'"):
        reloaded(cert, tmp_path, family=family)
    again = reloaded(cert, tmp_path, family=Applies(HOLDERS[holder](np.zeros(4))))
    assert np.array_equal(again.predict(SCORES), sets)


def test_what_can_be_read_but_not_copied_is_shared_with_a_warning():
    class Stubborn(list):
        def __deepcopy__(self, memo):
            raise RuntimeError("no copies")

    family = Shifted()
    family.shift, family.notes = np.zeros(4), {"stubborn": Stubborn(), "other": []}
    with pytest.warns(RuntimeWarning, match="Stubborn that cannot be copied"):
        notes = calibrate(family).family.notes
    assert notes["stubborn"] is family.notes["stubborn"]
    assert notes["other"] is not family.notes["other"]


def test_an_owner_of_a_resource_is_not_copied():
    closed = []

    class Owner(Session):
        def __del__(self):
            closed.append(self.lock)

    family = Applies(Owner(0.0))
    assert calibrate(family).family.transform is family.transform
    assert closed == []


def test_the_record_that_is_handed_out_is_a_copy():
    cert = calibrate("threshold")
    cert.contents.family.record.parameters["nonempty"] = True
    assert cert.to_dict()["family"]["parameters"] == {"nonempty": False}


@pytest.mark.parametrize("make", [lambda: scipy.stats.norm(0, 1).cdf, lambda: scipy.stats.norm.cdf])
def test_the_default_generator_is_not_state(make, tmp_path):
    cert = calibrate(Applies(make()))
    cert.save(tmp_path / "c.json")
    sent = pickle.loads(pickle.dumps(Applies(make())))
    scipy.stats.norm.rvs()
    for family in Applies(make()), sent:
        assert rb.load(tmp_path / "c.json", family=family) == cert


def test_a_library_s_caches_are_not_state():
    def identity():
        family = Shifted()
        family.pattern, family.match = re.compile("a"), re.match
        return identity_of(family)

    before = identity()
    re.purge()
    assert identity() == before
    assert before.is_complete


def test_the_first_difference_is_named():
    def difference(first, second):
        return first_difference(identity_of(first), identity_of(second))

    fitted = Shifted()
    fitted.model = 1
    assert difference(Shifted(), fitted) == "its attribute 'model'"
    assert difference(Applies(adding(0)), Applies(adding(1))) == "its attribute 'transform'"
    assert difference(class_adding(0), class_adding(1)) == "its class"
    assert difference(class_adding(0), class_adding(0)) is None


def test_a_value_that_holds_itself_has_a_fingerprint():
    first, second = [1], [1]
    first.append(first)
    second.append(second)
    assert fingerprint(first, with_code=True) == fingerprint(second, with_code=True)


def test_saved_digests_never_change():
    # Files hold these digests, so a change would lock users out of their certificates.
    value = {"f": adding(np.arange(3.0)), "s": {"a", "b"}, "p": functools.partial(np.add, 2)}
    assert fingerprint(value, with_code=False).digest == (
        "9300728b5cfe86101218267e54fe899205427e3a7f9b6f269716d35a2a8129d8"
    )
