import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

import riskbound as rb
from helpers.doc_pages import ROOT

pytestmark = pytest.mark.slow

MONITOR = "monitor c.json --state m.json"


def day(seed, separation=3.5, size=300):
    rng = np.random.default_rng(seed)
    labels = rng.random(size) < 0.5
    return pd.DataFrame({"score": rng.normal(size=size) + separation * labels, "label": labels})


def write(name, frame):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    (frame.to_csv if path.suffix == ".csv" else frame.to_parquet)(path, index=False)
    return frame


def calibrate(**arguments):
    frame = day(0, 3.0, 3000)
    cert = rb.calibrate(
        frame.score.values, frame.label.values, loss="fnr", max_risk=0.1, **arguments
    )
    cert.save("c.json")
    return cert


@pytest.fixture
def cert(shell):
    return calibrate()


def assert_has_seen(cert, *frames):
    """The state is that of a monitor that was given these rows, in this order."""
    rows = pd.concat(frames)
    expected = rb.Monitor(cert).update(rows.score.values, rows.label.values)
    found = rb.Monitor.load("m.json")
    assert (found.examples, found.watches) == (expected.examples, expected.watches)


def test_the_alarm_stays_on(shell, cert):
    days = [write("a.parquet", day(1)), write("b.csv", day(2, 1.0)), write("c.parquet", day(3))]
    assert "No alarm after 300 examples" in shell.run(f"{MONITOR} a.parquet").stdout
    assert "the expected fnr has been above 0.1" in shell.run(f"{MONITOR} b.csv", 4).stdout
    for data in ("c.parquet", "a.parquet", ""):
        result = json.loads(shell.run(f"{MONITOR} {data} --json", 4).stdout)
        assert (result["alarm"], result["examples"]) == (True, 900)
    assert "the alarm in m.json is on" in shell.error(f"{MONITOR} missing.csv")
    assert_has_seen(cert, *days)


def test_a_copy_is_not_counted_even_after_python_has_saved_the_state(shell, cert):
    first = write("a.parquet", day(1))
    assert shell.json(f"{MONITOR} a.parquet")["added"] == 300
    rb.Monitor.load("m.json").save("m.json")
    shutil.move("a.parquet", "b.parquet")
    result = shell.json(f"{MONITOR} b.parquet")
    assert (result["added"], result["counted"], result["skipped"]) == (0, [], ["b.parquet"])
    assert_has_seen(cert, first)


def test_a_growing_folder_and_overlapping_globs_count_each_part_once_in_order(shell, cert):
    days = [write(f"logs/day={number}/part-0.parquet", day(number)) for number in (2, 9, 10)]
    Path("logs/_SUCCESS").touch()
    assert shell.json(f"{MONITOR} logs 'logs/day=1*/*.parquet'")["added"] == 900
    days.append(write("logs/day=11/part-0.parquet", day(11)))
    assert shell.json(f"{MONITOR} logs")["added"] == 300
    write("logs/day=12/part-0.parquet", day(12)[:0])
    assert shell.json(f"{MONITOR} logs")["added"] == 0
    assert_has_seen(cert, *days)


def test_a_new_part_keeps_the_group_of_its_partition(shell):
    calibrate(groups=np.resize(["north", "south"], 3000))
    for seed, site in enumerate(["north", "south"]):
        write(f"logs/site={site}/0.parquet", day(seed).assign(label=True, score=9 + seed))
        result = shell.json(f"{MONITOR} logs --group-column site")
    assert [(each["group"], each["n"]) for each in result["watches"]] == [
        ("north", 300),
        ("south", 300),
    ]


