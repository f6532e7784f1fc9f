"""A workbook gives what a clean CSV gives, or a message that names the cell."""

import datetime
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import riskbound as rb
from helpers.certified import certified

pytestmark = pytest.mark.slow

TARGET = "--loss miscoverage --max-risk 0.2 --out cert.json"


@pytest.fixture
def table(frame):
    return frame[:100].round(6)


@pytest.fixture
def book(table):
    """The table from the cell C4 on, below a merged title."""
    book = openpyxl.Workbook()
    book.active["C2"] = "Scores of the spring model"
    book.active.merge_cells("C2:F2")
    for row, values in enumerate([list(table), *table.to_numpy().tolist()], 4):
        for column, value in enumerate(values, 3):
            book.active.cell(row, column, value)
    return book


@pytest.fixture
def expected(shell, table):
    table.to_csv("clean.csv", index=False)
    return certified(shell, f"clean.csv {TARGET}")


def rewrite(name, old, new):
    with zipfile.ZipFile(name) as package:
        members = {member: package.read(member) for member in package.namelist()}
    assert any(old in content for content in members.values())
    with zipfile.ZipFile(name, "w") as package:
        for member, content in members.items():
            package.writestr(member, content.replace(old, new))


def test_margins_gaps_dates_and_numbers_as_text_change_nothing(shell, book, expected):
    sheet = book.active
    sheet["H4"] = "seen"
    for row in range(5, 105):
        sheet.cell(row, 8, datetime.date(2024, 1, 1) + datetime.timedelta(row))
    for row in range(5, 105, 3):
        sheet.cell(row, 3).value = f" {sheet.cell(row, 3).value} "
    sheet.insert_rows(20, 2)
    book.create_sheet("Sheet2")
    book.save("book.xlsx")
    assert certified(shell, f"book.xlsx {TARGET}") == expected


def test_whole_numbers_stay_whole_and_booleans_are_labels(shell, table):
    rows = pd.DataFrame({"id": range(1007, 1107), "p": table["cat"]})
    rows = rows.assign(label=table["label"] == "cat", site=[1.0, 2.0] * 50)
    rows.to_excel("book.xlsx", index=False)
    roles = "--id-column id --group-column site"
    shell.run(f"calibrate book.xlsx {roles} --loss fnr --max-risk 0.4 --out cert.json")
    sites = rows["site"].astype(int).astype(str)
    cert = rb.calibrate(rows["p"], rows["label"], groups=sites, loss="fnr", max_risk=0.4)
    assert rb.load("cert.json").lams == cert.lams
    shell.run(f"predict cert.json book.xlsx {roles} --out sets.csv")
    assert pd.read_csv("sets.csv", dtype=str)["id"][0] == "1007"


@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [
        ("D9", "#DIV/0!", "cell D9: it holds the error #DIV/0!"),
        ("AB9", "#N/A", "cell AB9: it holds the error #N/A"),
        ("F9", '=IF(C9>0.5,"cat","dog")', "cell F9: its formula has not been calculated"),
        ("D9", None, "row 9, column 'dog': the cell is empty"),
        ("D9", datetime.date(2024, 5, 1), "row 9, column 'dog': '2024-05-01' is not a plain"),
        ("D9", "0,5", "row 9, column 'dog': '0,5' is not a plain number"),
    ],
)
def test_a_bad_cell_is_named(shell, book, cell, value, message):
    book.active[cell] = value
    book.save("book.xlsx")
    assert message in shell.error(f"calibrate book.xlsx {TARGET}")


def test_a_formula_counts_by_its_saved_result_but_not_by_a_placeholder(shell, book, expected):
    value = book.active["D9"].value
    book.active["D9"] = "=1-C9-E9"
    book.save("book.xlsx")
    rewrite("book.xlsx", b"</f><v />", f"</f><v>{value}</v>".encode())
    assert certified(shell, f"book.xlsx {TARGET}") == expected
    rewrite("book.xlsx", f"</f><v>{value}</v>".encode(), b"</f><v>0</v>")
    assert "cell D9: its formula" in shell.error(f"calibrate book.xlsx {TARGET}")


def test_merged_labels_are_not_read_as_empty(shell, book):
    book.active.merge_cells("F9:F10")
    book.save("book.xlsx")
    assert "cell F9: it is merged" in shell.error(f"calibrate book.xlsx --skip-unlabelled {TARGET}")


def test_of_several_sheets_one_must_be_named(shell, book, expected):
    book.active.title = "Scores"
    book.create_sheet("Notes", 0)["A1"] = "=TODAY()"
    book["Notes"]["A2"] = "Ask Sam"
    book.save("book.xlsx")
    assert "'Notes', 'Scores'. Name one with --sheet" in shell.error(
        f"calibrate book.xlsx {TARGET}"
    )
    assert certified(shell, f"book.xlsx --sheet scores {TARGET}") == expected
    assert "has no sheet 'Data'" in shell.error(f"calibrate book.xlsx --sheet Data {TARGET}")


def test_a_table_with_no_header_does_not_lose_its_first_row(shell, table):
    table[["cat", "dog", "bird"]].to_excel("book.xlsx", index=False, header=False)
    table[["label"]].to_csv("labels.csv", index=False)
    error = shell.error(f"calibrate --scores book.xlsx --labels labels.csv {TARGET}")
    assert "no header row" in error


@pytest.mark.parametrize("damage", ["cut", "text", "nothing"])
def test_a_damaged_workbook_is_refused(shell, book, damage):
    book.save("book.xlsx")
    content = {"cut": Path("book.xlsx").read_bytes()[:-900], "text": b"a,b\n1,2\n", "nothing": b""}
    Path("book.xlsx").write_bytes(content[damage])
    assert "cannot read book.xlsx" in shell.error(f"calibrate book.xlsx {TARGET}")
