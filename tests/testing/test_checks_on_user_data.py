"""The laws on a user's own examples."""

from dataclasses import dataclass

import numpy as np
import pytest

import riskbound as rb
from helpers.broken_plugins import Misses
from helpers.samples import classes, masks
from riskbound.data.settling import SchemaOptions
from riskbound.testing import check_family, check_loss, parametrize_with_checks
from riskbound.testing.checks import Checker
from riskbound.testing.user_data import UserData

SCORES, MASK = masks((200, 13))
PROBABILITIES, CLASSES = classes((100, 3))
IMAGES, IMAGE_MASKS = masks((6, 9, 8))
WITH_IGNORED = np.where(IMAGES > 0.9, 255, IMAGE_MASKS).astype(np.uint8)
LENGTHS = [0, 1, 5, 5, 13, 2]
NAMES = np.array(["cat", "dog", "bird"])


class WrongOnThirteenColumns(Misses):
    def weights(self, labels):
        return labels / (labels.shape[1] + (labels.shape[1] == 13))


def test_a_fault_that_only_these_data_show():
    check_loss(WrongOnThirteenColumns, max_examples=20)
    labels = np.zeros_like(MASK)
    labels[150, 3] = True
    with pytest.raises(AssertionError, match=r"(?s)the law 'weights'.*counted from 0: 150$"):
        check_loss(WrongOnThirteenColumns, data=(SCORES, labels))


@parametrize_with_checks(["fnr", "threshold"], data=(SCORES, MASK))
def test_each_law_as_a_test(check):
    check()


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ((SCORES.astype(np.float16), MASK * np.uint8(255)), {}),
        (((255 * IMAGES).astype(np.uint8), IMAGE_MASKS), {}),
        ((IMAGES[:, None], WITH_IGNORED), {"ignore": 255}),
        (([IMAGES[0], IMAGES[1, :4]], [IMAGE_MASKS[0], IMAGE_MASKS[1, :4]]), {}),
        (([SCORES[n, :n] for n in LENGTHS], [MASK[n, :n] for n in LENGTHS]), {}),
        ((PROBABILITIES, NAMES[CLASSES]), {"classes": NAMES}),
    ],
)
def test_data_are_read_as_calibrate_reads_them(data, options):
    for loss in ("fnr", "fpr"):
        check_loss(loss, data=data, **options)
    check_family("threshold", data=data, **options)


def test_a_label_map_with_its_channels_first():
    scores = np.stack([IMAGES, 1 - IMAGES], axis=1)
    check_family("aps", data=(scores, WITH_IGNORED), class_axis=1, ignore=255)


def rows_checked(count, seed):
    data = UserData(*masks((count, 2)), SchemaOptions())
    checker = Checker([Misses()], data=data, max_examples=10, seed=seed)
    (search,) = checker.searches
    return checker.samples, [int(row) for trial in search.trials for row in trial.batch.rows]


def test_large_data_are_sampled_by_the_seed():
    said, rows = rows_checked(5000, seed=1)
    assert said == ["a sample of 640 of 5,000 examples (seed 1), as multilabel"]
    assert len(set(rows)) == 640
    assert rows == rows_checked(5000, seed=1)[1] != rows_checked(5000, seed=2)[1]
    assert rows_checked(640, seed=1) == (["all 640 examples, as multilabel"], list(range(640)))


def test_a_refusal_of_these_data_is_not_a_pass():
    logits = PROBABILITIES.copy()
    logits[70] = -3
    with pytest.raises(AssertionError, match=r"(?s)raised InputError.*counted from 0: 70$"):
        check_family("aps", data=(logits, CLASSES))


def test_only_the_instances_that_fit_are_checked():
    @dataclass
    class ForSoManyColumns(Misses):
        columns: int

        def check(self, outputs):
            if outputs.shape[1] != self.columns:
                raise ValueError(f"{self.columns} columns are needed")

        @classmethod
        def instances(cls):
            return [cls(4), cls(13)]

    check_loss(ForSoManyColumns, data=(SCORES, MASK))
    with pytest.raises(rb.InputError, match="does not take these data: 4 columns"):
        check_loss(ForSoManyColumns, data=(SCORES[:, :5], MASK[:, :5]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": SCORES}, "must be a pair"),
        ({"data": (SCORES, MASK[:9])}, "same number of examples"),
        ({"data": (np.where(np.arange(200)[:, None] == 99, np.nan, SCORES), MASK)}, "example 99"),
        ({"ignore": 255}, "pass it too"),
    ],
)
def test_bad_data_are_not_blamed_on_the_plugin(arguments, message):
    with pytest.raises(rb.InputError, match=message):
        check_loss("fnr", **arguments)
