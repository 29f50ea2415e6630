"""Setting up, checking, logging, failing and stopping."""

import asyncio
import logging
import os
import re
import stat
import time
from pathlib import Path

import discord
import keyring
import pytest
from typer.testing import CliRunner

from bot import cli
from bot.app import Mode
from bot.apps import serve_apps
from bot.logs import start_logging
from bot.model_profiles import model_profile
from bot.platforms.discord.gateway import Discord, check
from bot.platforms.telegram.polling import Telegram
from bot.settings_loading import load_settings
from core.errors import CannotStart, Unavailable
from core.secrets import Redactor
from tests.folders import make_folder
from tests.process import pocketdesk, running
from tests.standins.discord import DISCORD_TOKEN, DiscordLogin
from tests.standins.models import KEY, Failure, calling
from tests.standins.telegram import OWNER, TOKEN, words
from tests.world import until

QUOTES = calling(("quote", {"symbol": "KO"}))


@pytest.fixture(autouse=True)
async def loopback(monkeypatch, bot_api):
    monkeypatch.setenv("TELEGRAM_BASE_URL", bot_api.url)
    monkeypatch.setattr(logging.root, "handlers", [])
    async with DiscordLogin().serving() as server:
        monkeypatch.setattr(discord.http.Route, "BASE", server.url)
        yield server
    for handler in logging.root.handlers:
        handler.close()
    logging.captureWarnings(False)
    assert server.violations == []


def call(*arguments, typed=()):
    return asyncio.to_thread(
        CliRunner().invoke, cli.app, list(map(str, arguments)), "".join(f"{each}\n" for each in typed)
    )


async def test_setup_checks_each_answer_saves_privately_and_its_link_pairs_the_owner(bot_api, model_server, tmp_path):
    model_server.will(Failure(401, {}), QUOTES)
    model = ["custom", "scripted", model_server.url, KEY]
    done = await call(
        "setup", typed=["1:wrong", f" {TOKEN} ", "wrong", DISCORD_TOKEN, "gpt", *model, *model, "", "lots", "50,000"]
    )
    assert (done.exit_code, done.output.count("✗"), done.output.count("✓")) == (0, 5, 4)
    assert "discord.com/oauth2/authorize?client_id=4242" in done.output
    saved = tmp_path / "home" / "settings.env"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert (sorted(load_settings().secrets), model_profile(load_settings()).model) == (
        sorted([TOKEN, DISCORD_TOKEN, KEY]),
        "scripted",
    )

    assert (await call("setup", typed=["", "-", "", "", ""])).exit_code == 0
    assert sorted(load_settings().secrets) == sorted([TOKEN, KEY])
    async with running("run", "--data", make_folder(tmp_path / "data")) as desk:
        bot_api.write(f"/start {re.search(r'start=(.+)', done.output)[1]}")
        assert "$50,000.00" in words(await bot_api.sees("I propose"))
        assert (await asyncio.to_thread(pocketdesk, "health")).returncode == 0
        assert "Telegram: ok" in (await asyncio.to_thread(pocketdesk, "do", "/status", "--json")).cards[0]["text"]
        assert await desk.end() == 0
    assert (await call("health")).exit_code == 1


async def test_setup_can_keep_secrets_in_the_keychain(tmp_path, monkeypatch):
    class InMemory(keyring.backend.KeyringBackend):
        priority, kept = 1, {}

        def get_password(self, service, username):
            return self.kept.get((service, username))

        def set_password(self, service, username, password):
            self.kept[service, username] = password

    monkeypatch.setattr(keyring.core, "_keyring_backend", InMemory())
    assert (await call("setup", typed=[TOKEN, "", "", "", "", "y"])).exit_code == 0
    assert TOKEN not in (tmp_path / "home" / "settings.env").read_text()
    assert load_settings().secrets == [TOKEN]


async def test_setup_with_no_token_saves_nothing(tmp_path):
    done = await call("setup", typed=["", ""])
    assert (done.exit_code, (tmp_path / "home" / "settings.env").exists()) == (1, False)


