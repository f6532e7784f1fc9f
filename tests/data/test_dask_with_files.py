"""Dask arrays beside arrays on disk: nothing is copied, and each chunk is read once a pass."""

import os
import tracemalloc
from collections import Counter
from contextlib import ExitStack
from uuid import uuid4

import dask
import dask.array as da
import h5py
import numpy as np
import pytest
import zarr
from distributed import Client

import riskbound as rb
from helpers.clusters import two_workers
from helpers.samples import classes, masks
from riskbound.data import chunking, cluster
from riskbound.data.columns import open_column

pytestmark = pytest.mark.slow

TARGET = {"loss": "fnr", "max_risk": 0.2}
SCORES, MASK = masks((2000, 6))
EXPECTED = rb.calibrate(SCORES, MASK, **TARGET)
STORED_ROWS = 300


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    workers = two_workers(tmp_path_factory.mktemp("dask"))
    with workers, Client(workers, set_as_default=False) as client:
        yield client


@pytest.fixture
def on_workers(client):
    with dask.config.set(scheduler=client):
        yield


@pytest.fixture(params=["threads", "workers"])
def on_each_scheduler(request, client):
    with dask.config.set(scheduler=client if request.param == "workers" else "threads"):
        yield


@pytest.fixture
def store(tmp_path):
    """Writes an array to a file of some kind, and opens it."""

    def stored(array, kind):
        path, chunks = tmp_path / f"{array.dtype}.npy", (STORED_ROWS, *array.shape[1:])
        if kind == "memmap":
            np.save(path, array)
            return np.load(path, mmap_mode="r")
        if kind == "zarr":
            return zarr.create_array(path, data=array, chunks=chunks)
        driver = "core" if kind == "hdf5-in-memory" else None
        file = files.enter_context(h5py.File(path, "w", driver=driver, libver="latest"))
        written = file.create_dataset("values", data=array, chunks=chunks)
        if kind != "hdf5":
            return written
        file.close()
        return files.enter_context(h5py.File(path))["values"]

    with ExitStack() as files:
        yield stored


def chunked(array):
    return da.from_array(array, (700, *array.shape[1:]))


@pytest.mark.usefixtures("on_each_scheduler")
@pytest.mark.parametrize("kind", ["memmap", "zarr", "hdf5", "hdf5-being-written", "hdf5-in-memory"])
def test_either_column_may_be_on_disk(store, kind):
    assert rb.calibrate(chunked(SCORES), store(MASK, kind), **TARGET) == EXPECTED
    assert rb.calibrate(store(SCORES, kind), chunked(MASK), **TARGET) == EXPECTED


@pytest.mark.usefixtures("on_workers")
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_worker_finds_a_view_of_a_memory_map(store, order):
    view = np.s_[1900:100:-2, 1:5]
    labels = store(np.asarray(MASK, order=order), "memmap")[view]
    expected = rb.calibrate(SCORES[view], MASK[view], **TARGET)
    assert rb.calibrate(chunked(SCORES[view]), labels, **TARGET) == expected


@pytest.mark.usefixtures("on_workers")
def test_a_worker_sees_what_was_written_to_a_private_map(store):
    labels = np.load(store(~MASK, "memmap").filename, mmap_mode="c")
    labels[:] = MASK
    assert rb.calibrate(chunked(SCORES), labels, **TARGET) == EXPECTED


@pytest.mark.skipif(os.name == "nt", reason="Windows lets no one replace a file that is mapped")
@pytest.mark.usefixtures("on_workers")
def test_a_file_that_was_replaced_is_not_taken_for_the_map(store, tmp_path):
    labels = store(MASK, "memmap")
    np.save(tmp_path / "other.npy", ~MASK)
    (tmp_path / "other.npy").replace(labels.filename)
    with pytest.raises(rb.InputError, match="no longer holds the array that was mapped"):
        rb.calibrate(chunked(SCORES), labels, **TARGET)


@pytest.mark.usefixtures("on_each_scheduler")
@pytest.mark.parametrize("kind", ["memmap", "hdf5", "zarr"])
def test_labels_on_disk_are_not_copied(store, kind):
    shape, chunks = (6000, 100, 100), (STORED_ROWS, 100, 100)
    mask = np.zeros(shape, bool)
    mask[:, 0, :5] = True
    labels = store(mask, kind)
    scores = da.zeros(shape, dtype=np.uint8, chunks=chunks)
    tracemalloc.start()
    try:
        with dask.config.set(num_workers=2):
            cert = rb.calibrate(scores, labels, **TARGET)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert cert.n == len(mask)
    assert peak < 0.6 * mask.nbytes


class LoggedStore(zarr.storage.WrapperStore):
    """Notes in a file each chunk that any process reads."""

    async def get(self, key, prototype, byte_range=None):
        if key.startswith("c/"):
            # On Windows, processes that append to one file can overwrite each other's lines.
            (self._store.root / f"{uuid4()}.read").write_text(key)
        return await super().get(key, prototype, byte_range)


def logged_zarr(folder, array, rows):
    zarr.create_array(folder, data=array, chunks=(rows, *array.shape[1:]))
    return zarr.open_array(LoggedStore(zarr.storage.LocalStore(folder)))


def reads_of_each_chunk(folder):
    return list(Counter(note.read_text() for note in folder.glob("*.read")).values())


@pytest.mark.usefixtures("on_each_scheduler")
def test_a_pass_reads_each_chunk_once_where_dask_cuts_elsewhere(tmp_path):
    EXPECTED.evaluate(chunked(SCORES), logged_zarr(tmp_path / "mask", MASK, STORED_ROWS))
    EXPECTED.evaluate(logged_zarr(tmp_path / "scores", SCORES, STORED_ROWS), chunked(MASK))
    assert reads_of_each_chunk(tmp_path / "mask") == [1] * 7
    assert reads_of_each_chunk(tmp_path / "scores") == [1] * 7


def test_predict_reads_each_chunk_once(tmp_path):
    rows = chunking.STORED_CHUNK // 4
    scores = np.resize(SCORES.astype(np.float16), (2 * rows, 6))
    sets = EXPECTED.predict(logged_zarr(tmp_path, scores, rows))
    assert reads_of_each_chunk(tmp_path) == [1, 1]
    assert np.array_equal(sets, EXPECTED.predict(scores))


def test_one_chunk_of_labels_does_not_make_one_chunk_of_the_outputs(store):
    scores, labels = classes((2000, 4))
    stored, lazy = store(scores, "hdf5"), da.from_array(labels, -1)
    target = {"loss": "miscoverage", "max_risk": 0.1}
    with dask.config.set({"array.chunk-size": scores[:500].nbytes}):
        lengths = cluster.chunk_lengths(open_column(stored, "outputs"), open_column(lazy, "labels"))
        assert rb.calibrate(stored, lazy, **target) == rb.calibrate(scores, labels, **target)
    assert lengths == (500, 500, 500, 500)
