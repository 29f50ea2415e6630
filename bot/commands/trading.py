"""Asking for trades. Each command makes a card; none sends an order."""

import re

from bot.cards import Button, Card, Text, in_rows
from bot.cards.account import cancel_buttons, position_item
from bot.cards.proposals import closed_card, edit_card
from bot.commands.declare import Call, Subject
from core.errors import BadInput, Unavailable
from core.instruments import Instrument
from core.order_words import OrderWords, read_order
from core.orders import Side, grouped
from core.plans import Proposal, ProposalStatus
from core.requests import Action, Terms, TradeRequest
from market.symbols import known_symbol
from storage import people, proposals
from trading import halts
from trading.approvals import Closed
from trading.proposals import Asker

commands = Subject("Trading")


@commands.command("buy", "/buy 10 KO · /buy $2k amd stop 150 · /buy NVDA risk 200 stop 4% target 3R")
async def buy(call: Call) -> Card:
    """Make a card to buy."""
    words = read_order(call.words)
    if not words.subject:
        return await call.ask_which("Buy what?")
    return await _propose(call, Action.BUY, await call.resolve(words.subject), words)


@commands.command("sell", "/sell half KO · /sell 5 KO at 95")
async def sell(call: Call) -> Card:
    """Make a card to sell all or part of a position."""
    words = read_order(call.words)
    if not words.subject:
        return await _ask_which_position(call, "Sell which position?")
    if "short" in words.subject.lower().split():
        raise BadInput("This book cannot sell short; it sells only what you hold.")
    some = re.compile(r"\bsome\b", re.IGNORECASE)
    if not words.terms.size and some.search(call.words):
        command = f"/sell {some.sub('{}', call.words, count=1)}"
        buttons = [Button(size.capitalize(), command.replace("{}", size)) for size in ("25%", "half", "all")]
        return Card("question", "Sell how much?", [Text("Tap one, or type a number.")], [buttons], awaiting=command)
    return await _propose(call, Action.SELL, await call.resolve(words.subject), words)


@commands.command("close", "/close KO")
async def close(call: Call) -> Card:
    """Make a card to sell a whole position."""
    return await sell(call)


@commands.command("stoploss", "/stoploss KO 88 · /stoploss KO breakeven · /stoploss KO 5% target 100")
async def stoploss(call: Call) -> Card:
    """Set, move or remove a position's stop or target."""
    words = read_order(call.words, bare_number_is_stop=True)
    if not words.subject:
        return await _ask_which_position(call, "Which position's stop?")
    instrument = await call.resolve(words.subject)
    snapshot = await call.desk.snapshots.take(call.book.id, instrument, whole_book=False)
    if words.terms == Terms() and (position := snapshot.positions.get(instrument.symbol)):
        command = f"/stoploss ${instrument.symbol}"
        choices = {"2% below": "2%", "5% below": "5%", "8% below": "8%", "Break-even": "breakeven", "No stop": "none"}
        buttons = in_rows([Button(label, f"{command} {level}") for label, level in choices.items()], 3)
        blocks = (position_item(snapshot, position), Text("Tap one, or type a price."))
        return Card("question", "Where should the stop be?", blocks, buttons, awaiting=f"{command} {{}}")
    return await _propose(call, Action.PROTECT, instrument, words)


@commands.command("cancel", "/cancel KO")
async def cancel(call: Call) -> Card:
    """Cancel an open order."""
    orders = (await call.desk.snapshots.take(call.book.id, whole_book=False)).orders
    waiting = await proposals.with_status(call.desk.db.reader, call.book.id, ProposalStatus.WAITING)
    named = re.sub(r"\b(my|the|all|orders?|buy|stop|exits?)\b", "", call.words, flags=re.IGNORECASE).strip()
    if named.startswith("#"):
        orders, waiting = tuple(order for order in orders if order.client_id == named[1:]), []
    elif named:
        symbol = (await call.resolve(named)).symbol
        side = (
            Side.BUY
            if "buy" in call.words.lower()
            else Side.SELL
            if re.search("stop|exit", call.words.lower())
            else None
        )
        orders = tuple(order for order in orders if order.symbol == symbol)
        orders = tuple(o for group in grouped(orders).values() if side in (None, group[0].side) for o in group)
        waiting = [proposal for proposal in waiting if proposal.plan.symbol == symbol]
    if not orders and not waiting:
        raise BadInput("There is no such open order; see /orders." if named else "You have no open orders.")
    if named and not waiting and len(grouped(orders)) == 1:
        words = OrderWords(Terms(), named, None)
        return await _propose(call, Action.CANCEL, orders[0].instrument, words, orders[0].client_id)
    return Card("question", "Cancel which order?", buttons=cancel_buttons(orders, waiting))


