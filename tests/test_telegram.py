"""Real python-telegram-bot against the strict Bot API stand-in."""

import asyncio
import logging
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.cards import Card, Item, Prose, Text
from bot.cards.layout import visible_text
from bot.charts.pictures import Allocation, draw
from bot.commands import COMMANDS
from bot.platforms.telegram.rendering import parts
from core.broker import Position
from core.instruments import Instrument
from core.people import Chat
from storage import paper
from tests.apps import on_telegram as serving
from tests.folders import make_folder
from tests.process import pocketdesk, running
from tests.standins.models import Reply
from tests.standins.telegram import GROUP, OWNER, STRANGER, TOKEN, buttons, words
from tests.world import MONDAY, D, bar, until


@pytest.fixture
async def world(open_world, model_server):
    return await open_world(screen=False, **model_server.settings("together"))


@pytest.fixture
async def api(world, bot_api):
    async with serving(world, bot_api):
        yield bot_api


async def settled(api):
    """All that was sent before this has been dealt with."""
    seen = len(api.messages)
    api.write("/notes")
    await api.sees("No notes", after=seen)
    return [each for each in api.messages if "No notes" not in words(each)]


async def bought(api, order="buy 10 ko", **where):
    api.write(order, **where)
    api.tap(await api.sees("Loss if stopped"), "Approve")
    return await api.sees("Bought")


async def test_only_the_holder_of_the_printed_link_becomes_the_owner_and_only_once(world, bot_api):
    async with serving(world, bot_api, owner=None) as announced:
        code = (await until(lambda: re.search(r"start=([\w-]{1,64})$", "".join(announced))))[1]
        bot_api.write("/start", user=STRANGER)
        bot_api.write("/start wrong-ü", user=STRANGER)
        bot_api.write(f"/start {code}", user=STRANGER, chat=GROUP)
        bot_api.write(f"/start {code}")
        bot_api.write(f"/start {code}", user=STRANGER)
        assert [each["chat"]["id"] for each in await settled(bot_api)] == [OWNER]
    await world.restart()
    async with serving(world, bot_api, owner=None) as announced:
        await settled(bot_api)
        assert "start=" not in "".join(announced)


async def test_anyone_else_gets_nothing_in_private_or_in_a_group(api, world):
    api.write("/buy@desk_bot 10 ko")
    card = await api.sees("Loss if stopped")
    for chat in (None, GROUP):
        api.write("/positions", user=STRANGER, chat=chat)
        api.write("/halt", user=STRANGER, chat=chat)
    api.write("/halt", chat=GROUP, sender_chat={"id": GROUP, "type": "supergroup"})
    api.write("/halt@other_bot", chat=GROUP)
    api.tap(card, "Approve", user=STRANGER)
    assert (await settled(api), api.toasts, await world.audit_kinds()) == ([card], {}, ["proposed"])


async def test_the_menu_comes_from_the_declarations(api):
    await until(lambda: api.menu)
    assert [each["command"] for each in api.menu] == [name for name, command in COMMANDS.items() if command.listed]


async def test_replayed_and_edited_updates_do_nothing_twice(api, world):
    update = api.write("buy 10 ko")
    api.deliver(update)
    api.deliver({"edited_message": update["message"] | {"text": "buy 20 ko"}})
    assert len(await settled(api)) == await world.count("proposals") == 1


async def test_an_order_typed_hours_ago_is_not_acted_on_but_a_halt_is(api, world):
    for late in ("buy 10 ko", "get me out of everything that fell", "/resume", "/halt"):
        api.write(late, age_seconds=3 * 3600)
    await settled(api)
    assert (api.count("did not act on it"), await world.audit_kinds()) == (3, ["halted"])


@pytest.mark.long
async def test_a_halt_sent_while_the_desk_was_down_stops_the_entry_that_waited_for_the_open(bot_api, tmp_path):
    flags = ("--data", make_folder(tmp_path / "data"), "--at")
    await asyncio.to_thread(pocketdesk, "chat", *flags, "2026-08-17T08:00", lines=["buy 10 ko", "/press Approve"])
    for typed in ("/resume", "/halt", "/orders"):
        bot_api.write(typed, age_seconds=120)
    settings = {"TELEGRAM_BOT_TOKEN": TOKEN, "TELEGRAM_BASE_URL": bot_api.url, "TELEGRAM_OWNER_ID": str(OWNER)}
    async with running("run", *flags, "2026-08-17T10:00", **settings):
        await bot_api.sees("No open orders")
    assert [words(each)[:14] for each in bot_api.messages] == ["Trading is hal", "Your /resume c", "No open orders"]
    assert "Entry cards withdrawn: 1" in words(bot_api.messages[0])


