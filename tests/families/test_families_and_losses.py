"""Each built-in family and loss against its definition, written out one example at a time."""

import itertools

import numpy as np
import pytest

import riskbound as rb
from helpers import oracle
from helpers.samples import classes, masks
from riskbound import families, losses

PROBABILITIES, LABELS = classes((90, 6))
# Sixteenths add up exactly, and are full of ties.
TIED = np.array([np.random.default_rng(0).multinomial(16, row) for row in PROBABILITIES]) / 16
COSTS = np.array([1, 0, 2.5, 4, 1, 0.5])
PARENTS = [6, 9, 7, 6, 8, 7, 7, 9, 9, -1]
TREE = rb.Tree.from_parents(PARENTS)


def check(outputs, labels, levels, loss_of, max_risk, upper=1.0, **plugins):
    """Given each element's level and one example's loss: λ̂, the sets and the risk all agree."""

    def losses_at(lam):
        each = [loss_of(y, row <= np.float64(lam)) for y, row in zip(labels, levels, strict=True)]
        return np.array([loss for loss in each if loss is not None]) / upper

    expected = oracle.falling(levels, losses_at, max_risk / upper)
    cert = rb.calibrate(outputs, labels, max_risk=max_risk, **plugins)
    assert cert.lam == pytest.approx(expected, rel=1e-12)
    assert np.array_equal(cert.predict(outputs), levels <= np.float64(expected))
    risk = pytest.approx(losses_at(expected).mean() * upper, rel=1e-12)
    assert cert.empirical_risk == risk
    assert cert.evaluate(outputs, labels).risk == risk
    assert cert.predict(outputs[:0]).shape == outputs[:0].shape
    assert np.array_equal(cert.predict(outputs[3]), levels[3] <= np.float64(expected))


def missed(label, kept):
    return float(not kept[label])


def ahead(scores):
    """For each class, which classes are strictly more likely."""
    return scores[..., None, :] > scores[..., None]


def aps(scores):
    return (ahead(scores) * scores[..., None, :]).sum(axis=-1)


def rank(scores):
    return 1.0 + ahead(scores).sum(axis=-1)


def nonempty(scores):
    return np.where(scores == scores.max(axis=-1, keepdims=True), -np.inf, -scores)


def lineage(node):
    return [] if node < 0 else [node, *lineage(PARENTS[node])]


def leaves(node):
    return [leaf for leaf in range(6) if node in lineage(leaf)]


def ancestor(scores):
    def level(row, leaf):
        lacking = [node for node in lineage(row.argmax()) if leaf not in leaves(node)]
        return row[leaves(lacking[-1])].sum() if lacking else -np.inf

    return np.array([[level(row, leaf) for leaf in range(6)] for row in scores])


def tree_distance(label, kept):
    if not kept.any():
        return 1.0
    members = set(np.flatnonzero(kept))
    cover = next(node for node in lineage(min(members)) if members <= set(leaves(node)))
    return next(edges for edges, node in enumerate(lineage(cover)) if label in leaves(node)) / 3


CLASS_FAMILIES = [
    ("threshold", np.negative),
    (families.Threshold(nonempty=True), nonempty),
    ("top-k", rank),
    ("aps", aps),
    (families.Raps(0.25, 2), lambda s: aps(s) + 0.25 * np.maximum(rank(s) - 2, 0)),
    (families.CostWeighted(COSTS), lambda s: -s * COSTS),
    (families.Ancestor(TREE), ancestor),
]
CLASS_LOSSES = [
    ("miscoverage", missed, 0.2, 1),
    (losses.ClassCost(COSTS), lambda y, kept: COSTS[y] * missed(y, kept), 0.4, 4),
    (losses.TreeDistance(TREE), tree_distance, 0.09, 1),
]


@pytest.mark.slow
@pytest.mark.parametrize(("family", "levels"), CLASS_FAMILIES)
@pytest.mark.parametrize(("loss", "loss_of", "max_risk", "upper"), CLASS_LOSSES)
@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_classes(family, levels, loss, loss_of, max_risk, upper, dtype):
    plugins = {"family": family, "loss": loss}
    check(TIED.astype(dtype), LABELS, levels(TIED), loss_of, max_risk, upper, **plugins)


