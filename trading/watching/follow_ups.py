"""What follows an alert: its plan's card, the end of its snooze, and the person's response to it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from core.clock import Clock
from core.criteria.wording import criterion_text
from core.errors import BadInput, Unavailable
from core.language import speaking, tr
from core.tripwires import Firing, Response, Standing
from core.wording import request_text
from market import calendar
from storage import firings, people, tripwires
from storage.db import Database
from trading import outcomes
from trading.proposals import Asker, Proposals
from trading.watching.firing import announce, shown_by, tell
from trading.watching.watcher import Watcher

log = logging.getLogger(__name__)

_CARD_TRIED_FOR = timedelta(minutes=15)
_AT_ONCE = 6


class FollowUps:
    def __init__(self, db: Database, clock: Clock, watcher: Watcher, drafts: Proposals) -> None:
        self._db, self._clock, self._watcher, self._drafts = db, clock, watcher, drafts

    async def bring_cards(self) -> None:
        await self._for_each(await firings.owing_cards(self._db.reader), self._bring_card)

    async def end_snoozes(self) -> None:
        now, snoozed = self._clock.now(), await firings.snoozed(self._db.reader)
        await self._for_each([each for each in snoozed if each.snoozed_until and each.snoozed_until <= now], self._wake)

    async def next_snooze_end(self) -> datetime | None:
        return next((each.snoozed_until for each in await firings.snoozed(self._db.reader)), None)

    async def respond(
        self, person_id: int, firing_id: int, response: Response, snoozed_until: datetime | None = None
    ) -> Firing:
        """Returns it as it then stands. One that has been acted on stays so, and a mere look changes only a new one."""
        async with self._db.transaction() as tx:
            firing, now = await firings.get(tx, person_id, firing_id), self._clock.now()
            if firing is None:
                raise BadInput(tr("There is no such alert; /alerts fired lists yours."))
            is_a_look = response is Response.ACKNOWLEDGED and not snoozed_until
            if not firing.is_open or (is_a_look and firing.response is not Response.PENDING):
                return firing
            await firings.respond(tx, firing, response, now, snoozed_until)
            tripwire = await tripwires.get(tx, person_id, firing.tripwire_id)
            if tripwire and not tripwire.criterion.rule and response is Response.DISMISSED:
                # News has no recovery to wait for, so the person's word re-arms it, for later headlines.
                standing = Standing(judged=tripwire.standing.judged, judged_from=now)
                await tripwires.save(tx, replace(tripwire, standing=standing))
            return replace(firing, response=response, snoozed_until=snoozed_until)

    async def _bring_card(self, firing: Firing) -> None:
        plan, finding = firing.finding.plan, firing.finding
        assert plan is not None
        in_use = [each.id for each in await people.books_of(self._db.reader, firing.person_id)]
        try:
            if firing.book_id not in in_use:
                raise BadInput(tr("The book that it was for is no longer in use."))
            draft = await self._drafts.draft(Asker(firing.person_id, firing.book_id, None), plan)
        except (BadInput, Unavailable) as error:
            if isinstance(error, BadInput) or self._clock.now() - firing.at >= _CARD_TRIED_FOR:
                title = tr("No card to {plan}", plan=request_text(plan))
                text = tr("{error} Nothing was sent.", error=error)
                retry = (tr("Make a card"), f"/{plan.action} ${plan.instrument.symbol}")
                async with self._db.transaction() as tx:
                    if await firings.settle_card(tx, firing.id):
                        await tell(tx, firing.person_id, f"alert:{firing.id}:no card", title, text, retry)
            return
        lasting = replace(draft, expires_at=calendar.next_close(plan.instrument.calendar, self._clock.now()))
        async with self._db.transaction() as tx:
            if await firings.settle_card(tx, firing.id):
                proposal = await self._drafts.store(tx, lasting, f"alert:{firing.id}")
                await outcomes.show(
                    tx, proposal, tr("From your alert. {criterion}.", criterion=criterion_text(finding.criterion))
                )

    async def _wake(self, firing: Firing) -> None:
        tripwire, finding = await tripwires.get(self._db.reader, firing.person_id, firing.tripwire_id), firing.finding
        tripwire, recovered = tripwire or finding.ended, False
        if tripwire and tripwire.criterion.rule:
            ((measurer, check),) = await self._watcher.measure([replace(tripwire, instrument=finding.instrument)])
            standing = tripwire.standing
            recovered = check.is_met is False and (standing.armed or check.has_recovered(standing.fired_on))
            caveat = {
                False: tr("It is back across the line, but not by much."),
                None: tr("I cannot check it just now."),
            }
            fresh = measurer.finding(check, caveat.get(check.is_met))
            finding = replace(fresh, rationale=finding.rationale, ended=finding.ended, looked_at=self._clock.now())
        async with self._db.transaction() as tx:
            now = self._clock.now()
            if await firings.get(tx, firing.person_id, firing.id) != firing:
                return
            await firings.respond(tx, firing, Response.ACKNOWLEDGED if recovered else Response.PENDING, now)
            if tripwire and recovered:
                title = tr("Snooze over: {symbol} has recovered", symbol=finding.instrument.symbol)
                text = tr(
                    "{criterion}: no longer so. Now: {figures}.",
                    criterion=criterion_text(finding.criterion),
                    figures=finding.figures,
                )
                await tell(tx, firing.person_id, f"alert:{firing.id}:{now}", title, text, shown_by(tripwire))
            else:
                await firings.reword(tx, firing.id, finding)
                await announce(tx, firing.person_id, firing.id, now, again=True)

    async def _for_each(self, due: Sequence[Firing], work: Callable[[Firing], Awaitable[None]]) -> None:
        """Side by side, so that one person's slow broker holds up nobody else's card."""

        async def one(firing: Firing) -> None:
            try:
                async with turns:
                    with speaking(languages[firing.person_id]):
                        await work(firing)
            except Exception:
                log.exception("Alert %s could not be followed up", firing.id)

        turns, languages = asyncio.Semaphore(_AT_ONCE), await people.languages(self._db.reader) if due else {}
        await asyncio.gather(*map(one, due))
