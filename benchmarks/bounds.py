"""How often each bound lets the risk exceed γ, and how large its sets are, on real model outputs.

    RISKBOUND_DATA=folder python benchmarks/bounds.py

The folder holds coco.npz, nuclei.npz and newsgroups.npz. It prints Markdown, and fails if a
finite-sample bound exceeds γ significantly more often than δ.
"""

import argparse
import os
import sys
from pathlib import Path

import numpy as np

import riskbound as rb

DELTA, SEED = 0.1, 0
SIGNIFICANCE = 1e-3
"""Small, as some two dozen audits are tested at once."""
BOUNDS = ("gaffke", "wsr", "anytime", "hoeffding-bentkus", "bentkus", "bernstein", "hoeffding")
WEAKER = ("clt", "conformal")


def cases(folder):
    """Each case's title, arrays, arguments for `rb.audit`, and the bounds that apply to it."""
    coco, nuclei, news = (
        dict(np.load(folder / f"{name}.npz")) for name in ("coco", "nuclei", "newsgroups")
    )
    tree = rb.Tree.from_parents(news["parents"])
    hierarchy = {"loss": rb.losses.TreeDistance(tree), "family": rb.families.Ancestor(tree)}
    for title, data, max_risk, n, plugins, binary in (
        ("coco, `threshold` with `fnr`", coco, 0.1, 1000, {"loss": "fnr"}, False),
        ("nuclei, `threshold` with `fnr`", nuclei, 0.1, 250, {"loss": "fnr"}, False),
        ("newsgroups, `ancestor` with `tree-distance`", news, 0.02, 2000, hierarchy, False),
        (
            "newsgroups, `threshold` with `miscoverage`",
            news,
            0.05,
            1000,
            {"loss": "miscoverage"},
            True,
        ),
    ):
        arguments = {"max_risk": max_risk, "n_calibration": n, **plugins}
        bounds = (*BOUNDS[:1], *["binomial"] * binary, *BOUNDS[1:], *WEAKER)
        yield f"{title}, γ = {max_risk}, n = {n:,}", data, arguments, bounds


def row(audit):
    low, high = audit.violation_interval
    refused = f" ({audit.uncertified:,} not certifiable)" if audit.uncertified else ""
    return (
        f"| `{audit.bound.name}` | {audit.violation_rate:.1%} ({low:.1%} to {high:.1%}) "
        f"| {audit.risks.mean():.4f} | {audit.sizes.mean():,.2f}{refused} |"
    )


def breaks_its_promise(audit):
    chance = rb.tails.binomial_cdf(audit.trials - audit.violations, audit.trials, 1 - DELTA)
    return audit.bound.guarantee == "finite-sample" and chance < SIGNIFICANCE


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    if not (folder := os.environ.get("RISKBOUND_DATA")):
        parser.error("set RISKBOUND_DATA to the folder of real model outputs")
    broken = []
    for title, data, arguments, bounds in cases(Path(folder)):
        print(f"**{title}**\n")
        print("| bound | risk above γ (95% interval) | mean risk | mean set size |")
        print("| --- | ---: | ---: | ---: |")
        for bound in bounds:
            options = {"bound": bound, "delta": DELTA, "trials": trials, "seed": SEED}
            try:
                audit = rb.audit(data["scores"], data["labels"], **options, **arguments)
            except rb.NotCertifiable:
                print(f"| `{bound}` | never certifies | | |", flush=True)
                continue
            print(row(audit), flush=True)
            if breaks_its_promise(audit):
                broken.append(f"{bound} on {title}")
        print()
    if broken:
        sys.exit(f"above γ significantly more often than δ = {DELTA}: {'; '.join(broken)}")


if __name__ == "__main__":
    main()
