import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

STARTED_IN = Path.cwd()

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that reads real data is slow. It must be marked before `-m` selects by marks."""
    for item in items:
        if "real_path" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def real_path():
    """The path of a real data set, by name."""
    folder = os.environ.get("RISKBOUND_DATA")
    if not folder:
        pytest.skip("set RISKBOUND_DATA to the folder of real model outputs to run this")
    return lambda name: STARTED_IN / folder / f"{name}.npz"


@pytest.fixture(scope="session")
def real(real_path):
    """The arrays of a real data set, by name."""

    def load(name):
        with np.load(real_path(name)) as archive:
            return dict(archive)

    return load
