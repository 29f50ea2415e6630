"""All wiring: from settings to a running desk."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from agent.models.client import Model
from agent.tools import ALL_TOOLS
from agent.tools.context import Services
from agent.tools.registry import Toolbox
from agent.turns import Agent
from bot.answers import Answers
from bot.charts import Charts
from bot.delivery import Delivery
from bot.desk import Desk
from bot.jobs import Jobs
from bot.outbox import Outbox
from bot.presenter import Presenter
from bot.settings import Settings
from brokers.paper import PaperBroker
from core.clock import NEW_YORK, Clock, ManualClock, SystemClock, market_time
from core.errors import BadInput, CannotStart
from core.instruments import US_CALENDAR
from core.market import MarketData
from core.orders import Broker
from core.secrets import Redactor
from market import calendar
from market.cache import CachedMarket
from market.recorded import RecordedFolder
from market.replay import ReplayMarket
from market.simulated import SimulatedArchive
from market.yahoo import Yahoo, YahooArchive
from storage import paper, people, replay_clock
from storage.codec import dump, load
from storage.db import Database, open_database
from storage.home import Home
from trading.approvals import Approvals
from trading.execution import Executor
from trading.proposals import Proposals
from trading.snapshots import Snapshots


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
        market = _market(mode, home, db, clock)
        await asyncio.to_thread(calendar.warm_up, US_CALENDAR, clock.now())
        yield await stack.enter_async_context(assemble(settings, db, clock, market, serving))


@asynccontextmanager
async def keep_up(desk: Desk, mode: Mode) -> AsyncIterator[None]:
    """Catches up with all that happened while the desk was down, then keeps its jobs running."""
    async with AsyncExitStack() as stack:
        if desk.serving and mode.at and isinstance(desk.clock, ManualClock):
            await desk.jobs.advance(desk.clock, mode.at - desk.clock.now())
        elif desk.serving:
            await desk.jobs.run_all()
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
    through: Callable[[PaperBroker], Broker] = lambda broker: broker,
) -> AsyncIterator[Desk]:
    """`through` stands between the desk and each broker, as the crash simulation does."""
    async with db.transaction() as tx:
        owner = await people.ensure_owner(tx, clock.now())
        books = await people.all_books(tx)
        for book in books:
            await paper.open_account(tx, book.id, settings.paper_initial_balance)
            if serving:
                await people.set_reconciled(tx, book.id, False)

    papers = {
        b.id: PaperBroker(db, b, market, calendar.session_at, clock, settings.paper_commission_rate) for b in books
    }
    brokers = {book_id: through(broker) for book_id, broker in papers.items()}
    snapshots = Snapshots(db, market, clock, brokers)
    drafts = Proposals(db, market, clock, snapshots)
    executors = {book.id: Executor(db, book, brokers[book.id], clock, snapshots, drafts) for book in books}
    charts = Charts(db, market, clock, snapshots)
    presenter = Presenter(db, charts)
    outbox = Outbox(db, clock, f"Prices are not live: {market.source}." if isinstance(market, ReplayMarket) else None)
    redact = Redactor(settings.secrets)
    answers = Answers(*_agent(settings), Services(db, clock, market, snapshots, drafts), outbox, presenter, redact)
    try:
        yield Desk(
            db=db,
            clock=clock,
            market=market,
            snapshots=snapshots,
            proposals=drafts,
            approvals=Approvals(db, clock, drafts, executors),
            executors=executors,
            jobs=Jobs(db, papers, executors, snapshots, drafts),
            charts=charts,
            presenter=presenter,
            outbox=outbox,
            delivery=Delivery(db, outbox, presenter),
            answers=answers,
            redact=redact,
            owner_id=owner.id,
            serving=serving,
        )
    finally:
        await answers.close()
        charts.close()


async def _replay_clock(db: Database, at: datetime, serving: bool) -> ManualClock:
    reached = await replay_clock.get(db.reader)
    if reached and at < reached and serving:
        raise CannotStart(
            f"This home's replay has reached {market_time(reached)}. Resume it with --at "
            f"{reached.astimezone(NEW_YORK):%Y-%m-%dT%H:%M:%S} or later, or add --fresh to wipe it and start earlier."
        )
    return ManualClock(reached or at)


def _market(mode: Mode, home: Home, db: Database, clock: Clock) -> MarketData:
    if mode.simulated:
        return ReplayMarket(SimulatedArchive(clock), clock)
    if mode.data:
        return ReplayMarket(RecordedFolder(mode.data, clock), clock)
    if mode.at:
        return ReplayMarket(YahooArchive(Yahoo(home.path / "yahoo", SystemClock()), clock), clock)
    return CachedMarket(Yahoo(home.path / "yahoo", clock), db, clock)


def _agent(settings: Settings) -> tuple[Agent | None, str]:
    """The agent, or why there is none."""
    toolbox = Toolbox(ALL_TOOLS, settings.tools_off, settings.agent_tool_descriptions)
    try:
        profile = settings.model_profile()
    except BadInput as missing:
        return None, str(missing)
    history_tokens = settings.agent_history_tokens or profile.provider.history_tokens
    return Agent(Model(profile), toolbox, history_tokens, settings.agent_max_steps, settings.agent_turn_seconds), ""
