"""What `riskbound calibrate` records of its inputs."""

import hashlib
import os
from pathlib import Path

import numpy as np
import pytest

import riskbound as rb
from riskbound.certificate import FileRecord
from riskbound.cli.file_hashes import FileHashes
from riskbound.cli.file_records import MOST_RECORDS, condensed, public_name

TARGET = "--loss miscoverage --max-risk 0.2 --out c.json"


def record_of(name):
    data = Path(name).read_bytes()
    return FileRecord(name, len(data), hashlib.sha256(data).hexdigest())


def test_notes_and_files_are_saved_and_shown(shell, pets):
    np.save("grid.npy", np.linspace(-1, 0, 50))
    shell.run(f"calibrate pets.npz {TARGET} --lambdas @grid.npy --meta v=3.10 --meta q=a=b")
    cert = rb.load("c.json")
    assert cert.meta == {"v": "3.10", "q": "a=b"}
    assert cert.files == (record_of("pets.npz"), record_of("grid.npy"))
    shown = shell.run("show c.json").stdout
    assert 'v="3.10"' in shown
    assert f"pets.npz ({cert.files[0].size:,} bytes, SHA-256 {cert.files[0].sha256[:12]}" in shown
    assert shell.json("show c.json")["files"][0]["sha256"] == cert.files[0].sha256


@pytest.mark.parametrize("notes", ["--meta v3", "--meta =v3", "--meta a=1 --meta a=2"])
def test_bad_notes(shell, pets, notes):
    assert "--meta" in shell.error(f"calibrate pets.npz {TARGET} {notes}")


def test_source_date_epoch_gives_the_same_bytes(shell, pets, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    shell.run(f"calibrate pets.npz {TARGET}")
    first = Path("c.json").read_bytes()
    os.utime("pets.npz", (0, 0))
    shell.run(f"calibrate pets.npz {TARGET}")
    assert Path("c.json").read_bytes() == first
    assert b'"created": "2023-11-14T22:13:20Z"' in first


def test_the_home_folder_is_not_named(shell, pets, tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    shell.run(f"calibrate '{tmp_path / 'pets.npz'}' {TARGET}")
    assert rb.load("c.json").files[0].name == "~/pets.npz"
    root = tmp_path.anchor
    assert public_name(str(Path(root, "home/ann/logs/a.csv"))) == ".../logs/a.csv"
    assert public_name(str(Path(root, "data/a.csv"))) == Path(root, "data/a.csv").as_posix()


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("../../../home/alice/x.csv", ".../x.csv"),
        ("../../alice/logs/x.csv", ".../logs/x.csv"),
        ("../../bob/x.csv", "~/x.csv"),
        ("copy/Users/alice/x.csv", ".../x.csv"),
        ("../logs/x.csv", "../logs/x.csv"),
        ("logs/x.csv", "logs/x.csv"),
    ],
)
def test_a_relative_path_names_no_home(tmp_path, monkeypatch, given, name):
    (tmp_path / "home/bob/work").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "home/bob/work")
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path / "home/bob"))
    assert public_name(given) == name


@pytest.mark.parametrize("count", [30, 70, 120])
def test_folders(shell, count):
    for folder, maps in zip(("maps", "masks"), rb.simulate.tumors(count, size=16), strict=True):
        Path(folder).mkdir()
        Path(folder, ".DS_Store").write_text("clutter")
        for number, each in enumerate(maps):
            np.save(f"{folder}/{number:03}.npy", each)
    shell.run("calibrate --scores maps --labels masks --loss fnr --max-risk 0.3 --out c.json")
    expected = []
    for folder in "maps/", "masks/":
        files = [record_of(f"{folder}{number:03}.npy") for number in range(count)]
        lines = "".join(f"{file.sha256}  {Path(file.name).name}\n" for file in files)
        sha256 = hashlib.sha256(lines.encode()).hexdigest()
        short = tuple(sorted({file.sha256[:12] for file in files}))
        whole = FileRecord(folder, sum(file.size for file in files), sha256, count, short)
        expected += files if 2 * count <= MOST_RECORDS else [whole]
    assert list(rb.load("c.json").files) == expected


@pytest.mark.parametrize(
    ("pattern", "folder"), [("a/b/day={}/0.csv", "a/b/"), ("{}.csv", "./"), ("/{0}/{0}", "/")]
)
def test_any_number_of_files_takes_few_records(pattern, folder):
    files = [FileRecord(pattern.format(number), 2, "0" * 64) for number in range(500)]
    (record,) = condensed(files)
    assert (record.name, record.size, record.file_count) == (folder, 1000, 500)
    assert condensed(reversed(files)) == (record,)


@pytest.mark.parametrize(("count", "kept"), [(10_000, 10_000), (10_001, 0)])
def test_short_hashes_are_bounded(count, kept):
    (record,) = condensed(
        FileRecord(f"{at}.csv", 2, f"{at:012x}" + "0" * 52) for at in range(count)
    )
    assert len(record.short_hashes) == kept


def test_a_file_that_changes_while_it_is_read(shell, pets, monkeypatch):
    calibrate = rb.calibrate

    def while_another_program_writes(*data, **arguments):
        with Path("pets.npz").open("ab") as file:
            file.write(b"more")
        return calibrate(*data, **arguments)

    monkeypatch.setattr(rb, "calibrate", while_another_program_writes)
    assert "pets.npz changed while" in shell.error(f"calibrate pets.npz {TARGET}")
    assert not Path("c.json").exists()


def test_a_part_that_arrives_meanwhile(tmp_path):
    with FileHashes(lambda: [tmp_path]) as hashes:
        (tmp_path / "late.csv").write_text("1")
        with pytest.raises(rb.InputError, match=r"late\.csv appeared while"):
            hashes.records()


def test_a_file_of_several_blocks(shell):
    Path("large").write_bytes(np.random.default_rng(0).bytes(9_000_001))
    with FileHashes(lambda: [Path("large")]) as hashes:
        assert hashes.records() == (record_of("large"),)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="it needs named pipes")
def test_a_pipe_is_left_to_its_reader(shell):
    os.mkfifo("pipe")
    with FileHashes(lambda: [Path("pipe")]) as hashes:
        assert hashes.records() == (FileRecord("pipe", None, None),)


@pytest.mark.parametrize("given", ["logs", "'logs/*/*.parquet'"])
def test_each_part_of_a_log_is_recorded_once(shell, frame, given):
    parts = [f"logs/day={day}/part.parquet" for day in (1, 2)]
    for start, part in enumerate(parts):
        Path(part).parent.mkdir(parents=True)
        frame[start::2].to_parquet(part, index=False)
    Path("logs/_SUCCESS").touch()
    shell.run(f"calibrate {given} {TARGET}")
    assert rb.load("c.json").files == tuple(map(record_of, parts))
