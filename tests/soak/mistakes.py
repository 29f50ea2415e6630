"""For each check, a mistake that it must catch."""

from dataclasses import replace
from unittest.mock import AsyncMock, patch
from uuid import uuid4

from bot.delivery import Delivery
from bot.jobs import Jobs
from bot.outbox import Outbox
from brokers.alpaca.broker import AlpacaBroker
from core.errors import Unavailable
from market.memo import Memo
from trading.service_outages import ServiceOutage
from trading.timetable import Timetable


def _instead(owner, name, wrong):
    """`wrong` is given the method that it replaces."""
    right = getattr(owner, name)
    return lambda: patch.object(owner, name, lambda *arguments, **named: wrong(right, *arguments, **named))


async def _send_again_under_a_new_id(submit, broker, ticket):
    try:
        return await submit(broker, ticket)
    except Unavailable:
        return await submit(broker, replace(ticket, client_id=str(uuid4())))


async def _take_an_outage_for_a_delivery(send, *arguments, **named):
    try:
        return await send(*arguments, **named)
    except Unavailable:
        return None


async def _never_forget_a_run(run_due, timetable):
    if not timetable._running:
        await run_due(timetable)


async def _keep_the_last_card_of_all(send, outbox, person_id, chat, card, replacing=None):
    outbox.last = (card, getattr(outbox, "last", None))
    return await send(outbox, person_id, chat, card, replacing)


async def _keep_a_time_for_each_fetch(share, memo, key, fetch):
    vars(memo).setdefault("_fetched_at", []).append(None)
    return await share(memo, key, fetch)


async def _store_every_run(wake, jobs, job):
    await wake(jobs, job)
    if not jobs._db.is_full and job.name == "reminders":
        await jobs._run(replace(job, work=lambda: _note(jobs)))


async def _note(jobs):
    async with jobs._db.transaction() as tx:
        await tx.run("INSERT INTO saved_settings VALUES (?, '1')", f"ran at {jobs._clock.now()}")


MISTAKES = {
    "orders": _instead(AlpacaBroker, "submit", _send_again_under_a_new_id),
    "notices": _instead(Delivery, "_send", _take_an_outage_for_a_delivery),
    "jobs": _instead(Timetable, "run_due", _never_forget_a_run),
    "outages": lambda: patch.object(ServiceOutage, "worked", AsyncMock()),
    "memory": _instead(Outbox, "send", _keep_the_last_card_of_all),
    "caches": _instead(Memo, "share", _keep_a_time_for_each_fetch),
    "database": _instead(Jobs, "wake", _store_every_run),
}
