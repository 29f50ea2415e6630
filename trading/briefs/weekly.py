"""The weekly review: the week's result by holding against SPY, the trades that closed, and the week ahead."""

import asyncio
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal

from core.briefs import Brief, Point, aside, in_cents
from core.clock import short_time
from core.dates import day_text
from core.instruments import BENCHMARK, US_CALENDAR, Instrument
from core.language import listed, tr, tr_later
from core.market import Session, Timeframe
from core.money import ZERO, dollars, signed_dollars, signed_percent
from core.naming import label_for
from core.orders import Order, Role
from core.wording import fill_text, past_verb_of
from market import calendar
from market.directory import SPY
from storage import orders
from trading.briefs.daily import earnings, missing_stops
from trading.briefs.look import Gatherer, Look, gather
from trading.briefs.theses import alerts_since, near_breaking, without_a_thesis
from trading.snapshots import known

_WEEK = timedelta(days=7)
_DAYS_OF_BARS = 21
_MOST_TRADES = 8
_BY_HAND = tr_later("{time}: {trade}, {result}")
_BY_AN_EXIT = {
    Role.STOP: tr_later("{time}: {trade} (stop), {result}"),
    Role.TARGET: tr_later("{time}: {trade} (target), {result}"),
}


def week_began(look: Look) -> Session:
    """The session whose close the week is measured from: a week before the latest, or the last before that."""
    day = look.session.day - _WEEK
    return calendar.sessions_between(US_CALENDAR, day - 2 * _WEEK, day)[-1]


async def closed_trades(look: Look) -> list[Point]:
    lines = []
    for order in await _fills(look):
        if order.fill and not order.is_entry:
            result = tr("result unknown") if order.fill.realised is None else signed_dollars(order.fill.realised)
            trade = f"{past_verb_of(order)} {fill_text(order)}"
            line = _BY_AN_EXIT.get(order.role, _BY_HAND)
            lines.append(tr(line, time=short_time(order.fill.at), trade=trade, result=result))
    if not lines:
        return []
    earlier = [tr("…and {count} earlier", count=len(lines) - _MOST_TRADES)] if len(lines) > _MOST_TRADES else []
    heading = tr("{count} closed, each against its cost", count=len(lines))
    return [Point(heading, (*lines[::-1][:_MOST_TRADES], *earlier), tr("History"), "/history")]


async def alerts(look: Look) -> list[Point]:
    return await alerts_since(look, week_began(look).closes)


GATHERERS: tuple[Gatherer, ...] = (closed_trades, alerts, near_breaking, earnings, missing_stops, without_a_thesis)


async def weekly_review(look: Look) -> Brief:
    snapshot, fills = look.snapshot, await _fills(look)
    involved = {each.symbol: each.instrument for each in fills}
    involved |= {each.instrument.symbol: each.instrument for each in look.held}
    if not involved:
        return Brief("review", tr("Nothing to review: you held and traded nothing this week"))
    found, spy, points = await asyncio.gather(
        known(lambda each: _gain(look, each, fills), involved.values()),
        known(lambda _: _benchmark_return(look), [SPY]),
        gather(look, GATHERERS),
    )
    gains, unknown = in_cents(found), [symbol for symbol in involved if symbol not in found]
    total, market = sum(gains.values(), ZERO), spy.get(BENCHMARK)
    result = total / (snapshot.equity - total) if gains and snapshot.equity > total else None
    made = signed_dollars(total) if gains else tr("result unknown")
    made += f" ({signed_percent(result)})" if result is not None else ""
    moved = tr("unknown") if market is None else signed_percent(market)
    title = tr("This week: {result}, {benchmark} {change}", result=made, benchmark=BENCHMARK, change=moved)
    lead = [tr("From the close on {day} to {time}.", day=day_text(week_began(look).day), time=short_time(snapshot.now))]
    if unknown:
        lead.append(tr("⚠️ Left out, for want of prices: {symbols}.", symbols=listed(map(label_for, unknown))))
    elif market is not None and result is not None:
        gap = total - market * (snapshot.equity - total)
        behind = tr("That is {amount} behind the whole book in {benchmark}.", amount=dollars(-gap), benchmark=BENCHMARK)
        ahead = tr(
            "That is {amount} ahead of the whole book in {benchmark}.", amount=dollars(abs(gap)), benchmark=BENCHMARK
        )
        lead.append(behind if gap < 0 else ahead)
    return Brief(
        "review",
        title,
        tuple(lead),
        (tr("P&L"),),
        tuple((symbol, (gains.get(symbol),)) for symbol in (*gains, *unknown)),
        (*points, aside(tr("Dividends are not counted."))),
        {
            "total": total if gains else None,
            "benchmark_return": None if market is None else round(market, 6),
            "holdings": [{"symbol": symbol, "gain": gains.get(symbol)} for symbol in (*gains, *unknown)],
        },
    )


def _base(look: Look, instrument: Instrument) -> Session:
    """A coin's day ends some hours after New York's."""
    return calendar.session_at(instrument.calendar, week_began(look).closes)


async def _fills(look: Look) -> list[Order]:
    """The week's, oldest first."""
    tracked = await orders.filled_since(look.db.reader, look.snapshot.book.id, week_began(look).closes)
    # An order that the closing bar filled bears the time of the bell, and belongs to the week before.
    return sorted(
        (t.order for t in tracked if _filled_at(t.order) > _base(look, t.order.instrument).closes), key=_filled_at
    )


def _filled_at(order: Order) -> datetime:
    return order.fill.at if order.fill else order.placed_at


async def _base_price(look: Look, instrument: Instrument) -> Decimal | None:
    base, bars = _base(look, instrument), await look.market.bars(instrument, Timeframe.DAY, _DAYS_OF_BARS)
    return next((bar.close for bar in bars if base.opens < bar.end <= base.closes), None)


async def _benchmark_return(look: Look) -> Decimal | None:
    quote, base = await look.benchmark(), await _base_price(look, SPY)
    return quote.price / base - 1 if quote and base else None


async def _gain(look: Look, instrument: Instrument, fills: Sequence[Order]) -> Decimal | None:
    """What it is worth now, less what it was worth then, less what was paid for it in between."""
    symbol = instrument.symbol
    own = [(each.side.sign, each.fill) for each in fills if each.symbol == symbol and each.fill]
    actions = await look.market.actions(instrument, _base(look, instrument).closes) if own else ()
    opening = held = look.snapshot.held(symbol)
    gain = ZERO
    for sign, fill in own:
        gain -= sign * fill.quantity * fill.price + (fill.commission or ZERO)
        # Bars and holdings are in today's shares, and a fill is in those of its day.
        shares = fill.quantity
        for action in actions:
            shares *= action.value if action.kind == "split" and action.effective > fill.at else 1
        opening -= sign * shares
    if held:
        if (quote := look.snapshot.fresh_quote(symbol)) is None:
            return None
        gain += held * quote.price
    if opening:
        if (base := await _base_price(look, instrument)) is None:
            return None
        gain -= opening * base
    return gain
