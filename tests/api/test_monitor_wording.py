"""How a monitor is printed."""

import numpy as np

import riskbound as rb


def test_one_example_is_not_in_the_plural():
    monitor = rb.Monitor(rb.calibrate_table(np.zeros((100, 1)), [0.0], max_risk=0.1))
    assert str(monitor.update_losses([0.0])).startswith("No alarm after 1 example:")
    assert str(monitor.update_losses([0.0])).startswith("No alarm after 2 examples:")
