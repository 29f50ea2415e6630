"""Looking at the market."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date

from bot.cards import Block, Button, Card, Fields, Item, Table, Text, refresh
from bot.cards.account import position_item
from bot.commands.declare import Call, Subject
from core.charts import DEFAULT_SPAN, ChartRequest, read_span
from core.clock import NEW_YORK, market_time, short_time
from core.dates import date_text
from core.errors import Unavailable
from core.instruments import AssetKind, Instrument
from core.language import listed, tr, tr_context, tr_later, tr_plural
from core.market import Quote
from core.money import dollars, level, plain, priced, signed_percent
from core.options import as_quoted, underlying_symbol
from core.sources import source_text, sources_of
from core.wording import figure_text
from market import calendar
from storage import stakes
from trading.snapshots import known

commands = Subject("Market")

_HEADLINES = 8
_DAYS_LEFT = {0: tr_later("{day}, today"), 1: tr_later("{day}, tomorrow")}
_MORE_DAYS_LEFT = tr_later("{day}, {count} days")
_THE_BOOK = {"book", "allocation", "portfolio", "my book", "my portfolio", "账户", "持仓", "配置", "我的持仓"}


@commands.command("quote", "/quote nvidia", reads=True, public=bool)
async def quote(call: Call) -> Card:
    """Price, the day's change and a chart."""
    if not call.words:
        return await call.ask_which(tr("Which price?"))
    instrument, *others = await call.resolve_each(call.words)
    if others:
        return await quotes_card(call, [instrument, *others])
    desk, symbol = call.desk, instrument.symbol
    found, now = await desk.market.quote(instrument), desk.clock.now()
    session = calendar.session_at(instrument.calendar, now)

    price = priced(as_quoted(instrument, found.price), instrument.currency)
    if instrument.currency == "GBP" and instrument.kind is not AssetKind.REFERENCE:
        price = f"£{found.price.normalize():,f} ({level(found.price * 100)}p)"
    lines = [instrument.name, *_terms(instrument, found), f"{market_time(found.as_of)} · {source_text(found.source)}"]
    if found.from_outage:
        lines.append(tr("⚠️ The source is not answering; this is the last price that it gave."))
    elif instrument.calendar and found.is_stale(session, now):
        lines.append(tr("⚠️ This price is stale."))
    if not session.is_open(now):
        lines.append(
            tr(
                "The market is closed until {time}.",
                time=short_time(calendar.next_session(instrument.calendar, now).opens),
            )
        )
    blocks: list[Block] = [Text("\n".join(lines))]
    buttons = [
        Button(tr("News"), f"/news ${symbol}"),
        Button(tr("Chart"), f"/chart ${symbol} 1y"),
        refresh(f"/quote ${symbol}"),
    ]
    trades = [Button(tr("Buy"), f"/buy ${symbol}")] if instrument.is_tradable else []
    if instrument.kind is AssetKind.PERPETUAL:
        trades.append(Button(tr("Short"), f"/short ${symbol}"))
    holds = call.shown_book and await stakes.get(desk.db.reader, call.book.id, symbol)
    if holds:
        blocks.append(await _holding(call, instrument))
        trades = (
            [Button(tr("Cover"), f"/cover ${symbol}")]
            if holds.quantity < 0
            else [*trades[:1], Button(tr("Sell"), f"/sell ${symbol}")]
        )
    card = Card(
        "quote",
        f"{symbol} {price} " + (tr("(day's change unknown)") if found.change is None else signed_percent(found.change)),
        blocks,
        [
            [*trades, *buttons],
            [Button(tr("Add, hold or trim?"), f"/debate ${symbol}")]
            * bool(holds and desk.configuration.agent_for(call.person_id)),
        ],
        {
            "symbol": symbol,
            "name": instrument.name,
            "price": found.price,
            "currency": instrument.currency,
            "as_of": found.as_of,
            "source": found.source,
            "previous_close": found.previous_close,
        },
        book_id=call.book.id if holds else None,
        about=[symbol],
    )
    (charted,) = await _without_options(call, [instrument])
    return await desk.presenter.illustrated(card, desk.charts.candles(call.shown_book, charted, DEFAULT_SPAN))


