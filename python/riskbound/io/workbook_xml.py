"""What calamine does not tell, and a sheet's XML does."""

import re
import zipfile
from io import BytesIO
from pathlib import Path
from posixpath import join, normpath
from string import ascii_uppercase
from xml.etree import ElementTree

_FORMULA = re.compile(rb"<(\w+:)?f[\s/>]")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})([0-9]{1,10})"[^<>]*(?<!/)>')
_LARGEST_SCANNED_BYTES = 1 << 22
"""A sheet of this size fills a small part of `_MOST_CELLS`, and is scanned in a moment."""
_MOST_CELLS = 1 << 24


def far_corner(path: Path, sheet_name: str) -> str | None:
    """The last cell of a small sheet whose cells lie so far apart that loading it takes gigabytes.

    Calamine keeps every empty cell that lies between them.
    """
    with zipfile.ZipFile(path) as package:
        part = package.getinfo(_part_of(sheet_name, package))
        if part.file_size > _LARGEST_SCANNED_BYTES:
            return None
        cells = _FILLED_CELL.findall(package.read(part))
    if not cells:
        return None
    rows = {int(digits) for _, digits in cells}
    columns = {_column_number(letters): letters for letters in {letters for letters, _ in cells}}
    area = (max(rows) - min(rows) + 1) * (max(columns) - min(columns) + 1)
    return f"{columns[max(columns)].decode()}{max(rows)}" if area > _MOST_CELLS else None


def _column_number(letters: bytes) -> int:
    """1 for A, and 27 for AA."""
    number = 0
    for letter in letters:
        number = number * len(ascii_uppercase) + letter - ord("A") + 1
    return number


def first_uncalculated(path: Path, sheet_name: str) -> str | None:
    """The first cell of the sheet, such as "B4", that has a formula and no result.

    Calamine reads such a cell as empty, or as 0.
    """
    with zipfile.ZipFile(path) as package:
        workbook, content = _workbook(package), package.read(_part_of(sheet_name, package))
    if not _FORMULA.search(content):
        return None
    # XlsxWriter stores 0 for every formula, and leaves this request for the spreadsheet program.
    awaits_calculation = any(
        settings.get("fullCalcOnLoad") in ("1", "true")
        for settings in workbook.iterfind("{*}calcPr")
    )
    for _, element in ElementTree.iterparse(BytesIO(content)):
        if not element.tag.endswith("}row"):
            continue
        for cell in element.iterfind("{*}c[{*}f]"):
            result = cell.findtext("{*}v")
            is_empty_text = result == "" and cell.get("t") == "str"
            if (not result and not is_empty_text) or (awaits_calculation and result == "0"):
                return cell.get("r", "with no address")
        element.clear()
    return None


def _workbook(package: zipfile.ZipFile) -> ElementTree.Element:
    return ElementTree.fromstring(package.read("xl/workbook.xml"))


def _part_of(sheet_name: str, package: zipfile.ZipFile) -> str:
    """The member of the package that holds a sheet's cells."""
    links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    sheets = {
        sheet.get("name"): sheet for sheet in _workbook(package).iterfind("{*}sheets/{*}sheet")
    }
    (link_id,) = (value for key, value in sheets[sheet_name].items() if key.endswith("}id"))
    return normpath(join("/xl", targets[link_id])).removeprefix("/")
