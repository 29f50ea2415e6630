"""Checks the figures in a model's sentences against facts: the right number, of the right thing, the right way up."""

import re
from dataclasses import dataclass

from core.facts import Fact
from core.patterns import LazyPattern

_SENTENCES = LazyPattern(
    r"(?<=[.!?] )(?<!vs\. )(?<![ .][A-Z]\. )(?<!Inc\. )(?<!^\d\. )(?<!^\d\d\. )"
    r"(?![a-z])(?!(?:(?<=[A-Z][a-z]{2}\. )|(?<=Sept\. ))\d)|(?<=\n)"
    r"|(?<=[。！？])(?![。！？”）\n]|\*+(?:\s|$)|$)|(?<=[。！？][”）])(?!$)",
    re.MULTILINE,
)
# A sentence costs the square of its length to check, and a model that is stuck in a loop never ends one.
_PIECES = LazyPattern(r".{1,600}\Z|.{1,600}(?:[,;] |[，；])|.{1,600} |.{1,600}", re.DOTALL)
_SHARED_WORDS = 2


@dataclass(frozen=True)
class Checked:
    # The facts that bear out its figures, and the figures, as written, that none does.
    backing: tuple[Fact, ...] = ()
    unsupported: tuple[str, ...] = ()

    def __add__(self, other: "Checked") -> "Checked":
        return Checked(tuple(dict.fromkeys(self.backing + other.backing)), self.unsupported + other.unsupported)


def sentences(text: str) -> list[str]:
    """They join back into the text. One that runs on and on is cut between its clauses, or else its words."""
    return [piece for sentence in _SENTENCES.split(text) for piece in _PIECES.findall(sentence) or [sentence]]


def unmarked(sentence: str) -> str:
    return sentence.replace("*", "").replace("’", "'")


def shares_words(one: str, other: str) -> bool:
    theirs, ours = ({word[:5] for word in re.findall(r"[a-z]{4,}", each.lower())} for each in (one, other))
    return len(theirs & ours) >= _SHARED_WORDS
