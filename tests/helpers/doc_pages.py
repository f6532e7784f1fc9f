"""The pages of the docs, and how their code blocks are run."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
OUTPUT = re.compile(r'^```text title="Output"\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def text(page):
    return page.read_text(encoding="utf-8")


def as_script(page):
    """One script for the page, so that its blocks share their names and files."""
    shell = "__import__('subprocess').run([{!r}, '-euo', 'pipefail', '-c', {!r}], check=True)"
    bash = shutil.which("bash")  # On Windows, the bare name would start that of WSL.
    blocks = BLOCK.findall(text(page))
    return "\n".join(
        code if kind == "python" else shell.format(bash, code) for kind, code in blocks
    )


def assert_code_blocks_run(page, folder):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    result = subprocess.run(
        [sys.executable, "-W", "error", "-c", as_script(page)],
        cwd=folder,
        env={**os.environ, "PATH": path, "MPLBACKEND": "agg", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stderr
    # A page may wrap a long line of output, so the kind of white space does not matter.
    printed = " ".join(result.stdout.split())
    for shown in OUTPUT.findall(text(page)):
        assert " ".join(shown.split()) in printed, f"{shown}\nis not in\n\n{result.stdout}"
