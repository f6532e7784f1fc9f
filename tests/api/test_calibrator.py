"""The same λ̂, to the last bit, however the data arrive."""

import gc
import pickle
import weakref

import dask.array as da
import h5py
import numpy as np
import pytest
import zarr

import riskbound as rb
from helpers.samples import ColumnMisses, MissesAny, NearBest, classes, masks, opaque

SCORES, MASK = masks((3000, 6))


def streamed(outputs, labels, cuts, **plugins):
    stream = rb.Calibrator(**plugins)
    for batch in zip(np.split(outputs, cuts), np.split(labels, cuts), strict=True):
        stream.update(*batch)
    return stream


def every_way(outputs, labels, folder, **plugins):
    """A function from a target to a certificate for each way in which data can arrive."""

    def of(*data):
        return lambda **target: rb.calibrate(*data, **plugins, **target)

    count = len(labels)
    yield "one call", of(outputs, labels)
    for batches in 3, 200:
        cuts = np.sort(np.random.default_rng(0).integers(count, size=batches))
        yield f"{batches} batches", streamed(outputs, labels, cuts, **plugins).calibrate
    shards = zip(np.array_split(outputs, 3), np.array_split(labels, 3), strict=True)
    merged = rb.Calibrator(**plugins)
    for shard in shards:
        merged.merge(pickle.loads(pickle.dumps(streamed(*shard, [1, 2], **plugins))))
    yield "shards", merged.calibrate
    named = {"outputs": outputs, "labels": labels}
    for name, array in named.items():
        np.save(folder / name, array)
    yield "memory map", of(*(np.load(folder / f"{name}.npy", mmap_mode="r") for name in named))
    chunks = [(count // 7, *array.shape[1:]) for array in named.values()]
    stored = [
        zarr.create_array({}, data=array, chunks=chunk, compressors=None)
        for array, chunk in zip(named.values(), chunks, strict=True)
    ]
    yield "zarr", of(*stored)
    with h5py.File(folder / "data.h5", "w") as file:
        file.create_dataset("outputs", data=outputs, chunks=chunks[0])
        file.create_dataset("labels", data=labels)
        yield "hdf5", of(file["outputs"], file["labels"])
    yield "dask", of(da.from_array(outputs, (count // 5, *[70] * (outputs.ndim - 1))), labels)


def check_every_way(outputs, labels, folder, targets, **plugins):
    expected = None
    for way, calibrate in every_way(outputs, labels, folder, **plugins):
        found = [calibrate(**target) for target in targets]
        expected = expected or found
        assert found == expected, way


SAMPLE_BYTES = 1 << 18
TARGETS = [{"max_risk": 0.1}, {"max_risk": 0.15, "bound": "wsr", "seed": 2}]
TREE = rb.Tree.from_paths(["a.x", "a.y", "b.x", "b.y.1", "b.y.2"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "plugins"),
    [
        (masks((1100, 64, 64), share=0.02), {"loss": "fnr"}),
        ((SCORES[:, 0], MASK[:, 0]), {"loss": "fnr"}),
        ((SCORES, MASK * np.uint8(255)), {"loss": "fpr"}),
        ((SCORES, MASK), {"loss": "miscoverage"}),
        ((SCORES, MASK), {"loss": ColumnMisses()}),
        (masks((100, 8, 8), share=0.1), {"loss": "component-fnr"}),
        (classes((900, 5)), {"loss": "miscoverage", "family": "aps"}),
        (classes((900, 5)), {"loss": rb.losses.TreeDistance(TREE)}),
    ],
)
def test_simulated_data(data, plugins, tmp_path):
    check_every_way(*data, tmp_path, TARGETS, **plugins)


@pytest.mark.parametrize("loss", [MissesAny(), rb.losses.Fdr("skip")])
def test_losses_without_steps_stream_on_a_grid(loss, tmp_path):
    targets = [{"max_risk": 0.55}, {"max_risk": 0.55, "bound": "wsr", "seed": 2}]
    check_every_way(SCORES, MASK, tmp_path, targets, loss=loss, lambdas=np.linspace(-1, 0, 6))
    with pytest.raises(rb.InputError, match="needs lambdas="):
        rb.Calibrator(loss=loss).update(SCORES, MASK)


@pytest.mark.parametrize("name", ["nuclei", "coco"])
def test_real_data(name, real, tmp_path):
    data = real(name)
    check_every_way(data["scores"], data["labels"], tmp_path, TARGETS[:1], loss="fnr")


def test_learn_then_test_does_not_depend_on_chunks():
    scores, mask = masks((2100, 64, 64), share=0.6)
    arguments = {"loss": rb.losses.Fdr("skip"), "max_risk": 0.25, "seed": 1}
    chunked = rb.calibrate(da.from_array(scores, (777, 64, 64)), mask, **arguments)
    assert chunked == rb.calibrate(scores, mask, **arguments)


def test_stored_arrays_with_groups_and_black_boxes():
    groups = np.arange(3000) % 3
    stored = [zarr.create_array({}, data=array) for array in (SCORES, MASK)]
    cert = rb.calibrate(*stored, loss=opaque("fnr"), max_risk=0.1, groups=groups, lambdas=[-0.4, 0])
    assert dict(cert.lams) == dict.fromkeys(range(3), -0.4)
    assert np.array_equal(cert.predict(stored[0], groups), SCORES >= 0.4)


def sent(value):
    """Pickle with the arrays out of band, and hand them back unaligned, as a network may."""
    buffers = []
    data = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[memoryview(b"\0" + bytes(b.raw()))[1:] for b in buffers])


@pytest.mark.parametrize(
    ("data", "loss"),
    [
        (classes((300, 5)), "fnr"),
        (classes((300, 5)), rb.losses.TreeDistance(TREE)),
        (classes((300, 2, 5)), rb.losses.BinDistance(range(5), cap=1)),
    ],
)
def test_a_calibrator_that_came_over_a_network(data, loss):
    stream = rb.Calibrator(loss=loss).update(*data)
    received = sent(stream).update(*data)
    stream.update(*data)
    for target in TARGETS:
        assert sent(received.calibrate(**target)) == stream.calibrate(**target)


def test_batches_of_different_types():
    halves = SCORES[:40].astype(np.float16), SCORES[40:].astype(np.float64)
    stream = streamed(halves[0], MASK[:40], range(40), loss="fnr")
    stream.merge(streamed(halves[1], MASK[40:], range(100), loss="fnr"))
    expected = rb.calibrate(np.concatenate(halves), MASK, loss="fnr", max_risk=0.1)
    assert stream.calibrate(max_risk=0.1) == expected


@pytest.mark.parametrize(
    "plugins",
    [{"loss": "fnr"}, {"loss": ColumnMisses()}, {"loss": MissesAny(), "lambdas": [-0.3, 0]}],
)
@pytest.mark.parametrize("full", [False, True])
def test_a_calibrator_keeps_nothing_of_the_callers(plugins, full):
    scores, mask = SCORES.copy(), MASK | full
    stream = rb.Calibrator(**plugins).update(scores, mask)
    before = stream.calibrate(max_risk=0.2)
    scores[:], mask[:] = 0, False
    references = weakref.ref(scores), weakref.ref(mask)
    del scores, mask
    gc.collect(0)
    assert [reference() for reference in references] == [None, None]
    assert stream.calibrate(max_risk=0.2) == before


def test_a_calibrator_keeps_five_bytes_for_each_true_element():
    scores, mask = masks((256, 64, 64), share=0.05)
    stream = streamed(scores, mask, [64, 128, 192], loss="fnr")
    assert len(pickle.dumps(stream)) <= 5 * mask.sum() + SAMPLE_BYTES


def test_what_cannot_be_merged():
    def seen(**arguments):
        return rb.Calibrator(**{"loss": "fnr"} | arguments).update(SCORES, MASK)

    grid = {"lambdas": [-0.5, 0]}
    first, second = lambda y, s: (y & ~s).any(axis=1), lambda y, s: (y & ~s).all(axis=1)
    stream = seen()
    for mine, other in [
        (stream, stream),
        (stream, seen(loss="fpr")),
        (stream, seen(family=NearBest())),
        (stream, seen(family=rb.families.Threshold(nonempty=True))),
        (stream, seen(**grid)),
        (stream, rb.Calibrator(loss="fnr").update(SCORES[:, 1:], MASK[:, 1:])),
        (seen(loss=first, **grid), seen(loss=second, **grid)),
    ]:
        with pytest.raises(rb.InputError):
            mine.merge(other)
        assert mine.examples == 3000
    others = rb.Calibrator(loss=first, **grid).update(SCORES / 2, MASK)
    assert seen(loss=first, **grid).merge(others).examples == 6000
    with pytest.raises(rb.InputError, match="no examples yet"):
        rb.Calibrator(loss="fnr").calibrate(max_risk=0.1)


@pytest.mark.parametrize("shape", [(40_000, 70), (300, 90, 80), (70, 30, 31, 32)])
@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
def test_fortran_order_over_several_chunks(shape, dtype):
    rng = np.random.default_rng(0)
    labels = rng.random(shape) < 0.1
    scores = (100 * (rng.random(shape) + labels / 2)).astype(dtype)
    cert = rb.calibrate(*map(np.asfortranarray, (scores, labels)), loss="fnr", max_risk=0.2)
    assert cert == rb.calibrate(scores, labels, loss="fnr", max_risk=0.2)
    assert np.array_equal(cert.predict(np.asfortranarray(scores)), scores >= -cert.lam)
