"""Gathers what a chart shows, and has it drawn off the event loop."""

import asyncio
from bisect import bisect_right
from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal

from rich.cells import cell_len, set_cell_size

from bot.charts.painter import Painter
from bot.charts.pictures import Allocation, Candles, Comparison, Line, Marker, Picture, footer
from core.charts import Span, padded_date
from core.clock import Clock, short_time
from core.dates import date_text
from core.errors import BadInput, NoData
from core.exits import Exit
from core.instruments import Instrument
from core.language import listed, tr, tr_context, tr_later
from core.market import Bar, MarketData, Quote, Timeframe
from core.money import ZERO, dollars
from core.people import Book
from core.plans import TradePlan
from core.sectors import sector_name
from core.snapshot import Snapshot
from core.sources import source_text, sources_of
from market.bars import local_day
from storage import orders, stakes
from storage.db import Database
from trading.snapshots import Snapshots, known

_CANDLE_NAMES = {
    Timeframe.FIVE_MINUTES: tr_later("5-minute candles"),
    Timeframe.HOUR: tr_later("hourly candles"),
    Timeframe.DAY: tr_later("daily candles"),
    Timeframe.WEEK: tr_later("weekly candles"),
}
# The span, and enough before it for the averages.
_DAYS_FETCHED = {Timeframe.FIVE_MINUTES: 5, Timeframe.HOUR: 27, Timeframe.DAY: 380}
_WEEKS_BEFORE = 52
_WITHOUT_INTRADAY = Span("1m", 30)
_MOST_MARKERS = 20
_MOST_SLICES = 11
_MOST_EXITS = 3


