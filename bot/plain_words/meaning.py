"""What a message is read against, what it comes to, and whether some words name a symbol."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from core.han import has_han
from core.plans import Proposal
from market.symbols import known_symbol

# Words that make a sentence something other than a bare order or name. Many of them are also tickers.
ORDINARY = frozenset(
    """
    a about after again all also am an and any anything are around as at back bad be before below best big both but
    by call calls can cant cash cheap cool could day did dip dips do does done don't dont down else even ever
    everything fine flatten for fun get go good great had half has have he hello help here hey hi high him hmm hold
    how huh i idk if in instead is isn't it its jk just kidding last later like liquidate lol look love low many may
    maybe me might more much my nah need never new news next nice no nope not nothing now of off oh ok okay on once
    one only open options or other out over perhaps play probably put puts real really right run safe same say see
    should so soon still sure than thanks that the them then there these they think this time to today tomorrow too
    true under unless until up us wait want was way we week well what when where which who why will with won't wont
    would wow wrong wtf yeah yep yes yet you
    """.split()  # noqa: SIM905
)
POLITE = (
    r"(?:(?:ok(?:ay)?|yes|yeah|alright|right|great|cool|please|pls|now|then|just|go ahead and|let'?s|actually)[,.! ]+)*"
)
SHOW = r"(?:(?:show|list|check|what(?:'?s| is| are))(?: me)? )?(?:my |the )?"
# Only a message's shape is read here, and the command reads it again on the real day.
ANY_DAY = date(2000, 1, 1)


@dataclass(frozen=True)
class Situation:
    # The one symbol that "it" can mean.
    focus: str | None = None
    familiar: Collection[str] = ()
    pending: Proposal | None = None
    awaiting: str | None = None

    @property
    def card_in_view(self) -> Proposal | None:
        """The pending card, unless the talk has moved on from it."""
        return self.pending if self.pending and self.pending.plan.symbol == self.focus else None


@dataclass(frozen=True)
class Meaning:
    command: str
    # If not, the agent should have the message, and the command serves only when there is no agent.
    sure: bool = True


def whole(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text, re.IGNORECASE)


def names_one(words: str, situation: Situation, plausible: bool = False) -> bool | None:
    """True for surely a symbol or name, False for perhaps, None for no. `plausible` means that one is expected."""
    if re.fullmatch(r"\$[A-Za-z^][\w.=/-]*", words):
        return True
    if words.lower() in ORDINARY:
        return True if plausible and words.isupper() and words in situation.familiar else None
    if known_symbol(words) or words.upper() in situation.familiar:
        return True
    # Chinese has no spaces, so a whole sentence would pass for a name.
    if not is_name(words) or has_han(words):
        return None
    ticker = re.fullmatch(r"[A-Za-z]{1,6}|[A-Za-z0-9]{1,10}[./-][A-Za-z]{1,4}", words)
    return bool(ticker and (plausible or words.isupper() or not words.isalpha()))


def is_name(words: str) -> bool:
    parts = words.lower().split()
    return (
        0 < len(parts) <= 3
        and ORDINARY.isdisjoint(parts)
        and bool(re.fullmatch(r"[$^\w][\w &.'=/-]*", words))
        and bool(re.search(r"[^\W\d]", words))
    )
