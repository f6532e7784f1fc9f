"""COCO's JSON, against boxes whose corners are written out."""

import gzip
import json

import numpy as np
import pytest

import riskbound as rb
from riskbound.io import read_coco


@pytest.fixture
def annotations():
    return {
        "images": [{"id": 42}, {"id": 7}, {"id": 9}],
        "categories": [{"id": 13, "name": "sign"}, {"id": 1, "name": "person"}],
        "annotations": [
            {"image_id": 7, "category_id": 13, "bbox": [1, 2, 3, 4]},
            {"image_id": 42, "category_id": 1, "bbox": [0, 0, 5, 0]},
            {"image_id": 7, "category_id": 1, "bbox": [10, 20, 30, 40], "iscrowd": 1},
        ],
    }


@pytest.fixture
def results():
    return [
        {"image_id": 7, "category_id": 1, "bbox": [1.5, 2, 3, 4], "score": 0.25},
        {"image_id": 7, "category_id": 13, "bbox": [0, 1, 2, 3], "score": 0.75},
    ]


def plain(images):
    return [{key: value.tolist() for key, value in image.items()} for image in images]


@pytest.mark.parametrize("form", ["parsed", "dataset", "json", "json.gz"])
def test_every_annotated_image_is_there(results, annotations, form, tmp_path):
    given = [{"annotations": results} if form == "dataset" else results, annotations]
    if form.startswith("json"):
        for at, content in enumerate(given):
            text, given[at] = json.dumps(content).encode(), tmp_path / f"{at}.{form}"
            given[at].write_bytes(gzip.compress(text) if form.endswith("gz") else text)
    data = read_coco(*given)
    nothing, found = {"boxes": [], "scores": [], "labels": []}, [[1.5, 2, 4.5, 6], [0, 1, 2, 4]]
    assert plain(data.outputs) == [
        {"image_id": 42, **nothing},
        {"image_id": 7, "boxes": found, "scores": [0.25, 0.75], "labels": [1, 13]},
        {"image_id": 9, **nothing},
    ]
    true = [[1, 2, 4, 6], [10, 20, 40, 60]]
    assert plain(data.labels) == [
        {"image_id": 42, "boxes": [[0, 0, 5, 0]], "labels": [1], "iscrowd": [False]},
        {"image_id": 7, "boxes": true, "labels": [13, 1], "iscrowd": [False, True]},
        {"image_id": 9, "boxes": [], "labels": [], "iscrowd": []},
    ]
    assert data.outputs[0]["boxes"].shape == data.labels[2]["boxes"].shape == (0, 4)
    assert data.class_names == {1: "person", 13: "sign"}


def test_no_results_and_no_categories(annotations):
    del annotations["categories"]
    data = read_coco([], annotations)
    assert [image["boxes"].shape for image in data.outputs] == [(0, 4)] * 3
    assert data.class_names is None


def test_numpy_values_are_read_and_left_as_they_were(results, annotations):
    box = np.array([1.0, 2, 3, 4])
    results[0] |= {"image_id": np.int64(9), "bbox": box, "score": np.float32(0.5)}
    assert read_coco(results, annotations).outputs[2]["boxes"].tolist() == [[1, 2, 4, 6]]
    assert box.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image_id": 8}, "the image_id 8 is not an image of annotations"),
        ({"image_id": "7"}, "the image_id '7' is not an image .* 42, 7, 9"),
        ({"image_id": [7]}, "the image_id .* neither text nor"),
        ({"bbox": [5, 5, -1, 2]}, "the bbox .* is inverted"),
        ({"bbox": [5, np.nan, 1, 2]}, "the bbox .* is not 4 finite numbers"),
        ({"bbox": [5, 1, 2]}, "the bbox .* is not 4 finite numbers"),
        ({"bbox": [1e308, 1, 1e308, 1]}, "the bbox .* is too large"),
        ({"bbox": None}, "it has no 'bbox'"),
        ({"score": "high"}, "the score 'high' is not a finite number"),
        ({"category_id": 1.5}, "the category_id 1.5 is not a whole number"),
        ({"category_id": 2}, "the category_id 2 is not a category .*categories='from-0'"),
    ],
)
def test_a_bad_result_is_named(results, annotations, change, message):
    results[1] |= change
    with pytest.raises(rb.InputError, match=rf"results, record \[1\]: {message}"):
        read_coco(results, annotations)


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("annotations", {"image_id": 8}),
        ("annotations", {"category_id": 8}),
        ("annotations", {"bbox": [1, 1, 1, -1]}),
        ("images", {"id": 42}),
        ("categories", {"id": 13}),
    ],
)
def test_a_bad_annotation_is_named(results, annotations, key, change):
    annotations[key][1] |= change
    with pytest.raises(rb.InputError, match=rf"annotations, {key}\[1\]: the {next(iter(change))}"):
        read_coco(results, annotations)


def test_files_of_the_wrong_kind(results, annotations, tmp_path):
    (tmp_path / "cut.json").write_text('[\n{"image_id": ')
    for arguments, message in [
        ((annotations, results), "results first"),
        ((annotations, annotations), r"annotations\[0\]: it has no 'score'"),
        (([[7, 1, 2]], annotations), "expected a record"),
        ((None, annotations), "must be a list of records"),
        ((tmp_path / "cut.json", annotations), "cut.json, line 2"),
    ]:
        with pytest.raises(rb.InputError, match=message):
            read_coco(*arguments)


@pytest.mark.parametrize(
    ("numbers", "categories"), [((0, 1), "from-0"), ((1, 2), "from-1"), ((5, 3), {5: 1, 3: 13})]
)
def test_the_models_own_class_numbers(results, annotations, numbers, categories):
    for result, number in zip(results, numbers, strict=True):
        result["category_id"] = number
    data = read_coco(results, annotations, categories=categories)
    assert data.outputs[1]["labels"].tolist() == [1, 13]


@pytest.mark.parametrize("categories", ["from-0", "coco", [1, 13], {1: 1, 13: 2}, {1: 1}])
def test_categories_that_do_not_fit(results, annotations, categories):
    with pytest.raises(rb.InputError, match="categories"):
        read_coco(results, annotations, categories=categories)


def test_results_for_a_small_part_of_the_images(results, annotations):
    for image in range(100, 120):
        annotations["images"].append({"id": image})
        annotations["annotations"].append({"image_id": image, "category_id": 1, "bbox": [1] * 4})
    with pytest.raises(rb.InputError, match=r"no box for 21 of the 22 images.*images='all'"):
        read_coco(results, annotations)
    assert len(read_coco(results, annotations, images="all").outputs) == 23
    some = read_coco(results, annotations, images=np.array([100, 7]))
    assert [image["image_id"] for image in some.outputs + some.labels] == [7, 100, 7, 100]
    for images in ([8], [], "some", 7):
        with pytest.raises(rb.InputError, match="images"):
            read_coco(results, annotations, images=images)
