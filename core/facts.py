"""What code knows, in the form in which a model is shown it and a claim is checked against it."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from core.clock import market_time
from core.dates import date_text
from core.instruments import Instrument


class Section(StrEnum):
    PRICE = "price"
    TREND = "trend"
    RISK = "risk"
    HISTORY = "history"
    FUNDAMENTALS = "fundamentals"
    NEWS = "news"
    MACRO = "macro"
    PERSON = "person"
    # The five strategies' scores, and the figures behind them.
    STRATEGIES = "strategies"
    SIGNS = "signs"


@dataclass(frozen=True)
class Fact:
    """Its label says what it measures, and its text holds the figures. Both are English, for `core.fact_wording`."""

    label: str
    text: str
    source: str
    # When it was true.
    as_of: datetime
    section: Section | None = None
    id: str = ""
    # The symbol that it is about, where facts about several are mixed.
    subject: str | None = None
    # Its source gives no time of day.
    day_only: bool = False

    @property
    def when(self) -> str:
        return date_text(self.as_of, with_year=True) if self.day_only else market_time(self.as_of)


@dataclass(frozen=True)
class FactSheet:
    instrument: Instrument
    fetched_at: datetime
    facts: tuple[Fact, ...]
    # What could not be had, each as a sentence.
    gaps: tuple[str, ...]
    price: Decimal | None
    # Negative when short.
    held: Decimal
    horizon: str | None
    # What the indicators say, by rule.
    readings: tuple[str, ...] = ()

    def of(self, section: Section) -> list[Fact]:
        return [each for each in self.facts if each.section is section]
