"""Every `python` and `sh` block of the docs runs, in order, in an empty folder."""

import re
import subprocess
import sys

import pytest

from helpers.doc_pages import PAGES, ROOT, as_script, assert_code_blocks_run, text

LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if as_script(page)], ids=lambda page: page.name
)
def test_code_blocks_run(page, tmp_path):
    assert_code_blocks_run(page, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text(page), flags=re.DOTALL)
    for target, anchor in LINK.findall(prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(path), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if page.name not in text(PAGES[0])] == []


def test_the_api_reference_is_current():
    made = subprocess.check_output([sys.executable, ROOT / "scripts" / "api_reference.py"])
    assert made.decode() == text(ROOT / "docs" / "reference" / "api.md"), "run `make docs`"
