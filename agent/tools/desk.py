"""Tools for the watchlist, for notes, and about the conversation itself. The person sees every change."""

from agent.tools.context import Changed, ToolContext
from agent.tools.registry import Category, Numbered
from core.language import tr, tr_later
from storage import notes, threads, watchlists

_watchlist, _memory = Category("watching"), Category("memory")


@_watchlist.tool(tr_later("reading your watchlist"))
async def watchlist(context: ToolContext) -> object:
    """List the watched symbols."""
    return [each.symbol for each in await watchlists.of(context.services.db.reader, context.book.person_id)]


@_watchlist.tool(tr_later("watching {symbol}"))
async def watch(context: ToolContext, symbol: str) -> object:
    """Add a symbol to the watchlist."""
    instrument = await context.resolve(symbol)
    async with context.services.db.transaction() as tx:
        await watchlists.add(tx, context.book.person_id, [instrument])
    return _changed(context, tr("Watching {symbol}", symbol=instrument.symbol), f"/unwatch {instrument.symbol}")


@_watchlist.tool(tr_later("unwatching {symbol}"))
async def unwatch(context: ToolContext, symbol: str) -> object:
    """Remove a symbol from the watchlist."""
    instrument = await context.resolve(symbol)
    async with context.services.db.transaction() as tx:
        await watchlists.remove(tx, context.book.person_id, instrument.symbol)
    return _changed(context, tr("Stopped watching {symbol}", symbol=instrument.symbol), f"/watch {instrument.symbol}")


@_memory.tool(tr_later("making a note"))
async def remember(context: ToolContext, note: str) -> object:
    """Keep something that the person asked you to remember, such as their horizon, across threads."""
    async with context.services.db.transaction() as tx:
        note_id = await notes.add(tx, context.book.person_id, note)
    return _changed(context, tr("Noted: {note}", note=note), f"/forget {note_id}")


@_memory.tool(tr_later("deleting a note"))
async def forget(context: ToolContext, note_id: Numbered) -> object:
    """Delete a note when the person asks."""
    async with context.services.db.transaction() as tx:
        note = await notes.remove(tx, context.book.person_id, note_id)
    return _changed(context, tr("Forgot: {note}", note=note), f"/remember {note}")


@_memory.tool(tr_later("checking the time"))
async def about(context: ToolContext) -> object:
    """Which model is answering, this thread, and the time."""
    services = context.services
    return {
        "model": context.model_title,
        "thread": {"id": context.thread.id, "title": context.thread.title or context.said[:48]},
        "tokens_in_thread": await threads.tokens_used(services.db.reader, context.thread.id),
        "time": services.clock.now(),
        "prices_from": services.market.source,
    }


def _changed(context: ToolContext, what: str, undo: str) -> str:
    context.attachments.append(Changed(what, undo))
    return what


tools = (*_watchlist, *_memory)
