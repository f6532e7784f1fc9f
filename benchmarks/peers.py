"""The main job beside NumPy, SciPy, wlearn-uncertainty and MAPIE."""

import statistics
import subprocess
import sys
import warnings
from functools import partial

import numpy as np
from checks import check, check_exact_fnr
from harness import duration, extra_bytes, megabytes, read, real, row, seconds, table, times
from inputs import scored_masks
from mapie.risk_control import BinaryClassificationController, MultiLabelClassificationController
from scipy.special import betainc
from scipy.stats import binom
from wlearn_uncertainty import RecallController, SelectiveController

import riskbound as rb

SHAPES = {
    "300,000 × 80": ((300_000, 80), 0.04),
    "2,000,000 × 80": ((2_000_000, 80), 0.05),
    "2,000 × 128²": ((2_000, 128, 128), 0.10),
    "1,000 × 512²": ((1_000, 512, 512), 0.06),
}
recall = partial(rb.calibrate, loss="fnr", max_risk=0.1, delta=0.1)


def expert_numpy(scores, labels):
    """λ̂ as a weighted quantile, which needs a bound on the sum alone: Bentkus's."""
    counts = labels.reshape(len(labels), -1).sum(axis=1)
    true_scores = scores[labels]
    order = np.argsort(true_scores)
    missed = np.cumsum(np.repeat(1 / np.maximum(counts, 1), counts)[order])
    budget = binom.ppf(0.1 / np.e, np.count_nonzero(counts), 0.1) - 1
    return -float(true_scores[order[np.searchsorted(missed, budget + 1e-7, side="right")]])


def wlearn_recall(scores, labels):
    settings = {"method": "ltt", "correction": "fixed_sequence", "target_risk": 0.1}
    flat = len(scores), -1
    fitted = RecallController(confidence=0.9, **settings).fit(
        scores.reshape(flat), labels.view("u1").reshape(flat)
    )
    return -fitted.selection["candidate"]


def main_shapes():
    table(
        "input",
        "riskbound",
        "over one read",
        "expert NumPy",
        "wlearn",
        "extra memory (limit)",
        "`predict` over `>=`",
    )
    for name, (shape, share) in SHAPES.items():
        shape_row(name, *scored_masks(shape, share))


def shape_row(name, scores, labels):
    ours = partial(recall, scores, labels)
    cert = ours()
    check_exact_fnr(cert, scores, labels)
    assert expert_numpy(scores, labels) == ours(bound="bentkus").lam
    took, reading = seconds(ours, read(scores, labels))
    expert, peer = seconds(partial(expert_numpy, scores, labels)), "refuses"
    if scores.size <= 2**25:
        assert abs(wlearn_recall(scores, labels) - cert.lam) < 0.1
        peer = f"{times(seconds(partial(wlearn_recall, scores, labels)) / took)} slower"
    limit = 8 * np.count_nonzero(labels) + 32 * len(labels)
    memory = f"{megabytes(extra_bytes(ours))} ({megabytes(limit)})"
    predicting, comparing = seconds(lambda: cert.predict(scores), lambda: scores >= -cert.lam)
    slower = f"{times(expert / took)} slower"
    row(
        name,
        duration(took),
        times(took / reading),
        slower,
        peer,
        memory,
        times(predicting / comparing),
    )


def other_peers():
    table("job", "riskbound", "peer", "its time", "slower by")

    def compare(job, ours, peer, theirs):
        took, other = seconds(ours), seconds(theirs)
        row(job, duration(took), peer, duration(other), times(other / took))

    if (coco := real("coco")) is not None:
        scores, labels = coco["scores"], coco["labels"]
        controller = MultiLabelClassificationController(
            lambda x: x, method="rcps", confidence_level=0.9
        )
        compare(
            "recall on coco",
            partial(recall, scores, labels),
            "MAPIE",
            partial(controller.calibrate, scores, labels),
        )
        assert abs(controller.best_predict_param[0] + recall(scores, labels).lam) < 0.1

    scores, labels = scored_masks((10**6,), 0.3)
    precision = partial(rb.calibrate, scores, labels, loss="fdr", max_risk=0.1)
    check(cert := precision(), scores, labels)
    both, integers = np.stack([1 - scores, scores], axis=1), labels.astype(int)
    controller = BinaryClassificationController(lambda x: x, "precision", 0.9)
    selective = SelectiveController(thresholds=[i / 100 for i in range(100)], confidence=0.9)
    job = "precision on 10⁶ rows"
    compare(job, precision, "MAPIE", partial(controller.calibrate, both, integers))
    compare(job, precision, "wlearn", partial(selective.fit, scores, 1 - integers))
    for threshold in controller.best_predict_param, selective.selection["threshold"]:
        assert abs(threshold + cert.lam) < 0.02

    for exponent, name in (3, "10³"), (6, "10⁶"), (9, "10⁹"), (12, "10¹²"):
        n = 10.0**exponent
        k = np.floor(0.1 * n + np.random.default_rng(0).normal(0, 0.6 * n**0.5, 1000))
        ours, theirs = (
            partial(rb.tails.binomial_cdf, k, n, 0.1),
            partial(betainc, n - k, k + 1, 0.9),
        )
        assert np.allclose(ours(), theirs(), rtol=1e-8, atol=0)
        compare(f"1,000 binomial tails, n = {name}", ours, "SciPy", theirs)


def small_calls():
    table("call", "time")
    scores, labels = scored_masks((200, 80))
    check_exact_fnr(cert := recall(scores, labels), scores, labels)
    row("`calibrate` on 200 × 80", duration(seconds(partial(recall, scores, labels), most=2000)))
    row("`predict` on one example", duration(seconds(partial(cert.predict, scores[:1]), most=2000)))
    script = "import numpy; from time import perf_counter as now; t = now(); {}; print(now() - t)"
    for statement in "import riskbound", "from riskbound import calibrate":
        command = [sys.executable, "-c", script.format(statement)]
        imports = [float(subprocess.check_output(command)) for _ in range(11)]
        row(f"`{statement}`, after NumPy", duration(statistics.median(imports)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # The peers' own.
    main_shapes()
    small_calls()
    other_peers()
