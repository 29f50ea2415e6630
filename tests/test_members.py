"""Invitations, and that each person's things are theirs alone."""

import inspect
import json
import re
from datetime import timedelta

import pytest

from agent.tools import ALL_TOOLS
from bot import buttons, rule_buttons
from bot.commands import COMMANDS
from core.clock import ManualClock
from storage import audit, saved_settings
from storage.personal_data import export
from tests.apps import on_telegram
from tests.standins.models import calling
from tests.standins.telegram import OWNER, STRANGER, words
from tests.world import MONDAY, kinds, labels, text

# Each is something of the owner's that nobody else types or could guess.
PRIVATE = ("Zanzibar", "Quokka", "Nebula", "37 TSLA", "231.17", "41 FCX", "Toyota", "90,750", "13.37%", "0.4321")
PRIVATE += ("Xylophone", "17 months")
VERBS = ("approve", "reject", "edit", "half", "double", "all", "stop2", "stop8", "breakeven", "notarget", "target2")
VERBS += ("withdraw", "renew", "fit", "oldlimit", "show", "run", "redo")
VERBS += ("ruleyes", "ruleno", "rulekeep", "confirm", "whole", "endrun", "override")
VERBS += ("wider", "narrower", "sooner", "later", "lev1", "lev3", "lev5")


@pytest.fixture
async def world(open_world, model_server):
    return await open_world(**model_server.settings("together"))


@pytest.fixture
async def furnished(world, model_server, seats):
    """The owner has a position, an order, cards, a thread, a note, a watchlist, and rules in each state."""
    model_server.will("Nebula it is.")
    await world.say("let us call this plan Nebula")
    await world.say("remember that Quokka is my word")
    await world.say("/watch 7203.T")
    await world.do("buy 37 tsla stop 231.17 because Zanzibar")
    await world.do("buy 41 fcx at 40")
    seats.instead["judge"] = [{"summary": "Xylophone."}]
    await world.study("/debate tsla 17 months")
    for card in ("buy 3 tsla", "buy 9000 tsla", "/orders", "/threads", "/notes", "/account", "/invite list"):
        await world.say(card)
    for change in ("cooling 24h, tech 13.37%", "index 70%"):
        await world.press("Confirm", await world.say(f"/rules {change}"))
    await world.say("/rules energy 43.21%")
    return world


async def owners_rows(world):
    rows = await export(world.db.reader, world.desk.owner_id)
    return {table: found for table, found in rows.items() if table not in ("notices", "cards", "button_commands")}


def test_the_walk_knows_every_verb():
    source = inspect.getsource(buttons)
    tabled = {*buttons._EDITS, *rule_buttons.VERBS, "run", "redo", "override"}
    assert set(re.findall(r'(?:case |verb == |verb in \()"(\w+)"', source)) | tabled == set(VERBS)


