"""Only the order ledger announces orders: a model's word that one happened is not passed on."""

import re
from collections.abc import Collection
from dataclasses import dataclass

_DONE = r"(?:bought|sold|purchased|placed|executed|submitted|filled|sent|approved|cancell?ed)"
_ADVERBS = r"(?:(?:just|now|already|successfully|also|gone ahead and|went ahead and) )*"
_OBJECT = (
    r"(?:\$?\d|(?:an?|the|your|that|this) (?:[\w$.-]+ ){0,3}?(?:order|trade|position|shares?|stop)"
    r"|half|all|it\b|them\b|(?-i:[A-Z]{1,5})\b)"
)
# The model says that it acted, which it never can.
_OWN_ACT = re.compile(
    rf"\b(?:I|we)(?:'ve| have)? {_ADVERBS}(?:{_DONE}|moved|closed|opened) {_OBJECT}"
    rf"|^\W*(?:(?:done|ok|okay|sure|alright)\W+)?{_ADVERBS}"
    rf"(?:bought|sold|purchased|placed|executed|submitted) {_OBJECT}",
    re.IGNORECASE,
)
# The model says that something happened to the person's order, which the ledger can confirm.
_REPORT = re.compile(
    rf"\byou(?:'ve| have)? {_ADVERBS}(?:bought|sold|now own|now hold) "
    rf"|(?:^\W*|\b(?:your|the) (?:[\w$.-]+ ){{0,3}}?)(?:order|trade|purchase|sale|buy|sell)\b[^.!?]{{0,60}}?"
    rf"(?<!be )\b(?:placed|executed|submitted|filled|went through|completed?)\b",
    re.IGNORECASE,
)
_HYPOTHETICAL = re.compile(
    r"\b(if|once|when|until|unless|would|will|after you|no|nothing|not|never|\w+n't)\b", re.IGNORECASE
)
_SENTENCES = re.compile(r"(?<=[.!?] )|(?<=\n)")
_TICKER = re.compile(r"\b[A-Z]{2,5}\b")
_NOT_TICKERS = {"ET", "USD", "AM", "PM", "OK", "UTC", "OCO"}

CORRECTION = "I removed a claim that an order was made. Only a card that you approve sends one; /orders has the facts."


@dataclass(frozen=True)
class Ledger:
    """Symbols with an order on record, and those with a card in this thread that has not been sent."""

    ordered: Collection[str]
    unsent: Collection[str]

    def confirms(self, sentence: str) -> bool:
        named = set(_TICKER.findall(sentence)) - _NOT_TICKERS
        ordered, unsent = ({s.partition("-")[0] for s in each} for each in (self.ordered, self.unsent))
        return named <= ordered - unsent if named else bool(ordered) and not unsent


def without_false_orders(text: str, ledger: Ledger) -> tuple[str, bool]:
    """The text, and whether a sentence was struck."""

    def is_false(sentence: str) -> bool:
        bare = sentence.replace("*", "").replace("’", "'")
        reported = _REPORT.search(bare) and not _HYPOTHETICAL.search(bare)
        return bool(_OWN_ACT.search(bare) or (reported and not ledger.confirms(bare)))

    sentences = _SENTENCES.split(text)
    kept = [sentence for sentence in sentences if not is_false(sentence)]
    return "".join(kept).strip(), len(kept) < len(sentences)
