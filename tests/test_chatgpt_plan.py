"""A desk that runs on its owner's ChatGPT plan."""

import json

import pytest

from agent.budget import Feature
from agent.models.faults import ModelDown
from core.market import Headline
from tests.piloting import wait
from tests.standins.chatgpt import ChatGpt, plan_error
from tests.standins.models import KEY, Failure, calling
from tests.test_models import ASKED
from tests.world import D, text

STORY = "tell me a story"


@pytest.fixture
async def model_server():
    async with ChatGpt().serving() as server:
        yield server
    assert server.violations == []


@pytest.fixture
async def alone(open_studio, model_server):
    """With a login, and no other model."""
    model_server.log_in()
    return await open_studio(None, **model_server.addresses)


@pytest.fixture
async def beside_a_key(open_studio, model_server):
    model_server.log_in()
    world = await open_studio("together", agent_temperature=0.3)
    await world.say("/model use chatgpt")
    return world


def paid_by(server):
    found = {"key" if each["authorization"] == f"Bearer {KEY}" else "plan" for each in server.headers}
    server.headers.clear()
    return found


async def test_a_turn_with_a_tool_costs_nothing_even_with_the_budget_spent(open_studio, model_server):
    world = await open_studio("chatgpt", agent_temperature=0.3, cost_day_limit="0.01")
    await world.desk.budget.tab(None, Feature.CHAT, override=True).hold(D(5))
    model_server.will(calling(("quote", {"symbol": "KO"})), "It is calm.")
    assert text((await world.send(text=STORY))[0]).strip() == "It is calm."
    cost = await world.say("/cost")
    assert (cost.data["day"]["spent"], "Your ChatGPT plan counts as $0" in text(cost)) == (0, True)
    assert paid_by(model_server) == {"plan"}


