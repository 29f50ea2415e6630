"""What a transcriber is told beforehand, and what to do when it only says that back."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from core.errors import BadInput
from core.instruments import Instrument
from core.language import Language, tr
from core.options import base_symbol
from market.directory import CHINESE_NAMES, DIRECTORY

# Whisper reads about 220 tokens of hints.
_MOST_SYMBOLS = 20
# No figures and no sentence: a model that hears nothing can repeat its hints, which must never make an order.
_TERMS = {
    Language.ENGLISH: ("buy", "sell", "shares", "stop loss", "target", "limit"),
    Language.CHINESE: ("买入", "卖出", "股", "止损", "止盈", "限价", "持仓"),
}
# Under this, Whisper itself takes a passage for a failure.
LEAST_MEAN_LOG_PROBABILITY = -1.0


@dataclass(frozen=True)
class Hints:
    language: Language = Language.ENGLISH
    words: Sequence[str] = ()

    @property
    def prompt(self) -> str:
        """A model copies its style, so the Chinese terms also ask for simplified characters."""
        comma, stop = ("、", "。") if self.language is Language.CHINESE else (", ", ".")
        return comma.join(self.words) + stop if self.words else ""

    def are_all_of(self, heard: str) -> bool:
        """Whether it is a run of the hints as they were listed. Two alone, such as “KO, Coca-Cola”, may be meant."""
        said, words = _letters(heard), [_letters(each) for each in self.words]
        runs = ("".join(words[start:end]) for start in range(len(words)) for end in range(start + 3, len(words) + 1))
        return said in runs


def hints_for(language: Language, familiar: Iterable[Instrument]) -> Hints:
    """The first of `familiar` are used, so put what is held before what is watched."""
    names: dict[str, str] = {}
    for instrument in familiar:
        symbol = base_symbol(instrument)
        known = DIRECTORY[symbol].names if symbol in DIRECTORY else (instrument.name,) * (symbol == instrument.symbol)
        spoken = CHINESE_NAMES.get(symbol, known) if language is Language.CHINESE else known
        names.setdefault(re.sub(r"-(USD|PERP)$", "", symbol), _short(spoken[0]) if spoken else "")
    listed = [word for pair in list(names.items())[:_MOST_SYMBOLS] for word in pair if word]
    return Hints(language, tuple(dict.fromkeys([*_TERMS[language], *listed])))


def nothing_heard() -> BadInput:
    return BadInput(tr("I could not make out any words in that voice note, so I did nothing. Try again, or type it."))


def _short(name: str) -> str:
    """As it is said, and with nothing but a name's characters, since it comes from a data source."""
    plain = re.sub(r"[^\w &'-]", "", re.split(r",| (?:Inc|Corp|Corporation|Company|Ltd|plc|perpetual)\b", name)[0])
    return " ".join(plain.split()[:3])[:30]


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())
