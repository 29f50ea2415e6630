"""The main job and a debate with a real model. Opt in by naming a local Ollama server; docs/development.md says how."""

import os
import re

import pytest

from tests.process import running
from tests.shared import MARKET, needs_recordings
from tests.standins.telegram import OWNER, TOKEN, buttons, words
from tests.world import until

URL = os.environ.get("LOCAL_MODEL_URL")
PATIENCE_SECONDS = 900

pytestmark = [
    pytest.mark.skipif(not URL, reason="set LOCAL_MODEL_URL to run this against a real model"),
    needs_recordings,
]


def settings_for(bot_api):
    return {
        "AGENT_PROVIDER": "ollama",
        "AGENT_BASE_URL": URL,
        "AGENT_MODEL": os.environ.get("LOCAL_MODEL", "local"),
        "AGENT_TURN_SECONDS": str(PATIENCE_SECONDS),
        "AGENT_TOOLS_OFF": os.environ.get("LOCAL_MODEL_TOOLS_OFF", ""),
        "TELEGRAM_BOT_TOKEN": TOKEN,
        "TELEGRAM_BASE_URL": bot_api.url,
        "TELEGRAM_OWNER_ID": str(OWNER),
    }


async def test_the_main_job_with_a_real_model(bot_api):
    settings = settings_for(bot_api) | {"AGENT_MAX_TOKENS": "300"}
    try:
        async with running("run", "--data", MARKET, "--at", "2026-06-03T10:00", **settings):
            bot_api.write("how's nvidia doing?")
            await until(lambda: bot_api.photos, "a chart", PATIENCE_SECONDS)
            assert "221.46" in words(bot_api.messages[0]), "the answer does not give the tool's price"

            bot_api.write("ok buy it, risk 200, stop at 205")
            card = await bot_api.sees("Buy 11 NVDA?")
            bot_api.tap(card, "Approve")
            await bot_api.sees("Bought 11 NVDA")
            bot_api.write("/advance 5d")
            await bot_api.sees("Stop hit: sold 11 NVDA")
    finally:
        print(*(f"{words(each)}\n{list(buttons(each))}" for each in bot_api.messages), sep="\n---\n")


async def test_a_debate_runs_to_its_end_on_a_real_model(bot_api):
    async with running("run", "--data", MARKET, "--at", "2026-08-21T17:00", **settings_for(bot_api)):
        bot_api.write("/debate KO")
        card = await bot_api.sees("Debate: Coca-Cola")
        await until(lambda: "Transcript" in buttons(card), lambda: words(card), 6 * PATIENCE_SECONDS)
        bot_api.tap(card, "Transcript")
        await bot_api.sees("no figure to check")
    print(*(words(each) for each in bot_api.messages), sep="\n---\n")
    assert re.match(r"KO: (no verdict|.+ confident)", words(card))
    assert any(re.search(r"[✓○✖] (bull|bear)1", words(each)) for each in bot_api.messages)