async def test_an_address_and_a_key_that_are_left_over_are_not_used(open_studio, model_server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    world = await open_studio("chatgpt", agent_base_url=f"{model_server.url}/elsewhere")
    assert text(await world.say(STORY)).strip() == "Done."
    assert "openai-organization" not in model_server.headers[0]
    assert paid_by(model_server) == {"plan"}


async def test_research_is_free_and_counts_against_the_cap_on_runs(alone):
    await alone.say("/cost runs 1")
    verdict = await alone.study("/debate ko")
    assert (verdict.data["rating"], verdict.data["cost"]) == ("buy", 0)
    assert "has had its 1 research run" in text(await alone.study("/debate ko fresh"))


async def test_a_member_gets_another_model_for_turns_research_and_jobs(beside_a_key, model_server):
    world, mia = beside_a_key, await beside_a_key.member()
    assert "for you alone.\nMembers use default." in text(await world.say("/model")).replace("\n  ", "\n")
    for who, payer in ((mia, "key"), ({}, "plan")):
        await world.send(text="/watch KO", **who)
        scripts = {
            STORY: [],
            "/debate ko": [],
            "/procedure portfolio": ["Fine."],
            "/autopilot now": [calling(wait()), "That is all."],
        }
        for words, script in scripts.items():
            model_server.will(*script)
            await world.send(text=words, **who)
            assert (paid_by(model_server), model_server.script) == ({payer}, []), words
        await world.send(text="/alert KO when the CEO resigns", **who)
        world.market.headlines["KO"] = [Headline("A quiet day", "Wire", world.clock.now())]
        model_server.will(json.dumps({"happened": []}))
        await world.tick(minutes=1)
        assert paid_by(model_server) == {payer}
    assert "(together)" in text((await world.send(text="/status", **mia))[0])


async def test_with_no_other_model_a_member_is_told_why_and_can_still_trade(alone, model_server):
    mia = await alone.member()
    for words in (STORY, "/debate ko", "/procedure portfolio", "/autopilot now", "/status"):
        assert "owner’s ChatGPT plan, which is for them alone" in text(await alone.study(words, **mia)), words
    assert (await alone.study("/analyze ko", **mia)).title == "KO: rules only, no model"
    assert (await alone.study("buy 1 ko", **mia)).kind == "proposal"
    assert "ChatGPT" not in text(await alone.study("/cost", **mia))
    assert ("Members have no model" in text(await alone.say("/model")), model_server.requests) == (True, [])


async def test_no_call_on_a_members_tab_reaches_the_plan(alone, model_server):
    mia = await alone.member()
    for person_id in (mia["person_id"], 999):
        with pytest.raises(ModelDown, match="for them alone"):
            await alone.desk.configuration.agent.model.complete(ASKED, alone.desk.budget.tab(person_id, Feature.CHAT))
    assert model_server.requests == []


async def test_a_login_counts_on_a_running_desk_and_another_of_its_models_can_be_saved(open_studio, model_server):
    world = await open_studio("together")
    assert "pocketdesk login chatgpt" in text(await world.say("/model use chatgpt"))
    model_server.log_in()
    assert "The plan’s models: scripted, scripted-mini." in text(await world.say("/model"))
    await world.say("/model add mini chatgpt scripted-mini temperature 1")
    await world.say("/model use mini")
    await world.say(STORY)
    assert (model_server.requests[-1]["model"], paid_by(model_server)) == ("scripted-mini", {"plan"})


async def test_a_token_that_dies_early_is_replaced_once_for_a_whole_committee(alone, model_server):
    model_server.live_access.clear()
    assert ((await alone.study("/committee ko")).data["rating"], model_server.refreshes) == ("buy", 1)


async def test_a_revoked_login_says_to_log_in_again_and_never_falls_back_to_a_paid_key(beside_a_key, model_server):
    model_server.disconnect()
    for words in (STORY, STORY, "/debate ko", "/model", "/status"):
        assert "Log in again with `pocketdesk login chatgpt`" in text(await beside_a_key.study(words)), words
    assert (model_server.requests, model_server.refreshes) == ([], 1)
    model_server.log_in()
    assert text(await beside_a_key.say(STORY)).strip() == "Done."


async def test_a_new_token_that_is_refused_too_is_not_replaced_again(alone, model_server):
    model_server.refuses_all = True
    assert ("Log in again" in text(await alone.say(STORY)), model_server.refreshes) == (True, 1)


@pytest.mark.parametrize(
    ("status", "body", "told"),
    [
        (429, plan_error("usage_limit_exceeded"), "usage limit. Manage usage: https://chatgpt.com/settings/usage"),
        (403, plan_error("user_not_eligible"), "does not let this account"),
        (404, {"error": {"code": "model_not_found"}}, "has no model scripted"),
    ],
)
async def test_a_refusal_is_explained_and_not_retried(alone, model_server, status, body, told):
    model_server.will(Failure(status, body))
    assert (told in text(await alone.say(STORY)), len(model_server.requests)) == (True, 1)


async def test_a_brief_outage_is_retried(alone, model_server):
    model_server.will(Failure(503, plan_error("usage_unavailable"), {"Retry-After": "0.01"}), "Back.")
    assert text(await alone.say(STORY)).strip() == "Back."


async def test_tokens_reach_no_chat_prompt_or_database(alone, model_server, caplog):
    model_server.live_access.clear()
    await alone.say(STORY)
    access, refresh = model_server.tokens[2:]
    model_server.will(Failure(400, {"error": {"message": f"Bad header {access}"}}))
    assert "Bad header" in text(await alone.say(STORY))
    asked = len(model_server.requests)
    await alone.say(f"is {refresh} any good")
    stored = b"".join(each.read_bytes() for each in alone.path.parent.glob("world.db*")).decode(errors="replace")
    seen = "".join([stored, caplog.text, json.dumps(model_server.requests), *map(text, alone.screen.cards)])
    assert ([each for each in model_server.tokens if each in seen], len(model_server.requests)) == ([], asked)


async def test_it_speaks_chinese(alone, model_server):
    mia = await alone.member()
    for who in ({}, mia):
        await alone.send(text="/lang zh", **who)
    assert "仅供本人使用" in text(await alone.study(STORY, **mia))
    model_server.disconnect()
    assert "重新登录" in text(await alone.say(STORY))
