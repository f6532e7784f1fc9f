"""Drawn tables, written by other libraries, come back exactly. So does what `predict` writes."""

import csv
import gzip
import json
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from typer.testing import CliRunner

import riskbound as rb
from riskbound.cli import app
from riskbound.io import opening, read, write_sets
from riskbound.io.indexed import with_indices
from riskbound.io.options import ReadOptions
from riskbound.io.reading import read_files

# Writers. Each takes an Arrow table, and none shares code with riskbound's readers of text.


def with_csv(table, path):
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "wt", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if ".tsv" in path.suffixes else ",")
        writer.writerows([table.column_names, *(row.values() for row in table.to_pylist())])


def with_json(table, path):
    lines = "".join(f"{json.dumps(row)}\n" for row in table.to_pylist()).encode()
    path.write_bytes(gzip.compress(lines) if path.suffix == ".gz" else lines)


def with_pandas(table, path):
    frame = table.to_pandas()
    match path.suffix:
        case ".csv":
            frame.to_csv(path, index=False)
        case ".parquet":
            frame.to_parquet(path)
        case ".xlsx":
            frame.to_excel(path, index=False)


def with_polars(table, path):
    frame = pl.from_arrow(table)
    methods = {".csv": "csv", ".jsonl": "ndjson", ".parquet": "parquet", ".arrow": "ipc"}
    getattr(frame, f"write_{methods[path.suffix]}")(path)


def with_pyarrow(table, path):
    writers = {".csv": pyarrow.csv.write_csv, ".feather": pyarrow.feather.write_feather}
    writers[path.suffix](table, path)


WRITERS = [
    *((with_csv, suffix) for suffix in (".csv", ".tsv", ".csv.gz")),
    *((with_json, suffix) for suffix in (".jsonl", ".jsonl.gz")),
    *((with_pandas, suffix) for suffix in (".csv", ".parquet", ".xlsx")),
    *((with_polars, suffix) for suffix in (".csv", ".jsonl", ".parquet", ".arrow")),
    *((with_pyarrow, suffix) for suffix in (".csv", ".feather")),
]
TYPED = (".parquet", ".arrow", ".feather")
WITH_LISTS = (*TYPED, ".jsonl", ".jsonl.gz")

# Drawn tables

# A name starts and ends with a letter, as readers drop the spaces and quotes round a cell.
LETTERS = st.sampled_from("abzéж猫")
NAMES = st.builds("{}{}{}".format, LETTERS, st.text("ab é'\",;|.-/()[]1", max_size=4), LETTERS)
KEYS = NAMES | st.sampled_from(["007", "7", "1.0", "1e3", "true", "2024-05-01", str(2**64), "a\nb"])


class Examples(NamedTuple):
    classes: list
    scores: np.ndarray
    truth: np.ndarray
    """A mask. Where the labels are single classes, each row has one that is true."""
    sides: dict


def float_arrays(draw, shape, suffix):
    dtype = np.dtype(draw(st.sampled_from(["float32", "float64"])))
    limits = np.finfo(dtype)
    extremes = [limits.max, limits.min, limits.tiny, limits.smallest_subnormal, 1 - limits.epsneg]
    finite = st.floats(allow_nan=False, allow_infinity=False, width=8 * dtype.itemsize)
    values = draw(arrays(dtype, shape, elements=finite | st.sampled_from(extremes)))
    if suffix == ".xlsx":
        # openpyxl writes 16 digits, and a float64 can need 17.
        rounded = [float(f"{value:.15g}") for value in (values / 2).ravel().tolist()]
        return np.reshape(rounded, shape).astype(dtype)
    return values


