"""Answers on real model outputs, from a separate NumPy and SciPy computation."""

import numpy as np
import pytest

import riskbound as rb

EXACT = [
    ("coco", "fnr", 0.1, 0.1, "gaffke", -0.739410936832428),
    ("coco", "fnr", 0.1, 0.1, "bentkus", -0.7259777784347534),
    ("coco", "fnr", 0.1, 0.1, "hoeffding-bentkus", -0.7259777784347534),
    ("coco", "fnr", 0.1, 0.1, "hoeffding", -0.7006882429122925),
    ("coco", "fnr", 0.1, 0.1, "bernstein", -0.7272014021873474),
    ("coco", "fnr", 0.1, 0.1, "clt", -0.7398437261581421),
    ("coco", "fnr", 0.1, 0.1, "conformal", -0.7498713731765747),
    ("goemotions", "fnr", 0.1, 0.1, "gaffke", -0.027959812432527542),
    ("cifar10", "miscoverage", 0.02, 0.1, "gaffke", -0.01444012951105833),
    ("imdb", "fnr", 0.05, 0.01, "gaffke", -0.16460980474948883),
    ("nuclei", "fnr", 0.1, 0.1, "gaffke", -0.5126953125),
    ("nuclei", "component-fnr", 0.1, 0.1, "gaffke", -0.411376953125),
]


def check_counted_risk(cert, data):
    measured = cert.evaluate(data["scores"], data["labels"])
    assert measured.risk == pytest.approx(cert.empirical_risk, rel=1e-12)
    assert measured.n == cert.n


@pytest.mark.parametrize(("name", "loss", "max_risk", "delta", "bound", "lam"), EXACT)
def test_thresholds(real, name, loss, max_risk, delta, bound, lam):
    data = real(name)
    cert = rb.calibrate(
        data["scores"], data["labels"], loss=loss, max_risk=max_risk, delta=delta, bound=bound
    )
    assert cert.lam == lam
    assert cert.n == {"imdb": 12_500, "nuclei": 496}.get(name, len(data["labels"]))
    check_counted_risk(cert, data)


def test_coco_risk_and_size(real):
    data = real("coco")
    cert = rb.calibrate(data["scores"], data["labels"], loss="fnr", max_risk=0.1)
    measured = cert.evaluate(data["scores"], data["labels"])
    assert (round(measured.risk, 6), round(measured.mean_size, 4)) == (0.09664, 2.9548)


def test_hierarchy(real):
    data = real("newsgroups")
    for tree in rb.Tree.from_parents(data["parents"]), rb.Tree.from_paths(data["class_names"]):
        plugins = {"family": rb.families.Ancestor(tree), "loss": rb.losses.TreeDistance(tree)}
        cert = rb.calibrate(data["scores"], data["labels"], max_risk=0.02, **plugins)
        assert cert.lam == pytest.approx(0.4054465, abs=1e-7)
        check_counted_risk(cert, data)


def test_proteins(real):
    data = real("proteins")
    family, loss = rb.families.Threshold(nonempty=True), rb.losses.BinDistance(data["bins"])
    cert = rb.calibrate(data["scores"], data["labels"], family=family, loss=loss, max_risk=2)
    assert cert.lam == -0.0450439453125
    check_counted_risk(cert, data)


@pytest.mark.parametrize(("bound", "lam"), [("gaffke", 8.375717), ("conformal", 7.521297)])
def test_intervals(real, bound, lam):
    data = real("bike")
    plugins = {"family": "interval", "loss": "miscoverage"}
    cert = rb.calibrate(data["scores"], data["labels"], max_risk=0.1, bound=bound, **plugins)
    assert cert.lam == pytest.approx(lam, abs=1e-5)
    check_counted_risk(cert, data)


def held_out(data, tmp_path, **arguments):
    """Calibrate on half of the rows, save, reload, and measure on the other half."""
    first, second = np.array_split(np.random.default_rng(0).permutation(len(data["labels"])), 2)
    cert = rb.calibrate(data["scores"][first], data["labels"][first], seed=1, **arguments)
    cert.save(tmp_path / "cert.json")
    loaded = rb.load(tmp_path / "cert.json")
    assert loaded == cert
    return loaded, data["scores"][second], data["labels"][second]


def assert_holds(losses, max_risk):
    """Held-out rows measure the risk with noise of their own: allow two standard errors."""
    assert losses.mean() <= max_risk + 2 * losses.std() / np.sqrt(len(losses))


