"""The sentinel: it looks at every position, and hands the executor what a card or a standing rule has approved."""

import asyncio
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal

from core.clock import Clock
from core.due_exits import DueExit, due_exit, live_price
from core.errors import BadInput, Unavailable
from core.findings import (
    climbed,
    idle_cash,
    looks_like_a_split,
    may_try,
    stop_to_warn_of,
    sweep_plan,
    with_automatic_stop,
)
from core.instruments import SWEEP_FUND, US_CALENDAR
from core.language import tr
from core.limits import SENTINEL_EVERY, WATCHED_EXITS_EVERY
from core.market import MarketData
from core.money import dollars, units
from core.option_closing import being_worked, closing_now, giving_way
from core.orders import Role
from core.people import Book
from core.planning import blank_plan
from core.plans import ProposalStatus, TradePlan
from core.protection import Protection
from core.requests import Action
from core.snapshot import Snapshot
from core.stakes import Stake, Tries
from core.steps import restoring
from core.wording import exits_text
from market import calendar
from storage import audit, orders, passes, proposals, stakes
from storage.db import Database, Transaction
from storage.passes import Pass
from trading import questions
from trading.authorised import authorise
from trading.snapshots import Snapshots
from trading.splits import Splits

# The smallest usual split, five for four, moves the price by more than this.
_TOO_SMALL_FOR_A_SPLIT = Decimal("0.15")


@dataclass
class _Look:
    snapshot: Snapshot
    findings: list[str] = field(default_factory=list)
    unprotected: list[Stake] = field(default_factory=list)
    acted: bool = False
    # Something needs another look in a minute.
    soon: bool = False


