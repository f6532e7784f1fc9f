"""Weights, units and tails, and a long table beside a polars group-by."""

import bisect
from functools import partial

import numpy as np
import polars as pl
from harness import duration, extra_bytes, megabytes, read, row, seconds, table, times
from inputs import scored_masks

import riskbound as rb

MAX_RISK = 0.1
DELTA = 0.1


def polars_threshold(frame):
    """The highest threshold that passes, by bisecting the true scores with a group-by at each."""
    true = frame.filter("label")
    candidates = true["score"].sort()

    def fails(threshold):
        losses = true.group_by("id").agg(loss=(pl.col("score") < threshold).mean())["loss"]
        return rb.p_value(losses.to_numpy(), max_risk=MAX_RISK) > DELTA

    return candidates[bisect.bisect_left(candidates, True, key=fails) - 1]


def polars_threshold_of_lists(frame):
    """The same with a single group-by, which leaves NumPy to count the misses at each threshold."""
    lists = frame.lazy().filter("label").group_by("id").agg("score").collect()["score"]
    scores, counts = lists.explode(empty_as_null=False).to_numpy(), lists.list.len().to_numpy()
    starts, candidates = counts.cumsum(dtype=np.int64) - counts, np.sort(scores)

    def fails(threshold):
        missed = np.add.reduceat(scores < threshold, starts, dtype=np.int32)
        return rb.p_value(missed / counts, max_risk=MAX_RISK) > DELTA

    return candidates[bisect.bisect_left(candidates, True, key=fails) - 1]


def measure(name, scores, labels, *, loss="fnr", baselines=(), **settings):
    per_row = {key: settings[key] for key in ("units", "sample_weight") if key in settings}
    ours = partial(rb.calibrate, scores, labels, loss=loss, max_risk=MAX_RISK, **settings)
    cert = ours()
    assert np.isclose(cert.evaluate(scores, labels, **per_row).risk, cert.empirical_risk, rtol=1e-6)
    assert all(baseline() == -cert.lam for baseline in baselines), name
    columns = [scores, labels, *per_row.values()]
    took, reading = seconds(ours, read(*columns))
    theirs = min(map(seconds, baselines), default=None)
    against = "" if theirs is None else f"{duration(theirs)} ({times(theirs / took)})"
    memory = f"{megabytes(extra_bytes(ours))} ({megabytes(sum(each.nbytes for each in columns))})"
    row(name, duration(took), times(took / reading), against, memory)


def wide_rows(rng):
    data = scored_masks((300_000, 80), 0.04)
    count = len(data[0])
    measure("300,000 × 80", *data)
    measure("four different weights", *data, sample_weight=rng.integers(1, 5, count), max_weight=4)
    measure("continuous weights", *data, sample_weight=rng.random(count), max_weight=1)
    ids = np.arange(count) // 5
    measure("units of 5 rows, in runs", *data, units=ids)
    measure("units of 5 rows, shuffled", *data, units=rng.permutation(ids))
    measure('`Exceeds("fnr", 0.5)`', *data, loss=rb.losses.Exceeds("fnr", 0.5))


def long_table(rng):
    scores, labels = (each.ravel() for each in scored_masks((1_500_000, 20), 0.1))
    ids = np.sort(rng.integers(1_500_000, size=len(scores)))
    for layout in "in runs", "shuffled":
        if layout == "shuffled":
            order = rng.permutation(len(ids))
            scores, labels, ids = scores[order], labels[order], ids[order]
        frame = pl.DataFrame({"id": ids, "score": scores, "label": labels})
        baselines = [partial(each, frame) for each in (polars_threshold, polars_threshold_of_lists)]
        name = f"3 × 10⁷ rows in units of about 20, {layout}"
        measure(name, scores, labels, units=ids, baselines=baselines)


def main():
    table("`fnr`", "riskbound", "over one read", "polars, at its quickest", "extra memory (input)")
    rng = np.random.default_rng(0)
    wide_rows(rng)
    long_table(rng)


if __name__ == "__main__":
    main()