async def test_doctor_tries_each_service_and_says_how_to_mend_what_fails(model_server, monkeypatch, tmp_path):
    settings = model_server.settings("together") | {"telegram_bot_token": TOKEN, "discord_bot_token": DISCORD_TOKEN}
    for name, value in settings.items():
        monkeypatch.setenv(name.upper(), value)
    data = ("--data", make_folder(tmp_path / "data"))
    model_server.will(QUOTES, "It is about 80.")
    well = await call("doctor", *data)
    assert (well.exit_code, re.findall(r"✓ (\w+)", well.output)) == (
        0,
        ["Database", "Telegram", "Discord", "Model", "Prices", "Broker"],
    )
    monkeypatch.setenv("DISCORD_BOT_TOKEN", "a-wrong-token")
    ill = await call("doctor", *data)
    assert (ill.exit_code, re.findall(r"✗ (\w+)", ill.output)) == (1, ["Discord", "Model"])
    assert all(remedy in ill.output for remedy in ("Reset the token", "Choose a model that can call tools"))


async def test_discord_failing_leaves_telegram_up(open_world, bot_api):
    world, stopping = await open_world(screen=False), asyncio.Event()
    apps = [
        Telegram(world.router, TOKEN, bot_api.url, OWNER, print),
        Discord(world.router, "a-wrong-token", None, print),
    ]
    serving = asyncio.create_task(serve_apps(world.desk, Mode(), apps, stopping))
    await apps[1].ready.wait()
    bot_api.write("/status")
    assert "Discord: ⚠️ stopped: Discord refused" in words(await bot_api.sees("Trading: on"))
    stopping.set()
    assert await serving == 0


async def test_a_garbled_reply_from_discord_is_an_outage_and_not_a_refused_token(world, loopback):
    loopback.cuts_short = True
    with pytest.raises(Unavailable, match="could not be reached"):
        await check(DISCORD_TOKEN)
    serving = asyncio.create_task(Discord(world.router, DISCORD_TOKEN, None, print).serve())
    await until(lambda: serving.done() or "Discord" in world.desk.health.report.services)
    assert (serving.done(), world.desk.health.report.services["Discord"].problem) == (False, "not answering")
    serving.cancel()
    await asyncio.wait([serving])


@pytest.mark.parametrize("token", ["two\nlines", "“quoted”"])
async def test_a_discord_token_that_no_header_could_hold_is_refused(world, token):
    for attempt in (check(token), Discord(world.router, token, None, print).serve()):
        with pytest.raises(CannotStart, match="Discord refused"):
            await attempt


async def test_stopping_finishes_the_order_in_flight(open_world, bot_api):
    sending, may_finish, stopping = asyncio.Event(), asyncio.Event(), asyncio.Event()

    def slow(broker):
        submit = broker.submit

        async def wait_then_submit(ticket):
            sending.set()
            await may_finish.wait()
            return await submit(ticket)

        broker.submit = wait_then_submit
        return broker

    world = await open_world(screen=False, through=slow)
    serving = asyncio.create_task(
        serve_apps(world.desk, Mode(), [Telegram(world.router, TOKEN, bot_api.url, OWNER, print)], stopping)
    )
    bot_api.write("buy 10 ko")
    bot_api.tap(await bot_api.sees("Buy 10 KO?"), "Approve")
    await sending.wait()
    stopping.set()
    assert not (await asyncio.wait([serving], timeout=0.2))[0]
    may_finish.set()
    assert (await serving, await world.held(), bot_api.count("Bought 10 KO")) == (0, {"KO": 10}, 1)


def test_the_log_file_is_redacted_rotated_at_midnight_and_kept_three_days(tmp_path):
    folder = tmp_path / "logs"
    folder.mkdir()
    for name in ("", *(f".2020-01-0{day}" for day in range(1, 5))):
        (folder / f"pocketdesk.log{name}").write_text("old\n")
    os.utime(folder / "pocketdesk.log", (0, time.time() - 86_400 * 1.5))
    start_logging(Redactor([KEY]), logging.CRITICAL, folder)
    logging.getLogger("any").info("Something", exc_info=ValueError(KEY))
    assert "ValueError: [secret removed]" in Path(folder / "pocketdesk.log").read_text()
    assert len(list(folder.iterdir())) == 4


def test_health_fails_where_no_desk_runs():
    assert pocketdesk("health").returncode == 1
