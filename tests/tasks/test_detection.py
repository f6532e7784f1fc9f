"""Detection's matching, losses and thresholds, against plain loops and pycocotools."""

import pickle
import tracemalloc
from functools import partial

import numpy as np
import pytest

import riskbound as rb
from helpers import boxes
from helpers.boxes import losses_at, of_class, taken
from riskbound.families import BoxMargin
from riskbound.losses import BoxFdr, Exceeds, ObjectFnr
from riskbound.testing import check_family, check_loss

pytestmark = pytest.mark.slow

OUTPUTS, LABELS = rb.simulate.detections(240, seed=1)
calibrate = partial(rb.calibrate, OUTPUTS, LABELS, loss="object-fnr", max_risk=0.2)


def passes(losses, max_risk, delta=0.1):
    return rb.p_value(losses[~np.isnan(losses)], max_risk=max_risk) <= delta


def scores_of(outputs):
    return np.unique(np.concatenate([image["scores"] for image in outputs]))


def assert_highest_that_passes(lam, loss, outputs, labels, max_risk, delta=0.1):
    scores = scores_of(outputs)
    assert -lam in scores
    assert passes(losses_at(loss, outputs, labels, -lam), max_risk, delta)
    assert not passes(losses_at(loss, outputs, labels, scores[scores > -lam][0]), max_risk, delta)


def verdicts(outputs, labels, iou):
    task = rb.tasks.Detection()
    items = task.read_records(outputs, labels, rb.tasks.Schema(task, 2))
    images = np.split(items.labels, items.offsets[1:-1])
    found = [BoxFdr(iou).false_elements(image[None])[0] for image in images]
    return np.concatenate(found)[items.labels["is_box"]]


# Matching


@pytest.mark.parametrize("iou", [0.1, 0.5, 0.75])
def test_each_box_is_judged_as_by_pycocotools(iou):
    data = boxes.cluttered(200, seed=0)
    expected = boxes.coco_verdicts(*data, iou)
    assert set(expected) == {-1, 0, 1}
    assert np.array_equal(verdicts(*data, iou), expected)


@pytest.mark.parametrize("iou", [0.5, 0.75])
def test_real_boxes_are_judged_as_by_pycocotools(real, iou):
    outputs, labels = boxes.from_flat(real("cells"))
    for image in labels[::2]:
        image["iscrowd"] = np.arange(len(image["labels"])) % 5 == 0
    assert np.array_equal(verdicts(outputs, labels, iou), boxes.coco_verdicts(outputs, labels, iou))


def test_the_threshold_on_real_cells(real):
    cert = rb.calibrate(*boxes.from_flat(real("cells")), loss="object-fnr", max_risk=0.1)
    assert cert.lam == -0.22722670435905457


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize(
    ("loss", "oracle"),
    [
        ("object-fnr", boxes.object_fnr),
        (ObjectFnr(0.3), partial(boxes.object_fnr, iou=0.3)),
        ("uncovered", boxes.uncovered),
    ],
)
def test_a_miss_rate_gets_the_highest_threshold_that_passes(loss, oracle, ties):
    data = boxes.cluttered(150, seed=2, ties=ties)
    max_risk = np.nanmean([losses_at(oracle, *data, threshold) for threshold in (0.5, 1)])
    cert = rb.calibrate(*data, loss=loss, max_risk=max_risk)
    assert_highest_that_passes(cert.lam, oracle, *data, max_risk)
    losses = losses_at(oracle, *data, -cert.lam)
    assert cert.n == np.count_nonzero(~np.isnan(losses)) < 150
    assert cert.evaluate(*data).risk == pytest.approx(np.nanmean(losses))


def test_box_fdr_is_swept_from_the_empty_set():
    data = boxes.cluttered(80, seed=3, ties=True)
    cert = rb.calibrate(*data, loss=BoxFdr(0.3), max_risk=0.52)
    oracle, scores = partial(boxes.box_fdr, iou=0.3), scores_of(data[0])[::-1]
    passing = [passes(losses_at(oracle, *data, score), 0.52) for score in scores]
    assert passing[0]
    assert (-cert.lam, cert.seed, cert.n) == (scores[passing.index(False) - 1], None, 80)
    assert cert.evaluate(*data).risk == pytest.approx(losses_at(oracle, *data, -cert.lam).mean())


