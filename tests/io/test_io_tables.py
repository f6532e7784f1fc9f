import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from riskbound.errors import InputError
from riskbound.io import read
from riskbound.io.options import ReadOptions
from riskbound.io.reading import read_files

CLEAN = "cat,dog,label\n0.25,0.75,dog\n0.5,0.125,cat\n0.875,0.5,cat\n"
SCORES = [[0.25, 0.75], [0.5, 0.125], [0.875, 0.5]]
LINES = CLEAN.splitlines()


@pytest.fixture
def table(tmp_path):
    def write_and_read(text, name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(path, **options)

    return write_and_read


def with_column(*cells):
    return "".join(f"{cell},{line}\n" for cell, line in zip(cells, LINES, strict=True))


def with_labels(*cells, header="a,b,c"):
    return f"{header},label\n" + "".join(f'0.2,0.3,0.5,"{cell}"\n' for cell in cells)


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"0\.(\d+)", r'"0,\1"', CLEAN),
    "sep line": "\ufeffsep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n"),
    "rows of separators": CLEAN.replace("\n", "\n,,\n"),
    "other rows of separators": CLEAN + ",,,,\n  \n",
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "trailing separator in rows": CLEAN.replace("dog\n", "dog,\n").replace("cat\n", "cat,\n"),
    "trailing separator in header": CLEAN.replace("label", "label,"),
    "title": "Model scores\n\n" + CLEAN,
    "padded title": "Model scores,,\nMarch,2024,\n,,\n" + CLEAN,
    "title with a comma": "Scores, final\n" + CLEAN,
    "title of two lines": '"Model\nscores"\n' + CLEAN,
    "spaces": CLEAN.replace(",", " , "),
    "case": CLEAN.replace("label", "LABEL").replace("dog\n", "Dog\n"),
    "pandas index": with_column("", 7, 3, 9),
    "pandas index read back": with_column("Unnamed: 0", 7, 3, 9),
    "id": with_column("ID", 17, 29, 4),
    "image id": with_column("image_id", 139, 285, 632),
    "counter": with_column("n", 1, 2, 3),
    "remarks": with_column("file", "001.png", "", '"two\nlines"'),
}