def test_a_unit_that_spans_new_parts_is_one_example(shell):
    calibrate(units=np.arange(3000) // 3)
    for seed in (1, 2):
        write(f"logs/{seed}.parquet", day(seed).assign(patient=np.arange(300) % 50))
    assert shell.json(f"{MONITOR} logs --unit-column patient")["examples"] == 50


def test_a_rewritten_file_is_asked_about(shell, cert):
    first = write("today.parquet", day(1))
    shell.run(f"{MONITOR} today.parquet")
    second = write("today.parquet", day(2))
    assert "today.parquet has changed since it" in shell.error(f"{MONITOR} today.parquet")
    shell.run(f"{MONITOR} today.parquet --count today.parquet")
    write("today.parquet", second[::-1])
    shell.run(f"{MONITOR} today.parquet --pass-over today.parquet")
    shell.run(f"{MONITOR} today.parquet")
    assert_has_seen(cert, first, second)


@pytest.mark.parametrize("name", ["log.csv", "longer.csv"])
def test_a_file_that_was_appended_to_is_never_counted(shell, cert, name):
    first = write("log.csv", day(1))
    shell.run(f"{MONITOR} log.csv")
    write(name, pd.concat([first, day(2)]))
    assert "would count twice" in shell.error(f"{MONITOR} {name} --count {name}")
    assert_has_seen(cert, first)


def test_a_bare_header_is_no_beginning_of_later_files(shell, cert):
    write("quiet.csv", day(1)[:0])
    assert shell.json(f"{MONITOR} quiet.csv")["watches"][0]["risk"] is None
    write("busy.csv", day(2))
    assert shell.json(f"{MONITOR} busy.csv")["added"] == 300


def test_a_partition_that_was_written_again_is_asked_about(shell, cert):
    first = write("logs/day=1/part-abc.parquet", day(1))
    shell.run(f"{MONITOR} logs")
    Path("logs/day=1/part-abc.parquet").unlink()
    write("logs/day=1/part-xyz.parquet", first[::-1])
    assert "part-abc.parquet was counted and is gone" in shell.error(f"{MONITOR} logs")


@pytest.mark.parametrize("folder", ["logs/day=1", "logs"])
def test_passing_over_a_rewritten_part_keeps_the_new_rows_beside_it(shell, cert, folder):
    first = write(f"{folder}/part-a.csv", day(1))
    shell.run(f"{MONITOR} logs")
    Path(folder, "part-a.csv").unlink()
    write(f"{folder}/part-b.csv", first[::-1])
    new = write(f"{folder}/new.csv", day(2))
    skip = f"--pass-over '{folder}/part-*'"
    assert "new.csv may hold rows" in shell.error(f"{MONITOR} logs {skip}")
    # An answer about one file leaves the question about the other open.
    shell.run(f"{MONITOR} {folder}/new.csv --count {folder}/new.csv")
    assert "part-b.csv may hold rows" in shell.error(f"{MONITOR} logs")
    assert shell.json(f"{MONITOR} logs {skip}")["passed_over"] == [str(Path(folder, "part-b.csv"))]
    later = write(f"{folder}/later.csv", day(3))
    shell.run(f"{MONITOR} logs")
    assert_has_seen(cert, first, new, later)
    Path(folder, "part-b.csv").unlink()
    write(f"{folder}/part-c.csv", first.sort_values("score"))
    assert "part-b.csv was passed over and is gone" in shell.error(f"{MONITOR} logs")


def test_a_file_that_was_passed_over_can_be_counted_once_by_its_name(shell, cert):
    rows = write("logs/a.csv", day(1))
    for answer in ("--pass-over logs/a.csv", "", "--count logs"):
        assert shell.json(f"{MONITOR} logs {answer}")["examples"] == 0
    for answer in ("--count logs/a.csv", "--count logs/a.csv", "--pass-over logs/a.csv", ""):
        shell.run(f"{MONITOR} logs {answer}")
        assert_has_seen(cert, rows)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("logs --pass-over logs", "is a folder"),
        ("logs --pass-over logs/b.csv", "names none of the files"),
        ("logs --count 'logs/b*'", "names none of the files"),
        ("logs --count logs/a.csv --pass-over 'logs/*'", "both --count and --pass-over"),
        ("--count logs/a.csv", "give DATA too"),
    ],
)
def test_bad_answers(shell, cert, arguments, problem):
    write("logs/a.csv", day(1))
    assert problem in shell.error(f"{MONITOR} {arguments}")


