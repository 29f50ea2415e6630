"""Which of Alpaca's figures count as regular-session prices, in the desk's own types."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal

from core.instruments import AssetKind, Instrument
from core.market import Bar, CorporateAction, Quote, Session, split_ratio
from core.sources import with_delay
from market import calendar
from market.alpaca.feeds import Action, Candle, Quoted, Snapshot
from market.bars import local_day

_DAY = timedelta(days=1)
# Extended hours (T, U), out of sequence (Z, P) and priced by an average or a formula (B, W, 4, 7, V).
_NOT_THE_MARKET = frozenset("TUZPBW47V")
_WIDEST_SPREAD = Decimal("0.01")


def last_trade(instrument: Instrument, snapshot: Snapshot, feed: str, now: datetime) -> Quote | None:
    """None unless it was made in the session in progress, or else the last one."""
    session, trade = calendar.session_at(instrument.calendar, now), snapshot.trade
    if trade is None or trade.price <= 0 or trade.update in ("canceled", "incorrect"):
        return None
    if instrument.kind is not AssetKind.COIN and (
        not session.is_open(trade.at) or _NOT_THE_MARKET.intersection(trade.conditions or ())
    ):
        return None
    previous = close_before(instrument, snapshot, trade.at)
    # IEX's last trade of the day is not the closing price.
    source = with_delay(feed, trade.at, session, now, closed="last trade of the session")
    return Quote(trade.price, previous, trade.at, source)


def midpoint(instrument: Instrument, snapshot: Snapshot, feed: str, now: datetime) -> Quote | None:
    """For coins, which can go an hour without a trade on Alpaca's own venue. A bid or ask of 0 means none."""
    book = snapshot.book
    if book is None or not 0 < book.bid <= book.ask <= book.bid * (1 + _WIDEST_SPREAD):
        return None
    source = with_delay(f"{feed} midpoint", book.at, calendar.session_at(instrument.calendar, now), now)
    return Quote((book.bid + book.ask) / 2, close_before(instrument, snapshot, book.at), book.at, source)


def closing_price(instrument: Instrument, snapshot: Snapshot, feed: str, now: datetime) -> Quote | None:
    """From the daily bar, because the latest trade is by now an extended-hours one."""
    session = calendar.session_at(instrument.calendar, now)
    if (close := _close_on(instrument, snapshot, session.day)) is None:
        return None
    previous = close_before(instrument, snapshot, session.opens)
    return Quote(close, previous, session.closes, with_delay(feed, session.closes, session, now))


def regular_bars(
    instrument: Instrument, candles: Sequence[Candle], minutes: int | None, source: str, through: datetime
) -> list[Bar]:
    """Daily if `minutes` is None. Leaves out extended hours, and whatever starts after `through`."""
    is_coin, bars = instrument.kind is AssetKind.COIN, []
    for each in candles:
        start, end = each.start, each.start + (timedelta(minutes=minutes) if minutes else _DAY)
        if not is_coin:
            session = _session_on(instrument, local_day(instrument, start))
            if session is None or (minutes and not session.is_open(start)):
                continue
            if not minutes:
                start, end = session.opens, session.closes
        if start <= through and min(each.open, each.high, each.low, each.close) > 0:
            # A coin's volume is that of Alpaca's venue alone, often under one coin, so it says nothing of the market.
            volume = None if is_coin or each.volume is None else int(each.volume)
            bars.append(Bar(start, end, each.open, each.high, each.low, each.close, volume, source))
    return bars


def in_effect(instrument: Instrument, actions: Sequence[Action], now: datetime) -> Iterator[CorporateAction]:
    """At most one split and one dividend a day. Dividends are for each of today's shares, like the bars."""
    splits: dict[datetime, Decimal] = {}
    dividends: dict[datetime, Decimal] = {}
    for each in actions:
        if each.ex_date and (effective := calendar.session_on(instrument, each.ex_date).opens) <= now:
            if each.new_rate and each.old_rate:
                splits[effective] = split_ratio(each.new_rate, each.old_rate)
            elif each.rate:
                dividends[effective] = dividends.get(effective, 0) + each.rate
    for effective, ratio in splits.items():
        yield CorporateAction("split", effective, ratio)
        dividends = {day: paid / ratio if day < effective else paid for day, paid in dividends.items()}
    yield from (CorporateAction("dividend", day, paid) for day, paid in dividends.items())


def _session_on(instrument: Instrument, day: date) -> Session | None:
    return next(iter(calendar.sessions_between(instrument.calendar, day, day)), None)


def close_before(instrument: Instrument, snapshot: Quoted, moment: datetime) -> Decimal | None:
    session = calendar.session_at(instrument.calendar, moment)
    return _close_on(instrument, snapshot, calendar.session_before(instrument.calendar, session).day)


def _close_on(instrument: Instrument, snapshot: Quoted, day: date) -> Decimal | None:
    """By date, because `dailyBar` is yesterday's until the first trade and `prevDailyBar` can be a week old."""
    candles = filter(None, (snapshot.day, snapshot.day_before))
    return next((each.close for each in candles if local_day(instrument, each.start) == day and each.close > 0), None)
