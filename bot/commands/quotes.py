"""The price of one symbol, or of several."""

from collections.abc import Sequence

from bot.cards import Block, Button, Card, Item, Table, Text, refresh
from bot.cards.account import position_item
from bot.commands.declare import Call, Subject
from bot.commands.market import from_source, without_options
from core.charts import DEFAULT_SPAN
from core.clock import market_time, short_time
from core.errors import Unavailable
from core.instruments import AssetKind, Instrument
from core.language import listed, tr, tr_plural
from core.market import Quote
from core.money import dollars, level, plain, priced, signed_percent
from core.options import as_quoted, underlying_symbol
from core.sources import source_text, sources_of
from market import calendar
from storage import stakes
from trading.snapshots import known

commands = Subject("Market")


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
    (charted,) = await without_options(call, [instrument])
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
        notes.append(from_source(sources_of(quotes.values(), call.desk.market.source)))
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
