"""Answer with a class when the model is sure, and with a broader category when it is not.

    python examples/hierarchy.py [data.npz]

An .npz holds probabilities as `scores` (n, K), class indices as `labels`, and the tree's `parents`
and `node_names`, with the classes first. Without one, the scores are simulated.
"""

import argparse
from collections import Counter

import numpy as np

import riskbound as rb


def simulated(count=6000):
    """A model that mostly confuses a class with its siblings."""
    rng = np.random.default_rng(1)
    kinds = {
        "animal.cat": ("lion", "lynx", "tiger"),
        "animal.dog": ("beagle", "husky", "poodle"),
        "plant.tree": ("birch", "oak", "pine"),
        "plant.flower": ("daisy", "rose", "tulip"),
    }
    tree = rb.Tree.from_paths(f"{kind}.{name}" for kind in kinds for name in kinds[kind])
    labels, classes = rng.integers(12, size=count), np.arange(12)
    likeness = sum(labels[:, None] // size == classes // size for size in (1, 3, 6))
    odds = np.exp(rng.normal(2 * likeness, 1.5))
    scores = odds / odds.sum(axis=1, keepdims=True)
    return {"scores": scores, "labels": labels, "parents": tree.parents, "node_names": tree.names}


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("path", nargs="?", help="an .npz of scores, labels and a tree")
path = parser.parse_args().path
data = dict(np.load(path)) if path else simulated()
scores, labels = data["scores"], data["labels"]
held_out, calibration = np.array_split(np.random.default_rng(0).permutation(len(scores)), 2)

tree = rb.Tree.from_parents(data["parents"], data["node_names"])
cert = rb.calibrate(
    scores[calibration],
    labels[calibration],
    family=rb.families.Ancestor(tree),
    loss=rb.losses.TreeDistance(tree),
    max_risk=0.02,
)
result = cert.evaluate(scores[held_out], labels[held_out])

print(cert)
print(f"Held out:   risk {result.risk:.4f}, mean size {result.mean_size:.2f} classes.")
answers = tree.node_names(cert.predict(scores[held_out]))
for name, count in Counter(answers).most_common(5):
    print(f"  {name}: {count} answers")
