"""Brings the desk's ledger and stakes into line with the broker, which is the truth."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

from core.broker import Broker, Position
from core.clock import Clock
from core.instruments import Instrument
from core.language import tr
from core.market import MarketData
from core.money import ZERO, units
from core.naming import label_of
from core.options import Option
from core.orders import Order, OrderStatus
from core.people import Book
from core.plans import ProposalStatus
from core.stakes import Split, Stake
from storage import audit, orders, passes, people, proposals, stakes
from storage.db import Database, Transaction
from trading import outcomes
from trading.sending import Sender
from trading.snapshots import known
from trading.splits import Splits

# The broker's clock is not ours, and it can show an order late.
_OVERLAP = timedelta(minutes=5)


class Reconciler:
    def __init__(
        self, db: Database, book: Book, broker: Broker, market: MarketData, clock: Clock, sender: Sender, splits: Splits
    ) -> None:
        self._db, self._book, self._broker, self._market = db, book, broker, market
        self._clock, self._sender, self._splits = clock, sender, splits
        # By symbol: the two quantities that disagree, and since when.
        self._differences: dict[str, tuple[tuple[Decimal, Decimal], datetime]] = {}

    async def run(self) -> None:
        """Raises `Unavailable`. Orders placed elsewhere are tracked, and never altered."""
        began, seen_through = self._clock.now(), await people.seen_through(self._db.reader, self._book.id)
        await self._read_orders((seen_through or began) - _OVERLAP)
        await self._read_positions(at_once=seen_through is None)
        if seen_through is None or began - seen_through > _OVERLAP:
            async with self._db.transaction() as tx:
                await people.set_seen_through(tx, self._book.id, began)
        if not self._broker.capabilities.tends_orders:
            for tracked in await orders.still_open(self._db.reader, self._book.id):
                order = tracked.order
                if (
                    order.status is OrderStatus.WORKING
                    and order.expires_at
                    and order.expires_at <= began
                    and not order.changing
                ):
                    await self._sender.cancel(order)

    async def _read_orders(self, since: datetime) -> None:
        ledger = {each.order.client_id: each.order for each in await orders.still_open(self._db.reader, self._book.id)}
        at_broker = {order.client_id: order for order in await self._broker.open_orders()}
        groups = {group[0].group_id: group for group in await self._broker.placed_since(since)}
        gone = (
            order
            for order in ledger.values()
            if order.client_id not in at_broker and order.status is not OrderStatus.RECORDED
        )
        changed = (
            order
            for order in at_broker.values()
            if (before := ledger.get(order.client_id)) is None or before.updated_by(order) != before
        )
        for group_id in dict.fromkeys(order.group_id for order in (*gone, *changed)):
            if group_id not in groups and (group := await self._broker.find(group_id)):
                groups[group_id] = group

        filled = {order.symbol for group in groups.values() for order in group if order.fill}
        for stake in (await stakes.of_book(self._db.reader, self._book.id)).values() if filled else ():
            # A fill from after a split must not be booked against shares from before it.
            if stake.symbol in filled and not self._splits.is_ruled_out(stake):
                await self._splits.check(stake)
        # In the order in which things happened, so that a catch-up reads like the day did.
        for group in sorted(groups.values(), key=lambda group: _first_news(group, ledger)):
            is_new = group[0].fill and not await orders.get(self._db.reader, group[0].client_id)
            named = await self._named(group[0].instrument) if is_new else group[0].instrument
            await self._sender.store([replace(order, instrument=named) for order in group])
        for order in (each for each in ledger.values() if each.status is OrderStatus.RECORDED):
            await self._resolve_if_lost(order)

    async def _resolve_if_lost(self, order: Order) -> None:
        """An order that was in flight in a restored backup has no steps left to resolve it."""
        sql = self._db.reader
        tracked = await orders.get(sql, order.client_id)
        proposal = tracked and await proposals.get(sql, self._book.person_id, tracked.proposal_id or 0)
        if proposal and proposal.status is ProposalStatus.LOST:
            await self._sender.resolve(order.client_id, may_resend=False)

    async def _named(self, bare: Instrument) -> Instrument:
        """A broker knows only the symbol."""
        found = (await known(lambda each: self._market.lookup(each.symbol), [bare])).get(bare.symbol, bare)
        return found if found.is_tradable and found.symbol == bare.symbol else bare

    async def _read_positions(self, at_once: bool) -> None:
        recorded = await stakes.of_book(self._db.reader, self._book.id)
        held = {each.instrument.symbol: each for each in await self._broker.positions() if each.instrument.is_tradable}
        earlier, self._differences = self._differences, {}
        # What is new comes first: a leg is known by its spread's stake, which a crash must not find gone already.
        unadopted = held.keys() - recorded.keys()
        for symbol in (*sorted(unadopted), *sorted(recorded)):
            stake, position = recorded.get(symbol), held.get(symbol)
            quantities = (stake.quantity if stake else ZERO, position.quantity if position else ZERO)
            if (
                stake
                and position
                and (stake.quantity, stake.average_cost) == (position.quantity, position.average_cost)
            ):
                continue
            if stake and position and await self._explain(stake, position):
                continue
            # A position can lag its fill, or run ahead of its order, so a difference must last to be believed.
            seen, since = earlier.get(symbol, (None, self._clock.now()))
            self._differences[symbol] = quantities, since if seen == quantities else self._clock.now()
            lasted = seen == quantities and self._clock.now() - since > self._broker.capabilities.lookup_lag
            waits_for_a_leg = stake and any(_is_a_leg_of(each, stake) for each in unadopted)
            if at_once or (lasted and not waits_for_a_leg and not await self._has_order_in_flight(symbol)):
                spread = _came_apart(symbol, recorded, held) or await self._sold_though_apart(symbol, recorded, held)
                await self._adopt(symbol, stake, position, spread, quietly=at_once)
                unadopted.discard(symbol)

    async def _sold_though_apart(
        self, leg: str, recorded: Mapping[str, Stake], held: Mapping[str, Position]
    ) -> Stake | None:
        """A spread whose sale filled after its long leg was lost, which leaves that leg short in place of the other."""
        for left in (each for each in recorded.values() if each.opened_by_desk and each.quantity < 0):
            if left.symbol == leg or (left.symbol in held and held[left.symbol].quantity <= left.quantity):
                continue
            for sale in await orders.filled_since(self._db.reader, self._book.id, left.opened_at):
                spread = replace(left, instrument=sale.order.instrument)
                if sale.proposal_id and _is_a_leg_of(leg, spread) and _is_a_leg_of(left.symbol, spread):
                    return spread
        return None

    async def _explain(self, stake: Stake, position: Position) -> bool:
        async with self._db.transaction() as tx:
            if await stakes.get(tx, self._book.id, stake.symbol) != stake:
                return True
            if ratio := stake.split_shown_by(position):
                stake = await self._splits.apply(tx, stake, Split(ratio, self._clock.now()))
            agreed = stake if stake.quantity == position.quantity else stake.explaining(position)
            await self._save(tx, replace(agreed, average_cost=position.average_cost) if agreed else stake)
        return agreed is not None

    async def _has_order_in_flight(self, symbol: str) -> bool:
        still_open = await orders.still_open(self._db.reader, self._book.id)
        return any(each.order.symbol == symbol and each.order.status is OrderStatus.RECORDED for each in still_open)

    async def _adopt(
        self, symbol: str, stake: Stake | None, position: Position | None, spread: Stake | None, quietly: bool
    ) -> None:
        """`spread` is the one that this position is left over from."""
        book, now = self._book, self._clock.now()
        if position is None:
            assert stake is not None
            after = stake.resized(ZERO)
        elif stake and stake.direction == position.direction:
            grew = abs(position.quantity) > stake.size
            after = replace(
                stake.resized(abs(position.quantity)),
                average_cost=position.average_cost,
                cost_known=position.cost_known,
                told_unprotected=stake.told_unprotected and not grew,
            )
        else:
            named = await self._named(position.instrument)
            after = Stake(named, position.quantity, position.average_cost, now, cost_known=position.cost_known)
            if spread and position.quantity < 0:
                # The spread's card covers buying it back. A long leg may be all that covers assigned shares.
                after = replace(after, opened_by_desk=spread.opened_by_desk, authority=spread.authority)
        async with self._db.transaction() as tx:
            if await stakes.get(tx, book.id, symbol) != stake:
                return
            await self._save(tx, after)
            await audit.append(tx, now, book.person_id, "position_adopted", book_id=book.id, before=stake, after=after)
            if not quietly:
                had = units(stake.quantity if stake else ZERO)
                text = tr(
                    "The broker shows {quantity}, where the orders that I have seen make {had}.",
                    quantity=units(after.quantity or ZERO),
                    had=had,
                )
                if spread and position:
                    name = label_of(spread.instrument)
                    if after.opened_by_desk and after.quantity < 0:
                        text += " " + tr("It is what is left of your {name}, and I buy it back.", name=name)
                    else:
                        text += " " + tr(
                            "It is what is left of your {name}, and its exits do not carry over.", name=name
                        )
                await outcomes.announce(
                    tx,
                    book,
                    f"outside:{book.id}:{symbol}:{now}",
                    tr("Your {symbol} changed outside the desk", symbol=symbol),
                    text,
                )

    async def _save(self, tx: Transaction, stake: Stake) -> None:
        if stake != await stakes.get(tx, self._book.id, stake.symbol):
            await stakes.save(tx, self._book.id, stake)
            await passes.wake(tx, self._book.id)


def _first_news(group: Sequence[Order], ledger: dict[str, Order]) -> datetime:
    """An entry that is booked already says nothing of when its exits filled."""
    was_open = any(order.client_id in ledger for order in group)
    fills = [order.fill.at for order in group if order.fill and (order.client_id in ledger or not was_open)]
    return min(fills, default=group[0].placed_at)


def _came_apart(leg: str, recorded: Mapping[str, Stake], held: Mapping[str, Position]) -> Stake | None:
    shrunk = (each for each in recorded.values() if each.symbol not in held or held[each.symbol].quantity < each.size)
    return next((each for each in shrunk if _is_a_leg_of(leg, each)), None)


def _is_a_leg_of(symbol: str, stake: Stake) -> bool:
    leg, whole = Option.named(symbol), Option.named(stake.symbol)
    return bool(leg and whole and whole.short and not leg.short and leg.long in (whole.long, whole.short))