def test_a_deleted_part_is_asked_about_once(shell, cert):
    days = [write(f"logs/model=v3/{number}.csv", day(number)) for number in (1, 2)]
    shell.run(f"{MONITOR} logs")
    Path("logs/model=v3/1.csv").unlink()
    shell.run(f"{MONITOR} logs")
    days.append(write("logs/model=v3/3.csv", day(3)))
    assert "1.csv was counted and is gone" in shell.error(f"{MONITOR} logs")
    shell.run(f"{MONITOR} logs --count logs/model=v3/3.csv")
    days.append(write("logs/model=v3/4.csv", day(4)))
    shell.run(f"{MONITOR} logs")
    assert_has_seen(cert, *days)


def test_equal_bytes_in_other_partitions_are_asked_about(shell, cert):
    miss = pd.DataFrame({"score": [-5.0], "label": [True]})
    days = [write("logs/day=0/0.csv", miss)]
    assert "Counted 1 example in 1 batch" in shell.run(f"{MONITOR} logs").stdout
    days += [write(f"logs/day={number}/0.csv", miss) for number in range(1, 40)]
    days.append(write("logs/day=40/0.csv", pd.concat([miss, day(1)])))
    assert "in another partition" in shell.error(f"{MONITOR} logs")
    shell.run(f"{MONITOR} logs --count logs", 4)
    shutil.move("logs", "archive")
    shell.run(f"{MONITOR} archive", 4)
    assert_has_seen(cert, *days)


@pytest.mark.parametrize("ids", [[], ["id"]], ids=["by position", "by id"])
def test_labels_apart_are_those_of_the_whole_log(shell, cert, ids):
    rows = day(1).assign(id=[f"k{row}" for row in range(300)])
    for end in (100, 200, 300):
        write(f"logs/{end}.csv", rows[end - 100 : end][[*ids, "score"]])
        if end > 100:
            problem = "labels.csv has no row with the id" if ids else f"logs has scores for {end}"
            assert problem in shell.error(f"{MONITOR} logs --labels labels.csv")
        write("labels.csv", rows[:end][[*ids, "label"]][:: -1 if ids else 1])
        assert shell.json(f"{MONITOR} logs --labels labels.csv")["added"] == 100
    assert_has_seen(cert, rows)


def test_a_part_waits_for_its_labels_in_another_file(shell, cert):
    rows = day(1).assign(id=[f"k{row}" for row in range(300)])
    for start in (0, 100, 200):
        write(f"logs/{start}.parquet", rows[start : start + 100][["id", "score"]])
    for first in (300, 200, 100, 5):
        labels = rows.label.astype("boolean").where(rows.index >= first)
        write("labels.parquet", rows[["id"]].assign(label=labels))
        shell.run(f"{MONITOR} logs --labels labels.parquet --skip-unlabelled")
    assert_has_seen(cert, rows[200:], rows[100:200], rows[5:100])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_part_with_no_labels_yet_is_left_for_later(shell, cert, suffix):
    command = f"{MONITOR} logs --skip-unlabelled"
    write(f"logs/1.{suffix}", day(1).assign(label=None))
    assert shell.json(command)["empty"] == [str(Path(f"logs/1.{suffix}"))]
    shell.error(f"{MONITOR} logs")
    second = write(f"logs/2.{suffix}", day(2))
    assert shell.json(command)["counted"] == [str(Path(f"logs/2.{suffix}"))]
    first = write(f"logs/1.{suffix}", day(1))
    shell.run(command)
    assert_has_seen(cert, second, first)


def test_quiet_days_are_nothing_new(shell, cert):
    Path("quiet").mkdir()
    Path("quiet/_SUCCESS").touch()
    assert shell.json(f"{MONITOR} quiet")["examples"] == 0
    for number in (1, 2):
        write(f"logs/day={number}/0.csv", day(1)[:0])
    rows = write("logs/day=3/0.csv", day(3))
    shell.run(f"{MONITOR} quiet logs")
    shell.run(f"{MONITOR} quiet")
    shell.run(f"{MONITOR} logs")
    assert_has_seen(cert, rows)


def test_a_damaged_part_is_not_a_quiet_day(shell, cert):
    write("logs/day=1/0.csv", day(1))
    shell.run(f"{MONITOR} logs")
    Path("logs/day=1/1.csv").write_text("<Error>AccessDenied</Error>\n")
    assert "1.csv has only one line" in shell.error(f"{MONITOR} logs")


