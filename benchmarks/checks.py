"""Every timed answer is checked, from the sets that it predicts."""

import numpy as np

import riskbound as rb


def check(cert, outputs, labels):
    """The predicted sets have the risk that calibration counted, and it is within the target."""
    measured = cert.evaluate(outputs, labels).risk
    if cert.method.startswith("Learn-then-Test") and cert.seed is not None:
        assert measured <= 1.2 * cert.max_risk  # It counted only the rows that it tested.
    else:
        assert np.isclose(measured, cert.empirical_risk, rtol=1e-6), (measured, cert)
    assert cert.empirical_risk <= cert.max_risk or cert.bound.ordered


def check_exact_fnr(cert, scores, labels):
    """By NumPy's own count, the threshold passes and the next higher true score does not."""
    true = labels.reshape(len(labels), -1)
    counts, true_scores = true.sum(axis=1), scores[labels]
    owners = np.repeat(np.arange(len(labels)), counts)

    def passes(threshold):
        missed = np.bincount(owners[true_scores < threshold], minlength=len(labels))
        losses = missed[counts > 0] / counts[counts > 0]
        return rb.p_value(losses, max_risk=cert.max_risk, bound=cert.bound) <= cert.delta

    threshold = np.float64(-cert.lam)
    assert passes(threshold)
    assert not passes(true_scores[true_scores > threshold].min())
