"""What users bring: awkward statistics, and arrays of every kind."""

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pytest

import riskbound as rb
from helpers import oracle
from helpers.samples import classes, masks, opaque

SCORES, MASK = masks((60, 6))
LAM = oracle.threshold("fnr", SCORES, MASK, 0.2)
PROBABILITIES, LABELS = classes((80, 4))
NAMES = np.array(["ant", "bee", "cat", "dog"])


def fnr(scores, labels, **arguments):
    return rb.calibrate(scores, labels, **{"loss": "fnr", "max_risk": 0.2} | arguments)


def test_no_loss_at_all_needs_22_examples():
    with pytest.raises(rb.NotCertifiable, match="at least 22 examples"):
        fnr(np.ones(21), np.ones(21), max_risk=0.1)
    assert fnr(np.ones(22), np.ones(22), max_risk=0.1).lam == -1


def test_the_risk_that_a_refusal_offers_can_be_certified():
    with pytest.raises(rb.NotCertifiable, match="lowest risk") as refusal:
        fnr(SCORES, MASK, max_risk=0.01)
    offer = float(str(refusal.value).split("certified is ")[1].split(". ")[0])
    assert fnr(SCORES, MASK, max_risk=offer).empirical_risk == 0
    with pytest.raises(rb.NotCertifiable, match="applies to none"):
        fnr(SCORES, np.zeros_like(MASK))


def test_conformal_at_its_boundaries():
    levels = np.arange(1.0, 10)
    assert fnr(-levels, np.ones(9), loss="miscoverage", bound="conformal").lam == 8
    table = np.tile([0.09105, 0.0909, 0], (100, 1))
    assert rb.calibrate_table(table, [0, 1, 2], max_risk=0.1, bound="conformal").lam == 1
    with pytest.raises(rb.InputError, match="safest λ"):
        rb.calibrate_table(table[:, :2], [0, 1], max_risk=0.05, bound="conformal")


def test_a_grid_in_either_order():
    margin = np.sqrt(np.log(10) / 2000)
    table = np.tile(np.array([0.30, 0.15, 0.08]) - margin, (1000, 1))
    for step in 1, -1:
        grid = [1, 2, 3][::step]
        cert = rb.calibrate_table(table[:, ::step], grid, max_risk=0.2, bound="hoeffding")
        assert (cert.lam, cert.upper_bound) == (2, pytest.approx(0.15))


def test_a_table_row_that_is_not_monotone():
    table = np.tile([1.0, 0, 0, 0], (50, 1))
    table[7, 2] = 0.5
    with pytest.raises(rb.InputError, match=r"row 7 .*Learn-then-Test"):
        rb.calibrate_table(table, range(4), max_risk=0.2)


@pytest.mark.parametrize("loss", [1.001, -0.001, np.nan, np.inf])
def test_a_loss_out_of_range_is_never_clipped(loss):
    table = np.zeros((50, 2))
    table[3, 0] = loss
    for call in (
        lambda: rb.calibrate_table(table, [0, 1], max_risk=0.2),
        lambda: rb.learn_then_test(table, [0, 1], max_risk=0.2),
        lambda: rb.upper_bound(table[:, 0]),
    ):
        with pytest.raises(rb.InputError, match="example 3: losses holds"):
            call()
    assert rb.upper_bound([1 + 1e-9, -1e-9]) == rb.upper_bound([1, 0])


@pytest.mark.parametrize("change", [lambda s: s * 0.02, lambda s: np.log(s / (1 - s))])
def test_the_scale_of_the_scores_does_not_matter(change):
    scores = change(SCORES.astype(float))
    assert (fnr(scores, MASK).predict(scores) == (-SCORES <= LAM)).all()


def test_true_labels_that_score_zero():
    scores = np.where(np.arange(60)[:, None] % 2, np.floor(SCORES * 10), 0)
    cert = fnr(scores, MASK)
    assert (repr(cert.lam), cert.predict(scores).all()) == ("0.0", True)


def test_empty_masks_are_left_out_and_counted():
    cert = fnr(np.r_[SCORES, SCORES], np.r_[MASK, np.zeros_like(MASK)])
    assert (cert.lam, cert.n, cert.examples) == (LAM, MASK.any(axis=1).sum(), 120)
    assert f"{cert.n} were used; the loss does not apply to {120 - cert.n}" in str(cert)


