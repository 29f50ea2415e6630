"""Asking for trades. Each command makes a card; none sends an order."""

import re
from dataclasses import replace

from bot.cards import Button, Card, Text, in_rows
from bot.cards.account import position_item
from bot.cards.orders import cancel_buttons
from bot.cards.proposals import closed_card, edit_card
from bot.commands.declare import Call, Subject
from core.errors import BadInput
from core.instruments import WHOLE_BOOK, AssetKind, Instrument
from core.language import tr, tr_context, tr_later
from core.levels import by_side
from core.option_words import names_an_option, read_edit, read_option_order
from core.options import Option, base_symbol
from core.order_words import OrderWords, read_order
from core.orders import LONG, grouped
from core.plans import Proposal, ProposalStatus
from core.requests import Action, Terms, TradeRequest
from core.spreads import Wish
from core.stakes import Stake
from market.symbols import known_symbol
from storage import proposals, stakes
from trading.approvals import Closed
from trading.proposals import Asker

commands = Subject("Trading")

_EVERYTHING = r"everything|(?:it )?all(?: (?:of )?(?:my )?(?:positions|holdings))?"
_WHICH = {
    "sell": tr_later("Sell which position?"),
    "cover": tr_later("Cover which position?"),
    "close": tr_later("Close which position?"),
}
_HOW_MUCH = {
    "sell": tr_later("Sell how much?"),
    "cover": tr_later("Cover how much?"),
    "close": tr_later("Close how much?"),
}


@commands.command(
    "buy",
    "/buy 10 KO · /buy $2k amd stop 150 · /buy NVDA risk 200 stop 4% target 3R",
    notes="A perpetual: /buy BTC-PERP risk 1% stop 60000 3x. An option: /buy AAPL call 30d, /buy 2 KO 90 puts sep 18.",
)
async def buy(call: Call) -> Card:
    """Make a card to buy."""
    return await _enter(call, Action.BUY)


@commands.command(
    "spread",
    "/spread AAPL 30d max 300 · /spread 2 KO 90/95 sep 18",
    notes="It buys the call nearest the price and sells the one nearest +5%. Say “put” for one that gains in a fall.",
)
async def spread(call: Call) -> Card:
    """Make a card to buy a call spread."""
    return await _enter_option(call, Action.BUY, is_spread=True)


@commands.command("sell", "/sell half KO · /sell 5 KO at 95")
async def sell(call: Call) -> Card:
    """Make a card to sell all or part of a position."""
    if re.search(r"\bshort\b", call.words.partition("because")[0], re.IGNORECASE):
        return await short(replace(call, name="short", words=re.sub(r"(?i)\bshort\b", "", call.words, count=1)))
    return await _exit(call, Action.SELL)


@commands.command("short", "/short 10 TSLA · /short TSLA risk 200 stop 5% · /short ETH-PERP margin 5% 5x stop 4%")
async def short(call: Call) -> Card:
    """Make a card to sell short."""
    return await _enter(call, Action.SHORT)


@commands.command("cover", "/cover TSLA · /cover half TSLA at 230")
async def cover(call: Call) -> Card:
    """Make a card to buy back all or part of a short."""
    return await _exit(call, Action.COVER)


@commands.command("close", "/close KO · /close all")
async def close(call: Call) -> Card:
    """Make a card to close a position, or all of them."""
    return await _exit(call, None)


