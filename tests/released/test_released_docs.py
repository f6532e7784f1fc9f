"""A program that follows a release's docs keeps working.

Each `docs-*` folder holds the code blocks of that release's pages. Never edit them.
"""

from pathlib import Path

import pytest

from helpers.doc_pages import PAGES, as_script, assert_code_blocks_run

pytestmark = pytest.mark.slow

FROZEN_PAGES = sorted(Path(__file__).parent.glob("docs-*/*.md"))
TODAYS_SCRIPTS = {as_script(page) for page in PAGES}


@pytest.mark.parametrize("page", FROZEN_PAGES, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_released_code_blocks_run(page, tmp_path):
    if as_script(page) in TODAYS_SCRIPTS:
        pytest.skip("test_docs.py runs the same script")
    assert_code_blocks_run(page, tmp_path)
