"""Calibrate the plugin on a simulated tagger, and save the data and the certificate."""

import numpy as np

import riskbound as rb

rng = np.random.default_rng(0)
scores = rng.beta(0.3, 2.0, size=(2000, 20))
labels = rng.random(scores.shape) < scores
np.savez("tags.npz", scores=scores, labels=labels)

cert = rb.calibrate(scores, labels, loss="low-recall", family="share-of-best", max_risk=0.1)
cert.save("tags.json")
print(f"Keep the tags that score at least {-cert.lam:.2f} of the best one.")
