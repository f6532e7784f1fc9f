"""Folders of YOLO text files, against boxes whose corners are written out."""

from pathlib import Path

import pytest

import riskbound as rb
from riskbound.io import read_yolo


def write(name, text=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("found/both.txt", "1 0.5 0.25 0.5 0.25 0.9\r\n\r\n0.0 0.5 0.5 1 1 0.1")
    write("found/false.v2.txt", "0 0.5 0.5 0 0 0.3\n")
    write("true/both.txt", "1 0.25 0.5 0.25 0.5\n")
    write("true/missed.txt", "0 0.5 0.5 1 1\n")
    write("true/._both.txt", "\0")
    write("true/both.jpg")


def ids(images):
    return [image["image_id"].item() for image in images]


def test_images_with_a_file_on_either_side():
    data = read_yolo("found", "true")
    assert ids(data.outputs) == ids(data.labels) == ["both", "false.v2", "missed"]
    assert data.outputs[0]["boxes"].tolist() == [[0.25, 0.125, 0.75, 0.375], [0, 0, 1, 1]]
    assert data.outputs[0]["scores"].tolist() == [0.9, 0.1]
    assert data.outputs[0]["labels"].tolist() == [1, 0]
    assert data.labels[0]["boxes"].tolist() == [[0.125, 0.25, 0.375, 0.75]]
    assert data.outputs[2]["boxes"].shape == data.labels[1]["boxes"].shape == (0, 4)
    assert data.class_names is None


@pytest.mark.parametrize("images", ["images", ["x/both.jpg", "false.v2", Path("blank.PNG")]])
def test_the_images_say_which_the_model_was_run_on(images):
    for name in ("both.jpg", "false.v2.png", "blank.JPG", "Thumbs.db"):
        write(f"images/{name}")
    data = read_yolo("found", "true", images=images)
    assert ids(data.outputs) == ids(data.labels) == ["blank", "both", "false.v2"]


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (["both"], "false.v2.txt is for none of the images"),
        (["both.jpg", "both.png"], "would share both.txt"),
        ("nowhere", "cannot read the folder nowhere"),
        (3, "images must be"),
    ],
)
def test_images_that_do_not_fit(images, message):
    with pytest.raises(rb.InputError, match=message):
        read_yolo("found", "true", images=images)


@pytest.mark.parametrize("place", ["true", "found", "."])
def test_class_names(place):
    write(f"{place}/classes.txt", "cat\ntraffic light\n\n")
    data = read_yolo("found", "true")
    assert data.class_names == {0: "cat", 1: "traffic light"}
    assert len(data.labels) == 3


def test_classes_that_do_not_match():
    write("true/classes.txt", "cat\n")
    with pytest.raises(rb.InputError, match=r"both\.txt, line 1: the class 1 is not in classes"):
        read_yolo("found", "true")
    write("found/classes.txt", "dog\ncat\n")
    with pytest.raises(rb.InputError, match="Number both sides alike"):
        read_yolo("found", "true")


def test_polygons_give_the_box_round_them():
    write("true/both.txt", "0 0.1 0.5 0.4 0.2 0.3 0.9\n")
    write("found/both.txt", "0 0.1 0.5 0.4 0.2 0.3 0.9 0.2 0.95 0.7\n")
    with pytest.raises(rb.InputError, match="polygons=True"):
        read_yolo("found", "true")
    data = read_yolo("found", "true", polygons=True)
    assert data.labels[0]["boxes"].tolist() == [[0.1, 0.2, 0.4, 0.9]]
    assert data.outputs[0]["boxes"].tolist() == [[0.1, 0.2, 0.4, 0.95]]
    assert data.outputs[0]["scores"].tolist() == [0.7]


@pytest.mark.parametrize(
    ("folder", "line", "message"),
    [
        ("found", "0 0.5 0.5 0.1 0.1", "save_conf=True"),
        ("found", "0 0.1 0.5 0.4 0.2 0.3 0.9", "save_conf=True"),
        ("true", "0 0.5 0.5 0.1 0.1 0.9", "predictions first"),
        ("true", "0 0.5", "found 2 fields"),
        ("true", "0 0.5 0.5 -0.1 0.1", "inverted"),
        ("true", "0 0.5 nan 0.1 0.1", "'nan' is not a finite number"),
        ("true", "cat 0.5 0.5 0.1 0.1", "'cat' is not a finite number"),
        ("true", "0.5 0.5 0.5 0.1 0.1", "the class '0.5'"),
        ("found", "0 320 240 50 50 0.9", "320 is not a share"),
        ("found", "0 0.5 0.5 0.1 0.1 90", "the confidence"),
    ],
)
def test_a_bad_line_is_named(folder, line, message):
    write(f"{folder}/both.txt", f"\n{line}\n")
    with pytest.raises(rb.InputError, match=rf"{folder}.both\.txt, line 2: .*{message}"):
        read_yolo("found", "true", polygons=True)


def test_a_folder_above_the_files_is_not_read_as_empty():
    write("predict/labels/both.txt", "1 0.5 0.25 0.5 0.25 0.9\n")
    with pytest.raises(rb.InputError, match=r"has text files in predict.labels"):
        read_yolo("predict", "true")


@pytest.mark.parametrize(
    ("folder", "line", "message"),
    [
        ("true", "0 0.5 0.5 1 1", "no box for 21 of the 22 images"),
        ("found", "0 0.5 0.5 1 1 0.5", "21 of 22 have none"),
    ],
)
def test_folders_that_barely_overlap(folder, line, message):
    for image in range(20):
        write(f"{folder}/{image}.txt", line)
    with pytest.raises(rb.InputError, match=message):
        read_yolo("found", "true")
    assert len(read_yolo("found", "true", images="all").outputs) == 23
