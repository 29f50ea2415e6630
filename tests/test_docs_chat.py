"""Sends a desk what the manual says to type. A model is added only for what says that it needs one."""

import re
from dataclasses import replace
from datetime import timedelta

import pytest

from bot.cards import Card
from bot.commands import COMMANDS
from bot.plain_words.speech import as_typed
from bot.settings import Settings
from market.figures import INFO_FIELDS, figures_in
from tests import manual
from tests.standins.models import Reply
from tests.test_scanner import IndexList
from tests.world import TOYOTA, at, bar, text

# How a phrase in a table becomes a message, by its column's heading, or by that with its page.
_COLUMNS = {
    "In plain words": "{}",
    "You say": "{}",
    "你可以说": "{}",
    "After `/rules`": "/rules {}",
    "Typed": "/quote {}",
    "Changed by": "/stoploss aapl spread {}",
    ("languages.md", "Examples"): "{}",
    ("watching.md", "Examples"): "/thesis KO a reason. kill: {}",
    ("backtests.md", "In chat"): "/backtest KO {}",
    ("trading.md", "Size"): "/sell KO {}",
    ("trading.md", "Level, after `stop`, `target` or `at`"): "/stoploss KO stop {}",
}
# The same for the phrases of several words in the prose of a section.
_SECTIONS = {
    ("README.md", "Pocketdesk"): "{}",
    ("setup.md", "Telegram"): "{}",
    ("setup.md", "Discord"): "{}",
    ("safety.md", "Before going live"): "{}",
    ("house-rules.md", "The rules"): "/rules {}",
    ("briefs.md", "Schedules"): "/brief {}",
    ("watching.md", "Criteria"): "/thesis KO a reason. kill: {}",
    ("watching.md", "Alerts"): "{}",
    ("trading.md", "Saying what you want"): "{}",
}
# Phrases that need other words than their neighbours do.
_IN_FULL = {
    "/sell KO risk 200": "/buy AMD risk 200",
    "/sell KO risk 1%": "/buy AMD risk 1%",
    "/sell KO $2k": "/buy AMD $2k",
    "/stoploss KO stop 150": "/stoploss KO target 150",
    "/stoploss KO stop 3R": "/stoploss KO target 3R",
    "/thesis KO a reason. kill: for 3 days": "/thesis KO a reason. kill: below 90 for 3 days",
    "/thesis KO a reason. kill: for a week": "/thesis KO a reason. kill: below 90 for a week",
    "/thesis KO a reason. kill: its high": "/thesis KO a reason. kill: 10% off its high",
    "then buy 5": "/alert KO below 90 then buy 5",
    "then sell half": "/alert KO below 91 then sell half",
    "stop $2": "/buy 2 NVDA stop $2",
    "/brief dont ping after 10pm unless its a stop": "dont ping after 10pm unless its a stop",
}
# What the desk must say where it is right to ask, or where the example names something that this desk lacks.
_ANSWERS = {
    r"/brief at 5": "5 in the morning, or later",
    r"/buy 2 NVDA stop \$2": "Which did you mean?",
    r".*kill: (below my stop|breaks support)": "(judgement)",
    r".*kill: (drops 10 points|growth < 0.5)": "could be",
    r".*kill: market cap below 200": "200M or 200B",
    r"cancel my alerts": "Remove all of your alerts?",
    r"tell me (when nvda reports|if nvda is still above 200)": "No model is set up",
    r"/quote (gold|oil|link)": "can mean several things",
    r"/account (close (swing|portfolio)|reset)": "Its positions, orders and cards go",
    r"/account close alpaca": "no book called “alpaca”",
    r"/import ira": "Send me your broker's file",
    r"/link remove discord": "remove your other one",
    r"/link CODE": "not a code",
    r"/model use chatgpt": "not logged in",
    r"/model (use|research) fast": "needs ANTHROPIC_API_KEY",
    r"/model research NAME": "no model called",
    r"/(reports|fired|threads|forget|invite) (\w+ )?\d+( dismiss)?": "There is no such",
    r"/alerts remove 3": "no such alert",
    r"/buyback.*": "No stop has closed",
    r"/theses KO edit": "What should change",
    r"/theses close KO|/thesis KO close": "Close your KO thesis?",
    r"/snooze.*": "no open alert",
}
# What the desk is told first, so that the example has something to act on. `!` taps a button.
_FIRST = {
    r"(/edit )?stop 200|limit 180": ("/buy 2 AAPL",),
    r"/edit.*|/reject|make it.*|no stop|no target|never mind|risk \d+|.*改.*|算了": ("/buy 10 KO",),
    r"/import remove.*": ("/import add 10 KO at 60",),
    r"/theses (close )?KO.*|/thesis KO( close| add .*)?": ("/thesis KO a moat. kill: below 50", "!Confirm"),
    r"/backtest watchlist.*|/scan watchlist|/unwatch.*": ("/watch KO NVDA",),
    r"/sell 1 KO 90 put": ("/buy 1 KO 90 put", "!Approve"),
}
# And afterwards, so that the next one meets the same desk.
_AFTERWARDS = {
    r"/halt|stop everything|停止一切|暂停交易": "/resume",
    r"/lang zh": "/lang en",
    r"/(import|account) .*": "/account paper",
}
_NOT_THE_DESKS = ("/newbot", "/audio/transcriptions", "/press", "/send", "/quit")
_TODAY = at("2026-08-21T10:00")