@pytest.mark.parametrize("family", [family for family, _ in CLASS_FAMILIES])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_rounding_never_separates_the_counted_risk_from_the_sets(family, dtype):
    width = 6 if isinstance(family, families.CostWeighted | families.Ancestor) else 300
    scores, labels = classes((200, width))
    scores = scores.astype(dtype)
    for max_risk in np.linspace(0.05, 0.5, 10):
        cert = rb.calibrate(scores, labels, loss="miscoverage", family=family, max_risk=max_risk)
        missed = ~cert.predict(scores)[np.arange(200), labels]
        assert cert.empirical_risk == pytest.approx(missed.mean())


@pytest.mark.parametrize(("family", "levels"), CLASS_FAMILIES[:5])
def test_label_maps_with_ignored_pixels(family, levels):
    scores, labels = np.tile(TIED, (2, 1)).reshape(30, 2, 3, 6), np.resize(LABELS, (30, 2, 3))
    labels[::3, 0], labels[4] = 255, 255

    def share_missed(labels, kept):
        pixels = zip(labels.ravel(), kept.reshape(-1, 6), strict=True)
        known = [missed(label, row) for label, row in pixels if label != 255]
        return np.mean(known) if known else None

    plugins = {"family": family, "loss": "miscoverage", "ignore": 255}
    check(scores, labels.astype(np.uint8), levels(scores), share_missed, 0.25, **plugins)


def objects(mask, reach):
    """Flood-fill the pixels that differ by one along at most `reach` axes."""
    left, found = set(map(tuple, np.argwhere(mask).tolist())), []
    moves = [
        m
        for m in itertools.product((-1, 0, 1), repeat=mask.ndim)
        if m.count(0) >= mask.ndim - reach
    ]
    while left:
        found.append(pixels := [left.pop()])
        for pixel in pixels:
            touching = left & {tuple(map(sum, zip(pixel, move, strict=True))) for move in moves}
            left -= touching
            pixels.extend(touching)
    return [tuple(np.transpose(pixels)) for pixels in found]


@pytest.mark.parametrize("shape", [(5, 6), (3, 3, 4)])
@pytest.mark.parametrize("connectivity", ["full", "face"])
def test_component_fnr(shape, connectivity):
    scores, mask = masks((25, *shape), share=0.15)
    scores, mask[2] = np.round(scores * 16), False

    def loss_of(mask, kept):
        parts = objects(mask, mask.ndim if connectivity == "full" else 1)
        return np.mean([1 - kept[part].mean() for part in parts]) if parts else None

    check(scores, mask, -scores, loss_of, 0.3, loss=losses.ComponentFnr(connectivity))


@pytest.mark.parametrize(
    ("shape", "radius"), [((7, 9), 2), ((7, 9), 3), ((3, 4, 5), 1), ((3, 3), 8)]
)
def test_local_peak(shape, radius):
    scores, mask = masks((12, *shape), share=0.1)
    scores *= np.linspace(0.1, 1, 12, dtype=np.float32).reshape(-1, *[1] * len(shape))
    peaks = np.empty_like(scores)
    for example, *pixel in np.ndindex(scores.shape):
        window = (slice(max(i - radius, 0), i + radius + 1) for i in pixel)
        peaks[example, *pixel] = max(scores[example, *window].max(), 0.25)

    def loss_of(mask, kept):
        return 1 - kept[mask].mean() if mask.any() else None

    check(
        scores, mask, -scores / peaks, loss_of, 0.5, loss="fnr", family=families.LocalPeak(radius)
    )


