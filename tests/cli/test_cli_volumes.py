"""NIfTI volumes give what the same arrays give in Python."""

from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

import riskbound as rb

pytestmark = pytest.mark.slow

TARGET = "--loss fnr --max-risk 0.3 --out cert.json"
FOLDERS = f"calibrate --scores maps --labels masks {TARGET}"
AFFINE = np.array([[0.8, 0, 0, -90], [0, 0.8, 0, 12.3], [0, 0, 2.5, 40], [0, 0, 0, 1]])


def save(name, voxels, affine=AFFINE, dtype=None, kind=nib.Nifti1Image):
    Path(name).parent.mkdir(exist_ok=True)
    nib.save(kind(voxels, affine, dtype=dtype), name)


@pytest.fixture
def scans(shell):
    rng = np.random.default_rng(0)
    scores = rng.random((20, 6, 5, 4), np.float32)
    masks = rng.random(scores.shape) < scores
    for case in range(20):
        save(f"maps/case.{case:02}.nii.gz", scores[case])
        save(f"masks/case.{case:02}.nii", masks[case].astype(np.float32))
    return scores, masks


def assert_certifies(scores, masks, **options):
    expected = rb.calibrate(scores, masks, loss="fnr", max_risk=0.3, **options)
    found = rb.load("cert.json")
    assert (found.lam, found.n) == (expected.lam, expected.n)


def test_folders_pair_up_whatever_their_suffixes(shell, scans):
    save("masks/case.03.nii", scans[1][3, ..., None].astype(">i2"), kind=nib.Nifti2Image)
    shell.run(FOLDERS)
    assert_certifies(*scans)
    shell.run("predict cert.json maps --out sets")
    expected = rb.load("cert.json").predict(scans[0])[7]
    np.testing.assert_array_equal(np.load("sets/case.07.npy"), expected)


def test_masks_may_have_their_own_names_in_the_same_folder(shell, scans):
    for case in range(20):
        save(f"maps/case.{case:02}_seg.nii.gz", scans[1][case].astype(np.uint8) * 4)
    names = "--mask-name {}_seg.nii.gz --mask-threshold 1"
    shell.run(f"calibrate --scores maps --labels maps {names} {TARGET}")
    assert_certifies(*scans)


def test_the_slope_is_applied(shell, scans):
    scores, masks = scans
    for case in range(20):
        save(f"maps/case.{case:02}.nii.gz", scores[case], dtype=np.int16)
        save(f"masks/case.{case:02}.nii", masks[case].astype(float), dtype=np.uint8)
    assert nib.load("masks/case.00.nii").get_fdata().max() != 1
    shell.run(FOLDERS)
    assert_certifies([nib.load(path).get_fdata() for path in sorted(Path("maps").iterdir())], masks)


@pytest.mark.parametrize("stored_shape", [(6, 5, 4, 3), (6, 5, 4, 1, 3)])
def test_classes_are_on_the_last_axis(shell, stored_shape):
    rng = np.random.default_rng(0)
    scores = rng.dirichlet(np.ones(3), (20, 6, 5, 4))
    labels = rng.integers(3, size=(20, 6, 5, 4))
    for case in range(20):
        save(f"maps/{case:02}.nii", scores[case].reshape(stored_shape))
        save(f"masks/{case:02}.nii", labels[case].astype(np.float32))
    shell.run(f"{FOLDERS} --background 0")
    assert_certifies(scores, labels, background=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (np.diag([-1, 1, 1, 1]), "orientations are RAS and LAS"),
        (np.diag([1, 1, 1.1, 1]), "affines put the same voxel up to 1 apart"),
        (nib.affines.from_matvec(np.eye(3), [0.5, 0, 0]), "up to 0.4 apart"),
    ],
)
def test_a_mask_on_another_grid_is_refused(shell, scans, change, message):
    save("masks/case.13.nii", scans[1][13].astype(np.uint8), AFFINE @ change)
    error = shell.error(FOLDERS)
    assert "case.13.nii" in error
    assert message in error


def test_an_affine_may_be_rounded(shell, scans):
    save("masks/case.13.nii", scans[1][13].astype(np.uint8), AFFINE + np.diag([1e-5, 0, 0, 0]))
    shell.run(FOLDERS)
    assert_certifies(*scans)


def test_a_mask_with_no_affine_is_refused(shell, scans):
    Path("masks/case.13.nii").unlink()
    np.save("masks/case.13.npy", scans[1][13])
    assert "is NIfTI, so nothing shows" in shell.error(FOLDERS)


@pytest.mark.parametrize("name", ["maps/case.05.nii.gz", "masks/case.05.nii"])
@pytest.mark.parametrize("kept", [0, 100, -6])
def test_a_truncated_volume_is_refused(shell, scans, name, kept):
    Path(name).write_bytes(Path(name).read_bytes()[:kept])
    assert f"cannot read {Path(name)}" in shell.error(FOLDERS)


def test_one_file_is_cut_into_examples_only_as_the_user_says(shell, scans):
    scores, masks = scans
    save("maps.nii.gz", np.moveaxis(scores, 0, 3))
    save("masks.nii.gz", np.moveaxis(masks, 0, 3).astype(np.uint8))
    line = f"calibrate --scores maps.nii.gz --labels masks.nii.gz {TARGET}"
    assert "not independent examples" in shell.error(line)
    assert "from 0 to 3" in shell.error(f"{line} --example-axis 4")
    shell.run(f"{line} --example-axis 3")
    assert_certifies(scores, masks)
    shell.run("predict cert.json maps/case.07.nii.gz --example-axis none --out sets.npy")
    np.testing.assert_array_equal(np.load("sets.npy"), rb.load("cert.json").predict(scores[7:8]))
