"""The autopilot's turn: code lays out the book and the watchlist, and the agent proposes or waits."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from agent.budget import OverBudget
from agent.loop import Unattended
from agent.models.faults import ModelDown
from agent.tools import ALL_TOOLS, READ_ONLY, autopilot
from agent.tools.autopilot import RunContext
from agent.tools.context import Services
from agent.tools.registry import Toolbox, as_data
from agent.turns import Agent
from core.autopilot import Conclusion, Outcome
from core.broker import Position
from core.errors import NoData
from core.instruments import Instrument
from core.language import listed, tr, tr_later
from core.market import Quote
from core.money import dollars, percent, signed_percent
from core.options import quoted
from core.people import Book
from core.plans import ProposalStatus
from core.snapshot import Snapshot
from core.wording import order_text
from market import calendar
from storage import autopilot as runs
from storage import notes, proposals, watchlists
from trading.snapshots import known

# More would crowd a small model's context, and spend a free data plan's allowance.
WATCHED_A_RUN = 30
_RUNS_REMEMBERED = 5
_REMINDER = "You have decided nothing yet. Call a propose tool, or call wait with your reason."
_CORRECTED = tr_later("I removed from its reasons a figure that no source gave, or a claim that it had acted.")


@dataclass(frozen=True)
class Survey:
    """What a run starts from."""

    facts: dict[str, object]
    equity: Decimal
    # What the person should know was left out.
    caveats: tuple[str, ...]


class _Nobody:
    def writing(self, text: str) -> None:
        pass

    def working(self, activities: Sequence[str]) -> None:
        pass


async def survey(services: Services, book: Book) -> Survey | None:
    """None with nothing held or watched. Raises `Unavailable` without the broker, or without a single fresh price."""
    sql, snapshot = services.db.reader, await services.snapshots.take(book.id)
    followed = [each for each in await watchlists.of(sql, book.person_id) if each.symbol not in snapshot.positions]
    if not followed and not snapshot.positions:
        return None
    watched, caveats = followed, []
    if len(followed) > WATCHED_A_RUN:
        start = await runs.turns_taken(sql, book.id) * WATCHED_A_RUN % len(followed)
        watched = [*followed[start:], *followed[:start]][:WATCHED_A_RUN]
        caveats.append(
            tr(
                "It saw {count} of the {total} symbols that you watch; runs take them in turn.",
                count=WATCHED_A_RUN,
                total=len(followed),
            )
        )
    quotes = await known(services.market.quote, watched)
    fresh = {
        each.symbol: quote
        for each in watched
        if (quote := quotes.get(each.symbol))
        and not quote.is_stale(calendar.session_at(each.calendar, snapshot.now), services.clock.now())
    }
    unpriced = [*snapshot.unpriced, *(each.symbol for each in watched if each.symbol not in fresh)]
    if len(unpriced) == len(watched) + len(snapshot.positions):
        raise NoData(tr("There is no fresh price for anything that you hold or watch."))
    caveats += [tr("It had no fresh price for {symbols}.", symbols=listed(unpriced))] if unpriced else []
    waiting = await proposals.with_status(sql, book.id, ProposalStatus.APPROVED, ProposalStatus.WAITING)
    facts: dict[str, object] = {
        "prices_from": services.market.source,
        "equity": dollars(snapshot.equity),
        "cash_not_on_order": dollars(snapshot.free_cash),
        "usual_size": percent(snapshot.book.rules.default_size),
        "positions": [_held(each, snapshot) for each in snapshot.positions.values()],
        "watchlist": [_watched(each, fresh.get(each.symbol)) for each in watched],
        "entries_on_order": [order_text(each) for each in snapshot.orders if each.is_entry],
        "approved_and_not_yet_sent": [each.plan.title for each in waiting],
        # Without their reasons, whose figures are old by now.
        "your_earlier_proposals": [
            {"at": run.started_at, "card": each.plan.title, "status": each.status}
            for run in await runs.latest(sql, book.id, _RUNS_REMEMBERED)
            for each in await proposals.caused_like(sql, book.person_id, run.cause)
        ],
        "notes": list((await notes.of(sql, book.person_id)).values()),
    }
    return Survey(facts, snapshot.sure_equity, tuple(caveats))


async def decide(
    agent: Agent, context: RunContext, facts: dict[str, object], check_in: Callable[[], Awaitable[None]]
) -> Conclusion:
    """A turn that does not finish is never a decision, though what it had drafted is kept for the person."""
    unattended = Unattended(
        "autopilot", context.figures, check_in, lambda: None if context.drafts or context.reasons_to_wait else _REMINDER
    )
    pilot = replace(agent, toolbox=_toolbox(agent.toolbox), procedure=f"<desk>{as_data(facts)}</desk>")
    try:
        answer = await pilot.answer(context, _Nobody(), unattended)
    except ModelDown as error:
        return _concluded(context, Outcome.OVER_BUDGET if isinstance(error, OverBudget) else Outcome.FAILED, str(error))
    if answer.cut_short:
        return _concluded(context, Outcome.FAILED, answer.cut_short)
    if context.reasons_to_wait and all(each.status is ProposalStatus.BLOCKED for each in context.drafts):
        return _concluded(context, Outcome.WAITED, "\n".join(context.reasons_to_wait))
    if context.drafts:
        return _concluded(context, Outcome.PROPOSED, answer.text, answer.caveat)
    return _concluded(context, Outcome.FAILED, tr("The model neither made a proposal nor gave a reason to wait."))


def _concluded(context: RunContext, outcome: Outcome, words: str, caveat: str | None = None) -> Conclusion:
    shown = {*context.reasons_to_wait, *(each.request.reason for each in context.drafts)}
    caveats = filter(None, (caveat, tr(_CORRECTED) if context.corrected & shown else None))
    return Conclusion(outcome, words, tuple(caveats), tuple(context.drafts))


def _toolbox(usual: Toolbox) -> Toolbox:
    """A tool that the owner has switched off is off here too. Nobody is there to see a chart."""
    on = {spec.name: spec.description for spec in usual.specs}
    reading = [replace(each, description=on[each.name]) for each in ALL_TOOLS if each.name in on.keys() & READ_ONLY]
    deciding = [each for each in autopilot.tools if each.name in {*on, "wait"}]
    return Toolbox(each for each in (*reading, *deciding) if each.name != "chart")


def _held(position: Position, snapshot: Snapshot) -> dict[str, object]:
    symbol = position.instrument.symbol
    exits = snapshot.exits(symbol)
    return {
        **_watched(position.instrument, snapshot.fresh_quote(symbol)),
        "quantity": position.quantity,
        "average_cost": quoted(position.instrument, position.average_cost) if position.cost_known else "unknown",
        "stop": [quoted(position.instrument, each.stop) for each in exits if each.stop] or "none",
        "target": [quoted(position.instrument, each.target) for each in exits if each.target] or "none",
    }


def _watched(instrument: Instrument, quote: Quote | None) -> dict[str, object]:
    if quote is None:
        return {"symbol": instrument.symbol, "price": "unknown"}
    change = "unknown" if quote.change is None else signed_percent(quote.change)
    return {"symbol": instrument.symbol, "price": quoted(instrument, quote.price), "day_change": change}
