"""Detection data, and two oracles: plain loops, and pycocotools."""

import contextlib
import io

import numpy as np


def cluttered(count, seed, *, ties=False):
    """Images whose boxes compete for objects and crowds. Some have no box, or no object."""
    rng = np.random.default_rng(seed)

    def corners(size):
        starts, sides = rng.uniform(0, 30, (size, 2)), rng.uniform(20, 40, (size, 2))
        return np.hstack([starts, starts + sides])

    outputs, labels = [], []
    for _ in range(count):
        objects, boxes = rng.integers(6), rng.integers(30) * (rng.random() > 0.03)
        true, predicted, scores = corners(objects), corners(boxes), rng.random(boxes)
        if ties:
            true, predicted = (np.round(each / 10) * 10 for each in (true, predicted))
            scores = scores.round(1)
        crowds = rng.random(objects) < 0.15
        labels.append({"boxes": true, "labels": rng.integers(2, size=objects), "iscrowd": crowds})
        outputs.append(
            {"boxes": predicted, "scores": scores, "labels": rng.integers(2, size=boxes)}
        )
    return outputs, labels


def taken(image, index):
    return {key: np.asarray(column)[index] for key, column in image.items()}


def of_class(images, name):
    return [taken(image, image["labels"] == name) for image in images]


def _area(box):
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def _shared(first, second):
    return _area([*map(max, first[:2], second[:2]), *map(min, first[2:], second[2:])])


def _true_boxes(truth, *, crowds):
    flags = truth.get("iscrowd", np.zeros(len(truth["labels"])))
    rows = zip(truth["boxes"].tolist(), truth["labels"].tolist(), flags, strict=True)
    return [(box, name) for box, name, flag in rows if flag == crowds]


def counts(kept, truth, iou):
    """Match only the kept boxes, and count the right ones, the false ones and the objects."""
    free, crowds = _true_boxes(truth, crowds=False), _true_boxes(truth, crowds=True)
    objects, false = len(free), 0
    rows = zip((-kept["scores"]).tolist(), kept["boxes"].tolist(), kept["labels"], strict=True)
    for _, box, name in sorted(rows):
        overlaps = [
            (_shared(box, other) / (_area(box) + _area(other) - _shared(box, other)), other)
            for other, its_name in free
            if its_name == name and _shared(box, other)
        ]
        in_crowds = [_shared(box, crowd) / _area(box) for crowd, its in crowds if its == name]
        if overlaps and max(overlaps)[0] >= iou:
            free.remove((max(overlaps)[1], name))
        elif max(in_crowds, default=0) < iou:
            false += 1
    return objects - len(free), false, objects


def object_fnr(kept, truth, iou=0.5):
    right, _, objects = counts(kept, truth, iou)
    return 1 - right / objects if objects else np.nan


def box_fdr(kept, truth, iou=0.5):
    right, false, _ = counts(kept, truth, iou)
    return false / max(right + false, 1)


def uncovered(kept, truth):
    missed = [
        not any(
            its_name == name and (box[:2] <= true[:2]).all() and (box[2:] >= true[2:]).all()
            for box, its_name in zip(kept["boxes"].astype(float), kept["labels"], strict=True)
        )
        for true, name in _true_boxes(truth, crowds=False)
    ]
    return np.mean(missed) if missed else np.nan


def losses_at(loss, outputs, labels, threshold):
    """Each image's loss, with NaN for those that do not count."""
    kept = [taken(image, image["scores"] >= np.float64(threshold)) for image in outputs]
    return np.array(list(map(loss, kept, labels)))


def _as_coco(images):
    from pycocotools.coco import COCO

    annotations = []
    for number, image in enumerate(images):
        for at, (left, top, right, bottom) in enumerate(image["boxes"].tolist()):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": int(image["labels"][at]),
                    "bbox": [left, top, right - left, bottom - top],
                    "area": 1,
                    "iscrowd": int(image["iscrowd"][at]) if "iscrowd" in image else 0,
                    "score": float(image["scores"][at]) if "scores" in image else None,
                }
            )
    coco = COCO()
    coco.dataset = {
        "images": [{"id": number} for number in range(len(images))],
        "categories": [{"id": name} for name in range(3)],
        "annotations": annotations,
    }
    coco.createIndex()
    return coco


def coco_verdicts(outputs, labels, iou):
    """For all the boxes end to end: 1 if false, 0 if right, and -1 if in a crowd."""
    from pycocotools.cocoeval import COCOeval

    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(_as_coco(labels), _as_coco(outputs), "bbox")
        settings = evaluation.params
        settings.iouThrs, settings.maxDets, settings.areaRng = [iou], [1000], [[0, np.inf]]
        evaluation.evaluate()
    verdicts = np.full(sum(len(image["scores"]) for image in outputs), 9)
    for result in filter(None, evaluation.evalImgs):
        of_boxes = np.where(result["dtIgnore"][0], -1, result["dtMatches"][0] == 0)
        verdicts[np.array(result["dtIds"], int) - 1] = of_boxes
    return verdicts


def from_flat(data):
    """The dictionaries of a file that has a row for each box."""
    outputs, labels = [], []
    for image in range(data["image"].max() + 1):
        rows, true = data["image"] == image, data["true_image"] == image
        boxes, scores, classes = (data[key][rows] for key in ("boxes", "scores", "classes"))
        outputs.append({"boxes": boxes, "scores": scores, "labels": classes})
        labels.append({"boxes": data["true_boxes"][true], "labels": data["true_classes"][true]})
    return outputs, labels
