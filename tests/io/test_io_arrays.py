import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from riskbound.errors import InputError
from riskbound.io import read

SCORES = np.arange(6, dtype=np.float32).reshape(2, 3)
GREY = np.uint8([[0, 1, 2], [200, 255, 7]])


def test_npy_files_are_mapped(tmp_path):
    np.save(tmp_path / "s.npy", np.asfortranarray(SCORES.astype(">f4")))
    np.save(tmp_path / "l.npy", [2, 0])
    data = read(scores=tmp_path / "s.npy", labels=tmp_path / "l.npy")
    assert isinstance(data.scores, np.memmap)
    assert_array_equal(data.scores, SCORES)
    assert data.labels.tolist() == [2, 0]
    with pytest.raises(InputError, match="--labels"):
        read(tmp_path / "s.npy")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(tmp_path, save):
    scores = np.asfortranarray(np.random.default_rng(0).random((50_000, 3)))
    site = np.arange(len(scores)) % 2
    names = [b"a", b"b", b"c"]
    save(tmp_path / "d.npz", bins=[1, 2], scores=scores, labels=site, site=site, class_names=names)
    data = read(tmp_path / "d.npz", group_column="site")
    assert isinstance(data.scores, np.memmap) == (save is np.savez)
    assert_array_equal(data.scores, scores)
    assert_array_equal(data.labels, site)
    assert (data.classes, data.groups[:2].tolist()) == (("a", "b", "c"), ["0", "1"])
    assert data.arrays["bins"].tolist() == [1, 2]
    assert "parents" not in data.arrays


@pytest.mark.parametrize(
    ("labels", "expected"),
    [([0, 2], [1, 0]), (["a", "c"], ["a", "c"]), ([[1, 0, 0], [0, 1, 1]], [[0, 1], [1, 0]])],
)
def test_npz_classes_are_matched_by_name(tmp_path, labels, expected):
    np.savez(tmp_path / "d.npz", scores=SCORES, labels=labels, class_names=["a", "b", "c"])
    data = read(tmp_path / "d.npz", classes=["c", "a"])
    assert (data.scores.tolist(), data.classes) == ([[2, 0], [5, 3]], ("c", "a"))
    assert data.labels.tolist() == expected


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"labels": np.array([{}, {}])}, "array 'labels' holds pickled"),
        ({"y": [0, 1]}, "no array 'labels'. It has 'scores', 'y'"),
        ({"labels": [0, 1, 1]}, "labels for 3 examples"),
        ({"labels": 1}, "single value"),
        ({"labels": [0, 1], "class_names": ["a", "b", "x"]}, "no class 'c'"),
        ({"labels": [0, -1], "class_names": ["a", "b", "c"]}, "label -1 of example 1"),
    ],
)
def test_bad_npz(tmp_path, arrays, message):
    np.savez(tmp_path / "d.npz", scores=SCORES, **arrays)
    with pytest.raises(InputError, match=rf"d\.npz.*{message}"):
        read(tmp_path / "d.npz", classes=["c", "b", "a"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "save"), [("d.npy", np.save), ("d.npz", np.savez), ("d.npz", np.savez_compressed)]
)
def test_a_file_cut_anywhere_is_an_error(tmp_path, name, save):
    path = tmp_path / name
    save(path, SCORES)
    assert_array_equal(read(path, with_labels=False).scores, SCORES)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=rf"{name}.*truncated"):
            read(path, with_labels=False)


@pytest.fixture
def folders(tmp_path):
    for name in ("scores", "masks"):
        (tmp_path / name).mkdir()
    return tmp_path / "scores", tmp_path / "masks"


def test_folders_are_paired_by_stem_and_read_lazily(folders):
    scores, masks = folders
    for stem, size in (("007", 2), ("a.b", 3)):
        np.save(scores / f"{stem}.npy", np.full((size, size), size))
        Image.fromarray(np.eye(size, dtype=bool)).save(masks / f"{stem}.PNG")
    for clutter in (".DS_Store", "._007.png", "Thumbs.db", "README.txt"):
        (masks / clutter).write_text("")
    data = read(scores=scores, labels=masks)
    assert data.ids.tolist() == ["007", "a.b"]
    assert [mask.view(np.uint8).sum() for mask in data.labels] == [2, 3]
    assert_array_equal(data.scores[1:][0], np.full((3, 3), 3))
    (scores / "007.npy").unlink()
    with pytest.raises(InputError, match=r"007\.npy"):
        data.scores[0]
    with pytest.raises(InputError, match=r"007\.PNG has no partner"):
        read(scores=scores, labels=masks)


@pytest.mark.parametrize(("name", "message"), [("a.png", "same example"), ("b.psd", "is not a")])
def test_a_folder_with_a_doubtful_file(tmp_path, name, message):
    np.save(tmp_path / "a.npy", GREY)
    (tmp_path / name).write_text("")
    with pytest.raises(InputError, match=message):
        read(tmp_path, with_labels=False)


def through_file(folder, image, name, **options):
    image.save(folder / name, **options)
    return read(folder, with_labels=False).scores[0]


@pytest.mark.parametrize(
    ("pixels", "name"),
    [
        *((GREY.astype(np.uint16) * 257, name) for name in ("a.png", "a.tif")),
        *((GREY > 1, name) for name in ("a.png", "a.tif")),
        (GREY, "a.png"),
        (GREY / np.float32(-7), "a.tiff"),
    ],
)
def test_images_keep_their_values(tmp_path, pixels, name):
    assert_array_equal(through_file(tmp_path, Image.fromarray(pixels), name), pixels, strict=True)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P"])
def test_grey_and_palette_images(tmp_path, mode):
    image = Image.fromarray(GREY).convert(mode)
    if mode == "P":
        image.putpalette([255 - value % 256 for value in range(768)])
    assert_array_equal(through_file(tmp_path, image, "a.png"), GREY)


def test_a_tiff_that_shows_zero_as_white_keeps_its_bits(tmp_path):
    # Pillow stores the inverse of what it is to show.
    shown = Image.fromarray(GREY > 1)
    assert_array_equal(through_file(tmp_path, shown, "a.tif", tiffinfo={262: 0}), GREY <= 1)


@pytest.mark.parametrize(
    ("channels", "message"),
    [([GREY, GREY, GREY // 2], "row 0, column 1"), ([GREY * 0] * 3 + [GREY], "alpha")],
)
def test_colour_is_an_error(tmp_path, channels, message):
    with pytest.raises(InputError, match=rf"a\.png.*{message}"):
        through_file(tmp_path, Image.fromarray(np.dstack(channels)), "a.png")


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_large_images_raise_no_warning(tmp_path, monkeypatch, name):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 4)
    assert_array_equal(through_file(tmp_path, Image.fromarray(GREY), name), GREY)


@pytest.mark.slow
@pytest.mark.parametrize("action", ["error", "ignore"])
def test_a_volume_is_read_whole_or_not_at_all(tmp_path, action):
    volume = np.stack([GREY, GREY // 2, GREY // 3])
    first, *rest = map(Image.fromarray, volume)
    assert_array_equal(
        through_file(tmp_path, first, "a.tif", save_all=True, append_images=rest), volume
    )
    whole = (tmp_path / "a.tif").read_bytes()
    for length in range(whole.rindex(volume[-1].tobytes()) + GREY.size):
        (tmp_path / "a.tif").write_bytes(whole[:length])
        with warnings.catch_warnings(action=action), pytest.raises(InputError, match="truncated"):
            read(tmp_path, with_labels=False).scores[0]
