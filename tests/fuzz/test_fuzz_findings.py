"""Inputs that once gave a traceback, or took minutes or gigabytes."""

import json

import numpy as np
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest

import riskbound as rb
from riskbound.cli.params import assign
from riskbound.io import FileData, read, read_trec
from riskbound.io.options import ReadOptions
from riskbound.io.reading import read_files

LONG = 300_000
"""Work that grows with the square of this would not end."""


def saved(path, text):
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    "label", ["9" * LONG + "x", "x" + " " * LONG + "y", "a " * LONG], ids=["digits", "gap", "words"]
)
def test_a_very_long_label_is_refused(label, tmp_path):
    table = saved(tmp_path / "t.csv", f'"a,b",dog,label\n0.1,0.9,dog\n0.3,0.7,{label}\n')
    with pytest.raises(rb.InputError, match=r"line 3.* is not a class"):
        read(table)


def test_a_header_with_thousands_of_digits_is_a_name(tmp_path):
    name = "p" + "9" * 5000
    data = read(saved(tmp_path / "t.csv", f"{name},p1,label\n0.1,0.9,p1\n0.8,0.2,{name}\n"))
    assert (data.classes, data.labels.tolist()) == ((name, "p1"), [1, 0])


def test_the_largest_scores_are_read_without_a_warning(tmp_path, recwarn):
    table = saved(tmp_path / "t.csv", "score,label\n1e308,1\n-1e308,0\n1e308,1\n")
    assert read(table).scores.tolist() == [1e308, -1e308, 1e308]
    assert list(recwarn) == []


def test_keys_that_are_ids_are_found_with_escapes_and_before_ordinary_lines(tmp_path):
    lines = [json.dumps({f"é{row}": 0.5}) for row in range(20_000)] + ['{"a": 0.5}'] * 9000
    with pytest.raises(rb.InputError, match="20,001 different keys"):
        read(saved(tmp_path / "t.jsonl", "\n".join(lines)))


def test_json_lines_whose_keys_are_ids_are_refused(tmp_path):
    lines = (json.dumps({"scores": {f"doc{row}": 0.5}, "label": 1}) for row in range(30_000))
    with pytest.raises(rb.InputError, match="30,002 different keys within 30,000 lines"):
        read(saved(tmp_path / "t.jsonl", "\n".join(lines)))


def test_json_lines_may_have_some_keys_of_their_own(tmp_path):
    lines = (json.dumps({"score": 0.5, "label": 1, f"note{row}": "x"}) for row in range(200))
    assert read(saved(tmp_path / "t.jsonl", "\n".join(lines))).scores.tolist() == [0.5] * 200


@pytest.mark.parametrize(
    ("cell", "problem"),
    [("B100000", "row 100000, column 'score': the cell is"), ("SF1048576", "reaches to SF1048576")],
)
def test_a_stray_cell_far_from_a_sheet_s_table_is_named(cell, problem, tmp_path):
    workbook = openpyxl.Workbook()
    for row in ["score", "label"], [0.9, 1], [0.2, 0]:
        workbook.active.append(row)
    workbook.active[cell] = 1
    workbook.active["XFD5"].number_format = "0.0"
    workbook.save(tmp_path / "t.xlsx")
    with pytest.raises(rb.InputError, match=problem):
        read(tmp_path / "t.xlsx")


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_the_text_that_polars_saves_can_be_skipped_and_listed(kind, tmp_path):
    columns = {"cat": [0.9, 0.5, 0.2], "dog": [0.1, 0.5, 0.8]}
    for labels, dtype in (["cat", None, "dog"], kind), ([["cat"], None, ["dog"]], pl.List(kind)):
        frame = pl.DataFrame(columns | {"label": pl.Series(labels, dtype=dtype)})
        frame.write_ipc(tmp_path / "t.arrow")
        assert read(tmp_path / "t.arrow", skip_unlabelled=True).labels.tolist() == [0, None, 1]


def test_a_long_table_may_start_with_a_part_in_which_no_class_is_true(tmp_path):
    rows = "".join(f"{at},cat,0.1,0\n{at},dog,0.2,0\n" for at in range(2000))
    saved(tmp_path / "0.csv", f"id,kind,score,label\n{rows}")
    saved(tmp_path / "1.csv", "id,kind,score,label\nb,cat,0.9,1\nb,dog,0.3,0\n")
    data = read_files(tmp_path, None, ReadOptions(class_column="kind"))
    assert data.labels.tolist() == [[False, False]] * 2000 + [[True, False]]


