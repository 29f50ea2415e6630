"""The whole desk: whatever follows a command, is said in plain words or comes as a button's data gets an answer."""

import asyncio
import logging
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from agent.tools import ALL_TOOLS
from bot.commands import COMMANDS
from tests.properties.strategies import examples, odd_figures, odd_marks, slips
from tests.properties.test_orders import MESSAGES
from tests.standins.models import calling
from tests.world import MONDAY, bar, text

# The desk keeps what earlier examples did to it, so a failure cannot be shrunk.
one_desk = settings(phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
_VERBS = ["approve", "edit", "reject", "half", "fit", "show", "run", "redo", "override", "ruleyes", "endrun", "x"]


def words_for(command):
    """Its own examples, and what most commands take: a symbol or a number."""
    own = [each.partition(" ")[2] for each in command.example.split(" · ")]
    # Days of a replay take seconds to pass.
    return slips(["1m"] if command.name == "advance" else [*own, "KO 1", "#1"])


@pytest.fixture
async def world(request, open_world):
    has_a_model = "model_server" in request.fixturenames
    return await open_world(**request.getfixturevalue("model_server").settings("together") if has_a_model else {})


@pytest.fixture
async def answers(world, caplog):
    """Checks the answer to one event, from a thread beside the desk's loop, since Hypothesis cannot await."""
    world.market.daily["AMD"] = [bar(MONDAY - timedelta(days=days), 99, 100, 98, 99) for days in range(60, 0, -1)]
    await world.do("/buy 10 KO")
    await world.say("/alert KO below 50")
    loop = asyncio.get_running_loop()

    def check(**fields):
        cards = asyncio.run_coroutine_threadsafe(world.send(**fields), loop).result()
        assert [each.exc_info or each.msg for each in caplog.records if each.levelno >= logging.ERROR] == []
        assert not any("Something went wrong" in text(each) for each in cards)
        return cards

    return check


@pytest.mark.parametrize("subject", sorted({each.subject for each in COMMANDS.values()}))
@pytest.mark.long_except(2)
async def test_any_words_after_any_command_get_a_card(answers, subject):
    for command in (each for each in COMMANDS.values() if each.subject == subject):

        @settings(one_desk, max_examples=examples(4).max_examples)
        @given(st.just(command.name), words_for(command))
        def answered(name, words):
            assert answers(text=f"/{name} {words}")

        await asyncio.to_thread(answered)


async def test_any_plain_words_get_a_card_while_a_trade_is_pending(answers):
    @settings(one_desk, max_examples=examples(25).max_examples)
    @given(slips(MESSAGES))
    def answered(words):
        assert answers(text=words)

    await asyncio.to_thread(answers, text="/buy 5 KO")
    await asyncio.to_thread(answered)


def arguments_for(tool):
    """Of the right types, so that they reach the tool."""
    words = slips(["KO", "5", "below 90", "4%", "6 months", "position 15%", "8:30 weekdays"])
    numbers = st.sampled_from([1, 0, -1, 10**30])
    by_type = {"string": words, "array": st.lists(words, max_size=2), "integer": numbers, "number": numbers}
    fields = {
        name: st.sampled_from(each["enum"]) if "enum" in each else by_type.get(each.get("type"), st.booleans())
        for name, each in tool.spec.parameters["properties"].items()
    }
    fields |= {"symbol": st.just("KO") | words} if "symbol" in fields else {}
    required = {name: fields.pop(name) for name in tool.spec.parameters["required"]}
    return st.tuples(st.just(tool.name), st.fixed_dictionaries(required, optional=fields))


async def test_any_arguments_of_a_tool_and_any_reply_from_a_model_get_a_card(model_server, answers):
    tools = [each for each in ALL_TOOLS if each.spec.parameters["properties"] and each.category != "research"]

    @settings(one_desk, max_examples=examples(12).max_examples)
    @given(st.lists(st.one_of(map(arguments_for, tools)), min_size=1, max_size=4), slips(["It is up 5% to $100."]))
    def answered(calls, reply):
        model_server.script.clear()
        model_server.will(calling(*calls), f"Well. {reply}")
        assert answers(text="/new") + answers(text="what do you make of all this")

    await asyncio.to_thread(answered)


async def test_half_of_an_emoji_from_a_model_does_not_lose_its_answer(model_server, answers):
    model_server.will(calling(("remember", {"note": "likes \ud83d"})), "Noted \ud83d")
    cards = await asyncio.to_thread(answers, text="what do you make of all this")
    assert "Noted \ufffd" in text(cards[0])


async def test_no_data_of_a_button_that_was_never_sent_sends_an_order(world, answers):
    numbers = odd_figures | st.sampled_from(["1", "2"])

    @settings(one_desk, max_examples=examples(40).max_examples)
    @given(st.sampled_from(_VERBS) | odd_marks, numbers, numbers, st.none() | slips(["stop 95"]))
    def answered(verb, number, revision, form):
        assert answers(press=f"{verb}:{number}:{revision}", text=form)

    before = await world.count("orders")
    await asyncio.to_thread(answered)
    assert await world.count("orders") == before