@commands.command("stoploss", "/stoploss KO 88 · /stoploss KO breakeven · /stoploss KO 5% target 100")
async def stoploss(call: Call) -> Card:
    """Set, move or remove a position's stop or target."""
    words = read_order(call.words, bare_number_is_stop=True)
    if not words.subject:
        return await _ask_which_position(call, tr("Which position's stop?"))
    instrument = await call.resolve_held(words.subject)
    snapshot = await call.desk.snapshots.take(call.book.id, instrument, whole_book=False)
    if words.terms == Terms() and (position := snapshot.positions.get(instrument.symbol)):
        command = f"/stoploss ${instrument.symbol}"
        distances = ("20%", "35%", "50%") if instrument.kind is AssetKind.OPTION else ("2%", "5%", "8%")
        choices = {
            by_side(-position.direction, tr("{away} below", away=away), tr("{away} above", away=away)): away
            for away in distances
        }
        choices |= {tr_context("a stop", "Break-even"): "breakeven", tr("No stop"): "none"}
        buttons = in_rows([Button(label, f"{command} {level}") for label, level in choices.items()], 3)
        blocks = (position_item(snapshot, position), Text(tr("Tap one, or type a price.")))
        return Card("question", tr("Where should the stop be?"), blocks, buttons, awaiting=f"{command} {{}}")
    return await propose(call, Action.PROTECT, instrument, words)


@commands.command("cancel", "/cancel KO")
async def cancel(call: Call) -> Card:
    """Cancel an open order."""
    orders = (await call.desk.snapshots.take(call.book.id, whole_book=False)).orders
    waiting = await proposals.with_status(call.desk.db.reader, call.book.id, ProposalStatus.WAITING)
    named = re.sub(r"\b(my|the|all|orders?|buy|short|stop|exits?)\b", "", call.words, flags=re.IGNORECASE).strip()
    if by_id := re.fullmatch(r"#(.+)", call.words):
        orders, waiting = tuple(order for order in orders if order.client_id == by_id[1]), []
    elif named:
        symbol = (await call.resolve_held(named)).symbol
        said = call.words.lower()
        entry = True if re.search("buy|short", said) else False if re.search("stop|exit", said) else None
        orders = tuple(order for order in orders if order.symbol == symbol)
        orders = tuple(o for group in grouped(orders).values() if entry in (None, group[0].is_entry) for o in group)
        waiting = [proposal for proposal in waiting if proposal.plan.symbol == symbol]
    if not orders and not waiting:
        raise BadInput(tr("There is no such open order; see /orders.") if named else tr("You have no open orders."))
    if named and not waiting and len(grouped(orders)) == 1:
        words = OrderWords(Terms(), named, None)
        return await propose(call, Action.CANCEL, orders[0].instrument, words, orders[0].client_id)
    return Card("question", tr("Cancel which order?"), buttons=cancel_buttons(orders, waiting))


@commands.command("edit", "/edit half · /edit stop 200", listed=False)
async def edit(call: Call) -> Card:
    """Change the newest pending card."""
    proposal, rest = await _pending_card(call)
    words, legs = read_edit(rest, proposal.plan, call.today)
    own = {proposal.plan.symbol, base_symbol(proposal.plan.instrument)}
    if words.subject and not own & {words.subject.upper(), known_symbol(words.subject)}:
        raise BadInput(
            tr("An edit changes the size, stop, target or limit; I cannot place “{typed}”.", typed=words.subject[:40])
        )
    if words.terms == Terms() and legs == Wish() and not words.reason:
        return edit_card(proposal)
    return await call.desk.presenter.proposal(
        await call.desk.proposals.edit(proposal, words.terms, words.reason, call.cause, legs)
    )


@commands.command("reject", listed=False)
async def reject(call: Call) -> Card:
    """Reject the newest pending card."""
    proposal, _ = await _pending_card(call)
    await call.desk.approvals.reject(proposal)
    return closed_card(proposal, ProposalStatus.REJECTED)


async def propose(
    call: Call, action: Action, instrument: Instrument, words: OrderWords, client_id: str | None = None
) -> Card:
    return await _show(call, TradeRequest(action, instrument, words.terms, call.said, words.reason, client_id))


async def _show(call: Call, request: TradeRequest) -> Card:
    asker = Asker(call.person_id, call.book.id, call.thread.id)
    return await call.desk.presenter.proposal(await call.desk.proposals.propose(asker, request, call.cause))


async def _enter(call: Call, action: Action) -> Card:
    if names_an_option(call.words):
        return await _enter_option(call, action, is_spread=False)
    words = read_order(call.words, leveraged=True)
    if not words.subject:
        return await call.ask_which(tr("Buy what?") if action is Action.BUY else tr("Short what?"))
    return await propose(call, action, await call.resolve(words.subject), words)


