"""Calibration on a Dask cluster of worker processes."""

import os
from functools import partial

import dask.array as da
import numpy as np
import pytest
from distributed import Client

import riskbound as rb
from helpers.clusters import two_workers
from helpers.samples import ColumnMisses, MissesAny, NearBest, OpaqueThreshold, classes, masks

SCORES, MASK = masks((2000, 6))

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("client")]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = two_workers(tmp_path_factory.mktemp("dask"))
    with cluster, Client(cluster) as client:
        yield client


def chunked(array, rows=700):
    return da.from_array(array, (rows, *array.shape[1:]))


@pytest.mark.parametrize(
    "arguments",
    [
        {"loss": "fnr"},
        {"loss": "fpr", "bound": "wsr"},
        {"loss": ColumnMisses(), "family": NearBest(), "max_risk": 0.05},
        {"loss": MissesAny(), "family": OpaqueThreshold()},
        {"loss": ["fnr", "fdr"], "max_risk": [0.4, 0.6]},
        {"loss": "fnr", "groups": np.array(["a", "b", "c", "d"] * 500)},
        {"loss": MissesAny(), "groups": np.arange(2000) // 1500, "lambdas": [-0.9, -0.3, 0]},
    ],
)
def test_the_same_certificate_and_sets(arguments):
    arguments, groups = {"max_risk": 0.2, "seed": 1} | arguments, arguments.get("groups")
    cert = rb.calibrate(chunked(SCORES), chunked(MASK, 900), **arguments)
    assert cert == rb.calibrate(SCORES, MASK, **arguments)
    sets = cert.predict(chunked(SCORES), groups)
    assert isinstance(sets, da.Array)
    np.testing.assert_array_equal(sets.compute(), cert.predict(SCORES, groups), strict=True)
    measured = cert.evaluate(chunked(SCORES), MASK, groups)
    assert measured.risk == pytest.approx(cert.evaluate(SCORES, MASK, groups).risk)


def test_classes_and_intervals():
    scores, labels = classes((2000, 4))
    for outputs, truths, arguments in (
        (scores, labels, {"groups": "class", "family": "aps"}),
        (scores[:, 0], scores[:, 1], {"family": "interval"}),
    ):
        arguments |= {"loss": "miscoverage", "max_risk": 0.1}
        cert = rb.calibrate(chunked(outputs), chunked(truths), **arguments)
        assert cert == rb.calibrate(outputs, truths, **arguments)
        assert np.array_equal(cert.predict(chunked(outputs)).compute(), cert.predict(outputs))


def test_an_error_names_the_example_in_the_whole_array():
    scores = SCORES.copy()
    scores[1500, 2] = np.nan
    with pytest.raises(rb.InputError, match="example 1500: outputs holds NaN"):
        rb.calibrate(chunked(scores), MASK, loss="fnr", max_risk=0.1)


def test_real_images(real):
    data = real("nuclei")
    arrays = chunked(data["scores"][:200], 50), chunked(data["labels"][:200], 50)
    expected = rb.calibrate(data["scores"][:200], data["labels"][:200], loss="fnr", max_risk=0.1)
    assert rb.calibrate(*arrays, loss="fnr", max_risk=0.1) == expected


def die_once(marker, block, block_id):
    """End the worker that first reads the sixth chunk, with all that it has computed."""
    if block_id[0] == 5 and not marker.exists():
        marker.write_text(str(os.getpid()))
        os._exit(1)
    return block


def test_a_worker_dies_in_the_middle(client, tmp_path):
    marker, workers = tmp_path / "died", client.run(os.getpid).values()
    scores = chunked(SCORES, 200).map_blocks(partial(die_once, marker), meta=SCORES[:0])
    cert = rb.calibrate(scores, MASK, loss="fnr", max_risk=0.1)
    assert int(marker.read_text()) in workers
    assert cert == rb.calibrate(SCORES, MASK, loss="fnr", max_risk=0.1)
    client.wait_for_workers(2)
