"""`riskbound report`."""

import hashlib
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import riskbound as rb
from helpers.report_pages import assert_shows, parsed


def saved_page():
    return parsed(Path("report.html").read_text(encoding="utf-8"))


@pytest.fixture
def tables(shell, frame):
    frame = frame.assign(id=[f"pet-{row}" for row in range(600)], site=["a", "b"] * 300)
    frame[:300].to_parquet("cal.parquet")
    frame[300:].to_parquet("test.parquet")
    shell.run(
        f"calibrate {shlex.quote(str(Path('cal.parquet').resolve()))} --loss miscoverage "
        "--max-risk 0.2 --group-column site --meta model=v3 --out cert.json"
    )
    return frame


def test_the_page_has_evaluate_s_figures_and_the_files_hashes(shell, tables, tmp_path):
    data = f"{shlex.quote(str(tmp_path / 'test.parquet'))} --group-column site --id-column id"
    assert "report.html" in shell.run(f"report cert.json {data} --out report.html").stdout
    page, result = saved_page(), shell.json(f"evaluate cert.json {data}")
    for site, (_, measured, likely_range, *_) in page.part("promised").rows().items():
        expected = result["groups"][site]
        assert_shows(measured, likely_range, expected["risk"], expected["interval"])
    assert set(page.part("unpromised").rows()) == {"cat", "dog", "bird"}
    assert page.part("meta").terms() == {"model": "v3"}
    for name in ("cal.parquet", "test.parquet"):
        assert hashlib.sha256(Path(name).read_bytes()).hexdigest() in page.part("origin").text
    for card in page.all(of_class="card"):
        row = tables.set_index("id").loc[card.all("bdi")[0].text]
        assert card.terms()["Group"] == row["site"]
        assert card.terms()["True class"].startswith(row["label"])
    # A path in the home folder, where Windows has its temporary files, is shown from ~ on.
    assert tmp_path.as_posix() not in page.text
    assert tmp_path.name not in page.text or tmp_path.is_relative_to(Path.home())
    assert not page.all(of_class="caution")


def test_a_test_on_the_calibration_file_is_flagged(shell, tables):
    shell.run("report cert.json cal.parquet --group-column site --out report.html")
    assert "also read for the calibration" in saved_page().all(of_class="caution")[0].text


def test_without_data_it_has_the_promise(shell, tables):
    shell.run("report cert.json --out report.html --title 'Pets <v3>'")
    assert saved_page().all("h1")[0].text == "Pets <v3>"
    assert "at most 20%" in saved_page().part("promise").text


def test_it_never_writes_over_an_input(shell, tables):
    assert "also an input" in shell.error("report cert.json --out cert.json")
    assert "also an input" in shell.error("report cert.json test.parquet --out test.parquet")
    assert "give DATA" in shell.error("report cert.json --pictures . --out report.html")


@pytest.mark.slow
def test_pictures_are_found_by_id(shell):
    scores, masks = rb.simulate.tumors(60, size=16)
    for folder in ("scores", "masks", "photos"):
        Path(folder).mkdir()
    for row in range(60):
        np.save(f"scores/scan{row}.npy", scores[row])
        np.save(f"masks/scan{row}.npy", masks[row])
    data = "--scores scores --labels masks"
    shell.run(f"calibrate {data} --loss fnr --max-risk 0.3 --out cert.json")
    line = f"report cert.json {data} --worst 1 --out report.html"
    shell.run(line)
    photo = Path("photos", saved_page().all(of_class="card")[0].all("bdi")[0].text + ".png")
    line += " --pictures photos"

    assert f"no picture named '{photo.stem}'" in shell.error(line)
    photo.write_bytes(b"not a picture")
    assert "cannot read the picture" in shell.error(line)
    Image.new("RGB", (20, 16)).save(photo)
    assert "its picture has the shape (16, 20, 3)" in shell.error(line)
    Image.new("RGBA", (16, 16), "lime").save(photo)
    shell.run(line)
    assert (saved_page().all(of_class="card")[0].pixels() == (0, 255, 0)).all(axis=-1).mean() > 0.3