def test_the_files_of_the_calibration_are_passed_over(shell):
    write("logs/day=1/0.parquet", day(0, size=3000))
    shell.run("calibrate logs --loss fnr --max-risk 0.1 --out c.json")
    rows = write("logs/day=2/0.parquet", day(2))
    for answer in ("", "--count logs"):
        said = shell.run(f"{MONITOR} logs {answer}").stdout
        assert "Passed over 1 batch that the certificate was calibrated on" in said
    assert_has_seen(rb.load("c.json"), rows)


def test_the_files_of_a_large_calibration_are_passed_over(shell):
    for number in range(101):
        write(f"logs/{number}.csv", day(number, size=10))
    shell.run("calibrate logs --loss fnr --max-risk 0.1 --out c.json")
    write("logs/new.csv", day(200))
    result = shell.json(f"{MONITOR} logs")
    assert (len(rb.load("c.json").files), len(result["calibration"])) == (1, 101)
    assert result["examples"] == 300


def test_a_file_that_has_grown_since_the_calibration_is_asked_about(shell):
    rows = write("log.csv", day(0, size=3000))
    shell.run("calibrate log.csv --loss fnr --max-risk 0.1 --out c.json")
    write("log.csv", pd.concat([rows, day(1)]))
    assert "which was calibrated on" in shell.error(f"{MONITOR} log.csv")


def test_a_map_with_a_corrected_mask_is_asked_about(shell):
    for folder, arrays in zip(("maps", "masks"), rb.simulate.tumors(42, size=16), strict=True):
        for index, array in enumerate(arrays):
            path = Path("old" if index < 40 else "new", folder, f"{index}.npy")
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, array)
    shell.run("calibrate old/maps --labels old/masks --loss fnr --max-risk 0.3 --out c.json")
    assert len(shell.json(f"{MONITOR} old/maps --labels old/masks")["calibration"]) == 40
    assert shell.json(f"{MONITOR} new/maps --labels new/masks")["examples"] == 2
    shutil.move("new", "fixed")
    np.save("fixed/masks/41.npy", np.ones_like(np.load("fixed/masks/41.npy")))
    assert "with other labels" in shell.error(f"{MONITOR} fixed/maps --labels fixed/masks")


def test_a_damaged_part_leaves_the_others_to_be_counted_later(shell, cert):
    days = [write(f"logs/{number}.parquet", day(number)) for number in (1, 2)]
    whole = Path("logs/2.parquet").read_bytes()
    Path("logs/2.parquet").write_bytes(whole[:-20])
    assert "2.parquet" in shell.error(f"{MONITOR} logs")
    Path("logs/2.parquet").write_bytes(whole)
    shell.run(f"{MONITOR} logs")
    assert_has_seen(cert, *days)


def test_a_file_that_changes_while_it_is_read_is_not_counted(shell, cert, monkeypatch):
    update = rb.Monitor.update

    def update_while_writing(*args, **kwargs):
        write("a.csv", day(1, size=400))
        return update(*args, **kwargs)

    write("a.csv", day(1))
    monkeypatch.setattr(rb.Monitor, "update", update_while_writing)
    assert "changed while it was being read" in shell.error(f"{MONITOR} a.csv")
    assert not Path("m.json").exists()


def test_arrays_are_known_by_their_scores(shell, cert):
    frame = day(1)
    for name, values in {"s": frame.score, "y": frame.label, "other": ~frame.label}.items():
        np.save(name, values.values)
    assert [shell.json(f"{MONITOR} s.npy --labels y.npy")["added"] for _ in "12"] == [300, 0]
    assert "with other labels" in shell.error(f"{MONITOR} s.npy --labels other.npy")


def test_a_growing_folder_of_maps_counts_each_once(shell):
    rng = np.random.default_rng(0)
    masks = rng.random((100, 4, 4)) < 0.5
    maps = (rng.random(masks.shape) + masks) / 2
    rb.calibrate(maps, masks, loss="fnr", max_risk=0.2).save("c.json")
    for count in (3, 5):
        for folder, arrays in {"maps": maps, "masks": masks}.items():
            Path(folder).mkdir(exist_ok=True)
            for index in range(count):
                np.save(f"{folder}/{index}", arrays[index])
        assert shell.json(f"{MONITOR} maps --labels masks")["examples"] == count


