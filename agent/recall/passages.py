"""Cutting a text: into passages for the model, and into an excerpt for a phone."""

import re
from collections.abc import Sequence

from agent.recall.terms import Term

# One vector for a whole report would blur its points together.
_PASSAGE = re.compile(r"\S.{0,399}\Z|\S.{0,398}[.!?。\n](?:(?=\s)|(?<=[。\n]))|\S.{0,399}(?=\s)|\S.{0,399}", re.DOTALL)
_MOST_PASSAGES = 60
_MOST_MENTIONS = 200


def passages_of(text: str) -> dict[int, str]:
    """By where each starts. They end with a sentence where they can."""
    return {found.start(): found[0] for found in list(_PASSAGE.finditer(text))[:_MOST_PASSAGES]}


def excerpt(text: str, terms: Sequence[Term], nearest_passage: int, width: int) -> str:
    """One line of at most `width` characters: where most terms meet, or else where the meaning was nearest."""
    text, otherwise = _plain(text), len(_plain(text[:nearest_passage]))
    if len(text) <= width:
        return text
    mentions = sorted(
        (found.start(), index)
        for index, term in enumerate(terms)
        for phrase in term.phrases
        for found in list(re.finditer(_roughly(phrase), text, re.IGNORECASE))[:_MOST_MENTIONS]
    )[:_MOST_MENTIONS]

    def merit(start: int) -> tuple[int, int]:
        return len({index for at, index in mentions if start <= at < start + width * 2 // 3}), -abs(start - otherwise)

    best = max((at for at, _ in mentions), key=merit, default=None)
    start = max(0, min(otherwise if best is None else best - width // 4, len(text) - width + 1))
    if start and (space := text.find(" ", start - 1, start + width // 4)) >= 0:
        start = space + 1
    shown = "…" * bool(start) + text[start:]
    if len(shown) <= width:
        return shown
    space = shown.rfind(" ", width * 3 // 4, width)
    return shown[: space if space > 0 else width - 1] + "…"


def _plain(text: str) -> str:
    return " ".join(re.sub(r"\*\*|`|^#+ ", "", text, flags=re.MULTILINE).split())


def _roughly(phrase: str) -> str:
    """A pattern that forgives endings and punctuation, as the index does."""
    words = [re.sub(r"(?<=\w{4})(?:ing|ed|es|s|y|e)$", "", word) for word in re.findall(r"\w+", phrase)]
    return r"(?<![a-z0-9])" + r"\W*".join(words) if words else "(?!)"
