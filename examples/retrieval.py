"""Keep few passages for each query, and still find 90% of the relevant ones.

    python examples/retrieval.py [data.npz]

An .npz holds a row for each passage: `scores`, `labels` and `query`, and perhaps `bm25`. A
relevant passage that was not retrieved has a score of -inf. Without one, the rows are simulated.
"""

import argparse

import numpy as np

import riskbound as rb
from riskbound.families import Learned


def simulated(queries=3000, passages=30):
    rng = np.random.default_rng(1)
    query = np.repeat(np.arange(queries), passages)
    labels = rng.random(len(query)) < 0.06
    # Some queries score high against everything, and some low.
    scores = rng.normal(0.3, 0.08, queries)[query] + rng.normal(0.2 * labels, 0.06)
    scores[labels & (rng.random(len(query)) < 0.01)] = -np.inf
    bm25 = rng.gamma(2 + 4 * labels, 2)
    return {"scores": scores, "labels": labels, "query": query, "bm25": bm25}


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("path", nargs="?", help="an .npz of scores, labels and queries")
path = parser.parse_args().path
data = dict(np.load(path)) if path else simulated()
scores, labels, query = data["scores"], data["labels"], data["query"]
ids = np.random.default_rng(0).permutation(np.unique(query))
is_held_out = np.isin(query, ids[::2])
held_out, calibration = np.flatnonzero(is_held_out), np.flatnonzero(~is_held_out)


def rows(chosen):
    """The arguments that have a value for each passage."""
    extras = {"bm25": data["bm25"][chosen]} if "bm25" in data else None
    return {
        "outputs": scores[chosen],
        "labels": labels[chosen],
        "units": query[chosen],
        "extras": extras,
    }


cert = rb.calibrate(**rows(calibration), loss="fnr", max_risk=0.1)
result = cert.evaluate(**rows(held_out))

print(cert)
print(f"Held out:   risk {result.risk:.4f}, with {result.mean_size:.2f} passages for each query.")

# A threshold treats a score of 0.4 alike in every query. These families learn to compare it with
# the query's other scores, at the same guarantee.
families = {"learned": Learned()}
if "bm25" in data:
    families["learned, with BM25"] = Learned(extras=["bm25"])
sizes = {"threshold": result.mean_size}
print()
for name, family in families.items():
    learned = rb.calibrate(**rows(calibration), loss="fnr", max_risk=0.1, family=family, seed=0)
    measured = learned.evaluate(**rows(held_out))
    sizes[name] = measured.mean_size
    print(f"{name}: risk {measured.risk:.4f}, with {measured.mean_size:.2f} passages.")