def test_a_class_missing_from_the_labels():
    assert fnr(PROBABILITIES, LABELS % 2).predict(PROBABILITIES).shape == (80, 4)
    cert = fnr(PROBABILITIES, LABELS % 2, groups="class")
    assert cert.small_groups == (2, 3)
    assert cert.predict(PROBABILITIES)[:, 2:].all()


class Tensor:
    """As much of a torch tensor as matters: it gives no array while it needs a gradient."""

    def __init__(self, array, requires_grad=True):
        self.array, self.requires_grad = array, requires_grad
        self.shape, self.dtype = array.shape, f"torch.{array.dtype}"

    def detach(self):
        return Tensor(self.array, requires_grad=False)

    def cpu(self):
        return self

    def float(self):
        return Tensor(self.array.astype(np.float32), self.requires_grad)

    def numpy(self):
        if self.requires_grad or "bfloat16" in self.dtype:
            raise RuntimeError("cannot call numpy() on this tensor")
        return self.array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "objects": lambda a: a.astype(object),
    "long double": lambda a: a.astype(np.longdouble),
    "nested lists": np.ndarray.tolist,
    "list of rows": list,
    "masked array": np.ma.array,
    "pandas": lambda a: pd.DataFrame(a, index=np.random.default_rng(0).permutation(60)),
    "pandas, odd names": lambda a: pd.DataFrame(a, columns=["detach", "chunks", *"abcd"]),
    "pandas, nullable": lambda a: pd.DataFrame(a).convert_dtypes(),
    "series of rows": lambda a: pd.Series(list(a)),
    "polars": lambda a: pl.DataFrame(a, orient="row"),
    "tensor": Tensor,
    "list of tensors": lambda a: [Tensor(row) for row in a],
}


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_array(form):
    scores, mask = SCORES.copy(), MASK.copy()
    outputs, labels = FORMS[form](scores), FORMS[form](mask)
    for loss in "fnr", opaque("fnr"):
        cert = fnr(outputs, labels, loss=loss)
        assert cert.lam == LAM
        assert np.array_equal(cert.predict(outputs), -SCORES <= LAM)
        assert cert.evaluate(outputs, labels).risk == pytest.approx(cert.empirical_risk)
    assert rb.Calibrator(loss="fnr").update(outputs, labels).calibrate(max_risk=0.2).lam == LAM
    assert np.array_equal(scores, SCORES)
    assert np.array_equal(mask, MASK)


def test_a_bfloat16_tensor():
    scores = SCORES.astype(ml_dtypes.bfloat16)
    assert fnr(Tensor(scores), MASK).lam == oracle.threshold("fnr", scores, MASK, 0.2)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, float, np.uint8])
def test_the_element_at_the_threshold_is_in_the_set(dtype, tmp_path):
    scores = (SCORES.astype(float) * 199.9).astype(dtype)
    fnr(scores, MASK).save(tmp_path / "c.json")
    cert = rb.load(tmp_path / "c.json")
    at_threshold = scores.astype(float) == -cert.lam
    assert at_threshold.any()
    assert cert.predict(scores)[at_threshold].all()


def test_scores_of_the_calibrated_type_are_compared_exactly():
    cert = fnr(np.full(30, 1 + 1e-12), np.ones(30))
    assert not cert.predict(np.ones(3)).any()


@pytest.mark.slow
@pytest.mark.parametrize(
    "labels",
    [
        (MASK * np.uint8(255)).view(bool),
        *(MASK.astype(dtype) for dtype in (np.uint8, np.int8, np.int64, np.float16, float)),
        *(MASK.astype(dtype) * 255 for dtype in (np.uint8, np.int32, np.float32)),
    ],
)
@pytest.mark.parametrize("loss", ["fnr", "fpr", "miscoverage"])
def test_any_form_of_mask(labels, loss):
    cert = fnr(SCORES, labels, loss=loss)
    assert cert.lam == oracle.threshold(loss, SCORES, MASK, 0.2)
    assert cert.evaluate(SCORES, labels).risk == pytest.approx(cert.empirical_risk)


