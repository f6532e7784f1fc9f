"""A file gives the values that were stored in it, or an error."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from riskbound.errors import InputError
from riskbound.io import read

RAMP = np.arange(120).reshape(4, 5, 6)
PAGE = RAMP[0]


def only_file_in(folder):
    return read(folder, with_labels=False).scores[0]


def flip_bit(path, position):
    content = bytearray(path.read_bytes())
    content[position] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("array", ["scores", "labels", "unused"])
def test_a_mapped_archive_is_checked(tmp_path, array):
    path, rng = tmp_path / "d.npz", np.random.default_rng(0)
    arrays = {name: rng.random(150_000) for name in ("scores", "labels", "unused")}
    np.savez(path, **arrays)
    assert isinstance(read(path).scores, np.memmap)
    flip_bit(path, path.read_bytes().index(arrays[array][70_000].tobytes()))
    with pytest.raises(InputError, match=r"damaged.*CRC"):
        read(path)


def test_an_archive_whose_shape_is_damaged(tmp_path):
    path = tmp_path / "d.npz"
    np.savez(path, scores=np.ones(5000))
    flip_bit(path, path.read_bytes().index(b"5000,"))
    with pytest.raises(InputError, match="CRC"):
        read(path, with_labels=False)


def test_labels_are_never_their_own_scores(tmp_path):
    path = tmp_path / "d.npz"
    np.savez(path, labels=[0, 1])
    for with_labels in (True, False):
        with pytest.raises(InputError, match="holds labels only"):
            read(path, with_labels=with_labels)
    with pytest.raises(InputError, match="both the scores and the labels"):
        read(path, score_columns=["labels"])
    np.savez(path, [0, 1])
    np.save(tmp_path / "d.npy", [0, 1])
    for same in (path, tmp_path / "d.npy"):
        with pytest.raises(InputError, match="--label"):
            read(scores=same, labels=same)


def test_every_bit_of_a_pngs_pixels_is_checked(tmp_path):
    path = tmp_path / "a.png"
    Image.fromarray(np.uint8(PAGE)).save(path, compress_level=0)
    content = path.read_bytes()
    for position in range(content.index(b"IDAT") + 4, content.index(b"IEND") - 4):
        flip_bit(path, position)
        with pytest.raises(InputError, match="damaged"):
            only_file_in(tmp_path)
        flip_bit(path, position)


def test_parquets_checksums_are_checked(tmp_path):
    path, scores = tmp_path / "t.parquet", np.random.default_rng(0).random(100)
    table = pa.table({"score": scores, "label": scores > 0.5})
    pq.write_table(table, path, write_page_checksum=True, compression="none")
    flip_bit(path, path.read_bytes().index(scores[50].tobytes()))
    with pytest.raises(InputError, match="damaged"):
        read(path)


TIFFS = {
    "int8": (np.int8(PAGE - 15), {}),
    "uint32": (np.uint32(PAGE + 2**31), {}),
    "float64": (PAGE / 7, {}),
    "float16": (np.float16(PAGE / 7), {}),
    "big-endian": (np.float32(PAGE / 7), {"byteorder": ">", "compression": "zlib"}),
    "lzw": (np.uint16(PAGE), {"compression": "lzw"}),
    "orientation": (np.uint8(PAGE), {"extratags": [(274, "H", 1, 3)]}),
    "planar": (np.uint8(RAMP[:3]), {"planarconfig": "separate", "photometric": "rgb"}),
    "bands": (np.float32(RAMP[..., :3]), {"photometric": "rgb"}),
    "imagej": (np.uint8(RAMP), {"imagej": True, "truncate": True}),
}


@pytest.mark.parametrize(("pixels", "options"), TIFFS.values(), ids=TIFFS)
def test_tiffs_keep_their_values(tmp_path, pixels, options):
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    assert_array_equal(only_file_in(tmp_path), pixels, strict=True)


def test_a_tiff_that_was_written_a_page_at_a_time_is_a_volume(tmp_path):
    for page in np.uint8(RAMP):
        tifffile.imwrite(tmp_path / "a.tif", page, append=True)
    assert_array_equal(only_file_in(tmp_path), RAMP)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA"])
def test_a_grey_tiff_with_several_channels(tmp_path, mode):
    Image.fromarray(np.uint8(PAGE)).convert(mode).save(tmp_path / "a.tif")
    assert_array_equal(only_file_in(tmp_path), PAGE)


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.bmp"])
def test_only_a_coloured_palette_means_indices(tmp_path, name):
    indices = np.uint8(PAGE % 3)
    image = Image.fromarray(indices).convert("P")
    image.putpalette([255, 255, 255, 0, 0, 0, 90, 90, 90])
    image.save(tmp_path / name)
    assert_array_equal(only_file_in(tmp_path), np.take([255, 0, 90], indices))
    image.putpalette([255, 255, 255, 0, 0, 0, 90, 0, 0])
    image.save(tmp_path / name)
    assert_array_equal(only_file_in(tmp_path), indices)


@pytest.mark.parametrize("name", ["t.tsv", "t.csv"])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (0, 2, 1)])
@pytest.mark.parametrize("closing_row", [4, 7])
def test_lone_quotation_marks_swallow_no_rows(tmp_path, name, order, closing_row):
    rows = [["score", "label", "note"], *([f"0.{row}", "1", "fine"] for row in range(9))]
    rows[3][2], rows[closing_row][2] = '"Hi there', 'a 27"'
    separator = "\t" if name == "t.tsv" else ","
    (tmp_path / name).write_text("\n".join(separator.join(np.take(row, order)) for row in rows))
    with pytest.raises(InputError, match="line 4: a quotation mark"):
        read(tmp_path / name)


@pytest.mark.slow
@pytest.mark.parametrize(
    "text", ["word " * 40_000, "one, two, three\n" * 13_000, "x" * 9_000_000], ids=len
)
def test_long_text_cells(tmp_path, text):
    frame = pd.DataFrame({"text": [text, "", text], "score": [0.5, 0.25, 1], "label": [1, 0, 1]})
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert read(tmp_path / "t.csv").scores.tolist() == [0.5, 0.25, 1]


@pytest.mark.parametrize(
    "cell",
    [
        str(np.array([0, 2])),
        str(np.array([0.0, 2.0])),
        str(list(np.array([0, 2]))),
        str(list(np.array(["a", "c"]))),
        repr(np.array(["a", "c"])),
        str(np.array([1, 0, 1])),
        str(np.array([True, False, True])),
        "['a'\n 'c']",
    ],
)
def test_lists_as_numpy_prints_them(tmp_path, cell):
    frame = pd.DataFrame({"a": 0.2, "b": 0.3, "c": 0.5, "label": [cell, cell]})
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert read(tmp_path / "t.csv").labels.tolist() == [[True, False, True]] * 2


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float16])
def test_parquet_keeps_its_type_of_scores(tmp_path, dtype):
    pq.write_table(pa.table({"p": dtype([7, 1]), "label": [1, 0]}), tmp_path / "t.parquet")
    assert_array_equal(read(tmp_path / "t.parquet").scores, dtype([7, 1]), strict=True)
