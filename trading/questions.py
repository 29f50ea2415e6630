"""What the sentinel tells or asks a person. Each button is a command that makes a card."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

from core.due_exits import DueExit
from core.exits import Exit, reaches
from core.findings import ladder_stop, offered_exits
from core.levels import side_of
from core.limits import STALE_AFTER
from core.mending import lapses_soon
from core.money import percent, plain, units
from core.options import as_quoted, quoted, underlying_symbol
from core.people import Book
from core.snapshot import Snapshot
from core.stakes import CLOSING_PAUSE, Stake
from core.wording import exits_text
from storage import stakes
from storage.db import Transaction
from trading.outcomes import announce

_MOST_BUTTONS = 12
_SLOW_TO_CLOSE = timedelta(minutes=10)


def stop_choices(snapshot: Snapshot, symbol: str) -> list[tuple[str, str]]:
    protection, command = snapshot.protection(symbol), f"/stoploss ${symbol}"
    instrument = snapshot.positions[symbol].instrument
    stop, target = map(percent, offered_exits(instrument))
    choices = [
        (f"Stop {stop} {side_of(-protection.direction)}", f"{command} {stop}"),
        (f"Stop {stop}, target {target}", f"{command} {stop} target {target}"),
    ]
    if present := next((each.stop for each in protection.exits), None):
        label = f"Stop at {quoted(instrument, present)}, like the rest"
        return [(label, f"{command} {plain(as_quoted(instrument, present))}"), *choices]
    return [*choices, ("No stop", f"{command} none")]


def why_restore(snapshot: Snapshot, symbol: str) -> str:
    own = snapshot.protection(symbol).own
    if any(lapses_soon(group, snapshot.now) for group in own):
        return "The broker was about to drop these exits for their age, so I renewed them."
    return "The exits at the broker did not match the position." if own else "The position had no exit at the broker."


async def offer_stops(tx: Transaction, snapshot: Snapshot, bare: Sequence[Stake]) -> None:
    """One notice for them all, and none again until a position has been protected and is bare once more."""
    if not bare:
        return
    book, first = snapshot.book, bare[0].symbol
    counts = [f"{units(snapshot.protection(each.symbol).unprotected)} {each.symbol}" for each in bare]
    if len(bare) == 1:
        title, text, buttons = f"{counts[0]} with no stop", "Nothing limits the loss.", [("Fix", f"/fix ${first}")]
    else:
        title, text = f"{len(bare)} positions with no stop", f"Nothing limits the loss on {', '.join(counts)}."
        buttons = [(f"Fix {each.symbol}", f"/fix ${each.symbol}") for each in bare[:_MOST_BUTTONS]]
    await announce(tx, book, f"unprotected:{book.id}:{first}:{snapshot.now}", title, text, buttons)
    for each in bare:
        if latest := await stakes.get(tx, book.id, each.symbol):
            await stakes.save(tx, book.id, replace(latest, told_unprotected=True))


async def ask_about_dropped(tx: Transaction, snapshot: Snapshot, stake: Stake) -> None:
    book, symbol, first = snapshot.book, stake.symbol, stake.dropped[0]
    levels = " ".join(
        f"{name} {plain(price)}" for name, price in (("stop", first.stop), ("target", first.target)) if price
    )
    again = "Put it back" if len(stake.dropped) == 1 else f"{levels.capitalize()} on all"
    left = exits_text(snapshot.exits(symbol), stake.instrument)
    unless = "" if snapshot.is_open(symbol) else " If a split is the cause, I restore them at the open, rescaled."
    await announce(
        tx,
        book,
        f"unprotected:{book.id}:{symbol}:dropped:{stake.dropped_at}",
        f"Your {symbol} exits were cancelled at the broker",
        f"It was not the desk that cancelled the {exits_text(stake.dropped, stake.instrument)}, "
        f"so I have not put anything back. What is left: {left}.{unless}",
        [(again, f"/stoploss ${symbol} {levels}"), ("Other choices", f"/fix ${symbol}")],
    )


async def offer_the_rung(tx: Transaction, snapshot: Snapshot, stake: Stake) -> None:
    """Where an order placed elsewhere stands in the ladder's way."""
    book, symbol, stop = snapshot.book, stake.symbol, ladder_stop(stake, snapshot)
    theirs = [Exit.of(group) for group in snapshot.protection(symbol).outside]
    if behind := [each for each in theirs if not (each.stop and reaches(each.stop, stop, stake.direction))]:
        await announce(
            tx,
            book,
            f"exits:{book.id}:{symbol}:rung:{snapshot.now}",
            f"{symbol} has reached a rung of your ladder",
            f"You placed the {exits_text(behind, stake.instrument)} elsewhere, so I have not moved it.",
            [
                (
                    f"Stop at {quoted(stake.instrument, stop)}",
                    f"/stoploss ${symbol} {plain(as_quoted(stake.instrument, stop))}",
                )
            ],
        )