@pytest.mark.parametrize(("stray", "dtype"), [(-1, np.int8), (255, np.uint8), (0.5, float)])
@pytest.mark.parametrize("loss", ["fnr", "fpr", "miscoverage"])
def test_a_third_value_in_a_mask(stray, dtype, loss):
    labels = MASK.astype(dtype)
    labels[4:, 0] = stray
    with pytest.raises(rb.InputError, match=rf"example 4: .*{stray}.*(ignore=|soft mask)"):
        fnr(SCORES, labels, loss=loss)
    kept = [row != stray for row in labels]
    expected = fnr(
        *([a[k] for a, k in zip(x, kept, strict=True)] for x in (SCORES, MASK)), loss=loss
    )
    for route in loss, opaque(loss):
        cert = fnr(SCORES, labels, loss=route, ignore=stray)
        assert cert.lam == expected.lam
        assert cert.evaluate(SCORES, labels).risk == pytest.approx(expected.empirical_risk)


def test_ignored_elements_are_no_part_of_a_false_discovery_rate():
    scores, mask = masks((400, 6), share=0.7)
    labels = np.where(np.arange(6) == 0, -1, mask)
    arguments = {"loss": "fdr", "max_risk": 0.22, "lambdas": np.linspace(-1, 0, 11)}
    cert, expected = (
        fnr(scores, labels, ignore=-1, **arguments),
        fnr(scores[:, 1:], mask[:, 1:], **arguments),
    )
    assert (cert.lam, cert.empirical_risk) == (expected.lam, expected.empirical_risk)


@pytest.mark.parametrize("loss", ["miscoverage", opaque("fnr"), rb.losses.ClassCost([1] * 4)])
def test_ignored_examples(loss):
    labels, kept = np.where(np.arange(80) % 5, LABELS, -1), np.arange(80) % 5 > 0
    cert = fnr(PROBABILITIES, labels, loss=loss, ignore=-1)
    assert (cert.lam, cert.n) == (fnr(PROBABILITIES[kept], LABELS[kept]).lam, 64)


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (NAMES[LABELS], NAMES),
        (NAMES[LABELS].astype("S"), NAMES),
        (NAMES[LABELS].tolist(), list(NAMES)),
        (pd.Series(NAMES[LABELS], index=range(80, 0, -1), dtype="category"), pd.Index(NAMES)),
        (pl.Series(NAMES[LABELS]), pl.Series(NAMES)),
        (LABELS + 1, range(1, 5)),
        (3.0 - LABELS, [3, 2, 1, 0]),
        (LABELS, NAMES),
        (LABELS[:, None], None),
        (np.eye(4)[LABELS], None),
    ],
)
def test_any_form_of_class_labels(labels, names):
    expected = oracle.threshold("fnr", PROBABILITIES, np.eye(4, dtype=bool)[LABELS], 0.2)
    assert fnr(PROBABILITIES, labels, classes=names).lam == expected