@pytest.mark.parametrize("cap", [None, 1.5])
@pytest.mark.parametrize(("family", "levels"), [*CLASS_FAMILIES[:2], CLASS_FAMILIES[3]])
def test_bin_distance(cap, family, levels):
    bins, upper = np.array([2, 3, 4.5, 6, 9, 10]), cap or 8
    scores = np.resize(TIED, (40, 2, 2, 6))
    truths = np.resize(bins[LABELS], (40, 2, 2)) + np.random.default_rng(0).normal(size=(40, 2, 2))
    truths[::2, 0, 0], truths[5] = np.nan, np.nan

    def loss_of(truths, kept):
        pairs = zip(truths.clip(2, 10).ravel(), kept.reshape(-1, 6), strict=True)
        gaps = [min([*abs(bins[row] - y), upper]) for y, row in pairs if not np.isnan(y)]
        return np.mean(gaps) if gaps else None

    plugins = {"family": family, "loss": losses.BinDistance(bins, cap)}
    check(scores, truths, levels(scores), loss_of, 0.9, upper, **plugins)


def test_chains_of_different_lengths():
    loss, rng = losses.BinDistance([1, 2, 3]), np.random.default_rng(0)
    scores = [classes((size, size, 3), size)[0] for size in range(1, 21)]
    truths = [rng.uniform(0, 4, each.shape[:2]) for each in scores]
    cert = rb.calibrate(scores, truths, loss=loss, max_risk=0.8)
    assert cert.evaluate(scores, truths).risk == pytest.approx(cert.empirical_risk)
    kept = [[True, False, True], [False, True, False], [False] * 3]
    np.testing.assert_array_equal(loss.kept_range(kept), [[1, 3], [2, 2], [np.nan] * 2])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("form", ["points", "quantiles", "scaled", "scaled image", "image"])
def test_intervals_cover_the_truth_at_their_very_end(dtype, form):
    rng, shape = np.random.default_rng(0), (60, 2, 2) if "image" in form else (60,)
    point = rng.normal(size=shape) * 100
    # Some quantiles cross.
    ends = [point - rng.normal(1, 1, shape), point, point + rng.normal(1, 1, shape)]
    outputs = np.stack(ends, axis=-1).astype(dtype)
    (lower, point, upper), truths = (
        np.moveaxis(outputs.astype(float), -1, 0),
        point + rng.normal(size=shape),
    )
    if "scaled" in form:
        family = families.ScaledInterval(0.01)
        below, above = np.maximum(point - lower, 0.01), np.maximum(upper - point, 0.01)
        levels = np.maximum((point - truths) / below, (truths - point) / above)
    elif form == "points":
        family, outputs, levels = "interval", outputs[..., 1], abs(truths - point)
    else:
        family, outputs = "interval", outputs[..., ::2]
        levels = np.maximum(lower - truths, truths - upper)
    for max_risk in 0.1, 0.2, 0.3, 0.4, 0.6:
        cert = rb.calibrate(outputs, truths, loss="miscoverage", family=family, max_risk=max_risk)
        flat = levels.reshape(60, -1)
        expected = oracle.large_fnr(-flat, np.ones(flat.shape, bool), max_risk, bound="gaffke")
        assert cert.lam == pytest.approx(expected, abs=1e-9)
        sets = cert.predict(outputs)
        covered = (sets[..., 0] <= truths) & (truths <= sets[..., 1])
        assert np.array_equal(covered, levels <= expected)
        assert cert.empirical_risk == pytest.approx(1 - covered.mean())
    assert np.array_equal(cert.predict(outputs[0]), sets[0])
    assert cert.predict(outputs[:0]).shape == sets[:0].shape
    width = np.maximum(sets[..., 1] - sets[..., 0], 0).mean()
    assert cert.evaluate(outputs, truths).mean_size == pytest.approx(width)


