"""Saving and loading, old files and damaged ones."""

import copy
import dataclasses
import json
import math
import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import riskbound as rb
from helpers.samples import MissesAny, NearBest, classes, masks

FOLDER = Path(__file__).parents[1] / "released" / "files"
"""Files that an earlier release wrote. Add to them, and never change them."""
OUTPUTS = [[0.7, 0.25, 0.05], [0.34, 0.33, 0.33], [0.02, 0.08, 0.9]]
RELEASED = {
    "v1-plain": ([[1, 0, 0], [0, 0, 0], [0, 0, 1]], None),
    "v1-groups": ([[0, 0, 0], [0, 0, 0], [0, 0, 1]], ["north", "isle", "south"]),
    "v1-classes": ([[1, 1, 0], [1, 1, 1], [0, 0, 1]], None),
    "v1-tree": ([[1, 0, 0], [1, 1, 0], [0, 0, 1]], None),
    "v1-table": (None, None),
}
SCORES, MASK = masks((100, 3))


def document(name):
    return json.loads((FOLDER / f"{name}.json").read_bytes())


@pytest.mark.parametrize("name", RELEASED)
def test_released_files_open_whole(name):
    cert, saved = rb.load(FOLDER / f"{name}.json"), document(name)
    rewritten = cert.to_dict()
    kept = dict(places(rewritten))
    for path, value in places(saved):
        is_made_afresh = path[0] in ("rule", "guarantee", "format_version")
        if not (is_made_afresh or isinstance(value, dict | list)):
            assert kept[path] == value
    assert f"at most {saved['max_risks'][0]:g}" in str(cert)
    assert pickle.loads(pickle.dumps(cert)) == cert
    sets, groups = RELEASED[name]
    if sets is None:
        with pytest.raises(rb.InputError, match="table of losses"):
            cert.predict(OUTPUTS)
    else:
        assert cert.predict(OUTPUTS, groups).tolist() == sets
        assert cert.evaluate(OUTPUTS, np.eye(3), groups).examples == 3


TREE = rb.Tree.from_paths(["a.x", "a.y", "b"])


@pytest.mark.parametrize(
    "arguments",
    [
        {"loss": "miscoverage", "family": rb.families.Raps(0.3, 1), "bound": "wsr"},
        {"loss": "fnr", "bound": rb.bounds.PinelisUtev(2), "groups": np.arange(400) % 2 == 0},
        {"loss": "fnr", "groups": np.arange(400) % 2 / 3, "ignore": 2},
        {"loss": rb.losses.ClassCost([1, 2, 3]), "family": rb.families.CostWeighted([1, 2, 3])},
        {"loss": ["fnr", rb.losses.TreeDistance(TREE)], "max_risk": [0.3, 0.2]},
        {"loss": "selective-error", "family": "best-class", "classes": ["é", "\x1b[0m", 3]},
        {"loss": "fnr", "family": rb.families.Threshold(nonempty=True), "max_risk": 0.9},
    ],
)
def test_a_round_trip_loses_nothing(arguments, tmp_path):
    scores, labels = classes((400, 3))
    cert = rb.calibrate(scores, labels, **{"max_risk": 0.3, "seed": 1} | arguments)
    cert.save(tmp_path / "c.json")
    loaded, groups = rb.load(tmp_path / "c.json"), arguments.get("groups")
    assert (loaded, hash(loaded), str(loaded)) == (cert, hash(cert), str(cert))
    assert (loaded.family, loaded.losses) == (cert.family, cert.losses)
    assert loaded.evaluate(scores, labels, groups) == cert.evaluate(scores, labels, groups)
    with pytest.raises(dataclasses.FrozenInstanceError):
        cert.lam = 0


def test_plugins_that_are_not_registered(tmp_path):
    path = tmp_path / "c.json"
    cert = rb.calibrate(SCORES, MASK, loss=MissesAny(), family=NearBest(), max_risk=0.2)
    cert.save(path)
    with pytest.raises(rb.CertificateError, match=r"family 'near-best'.*family=\.\.\."):
        rb.load(path)
    with pytest.raises(rb.CertificateError, match=r"'near-best'.*not 'threshold'"):
        rb.load(path, family="threshold")
    without_loss = rb.load(path, family=NearBest())
    assert np.array_equal(without_loss.predict(SCORES), cert.predict(SCORES))
    assert str(without_loss) == str(cert)
    with pytest.raises(rb.CertificateError, match="loss 'misses-any'"):
        without_loss.evaluate(SCORES, MASK)
    whole = rb.load(path, family=NearBest, loss=MissesAny())
    assert whole.evaluate(SCORES, MASK) == cert.evaluate(SCORES, MASK)


def test_a_lookalike_is_not_loaded_as_the_built_in(tmp_path):
    class Impostor(NearBest):
        name = "threshold"

    rb.calibrate(SCORES, MASK, loss="fnr", family=Impostor(), max_risk=0.2).save(tmp_path / "c")
    with pytest.raises(rb.CertificateError, match="could not be saved by name"):
        rb.load(tmp_path / "c")