class Charts:
    """Each method raises `Unavailable` when there are no bars to draw."""

    def __init__(self, db: Database, market: MarketData, clock: Clock, snapshots: Snapshots) -> None:
        self._db, self._market, self._clock, self._snapshots = db, market, clock, snapshots
        self._painter = Painter()

    async def draw(self, picture: Picture) -> bytes:
        return await self._painter.draw(picture)

    def close(self) -> None:
        self._painter.close()

    async def candles(
        self, book: Book | None, instrument: Instrument, span: Span, rsi: bool = False, plan: TradePlan | None = None
    ) -> Candles:
        """With the plan's levels if there is one, and otherwise with the person's own."""
        span, (bars,) = await self._bars([instrument], span)
        first = self._first_shown(instrument, bars, span)
        holds = book and await stakes.get(self._db.reader, book.id, instrument.symbol)
        snapshot = await self._snapshots.take(book.id, instrument, whole_book=False) if book and holds else None
        fills = await orders.history(self._db.reader, book.id, 0, _MOST_MARKERS, instrument.symbol) if book else []
        markers = [
            Marker(each.order.side, fill.at, fill.price)
            for each in fills
            if (fill := each.order.fill) and fill.at >= bars[first].start
        ]
        quote = (await known(self._market.quote, [instrument])).get(instrument.symbol)
        lines = [Line("now", quote.price)] if quote else []
        lines += _own_lines(snapshot, instrument.symbol, plan)
        subtitle = f"{span.text} · {tr(_CANDLE_NAMES[span.timeframe])} · {instrument.currency}".rstrip(" ·")
        if plan or (snapshot and snapshot.held(instrument.symbol)):
            earnings = (await known(self._market.earnings, [instrument])).get(instrument.symbol)
            if earnings and earnings.day:
                subtitle += " · " + tr("earnings {day}", day="~" * earnings.estimated + date_text(earnings.day))
        title = f"{instrument.symbol}  {instrument.name}"
        return Candles(
            title if cell_len(title) <= 36 else set_cell_size(title, 35) + "…",
            subtitle,
            self._source(bars[-1], *filter(None, [quote])),
            span.timeframe,
            instrument.timezone,
            bars,
            first,
            lines,
            markers,
            rsi,
        )

    async def comparison(self, instruments: Sequence[Instrument], span: Span) -> Comparison:
        span, series = await self._bars(instruments, span)
        # From the first moment at which all of them have a price, to the last price of any.
        start = max(
            bars[self._first_shown(each, bars, span)].end for each, bars in zip(instruments, series, strict=True)
        )
        if stopped := [each.symbol for each, bars in zip(instruments, series, strict=True) if bars[-1].end < start]:
            raise NoData(
                tr(
                    "I have no prices of {symbols} over the same {span} as the others.",
                    symbols=listed(stopped),
                    span=span.text,
                )
            )
        steps = [bar for bar in series[0] if bar.end >= start]
        moments = [*(bar.end for bar in steps[:-1]), max(bars[-1].end for bars in series)]
        changes = {}
        for instrument, bars in zip(instruments, series, strict=True):
            closes = [bars[bisect_right(bars, moment, key=lambda bar: bar.end) - 1].close for moment in moments]
            changes[instrument.symbol] = [close / closes[0] - 1 for close in closes]
        since = padded_date(local_day(instruments[0], steps[0].end - timedelta(seconds=1)), with_year=True)
        if span.timeframe in (Timeframe.FIVE_MINUTES, Timeframe.HOUR):
            since = short_time(steps[0].end)
        subtitle = tr("Change since {when}", when=since)
        if len({each.currency for each in instruments}) > 1:
            subtitle = tr("Change since {when}, each in its own currency", when=since)
        times = [bar.start for bar in steps]
        return Comparison(
            tr("Compared over {span}", span=span.text),
            subtitle,
            self._source(*(bars[-1] for bars in series)),
            span.timeframe,
            instruments[0].timezone,
            times,
            dict(changes),
        )

    async def allocation(self, book: Book) -> Allocation:
        snapshot = await self._snapshots.take(book.id)
        values = sorted(((snapshot.value(each), symbol) for symbol, each in snapshot.positions.items()), reverse=True)
        slices = [(symbol + "*" * (symbol in snapshot.unpriced), value) for value, symbol in values[:_MOST_SLICES]]
        if rest := values[_MOST_SLICES:]:
            slices.append(
                (
                    tr_context("holdings on a chart", "{count} more", count=len(rest)),
                    sum((value for value, _ in rest), ZERO),
                )
            )
        if snapshot.equity <= 0:
            raise BadInput(
                tr("No holding has a price yet")
                if book.is_tracked
                else tr("This book has no equity, so there is no allocation to show.")
            )
        slices += [] if book.is_tracked else [(tr("Cash"), snapshot.balance.cash)]
        shares = [(name, value / snapshot.equity) for name, value in slices]
        subtitle = tr("Equity {equity}", equity=dollars(snapshot.equity)) + (
            " · " + tr("* at the last known price") if snapshot.unpriced else ""
        )
        return Allocation(tr("Your book"), subtitle, self._source(*snapshot.quotes.values()), shares)

    async def exposure(self, snapshot: Snapshot, sectors: Sequence[tuple[str, Decimal, Decimal]]) -> Allocation:
        """Each sector's share of the book, against its limit."""
        subtitle = tr("Held and on order · equity {equity}", equity=dollars(snapshot.equity))
        shares = [(sector_name(name), share) for name, share, _ in sectors]
        limits = [limit for *_, limit in sectors]
        return Allocation(
            tr("Sectors and their limits"), subtitle, self._source(*snapshot.quotes.values()), shares, limits
        )

    def _source(self, *figures: Bar | Quote) -> str:
        source = source_text(sources_of(figures, self._market.source, width=50))
        return footer(source, self._clock.now())

    async def _bars(self, instruments: Sequence[Instrument], span: Span) -> tuple[Span, list[Sequence[Bar]]]:
        """The span comes back changed where only daily bars exist."""
        days = _DAYS_FETCHED.get(span.timeframe, span.days + 7 * _WEEKS_BEFORE)
        try:
            return span, [
                *await asyncio.gather(*(self._market.bars(each, span.timeframe, days) for each in instruments))
            ]
        except NoData:
            if span.timeframe in (Timeframe.DAY, Timeframe.WEEK):
                raise
            return await self._bars(instruments, _WITHOUT_INTRADAY)

    def _first_shown(self, instrument: Instrument, bars: Sequence[Bar], span: Span) -> int:
        if span.timeframe in (Timeframe.DAY, Timeframe.WEEK):
            since = bars[-1].end - timedelta(days=span.days)
            return bisect_right(bars, since, key=lambda bar: bar.end)
        # Short spans count trading days, so that 1d on a Sunday shows Friday.
        days = [local_day(instrument, bar.start) for bar in bars]
        count = 5 if span.label == "1w" else span.days
        return days.index(sorted(set(days))[-count:][0])


def _own_lines(snapshot: Snapshot | None, symbol: str, plan: TradePlan | None) -> list[Line]:
    position, exits = (snapshot.positions.get(symbol), snapshot.exits(symbol)) if snapshot else (None, ())
    lines = []
    if plan and plan.limit:
        lines.append(Line("limit", plan.limit))
    if plan and plan.action.is_entry:
        exits = (Exit(plan.quantity, plan.stop, plan.target),)
    elif position:
        lines += [Line("entry", position.average_cost)] * position.cost_known
        exits = plan.exits_after if plan else exits
    lines += [Line("stop", each.stop) for each in exits[:_MOST_EXITS] if each.stop]
    lines += [Line("target", each.target) for each in exits[:_MOST_EXITS] if each.target]
    return list(dict.fromkeys(lines))
