"""Running `setup` again, mending its file, adding Alpaca, and settings that are wrong."""

import asyncio
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

from bot import cli
from bot.model_profiles import model_profile
from bot.settings_loading import load_settings
from core.clock import ManualClock
from core.errors import CannotStart
from storage.home import Home
from tests.folders import make_folder
from tests.process import PROGRAM, environment
from tests.standins import alpaca
from tests.standins.models import KEY
from tests.standins.telegram import TOKEN
from tests.test_running import QUOTES, call, loopback  # noqa: F401
from tests.world import MONDAY


@pytest.fixture
def saved(tmp_path):
    Home(tmp_path / "home").make()
    return tmp_path / "home" / "settings.env"


@pytest.fixture
async def broker(monkeypatch):
    async with alpaca.AlpacaServer(alpaca.Venue(ManualClock(MONDAY), {"KO": 80})).serving() as server:
        monkeypatch.setenv("ALPACA_BASE_URL", server.url)
        monkeypatch.setenv("ALPACA_DATA_URL", server.url)
        yield server
    assert server.violations == []


@pytest.mark.parametrize(("provider", "answers"), [("custom", ["", "", ""]), ("together", ["", ""])])
async def test_enter_keeps_the_saved_model_address_and_key(saved, model_server, provider, answers):
    settings = {"telegram_bot_token": TOKEN, "agent_provider": provider, "agent_model": "scripted"}
    settings |= {"agent_base_url": f"{model_server.url}/v1", "agent_api_key": KEY}
    saved.write_text("".join(f"{name.upper()}={value}\n" for name, value in settings.items()))
    before, model_server.provider = model_profile(load_settings()), provider
    model_server.will(QUOTES)
    done = await call("setup", typed=["", "", provider, *answers, "", "50k"])
    assert (done.exit_code, "✗" in done.output) == (0, False)
    assert (model_profile(load_settings()), load_settings().paper_initial_balance) == (before, 50_000)

    assert (await call("setup", typed=["", "", "-", "", ""])).exit_code == 0
    assert (load_settings().agent_provider, load_settings().secrets) == (None, [TOKEN])


async def test_another_provider_does_not_inherit_the_saved_key(saved, model_server):
    saved.write_text("AGENT_PROVIDER=together\nAGENT_API_KEY=meant-for-together\n")
    model_server.will(QUOTES)
    done = await call("setup", typed=[TOKEN, "", "custom", "scripted", model_server.url, KEY, "", ""])
    assert (done.exit_code, "API key (Enter keeps" in done.output) == (0, False)
    assert "meant-for-together" not in saved.read_text()


@pytest.mark.parametrize(
    "broken",
    [
        b'POCKETDESK_KEYRING="discord_bot_token"\n',
        b"PAPER_INITIAL_BALANCE=x\nAGENT_TOOL_DESCRIPTIONS=x\n",
        b"PAPER_INITIAL_BALANCE: 5000\n",
        b"PAPER_INITIAL_BALANCE 5000\n",
        b"# caf\xe9\n",
    ],
)
async def test_a_broken_file_is_named_and_setup_mends_it(saved, broken):
    saved.write_bytes(b"AGENT_MAX_STEPS=3\n" + broken)
    with pytest.raises(CannotStart, match=f"{saved}.*pocketdesk setup"):
        load_settings()
    done = await call("setup", typed=[TOKEN, "", "", "", ""])
    assert (done.exit_code, str(saved) in done.output.partition("Telegram:")[0]) == (0, True)
    assert load_settings().secrets == [TOKEN]
    assert load_settings().agent_max_steps == 3 or b"caf" in broken


def test_the_environment_and_dot_env_outrank_the_saved_file(saved, monkeypatch):
    saved.write_text("AGENT_MAX_STEPS=x\nAGENT_MODEL=saved\nagent_api_key=a${b}c\nAGENT_TOOL_DESCRIPTIONS={}\n")
    monkeypatch.setenv("AGENT_MAX_STEPS", "2")
    Path(".env").write_text("AGENT_MODEL=local\nAGENT_API_KEY=\n")
    settings = load_settings()
    assert (settings.agent_max_steps, settings.agent_model, settings.secrets) == (2, "local", ["a${b}c"])


