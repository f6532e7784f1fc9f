"""Risks that are not monotone: their speed, and how much of what an oracle could they select."""

import warnings
from functools import partial

import numpy as np
from harness import duration, extra_bytes, megabytes, read, real, row, seconds, table, times
from inputs import scored_masks
from mapie.risk_control import BinaryClassificationController

import riskbound as rb

DRAWS = 300
MAPIE_DRAWS = 100
SHARES = [
    ("imagenet", 0.05, (300, 1_000)),
    ("stance", 0.1, (300, 1_000)),
    ("imdb", 0.1, (300, 1_000)),
    ("onto", 0.2, (3_000, 10_000)),
]


def jobs():
    yield "precision, 3 × 10⁷ rows", "fdr", scored_masks((3 * 10**7,), 0.3)
    rng = np.random.default_rng(0)
    doubts = rng.random(3 * 10**7, np.float32) ** 4
    is_right = rng.random(len(doubts), np.float32) > doubts
    yield "`selective-error`, 3 × 10⁷ confidences near 1", "selective-error", (1 - doubts, is_right)
    yield "the same, in 11 values", "selective-error", ((1 - doubts).round(1), is_right)
    yield "`fdr`, 300,000 × 80", "fdr", scored_masks((300_000, 80))
    yield "`fdr`, 2,000 × 128²", "fdr", scored_masks((2_000, 128, 128))
    yield "`no-hit`, 300,000 × 80", "no-hit", scored_masks((300_000, 80))
    yield "`any-false`, 300,000 × 80", "any-false", scored_masks((300_000, 80))
    scores, mask = scored_masks((300_000, 80))
    gains = mask * rng.integers(1, 4, mask.shape, np.uint8)
    yield "`missed-gain`, 300,000 × 80", "missed-gain", (scores, gains)
    confidence = rng.random(10**6, np.float32)
    qualities = rng.random((10**6, 2)) < np.stack([confidence, np.full(10**6, 0.9)], axis=1)
    yield "`quality-drop`, 10⁶ rows", "quality-drop", (confidence, qualities)


def speed():
    table("job", "time", "over one read", "extra memory (input)")
    for name, loss, data in jobs():
        calibrate = partial(rb.calibrate, *data, loss=loss, max_risk=0.1)
        cert = calibrate()
        assert abs(cert.evaluate(*data).risk - cert.empirical_risk) < 1e-9
        took, reading = seconds(calibrate, read(*data))
        size = megabytes(sum(array.nbytes for array in data))
        memory = f"{megabytes(extra_bytes(calibrate))} ({size})"
        row(name, duration(took), times(took / reading), memory)


def by_riskbound(scores, is_right, max_risk, **arguments):
    try:
        return -rb.calibrate(scores, is_right, loss="fdr", max_risk=max_risk, **arguments).lam
    except rb.NotCertifiable:
        return np.inf


def by_mapie(scores, is_right, max_risk):
    controller = BinaryClassificationController(lambda x: x, "precision", 1 - max_risk, 0.9)
    controller.calibrate(np.stack([1 - scores, scores], axis=1), is_right.astype(int))
    return np.inf if controller.best_predict_param is None else controller.best_predict_param


METHODS = {
    "MAPIE": (by_mapie, MAPIE_DRAWS),
    "Holm on 100 thresholds": (partial(by_riskbound, lambdas=-np.arange(100) / 100), DRAWS),
    "the split": (partial(by_riskbound, objective="largest"), DRAWS),
    "the ladder": (by_riskbound, DRAWS),
}


def most_that_is_safe(scores, is_right, max_risk):
    """The most rows that any threshold selects at a true error rate within the limit."""
    _, ties, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    counts, errors = sizes.cumsum(), np.bincount(ties, ~is_right).cumsum()
    return counts[errors <= max_risk * counts].max()


def shares_selected():
    table("data, γ", "n", *METHODS, "the ladder exceeds γ in")
    for name, max_risk, sizes in SHARES:
        data = real(name)
        scores, is_right = data["scores"], data["labels"].astype(bool)
        most = most_that_is_safe(scores, is_right, max_risk)
        for size in sizes:
            samples = np.random.default_rng(0).integers(len(scores), size=(DRAWS, size))
            shares = []
            for method, draws in METHODS.values():
                thresholds = [method(scores[at], is_right[at], max_risk) for at in samples[:draws]]
                selections = [scores >= threshold for threshold in thresholds]
                shares.append(f"{np.mean([each.sum() for each in selections]) / most:.2f}")
            exceeds = [(each & ~is_right).sum() > max_risk * each.sum() for each in selections]
            row(f"{name}, {max_risk}", f"{size:,}", *shares, f"{np.mean(exceeds):.0%}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # The peer's own.
    speed()
    if real("stance") is not None:
        shares_selected()
