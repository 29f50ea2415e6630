"""The call spreads of a test: filled as on paper, and closed by the sentinel's own rules.

A daily bar does not say in which order its prices came. A spread meets the low before the high, so that a stop wins
here too, and meets every price in between, as a sentinel that looks each minute would.
"""

from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property

from brokers import matching
from core.broker import Balance, Position
from core.daily import Dated
from core.due_exits import DueExit, due_exit
from core.exits import Exit, reaches
from core.instruments import Instrument
from core.limits import LADDER
from core.market import Bar, Quote, Session
from core.money import CENT, ZERO, exactly, to_cents
from core.options import Option, is_expiring
from core.orders import LONG, SHORT, Fill, OrderStatus, OrderType, Role, Side, Ticket
from core.people import Book
from core.plans import TradePlan
from core.sentinel_rules import climbed
from core.snapshot import Snapshot
from core.stakes import Stake
from trading.backtest.account import Account, Ending, Lot
from trading.backtest.chains import Chains
from trading.backtest.setup import Setup
from trading.backtest.tape import Moment, Tape


class Spread(Lot):
    """Its only order is the entry. As at a broker, the exits are the desk's to watch, and are on the stake."""

    def __init__(self, chains: Chains, plan: TradePlan, ticket: Ticket, signalled: date, now: datetime) -> None:
        super().__init__(chains.tape, matching.orders_for(ticket, now), signalled)
        self.chains, self.option = chains, Option.of(plan.instrument)
        exits = (Exit(plan.quantity, plan.stop, plan.target),)
        self.stake = Stake(plan.instrument, plan.quantity, ZERO, now, True, exits, underlying_stop=plan.underlying_stop)
        self._quotes: dict[tuple[int, bool], Quote] = {}

    def price(self, at: Moment) -> Decimal:
        return self._at_a_bell(self.tape.row(at), self.tape.is_open(at)).price

    def quote(self, at: Moment) -> Quote:
        row = self.tape.row(at)
        before = self._at_a_bell(row - 1, opening=False).price
        return replace(self._at_a_bell(row, self.tape.is_open(at)), previous_close=before)

    def _at_a_bell(self, row: int, opening: bool) -> Quote:
        if (row, opening) not in self._quotes:
            tape, session = self.tape, self.tape.session_of(row)
            price, now = (tape.open[row], session.opens) if opening else (tape.close[row], session.closes)
            self._quotes[row, opening] = self.chains.quote(self.option, row, exactly(price), now)
        return self._quotes[row, opening]


@dataclass(frozen=True)
class _Day:
    """One spread's, in a session of its stock."""

    spread: Spread
    at: Moment

    @cached_property
    def session(self) -> Session:
        return self.spread.tape.session(self.at)

    @cached_property
    def noon(self) -> datetime:
        """Stands for every time within the session."""
        return self.session.opens + (self.session.closes - self.session.opens) / 2

    def quote(self, price: Decimal) -> Quote:
        spread = self.spread
        return spread.chains.quote(spread.option, spread.tape.row(self.at), price, self.noon)


