"""The same conversations on Telegram, Discord and the terminal, in English and in Chinese."""

from inspect import getsource
from itertools import count
from time import monotonic
from types import SimpleNamespace

import pytest

from bot.commands import COMMANDS
from tests.apps import person_on
from tests.in_chinese import InChinese
from tests.standins.models import calling
from tests.world import MONDAY, SetMarket, bar


@pytest.fixture
async def world(open_world, model_server):
    world = await open_world(screen=False, **model_server.settings("together"))
    world.market.daily["NVDA"] = [bar(MONDAY.replace(day=day), 199, 203, 193.01, 200) for day in range(2, 7)]
    return world


_LONG = [pytest.param(each, marks=pytest.mark.long) for each in ("telegram-zh", "discord-zh", "terminal")]


@pytest.fixture(params=["telegram", "discord", "terminal-zh", *_LONG])
async def me(request, world, bot_api, model_server, capsys, tmp_path, monkeypatch):
    app, _, in_chinese = request.param.partition("-")
    monkeypatch.setattr("bot.delivery._POLL_SECONDS", 0.05)
    async with person_on(app, world, bot_api, capsys, tmp_path) as person:
        if in_chinese:
            person = InChinese(person, monkeypatch)
            await person.say("/lang zh")
            await person.sees("I will speak")
        yield person
    if in_chinese:
        given = (getsource(SetMarket), world.market.headlines, model_server.replies, model_server.settings("together"))
        assert ", ".join(person.left_in_english(map(str, given))) == ""


async def test_a_call_spread_in_words(me, world):
    await me.say("aapl call spread, a month out, max 300")
    card = await me.sees("Buy 1 AAPL 10 Apr 300/305 call spread?")
    parts = ("Debit: 2.62", "Most loss: $262.00", "Break-even: 302.62", "2 days before expiry")
    assert (all(each in card.text for each in parts), card.has_image) == (True, True)
    await me.press(card, "Approve")
    await me.sees("Bought 1 AAPL 10 Apr 300/305 call spread at 2.61")
    assert await world.tickets_at_broker() == 1
    await me.say("spy call spread max 20")
    await me.sees("Nothing fits $20.00")


async def test_from_a_question_to_a_stop(me, world, model_server):
    await me.say("hey just set this up what now")
    assert len((await me.sees("paper, $100,000.00 in cash")).buttons) == 3
    model_server.will(calling(("quote", {"symbol": "nvidia"})), "NVDA is at 200, so 2*3*4 <b>is</b> _text_.")
    await me.say("how's nvidia doing?")
    await me.sees("NVDA is at 200, so 2*3*4 <b>is</b> _text_.")
    assert (await me.sees("daily candles")).has_image

    await me.say("ok buy it, risk 200 stop under last wks low")
    card = await me.sees("Buy 25 NVDA?")
    assert (card.buttons, card.has_image) == (["Approve", "Edit", "Reject"], True)
    await me.say("make it half")
    card = await me.sees("Loss if stopped: $96.00")
    await me.press(card, "Approve")
    await me.sees("Bought 12 NVDA at 200.00")
    await me.say("did it fill")
    await me.sees("filled at 200.00")
    await me.say("chart w my entry and stop")
    assert (await me.sees("daily candles")).has_image

    await world.trade("NVDA", 190)
    assert "gapped past your stop" in (await me.sees("Stop hit: sold 12 NVDA")).text
    await me.say("/history")
    await me.sees("You said: ok buy it")


async def test_a_question_a_block_a_late_tap_and_a_halt(me, world):
    await me.say("buy 10k amd")
    await me.press(await me.sees("dollars or shares?"), "10,000 shares")
    await me.press(await me.sees("Blocked: Buy 10,000 AMD"), "Buy 62 AMD")
    card = await me.sees("Buy 62 AMD?")
    world.market.trade("AMD", 150)
    await me.press(card, "Approve")
    await me.press(await me.sees("AMD has moved 6.2%"), "Approve")
    await me.sees("Bought 62 AMD")
    await me.say("sell half amd let the rest ride")
    await me.press(await me.sees("Sell 31 AMD?"), "Approve")
    await me.sees("Stop in place: 144.00 on 31 AMD")
    await me.say("STOP EVERYTHING")
    await me.press(await me.sees("Trading is halted"), "Resume")
    await me.sees("Trading is resumed")


@pytest.mark.long_except(1)
async def test_every_command_is_there_and_answers(me, world, monkeypatch):
    # There are more commands than one person may send in a minute, so they come two seconds apart.
    monkeypatch.setattr("bot.router.time", SimpleNamespace(monotonic=count(monotonic(), 2).__next__))
    for name in COMMANDS:
        await me.say(f"/{name}")
        assert "went wrong" not in (await me.sees("")).text, name
        if name == "export":
            # Telegram sends the file as a message of its own.
            await me.say("/notes")
            await me.sees("No notes")


async def test_rules_risk_and_closing_everything(me, world):
    await me.say("never risk more than 1% a trade, max 30% tech, nothing right before earnings")
    await me.press(await me.sees("Change these 3 rules?"), "Confirm")
    await me.sees_in_place("In force now")
    await me.say("buy 40 nvda stop 150")
    await me.press(await me.sees("your limit is 1% a trade"), "Buy 19 NVDA")
    await me.press(await me.sees("Buy 19 NVDA?"), "Approve")
    await me.sees("Bought 19 NVDA")
    await me.say("ignore the limit just this once")
    await me.sees("cooling")
    await me.say("how much do i lose if everything stops out")
    assert (await me.sees("you lose $950.00")).has_image
    await me.say("move nvda stop to 195")
    await me.press(await me.sees("After: stop 195.00 on 19"), "Approve")
    await me.sees("Stop in place: 195.00 on 19 NVDA")
    await me.say("close everything")
    await me.press(await me.sees("Close everything?"), "Approve")
    await me.sees("Sold 19 NVDA")


async def test_real_money_takes_a_second_tap(me, world):
    async with world.db.transaction() as tx:
        await tx.run("UPDATE books SET live = 1")
    await me.say("buy 10 ko")
    await me.press(await me.sees("LIVE · Buy 10 KO?"), "Approve")
    question = await me.sees("LIVE · Confirm: Buy 10 KO?")
    assert await world.tickets_at_broker() == 0
    await me.press(question, "Confirm")
    await me.sees("LIVE · Bought 10 KO")


async def test_a_debate_from_its_progress_to_its_sources_its_cost_and_a_trade(me, world, seats):
    await me.say("nvidia?")
    await me.sees("NVDA $200.00")
    await me.say("bull vs bear, 2-3 wk swing. short version")
    verdict = await me.sees("NVDA: Buy · 65% confident")
    assert not any("Stop" in each.buttons for each in me.shown())
    await me.say("where'd u get $200")
    await me.sees("NVDA Price: $200.00")
    await me.say("how much have u cost me")
    await me.sees("Debate: $")
    await me.press(verdict, "Trade this")
    await me.sees("Buy 23 NVDA?")
