"""Changes to a tracked book's holdings: by a file, by hand, or by a split."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from hashlib import sha256

from core.clock import Clock
from core.errors import BadInput
from core.holdings import Holding
from core.instruments import US_CALENDAR, AssetKind, Instrument
from core.language import speaking, tr
from core.limits import MAX_HOLDINGS, UPLOAD_LIFETIME
from core.market import CorporateAction, MarketData
from core.money import units
from core.people import Book
from core.stakes import Split
from core.wording import ratio_text
from market import calendar
from storage import audit, holdings, people, uploads
from storage.db import Database, Sql, Transaction
from trading import outcomes
from trading.imports.results import Found, Reading, Skipped
from trading.snapshots import known

# A source can list a split some time after it took effect.
_LOOK_EVERY = timedelta(hours=1)
_A_BATCH = 24


class TrackedBooks:
    def __init__(self, db: Database, market: MarketData, clock: Clock) -> None:
        self._db, self._market, self._clock = db, market, clock
        # One file at a time, since each takes a core.
        self.reading = asyncio.Lock()

    async def identify(self, reading: Reading) -> tuple[list[Holding], list[Skipped]]:
        """With names and prices, as far as the source gives them in good time. `tend` asks again for the rest."""
        bare = [unlisted(each.symbol) for each in reading.holdings]
        named, now = await known(self._look_up, bare), self._clock.now()
        quotes = await known(self._market.quote, named.values())
        held, skipped = [], list(reading.skipped)
        for found, stand_in in zip(reading.holdings, bare, strict=True):
            instrument = named.get(found.symbol, stand_in)
            if why := why_not_held(instrument):
                skipped += [Skipped(row, why) for row in found.rows]
                continue
            holding = Holding(instrument, found.quantity, found.cost, now, found.price, is_listed=found.symbol in named)
            held.append(holding.priced(quotes[found.symbol].price) if found.symbol in quotes else holding)
        return held, sorted(skipped, key=lambda each: each.row)

    async def replace_all(self, tx: Transaction, book: Book, held: Sequence[Holding], digest: str) -> None:
        """What was added by hand stays, unless the file has it too."""
        before = await holdings.of_book(tx, book.id)
        for symbol in dropped_by(held, before):
            await holdings.remove(tx, book.id, symbol)
        for each in held:
            first = before[each.symbol].first_price if each.symbol in before else None
            await holdings.save(tx, book.id, replace(each, first_price=first or each.first_price))
        await _require_room(tx, book)
        await holdings.set_digest(tx, book.id, digest)
        stated = [{"symbol": each.symbol, "quantity": each.quantity, "cost": each.cost} for each in held]
        await audit.append(tx, self._clock.now(), book.person_id, "imported", book_id=book.id, holdings=stated)

    async def new_holding(self, instrument: Instrument, quantity: Decimal, cost: Decimal | None) -> Holding:
        if why := why_not_held(instrument):
            raise BadInput(tr("{reason}, so nothing was added.", reason=why))
        holding = Holding(instrument, quantity, cost, self._clock.now(), by_hand=True)
        quote = (await known(self._market.quote, [instrument])).get(instrument.symbol)
        return holding.priced(quote.price) if quote else holding

    async def add(self, tx: Transaction, book: Book, more: Holding) -> Holding:
        before = await holdings.get(tx, book.id, more.symbol)
        if before and before.quantity * more.quantity < 0:
            raise BadInput(tr("You hold {symbol} on the other side; use /import remove first.", symbol=more.symbol))
        if before and before.cost and not more.cost:
            raise BadInput(
                tr(
                    "With no cost, this would make the cost of all your {symbol} unknown. Name it, as in “at 60”.",
                    symbol=more.symbol,
                )
            )
        after = before.with_more(more) if before else more
        await self._record(tx, book, after)
        await _require_room(tx, book)
        return after

    async def remove(self, book: Book, symbol: str, quantity: Decimal | None) -> tuple[Holding, Holding]:
        """All of it, given no quantity. Gives it as it was and as it is."""
        async with self._db.transaction() as tx:
            if (before := await holdings.get(tx, book.id, symbol)) is None:
                raise BadInput(tr("You hold no {symbol}.", symbol=symbol))
            size = abs(before.quantity)
            if quantity and quantity > size:
                raise BadInput(tr("You hold only {quantity} {symbol}.", quantity=units(size), symbol=symbol))
            after = replace(before, quantity=(size - (quantity or size)).copy_sign(before.quantity))
            await self._record(tx, book, after)
        return before, after

    async def tend(self) -> None:
        """Applies splits, keeps a last price for an outage, and forgets old files."""
        now = self._clock.now()
        if await uploads.any_before(self._db.reader, now - UPLOAD_LIFETIME):
            async with self._db.transaction() as tx:
                await uploads.forget_before(tx, now - UPLOAD_LIFETIME)
        for book in (each for each in await people.all_books(self._db.reader) if each.is_tracked):
            due = [each for each in (await holdings.of_book(self._db.reader, book.id)).values() if _is_due(each, now)]
            with speaking(await people.language_of(self._db.reader, book.person_id)):
                for start in range(0, len(due), _A_BATCH):
                    await self._check(book, {each.symbol: each for each in due[start : start + _A_BATCH]})

    async def _check(self, book: Book, due: Mapping[str, Holding]) -> None:
        async def actions_of(instrument: Instrument) -> Sequence[CorporateAction]:
            held = due[instrument.symbol]
            since = held.last_split.at if held.last_split else held.since
            return await self._market.actions(instrument, since) if instrument.can_split else ()

        named = {symbol: each.instrument for symbol, each in due.items() if each.is_listed}
        found = await known(self._look_up, [each.instrument for each in due.values() if not each.is_listed])
        named |= {symbol: each for symbol, each in found.items() if not why_not_held(each)}
        actions, quotes = await known(actions_of, named.values()), await known(self._market.quote, named.values())
        async with self._db.transaction() as tx:
            # A listed one whose splits are unknown waits, since its new price may not be that of its old shares.
            for symbol in (each for each in due if each in actions or each not in named):
                if held := await holdings.get(tx, book.id, symbol):
                    for action in (each for each in actions.get(symbol, ()) if each.kind == "split"):
                        held = await self._split(tx, book, held, Split(action.value, action.effective))
                    held = replace(held, instrument=named[symbol], is_listed=True) if symbol in named else held
                    held = held.priced(quotes[symbol].price) if symbol in quotes else held
                    await holdings.save(tx, book.id, replace(held, checked_at=self._clock.now()))

    async def _split(self, tx: Transaction, book: Book, held: Holding, split: Split) -> Holding:
        after = held.after_split(split)
        if after != held:
            now = self._clock.now()
            await audit.append(tx, now, book.person_id, "rescaled", book_id=book.id, split=split, holding=after)
            title = tr("{symbol} split {ratio}", symbol=held.symbol, ratio=ratio_text(split.ratio))
            text = tr("That is no gain or loss. I now count {quantity} shares.", quantity=units(abs(after.quantity)))
            await outcomes.announce(tx, book, f"split:{book.id}:{held.symbol}:{split.at}", title, text)
        return after

    async def _look_up(self, bare: Instrument) -> Instrument | None:
        found = await self._market.lookup(bare.symbol)
        return found if found.symbol == bare.symbol else None

    async def _record(self, tx: Transaction, book: Book, after: Holding) -> None:
        await holdings.save(tx, book.id, after)
        stated = {"symbol": after.symbol, "quantity": after.quantity, "cost": after.cost}
        await audit.append(tx, self._clock.now(), book.person_id, "holding_changed", book_id=book.id, **stated)


def unlisted(symbol: str) -> Instrument:
    """Its name in the file is not kept, since names reach the model."""
    return Instrument(symbol, symbol, AssetKind.REFERENCE)


def why_not_held(instrument: Instrument) -> str | None:
    if instrument.currency != "USD":
        return tr("It is in {currency}, and a book counts in US dollars", currency=instrument.currency)
    if (
        instrument.kind in (AssetKind.OPTION, AssetKind.PERPETUAL)
        or not instrument.symbol.replace("-", "").replace(".", "").isalnum()
    ):
        return tr("Only shares, funds and coins are tracked")
    return None


def dropped_by(held: Sequence[Holding], before: Mapping[str, Holding]) -> list[str]:
    stated = {each.symbol for each in held}
    return [symbol for symbol, each in before.items() if symbol not in stated and not each.by_hand]


def digest_of(stated: Collection[Found | Holding]) -> str:
    """The same for the same holdings, however their file was saved."""
    return sha256(
        repr(sorted((e.symbol, units(e.quantity), e.cost and units(e.cost)) for e in stated)).encode()
    ).hexdigest()


async def state_of(sql: Sql, book: Book | None) -> str:
    """It changes whenever the book's holdings do."""
    return f"{book.id}:{digest_of((await holdings.of_book(sql, book.id)).values())}" if book else ""


def _is_due(holding: Holding, now: datetime) -> bool:
    session = calendar.session_at(US_CALENDAR, now)
    return not holding.checked_at or holding.checked_at < max(session.opens, min(now - _LOOK_EVERY, session.closes))


async def _require_room(tx: Transaction, book: Book) -> None:
    if len(await holdings.of_book(tx, book.id)) > MAX_HOLDINGS:
        raise BadInput(tr("A tracked book holds {limit} symbols at most.", limit=MAX_HOLDINGS))
