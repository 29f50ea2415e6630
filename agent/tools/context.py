"""All that a tool can reach, for one person in one turn."""

from dataclasses import dataclass, field
from datetime import date

from agent.budget import Tab
from agent.recall.search import Recall
from core.charts import ChartRequest
from core.clock import Clock, market_day
from core.instruments import Instrument
from core.market import MarketData
from core.people import Book, Thread
from core.plans import Proposal
from market.news import News
from storage.db import Database
from trading.briefs import Briefs
from trading.priority import Priority
from trading.proposals import Proposals
from trading.scanner.ideas import Ideas
from trading.scanner.ranking import Scanner
from trading.scorekeeping.performance import Performance
from trading.snapshots import Snapshots
from trading.timetable import Timetable
from trading.watching.service import Watching


@dataclass(frozen=True)
class Changed:
    """Something that a tool changed, which the person is shown with the command that undoes it."""

    what: str
    undo: str


@dataclass(frozen=True)
class Study:
    """Research to start, by its roster's name."""

    roster: str
    instrument: Instrument
    # Even if there is a recent result.
    fresh: bool = False


Attachment = ChartRequest | Proposal | Changed | Study


@dataclass(frozen=True)
class Services:
    db: Database
    clock: Clock
    market: MarketData
    snapshots: Snapshots
    proposals: Proposals
    news: News
    recall: Recall
    briefs: Briefs
    timetable: Timetable
    watching: Watching
    performance: Performance
    scanner: Scanner
    ideas: Ideas
    priority: Priority


@dataclass(frozen=True)
class ToolContext:
    services: Services
    book: Book
    thread: Thread
    # The message that started the turn, and its key.
    said: str
    cause: str
    model_title: str
    tab: Tab
    # Others can read the answer, so nothing of the person's own may enter the turn.
    shared: bool = False
    # For the person, after the answer.
    attachments: list[Attachment] = field(default_factory=list)
    # What the turn was about.
    instruments: set[Instrument] = field(default_factory=set)
    quoted: set[Instrument] = field(default_factory=set)

    @property
    def today(self) -> date:
        return market_day(self.services.clock.now())

    async def resolve(self, symbol: str) -> Instrument:
        instrument = await self.services.snapshots.resolve(self.book, symbol)
        self.instruments.add(instrument)
        return instrument

    async def resolve_held(self, symbol: str) -> Instrument:
        instrument = await self.services.snapshots.resolve_held(self.book, symbol)
        self.instruments.add(instrument)
        return instrument
