"""Logging in and out, and keeping the login alive, against a strict stand-in for OpenAI."""

import asyncio
import json
import logging
import socket
import sys
from dataclasses import replace
from subprocess import PIPE
from urllib.parse import urlencode

import aiohttp
import keyring
import pytest
from keyring.backend import KeyringBackend

from agent.models.faults import ModelDown
from bot import private_files
from bot.chatgpt import commands
from bot.chatgpt.callback import Callback
from bot.logs import start_logging
from bot.model_profiles import chatgpt_session, model_profile
from bot.settings import Settings
from bot.settings_loading import load_settings
from core.errors import CannotStart
from storage.codec import dump
from tests.folders import make_folder
from tests.process import environment, running
from tests.standins.chatgpt import MODELS, ChatGpt
from tests.standins.models import Failure
from tests.standins.telegram import TOKEN
from tests.test_running import QUOTES, call
from tests.world import until


@pytest.fixture
async def openai(monkeypatch, tmp_path):
    (tmp_path / "home").mkdir()
    async with ChatGpt().serving() as server:
        for name, value in server.addresses.items():
            monkeypatch.setenv(name.upper(), value)
        yield server
    assert server.violations == []


@pytest.fixture
def session(openai):
    return chatgpt_session(Settings())


class Keychain(KeyringBackend):
    priority = 1

    def __init__(self):
        self.entries, self.is_locked, self.is_full = {}, False, False

    def get_password(self, service, name):
        if self.is_locked:
            raise keyring.errors.KeyringLocked
        return self.entries.get(name)

    def set_password(self, service, name, value):
        if self.is_full:
            raise RuntimeError("too long")
        self.entries[name] = value

    def delete_password(self, service, name):
        del self.entries[name]


@pytest.fixture
def keychain():
    before = keyring.get_keyring()
    keyring.set_keyring(made := Keychain())
    yield made
    keyring.set_keyring(before)


async def browse(url, follow=True):
    async with aiohttp.ClientSession() as browser, browser.get(url, allow_redirects=follow) as page:
        return page.status if follow else page.headers["Location"]


def address_in(output):
    return next((each for each in output.split() if "/authorize?" in each and "Paste" in output), None)


@pytest.fixture
def log_in(session, monkeypatch):
    """Plays the browser's part, and gives what was printed."""

    async def play(meanwhile=None, **options):
        printed = []
        monkeypatch.setattr(commands.typer, "echo", printed.append)
        work = asyncio.create_task(asyncio.to_thread(commands.log_in, session, False, **options))
        url = await until(lambda: address_in("\n".join(printed)))
        back = await browse(url, follow=False)
        if meanwhile:
            await meanwhile(back)
        assert await browse(back) == 200
        await work
        return "\n".join(printed)

    return play


def expire(session):
    kept = session.vault.open()
    session.vault.save(replace(kept, tokens=replace(kept.tokens, expires_at=kept.tokens.expires_at.replace(year=2020))))


async def test_a_headless_login_by_pasting_then_doctor_and_logout(openai, tmp_path):
    async with running("login", "chatgpt", "--no-browser") as program:
        back = await browse(await until(lambda: address_in(program.output)), follow=False)
        program.process.stdin.write(f"http://[oops\n  '{back}' \n".encode())
        assert await program.process.wait() == 0
    assert (program.output.count("✗"), "as owner@example.com" in program.output) == (1, True)
    assert "scripted, scripted-mini." in program.output
    file = tmp_path / "home" / "chatgpt.json"
    assert (file.stat().st_mode & 0o777, openai.tokens[1] in file.read_text()) == (0o600, True)

    openai.will(QUOTES)
    doctor = ("doctor", "--data", make_folder(tmp_path / "data"))
    checked = (await call(*doctor)).output
    assert "✓ ChatGPT login: the plan has scripted, scripted-mini" in checked
    assert "✓ Model “chatgpt”: scripted (chatgpt) called a tool natively" in checked

    assert (await call("logout", "chatgpt")).output == "✓ Logged out of ChatGPT.\n"
    assert openai.revoked == [openai.tokens[1]]
    stored = b"".join(each.read_bytes() for each in (tmp_path / "home").rglob("*") if each.is_file())
    assert [each for each in openai.tokens if each.encode() in stored or each in program.output + checked] == []
    assert "not logged in" in (await call("logout", "chatgpt")).output
    assert "ChatGPT" not in (await call(*doctor)).output


async def test_doctor_says_to_log_in_again(openai, tmp_path):
    openai.log_in()
    openai.disconnect()
    done = await call("doctor", "--data", make_folder(tmp_path / "data"))
    assert (done.exit_code, "✗ ChatGPT login: The ChatGPT login has expired or was revoked" in done.output) == (1, True)


