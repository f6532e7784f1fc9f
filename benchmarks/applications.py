"""Each application, exactly, beside a NumPy table of its losses at 100 values of λ.

Each table works out the levels once, and its last line is called for every λ.
"""

from functools import partial

import numpy as np
from checks import check
from harness import duration, extra_bytes, megabytes, read, real, row, seconds, table, times
from inputs import class_paths, distograms, quantiles, scored_classes
from scipy import ndimage

import riskbound as rb
from riskbound import simulate

CORNERS = np.ones((3, 3), bool)


def aps_table(scores, labels, penalty=0.0):
    truth = scores[np.arange(len(labels)), labels]
    ahead = scores > truth[:, None]
    levels = (scores * ahead).sum(axis=1, dtype=np.float64)
    if penalty:
        levels += penalty * np.maximum(ahead.sum(axis=1) + 1 - 5, 0)
    return lambda lam: levels > lam


def cost_table(scores, labels, costs):
    levels = -(scores * costs)[np.arange(len(labels)), labels]
    return lambda lam: costs[labels] * (levels > lam)


def tree_table(scores, labels):
    """For the balanced tree of three levels, where node masses are sums over reshaped rows."""
    rows, top = np.arange(len(labels)), scores.argmax(axis=1)
    sizes = (1, 10, 100)
    masses = [
        scores.reshape(len(rows), -1, size).sum(axis=2, dtype=float)[rows, top // size]
        for size in sizes
    ]
    wrong = [top // size != labels // size for size in sizes]
    return lambda lam: sum(w & (mass > lam) for w, mass in zip(wrong, masses, strict=True)) / 3


def pixel_table(scores, masks):
    true = masks.reshape(len(masks), -1)
    counts, flat = true.sum(axis=1), scores.reshape(true.shape)
    return lambda lam: (np.count_nonzero(true & (flat < -lam), axis=1) / counts.clip(1))[counts > 0]


def peak_table(scores, masks):
    return pixel_table(scores / ndimage.maximum_filter(scores, (1, 17, 17)).clip(0.25), masks)


def label_all(masks):
    for mask in masks:
        ndimage.label(mask, CORNERS)


def component_table(scores, masks):
    weights, kept = np.zeros(masks.shape, np.float32), masks.any(axis=(1, 2))
    for image, mask in zip(weights, masks, strict=True):
        objects, count = ndimage.label(mask, CORNERS)
        image[mask] = 1 / (np.bincount(objects[mask])[objects[mask]] * count)
    return lambda lam: np.einsum("nhw,nhw->n", weights, scores < -lam)[kept]


def bin_table(scores, truths, bins):
    gaps, best = abs(truths[..., None] - bins), scores == scores.max(axis=-1, keepdims=True)
    return lambda lam: np.nanmean(
        np.where(best | (scores >= -lam), gaps, np.inf).min(axis=-1),
        axis=(1, 2),
        where=~np.isnan(truths),
    )


def interval_table(outputs, truths):
    lower, point, upper = np.moveaxis(outputs, -1, 0)
    levels = np.maximum((point - truths) / (point - lower), (truths - point) / (upper - point))
    return lambda lam: (levels > lam).mean(axis=(1, 2))


def compare(name, make_table, outputs, labels, max_risk=0.1, **plugins):
    ours = partial(rb.calibrate, outputs, labels, max_risk=max_risk, **plugins)
    check(cert := ours(), outputs, labels)
    column = make_table(outputs, labels)
    assert np.isclose(column(cert.lam).mean(), cert.empirical_risk, rtol=1e-3), name
    theirs = seconds(partial(make_table, outputs, labels)) + 100 * seconds(
        partial(column, cert.lam)
    )
    del column
    took, reading = seconds(ours, read(outputs, labels))
    memory = f"{megabytes(extra_bytes(ours))} ({megabytes(outputs.nbytes + labels.nbytes)})"
    row(name, duration(took), times(took / reading), f"{times(theirs / took)} slower", memory)
    return took


def main():
    table("application", "riskbound", "over one read", "NumPy table", "extra memory (input)")
    data = scored_classes(30_000, 1_000)
    costs, tree = (
        np.random.default_rng(0).uniform(0.1, 1, 1000),
        rb.Tree.from_paths(class_paths(1000)),
    )
    compare("`aps`, 30,000 × 1,000", aps_table, *data, loss="miscoverage", family="aps")
    compare("`raps`", partial(aps_table, penalty=0.01), *data, loss="miscoverage", family="raps")
    plugins = {"loss": rb.losses.ClassCost(costs), "family": rb.families.CostWeighted(costs)}
    compare("`class-cost`, `cost-weighted`", partial(cost_table, costs=costs), *data, **plugins)
    plugins = {"loss": rb.losses.TreeDistance(tree), "family": rb.families.Ancestor(tree)}
    compare("`tree-distance`, `ancestor`", tree_table, *data, **plugins)

    data = simulate.tumors(1000, size=352, seed=0)
    compare("`fnr`, 1,000 × 352²", pixel_table, *data, loss="fnr")
    compare("`fnr`, `local-peak`", peak_table, *data, loss="fnr", family="local-peak")
    components = compare("`component-fnr`", component_table, *data, loss="component-fnr")
    labelling = seconds(partial(label_all, data[1]))
    data = quantiles((1000, 352, 352))
    compare(
        "`scaled-interval`", interval_table, *data, loss="miscoverage", family="scaled-interval"
    )

    *data, bins = distograms(70, 200, 64)
    plugins = {"loss": rb.losses.BinDistance(bins), "family": rb.families.Threshold(nonempty=True)}
    compare("`bin-distance`, 70 × 200² × 64", partial(bin_table, bins=bins), *data, 1.0, **plugins)

    print(f"\n`component-fnr` takes {times(components / labelling)} the time of SciPy's labelling.")
    if (coco := real("coco")) is not None:
        settings = {"loss": "fnr", "max_risk": 0.1, "n_calibration": 1000, "trials": 1000}
        audit = partial(rb.audit, coco["scores"], coco["labels"], **settings)
        print(f"An audit of coco with 1,000 trials takes {duration(seconds(audit))}.")


if __name__ == "__main__":
    main()
