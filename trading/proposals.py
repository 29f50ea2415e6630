"""Makes and edits proposals. Nothing here can approve one or reach a broker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import uuid4

from core.cautions import entry_cautions, exit_cautions
from core.clock import Clock, market_day
from core.close_all import plan_closing
from core.critic import criticise, criticise_expiry, criticise_memo
from core.errors import BadInput, Unavailable
from core.guard import review_entry
from core.holdings import require_trading
from core.instruments import SWEEP_FUND, AssetKind
from core.language import tr, tr_context
from core.levels import Landmarks
from core.limits import MAX_REASON_CHARACTERS, Rules
from core.market import Bar, MarketData, Timeframe
from core.money import ONE, is_whole, round_down
from core.naming import term_name
from core.options import Option
from core.order_words import terms_left_out
from core.people import Book
from core.planning import edited, make_plan, require_tradable
from core.plans import Origin, Proposal, ProposalStatus, Review, TradePlan, Violation
from core.requests import Action, Size, SizeKind, Terms, TradeRequest
from core.slips import require_a_clear_stop, require_one_order
from core.snapshot import Snapshot
from core.spreads import Wish
from core.steps import sets_exits_aside
from market import calendar
from market.directory import DIRECTORY
from storage import people, proposals, watchlists
from storage.db import Database, Transaction
from trading.options import Options
from trading.snapshots import Snapshots, known

_HISTORY_DAYS = 380


@dataclass(frozen=True)
class Asker:
    person_id: int
    book_id: int
    thread_id: int | None
    origin: Origin = Origin.PERSON


class Proposals:
    """Raises `BadInput` for a request that makes no sense. A block is a proposal with that status."""

    def __init__(self, db: Database, market: MarketData, clock: Clock, snapshots: Snapshots) -> None:
        self._db, self._market, self._clock, self._snapshots = db, market, clock, snapshots
        self.options = Options(market, clock, snapshots)

    async def propose(self, asker: Asker, request: TradeRequest, cause: str) -> Proposal:
        """One `cause` makes one proposal, however often it is repeated."""
        draft = await self.draft(asker, request)
        async with self._db.transaction() as tx:
            return await self.store(tx, draft, cause)

    async def propose_idea(self, asker: Asker, request: TradeRequest, as_spread: bool, cause: str) -> Proposal:
        """The desk's own. `as_spread` tries a call spread first, and says so if it falls back on shares."""
        if not as_spread:
            return await self.propose(asker, request, cause)
        try:
            spread = await self.options.choose(asker.book_id, replace(request, terms=Terms()), Wish(is_spread=True))
            draft = await self.draft(asker, spread)
            why_not = " ".join(each.sentence for each in draft.review.violations)
        except (BadInput, Unavailable) as error:
            why_not = str(error)
        if why_not:
            draft = await self.draft(asker, request)
            warnings = (tr("Shares, in place of a spread.") + f" {why_not}", *draft.review.warnings)
            draft = replace(draft, review=replace(draft.review, warnings=warnings))
        async with self._db.transaction() as tx:
            return await self.store(tx, draft, cause)

    async def edit(
        self, proposal: Proposal, change: Terms, reason: str | None, cause: str, legs: Wish | None = None
    ) -> Proposal:
        """The next revision; or a blocked proposal, which leaves this one as it was."""
        if proposal.plan.action in (Action.CANCEL, Action.CLOSE_ALL):
            raise BadInput(tr("That card has nothing to edit: approve or reject it."))
        request = replace(proposal.request, reason=reason or proposal.request.reason)
        if legs and legs != Wish():
            resized = edited(request.terms, Terms(change.size), proposal.plan)
            request = await self.options.change(proposal.book_id, replace(request, terms=resized), legs)
            change = replace(change, size=None)
        # The old legs' default target means nothing for new ones.
        shown = proposal.plan if request.instrument == proposal.plan.instrument else replace(proposal.plan, target=None)
        draft = await self.redraft(proposal, replace(request, terms=edited(request.terms, change, shown)))
        async with self._db.transaction() as tx:
            if draft.status is ProposalStatus.BLOCKED:
                return await self.store(tx, draft, cause)
            revised = replace(
                proposal,
                revision=proposal.revision + 1,
                request=draft.request,
                plan=draft.plan,
                review=draft.review,
                expires_at=draft.expires_at,
            )
            if not await proposals.revise(tx, revised, self._clock.now()):
                raise BadInput(tr("That card is closed, so there is nothing to edit."))
        return revised

    async def fit(self, blocked: Proposal) -> Proposal:
        """The largest size that passed. It replaces the card whose edit was blocked, if there was one."""
        largest = blocked.review.largest_quantity
        assert largest is not None
        terms = replace(blocked.request.terms, size=Size(SizeKind.UNITS, largest, fractional=not is_whole(largest)))
        draft = await self.redraft(blocked, replace(blocked.request, terms=terms))
        async with self._db.transaction() as tx:
            edited_card = blocked.parent_id and await proposals.get(tx, blocked.person_id, blocked.parent_id)
            if edited_card and edited_card.status is draft.status is ProposalStatus.PENDING:
                await proposals.move(tx, edited_card, ProposalStatus.REPLACED, self._clock.now())
            return await self.store(tx, draft, f"fit:{blocked.id}")

    async def redraft(self, earlier: Proposal, request: TradeRequest | None = None) -> Proposal:
        asker = Asker(earlier.person_id, earlier.book_id, earlier.thread_id, earlier.origin)
        return await self.draft(asker, request or earlier.request, earlier.id)

    async def draft(self, asker: Asker, request: TradeRequest, parent_id: int | None = None) -> Proposal:
        """Sized at today's price and previewed by the guard, but not stored."""
        require_trading(await people.book(self._db.reader, asker.book_id))
        if request.action is Action.CLOSE_ALL:
            snapshot = await self._snapshots.take(asker.book_id)
            waiting = await proposals.with_status(self._db.reader, asker.book_id, ProposalStatus.WAITING)
            plan, review = plan_closing(snapshot, [each.plan for each in waiting])
            return _drafted(asker, request, plan, review, snapshot, parent_id)
        instrument, buying = request.instrument, request.action.is_entry
        require_tradable(instrument)
        buys_an_option = request.action is Action.BUY and instrument.kind is AssetKind.OPTION
        chain = await self.options.require_quoted(asker.book_id, request) if buys_an_option else None
        if buying:
            # Asked directly, so that an outage is reported as one.
            await self._market.quote(instrument)
        reason = request.reason and request.reason[:MAX_REASON_CHARACTERS]
        request = replace(request, said=request.said[:MAX_REASON_CHARACTERS], reason=reason)
        snapshot = await self._snapshots.take(asker.book_id, instrument, whole_book=buying, without=parent_id)
        position = snapshot.positions.get(instrument.symbol)
        landmarks = Landmarks(
            instrument,
            snapshot.now,
            snapshot.dealings[instrument.symbol],
            await self._history(request),
            position.average_cost if position and position.cost_known else None,
        )
        require_a_clear_stop(request, snapshot, landmarks)
        plan = make_plan(request, snapshot, landmarks)
        require_one_order(plan, request, landmarks.dealing)
        plan = self.options.described(plan, chain) if chain else plan

        review = (
            await self._review_entry(asker, request, plan, snapshot)
            if buying
            else Review(warnings=tuple(exit_cautions(plan, snapshot)))
        )
        if request.action is not Action.CANCEL and not snapshot.sessions[plan.symbol].is_open(snapshot.now):
            review = replace(review, waits_until=calendar.next_session(instrument.calendar, snapshot.now).opens)
        return _drafted(asker, request, plan, review, snapshot, parent_id)

    async def house_rules_broken(self, proposal: Proposal, snapshot: Snapshot) -> tuple[Violation, ...]:
        """The critic's findings that the book has made into rules, which may be newer than the card."""
        rules = snapshot.book.rules
        if not (rules.earnings_block or rules.universe_only):
            return ()
        return _enforced(await self.findings(snapshot.book, proposal.request), proposal.plan, rules)

    async def findings(self, book: Book, request: TradeRequest) -> tuple[Violation, ...]:
        """The critic's, on the symbol and the timing."""
        instrument, now = request.instrument, self._clock.now()
        today, option = market_day(now), Option.named(instrument.symbol)
        instrument = await self._market.lookup(option.underlying) if option else instrument
        earnings = (await known(self._market.earnings, [instrument])).get(instrument.symbol)
        universe = {*DIRECTORY, *(each.symbol for each in await watchlists.of(self._db.reader, book.person_id))}
        if request.scanned and not book.rules.universe_only:
            universe.add(instrument.symbol)
        found = criticise(instrument, book.rules, universe, earnings.day if earnings else None, today)
        return (*found, *(criticise_expiry(option.days_left(now)) if option else ()))

    async def store(self, tx: Transaction, draft: Proposal, cause: str) -> Proposal:
        return await proposals.insert(tx, draft, cause, self._clock.now())

    async def expire_overdue(self) -> None:
        now = self._clock.now()
        for proposal in await proposals.overdue(self._db.reader, now):
            async with self._db.transaction() as tx:
                await proposals.move(tx, proposal, ProposalStatus.EXPIRED, now)

    async def _history(self, request: TradeRequest) -> Sequence[Bar]:
        terms = request.terms
        if any(each and each.needs_history for each in (terms.limit, terms.stop, terms.target)):
            if request.instrument.kind is AssetKind.OPTION:
                raise BadInput(tr("An option's levels are its own price or a percentage of it, such as “stop 40%”."))
            return await self._market.bars(request.instrument, Timeframe.DAY, _HISTORY_DAYS)
        return ()

    async def _review_entry(self, asker: Asker, request: TradeRequest, plan: TradePlan, snapshot: Snapshot) -> Review:
        review = review_entry(plan, snapshot)
        findings = await self.findings(snapshot.book, request)
        if broken := _enforced(findings, plan, snapshot.book.rules):
            return replace(review, violations=review.violations + broken, largest_quantity=None)
        if asker.origin is Origin.DESK and (vetoes := (*findings, *criticise_memo(plan, request.reason))):
            return replace(review, violations=review.violations + vetoes, largest_quantity=None)
        warnings = [*(finding.sentence for finding in findings), *review.warnings]
        if asker.origin is Origin.AGENT and (dropped := terms_left_out(request.said, request.terms)):
            names = tr_context("between terms of an order", " and a ").join(map(term_name, dropped))
            warnings.append(tr("You seem to have named a {names}, which the agent left out.", names=names))
        dealing = snapshot.dealings[plan.symbol]
        unheld = plan.stop and dealing.holds_exits and not dealing.keeps(plan.quantity)
        whole = max(ONE, round_down(plan.quantity, ONE)) if unheld else None
        return replace(
            review,
            whole_shares=whole,
            lifts_exits=sets_exits_aside(plan, snapshot.protection(plan.symbol), dealing),
            warnings=(*warnings, *entry_cautions(plan, snapshot)),
        )


def _enforced(findings: Sequence[Violation], plan: TradePlan, rules: Rules) -> tuple[Violation, ...]:
    made_rules = {"earnings": rules.earnings_block, "universe": rules.universe_only and plan.symbol != SWEEP_FUND}
    broken = (each for each in findings if made_rules.get(each.rule))
    return tuple(
        replace(each, sentence=tr("{sentence} Your house rule blocks that.", sentence=each.sentence)) for each in broken
    )


def _drafted(
    asker: Asker, request: TradeRequest, plan: TradePlan, review: Review, snapshot: Snapshot, parent_id: int | None
) -> Proposal:
    return Proposal(
        id=0,
        uuid=uuid4(),
        person_id=asker.person_id,
        book_id=asker.book_id,
        thread_id=asker.thread_id,
        revision=1,
        origin=asker.origin,
        status=ProposalStatus.BLOCKED if review.violations else ProposalStatus.PENDING,
        request=request,
        plan=plan,
        review=review,
        expires_at=snapshot.now + snapshot.book.rules.card_lifetime,
        parent_id=parent_id,
    )