async def test_the_desk_registers_once_and_keeps_its_client_and_host(openai, session, log_in):
    await log_in()
    await asyncio.to_thread(commands.log_out, session)
    await log_in()
    assert [each["client_id"] for each in openai.authorizations] == ["dynamic_agent_client", "oaiapp_0"]
    assert (openai.authorizations[0]["agent_name_hint"], session.vault.registration().models) == ("Pocketdesk", MODELS)
    assert await session.token() == openai.tokens[-2]


async def test_a_callback_with_the_wrong_state_or_path_is_ignored(log_in, session):
    async def stray(back):
        wrong = [back.replace("state=", "state=é"), back.partition("?")[0], back.replace("/auth/callback", "/other")]
        assert [await browse(each) for each in wrong] == [400] * 3

    await log_in(stray)
    assert session.trouble is None


async def test_a_busy_port_gives_way_to_another(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr("bot.chatgpt.callback._USUAL_PORT", taken.getsockname()[1])
        callback = Callback("s")
        with callback.listening() as address:
            assert await browse(f"{address}?{urlencode({'state': 's', 'code': 'c'})}") == 200
    assert callback.wait()["code"] == "c"


def test_a_login_that_never_comes_is_given_up(monkeypatch):
    monkeypatch.setattr("bot.chatgpt.callback.WAIT_MINUTES", 0)
    with pytest.raises(CannotStart, match="No login came"):
        Callback("s").wait()


@pytest.mark.parametrize(
    ("change", "value", "told"),
    [
        ("callback", {"error": "access_denied"}, "was declined"),
        ("callback", {"client_id": ""}, "without its code or its client id"),
        ("callback", {"client_id": "dynamic_agent_client"}, "without its code or its client id"),
        ("callback", {"code": "stale"}, "invalid_grant.*Plus or Pro"),
        ("signed_by", "someone else", "signature"),
        ("grant", {"refresh_token": None}, "no lasting login"),
        ("claims", {"iss": "https://example.com"}, "issuer"),
        ("claims", {"aud": "oaiapp_0_and_more"}, "audience"),
        ("claims", {"nonce": "earlier"}, "nonce"),
        ("claims", {"exp": 1}, "expiry"),
        ("claims", {"sub": ""}, "subject"),
    ],
)
async def test_a_login_that_fails_a_check_keeps_no_token(openai, session, log_in, change, value, told):
    setattr(openai, change, value)
    with pytest.raises(CannotStart, match=told):
        await log_in()
    assert (session.vault.open().tokens, "not logged in" in session.trouble) == (None, True)


async def test_without_the_plans_scope_nothing_is_kept_and_the_next_login_asks_again(openai, session, log_in):
    everything, openai.scopes = openai.scopes, "openid profile email offline_access"
    with pytest.raises(CannotStart, match="without letting Pocketdesk use your plan"):
        await log_in()
    assert (session.vault.open().tokens, openai.revoked) == (None, [openai.tokens[1]])
    openai.scopes = everything
    await log_in()
    await log_in()
    assert [each.get("prompt") for each in openai.authorizations] == [None, "consent", None]
    assert openai.clients == ["oaiapp_0"]


async def test_another_account_replaces_the_login_only_when_asked(openai, session, log_in):
    await log_in()
    first = session.vault.open().tokens
    openai.claims = {"sub": "user-2"}
    with pytest.raises(CannotStart, match="--new-account"):
        await log_in()
    assert await session.token() == first.access
    await log_in(new_account=True)
    assert (session.vault.open().client_id, openai.revoked[-1]) == ("oaiapp_1", first.refresh)


async def test_logout_works_while_openai_is_down_and_says_so(openai, session):
    openai.log_in()
    openai.failures["revoke"] = Failure(503, {})
    assert "did not confirm" in (await call("logout", "chatgpt")).output
    with pytest.raises(ModelDown, match="not logged in"):
        await session.token()


async def test_calls_at_once_and_another_process_cause_one_refresh(openai, session):
    openai.log_in(seconds_left=30)
    openai.gate = asyncio.Event()
    script = (
        "import asyncio; from bot.model_profiles import chatgpt_session; from bot.settings import Settings\n"
        "session = chatgpt_session(Settings()); print('ready', flush=True); print(asyncio.run(session.token()))"
    )
    calls = asyncio.gather(*(chatgpt_session(Settings()).token() for _ in range(4)))
    await until(lambda: openai.refreshes)
    other = await asyncio.create_subprocess_exec(sys.executable, "-c", script, env=environment(), stdout=PIPE)
    assert await other.stdout.readline() == b"ready\n"
    openai.gate.set()
    assert {*await calls, (await other.communicate())[0].decode().strip()} == {openai.tokens[2]}
    assert (openai.refreshes, session.vault.open().tokens.refresh) == (1, openai.tokens[3])


async def test_a_call_that_is_cancelled_in_mid_refresh_still_saves_the_new_token(openai, session):
    openai.log_in(seconds_left=0)
    openai.gate = asyncio.Event()
    asking = asyncio.create_task(session.token())
    await until(lambda: openai.refreshes)
    asking.cancel()
    await asyncio.wait([asking])
    openai.gate.set()
    assert (await session.token(), openai.refreshes) == (openai.tokens[2], 1)


async def test_a_crash_between_writing_and_renaming_loses_nothing(openai, session):
    openai.log_in(seconds_left=0)
    old = session.vault.path.read_text()
    new = await session.token()
    session.vault.path.replace(private_files.draft_of(session.vault.path))
    session.vault.path.write_text(old)
    assert (await session.token(), openai.refreshes) == (new, 1)

    private_files.draft_of(session.vault.path).write_text(dump(session.vault.open())[:-9])
    assert await session.token() == new


async def test_the_token_is_not_spent_when_its_successor_could_not_be_saved(openai, session):
    openai.log_in(seconds_left=0)

    def full(*_):
        raise OSError(28, "No space left on device")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(private_files, "write", full)
        with pytest.raises(ModelDown, match="No space left"):
            await session.token()
    assert (openai.refreshes, await session.token()) == (0, openai.tokens[2])


async def test_a_reply_with_no_access_token_still_has_its_refresh_token_kept(openai, session):
    openai.log_in(seconds_left=0)
    openai.grant = {"access_token": None, "expires_in": "soon"}
    with pytest.raises(ModelDown, match="cannot be read"):
        await session.token()
    openai.grant = {}
    assert await session.token() == openai.tokens[4]


@pytest.mark.parametrize("status", [429, 503, 403, 307])
async def test_a_passing_failure_keeps_the_login(openai, session, status):
    openai.log_in(seconds_left=100)
    openai.failures["token"] = Failure(status, "down", {"Location": f"{openai.url}/v1/models"})
    assert await session.token() == openai.tokens[0]
    expire(session)
    with pytest.raises(ModelDown, match=r"not answering|refused"):
        await session.token()
    openai.failures.clear()
    assert await session.token() == openai.tokens[2]


@pytest.mark.parametrize("how", ["revoked", "expired", "scope withdrawn"])
async def test_a_dead_login_says_to_log_in_again_and_is_not_tried_twice(openai, session, log_in, how):
    openai.log_in(seconds_left=0)
    if how == "revoked":
        openai.disconnect()
    elif how == "expired":
        openai.failures["token"] = Failure(400, {"error": "invalid_grant"})
    else:
        openai.grant = {"scope": "openid"}
    with pytest.raises(ModelDown, match="Log in again with `pocketdesk login chatgpt`"):
        await session.token()
    openai.failures, openai.grant, openai.refreshes = {}, {}, 0
    with pytest.raises(ModelDown, match="Log in again"):
        await session.token()
    await log_in()
    assert (await session.token(), openai.refreshes) == (openai.tokens[-2], 0)


async def test_the_log_learns_each_new_token(openai, tmp_path, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    openai.log_in(seconds_left=0)
    settings = Settings()
    start_logging(settings.redactor, logging.CRITICAL, tmp_path / "logs")
    await chatgpt_session(settings).token()
    logging.getLogger("test").warning("%s", " ".join(openai.tokens))
    logging.root.handlers[-1].close()
    assert (tmp_path / "logs" / "pocketdesk.log").read_text().endswith(": " + " ".join(["[secret removed]"] * 4) + "\n")


async def test_the_keychain_holds_the_tokens_through_refresh_and_logout(openai, session, log_in, keychain):
    assert "in the system keychain" in await log_in()
    expire(session)
    await session.token()
    (entry,) = keychain.entries.values()
    assert json.loads(entry)["refresh"] == openai.tokens[3]
    assert [each for each in openai.tokens if each in session.vault.path.read_text()] == []
    keychain.is_locked = True
    with pytest.raises(ModelDown, match="keychain, which is locked"):
        await session.token()
    keychain.is_locked = False
    await asyncio.to_thread(commands.log_out, session)
    assert (keychain.entries, openai.revoked) == ({}, [openai.tokens[3]])

    await log_in(use_keychain=False)
    assert (keychain.entries, session.trouble) == ({}, None)


async def test_a_token_that_the_keychain_refuses_goes_to_the_file(openai, session, log_in, keychain):
    await log_in()
    expire(session)
    openai.gate = asyncio.Event()
    asking = asyncio.create_task(session.token())
    await until(lambda: openai.refreshes)
    keychain.is_full = True
    openai.gate.set()
    await asking
    assert (openai.tokens[3] in session.vault.path.read_text(), keychain.entries) == (True, {})


async def test_setup_takes_the_plan_once_there_is_a_login(openai, bot_api, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BASE_URL", bot_api.url)
    assert (
        "✗ Run `pocketdesk login chatgpt` first"
        in (await call("setup", typed=[TOKEN, "", "chatgpt", "", "", ""])).output
    )
    openai.log_in()
    openai.will(QUOTES)
    assert (await call("setup", typed=["", "", "chatgpt", "scripted-mini", "", ""])).exit_code == 0
    assert model_profile(load_settings()).title == "scripted-mini (chatgpt)"
