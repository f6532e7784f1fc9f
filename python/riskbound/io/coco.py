"""A detector's results in COCO's JSON, joined with the annotations."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from riskbound.errors import InputError
from riskbound.io.boxes import (
    ALL_IMAGES,
    DetectionData,
    Image,
    ImageId,
    by_image,
    check_coverage,
    refuse_first,
)
from riskbound.io.coco_records import Document, Records, as_image_id
from riskbound.io.options import Numbering
from riskbound.support.arrays import Indices
from riskbound.support.names import listed

_FIRST_NUMBER = {"from-0": 0, "from-1": 1}


def read_coco(
    results: Any,
    annotations: Any,
    *,
    images: Literal["all"] | Iterable[ImageId] | None = None,
    categories: Numbering | Mapping[int, int] | None = None,
) -> DetectionData:
    """Read COCO results with their annotations. Each is a path, also to a .gz, or parsed JSON.

    Every annotated image is there, unless `images` lists the ids of those that the model was run
    on. `images="all"` confirms that it was run on all, where most have no result.

    If the model numbers the annotations' categories 0, 1, 2, … in the order of their ids, give
    `categories="from-0"`, or `"from-1"`. A dict gives the category id for each of its numbers.
    """
    found, truth = Document.of(results, "results"), Document.of(annotations, "annotations")
    if not (truth.has("images") and truth.has("annotations")):
        raise InputError(
            f"{truth.origin} lacks COCO's 'images' or 'annotations'. Give the model's results "
            "first, and then the annotations"
        )
    image_ids = _annotated_images(truth)
    class_names = _class_names(truth)
    objects, detections = truth.records("annotations"), _detections(found)
    true_classes = objects.whole_numbers("category_id")
    if class_names is not None:
        is_unknown = ~np.isin(true_classes, list(class_names))
        problem = "is not among the 'categories'"
        refuse_first(is_unknown, lambda row: objects.bad_value(row, "category_id", problem))
    true_columns = {
        "boxes": objects.boxes(),
        "labels": true_classes,
        "iscrowd": objects.whole_numbers("iscrowd", default=0) != 0,
    }
    classes = _classes(detections, categories, class_names, truth.origin)
    outputs = _outputs(detections, classes, image_ids, truth.origin)
    labels = by_image(image_ids, _image_of_each(objects, image_ids, truth.origin), true_columns)
    chosen = _chosen(images, image_ids, truth.origin)
    data = DetectionData(
        outputs=[outputs[at] for at in chosen],
        labels=[labels[at] for at in chosen],
        class_names=class_names,
    )
    if images is None:
        check_coverage(data, found.origin)
    return data


def read_coco_results(results: Any) -> list[Image]:
    """The outputs alone, for the images that have a box."""
    found = Document.of(results, "results")
    detections = _detections(found)
    image_ids = list(dict.fromkeys(detections.image_ids("image_id")))
    if not image_ids:
        return []
    return _outputs(detections, detections.whole_numbers("category_id"), image_ids, found.origin)


def _detections(results: Document) -> Records:
    """Some programs write their results in the form of an annotation file."""
    return results.records("annotations" if results.has("annotations") else None)


def _outputs(
    detections: Records, classes: Indices, image_ids: Sequence[ImageId], origin: str
) -> list[Image]:
    scores = detections.numbers("score")
    columns = {"boxes": detections.boxes(), "scores": scores, "labels": classes}
    return by_image(image_ids, _image_of_each(detections, image_ids, origin), columns)


def _annotated_images(truth: Document) -> list[ImageId]:
    records = truth.records("images")
    image_ids = records.image_ids("id")
    _check_distinct(records, image_ids)
    if not image_ids:
        raise InputError(f"{truth.origin} lists no images")
    return image_ids


def _class_names(document: Document) -> dict[int, str] | None:
    if not document.has("categories"):
        return None
    records = document.records("categories")
    ids = records.whole_numbers("id").tolist()
    _check_distinct(records, ids)
    names = dict(zip(ids, (item.get("name") for item in records.items), strict=True))
    return {each: str(names[each] or each).strip() for each in sorted(ids)} or None


def _check_distinct(records: Records, ids: Sequence[ImageId]) -> None:
    first_row: dict[ImageId, int] = {}
    for row, each in enumerate(ids):
        if first_row.setdefault(each, row) != row:
            raise records.bad_value(row, "id", f"is also that of [{first_row[each]}]")


def _image_of_each(records: Records, image_ids: Sequence[ImageId], origin: str) -> Indices:
    position_of = {image_id: position for position, image_id in enumerate(image_ids)}
    positions = np.array([position_of.get(each, -1) for each in records.image_ids("image_id")], int)
    problem = f"is not an image of {origin}, whose ids are {listed(image_ids, 3)}"
    refuse_first(positions < 0, lambda row: records.bad_value(row, "image_id", problem))
    return positions


def _classes(
    detections: Records, categories: object, class_names: Mapping[int, str] | None, origin: str
) -> Indices:
    """The annotations' category id for each detection."""
    classes = detections.whole_numbers("category_id")
    if categories is None and class_names is None:
        return classes
    known = list(class_names or ())
    if categories is None:
        id_of = dict(zip(known, known, strict=True))
        problem = (
            f"is not a category of {origin}, which has {len(known):,} with ids from {known[0]} to "
            f"{known[-1]}. If the model numbers them without gaps, give categories='from-0' or "
            "categories='from-1'. If it has more classes, add them to the 'categories'"
        )
    else:
        id_of = _renumbering(categories, known, origin)
        problem = f"is not among the model's numbers under categories=, {listed(list(id_of))}"
    is_unknown = ~np.isin(classes, list(id_of))
    refuse_first(is_unknown, lambda row: detections.bad_value(row, "category_id", problem))
    return np.array([id_of[number] for number in classes.tolist()], np.int64)


def _renumbering(categories: object, known: Sequence[int], origin: str) -> dict[int, int]:
    if isinstance(categories, str) and categories in _FIRST_NUMBER:
        if not known:
            raise InputError(f"{origin} lists no 'categories' to number. Add them")
        return dict(enumerate(known, _FIRST_NUMBER[categories]))
    if not isinstance(categories, Mapping) or not all(
        isinstance(each, int | np.integer) for each in (*categories, *categories.values())
    ):
        raise InputError(
            "categories must be 'from-0', 'from-1' or a dict from the model's class numbers to "
            f"category ids, got {categories!r:.60}"
        )
    if known and (unknown := sorted(set(categories.values()) - set(known))):
        raise InputError(f"categories gives the ids {listed(unknown)}, which {origin} lacks")
    return dict(categories)


def _chosen(images: object, image_ids: Sequence[ImageId], origin: str) -> list[int]:
    """The positions of the images that the model was run on."""
    if images is None or (isinstance(images, str) and images == ALL_IMAGES):
        return list(range(len(image_ids)))
    if isinstance(images, str) or not isinstance(images, Iterable):
        raise InputError(f"images must be '{ALL_IMAGES}' or a list of image ids, got {images!r}")
    # Ids that were listed in a text file are text, whatever they are in the annotations.
    position_of = {str(image_id): position for position, image_id in enumerate(image_ids)}
    chosen = set()
    for image in images:
        position = position_of.get(str(as_image_id(image)))
        if position is None:
            raise InputError(f"images lists {image!r}, which is not the id of an image in {origin}")
        chosen.add(position)
    if not chosen:
        raise InputError("images lists no image")
    return sorted(chosen)
