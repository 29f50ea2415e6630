"""What could be lost, and what watches over it."""

from dataclasses import replace
from datetime import timedelta

from bot.cards import Block, Button, Card, Text, in_rows, tracked
from bot.cards.account import position_item
from bot.cards.notices import fill_title, gap_sentence
from bot.cards.safety import risk_card, sector_shares, sentinel_card
from bot.commands.declare import Call, Subject
from bot.commands.trading import propose
from core.clock import market_time, short_time
from core.errors import BadInput
from core.guard import paused_until
from core.language import tr
from core.money import ONE, is_whole
from core.order_words import read_order
from core.orders import LONG
from core.requests import Action, Size, SizeKind
from core.wording import fill_text, past_verb_of
from storage import notices, orders, outages, passes, stakes, theses
from trading.questions import stop_choices

commands = Subject("Safety")

_MOST_OFFERS = 2
# Over a long weekend.
_RECENTLY = timedelta(days=4)
_SECOND_THOUGHTS = timedelta(hours=1)


@commands.command("risk", reads=True)
async def risk(call: Call) -> Card:
    """What you lose if every stop is hit, and each sector's share."""
    snapshot = await call.desk.snapshots.take(call.book.id)
    card, sectors = (tracked.risk_card if call.book.is_tracked else risk_card)(snapshot), sector_shares(snapshot)
    return (
        await call.desk.presenter.illustrated(card, call.desk.charts.exposure(snapshot, sectors)) if sectors else card
    )


@commands.command("sentinel", "/sentinel · /sentinel now", reads=True)
async def sentinel(call: Call) -> Card:
    """The sentinel's last pass over your stops, or run one now."""
    desk, executor = call.desk, call.desk.books.executors.get(call.book.id)
    if call.words.lower() not in ("", "now", "run", "run now"):
        raise BadInput(tr("/sentinel shows the last pass, and /sentinel now runs one. Its switches are under /rules."))
    if call.words and executor:
        call.require_serving()
        async with desk.db.transaction() as tx:
            await passes.wake(tx, call.book.id)
        await executor.run()
    last, next_at = await passes.last(desk.db.reader, call.book.id), await passes.next_at(desk.db.reader, call.book.id)
    card = sentinel_card(last, next_at, call.book.rules, executor.trouble if executor else None)
    return replace(card, buttons=[*await _offers(call), *card.buttons])


@commands.command("outside", listed=False)
async def outside(call: Call) -> Card:
    """Look for a trade that you made in the broker's own app."""
    looked = await sentinel(replace(call, words="now"))
    if (executor := call.desk.books.executors.get(call.book.id)) and executor.trouble:
        return looked
    filled = await orders.filled_since(call.desk.db.reader, call.book.id, call.desk.clock.now() - _RECENTLY)
    found = [(fill.at, each.order) for each in filled if not each.proposal_id and (fill := each.order.fill)]
    buttons = [*await _offers(call), [Button(tr("Positions"), "/positions")]]
    if not found:
        where = tr("I looked in this book: {book}. /account shows your others.", book=call.book.label)
        return Card("notice", tr("I see no trade from outside the desk"), [Text(where)], buttons)
    at, order = max(found, key=lambda each: each[0])
    title = tr("Already noticed: {trade}", trade=f"{past_verb_of(order)} {fill_text(order)}")
    position = (
        snapshot := await call.desk.snapshots.take(call.book.id, order.instrument, whole_book=False)
    ).positions.get(order.symbol)
    blocks: list[Block] = [position_item(snapshot, position)] if position else []
    return Card("notice", title, [*blocks, Text(market_time(at), "quiet")], buttons, about=[order.symbol])


async def _offers(call: Call) -> list[list[Button]]:
    """A stop and a thesis, for the newest positions from elsewhere that lack them."""
    written = {each.instrument.symbol for each in await theses.of(call.desk.db.reader, call.person_id)}
    held = (await stakes.of_book(call.desk.db.reader, call.book.id)).values()
    offers = [
        [
            *[Button(tr("Fix {symbol}", symbol=each.symbol), f"/fix ${each.symbol}")]
            * (each.told_unprotected and not each.no_stop),
            *[Button(tr("{symbol} thesis", symbol=each.symbol), f"/thesis ${each.symbol}")]
            * (each.symbol not in written),
        ]
        for each in sorted(held, key=lambda each: each.opened_at, reverse=True)
        if not each.opened_by_desk
    ]
    return [each for each in offers if each][:_MOST_OFFERS]


