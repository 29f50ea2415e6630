"""Real discord.py against simcord."""

import asyncio
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.cards import Button, Card, Item, Prose, Text
from bot.commands import COMMANDS
from bot.platforms.discord import rendering
from core.people import Chat
from tests.apps import discord_buttons, on_discord, on_telegram, read
from tests.standins.models import Reply, calling
from tests.standins.telegram import buttons, words
from tests.world import MONDAY, bar, until


@pytest.fixture
async def world(open_world, model_server):
    return await open_world(screen=False, **model_server.settings("together"))


@pytest.fixture
async def env(world):
    async with on_discord(world) as env:
        yield env


def from_bot(channel):
    return [each for each in channel.history() if each.author.bot]


async def card_for(env, order="buy 10 ko"):
    await env.me.send_dm(order)
    return env.me.dm_channel.last_message


def mention(env, text):
    return f"{env.bot.user.mention} {text}"


async def test_every_command_is_a_slash_command_and_no_intent_is_privileged(env):
    assert set(env.me.available_commands()) == set(env.member.available_commands(env.general)) == set(COMMANDS)
    assert not any((env.bot.intents.message_content, env.bot.intents.members, env.bot.intents.presences))
    await env.restart_bot(env.app.new_client())
    assert sum(request.method == "PUT" for request in env.http_requests) == 1


async def test_symbols_complete_from_the_persons_own_first(env):
    await env.me.slash("watch", words="7203.T")
    assert [each["value"] for each in await env.me.autocomplete("buy", "words", "10 nvi")] == ["10 nvi", "10 NVDA"]
    assert (await env.me.autocomplete("quote", "words", ""))[0]["value"] == "7203.T"
    assert await env.create_user("stranger").autocomplete("quote", "words", "") == []


async def test_the_owner_pairs_by_the_printed_code_and_strangers_get_nothing(world):
    async with on_discord(world, paired=False) as env:
        code = re.search(r"once: (\S+)", "".join(env.announced))[1]
        assert "oauth2/authorize" in "".join(env.announced)
        stranger = env.create_user("stranger")
        await stranger.send_dm("/positions")
        await env.me.send_dm(code.lower())
        await stranger.send_dm(code)
        assert "I propose, you approve" in read(env.me.dm_channel.last_message)
        assert from_bot(stranger.dm_channel) == []
        refused = await env.guild.add_member(stranger).slash(env.general, "positions")
        assert (refused.ephemeral, "private desk" in refused.response.content) == (True, True)


async def test_a_card_is_an_embed_whose_buttons_outlive_a_restart(env, world):
    world.market.daily["KO"] = [bar(MONDAY.replace(day=day), 99, 101, 98, 100) for day in range(2, 7)]
    card = await card_for(env)
    assert (await card.attachments[0].read()).startswith(b"\x89PNG")
    assert card.embeds[0].image.url
    await env.restart_bot(env.app.new_client())
    assert (await env.me.click(card, label="Approve")).acknowledged
    closed, fill = from_bot(env.me.dm_channel)
    assert (read(closed).splitlines()[0], discord_buttons(closed)) == ("✅ Approved: Buy 10 KO", [])
    assert read(fill).startswith("Bought 10 KO")


async def test_edit_opens_a_dialog_that_outlives_a_restart(env):
    dialog = await env.me.click(await card_for(env), label="Edit")
    assert dialog.modal["title"] == "Edit: Buy 10 KO"
    await env.restart_bot(env.app.new_client())
    await env.me.submit_modal(dialog, {"size": "half", "stop": "90", "target": "none"})
    old, new = map(read, from_bot(env.me.dm_channel))
    assert old.startswith("✖ Replaced")
    assert ("Buy 5 KO?" in new, "Stop: 90.00" in new, "Target" in new) == (True, True, False)


async def test_the_dialog_of_a_spread_has_its_strikes_and_that_of_a_perpetual_its_leverage(env):
    for order, typed, shown in (
        ("/spread AAPL", {"size": "1", "strikes": "305/320", "expiry": "apr 17"}, "Buy 1 AAPL 17 Apr 305/320 call"),
        ("/buy 0.1 BTC-PERP", {"leverage": "4"}, "at 4x"),
    ):
        await env.me.submit_modal(await env.me.click(await card_for(env, order), label="Edit"), typed)
        assert shown in read(env.me.dm_channel.last_message)


async def test_in_a_server_figures_are_hidden_prices_are_not_and_a_trade_card_goes_to_the_dm(env, world):
    await env.member.slash(env.general, "buy", words="10 ko")
    await env.me.click(env.me.dm_channel.last_message, label="Approve")
    positions = await env.member.slash(env.general, "positions")
    assert (positions.ephemeral, "10 KO" in read(positions.response)) == (True, True)
    world.market.trade("KO", 101)
    await env.member.click(positions.response, label="Refresh")
    assert "now 101.00" in read(positions.response)
    await env.member.slash(env.general, "quote", words="ko")
    await env.member.send(env.general, mention(env, "balance"))
    onlooker = env.guild.add_member(env.create_user("onlooker"))
    quote, pointer = (read(each) for each in env.general.history(viewer=onlooker) if each.author.bot)
    assert ("KO $101.00" in quote, "You hold" in quote, "private chat" in pointer) == (True, False, True)
    assert read(env.me.dm_channel.last_message).startswith("Equity")


