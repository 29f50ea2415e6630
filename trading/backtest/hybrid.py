"""The desk's trader with routing: an idea goes out as a call spread where one passes, and otherwise as shares."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import isnan

from brokers.matching import dealing_in
from core.critic import criticise_expiry, criticise_memo
from core.daily import Floats
from core.errors import BadInput
from core.instruments import AssetKind, Instrument
from core.language import tr_later
from core.limits import OPTION_SIZE, Routing
from core.market import Quote, Series
from core.option_planning import worst_debit
from core.plans import Proposal
from core.requests import Action, Terms, TradeRequest
from core.snapshot import Snapshot
from core.spreads import NothingFits
from market.indicators import rsi
from trading.backtest.account import Account
from trading.backtest.history import History
from trading.backtest.setup import Setup
from trading.backtest.signals import consensus_of
from trading.backtest.spreads import Spreads
from trading.backtest.tape import Moment, Tape
from trading.backtest.traders import DeskTrader, Draft, Intent, drafted, rule_of
from trading.routing import calls_for_a_spread, can_be_a_spread


class HybridTrader(DeskTrader):
    def __init__(self, setup: Setup, account: Account, history: History, tapes: Sequence[Tape]) -> None:
        super().__init__(setup, account, history, tapes)
        self._routing, self._scores = setup.routing_in_force, dict[str, tuple[Floats, Floats]]()
        self.spreads = Spreads(setup, account, history.series(Series.VIX))
        # How many ideas went on as shares in place of a spread, by cause.
        self.fell_back = Counter[str]()
        self._why_not: dict[str, str] = {}

    def decide(self, tapes: Sequence[Tape], waiting: dict[str, Intent], at: Moment) -> None:
        self._why_not.clear()
        super().decide(tapes, waiting, at)
        self.fell_back.update(why for symbol, why in self._why_not.items() if symbol in waiting)

    def send(self, intent: Intent, waiting: dict[str, Intent], at: Moment) -> None:
        assert isinstance(intent.what, Proposal)
        tape, plan = intent.tape, intent.what.plan
        if plan.instrument.kind is not AssetKind.OPTION:
            super().send(intent, waiting, at)
            return
        quote = self.spreads.opening_quote(tape, plan.instrument, at)
        book = self._quoting(self._snapshot([tape], waiting, at), tape, plan.instrument, quote)
        if ticket := self._rechecked(intent, book, at):
            self.spreads.send(tape, plan, ticket, intent.signalled, at)

    def _draft(self, tape: Tape, book: Snapshot, at: Moment) -> Draft:
        idea = TradeRequest(Action.BUY, tape.instrument, Terms(), "", reason="A signal")
        if can_be_a_spread(idea) and calls_for_a_spread(self._routing, *self._strength(tape, at)):
            spread = self._as_a_spread(idea, tape, book, at)
            if not isinstance(spread, str):
                return spread
            self._why_not[tape.symbol] = spread
        return super()._draft(tape, book, at)

    def _as_a_spread(self, idea: TradeRequest, tape: Tape, book: Snapshot, at: Moment) -> Draft | str:
        """Or why not."""
        try:
            spreads = self.spreads.chains(tape).usual_spreads(at)
        except NothingFits:
            return tr_later("no usable quotes")
        budget = book.sure_equity * OPTION_SIZE
        for option, quote in spreads:
            instrument = option.instrument
            if not quote.ask or worst_debit(instrument, quote.ask, book.book.rules, dealing_in(instrument)) > budget:
                continue
            try:
                draft = drafted(replace(idea, instrument=instrument), self._quoting(book, tape, instrument, quote))
            except BadInput:
                return tr_later("no workable plan")
            _, plan, review = draft
            vetoes = (*criticise_expiry(option.days_left(at.now)), *criticise_memo(plan, idea.reason))
            return rule_of(objections) if (objections := review.violations + vetoes) else draft
        return tr_later("over the budget")

    def _quoting(self, book: Snapshot, tape: Tape, instrument: Instrument, quote: Quote) -> Snapshot:
        symbol = instrument.symbol
        if tape.symbol in self._sectors:
            self._sectors[symbol] = self._sectors[tape.symbol]
        return replace(
            book,
            quotes={**book.quotes, symbol: quote},
            sessions={**book.sessions, symbol: book.sessions[tape.symbol]},
            dealings={**book.dealings, symbol: dealing_in(instrument)},
        )

    def _strength(self, tape: Tape, at: Moment) -> tuple[float | None, float | None]:
        """The consensus and RSI, where the routing goes by them."""
        if self._routing is not Routing.AUTO:
            return None, None
        if tape.symbol not in self._scores:
            self._scores[tape.symbol] = consensus_of(tape.symbol, tape.daily, self._history), rsi(tape.daily.close)
        consensus, strength = (each[tape.row(at)].item() for each in self._scores[tape.symbol])
        return None if isnan(consensus) else consensus, None if isnan(strength) else strength
