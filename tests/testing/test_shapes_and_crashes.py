"""Faults that show only on volumes or large examples, and plugins that raise."""

from dataclasses import dataclass

import numpy as np
import pytest

import riskbound as rb
from riskbound import kernels
from riskbound.testing import check_family, check_loss, strategies
from riskbound.testing.checks import Checker

pytestmark = pytest.mark.slow

QUICK = {"max_examples": 20}


class MissedShare(rb.Loss):
    task = "segmentation"

    def __call__(self, labels, sets):
        return kernels.per_example(labels & ~sets).mean(axis=1)


@dataclass
class WeightsOverflow(MissedShare):
    most: int

    def weights(self, labels):
        is_large = kernels.per_example(labels).sum(axis=1) > self.most
        return (labels.T * np.where(is_large, 0.5, 1)).T / labels[0].size


@pytest.mark.parametrize("most", [100, 2048, 65_535])
def test_weights_that_are_wrong_only_on_large_objects(most):
    with pytest.raises(
        AssertionError, match=r"(?s)the law 'weights'.*shapes: outputs \(1, "
    ) as got:
        check_loss(WeightsOverflow(most), **QUICK)
    assert len(str(got.value).splitlines()) < 60


class StepsOfTheFirstPixels(MissedShare):
    def steps(self, labels, levels):
        levels, sizes = kernels.per_example(levels), kernels.per_example(labels) / labels[0].size
        return rb.Steps(levels[:, :1000], sizes[:, :1000])


class WeighsVolumesAsImages(MissedShare):
    def weights(self, labels):
        return labels / np.prod(labels.shape[-2:]) / np.prod(labels.shape[1:-2]) ** 2


class RanksInAByte(rb.Family):
    task = "multiclass"

    def levels(self, outputs):
        return outputs.argsort(kind="stable").argsort().astype(np.uint8).astype(float)

    def predict(self, outputs, lam):
        return outputs.argsort(kind="stable").argsort() <= lam


class RoundsLargeImages(rb.Family):
    task = "segmentation"

    def levels(self, outputs):
        return -outputs if outputs[0].size < 4096 else -outputs.round(1)

    def predict(self, outputs, lam):
        return outputs >= -lam


class ShiftsLongBatches(rb.Family):
    task = "binary"

    def levels(self, outputs):
        return np.arange(len(outputs)) // 256 - outputs


@pytest.mark.parametrize(
    ("cls", "law"),
    [
        (StepsOfTheFirstPixels, "steps"),
        (WeighsVolumesAsImages, "weights"),
        (RanksInAByte, "levels"),
        (RoundsLargeImages, "levels"),
        (ShiftsLongBatches, "batch"),
    ],
)
def test_faults_that_small_images_do_not_show(cls, law):
    checker = Checker([cls()], **QUICK)
    assert next(each.name for each in checker.laws if checker.failure(each)) == law


@dataclass
class TakesSoManyAxes(rb.Family):
    task = ("segmentation", "label-map")
    ndim: int

    def scores(self, outputs):
        return outputs.transpose(range(self.ndim))


class SaysSo(TakesSoManyAxes):
    def check(self, outputs):
        if outputs.ndim != self.ndim:
            raise ValueError("another number of axes is needed")


@pytest.mark.parametrize(
    ("task", "ndim"), [("segmentation", 3), ("segmentation", 4), ("label-map", 4), ("label-map", 5)]
)
def test_images_alone_or_volumes_alone_pass(task, ndim):
    checker = Checker([SaysSo(ndim)], task=task, **QUICK)
    checker.check(*checker.laws)
    assert {trial.outputs.ndim for trial in checker.searches[0].trials} == {ndim}


@pytest.mark.parametrize("ndim", [3, 4])
def test_a_form_on_which_it_always_raises_is_a_warning(ndim):
    with pytest.warns(UserWarning, match=r"(?s)of shape \(7, .*scores raised ValueError.*check\("):
        check_family(TakesSoManyAxes(ndim), task="segmentation", **QUICK)


def test_a_short_table_of_classes_is_a_warning():
    class TenCosts(rb.Family):
        task = "multiclass"

        def levels(self, outputs):
            return np.arange(10.0)[: outputs.shape[1]] - outputs

    with pytest.warns(UserWarning, match=r"of shape \(7, 40\)"):
        check_family(TenCosts, **QUICK)


class RaisesOnLargeImages(rb.Family):
    task = "segmentation"

    def scores(self, outputs):
        if outputs[0].size > 4096:
            raise IndexError("out of tiles")
        return outputs


def test_a_crash_names_the_method_the_exception_and_the_shapes():
    with pytest.raises(AssertionError) as caught:
        check_family(RaisesOnLargeImages, **QUICK)
    lines = [line.strip() for line in str(caught.value).splitlines()]
    assert "breaks the law 'runs'" in lines[0]
    assert lines[1] == "scores raised IndexError: out of tiles"
    assert "shapes: outputs (1, 72, 61), labels (1, 72, 61)" in lines


def test_no_other_law_is_blamed_for_a_crash():
    checker = Checker([RaisesOnLargeImages()], **QUICK)
    assert [law.name for law in checker.laws if not checker.is_skipped(law)] == [
        "declarations",
        "runs",
    ]


def test_a_size_that_check_refuses_is_skipped():
    class Guarded(RaisesOnLargeImages):
        def check(self, outputs):
            if outputs[0].size > 4096:
                raise ValueError("too large")

    check_family(Guarded, **QUICK)


def test_volumes_are_refused_on_a_task_without_images():
    with pytest.raises(rb.InputError, match="image_axes"):
        strategies.examples("multiclass", image_axes=3)