async def _enter_option(call: Call, action: Action, is_spread: bool) -> Card:
    wish, words = read_option_order(call.words, call.today)
    if not words.subject:
        return await call.ask_which(tr("A spread on what?") if is_spread else tr("An option on what?"))
    request = TradeRequest(action, await call.resolve(words.subject), words.terms, call.said, words.reason)
    if request.instrument.kind is not AssetKind.OPTION:
        wish = replace(wish, is_spread=is_spread or bool(wish.is_spread))
        request = await call.desk.proposals.options.choose(call.book.id, request, wish)
    return await _show(call, request)


async def _exit(call: Call, action: Action | None) -> Card:
    """With no action, whichever closes the position."""
    if named := await _option_by_its_legs(call):
        return await propose(call, action or Action.closing(named[0].direction), named[0].instrument, named[1])
    words, verb = read_order(call.words), action or "close"
    # ALL in capitals may be Allstate.
    is_held = "ALL" in call.words.split() and "ALL" in await stakes.of_book(call.desk.db.reader, call.book.id)
    if action is not Action.COVER and not is_held and re.fullmatch(_EVERYTHING, call.words, re.IGNORECASE):
        return await propose(call, Action.CLOSE_ALL, WHOLE_BOOK, OrderWords(Terms(), "", None))
    if not words.subject:
        card = await _ask_which_position(call, tr(_WHICH[verb]))
        return replace(card, buttons=[*card.buttons, [Button(tr("Close everything"), "/close everything")]])
    some = re.compile(r"\bsome\b", re.IGNORECASE)
    if not words.terms.size and some.search(call.words):
        command = f"/{call.name} {some.sub('{}', call.words, count=1)}"
        sizes = {"25%": "25%", tr_context("an edit", "Half"): "half", tr_context("an edit", "All"): "all"}
        buttons = [Button(label, command.replace("{}", size)) for label, size in sizes.items()]
        return Card(
            "question", tr(_HOW_MUCH[verb]), [Text(tr("Tap one, or type a number."))], [buttons], awaiting=command
        )
    instrument = await call.resolve_held(words.subject)
    stake = await stakes.get(call.desk.db.reader, call.book.id, instrument.symbol)
    return await propose(call, action or Action.closing(stake.direction if stake else LONG), instrument, words)


async def _option_by_its_legs(call: Call) -> tuple[Stake, OrderWords] | None:
    """As in “KO 90 put”. Only if just one that is held fits, since the same figures could be a size."""
    held = (await stakes.of_book(call.desk.db.reader, call.book.id)).values()
    if not (options := [(each, option) for each in held if (option := Option.named(each.symbol))]):
        return None
    try:
        wish, words = read_option_order(call.words, call.today)
        underlying = await call.resolve(words.subject) if wish.strikes and words.subject else None
    except BadInput:
        return None
    fitting = [each for each, its in options if underlying and its.underlying == underlying.symbol and wish.names(its)]
    return (fitting[0], words) if len(fitting) == 1 else None


async def _pending_card(call: Call) -> tuple[Proposal, str]:
    """The card that the words start with, as `#12`, or else the thread's newest; and the other words."""
    if numbered := re.match(r"#(\d{1,15}) ?", call.words):
        proposal = await proposals.get(call.desk.db.reader, call.person_id, int(numbered[1]))
    else:
        proposal = await proposals.newest_pending(call.desk.db.reader, call.thread.id)
    if proposal is None:
        raise BadInput(tr("No card is waiting for a decision."))
    if proposal.status is not ProposalStatus.PENDING:
        raise Closed(proposal.status)
    return proposal, call.words[numbered.end() if numbered else 0 :]


async def _ask_which_position(call: Call, question: str) -> Card:
    held = list((await call.desk.snapshots.take(call.book.id, whole_book=False)).positions)
    if not held:
        raise BadInput(tr("You hold no positions."))
    return await call.ask_which(question, held)