class Sentinel:
    def __init__(
        self, db: Database, book: Book, market: MarketData, clock: Clock, snapshots: Snapshots, splits: Splits
    ) -> None:
        self._db, self._book, self._market = db, book, market
        self._clock, self._snapshots, self._splits = clock, snapshots, splits
        self._lock = asyncio.Lock()
        self._swept_at: datetime | None = None

    async def pass_if_due(self) -> bool:
        """Whether it left work for the executor. Raises `Unavailable`, and then tries again in a minute."""
        async with self._lock:
            sql, book_id, now = self._db.reader, self._book.id, self._clock.now()
            if (due := await passes.next_at(sql, book_id)) and now < due:
                return False
            async with self._db.transaction() as tx:
                await passes.begin(tx, book_id, now + WATCHED_EXITS_EVERY)
            unchecked = [
                each for each in (await stakes.of_book(sql, book_id)).values() if not self._splits.is_ruled_out(each)
            ]
            await asyncio.gather(*map(self._splits.check, unchecked))
            in_hand = await proposals.with_status(sql, book_id, ProposalStatus.APPROVED, ProposalStatus.EXECUTING)
            look = _Look(await self._snapshots.take(book_id, with_dealings=True))
            busy = {each.plan.symbol for each in in_hand}
            for symbol in sorted(look.snapshot.dealings):
                if symbol in busy:
                    look.soon = True
                    look.findings.append(tr("{symbol}: an order is on its way.", symbol=symbol))
                else:
                    await self._look_at(symbol, look)
            if not in_hand and not look.acted:
                await self._sweep(look)
            async with self._db.transaction() as tx:
                await questions.offer_stops(tx, look.snapshot, look.unprotected)
                done = Pass(now, len(look.snapshot.positions), tuple(look.findings))
                await passes.finish(tx, book_id, done, _next_pass(look))
            return look.acted

    async def _look_at(self, symbol: str, look: _Look) -> None:
        snapshot = look.snapshot
        protection, stake = snapshot.protection(symbol), snapshot.stakes.get(symbol)
        if not protection.is_settled:
            look.soon = True
            look.findings.append(tr("{symbol}: the broker's quantity has not settled yet.", symbol=symbol))
            return
        due = due_exit(snapshot, symbol)
        # However lately it was checked: a source can list a split some time after the open.
        no_split = await self._splits.check(stake) if stake and due else False
        async with self._db.transaction() as tx:
            latest = await stakes.get(tx, self._book.id, symbol)
            if (latest and replace(latest, splits_checked_at=None)) != (
                stake and replace(stake, splits_checked_at=None)
            ):
                await passes.wake(tx, self._book.id)
            elif latest is None:
                await self._remove_orphans(tx, symbol, look)
            else:
                after = (
                    await self._close(tx, latest, due, no_split, look) if due else await self._tend(tx, latest, look)
                )
                if after != latest:
                    await stakes.save(tx, self._book.id, after)

    async def _remove_orphans(self, tx: Transaction, symbol: str, look: _Look) -> None:
        if restoring(look.snapshot, symbol):
            protection = look.snapshot.protection(symbol)
            plan = blank_plan(Action.RESTORE, protection.orders[0].instrument, look.snapshot)
            why = tr("The position has gone, so I cancelled its exits.")
            await self._act(tx, look, plan, await _who_placed(tx, self._book, protection), why)

    async def _close(self, tx: Transaction, stake: Stake, due: DueExit, no_split: bool, look: _Look) -> Stake:
        snapshot, why = look.snapshot, due.why
        unsure = not (no_split or self._splits.is_ruled_out(stake)) or looks_like_a_split(stake, snapshot)
        could_be_a_split = bool(
            unsure and due.level and abs(snapshot.quotes[stake.symbol].price / due.level - 1) > _TOO_SMALL_FOR_A_SPLIT
        )
        look.soon = True
        if could_be_a_split or due.authority is None:
            look.findings.append(tr("{why} I have asked you.", why=why))
            await questions.ask_about_breach(tx, snapshot, stake, due, could_be_a_split)
            return stake
        if not may_try(stake, "exit", snapshot.now):
            look.findings.append(tr("{why} The broker has refused to close it; I will try again.", why=why))
            return stake
        plan = replace(
            blank_plan(Action.closing(stake.direction), stake.instrument, snapshot),
            quantity=due.quantity,
            role=due.role,
            stop=due.level if due.role is Role.STOP else None,
            target=due.level if due.role is Role.TARGET else None,
        )
        await self._act(tx, look, plan, due.authority, why)
        return _tried(stake, "exit", snapshot.now)

    async def _tend(self, tx: Transaction, stake: Stake, look: _Look) -> Stake:
        snapshot, symbol = look.snapshot, stake.symbol
        if stake.closing:
            return await self._go_on_closing(tx, stake, look)
        look.soon |= stake.is_closing_paused(snapshot.now)
        stake, why = await self._by_standing_rules(tx, stake, snapshot)
        snapshot = replace(snapshot, stakes={**snapshot.stakes, symbol: stake})
        protection = snapshot.protection(symbol)
        if not restoring(snapshot, symbol):
            stake = replace(stake, tries=None)
            if why:
                await questions.tell_of_watched_change(tx, snapshot, stake, why)
        elif may_try(stake, "restore", snapshot.now):
            plan = blank_plan(Action.RESTORE, stake.instrument, snapshot)
            authority = stake.authority or await _who_placed(tx, self._book, protection)
            await self._act(tx, look, plan, authority, why or questions.why_restore(snapshot, symbol))
            stake = _tried(stake, "restore", snapshot.now)
        else:
            look.soon = True

        if protection.watched:
            look.soon |= snapshot.is_open(symbol)
            look.findings.append(
                tr(
                    "{symbol}: the desk itself watches the {exits}.",
                    symbol=symbol,
                    exits=exits_text(protection.watched, stake.instrument),
                )
            )
        if live_price(snapshot, symbol) is None and snapshot.is_open(symbol):
            look.findings.append(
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
            look.findings.append(
                tr("{symbol}: {unprotected} have no stop.", symbol=symbol, unprotected=units(protection.unprotected))
            )
            look.unprotected += [] if stake.told_unprotected else [stake]
        # One that is yet to be offered a stop is marked with its notice.
        return replace(stake, warned_of=near, told_unprotected=stake.told_unprotected and bare)

    async def _go_on_closing(self, tx: Transaction, stake: Stake, look: _Look) -> Stake:
        """Withdraws an order that has had its turn. The next look finds the sale due again."""
        snapshot, symbol = look.snapshot, stake.symbol
        assert stake.closing is not None
        look.soon = True
        look.findings.append(tr("{symbol}: I am working an order to close it.", symbol=symbol))
        if restoring(snapshot, symbol):
            plan = blank_plan(Action.RESTORE, stake.instrument, snapshot)
            await self._act(tx, look, plan, stake.closing.authority, tr("Its closing order had not filled."))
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
                await audit.append(tx, snapshot.now, self._book.person_id, name, book_id=self._book.id, stake=stake)
                return stake, why
        return stake, None

    async def _sweep(self, look: _Look) -> None:
        snapshot, now = look.snapshot, look.snapshot.now
        is_open = calendar.session_at(US_CALENDAR, now).is_open(now)
        if (
            not (cash := idle_cash(snapshot))
            or not is_open
            or (self._swept_at and now - self._swept_at < SENTINEL_EVERY)
        ):
            return
        try:
            fund = await self._market.lookup(SWEEP_FUND)
            snapshot = await self._snapshots.take(self._book.id, fund)
        except (Unavailable, BadInput):
            look.findings.append(tr("The sweep waits: there is no data for {fund}.", fund=SWEEP_FUND))
            return
        if plan := sweep_plan(fund, snapshot):
            self._swept_at = now
            async with self._db.transaction() as tx:
                why = tr("{cash} was idle above your reserve, and the sweep is on.", cash=dollars(cash))
                await self._act(tx, look, plan, "rule:sweep", why)

    async def _act(self, tx: Transaction, look: _Look, plan: TradePlan, authority: str, why: str) -> None:
        await authorise(tx, look.snapshot.book, plan, authority, why, look.snapshot.now)
        look.findings.append(tr("{label}: {value}", label=plan.title, value=why))
        look.acted = True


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


def _next_pass(look: _Look) -> datetime:
    now = look.snapshot.now
    if look.soon:
        return now + WATCHED_EXITS_EVERY
    return min(now + SENTINEL_EVERY, calendar.next_session(US_CALENDAR, now).opens)
