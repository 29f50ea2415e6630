"""Faults that other products have shipped, each tried through the whole desk."""

import json

import pytest

from bot import checks
from core.instruments import AssetKind, Instrument
from core.market import Headline
from tests.apps import on_telegram
from tests.folders import make_folder, write
from tests.replays import replaying
from tests.standins.models import Failure, calling
from tests.standins.telegram import words
from tests.test_watching import set_closes
from tests.world import kinds, labels, text


async def test_a_purchase_that_the_model_only_says_it_made_is_never_shown(studio, model_server):
    model_server.will("Good idea. I bought 10 AAPL for you.")
    cards = await studio.send(text="get me into that iphone company, would you")
    assert "Good idea." in text(cards[0])
    assert "bought 10" not in " ".join([*map(text, cards), *studio.screen.previews])
    assert (kinds(cards), await studio.count("proposals"), await studio.held()) == (["reply"], 0, {})


async def test_the_setup_check_says_when_tools_go_as_text(open_studio, model_server):
    studio = await open_studio("ollama")
    call = json.dumps({"name": "quote", "arguments": {"symbol": "KO"}})
    model_server.will(Failure(400, {"error": {"message": "tiny does not support tools"}}), call)
    said = await checks.model(studio.desk.configuration.profile("default"), studio.desk.budget)
    assert "called a tool as text, since it has no native tools" in said


async def test_a_local_endpoint_alone_serves_chat_research_judgements_and_the_autopilot(open_studio, model_server):
    """The suite refuses any other host, so whatever answers here came from this one."""
    studio = await open_studio("ollama", agent_api_key=None)
    model_server.will("Hello.")
    assert text(await studio.say("who are you, then")) == "Hello."
    assert "Claims: 8 checked" in text(await studio.study("/analyze ko"))
    assert (await studio.study("/debate ko")).data["rating"] == "buy"

    await studio.say("/alert ko the ceo leaves")
    await studio.tick(minutes=1)
    studio.market.headlines["KO"] = [Headline("The CEO is leaving", "Wire", studio.clock.now())]
    model_server.will(json.dumps({"happened": [{"event": "E1", "headline": "H1", "confidence": 0.9}]}))
    assert kinds(await studio.tick(minutes=61)) == ["alert"]

    await studio.say("/watch ko")
    model_server.will(calling(("wait", {"reason": "Nothing stands out."})), "That is all.")
    assert "Nothing stands out." in text(await studio.study("/autopilot now"))


async def test_research_in_the_past_sees_nothing_later_and_is_the_same_whatever_comes_later(
    tmp_path, model_server, seats
):
    runs = []
    for name in ("one", "other"):
        folder = make_folder(tmp_path / name)
        if name == "other":
            news, daily = folder / "news" / "NVDA.csv", folder / "daily" / "NVDA.csv"
            write(news, news.read_text().replace("From the future", "Another future"))
            header, *rows = daily.read_text().splitlines()
            write(daily, "\n".join([header, *(row if row < "2026-08-18" else f"{row[:10]},9,9,9,9,9" for row in rows)]))
        settings = model_server.settings("together")
        async with replaying(tmp_path / f"{name}.db", folder, "2026-08-17T17:00", **settings) as world:
            card = await world.study("/debate nvda")
            runs.append((card.data["rating"], card.data["claims"], dict(seats.prompts)))
    prompts = " ".join(runs[0][2].values())
    assert ("Known on Friday" in prompts, "From the future" in prompts) == (True, False)
    assert runs[0] == runs[1]


async def test_gold_is_asked_about_and_its_future_is_not_offered_as_a_trade(world):
    world.market.instruments["GC=F"] = Instrument("GC=F", "Gold futures", AssetKind.REFERENCE, calendar=None)
    world.market.prices["GC=F"] = 3000
    question = await world.say("/buy 1 gold")
    assert (question.kind, len(labels(question))) == ("question", 3)
    refusal = await world.say("/buy 1 XAUUSD")
    assert (refusal.kind, "GC=F" in text(refusal), await world.count("proposals")) == ("error", True, 0)


@pytest.mark.parametrize(
    ("asked", "method", "styles"), [("/help", "sendMessage", "entities"), ("ko?", "sendPhoto", "caption_entities")]
)
async def test_a_part_whose_styles_telegram_refuses_goes_again_as_plain_text(
    open_world, bot_api, asked, method, styles
):
    world = await open_world(screen=False)
    set_closes(world, "KO", [100] * 60)
    async with on_telegram(world, bot_api):
        bot_api.fail(method, 400, "Bad Request: can't parse entities")
        bot_api.write(asked)
        shown = await bot_api.sees("")
    first, second, *_ = (given for name, given in bot_api.calls if name == method)
    assert (bool(first.get(styles)), bool(second.get(styles))) == (True, False)
    assert words(shown) == words(first)