def test_named_binary_labels():
    labels = np.where(MASK[:, 0], "spam", "ham")
    assert (
        fnr(SCORES[:, 0], labels, classes=["ham", "spam"]).lam == fnr(SCORES[:, 0], MASK[:, 0]).lam
    )


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("outputs", "labels", "arguments", "message"),
    [
        (PROBABILITIES, changed(LABELS, 9, -1), {}, "example 9: labels holds -1"),
        (PROBABILITIES, changed(LABELS, 9, 4), {}, "example 9: labels holds 4"),
        (PROBABILITIES, LABELS + 0.5, {}, "whole number"),
        (PROBABILITIES, NAMES[LABELS], {}, "classes="),
        (PROBABILITIES, changed(NAMES[LABELS], 9, "eel"), {"classes": NAMES}, "example 9: .*eel"),
        (PROBABILITIES, LABELS, {"classes": NAMES[:3]}, "3 names"),
        (PROBABILITIES, LABELS, {"classes": [*"abca"]}, "'a' 2 times"),
        (SCORES, MASK[:59], {}, "same number of examples"),
        (SCORES, MASK[:, :5], {}, r"\(60, 6\).*\(60, 5\)"),
        (SCORES.reshape(60, 2, 3), MASK.reshape(60, 3, 2), {}, "do not fit"),
        (SCORES[:0], MASK[:0], {}, "no examples"),
        ([], [], {}, "no examples"),
        (None, None, {}, "one entry for each example"),
        (SCORES.astype(str), MASK, {}, "real numbers"),
        (SCORES.astype(complex), MASK, {}, "real numbers"),
        (np.ma.masked_less(SCORES, 0.1), MASK, {}, "masked"),
        (SCORES, changed(MASK.astype(float), (2, 1), np.nan), {}, "example 2: labels holds NaN"),
        (SCORES, MASK, {"max_risk": 10}, "pass 0.1"),
        (SCORES, MASK, {"max_risk": 0}, "max_risk must be above 0"),
        (SCORES, MASK, {"max_risk": "0.1"}, "max_risk must be a number"),
        (SCORES, MASK, {"max_risk": [0.1, 0.2]}, "1 losses"),
        (SCORES, MASK, {"delta": 0}, r"\(0, 0.5\]"),
        (SCORES, MASK, {"delta": 0.9}, "pass 0.1"),
        (SCORES, MASK, {"delta": np.nan}, "delta must be finite"),
        (SCORES, MASK, {"bound": "binomial"}, "binomial"),
        (SCORES, MASK, {"lambdas": [0, np.nan]}, "NaN"),
        (SCORES, MASK, {"lambdas": [0, 0]}, "more than once"),
        (SCORES, MASK, {"seed": -1}, "seed"),
        (SCORES, MASK, {"ignore": 0}, "own two values"),
        (SCORES, MASK, {"class_axis": 0}, "class_axis"),
        (SCORES, MASK, {"groups": [1, 2]}, "one value for each of 60"),
        (SCORES, MASK, {"groups": [np.nan] * 60}, "groups holds a missing"),
        (SCORES, MASK, {"groups": "class", "loss": "fpr"}, "own membership"),
        (SCORES, MASK, {"loss": "fdr", "bound": "conformal"}, "conformal"),
    ],
)
def test_bad_input(outputs, labels, arguments, message):
    with pytest.raises(ValueError, match=message):
        fnr(outputs, labels, **arguments)


@pytest.mark.parametrize("family", ["threshold", rb.families.Threshold(True), "top-k", "aps"])
@pytest.mark.parametrize("loss", ["miscoverage", rb.losses.ClassCost([1] * 4), "selective-error"])
def test_a_nan_in_any_column(family, loss):
    bad = changed(PROBABILITIES, (11, LABELS[11] - 1), np.nan)
    with pytest.raises(rb.InputError, match="example 11: outputs holds NaN"):
        fnr(bad, LABELS, family=family, loss=loss, seed=0)
    for groups in None, "class":
        with pytest.raises(rb.InputError, match="example 11: outputs holds NaN"):
            fnr(PROBABILITIES, LABELS, family=family, groups=groups).predict(bad)


def test_a_lone_channel():
    scores, mask = SCORES.reshape(60, 1, 2, 3), MASK.reshape(60, 2, 3)
    cert = fnr(scores, mask)
    assert cert.lam == fnr(scores[:, 0], mask[:, None]).lam == LAM
    assert cert.predict(scores).shape == (60, 1, 2, 3)
    assert cert.predict(scores[:, 0]).shape == (60, 2, 3)


def test_channels_first():
    scores, labels = classes((40, 5, 6, 3))
    first = np.moveaxis(scores, -1, 1)
    with pytest.raises(rb.InputError, match="class_axis=1"):
        fnr(first, labels)
    cert, last = (
        fnr(first, labels, family="aps", class_axis=1, background=None),
        fnr(scores, labels, family="aps", background=None),
    )
    assert cert.lam == last.lam
    assert np.array_equal(cert.predict(first), np.moveaxis(last.predict(scores), -1, 1))
    assert np.array_equal(cert.predict(first[3]), cert.predict(first)[3])


