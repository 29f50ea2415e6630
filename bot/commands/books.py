"""A person's books."""

import re
from dataclasses import replace
from decimal import Decimal

from bot.cards import LIVE, Button, Card, Item, Text
from bot.commands.declare import Call, Subject
from bot.setting_forms import REAL_BROKERS
from core.errors import BadInput, DeskError
from core.language import tr, tr_context, tr_later
from core.limits import MAX_BOOKS, MAX_ORDER_DOLLARS
from core.money import dollars, plain, to_cents
from core.order_words import read_size
from core.people import Book
from core.requests import SizeKind
from storage import paper, people

commands = Subject("Books and data")

_NAME = r"[^\W\d][\w-]{0,19}"
_SYNONYMS = {"add": "new", "create": "new", "switch": "use", "delete": "close", "remove": "close", "show": "list"}
_AT_BROKERS = [name + ending for name in REAL_BROKERS for ending in ("", "-live")]
# No book may be called one of these.
_RESERVED = ("new", "use", "reset", "close", "confirm", "list", *_AT_BROKERS, *_SYNONYMS)
_EQUITY, _ESTIMATED = tr_later("equity {equity}"), tr_later("equity {equity} at last known prices")


@commands.command("account", "/account new swing $25k · /account swing · /account reset · /account close swing")
async def account(call: Call) -> Card:
    """Switch between your books, or add or reset a paper one."""
    books = await people.books_of(call.desk.db.reader, call.person_id)
    verb, _, rest = call.words.lower().partition(" ")
    verb = _SYNONYMS.get(verb, verb)
    if verb == "new":
        await _new(call, books, rest)
    elif verb in ("reset", "close", "confirm"):
        if question := await _end(call, books, verb, rest):
            return question
    elif verb and verb != "list" and (rest or verb != "use"):
        async with call.desk.db.transaction() as tx:
            await people.activate(tx, _named(books, rest if verb == "use" else call.words))
    return await _listing(call)


async def _listing(call: Call) -> Card:
    active, *others = books = await people.books_of(call.desk.db.reader, call.person_id)
    equities: dict[str, Decimal | None] = {}
    blocks = []
    for book in books:
        try:
            snapshot = await call.desk.snapshots.take(book.id)
            equities[book.name] = to_cents(snapshot.equity)
            state = tr(_ESTIMATED if snapshot.unpriced else _EQUITY, equity=dollars(snapshot.equity))
        except DeskError as error:
            equities[book.name], state = None, f"⚠️ {error}"
        kind = tr(LIVE) if book.live else tr("Paper") if book.broker == "paper" else book.label
        blocks.append(
            Item(tr("{name} (active)", name=book.name) if book.id == active.id else book.name, [f"{kind} · {state}"])
        )
    return Card(
        "account",
        tr("Tracking: {name}", name=active.name) if active.is_tracked else tr("Trading in: {name}", name=active.name),
        [*blocks, Text(tr("Add one with /account new and a name. Stops work in every book."), "quiet")],
        [
            [Button(tr("Use {name}", name=book.name), f"/account use {book.name}", in_place=True) for book in others],
            [Button(tr("Reset {name}", name=active.name), f"/account reset {active.name}")]
            if active.broker == "paper"
            else [],
        ],
        {"active": active.name, "books": [{"name": name, "equity": equity} for name, equity in equities.items()]},
        about=(),
    )


async def _new(call: Call, books: list[Book], words: str) -> None:
    name, cash = _name_and_cash(words)
    if not is_a_name(name) or any(book.name == name for book in books):
        raise BadInput(tr("Give the book a new one-word name, such as /account new swing $25k."))
    if len(books) >= MAX_BOOKS:
        raise BadInput(tr("You can have {most} books at most; close one first.", most=MAX_BOOKS))
    opening = _cash(call, cash)
    async with call.desk.db.transaction() as tx:
        book = await call.desk.books.create(tx, call.person_id, name, opening)
    call.desk.books.serve(book)


async def _end(call: Call, books: list[Book], verb: str, words: str) -> Card | None:
    """Asks first. The button names the book by its id, so that an old one cannot wipe its successor."""
    if verb == "confirm":
        found = re.fullmatch(r"(\d{1,15})(?: (\S+))?", words)
        book = next((each for each in books if found and each.id == int(found[1])), None)
        if not found or not book or (not found[2] and len(books) == 1 and not book.is_at_a_broker):
            raise BadInput(tr("That book has already been reset or closed, or it is your only one."))
        _require_closable(call, book)
        await call.desk.books.close(book, _cash(call, found[2]) if found[2] else None)
        return None
    name, cash = _name_and_cash(words)
    book = _named(books, name) if name else books[0]
    _require_closable(call, book)
    if book.is_tracked and len(books) == 1:
        raise BadInput(tr("That is your only book; add another first, such as /account new paper."))
    if verb == "close" and len(books) == 1 and book.broker == "paper":
        raise BadInput(tr("That is your only book; reset it instead."))
    opening = None
    if verb == "reset" and book.broker == "paper":
        opening = _cash(call, cash) if cash else await paper.opening_cash(call.desk.db.reader, book.id)
    question = (
        tr("Reset {name} to {cash}?", name=book.name, cash=dollars(opening))
        if opening
        else tr_context("a book", "Close {name}?", name=book.name)
    )
    confirm = Button(
        tr("Yes, reset") if verb == "reset" else tr("Yes, close"),
        f"/account confirm {book.id} {plain(opening) if opening else ''}".strip(),
        "danger",
    )
    lost = tr("Its positions, orders and cards go.")
    if book.is_at_a_broker:
        lost = tr(
            "The desk stops watching that account, whose positions and orders stay at the broker. A new book "
            "takes the present keys."
        )
    text = Text(tr("{lost} Its history stays in /export.", lost=lost))
    return Card(
        "question",
        question,
        [text],
        [[replace(confirm, in_place=True), Button(tr("Keep it"), "/account", in_place=True)]],
    )


def is_a_name(name: str) -> bool:
    return re.fullmatch(_NAME, name) is not None and name not in _RESERVED


def _require_closable(call: Call, book: Book) -> None:
    """Starting afresh would forget a real account's exits and get round its cooling period."""
    if book.is_at_a_broker and book.id not in call.desk.books.wrong_keys:
        raise BadInput(
            tr(
                "{name} is an account at a broker, so it cannot be reset here. To stop using it, take it out of "
                "BROKER_SERVICE.",
                name=book.name,
            )
        )


def _name_and_cash(words: str) -> tuple[str, str]:
    """`my ira $25k` is a book called my-ira."""
    name, *cash = re.split(r"(?:^| )(?:with |to )?(?=[$\d-])", words, maxsplit=1)
    return "-".join(name.split()), "".join(cash)


def _named(books: list[Book], name: str) -> Book:
    book = next((each for each in books if each.name == "-".join(name.lower().removeprefix("to ").split())), None)
    if book is None:
        raise BadInput(tr("You have no book called “{name}”; /account lists yours.", name=name[:40]))
    return book


def _cash(call: Call, words: str) -> Decimal:
    if not words:
        return call.desk.books.opening_cash
    size = read_size(f"${words.removeprefix('$')}")
    if size.kind is not SizeKind.DOLLARS or not 1 <= size.amount <= MAX_ORDER_DOLLARS:
        raise BadInput(tr("A paper book starts with from $1 to {most}.", most=dollars(MAX_ORDER_DOLLARS)))
    return to_cents(size.amount)
