"""Correct plugins pass: the built-ins, and code as users write it."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import riskbound as rb
from riskbound.data.opening import open_new, open_pair
from riskbound.data.settling import SchemaOptions
from riskbound.plugins import as_task, builtin
from riskbound.testing import check_family, check_loss, parametrize_with_checks, strategies

pytestmark = pytest.mark.slow


@parametrize_with_checks(
    [*builtin.riskbound_losses(), *builtin.riskbound_families()], max_examples=50
)
def test_built_ins(check):
    check()


class MissesAny(rb.Loss):
    task = "multilabel"

    def __call__(self, labels, sets):
        return (labels & ~sets).any(axis=1).astype(float)


class WeightsInFloat32(rb.Loss):
    task = ("multilabel", "segmentation")
    reaches_zero = True

    def __call__(self, labels, sets):
        axes = tuple(range(1, labels.ndim))
        return np.nan_to_num(1 - (labels & sets).sum(axes) / labels.sum(axes))

    def weights(self, labels):
        axes = tuple(range(1, labels.ndim))
        return np.nan_to_num(labels / labels.sum(axes, keepdims=True)).astype(np.float32)


class RisingWeights(rb.Loss):
    task = "multilabel"
    direction = "rises"
    reaches_zero = True
    upper = 3.0

    def __call__(self, labels, sets):
        return 3 * (sets & ~labels).mean(axis=1)

    def weights(self, labels):
        return 3 * ~labels / labels.shape[1]


class Overshoot(rb.Loss):
    task = "regression"
    reaches_zero = True

    def __call__(self, labels, sets):
        return np.clip(np.maximum(sets[:, 0] - labels, labels - sets[:, 1]), 0, 1)


class NearBest(rb.Family):
    task = "multilabel"

    def levels(self, outputs):
        return outputs.max(axis=1, keepdims=True) - outputs


class NearBestRearranged(NearBest):
    levels = NearBest.levels

    def predict(self, outputs, lam):
        return outputs >= outputs.max(axis=1, keepdims=True) - lam


class Surprise(rb.Family):
    task = "multiclass"

    def levels(self, outputs):
        return -np.log(outputs)

    def predict(self, outputs, lam):
        return outputs >= np.exp(-lam)


class Softmax(rb.Family):
    task = ("multiclass", "label-map")

    def scores(self, outputs):
        return np.exp(outputs) / np.exp(outputs).sum(axis=-1, keepdims=True)


class BestFew(rb.Family):
    task = "multiclass"

    def predict(self, outputs, lam):
        return np.argsort(np.argsort(-outputs, kind="stable")) < int(lam)


class AroundThePoint(rb.Family):
    task = "regression"

    def predict(self, outputs, lam):
        return np.column_stack([outputs - 0.3 * lam, outputs + 0.3 * lam])

    def label_levels(self, outputs, labels):
        return np.abs(labels - outputs) / 0.3


@dataclass
class Mixes(rb.Family):
    """It takes four classes, and has no `check` to say so."""

    task = "multiclass"
    mixing: np.ndarray

    def scores(self, outputs):
        return outputs @ self.mixing

    @classmethod
    def instances(cls):
        return [cls(np.random.default_rng(0).random((4, 4)))]


class MeanAndSpread(rb.Family):
    task = "regression"

    def predict(self, outputs, lam):
        mean, spread = outputs.T
        return np.column_stack([mean - lam * spread, mean + lam * spread])

    def strategy(self, task):
        return strategies.examples(task, widths=[2], values=["ties", "probabilities"])


@pytest.mark.parametrize("loss", [MissesAny, WeightsInFloat32, RisingWeights, Overshoot])
def test_typical_losses(loss):
    check_loss(loss, max_examples=60)


@pytest.mark.parametrize(
    "family",
    [
        NearBest,
        NearBestRearranged,
        Surprise,
        Softmax,
        BestFew,
        AroundThePoint,
        Mixes,
        MeanAndSpread,
    ],
)
def test_typical_families(family):
    check_family(family, max_examples=60)


def test_without_its_own_strategy_a_family_meets_negative_spreads():
    class Unguarded(MeanAndSpread):
        strategy = rb.Family.strategy

    with pytest.raises(AssertionError, match=r"(?s)'nested'.*define strategy"):
        check_family(Unguarded)


@pytest.mark.parametrize(
    "function",
    [
        lambda labels, sets: (labels & ~sets).any(axis=1),
        lambda labels, sets: (labels & ~sets).mean(axis=(1, 2)),
        lambda labels, sets: ~sets[np.arange(len(labels)), labels],
        lambda labels, sets: (labels < sets[:, 0]) | (labels > sets[:, 1]),
        lambda labels, sets: labels & ~sets,
    ],
)
def test_a_function_is_checked_on_the_task_that_it_takes(function):
    check_loss(function, max_examples=20)


def test_a_class_count_is_found_that_passes_check():
    check_loss(rb.losses.ClassCost(np.arange(300.0)), max_examples=10)


def test_what_cannot_be_checked_is_refused():
    @dataclass
    class NeedsCosts(MissesAny):
        costs: tuple

    with pytest.raises(rb.PluginError, match=r"instances\(\)"):
        check_loss(NeedsCosts)
    with pytest.raises(rb.PluginError, match="Did you mean 'fnr'"):
        check_loss("fnrr")
    with pytest.raises(TypeError, match=r"rb\.Family"):
        check_family(MissesAny)
    with pytest.raises(rb.InputError, match="not for 'regression'"):
        check_loss("fnr", task="regression")
    with pytest.raises(rb.InputError, match="max_examples"):
        check_loss("fnr", max_examples=0)


@pytest.mark.parametrize(
    "task", [task.name for task in rb.tasks.BUILT_IN if not issubclass(task, rb.tasks.RecordTask)]
)
@settings(max_examples=20)
@given(st.data())
def test_strategies_pose_their_task(task, data):
    outputs, labels = data.draw(strategies.examples(task))
    assert (
        open_new(
            *open_pair(None, outputs, labels), [as_task(task)], SchemaOptions()
        ).schema.task.name
        == task
    )
    assert not np.isnan(outputs).any()


@pytest.mark.parametrize(
    "awkward",
    [
        lambda outputs, labels: np.isinf(outputs).any(),
        lambda outputs, labels: outputs.dtype == np.float16,
        lambda outputs, labels: 0 < outputs[0, 0] == outputs[0, 1] < 1,
        lambda outputs, labels: labels.shape[1] == 8 and labels[0].all(),
    ],
)
def test_strategies_reach_awkward_batches(awkward):
    unshrunk = settings(max_examples=500, phases=[Phase.generate])
    batches = strategies.examples("multilabel")
    assert awkward(*find(batches, lambda batch: awkward(*batch), settings=unshrunk))


def run(code, folder):
    command = [sys.executable, "-W", "error", "-c", code]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_no_file_is_left_behind(tmp_path):
    done = run("import riskbound.testing as t; t.check_loss('fpr', max_examples=10)", tmp_path)
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (0, "", [])


def test_without_hypothesis_the_extra_is_named(tmp_path):
    done = run("import sys; sys.modules['hypothesis'] = None; import riskbound.testing", tmp_path)
    assert 'pip install ".[testing]"' in done.stderr