async def test_free_text_works_by_mention_and_in_a_thread_and_never_pings(env, model_server):
    await env.member.send(env.general, "just chatting to friends")
    model_server.will(f"Hello @everyone and <@{env.me.id}>.", "In a thread.")
    await env.member.send(env.general, mention(env, "say hello to all of us"))
    (answer,) = from_bot(env.general)
    assert (read(answer), answer.mentions, answer.mention_everyone) == (
        f"Hello @everyone and <@{env.me.id}>.",
        [],
        False,
    )
    assert env.bot.allowed_mentions.to_dict() == {"parse": []}

    await env.bot.get_channel(env.general.id).get_partial_message(answer.id).create_thread(name="ideas")
    (thread,) = env.general.threads
    await env.member.send(thread, mention(env, "and what about in here?"))
    assert read(thread.last_message) == "In a thread."
    assert "say hello" not in model_server.sent()


async def test_the_agent_moves_to_private_before_it_reads_anything_personal(env, model_server):
    await env.me.send_dm("remember that my secret horizon is ten years")
    model_server.will(calling(("account", {})), calling(("account", {})), "You have $100,000.")
    await env.member.send(env.general, mention(env, "am I rich yet?"))
    assert ("secret horizon" in model_server.sent(0), "secret horizon" in model_server.sent(1)) == (False, True)
    assert ["private chat" in read(each) for each in from_bot(env.general)] == [True]
    assert read(env.me.dm_channel.last_message) == "You have $100,000."


async def test_an_answer_streams_into_one_message(env, world, model_server):
    halfway = asyncio.Event()
    model_server.will(Reply("The first half, the other half.", gate=halfway))

    def shown():
        return [read(each) for each in from_bot(env.me.dm_channel)]

    # Past the gateway: simcord fires no timer for an event's handler while that handler waits on a socket.
    await world.router.handle(world.incoming(chat=Chat("discord", str(env.me.id)), text="tell me a story"))
    await until(lambda: shown() == ["The first half,"], shown)
    halfway.set()
    await until(lambda: shown() == ["The first half, the other half."], shown)


async def test_slow_work_is_acknowledged_first_and_outlives_the_token(env, world, monkeypatch):
    fetched, news = asyncio.Event(), world.market.news

    async def slow(instrument):
        await env.external_wait(fetched.wait(), reason="a slow feed")
        return await news(instrument)

    monkeypatch.setattr(world.market, "news", slow)
    assert (await env.me.slash("news", words="ko")).deferred
    await env.advance_time(16 * 60)
    fetched.set()
    await env.settle()
    assert "No recent headlines" in read(env.me.dm_channel.last_message)


async def test_telegram_failing_leaves_discord_up(env, world, bot_api):
    bot_api.down = True
    async with on_telegram(world, bot_api):
        await until(lambda: "Telegram" in world.desk.health.report.services)
        assert "Approve" in discord_buttons(await card_for(env))


@pytest.fixture
async def both(world, bot_api):
    async with on_telegram(world, bot_api), on_discord(world, paired=False) as env:
        bot_api.write("/link")
        code = re.search(r"(\w{4}-){3}\w{4}", words(await bot_api.sees("Link your other app")))[0]
        await env.me.slash("link", words=code)
        await bot_api.sees("olive on Discord is now linked")
        yield env


async def test_a_linked_person_has_one_book_and_one_thread(both, bot_api, model_server):
    model_server.will("Noted, MSFT on Tuesday.", "Still on.")
    bot_api.write("I am thinking about that msft thing")
    await bot_api.sees("Noted, MSFT")
    await both.me.send_dm("and do you still like that idea from tues?")
    assert "Noted, MSFT on Tuesday." in model_server.sent()
    await both.me.click(await card_for(both), label="Approve")
    bot_api.write("positions")
    await bot_api.sees("1 position")


async def test_taps_on_both_apps_make_one_order_and_close_both_cards(both, bot_api, world):
    await both.me.slash("settings", words="app both")
    on_discord_card = await card_for(both)
    on_telegram_card = await bot_api.sees("Buy 10 KO?")
    bot_api.tap(on_telegram_card, "Approve")
    await both.me.click(on_discord_card, label="Approve")
    await bot_api.sees("Bought 10 KO")
    await world.desk.delivery.flush("discord")
    await until(lambda: not buttons(on_telegram_card))
    shown = from_bot(both.me.dm_channel)
    assert discord_buttons(next(each for each in shown if each.id == on_discord_card.id)) == []
    assert (
        await world.tickets_at_broker(),
        bot_api.count("Bought"),
        sum("Bought" in read(each) for each in shown),
    ) == (1, 1, 1)


