"""COCO JSON and YOLO folders give what the same boxes give as dicts."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import riskbound as rb

pytestmark = pytest.mark.slow

SIDE = 256
"""A power of two, so that shares of the image are exact."""
FILES = {"coco": ("found.json", "true.json"), "yolo": ("found --format yolo", "true")}


def as_coco(images):
    return [
        {"image_id": number, "category_id": int(label), "bbox": [x1, y1, x2 - x1, y2 - y1]}
        | ({"score": image["scores"][at]} if "scores" in image else {})
        for number, image in enumerate(images)
        for at, ((x1, y1, x2, y2), label) in enumerate(
            zip(image["boxes"], image["labels"], strict=True)
        )
    ]


def write_yolo(folder, images):
    Path(folder).mkdir()
    for number, image in enumerate(images):
        starts, ends = np.hsplit(image["boxes"] / SIDE, 2)
        columns = [image["labels"], (starts + ends) / 2, ends - starts]
        if "scores" in image:
            columns.append(image["scores"])
        if len(starts):
            np.savetxt(f"{folder}/{number:03}.txt", np.column_stack(columns))


@pytest.fixture
def boxes(shell):
    """Each object has a box near it, beside one false box. Some images have no object."""
    rng = np.random.default_rng(0)
    outputs, labels = [], []
    for count in rng.integers(4, size=200):
        starts = rng.integers(10, 200, size=(count + 1, 2))
        true, classes = np.hstack([starts, starts + 40.0]), rng.integers(1, 3, count + 1)
        found = true + rng.integers(-2, 3, size=true.shape)
        scores = np.append(rng.uniform(0.3, 1, count), rng.uniform(0, 0.6))
        outputs.append({"boxes": found, "scores": scores, "labels": classes})
        labels.append({"boxes": true[:count], "labels": classes[:count]})
    annotations = {
        "images": [{"id": number} for number in range(200)],
        "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
        "annotations": as_coco(labels),
    }
    Path("found.json").write_text(json.dumps(as_coco(outputs)))
    Path("true.json").write_text(json.dumps(annotations))
    write_yolo("found", outputs)
    write_yolo("true", labels)
    return outputs, labels


@pytest.mark.parametrize("form", FILES)
@pytest.mark.parametrize(
    ("loss", "options", "arguments"),
    [
        ("object-fnr", "", {}),
        ("object-fnr", "--per-class", {"groups": "class"}),
        ("box-fdr", "", {}),
        ("uncovered", "--family box-margin --param min_score=0.3", {"family": "box-margin"}),
    ],
)
def test_calibrate_evaluate_and_predict(shell, boxes, form, loss, options, arguments):
    outputs, labels = boxes
    if "family" in arguments:
        arguments = {"family": rb.families.BoxMargin(0.3)}
    expected = rb.calibrate(outputs, labels, loss=loss, max_risk=0.2, seed=0, **arguments)
    found, true = FILES[form]
    limit = f"--loss {loss} --max-risk 0.2 --seed 0 {options}"
    shell.run(f"calibrate {found} --labels {true} {limit} --out c.json")
    measured = shell.json(f"evaluate c.json {found} --labels {true}")
    assert measured["risk"] == pytest.approx(expected.evaluate(outputs, labels).risk)

    shell.run(f"predict c.json {found} --out kept.csv")
    table = pd.read_csv("kept.csv")
    assert list(table) == ["image_id", "label", "score", "x1", "y1", "x2", "y2"]
    corners = [
        (number, *box)
        for number, (image, kept) in enumerate(zip(outputs, expected.predict(outputs), strict=True))
        for box in (kept["boxes"] if isinstance(kept, dict) else image["boxes"][kept])
    ]
    pixels = table[["x1", "y1", "x2", "y2"]] * (SIDE if form == "yolo" else 1)
    assert np.allclose(np.column_stack([table["image_id"], pixels]), corners)


@pytest.mark.parametrize(("form", "name"), [("coco", "{}"), ("yolo", "images/{:03}.jpg")])
def test_a_list_of_the_images_that_the_model_was_run_on(shell, boxes, form, name):
    results = as_coco(boxes[0][:60])
    Path("found.json").write_text(json.dumps(results))
    for number in range(60, 200):
        Path(f"found/{number:03}.txt").unlink()
    Path("list.txt").write_text("\n".join(map(name.format, range(60))))
    line = "calibrate {} --labels {} --loss object-fnr --max-risk 0.3".format(*FILES[form])
    assert "--images all" in shell.error(line)
    assert shell.json(f"{line} --images list.txt")["examples"] == 60
    shell.error(f"{line} --images all", code=3)


def test_classes_that_the_model_numbers_from_zero(shell, boxes):
    line = "calibrate found.json --labels true.json --loss object-fnr --max-risk 0.2"
    expected = shell.json(line)["lam"]
    shifted = [image | {"labels": image["labels"] - 1} for image in boxes[0]]
    Path("found.json").write_text(json.dumps(as_coco(shifted)))
    assert "--categories from-0" in shell.error(line)
    assert shell.json(f"{line} --categories from-0")["lam"] == expected
    assert "Drop --categories" in shell.error(f"{line} --categories from-0 --per-class")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("found.json", "give the annotations with --labels"),
        ("true.json --labels found.json", "results first"),
        ("found --labels true", "--format yolo"),
        ("found.json --labels true.json --polygons", "--polygons does not apply"),
        ("found.json --labels true.json --categories 80", "--categories must be"),
    ],
)
def test_options_that_do_not_fit(shell, boxes, options, message):
    assert message in shell.error(f"calibrate {options} --loss object-fnr --max-risk 0.2")


def test_predict_takes_no_boxes_but_not_other_data(shell, boxes, pets):
    shell.run("calibrate found.json --labels true.json --loss object-fnr --max-risk 0.2 --out c")
    Path("none.json").write_text("[]")
    shell.run("predict c none.json --out kept.csv")
    assert pd.read_csv("kept.csv").shape == (0, 7)
    assert "is for a detector" in shell.error("predict c pets.npz --out sets.npy")
    shell.run("calibrate pets.npz --loss miscoverage --max-risk 0.1 --out c")
    assert "holds boxes" in shell.error("predict c found.json --out kept.csv")
