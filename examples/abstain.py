"""Answer only where at most 5% of the answers will be wrong, and escalate the rest.

    python examples/abstain.py [data.npz]

An .npz holds a confidence for each answer as `scores`, and whether it is right as `labels`. Without
one, they are simulated.
"""

import argparse

import numpy as np

import riskbound as rb


def simulated(count=20_000):
    rng = np.random.default_rng(1)
    confidence = rng.beta(3, 0.6, count)
    return {"scores": confidence, "labels": rng.random(count) < confidence}


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("path", nargs="?", help="an .npz of scores and labels")
path = parser.parse_args().path
data = dict(np.load(path)) if path else simulated()
confidence, is_right = data["scores"], data["labels"]
held_out, calibration = np.array_split(np.random.default_rng(0).permutation(len(confidence)), 2)

cert = rb.calibrate(
    confidence[calibration], is_right[calibration], loss="selective-error", max_risk=0.05
)
result = cert.evaluate(confidence[held_out], is_right[held_out])

print(cert)
print(f"Held out:   risk {result.risk:.4f}, with {result.mean_size:.1%} of the questions answered.")
print(f"Answering them all would have a risk of {1 - is_right[held_out].mean():.4f}.")