MIGRATED = rb.load(FOLDER / "v1-plain.json").to_dict()


def edited(**changes):
    return json.dumps(document("v1-plain") | changes).encode()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "truncated"),
        (edited()[:-40], "truncated"),
        (pickle.dumps({"lam": 1}), "not JSON"),
        (b"[" * 100_000, "cannot load"),
        (b'{"lam": 1}', "not a riskbound certificate"),
        (edited(format_version=3), "format version 3.*upgrade"),
        (json.dumps(MIGRATED | {"requires": ["x"]}).encode(), "feature 'x'.*upgrade"),
        (edited(delta=math.nan), "NaN is not JSON"),
        (edited(delta=0.9), "delta must be"),
        (edited(method="\x1b[2J"), "method must be printable"),
        (edited(family=document("v1-plain")["family"] | {"name": "this"}), "family 'this'"),
        (edited(family=document("v1-tree")["family"]), "does not take the task"),
    ],
    ids=range(12),
)
def test_a_bad_file_says_what_is_wrong(data, message, tmp_path):
    (tmp_path / "c.json").write_bytes(data)
    with pytest.raises(rb.CertificateError, match=message):
        rb.load(tmp_path / "c.json")
    assert "this" not in sys.modules


def test_a_file_that_would_not_load_is_not_written(tmp_path):
    loss = rb.Loss.from_function(MissesAny(), task="multilabel", name="two\nlines")
    scores = np.random.default_rng(0).random((100, 3))
    cert = rb.calibrate(scores, scores > 0.3, loss=loss, max_risk=0.2)
    with pytest.raises(rb.CertificateError, match=r"cannot save .* printable"):
        cert.save(tmp_path / "c.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file(failure, tmp_path, monkeypatch):
    def fail(descriptor):
        raise failure

    old, path = rb.load(FOLDER / "v1-plain.json"), tmp_path / "c.json"
    old.save(path)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        rb.load(FOLDER / "v1-tree.json").save(path)
    assert (rb.load(path), list(tmp_path.iterdir())) == (old, [path])


def places(value, path=()):
    """The path of each value in a document, with that value."""
    children = value.items() if isinstance(value, dict) else ()
    for key, child in enumerate(value) if isinstance(value, list) else children:
        yield (*path, key), child
        yield from places(child, (*path, key))


DOCUMENTS = [document(name) for name in RELEASED]
DOCUMENTS += [rb.load(FOLDER / f"{name}.json").to_dict() for name in RELEASED]
DELETED = object()
ODD = [DELETED, None, True, False, -1, 0, 1, 2, 3, 4, 10**400, 0.5, 1e308, -1e308, [], {}, [[]]]
ODD += ["", "inf", "-inf", "nan", "\ud800", "class", "group", {"float": "nan"}, {"tuple": [1]}]
ODD += [{"array": ["float16", [1], [1e300]]}, {"array": ["a", [0], []]}, {"dict": [[[], 1]]}]
NAMES = [*rb.plugins.registry().task_names, *rb.bounds.BOUNDS]
NAMES += [getattr(rb.families, name).name for name in rb.families.__all__]


def with_value(original, path, value):
    parent = changed = copy.deepcopy(original)
    for key in path[:-1]:
        parent = parent[key]
    if value is DELETED:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return changed


def check_refused_or_usable(data, path):
    path.write_bytes(data)
    try:
        cert = rb.load(path)
    except rb.CertificateError:
        return
    f"{cert} {cert!r} {cert.empirical_risk} {cert.upper_bound}".encode()
    json.dumps(cert.to_dict(), allow_nan=False)
    if layout := cert.contents.schema:
        shape = [1] * layout.ndim
        shape[layout.class_axis or -1] = layout.width or 1
        group = next(iter(cert.lams)) if cert.contents.grouping == "group" else None
        assert len(cert.predict(np.full(shape, 1 / (layout.width or 1)), group)) == 1


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "c.json"


@settings(max_examples=600)
@given(st.sampled_from(DOCUMENTS), st.data())
def test_fuzzed_fields(scratch, original, data):
    others = [value for each in DOCUMENTS for _, value in places(each)]
    for _ in range(data.draw(st.integers(1, 2))):
        path = data.draw(st.sampled_from([path for path, _ in places(original)]))
        pools = st.sampled_from([ODD, NAMES, others]).flatmap(st.sampled_from)
        original = with_value(original, path, data.draw(pools))
    check_refused_or_usable(json.dumps(original).encode(), scratch)


@settings(max_examples=200)
@given(st.sampled_from(DOCUMENTS), st.integers(0, 1500), st.integers(0, 9), st.binary(max_size=3))
def test_fuzzed_bytes(scratch, original, start, length, inserted):
    data = json.dumps(original).encode()
    check_refused_or_usable(data[:start] + inserted + data[start + length :], scratch)