@pytest.mark.parametrize("loss", ["fnr", "miscoverage", opaque("fnr")])
def test_images_of_different_sizes(loss):
    scores, mask = masks((40, 6, 6))
    crops = [np.s_[i, : 1 + i % 6, : 6 - i % 4] for i in range(40)]
    inside = np.zeros_like(mask)
    for crop in crops:
        inside[crop] = True
    images, labels = [scores[crop] for crop in crops], [mask[crop] for crop in crops]
    cert = fnr(images, labels, loss=loss)
    name = loss if isinstance(loss, str) else "fnr"
    assert cert.lam == oracle.threshold(name, scores, mask & inside, 0.2)
    for image, sets in zip(images, cert.predict(images), strict=True):
        assert np.array_equal(sets, image >= -cert.lam)
    assert cert.evaluate(images, labels).risk == pytest.approx(cert.empirical_risk)
    labels[17] = labels[17][:, 1:]
    with pytest.raises(rb.InputError, match="example 17: labels of shape"):
        fnr(images, labels, loss=loss)


def test_many_tiny_images_under_learn_then_test():
    scores, mask = masks((1500, 2, 2), share=0.7)
    arguments = {"loss": "fdr", "lambdas": [-0.8, 0]}
    assert fnr(list(scores), list(mask), **arguments) == fnr(scores, mask, **arguments)


def test_predict_on_one_example_and_on_none():
    cert = fnr(SCORES, MASK)
    assert cert.predict(SCORES[5]).tolist() == cert.predict(SCORES)[5].tolist()
    assert cert.predict(SCORES[:0]).shape == cert.predict([]).shape == (0, 6)
    binary = fnr(SCORES.ravel(), MASK.ravel())
    assert (binary.predict(2.0), binary.predict(np.float32(0))) == (True, False)
    assert binary.predict([]).shape == (0,)
    assert len(fnr(SCORES.reshape(60, 2, 3), MASK.reshape(60, 2, 3)).predict([])) == 0


@pytest.mark.parametrize("outputs", [SCORES[:, :5], SCORES[0, :5], SCORES[None], 0.5])
def test_predict_on_another_shape(outputs):
    with pytest.raises(rb.InputError, match=r"6 columns|array of examples"):
        fnr(SCORES, MASK).predict(outputs)


def test_groups_at_prediction():
    groups = np.array(["north", "south"] * 30)
    cert = fnr(SCORES, MASK, groups=pd.Series(groups))
    assert np.array_equal(cert.predict(SCORES[1], "south"), SCORES[1] >= -cert.lams["south"])
    assert cert.predict([], []).shape == (0, 6)
    measured = cert.evaluate(SCORES, MASK, groups)
    assert measured.risk == pytest.approx(cert.empirical_risk)
    assert measured.groups["north"].examples == 30
    with pytest.raises(rb.InputError, match=r"example 1: .*'east'"):
        cert.predict(SCORES[:2], ["north", "east"])
    with pytest.raises(rb.InputError, match="pass groups="):
        cert.predict(SCORES)
    with pytest.raises(rb.InputError, match="leave out groups="):
        fnr(SCORES, MASK).predict(SCORES, groups)


@pytest.mark.parametrize("loss", ["fdr", "fpr"])
def test_both_columns_of_a_binary_classifier(loss):
    scores, labels = classes((600, 2))
    with pytest.raises(rb.InputError, match=r"scores\[:, 1\]"):
        fnr(scores, labels, loss=loss)
    assert "2 columns that both count" in str(fnr(scores, np.eye(2)[labels], loss=loss, seed=0))


def test_the_guarantee_says_when_it_is_conditional_on_selection():
    scores, mask = masks((400, 3), share=0.8)
    arguments = {"loss": "fdr", "lambdas": [-0.8]}
    assert "fdr among the selected" in str(fnr(scores.ravel(), mask.ravel(), **arguments))
    assert "fdr of a set" in str(fnr(scores, mask, **arguments))
    with pytest.raises(rb.NotCertifiable, match=r"0\.8 means: keep what scores at least -0\.8"):
        fnr(scores, mask, loss="fdr", max_risk=0.1, lambdas=[0.5, 0.8])


def test_a_point_prediction_for_each_pixel():
    points, truths = np.random.default_rng(0).normal(size=(2, 50, 3, 4))
    arguments = {"loss": "miscoverage", "family": "interval"}
    cert = fnr(points[..., None], truths, **arguments)
    assert cert.lam == fnr(np.stack([points, points], axis=-1), truths, **arguments).lam
    assert cert.predict(points[..., None]).shape == (50, 3, 4, 2)
