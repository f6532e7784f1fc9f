"""Calibrating a detector, beside pycocotools matching the same boxes at one IoU."""

import contextlib
import io
from functools import partial

import numpy as np
from harness import duration, extra_bytes, megabytes, row, seconds, table, times
from inputs import detected_images
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import riskbound as rb

IMAGES = 5000
BOXES = 100


def as_coco(side, classes):
    annotations = []
    for number, each in enumerate(side):
        scores = each.get("scores", np.ones(len(each["labels"]))).tolist()
        for box, name, score in zip(each["boxes"].tolist(), each["labels"], scores, strict=True):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": int(name),
                    "bbox": [box[0], box[1], box[2] - box[0], box[3] - box[1]],
                    "score": score,
                    "area": 1,
                    "iscrowd": 0,
                }
            )
    coco = COCO()
    coco.dataset = {
        "images": [{"id": number} for number in range(len(side))],
        "categories": [{"id": name} for name in range(classes)],
        "annotations": annotations,
    }
    coco.createIndex()
    return coco


def coco_matcher(outputs, labels, classes):
    """It has one IoU and one range of areas, and loading the boxes is not timed."""
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(as_coco(labels, classes), as_coco(outputs, classes), "bbox")
    settings = evaluation.params
    settings.iouThrs, settings.maxDets, settings.areaRng = [0.5], [BOXES], [[0, np.inf]]
    return evaluation


def coco_miss_rate(evaluation, threshold):
    found, objects = np.zeros(IMAGES), np.zeros(IMAGES)
    for result in filter(None, evaluation.evalImgs):
        is_kept = np.array(result["dtScores"]) >= threshold
        found[result["image_id"]] += np.count_nonzero(result["dtMatches"][0][is_kept])
        objects[result["image_id"]] += len(result["gtIds"])
    return 1 - np.mean(found / objects)


def measure(name, data, theirs=None, **settings):
    ours = partial(rb.calibrate, *data, max_risk=0.1, **settings)
    took = seconds(ours)
    against = "" if theirs is None else f"{duration(theirs)} ({times(theirs / took)})"
    row(name, duration(took), against, megabytes(extra_bytes(ours)))


def main():
    table("5,000 images of 100 boxes", "`rb.calibrate`", "pycocotools", "extra memory")
    for classes in 3, 80:
        data = detected_images([BOXES] * IMAGES, classes)
        evaluation = coco_matcher(*data, classes)
        with contextlib.redirect_stdout(io.StringIO()):
            theirs = seconds(evaluation.evaluate)
        cert = rb.calibrate(*data, loss="object-fnr", max_risk=0.1)
        assert np.isclose(coco_miss_rate(evaluation, -cert.lam), cert.empirical_risk)
        del evaluation
        measure(f"`object-fnr`, {classes} classes", data, theirs, loss="object-fnr")
        measure(f"`box-fdr`, {classes} classes", data, theirs, loss="box-fdr")
    measure("`object-fnr` for each of the 80 classes", data, loss="object-fnr", groups="class")
    measure("`box-margin`", data, loss="uncovered", family=rb.families.BoxMargin(0.3))
    uneven = detected_images([5000] + [10] * 100_000, classes=3)
    measure("100,000 images of 10 boxes, and one of 5,000", uneven, loss="box-fdr")


if __name__ == "__main__":
    main()
