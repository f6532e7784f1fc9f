"""The same examples give the same λ̂ in every format, and tables' columns are never mistaken."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import riskbound as rb
from riskbound import simulate

pytestmark = pytest.mark.slow

FNR = "--loss fnr --max-risk 0.1"
MISSES = "--loss miscoverage --max-risk 0.1"
PETS = np.array(["cat", "dog", "bird"])


def save_table(path, frame):
    if path.endswith(".parquet"):
        frame.to_parquet(path)
    else:
        frame.to_csv(path, sep="\t" if path.endswith(".tsv") else ",", float_format="%.17g")


def save(form, scores, masks):
    """Write the examples, and return the arguments that name them."""
    if form == "npz":
        np.savez("d.npz", scores=scores, labels=masks)
        return "d.npz"
    if form == "npy":
        np.save("s.npy", scores)
        np.save("l.npy", masks)
        return "--scores s.npy --labels l.npy"
    if form in ("csv", "tsv", "parquet"):
        names = np.array([f"c{k}" for k in range(scores.shape[1])])
        frame = pd.DataFrame(scores, columns=names).assign(
            truth=[";".join(names[m]) for m in masks]
        )
        save_table(f"d.{form}", frame)
        return f"d.{form} --label-column truth"
    for folder, images in (("maps", scores), ("masks", masks)):
        Path(folder).mkdir()
        for number, image in enumerate(images):
            if form == "folder":
                np.save(f"{folder}/{number:04}.npy", image)
            else:
                image = image.astype(np.float32) if image.dtype.kind == "f" else image
                Image.fromarray(image).save(f"{folder}/{number:04}.{form}")
    return "--scores maps --labels masks"


@pytest.mark.parametrize("form", ["npz", "npy", "csv", "tsv", "parquet", "folder", "tif", "png"])
def test_simulated_data_in_each_format(shell, form):
    scores, masks = simulate.tumors(120, size=12, seed=4)
    if form in ("csv", "tsv", "parquet"):
        scores, masks = scores.reshape(120, -1), masks.reshape(120, -1)
    if form == "png":
        scores = (scores * 65535).astype(np.uint16)
    expected = rb.calibrate(scores, masks, loss="fnr", max_risk=0.1)
    files = save(form, scores, masks)
    assert shell.json(f"calibrate {files} {FNR} --out c.json")["lam"] == expected.lam
    assert shell.json(f"evaluate c.json {files}")["risk"] == pytest.approx(expected.empirical_risk)


@pytest.mark.parametrize("form", ["npy", "csv", "tsv", "parquet"])
def test_coco_in_each_format(shell, real, form):
    coco = real("coco")
    files = save(form, coco["scores"], coco["labels"].astype(bool))
    assert shell.json(f"calibrate {files} {FNR}")["lam"] == -0.739410936832428


@pytest.mark.parametrize("form", ["folder", "tif", "png"])
def test_nuclei_in_each_kind_of_folder(shell, real, form):
    nuclei, lam = real("nuclei"), -0.5126953125
    scores = nuclei["scores"]
    if form == "png":  # PNG has no floats, but positive floats are ordered as their bits are.
        scores, lam = scores.view(np.uint16), -int(np.float16(-lam).view(np.uint16))
    files = save(form, scores, nuclei["labels"].astype(bool))
    assert shell.json(f"calibrate {files} {FNR}")["lam"] == lam


@pytest.mark.parametrize("headers", [["1", "2", "3"], ["2", "0", "1"], ["0", "1", "2"]])
def test_classes_that_are_numbers_are_names(shell, pets, headers):
    scores, labels = pets
    save_table(
        "t.csv", pd.DataFrame(scores, columns=headers).assign(label=np.take(headers, labels))
    )
    expected = rb.calibrate(scores, labels, loss="miscoverage", max_risk=0.1)
    assert shell.json(f"calibrate t.csv {MISSES} --out c.json")["lam"] == expected.lam
    assert shell.json("evaluate c.json t.csv")["risk"] == pytest.approx(expected.empirical_risk)


def test_an_archive_with_numbered_classes_in_another_order(shell, pets):
    scores, labels = pets
    np.savez("a.npz", scores=scores, labels=labels + 1, class_names=[1, 2, 3])
    np.savez("b.npz", scores=scores[:, ::-1], labels=labels + 1, class_names=[3, 2, 1])
    made = shell.json(f"calibrate a.npz {MISSES} --out c.json")
    assert shell.json("evaluate c.json b.npz")["risk"] == pytest.approx(made["empirical_risk"])


@pytest.mark.parametrize(("ignore", "path"), [("?", "t.csv"), ("0", "t.csv"), ("?", "t.parquet")])
def test_ignored_rows_of_a_table(shell, pets, ignore, path):
    scores, labels = pets
    truth = np.where(np.arange(600) % 3, PETS[labels], ignore)
    save_table(path, pd.DataFrame(scores, columns=PETS).assign(label=truth))
    kept = truth != ignore
    expected = rb.calibrate(scores[kept], labels[kept], loss="miscoverage", max_risk=0.1)
    made = shell.json(f"calibrate {path} {MISSES} --ignore {ignore} --out c.json")
    assert (made["lam"], made["n"], made["examples"]) == (expected.lam, 400, 400)
    assert shell.json(f"evaluate c.json {path}")["n"] == 400


@pytest.mark.parametrize("ignore", ["?", "-1"])
@pytest.mark.parametrize("form", ["lists", "booleans", "numbers"])
def test_ignored_rows_count_as_if_they_were_not_there(shell, pets, form, ignore):
    scores, labels = pets
    frame, goal = pd.DataFrame(scores, columns=PETS), "--loss fpr --max-risk 0.2"
    if form == "lists":
        frame["label"] = [";".join(PETS[row > 0.3]) for row in scores]
    elif form == "booleans":
        frame = frame[["cat"]].assign(label=(labels == 0).astype(str))
    else:
        frame = frame[["cat"]].assign(label=scores[:, 1].astype(str))
        goal = f"--family interval {MISSES}"
    kept = np.arange(600) % 3 > 0
    save_table("kept.csv", frame[kept])
    save_table("t.csv", frame.assign(label=frame.label.where(kept, ignore)))
    expected = shell.json(f"calibrate kept.csv {goal}")
    made = shell.json(f"calibrate t.csv {goal} --ignore {ignore} --out c.json")
    assert (made["lam"], made["n"]) == (expected["lam"], expected["n"])
    assert shell.json("evaluate c.json t.csv")["risk"] == pytest.approx(made["empirical_risk"])


def test_named_labels_suit_a_certificate_that_knows_no_names(shell, pets):
    scores, labels = pets
    certificate = rb.calibrate(scores, labels, loss="miscoverage", max_risk=0.1)
    certificate.save("c.json")
    save_table("t.csv", pd.DataFrame(scores, columns=PETS).assign(label=PETS[labels]))
    assert shell.json("evaluate c.json t.csv")["risk"] == pytest.approx(certificate.empirical_risk)


def test_the_ignored_index_of_an_archive_is_in_its_own_order(shell, pets):
    scores, labels = pets
    np.savez("b.npz", scores=scores[:, ::-1], labels=2 - labels, class_names=PETS[::-1])
    shell.run(f"calibrate pets.npz {MISSES} --ignore 0 --out c.json")
    assert shell.json("evaluate c.json b.npz")["n"] == np.count_nonzero(2 - labels)


@pytest.mark.parametrize("labels", ["", "--labels l.csv"])
def test_ignored_labels_survive_another_order_of_classes(shell, pets, labels):
    scores, truth = pets[0], np.where(np.arange(600) % 3, pets[1], -1)
    np.savez("a.npz", scores=scores, labels=truth, class_names=PETS)
    flipped = np.where(truth < 0, -1, 2 - truth)
    np.savez("b.npz", scores=scores[:, ::-1], labels=flipped, class_names=PETS[::-1])
    Path("l.csv").write_text("\n".join(["label", *np.append(PETS, "-1")[truth]]))
    made = shell.json(f"calibrate a.npz {MISSES} --ignore -1 --out c.json")
    measured = shell.json(f"evaluate c.json b.npz {labels}")
    assert (measured["n"], measured["risk"]) == (400, pytest.approx(made["empirical_risk"]))


def test_classes_name_the_columns_of_bare_scores(shell, pets):
    scores, labels = pets
    np.save("s.npy", scores)
    np.save("names.npy", PETS[labels])
    np.save("from_one.npy", labels + 1.0)
    Path("l.csv").write_text("\n".join(["label", *PETS[labels]]))
    Path("classes.txt").write_text("cat\ndog\nbird\n")
    lam = shell.json(f"calibrate pets.npz {MISSES}")["lam"]
    for options in (
        "names.npy --classes cat,dog,bird",
        "l.csv --classes @classes.txt",
        "from_one.npy --classes 1,2,3",
    ):
        assert shell.json(f"calibrate --scores s.npy --labels {options} {MISSES}")["lam"] == lam
    assert "in that order" in shell.error(f"calibrate pets.npz {MISSES} --classes dog,cat,bird")


def test_a_binary_table_is_matched_by_its_column(shell, pets):
    scores, labels = pets
    frame = pd.DataFrame(scores, columns=PETS).assign(label=np.where(labels, "other", "cat"))
    save_table("t.csv", frame)
    save_table("wrong.csv", frame[["dog"]])
    expected = rb.calibrate(scores[:, 0], labels == 0, loss="fnr", max_risk=0.1)
    options = f"{FNR} --score-column cat --classes other,cat --out c.json"
    assert shell.json(f"calibrate t.csv {options}")["lam"] == expected.lam
    assert shell.json("evaluate c.json t.csv")["risk"] == pytest.approx(expected.empirical_risk)
    shell.run("predict c.json t.csv --out sets.csv")
    assert np.array_equal(pd.read_csv("sets.csv")["in_set"], expected.predict(scores[:, 0]))
    assert "no column 'cat'" in shell.error("predict c.json wrong.csv --out sets.csv")


@pytest.fixture
def quantiles(shell):
    rng = np.random.default_rng(0)
    middle = rng.normal(size=300)
    frame = pd.DataFrame({"q5": middle - 1, "q95": middle + 1, "y": middle + rng.normal(size=300)})
    save_table("t.csv", frame)
    save_table("new.csv", frame[["y", "q95", "q5"]])
    ends = frame[["q5", "q95"]].to_numpy()
    certificate = rb.calibrate(ends, frame.y, family="interval", loss="miscoverage", max_risk=0.1)
    return frame, certificate, certificate.predict(ends)


def test_a_regression_table_is_matched_by_its_columns(shell, quantiles):
    shell.run(f"calibrate t.csv --label-column y --family interval {MISSES} --out c.json")
    shell.run("predict c.json new.csv --out sets.csv")
    assert list(pd.read_csv("sets.csv")) == ["lower", "upper"]
    assert np.array_equal(np.loadtxt("sets.csv", delimiter=",", skiprows=1), quantiles[2])


def test_columns_that_a_certificate_does_not_know_are_not_guessed(shell, quantiles):
    frame, certificate, expected = quantiles
    certificate.save("c.json")
    save_table("two.csv", frame[["q95", "y"]])
    for path in ("two.csv", "new.csv"):
        assert "--score-column" in shell.error(f"predict c.json {path} --out s.npy")
    save_table("named.csv", pd.DataFrame({"upper": frame.q95, "lower": frame.q5}))
    for options in ("named.csv", "new.csv --score-column q5 --score-column q95"):
        shell.run(f"predict c.json {options} --out s.npy")
        assert np.array_equal(np.load("s.npy"), expected)


@pytest.mark.filterwarnings("default")
def test_slips_in_a_table_do_not_pass_in_silence(shell, pets):
    frame = pd.DataFrame(pets[0], columns=PETS)
    save_table("t.csv", frame.assign(label=pets[1], site=["South"] + ["south"] * 599))
    warned = shell.run(f"calibrate t.csv {MISSES} --group-column site").stderr
    assert "'South', 'south' look alike" in warned
    save_table("t.csv", frame.assign(label=""))
    assert "no row names a class" in shell.error(f"calibrate t.csv {MISSES}")


def test_errors_name_the_file_of_a_folder(shell):
    scores, masks = simulate.tumors(80, size=12)
    shell.run(f"calibrate {save('npz', scores, masks)} {FNR} --out c.json")
    scores[37, 2, 3] = np.nan
    files = save("folder", scores, masks)
    for line in (f"calibrate {files} {FNR}", "predict c.json maps --out sets"):
        assert str(Path("maps/0037.npy")) in shell.error(line)
    assert not Path("sets").exists()
