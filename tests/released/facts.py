"""What a user can see of a result, as JSON values, and how that is stored and compared."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

# These are means or bounds, whose last digits depend on the order of a sum. All else is exact.
ROUNDED_FACTS = {"empirical_risk", "upper_bound", "risk", "mean_size", "p_values"}
TOLERANCE = 1e-12
# A changed set goes unnoticed once in 2**48 times.
HASH_DIGITS = 12


def short_hash(content):
    return hashlib.sha256(content).hexdigest()[:HASH_DIGITS]


def of_array(array):
    array = np.asarray(array)
    return {"shape": array.shape, "dtype": array.dtype.name, "hash": short_hash(array.tobytes())}


def of_sets(sets):
    # Lists of one length are recorded as the rows of an array, which is how 0.1.0 returned them.
    if not isinstance(sets, list) or {np.shape(each) for each in sets} == {(len(sets[0]),)}:
        return of_array(sets)
    each = json.dumps([of_array(example) for example in sets])
    return {"list": len(sets), "first_shape": sets[0].shape, "hash": short_hash(each.encode())}


def of_certificate(cert):
    # A certificate has `lam` or `lams`. Pairs keep a group's type, which JSON's keys would lose.
    lam = list(cert.lams.items()) if hasattr(cert, "lams") else cert.lam
    return {
        "lam": lam,
        "n": cert.n,
        "examples": cert.examples,
        "small_groups": cert.small_groups,
        "empirical_risk": cert.empirical_risk,
        "upper_bound": cert.upper_bound,
    }


def of_use(cert, sample):
    """The sets that a certificate gives on a sample, and their evaluation."""
    evaluation = cert.evaluate(sample.outputs, sample.labels, groups=sample.groups)
    return {
        "sets": of_sets(cert.predict(sample.outputs, groups=sample.groups)),
        "risk": evaluation.risk,
        "evaluated": evaluation.n,
        "mean_size": evaluation.mean_size,
    }


def of_monitor(monitor):
    return {
        "examples": monitor.examples,
        "delta": monitor.delta,
        "threshold": monitor.threshold,
        "evidence": monitor.evidence,
        "alarm": monitor.alarm,
        "alarm_at": monitor.alarm_at,
        "alarms": [[watch.loss, watch.group] for watch in monitor.alarms],
        "watches": [
            [watch.loss, watch.group, watch.max_risk, watch.n, watch.evidence, watch.alarm_at]
            for watch in monitor.watches
        ],
        "risk": [watch.risk for watch in monitor.watches],
    }


def to_json(facts):
    return json.dumps(
        facts, separators=(",", ":"), ensure_ascii=False, default=lambda array: array.tolist()
    )


def write(path, facts_by_name):
    """Write a JSON object with a line for each name, so that a diff shows which ones changed."""
    lines = [f"{to_json(name)}:{to_json(facts)}" for name, facts in facts_by_name.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def read(file_name):
    return json.loads(Path(__file__).with_name(file_name).read_bytes())


def assert_same(facts, recorded):
    expected = dict(recorded)
    for key in ROUNDED_FACTS & recorded.keys():
        expected[key] = pytest.approx(recorded[key], rel=0, abs=TOLERANCE, nan_ok=True)
    found = json.loads(to_json(facts))
    differences = [
        f"{key} is {found.get(key)}, but was {expected.get(key)}"
        for key in expected | found
        if found.get(key) != expected.get(key)
    ]
    assert not differences, "\n".join(differences)
