"""How the desk and its services are."""

from datetime import UTC, datetime, timedelta

from bot.cards import Button, Card, Fields, Item, refresh
from bot.cards.layout import labelled
from bot.commands.declare import Call, Subject
from bot.health import Outcome
from bot.webhooks import reporting
from core.clock import market_time, short_time
from core.errors import DeskError
from core.instruments import US_CALENDAR
from core.language import in_english, tr, tr_later
from core.plans import ProposalStatus
from core.sources import source_text
from core.wording import clauses
from market import calendar
from storage import notices, people, proposals

commands = Subject("The desk")

_JOBS = {
    name.lower(): name
    for name in (
        tr_later("Paper matching"),
        tr_later("Reconciliation"),
        tr_later("Card expiry"),
        tr_later("Waiting rules"),
        tr_later("Reminders"),
        tr_later("Daily loss"),
        tr_later("Housekeeping"),
        tr_later("Tracked books"),
        tr_later("Criteria"),
        tr_later("Earnings alerts"),
        tr_later("Judgements"),
        tr_later("Snoozes"),
        tr_later("Autopilot"),
        tr_later("Schedules"),
        tr_later("Equity marks"),
        tr_later("Settlements"),
        tr_later("Recall"),
        tr_later("Disk space"),
        tr_later("Outages"),
    )
}
_AGES = ((86_400, tr_later("{count} d ago")), (3600, tr_later("{count} h ago")), (60, tr_later("{count} min ago")))
_OK, _RAN = tr_later("ok {ago}"), tr_later("ran {ago}")


@commands.command("status", reads=True)
async def status(call: Call) -> Card:
    """Each service's health, the jobs and the age of the data."""
    desk, now = call.desk, call.desk.clock.now()
    # No snapshot is taken, so that it answers while a broker is down.
    books, halted = await people.books_of(desk.db.reader, call.person_id), call.person.halted
    session, book = calendar.session_at(US_CALENDAR, now), call.book
    reopens = calendar.next_session(US_CALENDAR, now).opens
    locked = book.loss_locked_until and now < book.loss_locked_until
    trading = tr("Trading: entries blocked by the day's loss") if locked else tr("Trading: on")
    pending = [await proposals.with_status(desk.db.reader, each.id, ProposalStatus.PENDING) for each in books]
    unsent = [each for each in await notices.waiting(desk.db.reader) if each.person_id == call.person_id]
    rows = [
        (tr("Time"), market_time(now)),
        (
            tr("US market"),
            tr("open until {time}", time=short_time(session.closes))
            if session.is_open(now)
            else tr("closed until {time}", time=short_time(reopens)),
        ),
        (tr("Cards waiting"), str(sum(map(len, pending)))),
        *([(tr("Notices not yet sent"), str(len(unsent)))] if unsent else []),
    ]

    report, agent = desk.health.report, desk.configuration.agent_for(call.person_id)
    services = {name: _told(call, outcome, _OK) for name, outcome in report.services.items()}
    if agent:
        tools = [tr("tools as text")] * agent.model.uses_text_calls
        services["Model"] = clauses([agent.model.profile.title, *tools, services.get("Model", tr("not called yet"))])
    else:
        services["Model"] = desk.configuration.why_no_agent_for(call.person_id)
    if call.person.role == "owner":
        services |= {f"Webhook {number}": state for number, state in (await reporting.states(desk.webhooks)).items()}
    services["Prices"] = await _prices(call)
    # The keys are those of --json, and so English.
    names = {"Model": tr("Model"), "Prices": tr("Prices")}
    for each in books:
        names[key := str(in_english(each.label))] = each.label
        services[key] = tr("reconciled") if each.reconciled else tr("⚠️ not reconciled yet")
    jobs = {
        job.name: _told(call, report.jobs[job.name], _RAN) if job.name in report.jobs else tr("not run yet")
        for job in desk.jobs.all
    }
    return Card(
        "status",
        tr("Trading: halted") if halted else trading,
        [
            Fields(rows),
            Item(tr("Services"), [labelled(names.get(name, name), state) for name, state in services.items()]),
            Item(tr("Jobs"), [labelled(tr(_JOBS.get(name, name.capitalize())), state) for name, state in jobs.items()]),
        ],
        [[refresh("/status"), Button(tr("Resume"), "/resume") if halted else Button(tr("Halt"), "/halt", "danger")]],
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
        return clauses([source_text(market.source), f"⚠️ {error}"])
    stale = quote.from_outage or quote.is_stale(calendar.session_at(instrument.calendar, now), now)
    age = tr("{symbol} is from {ago}", symbol=instrument.symbol, ago=_ago(now - quote.as_of))
    return clauses([source_text(quote.source), tr("⚠️ stale: {age}", age=age) if stale else age])


def _told(call: Call, outcome: Outcome, success: str) -> str:
    ago = _ago(datetime.now(UTC) - outcome.at)
    if not outcome.problem:
        return tr(success, ago=ago)
    # A problem can name the owner's symbols, orders or settings. It is kept in English, and the usual ones are known.
    problem = tr(outcome.problem) if call.person.role == "owner" else tr("in trouble; the owner can see why")
    return tr("⚠️ {problem} ({ago})", problem=problem, ago=ago)


def _ago(age: timedelta) -> str:
    seconds = max(0, int(age.total_seconds()))
    for size, message in _AGES:
        if seconds >= 2 * size:
            return tr(message, count=seconds // size)
    return tr("{count} s ago", count=seconds)