def test_a_state_that_does_not_fit_is_refused_and_kept(shell, cert):
    write("a.csv", day(1))
    assert "m.json does not exist" in shell.error(MONITOR)
    assert shell.json(f"{MONITOR} a.csv --delta 0.01")["threshold"] == 100
    saved = Path("m.json").read_bytes()
    assert "started with --delta 0.01" in shell.error(f"{MONITOR} a.csv --delta 0.1")
    assert "also an input" in shell.error("monitor c.json a.csv --state c.json")
    calibrate(delta=0.05)
    assert "another certificate" in shell.error(f"{MONITOR} a.csv")
    assert Path("m.json").read_bytes() == saved
    Path("m.json").write_bytes(saved[:-9])
    assert "damaged" in shell.error(f"{MONITOR} a.csv")


def started(data, prelude=""):
    code = f"{prelude}\nimport runpy; runpy.run_module('riskbound', run_name='__main__')"
    command = [sys.executable, "-c", code, *MONITOR.split(), data]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def test_runs_at_once_count_each_batch_once(shell, cert):
    write("a.csv", day(1))
    write("b.csv", day(2, size=500))
    with FileLock("m.json.lock"):
        runs = [started(name) for name in ("a.csv", "b.csv", "a.csv")]
        for run in runs:
            assert "waiting for another run" in run.stderr.readline()
    for run in runs:
        run.communicate()
    assert [run.returncode for run in runs] == [0, 0, 0]
    assert rb.Monitor.load("m.json").examples == 800


STOP_AT = """
import os, pathlib, sys, time
def stop(*_):
    print("stopped", file=sys.stderr, flush=True)
    time.sleep(600)
replace = pathlib.Path.replace
{}
"""


@pytest.mark.parametrize(
    ("moment", "examples"),
    [
        ("os.fsync = stop", 300),
        ("pathlib.Path.replace = lambda *paths: stop(replace(*paths))", 600),
    ],
    ids=["while it writes", "just after"],
)
def test_a_kill_loses_nothing_and_counts_nothing_twice(shell, cert, moment, examples):
    days = [write("a.csv", day(1)), write("b.parquet", day(2))]
    shell.run(f"{MONITOR} a.csv")
    with started("b.parquet", STOP_AT.format(moment)) as run:
        line = run.stderr.readline()
        run.kill()
    assert line == "stopped\n"
    assert shell.json(MONITOR)["examples"] == examples
    shell.run(f"{MONITOR} b.parquet")
    assert_has_seen(cert, *days)


def test_a_log_that_is_sorted_by_its_label_gets_a_warning(shell, cert):
    for label, rows in day(1).groupby("label"):
        write(f"logs/label={int(label)}/0.parquet", rows[["score"]])
    assert "partitioned by its label" in shell.run(f"{MONITOR} logs").stderr


def test_a_log_too_large_to_load_gives_the_monitor_of_its_rows(shell, cert):
    days = [write(f"logs/{seed}.parquet", day(seed, size=700_000)) for seed in (1, 2)]
    days.append(write("logs/3.parquet", day(3, 1.0)))
    shell.run(f"{MONITOR} logs", 4)
    rows = pd.concat(days)
    missed = ~cert.predict(rows.score.values)
    expected = rb.Monitor(cert).update_losses(np.ma.array(missed, mask=~rows.label.values))
    assert rb.Monitor.load("m.json").watches == expected.watches


def test_a_monitor_of_format_1_carries_on(shell):
    shutil.copy(ROOT / "tests/released/files/v1-monitor-plain.json", "m.json")
    Path("c.json").write_text(json.dumps(json.loads(Path("m.json").read_text())["certificate"]))
    expected = rb.Monitor.load("m.json")
    scores = np.random.default_rng(0).random((50, expected.certificate.rule.schema.width))
    np.savez("day", scores=scores, labels=scores > 0.7)
    expected.update(scores, scores > 0.7)
    shell.run(f"{MONITOR} day.npz", 4 if expected.alarm else 0)
    assert rb.Monitor.load("m.json").watches == expected.watches
