"""The watchlist."""

from dataclasses import replace

from bot.cards import Button, Card, Text, in_rows, paging, refresh
from bot.commands.declare import Call, Subject
from bot.commands.quotes import quotes_card
from core.language import listed, tr, tr_later
from core.money import units
from storage import stakes, watchlists

commands = Subject("Market")

_A_PAGE = 24
_STILL_LONG = tr_later("You still hold {size} {symbol}, and its exits stay.")
_STILL_SHORT = tr_later("You are still short {size} {symbol}, and its exits stay.")


@commands.command("watch", "/watch nvda, coca cola, btc")
async def watch(call: Call) -> Card:
    """Add symbols to your watchlist."""
    if not call.words:
        return await call.ask_which(tr("Watch what?"))
    instruments = await call.resolve_each(call.words)
    async with call.desk.db.transaction() as tx:
        await watchlists.add(tx, call.person_id, instruments)
    symbols = [each.symbol for each in instruments]
    return Card("notice", tr("Watching {symbols}", symbols=listed(symbols)), buttons=_see_list(), about=symbols)


@commands.command("unwatch", "/unwatch nvda")
async def unwatch(call: Call) -> Card:
    """Remove symbols from your watchlist."""
    if not call.words:
        watched = [each.symbol for each in await watchlists.of(call.desk.db.reader, call.person_id)]
        return await call.ask_which(tr("Stop watching what?"), watched) if watched else await watchlist(call)
    symbols = [each.symbol for each in await call.resolve_each(call.words)]
    async with call.desk.db.transaction() as tx:
        for symbol in symbols:
            await watchlists.remove(tx, call.person_id, symbol)
    blocks, closes = [], []
    for symbol in symbols:
        held = await stakes.anywhere(call.desk.db.reader, call.person_id, symbol, call.book.id)
        if held and call.shown_book:
            book_id, stake = held
            blocks.append(
                Text(tr(_STILL_LONG if stake.quantity > 0 else _STILL_SHORT, size=units(stake.size), symbol=symbol))
            )
            closes.append([Button(tr("Close {symbol}", symbol=symbol), f"/close ${symbol}", book_id=book_id)])
    return Card(
        "notice",
        tr("Stopped watching {symbols}", symbols=listed(symbols)),
        blocks,
        [*closes, *_see_list()],
        about=symbols,
    )


@commands.command("watchlist", reads=True)
async def watchlist(call: Call) -> Card:
    """Your watched symbols, with prices."""
    watched = await watchlists.of(call.desk.db.reader, call.person_id)
    if not watched:
        hint = Text(tr("Add to it with /watch and a name."))
        return Card(
            "watchlist", tr("Your watchlist is empty"), [hint], [[Button(tr("Watch"), "/watch")]], {"quotes": []}
        )
    page, _ = call.page()
    shown = watched[(page - 1) * _A_PAGE : page * _A_PAGE] or watched[-_A_PAGE:]
    buttons = [Button(each.symbol, f"/quote ${each.symbol}") for each in shown]
    turning = paging("/watchlist", page, has_more=len(watched) > page * _A_PAGE, labels=(tr("Back"), tr("More")))
    card = await quotes_card(call, shown)
    rows = [*in_rows(buttons, 4), [*turning, refresh(f"/watchlist page {page}")]]
    return replace(card, kind="watchlist", title=tr("Watching {count}", count=len(watched)), buttons=rows)


def _see_list() -> list[list[Button]]:
    return [[Button(tr("Watchlist"), "/watchlist")]]
