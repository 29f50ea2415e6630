"""The promised surface of the real program."""

import asyncio
import logging
import socket
import sys
from pathlib import Path

import pytest

from bot.logs import start_logging
from bot.model_profiles import model_profile
from bot.settings_loading import load_settings
from core.errors import CannotStart
from core.secrets import Redactor
from tests.folders import make_folder
from tests.process import pocketdesk, running
from tests.shared import PROJECT
from tests.world import until


@pytest.fixture
def replay(tmp_path):
    return ("--json", "--data", make_folder(tmp_path / "data"), "--at")


def test_the_demo_reaches_a_fill_with_no_key_no_network_and_no_trace_in_the_home(tmp_path):
    lines = ["/news nvda", "/earnings nvda", "/fundamentals nvda", "/chart nvda 1d", "tell me a joke", "/advance 30d"]
    done = pocketdesk("demo", "--tour", "--json", lines=lines, AGENT_PROVIDER="nonsense")
    kinds = ["quote", "proposal", "fill", "news", "earnings", "fundamentals", "chart", "question", "fill", "notice"]
    assert ([card["kind"] for card in done.cards], done.returncode, done.stderr) == (kinds, 0, "")
    assert all("simulated" in card["text"] for card in done.cards[:7])
    assert Path(done.cards[1]["files"][0]).read_bytes().startswith(b"\x89PNG")
    assert not (tmp_path / "home").exists()


def test_json_cards_have_the_promised_keys(replay):
    lines = [
        "\ufeffnvda?\r",
        "/buy 10 KO no stop",
        "/buy 900 KO",
        "/press 2 appr",
        "/buy 5 NVDA at 200",
        "/press Approve",
    ]
    lines += ["/positions", "/orders", "", "/balance", "/press 99 Approve", "/send nowhere.csv", "x" * 100_000]
    quote, proposal, blocked, fill, _, order, positions, orders, balance, *errors = pocketdesk(
        "chat", *replay, "2026-08-17T10:00", lines=lines
    ).cards
    assert list(quote) == ["card", "kind", "text", "buttons", "files", "data"]
    for card, kind, data in (
        (
            quote,
            "quote",
            {
                "symbol": "NVDA",
                "name": "NVIDIA",
                "price": "220",
                "currency": "USD",
                "as_of": "2026-08-17T13:30:00+00:00",
                "source": "recorded data (replay)",
            },
        ),
        (
            proposal,
            "proposal",
            {
                "symbol": "KO",
                "side": "buy",
                "quantity": "10",
                "limit": "80.4",
                "stop": None,
                "target": None,
                "max_loss": None,
            },
        ),
        (blocked, "blocked", {"largest_quantity": "124"}),
        (fill, "fill", {"symbol": "KO", "side": "buy", "quantity": "10", "status": "filled", "price": "80"}),
        (order, "order", {"symbol": "NVDA", "side": "buy", "quantity": "5", "status": "working", "price": None}),
        (balance, "balance", {"cash": "99200", "equity": "100000"}),
    ):
        assert (card["kind"], {key: card["data"][key] for key in data}) == (kind, data)
    assert proposal["buttons"] == ["Approve", "Edit", "Reject"]
    assert blocked["data"]["violations"][0] == {"rule": "symbol", "limit": "0.1", "actual": "0.7236"}
    assert {"symbol": "KO", "quantity": "10", "average_cost": "80", "stop": None}.items() <= positions["data"][
        "positions"
    ][0].items()
    assert {"side": "buy", "type": "limit", "quantity": "5", "limit": "200", "stop": None}.items() <= orders["data"][
        "orders"
    ][0].items()
    assert [card["kind"] for card in errors] == ["error"] * 3


@pytest.mark.long
def test_a_replay_keeps_its_own_database_and_clock(replay, tmp_path):
    pocketdesk("do", "/buy 10 NVDA stop 210", *replay, "2026-08-17T10:00")
    assert pocketdesk("do", "/press Approve", *replay, "2026-08-17T14:05Z").cards[0]["kind"] == "fill"
    earlier = pocketdesk("do", "/positions", *replay, "2026-08-17T10:04")
    assert (earlier.returncode, earlier.cards, "--fresh" in earlier.stderr) == (1, [], True)
    warning, stop, positions = pocketdesk("do", "/positions", *replay, "2026-08-25").cards
    assert warning["text"].startswith("NVDA is near your stop")
    assert (stop["data"]["price"], positions["data"]["positions"]) == ("209.895", [])
    assert "20 Aug 2026" in stop["text"]
    assert pocketdesk("do", "/balance", "--fresh", *replay, "2026-08-03").cards[0]["data"]["cash"] == "100000"
    assert not (tmp_path / "home" / "desk.db").exists()


