"""From a universe to its symbols, and from a score to the desk's own idea for a trade."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from enum import StrEnum

from core.clock import Clock
from core.errors import BadInput
from core.instruments import Instrument
from core.language import listed, tr, tr_context
from core.options import underlying_symbol
from core.people import Book
from core.plans import ProposalStatus
from core.requests import Action, Terms, TradeRequest
from core.universes import Universe
from market.directory import BLUE_CHIPS, DIRECTORY
from market.memo import Memo
from storage import proposals, universes, watchlists
from storage.db import Database
from trading.scanner.ranking import Scored
from trading.snapshots import Snapshots
from trading.strategies import score_text


class Standing(StrEnum):
    HELD = "held"
    # It has a card that awaits the person, or an entry that has not filled.
    PENDING = "pending"
    NEW = "new"

    @property
    def label(self) -> str:
        return {
            Standing.HELD: tr_context("a scanned symbol", "held"),
            Standing.PENDING: tr_context("a scanned symbol", "pending"),
            Standing.NEW: tr_context("a scanned symbol", "new"),
        }[self]


class Ideas:
    def __init__(
        self, db: Database, clock: Clock, snapshots: Snapshots, index: Callable[[], Awaitable[list[Instrument]]]
    ) -> None:
        self._db, self._clock, self._snapshots, self._index = db, clock, snapshots, index
        self._memo = Memo(clock, capacity=1)

    async def members(self, person_id: int, universe: Universe) -> Sequence[Instrument]:
        """Raises `BadInput` for a list that is empty, and `Unavailable` if the S&P 500's cannot be had."""
        if universe is Universe.BLUE_CHIPS:
            return [DIRECTORY[each].instrument for each in BLUE_CHIPS]
        if universe is Universe.SP500:
            return await self._memo.get(universe, timedelta(days=1), self._index)
        sql, is_own = self._db.reader, universe is Universe.OWN
        if found := (await universes.of(sql, person_id)).own if is_own else await watchlists.of(sql, person_id):
            return found
        how = "/scan add" if is_own else "/watch"
        raise BadInput(
            tr(
                "There is nothing on {universe} yet. Try {command} KO NVDA, or /scan blue chips.",
                universe=universe.label,
                command=how,
            )
        )

    async def standings(self, book: Book, symbols: Sequence[str]) -> dict[str, Standing]:
        snapshot = await self._snapshots.take(book.id, whole_book=False)
        cards = await proposals.with_status(self._db.reader, book.id, ProposalStatus.PENDING)
        live = (each.plan for each in cards if each.plan.action.is_entry and each.expires_at > self._clock.now())
        pending = {underlying_symbol(each.instrument) for each in snapshot.commitments}
        pending |= {underlying_symbol(each.instrument) for each in live}
        held = {underlying_symbol(each.instrument) for each in snapshot.positions.values()}
        return {
            each: Standing.HELD if each in held else Standing.PENDING if each in pending else Standing.NEW
            for each in symbols
        }


def request_for(scored: Scored) -> TradeRequest:
    """Its size and exits are the book's defaults."""
    assessment, symbol = scored.assessment, scored.instrument.symbol
    scores = listed(f"{e.strategy.label} {score_text(e.score)}" for e in assessment.opinions if e.score is not None)
    reason = tr(
        "Consensus {consensus} in a {regime}: {scores}.",
        consensus=score_text(assessment.consensus),
        regime=assessment.regime.label.lower(),
        scores=scores,
    )
    return TradeRequest(
        Action.BUY, scored.instrument, Terms(), tr("The scanner's idea: {symbol}", symbol=symbol), reason, scanned=True
    )
