"""Voice notes from each app to a card, through the real SDK and a stand-in for the endpoint."""

import asyncio
import base64
from dataclasses import replace
from datetime import timedelta

import pytest

from core.limits import MAX_MESSAGES_PER_MINUTE
from tests.apps import DiscordUser, TelegramUser, TerminalUser, on_discord, on_telegram
from tests.speech import clip, note
from tests.standins.telegram import GROUP, TOKEN, words
from tests.standins.transcription import Heard
from tests.world import kinds, labels, text, until

ORDER = "Buy 10 shares of Coca-Cola, stop loss at $95."


@pytest.fixture
def open_listener(open_world, ears):
    """A desk that can transcribe, and has no model."""
    return lambda **more: open_world(**ears.voice_settings() | more)


@pytest.fixture
async def world(open_listener):
    return await open_listener()


@pytest.fixture
async def unseen(open_listener):
    return await open_listener(screen=False)


async def speak(world, ears, heard, **fields):
    ears.will_hear(heard)
    return await world.send(attachment=note(), **fields)


async def record_on_discord(env, seconds):
    (sent,) = env.backend.store_attachments(env.me.dm_channel.id, [("voice-message.ogg", clip("buy"))])
    sent |= {"content_type": "audio/ogg", "duration_secs": seconds, "waveform": base64.b64encode(bytes(8)).decode()}
    await env.me.send_dm(attachments=[sent])


async def approves_what_was_heard(me, world, ears):
    await me.sees(f"I heard: “{ORDER}”")
    card = await me.sees("Buy 10 KO")
    assert ([each["file"] for each in ears.notes], await world.tickets_at_broker()) == ([clip("buy")], 0)
    await me.press(card, "Approve")
    await me.sees("Bought 10 KO")
    assert ("KO", "sell", "stop", 10, 95) in await world.open_orders()


async def test_a_telegram_note_becomes_a_card_and_its_redelivery_nothing(unseen, ears, bot_api):
    ears.will_hear(ORDER)
    async with on_telegram(unseen, bot_api):
        bot_api.deliver({"message": bot_api.upload(clip("buy"), "voice", duration=5, mime_type="audio/ogg")["message"]})
        await approves_what_was_heard(TelegramUser(bot_api), unseen, ears)
    assert (await unseen.count("spending"), await unseen.count("proposals")) == (1, 1)


async def test_a_discord_note_becomes_a_card(unseen, ears):
    ears.will_hear(ORDER)
    async with on_discord(unseen) as env:
        await record_on_discord(env, 4.6)
        await approves_what_was_heard(DiscordUser(env, unseen), unseen, ears)


@pytest.mark.parametrize("name", ["note.ogg", "note.oga", "note.opus"])
async def test_a_file_sent_in_the_terminal_becomes_a_card(unseen, ears, capsys, tmp_path, name):
    ears.will_hear(ORDER)
    me = TerminalUser(unseen, capsys, tmp_path)
    await me.send_file(name, clip("buy"))
    await approves_what_was_heard(me, unseen, ears)


async def test_a_long_note_is_refused_by_the_length_that_each_app_gives(unseen, ears, bot_api):
    async with on_telegram(unseen, bot_api):
        bot_api.upload(clip("buy"), "voice", duration=301)
        await TelegramUser(bot_api).sees("the limit is 5 minutes")
    async with on_discord(unseen) as env:
        await record_on_discord(env, 301.5)
        await DiscordUser(env, unseen).sees("the limit is 5 minutes")
    assert ("getFile" in [method for method, _ in bot_api.calls], ears.notes) == (False, [])


async def test_in_a_group_only_a_reply_to_the_desk_is_heard_and_a_trade_moves_to_private(unseen, ears, bot_api):
    ears.will_hear(ORDER)
    async with on_telegram(unseen, bot_api):
        me = TelegramUser(bot_api)
        await me.say("/watch nvda")
        await me.sees("NVDA")
        chatter = bot_api.upload(clip("halt"), "voice", GROUP, duration=2)["message"]
        bot_api.write(None, chat=GROUP, voice=chatter["voice"], reply_to_message=chatter)
        desks = {**chatter, "from": {"id": int(TOKEN.partition(":")[0]), "is_bot": True, "first_name": "Desk"}}
        bot_api.write(None, chat=GROUP, voice=chatter["voice"], reply_to_message=desks)
        await me.sees("That is personal")
    in_the_group = [words(each) for each in bot_api.messages if each["chat"]["id"] == GROUP]
    assert (in_the_group[0], len(in_the_group), await unseen.count("proposals")) == (f"I heard: “{ORDER}”", 2, 1)
    (sent,) = ears.notes
    assert "NVDA" not in sent["keywords[]"]


@pytest.mark.parametrize(
    ("heard", "quantity", "stop"),
    [
        ("Buy 10 shares of Coca-Cola.", 10, 96),
        ("Buy twenty five K.O. Stop loss at $95.", 25, 95),
        ("By $2,000 worth of Coke, with a stop-loss of five percent.", 19, 95),
        ("買入十股可口可樂，止損九十五。", 10, 95),
    ],
)
async def test_what_a_transcriber_writes_is_read_with_no_model(world, ears, heard, quantity, stop):
    shown, card = await speak(world, ears, heard)
    assert (shown.data["heard"], card.kind) == (heard, "proposal")
    assert (card.data["symbol"], card.data["quantity"], card.data["stop"]) == ("KO", quantity, stop)
    assert ("Read as" in text(shown)) == (heard != "Buy 10 shares of Coca-Cola.")