def _terms(instrument: Instrument, found: Quote) -> list[str]:
    if instrument.kind is AssetKind.PERPETUAL:
        if found.funding is None:
            return [tr("Funding unknown")]
        rate, hours = round(found.funding.rate * 100, 6), found.funding.hours
        funding = tr_plural(
            "Funding {rate}% every hour", "Funding {rate}% every {count} hours", hours, rate=plain(abs(rate))
        )
        if rate > 0:
            return [tr("{funding}, paid by longs", funding=funding)]
        return [tr("{funding}, paid by shorts", funding=funding) if rate else funding]
    if found.bid is None or found.ask is None or found.underlying is None:
        return []
    bid, ask = (level(as_quoted(instrument, each)) for each in (found.bid, found.ask))
    return [
        tr("Bid {bid} · ask {ask} · {price} each at the middle", bid=bid, ask=ask, price=dollars(found.price)),
        tr(
            "{symbol} at {underlying_price}",
            symbol=underlying_symbol(instrument),
            underlying_price=priced(found.underlying),
        ),
    ]


async def _without_options(call: Call, instruments: Sequence[Instrument]) -> list[Instrument]:
    """An option has no chart, news or earnings of its own, so its underlying takes its place."""
    lookup = call.desk.market.lookup
    found = [await lookup(underlying_symbol(each)) if each.kind is AssetKind.OPTION else each for each in instruments]
    return list(dict.fromkeys(found))


async def _holding(call: Call, instrument: Instrument) -> Block:
    """A price is still worth having while the broker is down."""
    try:
        snapshot = await call.desk.snapshots.take(call.book.id, instrument, whole_book=False)
    except Unavailable as error:
        return Text(tr("⚠️ Your position cannot be shown. {error}", error=error))
    if (position := snapshot.positions.get(instrument.symbol)) is None:
        return Text("")
    held = position_item(snapshot, position)
    return Item(tr("You hold {position}", position=held.heading), held.lines)


@commands.command(
    "chart",
    "/chart nvda 1y rsi · /chart nvda amd spy · /chart book",
    reads=True,
    public=lambda words: words.lower() not in ("", *_THE_BOOK),
)
async def chart(call: Call) -> Card:
    """Candles with your levels, a comparison, or your allocation."""
    if call.words.lower() in _THE_BOOK:
        return await call.desk.presenter.chart(call.book, ChartRequest(()))
    words = re.sub(r"\b(\d+) (?=(day|week|month|year)s?\b)", r"\1", call.words, flags=re.IGNORECASE).split()
    year_so_far = f"{call.desk.clock.now().astimezone(NEW_YORK).timetuple().tm_yday}d"
    words = [year_so_far if word.lower() == "ytd" else word for word in words]
    spans = {word: span for word in words if (span := read_span(word))}
    names = " ".join(word for word in words if word not in spans and word.lower() not in ("rsi", "with"))
    if not names:
        return await call.ask_which(tr("Which chart?"))
    span = next(reversed(spans.values()), DEFAULT_SPAN)
    instruments = await _without_options(call, await call.resolve_each(names))
    request = ChartRequest(tuple(instruments), span, "rsi" in map(str.lower, words))
    return await call.desk.presenter.chart(call.shown_book, request)


@commands.command("news", "/news nvda", reads=True, public=bool)
async def news(call: Call) -> Card:
    """Recent headlines."""
    if not call.words:
        return await call.ask_which(tr("News of what?"))
    (instrument,) = await _without_options(call, [await call.resolve(call.words)])
    coverage = await call.desk.news.about(instrument)
    headlines = coverage.headlines[:_HEADLINES]
    blocks = [
        Text("\n".join(filter(None, (each.title, f"{each.publisher} · {short_time(each.published_at)}", each.url))))
        for each in headlines
    ]
    if headlines:
        blocks.append(Text(_from(sources_of(headlines, call.desk.market.source)), "quiet"))
    if coverage.missing:
        blocks.append(Text(tr("Missing: {sources}.", sources=listed(coverage.missing)), "quiet"))
    return Card(
        "news",
        tr("{symbol} news", symbol=instrument.symbol)
        if headlines
        else tr("No recent headlines for {symbol}", symbol=instrument.symbol),
        blocks,
        [[Button(tr("Quote"), f"/quote ${instrument.symbol}")]],
        {"symbol": instrument.symbol, "headlines": [asdict(each) for each in headlines], "missing": coverage.missing},
        about=[instrument.symbol],
    )


