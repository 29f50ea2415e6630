"""What the sentinel tells or asks a person. Each button is a command that makes a card."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

from core.due_exits import DueExit
from core.exits import Exit, reaches
from core.language import listed, tr, tr_context, tr_later
from core.levels import by_side
from core.limits import STALE_AFTER
from core.mending import lapses_soon
from core.money import percent, plain
from core.naming import counted, label_of, term_name
from core.options import as_quoted, quoted, underlying_symbol
from core.people import Book
from core.sentinel_rules import ladder_stop, offered_exits
from core.snapshot import Snapshot
from core.stakes import CLOSING_PAUSE, Stake
from core.wording import exits_text
from storage import stakes
from storage.db import Transaction
from trading.outcomes import announce

_MOST_BUTTONS = 12
_JUST_FILLED = timedelta(minutes=2)
_SLOW_TO_CLOSE = timedelta(minutes=10)


def stop_choices(snapshot: Snapshot, symbol: str) -> list[tuple[str, str]]:
    protection, command = snapshot.protection(symbol), f"/stoploss ${symbol}"
    instrument = snapshot.positions[symbol].instrument
    stop, target = map(percent, offered_exits(instrument))
    choices = [
        (
            by_side(-protection.direction, tr("Stop {stop} below", stop=stop), tr("Stop {stop} above", stop=stop)),
            f"{command} {stop}",
        ),
        (
            tr("Stop {stop}, target {target}", stop=stop, target=target),
            f"{command} {stop} target {target}",
        ),
    ]
    if present := next((each.stop for each in protection.exits), None):
        label = tr("Stop at {price}, like the rest", price=quoted(instrument, present))
        return [(label, f"{command} {plain(as_quoted(instrument, present))}"), *choices]
    return [*choices, (tr("No stop"), f"{command} none")]


def why_restore(snapshot: Snapshot, symbol: str) -> str:
    own = snapshot.protection(symbol).own
    if any(lapses_soon(group, snapshot.now) for group in own):
        return tr("The broker was about to drop these exits for their age, so I renewed them.")
    entries = (each.fill for each in snapshot.session_fills if each.symbol == symbol and each.is_entry)
    is_new = any(fill and snapshot.now - fill.at < _JUST_FILLED for fill in entries)
    if is_new and not snapshot.dealings[symbol].links_orders:
        return tr("This broker takes a stop only once the entry has filled.")
    return (
        tr("The exits at the broker did not match the position.")
        if own
        else tr("The position had no exit at the broker.")
    )


async def offer_stops(tx: Transaction, snapshot: Snapshot, bare: Sequence[Stake]) -> None:
    """One notice for them all, and none again until a position has been protected and is bare once more."""
    if not bare:
        return
    book, first = snapshot.book, bare[0].symbol
    counts = [counted(each.instrument, snapshot.protection(each.symbol).unprotected, by_symbol=True) for each in bare]
    if len(bare) == 1:
        title, text = tr("{holding} with no stop", holding=counts[0]), tr("Nothing limits the loss.")
        buttons = [(tr_context("a missing stop", "Fix"), f"/fix ${first}")]
    else:
        title = tr("{count} positions with no stop", count=len(bare))
        text = tr("Nothing limits the loss on {holdings}.", holdings=listed(counts))
        buttons = [(tr("Fix {symbol}", symbol=each.symbol), f"/fix ${each.symbol}") for each in bare[:_MOST_BUTTONS]]
    await announce(tx, book, f"unprotected:{book.id}:{first}:{snapshot.now}", title, text, buttons)
    for each in bare:
        if latest := await stakes.get(tx, book.id, each.symbol):
            await stakes.save(tx, book.id, replace(latest, told_unprotected=True))


async def ask_about_dropped(tx: Transaction, snapshot: Snapshot, stake: Stake) -> None:
    book, symbol, first = snapshot.book, stake.symbol, stake.dropped[0]
    named = {name: plain(price) for name, price in (("stop", first.stop), ("target", first.target)) if price}
    levels = " ".join(f"{name} {price}" for name, price in named.items())
    shown = " ".join(f"{term_name(name)} {price}" for name, price in named.items())
    again = tr("Put it back") if len(stake.dropped) == 1 else tr("{levels} on all", levels=shown.capitalize())
    left = exits_text(snapshot.exits(symbol), stake.instrument)
    unless = (
        "" if snapshot.is_open(symbol) else " " + tr("If a split is the cause, I restore them at the open, rescaled.")
    )
    what_happened = (
        tr_later("The {exits} ended after the backup, so I have not put anything back. What is left: {left}.")
        if stake.from_a_backup
        else tr_later(
            "It was not the desk that cancelled the {exits}, so I have not put anything back. What is left: {left}."
        )
    )
    await announce(
        tx,
        book,
        f"unprotected:{book.id}:{symbol}:dropped:{stake.dropped_at}",
        tr("Your {symbol} exits were cancelled at the broker", symbol=symbol),
        tr(what_happened, exits=exits_text(stake.dropped, stake.instrument), left=left) + unless,
        [(again, f"/stoploss ${symbol} {levels}"), (tr("Other choices"), f"/fix ${symbol}")],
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
            tr("{symbol} has reached a rung of your ladder", symbol=symbol),
            tr("You placed the {exits} elsewhere, so I have not moved it.", exits=exits_text(behind, stake.instrument)),
            [
                (
                    tr("Stop at {price}", price=quoted(stake.instrument, stop)),
                    f"/stoploss ${symbol} {plain(as_quoted(stake.instrument, stop))}",
                )
            ],
        )


async def ask_about_breach(
    tx: Transaction, snapshot: Snapshot, stake: Stake, due: DueExit, could_be_a_split: bool
) -> None:
    book, symbol = snapshot.book, stake.symbol
    held_back = tr("You opened this position elsewhere, so nothing was sent.")
    if stake.from_a_backup:
        held_back = tr("That level is from the restored backup, and may be out of date, so nothing was sent.")
    if could_be_a_split:
        held_back = tr("I cannot rule out a split just now, so nothing was sent.")
    await announce(
        tx,
        book,
        f"breach:{book.id}:{symbol}:{due.level}:{snapshot.sessions[symbol].day}",
        tr("{symbol} is past your {term}. Close it?", symbol=symbol, term=term_name(due.role))
        if due.level
        else tr("Close {symbol}?", symbol=symbol),
        f"{due.why} {held_back}",
        [(tr("Close it"), f"/close ${symbol}"), *[(tr("New stop"), f"/stoploss ${symbol}")] * bool(due.level)],
    )


async def warn_of_stop(tx: Transaction, snapshot: Snapshot, stake: Stake, stop: Decimal) -> None:
    book, symbol, price = snapshot.book, stake.symbol, snapshot.quotes[stake.symbol].price
    at, stopped_at = (quoted(stake.instrument, each) for each in (price, stop))
    await announce(
        tx,
        book,
        f"near:{book.id}:{symbol}:{snapshot.now}",
        tr("{symbol} is near your stop", symbol=symbol),
        tr(
            "It is at {at}, {away} from the stop of {stopped_at}, which stays.",
            at=at,
            away=percent(abs(stop / price - 1)),
            stopped_at=stopped_at,
        ),
        [(tr("Chart"), f"/chart ${underlying_symbol(stake.instrument)}"), (tr("Close it"), f"/close ${symbol}")],
    )


async def tell_of_watched_change(tx: Transaction, snapshot: Snapshot, stake: Stake, why: str) -> None:
    book = snapshot.book
    text = tr("{why} The desk now watches the {exits}.", why=why, exits=exits_text(stake.exits, stake.instrument))
    await announce(
        tx,
        book,
        f"exits:{book.id}:{stake.symbol}:{snapshot.now}",
        tr("New exits for {symbol}", symbol=stake.symbol),
        text,
    )


async def tell_of_blindness(tx: Transaction, snapshot: Snapshot, stake: Stake) -> None:
    """Once a session, and only where a stop rests on the desk and the day's first price is overdue."""
    book, symbol, session = snapshot.book, stake.symbol, snapshot.sessions[stake.symbol]
    stops = [each for each in snapshot.protection(symbol).watched if each.stop]
    if stops and not snapshot.fresh_quote(symbol) and snapshot.now - session.opens > STALE_AFTER:
        watched = exits_text(stops, stake.instrument)
        text = tr(
            "I have no fresh price, so the {watched} cannot work until one comes. Nothing was sent.", watched=watched
        )
        await announce(
            tx,
            book,
            f"unprotected:{book.id}:{symbol}:blind:{session.day}",
            tr("I cannot watch your {symbol} stop", symbol=symbol),
            text,
        )


