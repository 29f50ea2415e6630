"""From a query as people type it to the things to look for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from core.instruments import Instrument
from core.patterns import LazyPattern
from market.directory import DIRECTORY
from market.symbols import known_symbol, name_key
from storage.documents import UNSPACED

_MOST_TERMS = 16
_LONGEST_NAME_WORDS = 4
_LETTER = rf"[^\W_{UNSPACED}]"
_WORD = LazyPattern(rf"[{UNSPACED}]+|[$^]?{_LETTER}+(?:[-.,'&=/]{_LETTER}+)*|&")
_FILLER = LazyPattern(
    r"a|about|again|all|an|and|any|anything|are|as|at|be|been|but|by|can|could|did|do|does|for|from|had|has|have|how"
    r"|i|if|in|into|is|it|its|me|my|of|on|or|our|said|say|should|so|some|tell|than|that|the|their|them|there|they"
    r"|this|to|told|was|we|were|what|when|where|which|who|why|will|with|would|you|your|&|\w+'(?:m|re|ve|ll|d|t)"
)
# A pair that holds one of these is a question word, or spans two words.
_CHINESE_FILLER = LazyPattern(r"为什么|什么|怎么样?|关于|说过|[我你的了吗呢]")
# Tickers and names that are everyday words too. They mean the company only when typed with a capital or a `$`.
_EVERYDAY = frozenset({"cat", "cost", "de", "f", "ma", "so", "spy", "t", "target", "ups", "v"})


@dataclass(frozen=True)
class Term:
    """A document has it if its text holds any of the phrases, or it is filed under the symbol."""

    phrases: tuple[str, ...]
    symbol: str | None = None


def terms_in(query: str, familiar: Sequence[Instrument] = ()) -> list[Term]:
    """Names are known from the directory and from what the person holds or watches: no query leaves the desk."""
    words, found = _words(query), list[Term]()
    while words:
        length, symbol = _company_at(words, familiar)
        typed, words = " ".join(words[:length]), words[length:]
        if symbol:
            found.append(Term(_spellings(symbol, typed, familiar), symbol))
        elif re.match(f"[{UNSPACED}]", typed):
            # Most Chinese words are two characters long, and nothing marks where they end.
            runs = [each for each in _CHINESE_FILLER.split(typed) if len(each) > 1 or each == typed]
            found += [Term((run[start : start + 2],)) for run in runs for start in range(max(1, len(run) - 1))]
        elif _is_ticker(typed):
            found.append(Term((typed.lower(),), typed.removeprefix("$").upper()))
        elif not _FILLER.fullmatch(typed.lower()):
            found.append(Term((typed.lower(),), None if typed in _EVERYDAY else typed.upper()))
    # A query of nothing but filler is taken at its word.
    return list(dict.fromkeys(found or [Term((word,)) for word in _words(query)]))[:_MOST_TERMS]


def first_symbol(text: str, familiar: Sequence[Instrument] = ()) -> str | None:
    words = _words(text)
    return next(filter(None, (_company_at(words[start:], familiar)[1] for start in range(len(words)))), None)


def _words(text: str) -> list[str]:
    return [word.removesuffix("'s") for word in _WORD.findall(text.replace("’", "'"))]


def _is_ticker(word: str) -> bool:
    return word.startswith("$") or (word.isupper() and len(word) > 1)


def _company_at(words: Sequence[str], familiar: Sequence[Instrument]) -> tuple[int, str | None]:
    """How many of the first words name a company, and its symbol; or else one and None."""
    for length in range(min(len(words), _LONGEST_NAME_WORDS), 0, -1):
        typed = " ".join(words[:length])
        # Names are compared without words such as `the` and `stock`, which must not be swallowed.
        if not (name_key(words[0]) and name_key(words[length - 1])) or typed in _EVERYDAY:
            continue
        if length == 1 and _FILLER.fullmatch(typed.lower()) and not _is_ticker(typed):
            continue
        key = name_key(typed)
        mine = (each.symbol for each in familiar if key in (name_key(each.symbol), name_key(_short_name(each))))
        if symbol := known_symbol(typed) or known_symbol(f"{typed}'s" if length == 1 else "") or next(mine, None):
            return length, symbol
    return 1, None


def _short_name(instrument: Instrument) -> str:
    """People say `Toyota` for `Toyota Motor Corporation`. The directory has its own short names."""
    words = [word for word in instrument.name.replace(",", " ").split() if name_key(word)]
    return "" if instrument.symbol in DIRECTORY or not words else words[0]


def _spellings(symbol: str, typed: str, familiar: Sequence[Instrument]) -> tuple[str, ...]:
    names = DIRECTORY[symbol].names if symbol in DIRECTORY else [_short_name(i) for i in familiar if i.symbol == symbol]
    # The index knows no capitals, so looking for COST would find every cost.
    others = {each.lower() for each in (symbol, symbol.removesuffix("-USD"), *names) if each} - _EVERYDAY - {"link"}
    return tuple(sorted(others | {typed.lower().removeprefix("$")}))
