"""Walks the days: it decides on a close, and fills from the next open."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from math import isnan
from typing import TYPE_CHECKING

import numpy as np

from core.daily import Days, Floats
from core.errors import NoData
from core.language import tr
from core.market import Series
from core.money import ZERO, exactly, to_cents
from trading.backtest.account import Account, Trade
from trading.backtest.history import History
from trading.backtest.setup import Setup
from trading.backtest.signals import signals
from trading.backtest.tape import Bell, Moment, Tape
from trading.backtest.traders import DeskTrader, Intent, PlainTrader, Trader

if TYPE_CHECKING:
    from trading.backtest.hybrid import HybridTrader


@dataclass(frozen=True)
class Walked:
    days: Days
    # At each day's close.
    equity: Floats
    # What a dollar of cash earned on the way to each close; NaN where the rate was unknown.
    cash_returns: Floats
    final_equity: Decimal
    interest: Decimal
    trades: Sequence[Trade]
    # Every day and symbol on which an entry was decided, whatever came of it.
    decisions: Sequence[tuple[date, str]]
    passed_over: Counter[str]
    unchecked: Counter[str]
    # The ideas that called for a spread and were decided as shares, by cause.
    fell_back: Counter[str]


def walk(setup: Setup, history: History) -> Walked:
    """Raises `NoData` for a period with fewer than two days of prices."""
    days = _days(setup, history)
    tapes = [Tape(instrument, daily, days) for instrument, daily in history.daily.items() if len(daily)]
    account = Account(setup)
    hybrid = _hybrid(setup, account, history, tapes) if setup.is_hybrid else None
    trader: Trader = hybrid or (
        PlainTrader(setup, account) if setup.plain else DeskTrader(setup, account, history, tapes)
    )
    agenda, waiting = _agenda(setup, history, tapes, days), dict[str, Intent]()
    bells = sorted({bell for tape in tapes for bell in (tape.opens_at, tape.closes_at)})
    cash_returns = _cash_returns(setup, history, days)
    equity, interest, decisions = [], ZERO, []

    for step, (day, rate) in enumerate(zip(days.tolist(), cash_returns.tolist(), strict=True)):
        if rate and not isnan(rate):
            earned = to_cents(account.cash * exactly(rate))
            account.cash, interest = account.cash + earned, interest + earned
        for bell in bells:
            at = Moment(step, day, bell)
            if hybrid and bell is Bell.STOCKS_OPEN:
                hybrid.spreads.open(at)
            elif hybrid and bell is Bell.STOCKS_CLOSE:
                hybrid.spreads.close(at)
            if bell <= Bell.STOCKS_OPEN:
                _open(account, trader, waiting, at)
                continue
            _close(account, at)
            wanted = agenda.get((step, bell), ())
            if new := [tape for tape in wanted if not account.has(tape.symbol) and tape.symbol not in waiting]:
                trader.decide(new, waiting, at)
                decisions += [(day, tape.symbol) for tape in new if tape.symbol in waiting]
        held = sum(lot.shares * lot.tape.close[lot.tape.rows[step]] for lot in account.lots.values())
        for spread in account.spreads.values():
            held += spread.shares * float(spread.price(at))
        equity.append(float(account.cash) + held)

    account.close_all(at)
    equity[-1] = float(account.cash)
    passed_over = trader.passed_over + Counter(account.lapsed)
    totals = (account.cash, interest, account.trades, decisions)
    fell_back = hybrid.fell_back if hybrid else Counter[str]()
    return Walked(days, np.array(equity), cash_returns, *totals, passed_over, trader.unchecked, fell_back)


def _hybrid(setup: Setup, account: Account, history: History, tapes: Sequence[Tape]) -> "HybridTrader":
    # A test of shares alone does not wait for the option model to load.
    from trading.backtest.hybrid import HybridTrader

    return HybridTrader(setup, account, history, tapes)


def _open(account: Account, trader: Trader, waiting: dict[str, Intent], at: Moment) -> None:
    """Exits that the open has gapped through come first, and their cash can pay for the day's entries."""
    due = [each for each in waiting.values() if each.tape.opens_at is at.bell and each.tape.trades[at.step]]
    # With nothing to pay for, the day's whole bar gives the same fills.
    for lot in list(account.lots.values()) if due else ():
        tape = lot.tape
        if tape.opens_at is at.bell and tape.trades[at.step] and not lot.floor < tape.price(at) < lot.ceiling:
            account.match(lot, tape.opening(at), at)
    for intent in due:
        del waiting[intent.tape.symbol]
        trader.send(intent, waiting, at)


def _close(account: Account, at: Moment) -> None:
    step, bell = at.step, at.bell
    for lot in list(account.lots.values()):
        tape = lot.tape
        if tape.closes_at is bell and tape.trades[step]:
            row = tape.rows[step]
            if tape.low[row] <= lot.floor or tape.high[row] >= lot.ceiling:
                account.match(lot, tape.bar(at), at)


def _days(setup: Setup, history: History) -> Days:
    every = np.unique(np.concatenate([daily.days for daily in history.daily.values()]))
    days = every[(every >= np.datetime64(setup.first or date.min)) & (every <= np.datetime64(setup.last or date.max))]
    if len(days) < 2:
        if not len(every):
            raise NoData(tr("The data has fewer than two days in that period: it has no prices so early."))
        first, last = every[0], every[-1]
        raise NoData(
            tr(
                "The data has fewer than two days in that period: its prices run from {first} to {last}.",
                first=first,
                last=last,
            )
        )
    return days


def _agenda(setup: Setup, history: History, tapes: Sequence[Tape], days: Days) -> dict[tuple[int, Bell], list[Tape]]:
    """The signals of each close: strongest first, and equal ones by symbol."""
    found = []
    for tape in tapes:
        strengths = signals(setup.method, tape.symbol, tape.daily, history)
        rows = np.flatnonzero(~np.isnan(strengths) & (tape.daily.days >= days[0]) & (tape.daily.days <= days[-1]))
        steps = np.searchsorted(days, tape.daily.days[rows]).tolist()
        found += [(-each, tape.symbol, step, tape) for each, step in zip(strengths[rows].tolist(), steps, strict=True)]
    agenda: dict[tuple[int, Bell], list[Tape]] = {}
    for *_, step, tape in sorted(found, key=lambda each: each[:2]):
        agenda.setdefault((step, tape.closes_at), []).append(tape)
    return agenda


def _cash_returns(setup: Setup, history: History, days: Days) -> Floats:
    if not setup.pays_interest:
        return np.zeros(len(days))
    yearly = history.series(Series.THREE_MONTH_YIELD).a_day_late().on(days[:-1]) / 100
    return np.concatenate([[0], np.maximum(yearly, 0) * np.diff(days).astype(int) / 365])