@pytest.mark.parametrize(
    ("labels", "problem"),
    [(pa.array([b"\xff"]).view(pa.string()), "damaged"), ([[b"\xff"]], "not lists of classes")],
    ids=["text", "lists of bytes"],
)
def test_parquet_labels_that_are_not_utf8_are_refused(labels, problem, tmp_path):
    table = pa.table({"cat": [0.9], "dog": [0.1], "label": labels})
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet")
    with pytest.raises(rb.InputError, match=problem):
        read(tmp_path / "t.parquet")


@pytest.mark.parametrize("note", ["[1]", '{"index_columns": 5}'])
def test_a_note_from_pandas_that_names_no_index_is_passed_over(note, tmp_path):
    table = pa.table({"score": [0.9, 0.1], "label": [1, 0]}, metadata={"pandas": note})
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet").scores.tolist() == [0.9, 0.1]


def test_an_arrow_file_that_claims_endless_blank_rows_is_refused(tmp_path):
    blank = pa.Array.from_buffers(pa.null(), 2**31 - 1, [None])
    batch = pa.record_batch({"score": blank, "label": blank})
    with pa.ipc.new_file(tmp_path / "t.arrow", batch.schema) as file:
        file.write(batch)
    with pytest.raises(rb.InputError, match="2,147,483,647 rows that hold nothing"):
        read(tmp_path / "t.arrow")


def test_a_very_long_quoted_document_in_qrels(tmp_path):
    name = "d" * LONG
    run = saved(tmp_path / "a.run", f'q1 Q0 {name}"s 1 0.5 bm25\n')
    qrels = saved(tmp_path / "qrels.tsv", f'query document score\nq1 "{name}""s" 1\n')
    assert read_trec(run, qrels).labels.tolist() == [True]


def made(maker, typed):
    return assign([maker], [typed])[0].make(FileData(np.eye(3), classes=("cat", "dog", "7")))


@pytest.mark.parametrize(
    ("maker", "typed", "problem"),
    [
        (rb.losses.ClassCost, "costs=" + "[" * 10_000, "starts like JSON"),
        (rb.losses.ClassCost, "costs=@" + "a" * 5000, "is not a file"),
        (rb.families.Raps, "penalty=" + "9" * 400, "too large"),
        (rb.families.Ancestor, "tree=3,3,3," + "9" * 400, "too large"),
        (rb.families.Ancestor, 'tree=["pet/cat", "pet/dog", 7]', "paths must be text"),
    ],
    ids=["nested", "long name", "huge", "huge parent", "mixed"],
)
def test_a_parameter_is_refused(maker, typed, problem):
    with pytest.raises(rb.InputError, match=problem):
        made(maker, typed)


def test_a_parameter_s_file_that_is_nested_too_deeply_is_refused(tmp_path):
    with pytest.raises(rb.InputError, match=r"cannot read .*costs\.json"):
        made(rb.losses.ClassCost, f"costs=@{saved(tmp_path / 'costs.json', '[' * 10_000)}")


def test_a_tree_s_path_may_look_like_a_number():
    family = made(rb.families.Ancestor, "tree=pet/cat,pet/dog,7")
    assert family.tree == rb.Tree.from_paths(["pet/cat", "pet/dog", "7"], "/")


@pytest.mark.parametrize(
    ("items", "problem"),
    [(["a" * 30_000, *[""] * 30_000], "padded to the longest"), ([["a"], ["b"]], "another type")],
    ids=["padded", "nested"],
)
def test_an_array_of_text_in_a_certificate_cannot_fill_the_memory(items, problem):
    document = rb.learn_then_test(np.zeros((100, 2)), ["a", "b"], max_risk=0.4).to_dict()
    document["candidates"]["values"] = {"array": ["str", [len(items)], items]}
    with pytest.raises(rb.CertificateError, match=problem):
        rb.Certificate.from_dict(document)


def test_an_infinity_that_could_not_be_saved_again_is_refused_on_loading():
    scores = np.linspace(0, 1, 100)
    calibrated = rb.calibrate(scores, scores > 0.2, loss="fnr", max_risk=0.4).to_dict()
    calibrated["scale"]["high"] = "-inf"
    selected = rb.learn_then_test(np.zeros((100, 2)), ["a", "b"], max_risk=0.4).to_dict()
    selected["candidates"]["risks"][0][0] = "inf"
    for document, field in (calibrated, "scale.high"), (selected, "candidates.risks.0.0"):
        with pytest.raises(rb.CertificateError, match=f"{field} must be int or float"):
            rb.Certificate.from_dict(document)
