"""Reading a report's HTML as a tree, with the standard library's parser."""

import base64
import io
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

VOID = {"meta", "link", "img"}


class Element:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    def all(self, tag=None, of_class=None):
        found = []
        for child in self.children:
            if isinstance(child, Element):
                classes = child.attributes.get("class", "").split()
                if tag in (None, child.tag) and of_class in (None, *classes):
                    found.append(child)
                found += child.all(tag, of_class)
        return found

    def part(self, name):
        return next((each for each in self.all() if each.attributes.get("id") == name), None)

    @property
    def text(self):
        return " ".join(self._raw().split())

    def _raw(self):
        return "".join(each if isinstance(each, str) else each._raw() for each in self.children)

    def rows(self):
        """A table's cells, by the name of their row."""
        rows = self.all("tbody")[0].all("tr")
        return {row.all("th")[0].text: [cell.text for cell in row.all("td")] for row in rows}

    def terms(self):
        return {dt.text: dd.text for dt, dd in zip(self.all("dt"), self.all("dd"), strict=True)}

    def pixels(self):
        data = base64.b64decode(self.all("img")[0].attributes["src"].partition(",")[2])
        return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.stack = [Element("document", [])]

    def handle_starttag(self, tag, attributes):
        element = Element(tag, attributes)
        self.stack[-1].children.append(element)
        if tag not in VOID:
            self.stack.append(element)

    def handle_endtag(self, tag):
        assert self.stack.pop().tag == tag

    def handle_data(self, data):
        self.stack[-1].children.append(data)


def parsed(html):
    """The page, which must be well formed and need nothing from outside itself."""
    parser = _Parser()
    parser.feed(html)
    (page,) = parser.stack
    assert not page.all("script")
    for element in page.all():
        assert not any(name.startswith("on") for name in element.attributes)
        for name in ("src", "href"):
            assert element.attributes.get(name, "data:").startswith("data:")
    assert "url(" not in page.all("style")[0].text
    return page


def value_of(text):
    text = text.replace(",", "").replace("−", "-").replace("∞", "inf")
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def assert_shows(measured, likely_range, risk, interval):
    shown = [value_of(text) for text in (measured, *likely_range.split(" to "))]
    assert shown == pytest.approx([risk, *interval], rel=0.006)


def classifier(count, classes=4, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=count)
    odds = np.exp(rng.normal(size=(count, classes)) + 2 * np.eye(classes)[labels])
    return odds / odds.sum(axis=1, keepdims=True), labels
