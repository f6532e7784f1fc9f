"""Tag each example so that, on average, at least 90% of its true tags are found.

    python examples/multilabel.py [data.npz]

An .npz holds `scores` (n, K), 0/1 `labels` (n, K) and, optionally, `class_names`. Without one, the
scores are simulated.
"""

import argparse

import numpy as np

import riskbound as rb


def simulated(count=4000):
    rng = np.random.default_rng(1)
    names = ["person", "car", "dog", "bicycle", "bench", "cat", "boat", "kite"]
    labels = rng.random((count, len(names))) < np.linspace(0.5, 0.1, len(names))
    logits = rng.normal(3 * labels - 2, 1.2)
    return {"scores": 1 / (1 + np.exp(-logits)), "labels": labels, "class_names": names}


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("path", nargs="?", help="an .npz of scores and labels")
path = parser.parse_args().path
data = dict(np.load(path)) if path else simulated()
scores, labels, names = data["scores"], data["labels"], data.get("class_names")
held_out, calibration = np.array_split(np.random.default_rng(0).permutation(len(scores)), 2)

cert = rb.calibrate(
    scores[calibration], labels[calibration], loss="fnr", max_risk=0.1, classes=names
)
result = cert.evaluate(scores[held_out], labels[held_out])

print(cert)
print(f"Held out:   risk {result.risk:.4f}, mean size {result.mean_size:.2f} tags.")
for tags in cert.predict_names(scores[held_out[:3]]):
    print(f"  {tags}")
