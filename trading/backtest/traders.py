"""From a signal at the close to a ticket at the next open: by the desk's rules, or plainly."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Protocol
from uuid import UUID

from brokers.matching import capabilities, dealing_in
from core.broker import Balance, Position
from core.critic import criticise
from core.errors import BadInput
from core.guard import review_entry
from core.instruments import AssetKind, Instrument
from core.language import tr_later
from core.levels import Landmarks
from core.limits import EARNINGS_FORESEEABLE_DAYS
from core.money import exactly
from core.orders import OrderType, Side, Ticket
from core.people import Book
from core.planning import make_plan
from core.plans import Origin, Proposal, ProposalStatus, Review, TradePlan, Violation
from core.recheck import Next, recheck
from core.requests import Action, Terms, TradeRequest
from core.sizing import entry_quantity
from core.snapshot import Commitment, Snapshot
from core.steps import entry_ticket
from trading.backtest.account import Account
from trading.backtest.history import History
from trading.backtest.setup import Setup
from trading.backtest.tape import Moment, Tape

NO_EARNINGS_DATA = "earnings"
_RULES = {
    "symbol": tr_later("symbol rule"),
    "sector": tr_later("sector rule"),
    "borrowing": tr_later("borrowing rule"),
    "daily_loss": tr_later("daily loss rule"),
    "earnings": tr_later("earnings rule"),
    "universe": tr_later("universe rule"),
    "banned": tr_later("banned rule"),
    "risk": tr_later("risk rule"),
    "trades": tr_later("trades rule"),
    "pause": tr_later("pause rule"),
    "premium": tr_later("premium rule"),
    "options": tr_later("options rule"),
    "expiry": tr_later("expiry rule"),
}
_TOO_SMALL = tr_later("size too small")
_LONGEST_WAIT = timedelta(days=7)

Draft = tuple[TradeRequest, TradePlan, Review]


@dataclass(frozen=True)
class Intent:
    """Decided at a close, and waiting for its market's next open."""

    tape: Tape
    signalled: date
    what: Ticket | Proposal


class Trader(Protocol):
    # How many signals came to nothing, by cause; and how many went by a rule that had no data.
    passed_over: Counter[str]
    unchecked: Counter[str]

    def decide(self, tapes: Sequence[Tape], waiting: dict[str, Intent], at: Moment) -> None:
        """Adds to `waiting` those of the signals, best first, that are to be acted on."""

    def send(self, intent: Intent, waiting: dict[str, Intent], at: Moment) -> None:
        """At its market's open."""


class PlainTrader:
    def __init__(self, setup: Setup, account: Account) -> None:
        self._size, self._rules, self._account = setup.size_in_force, setup.rules, account
        self.passed_over, self.unchecked = Counter[str](), Counter[str]()

    def decide(self, tapes: Sequence[Tape], waiting: dict[str, Intent], at: Moment) -> None:
        equity, rules = self._account.equity(at), self._rules
        for tape in tapes:
            close, instrument = exactly(tape.price(at)), tape.instrument
            stop = close * (1 - rules.default_stop)
            target = close * (1 + rules.default_stop * rules.default_target_multiple)
            try:
                quantity = entry_quantity(self._size, instrument, dealing_in(instrument), equity, close, stop)
            except BadInput:
                self.passed_over[_TOO_SMALL] += 1
                continue
            ticket = Ticket(tape.symbol, instrument, Side.BUY, quantity, OrderType.MARKET, None, stop, target)
            waiting[tape.symbol] = Intent(tape, at.day, ticket)

    def send(self, intent: Intent, waiting: dict[str, Intent], at: Moment) -> None:
        assert isinstance(intent.what, Ticket)
        self._account.send(intent.tape, intent.what, intent.signalled, at)


