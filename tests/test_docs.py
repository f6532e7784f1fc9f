"""Every `python` and `sh` block of the docs runs, in order, in an empty folder."""

import re

import pytest

from helpers.doc_pages import PAGES, ROOT, as_script, assert_code_blocks_run, text

LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if as_script(page)], ids=name_of)
def test_code_blocks_run(page, tmp_path):
    assert_code_blocks_run(page, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere_in_the_repository(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text(page), flags=re.DOTALL)
    for target, anchor in LINK.findall(prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(path), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_picture_is_shown_with_a_description():
    shown = set()
    for page in PAGES:
        for target in re.findall(r"!\[[^]]+\]\(([^)]+)\)", text(page)):
            shown.add((page.parent / target).resolve())
    assert shown == set((ROOT / "docs" / "images").iterdir())
