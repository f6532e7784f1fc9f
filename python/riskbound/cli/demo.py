"""`riskbound demo`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import riskbound as rb
from riskbound import simulate
from riskbound.cli import console, evaluate, options, show
from riskbound.cli.outputs import check_files
from riskbound.support.arrays import Array, Mask

_FRESH_IMAGES = 2000
"""Enough to measure the risk to about half a percent."""
_USUAL_THRESHOLD = 0.5
_PICTURE_SIZE = 192
"""Larger than the images that are calibrated on, so that outlines look smooth."""
_PICTURE_CANDIDATES = 8
"""Some images have no tumor, so the one with the most tumor among these is drawn."""


def demo(
    max_risk: Annotated[float, typer.Option(help="γ, the share of a tumor to miss.")] = 0.1,
    delta: options.Delta = 0.1,
    images: Annotated[int, typer.Option(min=1, max=50_000, help="Images to calibrate on.")] = 1000,
    seed: Annotated[int, typer.Option(min=0, help="Picks the images.")] = 0,
    out: Annotated[Path | None, typer.Option(help="Save the certificate here.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw one fresh image's set here.")] = None,
    as_json: options.Json = False,
) -> None:
    """Calibrate on simulated tumor images, and check the result on fresh ones."""
    check_files([], out=out, plot=plot)
    # Each --seed owns three seeds, so that no two runs or purposes share an image.
    calibration_seed, fresh_seed, picture_seed = range(3 * seed, 3 * seed + 3)
    with console.progress("Simulating"):
        scores, masks = simulate.tumors(images, seed=calibration_seed)
        certificate = rb.calibrate(scores, masks, loss="fnr", max_risk=max_risk, delta=delta)
        scores, masks = simulate.tumors(_FRESH_IMAGES, seed=fresh_seed)
    result = certificate.evaluate(scores, masks)
    usual = _missed(masks, scores >= _USUAL_THRESHOLD).mean()
    missed = _missed(masks, certificate.predict(scores))
    error = missed.std(ddof=1) / np.sqrt(len(missed))
    if plot:
        _draw(certificate, picture_seed, plot)
    if out:
        certificate.save(out)
    if as_json:
        fresh = evaluate.summary(result) | {"standard_error": error, "risk_at_one_half": usual}
        console.say_json({"certificate": show.summary(certificate), "fresh": fresh})
        return
    console.say(
        f"A simulated model scores each pixel of a scan. The goal is to miss at most "
        f"{100 * max_risk:g}% of a scan's tumor pixels, on average.\n\n{certificate}\n\n"
        f"On {result.examples:,} fresh scans, of which {result.n:,} show a tumor:\n"
        f"  the usual threshold of {_USUAL_THRESHOLD} misses {usual:.1%}\n"
        f"  the certified threshold misses {result.risk:.1%} (standard error {error:.1%}), "
        f"and marks {result.mean_size / masks[0].size:.1%} of a scan"
    )


def _missed(masks: Mask, sets: Mask) -> Array:
    """The share missed in each image that has a tumor."""
    return rb.losses.Fnr()(masks, sets)[masks.any(axis=(1, 2))]


def _draw(certificate: rb.Certificate, seed: int, path: Path) -> None:
    from riskbound import plots

    scores, masks = simulate.tumors(_PICTURE_CANDIDATES, size=_PICTURE_SIZE, seed=seed)
    most = masks.sum(axis=(1, 2)).argmax()
    plots.save(
        plots.segmentation(scores[most], masks[most], certificate.predict(scores[most])), path
    )