@pytest.mark.parametrize(
    ("name", "value", "form"),
    [
        ("AGENT_BASE_URL", "http://localhost:port/v1", "an address"),
        ("AGENT_BASE_URL", "http://[::1/v1", "an address"),
        ("TELEGRAM_BASE_URL", "http://127.0.0.1:99999x", "an address"),
        ("ALPACA_BASE_URL", "http://127.0.0.1:99999", "an address"),
        ("ALPACA_DATA_URL", "http://local..host", "an address"),
        ("POCKETDESK_HOME", "~nobody9/x", "a folder"),
        ("AGENT_MAX_TOKENS", "4k", "a whole number"),
        ("DISCORD_OWNER_ID", "olive#1234", "digits"),
        ("PAPER_INITIAL_BALANCE", "50.000", "such as 50000"),
        ("LIVE_TRADING", "true", "alpaca"),
        ("ALPACA_API_KEY", "“pasted”", "no spaces or quotation marks"),
    ],
)
def test_a_bad_setting_is_told_with_the_form_that_it_should_have(name, value, form, monkeypatch):
    monkeypatch.setenv(name, value)
    with pytest.raises(CannotStart, match=f"{name} in the environment or .env must be .*{form}"):
        load_settings()


async def test_setup_asks_again_after_a_bad_address():
    done = await call("setup", typed=[TOKEN, "", "custom", "m", "http://localhost:port/v1", "", "", "", ""])
    assert (done.exit_code, "✗ AGENT_BASE_URL must be an address" in done.output) == (0, True)


async def test_setup_checks_and_saves_alpaca_and_leaves_real_money_off(saved, broker):
    wrong, right = ["alpaca", alpaca.KEY, "wrong"], ["Alpaca", alpaca.KEY, alpaca.SECRET]
    done = await call("setup", typed=[TOKEN, "", "", "ibkr", "alpaca", "", "", *wrong, *right])
    assert (done.exit_code, done.output.count("✗"), "Alpaca refused the keys" in done.output) == (0, 3, True)
    assert ("LIVE_TRADING=alpaca" in done.output, "LIVE_TRADING" in saved.read_text()) == (True, False)
    assert (load_settings().broker_service, load_settings().alpaca_keys) == ("alpaca", (alpaca.KEY, alpaca.SECRET))

    assert (await call("setup", typed=["", "", "", "", "", ""])).exit_code == 0
    assert (load_settings().broker_service, load_settings().alpaca_keys) == ("alpaca", (alpaca.KEY, alpaca.SECRET))
    assert (await call("setup", typed=["", "", "", "paper", ""])).exit_code == 0
    assert load_settings().broker_service == "paper"


async def test_setup_refuses_an_alpaca_account_that_cannot_trade(broker):
    broker.venue.account["trading_blocked"] = True
    done = await call("setup", typed=[TOKEN, "", "", "alpaca", alpaca.KEY, alpaca.SECRET, "paper", ""])
    assert (done.exit_code, "blocked" in done.output, load_settings().alpaca_keys) == (0, True, None)


async def test_doctor_checks_every_book(tmp_path):
    data = ("--data", make_folder(tmp_path / "data"))
    await call("do", "/account new swing 25k", *data)
    done = await call("doctor", *data)
    assert ("“swing”, $25,000.00" in done.output, "Paper book, $100,000.00" in done.output) == (True, True)


async def test_a_first_run_leaves_the_pairing_link_to_the_desk(monkeypatch, capsys):
    async def serve(settings, mode):
        return int(settings.secrets != [TOKEN])

    monkeypatch.setattr("bot.apps.run", serve)
    monkeypatch.setattr(cli, "_on_a_terminal", lambda: True)
    done = await call("run", typed=[TOKEN, "", "", "", ""])
    assert (done.exit_code, "start=" in done.output, "Start the desk" in done.output) == (0, False, False)


async def test_one_ctrl_c_ends_setup():
    keyboard, terminal = pty.openpty()
    process = await asyncio.create_subprocess_exec(
        PROGRAM,
        "setup",
        env=environment(),
        stdin=terminal,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        # A suite that is run in the background would pass on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        await process.stdout.readuntil(b"bot token")
        process.send_signal(signal.SIGINT)
        # A process that had swallowed the signal would go on to the next question.
        os.write(keyboard, b"\n\n")
        assert (b"Discord" in await process.stdout.read(), await process.wait()) == (False, 130)
    finally:
        os.close(keyboard)
        os.close(terminal)
