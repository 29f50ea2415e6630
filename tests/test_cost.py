"""The cost guard."""

import asyncio
import json
from datetime import timedelta

import pytest

from agent.budget import Feature, OverBudget
from agent.models.prices import CEILING, Price, Prices
from bot.model_profiles import model_profile
from bot.settings import Settings
from bot.settings_loading import load_settings
from core.errors import CannotStart
from core.messages import Usage
from storage import spending
from tests.standins.models import Reply, calling
from tests.world import MONDAY, D, kinds, labels, text, until

DEAR = json.dumps({"scripted": {"input": 1, "output": 2}})
USED = Usage(100_000, 100_000, cached_tokens=50_000)


async def spend(world, amount, feature="chat", person_id=None):
    async with world.db.transaction() as tx:
        row = await spending.add(tx, person_id or world.desk.owner_id, feature, world.clock.now())
        await spending.update(tx, row, D(amount), D(0), world.clock.now())


async def committed(world):
    return sum(each.committed for each in await spending.since(world.db.reader, MONDAY, world.clock.now()))


@pytest.mark.parametrize(
    ("provider", "model", "overrides", "dollars"),
    [
        ("openai", "gpt-6.1-terra", {}, "0.5525"),
        ("anthropic", "claude-sonnet-5-5", {}, "1.105"),
        ("anthropic", "claude-sonnet-5-6", {}, "1.2"),
        ("gemini", "gemini-3.1-flash-lite", {}, "0.16375"),
        ("featherless", "some/model", {}, CEILING.of(USED)),
        ("ollama", "local", {}, "0"),
        ("ollama", "local", {"local": Price(D(1), D(2), D(0))}, "0.25"),
    ],
)
def test_prices_count_cached_tokens_and_an_unknown_hosted_model_is_never_free(provider, model, overrides, dollars):
    profile = model_profile(Settings(agent_provider=provider, agent_model=model, agent_api_key="unused"))
    assert Prices(overrides).cost(profile, USED, MONDAY.replace(month=12)) == D(dollars)


@pytest.mark.parametrize(
    ("name", "value"), [("AGENT_PRICES", '{"m": {"input": -1, "output": 1}}'), ("COST_DAY_LIMIT", "lots")]
)
def test_a_bad_cost_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(CannotStart, match=name):
        load_settings()


async def test_of_two_debates_that_the_cap_has_room_for_one_of_exactly_one_starts(open_studio, seats):
    studio = await open_studio(agent_prices=DEAR)
    await spend(studio, "0.10", "monitoring")
    await spend(studio, "0.82")
    await studio.restart()
    seats.gates["bull"] = asyncio.Event()
    await asyncio.gather(*(studio.router.handle(studio.incoming(text=f"/debate {each}")) for each in ("ko", "amd")))
    await until(lambda: "error" in kinds(studio.screen.cards))
    seats.gates["bull"].set()
    await studio.desk.answers.idle()
    assert (kinds(studio.screen.cards)[2:], len(seats.calls)) == (["error", "verdict"], 6)
    assert "budget for the day" in text(studio.screen.cards[2])


