"""A desk on a backup that is older than its broker and its chat: nothing goes out twice, and no old tap acts."""

from datetime import timedelta

import pytest

from bot import backup_cli
from storage import people
from tests.apps import TelegramUser, on_telegram
from tests.piloting import grant
from tests.world import CHAT, D, kinds, text


class Keeper:
    """Backs a world up, and restores it, as its owner would."""

    def __init__(self, world):
        self.world, self.home = world, world.path.parent
        self.saved = self.home / "saved.zip"

    async def back_up(self):
        # The running world's file has another name than a home's.
        (self.home / "desk.db").symlink_to(self.world.path)
        await backup_cli.backup(self.home, str(self.saved))

    async def restore(self, disk_lost=False):
        """All that the desk says on its return."""
        world = self.world
        await world.stop()
        world.path = world.path.replace(self.home / "desk.db")
        if disk_lost:
            world.path.unlink()
        await backup_cli.restore(self.home, self.saved, lambda question: True)
        return [*await world.start(), *await world.settle()]


async def backed_up(world):
    await (keeper := Keeper(world)).back_up()
    return keeper


async def tickets(world):
    return len(world.venue.accepted) if world.alpaca else await world.tickets_at_broker()


async def is_halted(world):
    return (await people.get(world.db.reader, world.desk.owner_id)).halted


def said(cards):
    return "\n".join(map(text, cards))


either_way = pytest.mark.parametrize("disk_lost", [False, True], ids=["replacing", "disk lost"])


@either_way
async def test_no_button_from_before_a_restore_acts_whatever_is_asked_for_afterwards(either, disk_lost):
    world = either
    await world.say("/buy 1 KO")
    await world.say("/rules position 9%")
    await world.say("/erase")
    keeper = await backed_up(world)
    for _ in range(2):
        for words in ("/edit 2", "/buy 2 NVDA", "/rules position 8%", "/alert TSLA below 200"):
            await world.say(words)
        old = dict.fromkeys(each.action for card in world.screen.cards for row in card.buttons for each in row)
        await keeper.restore(disk_lost)
        await world.say("/resume")
        for words in ("/buy 3 AAPL", "/rules position 7%", "/alert TSLA below 100", "/erase"):
            await world.say(words)
        trail = await world.audit_kinds()
        answers = [card for action in old for card in await world.send(press=action)]
        assert kinds(answers) == ["error"] * len(old)
        assert (await world.audit_kinds(), await tickets(world)) == (trail, 0)
    assert kinds(await world.press("Approve")) == ["fill"]


@either_way
async def test_a_card_that_was_approved_after_the_backup_is_not_sent_again(alpaca, disk_lost):
    card = await alpaca.say("/buy 10 KO")
    keeper = await backed_up(alpaca)
    await alpaca.press("Approve", card)
    edits = len(alpaca.screen.edits)
    notice, fill = await keeper.restore(disk_lost)
    assert notice.title == "Restored from a backup of 9 Mar 2026, 10:00 ET"
    assert all(each in text(notice) for each in ("I will not send them: Buy 10 KO", "halted until /resume"))
    assert fill.title.startswith("Outside the desk: bought 10 KO")
    assert "Nothing was sent" not in text(await alpaca.say("/last"))
    await alpaca.say("/resume")
    assert "may have gone out before" in said(await alpaca.press("Approve", card))
    assert (await tickets(alpaca), await alpaca.held(), len(alpaca.screen.edits)) == (1, {"KO": 10}, edits)
    assert (await alpaca.say("/positions")).data["positions"][0]["stop"] == 96


async def test_a_sale_that_was_waiting_for_the_open_goes_out_only_once(either):
    world = either
    await world.do("/buy 10 KO stop 90")
    await world.tick(to="2026-03-09T20:00")
    await world.do("/sell 4 KO")
    keeper = await backed_up(world)
    await world.tick(to="2026-03-10T10:00")
    await world.settle()
    assert await world.held() == {"KO": 6}
    sent = await tickets(world)
    told = said(await keeper.restore())
    assert "I will not send them: Sell 4 KO" in told
    assert "It was not the desk" not in told
    await world.tick(minutes=20)
    # A paper book goes back with its database.
    left = 6 if world.alpaca else 10
    assert (await world.held(), await tickets(world)) == ({"KO": left}, sent if world.alpaca else 1)
    assert await world.open_orders() == [("KO", "sell", "stop", left, 90)]


