"""Holds the agent's own prose to the figures that its tools gave it."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime

from core.checking import Evidence, sentences
from core.facts import Fact, Section
from core.messages import Message, Role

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

    def __init__(self, messages: Iterable[Message], at: datetime) -> None:
        self._at, self._facts = at, list[Fact]()
        self.learn(messages)

    def learn(self, messages: Iterable[Message]) -> None:
        self._facts += [fact for message in messages for fact in facts_in(message, self._at)]
        self._evidence: Evidence | None = None
        self._unsupported: dict[str, bool] = {}

    def without_unsupported(self, text: str) -> tuple[str, int]:
        """The text, and how many sentences were struck. One bad figure costs one sentence."""
        parts = sentences(text)
        for sentence in parts:
            if sentence not in self._unsupported and re.search(r"\d", sentence):
                self._evidence = self._evidence or Evidence(self._facts, lenient=True)
                self._unsupported[sentence] = bool(self._evidence.check(sentence).unsupported)
        kept = [each for each in parts if not self._unsupported.get(each)]
        return "".join(kept).strip(), len(parts) - len(kept)


def _flattened(value: object, within: Fact) -> Iterator[Fact]:
    if isinstance(value, dict):
        source = ", as of ".join(str(value[key]) for key in ("source", "as_of") if value.get(key)) or within.source
        subject = str(value.get("symbol") or "") or within.subject
        for key, each in value.items():
            if key not in _NO_FIGURES:
                label = f"{within.label} {key.replace('_', ' ')}".strip()
                yield from _flattened(each, Fact(label, "", source, within.as_of, subject=subject))
    elif isinstance(value, list):
        for each in value:
            yield from _flattened(each, within)
    elif re.search(r"\d", text := str(value)):
        yield Fact(within.label, text, within.source, within.as_of, subject=within.subject)
