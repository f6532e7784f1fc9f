"""A task from outside the package, in one file: a band round a forecast of several steps."""

from dataclasses import dataclass

import numpy as np

import riskbound as rb


class Forecast(rb.tasks.IntervalTask):
    name = "forecast"
    form = "forecasts (n, steps) with what happened (n, steps)"
    axes = (2,)
    has_columns = False
    test_widths = (None,)

    def match(self, shapes):
        fits = len(shapes.outputs) == 2 and shapes.outputs == shapes.labels
        return rb.tasks.Match(shapes.outputs) if fits else None

    def describe(self, schema):
        return "forecasts of several steps"

    def example_shapes(self, width, height, breadth):
        return (breadth,), (breadth,)

    def plain_family(self, width):
        return "band"


@dataclass(frozen=True)
class Band(rb.Family):
    """Each step's interval reaches λ times `growth` ** step to either side."""

    name = "band"
    task = "forecast"

    growth: float = 2.0

    def predict(self, outputs, lam):
        reach = lam * self.growth ** np.arange(outputs.shape[1])
        return np.stack([outputs - reach, outputs + reach], axis=-1)


class LeavesTheBand(rb.Loss):
    name = "leaves-the-band"
    task = "forecast"

    def __call__(self, labels, sets):
        return ~rb.kernels.covered(labels, sets).all(axis=1)


@rb.hookimpl
def riskbound_tasks():
    return [Forecast]


@rb.hookimpl
def riskbound_families():
    return [Band]


@rb.hookimpl
def riskbound_losses():
    return [LeavesTheBand]