@pytest.mark.parametrize("text", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_tables_as_spreadsheets_save_them(table, text):
    data = table(text)
    assert data.scores.tolist() == SCORES
    assert data.labels.tolist() == [1, 0, 0]
    assert data.classes == ("cat", "dog")
    assert table(text, with_labels=False).scores.tolist() == SCORES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.125", ""), "line 3, column 'dog': the cell is empty"),
        (CLEAN.replace("0.125", "low").replace("\n", "\n\n"), "line 5, column 'dog': 'low' is"),
        (CLEAN.replace("0.25", "n/a"), "line 2, column 'cat': 'n/a' is not"),
        (CLEAN.replace("cat,dog", "cat, cat"), "two columns called 'cat'"),
        (CLEAN.replace("0.125,", ""), "line 3: the row has 2 cells"),
        (CLEAN.replace("0.125", "0,125"), "line 3: the row has 4 cells"),
        (CLEAN[:-8], "line 4: the row has 2 cells"),
        (CLEAN.replace(",dog\n", ',"dog\n'), "line 2.*quotation mark"),
        (CLEAN + "0.5,0.25,cow\n", "line 5, column 'label': 'cow' is not a class"),
        (CLEAN.replace("dog\n", "cow\n"), "whether 'dog' is a score.*the label 'cow'"),
        (CLEAN + "1.625,1.375,\n", "line 5.*sums the rows above"),
        (CLEAN.replace("label", "y"), "no label column 'label'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        (CLEAN.replace("cat", "café").encode("cp1252"), "not UTF-8"),
        (CLEAN.encode() + b"0.1,0.2,cat\n" * 5000 + b"\xe9\n", "not UTF-8"),
        ("", "has no data"),
        (LINES[0], "has no data"),
        (with_column("bed", 731, 12, 99), "whether 'bed' is a score"),
        (with_column("id", 0.5, 0.25, 0.5), "whether 'id' is a score"),
        (with_column("cow", "NA", "NA", "NA"), "'cow': 'NA' is not"),
        (with_column("cow", "5%", "7%", "9%"), "'cow': '5%' is not"),
        ("a\tb\tlabel\n1,250\t2,500\ta\n", "line 2.*decimals or thousands"),
        ("a;b;label\n0,5;1.250;a\n", "line 2.*one decimal mark"),
        (with_labels(0, 3), "line 3.*'3' is not a class index"),
        (with_labels(0, "1;-1"), "line 3.*-1. is not a class index"),
        (with_labels("[0, 1, 0, 0]", "[1, 1, 0, 0]"), "one 0 or 1 for each class"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_errors_name_the_file_and_the_place(table, text, message):
    with pytest.raises(InputError, match=rf"t\.csv.*{message}"):
        table(text)


@pytest.mark.parametrize(
    "text",
    ["0.1,0.9\n0.3,0.7\n0.5,0.5\n", "12,30\n14,35\n9,11\n"],
)
def test_data_is_never_taken_for_the_header(table, text):
    with pytest.raises(InputError, match="no header row"):
        table(text, with_labels=False)


@pytest.mark.parametrize(
    "cell", ["a;c", "c|a", "a, c", "['a', 'c']", "['a' 'c']", "('A', 'c',)", '[""a"",""c""]']
)
def test_lists_of_classes_become_a_mask(table, cell):
    labels = table(with_labels(cell, "", "b", "[]")).labels
    assert labels.dtype == bool
    assert labels.tolist() == [[1, 0, 1], [0, 0, 0], [0, 1, 0], [0, 0, 0]]


def test_a_lone_column_with_decimal_commas(table):
    assert table("score\n0,1\n0,3\n", with_labels=False).scores.tolist() == [0.1, 0.3]
    with pytest.raises(InputError, match="decimals or thousands"):
        table("price\n1,250\n3,500\n", with_labels=False)


def test_plain_lists_of_classes(table):
    labels = table(with_labels("a;c", "b|c", "a, b", "")).labels
    assert labels.tolist() == [[1, 0, 1], [0, 1, 1], [1, 1, 0], [0, 0, 0]]


def test_a_class_may_hold_a_separator(table):
    cells = ["x, y", "x;x, y", "['x, y', '[z]']", "[z]", "X, Y, x", "[z];[z]", ""]
    labels = table(with_labels(*cells, header='x,"x, y",[z]')).labels
    expected = [[0, 1, 0], [1, 1, 0], [0, 1, 1], [0, 0, 1], [1, 1, 0], [0, 0, 1], [0, 0, 0]]
    assert labels.tolist() == expected


def test_numbers_are_indices_unless_the_headers_are_numbers(table):
    assert table(with_labels(2, "0.0")).labels.tolist() == [2, 0]
    assert table(with_labels("0;2", 1)).labels.tolist() == [[1, 0, 1], [0, 1, 0]]
    data = table(with_labels(2, "1.0", 30, header="1,2,30"))
    assert (data.labels.tolist(), data.classes) == ([1, 0, 2], ("1", "2", "30"))


@pytest.mark.parametrize(
    ("cells", "ignore", "expected"),
    [
        (["B", "'a'", " c "], None, ["b", "a", "c"]),
        (["B", "?", "c"], "?", ["b", None, "c"]),
        (["B", "-1.0", "c"], -1, ["b", None, "c"]),
        (["2.0", "-1", "0"], -1, [2, None, 0]),
    ],
)
def test_readers_hand_over_labels_as_they_are_written(tmp_path, cells, ignore, expected):
    path = tmp_path / "t.csv"
    path.write_text(with_labels(*cells))
    data = read_files(path, None, ReadOptions(label_kind="classes", ignore=ignore))
    assert data.labels.tolist() == expected


def test_rows_of_one_class_share_its_name(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(CLEAN)
    _, first, second = read_files(path, None, ReadOptions()).labels
    assert first is second


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["?", "c", "a"], None, [None, 2, 0]),
        (["?", "a;c"], None, [[None, None, None], [True, False, True]]),
        (["?", "2.5"], "number", [None, 2.5]),
    ],
)
def test_read_masks_the_ignored_rows(table, cells, kind, expected):
    data = table(
        with_labels(*cells, header="lo,mid,hi" if kind else "a,b,c"), ignore="?", label_kind=kind
    )
    assert data.labels.tolist() == expected


def test_an_error_below_an_ignored_row_names_its_own_line(table):
    with pytest.raises(InputError, match="line 3, column 'label': 'cow'"):
        table(with_labels("?", "cow", "a"), ignore="?")


def test_the_caller_can_say_what_labels_are(table):
    data = table(with_labels(2, 0), label_kind="number", score_columns=list("abc"))
    assert (data.labels.tolist(), data.labels.dtype, data.classes) == ([2, 0], float, None)
    with pytest.raises(InputError, match=r"line 3.*names 0 classes"):
        table(with_labels("a", ""), label_kind="one-class")
    with pytest.raises(InputError, match=r"'2\.5' is not a class index"):
        table(with_labels(2.5), label_kind="classes")


@pytest.mark.parametrize("truth", [("1", "0"), ("TRUE", "false"), ("1.0", "0.0"), ("spam", "")])
def test_one_score_column_is_binary(table, truth):
    data = table("spam,label\n0.75,{}\n0.25,{}\n".format(*truth))
    assert (data.scores.tolist(), data.classes) == ([0.75, 0.25], None)
    assert (data.labels.tolist(), data.labels.dtype) == ([True, False], bool)


@pytest.mark.parametrize(
    "text",
    [
        "lower,upper,y\n-1.5,2,0.5\n3,8,9\n",
        "upper,lower,y\n2,-1.5,0.5\n8,3,9\n",
        "0,05;0,95;y\n−1,5;2;0,5\n3;8;9\n",
    ],
)
def test_regression_bounds(table, text):
    data = table(text, label_column="y")
    assert data.scores.tolist() == [[-1.5, 2], [3, 8]]
    assert (data.labels.tolist(), data.classes) == ([0.5, 9], None)


def test_expected_classes_are_matched_by_name(table):
    text = with_column("other", 0.5, "?", "")
    data = table(text, classes=["DOG", "cat"])
    assert_array_equal(data.scores, np.fliplr(SCORES))
    assert (data.labels.tolist(), data.classes) == ([0, 1, 1], ("DOG", "cat"))
    with pytest.raises(InputError, match="has no column 'cow'"):
        table(text, classes=["cat", "cow"])
    with pytest.raises(InputError, match="an index is unclear"):
        table(with_labels(0, 2), classes=["c", "b", "a"])


def test_named_score_columns_override_every_guess(table):
    data = table("en,id,label\n0.5,0.25,id\n", score_columns=["id", "en"])
    assert (data.scores.tolist(), data.labels.tolist()) == ([[0.25, 0.5]], [0])


def test_ids_and_groups_are_text(table):
    text = "key,site,p,label\n007,01,0.5,1\n1e3, b ,0.25,0\nNA,01,0.5,0\n"
    data = table(text, id_column="key", group_column="Site")
    assert (data.ids.tolist(), data.id_column) == (["007", "1e3", "NA"], "key")
    assert data.groups.tolist() == ["01", "b", "01"]
    with pytest.raises(InputError, match=r"line 3.*needs a group"):
        table(text.replace(" b ", ""), id_column="key", group_column="site")


def test_text_keeps_float32_scores_exactly_across_blocks(tmp_path):
    rng = np.random.default_rng(0)
    scores = rng.random((30_000, 8), np.float32)
    frame = pd.DataFrame(scores.astype(float), columns=list("abcdefgh"))
    frame["note"] = "two\nlines"
    frame["label"] = rng.integers(8, size=len(frame))
    frame.to_csv(tmp_path / "t.csv")
    data = read(tmp_path / "t.csv")
    assert_array_equal(data.scores, scores)
    assert_array_equal(data.labels, frame["label"])


@pytest.mark.parametrize("index", [None, "patient"])
def test_parquet_keeps_its_floats_and_drops_its_index(tmp_path, index):
    frame = pd.DataFrame(np.float32(SCORES), pd.Index([9, 2, 5], name=index), ["cat", "dog"])
    frame["label"] = [["cat", "dog"], [], []]
    frame.to_parquet(tmp_path / "t.parquet")
    data = read(tmp_path / "t.parquet", id_column=index)
    assert (data.scores.tolist(), data.scores.dtype) == (SCORES, np.float32)
    assert data.labels.tolist() == [[1, 1], [0, 0], [0, 0]]
    assert index is None or data.ids.tolist() == ["9", "2", "5"]


@pytest.mark.parametrize(
    "labels",
    [pa.array([1, 0]), pa.array([[1], [0]]), pa.array(["b", "a"]).dictionary_encode()],
)
def test_parquet_label_types(tmp_path, labels):
    half = np.float16([0.1, 0.7])
    pq.write_table(pa.table({"a": 1 - half, "b": half, "label": labels}), tmp_path / "t.parquet")
    data = read(tmp_path / "t.parquet")
    assert (data.labels.tolist(), data.scores.dtype) == ([1, 0], np.float16)
    assert_array_equal(data.scores[:, 1], half)


def test_bad_parquet(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"p": [0.5, None], "label": [True, False]}), path)
    with pytest.raises(InputError, match="row 2, column 'p': the cell is empty"):
        read(path)
    pq.write_table(pa.table({"p": [{"x": 0.5}], "label": [True]}), path)
    with pytest.raises(InputError, match="column 'p': it holds struct"):
        read(path, score_columns=["p"])
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"t\.parquet: it is truncated"):
        read(path)


def test_labels_in_a_table_of_their_own(tmp_path):
    scores, labels = tmp_path / "scores.csv", tmp_path / "labels.csv"
    scores.write_text("id,cat,dog\nx,0.5,0.25\ny,0.5,0.75\n")
    labels.write_text("id,dog,cat\nx,0,1\ny,1,1\n")
    assert read(scores=scores, labels=labels).labels.tolist() == [[1, 0], [1, 1]]
    labels.write_text("id,truth\ny,dog\nx,cat\n")
    assert read(scores=scores, labels=labels, id_column="id").labels.tolist() == [0, 1]
    np.save(tmp_path / "scores.npy", np.ones((2, 5)))
    labels.write_text("label\n4\n0\n")
    assert read(scores=tmp_path / "scores.npy", labels=labels).labels.tolist() == [4, 0]


@pytest.mark.slow
def test_importing_needs_no_extra():
    code = "import sys, riskbound.io; print({'pyarrow', 'PIL', 'tifffile'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
