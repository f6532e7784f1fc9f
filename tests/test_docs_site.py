"""The built site documents every public name, and loads nothing from another host."""

import inspect
import re
import subprocess
import sys

import pytest

import riskbound as rb
from helpers.doc_pages import ROOT, text

# Any module or file from elsewhere would come in by one of these.
REMOTE = re.compile(r'src="(?:https?:)?//|<link[^>]+href="(?:https?:)?//')

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return folder


def public_names(module):
    """The classes and functions in `__all__`, or else those that the module itself defines."""
    names = getattr(module, "__all__", None) or [
        name
        for name, item in vars(module).items()
        if not name.startswith("_") and getattr(item, "__module__", None) == module.__name__
    ]
    return {f"{module.__name__}.{name}" for name in names if is_code(getattr(module, name))}


def is_code(item):
    return inspect.isclass(item) or inspect.isroutine(item)


def test_the_site_is_complete_and_stands_alone(site):
    """This is one test so that the site is built once, also when the tests run in parallel."""
    public = public_names(rb).union(*(public_names(getattr(rb, name)) for name in rb._MODULES))
    reference = "".join(map(text, (site / "reference" / "api").glob("*.html")))
    assert public - set(re.findall(r'<h\d id="([\w.]+)"', reference)) == set()

    assert [page.name for page in site.rglob("*.html") if REMOTE.search(text(page))] == []

    example = "repository/examples/abstain.py.html"
    assert f'href="../{example}"' in text(site / "guides" / "abstaining.html")
    assert "selective-error" in text(site / example)