@commands.command("edit", "/edit half · /edit stop 200", listed=False)
async def edit(call: Call) -> Card:
    """Change the newest pending card."""
    proposal, rest = await _pending_card(call)
    words = read_order(rest, proposal.plan.action is Action.PROTECT)
    if words.subject and proposal.plan.symbol not in (words.subject.upper(), known_symbol(words.subject)):
        raise BadInput(f"An edit changes the size, stop, target or limit; I cannot place “{words.subject[:40]}”.")
    if words.terms == Terms() and not words.reason:
        return edit_card(proposal)
    return await call.desk.presenter.proposal(
        await call.desk.proposals.edit(proposal, words.terms, words.reason, call.cause)
    )


@commands.command("reject", listed=False)
async def reject(call: Call) -> Card:
    """Reject the newest pending card."""
    proposal, _ = await _pending_card(call)
    await call.desk.approvals.reject(proposal)
    return closed_card(proposal, ProposalStatus.REJECTED)


@commands.command("halt", urgent=True)
async def halt(call: Call) -> Card:
    """Stop all new entries; stops stay in place."""
    withdrawn = await halts.halt(call.desk.db, call.desk.clock, call.person_id)
    lines = ["No entry can be sent until /resume, even after a restart. Your stops stay, and you can still sell."]
    try:
        books = await people.books_of(call.desk.db.reader, call.person_id)
        cancelled = sum([await call.desk.books.executors[book.id].cancel_entries() for book in books])
        if cancelled or withdrawn:
            lines.append(f"Unfilled entries cancelled: {cancelled}. Entry cards withdrawn: {withdrawn}.")
    except Unavailable:
        lines.append("⚠️ The broker did not answer, so unfilled entries may still be open. I keep trying; see /orders.")
    lines.append("Nothing was sold. Do you want to sell anything?")
    buttons = [[Button("Sell…", "/sell"), Button("Positions", "/positions"), Button("Resume", "/resume")]]
    return Card("notice", "Trading is halted", [Text(line) for line in lines], buttons, {"halted": True})


@commands.command("resume")
async def resume(call: Call) -> Card:
    """Allow entries again after a halt."""
    was_halted = await halts.resume(call.desk.db, call.desk.clock, call.person_id)
    text = "Entries are allowed again. What the halt cancelled stays cancelled." if was_halted else ""
    return Card(
        "notice", "Trading is resumed" if was_halted else "Trading was not halted", [Text(text)], data={"halted": False}
    )


async def _propose(
    call: Call, action: Action, instrument: Instrument, words: OrderWords, client_id: str | None = None
) -> Card:
    request = TradeRequest(action, instrument, words.terms, call.said, words.reason, client_id)
    proposal = await call.desk.proposals.propose(
        Asker(call.person_id, call.book.id, call.thread.id), request, call.cause
    )
    return await call.desk.presenter.proposal(proposal)


async def _pending_card(call: Call) -> tuple[Proposal, str]:
    """The card that the words start with, as `#12`, or else the thread's newest; and the other words."""
    if numbered := re.match(r"#(\d{1,15}) ?", call.words):
        proposal = await proposals.get(call.desk.db.reader, call.person_id, int(numbered[1]))
    else:
        proposal = await proposals.newest_pending(call.desk.db.reader, call.thread.id)
    if proposal is None:
        raise BadInput("No card is waiting for a decision.")
    if proposal.status is not ProposalStatus.PENDING:
        raise Closed(proposal.status)
    return proposal, call.words[numbered.end() if numbered else 0 :]


async def _ask_which_position(call: Call, question: str) -> Card:
    held = list((await call.desk.snapshots.take(call.book.id, whole_book=False)).positions)
    if not held:
        raise BadInput("You hold no positions.")
    return await call.ask_which(question, held)