@commands.command("earnings", "/earnings nvda", reads=True, public=bool)
async def earnings(call: Call) -> Card:
    """The next earnings date, of one symbol or of all that you hold and watch."""
    market = call.desk.market
    if call.words:
        instruments = await _without_options(call, await call.resolve_each(call.words))
    else:
        familiar = await _without_options(call, await call.desk.snapshots.familiar(call.book))
        instruments = [each for each in familiar if each.kind is AssetKind.STOCK]
    if not instruments:
        return await call.ask_which(tr("Whose earnings?"))
    only = instruments[0] if len(instruments) == 1 else None
    found = {only.symbol: await market.earnings(only)} if only else await known(market.earnings, instruments)
    days = {symbol: each.day for symbol, each in found.items() if each.day}
    today = call.today

    def when(instrument: Instrument) -> str:
        if day := days.get(instrument.symbol):
            left, dated = (day - today).days, date_text(day, with_year=True) + "*" * found[instrument.symbol].estimated
            return tr(_DAYS_LEFT.get(left, _MORE_DAYS_LEFT), day=dated, count=left)
        return tr_context("a date", "unknown") if instrument.kind is AssetKind.STOCK else tr("none: not a company")

    instruments.sort(key=lambda each: days.get(each.symbol, date.max))
    blocks: list[Block] = [] if only else [Table([(each.symbol, when(each)) for each in instruments])]
    estimated = [tr("* An estimate.")] * any(each.estimated for each in found.values())
    return Card(
        "earnings",
        tr("{symbol} earnings: {when}", symbol=only.symbol, when=when(only)) if only else tr("Next earnings"),
        [*blocks, Text(" ".join([*estimated, _from(sources_of(found.values(), market.source))]), "quiet")],
        data={"earnings": [{"symbol": each.symbol, "date": days.get(each.symbol)} for each in instruments]},
        about=[each.symbol for each in instruments],
    )


@commands.command("fundamentals", "/fundamentals nvda", reads=True, public=bool)
async def fundamentals(call: Call) -> Card:
    """Valuation, growth and margins."""
    if not call.words:
        return await call.ask_which(tr("Whose fundamentals?"))
    (instrument,) = await _without_options(call, [await call.resolve(call.words)])
    found = await call.desk.market.fundamentals(instrument)
    oldest, newest = min(each.as_of for each in found.figures), max(each.as_of for each in found.figures)
    source = source_text(found.source)
    if oldest == newest:
        dated = tr("From {source}, as of {day}.", source=source, day=newest)
    else:
        dated = tr("From {source}, dated {first} to {last}.", source=source, first=oldest, last=newest)
    return Card(
        "fundamentals",
        f"{instrument.symbol} · {instrument.name}",
        [
            Fields([(tr(each.name), figure_text(each, found.currency)) for each in found.figures]),
            Text(dated, "quiet"),
        ],
        data={"symbol": instrument.symbol, "figures": [asdict(each) for each in found.figures]},
        about=[instrument.symbol],
    )


async def quotes_card(call: Call, instruments: Sequence[Instrument]) -> Card:
    quotes, now = await known(call.desk.market.quote, instruments), call.desk.clock.now()
    rows, marked = [], False
    by_source: dict[str, list[str]] = {}
    for each in instruments:
        found = quotes.get(each.symbol)
        if found is None:
            rows.append((each.symbol, tr("no price"), ""))
            continue
        old = found.from_outage or found.is_stale(calendar.session_at(each.calendar, now), now)
        marked |= old
        by_source.setdefault(found.source, []).append(each.symbol)
        price = priced(as_quoted(each, found.price), each.currency) + "*" * old
        rows.append((each.symbol, price, "?" if found.change is None else signed_percent(found.change)))
    notes = [tr("* Not a fresh price.")] * marked
    if len(by_source) > 1:
        notes += [
            tr("{symbols}: {source}.", symbols=listed(symbols), source=source_text(source))
            for source, symbols in by_source.items()
        ]
    else:
        notes.append(_from(sources_of(quotes.values(), call.desk.market.source)))
    return Card(
        "quotes",
        tr("Prices"),
        [Table(rows), Text("\n".join(notes), "quiet")],
        [[refresh(" ".join(["/quote", *(f"${each.symbol}" for each in instruments)]))]],
        {
            "quotes": [
                {"symbol": each.symbol, "price": shown and shown.price, "source": shown and shown.source}
                for each in instruments
                for shown in [quotes.get(each.symbol)]
            ]
        },
        about=[each.symbol for each in instruments],
    )


def _from(source: str) -> str:
    return tr("From {source}.", source=source_text(source))
