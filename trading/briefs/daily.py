"""The daily brief: only what matters to one book. Each gatherer finds one sort of thing."""

from core.briefs import (
    BENCHMARK,
    BIG_COIN_MOVE,
    BIG_FOR_THE_BOOK,
    BIG_MOVE,
    CLOSE_TO_STOP,
    EARNINGS_WITHIN_DAYS,
    Brief,
    Point,
    aside,
)
from core.dates import day_text
from core.instruments import AssetKind
from core.money import dollars, percent, signed_dollars, signed_percent, units
from core.options import base_symbol, quoted
from core.risk import position_risks
from trading.briefs.look import Gatherer, Look, gather
from trading.briefs.theses import near_breaking
from trading.snapshots import known

_MOST_IN_THE_TITLE = 2


async def moves(look: Look) -> list[Point]:
    snapshot, found = look.snapshot, []
    for position in look.held:
        instrument, symbol = position.instrument, position.instrument.symbol
        quote, gain = snapshot.fresh_quote(symbol), snapshot.day_gain(symbol)
        if quote is None or quote.change is None or gain is None:
            continue
        big = BIG_COIN_MOVE if instrument.is_crypto else BIG_MOVE
        if abs(quote.change) >= big or (gain and abs(gain) >= BIG_FOR_THE_BOOK * snapshot.equity):
            heading = f"{symbol} {signed_percent(quote.change)} {look.when(instrument)}"
            line = f"At {quoted(instrument, quote.price)} · {signed_dollars(gain)} for you"
            base = base_symbol(instrument)
            found.append((abs(gain), Point(heading, (line,), f"{base} news", f"/news ${base}")))
    return [point for _, point in sorted(found, key=lambda each: -each[0])]


async def close_to_stops(look: Look) -> list[Point]:
    points = []
    for position in look.held:
        symbol = position.instrument.symbol
        quote, stop = look.snapshot.fresh_quote(symbol), next((e.stop for e in look.snapshot.exits(symbol)), None)
        if quote and stop and (room := (1 - stop / quote.price) * position.direction) <= CLOSE_TO_STOP:
            heading = f"{symbol} is {percent(room)} from its stop" if room > 0 else f"{symbol} has reached its stop"
            line = f"At {quoted(position.instrument, quote.price)} · stop {quoted(position.instrument, stop)}"
            points.append(Point(heading, (line,), f"{symbol} chart", f"/chart ${symbol}"))
    return points


async def earnings(look: Look) -> list[Point]:
    stocks = {each.instrument.symbol: each for each in look.held if each.instrument.kind is AssetKind.STOCK}
    answers = await known(look.market.earnings, [each.instrument for each in stocks.values()])
    dates = {symbol: each.day for symbol, each in answers.items() if each.day and each.day >= look.today}
    points = []
    for symbol, day in sorted(dates.items(), key=lambda each: each[1]):
        if (days := (day - look.today).days) <= EARNINGS_WITHIN_DAYS:
            when = {0: "today", 1: "tomorrow"}.get(days, f"in {days} days")
            date = day_text(day) + (", estimated" if answers[symbol].estimated else "")
            line = f"{date} · {dollars(abs(look.snapshot.value(stocks[symbol])))} at stake, and a gap can jump a stop"
            points.append(Point(f"{symbol} reports {when}", (line,), f"{symbol} earnings", f"/earnings ${symbol}"))
    if unknown := [symbol for symbol in stocks if symbol not in dates]:
        points.append(aside(f"Earnings date unknown: {', '.join(unknown)}."))
    return points


async def missing_stops(look: Look) -> list[Point]:
    snapshot, points = look.snapshot, []
    risks = {each.symbol: each for each in position_risks(snapshot)}
    for position in look.held:
        risk = risks.get(symbol := position.instrument.symbol)
        if not (risk and (bare := risk.unprotected) and position.instrument.is_tradable):
            continue
        heading = f"{symbol} has no stop" + (f" on {units(bare)}" if bare < abs(position.quantity) else "")
        worth = dollars(risk.unprotected_value) + " at its last known price" * (symbol in snapshot.unpriced)
        line = "It is short, so the loss has no limit" if risk.is_unbounded else f"{worth} is unprotected"
        line += ", by your choice" * snapshot.chose_no_stop(symbol)
        points.append(Point(heading, (line,), f"Fix {symbol}", f"/fix ${symbol}"))
    return points


async def missing_prices(look: Look) -> list[Point]:
    quotes = {each.instrument.symbol: look.snapshot.fresh_quote(each.instrument.symbol) for each in look.held}
    unknown = [symbol for symbol, quote in quotes.items() if quote is None or quote.change is None]
    line = "I have no fresh price or no previous close, so I cannot tell what has happened."
    return [Point(f"Move unknown: {', '.join(unknown)}", (line,), "Positions", "/positions")] if unknown else []


GATHERERS: tuple[Gatherer, ...] = (moves, close_to_stops, near_breaking, earnings, missing_stops, missing_prices)


async def daily_brief(look: Look) -> Brief:
    points = await gather(look, GATHERERS)
    headings = [each.heading for each in points if not each.aside]
    data = {"points": headings}
    closed = look.closed_note if any(not each.instrument.is_crypto for each in look.held) else None
    if not headings:
        title = "Nothing needs you" + (f" as of the close on {day_text(look.session.day)}" if closed else "")
        title += ", as far as I can see" if points else "" if look.held else ": you hold nothing"
        return Brief("brief", title, points=points, data=data)
    more = len(headings) - _MOST_IN_THE_TITLE
    title = f"Brief: {'; '.join(headings[:_MOST_IN_THE_TITLE])}" + (f"; {more} more" if more > 0 else "")
    if look.coins_only:
        lead = ["The US market is closed for a holiday, so this is about your coins only."]
    else:
        lead = list(filter(None, [closed, await _book_line(look)]))
    return Brief("brief", title, tuple(lead), points=points, data=data)


async def _book_line(look: Look) -> str | None:
    snapshot, spy = look.snapshot, await look.benchmark()
    unknown = [symbol for symbol, gain in snapshot.day_gains.items() if gain is None]
    if len(unknown) == len(snapshot.day_gains):
        return None
    line = f"Book {signed_dollars(snapshot.known_day_gain)} ({signed_percent(snapshot.day_return)})"
    line += f" without {', '.join(unknown)}" if unknown else ""
    return f"{line} · {BENCHMARK} {signed_percent(spy.change) if spy and spy.change is not None else 'unknown'}"