@pytest.mark.parametrize("loss", ["object-fnr", "box-fdr"])
def test_the_order_of_tied_boxes_and_objects_changes_nothing(loss):
    data, rng = boxes.cluttered(300, seed=4, ties=True), np.random.default_rng(0)
    shuffled = [
        [taken(image, rng.permutation(len(image["labels"]))) for image in side] for side in data
    ]
    first, second = (rb.calibrate(*each, loss=loss, max_risk=0.7) for each in (data, shuffled))
    assert (first.lam, first.empirical_risk) == (second.lam, second.empirical_risk)


# Growing boxes


@pytest.mark.parametrize("bound", ["gaffke", "hoeffding"])
def test_the_margin_is_the_smallest_float_that_passes(bound):
    cert = calibrate(loss="uncovered", family=BoxMargin(0.1), bound=bound)

    def upper_bound(margin):
        grown = []
        for image in OUTPUTS:
            kept = taken(image, image["scores"] >= np.float64(0.1))
            corners = kept["boxes"].astype(float)
            sides = corners[:, 2:] - corners[:, :2]
            grown.append(kept | {"boxes": corners + margin * np.hstack([-sides, sides])})
        losses = np.array(list(map(boxes.uncovered, grown, LABELS)))
        return rb.upper_bound(losses[~np.isnan(losses)], bound=bound)

    assert upper_bound(cert.lam) <= 0.2 < upper_bound(np.nextafter(cert.lam, 0))
    drawn = cert.predict(OUTPUTS)
    assert np.nanmean(list(map(boxes.uncovered, drawn, LABELS))) == pytest.approx(
        cert.empirical_risk
    )
    assert cert.evaluate(OUTPUTS, LABELS).risk == pytest.approx(cert.empirical_risk)
    assert cert.mean_size == pytest.approx(np.mean([len(image["boxes"]) for image in drawn]))
    one = cert.predict(OUTPUTS[0] | {"image_id": 7})
    assert one["image_id"] == 7
    assert np.array_equal(one["labels"], OUTPUTS[0]["labels"][one["indices"]])
    assert np.array_equal(one["scores"], OUTPUTS[0]["scores"][one["indices"]])
    assert cert.predict({"boxes": [], "scores": [], "labels": []})["boxes"].shape == (0, 4)


@pytest.mark.parametrize("loss", ["object-fnr", "box-fdr"])
def test_boxes_grow_only_for_uncovered(loss):
    with pytest.raises(rb.InputError, match="Losses for this family: uncovered"):
        calibrate(loss=loss, family=BoxMargin(0.1))


# What cannot be certified


@pytest.mark.parametrize(
    "plugins", [{}, {"loss": "uncovered"}, {"loss": "uncovered", "family": BoxMargin(0.99)}]
)
def test_a_target_beyond_reach_is_refused_with_the_best(plugins):
    with pytest.raises(rb.NotCertifiable, match=r"lowest risk that can be certified.*score floor"):
        calibrate(max_risk=0.015, **plugins)
    with pytest.raises(rb.InputError, match="reaches_zero"):
        calibrate(bound="conformal", **plugins)


# The rest of the library

