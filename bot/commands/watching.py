"""The watchlist."""

from dataclasses import replace

from bot.cards import Button, Card, Text, in_rows, paging, refresh
from bot.commands.declare import Call, Subject
from bot.commands.market import quotes_card
from core.money import units
from storage import stakes, watchlists

commands = Subject("Market")

_A_PAGE = 24
_SEE_LIST = [[Button("Watchlist", "/watchlist")]]


@commands.command("watch", "/watch nvda, coca cola, btc")
async def watch(call: Call) -> Card:
    """Add symbols to your watchlist."""
    if not call.words:
        return await call.ask_which("Watch what?")
    instruments = await call.resolve_each(call.words)
    async with call.desk.db.transaction() as tx:
        await watchlists.add(tx, call.person_id, instruments)
    symbols = [each.symbol for each in instruments]
    return Card("notice", f"Watching {', '.join(symbols)}", buttons=_SEE_LIST, about=symbols)


@commands.command("unwatch", "/unwatch nvda")
async def unwatch(call: Call) -> Card:
    """Remove symbols from your watchlist."""
    if not call.words:
        watched = [each.symbol for each in await watchlists.of(call.desk.db.reader, call.person_id)]
        return await call.ask_which("Stop watching what?", watched) if watched else await watchlist(call)
    symbols = [each.symbol for each in await call.resolve_each(call.words)]
    async with call.desk.db.transaction() as tx:
        for symbol in symbols:
            await watchlists.remove(tx, call.person_id, symbol)
    blocks, closes = [], []
    for symbol in symbols:
        held = await stakes.anywhere(call.desk.db.reader, call.person_id, symbol, call.book.id)
        if held and call.shown_book:
            book_id, stake = held
            hold = "still hold" if stake.quantity > 0 else "are still short"
            blocks.append(Text(f"You {hold} {units(stake.size)} {symbol}, and its exits stay."))
            closes.append([Button(f"Close {symbol}", f"/close ${symbol}", book_id=book_id)])
    return Card("notice", f"Stopped watching {', '.join(symbols)}", blocks, [*closes, *_SEE_LIST], about=symbols)


@commands.command("watchlist", reads=True)
async def watchlist(call: Call) -> Card:
    """Your watched symbols, with prices."""
    watched = await watchlists.of(call.desk.db.reader, call.person_id)
    if not watched:
        hint = Text("Add to it with /watch and a name.")
        return Card("watchlist", "Your watchlist is empty", [hint], [[Button("Watch", "/watch")]], {"quotes": []})
    page, _ = call.page()
    shown = watched[(page - 1) * _A_PAGE : page * _A_PAGE] or watched[-_A_PAGE:]
    buttons = [Button(each.symbol, f"/quote ${each.symbol}") for each in shown]
    turning = paging("/watchlist", page, has_more=len(watched) > page * _A_PAGE, labels=("Back", "More"))
    card = await quotes_card(call, shown)
    rows = [*in_rows(buttons, 4), [*turning, refresh(f"/watchlist page {page}")]]
    return replace(card, kind="watchlist", title=f"Watching {len(watched)}", buttons=rows)