class DeskTrader:
    """A person who approves every card that the desk's own ideas give, and taps on no fresh one."""

    def __init__(self, setup: Setup, account: Account, history: History, tapes: Sequence[Tape]) -> None:
        self._terms, self._account, self._history = Terms(setup.size), account, history
        self._tapes = {tape.symbol: tape for tape in tapes}
        self._book = Book(0, 0, "paper", reconciled=True, loss_locked_until=None, rules=setup.rules)
        self._capabilities = capabilities(setup.commission_rate)
        self._first_report = min((each[0] for each in history.earnings_days.values() if each), default=date.max)
        self._sectors = dict(history.sectors)
        self._sent: Counter[date] = Counter()
        self.passed_over, self.unchecked = Counter[str](), Counter[str]()

    def decide(self, tapes: Sequence[Tape], waiting: dict[str, Intent], at: Moment) -> None:
        book = self._snapshot(tapes, waiting, at)
        for tape in tapes:
            try:
                request, plan, review = self._draft(tape, book, at)
            except BadInput:
                self.passed_over[_TOO_SMALL] += 1
                continue
            if objections := review.violations or self._criticise(tape.instrument, at.day):
                self.passed_over[rule_of(objections)] += 1
                continue
            waits = (Origin.DESK, ProposalStatus.WAITING, request, plan, review, at.now + _LONGEST_WAIT)
            waiting[tape.symbol] = Intent(tape, at.day, Proposal(0, UUID(int=0), 0, 0, None, 1, *waits))
            committed = (*book.commitments, Commitment(plan.instrument, plan.worst_cost, plan.direction))
            book = replace(book, commitments=committed, entries_today=book.entries_today + 1)

    def send(self, intent: Intent, waiting: dict[str, Intent], at: Moment) -> None:
        if ticket := self._rechecked(intent, self._snapshot([intent.tape], waiting, at), at):
            self._account.send(intent.tape, ticket, intent.signalled, at)

    def _draft(self, tape: Tape, book: Snapshot, at: Moment) -> Draft:
        """Raises `BadInput` if no plan can be made."""
        return drafted(TradeRequest(Action.BUY, tape.instrument, self._terms, ""), book)

    def _rechecked(self, intent: Intent, book: Snapshot, at: Moment) -> Ticket | None:
        assert isinstance(intent.what, Proposal)
        ruling, plan = recheck(intent.what, book), intent.what.plan
        if ruling.next is not Next.SEND:
            self.passed_over[
                rule_of(ruling.review.violations) if ruling.review else tr_later("price moved overnight")
            ] += 1
            return None
        self._sent[at.day] += 1
        return entry_ticket(plan, book.dealings[plan.symbol], plan.symbol, book.sessions[plan.symbol].closes)

    def _criticise(self, instrument: Instrument, today: date) -> tuple[Violation, ...]:
        reports = self._history.earnings_days.get(instrument.symbol, ())
        past = bisect_left(reports, today)
        foreseen = past < len(reports) and (reports[past] - today).days <= EARNINGS_FORESEEABLE_DAYS
        if (self._first_report - today).days > EARNINGS_FORESEEABLE_DAYS and instrument.kind is AssetKind.STOCK:
            # The record of dates has not begun, and would veto everything. The report says how often that was.
            self.unchecked[NO_EARNINGS_DATA] += 1
            return ()
        coming = reports[past] if foreseen else None
        return tuple(criticise(instrument, self._book.rules, self._tapes, coming, today))

    def _snapshot(self, subjects: Sequence[Tape], waiting: dict[str, Intent], at: Moment) -> Snapshot:
        account = self._account
        # A position that has just ended still counts towards the day's loss.
        lots = {each.entry.symbol: each for each in (*account.ended_on(at.day), *account.all_lots)}
        quotes = {symbol: each.quote(at) for symbol, each in lots.items()} | {e.symbol: e.quote(at) for e in subjects}
        tapes = {symbol: each.tape for symbol, each in lots.items()} | {each.symbol: each for each in subjects}
        sessions = {symbol: tape.session(at) for symbol, tape in tapes.items()}
        plans = [each.what.plan for each in waiting.values() if isinstance(each.what, Proposal)]
        commitments = [Commitment(each.instrument, each.worst_cost, each.direction) for each in plans]
        positions = {}
        for lot in account.all_lots:
            entry, symbol = lot.entry, lot.entry.symbol
            if entry.fill:
                positions[symbol] = Position(entry.instrument, entry.quantity, entry.fill.price, quotes[symbol].price)
            elif entry.price:
                commitments.append(Commitment(entry.instrument, entry.quantity * entry.price, entry.direction))
        return Snapshot(
            now=at.now,
            book=self._book,
            halted=False,
            capabilities=self._capabilities,
            balance=Balance(account.cash, None),
            positions=positions,
            stakes={},
            orders=(),
            placed_here=frozenset(),
            commitments=tuple(commitments),
            session_fills=tuple(
                fill for symbol, session in sessions.items() for fill in account.fills_since(symbol, session.opens)
            ),
            quotes=quotes,
            sessions=sessions,
            sectors=self._sectors,
            dealings={tape.symbol: dealing_in(tape.instrument) for tape in subjects},
            entries_today=len(plans) + self._sent[at.day],
            last_stop_out=account.last_stop_out,
        )


def drafted(request: TradeRequest, book: Snapshot) -> Draft:
    instrument = request.instrument
    plan = make_plan(request, book, Landmarks(instrument, book.now, book.dealings[instrument.symbol]))
    return request, plan, review_entry(plan, book)


def rule_of(violations: Sequence[Violation]) -> str:
    rule = violations[0].rule
    return _RULES.get(rule) or f"{rule.replace('_', ' ')} rule"