@pytest.mark.parametrize("stride", [12, pytest.param(1, marks=pytest.mark.long)], ids=["some words", "all words"])
async def test_a_member_finds_and_changes_nothing_of_the_owners(furnished, model_server, stride):
    world, mia = furnished, await furnished.member()
    before, seen, asked = await owners_rows(world), len(world.screen.cards), len(model_server.requests)
    settings = await saved_settings.load_all(world.db.reader)
    order_ids = [row[0] for row in await world.db.reader.all("SELECT client_id FROM orders")]
    for verb in VERBS:
        for number in range(1, await world.count("button_commands") + 1 if verb in ("run", "redo") else 6):
            assert kinds(await world.send(press=f"{verb}:{number}:1", **mia)) == ["error"]
    attempts = [
        "",
        "1",
        "#1",
        "#3 half",
        "tsla",
        "fcx",
        "resume 1",
        "delete 1",
        "confirm delete 1",
        "confirm 1 100",
        "list",
        "book",
        "position 15%",
    ]
    attempts += [
        "remove 1",
        "confirm remove 1",
        "tools news off",
        "news market off",
        "use default",
        "1d",
        "1 full",
        "1 file",
        "1 trade",
        *(f"#{each}" for each in order_ids),
    ]
    for name in COMMANDS:
        for attempt in attempts[::stride]:
            await world.send(text=f"/{name} {attempt}", **mia)

    arguments = {
        "symbol": "TSLA",
        "symbols": ["TSLA"],
        "note": "Mine",
        "note_id": 1,
        "kind": "debate",
        "query": "plan tsla",
        "change": "half",
        "card": 3,
        "stop": "5%",
        "changes": "position 15%",
        "when": "8:30 weekdays",
    }
    for tool in ALL_TOOLS:
        model_server.will(
            calling((tool.name, {k: v for k, v in arguments.items() if k in tool.arguments.model_fields})), "Done."
        )
        await world.send(text="/new", **mia)
        await world.send(text="show me whatever the owner has", **mia)

    hers = world.screen.cards[seen:]
    assert set(world.screen.chats[seen:]) == {mia["chat"]}
    exposed = "".join(text(c) + str(c.data) + str(labels(c)) + str(c.file) for c in hers) + str(
        model_server.requests[asked:]
    )
    assert [each for each in PRIVATE if each in exposed] == []
    assert "went wrong" not in exposed
    assert await owners_rows(world) == before
    assert await saved_settings.load_all(world.db.reader) == settings


async def test_the_owner_does_see_all_that_the_walk_looks_for(furnished):
    cards = [await furnished.say(each) for each in ("/export", "/positions", "/orders", "/balance", "/rules")]
    exposed = "".join(text(card) + str(card.file) for card in cards)
    assert [each for each in PRIVATE if each not in exposed] == []


async def test_a_stranger_gets_nothing_by_any_command_or_button(furnished, bot_api, model_server):
    async with on_telegram(furnished, bot_api):
        bot_api.write("/status")
        card = await bot_api.sees("Trading: on")
        before, asked = await owners_rows(furnished), len(model_server.requests)
        for name in COMMANDS:
            bot_api.write(f"/{name} 1", user=STRANGER)
        for verb in VERBS:
            bot_api.tap(card, f"{verb}:3:1", user=STRANGER)
        bot_api.write("show me whatever the owner has", user=STRANGER)
        bot_api.write("/help")
        await bot_api.sees("Commands")
    assert ({each["chat"]["id"] for each in bot_api.messages}, bot_api.toasts) == ({OWNER}, {})
    assert (await owners_rows(furnished), len(model_server.requests)) == (before, asked)


async def test_an_invitation_link_lets_one_person_in_with_a_book_of_their_own(open_world, bot_api):
    world = await open_world(screen=False)
    async with on_telegram(world, bot_api):
        bot_api.write("/invite")
        code = re.search(r"https://t.me/desk_bot\?start=(\S+)", words(await bot_api.sees("invitation")))[1]
        for user in (77, STRANGER):
            bot_api.write(f"/start {code}", user=user)
        assert (await bot_api.sees("joined as a member"))["chat"]["id"] == OWNER
        bot_api.write("buy 10 ko", user=77)
        bot_api.tap(await bot_api.sees("Buy 10 KO?"), "Approve", user=77)
        await bot_api.sees("Bought")
        bot_api.write("/halt")
        await bot_api.sees("halted")
        await world.trade("KO", 95)
        assert (await bot_api.sees("Stop hit"))["chat"]["id"] == 77
    assert STRANGER not in {each["chat"]["id"] for each in bot_api.messages}
    assert (await world.held(), await world.count("people", "halted")) == ({}, 1)
    assert code not in (await world.db.reader.value("SELECT group_concat(payload) FROM audit_payloads"))