@pytest.mark.parametrize("heard", ["Approve.", "Yes, please.", "Do it!", "/press Approve", "approve:1:1", "批准。"])
async def test_a_spoken_approval_sends_nothing(world, ears, heard):
    await world.say("buy 10 ko")
    await speak(world, ears, heard)
    assert (await world.tickets_at_broker(), await world.count("proposals", "status = 'pending'")) == (0, 1)


async def test_a_note_answers_a_question_and_edits_a_card(world, ears):
    await world.say("/quote")
    assert (await speak(world, ears, "K.O."))[-1].data["symbol"] == "KO"
    await world.say("buy 10 ko")
    assert (await speak(world, ears, "Make it twenty-five."))[-1].data["quantity"] == 25


async def test_the_agent_and_a_note_to_remember_get_the_words_as_heard(open_listener, ears):
    world = await open_listener(**ears.settings("together"))
    ears.will("Nobody knows.")
    assert kinds(await speak(world, ears, "Name two risks. Be brief.")) == ["transcript", "reply"]
    assert "Name two risks. Be brief." in ears.sent()
    await speak(world, ears, "Remember that I hold two things. No more.")
    assert "I hold two things. No more" in text(await world.say("/notes"))


async def test_the_hints_are_the_speakers_own_symbols_and_language(world, ears):
    await world.do("buy 10 ko")
    await world.say("/watch nvda")
    mia = await world.member()
    await world.send(text="/watch tsla", **mia)
    await world.send(text="/lang zh", **mia)
    await speak(world, ears, "Positions.")
    shown, _ = await speak(world, ears, "持仓", **mia)
    mine, hers = ears.notes
    assert (mine["keywords[]"][-4:], mine["languages[]"]) == (["KO", "Coca-Cola", "NVDA", "NVIDIA"], ["en"])
    assert ({"KO", "TSLA", "特斯拉"} & set(hers["keywords[]"]), hers["languages[]"]) == (
        {"TSLA", "特斯拉"},
        ["zh", "en"],
    )
    assert text(shown) == "我听到的是：“持仓”"


@pytest.mark.parametrize("heard", ["", " … ", Heard("Buy 10 KO.", logprob=-2.5), "Buy, sell, shares, stop loss."])
async def test_silence_a_guess_or_the_hints_said_back_do_nothing(world, ears, heard):
    (card,) = await speak(world, ears, heard)
    assert "could not make out any words" in text(card)


@pytest.mark.parametrize("content", [b"", b"OggS", b"symbol,quantity\nKO,10", clip("buy")[:3000]], ids=len)
async def test_a_broken_file_is_not_sent_or_paid_for(world, ears, content):
    (card,) = await world.send(attachment=note(content))
    assert ("That recording is damaged" in text(card), ears.notes, await world.count("spending")) == (True, [], 0)


async def test_a_spoken_key_is_neither_shown_nor_kept(world, ears):
    async def delete():
        return True

    (card,) = await speak(world, ears, "My API key is abc123def456ghi789.", delete=delete)
    assert "I deleted your message" in text(card)
    assert not any(b"abc123" in each.read_bytes() for each in world.path.parent.glob("world.db*"))


async def test_a_late_order_is_not_acted_on_and_a_late_halt_is(world, ears):
    late = {"age": timedelta(hours=1)}
    _, card = await speak(world, ears, ORDER, **late)
    assert (labels(card), await world.count("proposals")) == (["Do it now"], 0)
    await speak(world, ears, "Stop everything!", **late)
    assert await world.count("people", "halted") == 1


async def test_a_note_past_the_rate_limit_is_not_transcribed(world, ears):
    for _ in range(MAX_MESSAGES_PER_MINUTE - 1):
        await world.router._too_fast(world.incoming())
    assert kinds(await speak(world, ears, "Positions.", rate_limited=True)) == ["transcript", "positions"]
    (card,) = await world.send(attachment=note(), rate_limited=True)
    assert ("messages a minute" in text(card), len(ears.notes)) == (True, 1)


async def test_a_note_redelivered_after_a_restart_is_not_paid_for_twice(world, ears):
    await speak(world, ears, ORDER, key="once")
    await world.restart()
    assert (await world.send(attachment=note(), key="once"), len(ears.notes)) == ([], 1)


async def test_a_halt_overtakes_a_spoken_resume_and_typed_words_keep_their_place(world, ears):
    ears.will_hear(Heard("Resume trading.", gate=(gate := asyncio.Event())))
    hearing = asyncio.create_task(world.router.handle(world.incoming(attachment=note())))
    await until(lambda: ears.notes)
    typing = asyncio.create_task(world.router.handle(world.incoming(text="/positions")))
    await world.say("/halt")
    gate.set()
    await asyncio.gather(hearing, typing)
    assert kinds(world.screen.cards[-3:]) == ["transcript", "notice", "positions"]
    assert await world.count("people", "halted") == 1


async def test_typed_words_that_come_with_audio_are_the_message(world, ears):
    assert (kinds(await world.send(text="/positions", attachment=note())), ears.notes) == (["positions"], [])


async def test_no_audio_is_stored(world, ears, tmp_path):
    await speak(world, ears, ORDER)
    assert not any(clip("buy")[2000:2040] in each.read_bytes() for each in tmp_path.rglob("*") if each.is_file())


async def test_imported_holdings_are_hints(world, ears):
    table = replace(note(b"symbol,quantity,average cost\nFCX,5,40"), kind="document", name="mine.csv")
    await world.send(attachment=table)
    await world.send(press=world.screen.cards[-1].buttons[0][0].action)
    await speak(world, ears, "Positions.")
    assert "FCX" in ears.notes[0]["keywords[]"], text(world.screen.cards[-3])
