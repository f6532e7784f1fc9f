"""Each call in the tables of docs/choose.md runs on data of the kind that its section describes."""

import re

import numpy as np
import pytest

import riskbound as rb
from helpers.doc_pages import ROOT, text

ROW = re.compile(r"^\| (.+) \| `(rb\..+)` \|$", re.MULTILINE)


def binary(rng):
    is_positive = rng.random(3000) < 0.4
    return {"scores": rng.normal(3 * is_positive), "is_positive": is_positive}


def classes(rng):
    labels = rng.integers(5, size=2000)
    odds = np.exp(rng.normal(3 * np.eye(5)[labels]))
    return {"scores": odds / odds.sum(axis=1, keepdims=True), "labels": labels}


def tags(rng):
    is_true = rng.random((1000, 10)) < 0.3
    return {"scores": rng.normal(3 * is_true), "tags": is_true}


def answers(rng):
    confidence = rng.beta(4, 1, 3000)
    is_right = rng.random(3000) < confidence
    qualities = np.stack([is_right, rng.random(3000) < 0.9], axis=1)
    return {"confidence": confidence, "is_right": is_right, "qualities": qualities}


def lists(rng):
    is_good = [rng.random(length) < 0.5 for length in rng.integers(8, 15, size=500)]
    scores = [rng.normal(2 * row) for row in is_good]
    relevance = [row * rng.integers(1, 4, len(row)) for row in is_good]
    return {"scores": scores, "is_good": is_good, "relevance": relevance}


def tokens(rng):
    labels = [rng.choice(3, length, p=[0.8, 0.1, 0.1]) for length in rng.integers(5, 30, size=500)]
    return {
        "logits": [rng.normal(3 * np.eye(3)[row]) for row in labels],
        "labels": [np.append(-100, row[1:]) for row in labels],
        "scores": [rng.normal(4 * (row > 0)) for row in labels],
        "is_sensitive": [row > 0 for row in labels],
    }


def pixels(rng):
    scores, masks = rb.simulate.tumors(300, size=24)
    maps = rng.integers(3, size=(200, 8, 8))
    logits = np.moveaxis(rng.normal(3 * np.eye(3)[maps]), -1, 1)
    return {"scores": scores, "masks": masks, "logits": logits, "maps": maps}


def boxes(_):
    outputs, objects = rb.simulate.detections(1000)
    return {"outputs": outputs, "objects": objects}


def numbers(rng):
    points = rng.uniform(0, 10, 1000)
    return {"points": points, "values": rng.normal(points), "quantiles": points[:, None] + [-1, 1]}


def losses(rng):
    settings = np.linspace(0, 4, 21)
    return {"losses": abs(rng.normal(size=(1000, 1))) > settings, "settings": settings}


DATA = {
    "One score for yes or no": binary,
    "A score for each class": classes,
    "A score for each tag": tags,
    "An answer and a confidence": answers,
    "A list of scored items": lists,
    "Scores for each token": tokens,
    "Scores for each pixel": pixels,
    "Boxes": boxes,
    "A number": numbers,
    "Something else": losses,
}
SECTIONS = dict(
    section.split("\n", 1) for section in text(ROOT / "docs" / "choose.md").split("\n## ")[1:]
)


def test_no_call_is_left_untried():
    page = "".join(SECTIONS.values())
    assert sum(len(ROW.findall(SECTIONS[heading])) for heading in DATA) == page.count("max_risk=")


@pytest.mark.parametrize("heading", DATA)
def test_each_call_certifies_the_level_that_its_row_promises(heading):
    names = {"rb": rb, **DATA[heading](np.random.default_rng(0))}
    for promise, call in ROW.findall(SECTIONS[heading]):
        result = eval(call, names)
        percent = int(re.search(r"(\d+)%", promise)[1])
        limit = percent if "at most" in promise.lower() else 100 - percent
        assert np.allclose(result.max_risk, limit / 100), promise
