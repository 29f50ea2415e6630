"""Settings, models and books, changed from chat."""

from dataclasses import replace

import pytest

from agent.models.providers import PROVIDERS
from core.secrets import Redactor
from tests.standins.models import KEY, Failure, calling
from tests.world import kinds, labels, text


async def test_a_time_zone_is_chosen_by_button_or_name_and_kept(world):
    await world.say("/settings")
    await world.press("Time zone")
    assert "Europe/London (from chat)" in text((await world.press("London"))[0])
    await world.press("Time zone")
    await world.say("sao paulo")
    await world.restart()
    assert "approve by 9 Mar 11:15 UTC-03" in text(await world.say("buy 10 ko"))
    await world.press("Approve")
    assert "11:00 UTC-03" in text((await world.trade("KO", 95))[0])
    assert "10:01 ET" in text((await world.send(text="/status", **await world.member()))[0])
    assert (await world.say("/settings timezone narnia")).kind == "error"


async def test_the_environment_outranks_chat_which_outranks_the_default(world):
    assert (await world.say("/settings")).data["tools"] == {"value": "all on", "from": "default"}
    await world.say("/settings tools news off")
    await world.say("/settings timezone london")
    assert (await world.say("/settings")).data["tools"] == {"value": "news off", "from": "chat"}
    world.settings.agent_tools_off, world.settings.pocketdesk_timezone = "chart", "Asia/Tokyo"
    await world.restart()
    shown = (await world.say("/settings")).data
    assert (shown["tools"], shown["timezone"]["value"]) == (
        {"value": "chart off", "from": "the environment"},
        "Asia/Tokyo",
    )
    assert "outranks chat" in text(await world.say("/settings tools chart on"))


@pytest.mark.parametrize(
    ("setting", "price", "heard"),
    [
        ("notices fills on", 110, [False]),
        ("notices fills silent", 110, [True]),
        ("notices fills off", 110, []),
        ("notices fills off", 95, [False]),
        ("quiet 9pm to 10:30am", 110, [True]),
        ("quiet 22:00-10:00", 110, [False]),
        ("quiet 9-11", 95, [False]),
    ],
)
async def test_loudness_and_quiet_hours_which_a_stop_ignores(world, setting, price, heard):
    assert (await world.say(f"/settings {setting}")).kind == "settings"
    assert kinds(await world.do("buy 10 ko")) == ["fill"]
    assert [card.silent for card in await world.trade("KO", price)] == heard
    assert await world.count("notices", "NOT delivered") == 0


async def test_news_and_tools_are_switched_off_for_the_command_and_the_agent(open_world, model_server):
    world = await open_world(**model_server.settings("together"))
    await world.say("/settings news")
    await world.press("market: on")
    await world.say("/settings tools")
    await world.press("propose_trade: on")
    assert "switched off" in text(await world.say("/news ko"))
    model_server.will(calling(("news", {"symbol": "KO"})), "None.")
    await world.say("what are they saying about coke")
    assert ("switched off" in model_server.sent(), '"name": "propose_trade"' in model_server.sent()) == (True, False)


async def test_a_saved_model_takes_over_in_mid_thread_and_research_can_differ(open_world, model_server, monkeypatch):
    monkeypatch.setitem(PROVIDERS, "anthropic", replace(PROVIDERS["anthropic"], base_url=model_server.url))
    world = await open_world(**model_server.settings("together"), anthropic_api_key=KEY)
    model_server.will(calling(("orders", {})), "From the first.", "From the second.")
    await world.say("what is open, in your words?")
    await world.say("/model add Deep anthropic claude-opus-5-6 tokens 2000")
    await world.press("Chat: deep")
    assert (await world.say("/model research default")).data == {"chat": "deep", "research": "default"}
    await world.restart()
    model_server.provider = "anthropic"
    assert text(await world.say("and who is this now?")) == "From the second."
    assert (model_server.requests[-1]["model"], model_server.requests[-1]["max_tokens"]) == ("claude-opus-5-6", 2000)
    assert "From the first." in model_server.sent()
    assert world.desk.configuration.model_for("research", world.desk.owner_id).profile.model == "scripted"
    assert (await world.say("/model remove deep")).data == {"chat": "default", "research": "default"}


async def test_a_model_cannot_be_given_an_address_or_another_providers_key(open_world, model_server):
    world = await open_world(**model_server.settings("together"))
    for typed in (
        "add x custom http://127.0.0.1/v1",
        "add x openai gpt url a",
        "add x nobody",
        "add default openai",
        "use x",
    ):
        assert (await world.say(f"/model {typed}")).kind == "error"
    assert "Chat: gpt" not in labels(await world.say("/model add gpt openai"))
    assert "needs OPENAI_API_KEY" in text(await world.say("/model gpt"))


