"""Zarr stores and HDF5 files give what an .npz of the same arrays gives."""

import pickle
import shutil
from pathlib import Path

import h5py
import numcodecs
import numpy as np
import pytest
import zarr

import riskbound as rb
from helpers.certified import certified
from riskbound.io import stored_arrays

pytestmark = pytest.mark.slow

TARGET = "--loss fnr --max-risk 0.3 --out cert.json"
STORES = ["data.h5", "data.zarr", "version2", "shards.zarr"]


@pytest.fixture(autouse=True)
def small_arrays_stay_on_disk(monkeypatch):
    monkeypatch.setattr(stored_arrays, "_LAZY_FROM_BYTES", 0)


def save(name, **arrays):
    if name.endswith(".h5"):
        with h5py.File(name, "w") as file:
            for key, array in arrays.items():
                stored = array.astype(object) if array.dtype.kind == "U" else array
                file.create_dataset(key, data=stored, chunks=True, compression="gzip")
        return
    group = zarr.open_group(name, mode="w", zarr_format=2 if name == "version2" else 3)
    for key, array in arrays.items():
        length = -(-len(array) // 4)
        group.create_array(
            key,
            shape=array.shape,
            dtype=str if array.dtype.kind == "U" else array.dtype,
            chunks=(length, *array.shape[1:]),
            shards=(2 * length, *array.shape[1:]) if name == "shards.zarr" else None,
        )[:] = array


@pytest.fixture
def images(shell):
    rng = np.random.default_rng(0)
    scores = rng.random((40, 8, 8), np.float32)
    arrays = {"scores": scores, "labels": rng.random(scores.shape) < scores}
    np.savez("data.npz", **arrays)
    return arrays


@pytest.mark.parametrize("name", STORES)
def test_images_are_certified_and_predicted(shell, images, name):
    save(name, **images)
    assert certified(shell, f"{name} {TARGET}") == certified(shell, f"data.npz {TARGET}")
    shell.run(f"predict cert.json {name} --out sets.npy")
    expected = rb.load("cert.json").predict(images["scores"])
    np.testing.assert_array_equal(np.load("sets.npy"), expected)


@pytest.mark.parametrize("name", STORES[:3])
def test_names_groups_and_nested_arrays(shell, pets, name):
    names = np.array(["cat", "dog", "böird"])
    arrays = {"val/p": pets[0], "val/y": names[pets[1]], "class_names": names}
    arrays["site"] = np.array(["north", "south"] * 300)
    save(name, **arrays)
    np.savez("data.npz", **arrays)
    roles = f"--score-column val/p --label-column val/y --group-column site {TARGET}"
    assert certified(shell, f"{name} {roles}") == certified(shell, f"data.npz {roles}")


@pytest.mark.parametrize("name", STORES[:2])
def test_classes_are_matched_by_name(shell, pets, name):
    shell.run(f"calibrate pets.npz {TARGET}")
    names = np.array(["bird", "dog", "cat"])
    save(name, scores=pets[0][:, ::-1], labels=2 - pets[1], class_names=names)
    found = shell.json(f"evaluate cert.json {name}")
    assert found == shell.json("evaluate cert.json pets.npz")


def test_an_hdf5_array_may_go_by_a_link(shell, images):
    save("data.h5", best=images["scores"], labels=images["labels"])
    with h5py.File("data.h5", "a") as file:
        file["scores"], file["broken"] = h5py.SoftLink("/best"), h5py.SoftLink("/gone")
    assert certified(shell, f"data.h5 {TARGET}") == certified(shell, f"data.npz {TARGET}")


def test_scores_and_grey_masks_may_lie_apart(shell, images):
    zarr.save_array("maps.zarr", images["scores"])
    save("masks.h5", masks=images["labels"] * np.uint8(200))
    found = certified(shell, f"--scores maps.zarr --labels masks.h5 --mask-threshold 128 {TARGET}")
    assert found == certified(shell, f"data.npz {TARGET}")


@pytest.mark.parametrize("name", STORES[:2])
def test_arrays_stay_on_disk_and_can_be_sent_to_a_worker(shell, images, name):
    save(name, **images)
    assert not isinstance(rb.io.read(Path(name), mask_threshold=0.5).labels, np.ndarray)
    data = rb.io.read(Path(name))
    for key, array in (("scores", data.scores), ("labels", data.labels)):
        assert not isinstance(array, np.ndarray)
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(array))[5:9], images[key][5:9])


@pytest.mark.parametrize(
    ("name", "chunk"), [("data.zarr", "c/1/0/0"), ("version2", "2.0.0"), ("shards.zarr", "c/1/0/0")]
)
def test_lost_and_damaged_chunks_of_scores_are_refused(shell, images, name, chunk):
    save(name, **images)
    path = Path(name, "scores", chunk)
    path.write_bytes(path.read_bytes()[:-20])
    assert "array 'scores': it is truncated" in shell.error(f"calibrate {name} {TARGET}")
    path.unlink()
    assert f"the chunk {chunk} is missing" in shell.error(f"calibrate {name} {TARGET}")


@pytest.mark.filterwarnings("default")
def test_a_chunk_of_masks_that_is_not_stored_is_reported(shell, images):
    images["labels"][10:20] = False
    save("data.zarr", **images)
    result = shell.run(f"calibrate data.zarr {TARGET}")
    assert "1 of its 4 chunks are not stored, the first at example 10" in result.stderr


def test_a_store_with_no_metadata_is_refused(shell, images):
    save("data.zarr", **images)
    shutil.copytree("data.zarr", "other.zarr")
    Path("data.zarr/zarr.json").unlink()
    Path("other.zarr/labels/zarr.json").write_text("{")
    for name in ("data.zarr", "other.zarr"):
        assert f"cannot read {name}" in shell.error(f"calibrate {name} {TARGET}")


def test_a_pickle_codec_is_never_run(shell, images):
    save("version2", **images)
    group = zarr.open_group("version2")
    group.create_array("p", shape=(40, 8, 8), dtype="f4", filters=[numcodecs.Pickle()])
    assert "pickle" in shell.error(f"calibrate version2 --score-column p {TARGET}")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("part", "only 3 of its 4 chunks were written"),
        ("nothing", "never written"),
        ("virtual", "in other files"),
        ("packed", "'scale_factor'"),
        ("cut", "it is truncated"),
    ],
)
def test_hdf5_labels_never_become_zeros(shell, images, fault, message):
    labels = images["labels"]
    with h5py.File("data.h5", "w") as file:
        file["scores"] = images["scores"]
        if fault == "part":
            file.create_dataset("labels", labels.shape, bool, chunks=(10, 8, 8))[:30] = labels[:30]
        elif fault == "nothing":
            file.create_dataset("labels", labels.shape, bool)
        elif fault == "virtual":
            layout = h5py.VirtualLayout(labels.shape, bool)
            layout[:] = h5py.VirtualSource("gone.h5", "labels", labels.shape)
            file.create_virtual_dataset("labels", layout)
        else:
            file.create_dataset("labels", data=labels).attrs["scale_factor"] = 0.5
    if fault == "cut":
        Path("data.h5").write_bytes(Path("data.h5").read_bytes()[:-500])
    assert message in shell.error(f"calibrate data.h5 {TARGET}")