def test_precision_on_imdb(real, tmp_path):
    cert, scores, labels = held_out(real("imdb"), tmp_path, loss="fdr", max_risk=0.05)
    selected = cert.predict(scores)
    assert_holds(1 - labels[selected], 0.05)
    assert labels[selected].mean() < 0.965
    assert cert.evaluate(scores, labels).risk == pytest.approx(1 - labels[selected].mean())


def test_per_class_coverage_on_cifar10(real, tmp_path):
    arguments = {"loss": "miscoverage", "max_risk": 0.1, "groups": "class"}
    cert, scores, labels = held_out(real("cifar10"), tmp_path, **arguments)
    covered = cert.predict(scores)[np.arange(len(labels)), labels]
    for column in range(10):
        assert_holds(~covered[labels == column], 0.1)
    assert covered.mean() < 0.95


def test_recall_with_precision_on_coco(real, tmp_path):
    cert, scores, labels = held_out(
        real("coco"), tmp_path, loss=["fnr", "fdr"], max_risk=[0.15, 0.2]
    )
    sets, true = cert.predict(scores), labels == 1
    assert_holds((true & ~sets).sum(1) / true.sum(1), 0.15)
    assert_holds((sets & ~true).sum(1) / np.maximum(sets.sum(1), 1), 0.2)


@pytest.mark.parametrize(
    ("unit", "family", "max_risk", "lam", "n"),
    [
        ("query", "threshold", 0.1, -0.40833723545074463, 1190),
        ("query", "top-k", 0.1, 5, 1190),
        ("article", "threshold", 0.15, -0.4154819846153259, 48),
    ],
)
def test_retrieval(real, unit, family, max_risk, lam, n):
    data = real("retrieval")
    rows, arguments = (data["scores"], data["labels"]), {"units": data[unit], "family": family}
    cert = rb.calibrate(*rows, loss="fnr", max_risk=max_risk, **arguments)
    assert (cert.lam, cert.n) == (lam, n)
    with pytest.raises(rb.NotCertifiable, match="finite floor"):
        rb.calibrate(*rows, loss="fnr", max_risk=0.01, **arguments)


def test_entities_per_document(real):
    data = real("ner")
    arguments = {"background": 0, "units": data["document"]}
    cert = rb.calibrate(data["scores"], data["labels"], loss="fnr", max_risk=0.1, **arguments)
    assert (cert.lam, cert.n) == (0.51171875, 351)


@pytest.mark.parametrize(
    ("arguments", "lam"),
    [
        ({"average": "pooled", "max_weight": 10}, -0.650886058807373),
        ({"sample_weight": 1 + np.arange(4952) % 3, "max_weight": 3}, -0.7449991106987),
        ({"loss": rb.losses.Exceeds("fnr", 0.5), "max_risk": 0.05}, -0.8960338234901428),
    ],
)
def test_coco_pooled_weighted_and_its_tail(real, arguments, lam):
    data = real("coco")
    arguments = {"loss": "fnr", "max_risk": 0.1} | arguments
    assert rb.calibrate(data["scores"], data["labels"], **arguments).lam == lam


@pytest.mark.parametrize("loss", ["fdr", "selective-error"])
@pytest.mark.parametrize(
    ("name", "max_risk", "selected"),
    [("imagenet", 0.05, 29_251), ("stance", 0.1, 577), ("onto", 0.2, 246), ("imdb", 0.1, 12_197)],
)
def test_the_ladder(real, loss, name, max_risk, selected):
    data = real(name)
    cert = rb.calibrate(data["scores"], data["labels"], loss=loss, max_risk=max_risk)
    assert cert.predict(data["scores"]).sum() == selected
    assert cert.evaluate(data["scores"], data["labels"]).risk == pytest.approx(cert.empirical_risk)


@pytest.mark.parametrize(
    ("name", "loss", "unit", "max_risk", "kept"),
    [
        ("claims", "any-false", "response", 0.2, 731),
        ("router", "quality-drop", None, 0.03, 2_664),
        ("coco", "fdr", None, 0.1, 14_753),
    ],
)
def test_claims_a_cascade_and_precise_tags(real, name, loss, unit, max_risk, kept):
    data = real(name)
    arguments = {"loss": loss, "max_risk": max_risk, "units": data.get(unit)}
    cert = rb.calibrate(data["scores"], data["labels"], **arguments)
    assert cert.predict(data["scores"]).sum() == kept


def test_sampled_answers(real):
    data = real("answers")
    cert = rb.calibrate(data["scores"], data["labels"], loss="no-hit", max_risk=0.2)
    assert cert.lam == -0.074772909283638
    check_counted_risk(cert, data)
