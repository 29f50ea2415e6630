"""Ends the autopilot's runs. A run's outcome, its proposals, their approvals and its notices are one commit."""

from dataclasses import replace
from datetime import datetime

from core.autopilot import AUTOPILOT, AutopilotRun, Conclusion, Outcome
from core.clock import Clock
from core.language import speaking, tr, tr_later
from core.people import Book
from core.plans import Origin, Proposal, ProposalStatus
from market import calendar
from storage import audit, autopilot, mandates, notices, people, proposals, schedules
from storage.db import Database, Sql, Transaction
from trading import outcomes
from trading.mandates import Mandates, end_mandate, withdraw_unsent, withdrawn_text

# Their words are stored in English, since a shutdown or a halt can end anyone's run.
HALTED = Conclusion(Outcome.HALTED, tr_later("Trading is halted, and the autopilot with it, until /resume."))
INTERRUPTED = Conclusion(
    Outcome.INTERRUPTED, tr_later("The desk stopped in the middle of this run, which is not run again.")
)
_SWITCHED_OFF = Conclusion(Outcome.STOPPED, tr_later("You switched the autopilot off during this run."))
_BOOK_GONE = Conclusion(Outcome.STOPPED, tr_later("Its book was closed during this run."))
# These last until the person does something, so a schedule tells of each once.
_LASTING = (Outcome.HALTED, Outcome.NO_MODEL, Outcome.NOTHING_TO_REVIEW)


async def conclude(tx: Transaction, run: AutopilotRun, conclusion: Conclusion, by: Mandates, now: datetime) -> bool:
    """Returns whether the mandate approved anything. It does nothing for a run that has been ended already."""
    if all(each.id != run.book_id for each in await people.books_of(tx, run.person_id)):
        await autopilot.finish(tx, run, _BOOK_GONE, now)
        return False
    previous = await autopilot.latest(tx, run.book_id, 1)
    if not await autopilot.finish(tx, run, conclusion, now):
        return False
    outcome = conclusion.outcome
    if run.asked_in or outcome not in _LASTING or [each.outcome for each in previous] != [outcome]:
        # The key's first word decides how loud a notice is. A scheduled run that waits is only a review.
        quiet = outcome is Outcome.WAITED and not run.asked_in
        await _tell(tx, run, f"{'review:' * quiet}{run.cause}", AUTOPILOT, run_id=run.id)

    mandate, approved = await mandates.in_force(tx, run.book_id, now), False
    # Exits first: they have first call on the day's count, and free what an entry may need.
    for draft in sorted(conclusion.drafts, key=lambda each: each.plan.action.is_entry):
        proposal, why = await _store(tx, run, draft, now), tr("From the autopilot.")
        if proposal.status is ProposalStatus.BLOCKED:
            why = tr("The autopilot proposed this. Nothing was sent.")
        elif mandate and not outcome.is_a_decision:
            why += " " + tr("Outside your mandate: {why}.", why=tr("the run did not finish"))
        elif mandate and (objection := await by.approve(tx, mandate, proposal, conclusion.equity)):
            why += " " + tr("Outside your mandate: {why}.", why=objection)
        elif mandate:
            approved = True
            await _tell(tx, run, f"mandated:{proposal.id}", "mandated", proposal_id=proposal.id)
            continue
        await _tell(tx, run, f"proposal:{proposal.id}", "proposal", proposal_id=proposal.id, why=why)
    return approved


async def switch_off(db: Database, clock: Clock, person_id: int) -> tuple[bool, list[Proposal]]:
    """In all of the person's books. Returns whether it was on in any, and what was withdrawn."""
    now, was_on, withdrawn = clock.now(), False, []
    async with db.transaction() as tx:
        # Dormant books too, whose schedules would otherwise wake with them.
        for book in (each for each in await people.all_books(tx) if each.person_id == person_id):
            was_on |= await is_on(tx, book, now)
            await schedules.remove(tx, person_id, AUTOPILOT, book.id)
            await mandates.drop_draft(tx, book.id)
            withdrawn += await end_mandate(tx, book.id, "switched off", now)
            for run in await autopilot.under_way(tx, book.id):
                await autopilot.finish(tx, run, _SWITCHED_OFF, now)
        if was_on:
            await audit.append(tx, now, person_id, "autopilot_off")
    return was_on, withdrawn


async def pause(tx: Transaction, book: Book, now: datetime) -> None:
    """For a halt. The run under way ends here, so that not even a quick /resume lets it propose."""
    was_on = await is_on(tx, book, now)
    for run in await autopilot.under_way(tx, book.id):
        await autopilot.finish(tx, run, HALTED, now)
    withdrawn = await withdraw_unsent(tx, book.id, "halted", now)
    if was_on:
        with speaking(await people.language_of(tx, book.person_id)):
            text = " ".join([tr("It proposes and approves nothing until /resume."), withdrawn_text(withdrawn)]).strip()
            buttons = [(tr("Autopilot off"), "/autopilot off")]
            await outcomes.announce(tx, book, f"paused:{book.id}:{now}", tr("The autopilot is paused"), text, buttons)


async def is_on(sql: Sql, book: Book, now: datetime) -> bool:
    return bool(
        await schedules.get(sql, book.person_id, AUTOPILOT, book.id)
        or await mandates.in_force(sql, book.id, now)
        or await autopilot.under_way(sql, book.id)
    )


async def _store(tx: Transaction, run: AutopilotRun, draft: Proposal, now: datetime) -> Proposal:
    plan = draft.plan
    assert draft.origin is Origin.DESK, "the critic has had its say"
    if draft.status is ProposalStatus.PENDING:
        for earlier in await proposals.caused_like(tx, run.person_id, f"{AUTOPILOT}:", ProposalStatus.PENDING):
            # One that the person has edited is theirs now.
            if (earlier.book_id, earlier.plan.symbol, earlier.revision) == (run.book_id, plan.symbol, 1):
                await proposals.move(tx, earlier, ProposalStatus.REPLACED, now, "a later run")
    # Nobody may be looking at the chat.
    expires_at = max(draft.expires_at, calendar.next_close(plan.instrument.calendar, now))
    # Where the person asked for the run, “make it half” must find its card.
    stored = replace(draft, expires_at=expires_at, thread_id=run.asked_in or draft.thread_id)
    return await proposals.insert(tx, stored, f"{run.cause}{plan.symbol}", now)


async def _tell(tx: Transaction, run: AutopilotRun, key: str, kind: str, **facts: object) -> None:
    await notices.add(tx, run.person_id, run.asked_in, key, kind, **facts)
