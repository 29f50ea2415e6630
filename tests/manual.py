"""The README and the manual, taken apart into what can be checked."""

import re
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt

from tests.shared import PROJECT

PAGES = sorted([*PROJECT.glob("README*.md"), *(PROJECT / "docs").glob("*.md")])


@dataclass(frozen=True)
class Span:
    """Inline code, with the heading above it and, in a table, that of its column."""

    page: str
    section: str
    column: str
    text: str


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def spans():
    for page in PAGES:
        section, columns, cell, opened = "", [], 0, ""
        for token in _tokens(page):
            if token.type == "table_open":
                columns = []
            elif token.type.endswith("_open"):
                opened = token.tag
                cell = -1 if opened == "tr" else cell + 1
            elif token.type == "inline":
                section = token.content if opened.startswith("h") else section
                columns += [token.content] * (opened == "th")
                column = columns[cell] if opened == "td" else ""
                codes = (each.content for each in token.children if each.type == "code_inline")
                yield from (Span(page.name, section, column, each) for each in codes)


def blocks(*languages):
    """Each fenced block in one of these languages, with its page's name."""
    fences = [(page.name, each) for page in PAGES for each in _tokens(page) if each.type == "fence"]
    return [(name, each.content) for name, each in fences if each.info in languages]


def languages():
    return {each.info for page in PAGES for each in _tokens(page) if each.type == "fence"}


def links(page):
    inline = (child for token in _tokens(page) for child in token.children or ())
    return [each.attrs.get("href") or each.attrs["src"] for each in inline if each.type in ("link_open", "image")]


def anchors(page):
    """As GitHub makes them."""
    tokens = _tokens(page)
    headings = (tokens[index + 1].content for index, each in enumerate(tokens) if each.type == "heading_open")
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}
