"""Labels as people hold them, and missing values, which are not values."""

from collections import deque

import dask.array as da
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
import xarray as xr
import zarr

import riskbound as rb
from helpers import oracle
from helpers.samples import classes, flags, masks

SCORES, MASK = masks((200, 5))
NAMES = [*"abcde"]
INDEX_LISTS = [np.flatnonzero(row).tolist() for row in MASK]
EXPECTED = oracle.threshold("fnr", SCORES, MASK, 0.2)


def calibrate(scores, labels, **arguments):
    return rb.calibrate(scores, labels, **{"loss": "fnr", "max_risk": 0.2} | arguments)


@pytest.mark.parametrize(
    "labels",
    [
        scipy.sparse.csr_matrix(MASK),
        scipy.sparse.coo_array(MASK.astype(int)),
        INDEX_LISTS,
        list(map(set, INDEX_LISTS)),
        pd.Series(INDEX_LISTS),
        pa.array(INDEX_LISTS),
        [[NAMES[index] for index in row] for row in INDEX_LISTS],
        pd.DataFrame(MASK * 255).astype("UInt8"),
        np.where(MASK, 1, -1),
        np.where(MASK, 1.0, -1.0),
        deque(MASK),
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_any_form_of_tags(labels):
    cert = calibrate(SCORES, labels, classes=NAMES)
    assert cert.lam == EXPECTED
    assert cert.evaluate(SCORES, labels).risk == pytest.approx(cert.empirical_risk)


def test_a_mask_with_a_short_row_is_not_taken_for_lists_of_classes():
    rows = MASK.astype(int).tolist()
    rows[7].pop()
    with pytest.raises(rb.InputError, match="example 7"):
        calibrate(SCORES, rows)


def test_an_unknown_class_in_a_list_names_its_example():
    with pytest.raises(rb.InputError, match=r"example 199: .*'z'"):
        calibrate(SCORES, [["a", "b"]] * 199 + [["z"]], classes=NAMES)


def test_sparse_scores_are_ambiguous():
    with pytest.raises(rb.InputError, match="0 or -inf"):
        calibrate(scipy.sparse.csr_matrix(SCORES), MASK)


def test_labels_of_minus_one_and_one_give_the_true_precision():
    scores, mask = flags(3000)
    signs, target = np.where(mask, 1, -1), {"loss": "fdr", "seed": 0}
    assert calibrate(scores, signs, **target).lam == calibrate(scores, mask, **target).lam
    with pytest.raises(rb.InputError, match="no label is false"):
        calibrate(scores, signs, ignore=-1, **target)


def test_ignoring_a_masks_true_value_is_refused():
    labels = MASK * np.uint8(255)
    with pytest.raises(rb.InputError, match="no label is true"):
        calibrate(SCORES, labels, loss="fdr", ignore=255)
    stream = rb.Calibrator(loss="fpr", ignore=255).update(SCORES, labels)
    with pytest.raises(rb.InputError, match="no label is true"):
        stream.calibrate(max_risk=0.2)


def test_batches_must_agree_on_what_false_is():
    stream = rb.Calibrator(loss="fpr").update(SCORES, np.where(MASK, 1, -1))
    with pytest.raises(rb.InputError, match="0, 1 and -1"):
        stream.update(SCORES, MASK.astype(int))


@pytest.mark.parametrize(
    "labels", [MASK * 2, MASK + 1, MASK * np.arange(1, 6), MASK * 65535, MASK / 2]
)
def test_ignore_is_not_offered_where_it_would_drop_a_masks_objects(labels):
    with pytest.raises(rb.InputError, match="mask") as caught:
        calibrate(SCORES, labels)
    assert "ignore=" not in str(caught.value)


@pytest.mark.parametrize(("width", "names"), [(3, [1, 2, 3]), (2, [-1, 1])])
def test_ignore_is_not_offered_where_it_would_drop_a_class(width, names):
    scores, labels = classes((200, width))
    with pytest.raises(rb.InputError, match="classes=") as caught:
        calibrate(scores, np.array(names)[labels], loss="miscoverage")
    assert "ignore=" not in str(caught.value)


class Variable:
    """Like a netCDF variable, which gives a masked array when NumPy asks for its values."""

    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


class Subclass(np.ma.MaskedArray):
    pass


HIDDEN = np.ma.masked_array(MASK.astype(int), np.arange(1000).reshape(200, 5) == 11)


@pytest.mark.parametrize("labels", [Variable(HIDDEN), HIDDEN.view(Subclass), list(HIDDEN)])
def test_masked_labels_are_refused(labels):
    with pytest.raises(rb.InputError, match="masked entries"):
        calibrate(SCORES, labels)


def test_arrows_nulls_are_refused():
    names = pa.array(["a", "b", None, "c"] * 50).dictionary_encode()
    for labels in names, pa.chunked_array([names]), pa.table({"label": names}):
        with pytest.raises(rb.InputError, match="example 2: labels holds a null"):
            calibrate(SCORES, labels, classes=NAMES)
    with pytest.raises(rb.InputError, match="example 199: labels holds a null"):
        calibrate(SCORES, pa.array([*INDEX_LISTS[:-1], None]))


def test_nan_among_text_groups_is_refused():
    with pytest.raises(rb.InputError, match="groups holds a missing value"):
        calibrate(SCORES, MASK, groups=["north", np.nan] * 100)


def test_one_stored_example_and_none(tmp_path):
    images, truth = masks((60, 6, 7))
    cert = calibrate(images, truth)
    with h5py.File(tmp_path / "one.h5", "w") as file:
        stored = file.create_dataset("one", data=images[0])
        others = zarr.create_array({}, data=images[0]), da.from_array(images[0])
        for example in stored, xr.DataArray(images[0]), *others:
            np.testing.assert_array_equal(cert.predict(example), images[0] >= -cert.lam)
    for none in images[:0], zarr.create_array({}, shape=(0, 6, 7), dtype="f4"):
        assert cert.predict(none).shape == (0, 6, 7)


@pytest.mark.parametrize("shape", [(), (5,), (4, 4)])
def test_a_list_of_batches_is_not_taken_for_examples(shape):
    cuts = np.arange(8, 500, 8)
    scores, labels = (np.split(array, cuts) for array in masks((500, *shape)))
    with pytest.raises(rb.InputError, match=r"batches of 8, the last of 4.*Concatenate"):
        calibrate(scores, labels)
    assert calibrate(scores[::-1], labels[::-1]).examples == 63


def test_distance_bins_in_any_order():
    (scores, _), bins, order = classes((80, 3, 3, 4)), np.array([2.0, 4, 7, 11]), [2, 0, 3, 1]
    distances = np.random.default_rng(0).uniform(0, 12, (80, 3, 3))
    losses = rb.losses.BinDistance(bins), rb.losses.BinDistance(bins[order])
    ascending = calibrate(scores, distances, loss=losses[0], max_risk=3)
    shuffled = calibrate(scores[..., order], distances, loss=losses[1], max_risk=3)
    assert shuffled.lam == ascending.lam
    expected = losses[0].kept_range(ascending.predict(scores))
    np.testing.assert_array_equal(
        losses[1].kept_range(shuffled.predict(scores[..., order])), expected
    )
