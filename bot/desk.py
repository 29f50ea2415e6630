"""The running desk's parts, as commands see them. `bot.app` builds it."""

import asyncio
from dataclasses import dataclass, field

from agent.budget import Budget
from agent.recall.search import Recall
from bot.access import Access
from bot.answers import Answers
from bot.archives import Source
from bot.autopilot import Autopilot
from bot.books import Books
from bot.charts.gathering import Charts
from bot.configuration import Configuration
from bot.delivery import Delivery
from bot.disk_watch import DiskWatch
from bot.errands import Errands
from bot.health import Health
from bot.jobs import Jobs
from bot.outbox import Outbox
from bot.presenter import Presenter
from bot.studies import Studies
from bot.transcribers import Transcribers
from bot.webhooks.sending import Webhooks
from core.clock import Clock
from core.market import MarketData
from core.secrets import Redactor
from market.news import News
from storage.db import Database
from trading.approvals import Approvals
from trading.briefs import Briefs
from trading.imports.books import TrackedBooks
from trading.priority import Priority
from trading.proposals import Proposals
from trading.scanner.ideas import Ideas
from trading.scanner.ranking import Scanner
from trading.scorekeeping.keeper import Scorekeeper
from trading.scorekeeping.performance import Performance
from trading.snapshots import Snapshots
from trading.timetable import Timetable
from trading.watching.service import Watching


@dataclass(frozen=True)
class Desk:
    db: Database
    clock: Clock
    market: MarketData
    snapshots: Snapshots
    proposals: Proposals
    approvals: Approvals
    books: Books
    tracked: TrackedBooks
    access: Access
    configuration: Configuration
    news: News
    recall: Recall
    briefs: Briefs
    timetable: Timetable
    watching: Watching
    performance: Performance
    scorekeeper: Scorekeeper
    scanner: Scanner
    ideas: Ideas
    priority: Priority
    source: Source
    health: Health
    disk: DiskWatch
    jobs: Jobs
    charts: Charts
    presenter: Presenter
    outbox: Outbox
    delivery: Delivery
    webhooks: Webhooks
    answers: Answers
    errands: Errands
    studies: Studies
    autopilot: Autopilot
    budget: Budget
    transcribers: Transcribers
    redact: Redactor
    owner_id: int
    # False beside the process that serves the home, where only reading and halting are allowed.
    serving: bool
    # Until then, messages and presses wait. A halt does not: the catch-up may send entries that it must stop.
    caught_up: asyncio.Event = field(default_factory=asyncio.Event)
    # One at a time, since each takes a core and holds whole histories.
    backtests: asyncio.Lock = field(default_factory=asyncio.Lock)