@pytest.mark.parametrize("arrived", [True, False])
async def test_an_order_in_flight_is_looked_up_and_never_sent_again(alpaca, arrived):
    await alpaca.do("/buy 10 KO no stop")
    card = await alpaca.say("/sell 4 KO")
    for _ in range(9):
        alpaca.server.trouble("POST", "/v2/orders", "504 before")
    await alpaca.press("Approve", card)
    assert await alpaca.count("orders", "status = 'recorded'") == 1
    keeper = await backed_up(alpaca)
    alpaca.server._troubles.clear()
    if arrived:
        await alpaca.settle()
    told = said(await keeper.restore())
    assert ("Sold 4 KO" if arrived else "It never reached the broker") in told
    assert (await tickets(alpaca), await alpaca.held()) == (1 + arrived, {"KO": 6 if arrived else 10})
    assert await alpaca.count("orders", "status = 'recorded'") == 0


async def test_a_stop_that_the_desk_watches_is_not_acted_on_twice(alpaca):
    await alpaca.do("/buy 0.5 KO stop 96")
    await alpaca.do("/buy 0.25 KO stop 90")
    keeper = await backed_up(alpaca)
    await alpaca.pass_time("KO", 95)
    await alpaca.settle()
    assert await alpaca.held() == {"KO": D("0.25")}
    told = said(await keeper.restore())
    await alpaca.pass_time("KO", 95)
    assert await alpaca.held() == {"KO": D("0.25")}
    assert "from the restored backup" in told


async def test_the_stop_of_an_entry_that_filled_after_the_backup_may_be_out_of_date_too(alpaca):
    await alpaca.do("/buy 0.5 KO at 99 stop 96")
    keeper = await backed_up(alpaca)
    await alpaca.pass_time("KO", 99)
    await alpaca.do("/stoploss KO 90")
    await alpaca.pass_time("KO", 95)
    told = said(await keeper.restore())
    assert (await alpaca.held(), "from the restored backup" in told) == ({"KO": D("0.5")}, True)


async def test_a_watched_stop_that_the_price_has_not_reached_goes_on_protecting(alpaca):
    await alpaca.do("/buy 0.5 KO stop 96")
    await (await backed_up(alpaca)).restore()
    await alpaca.pass_time("KO", 95)
    assert await alpaca.held() == {}


async def test_the_closing_of_an_option_that_was_called_off_after_the_backup_does_not_go_on(alpaca):
    await alpaca.do("/buy 3 KO 100 call apr 17")
    alpaca.venue.fill_cap, alpaca.venue.cancel_delay = 0, timedelta(seconds=5)
    await alpaca.do("/sell 1 KO 100 call apr 17")
    # The backup falls between one limit and the next.
    for _ in range(5):
        if not await alpaca.count("orders", "cancel_asked"):
            await alpaca.tick(seconds=61)
    assert await alpaca.count("orders", "cancel_asked") == 1
    keeper = await backed_up(alpaca)
    assert await alpaca.count("stakes", "json_extract(stake_json, '$.closing.left') = '1'") == 1
    await alpaca.settle()
    await alpaca.do("/cancel KO")
    await alpaca.settle()
    alpaca.venue.fill_cap = None
    await keeper.restore()
    await alpaca.tick(minutes=16)
    assert list((await alpaca.held()).values()) == [3]


async def test_an_options_closing_order_from_the_backup_is_cancelled(alpaca):
    await alpaca.do("/buy 3 KO 100 call apr 17")
    alpaca.venue.fill_cap = 0
    await alpaca.do("/sell 1 KO 100 call apr 17")
    assert len(alpaca.venue.working()) == 1
    told = said(await (await backed_up(alpaca)).restore())
    assert (alpaca.venue.working(), await tickets(alpaca)) == ([], 2)
    assert "I will not send them: Sell 1 KO" in told


async def test_a_stop_that_was_moved_after_the_backup_stays_where_it_was_moved_to(alpaca):
    await alpaca.do("/buy 10 KO stop 96")
    keeper = await backed_up(alpaca)
    await alpaca.do("/stoploss KO 92")
    await keeper.restore()
    await alpaca.pass_time("KO", 95)
    assert (await alpaca.held(), await alpaca.open_orders()) == ({"KO": 10}, [("KO", "sell", "stop", 10, 92)])