@commands.command("downtime", reads=True, listed=False)
async def downtime(call: Call) -> Card:
    """When the desk was last down, and what happened meanwhile."""
    facts = await outages.last_catch_up(call.desk.db.reader, call.person_id)
    if facts is None:
        return Card(
            "notice", tr("I have no outage on record"), [Text(tr("Anything under five minutes counts as a restart."))]
        )
    return await call.desk.presenter.catch_up(facts)


@commands.command("fix", "/fix KO", reads=True, listed=False)
async def fix(call: Call) -> Card:
    """Choose a stop for shares that have none."""
    if not call.words:
        return await risk(call)
    instrument = await call.resolve(call.words)
    snapshot = await call.desk.snapshots.take(call.book.id, instrument, whole_book=False)
    if (position := snapshot.positions.get(instrument.symbol)) is None:
        raise BadInput(tr("You hold no {symbol}.", symbol=instrument.symbol))
    if not snapshot.protection(instrument.symbol).unprotected:
        return Card(
            "notice", tr("{symbol} has its stop", symbol=instrument.symbol), [position_item(snapshot, position)]
        )
    return Card(
        "question",
        tr("Protect {symbol}?", symbol=instrument.symbol),
        [position_item(snapshot, position), Text(tr("Tap one, or type a price. You get a card to approve."))],
        in_rows([Button(*each) for each in stop_choices(snapshot, instrument.symbol)], 1),
        about=[instrument.symbol],
        awaiting=f"/stoploss ${instrument.symbol} {{}}",
    )


@commands.command("buyback", "/buyback · /buyback NVDA half", listed=False)
async def buy_back(call: Call) -> Card:
    """Make a card to reopen what a stop closed."""
    words = read_order(call.words)
    symbol = (await call.resolve(words.subject)).symbol if words.subject else None
    stopped = await orders.last_stop_out(call.desk.db.reader, call.book.id, symbol)
    if stopped is None or stopped.fill is None:
        if symbol:
            raise BadInput(
                tr("No stop has closed {symbol} in this book; /buy makes a card for a new trade.", symbol=symbol)
            )
        raise BadInput(tr("No stop has closed anything in this book; /buy makes a card for a new trade."))
    size = words.terms.size or Size(SizeKind.MULTIPLE, ONE)
    if size.kind is SizeKind.MULTIPLE:
        size = Size(SizeKind.UNITS, stopped.filled * size.amount, fractional=not is_whole(stopped.filled))
    action = Action.BUY if stopped.direction == LONG else Action.SHORT
    card = await propose(call, action, stopped.instrument, replace(words, terms=replace(words.terms, size=size)))
    story = tr("{trade}, on {time}.", trade=fill_title(stopped), time=short_time(stopped.fill.at))
    story = f"{story} {gap_sentence(stopped) or ''}".strip()
    has_reminder = any(button.action.startswith("/remind") for row in card.buttons for button in row)
    later = [] if has_reminder else [[Button(tr("Remind me in an hour"), f"/remind ${stopped.symbol}")]]
    return replace(card, blocks=[Text(story), *card.blocks], buttons=[*card.buttons, *later])


@commands.command("remind", "/remind NVDA", listed=False)
async def remind(call: Call) -> Card:
    """Be reminded of a symbol when the pause after a stop-out ends, or in an hour."""
    if not call.words:
        return await call.ask_which(tr("Remind you of what?"))
    symbol = (await call.resolve(call.words)).symbol
    snapshot = await call.desk.snapshots.take(call.book.id, whole_book=False)
    due = paused_until(snapshot) or snapshot.now + _SECOND_THOUGHTS
    async with call.desk.db.transaction() as tx:
        await notices.remind(
            tx,
            call.person_id,
            f"reminder:{symbol}:{due:%F %H:%M}",
            due,
            title=tr("You asked me to remind you of {symbol}", symbol=symbol),
            text=tr("Nothing was sent. Is it still a good idea?"),
            buttons=[(tr("Quote"), f"/quote ${symbol}"), (tr("New card"), f"/buy ${symbol}")],
            book_id=call.book.id,
        )
    return Card("notice", tr("I will remind you of {symbol} on {time}", symbol=symbol, time=short_time(due)))
