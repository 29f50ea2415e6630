"""Going back to one symbol: what has happened, and what is still open."""

import re
from dataclasses import replace

from bot.cards import Block, Button, Card, Item, Text
from bot.cards.account import position_item
from bot.cards.alerts import alert_text
from bot.cards.orders import orders_card
from bot.cards.stories import Story, card_line, story_card
from bot.commands.declare import Call, Subject
from core.clock import short_time
from core.language import tr
from core.naming import label_of
from core.options import underlying_symbol
from core.plans import ProposalStatus
from storage import orders, proposals, reports, theses, tripwires

commands = Subject("Account")

# Of verdicts, of cards and of fills.
_MOST_OF_EACH = 1000


@commands.command("story", "/story NVDA · /story NVDA csv", reads=True)
async def story(call: Call) -> Card:
    """Why you traded a symbol: your words, the verdict, cards and fills."""
    name, with_file = re.subn(r"(?i)(?:^| )csv$", "", call.words)
    if not name:
        return await call.ask_which(tr("Which symbol?"))
    instrument, sql = await call.resolve_held(name), call.desk.db.reader
    subject = underlying_symbol(instrument)
    thesis = await theses.latest_on(sql, call.person_id, subject)
    told = Story(
        instrument,
        await reports.page(sql, call.person_id, subject, 0, _MOST_OF_EACH),
        await proposals.on_symbol(sql, call.book.id, instrument.symbol, _MOST_OF_EACH),
        await orders.history(sql, call.book.id, 0, _MOST_OF_EACH, instrument.symbol),
        (await theses.revisions(sql, thesis.id))[::-1] if thesis else [],
    )
    return story_card(told, bool(with_file))


@commands.command("open", "/open MSFT", reads=True, listed=False)
async def still_open(call: Call) -> Card:
    """The orders, cards and alerts that are open on a symbol."""
    if not call.words:
        return await call.ask_which(tr("Which symbol?"))
    instrument, sql = await call.resolve_held(call.words), call.desk.db.reader
    symbol, name = instrument.symbol, label_of(instrument)
    snapshot = await call.desk.snapshots.take(call.book.id, instrument, whole_book=False)
    waiting, pending = [
        [each for each in await proposals.with_status(sql, call.book.id, status) if each.plan.symbol == symbol]
        for status in (ProposalStatus.WAITING, ProposalStatus.PENDING)
    ]
    card = orders_card([each for each in snapshot.orders if each.symbol == symbol], waiting, pending)
    alerts = [alert_text(each) for each in await tripwires.alerts_of(sql, call.person_id) if each.symbol == symbol]
    blocks: list[Block] = [*card.blocks, *(Text(card_line(each)) for each in pending)]
    blocks += [Item(tr("Alerts"), alerts)] if alerts else []
    title = tr("Still on for {name}", name=name) if blocks else tr("Nothing is open on {name}", name=name)
    if not blocks:
        last = await proposals.on_symbol(sql, call.book.id, symbol, 1)
        blocks += [Item(card_line(each), [short_time(at)]) for at, each in last]
    blocks += [position_item(snapshot, position)] if (position := snapshot.positions.get(symbol)) else []
    more = [Button(tr("Alerts"), f"/alerts ${symbol}")] * bool(alerts) + [Button(tr("Story"), f"/story ${symbol}")]
    return replace(card, title=title, blocks=blocks, buttons=[*card.buttons[:-1], more], about=[symbol])
