"""Let a cheap model answer all that it can, at a loss of at most 0.03 in quality.

    python examples/cascade.py [data.npz]

An .npz holds the confidence in the cheap model as `scores` (n,), and the qualities of the cheap
model and of the costly one as `labels` (n, 2). Without one, they are simulated.
"""

import argparse

import numpy as np

import riskbound as rb


def simulated(count=20_000):
    rng = np.random.default_rng(1)
    confidence = rng.random(count)
    chances = np.stack([0.35 + 0.6 * confidence, 0.75 + 0.2 * confidence], axis=1)
    return {"scores": confidence, "labels": rng.random((count, 1)) < chances}


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("path", nargs="?", help="an .npz of scores and labels")
path = parser.parse_args().path
data = dict(np.load(path)) if path else simulated()
confidence, qualities = data["scores"], data["labels"]
held_out, calibration = np.array_split(np.random.default_rng(0).permutation(len(confidence)), 2)

cert = rb.calibrate(
    confidence[calibration], qualities[calibration], loss="quality-drop", max_risk=0.03
)
result = cert.evaluate(confidence[held_out], qualities[held_out])
cheap, costly = qualities[held_out].mean(axis=0)

print(cert)
print(f"Held out:   risk {result.risk:.4f}, with {result.mean_size:.1%} sent to the cheap model.")
print(f"Quality:    cheap {cheap:.3f}, cascade {costly - result.risk:.3f}, costly {costly:.3f}.")
