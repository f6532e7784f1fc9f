"""Finding formulas that were never calculated, which calamine reads as empty cells or as 0."""

import re
import zipfile
from io import BytesIO
from pathlib import Path
from posixpath import join, normpath
from xml.etree import ElementTree

_FORMULA = re.compile(rb"<(\w+:)?f[\s/>]")


def first_uncalculated(path: Path, sheet_name: str) -> str | None:
    """The first cell of the sheet, such as "B4", that has a formula and no result."""
    with zipfile.ZipFile(path) as package:
        workbook = ElementTree.fromstring(package.read("xl/workbook.xml"))
        content = package.read(_part_of(sheet_name, workbook, package))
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


def _part_of(sheet_name: str, workbook: ElementTree.Element, package: zipfile.ZipFile) -> str:
    """The member of the package that holds a sheet's cells."""
    links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    sheets = {sheet.get("name"): sheet for sheet in workbook.iterfind("{*}sheets/{*}sheet")}
    (link_id,) = (value for key, value in sheets[sheet_name].items() if key.endswith("}id"))
    return normpath(join("/xl", targets[link_id])).removeprefix("/")