async def test_a_photo_card_is_closed_in_place_and_a_second_tap_gets_a_toast(api, world):
    world.market.daily["KO"] = [bar(MONDAY.replace(day=day), 99, 101, 98, 100) for day in range(2, 7)]
    api.write("buy 10 ko")
    card = await api.sees("Loss if stopped")
    approve = buttons(card)["Approve"]
    assert ("photo" in card, approve) == (True, "approve:1:1")
    api.tap(card, approve)
    await api.sees("Bought")
    assert (words(card).splitlines()[0], buttons(card)) == ("✅ Approved: Buy 10 KO", {})
    again = api.tap(card, approve)
    await until(lambda: "already approved" in (api.toasts.get(again) or "") or api.count("already approved"))
    assert await world.tickets_at_broker() == 1

    api.write("/chart ko")
    chart = await api.sees("3m · daily")
    api.tap(chart, "1m")
    assert await api.sees("1m · daily") is chart


async def test_a_progress_card_goes_when_its_result_comes_with_a_chart(api, world):
    outbox, chat = world.desk.outbox, Chat("telegram", str(OWNER))
    chart = draw(Allocation("Book", "", "", [("KO", D(1))]))
    await settled(api)
    for ending in (Card("notice", "Done"), *(Card("notice", "Done", [Text("x" * n)], image=chart) for n in (9, 2000))):
        progress = await outbox.send(world.desk.owner_id, chat, Card("progress", "Testing"))
        await outbox.send(world.desk.owner_id, chat, ending, progress)
    left = [each["message_id"] for each in api.messages if words(each) == "Testing"]
    assert (len(left), api.deleted) == (2, left)


async def test_refresh_edits_in_place_and_an_unchanged_card_is_no_error(api, world):
    await bought(api)
    api.write("/positions")
    card = await api.sees("1 position")
    tap = api.tap(card, "Refresh")
    await until(lambda: tap in api.toasts)
    world.market.trade("KO", 101)
    api.tap(card, "Refresh")
    assert await api.sees("now 101.00") is card
    assert api.count("1 position") == 1


async def test_a_reply_to_an_older_card_edits_that_one(api):
    api.write("buy 10 ko")
    api.write("buy 10 amd")
    await api.sees("Buy 10 AMD?")
    api.write("half", reply_to_message=await api.sees("Buy 10 KO?"))
    assert "Approve" in buttons(await api.sees("Buy 5 KO?"))


async def test_topics_are_threads_and_a_lost_topic_sends_its_notices_to_the_main_chat(api, world):
    assert (await bought(api, topic=7))["message_thread_id"] == 7
    api.write("/quote nvda", chat=GROUP, topic=8)
    api.write("/quote amd", chat=GROUP, message_thread_id=99)
    assert "message_thread_id" not in await api.sees("AMD $160")
    assert (await api.sees("NVDA $200"))["message_thread_id"] == 8
    assert await world.count("threads") == 3
    api.lost_topics.add(7)
    await world.trade("KO", 95)
    assert "message_thread_id" not in await api.sees("Stop hit")


async def test_a_notice_survives_a_429_an_outage_a_block_and_a_restart(world, bot_api):
    async with serving(world, bot_api):
        bot_api.write("buy 10 ko")
        card = await bot_api.sees("Loss if stopped")
        bot_api.fail("sendMessage", 429, "Too Many Requests: retry after 1", retry_after=1)
        bot_api.tap(card, "Approve")
        await bot_api.sees("Bought")
        await settled(bot_api)
        bot_api.down = True
        await world.trade("KO", 95)
    await world.restart()
    bot_api.blocked.add(OWNER)
    async with serving(world, bot_api):
        await asyncio.sleep(0.05)
        bot_api.down = False
        await until(lambda: any("Stop hit" in given.get("text", "") for _, given in bot_api.calls))
        bot_api.blocked.clear()
        await settled(bot_api)
        await bot_api.sees("Stop hit")
    assert (bot_api.count("Bought"), bot_api.count("Stop hit")) == (1, 1)


async def test_polling_goes_on_after_a_conflict_and_says_why(world, bot_api, caplog):
    bot_api.fail("getUpdates", 409, "Conflict: terminated by other getUpdates request")
    with caplog.at_level(logging.WARNING):
        async with serving(world, bot_api):
            await settled(bot_api)
    assert "another program is using this bot's token" in caplog.text


