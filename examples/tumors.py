"""Outline tumors so that, on average, at most 10% of each one's pixels are missed.

    python examples/tumors.py [data.npz] [--plot tumors.png]

An .npz holds `scores` (n, H, W) and masks of that shape as `labels`. Without one, the images are
simulated. It needs the extra "images", and "plots" for the picture.
"""

import argparse

import numpy as np

import riskbound as rb
from riskbound import plots, simulate


def draw(scores, masks, cert, path):
    """The usual threshold beside the certified one, on four images with much to find."""
    from matplotlib.figure import Figure

    present = masks.any(axis=(1, 2))
    scores, masks = scores[present], masks[present] > 0
    areas = masks.sum(axis=(1, 2))
    shown = np.flatnonzero(areas >= np.quantile(areas, 0.75))[:4]
    rules = {"Threshold 0.5": scores >= 0.5, "Certified for 10%": cert.predict(scores)}
    figure = Figure((7.6, 4.7), dpi=100, layout="constrained")
    for row, (name, sets) in zip(figure.subfigures(2), rules.items(), strict=True):
        missed = cert.loss(masks, sets).mean()
        row.suptitle(f"{name}: misses {missed:.1%} of a tumor, on average over new images")
        for ax, i in zip(row.subplots(1, 4), shown, strict=False):
            plots.segmentation(scores[i], masks[i], sets[i], ax=ax, legend=False)
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    plots.save(figure, path)


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("path", nargs="?", help="an .npz of scores and labels")
parser.add_argument("--plot", help="where to save a picture")
options = parser.parse_args()
if options.path:
    with np.load(options.path) as data:
        scores, masks = data["scores"], data["labels"]
else:
    scores, masks = simulate.tumors(1000, size=96, seed=0)
held_out, calibration = np.array_split(np.random.default_rng(0).permutation(len(scores)), 2)

cert = rb.calibrate(scores[calibration], masks[calibration], loss="component-fnr", max_risk=0.1)
result = cert.evaluate(scores[held_out], masks[held_out])

print(cert)
print(f"Held out:   risk {result.risk:.4f}, mean size {result.mean_size:.2f} pixels.")
if options.plot:
    draw(scores[held_out], masks[held_out], cert, options.plot)

# Many networks are overconfident, and their maps are saved in 8 bits. So many true pixels then
# score 0 that a threshold must mark everything. A family that learns goes by their neighbours.
maps = simulate.saturated(scores, masks)
print("\nFrom saturated 8-bit maps, missing at most 5% of the pixels:")
sizes = {}
for family in "threshold", "learned":
    of_maps = rb.calibrate(
        maps[calibration], masks[calibration], loss="fnr", max_risk=0.05, family=family, seed=0
    )
    measured = of_maps.evaluate(maps[held_out], masks[held_out])
    sizes[family] = measured.mean_size
    print(f"{family:>10}: risk {measured.risk:.4f}, with {measured.mean_size:,.0f} pixels marked.")
