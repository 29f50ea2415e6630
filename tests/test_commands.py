from datetime import date, timedelta
from io import BytesIO

import pytest
from PIL import Image

from bot.cards import Table
from bot.cards.layout import PHONE_COLUMNS, runs
from bot.commands import COMMANDS
from core.charts import read_span
from core.instruments import Instrument
from core.market import Headline
from market import calendar
from market.directory import DIRECTORY
from storage import watchlists
from tests.reference import reference
from tests.shared import PROJECT
from tests.world import MONDAY, D, bar, kinds, labels, text


@pytest.mark.long_except(80)
@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize("words", ["", "ko", "<b>'; DROP TABLE people; -- \\1 {0} %s 😀", "9" * 30, ",", "#"])
async def test_every_command_answers_any_words_without_breaking(world, name, words, caplog):
    await world.do("buy 10 ko")
    assert "went wrong" not in text((await world.send(text=f"/{name} {words}"))[-1])
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


async def test_positions_show_quantity_cost_price_value_day_pnl_and_stop(world):
    await world.do("buy 10 ko")
    await world.tick(to="2026-03-10T11:00")
    world.market.previous_closes["KO"] = 102
    await world.trade("KO", 105)
    card = await world.say("/positions")
    assert text(card).splitlines()[2:] == [
        "10 KO · $1,050.00",
        "Cost 100.00 · now 105.00",
        "P&L +$50.00 (+5.00%) · day +$30.00",
        "Stop 96.00 · target 108.00",
        "",
        "Prices: test prices.",
    ]
    assert labels(card) == ["Sell KO", "Refresh", "Allocation"]
    assert (await world.press("Sell KO"))[0].title == "Sell 10 KO?"


async def test_a_missing_price_is_never_shown_as_zero_or_as_current(world):
    await world.do("buy 10 ko")
    await world.say("/watch ko nvda")
    world.market.down.add("KO")
    assert "last known 100.00" in text(await world.say("/positions"))
    assert "Day: unknown" in text(await world.say("/balance"))
    assert "no price" in text(await world.say("/watchlist"))


async def test_orders_show_their_structure_and_unfilled_size(world):
    await world.do("buy 10 ko at 90")
    card = await world.say("/orders")
    for line in (
        "Buy 10 KO, bracket",
        "Entry 90.00: working",
        "Stop 86.40: starts when the entry fills",
        "Unfilled: 10 of 10",
    ):
        assert line in text(card)
    assert [(each["side"], each["type"]) for each in card.data["orders"]] == [
        ("buy", "limit"),
        ("sell", "stop"),
        ("sell", "limit"),
    ]
    await world.press("Cancel")
    assert kinds(await world.press("Approve")) == ["order"]
    assert await world.open_orders() == []


async def test_history_shows_each_trades_reason_a_page_at_a_time(world):
    for number in range(9):
        await world.do(f"/buy 1 KO because reason {number}")
    assert [trade["reason"] for trade in (await world.say("/history")).data["trades"]] == [
        f"reason {n}" for n in range(8, 0, -1)
    ]
    (older,) = await world.press("Older")
    assert ("reason 0" in text(older), labels(older)) == (True, ["Newer", "Refresh"])
    assert (await world.say("/history nvda")).title == "No trades yet"


async def test_watchlist_takes_names_fits_a_phone_and_has_a_limit(world):
    assert (await world.say("/watch coca cola, BTC/USD 7203.T")).title == "Watching KO, BTC-USD, 7203.T"
    assert (await world.say("/watch nvda zzzzq")).kind == "error"
    await world.say("/unwatch ko")
    card = await world.say("/watchlist")
    assert [each["symbol"] for each in card.data["quotes"]] == ["7203.T", "BTC-USD"]
    assert isinstance(card.blocks[0], Table)
    assert max(len(line) for run in runs(card) if run.style == "pre" for line in run.text.splitlines()) <= PHONE_COLUMNS
    async with world.db.transaction() as tx:
        await watchlists.add(tx, 1, [Instrument(f"X{n}", "X") for n in range(498)])
    assert "500 symbols at most" in text(await world.say("/watch nvda"))
    assert await world.count("watchlist") == 500
    assert "More" not in labels(await world.say("/watchlist page 21"))
    assert len((await world.press("Back"))[0].data["quotes"]) == 24


async def test_news_and_earnings(world):
    world.market.headlines["KO"] = [Headline("**Up** <b>5%</b>\x1b[2J", "Wire", MONDAY)]
    world.market.earnings_days |= {"KO": date(2026, 3, 10), "NVDA": None}
    assert "**Up** 5%[2J\nWire" in text(await world.say("/news ko"))
    assert (await world.say("/earnings ko")).title == "KO earnings: 10 Mar 2026, tomorrow"
    assert (await world.say("/earnings nvda")).title == "NVDA earnings: unknown"


async def test_more_than_sixty_messages_a_minute_are_refused_once_but_never_halt_or_a_button(world, monkeypatch):
    monkeypatch.setattr("bot.router.time", type("Frozen", (), {"monotonic": staticmethod(lambda: 0)}))
    await world.say("buy 10 ko")
    answers = [card for _ in range(63) for card in await world.send(text="/help", rate_limited=True)]
    assert kinds(answers) == ["help"] * 60 + ["error"]
    assert kinds(await world.send(press=world.button("Approve"), rate_limited=True)) == ["fill"]
    assert (await world.send(text="stop everything", rate_limited=True))[0].title == "Trading is halted"


@pytest.fixture
def with_bars(world):
    days = calendar.sessions_between("XNYS", date(2025, 3, 3), date(2026, 3, 6))
    for symbol, step in (("KO", D("0.01")), ("NVDA", D("0.2"))):
        world.market.daily[symbol] = [bar(day.opens, 98, 160, 95, 100 + n * step, 390) for n, day in enumerate(days)]
    return world


@pytest.mark.parametrize("words", ["ko", "ko 1y rsi", "ko vs nvda 6 months", "book"])
async def test_each_kind_of_chart_is_a_picture_1080_wide(with_bars, words):
    picture = Image.open(BytesIO((await with_bars.say(f"/chart {words}")).image))
    assert picture.width == 1080
    assert len(picture.convert("RGB").getcolors(1_000_000)) > 100


async def test_a_chart_holds_the_persons_own_levels_and_fills(with_bars):
    await with_bars.do("buy 10 ko")
    await with_bars.trade("KO", 101)
    picture = await with_bars.desk.charts.candles(with_bars.book, DIRECTORY["KO"].instrument, read_span("1m"))
    assert {line.kind: line.price for line in picture.lines} == {"now": 101, "entry": 100, "stop": 96, "target": 108}
    assert [marker.price for marker in picture.markers] == [100]
    assert picture.subtitle.endswith("earnings 23 Apr")
    assert picture.bars[-1].end - picture.bars[picture.first_shown].end < timedelta(days=30)


async def test_a_comparison_starts_every_symbol_at_zero(with_bars):
    picture = await with_bars.desk.charts.comparison(
        [DIRECTORY[each].instrument for each in ("KO", "NVDA")], read_span("5y")
    )
    assert {symbol: (changes[0], changes[-1]) for symbol, changes in picture.changes.items()} == {
        "KO": (0, D("0.0254")),
        "NVDA": (0, D("0.508")),
    }
    assert "five years" in text(await with_bars.say("/chart ko 20y"))


def test_the_reference_is_current():
    assert (PROJECT / "docs" / "reference.md").read_text() == reference() + "\n", "run `make docs`"
