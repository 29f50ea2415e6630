"""How the desk and its services are."""

from datetime import UTC, datetime, timedelta

from bot.cards import Button, Card, Fields, Item, refresh
from bot.commands.declare import Call, Subject
from bot.health import Outcome
from core.clock import market_time, short_time
from core.errors import DeskError
from core.instruments import US_CALENDAR
from core.plans import ProposalStatus
from market import calendar
from storage import notices, people, proposals

commands = Subject("The desk")


@commands.command("status", reads=True)
async def status(call: Call) -> Card:
    """Each service's health, the jobs and the age of the data."""
    desk, now = call.desk, call.desk.clock.now()
    # No snapshot is taken, so that it answers while a broker is down.
    books, halted = await people.books_of(desk.db.reader, call.person_id), call.person.halted
    session, book = calendar.session_at(US_CALENDAR, now), call.book
    reopens = calendar.next_session(US_CALENDAR, now).opens
    locked = book.loss_locked_until and now < book.loss_locked_until
    trading = "halted" if halted else "entries blocked by the day's loss" if locked else "on"
    pending = [await proposals.with_status(desk.db.reader, each.id, ProposalStatus.PENDING) for each in books]
    unsent = [each for each in await notices.waiting(desk.db.reader) if each.person_id == call.person_id]
    rows = [
        ("Time", market_time(now)),
        (
            "US market",
            f"open until {short_time(session.closes)}"
            if session.is_open(now)
            else f"closed until {short_time(reopens)}",
        ),
        ("Cards waiting", str(sum(map(len, pending)))),
        *([("Notices not yet sent", str(len(unsent)))] if unsent else []),
    ]

    report, agent = desk.health.report, desk.configuration.agent_for(call.person_id)
    services = {name: _told(call, outcome, "ok") for name, outcome in report.services.items()}
    if agent:
        model = agent.model.profile.title + ", tools as text" * agent.model.uses_text_calls
        services["Model"] = f"{model}, {services.get('Model', 'not called yet')}"
    else:
        services["Model"] = desk.configuration.why_no_agent_for(call.person_id)
    services["Prices"] = await _prices(call)
    services |= {each.label: "reconciled" if each.reconciled else "⚠️ not reconciled yet" for each in books}
    jobs = {
        job.name: _told(call, report.jobs[job.name], "ran") if job.name in report.jobs else "not run yet"
        for job in desk.jobs.all
    }
    return Card(
        "status",
        f"Trading: {trading}",
        [
            Fields(rows),
            Item("Services", [f"{name}: {state}" for name, state in services.items()]),
            Item("Jobs", [f"{name.capitalize()}: {state}" for name, state in jobs.items()]),
        ],
        [[refresh("/status"), Button("Resume", "/resume") if halted else Button("Halt", "/halt", "danger")]],
        {
            "halted": halted,
            "time": now,
            "model": agent.model.profile.model if agent else None,
            "services": services,
            "jobs": jobs,
        },
    )


async def _prices(call: Call) -> str:
    """Asks for one quote, so that the answer is about now."""
    market, now = call.desk.market, call.desk.clock.now()
    try:
        instrument = next(iter(await call.desk.snapshots.familiar(call.book)), None) or await market.lookup("SPY")
        quote = await market.quote(instrument)
    except DeskError as error:
        return f"{market.source}, ⚠️ {error}"
    stale = quote.from_outage or quote.is_stale(calendar.session_at(instrument.calendar, now), now)
    return f"{quote.source}, {'⚠️ stale: ' * stale}{instrument.symbol} is from {_ago(now - quote.as_of)}"


def _told(call: Call, outcome: Outcome, success: str) -> str:
    ago = _ago(datetime.now(UTC) - outcome.at)
    # A problem can name the owner's symbols, orders or settings.
    problem = outcome.problem if call.person.role == "owner" else "in trouble; the owner can see why"
    return f"⚠️ {problem} ({ago})" if outcome.problem else f"{success} {ago}"


def _ago(age: timedelta) -> str:
    seconds = max(0, int(age.total_seconds()))
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size} {unit} ago"
    return f"{seconds} s ago"
