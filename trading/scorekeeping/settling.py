"""What the market did to one idea, by the paper broker's own fill rules."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from math import prod

from brokers import matching
from core.limits import STALE_AFTER
from core.market import Bar, CorporateAction
from core.money import ONE, ZERO
from core.orders import Order, OrderType, Role, Side, Ticket
from core.scorecard import Ending, Outcome, Setup
from market import calendar

_ENDINGS = {Role.STOP: Ending.STOP, Role.TARGET: Ending.TARGET}


def deadline(setup: Setup) -> datetime:
    return calendar.next_close(setup.instrument.calendar, setup.at + timedelta(days=setup.days))


def settle(setup: Setup, path: Sequence[Bar], actions: Sequence[CorporateAction], now: datetime) -> Outcome:
    """It reads no bar that ends after `now`, and ends nothing on the clock alone: that takes prices."""
    ends, ticket = deadline(setup), _ticket(setup)
    # Bars are in today's shares, and the idea's levels in those of its day.
    ratio = _shares_by(now, setup, actions)
    bars = [_scaled(each, ratio) for each in path if setup.at < each.end <= now]
    group, outcome = matching.orders_for(ticket, setup.at), Outcome()
    at_once = [Bar.flat(setup.at, setup.price)] if setup.price else []
    for bar in (*at_once, *bars):
        group = matching.match(group, bar)
        entry, *exits = group
        is_late = bar.end >= ends
        if entry.fill is None:
            if not entry.is_open or is_late or (ticket.expires_at and bar.end >= ticket.expires_at):
                return Outcome(Ending.UNFILLED, ended_at=bar.end)
            continue
        entered_at = outcome.entered_at or (setup.priced_at if bar in at_once else bar.start)
        outcome = Outcome(Ending.OPEN, entry.fill.price, bar.close, entered_at, bar.end)
        if closing := next((each for each in exits if each.fill), None):
            return _with_result(replace(outcome, ending=_ENDINGS[closing.role], exit=_price(closing)), setup, actions)
        if is_late:
            return _timed_out(outcome, ticket, setup, actions)
    # A thin stock's last bar ends a little before the bell.
    last = bars[-1].end if bars else setup.at
    if outcome.entry is None:
        lapses = ticket.expires_at or ends
        return Outcome(Ending.UNFILLED, ended_at=lapses) if bars and _is_over(lapses, last, now) else outcome
    if _is_over(ends, last, now):
        return _timed_out(outcome, ticket, setup, actions)
    return _with_result(outcome, setup, actions) if bars else replace(outcome, exit=None, ended_at=None)


def _is_over(end: datetime, last_price_at: datetime, now: datetime) -> bool:
    return now - end > STALE_AFTER >= end - last_price_at


def _ticket(setup: Setup) -> Ticket:
    ends_with_its_session = setup.limit is not None and not setup.rests
    return Ticket(
        "idea",
        setup.instrument,
        Side.towards(setup.direction),
        ONE,
        OrderType.LIMIT if setup.limit else OrderType.MARKET,
        setup.limit,
        setup.stop,
        setup.target,
        calendar.next_close(setup.instrument.calendar, setup.at) if ends_with_its_session else None,
    )


def _timed_out(outcome: Outcome, entry: Ticket, setup: Setup, actions: Sequence[CorporateAction]) -> Outcome:
    assert outcome.ended_at is not None
    assert outcome.exit is not None
    sale = Ticket("end", entry.instrument, Side.towards(-setup.direction), ONE, OrderType.MARKET, role=Role.SALE)
    (sold,) = matching.match(matching.orders_for(sale, outcome.ended_at), Bar.flat(outcome.ended_at, outcome.exit))
    return _with_result(replace(outcome, ending=Ending.TIME, exit=_price(sold)), setup, actions)


def _with_result(outcome: Outcome, setup: Setup, actions: Sequence[CorporateAction]) -> Outcome:
    entry, exit_, start, end = outcome.entry, outcome.exit, outcome.entered_at, outcome.ended_at
    if not (entry and exit_ and start and end):
        return outcome
    dividends = (each for each in actions if each.kind == "dividend" and start < each.effective < end)
    paid = sum((each.value * _shares_by(each.effective, setup, actions) for each in dividends), ZERO)
    gain = (exit_ + paid - entry) * setup.direction - (entry + exit_) * setup.commission_rate
    return replace(outcome, result=gain / entry)


def _shares_by(moment: datetime, setup: Setup, actions: Sequence[CorporateAction]) -> Decimal:
    """What one share of the idea's day had become."""
    splits = (each for each in actions if each.kind == "split" and setup.priced_at < each.effective <= moment)
    return prod((each.value for each in splits), start=ONE)


def _scaled(bar: Bar, ratio: Decimal) -> Bar:
    if ratio == 1:
        return bar
    return replace(bar, open=bar.open * ratio, high=bar.high * ratio, low=bar.low * ratio, close=bar.close * ratio)


def _price(order: Order) -> Decimal | None:
    return order.fill.price if order.fill else None
