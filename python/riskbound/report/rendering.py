"""Filling in the template. Whatever a user wrote stays text."""

import json
import re
from functools import cache
from itertools import takewhile
from pathlib import PurePosixPath, PureWindowsPath
from typing import TYPE_CHECKING, Any

from riskbound.errors import require
from riskbound.support.words import percent, plural, printable

if TYPE_CHECKING:
    from jinja2 import Environment

_LONGEST_TEXT = 2000
"""No sentence of ours is this long, but a list of names in one may be of any length."""
_JOINERS = "\u200c\u200d"
"""They do not print, but Persian words and emoji are spelled with them."""
_QUOTED = re.compile(r"""(?<!\w)('[^']*'|"[^"]*")""")
_HOMES = ("home", "users")
_PATH = re.compile(
    r"""
    (?<![\w./\\~…])
    (?: (?:[A-Za-z]:|\\) (?:\\+[^\\/:"<>|\n]+(?=\\))* \\+  # A Windows folder may have spaces.
      | (?:[A-Za-z]:|file://|\.\.(?:/\.\.)*)? /(?!/)      # The // of a web address is no path.
    )
    [^\s'"`,;:()<>\[\]{}|]+
    """,
    re.VERBOSE,
)
"""A path among other words, if it is absolute or climbs out of the working folder."""


def render(**context: Any) -> str:
    return environment().get_template("page.html").render(context)


@cache
def environment() -> "Environment":
    jinja2 = require("jinja2", extra="report")
    made: Environment = jinja2.Environment(
        loader=jinja2.PackageLoader("riskbound.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters.update(
        visible=_visible,
        capital=_capital,
        at_quotes=_QUOTED.split,
        without_folders=_without_folders,
        quote_without_folders=_quote_without_folders,
        as_text=_as_text,
        percent=percent,
        plural=plural,
        grouped="{:,}".format,
    )
    return made


def _visible(value: object, longest: int = _LONGEST_TEXT) -> str:
    """Bounded text, in which a character that could hide or reorder others is spelled out."""
    text = str(value)
    text = text if len(text) <= longest else f"{text[:longest]}…"
    return printable(text, keep=_JOINERS)


def _capital(text: str) -> str:
    """A capital λ would be another symbol."""
    return text[:1].upper() + text[1:] if text[:1].isascii() else text


def _without_folders(value: object) -> str:
    """An absolute path says where somebody works, which is no business of the page's readers."""
    text = str(value)
    if len(_PATH.findall(text)) <= 1 and (cut := _last_part(text)) != text:
        return cut  # The text is one path, whose folders may have spaces.
    return _PATH.sub(lambda found: _last_part(found[0]), text)


def _last_part(text: str) -> str:
    """The end of an absolute path. Other text stays as it is."""
    rooted = re.sub(r"^(file:///|(\.\./)+(?=(home|Users)/))", "/", text)
    for path in (PureWindowsPath(rooted), PurePosixPath(rooted)):
        if path.is_absolute() and path.parent.name:
            if path.parent.name.lower() in _HOMES:
                return "…"  # Its last part is somebody's name.
            # Only their partitions, such as day=3, tell the parts of a log apart.
            partitions = takewhile(lambda folder: "=" in folder, reversed(path.parent.parts))
            return "/".join(["…", *reversed(list(partitions)), path.name])
    return text


def _quote_without_folders(quote: str) -> str:
    return quote[0] + _without_folders(quote[1:-1]) + quote[-1]


def _as_text(note: object) -> str:
    """One of the user's notes, which may be a whole tree of them."""
    if isinstance(note, str):
        return _without_folders(note)
    return json.dumps(_tree_without_folders(note), ensure_ascii=False)


def _tree_without_folders(note: object) -> object:
    if isinstance(note, dict):
        return {_without_folders(key): _tree_without_folders(each) for key, each in note.items()}
    if isinstance(note, list):
        return list(map(_tree_without_folders, note))
    return _without_folders(note) if isinstance(note, str) else note
