"""Telling when two headlines are one story. In doubt they are two: a repeat costs less than a lost story."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

from core.market import Headline

_TRACKING = re.compile(r"utm_.*|\.?tsrc|guc.*|ncid|cmpid|fbclid|gclid|mod|ref|src|source|siteid|yptr|amp.*", re.I)
_TICKER = re.compile(r"\((?:[A-Za-z]+: ?)?[A-Z][A-Z.-]{0,7}\)")
_WIRE_MARK = re.compile(r"^(?:(?:update \d+|refile|exclusive|breaking|analysis)\s*[-:]\s*)+", re.IGNORECASE)
_BYLINE = re.compile(r"(?:\s[-–—|]\s|\sBy\s)([^-–—|]{2,40})$")
_WORD = re.compile(r"(?<!\w)[-+]\d[\d.,]*\d?|\d+(?:[.,]\d+)*|[^\W\d]+")
_FILLER = frozenset({"a", "an", "the", "and", "s", "its", "inc", "corp", "co"})
_WIRES = ("reuters", "bloomberg", "yahoofinance", "investingcom", "wsj")
_SHORTEST_CUT_TITLE_WORDS = 6
# Services date one story hours apart, while one service reuses "Why KO is up today" from day to day.
_APART, _APART_IN_ONE_SOURCE = timedelta(hours=36), timedelta(hours=12)


@dataclass
class _Story:
    headline: Headline
    page: tuple[object, ...] | None
    words: list[str]

    def is_same_as(self, other: "_Story") -> bool:
        if self.page and self.page == other.page:
            return True
        allowed = _APART_IN_ONE_SOURCE if self.headline.source == other.headline.source else _APART
        if abs(self.headline.published_at - other.headline.published_at) > allowed or not self.words:
            return False
        # A score of likeness would take "shares rise 5%" for "shares fall 5%", so every word that matters must match.
        return self.words == other.words or self._is_cut_from(other) or other._is_cut_from(self)

    def _is_cut_from(self, whole: "_Story") -> bool:
        # Its last word may be half of one.
        start = self.words[:-1]
        was_cut = self.headline.title.endswith(("…", "...")) and len(start) >= _SHORTEST_CUT_TITLE_WORDS
        return was_cut and whole.words[: len(start)] == start


def merged(headlines: Iterable[Headline]) -> list[Headline]:
    """Each story once, newest first. Its first copy is kept, with a later one's link if it has none."""
    headlines = list(headlines)
    outlets = {*_WIRES, *(_letters(each.publisher) for each in headlines)}
    kept: list[_Story] = []
    for headline in headlines:
        story = _Story(headline, _page(headline.url), _words(headline.title, outlets))
        first = next((each for each in kept if each.is_same_as(story)), None)
        if first is None:
            kept.append(story)
        elif first.headline.url is None:
            first.headline, first.page = replace(first.headline, url=headline.url), story.page
    return sorted((each.headline for each in kept), key=lambda each: each.published_at, reverse=True)


def _page(url: str | None) -> tuple[object, ...] | None:
    """None for a site's front page, which says nothing of the story."""
    parts = urlsplit(url or "")
    query = sorted(pair for pair in parse_qsl(parts.query) if not _TRACKING.fullmatch(pair[0]))
    path = re.sub(r"/amp(?=/|$)", "", parts.path).rstrip("/")
    return (re.sub(r"^(www|m|amp)\.", "", parts.hostname or ""), path, *query) if path or query else None


def _words(title: str, outlets: set[str]) -> list[str]:
    while (byline := _BYLINE.search(title)) and _is_outlet(_letters(byline[1]), outlets):
        title = title[: byline.start()]
    bare = _TICKER.sub("", _WIRE_MARK.sub("", title)).casefold()
    return [word for word in _WORD.findall(bare) if word not in _FILLER]


def _is_outlet(name: str, outlets: set[str]) -> bool:
    """Brave names an outlet by its host."""
    return name in outlets or f"{name}com" in outlets


def _letters(name: str) -> str:
    return re.sub(r"^the |^www\.|\W", "", name.casefold())
