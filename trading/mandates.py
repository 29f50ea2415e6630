"""Grants and ends mandates, and approves what falls within one. The agent cannot import this."""

import secrets
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal

from core.clock import Clock, day_start
from core.errors import BadInput
from core.language import speaking, tr, tr_context, tr_later
from core.mandates import Mandate, MandateTerms, Standing, objection
from core.people import Book
from core.plans import Proposal, ProposalStatus
from market import calendar
from storage import mandates, people, proposals, stakes, watchlists
from storage.db import Database, Sql, Transaction
from trading import outcomes
from trading.ledger import protection_by_ledger

_UNSENT = (ProposalStatus.APPROVED, ProposalStatus.WAITING)


class Mandates:
    def __init__(self, db: Database, clock: Clock, is_paper: Callable[[Book], bool]) -> None:
        self._db, self._clock, self._is_paper = db, clock, is_paper

    def can_hold_one(self, book: Book) -> bool:
        return not book.live and self._is_paper(book)

    def require_paper(self, book: Book) -> None:
        if not self.can_hold_one(book):
            why = (
                tr("A mandate is only for a paper book, and the {book} holds real money.", book=book.label)
                if book.live
                else tr(
                    "A mandate is only for a paper book, and the {book} is not at its broker's own paper address.",
                    book=book.label,
                )
            )
            instead = tr("Nothing was changed. Here the autopilot can propose, and each card needs your approval.")
            raise BadInput(f"{why} {instead}")

    async def draft(self, book: Book, terms: MandateTerms) -> str:
        """Returns the token that confirms it."""
        self.require_paper(book)
        token = secrets.token_hex(4)
        async with self._db.transaction() as tx:
            await mandates.draft(tx, book, terms, token, self._clock.now())
        return token

    async def confirm(self, book: Book, token: str) -> list[Proposal]:
        """It replaces the book's mandate. Returns what that one had approved, and is now withdrawn."""
        self.require_paper(book)
        now = self._clock.now()
        async with self._db.transaction() as tx:
            draft = await mandates.drafted(tx, book.id, token)
            if draft is None or now >= min(draft.drafted_at + book.rules.card_lifetime, draft.terms.ends_at):
                raise BadInput(
                    tr(
                        "That card was used, replaced or left too long, so nothing was changed. /autopilot "
                        "shows what holds, and /autopilot mandate starts again."
                    )
                )
            withdrawn = await end_mandate(tx, book.id, "replaced", now)
            await mandates.grant(tx, draft, now)
        return withdrawn

    async def drop_draft(self, book: Book) -> None:
        async with self._db.transaction() as tx:
            await mandates.drop_draft(tx, book.id)

    async def revoke(self, book: Book) -> list[Proposal]:
        """Returns what was withdrawn."""
        async with self._db.transaction() as tx:
            await mandates.drop_draft(tx, book.id)
            return await end_mandate(tx, book.id, "revoked", self._clock.now())

    async def approve(
        self, tx: Transaction, mandate: Mandate, proposal: Proposal, equity: Decimal | None
    ) -> str | None:
        """Returns why not, if it did not. The executor checks what it approves as it checks any approval."""
        now, symbol = self._clock.now(), proposal.plan.symbol
        book, stake = await people.book(tx, proposal.book_id), await stakes.get(tx, proposal.book_id, symbol)
        unfinished = await proposals.with_status(tx, book.id, *_UNSENT, ProposalStatus.EXECUTING)
        quote, session = proposal.plan.quote, calendar.session_at(proposal.plan.instrument.calendar, now)
        standing = Standing(
            now,
            is_paper=self.can_hold_one(book),
            approved_today=await mandates.approvals_since(tx, book.id, day_start(now)),
            equity=equity,
            is_followed=bool(stake) or any(each.symbol == symbol for each in await watchlists.of(tx, book.person_id)),
            is_busy=any(each.plan.symbol == symbol for each in unfinished),
            has_fresh_price=quote is not None and not quote.is_stale(session, now),
            has_other_orders=bool((await protection_by_ledger(tx, book.id, symbol)).others),
            exits=stake.exits if stake else (),
        )
        if why := objection(mandate.terms, proposal, standing):
            return why
        send_by = min(now + book.rules.card_lifetime, mandate.terms.ends_at)
        won = await proposals.approve(tx, proposal.id, proposal.revision, book.person_id, now, send_by, mandate.id)
        return None if won else tr("the mandate no longer holds")

    async def tend(self) -> None:
        """Ends mandates whose date has passed or whose book has closed."""
        for seen in await mandates.granted(self._db.reader):
            if await self._why_over(self._db.reader, seen):
                async with self._db.transaction() as tx:
                    for mandate in await mandates.granted(tx, seen.book_id):
                        await self._tend(tx, mandate)

    async def _why_over(self, sql: Sql, mandate: Mandate) -> str | None:
        if all(each.id != mandate.book_id for each in await people.books_of(sql, mandate.person_id)):
            return tr_later("its book is no longer in use")
        return tr_later("its last day is over") if self._clock.now() >= mandate.terms.ends_at else None

    async def _tend(self, tx: Transaction, mandate: Mandate) -> None:
        now, book = self._clock.now(), await people.book(tx, mandate.book_id)
        if why := await self._why_over(tx, mandate):
            withdrawn = await end_mandate(tx, book.id, why, now)
            with speaking(await people.language_of(tx, mandate.person_id)):
                title = tr("Your mandate has ended: {why}", why=tr(why))
                text = tr("From now on each of the autopilot's cards needs your approval.")
                text = f"{text} {withdrawn_text(withdrawn)}".strip()
                buttons = [(tr("New mandate"), "/autopilot mandate"), (tr("Autopilot"), "/autopilot")]
                await outcomes.announce(tx, book, f"mandate:{mandate.id}", title, text, buttons)


async def end_mandate(tx: Transaction, book_id: int, why: str, now: datetime) -> list[Proposal]:
    """Returns what it had approved that was still in the desk, and is now withdrawn."""
    for mandate in await mandates.granted(tx, book_id):
        await mandates.end(tx, mandate, why, now)
    return await withdraw_unsent(tx, book_id, f"mandate ended: {why}", now)


async def withdraw_unsent(tx: Transaction, book_id: int, why: str, now: datetime) -> list[Proposal]:
    unsent = [each for each in await proposals.with_status(tx, book_id, *_UNSENT) if each.mandate_id]
    return [each for each in unsent if await proposals.move(tx, each, ProposalStatus.WITHDRAWN, now, why)]


def withdrawn_text(withdrawn: list[Proposal]) -> str:
    titles = tr_context("between clauses", "; ").join(each.plan.title for each in withdrawn)
    return tr("Withdrawn, and not sent: {titles}.", titles=titles) if withdrawn else ""