async def test_fifty_runs_started_at_once_never_pass_a_cap(open_studio, seats, model_server):
    studio = await open_studio(agent_prices=DEAR)
    people, symbols = [await studio.member(f"m{n}") for n in range(25)], ("ko", "amd")
    highest = []

    async def dearest(body):
        highest.append(await committed(studio))
        reply = await seats(body)
        return Reply(reply.text, input_tokens=len(json.dumps(body["messages"])) // 2)

    model_server.improviser = dearest
    asked = (studio.incoming(text=f"/debate {symbol}", **each) for each in people for symbol in symbols)
    await asyncio.gather(*map(studio.router.handle, asked))
    await studio.desk.answers.idle()
    endings = [each.kind for each in studio.screen.cards if each.kind in ("verdict", "error")]
    assert (len(endings), 10 < endings.count("verdict") < 50) == (50, True)
    assert D("0.8") < max(*highest, await committed(studio)) <= D("0.9")
    assert all(each.data["rating"] for each in studio.screen.cards if each.kind == "verdict")


@pytest.mark.parametrize(
    ("period", "days_ago", "amount"), [("day", 0, "0.9"), ("week", 2, "4.5"), ("month", 9, "13.5")]
)
async def test_with_the_budget_spent_no_model_is_called_and_all_else_works(
    studio, model_server, period, days_ago, amount
):
    await spend(studio, amount)
    await studio.tick(days=days_ago)
    assert f"budget for the {period}" in text(await studio.say("tell me a story"))
    assert "budget" in text((await studio.send(text="/procedure portfolio"))[-1])
    assert (await studio.study("/debate ko")).kind == "error"
    assert (await studio.study("/analyze ko")).title == "KO: rules only, no model"
    assert (kinds(await studio.do("buy 1 ko")), model_server.requests) == (["fill"], [])
    await studio.desk.budget.tab(None, Feature.MONITORING).hold(D("0.1"))


async def test_a_member_has_a_fifth_and_sees_only_their_own(studio):
    mia = await studio.member()
    await spend(studio, "0.33")
    await spend(studio, "0.199", person_id=mia["person_id"])
    refused = await studio.study("/debate ko", **mia)
    assert ("Your share" in text(refused), labels(refused)) == (True, ["Cost"])
    assert (await studio.study("/cost", **mia)).data["day"] == {"spent": D("0.199"), "cap": D("0.2")}
    assert (await studio.study("/cost day 9", **mia)).kind == "error"
    assert (await studio.study("/debate ko")).kind == "verdict"


async def test_an_override_arms_after_three_seconds_and_works_once(studio, seats):
    await spend(studio, "1")
    refused = await studio.study("/debate ko")
    assert "not armed" in text((await studio.press("Override"))[0])
    await studio.tick(seconds=3)
    assert kinds(await studio.send(press=studio.button("Override"), **await studio.member())) == ["error"]
    assert (await studio.press("Override", refused))[-1].data["rating"] == "buy"
    assert (kinds(await studio.press("Override", refused)), len(seats.calls)) == (["error"], 6)
    assert await committed(studio) > 1


async def test_a_reservation_left_by_a_crash_lapses(studio):
    await studio.desk.budget.tab(studio.desk.owner_id, Feature.DEBATE).hold(D("0.9"))
    await studio.restart()
    studio.clock.move_to(MONDAY + timedelta(minutes=14))
    with pytest.raises(OverBudget):
        await studio.desk.budget.tab(studio.desk.owner_id, Feature.CHAT).hold(D("0.01"))
    await studio.tick(minutes=1)
    assert (await studio.study("/debate ko")).kind == "verdict"


async def test_caps_are_set_from_chat_under_the_environment_and_zero_switches_one_off(open_studio):
    studio = await open_studio(cost_week_limit="0")
    await spend(studio, "6")
    assert "COST_WEEK_LIMIT" in text(await studio.say("/cost week 3"))
    for words in ("/cost day off", "/cost runs 1"):
        await studio.say(words)
    await studio.restart()
    assert (await studio.study("/debate ko")).kind == "verdict"
    assert "1 research run" in text(await studio.study("/debate amd"))
    await studio.tick(days=1)
    assert (await studio.study("/debate amd")).kind == "verdict"


async def test_cost_shows_bars_features_and_members_and_outlives_an_erasure(studio, model_server):
    mia = await studio.member()
    model_server.will(calling(("about", {})), Reply("Hel", ending="broken"), "Hello.")
    await studio.send(text="hello there, who are you", **mia)
    debate = await studio.study("/debate ko")
    card = await studio.say("how much have u cost me")
    whole_call = D(4000 * 10 + 1000 + 40 * 50).scaleb(-8)
    assert 2 * whole_call < card.data["by_feature"]["chat"] < 3 * whole_call
    assert abs(card.data["by_feature"]["debate"] - debate.data["cost"]) < D("0.000001")
    assert all(part in text(card) for part in ("Day   ", "█░░░░░░░░░", "Mia", "Debate: $", " each"))
    await studio.press("Erase", await studio.say("/erase"))
    assert (await studio.say("/cost")).data["month"] == card.data["month"]


async def test_a_model_with_no_price_is_warned_of(open_studio):
    assert "scripted has no known price" in text(await (await open_studio(agent_prices="{}")).say("/cost"))
