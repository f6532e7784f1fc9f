"""The forms in which boxes come, and the mistakes that come with them."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import riskbound as rb
from helpers.boxes import taken

OUTPUTS, LABELS = rb.simulate.detections(120, seed=2)
NAMES = np.array(["cat", "dog", "ox"])
calibrate = partial(rb.calibrate, loss="object-fnr", max_risk=0.25)


class Tensor:
    """As much of a torch tensor as is used."""

    def __init__(self, array):
        self.array, self.dtype = np.asarray(array), "torch.float32"

    def detach(self):
        return self

    def cpu(self):
        return self

    def numpy(self):
        return self.array


def changed(images, key, change):
    return [image | {key: change(image[key])} for image in images]


def with_entry(images, number, **entries):
    return [image | entries if at == number else image for at, image in enumerate(images)]


def numbered(images, as_id=int):
    return [image | {"image_id": as_id(number)} for number, image in enumerate(images)]


FORMS = {
    "lists": lambda images: [{key: each[key].tolist() for key in each} for each in images],
    "tensors": lambda images: [{key: Tensor(each[key]) for key in each} for each in images],
    "a tuple": tuple,
    "an array of objects": np.array,
    "text": lambda images: changed(images, "labels", NAMES.take),
    "lists of text": lambda images: changed(images, "labels", lambda at: NAMES[at].tolist()),
    "classes as floats": lambda images: changed(images, "labels", np.float32),
    "big-endian": lambda images: changed(images, "boxes", lambda boxes: boxes.astype(">f8")),
    "shares of the image": lambda images: changed(images, "boxes", lambda boxes: boxes / 1024),
    "more keys": lambda images: [each | {"masks": None, "area": [1]} for each in numbered(images)],
}


@pytest.mark.slow
@pytest.mark.parametrize("groups", [None, "class"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_sets(form, groups):
    outputs, labels = FORMS[form](OUTPUTS), FORMS[form](LABELS)
    expected = calibrate(OUTPUTS, LABELS, groups=groups).predict(OUTPUTS)
    np.testing.assert_equal(calibrate(outputs, labels, groups=groups).predict(outputs), expected)


@pytest.mark.slow
@pytest.mark.parametrize("nothing", [[], np.zeros(0), np.zeros((0, 4))])
@pytest.mark.parametrize("options", [{}, {"groups": "class", "classes": [0, 1, 2]}])
@pytest.mark.parametrize("loss", ["object-fnr", "box-fdr"])
def test_images_with_no_box_or_no_object(nothing, options, loss):
    blank = {"boxes": nothing, "scores": [], "labels": []}
    outputs = [blank, blank, OUTPUTS[0], *OUTPUTS]
    labels = [dict(blank), LABELS[0], dict(blank), *LABELS]
    cert = calibrate(outputs, labels, loss=loss, **options)
    calibrator = rb.Calibrator(loss=loss, **options)
    for part in slice(1), slice(1, 2), slice(2, 3), slice(3, None):
        calibrator.update(outputs[part], labels[part])
        cert.evaluate(outputs[part], labels[part])
    assert calibrator.calibrate(max_risk=0.25) == cert
    assert cert.contents.schema.scale.dtype == "float32"
    assert (cert.predict(blank).shape, cert.predict(blank).dtype) == ((0,), bool)


def test_a_detector_that_returns_nothing_is_refused():
    with pytest.raises(rb.NotCertifiable, match="score floor"):
        calibrate([taken(image, slice(0)) for image in OUTPUTS], LABELS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"boxes": [[0, 0, 9, 9], [5, 0, 4, 9]]}, "box 1 of the outputs .* inverted"),
        ({"boxes": [[0, 0, 9, 9], [0, np.nan, 9, 9]]}, "box 1 of the outputs .* finite"),
        ({"boxes": [[0, 0, 9, 9], [0, 0, np.inf, 9]]}, "box 1 of the outputs .* finite"),
        ({"boxes": [[0, 0, 9, 9], [0, 0, 9]]}, "'boxes' of the outputs is not a rectangular"),
        ({"boxes": np.zeros((2, 6))}, r"'boxes' of the outputs must have the shape \(boxes, 4\)"),
        ({"boxes": None}, "'boxes' of the outputs must have the shape"),
        ({"boxes": SimpleNamespace(format=SimpleNamespace(name="XYWH"))}, ".* format XYWH"),
        ({"scores": [0.5, np.nan]}, "box 1 of the outputs scores NaN"),
        ({"scores": ["high", "low"]}, "'scores' of the outputs must hold numbers"),
        ({"scores": [0.5]}, "the outputs have 2 boxes, so 'scores' must"),
        ({"labels": [0, 1, 2]}, "the outputs have 2 boxes, so 'labels' must"),
        ({"labels": [0, 0.5]}, "box 1 of the outputs has the class 0.5"),
        ({"labels": [0, None]}, "box 1 of the outputs has the class None"),
        ({"labels": [0, np.nan]}, "box 1 of the outputs has the class nan"),
        ({"labels": ["cat", "dog"]}, "box 0 of the outputs has the class 'cat'"),
    ],
)
def test_a_bad_image_is_named(entries, message):
    sound = {"boxes": [[0, 0, 9, 9]] * 2, "scores": [0.5, 0.5], "labels": [0, 1]}
    outputs = with_entry(OUTPUTS, 7, **sound | entries)
    with pytest.raises(rb.InputError, match=f"example 7: {message}"):
        calibrate(outputs, LABELS)
    with pytest.raises(rb.InputError, match=f"example 7: {message}"):
        calibrate(OUTPUTS, LABELS).predict(outputs)


def as_xywh(boxes):
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])


def in_batches(images):
    return [images[start : start + 8] for start in range(0, len(images), 8)]


ONE_OBJECT = {"boxes": [[0, 0, 9, 9]], "labels": [0]}
MISTAKES = {
    "no 'scores'.*outputs come first": (LABELS, OUTPUTS),
    "as their own labels": (OUTPUTS, OUTPUTS),
    "no 'labels'.*Convert": (OUTPUTS, [{"boxes": [], "class_labels": []}] * 120),
    "same number of examples": (OUTPUTS, LABELS[1:]),
    "If these are batches": (in_batches(OUTPUTS), in_batches(LABELS)),
    "hold a ndarray here": ([image["boxes"] for image in OUTPUTS], LABELS),
    "a list with a dictionary": (OUTPUTS, LABELS[0]),
    "example 3: box 0 of the labels has an 'iscrowd' of 2": (
        OUTPUTS,
        with_entry(LABELS, 3, **ONE_OBJECT, iscrowd=[2]),
    ),
    "example 0: the outputs have the image_id 0, but the labels have 119": (
        numbered(OUTPUTS),
        numbered(LABELS)[::-1],
    ),
    "example 120: its id '0' is also that of example 0": (OUTPUTS * 2, numbered(LABELS) * 2),
    "of the labels .* inverted.*COCO's": (OUTPUTS, changed(LABELS, "boxes", as_xywh)),
    "outputs are from 0 to 1.*target_sizes": (changed(OUTPUTS, "boxes", lambda b: b / 640), LABELS),
    "labels are from 0 to 1": (OUTPUTS, changed(LABELS, "boxes", lambda b: b / 640)),
    "if 1 is added": (OUTPUTS, changed(LABELS, "labels", lambda classes: classes + 1)),
    "if -1 is added": (changed(OUTPUTS, "labels", lambda classes: classes + 1), LABELS),
    "numbers throughout or names throughout": (OUTPUTS, changed(LABELS, "labels", NAMES.take)),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_common_mistake_is_explained(message):
    with pytest.raises(rb.InputError, match=message):
        calibrate(*MISTAKES[message])


def test_widths_are_noticed_even_where_no_box_looks_inverted():
    corners = np.array([[40.0, 40, 100, 100]])
    outputs = [{"boxes": corners, "scores": [0.9], "labels": [0]}] * 40
    labels = [{"boxes": as_xywh(corners), "labels": [0]}] * 40
    with pytest.raises(rb.InputError, match=r"labels are read as \(x, y, width, height\)"):
        calibrate(outputs, labels, loss="uncovered")


def test_ids_agree_in_any_type():
    calibrate(numbered(OUTPUTS, lambda number: Tensor([number])), numbered(LABELS, str))


def test_logits_are_refused_by_a_certificate_for_probabilities():
    logits = changed(OUTPUTS, "scores", lambda scores: np.log(scores / (1 - scores)))
    with pytest.raises(rb.InputError, match="threshold means nothing"):
        calibrate(OUTPUTS, LABELS).predict(logits)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "fnr"}, "such as 'object-fnr'"),
        ({"ignore": 0}, "ignore= has no meaning"),
        ({"background": 0}, "background= has no meaning"),
        ({"classes": NAMES}, "numbers throughout or names throughout"),
        ({"classes": [0, 1]}, "the labels have the class 2"),
        ({"family": "box-margin", "loss": "uncovered"}, "min_score"),
    ],
)
def test_arguments_that_do_not_fit(options, message):
    with pytest.raises(rb.InputError, match=message):
        calibrate(OUTPUTS, LABELS, **options)


def test_arrays_are_not_detections():
    scores = np.random.default_rng(0).random((50, 4))
    with pytest.raises(rb.InputError, match="a dictionary for each image"):
        calibrate(scores, scores > 0.5)
    with pytest.raises(rb.InputError, match="a dictionary for each image"):
        calibrate(OUTPUTS, LABELS).evaluate(scores, scores > 0.5)


@pytest.mark.parametrize("iou", [0, 50, "0.5"])
def test_an_iou_is_a_share(iou):
    with pytest.raises(rb.InputError, match="iou"):
        rb.losses.ObjectFnr(iou)


def with_classes(images, classes):
    return [image | {"labels": np.asarray(classes)[image["labels"]]} for image in images]


def per_class(classes):
    outputs, labels = (with_classes(each, classes) for each in (OUTPUTS, LABELS))
    return calibrate(outputs, labels, groups="class", max_risk=0.5)


@pytest.mark.parametrize(
    ("calibrated", "served", "count", "message"),
    [
        (NAMES, np.char.title(NAMES), 1, "Spell them"),
        (NAMES, ["cat", "dog", "Ox"], 30, "Spell them"),
        (NAMES, ["Katze", "Hund", "Ochse"], 30, "Name or number them"),
        ([1, 2, 3], [0, 1, 2], 30, "YOLO from 0"),
        ([0, 1, 2], [1, 2, 3], 30, "YOLO from 0"),
    ],
)
def test_classes_that_are_written_in_another_way_are_refused(calibrated, served, count, message):
    with pytest.raises(rb.InputError, match=message):
        per_class(calibrated).predict(with_classes(OUTPUTS[:count], served))


def test_boxes_of_other_classes_are_kept_where_nothing_shows_a_mistake():
    cert = per_class([1, 2, 3])
    assert all(mask.all() for mask in cert.predict(with_classes(OUTPUTS[:3], [0, 0, 0])))
    others = with_classes(OUTPUTS, [1, 2, 9])
    for image, mask in zip(others, cert.predict(others), strict=True):
        assert mask[image["labels"] == 9].all()
    cert.predict([*with_classes(OUTPUTS, [1, 2, 3]), *with_classes(OUTPUTS, [0, 0, 0])])
