"""An MkDocs hook that gives a page to each file or folder outside docs/ that the docs link to.

The docs link to the examples and the changelog by their paths, which works in the repository. The
site holds only docs/, so such a link goes to a copy of its target under repository/ instead.
"""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"

LINK_TARGET = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")
LANGUAGES = {".json": "json", ".md": "markdown", ".py": "python", ".toml": "toml"}
"""A folder's page lists the files of these kinds, and so leaves out what a build has put there."""
NOT_SEARCHED = "---\nsearch:\n  exclude: true\n---\n"


def is_outside_docs(path: Path) -> bool:
    """A missing file is left to MkDocs, which reports the link as broken."""
    return path.exists() and path.is_relative_to(ROOT) and not path.is_relative_to(DOCS)


def place_in_docs(path: Path) -> Path:
    if not is_outside_docs(path):
        return path
    copy = DOCS / "repository" / path.relative_to(ROOT)
    return copy if copy.suffix == ".md" else copy.with_name(f"{copy.name}.md")


def linked_paths(markdown: str, source: Path) -> list[Path]:
    return [(source.parent / target).resolve() for target in LINK_TARGET.findall(markdown)]


def with_site_links(markdown: str, source: Path) -> str:
    """The Markdown of `source`, with each link leading from its page to its target's page."""

    def site_link(link: re.Match[str]) -> str:
        target = (source.parent / link[0]).resolve()
        if not target.exists():
            return link[0]
        relative = os.path.relpath(place_in_docs(target), place_in_docs(source).parent)
        return Path(relative).as_posix()

    return LINK_TARGET.sub(site_link, markdown)


def as_markdown(path: Path) -> str:
    title = f"{NOT_SEARCHED}# {path.relative_to(ROOT).as_posix()}\n\n"
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.suffix in LANGUAGES)
        return title + "\n".join(list_item(file, path) for file in files)
    content = path.read_text(encoding="utf-8")
    if path.suffix == ".md":
        return content
    return f"{title}````{LANGUAGES.get(path.suffix, 'text')}\n{content}\n````\n"


def list_item(file: Path, folder: Path) -> str:
    """A link to the file, with the first line of its docstring if it has one."""
    name = file.relative_to(folder).as_posix()
    link = f"- [{name}]({folder.name}/{name})"
    summary = re.match(r'"""([^"\n]+)', file.read_text(encoding="utf-8"))
    return f"{link}: {summary[1]}" if summary else link


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pending = []
    for page in DOCS.rglob("*.md"):
        pending += linked_paths(page.read_text(encoding="utf-8"), page)
    copied = set()
    while pending:
        path = pending.pop()
        if path in copied or not is_outside_docs(path):
            continue
        copied.add(path)
        markdown = as_markdown(path)
        pending += linked_paths(markdown, path)
        uri = place_in_docs(path).relative_to(DOCS).as_posix()
        files.append(File.generated(config, uri, content=with_site_links(markdown, path)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if page.file.generated_by:
        return markdown
    return with_site_links(markdown, DOCS / page.file.src_uri)