@pytest.mark.long
async def test_one_process_serves_a_home_and_reading_and_halting_work_beside_it(replay):
    flags = (*replay, "2026-08-17T10:00")

    def beside(*arguments):
        return asyncio.to_thread(pocketdesk, *arguments, *flags)

    async with running("chat", *flags) as first:
        first.process.stdin.write(b"/buy 5 KO at 70\n/press Approve\n")
        await until(lambda: "Sent, not filled yet" in first.output)
        second, buying = await beside("chat"), await beside("do", "/buy 1 KO")
        assert (second.returncode, "already running" in second.stderr) == (1, True)
        assert (buying.returncode, "only reading commands" in buying.cards[0]["text"]) == (1, True)
        assert len((await beside("do", "/orders")).cards[0]["data"]["orders"]) == 3
        assert "cancelled: 1" in (await asyncio.to_thread(pocketdesk, "do", "/halt", "--json")).cards[0]["text"]
        first.process.stdin.write(b"/buy 1 KO\n")
        await until(lambda: "Trading is halted" in first.output)


def test_with_no_token_it_says_what_to_set():
    done = pocketdesk()
    assert (done.returncode, "Set TELEGRAM_BOT_TOKEN" in done.stderr) == (1, True)


@pytest.mark.long
def test_live_mode_never_falls_back_to_made_up_prices(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = pocketdesk("do", "/quote NVDA", "--json", HTTPS_PROXY=f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert (done.returncode, [card["kind"] for card in done.cards]) == (1, ["error"])
    assert "Yahoo Finance is not answering" in done.cards[0]["text"]
    assert "live book is never wiped" in pocketdesk("chat", "--fresh").stderr
    assert (tmp_path / "home" / "desk.db").exists()


def test_the_example_env_works_as_saved_on_windows_and_the_environment_outranks_it(monkeypatch):
    example = (PROJECT / ".env.example").read_text().replace("AGENT_PROVIDER=", 'AGENT_PROVIDER = "Anthropic" ')
    Path(".env").write_text(
        "\ufeffPAPER_COMMISSION_RATE=0.01\n" + example.replace("PAPER_COMMISSION_RATE=", ""), newline="\r\n"
    )
    monkeypatch.setenv("PAPER_INITIAL_BALANCE", "25,000")
    monkeypatch.setenv("ANTHROPIC_API_KEY", " a-key ")
    settings = load_settings()
    assert (settings.paper_initial_balance, str(settings.paper_commission_rate), settings.telegram_bot_token) == (
        25_000,
        "0.01",
        None,
    )
    assert (model_profile(settings).api_key, model_profile(settings).model) == ("a-key", "claude-sonnet-5-6")


@pytest.mark.parametrize(
    "name",
    ["TELEGRAM_OWNER_ID", "PAPER_INITIAL_BALANCE", "AGENT_PROVIDER", "BROKER_SERVICE", "AGENT_TOOL_DESCRIPTIONS"],
)
def test_a_bad_setting_is_named_without_its_value(name, monkeypatch):
    monkeypatch.setenv(name, "a-misplaced-secret")
    with pytest.raises(CannotStart, match=name) as refused:
        load_settings()
    assert "misplaced" not in str(refused.value)


def test_logs_lose_secrets_even_in_tracebacks(capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    start_logging(Redactor(["a-configured-secret"]), logging.WARNING)
    logging.getLogger("any").error("%s", "a-configured-secret", exc_info=ValueError("/bot12345678:" + "Ab-9" * 9))
    logging.captureWarnings(False)
    assert capsys.readouterr().err.count("[secret removed]") == 2


def test_the_suite_refuses_all_but_loopback():
    # Only the event is raised, so nothing could leave even if the guard were broken.
    with pytest.raises(ConnectionRefusedError, match="loopback only"):
        sys.audit("socket.connect", None, ("elsewhere.invalid", 443))
