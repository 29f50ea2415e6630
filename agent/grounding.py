"""Only the order ledger announces orders: a model's word that one happened is not passed on."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from market.symbols import known_symbol

_ADVERBS = r"(?:(?:just|now|already|successfully|also|gone ahead and|went ahead and) )*"
_I = rf"(?:\b(?:I|we)(?:'ve| have)? |^\W*(?:(?:done|ok|okay|sure|alright)\W+)?){_ADVERBS}"
# The model says that it acted, which it never can.
_TRADED = re.compile(rf"{_I}(?:bought|sold|purchased) (?!off\b|by\b)", re.IGNORECASE)
_HANDLED = re.compile(
    r"\b(?:I|we)(?:'ve| have)? "
    rf"{_ADVERBS}(?:placed|executed|submitted|filled|sent|approved|cancell?ed|put|set|moved|raised|lowered|closed"
    r"|opened|halted|stopped|paused|changed|loosened|tightened)\b.*"
    r"\b(?:orders?|trades?|trading|positions?|stops?|shares?|everything|rules?|limits?)\b",
    re.IGNORECASE,
)
_HALTED = re.compile(
    r"\b(everything|trading) (is|has been) (now )?(stopped|halted|paused)\b(?! (for|in|on|by))", re.IGNORECASE
)
# The model says that something happened to the person's order, which the ledger can confirm.
_REPORT = re.compile(
    rf"\byou(?:'ve| have)? {_ADVERBS}(?:bought|sold|now own|now hold) "
    r"|(?:(?:^\W*|\bthe (?:\S+ ){0,3}?)(?:order|trade)|\byour (?:\S+ ){0,3}?(?:order|trade|purchase|sale|buy|sell))"
    r"\b.{0,60}?(?<!be )\b(?:placed|executed|submitted|filled|confirmed|went through|completed?)\b"
    r"|\byour (?:\S+ )?stop (?:is now|has been|was) ",
    re.IGNORECASE,
)
_HYPOTHETICAL = re.compile(
    r"\b(if|once|when|until|unless|would|will|after you|no (order|trade)|nothing|not|never|\w+n't)\b", re.IGNORECASE
)
_ABOUT_A_CARD = re.compile(r"\b(cards?|proposals?|approv(e|al)|confirm)\b", re.IGNORECASE)
_SENTENCES = re.compile(r"(?<=[.!?] )|(?<=\n)")
_CAPITALISED = re.compile(r"(\d (?:shares? of )?)?\b([A-Z][\w&-]+)")
_UNITS = {"ET", "USD", "AM", "PM", "UTC"}

CORRECTION = "I removed a claim that I had acted. Only your buttons and commands do that; see /orders and /status."


@dataclass(frozen=True)
class Ledger:
    """Symbols with an order on record, and those with a card in this thread that has not been sent."""

    ordered: Collection[str]
    unsent: Collection[str]
    halted: bool = False

    def confirms(self, sentence: str) -> bool:
        named = set()
        for count, word in _CAPITALISED.findall(sentence):
            is_ticker = word in self.ordered or word in self.unsent or (count and word.isupper() and word not in _UNITS)
            named |= {known_symbol(word) or (word if is_ticker else None)} - {None}
        return named <= set(self.ordered) - set(self.unsent) if named else bool(self.ordered) and not self.unsent


NO_ORDERS = Ledger(ordered=(), unsent=())


def without_false_orders(text: str, ledger: Ledger) -> tuple[str, bool]:
    """The text, and whether a sentence was struck."""

    def is_false(sentence: str) -> bool:
        bare = sentence.replace("*", "").replace("’", "'")
        if _TRADED.search(bare) or (_HALTED.search(bare) and not ledger.halted):
            return True
        if _HANDLED.search(bare):
            return not _ABOUT_A_CARD.search(bare)
        return bool(_REPORT.search(bare)) and not _HYPOTHETICAL.search(bare) and not ledger.confirms(bare)

    sentences = _SENTENCES.split(text)
    kept = [sentence for sentence in sentences if not is_false(sentence)]
    return "".join(kept).strip(), len(kept) < len(sentences)
