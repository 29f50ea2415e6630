import asyncio

from storage import events
from trading import priority
from trading.priority import Priority


async def test_background_work_waits_for_an_approval_and_for_nothing_else(world, monkeypatch):
    monkeypatch.setattr(priority, "_HEAD_START_SECONDS", 3600)
    card = await world.say("/buy 1 KO")
    await world.desk.priority.give_way()
    await world.press("Approve", card)
    waiting = asyncio.create_task(world.desk.priority.give_way())
    assert (await asyncio.wait([waiting], timeout=0.05))[1] == {waiting}
    waiting.cancel()


async def test_work_that_never_waits_still_lets_other_tasks_run():
    other, pacing = asyncio.create_task(asyncio.sleep(0)), Priority()
    await pacing.give_way()
    assert other.done()


async def test_an_approval_never_passes_its_own_senders_reject(world):
    async def write(number):
        async with world.db.transaction() as tx:
            await events.claim(tx, str(number), world.clock.now())

    card = await world.say("/buy 1 KO")
    await asyncio.gather(*map(write, range(50)), world.press("Reject", card), world.press("Approve", card))
    assert await world.tickets_at_broker() == 0
