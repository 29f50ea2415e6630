"""What one pass of the sentinel does about each position, by `core.sentinel_rules` and `core.due_exits`."""

from dataclasses import replace
from datetime import datetime
from decimal import Decimal

from core.due_exits import DueExit, live_price
from core.instruments import SWEEP_FUND
from core.language import tr
from core.money import units
from core.option_closing import being_worked, closing_now, giving_way
from core.orders import Role
from core.people import Book
from core.planning import blank_plan
from core.plans import TradePlan
from core.protection import Protection
from core.requests import Action
from core.sentinel_rules import (
    climbed,
    looks_like_a_split,
    may_try,
    stop_to_warn_of,
    with_automatic_stop,
)
from core.snapshot import Snapshot
from core.stakes import Stake, Tries
from core.steps import restoring
from core.wording import exits_text
from storage import audit, orders, proposals
from storage.db import Transaction
from trading import questions
from trading.authorised import authorise
from trading.splits import Splits

# The smallest usual split, five for four, moves the price by more than this.
_TOO_SMALL_FOR_A_SPLIT = Decimal("0.15")


class Tending:
    """The caller saves each stake that is returned."""

    def __init__(self, snapshot: Snapshot, splits: Splits) -> None:
        self.snapshot, self._splits = snapshot, splits
        self.findings: list[str] = []
        # Those that have yet to be offered a stop.
        self.unprotected: list[Stake] = []
        self.acted = False
        # Something needs another look in a minute.
        self.soon = False

    async def remove_orphans(self, tx: Transaction, symbol: str) -> None:
        if restoring(self.snapshot, symbol):
            protection = self.snapshot.protection(symbol)
            plan = blank_plan(Action.RESTORE, protection.orders[0].instrument, self.snapshot)
            why = tr("The position has gone, so I cancelled its exits.")
            await self.act(tx, plan, await _who_placed(tx, self.snapshot.book, protection), why)

    async def close(self, tx: Transaction, stake: Stake, due: DueExit, splits_checked: bool) -> Stake:
        snapshot, why = self.snapshot, due.why
        unsure = not (splits_checked or self._splits.is_ruled_out(stake)) or looks_like_a_split(stake, snapshot)
        could_be_a_split = bool(
            unsure and due.level and abs(snapshot.quotes[stake.symbol].price / due.level - 1) > _TOO_SMALL_FOR_A_SPLIT
        )
        self.soon = True
        if could_be_a_split or due.authority is None or (stake.from_a_backup and due.role is not Role.SALE):
            self.findings.append(tr("{why} I have asked you.", why=why))
            await questions.ask_about_breach(tx, snapshot, stake, due, could_be_a_split)
            return stake
        if not may_try(stake, "exit", snapshot.now):
            self.findings.append(tr("{why} The broker has refused to close it; I will try again.", why=why))
            return stake
        plan = replace(
            blank_plan(Action.closing(stake.direction), stake.instrument, snapshot),
            quantity=due.quantity,
            role=due.role,
            stop=due.level if due.role is Role.STOP else None,
            target=due.level if due.role is Role.TARGET else None,
        )
        await self.act(tx, plan, due.authority, why)
        return _tried(stake, "exit", snapshot.now)

    async def tend(self, tx: Transaction, stake: Stake) -> Stake:
        snapshot, symbol = self.snapshot, stake.symbol
        if stake.closing:
            return await self._go_on_closing(tx, stake)
        self.soon |= stake.is_closing_paused(snapshot.now)
        stake, why = await self._by_standing_rules(tx, stake, snapshot)
        snapshot = replace(snapshot, stakes={**snapshot.stakes, symbol: stake})
        if not restoring(snapshot, symbol):
            stake = replace(stake, tries=None)
            if why:
                await questions.tell_of_watched_change(tx, snapshot, stake, why)
        elif may_try(stake, "restore", snapshot.now):
            plan = blank_plan(Action.RESTORE, stake.instrument, snapshot)
            authority = stake.authority or await _who_placed(tx, snapshot.book, snapshot.protection(symbol))
            await self.act(tx, plan, authority, why or questions.why_restore(snapshot, symbol))
            stake = _tried(stake, "restore", snapshot.now)
        else:
            self.soon = True
        return await self._tell_of_risks(tx, stake, snapshot)

    async def _tell_of_risks(self, tx: Transaction, stake: Stake, snapshot: Snapshot) -> Stake:
        symbol, protection = stake.symbol, snapshot.protection(stake.symbol)
        if protection.watched:
            self.soon |= snapshot.is_open(symbol)
            self.findings.append(
                tr(
                    "{symbol}: the desk itself watches the {exits}.",
                    symbol=symbol,
                    exits=exits_text(protection.watched, stake.instrument),
                )
            )
        if live_price(snapshot, symbol) is None and snapshot.is_open(symbol):
            self.findings.append(
                tr("{symbol}: there is no fresh price, so its levels were not checked.", symbol=symbol)
            )
            await questions.tell_of_blindness(tx, snapshot, stake)
        if stake.dropped:
            await questions.ask_about_dropped(tx, snapshot, stake)
            if snapshot.is_open(symbol) and self._splits.is_ruled_out(stake):
                stake = replace(stake, dropped=())
            stake = replace(stake, told_unprotected=True)
        if (near := stop_to_warn_of(stake, snapshot)) and not stake.warned_of:
            await questions.warn_of_stop(tx, snapshot, stake, near)
        bare = protection.unprotected > 0 and not stake.no_stop and symbol != SWEEP_FUND
        if bare:
            self.findings.append(
                tr("{symbol}: {unprotected} have no stop.", symbol=symbol, unprotected=units(protection.unprotected))
            )
            self.unprotected += [] if stake.told_unprotected else [stake]
        if live_price(snapshot, symbol) is not None:
            stake = replace(stake, from_a_backup=False)
        # One that is yet to be offered a stop is marked with its notice.
        return replace(stake, warned_of=near, told_unprotected=stake.told_unprotected and bare)

    async def _go_on_closing(self, tx: Transaction, stake: Stake) -> Stake:
        """Withdraws an order that has had its turn. The next look finds the sale due again."""
        snapshot, symbol = self.snapshot, stake.symbol
        assert stake.closing is not None
        self.soon = True
        self.findings.append(tr("{symbol}: I am working an order to close it.", symbol=symbol))
        if restoring(snapshot, symbol):
            plan = blank_plan(Action.RESTORE, stake.instrument, snapshot)
            await self.act(tx, plan, stake.closing.authority, tr("Its closing order had not filled."))
        elif closing_now(stake, snapshot):
            stake = replace(stake, closing=giving_way(stake.closing, snapshot, symbol))
        elif not being_worked(snapshot, symbol):
            await questions.tell_of_unfinished_closing(tx, snapshot, stake)
            return replace(stake, closing=None, tries=None)
        await questions.tell_of_slow_closing(tx, snapshot, stake)
        return replace(stake, tries=None)

    async def _by_standing_rules(self, tx: Transaction, stake: Stake, snapshot: Snapshot) -> tuple[Stake, str | None]:
        if stake.symbol == SWEEP_FUND:
            return stake, None
        rules = (
            ("ladder", climbed, tr("The gain has reached a rung of your stop ladder.")),
            ("auto_stop", with_automatic_stop, tr("It had no stop, and you have asked me to attach one.")),
        )
        for name, rule, why in rules:
            before, stake = stake, rule(stake, snapshot)
            if stake.rungs > before.rungs:
                await questions.offer_the_rung(tx, snapshot, stake)
            if stake.exits != before.exits:
                stake = replace(stake, authority=f"rule:{name}", tries=None)
                await audit.append(
                    tx, snapshot.now, snapshot.book.person_id, name, book_id=snapshot.book.id, stake=stake
                )
                return stake, why
        return stake, None

    async def act(self, tx: Transaction, plan: TradePlan, authority: str, why: str) -> None:
        await authorise(tx, self.snapshot.book, plan, authority, why, self.snapshot.now)
        self.findings.append(tr("{label}: {value}", label=plan.title, value=why))
        self.acted = True


async def _who_placed(tx: Transaction, book: Book, protection: Protection) -> str:
    """The approval of an exit also covers taking it away once its shares have gone."""
    first = next(each for each in protection.orders if protection.is_the_desks([each]) and not each.is_entry)
    tracked = await orders.get(tx, first.client_id)
    proposal = await proposals.get(tx, book.person_id, tracked.proposal_id or 0) if tracked else None
    assert proposal is not None
    return proposal.as_authority


def _tried(stake: Stake, what: str, now: datetime) -> Stake:
    before = stake.tries.count if stake.tries and stake.tries.what == what else 0
    return replace(stake, tries=Tries(what, before + 1, now))