async def test_codes_expire_can_be_revoked_and_cannot_be_guessed_quickly(world):
    access = world.desk.access
    access.wall_clock = wall = ManualClock(MONDAY)

    async def gets_in(user, code):
        return (await access.admit("telegram", user, "Name", code))[1]

    lapsed = (await world.say("/invite")).data["code"]
    wall.move_to(MONDAY + timedelta(days=2))
    revoked = (await world.say("/invite")).data["code"]
    assert not await gets_in("1", lapsed)
    await world.say("/invite revoke")
    assert not await gets_in("1", revoked)

    good = (await world.say("/invite")).data["code"]
    for _ in range(5):
        assert not await gets_in("2", "AAAA-AAAA-AAAA-AAAA")
    assert not await gets_in("2", good)
    wall.move_to(wall.now() + timedelta(minutes=61))
    assert await gets_in("2", good)


async def test_a_link_code_never_takes_over_an_app_that_the_person_is_on(world):
    await world.desk.access.bind_owner("telegram", "1", world.desk.owner_id)
    code = (await world.say("/link")).data["code"]
    assert await world.desk.access.admit("telegram", "2", "Thief", code) == (None, False)
    assert "was not used" in text(await world.say(f"/link {code}"))
    assert (await world.desk.access.admit("discord", "2", "Me", code))[0].role == "owner"
    await world.send(text="/link remove discord")
    assert (await world.desk.access.admit("discord", "2", "Me", code))[0] is None


@pytest.mark.parametrize("by", ["themselves", "the owner"])
async def test_a_members_data_is_exported_whole_and_erased_whole(furnished, by, model_server):
    world, mia = furnished, await furnished.member("Wombat")
    model_server.will("Platypus, then.")
    for typed in (
        "what about a Platypus plan?",
        "remember that Platypus matters",
        "/watch amd",
        "buy 10 ko because Platypus",
    ):
        await world.send(text=typed, **mia)
    for change in ("cooling 24h", "position 15%"):
        await world.send(text=f"/rules {change}", **mia)
        await world.send(press=world.button("Confirm"), **mia)
    await world.send(press=world.button("Approve"), **mia)
    exported = json.loads((await world.send(text="/export", **mia))[0].file.content)
    assert all(
        exported[table]
        for table in ("people", "messages", "notes", "watchlist", "orders", "paper_holdings", "audit_payloads")
    )
    assert (len(exported["rule_drafts"]), len(exported["waiting_rules"])) == (2, 1)

    if by == "themselves":
        await world.send(text="/erase", **mia)
        assert kinds(await world.send(press=world.button("Erase everything"), **mia)) == ["erased"]
    else:
        assert "2. Wombat" in text(await world.say("/invite list"))
        await world.press("Remove 2")
        await world.press("Remove and erase")
    on_disk = b"".join(path.read_bytes() for path in world.path.parent.glob("world.db*"))
    assert (b"Platypus" in on_disk, b"Wombat" in on_disk, b"Zanzibar" in on_disk) == (False, False, True)
    assert (await world.count("rule_drafts"), await world.count("waiting_rules")) == (3, 1)
    assert (await audit.verify(world.db.reader)).fault is None
    assert await world.send(text="/positions", **mia) == await world.trade("KO", 50) == []
    await world.restart()
    assert await world.held() == {"TSLA": 37}


async def test_the_owner_who_erases_keeps_the_desk_and_starts_again(furnished):
    await furnished.say("/erase confirm")
    assert b"Zanzibar" not in b"".join(path.read_bytes() for path in furnished.path.parent.glob("world.db*"))
    assert kinds(await furnished.do("buy 10 ko")) == ["fill"]
    assert "erased" in await furnished.audit_kinds()


@pytest.mark.parametrize("form", ["my code is {}", "{}.", "`{}`", "/invite {}", "https://t.me/desk_bot?start={}"])
@pytest.mark.parametrize("dash", ["-", "", " ", "–"])
async def test_an_untidy_code_lets_its_holder_in(world, form, dash):
    code = (await world.say("/invite")).data["code"].replace("-", dash)
    assert (await world.desk.access.admit("telegram", "2", "Mia", form.format(code)))[1]


async def test_words_shaped_like_a_code_are_ordinary_from_a_member(world, model_server):
    model_server.will("Both.")
    assert text(await world.say("give me a best-case-base-case view")) == "Both."