async def test_a_decision_on_telegram_closes_the_card_on_discord(both, bot_api, world):
    await card_for(both)
    bot_api.write("/orders")
    bot_api.tap(await bot_api.sees("No open orders"), "Show card")
    bot_api.tap(await bot_api.sees("Buy 10 KO?"), "Reject")
    await bot_api.sees("Rejected")
    await world.desk.delivery.flush("discord")
    assert read(both.me.dm_channel.last_message).startswith("✖ Rejected")


@pytest.mark.parametrize("discord_is_down", [False, True])
async def test_notices_go_where_the_person_chose_or_else_to_the_app_that_is_up(both, bot_api, world, discord_is_down):
    await both.me.click(await card_for(both), label="Approve")
    bot_api.write("/settings app discord")
    await bot_api.sees("Notices go to: Discord")
    await asyncio.sleep(0)
    if discord_is_down:
        both.inject_error("POST", "/channels/*/messages", times=None)
    await world.trade("KO", 95)
    for app in ("telegram", "discord", "telegram"):
        await world.desk.delivery.flush(app)
    on_discord_too = "Stop hit" in read(both.me.dm_channel.last_message)
    assert (on_discord_too, bot_api.count("Stop hit")) == (not discord_is_down, int(discord_is_down))


@given(
    st.text(max_size=30) | st.sampled_from(["[a](https://x.io)", "> q\n# h\n- l", "||s|| ~~x~~ \\", "**"]),
    st.integers(1, 300),
)
def test_any_text_stays_text_within_discords_limits(piece, times):
    card = Card("reply", piece, [Text(piece * times), Prose("**b** " * times), Item(piece, [piece] * times)])
    for embed in rendering.embeds(card):
        assert 0 < len(embed.description) <= 4096
        unescaped = re.sub(r"\\.|(?<!\S)https?://\S+", "", embed.description, flags=re.DOTALL)
        assert not re.search(r"[\[\]<_~|`@]|^ *[>#]", unescaped, re.MULTILINE)


async def test_many_buttons_fit_five_rows_and_keep_the_last():
    rows = [[Button(f"B{n}", f"run:{n}:0")] for n in range(40)]
    shown = rendering.view(Card("orders", "T", buttons=rows)).to_components()
    assert (len(shown), shown[-1]["components"][0]["label"]) == (5, "B39")


async def test_with_direct_messages_closed_a_card_closes_and_its_outcome_shows_in_the_server(env, world):
    def seen():
        return [each for each in env.general.history(viewer=env.member) if each.author.bot]

    await env.me.send_dm("/start")
    env.inject_error("POST", f"/channels/{env.me.dm_channel.id}/messages", status=403, code=50007, times=None)
    card = (await env.member.slash(env.general, "buy", words="10 ko")).response
    assert "cannot send you direct messages" in card.content
    await env.restart_bot(env.app.new_client())
    await env.member.click(card, label="Approve")
    closed, fill = seen()
    assert (read(closed).splitlines()[0], discord_buttons(closed)) == ("✅ Approved: Buy 10 KO", [])
    assert "Bought 10 KO" in read(fill)

    await world.trade("KO", 95)
    await world.desk.delivery.flush("discord")
    await env.member.slash(env.general, "orders")
    assert ("Stop hit" in read(seen()[-2]), "No open orders" in read(seen()[-1])) == (True, True)
    assert env.general.history(viewer=env.guild.add_member(env.create_user("onlooker"))) == []


async def test_a_hidden_question_says_how_to_type_its_answer(env):
    asked = await env.member.slash(env.general, "settings", words="timezone")
    assert "`/settings timezone …`" in asked.response.content


async def test_a_name_of_several_words_completes(env):
    assert [each["value"] for each in await env.me.autocomplete("buy", "words", "10 bank of am")][1] == "10 BAC"


async def test_an_invitation_a_wrong_code_and_anothers_button_each_say_what_to_do(env):
    invitation = read((await env.member.slash(env.general, "invite")).response)
    assert "join a server" in invitation
    mia = env.guild.add_member(env.create_user("mia"))
    assert "code did not work" in (await mia.slash(env.general, "start", words="AAAA-AAAA-AAAA-AAAA")).response.content
    await mia.slash(env.general, "start", words=re.search(r"(\w{4}-){3}\w{4}", invitation)[0])
    await mia.click((await env.member.slash(env.general, "quote", words="ko")).response, label="Refresh")
    assert "for whoever asked" in read(env.general.history(viewer=mia)[-1])


async def test_research_asked_in_a_server_ends_in_the_same_hidden_card(env, world, seats):
    asked = await env.member.slash(env.general, "debate", words="ko")
    await world.desk.answers.idle()
    assert (asked.ephemeral, env.me.dm_channel.history()) == (True, [])
    assert read(asked.response).startswith("KO: Buy")
    await env.member.click(asked.response, label="Transcript")
    assert env.general.history(viewer=env.guild.add_member(env.create_user("onlooker"))) == []
