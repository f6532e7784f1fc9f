"""The scan, the black box and the table agree, and broken plugins are caught on real data."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import riskbound as rb
from helpers import oracle
from helpers.samples import (
    ColumnMisses,
    MissesAny,
    NearBest,
    OpaqueThreshold,
    classes,
    masks,
    opaque,
)

SCORES, MASK = masks((120, 6))


@pytest.mark.slow
@given(
    st.integers(0, 1000),
    st.sampled_from(["fnr", "fpr", "miscoverage"]),
    st.sampled_from([np.float16, np.float32, np.float64]),
    st.sampled_from([1, 8, 1e-3, 1e4]),
    st.sampled_from(["gaffke", "bentkus", "bernstein", "clt", "conformal"]),
)
def test_three_routes_give_the_same_sets(seed, loss, dtype, scale, bound):
    scores, mask = masks((70, 4), seed)
    scores = (scores - 0.7 * (seed % 2)) * scale
    scores = (np.round(scores) if scale == 8 else scores).astype(dtype)
    target = {"max_risk": 0.3713, "bound": bound}
    scan = rb.calibrate(scores, mask, loss=loss, **target)
    for plugins in {"loss": opaque(loss)}, {"loss": loss, "family": OpaqueThreshold()}:
        boxed = rb.calibrate(scores, mask, **plugins, **target)
        assert (boxed.lam, boxed.n) == (scan.lam, scan.n)
        assert boxed.empirical_risk == pytest.approx(scan.empirical_risk)
    exact = scores.astype(float)
    grid = np.append(np.unique(-exact), -np.inf)
    table = np.transpose([oracle.rates(loss, mask, exact >= -lam) for lam in grid])
    lam = rb.calibrate_table(table, grid, **target).lam
    assert np.array_equal(exact >= -lam, scan.predict(scores))
    for route in loss, opaque(loss):
        assert rb.calibrate(scores, mask, loss=route, lambdas=grid, **target).lam == lam


@pytest.mark.parametrize("loss", ["fnr", "fpr"])
def test_wsr_shuffles_alike_on_every_route(loss):
    target, grid = {"max_risk": 0.2, "bound": "wsr", "seed": 4}, rb.families.Threshold.grid
    table = np.transpose([oracle.rates(loss, MASK, lam >= -SCORES) for lam in grid])
    lam = rb.calibrate_table(table, grid, **target).lam
    for route in loss, opaque(loss):
        assert rb.calibrate(SCORES, MASK, loss=route, **target).lam == lam
        stream = rb.Calibrator(loss=route, lambdas=grid).update(SCORES, MASK)
        assert stream.calibrate(**target).lam == lam


@pytest.mark.parametrize("groups", [np.arange(300) % 7 // 2, "class"])
def test_groups_on_either_route(groups):
    scores, labels = classes((300, 5))
    scan, boxed = (
        rb.calibrate(scores, labels, max_risk=0.2, groups=groups, **plugins)
        for plugins in ({"loss": "fnr"}, {"loss": opaque("fnr"), "family": OpaqueThreshold()})
    )
    assert scan.lams == boxed.lams
    assert np.array_equal(scan.predict(scores, groups), boxed.predict(scores, groups))


def test_weights_against_their_definition():
    loss = ColumnMisses()
    expected = oracle.falling(-SCORES[MASK], lambda lam: loss(MASK, lam >= -SCORES), 0.06)
    for route in loss, rb.Loss.from_function(loss.__call__):
        assert rb.calibrate(SCORES, MASK, loss=route, max_risk=0.06).lam == expected


def test_a_whole_plugin():
    levels = NearBest().levels(SCORES)
    expected = oracle.falling(levels, lambda lam: MissesAny()(MASK, levels <= lam), 0.1)
    cert = rb.calibrate(SCORES, MASK, loss=MissesAny(), family=NearBest(), max_risk=0.1)
    assert (cert.lam, cert.n) == (expected, 120)
    assert np.array_equal(cert.predict(SCORES), levels <= expected)


def test_a_subclass_that_changes_the_loss_does_not_inherit_its_shortcut():
    class Squared(rb.losses.Fnr):
        def __call__(self, labels, sets):
            return super().__call__(labels, sets) ** 0.5

    def losses_at(lam):
        return oracle.rates("fnr", MASK, lam >= -SCORES) ** 0.5

    cert = rb.calibrate(SCORES, MASK, loss=Squared(), max_risk=0.2)
    assert cert.lam == oracle.falling(-SCORES[MASK], losses_at, 0.2)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_a_continuous_loss_gets_the_nearest_float(scale):
    rng, calls = np.random.default_rng(0), []
    truths = rng.normal(size=200) * scale

    def overshoot(labels, sets):
        calls.append(None)
        outside = np.maximum(sets[:, 0] - labels, labels - sets[:, 1])
        return np.clip(outside / scale, 0, 1)

    arguments = {"family": "interval", "max_risk": 0.2, "bound": "hoeffding"}
    lam = rb.calibrate(np.zeros(200), truths, loss=overshoot, **arguments).lam
    assert len(calls) <= 68
    for margin, verdict in (1 + 1e-14, True), (1 - 1e-14, False):
        losses = np.clip((abs(truths) - lam * margin) / scale, 0, 1)
        assert oracle.passes("hoeffding", losses, 0.2, 0.1) == verdict
    just_below = [np.nextafter(lam, -np.inf)]
    with pytest.raises(rb.NotCertifiable):
        rb.calibrate(np.zeros(200), truths, loss=overshoot, lambdas=just_below, **arguments)


def test_an_unbounded_loss():
    truths = np.random.default_rng(0).exponential(size=500)
    loss = rb.Loss.from_function(lambda y, sets: np.maximum(y - sets[:, 1], 0), upper=np.inf)
    arguments = {"loss": loss, "family": "interval", "max_risk": 0.5}
    cert = rb.calibrate(0 * truths, truths, bound=rb.bounds.PinelisUtev(oracle.CV), **arguments)
    for shift, verdict in (1e-9, True), (-1e-9, False):
        losses = np.maximum(truths - cert.lam - shift, 0)
        assert oracle.passes("pinelis-utev", losses, 0.5, 0.1) == verdict
    with pytest.raises(rb.InputError, match="finite `upper`"):
        rb.calibrate(0 * truths, truths, **arguments)


def test_the_safe_end_of_a_small_group_is_full_whatever_the_family():
    class Capped(OpaqueThreshold):
        def predict(self, outputs, lam):
            return outputs >= max(-lam, 0.01)

    groups = np.arange(120) == MASK.any(axis=1).argmax()
    cert = rb.calibrate(SCORES, MASK, loss="fnr", family=Capped(), max_risk=0.2, groups=groups)
    assert cert.small_groups == (True,)
    assert cert.predict(np.zeros(6), True).all()


def test_a_group_is_refused_unless_it_is_small_and_its_loss_reaches_zero():
    groups = np.where(np.arange(120) < 5, "few", "many")
    with pytest.raises(rb.NotCertifiable, match="group 'few'"):
        rb.calibrate(SCORES, MASK, loss=MissesAny(), max_risk=0.2, groups=groups)
    with pytest.raises(rb.NotCertifiable, match=r"group 'many'.*lambdas="):
        rb.calibrate(SCORES, MASK, loss="fnr", max_risk=0.2, groups=groups, lambdas=[-0.99])


# Broken plugins. Each misbehaves on example 77 alone, which is the only one with this mask.
ODD_MASK = MASK & ~MASK.all(axis=1, keepdims=True)
ODD_MASK[77] = True


def broken_loss(**methods):
    return type("Broken", (rb.Loss,), {"task": "multilabel", **methods})()


def broken_family(**methods):
    return type("Broken", (rb.Family,), {"task": "multilabel", **methods})()


def misses_but(value):
    def call(self, labels, sets):
        missed = (labels & ~sets).mean(axis=1)
        return np.where(labels.all(axis=1), value(sets), missed)

    return broken_loss(__call__=call)


def weights_but(value):
    return broken_loss(weights=lambda _, y: np.where(y.all(axis=1)[:, None], value, y / 6))


def is_odd(outputs):
    return outputs[:, :1] == SCORES[77, 0]


BETWEEN = r"from λ = \S+ to λ = \S+"
BROKEN = [
    ({"loss": misses_but(lambda sets: 1.5)}, "example 77: .*'Broken' holds 1.5"),
    ({"loss": misses_but(lambda sets: -0.1)}, "example 77: .*'Broken' holds -0.1"),
    ({"loss": misses_but(lambda sets: np.nan)}, "example 77: .*'Broken' holds NaN"),
    ({"loss": misses_but(lambda sets: sets.mean(axis=1))}, f"example 77: .*'Broken'.*{BETWEEN}"),
    ({"loss": broken_loss(__call__=lambda _, y, sets: y & ~sets)}, r"'Broken'.*shape \(120, 6\)"),
    ({"loss": broken_loss(__call__=lambda _, y, sets: 0.0)}, "'Broken'.*one number for each"),
    ({"loss": broken_loss()}, "'Broken' must define __call__"),
    ({"loss": weights_but(0.5)}, "example 77: .*'Broken' run from 0 to 3"),
    ({"loss": weights_but(-0.1)}, "example 77: .*'Broken' hold -0.1"),
    ({"loss": weights_but(np.nan)}, "example 77: .*'Broken' hold nan"),
    ({"loss": broken_loss(weights=lambda _, y: y[:, 0])}, r"'Broken'.*shape \(120,\)"),
    ({"loss": broken_loss(steps=lambda _, y, x: rb.Steps(x[1:], 0.1))}, "'Broken'.*one row"),
    ({"loss": broken_loss(steps=lambda _, y, x: None)}, "'Broken' are not valid"),
    (
        {"loss": broken_loss(steps=lambda _, y, x: rb.Steps(x, 0.1, floor=y.all(axis=1)))},
        "example 77: .*'Broken' run from 1 to 1.6",
    ),
    ({"family": broken_family(levels=lambda _, x: x[:, 1:])}, r"'Broken'.*shape \(120, 5\)"),
    ({"family": broken_family(levels=lambda _, x: None)}, "'Broken'"),
    ({"family": broken_family(levels=lambda _, x: x.astype(str))}, "'Broken'"),
    (
        {"family": broken_family(levels=lambda _, x: np.where(is_odd(x), np.nan, -x))},
        "example 77: .*'Broken'.*NaN",
    ),
    ({"family": broken_family(predict=lambda _, x, lam: x + lam)}, "'Broken'.*boolean"),
    (
        {"family": broken_family(predict=lambda _, x, lam: (x >= -lam) ^ is_odd(x))},
        f"example 77: .*'Broken'.*{BETWEEN}",
    ),
    ({"family": broken_family()}, "'Broken' must define levels"),
]


@pytest.mark.parametrize(("plugins", "message"), BROKEN)
@pytest.mark.parametrize("way", ["exact", "grid", "stream", "groups"])
def test_a_broken_plugin_is_named_with_the_example(plugins, message, way):
    plugins = {"loss": "fnr"} | plugins
    grid = np.linspace(-1, 0, 11) if way in ("grid", "stream") else None
    groups = np.zeros(120) if way == "groups" else None

    def calibrate():
        if way == "stream":
            return rb.Calibrator(lambdas=grid, **plugins).update(SCORES, ODD_MASK)
        return rb.calibrate(SCORES, ODD_MASK, max_risk=0.1, lambdas=grid, groups=groups, **plugins)

    with pytest.raises(rb.PluginError, match=message):
        calibrate()


def test_sets_that_are_not_nested_where_the_loss_cannot_see_it():
    @dataclass(frozen=True)
    class Band(OpaqueThreshold):
        def predict(self, outputs, lam):
            return np.where(outputs < 0, lam < -0.3, outputs >= -lam)

    scores = np.where(MASK | ~is_odd(SCORES), SCORES, -1)
    with pytest.raises(rb.PluginError, match=f"example 77: .*'Band' are not nested.*{BETWEEN}"):
        rb.calibrate(scores, MASK, loss="fnr", family=Band(), max_risk=0.2)


def test_a_plugin_cannot_change_the_users_arrays():
    family = broken_family(levels=lambda _, x: np.negative(x, out=x))
    scores = SCORES.copy()
    with pytest.raises(ValueError, match="read-only"):
        rb.calibrate(scores, MASK, loss="fnr", family=family, max_risk=0.2)
    assert np.array_equal(scores, SCORES)
