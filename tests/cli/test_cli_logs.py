"""Logs in parts and in blocks. The oracle is the library on arrays, or the rows in one file."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import riskbound as rb
from riskbound.io import delimited, json_lines, logs, opening, spill, typed_files, witnesses

pytestmark = pytest.mark.slow

CALIBRATE = "calibrate --loss miscoverage --max-risk 0.2"
CLASSES = ["cat", "dog", "bird"]


@pytest.fixture(params=["whole", "in blocks"])
def log(request, frame, monkeypatch):
    if request.param == "in blocks":
        monkeypatch.setattr(opening, "STREAMED_FROM_BYTES", 0)
        monkeypatch.setattr(typed_files, "BLOCK_CELLS", 500)
        monkeypatch.setattr(delimited, "CHUNK_BYTES", 6000)
        monkeypatch.setattr(json_lines, "_CHUNK_BYTES", 9000)
        monkeypatch.setattr(witnesses, "FIRST_ROWS", 20)
        monkeypatch.setattr(spill, "IN_MEMORY_BYTES", 1000)
    return frame.assign(request_id=[f"r{row:04}" for row in range(len(frame))])


def save(frame, name):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    frame = frame.reset_index(drop=True)
    if ".json" in name:
        text = "".join(json.dumps(row) + "\n" for row in frame.to_dict("records")).encode()
        path.write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    elif ".csv" in name or ".tsv" in name:
        frame.to_csv(path, sep="\t" if ".tsv" in name else ",", index=False)
    elif name.endswith(".parquet"):
        pq.write_table(pa.Table.from_pandas(frame), path, write_page_checksum=True)
    else:
        frame.to_feather(path)


def in_parts(frame, suffix, change=lambda last: last):
    save(frame[:200], f"logs/day=1/part-0{suffix}")
    save(frame[200:400][frame.columns[::-1]], f"logs/day=2/part-2{suffix}")
    save(change(frame[400:].copy()), f"logs/day=2/part-10{suffix}")


def with_cell(column, value, row=150):
    def change(part):
        cells = part[column].tolist()
        cells[row] = value
        return part.assign(**{column: cells})

    return change


def expected(frame, **more):
    scores, labels = frame[CLASSES].to_numpy(), frame.label.to_numpy()
    return rb.calibrate(scores, labels, classes=CLASSES, loss="miscoverage", max_risk=0.2, **more)


@pytest.mark.parametrize(
    "suffix", [".parquet", ".csv", ".csv.gz", ".tsv.gz", ".jsonl", ".json.gz", ".feather"]
)
@pytest.mark.filterwarnings("ignore:.*it has no bytes")
def test_a_folder_gives_what_its_rows_give(shell, log, suffix):
    in_parts(log, suffix)
    save(log[:0], f"logs/day=3/part-0{suffix}")
    for marker in "_SUCCESS", "day=1/.part-0.crc", "_metadata", f"day=3/part-1{suffix}":
        Path("logs", marker).touch()
    save(log, f"logs/_temporary/part-0{suffix}")
    certificate, found = expected(log), shell.json(f"{CALIBRATE} logs --out c.json")
    assert (found["lam"], found["n"]) == (certificate.lam, 600)
    risk = certificate.evaluate(log[CLASSES], log.label).risk
    assert shell.json("evaluate c.json logs")["risk"] == pytest.approx(risk)
    shell.run("predict c.json logs --out sets.parquet")
    sets = pd.read_parquet("sets.parquet")
    assert sets.request_id.tolist() == log.request_id.tolist()
    np.testing.assert_array_equal(sets[CLASSES], certificate.predict(log[CLASSES]))


@pytest.mark.parametrize(
    "given", ["'logs/*/*.csv'", "'logs/**'", "logs/day=1 logs/_SUCCESS 'logs/day=2/part-*'"]
)
def test_globs_and_several_paths(shell, log, given):
    in_parts(log, ".csv")
    Path("logs/_SUCCESS").touch()
    assert shell.json(f"{CALIBRATE} {given}")["lam"] == expected(log).lam


def test_what_would_give_wrong_rows_is_refused(shell, log):
    in_parts(log, ".parquet")
    assert "given twice" in shell.error(f"{CALIBRATE} logs logs/day=1")
    assert "no file matches" in shell.error(f"{CALIBRATE} 'logs/*.csv'")
    assert "among the inputs" in shell.error(f"{CALIBRATE} logs --out logs/day=1/c.json")
    Path("logs/day=2/000000_0").write_text("?")
    assert "000000_0 is not a table" in shell.error(f"{CALIBRATE} logs")
    Path("logs/_delta_log").mkdir()
    assert "Delta Lake" in shell.error(f"{CALIBRATE} logs")


def test_partition_keys_are_groups_and_units(shell, log):
    log = log.assign(site=np.tile(["007", "a/b"], 300), ward=np.arange(600) // 20)
    log.to_parquet("sites", partition_cols=["site"])
    found = shell.json(f"{CALIBRATE} sites --group-column site --out c.json")
    assert found["lams"] == dict(expected(log, groups=log.site).lams)
    assert set(shell.json("evaluate c.json sites --group-column site")["groups"]) == {"007", "a/b"}
    log.drop(columns="site").to_parquet("wards", partition_cols=["ward"])
    found = shell.json(f"{CALIBRATE} wards --unit-column ward")
    assert (found["lam"], found["n"]) == (expected(log, units=log.ward).lam, 30)


def test_a_log_that_is_partitioned_by_its_label(shell, log):
    log.rename(columns={name: f"p_{name}" for name in CLASSES}).to_parquet(
        "logs", partition_cols=["label"]
    )
    assert shell.json(f"{CALIBRATE} logs")["lam"] == expected(log).lam


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_several_labels_that_show_only_late(shell, log, suffix):
    labels = [[name] for name in log.label[:-2]] + [["cat", "dog"], []]
    mask = np.array([[name in row for name in CLASSES] for row in labels])
    in_parts(log.assign(label=labels), suffix)
    certificate = rb.calibrate(log[CLASSES].to_numpy(), mask, loss="fnr", max_risk=0.2)
    found = shell.json("calibrate logs --loss fnr --max-risk 0.2")
    assert (found["lam"], found["n"]) == (certificate.lam, certificate.n)


def test_unlabelled_rows_are_left_out_even_at_the_start(shell, log):
    log.loc[:249, "label"] = None
    in_parts(log, ".parquet")
    found = shell.json(f"{CALIBRATE} logs --skip-unlabelled")
    assert (found["lam"], found["n"]) == (expected(log[250:]).lam, 350)


@pytest.mark.parametrize(
    ("suffix", "change", "words"),
    [
        (".csv", with_cell("dog", "high"), "line 152, column 'dog'"),
        (".csv.gz", with_cell("request_id", "r0003"), "the id 'r0003' repeats"),
        (".parquet", with_cell("label", None), "row 151, column 'label'"),
        (".parquet", with_cell("label", "fish"), "row 151, column 'label'"),
        (".parquet", lambda part: part.drop(columns="dog"), "has no column 'dog'"),
        (".parquet", lambda part: part.assign(dog="x"), "column 'dog'"),
        (".jsonl", with_cell("label", ["cat"]), "line 151: 'label' is a list"),
        (".jsonl", with_cell("dog", "x"), "line 151: 'dog' is text"),
        (".jsonl", with_cell("dog", np.nan), " 151"),
    ],
)
def test_errors_name_the_part_and_the_row(shell, log, suffix, change, words):
    in_parts(log, suffix, change)
    message = shell.error(f"{CALIBRATE} logs --classes cat,dog,bird")
    assert f"part-10{suffix}" in message
    assert words in message


def test_a_column_of_some_parts_matters_unless_the_scores_are_named(shell, log):
    in_parts(log, ".parquet", lambda part: part.assign(fish=0.1))
    assert "has no column 'fish'" in shell.error(f"{CALIBRATE} logs")
    assert shell.json(f"{CALIBRATE} logs --classes cat,dog,bird")["lam"] == expected(log).lam


@pytest.mark.parametrize("suffix", [".parquet", ".csv.gz", ".jsonl", ".feather"])
def test_a_truncated_part_is_an_error(shell, log, suffix):
    in_parts(log, suffix)
    part = Path(f"logs/day=2/part-10{suffix}")
    part.write_bytes(part.read_bytes()[:-30])
    assert part.name in shell.error(f"{CALIBRATE} logs")


def test_a_flipped_bit_in_a_late_page_is_an_error(shell, log):
    in_parts(log, ".parquet")
    part = Path("logs/day=2/part-10.parquet")
    content = bytearray(part.read_bytes())
    content[500] ^= 1
    part.write_bytes(content)
    assert "part-10.parquet: it is truncated, damaged" in shell.error(f"{CALIBRATE} logs")


def test_a_row_of_totals_ends_a_part_in_the_middle(shell, log):
    log = log.drop(columns="request_id")
    save(pd.concat([log[:300], log[:300][CLASSES].sum().to_frame().T]), "logs/a.csv")
    save(log[300:], "logs/b.csv")
    assert "a.csv, line 302" in shell.error("calibrate logs --loss fnr --max-risk 0.2")


def test_line_breaks_in_a_late_cell(shell, log):
    save(with_cell("note", "two\nlines", 500)(log.assign(note="fine")), "log.csv")
    found = shell.json(f"{CALIBRATE} log.csv")
    assert (found["lam"], found["n"]) == (expected(log).lam, 600)


def test_json_keeps_dates_as_text_and_opens_objects(shell, log):
    nested = pd.DataFrame({"p": log[CLASSES].to_dict("records"), "label": log.label})
    save(nested.assign(day="2024-05-01"), "log.jsonl")
    found = shell.json(f"{CALIBRATE} log.jsonl --group-column day")
    assert found["lams"] == {"2024-05-01": expected(log).lam}


def test_a_long_table_in_parts(shell, log):
    long = log.melt(["request_id", "label"], CLASSES, "animal", "score").sort_values("request_id")
    save(long[:1000], "logs/a.parquet")
    save(long[1000:], "logs/b.parquet")
    found = shell.json(f"{CALIBRATE} logs --class-column animal --out c.json")
    assert (found["lam"], found["n"]) == (expected(log).lam, 600)
    shell.run("predict c.json logs --class-column animal --out sets.csv")
    sets = pd.read_csv("sets.csv")
    assert sets.request_id.tolist() == log.request_id.tolist()
    np.testing.assert_array_equal(sets[CLASSES], expected(log).predict(log[CLASSES]))


def test_workbooks_as_parts(shell, log):
    log = log.round(6)
    log[:300].to_excel("a.xlsx", index=False)
    log[300:].to_excel("b.xlsx", index=False)
    assert shell.json(f"{CALIBRATE} a.xlsx b.xlsx")["lam"] == expected(log).lam


@pytest.mark.parametrize("has_pandas", [True, False])
def test_times_in_nanoseconds(shell, frame, has_pandas):
    if not has_pandas:
        Path("pandas.py").write_text("raise ModuleNotFoundError(name='pandas')")
    times = pa.array(np.arange(600) + 1_700_000_000_123_456_789, pa.timestamp("ns"))
    pq.write_table(pa.table({**frame.to_dict("list"), "at": times}), "log.parquet")
    command = [sys.executable, "-m", "riskbound", *CALIBRATE.split(), "log.parquet", "--json"]
    result = subprocess.run(command, capture_output=True, check=True)
    assert json.loads(result.stdout)["lam"] == expected(frame).lam


def test_a_cluster_reads_the_parts(shell, frame):
    from distributed import LocalCluster

    frame = frame.assign(id=np.arange(600))
    in_parts(frame, ".parquet")
    certificate = expected(frame, groups=np.repeat(["1", "2", "2"], 200))
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **settings) as cluster:
        given = f"logs --group-column day --scheduler {cluster.scheduler_address}"
        assert shell.json(f"{CALIBRATE} {given} --out c.json")["lams"] == dict(certificate.lams)
        assert shell.json(f"evaluate c.json {given}")["n"] == 600
        shell.run(f"predict c.json {given} --out sets.csv")
        assert cluster.workers[0].state.executed_count
        in_parts(frame, ".parquet", with_cell("id", 0))
        assert "part-10.parquet, row 151" in shell.error(f"{CALIBRATE} {given}")
    sets = certificate.predict(frame[CLASSES], np.repeat(["1", "2", "2"], 200))
    np.testing.assert_array_equal(pd.read_csv("sets.csv")[CLASSES], sets)


@pytest.mark.parametrize("pattern", ["*", "*/*"])
def test_a_shell_s_expansion_leaves_out_the_scratch_folder(shell, frame, pattern):
    in_parts(frame, ".parquet")
    save(frame, "logs/_temporary/0/part-0.parquet")
    Path("logs/_SUCCESS").touch()
    expanded = " ".join(path.as_posix() for path in sorted(Path("logs").glob(pattern)))
    assert shell.json(f"{CALIBRATE} {expanded}")["n"] == 600


def test_a_table_that_is_named_like_scratch_is_read_only_by_itself(shell, frame):
    save(frame, "_old/a.csv")
    save(frame, "new/a.csv")
    assert shell.json(f"{CALIBRATE} _old")["n"] == 600
    assert "_old is named as a job's scratch" in shell.error(f"{CALIBRATE} _old new")


@pytest.mark.parametrize("given", [".", "'logs/day=*'", "logs/_delta_log logs/day=1 logs/day=2"])
def test_a_delta_table_is_refused_from_above_and_from_within(shell, frame, given):
    in_parts(frame, ".parquet")
    Path("logs/_delta_log").mkdir()
    assert "logs is a Delta Lake table" in shell.error(f"{CALIBRATE} {given}")


def test_false_is_written_in_one_way_throughout(shell, log):
    command = "calibrate logs --loss fnr --max-risk 0.2"
    binary = pd.DataFrame({"score": log.cat, "label": np.repeat([1, 0, -1], 200)})
    in_parts(binary, ".parquet")
    assert "row 1, column 'label': '-1' is not a binary label" in shell.error(command)
    in_parts(binary.replace({"label": {0: -1}}), ".parquet")
    certificate = rb.calibrate(binary.score, binary.label == 1, loss="fnr", max_risk=0.2)
    assert shell.json(command)["lam"] == certificate.lam


@pytest.mark.filterwarnings("ignore:.*look alike")
def test_groups_are_booleans_only_if_all_of_them_are(shell, log):
    in_parts(log.assign(kind=np.repeat(["True", "true", "other"], 200)), ".parquet")
    found = shell.json(f"{CALIBRATE} logs --group-column kind")
    assert set(found["lams"]) == {"True", "true", "other"}


def test_a_repeated_id_is_found_in_one_pass(shell, log, monkeypatch):
    save(log[:300], "logs/a.parquet")
    save(with_cell("request_id", "r0003")(log[300:]), "logs/b.parquet")
    opened, read = [], logs.Columns.read

    def recorded(self, part, *columns, whole):
        opened.append(part.path.name)
        return read(self, part, *columns, whole=whole)

    monkeypatch.setattr(logs.Columns, "read", recorded)
    assert "'r0003' repeats" in shell.error(f"{CALIBRATE} logs")
    assert opened.count("b.parquet") == 1


@pytest.mark.parametrize("line", ["<Error><Code>AccessDenied</Code></Error>", "cat,dog,bird,la"])
def test_a_lone_line_is_skipped_only_if_it_is_blank_or_the_header(shell, frame, line):
    save(frame, "logs/b.csv")
    for harmless in "\n", '""\n', "label;bird;dog;cat\n":
        Path("logs/a.csv").write_text(harmless)
        assert shell.json(f"{CALIBRATE} logs")["n"] == 600
    Path("logs/a.csv").write_text(line)
    assert "a.csv has only one line" in shell.error(f"{CALIBRATE} logs")


def test_only_an_unnamed_index_may_be_missing_from_some_parts(shell, frame):
    save(frame[:300], "logs/a.parquet")
    indexed = frame[300:].set_axis(np.arange(300) // 5)
    indexed.to_parquet("logs/b.parquet")
    assert shell.json(f"{CALIBRATE} logs")["n"] == 600
    indexed.rename_axis("patient_id").to_parquet("logs/b.parquet")
    assert "a.parquet has no column 'patient_id'" in shell.error(f"{CALIBRATE} logs")


def test_json_ids_keep_every_digit_or_are_refused(shell, log):
    save(log, "log.csv")
    shell.run(f"{CALIBRATE} log.csv --out c.json")
    large = [2**63 - 300 + row for row in range(600)]
    save(log.assign(request_id=large), "log.jsonl")
    assert "Put every id in quotes" in shell.error("predict c.json log.jsonl --out sets.csv")
    for exact in list(map(str, large)), [each - 300 for each in large]:
        save(log.assign(request_id=exact), "log.jsonl")
        shell.run("predict c.json log.jsonl --out sets.csv")
        assert pd.read_csv("sets.csv", dtype=str).request_id.tolist() == list(map(str, exact))


def test_a_row_that_lacks_an_extra_is_not_to_be_removed(shell):
    Path("log.csv").write_text("score,label,cost\n0.5,1,2.5\n-inf,1,\n")
    message = shell.error("calibrate log.csv --loss fnr --max-risk 0.2 --extra-column cost")
    assert "line 3, column 'cost'" in message
    assert "any finite value will do" in message
    assert "or remove the row" not in message


@pytest.mark.parametrize("note", ["index.tsv", "z.tsv"])
def test_a_table_beside_score_maps_is_a_note(shell, note):
    rng = np.random.default_rng(0)
    for folder in "maps", "masks":
        Path(folder).mkdir()
    for at, scores in enumerate(rng.random((30, 4, 4))):
        np.save(f"maps/m{at}.npy", scores)
        np.save(f"masks/m{at}.npy", scores > 0.2)
        Path(f"maps/m{at}.csv").write_text("a,b\n1,2\n")
    Path("maps", note).write_text("a\tb\n1\t2\n")
    assert shell.json("calibrate --scores maps --labels masks --loss fnr --max-risk 0.3")["n"] == 30


@pytest.mark.parametrize("picture", ["a.png", "plot.png"])
def test_a_picture_among_the_parts_is_named(shell, frame, picture):
    save(frame, "logs/b.csv")
    Path("logs", picture).write_text("?")
    assert picture in shell.error(f"{CALIBRATE} logs")
    save(frame, "logs/c.csv")
    assert f"{picture} is not a table" in shell.error(f"{CALIBRATE} logs")


def test_an_unfinished_job_has_no_parts(shell, frame):
    save(frame, "logs/_temporary/0/part-0.parquet")
    assert "no finished part" in shell.error(f"{CALIBRATE} logs/_temporary")


@pytest.mark.parametrize("name", ["data_{}.json", "0{}.part"])
def test_the_names_that_duckdb_and_dask_give_their_parts(shell, log, name):
    Path("parts").mkdir()
    for number, rows in enumerate([log[:100], log[100:]]):
        is_json = name.endswith(".json")
        text = rows.to_json(orient="records", lines=True) if is_json else rows.to_csv()
        Path("parts", name.format(number)).write_text(text)
    save(log, "whole.csv")
    expected = shell.json(f"{CALIBRATE} whole.csv")["lam"]
    assert shell.json(f"{CALIBRATE} parts")["lam"] == pytest.approx(expected)


def test_every_command_takes_the_units_of_a_log(shell, log):
    rows = log.drop(columns="request_id").assign(ward=[f"w{row % 70}" for row in range(len(log))])
    save(rows[:120], "wards/0.parquet")
    save(rows[120:], "wards/1.parquet")
    given = {"outputs": rows[CLASSES], "labels": rows.label, "units": rows.ward}
    cert = rb.calibrate(**given, loss="miscoverage", max_risk=0.2)
    by_ward = "wards --unit-column ward"
    target = "--loss miscoverage --max-risk 0.2"
    assert shell.json(f"{CALIBRATE} {by_ward} --out c.json --plot c.png")["lam"] == cert.lam
    risk = cert.evaluate(**given).risk
    assert shell.json(f"evaluate c.json {by_ward}")["risk"] == pytest.approx(risk)
    shell.run(f"predict c.json {by_ward} --out sets.csv")
    assert pd.read_csv("sets.csv").ward.tolist() == rows.ward.tolist()
    shell.run(f"report c.json {by_ward} --out page.html")
    assert shell.json(f"{CALIBRATE} {by_ward} --family learned --plot c.png")["n"] == 56
    assert shell.json(f"audit {by_ward} {target} --trials 3")["mean_risk"] < 0.3
    cert.save("python.json")
    assert shell.json(f"monitor python.json {by_ward} --state s.json")["examples"] == 70


def test_the_rows_of_a_log_make_lists(shell, log):
    scores, labels, queries = log.cat, log.label == "cat", np.arange(len(log)) % 50
    save(pd.DataFrame({"score": scores, "label": labels, "query": queries}), "run.parquet")
    cert = rb.calibrate(scores, labels, units=queries, loss="fnr", max_risk=0.3, family="top-k")
    line = "calibrate run.parquet --unit-column query --loss fnr --max-risk 0.3 --family top-k"
    assert shell.json(f"{line} --out c.json")["lam"] == cert.lam
    shell.run("predict c.json run.parquet --unit-column query --out sets.npy")
    assert np.array_equal(np.load("sets.npy"), cert.predict(scores, units=queries))


def test_the_header_of_the_groups_is_recorded_as_the_log_spells_it(shell, log):
    in_parts(log.assign(Region=["eu", "us"] * 300), ".parquet")
    shell.run(f"{CALIBRATE} logs --group-column region --out c.json")
    assert rb.load("c.json").to_dict()["headers"]["group"] == "Region"
