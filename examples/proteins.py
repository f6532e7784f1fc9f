"""Keep enough distance bins that, on average, a residue pair's true distance is within 2 Å of one.

    python examples/proteins.py [data.npz]

An .npz holds `scores` (n, L, L, bins), distances in Å as `labels` (n, L, L), NaN where unresolved,
and the bins' centres as `bins`. Without one, the chains are simulated.
"""

import argparse

import numpy as np

import riskbound as rb


def simulated(count=400, length=24):
    """Random walks with steps of 3.8 Å, and a model that errs more on residues far apart."""
    rng = np.random.default_rng(1)
    steps = rng.normal(size=(count, length, 3))
    positions = np.cumsum(3.8 * steps / np.linalg.norm(steps, axis=-1, keepdims=True), axis=1)
    distances = np.linalg.norm(positions[:, :, None] - positions[:, None], axis=-1)
    separation = np.abs(np.arange(length)[:, None] - np.arange(length))
    bins, spread = np.arange(3.0, 35.0, 2), 1 + 1.5 * np.sqrt(separation)
    guesses = rng.normal(distances, spread)
    odds = np.exp(-0.5 * ((guesses[..., None] - bins) / spread[..., None]) ** 2)
    scores = odds / odds.sum(axis=-1, keepdims=True)
    return {"scores": scores, "labels": np.where(separation, distances, np.nan), "bins": bins}


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("path", nargs="?", help="an .npz of scores, labels and bins")
path = parser.parse_args().path
data = dict(np.load(path)) if path else simulated()
scores, distances = data["scores"], data["labels"]
held_out, calibration = np.split(np.random.default_rng(0).permutation(len(scores)), [40])

loss = rb.losses.BinDistance(data["bins"])
cert = rb.calibrate(
    scores[calibration],
    distances[calibration],
    family=rb.families.Threshold(nonempty=True),
    loss=loss,
    max_risk=2.0,
)
result = cert.evaluate(scores[held_out], distances[held_out])

print(cert)
bins_kept = result.mean_size / distances[0].size
print(f"Held out:   risk {result.risk:.4f} Å, mean size {bins_kept:.2f} bins a pair.")
ranges, truth = loss.kept_range(cert.predict(scores[held_out[0]])), distances[held_out[0]]
for residue in np.linspace(1, len(truth) - 1, 3, dtype=int):
    low, high = ranges[0, residue]
    print(f"  residues 0 and {residue}: {low:g} to {high:g} Å, truly {truth[0, residue]:.1f}")