def examples():
    """Each once, with the first page that has it."""
    found = {}
    for span in manual.spans():
        form = _COLUMNS.get(span.column) or _COLUMNS.get((span.page, span.column))
        if not span.column and re.match(r"(?!make [a-z]+$|pocketdesk |.*…)[a-z0-9].*[ ?]", span.text):
            form = _SECTIONS.get((span.page, span.section))
        if span.text.startswith("/") or form:
            found.setdefault(span.text if span.text.startswith("/") else form.format(span.text), span.page)
    for page, block in manual.blocks("text"):
        found |= dict.fromkeys(block.splitlines(), page)
    return {_IN_FULL.get(line, line): page for line, page in found.items() if not line.startswith(_NOT_THE_DESKS)}


def about(line, table):
    return next((value for pattern, value in table.items() if re.fullmatch(pattern, line)), ())


@pytest.fixture
async def desk(open_world, monkeypatch):
    """It holds what the examples speak of. Charts and backtests are asked for, and not made."""

    async def backtest(job):
        return Card("backtest", "Not run")

    monkeypatch.setattr("bot.charts.drawing.draw", lambda picture: b"")
    monkeypatch.setattr("bot.commands.backtests.backtest_apart", backtest)
    async with IndexList().serving() as index:
        world = await open_world(sp500_list_url=index.url)
        market = world.market
        world.clock.move_to(_TODAY)
        market.instruments["OCDO.L"] = replace(TOYOTA, symbol="OCDO.L", name="Ocado")
        market.prices |= {"KO": 97, "BRK-B": 480, "BTC-PERP": 64000, "PEP": 150, "JPM": 300, "AAPL": 302, "OCDO.L": 3}
        market.figures["NVDA"] = figures_in({"trailingPE": 40}, INFO_FIELDS, _TODAY.date())
        for symbol in ("KO", "NVDA", "AMD", "SPY", "TSLA", "JPM"):
            prices = [market.prices[symbol] * each / 100 for each in (97, 98, 94, 97)]
            market.daily[symbol] = [bar(_TODAY - timedelta(days=each), *prices) for each in range(80, 0, -1)]
        await world.tick()
        await world.rule("shorting on")
        for order in ("/buy 20 KO", "/buy 2 AAPL", "/buy 2 NVDA", "/short 2 TSLA", "/spread 1 AAPL 310/325"):
            await world.do(order)
        market.prices["KO"] = 99
        yield world


async def fault_in(line, desk):
    """What the desk answered, if it did not understand."""
    # People may send only so many messages a minute.
    desk.clock.move_to(desk.clock.now() + timedelta(seconds=4))
    for step in about(line, _FIRST):
        await (desk.press(step[1:]) if step.startswith("!") else desk.send(text=step))
    cards = await desk.send(text=line)
    if tidying := about(line, _AFTERWARDS):
        await desk.send(text=tidying)
    said = "\n".join(map(text, cards)) or "nothing"
    if answer := about(line, _ANSWERS):
        return None if answer in said else said
    is_bare = line[1:] in COMMANDS
    refused = not cards or cards[-1].kind == "error" or (cards[-1].kind == "question" and not is_bare)
    unread = re.search(r"(?i)not understood|\(judgement\)", said) and "leaves" not in line
    return said if refused or unread else None


async def test_every_example_is_understood(desk, model_server, seats):
    async def improvise(body):
        return await seats(body) if "Price: " in str(body) else Reply("Done.")

    model_server.improviser, lines = improvise, examples()
    assert len(lines) > 300
    faults = {line: await fault_in(line, desk) for line in lines}
    desk.settings = Settings(**model_server.settings("together"), cost_day_limit=0, cost_week_limit=0)
    await desk.restart()
    faults |= {line: await fault_in(line, desk) for line, said in faults.items() if "needs a model" in (said or "")}
    told = [f"{lines[line]}: {line} => {said[:160]!r}" for line, said in faults.items() if said]
    assert not told, "\n".join(told)


async def test_an_example_that_is_wrong_would_be_noticed(desk):
    wrong = ("/byu 10 KO", "purchase a few ko maybe", "/rules positoin 15%", "/thesis KO a reason. kill: p/e")
    assert [line for line in wrong if not await fault_in(line, desk)] == []


def test_speech_is_respelt_as_the_table_says():
    heard, read = ([each.text for each in manual.spans() if each.column == name] for name in ("Heard", "Read as"))
    assert len(read) > 8
    assert set(read) - {as_typed(each, ["KO", "FCX"]) for each in heard} == set()