@pytest.mark.parametrize(
    "pasted",
    [
        f"is {KEY} right?",
        "/model add x openai sk-proj-0123456789abcdefghijklmn",
        "remember that my bot is 987654321:AAF0123456789abcdefghijklmnopqrstuv",
        "MTIzNDU2Nzg5MDEyMzQ1Njc4.GaBcDe.0123456789abcdefghijklmnopq",
        "PKABCDEF0123456789XY",
        "buy 1 ko because 0123456789abcdef0123456789abcdef",
        "ALPACA_SECRET_KEY=ab/0123456789-x",
    ],
)
async def test_a_pasted_key_is_not_stored_or_sent_and_the_person_is_told_to_replace_it(
    open_world, model_server, pasted
):
    world = await open_world(**model_server.settings("together"))
    assert "replace that key" in text(await world.say(pasted))
    assert model_server.requests == []
    assert pasted[-16:].encode() not in b"".join(path.read_bytes() for path in world.path.parent.glob("world.db*"))


@pytest.mark.parametrize(
    "ordinary",
    [
        "see https://example.com/a/0123456789abcdef0123456789abcdef",
        "meta-llama/Llama-3.3-70B-Instruct-Turbo",
        "AAPL241213C00250000",
    ],
)
def test_links_model_names_and_contracts_are_no_keys(ordinary):
    assert not Redactor().finds_a_key_in(ordinary)


async def test_books_are_apart_a_card_keeps_its_book_and_a_halt_covers_them_all(world):
    await world.do("buy 10 ko at 90")
    card = await world.say("buy 5 ko")
    assert (await world.say("/account new swing $25k")).data["active"] == "swing"
    await world.press("Approve", card)
    assert (await world.say("positions")).data["positions"] == []
    assert "“swing”" in text((await world.do("buy 1 ko"))[0])
    await world.restart()
    assert (await world.say("balance")).data["equity"] == 25_000
    assert "cancelled: 1" in text(await world.say("/halt"))
    await world.say("/account paper")
    assert (await world.say("positions")).data["positions"][0]["quantity"] == 5


async def test_a_reset_asks_first_ends_old_cards_and_cannot_be_repeated_by_an_old_button(world):
    await world.do("buy 10 ko")
    pending, blocked = await world.say("buy 1 nvda"), await world.say("buy 9000 nvda")
    question = await world.say("/account reset 50k")
    assert await world.held() == {"KO": 10}
    await world.press("Yes", question)
    assert (await world.say("balance")).data["cash"] == 50_000
    assert kinds(await world.press("Approve", pending) + await world.press("Buy", blocked)) == ["error", "error"]
    assert await world.trade("KO", 50) == []
    await world.do("buy 1 nvda")
    assert kinds(await world.press("Yes", question)) == ["error"]
    assert len((await world.say("positions")).data["positions"]) == 1


async def test_status_shows_services_jobs_and_the_age_of_the_data(world):
    assert "SPY is from 0 s ago" in (await world.say("/status")).data["services"]["Prices"]
    world.market.as_of["SPY"] = world.clock.now().replace(hour=13)
    card = await world.say("/status")
    assert "stale: SPY is from 60 min ago" in text(card)
    assert all(state.startswith("ran") for state in card.data["jobs"].values())


async def test_status_lists_every_book_and_tells_a_member_nothing_of_what_went_wrong(open_world, model_server):
    world = await open_world(**model_server.settings("together"))
    mia = await world.member()
    await world.say("/account new swing")
    model_server.will(Failure(400, {"error": {"message": "Invalid content: sell my Quokka"}}))
    await world.say("tell me a thing")
    world.desk.health.note_job("reconciliation", "There is no price for Zanzibar.")
    mine, (hers,) = text(await world.say("/status")), await world.send(text="/status", **mia)
    assert all(each in mine for each in ("Paper book:", "“swing”:", "refused the request", "Zanzibar"))
    assert "Quokka" not in mine
    assert [each for each in ("Quokka", "Zanzibar", "swing") if each in text(hers) + str(hers.data)] == []
    assert text(hers).count("⚠️") == 2


@pytest.mark.parametrize(
    ("typed", "zone"),
    [
        ("time zone london", "Europe/London"),
        ("timezone EST", "America/New_York"),
        ("timezone UTC+2", "UTC+2"),
        ("tz gmt -05:00", "UTC-5"),
        ("timezone utc+5:30", "Asia/Kolkata"),
        ("timezone mumbai", "Asia/Kolkata"),
        ("timezone san francisco", "America/Los_Angeles"),
        ("timezone São Paulo", "America/Sao_Paulo"),
    ],
)
async def test_a_time_zone_is_read_as_people_name_it(world, typed, zone):
    assert (await world.say(f"/settings {typed}")).data["timezone"]["value"] == zone


async def test_quiet_hours_that_could_be_most_of_the_day_are_asked_about(world):
    assert labels(await world.say("/settings quiet 10-7")) == ["22:00 to 07:00", "10:00 to 19:00", "10:00 to 07:00"]
    assert (await world.press("22:00"))[0].data["quiet"]["value"] == "22:00 to 07:00"
    for typed in ("hours 23-6", "23:00 06:00", "11pm-6"):
        assert (await world.say(f"/settings quiet {typed}")).data["quiet"]["value"] == "23:00 to 06:00"
    assert "The app I last wrote in" in labels(await world.say("/settings app"))


async def test_the_model_command_says_what_is_missing(open_world, model_server):
    world = await open_world(**model_server.settings("together"))
    assert "choose custom in `pocketdesk setup`" in text(await world.say("/model add c custom foo"))
    for verb in ("use", "research", "remove"):
        assert (await world.say(f"/model {verb}")).title == "Which model?"
