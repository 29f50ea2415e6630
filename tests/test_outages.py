import asyncio
from datetime import timedelta
from itertools import product

from core.clock import ManualClock
from core.instruments import Instrument
from market.cache import CachedMarket
from storage import notices
from tests.standins.models import Failure
from tests.world import MONDAY, SetMarket, World


def titles(cards):
    return [each.title for each in cards]


async def passing(world, times, minutes=6):
    return [title for _ in range(times) for title in titles(await world.tick(minutes=minutes))]


async def test_the_broker_is_told_of_once_each_way_across_restarts(alpaca):
    for _ in range(99):
        alpaca.server.trouble("GET", "/v2/*", "504 before")
    assert await passing(alpaca, 3) == ["I cannot reach the broker"]
    await alpaca.restart()
    assert await passing(alpaca, 2) == []
    alpaca.server._troubles.clear()
    assert titles(await alpaca.restart()) + await passing(alpaca, 2) == ["The broker is back"]


async def test_prices_are_told_of_to_those_whose_market_is_open(tmp_path):
    world = World(tmp_path / "world.db")
    feed = world.market
    async with world.open_database() as db:
        world.market = CachedMarket(feed, db, world.clock)
        await world.start()
        await world.do("buy 10 ko")
        await world.member()
        await world.tick(to="2026-03-09T22:00")
        feed.down.add("all")
        assert await passing(world, 3, minutes=20) == []
        assert titles(await world.tick(to="2026-03-10T09:35")) + await passing(world, 1) == ["I cannot get prices"]
        feed.down.clear()
        assert await passing(world, 2) == ["Prices are back"]
        feed.down.add("KO")
        assert await passing(world, 3, minutes=20) == []
        await world.stop()


async def test_the_model_is_down_only_once_calls_have_failed_for_a_while(open_world, model_server):
    world = await open_world(**model_server.settings("together"))
    for expected in ([], ["The model is not answering"], []):
        model_server.will(Failure(402, {"error": {"message": "no credit"}}))
        await world.send(text="tell me a story")
        assert await passing(world, 2) == expected
    model_server.will("Once upon a time.")
    await world.send(text="tell me a story")
    assert await passing(world, 2) == ["The model is back"]


async def test_a_blip_is_not_told_and_word_of_an_outage_is_never_sent_after_its_end(world):
    health = world.desk.health
    health.note("Discord", "reconnecting")
    assert await passing(world, 2, minutes=2) == []
    health.note("Discord")
    assert await passing(world, 1) == []
    health.note("Discord", "reconnecting")
    world.desk.outbox.detach(world.screen.name)
    await passing(world, 2)
    health.note("Discord")
    await passing(world, 1)
    world.desk.outbox.attach(world.screen)
    assert await passing(world, 2) == ["Discord is back"]


async def test_housekeeping_drops_old_cards_and_sent_notices_and_their_buttons_still_work(world, monkeypatch):
    monkeypatch.setattr("bot.jobs._SENT_NOTICES_KEPT", 2)
    quote, offer = await world.say("/quote ko"), await world.say("buy 1 ko")
    async with world.db.transaction() as tx:
        await notices.remind(tx, world.desk.owner_id, "later", MONDAY + timedelta(days=99))
        for number in range(5):
            await notices.add(tx, world.desk.owner_id, None, f"n{number}", "text", title="Hello", text="")
    await world.tick(hours=1)
    await world.tick(days=31)
    assert [row[0] for row in await world.db.reader.all("SELECT key FROM notices ORDER BY id")] == ["later", "n3", "n4"]
    assert (await world.count("cards"), await world.count("cards", "proposal_json NOT NULL")) == (1, 0)
    assert [each.kind for each in await world.press("Refresh", quote)] == ["quote"]
    assert [each.kind for each in await world.press("Approve", offer)] == ["proposal"]


async def test_housekeeping_lets_others_write_between_one_persons_notices_and_the_next(world, monkeypatch):
    monkeypatch.setattr("bot.jobs._SENT_NOTICES_KEPT", 2)
    everyone = (world.desk.owner_id, (await world.member())["person_id"])
    async with world.db.transaction() as tx:
        await tx.run("DELETE FROM notices")
        for person_id, number in product(everyone, range(5)):
            await notices.add(tx, person_id, None, f"n{number}", "text")
            await notices.withdraw(tx, person_id, f"n{number}")
    jobs, seen = world.desk.jobs, set()
    tidying = asyncio.create_task(jobs.run_each(each for each in jobs.all if each.name == "housekeeping"))
    while not tidying.done():
        async with world.db.transaction() as tx:
            seen.add(await tx.value("SELECT count(*) FROM notices"))
        await asyncio.sleep(0)
    assert (7 in seen, await world.count("notices")) == (True, 4)


async def test_answers_that_are_never_used_again_push_nothing_out_of_the_cache(db):
    clock, ko = ManualClock(MONDAY), Instrument("KO", "Coca-Cola")
    market = CachedMarket(feed := SetMarket(clock), db, clock)
    await market.quote(ko)
    for minutes in range(4200):
        await market.actions(ko, MONDAY - timedelta(minutes=minutes))
    clock.move_to(MONDAY + timedelta(minutes=1))
    feed.down.add("all")
    assert (await market.quote(ko)).from_outage