class Spreads:
    def __init__(self, setup: Setup, account: Account, vix: Dated) -> None:
        self._account, self._vix, self._chains = account, vix, dict[str, Chains]()
        self._book = Book(0, 0, "paper", reconciled=True, loss_locked_until=None, rules=setup.rules)
        self._capabilities = matching.capabilities(setup.commission_rate)

    def chains(self, tape: Tape) -> Chains:
        if tape.symbol not in self._chains:
            self._chains[tape.symbol] = Chains(tape, self._vix)
        return self._chains[tape.symbol]

    def opening_quote(self, tape: Tape, instrument: Instrument, at: Moment) -> Quote:
        return self.chains(tape).quote(Option.of(instrument), tape.row(at), exactly(tape.price(at)), at.now)

    def send(self, tape: Tape, plan: TradePlan, ticket: Ticket, signalled: date, at: Moment) -> None:
        """At the open. It fills at the offer, if that is within its limit."""
        self._account.spreads[tape.symbol] = spread = Spread(self.chains(tape), plan, ticket, signalled, at.now)
        self._match(spread, Bar.flat(at.now, _offer(spread.quote(at))), at)

    def open(self, at: Moment) -> None:
        for spread in list(self._account.spreads.values()):
            if at.day > spread.option.expiry:
                self._settle(spread)
            elif spread.tape.trades[at.step]:
                self._watch(_Day(spread, at), spread.quote(at))

    def close(self, at: Moment) -> None:
        for spread in list(self._account.spreads.values()):
            if spread.tape.trades[at.step]:
                self._trade_through(_Day(spread, at))

    def _trade_through(self, day: _Day) -> None:
        spread, bar = day.spread, day.spread.tape.bar(day.at)
        # On a falling day the low most likely came after the high, when the ladder may have raised the stop.
        prices = [bar.low, bar.high, *[bar.low] * (bar.close < bar.open), bar.close]
        if not spread.entered:
            # The offer is least at the low. The high may have come before the fill; only the close surely came after.
            opening, least = _offer(day.quote(bar.open)), _offer(day.quote(bar.low))
            self._match(spread, Bar(bar.start, bar.end, opening, opening, least, least, None), day.at)
            prices.remove(bar.high)
        start = bar.open
        for price in prices if spread.entered else ():
            quote = day.quote(price)
            if _is_at_an_exit(spread.stake, quote):
                quote = _first_at_an_exit(day, start, price)
            if self._watch(day, quote):
                return
            start = price

    def _match(self, spread: Spread, offers: Bar, at: Moment) -> None:
        spread.orders = matching.expire(matching.match(spread.orders, offers), offers.end)
        self._account.book(spread, at)
        if fill := spread.entry.fill:
            spread.stake = replace(spread.stake, average_cost=fill.price)

    def _watch(self, day: _Day, quote: Quote) -> bool:
        """Whether it was closed. Most quotes are near no level, and are spared the time that a snapshot takes."""
        spread, stake = day.spread, day.spread.stake
        at_a_rung = any(quote.price >= stake.average_cost * (1 + gain) for gain, _ in LADDER[stake.rungs :])
        if at_a_rung:
            spread.stake = stake = climbed(stake, self._snapshot(day, quote))
        if not (_is_at_an_exit(stake, quote) or is_expiring(spread.option.expiry, quote.as_of)):
            return False
        if due := due_exit(self._snapshot(day, quote), stake.symbol):
            assert quote.bid is not None
            ticket = Ticket(stake.symbol, stake.instrument, Side.SELL, stake.size, OrderType.LIMIT, role=due.role)
            sale = ticket.as_order(OrderStatus.FILLED, quote.as_of)
            sale = replace(sale, fill=Fill(stake.size, quote.bid, quote.as_of))
            self._account.sell(spread, sale, _ending(due, stake), day.at.day)
        return due is not None

    def _settle(self, spread: Spread) -> None:
        """The stock had no session in which the expiry guard could act."""
        option = spread.option
        close = spread.tape.daily.between(date.min, option.expiry).close[-1].item()
        self._account.settle(spread, to_cents(option.payoff(exactly(close))), Ending.EXPIRED, option.expiry)

    def _snapshot(self, day: _Day, quote: Quote) -> Snapshot:
        """No rule for an exit looks at the rest of the book."""
        stake = day.spread.stake
        symbol, instrument = stake.symbol, stake.instrument
        return Snapshot(
            now=quote.as_of,
            book=self._book,
            halted=False,
            capabilities=self._capabilities,
            balance=Balance(self._account.cash, None),
            positions={symbol: Position(instrument, stake.quantity, stake.average_cost, quote.price)},
            stakes={symbol: stake},
            orders=(),
            placed_here=frozenset(),
            commitments=(),
            session_fills=(),
            quotes={symbol: quote},
            sessions={symbol: day.session},
            sectors={},
            dealings={symbol: matching.dealing_in(instrument)},
        )


def _offer(quote: Quote) -> Decimal:
    assert quote.ask is not None
    return quote.ask


def _is_at_an_exit(stake: Stake, quote: Quote) -> bool:
    assert quote.underlying is not None
    by_value = (reaches(quote.price, e.stop, SHORT) or reaches(quote.price, e.target, LONG) for e in stake.exits)
    return any(by_value) or reaches(quote.underlying, stake.underlying_stop, SHORT)


def _first_at_an_exit(day: _Day, clear: Decimal, reached: Decimal) -> Quote:
    """As the stock goes from one price to the other, to the cent."""
    while abs(reached - clear) > CENT:
        middle = to_cents((clear + reached) / 2)
        clear, reached = (clear, middle) if _is_at_an_exit(day.spread.stake, day.quote(middle)) else (middle, reached)
    return day.quote(reached)


def _ending(due: DueExit, stake: Stake) -> Ending:
    if due.role is not Role.STOP:
        return Ending.VALUE_TARGET if due.role is Role.TARGET else Ending.EXPIRY_GUARD
    if due.level is None:
        return Ending.UNDERLYING_STOP
    return Ending.LADDER if stake.rungs else Ending.VALUE_STOP
