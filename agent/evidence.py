"""Holds the agent's own prose to the figures that its tools gave it."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from core.checking import sentences
from core.checking.numerals import numerals_in
from core.checking.replies import Conversation
from core.facts import Fact, Section
from core.limits import STALE_AFTER
from core.messages import Message, Role
from market.symbols import known_symbol

_MOVES = re.compile(r"price|day |equity|cash|gain|value|stop|target|quantity|share of|total")
_LIST_MARKER = re.compile(r"\s*(?:(?:\d{1,2}[.)]|[-*•]) +|\d{1,2}[、）] *)")
# Names and tickers that are far more often ordinary words at the start of a sentence.
_WORDS = ("Target", "Cost", "So", "Low", "Now", "All", "Key", "Net", "It", "On", "Be", "Cat", "Ma")
_NO_FIGURES = ("as_of", "at", "source", "since", "url", "now", "card", "error", "caution")


def facts_in(message: Message, at: datetime) -> Iterator[Fact]:
    """One for each value of a tool's result or a desk's note, named by its keys."""
    if message.role is Role.ASSISTANT:
        return
    data = [message.text] if message.role is not Role.USER else re.findall(r"<desk>(.*?)</desk>", message.text)
    for each in data:
        # A person can type the tag too.
        with suppress(ValueError, RecursionError):
            yield from _flattened(json.loads(each), Fact("", "", "your desk", at))
    if message.role is Role.USER and (typed := re.sub(r"<desk>.*?</desk>", "", message.text).strip()):
        yield Fact("You said", typed, "you", at, Section.PERSON)


class FigureCheck:
    """It sees the same sentences again with every piece of a stream."""

    def __init__(self, earlier: Iterable[tuple[datetime, Message]], now: datetime) -> None:
        self._now, self._looked_up = now, False
        self._batches = [list(facts_in(message, at)) for at, message in earlier]
        self._conversation: Conversation | None = None
        self._unsupported: dict[str, bool] = {}

    def learn(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._batches.append(list(facts_in(message, self._now)))
            self._looked_up |= message.role is Role.TOOL
        self._conversation, self._unsupported = None, {}

    def without_unsupported(self, text: str) -> tuple[str, int]:
        """The text, and how many sentences were struck. One bad figure costs one sentence, and no list its shape."""
        lines, struck = [], 0
        for line in text.split("\n"):
            marker = _LIST_MARKER.match(line)
            parts = sentences(line[marker.end() :] if marker else line)
            kept = [each for each in parts if not self._is_unsupported(each)]
            struck += len(parts) - len(kept)
            if kept:
                lines.append(line if kept == parts else (marker[0] if marker else "") + "".join(kept).rstrip())
        return "\n".join(lines).strip(), struck

    def _is_unsupported(self, sentence: str) -> bool:
        if sentence not in self._unsupported and any(numerals_in(sentence)):
            self._conversation = self._conversation or conversation_of(self._batches, self._now, self._looked_up)
            self._unsupported[sentence] = bool(self._conversation.check(sentence).unsupported)
        return self._unsupported.get(sentence, False)


def conversation_of(batches: Sequence[Sequence[Fact]], now: datetime, looked_up: bool) -> Conversation:
    """`batches` are oldest first. A figure that moves is past once it is stale, or has been read again."""
    current, past, read_since = list[Fact](), list[Fact](), set[tuple[str | None, str]]()
    for batch in reversed(batches):
        for fact in batch:
            is_old = now - fact.as_of > STALE_AFTER or (fact.subject, fact.label) in read_since
            (past if is_old and _MOVES.search(fact.label) else current).append(fact)
        read_since |= {(each.subject, each.label) for each in batch}
    subjects = {each.subject for each in (*current, *past)}

    def symbol_of(word: str) -> str | None:
        ticker = word.removeprefix("$")
        return (
            ticker if ticker in subjects else known_symbol(ticker) if len(ticker) > 1 and ticker not in _WORDS else None
        )

    return Conversation(current, past, symbol_of, looked_up)


def _flattened(value: object, within: Fact) -> Iterator[Fact]:
    if isinstance(value, dict):
        source = ", as of ".join(str(value[key]) for key in ("source", "as_of") if value.get(key)) or within.source
        subject = str(value.get("symbol") or "") or within.subject
        for key, each in value.items():
            if key not in _NO_FIGURES:
                label = f"{within.label} {key.replace('_', ' ')}".strip()
                # Some results are keyed by symbol.
                about = key if re.fullmatch(r"[A-Z]{1,5}(-[A-Z]+)?", key) and "figures" not in label else subject
                yield from _flattened(each, Fact(label, "", source, within.as_of, subject=about))
    elif isinstance(value, list):
        for each in value:
            yield from _flattened(each, within)
    elif re.search(r"\d", text := str(value)):
        yield Fact(within.label, text, within.source, within.as_of, subject=within.subject)