@pytest.mark.parametrize(
    ("since", "halted"), [("nothing", False), ("a halt", True), ("disk lost", True), ("a new database", True)]
)
async def test_a_paper_desk_is_halted_unless_it_is_known_that_nobody_halted_it(world, since, halted):
    keeper = await backed_up(world)
    if since != "nothing":
        await world.say("/halt")
    if since == "a new database":
        await world.stop()
        world.path.unlink()
        await world.start()
    told = said(await keeper.restore(disk_lost=since == "disk lost"))
    assert (await is_halted(world), "halted" in told) == (halted, halted)
    assert (await world.say("/buy 1 KO")).kind == ("blocked" if halted else "proposal")


async def test_leave_that_may_have_been_taken_back_ends(studio):
    await studio.do("/buy 1 KO")
    await grant(studio)
    await studio.rule("cooling 24h")
    await studio.rule("position 50%")
    code = await studio.desk.access.issue("invite", studio.desk.owner_id)
    assert await studio.count("waiting_rules") == await studio.count("mandates", "ended_at IS NULL") == 1
    assert "Mandates and loosenings" in said(await (await backed_up(studio)).restore())
    await studio.tick(days=2)
    assert await studio.count("mandates", "ended_at IS NULL") == 0
    assert (await studio.say("/buy 200 KO")).kind == "blocked"
    assert await studio.desk.access.admit("elsewhere", "Eve", "Eve", code) == (None, False)


async def test_whoever_was_erased_or_unlinked_since_the_backup_stays_out(world):
    mia, lin = await world.member("Mia"), await world.member("Lin")
    await world.send(text="/remember my secret plan", **mia)
    await world.send(text="/lang zh", **lin)
    await world.desk.access.bind_owner("elsewhere", "a lost phone", world.desk.owner_id)
    keeper = await backed_up(world)
    await world.send(text="/erase confirm", **mia)
    await world.desk.access.bind_owner("elsewhere", "a new phone", world.desk.owner_id)
    told = await keeper.restore()
    assert sorted(each.title[:3] for each in told) == ["Res", "已从备"]
    users = [row[0] for row in await world.db.reader.all("SELECT user_id FROM identities ORDER BY 1")]
    assert users == ["Lin", "a new phone"]
    assert b"secret plan" not in world.path.read_bytes()
    assert (await world.audit_kinds()).count("restored") == 2


async def test_a_notice_or_a_brief_that_was_sent_after_the_backup_is_not_sent_again(world):
    await world.do("/buy 10 KO stop 96")
    await world.say("/brief 10:30 weekdays")
    world.market.trade("KO", 95)
    await world.desk.jobs.run_each(world.desk.jobs.all)
    keeper = await backed_up(world)
    assert kinds(await world.tick(to="2026-03-09T10:31")) == ["fill", "brief"]
    (only,) = await keeper.restore()
    assert only.title.startswith("Restored")


@either_way
async def test_what_telegram_delivers_again_after_a_restore_does_nothing(open_alpaca, bot_api, disk_lost):
    world = await open_alpaca()
    world.desk.outbox.detach(CHAT.platform)
    world.screen, me, updates = None, TelegramUser(bot_api), []
    deliver = bot_api.deliver
    bot_api.deliver = lambda update: updates.append(dict(update)) or deliver(update)
    async with on_telegram(world, bot_api):
        await me.say("/buy 10 KO")
        card = await me.sees("Buy 10 KO")
        keeper = await backed_up(world)
        await me.press(card, "Approve")
        await me.sees("Bought 10 KO")
        await me.say("/resume")
        await me.sees("Trading was not halted")
    await keeper.restore(disk_lost)
    async with on_telegram(world, bot_api):
        await me.sees("Restored from a backup")
        # Telegram still awaits the answer to a tap that it delivers again.
        bot_api._queries.add(updates[1]["callback_query"]["id"])
        for update in updates:
            deliver(update)
        await me.say("/orders")
        await me.sees("Stop 96.00: working")
    # With the database that it replaces, it knows that /resume was answered.
    assert bot_api.count("I did not act on it") == disk_lost
    assert (await is_halted(world), await tickets(world), await world.count("proposals")) == (True, 1, 1)


async def test_a_message_from_after_the_restore_is_acted_on(world):
    await (await backed_up(world)).restore(disk_lost=True)
    (late,) = await world.send(text="/resume", age=timedelta(minutes=9))
    assert ("I did not act on it" in text(late), await is_halted(world)) == (True, True)
    await world.send(text="/resume", age=timedelta(microseconds=1))
    assert not await is_halted(world)