async def test_a_flood_limit_drops_previews_and_never_the_final_text(api, model_server):
    halfway = asyncio.Event()
    model_server.will(Reply("The start of it, and the end of it.", gate=halfway))
    api.fail("editMessageText", 429, "Too Many Requests: retry after 2", retry_after=2)
    api.write("tell me a story")
    await until(lambda: any(method == "editMessageText" for method, _ in api.calls))
    halfway.set()
    await api.sees("The start of it, and the end of it.")
    assert len(api.messages) == 1


async def test_250_positions_all_arrive_with_the_buttons_on_the_last_part(api, world):
    async with world.db.transaction() as tx:
        for number in range(250):
            position = Position(Instrument(f"S{number}X", "Stock"), D(1), D(10), D(10))
            await paper.set_holding(tx, world.book.id, f"S{number}X", paper.Holding(position, MONDAY, D(0)))
    api.write("/positions")
    sent = await settled(api)
    assert len(re.findall(r"^1 S\d+X · ", "\n".join(map(words, sent)), re.MULTILINE)) == 250
    assert [bool(buttons(each)) for each in sent] == [False] * (len(sent) - 1) + [True]


async def test_account_figures_asked_for_in_a_group_go_privately(api, world):
    await bought(api)
    seen = len(api.messages)
    for typed in ("/positions", "/quote ko", "/chart book", "buy 1 more"):
        api.write(typed, chat=GROUP)
    await api.sees("Buy 1 KO?")
    await until(lambda: api.count("in our private chat") == 3)
    said = {
        chat: "\n".join(words(m) for m in api.messages[seen:] if m["chat"]["id"] == chat) for chat in (GROUP, OWNER)
    }
    assert "KO $100.00" in said[GROUP]
    assert not any(private in said[GROUP] for private in ("10 KO", "96.00", "Cash"))
    assert all(private in said[OWNER] for private in ("1 position", "allocation", "Buy 1 KO?"))
    api.blocked.add(OWNER)
    api.write("/balance", chat=GROUP)
    assert (await api.sees("Open a private chat"))["chat"]["id"] == GROUP


async def test_a_pasted_key_is_deleted_an_export_is_a_file_and_a_silent_notice_makes_no_sound(api, world):
    pasted = api.write("my key is sk-proj-0123456789abcdefghijklmn")
    await api.sees("I deleted your message")
    assert api.deleted == [pasted["message"]["message_id"]]
    await bought(api)
    api.write("/settings notices stops silent")
    api.write("/export")
    await api.sees("Your data")
    assert b"buy 10 ko" in api.documents[0]
    await world.trade("KO", 95)
    await api.sees("Stop hit")
    assert ["Stop hit" in given["text"] for _, given in api.calls if given.get("disable_notification")] == [True]


async def test_a_file_gets_a_clear_answer(api):
    api.upload(b"\x89PNG", file_name="chart.png", mime_type="image/png")
    assert "please type it" in words(await api.sees("only text"))


@pytest.mark.parametrize(
    "written", ["see <AAPL> now", "a<b and c>d", "from $5 to 10$ each", "2*3*4 and 2**3**4", "[a](tg://x) _y_ **open"]
)
def test_a_models_text_loses_no_character(written):
    (part,) = parts(Card("reply", "", [Prose(written)]))
    assert (part.text, part.entities) == (written, [])


@given(st.text(max_size=40), st.integers(1, 400), st.sampled_from(["**😀 {}** ", "{}\n\n", "{}", "`{}`\n"]))
def test_any_text_arrives_whole_in_parts_that_are_valid_alone(piece, times, pattern):
    long = pattern.format(piece) * times
    card = Card("reply", "Title", [Prose(long), Text(long), Item(long, [piece])])
    made = parts(card)
    assert "".join("".join(part.text for part in made).split()) == "".join(visible_text(card).split())
    for part in made:
        units = part.text.encode("utf-16-le")
        assert len(units) <= 2 * 4096
        assert len(part.entities) <= 100
        assert all(units[2 * e.offset : 2 * (e.offset + e.length)].decode("utf-16-le").strip() for e in part.entities)


async def test_a_refused_token_is_explained_and_appears_nowhere(bot_api):
    wrong = "987654321:wrong-token-0123456789abcdefghijklmno"
    done = await asyncio.to_thread(pocketdesk, "run", TELEGRAM_BOT_TOKEN=wrong, TELEGRAM_BASE_URL=bot_api.url)
    assert (done.returncode, "Telegram refused TELEGRAM_BOT_TOKEN" in done.stderr) == (1, True)
    assert "wrong-token" not in done.stdout + done.stderr