def draw_examples(draw, suffix, *, one_class):
    classes = draw(
        st.lists(NAMES, min_size=3, max_size=4, unique_by=lambda name: name.replace(" ", ""))
    )
    rows = draw(st.integers(2, 6))

    def column(cells, **options):
        return draw(st.lists(cells, min_size=rows, max_size=rows, **options))

    truth = np.eye(len(classes), dtype=bool)[column(st.integers(0, len(classes) - 1))]
    if not one_class:
        truth = draw(arrays(bool, truth.shape))
        # This row shows that a row can have several classes, and that it need not have all.
        truth[-1, :3] = True, True, False
    sides = {
        "key": column(KEYS, unique=True),
        "site": column(st.sampled_from(["north", "süd, 2", 'the "west"', "007"])),
        # Units that are all booleans come back in one spelling, which need not be the file's.
        "patient": column(KEYS.filter(lambda key: key != "true")),
        "weight": column(st.integers(0, 4000).map(lambda eighths: eighths / 8)),
    }
    return Examples(classes, float_arrays(draw, truth.shape, suffix), truth, sides)


def label_cells(examples, form, suffix):
    names = [np.compress(row, examples.classes).tolist() for row in examples.truth]
    indices = [np.flatnonzero(row).tolist() for row in examples.truth]
    if form in ("name", "index"):
        return [row[0] for row in (names if form == "name" else indices)]
    if form == "joined names":
        return [";".join(row) for row in names]
    lists = {"names": names, "indices": indices, "mask": examples.truth.astype(int).tolist()}[form]
    if suffix in WITH_LISTS:
        return lists
    # Python prints a name that has both kinds of quotation mark with a backslash, which stays.
    assume("\\" not in str(lists))
    return list(map(str, lists))


def written(draw, table, write, suffix, folder):
    """One file, or a folder of parts whose columns are each in an order of their own."""
    cuts = sorted(draw(st.sets(st.integers(1, len(table) - 1), max_size=2)))
    if not cuts:
        write(table, folder / f"table{suffix}")
        return folder / f"table{suffix}"
    for number, (start, end) in enumerate(zip([0, *cuts], [*cuts, len(table)], strict=True)):
        order = draw(st.permutations(table.column_names)) if number else table.column_names
        write(table.slice(start, end - start).select(order), folder / f"part-{number}{suffix}")
    return folder


def read_back(draw, path, **options):
    """As the command line reads it: whole, or a block at a time."""
    options = ReadOptions(
        id_column="key",
        group_column="site",
        unit_column="patient",
        weight_column="weight",
        streams=draw(st.booleans()),
        **options,
    )
    with mock.patch.object(opening, "STREAMED_FROM_BYTES", 0):
        return with_indices(read_files(path, None, options), ignore=None)


def assert_same_floats(found, expected, suffix):
    found = np.asarray(found)
    if suffix in TYPED:
        assert found.dtype == expected.dtype
    # Text has no types, and holds just enough digits to give back a float32.
    np.testing.assert_array_equal(found.astype(expected.dtype), expected)


def assert_same_examples(data, examples, suffix):
    assert list(data.classes) == examples.classes
    assert_same_floats(data.scores, examples.scores, suffix)
    labels = np.asarray(data.labels)
    mask = labels if labels.ndim == 2 else np.eye(len(examples.classes), dtype=bool)[labels]
    np.testing.assert_array_equal(mask, examples.truth)
    found = {"key": data.ids, "site": data.groups, "patient": data.units, "weight": data.weights}
    assert {name: np.asarray(cells).tolist() for name, cells in found.items()} == examples.sides


@pytest.mark.parametrize("form", ["name", "index", "names", "joined names", "indices", "mask"])
@settings(max_examples=25)
@given(st.sampled_from(WRITERS), st.data())
def test_a_wide_table(form, writer, data):
    write, suffix = writer
    examples = draw_examples(data.draw, suffix, one_class=form in ("name", "index"))
    scores = dict(zip(examples.classes, examples.scores.T, strict=True))
    table = pa.table(examples.sides | scores | {"label": label_cells(examples, form, suffix)})
    with tempfile.TemporaryDirectory() as folder:
        path = written(data.draw, table, write, suffix, Path(folder))
        found = read_back(data.draw, path, classes=tuple(examples.classes))
        assert_same_examples(found, examples, suffix)


