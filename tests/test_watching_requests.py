"""What a message about theses and alerts is taken for, and what a burst of alerts offers."""

from datetime import date

import pytest

from bot.outbox import Undeliverable
from bot.plain_words import Situation, understand
from tests.test_watching import KILL, held, write  # noqa: F401
from tests.world import kinds, labels, text


def command_for(words):
    meaning = understand(words, Situation(focus="KO"))
    return meaning.command if meaning else ""


@pytest.mark.parametrize(
    "words",
    [
        "tell me about apple earnings",
        "tell me about earnings",
        "tell me about earnings for what i hold",
        "tell me when nvda reports",
        "can you tell me when apple earnings are due?",
        "tell me if nvda is above 200?",
        "tell me if nvda is above 200 right now",
        "tell me if nvda is still above 200",
        "tell me if nvda was above 200",
        "tell me if nvda is a buy",
        "let me know about apple earnings",
        "text me nvda earnings",
        "ping me tomorrow",
        "text me monday",
        "alert me in 2 days",
        "wake me at 7",
        "should i cancel my alerts?",
    ],
)
def test_a_question_or_too_little_touches_no_alert(words):
    assert not command_for(words).startswith(("/alert", "/if"))


@pytest.mark.parametrize(
    ("words", "command"),
    [
        ("tell me if nvda drops 5% in a day", "/alert nvda drops 5% in a day"),
        ("tell me when nvda is above 200", "/alert nvda is above 200"),
        ("tell me if nvda is above 200", "/alert nvda is above 200"),
        ("let me know when nvda reports", "/alert nvda reports"),
        ("alert me about apple earnings", "/alert apple earnings"),
        ("tell me before earnings for what i hold", "/alert earnings"),
        ("alert me at 200", "/alert $KO at 200"),
        ("cancel my alerts", "/alerts remove all"),
        ("delete all my alerts", "/alerts remove all"),
        ("remove my tsla alert", "/alerts remove tsla"),
        ("cancel the alerts on tsla", "/alerts remove tsla"),
        ("cancel my vix alert", "/alerts remove vix"),
        ("cancel my alert", "/alerts"),
        ("close my thesis", "/theses close"),
        ("close my ko thesis", "/theses close ko"),
        ("delete my thesis on ko", "/theses close ko"),
        ("remove kill: below 80", "/thesis $KO remove kill: below 80"),
        ("invalidated if below 80", "/thesis $KO add invalidated if below 80"),
    ],
)
def test_a_plain_request_is_its_command(words, command):
    assert command_for(words) == command


@pytest.mark.parametrize("words", ["/thesis AMD close", "/thesis close AMD", "/thesis delete amd"])
async def test_a_thesis_is_closed_in_either_order_of_words(world, words):
    await write(world, "/thesis AMD close to a breakout. kill: below 100")
    assert (await world.say(words)).title == "Closed your AMD thesis"


async def test_a_plan_to_sell_what_is_not_held_is_warned_of(held):  # noqa: F811
    assert "You hold no MSFT" in text(await held.say("/alert MSFT below 390 then sell half"))
    assert "⚠️" not in text(await held.say("/alert KO below 90 then sell half"))


async def burst_of(world, count):
    for level in range(count):
        await world.say(f"/alert KO below {91 + level / 4}")


async def test_a_bursts_buttons_differ_and_a_kill_alert_keeps_its_sell_however_many_there_are(held):  # noqa: F811
    await burst_of(held, 20)
    await write(held, KILL + "below 95")
    (burst,) = await held.trade("KO", 90)
    assert len(set(labels(burst))) == len(labels(burst)) == 19
    assert "21. 🚨 KO: a kill criterion is met" in text(burst)
    (sale,) = await held.press("21. Sell KO", burst)
    assert (sale.kind, sale.data["quantity"]) == ("proposal", 10)


async def test_a_notice_that_cannot_be_shown_holds_up_none_of_its_burst(world, caplog):
    await burst_of(world, 6)
    world.market.trade("KO", 90)
    await world.desk.watching.check()
    async with world.db.transaction() as tx:
        await tx.run("UPDATE firings SET finding_json = '{}' WHERE id = 2")
    assert kinds(await world.tick()) == ["alert"] * 5
    assert await world.tick() == []
    caplog.clear()


@pytest.mark.parametrize(("refused", "arrived", "tried"), [("At once", 8, 9), ("", 0, 4)])
async def test_a_refused_burst_is_sent_singly_unless_the_chat_refuses_all(world, monkeypatch, refused, arrived, tried):
    await burst_of(world, 8)
    send, tries = world.screen.send, []

    async def choosy(chat, number, card, replacing):
        tries.append(card)
        if card.title.startswith(refused):
            raise Undeliverable("refused")
        return await send(chat, number, card, replacing)

    monkeypatch.setattr(world.screen, "send", choosy)
    assert (len([*await world.trade("KO", 90), *await world.tick()]), len(tries)) == (arrived, tried)


async def test_notices_that_a_chat_refuses_do_not_take_every_turn(world, monkeypatch):
    await burst_of(world, 8)
    send = world.screen.send

    async def choosy(chat, number, card, replacing):
        if card.data.get("alert", 9) <= 3:
            raise Undeliverable("refused")
        return await send(chat, number, card, replacing)

    monkeypatch.setattr(world.screen, "send", choosy)
    assert await world.trade("KO", 90) == []
    monkeypatch.setattr("bot.delivery._REFUSED_PAUSE_SECONDS", 0)
    assert [each.data["alert"] for each in await world.tick()] == [4, 5, 6, 7, 8]


async def test_the_list_calls_no_thesis_intact_before_a_pass_has_checked_it(held):  # noqa: F811
    async def status():
        return (await held.say("/theses")).data["theses"][0]["status"]

    await write(held, f"{KILL}below 80; closes below 70; gross margin < 50%")
    assert await status() == "not checked yet"
    await held.tick(minutes=2)
    assert await status() == "2 intact, 1 cannot be checked"


async def test_options_on_a_stock_count_as_holding_it(world):
    world.market.earnings_days["KO"] = date(2026, 3, 13)
    await world.do("/buy 1 KO call 30d no stop")
    assert "today KO" in text(await world.say("/alert earnings"))
    assert "You hold 1 KO 10 Apr 100 call" in text(await write(world, f"{KILL}below 99.5"))
    (alert,) = (each for each in await world.trade("KO", 99) if each.kind == "alert")
    assert ("You hold 1 KO 10 Apr 100 call" in text(alert), "no position" in text(alert)) == (True, False)
    (card,) = await world.press("Sell KO 10 Apr 100 call", alert)
    assert card.title == "Sell 1 KO 10 Apr 100 call?"
    assert [each.data["symbol"] for each in await world.tick(to="2026-03-10T11:00") if each.kind == "alert"] == ["KO"]