async def tell_of_slow_closing(tx: Transaction, snapshot: Snapshot, stake: Stake) -> None:
    book, symbol = snapshot.book, stake.symbol
    if stake.closing and snapshot.is_open(symbol) and snapshot.now - stake.closing.since >= _SLOW_TO_CLOSE:
        text = tr(
            "I keep trying until the close, and give up no more than half of its middle price. To take less, cancel "
            "the order and name a limit."
        )
        key = f"unprotected:{book.id}:{symbol}:slow:{stake.closing.since}"
        await announce(
            tx,
            book,
            key,
            tr("The order to close {name} has not filled", name=label_of(stake.instrument)),
            text,
            [(tr("Orders"), "/orders")],
        )


async def tell_of_cancelled_closing(tx: Transaction, book: Book, stake: Stake, now: datetime) -> None:
    await announce(
        tx,
        book,
        f"unprotected:{book.id}:{stake.symbol}:cancelled:{now}",
        tr("The order to close {name} was cancelled at the broker", name=label_of(stake.instrument)),
        tr(
            "It was not the desk that cancelled it, so I have not sent it again. Its exits and the expiry guard wait "
            "{minutes} minutes, and then close it if they still call for it.",
            minutes=CLOSING_PAUSE.seconds // 60,
        ),
        [(tr("Close it"), f"/close ${stake.symbol}"), (tr("Positions"), "/positions")],
    )


async def tell_of_unfinished_closing(tx: Transaction, snapshot: Snapshot, stake: Stake) -> None:
    assert stake.closing is not None
    book, symbol = snapshot.book, stake.symbol
    await announce(
        tx,
        book,
        f"unprotected:{book.id}:{symbol}:unfilled:{stake.closing.since}",
        tr("You still hold {holdings}", holdings=counted(stake.instrument, stake.size)),
        tr("The order to close it had not filled by the end of its session. Its exits are checked again at the open."),
        [(tr("Close it"), f"/close ${symbol}"), (tr("Positions"), "/positions")],
    )
