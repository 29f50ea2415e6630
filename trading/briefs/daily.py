"""The daily brief: only what matters to one book. Each gatherer finds one sort of thing."""

from core.briefs import (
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
from core.instruments import BENCHMARK, AssetKind
from core.language import listed, tr, tr_context, tr_later
from core.money import dollars, percent, signed_dollars, signed_percent, units
from core.options import base_symbol, quoted
from core.risk import position_risks
from trading.briefs.look import Gatherer, Look, gather
from trading.briefs.theses import near_breaking
from trading.snapshots import known

_MOST_IN_THE_TITLE = 2
# By the days until it does.
_REPORTS = {0: tr_later("{symbol} reports today"), 1: tr_later("{symbol} reports tomorrow")}
_REPORTS_LATER = tr_later("{symbol} reports in {days} days")


async def moves(look: Look) -> list[Point]:
    snapshot, found = look.snapshot, []
    for position in look.held:
        instrument, symbol = position.instrument, position.instrument.symbol
        quote, gain = snapshot.fresh_quote(symbol), snapshot.day_gain(symbol)
        if quote is None or quote.change is None or gain is None:
            continue
        big = BIG_COIN_MOVE if instrument.is_crypto else BIG_MOVE
        if abs(quote.change) >= big or (gain and abs(gain) >= BIG_FOR_THE_BOOK * snapshot.equity):
            heading = look.move_text(instrument, signed_percent(quote.change))
            line = tr("At {price} · {gain} for you", price=quoted(instrument, quote.price), gain=signed_dollars(gain))
            base = base_symbol(instrument)
            found.append((abs(gain), Point(heading, (line,), tr("{symbol} news", symbol=base), f"/news ${base}")))
    return [point for _, point in sorted(found, key=lambda each: -each[0])]


async def close_to_stops(look: Look) -> list[Point]:
    points = []
    for position in look.held:
        symbol = position.instrument.symbol
        quote, stop = look.snapshot.fresh_quote(symbol), next((e.stop for e in look.snapshot.exits(symbol)), None)
        if quote and stop and (room := (1 - stop / quote.price) * position.direction) <= CLOSE_TO_STOP:
            heading = (
                tr("{symbol} is {gap} from its stop", symbol=symbol, gap=percent(room))
                if room > 0
                else tr("{symbol} has reached its stop", symbol=symbol)
            )
            line = tr(
                "At {price} · stop {stop}",
                price=quoted(position.instrument, quote.price),
                stop=quoted(position.instrument, stop),
            )
            points.append(Point(heading, (line,), tr("{symbol} chart", symbol=symbol), f"/chart ${symbol}"))
    return points


async def earnings(look: Look) -> list[Point]:
    stocks = {each.instrument.symbol: each for each in look.held if each.instrument.kind is AssetKind.STOCK}
    answers = await known(look.market.earnings, [each.instrument for each in stocks.values()])
    dates = {symbol: each.day for symbol, each in answers.items() if each.day and each.day >= look.today}
    points = []
    for symbol, day in sorted(dates.items(), key=lambda each: each[1]):
        if (days := (day - look.today).days) <= EARNINGS_WITHIN_DAYS:
            heading = tr(_REPORTS.get(days, _REPORTS_LATER), symbol=symbol, days=days)
            date = tr("{day}, estimated", day=day_text(day)) if answers[symbol].estimated else day_text(day)
            amount = dollars(abs(look.snapshot.value(stocks[symbol])))
            line = tr("{day} · {amount} at stake, and a gap can jump a stop", day=date, amount=amount)
            points.append(Point(heading, (line,), tr("{symbol} earnings", symbol=symbol), f"/earnings ${symbol}"))
    if unknown := [symbol for symbol in stocks if symbol not in dates]:
        points.append(aside(tr("Earnings date unknown: {symbols}.", symbols=listed(unknown))))
    return points


async def missing_stops(look: Look) -> list[Point]:
    snapshot, points = look.snapshot, list[Point]()
    if snapshot.book.is_tracked:
        return points
    risks = {each.symbol: each for each in position_risks(snapshot)}
    for position in look.held:
        risk = risks.get(symbol := position.instrument.symbol)
        if not (risk and (bare := risk.unprotected) and position.instrument.is_tradable):
            continue
        heading, worth = tr("{symbol} has no stop", symbol=symbol), dollars(risk.unprotected_value)
        if bare < abs(position.quantity):
            heading = tr("{symbol} has no stop on {quantity}", symbol=symbol, quantity=units(bare))
        if risk.is_unbounded:
            line = tr("It is short, so the loss has no limit")
        elif symbol in snapshot.unpriced:
            line = tr("{worth} at its last known price is unprotected", worth=worth)
        else:
            line = tr("{worth} is unprotected", worth=worth)
        line = tr("{risk}, by your choice", risk=line) if snapshot.chose_no_stop(symbol) else line
        points.append(Point(heading, (line,), tr("Fix {symbol}", symbol=symbol), f"/fix ${symbol}"))
    return points


async def missing_prices(look: Look) -> list[Point]:
    quotes = {each.instrument.symbol: look.snapshot.fresh_quote(each.instrument.symbol) for each in look.held}
    unknown = [symbol for symbol, quote in quotes.items() if quote is None or quote.change is None]
    line = tr("I have no fresh price or no previous close, so I cannot tell what has happened.")
    return (
        [Point(tr("Move unknown: {symbols}", symbols=listed(unknown)), (line,), tr("Positions"), "/positions")]
        if unknown
        else []
    )


GATHERERS: tuple[Gatherer, ...] = (moves, close_to_stops, near_breaking, earnings, missing_stops, missing_prices)


async def daily_brief(look: Look) -> Brief:
    points = await gather(look, GATHERERS)
    headings = [each.heading for each in points if not each.aside]
    data = {"points": headings}
    closed = look.closed_note if any(not each.instrument.is_crypto for each in look.held) else None
    if not headings:
        title = tr("Nothing needs you")
        if closed:
            title = tr("Nothing needs you as of the close on {day}", day=day_text(look.session.day))
        if points:
            title = tr("{title}, as far as I can see", title=title)
        elif not look.held:
            title = tr("Nothing needs you: you hold nothing")
        return Brief("brief", title, points=points, data=data)
    more = len(headings) - _MOST_IN_THE_TITLE
    named = [*headings[:_MOST_IN_THE_TITLE], *([tr("{count} more", count=more)] if more > 0 else [])]
    title = tr("Brief: {points}", points=tr_context("between clauses", "; ").join(named))
    if look.coins_only:
        lead = [tr("The US market is closed for a holiday, so this is about your coins only.")]
    else:
        lead = list(filter(None, [closed, await _book_line(look)]))
    return Brief("brief", title, tuple(lead), points=points, data=data)


async def _book_line(look: Look) -> str | None:
    snapshot, spy = look.snapshot, await look.benchmark()
    unknown = [symbol for symbol, gain in snapshot.day_gains.items() if gain is None]
    if len(unknown) == len(snapshot.day_gains):
        return None
    line = tr(
        "Book {gain} ({change})",
        gain=signed_dollars(snapshot.known_day_gain),
        change=signed_percent(snapshot.day_return),
    )
    line = tr("{result} without {symbols}", result=line, symbols=listed(unknown)) if unknown else line
    market = signed_percent(spy.change) if spy and spy.change is not None else tr("unknown")
    return f"{line} · {BENCHMARK} {market}"