GROUPS = np.arange(240) % 2
SETTINGS = {
    "plain": ({}, {}),
    "groups": ({}, {"groups": GROUPS}),
    "classes": ({"groups": "class", "classes": [0, 1, 2]}, {}),
    "units": ({}, {"units": np.arange(240) // 2}),
    "classes in units": ({"groups": "class", "classes": [0, 1, 2]}, {"units": np.arange(240) // 2}),
    "weights": ({"max_weight": 2}, {"sample_weight": 1 + GROUPS}),
}
PLUGINS = {
    "object-fnr": {"loss": "object-fnr"},
    "box-fdr": {"loss": "box-fdr"},
    "box-margin": {"loss": "uncovered", "family": BoxMargin(0.1)},
    "tail": {"loss": Exceeds("object-fnr", 0.3)},
    "tail of margin": {"loss": Exceeds("uncovered", 0.3), "family": BoxMargin(0.1)},
    "two risks": {"loss": ["object-fnr", ObjectFnr(0.6)]},
}


def lams_of(cert):
    return [result.lam for result in cert.contents.results]


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("plugins", PLUGINS)
def test_streams_evaluation_and_monitors_agree_with_one_call(plugins, setting):
    options, rows = SETTINGS[setting]
    options = options | PLUGINS[plugins]
    max_risk = [0.3, 0.3] if plugins == "two risks" else 0.3
    cert = calibrate(max_risk=max_risk, **options, **rows)
    shards = [rb.Calibrator(**options), rb.Calibrator(**options)]
    for number, start in enumerate(range(0, 240, 40)):
        part = slice(start, start + 40)
        columns = {name: column[part] for name, column in rows.items()}
        shards[number % 2].update(OUTPUTS[part], LABELS[part], **columns)
    streamed = shards[0].merge(pickle.loads(pickle.dumps(shards[1]))).calibrate(max_risk=max_risk)
    assert lams_of(streamed) == lams_of(cert)
    result = cert.evaluate(OUTPUTS, LABELS, **rows)
    assert result.risk == pytest.approx(cert.empirical_risk)
    assert result.examples == cert.examples
    assert result.mean_size == pytest.approx(cert.mean_size) == streamed.mean_size
    monitor = rb.Monitor(cert).update(OUTPUTS, LABELS, **rows)
    assert (monitor.alarm, monitor.examples) == (False, cert.examples)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("plugins", ["object-fnr", "box-margin"])
def test_a_saved_certificate_makes_the_same_sets(plugins, setting, tmp_path):
    options, rows = SETTINGS[setting]
    cert = calibrate(max_risk=0.3, **options, **rows, **PLUGINS[plugins])
    cert.save(tmp_path / "cert.json")
    loaded, groups = rb.load(tmp_path / "cert.json"), rows.get("groups")
    assert loaded == cert
    np.testing.assert_equal(loaded.predict(OUTPUTS, groups), cert.predict(OUTPUTS, groups))


def test_predict_gives_a_mask_over_each_images_boxes():
    cert = calibrate()
    expected = [image["scores"] >= -cert.lam for image in OUTPUTS]
    np.testing.assert_equal(cert.predict(OUTPUTS), expected)
    np.testing.assert_equal(cert.predict(OUTPUTS[3]), expected[3])
    assert cert.predict([]) == []
    assert cert.contents.survey.kept_share == pytest.approx(np.concatenate(expected).mean())
    assert "boxes for an image" in str(cert)


def test_pooling_counts_an_image_by_its_objects():
    cert = calibrate(average="pooled", max_weight=6)
    weights = [min(len(image["labels"]), 6) for image in LABELS]
    assert cert.lam == calibrate(sample_weight=weights, max_weight=6).lam != calibrate().lam
    assert cert.evaluate(OUTPUTS, LABELS).risk == pytest.approx(cert.empirical_risk)
    with pytest.raises(rb.InputError, match="miss rate"):
        calibrate(loss="box-fdr", average="pooled", max_weight=6)


def test_a_certificate_for_units_asks_for_them():
    with pytest.raises(rb.InputError, match="pass units="):
        calibrate(units=np.arange(240) // 2).evaluate(OUTPUTS, LABELS)


@pytest.mark.parametrize("groups", [None, "class"])
def test_recall_with_precision(groups):
    cert = calibrate(loss=["object-fnr", "box-fdr"], max_risk=[0.4, 0.4], seed=0, groups=groups)
    assert max(cert.evaluate(OUTPUTS, LABELS).risk) < 0.4


@pytest.mark.parametrize("plugins", ["object-fnr", "box-fdr", "box-margin"])
def test_an_audit_bears_the_guarantee_out(plugins):
    settings = {"max_risk": 0.2, "n_calibration": 100, "trials": 40, "seed": 0}
    audit = rb.audit(OUTPUTS, LABELS, **settings, **PLUGINS[plugins])
    assert audit.uncertified == 0
    assert audit.violation_interval[0] <= 0.1


def test_a_monitor_notices_a_detector_that_has_gone_wrong():
    shifted = [image | {"labels": image["labels"] + 1} for image in OUTPUTS]
    assert rb.Monitor(calibrate()).update(shifted, LABELS).alarm


def test_memory_is_linear_in_the_boxes():
    box = np.array([[0.0, 0, 20, 20]])
    small = {"boxes": box, "scores": np.array([0.5]), "labels": np.array([0])}
    large = taken(small, np.zeros(5000, int))
    outputs, labels = [small] * 5000 + [large], [dict(small)] * 5001
    tracemalloc.start()
    rb.calibrate(outputs, labels, loss="object-fnr", max_risk=0.1).predict(outputs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15e6  # Padding would take 100 MB for the scores alone.


# Each class its own threshold


def test_each_class_is_calibrated_alone_with_its_share_of_delta():
    cert = calibrate(groups="class")
    assert list(cert.lams) == [0, 1, 2]
    for name, lam in cert.lams.items():
        data = of_class(OUTPUTS, name), of_class(LABELS, name)
        assert_highest_that_passes(lam, boxes.object_fnr, *data, 0.2, delta=0.1 / 3)
    lams = np.array(list(cert.lams.values()))
    expected = [image["scores"] >= -lams[image["labels"]] for image in OUTPUTS]
    np.testing.assert_equal(cert.predict(OUTPUTS), expected)


def test_box_fdr_in_a_class_is_over_the_images_that_have_some_of_it():
    cert = calibrate(loss="box-fdr", groups="class")
    outputs, labels = of_class(OUTPUTS, 2), of_class(LABELS, 2)
    pairs = [
        pair for pair in zip(outputs, labels, strict=True) if any(len(p["boxes"]) for p in pair)
    ]
    alone = rb.calibrate(*zip(*pairs, strict=True), loss="box-fdr", max_risk=0.2, delta=0.1 / 3)
    assert cert.lams[2] == alone.lam


def test_a_class_that_was_not_calibrated_keeps_its_boxes_and_cannot_be_evaluated():
    image = {"boxes": [[0, 0, 50, 50]] * 2, "scores": [0.001, 0.001], "labels": [0, 9]}
    cert = calibrate(groups="class")
    assert cert.predict(image).tolist() == [False, True]
    assert calibrate(groups="class", loss="box-fdr").predict(image).tolist() == [False, False]
    grown = calibrate(groups="class", loss="uncovered", family=BoxMargin(0)).predict(image)
    assert np.isfinite(grown["boxes"]).all()
    with pytest.raises(rb.InputError, match="example 0: the labels have the class 9"):
        cert.evaluate([image], [dict(image)])


def test_a_class_with_too_few_images_is_refused():
    with pytest.raises(rb.NotCertifiable, match="class 3"):
        calibrate(groups="class", classes=[0, 1, 2, 3])


def test_a_stream_needs_its_classes_in_advance():
    with pytest.raises(rb.InputError, match=r"pass classes=\["):
        rb.Calibrator(loss="object-fnr", groups="class").update(OUTPUTS, LABELS)


def test_the_anytime_bound_needs_its_classes_in_advance():
    calibrate(groups="class", bound="anytime", classes=[0, 1, 2])
    with pytest.raises(rb.InputError, match=r"pass classes=\["):
        calibrate(groups="class", bound="anytime")


# Plugins


class MissesAny(rb.Loss):
    task = ("detection", "grown-boxes")
    per_class = True

    def __call__(self, labels, sets):
        return (labels["is_object"] & ~rb.kernels.covered_objects(labels, sets)).any(axis=1)

    def applies(self, labels):
        return labels["is_object"].any(axis=1)


@pytest.mark.parametrize("groups", [None, "class"])
def test_a_black_box_finds_what_the_scan_does(groups):
    settings = {"family": BoxMargin(0.05), "max_risk": 0.4, "groups": groups}
    cert = calibrate(loss=MissesAny(), **settings)
    assert lams_of(cert) == lams_of(calibrate(loss=Exceeds("uncovered", 0), **settings))
    assert cert.to_dict()["losses"][0]["behaviour"] is not None


def test_the_checks_find_faults_in_detections_plugins():
    class WrongSteps(ObjectFnr):
        def steps(self, labels, levels):
            return ObjectFnr(0.9).steps(labels, levels)

    class WrongLevels(BoxMargin):
        def label_levels(self, outputs, labels):
            return super().label_levels(outputs, labels) / 2

    check_loss(MissesAny, max_examples=30)
    check_loss(MissesAny, data=(OUTPUTS, LABELS), max_examples=20)
    with pytest.raises(AssertionError, match="'steps'"):
        check_loss(WrongSteps(), max_examples=30)
    with pytest.raises(AssertionError, match="'label-levels'"):
        check_family(WrongLevels(0.0), max_examples=30)
    with pytest.raises(rb.PluginError, match="must agree"):
        calibrate(loss=WrongSteps(), max_risk=0.95)


def test_a_family_must_not_see_how_many_objects_there_are():
    class ShareOfBest(rb.Family):
        task = "detection"

        def scores(self, outputs):
            return outputs / outputs.shape[1]

    with pytest.raises(rb.InputError, match="elementwise"):
        calibrate(family=ShareOfBest())
