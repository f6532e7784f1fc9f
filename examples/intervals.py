"""Widen a regression model's quantiles until they cover at least 90% of the true values.

    python examples/intervals.py [data.npz]

An .npz holds `scores`, as points (n,) or as lower and upper quantiles (n, 2), and the true values
as `labels`. Without one, they are simulated.
"""

import argparse

import numpy as np

import riskbound as rb


def simulated(count=4000):
    """Noise that grows with x, and a model that is too sure of itself."""
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 10, count)
    mean, noise = 20 + 5 * np.sin(x), 0.5 + 0.3 * x
    quantiles = np.stack([mean - noise, mean + noise], axis=1)
    return {"scores": quantiles, "labels": rng.normal(mean, noise)}


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("path", nargs="?", help="an .npz of scores and labels")
path = parser.parse_args().path
data = dict(np.load(path)) if path else simulated()
outputs, values = data["scores"], data["labels"]
held_out, calibration = np.array_split(np.random.default_rng(0).permutation(len(outputs)), 2)

cert = rb.calibrate(
    outputs[calibration], values[calibration], family="interval", loss="miscoverage", max_risk=0.1
)
result = cert.evaluate(outputs[held_out], values[held_out])

print(cert)
print(f"Held out:   risk {result.risk:.4f}, mean size {result.mean_size:.2f}.")
shown = held_out[:3]
for (low, high), value in zip(cert.predict(outputs[shown]), values[shown], strict=True):
    print(f"  {low:.1f} to {high:.1f}, truly {value:.1f}")
