"""The main job, end to end: the real process, the real SDKs, and strict stand-ins."""

import asyncio
import re
import sqlite3
from contextlib import closing

import pytest

from tests.folders import make_folder
from tests.process import pocketdesk, running
from tests.shared import MARKET, needs_recordings
from tests.standins.models import KEY, Reply, calling
from tests.standins.telegram import TOKEN, buttons, words
from tests.world import until

STARTS = {"recorded": "2026-06-03T10:00", "made": "2026-08-17T10:00"}


def tickets_at_broker(tmp_path):
    with closing(sqlite3.connect(tmp_path / "home" / "replay.db")) as db:
        return db.execute("SELECT count(*) FROM paper_orders WHERE client_id = group_id").fetchone()[0]


@pytest.mark.parametrize(
    ("provider", "prices"),
    [
        *(pytest.param(each, "recorded", marks=needs_recordings) for each in ("openai", "anthropic", "deepseek")),
        ("gemini", "made"),
    ],
)
@pytest.mark.long_except(1)
async def test_from_a_question_to_a_stop_fill_with_a_kill_before_the_tap(
    provider, prices, bot_api, model_server, tmp_path
):
    folder = MARKET if prices == "recorded" else make_folder(tmp_path / "data")
    command = ("run", "--data", folder, "--at", STARTS[prices])
    settings = {name.upper(): value for name, value in model_server.settings(provider).items()}
    settings |= {"TELEGRAM_BOT_TOKEN": TOKEN, "TELEGRAM_BASE_URL": bot_api.url}
    halfway = asyncio.Event()
    model_server.will(
        calling(
            ("quote", {"symbol": "nvidia"}),
            ("news", {"symbol": "NVDA"}),
            ("price_history", {"symbol": "NVDA"}),
            ("chart", {"symbols": ["NVDA"]}),
        ),
        Reply("**NVDA** is holding up well today. Its trend is the thing to watch.", gate=halfway),
        calling(("propose_trade", {"symbol": "NVDA", "risk": 200, "stop": 205, "reason": "The trend is up."})),
        "Here is the card.",
    )

    async with running(*command, **settings) as first:
        link = await until(
            lambda: re.search(r"https://t\.me/desk_bot\?start=([\w-]+)\n", first.output), lambda: first.output
        )
        bot_api.write(f"/start {link[1]}")
        await bot_api.sees("I propose, you approve")

        bot_api.write("how's nvidia doing?")
        streamed = await bot_api.sees("NVDA is holding up")
        assert "thing to watch" not in words(streamed)
        halfway.set()
        assert await bot_api.sees("thing to watch") is streamed
        assert "photo" in await bot_api.sees("daily candles")
        assert all(fact in model_server.sent() for fact in ('"price":"2', "rsi14", "headlines"))

        bot_api.write("ok buy it, risk 200, stop at 205")
        by_code = await bot_api.sees("Loss if stopped")
        title = words(by_code).splitlines()[0]
        bot_api.tap(by_code, "Reject")
        await bot_api.sees("Rejected")

        seen = len(bot_api.messages)
        bot_api.write("on second thoughts I would like to own it, with the same risk and stop")
        card = await bot_api.sees("Loss if stopped", after=seen)
        assert words(card).startswith(title)
        assert list(buttons(card)) == ["Approve", "Edit", "Reject"]
        assert "photo" in card
        worst = float(re.search(r"Worst price: ([\d.]+)", words(card))[1])
        shares = int(200 // (worst - 205))
        assert title == f"Buy {shares} NVDA?"
        assert f"Loss if stopped: ${shares * (worst - 205):.2f}" in words(card)
        assert all(each in words(card) for each in ("Stop: 205.00", "Share of book", "not live"))
        assert tickets_at_broker(tmp_path) == 0
        await first.end(kill=True)

    approve = buttons(card)["Approve"]
    taps = [bot_api.tap(card, approve), bot_api.tap(card, approve)]
    async with running(*command, **settings) as second:
        await bot_api.sees(f"Bought {shares} NVDA")
        await until(lambda: all(tap in bot_api.toasts for tap in taps) and not buttons(card))
        assert words(card).startswith("✅ Approved")
        beside = await asyncio.to_thread(pocketdesk, "do", "/positions", "--json", *command[1:])
        assert [(p["quantity"], p["stop"]) for p in beside.cards[0]["data"]["positions"]] == [(str(shares), "205")]

        bot_api.write("/advance 10d")
        assert "P&L: -$" in words(await bot_api.sees(f"Stop hit: sold {shares} NVDA"))
        await bot_api.sees("It is now")
        assert await second.end() == 0

    assert tickets_at_broker(tmp_path) == 1
    assert (bot_api.count("Bought"), bot_api.count("Stop hit")) == (1, 1)
    assert pocketdesk("audit", "verify").returncode == 0
    stored = b"".join(path.read_bytes() for path in (tmp_path / "home").glob("*.db*")).decode(errors="ignore")
    for secret in (TOKEN, KEY):
        assert secret not in first.output + second.output + stored + str(model_server.requests) + str(bot_api.messages)
    assert "Traceback" not in first.output + second.output