@pytest.mark.parametrize("count", [9, 19, 20, 99, 100, 999])
@pytest.mark.parametrize("percent", [10, 20, 30, 35, 70])
def test_conformal_is_the_textbook_order_statistic(count, percent):
    truths = np.random.default_rng(count).normal(size=count)
    arguments = {"loss": "miscoverage", "family": "interval", "bound": "conformal"}
    cert = rb.calibrate(np.zeros(count), truths, max_risk=percent / 100, **arguments)
    assert cert.lam == np.sort(abs(truths))[-((count + 1) * (percent - 100) // 100) - 1]
    assert "on average" in str(cert)


@pytest.mark.parametrize(
    "family", ["aps", "raps", families.Ancestor(TREE), families.CostWeighted(COSTS)]
)
def test_scores_that_are_not_probabilities(family):
    arguments = {"loss": "miscoverage", "family": family, "max_risk": 0.2}
    cert = rb.calibrate(PROBABILITIES.astype(np.float16), LABELS, **arguments)
    bad = PROBABILITIES.copy()
    bad[8] = np.log(bad[8])
    for call in cert.predict, lambda scores: rb.calibrate(scores, LABELS, **arguments):
        with pytest.raises(rb.InputError, match=r"example 8: .*probabilities"):
            call(bad)
        if not isinstance(family, families.CostWeighted):
            with pytest.raises(rb.InputError, match=r"sum to 0\.5"):
                call(PROBABILITIES / 2)


@pytest.mark.parametrize(
    ("plugins", "message"),
    [
        ({"loss": losses.ClassCost([1, 2])}, "2 costs.*6 columns"),
        ({"family": families.CostWeighted([1, 2])}, "2 costs.*6 columns"),
        ({"loss": losses.TreeDistance(rb.Tree.from_paths("ab"))}, "2 classes.*6 columns"),
        ({"family": families.Ancestor(rb.Tree.from_paths("ab"))}, "2 classes.*6 columns"),
        ({"family": "interval"}, "6 values"),
        ({"family": "interval", "loss": "fnr"}, "does not fit.*Families for this loss"),
    ],
)
def test_plugins_that_do_not_fit_the_scores(plugins, message):
    with pytest.raises(rb.InputError, match=message):
        rb.calibrate(PROBABILITIES, LABELS, **{"loss": "miscoverage", "max_risk": 0.2} | plugins)


def test_three_ways_to_make_a_tree():
    paths = rb.Tree.from_paths(["pet.cat", "fox", "pet.dog"])
    pairs = [("pet", "all"), ("dog", "pet"), ("cat", "pet"), ("fox", "all")]
    pairs = rb.Tree.from_pairs(pairs, classes=["cat", "fox", "dog"])
    parents = rb.Tree.from_parents([3, 4, 3, 4, -1])
    sets = np.array([[1, 0, 0], [1, 0, 1], [0, 1, 1], [0, 0, 0]], bool)
    assert paths.node_names(sets) == ["pet.cat", "pet", "root", None]
    assert pairs.node_names(sets) == ["cat", "pet", "all", None]
    assert parents.cover(sets).tolist() == [0, 3, 4, -1]
    assert {(tree.classes, tree.depth) for tree in (paths, pairs, parents)} == {(3, 2)}


@pytest.mark.parametrize(
    ("make", "argument", "message"),
    [
        (rb.Tree.from_parents, [2, 2, 3, 2], "cycle through node '[23]'"),
        (rb.Tree.from_parents, [2, 3, -1, -1], "2 roots.*'2' and '3'"),
        (rb.Tree.from_parents, [-1, 0, 0], "must come first"),
        (rb.Tree.from_parents, [5, -1], "parent 5"),
        (rb.Tree.from_parents, [1.5, -1], "node indices"),
        (rb.Tree.from_parents, [], "at least one class"),
        (rb.Tree.from_pairs, ["ab", "ac"], "'a' has two parents"),
        (rb.Tree.from_pairs, ["ab", "bc", "cb"], "cycle through node '[bc]'"),
        (rb.Tree.from_pairs, ["abc"], "pair"),
        (rb.Tree.from_paths, ["a", "a.b"], "'a'"),
        (rb.Tree.from_paths, ["a", "a"], "'a'"),
    ],
)
def test_what_is_not_a_tree(make, argument, message):
    with pytest.raises(rb.InputError, match=message):
        make(argument)


def test_sets_as_names():
    arguments = {"loss": "miscoverage", "family": "top-k", "max_risk": 0.3}
    named = rb.calibrate(PROBABILITIES, LABELS, classes=[*"abcdef"], **arguments)
    assert named.lam == 2
    assert named.predict_names([[0, 5, 0, 0, 9, 1], [1, 1, 1, 0, 0, 0]]) == [
        [*"be"],
        [*"abc"],
    ]
    assert named.predict_names([]) == []
    assert rb.calibrate(PROBABILITIES, LABELS, **arguments).predict_names(range(6)) == [4, 5]
