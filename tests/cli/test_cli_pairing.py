"""Each score meets its own label: by id in tables and archives, and by name in folders."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import riskbound as rb
from helpers.table_files import save
from riskbound import simulate

pytestmark = pytest.mark.slow

PETS = ["cat", "dog", "bird"]
MISSES = "--loss miscoverage --max-risk 0.2"
FNR = "--loss fnr --max-risk 0.2"
IDS = [f"e{row}" for row in range(600)]


@pytest.fixture
def lam(pets):
    return rb.calibrate(*pets, loss="miscoverage", max_risk=0.2).lam


def shuffled(frame):
    return frame.sample(frac=1, random_state=0)


@pytest.mark.parametrize("key", ["id", "image_id", "name"])
@pytest.mark.parametrize("scores", ["s.csv", "s.parquet", "s.npz"])
@pytest.mark.parametrize("labels", ["l.csv", "l.npz"])
def test_files_are_joined_on_their_ids(shell, frame, lam, key, scores, labels):
    frame[key] = IDS
    save(frame[[key, *PETS]], scores)
    save(shuffled(frame[[key, "label"]]), labels)
    for options in ("", f"--id-column {key}"):
        assert shell.json(f"calibrate {scores} --labels {labels} {MISSES} {options}")["lam"] == lam


def test_a_mask_and_its_groups_are_joined_too(shell, pets, frame):
    frame["id"], sites = np.arange(600) * 7, np.arange(600) % 2
    save(frame[["id", *PETS]], "s.csv")
    frame[PETS] = np.eye(3, dtype=int)[pets[1]]
    save(shuffled(frame.assign(site=sites).drop(columns="label")), "l.parquet")
    expected = rb.calibrate(*pets, loss="miscoverage", max_risk=0.2, groups=sites).lams
    made = shell.json(f"calibrate s.csv --labels l.parquet --group-column site {MISSES}")
    assert made["lams"] == {"0": expected[0], "1": expected[1]}


def test_an_index_is_an_id_unless_it_counts_rows(shell, frame, lam):
    frame = shuffled(frame)
    save(frame[PETS], "s.csv", index=True)
    save(shuffled(frame[["label"]]), "l.parquet", index=True)
    assert shell.json(f"calibrate s.csv --labels l.parquet {MISSES}")["lam"] == lam
    save(frame[PETS].reset_index(drop=True), "s.csv", index=True)
    save(frame[["label"]].set_index(frame.index * 3), "l.csv", index=True)
    assert shell.json(f"calibrate s.csv --labels l.csv {MISSES}")["lam"] == lam


@pytest.mark.parametrize("key", ["", "Unnamed: 0", "index"])
@pytest.mark.parametrize("files", ["s.csv --labels l.csv", "shuffled.csv --labels in_order.csv"])
def test_an_index_in_another_order_must_be_named(shell, frame, lam, key, files):
    frame.insert(0, key, range(600))
    save(frame[[key, *PETS]], "s.csv")
    save(shuffled(frame[[key, "label"]]), "l.csv")
    save(shuffled(frame[[key, *PETS]]), "shuffled.csv")
    save(frame[[key, "label"]], "in_order.csv")
    assert f"--id-column {key!r}" in shell.error(f"calibrate {files} {MISSES}")
    assert shell.json(f"calibrate {files} {MISSES} --id-column {key!r}")["lam"] == lam


@pytest.mark.parametrize("common", [{}, {"split": "test"}])
def test_names_of_files_that_do_not_pair(shell, frame, lam, common):
    line = f"calibrate s.csv --labels l.csv {MISSES}"
    labels = frame[["label"]].assign(filename=IDS, **common)
    save(frame[PETS].assign(file=IDS, **common), "s.csv")
    save(labels, "l.csv")
    assert shell.json(line)["lam"] == lam
    save(shuffled(labels), "l.csv")
    assert "the same name" in shell.error(line)
    save(frame[PETS].assign(filename=[f"{each}.jpg" for each in IDS], **common), "s.csv")
    assert "line 2, column 'filename': l.csv has no row with the id 'e0.jpg'" in shell.error(line)


def test_columns_that_differ_do_not_stop_a_join(shell, frame, lam):
    save(frame[PETS].assign(file=IDS, path=[f"{each}.npy" for each in IDS]), "s.csv")
    save(shuffled(frame[["label"]].assign(file=IDS, path=[f"{e}.png" for e in IDS])), "l.csv")
    assert shell.json(f"calibrate s.csv --labels l.csv {MISSES}")["lam"] == lam


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda labels: labels[1:],
            "s.csv, line 2, column 'id': l.csv has no row with the id 'e0'",
        ),
        (lambda labels: labels.replace("e5", "x"), "no row with the id 'e5'"),
        (lambda labels: labels.iloc[[*range(600), 3]], "'e3' repeats"),
        (lambda labels: shuffled(labels).rename(columns={"id": "case_id"}), "the same name"),
    ],
)
def test_ids_that_do_not_pair(shell, frame, change, message):
    frame["id"] = IDS
    save(frame[["id", *PETS]], "s.csv")
    save(change(frame[["id", "label"]]), "l.csv")
    assert message in shell.error(f"calibrate s.csv --labels l.csv {MISSES}")


@pytest.mark.parametrize("path", ["t.csv", "t.parquet", "t.npz"])
@pytest.mark.parametrize(
    ("key", "options"),
    [("id", ""), ("patient_id", "--id-column name"), ("person", "--id-column person")],
)
def test_ids_that_repeat(shell, frame, lam, path, key, options):
    save(frame.assign(name=IDS, **{key: IDS[:30] * 20}), path)
    for command in ("calibrate", "audit"):
        assert f"--unit-column {key!r}" in shell.error(f"{command} {path} {MISSES} {options}")
    made = shell.json(f"calibrate {path} {MISSES} {options} --unit-column none --out c.json")
    assert (made["lam"], made["n"]) == (lam, 600)
    assert "--unit-column" in shell.error(f"evaluate c.json {path} {options}")
    shell.run(f"predict c.json {path} {options} --out sets.csv")


def test_ids_that_say_nothing_of_independence(shell, pets, frame):
    save(frame.assign(run_id="a", class_id=pets[1], site_id=[1, 2] * 300), "t.csv")
    assert shell.json(f"calibrate t.csv {MISSES} --group-column site_id")["examples"] == 600


@pytest.fixture
def scans(shell):
    """Score maps in maps/, an empty masks/, and the true masks."""
    scores, masks = simulate.tumors(40, size=16)
    for folder in ("maps", "masks"):
        Path(folder).mkdir()
    for number, image in enumerate(scores):
        np.save(f"maps/{number}.npy", image)
    return masks, rb.calibrate(scores, masks, loss="fnr", max_risk=0.2).lam


def save_masks(masks, pattern):
    for number, mask in enumerate(masks):
        Image.fromarray(mask).save(pattern.format(number), quality=95)


@pytest.mark.parametrize("suffix", ["gif", "bmp"])
def test_masks_in_other_formats(shell, scans, suffix):
    save_masks(np.uint8(scans[0]) * 255, f"masks/{{}}.{suffix}")
    assert shell.json(f"calibrate maps --labels masks {FNR}")["lam"] == scans[1]


@pytest.mark.parametrize(
    ("paint", "suffix", "threshold"),
    [
        (lambda masks: np.uint8(masks) * 255, "jpg", 128),
        (lambda masks: np.uint8(np.where(masks, 200, 30)), "png", 128),
        (lambda masks: np.uint16(masks) * 65535, "png", 1),
        (lambda masks: np.uint16(masks * np.arange(1, 17)), "tif", 1),
    ],
)
def test_masks_that_need_a_threshold(shell, scans, paint, suffix, threshold):
    save_masks(paint(scans[0]), f"masks/{{}}.{suffix}")
    line = f"calibrate maps --labels masks {FNR}"
    assert "--mask-threshold" in shell.error(line)
    assert shell.json(f"{line} --mask-threshold {threshold}")["lam"] == scans[1]


def test_a_threshold_keeps_the_label_to_ignore(shell):
    scores, masks = simulate.tumors(40, size=16)
    labels = np.uint8(masks)
    labels[:, 8] = 255
    expected = rb.calibrate(scores, labels, loss="fnr", max_risk=0.2, ignore=255)
    np.savez("d.npz", scores=scores, labels=np.where(labels == 1, 7, labels))
    line = f"calibrate d.npz {FNR} --ignore 255"
    assert "--mask-threshold" in shell.error(line)
    assert shell.json(f"{line} --mask-threshold 1")["lam"] == expected.lam


@pytest.mark.parametrize("folder", ["masks", "maps"])
@pytest.mark.parametrize("name", ["{}_mask", "gt-{}"])
def test_masks_with_names_of_their_own(shell, scans, folder, name):
    save_masks(scans[0], f"{folder}/{name}.png")
    line = f"calibrate maps --labels {folder} {FNR}"
    assert "--mask-name" in shell.error(line)
    assert shell.json(f"{line} --mask-name {name}")["lam"] == scans[1]


def test_more_masks_than_maps(shell, scans):
    save_masks([*scans[0], *scans[0]], "masks/{}.png")
    line = f"calibrate maps --labels masks {FNR}"
    assert "--skip-unpaired" in shell.error(line)
    assert shell.json(f"{line} --skip-unpaired")["lam"] == scans[1]


def test_predicting_into_the_working_folder_keeps_it(shell, scans, monkeypatch):
    save_masks(scans[0], "masks/{}.png")
    shell.run(f"calibrate maps --labels masks {FNR} --out c.json")
    Path("sets").mkdir()
    monkeypatch.chdir("sets")
    shell.run("predict ../c.json ../maps --out .")
    assert {path.name for path in Path().iterdir()} == {f"{number}.npy" for number in range(40)}
