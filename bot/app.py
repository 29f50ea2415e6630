"""All wiring: from settings to a running desk."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from agent.budget import Budget
from agent.judging import Judge
from agent.models.prices import Prices
from agent.recall.meaning import Meaning
from agent.recall.search import Recall
from agent.tools.context import Services
from bot.access import Access
from bot.answers import Answers
from bot.archives import Source
from bot.autopilot import Autopilot
from bot.books import Books
from bot.broker_services import alpaca_client
from bot.brokers import PAPER, Brokers, venues_in
from bot.charts.gathering import Charts
from bot.configuration import NEWS_SOURCES, Configuration
from bot.delivery import Delivery
from bot.desk import Desk
from bot.disk_watch import DiskWatch
from bot.errands import Errands
from bot.health import Health
from bot.jobs import Job, Jobs
from bot.markets import market_for
from bot.news_sources import news_for
from bot.outbox import Outbox
from bot.presenter import Presenter
from bot.service_watch import ServiceWatch
from bot.settings import Settings
from bot.studies import Studies
from bot.transcribers import Transcribers
from bot.webhooks.endpoints import endpoints_in
from bot.webhooks.sending import Webhooks
from brokers.alpaca.client import AlpacaClient
from core.autopilot import AUTOPILOT
from core.broker import Broker
from core.clock import NEW_YORK, Clock, ManualClock, SystemClock, market_time
from core.errors import CannotStart
from core.instruments import US_CALENDAR
from core.limits import WATCH_EVERY
from core.market import MarketData
from core.people import Book
from market import calendar
from market.cache import CachedMarket
from market.recorded import RecordedFolder
from market.replay import ReplayMarket
from storage import people, replay_clock
from storage.codec import dump, load
from storage.db import Database, open_database
from storage.home import Home
from trading.approvals import Approvals
from trading.briefs import Briefs
from trading.execution import Executor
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
class Mode:
    data: Path | None = None
    at: datetime | None = None
    fresh: bool = False
    simulated: bool = False
    # Whether it may open a home that another process is serving.
    beside: bool = False


@asynccontextmanager
async def open_desk(settings: Settings, mode: Mode) -> AsyncIterator[Desk]:
    """It does nothing but halt until `keep_up` has been entered. Raises `CannotStart`."""
    home = Home(settings.home)
    if mode.fresh and not mode.at:
        raise CannotStart("--fresh restarts a replay, so it needs --at. The live book is never wiped.")
    real = [venue for venue in venues_in(settings) if venue != PAPER]
    if real and (mode.at or (mode.data and any(venue.live for venue in real))):
        what = "A replay (--at) cannot use a real broker" if mode.at else "Recorded data cannot price real money"
        raise CannotStart(f"{what}. Set BROKER_SERVICE=paper for it.")
    async with AsyncExitStack() as stack:
        serving = stack.enter_context(home.claim())
        if serving:
            home.note_serving(dump(Mode(mode.data and mode.data.resolve(), mode.at)))
        elif mode.beside and not mode.at and (flags := home.serving()):
            # A halt beside a replay must reach the book that is running.
            served = load(Mode, flags)
            mode = replace(mode, data=mode.data or served.data, at=served.at)
        replaying = mode.at is not None
        if not serving and (not mode.beside or mode.fresh or not home.database(replaying).exists()):
            raise CannotStart(
                f"Another Pocketdesk is already running on {home.path}. Stop it first, or set another "
                'POCKETDESK_HOME. Beside it, `pocketdesk do "/positions"` and `pocketdesk do /halt` work.'
            )
        if mode.fresh:
            if mode.data:
                # A mistyped folder must not cost the replay that is there.
                RecordedFolder(mode.data, SystemClock())
            home.forget_replay()
        db = await stack.enter_async_context(open_database(home.database(replaying), may_migrate=serving))
        clock = await _replay_clock(db, mode.at, serving) if mode.at else SystemClock()
        alpaca = None
        if settings.alpaca_keys and not replaying:
            # It gives prices too, even where it is no broker.
            alpaca = await stack.enter_async_context(alpaca_client(settings, clock))
        source = Source.of(settings, mode.data and mode.data.resolve(), mode.simulated)
        market = market_for(settings, source if replaying or not source.is_remote else None, db, clock, alpaca)
        await asyncio.to_thread(calendar.warm_up, US_CALENDAR, clock.now())
        health = Health(home.health_file) if serving else Health.of_another(home.health_file)
        parts = assemble(settings, db, clock, market, serving, health, alpaca, source=source)
        yield await stack.enter_async_context(parts)


@asynccontextmanager
async def keep_up(desk: Desk, mode: Mode) -> AsyncIterator[None]:
    """Catches up with all that happened while the desk was down, then keeps its jobs running."""
    async with AsyncExitStack() as stack:
        if desk.serving and mode.at and isinstance(desk.clock, ManualClock):
            await desk.jobs.advance(desk.clock, mode.at - desk.clock.now(), was_down=True)
        elif desk.serving:
            await desk.jobs.catch_up()
            await stack.enter_async_context(desk.webhooks.running())
            await stack.enter_async_context(desk.jobs.scheduled())
        desk.caught_up.set()
        yield


@asynccontextmanager
async def assemble(
    settings: Settings,
    db: Database,
    clock: Clock,
    market: MarketData,
    serving: bool = True,
    health: Health | None = None,
    alpaca: AlpacaClient | None = None,
    through: Callable[[Broker], Broker] = lambda broker: broker,
    wall: Clock | None = None,
    source: Source | None = None,
) -> AsyncIterator[Desk]:
    """`through` stands between the desk and each broker, as a test of crashes does. `wall` is the real time."""
    health, source = health or Health(None), source or Source.of(settings, None)
    is_live = isinstance(market, CachedMarket)
    async with db.transaction() as tx:
        owner = await people.ensure_owner(tx, clock.now())
    # Another program may act on an event, so none comes from a replay, the demo or any other recorded prices.
    webhooks = Webhooks(db, wall or SystemClock(), endpoints_in(settings), is_muted=isinstance(market, ReplayMarket))
    if serving:
        await webhooks.listen()
    brokers = Brokers(settings, db, clock, market, through)
    await brokers.open_clients(lent={"alpaca": alpaca})
    snapshots = Snapshots(db, market, clock, brokers.open)
    drafts = Proposals(db, market, clock, snapshots)

    def executor_for(book: Book, broker: Broker) -> Executor:
        return Executor(db, book, broker, market, clock, snapshots, drafts)

    books = Books(db, clock, brokers, executor_for, settings.paper_initial_balance)
    await books.load(owner.id, serving)
    news = news_for(settings, market, db, clock, lambda: configuration.switched_off(NEWS_SOURCES).value)
    configuration = Configuration(settings, db, owner.id, health, news.can_search)
    await configuration.load()
    charts = Charts(db, market, clock, snapshots)
    watching = Watching(db, market, clock, drafts, is_live=is_live)
    presenter = Presenter(db, charts, watching.theses, lambda: configuration.agent is not None)
    outbox = Outbox(db, clock, market.source if isinstance(market, ReplayMarket) else None)
    redact = settings.redactor
    recall = Recall(db, clock, snapshots, Meaning(db, settings.embedding_folder), redact)
    briefs = Briefs(db, market, snapshots, news, watching.theses)
    timetable = Timetable(db, clock, configuration.zone_of, briefs.routines)
    performance = Performance(db, market, clock, snapshots, brokers.open)
    scorekeeper = Scorekeeper(db, market, clock, brokers.open)
    priority = Priority()
    scanner, ideas = Scanner(market, clock, is_live, priority), Ideas(db, clock, snapshots, source.index_members)
    services = Services(
        db,
        clock,
        market,
        snapshots,
        drafts,
        news,
        recall,
        briefs,
        timetable,
        watching,
        performance,
        scanner,
        ideas,
        priority,
    )
    budget = Budget(db, wall or SystemClock(), Prices(settings.agent_prices), configuration.cost_caps)
    transcribers = Transcribers(settings, configuration, budget)
    errands = Errands(outbox)
    studies = Studies(services, configuration, budget, errands)
    autopilot = Autopilot(services, settings, configuration, budget, books, redact)
    timetable.routines[AUTOPILOT] = autopilot.routine
    answers = Answers(services, outbox, presenter, redact, errands, studies, autopilot)
    judge = Judge(db, clock, watching.watcher, news, budget, configuration.chat_model)
    tracked = TrackedBooks(db, market, clock)
    disk = DiskWatch(db, clock, outbox, configuration.zone_of)
    outages = ServiceWatch(db, clock, market, watching.watcher, health, owner.id, configuration.chat_model)
    other_jobs = [
        Job("tracked books", 60, tracked.tend, is_slow=True),
        Job("criteria", WATCH_EVERY.seconds, watching.check, next_look=watching.watcher.next_price, is_slow=True),
        Job("earnings alerts", 60, watching.earnings.run, is_slow=True),
        Job("judgements", 60, judge.run, is_slow=True),
        Job("snoozes", 30, watching.follow_ups.end_snoozes, watching.follow_ups.next_snooze_end, is_slow=True),
        Job("autopilot", 15, autopilot.tend),
        Job("schedules", 15, timetable.run_due, timetable.next_due),
        Job("equity marks", 300, performance.marks.take, is_slow=True),
        Job("settlements", 300, scorekeeper.run, is_slow=True),
        Job("recall", 60, recall.meaning.embed_new),
        Job("outages", 60, outages.run, is_slow=True),
    ]
    try:
        yield Desk(
            db=db,
            clock=clock,
            market=market,
            snapshots=snapshots,
            proposals=drafts,
            approvals=Approvals(db, clock, drafts, books.executors),
            books=books,
            tracked=tracked,
            access=Access(db, SystemClock(), books),
            configuration=configuration,
            news=news,
            recall=recall,
            briefs=briefs,
            timetable=timetable,
            watching=watching,
            performance=performance,
            scorekeeper=scorekeeper,
            scanner=scanner,
            ideas=ideas,
            priority=priority,
            source=source,
            health=health,
            disk=disk,
            jobs=Jobs(db, clock, books, snapshots, drafts, health, disk, brokers.streams, other_jobs),
            charts=charts,
            presenter=presenter,
            outbox=outbox,
            delivery=Delivery(db, clock, outbox, presenter, configuration.zone_of),
            webhooks=webhooks,
            answers=answers,
            errands=errands,
            studies=studies,
            autopilot=autopilot,
            budget=budget,
            transcribers=transcribers,
            redact=redact,
            owner_id=owner.id,
            serving=serving,
        )
    finally:
        await answers.close()
        await timetable.close()
        await books.drain()
        await brokers.close()
        await recall.meaning.close()
        await configuration.close()
        await transcribers.close()
        charts.close()


async def _replay_clock(db: Database, at: datetime, serving: bool) -> ManualClock:
    reached = await replay_clock.get(db.reader)
    if reached and at < reached and serving:
        raise CannotStart(
            f"This home's replay has reached {market_time(reached)}. Resume it with --at "
            f"{reached.astimezone(NEW_YORK):%Y-%m-%dT%H:%M:%S} or later, or add --fresh to wipe it and start earlier."
        )
    return ManualClock(reached or at)
