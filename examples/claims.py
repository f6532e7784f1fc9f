"""Drop doubtful claims, so that at most 20% of the responses hold a false one.

    python examples/claims.py [data.npz]

An .npz holds a row for each claim: `scores`, `labels` that are true for a true claim, and
`response`. Without one, the rows are simulated.
"""

import argparse

import numpy as np

import riskbound as rb


def simulated(responses=4000):
    rng = np.random.default_rng(1)
    response = np.repeat(np.arange(responses), rng.integers(3, 20, responses))
    labels = rng.random(len(response)) < rng.beta(4, 1, responses)[response]
    return {"scores": rng.normal(2.0 * labels), "labels": labels, "response": response}


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("path", nargs="?", help="an .npz of scores, labels and responses")
path = parser.parse_args().path
data = dict(np.load(path)) if path else simulated()
scores, labels, response = data["scores"], data["labels"], data["response"]
ids = np.random.default_rng(0).permutation(np.unique(response))
is_held_out = np.isin(response, ids[::2])
held_out, calibration = np.flatnonzero(is_held_out), np.flatnonzero(~is_held_out)

cert = rb.calibrate(
    scores[calibration],
    labels[calibration],
    units=response[calibration],
    loss="any-false",
    max_risk=0.2,
)
result = cert.evaluate(scores[held_out], labels[held_out], units=response[held_out])

print(cert)
print(f"Held out:   risk {result.risk:.4f}, with {result.mean_size:.2f} claims for each response.")
