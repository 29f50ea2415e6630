"""The day's result by holding: what SPY's move accounts for, the rest, and the headlines of that time."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal

from core.briefs import MOST_EXPLAINED, MOST_HEADLINES, Brief, Point, aside, in_cents
from core.clock import short_time
from core.dates import day_text
from core.errors import NoData, Unavailable
from core.instruments import BENCHMARK, Instrument
from core.language import listed, tr, tr_context, tr_later
from core.market import Bar, Headline, Quote
from core.money import ZERO, dollars, signed_dollars, signed_percent, to_cents
from core.naming import label_for, label_of
from core.options import underlying_symbol
from market import calendar
from market.directory import SPY
from market.news import News
from trading.briefs.look import Look
from trading.snapshots import known

# By its sign, and whether the question took another for granted.
_RESULTS = {
    (1, False): tr_later("You are up {amount} ({change}) {when}"),
    (1, True): tr_later("You are in fact up {amount} ({change}) {when}"),
    (-1, False): tr_later("You are down {amount} ({change}) {when}"),
    (-1, True): tr_later("You are in fact down {amount} ({change}) {when}"),
    (0, False): tr_later("You are flat {when}"),
    (0, True): tr_later("You are in fact flat {when}"),
}


async def explain_day(look: Look, news: News, presumed: int = 0) -> Brief:
    """`presumed` is the sign of the result that the question took for granted."""
    snapshot = look.snapshot
    if not snapshot.day_gains:
        return Brief("why", tr("You are neither up nor down: you hold nothing, and traded nothing today"))
    gains = in_cents({symbol: gain for symbol, gain in snapshot.day_gains.items() if gain is not None})
    unknown = [symbol for symbol in snapshot.day_gains if symbol not in gains]
    if not gains:
        lead = [tr("I have no price or no previous close for {symbols}.", symbols=listed(map(label_for, unknown)))]
        return Brief("why", tr("I cannot tell whether you are up or down"), tuple(lead), data={"total": None})
    instruments = {each.symbol: each.instrument for each in snapshot.session_fills}
    instruments |= {symbol: each.instrument for symbol, each in snapshot.positions.items()}
    total, spy = sum(gains.values(), ZERO), await look.benchmark()
    path = await _path_since_the_first_fill(look)
    market = {symbol: _market_part(look, instruments[symbol], spy, path) for symbol in gains}
    largest = [symbol for symbol, gain in gains.items() if gain and gain * total >= 0][:MOST_EXPLAINED]
    if gains[worst := min(gains, key=gains.__getitem__)] < 0 and worst not in largest:
        # It is what a person asks about, even on a day that is up.
        largest[MOST_EXPLAINED - 1 :] = [worst]
    points = await asyncio.gather(*(_headlines(look, news, instruments[symbol], gains[symbol]) for symbol in largest))

    has_stocks = any(not each.is_crypto for each in instruments.values())
    closed = look.closed_note if has_stocks else None
    title = tr(
        _RESULTS[(total > 0) - (total < 0), presumed != 0 and presumed * total <= 0],
        amount=dollars(abs(total)),
        change=signed_percent(snapshot.day_return),
        when=tr("for {day}", day=day_text(look.session.day)) if closed else tr_context("of a result", "today"),
    )
    title = (
        tr("{result}, without {symbols}", result=title, symbols=listed(map(label_for, unknown))) if unknown else title
    )
    title = (
        tr("{result}; the largest part is {symbol}", result=title, symbol=label_for(largest[0]))
        if total and len(gains) > 1
        else title
    )
    lead = list(filter(None, [closed, _against_the_market(total, spy, list(market.values()))]))
    if stale := [symbol for symbol in snapshot.unpriced if symbol in gains]:
        lead.append(tr("⚠️ At a price that is not fresh: {symbols}.", symbols=listed(map(label_for, stale))))
    rows = {
        symbol: (gain, part, None if part is None else gain - part)
        for symbol, gain in gains.items()
        for part in [market[symbol]]
    }
    table = (*rows.items(), *((symbol, (None, None, None)) for symbol in unknown))
    method = tr(
        "{benchmark} is what the same dollars in {benchmark} would have made, with no allowance for beta.",
        benchmark=BENCHMARK,
    )
    if any(each.is_crypto for each in instruments.values()):
        method += " " + tr("Coins count from 00:00 UTC, all under Rest.")
    return Brief(
        "why",
        title,
        tuple(lead),
        (tr("P&L"), BENCHMARK, tr_context("of a result", "Rest")),
        table,
        (*points, aside(method)),
        {
            "total": total,
            "benchmark_return": round(spy.change, 6) if spy and spy.change is not None else None,
            "holdings": [dict(zip(("symbol", "gain", "market", "rest"), (s, *row), strict=True)) for s, row in table],
        },
    )


def _against_the_market(total: Decimal, spy: Quote | None, parts: Sequence[Decimal | None]) -> str:
    if spy is None or spy.change is None:
        return tr("{benchmark}'s move is unknown, so I cannot say how much of it is the market.", benchmark=BENCHMARK)
    change = signed_percent(spy.change)
    if None in parts:
        return tr(
            "{benchmark} moved {change}. I lack a price to split every holding by.", benchmark=BENCHMARK, change=change
        )
    part = sum(filter(None, parts), ZERO)
    return tr(
        "{benchmark} moved {change}, which accounts for {part}. The rest is {rest}.",
        benchmark=BENCHMARK,
        change=change,
        part=signed_dollars(part),
        rest=signed_dollars(total - part),
    )


async def _path_since_the_first_fill(look: Look) -> Sequence[Bar] | None:
    fills = [each for each in look.snapshot.session_fills if not each.instrument.is_crypto]
    if not (times := [each.fill.at for each in fills if each.fill]):
        return ()
    return (await known(lambda spy: look.market.path(spy, min(times)), [SPY])).get(BENCHMARK)


def _market_part(look: Look, instrument: Instrument, spy: Quote | None, path: Sequence[Bar] | None) -> Decimal | None:
    """What SPY would have made of the same dollars: from the previous close, and from each fill since."""
    if instrument.is_crypto:
        return ZERO
    if spy is None or spy.change is None:
        return None
    opening, part = look.snapshot.held(instrument.symbol), ZERO
    for order in look.snapshot.session_fills:
        if order.symbol == instrument.symbol and (fill := order.fill):
            if path is None:
                return None
            bought = fill.quantity * order.side.sign
            then = next((bar.open for bar in path if bar.end > fill.at), spy.price)
            opening, part = opening - bought, part + bought * fill.price * (spy.price / then - 1)
    if opening:
        quote = look.snapshot.quotes.get(instrument.symbol)
        if quote is None or quote.previous_close is None:
            return None
        part += opening * quote.previous_close * spy.change
    return to_cents(part)


async def _headlines(look: Look, news: News, instrument: Instrument, gain: Decimal) -> Point:
    symbol, quote = underlying_symbol(instrument), look.snapshot.quotes.get(instrument.symbol)
    moved = tr(" (price {change})", change=signed_percent(quote.change)) if quote and quote.change is not None else ""
    lines = await _news_lines(look, news, instrument)
    return Point(
        f"{label_of(instrument)} {signed_dollars(gain)}{moved}",
        tuple(lines),
        tr("{symbol} news", symbol=symbol),
        f"/news ${symbol}",
    )


async def _news_lines(look: Look, news: News, instrument: Instrument) -> list[str]:
    try:
        coverage = await news.about(instrument)
    except NoData as error:
        return [tr("No cause is known: I have no news to check. {error}", error=error)]
    except Unavailable:
        return [tr("No cause is known: the news sources are down, so I could not check.")]
    session = look.snapshot.sessions[instrument.symbol]
    since = calendar.session_at(instrument.calendar, session.opens - timedelta(seconds=1)).closes
    during = [each for each in coverage.headlines if since <= each.published_at <= session.closes]
    after = [each for each in coverage.headlines if each.published_at > session.closes]
    if during:
        lines = [
            *map(_dated, during[:MOST_HEADLINES]),
            tr("News of the same time; whether it is the cause is not known."),
        ]
    elif after:
        lines = [
            tr("No cause is known: I found no headline from {time} to the close.", time=short_time(since)),
            tr("Later: {headline}", headline=_dated(after[0])),
        ]
    else:
        lines = [tr("No cause is known: I found no headline since {time}.", time=short_time(since))]
    return lines + ([tr("Not checked: {sources}.", sources=listed(coverage.missing))] if coverage.missing else [])


def _dated(headline: Headline) -> str:
    return tr(
        "{time}, {publisher}: {title}",
        time=short_time(headline.published_at),
        publisher=headline.publisher,
        title=headline.title,
    )