async def ask_about_breach(
    tx: Transaction, snapshot: Snapshot, stake: Stake, due: DueExit, could_be_a_split: bool
) -> None:
    book, symbol = snapshot.book, stake.symbol
    held_back = "I cannot rule out a split just now" if could_be_a_split else "You opened this position elsewhere"
    await announce(
        tx,
        book,
        f"breach:{book.id}:{symbol}:{due.level}:{snapshot.sessions[symbol].day}",
        f"{symbol} is past your {due.role}. Close it?" if due.level else f"Close {symbol}?",
        f"{due.why} {held_back}, so nothing was sent.",
        [("Close it", f"/close ${symbol}"), *[("New stop", f"/stoploss ${symbol}")] * bool(due.level)],
    )


async def warn_of_stop(tx: Transaction, snapshot: Snapshot, stake: Stake, stop: Decimal) -> None:
    book, symbol, price = snapshot.book, stake.symbol, snapshot.quotes[stake.symbol].price
    at, stopped_at = (quoted(stake.instrument, each) for each in (price, stop))
    await announce(
        tx,
        book,
        f"near:{book.id}:{symbol}:{snapshot.now}",
        f"{symbol} is near your stop",
        f"It is at {at}, {percent(abs(stop / price - 1))} from the stop of {stopped_at}, which stays.",
        [("Chart", f"/chart ${underlying_symbol(stake.instrument)}"), ("Close it", f"/close ${symbol}")],
    )


async def tell_of_watched_change(tx: Transaction, snapshot: Snapshot, stake: Stake, why: str) -> None:
    book, text = snapshot.book, f"{why} The desk now watches the {exits_text(stake.exits, stake.instrument)}."
    await announce(tx, book, f"exits:{book.id}:{stake.symbol}:{snapshot.now}", f"New exits for {stake.symbol}", text)


async def tell_of_blindness(tx: Transaction, snapshot: Snapshot, stake: Stake) -> None:
    """Once a session, and only where a stop rests on the desk and the day's first price is overdue."""
    book, symbol, session = snapshot.book, stake.symbol, snapshot.sessions[stake.symbol]
    stops = [each for each in snapshot.protection(symbol).watched if each.stop]
    if stops and not snapshot.fresh_quote(symbol) and snapshot.now - session.opens > STALE_AFTER:
        watched = exits_text(stops, stake.instrument)
        text = f"I have no fresh price, so the {watched} cannot work until one comes. Nothing was sent."
        await announce(
            tx, book, f"unprotected:{book.id}:{symbol}:blind:{session.day}", f"I cannot watch your {symbol} stop", text
        )


async def tell_of_slow_closing(tx: Transaction, snapshot: Snapshot, stake: Stake) -> None:
    book, symbol = snapshot.book, stake.symbol
    if stake.closing and snapshot.is_open(symbol) and snapshot.now - stake.closing.since >= _SLOW_TO_CLOSE:
        text = (
            "I keep trying until the close, and give up no more than half of its middle price. "
            "To take less, cancel the order and name a limit."
        )
        key = f"unprotected:{book.id}:{symbol}:slow:{stake.closing.since}"
        await announce(
            tx, book, key, f"The order to close {stake.instrument.label} has not filled", text, [("Orders", "/orders")]
        )


async def tell_of_cancelled_closing(tx: Transaction, book: Book, stake: Stake, now: datetime) -> None:
    await announce(
        tx,
        book,
        f"unprotected:{book.id}:{stake.symbol}:cancelled:{now}",
        f"The order to close {stake.instrument.label} was cancelled at the broker",
        "It was not the desk that cancelled it, so I have not sent it again. Its exits and the expiry guard wait "
        f"{CLOSING_PAUSE.seconds // 60} minutes, and then close it if they still call for it.",
        [("Close it", f"/close ${stake.symbol}"), ("Positions", "/positions")],
    )


async def tell_of_unfinished_closing(tx: Transaction, snapshot: Snapshot, stake: Stake) -> None:
    assert stake.closing is not None
    book, symbol = snapshot.book, stake.symbol
    await announce(
        tx,
        book,
        f"unprotected:{book.id}:{symbol}:unfilled:{stake.closing.since}",
        f"You still hold {units(stake.size)} {stake.instrument.label}",
        "The order to close it had not filled by the end of its session. Its exits are checked again at the open.",
        [("Close it", f"/close ${symbol}"), ("Positions", "/positions")],
    )
