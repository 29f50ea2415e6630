"""A symbol's chart, news, earnings and fundamentals."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date

from bot.cards import Block, Button, Card, Fields, Table, Text
from bot.commands.declare import Call, Subject
from core.charts import DEFAULT_SPAN, ChartRequest, read_span
from core.clock import NEW_YORK, short_time
from core.dates import date_text
from core.instruments import AssetKind, Instrument
from core.language import listed, tr, tr_context, tr_later
from core.options import underlying_symbol
from core.sources import source_text, sources_of
from core.wording import figure_text
from trading.snapshots import known

commands = Subject("Market")

_HEADLINES = 8
_DAYS_LEFT = {0: tr_later("{day}, today"), 1: tr_later("{day}, tomorrow")}
_MORE_DAYS_LEFT = tr_later("{day}, {count} days")
_THE_BOOK = {"book", "allocation", "portfolio", "my book", "my portfolio", "账户", "持仓", "配置", "我的持仓"}


async def without_options(call: Call, instruments: Sequence[Instrument]) -> list[Instrument]:
    """An option has no chart, news or earnings of its own, so its underlying takes its place."""
    lookup = call.desk.market.lookup
    found = [await lookup(underlying_symbol(each)) if each.kind is AssetKind.OPTION else each for each in instruments]
    return list(dict.fromkeys(found))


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
    instruments = await without_options(call, await call.resolve_each(names))
    request = ChartRequest(tuple(instruments), span, "rsi" in map(str.lower, words))
    return await call.desk.presenter.chart(call.shown_book, request)


@commands.command("news", "/news nvda", reads=True, public=bool)
async def news(call: Call) -> Card:
    """Recent headlines."""
    if not call.words:
        return await call.ask_which(tr("News of what?"))
    (instrument,) = await without_options(call, [await call.resolve(call.words)])
    coverage = await call.desk.news.about(instrument)
    headlines = coverage.headlines[:_HEADLINES]
    blocks = [
        Text("\n".join(filter(None, (each.title, f"{each.publisher} · {short_time(each.published_at)}", each.url))))
        for each in headlines
    ]
    if headlines:
        blocks.append(Text(from_source(sources_of(headlines, call.desk.market.source)), "quiet"))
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
        instruments = await without_options(call, await call.resolve_each(call.words))
    else:
        familiar = await without_options(call, await call.desk.snapshots.familiar(call.book))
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
        [*blocks, Text(" ".join([*estimated, from_source(sources_of(found.values(), market.source))]), "quiet")],
        data={"earnings": [{"symbol": each.symbol, "date": days.get(each.symbol)} for each in instruments]},
        about=[each.symbol for each in instruments],
    )


@commands.command("fundamentals", "/fundamentals nvda", reads=True, public=bool)
async def fundamentals(call: Call) -> Card:
    """Valuation, growth and margins."""
    if not call.words:
        return await call.ask_which(tr("Whose fundamentals?"))
    (instrument,) = await without_options(call, [await call.resolve(call.words)])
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


def from_source(source: str) -> str:
    return tr("From {source}.", source=source_text(source))
