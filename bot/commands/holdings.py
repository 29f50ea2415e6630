"""Which tracked book is meant, and adding and removing its holdings by hand."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import count

from bot.cards import Card
from bot.cards.imports import changed_card, holding_line
from bot.commands.declare import Call
from core.errors import BadInput
from core.language import tr
from core.limits import MAX_BOOKS
from core.people import Book
from market.cells import number_in
from storage import holdings, people
from trading.imports.tables import LARGEST, SMALLEST

_DEFAULT_NAME = "portfolio"
_FIGURE = r"[0-9.][0-9,.]{0,20}"
_UNITS = r"(?: ?股 ?| (?:(?:shares?|units?) )?(?:of )?)"
_COST = re.compile(
    rf"(?i)(?: (?:(at|cost)|(for|total)) | ?(?:(@|成本价?)|(总成本)) ?)\$?({_FIGURE})(?: each| a share)?$"
)
_SIZED = (
    re.compile(rf"(?i)(?P<quantity>-?{_FIGURE}){_UNITS}(?P<name>.+)"),
    re.compile(rf"(?i)(?P<name>.+?) (?P<quantity>-?{_FIGURE})(?: shares?| ?股)?"),
)


def target_among(books: Sequence[Book], name: str = "") -> tuple[Book | None, str]:
    """The one named, or else the first that is tracked; None if it must be made. With its name."""
    book = next((each for each in books if (each.name == name if name else each.is_tracked)), None)
    if book and not book.is_tracked:
        raise BadInput(tr("“{name}” is a book that trades; give the tracked one another name.", name=name))
    if book is None and len(books) >= MAX_BOOKS:
        raise BadInput(tr("You can have {most} books at most; close one first.", most=MAX_BOOKS))
    return book, book.name if book else name or free_name(books)


def free_name(books: Sequence[Book]) -> str:
    names = (f"{_DEFAULT_NAME}-{number}" if number > 1 else _DEFAULT_NAME for number in count(1))
    return next(name for name in names if all(book.name != name for book in books))


async def add(call: Call, words: str) -> Card:
    desk, paid = call.desk, _COST.search(words)
    quantity, name = _quantity_and_name(words[: paid.start()] if paid else words)
    cost = _figure(paid[5]) if paid else None
    if not quantity or (paid and not cost):
        raise BadInput(
            tr("Give a quantity, a symbol and what you paid: /import add 10 KO at 60, or /import add 10 KO for 600.")
        )
    cost = cost / abs(quantity) if cost and paid and (paid[2] or paid[4]) else cost
    more = await desk.tracked.new_holding(await call.resolve(name), quantity, cost)
    async with desk.db.transaction() as tx:
        existing, book_name = target_among(await _books(call))
        book = existing or await desk.books.track(tx, call.person_id, book_name)
        after = await desk.tracked.add(tx, book, more)
        await people.activate(tx, book)
    desk.books.serve(book)
    text = tr("“{name}” now has {holding}.", name=book.name, holding=holding_line(after))
    if book.id != call.book.id:
        text += " " + tr("It is now your active book; /account switches back.")
    return changed_card(tr("Added {holding}", holding=holding_line(more)), text, [after], book.id)


async def remove(call: Call, words: str) -> Card:
    book = next((each for each in await _books(call) if each.is_tracked), None)
    if book is None:
        raise BadInput(tr("You have no tracked book yet; /import makes one."))
    quantity, name = _quantity_and_name(re.sub(r"(?i)^all (?:of )?(?:my )?", "", words))
    if not name or (quantity is not None and quantity <= 0):
        raise BadInput(tr("Name what to remove: /import remove KO, or /import remove 5 KO."))
    # A holding that the data source does not know must still be removable.
    symbol = name.upper().removeprefix("$")
    if not await holdings.get(call.desk.db.reader, book.id, symbol):
        symbol = (await call.desk.snapshots.resolve(book, name)).symbol
    before, after = await call.desk.tracked.remove(book, symbol, quantity)
    text = tr("It had {holding}. No order was sent.", holding=holding_line(before))
    if after.quantity:
        title = tr("“{name}” now has {holding}", name=book.name, holding=holding_line(after))
    else:
        title = tr("Removed {symbol} from “{name}”", symbol=symbol, name=book.name)
    return changed_card(title, text, [after], book.id)


VERBS = {"add": add, "添加": add, "remove": remove, "delete": remove, "删除": remove, "移除": remove}


async def _books(call: Call) -> list[Book]:
    return await people.books_of(call.desk.db.reader, call.person_id)


def _quantity_and_name(words: str) -> tuple[Decimal | None, str]:
    """Zero for a quantity that cannot be read."""
    found = next(filter(None, (each.fullmatch(words[:200]) for each in _SIZED)), None)
    return (_figure(found["quantity"]) or Decimal(0), found["name"]) if found else (None, words)


def _figure(typed: str) -> Decimal | None:
    number = number_in(typed, decimal_comma=False)
    return number if number and SMALLEST <= abs(number) < LARGEST else None