@given(st.sampled_from(WRITERS), st.booleans(), st.data())
def test_a_long_table(writer, one_class, data):
    write, suffix = writer
    examples = draw_examples(data.draw, suffix, one_class=one_class)
    rows, width = examples.scores.shape
    names = np.repeat(label_cells(examples, "name", suffix), width) if one_class else None
    table = pa.table(
        {name: np.repeat(cells, width) for name, cells in examples.sides.items()}
        | {"kind": examples.classes * rows, "score": examples.scores.ravel()}
        | {"label": names if one_class else examples.truth.ravel()}
    )
    if data.draw(st.booleans()):
        table = table.take(np.arange(rows * width).reshape(rows, width).T.ravel())
    with tempfile.TemporaryDirectory() as folder:
        path = written(data.draw, table, write, suffix, Path(folder))
        options = {"classes": tuple(examples.classes), "score_columns": ("score",)}
        found = read_back(data.draw, path, class_column="kind", **options)
        assert_same_examples(found, examples, suffix)


@given(st.sampled_from(WRITERS), st.data())
def test_with_no_options_the_scores_are_the_right_ones_or_the_user_is_asked(writer, data):
    write, suffix = writer
    examples = draw_examples(data.draw, suffix, one_class=True)
    scores = dict(zip(examples.classes, examples.scores.T, strict=True))
    table = pa.table(scores | {"label": label_cells(examples, "name", suffix)})
    with tempfile.TemporaryDirectory() as folder:
        path = written(data.draw, table, write, suffix, Path(folder))
        try:
            found, refusal = read(path), None
        except rb.InputError as error:
            found, refusal = None, str(error)
    if refusal is None:
        assert list(found.classes) == examples.classes
        assert_same_floats(found.scores, examples.scores, suffix)
        assert found.labels.tolist() == examples.truth.argmax(axis=1).tolist()
    else:
        assert not examples.truth.any(axis=0).all(), refusal
        assert "--score-column" in refusal


@given(st.sampled_from(WRITERS), st.data())
def test_predictions_and_real_labels(writer, data):
    write, suffix = writer
    values = float_arrays(data.draw, (2, data.draw(st.integers(2, 6))), suffix)
    table = pa.table({"prediction": values[0], "label": values[1]})
    with tempfile.TemporaryDirectory() as folder:
        path = written(data.draw, table, write, suffix, Path(folder))
        found = read(path, label_kind="number", score_columns=["prediction"])
    assert_same_floats([found.scores, found.labels], values, suffix)


# What riskbound writes


def rows_in(path):
    """The header and the rows, read without Arrow."""
    if path.suffix == ".parquet":
        frame = pl.read_parquet(path)
        return frame.columns, list(map(list, frame.rows()))
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ",")
    return header, rows


OUTPUTS = st.sampled_from([".csv", ".tsv", ".parquet"])


@settings(max_examples=20)
@given(OUTPUTS, st.data())
def test_the_sets_that_predict_writes(suffix, data):
    examples = draw_examples(data.draw, ".parquet", one_class=True)
    classes, ids = examples.classes, examples.sides["key"]
    rng = np.random.default_rng(0)
    known, scores = rng.random((50, len(classes))), rng.random(examples.scores.shape)
    certificate = rb.calibrate(known, known > 0.5, loss="fnr", max_risk=0.3, classes=classes)
    with tempfile.TemporaryDirectory() as name:
        saved, new, out = (Path(name, each) for each in ("c.json", "new.csv", f"sets{suffix}"))
        certificate.save(saved)
        with_csv(pa.table({"id": ids, **dict(zip(classes, scores.T, strict=True))}), new)
        result = CliRunner().invoke(app, ["predict", str(saved), str(new), "--out", str(out)])
        assert result.exit_code == 0, result.output
        header, rows = rows_in(out)
    assert header == ["id", *classes]
    assert [row[0] for row in rows] == ids
    assert [list(map(int, row[1:])) for row in rows] == (scores >= -certificate.lam).tolist()


@given(OUTPUTS, st.data())
def test_intervals_are_written_to_the_last_bit(suffix, data):
    ends = np.vstack([float_arrays(data.draw, (4, 2), suffix), [[-np.inf, np.inf]]])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"sets{suffix}")
        write_sets(path, [ends[:2], ends[2:]], count=len(ends))
        header, rows = rows_in(path)
    assert header == ["lower", "upper"]
    assert [list(map(float, row)) for row in rows] == ends.tolist()
