"""Keep few passages for each query, and still find 90% of the relevant ones.

    python examples/retrieval.py [data.npz]

An .npz holds a row for each passage: `scores`, `labels` and `query`. A relevant passage that was
not retrieved has a score of -inf. Without one, the rows are simulated.
"""

import argparse

import numpy as np

import riskbound as rb


def simulated(queries=3000, passages=30):
    rng = np.random.default_rng(1)
    query = np.repeat(np.arange(queries), passages)
    labels = rng.random(len(query)) < 0.06
    # Some queries score high against everything, and some low.
    scores = rng.normal(0.3, 0.08, queries)[query] + rng.normal(0.2 * labels, 0.06)
    scores[labels & (rng.random(len(query)) < 0.01)] = -np.inf
    return {"scores": scores, "labels": labels, "query": query}


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("path", nargs="?", help="an .npz of scores, labels and queries")
path = parser.parse_args().path
data = dict(np.load(path)) if path else simulated()
scores, labels, query = data["scores"], data["labels"], data["query"]
ids = np.random.default_rng(0).permutation(np.unique(query))
is_held_out = np.isin(query, ids[::2])
held_out, calibration = np.flatnonzero(is_held_out), np.flatnonzero(~is_held_out)

cert = rb.calibrate(
    scores[calibration], labels[calibration], units=query[calibration], loss="fnr", max_risk=0.1
)
result = cert.evaluate(scores[held_out], labels[held_out], units=query[held_out])

print(cert)
print(f"Held out:   risk {result.risk:.4f}, with {result.mean_size:.2f} passages for each query.")
