"""Each kind of criterion fires on the day that pandas gives from the recorded files, and only once."""

from datetime import date, timedelta

import pandas as pd
import pytest

from bot.app import Mode, keep_up, open_desk
from bot.incoming import Incoming
from bot.router import Router
from bot.settings import Settings
from core.clock import NEW_YORK
from tests.folders import make_folder
from tests.shared import MARKET, needs_recordings
from tests.world import CHAT, Screen, at, text


def daily(name, folder="daily"):
    return pd.read_csv(MARKET / folder / f"{name}.csv", index_col="date")


def wilder_rsi(close):
    gain, loss = (each.ewm(alpha=1 / 14).mean() for each in (close.diff().clip(lower=0), -close.diff().clip(upper=0)))
    return 100 - 100 / (1 + gain / loss)


def seen(bars):
    """The lowest price that a replay of daily bars quotes."""
    return bars[["open", "close"]].min(axis=1)


def off_its_high(bars, start):
    """The open is quoted before the day's own high is known."""
    highs = bars.high[start:].cummax()
    return (bars.close[start:] <= 0.85 * highs) | (bars.open[start:] <= 0.85 * highs.shift())


def reported(symbol, column, known_after_days):
    rows = pd.read_csv(MARKET / "fundamentals" / "statements.csv").query("symbol == @symbol and period == 'quarterly'")
    known = (pd.to_datetime(rows.period_end) + pd.Timedelta(days=known_after_days)).dt.strftime("%F")
    return rows.set_index(known)[column].sort_index().reindex(daily(symbol).index, method="ffill")


def snapshot(symbol, column):
    value = pd.read_csv(MARKET / "fundamentals" / "info_2026-06-29.csv", index_col="symbol")[column][symbol]
    return pd.Series(value, daily(symbol)["2026-06-29":].index)


def days_to_earnings(symbol):
    dates = pd.to_datetime(pd.read_csv(MARKET / "earnings.csv").query("symbol == @symbol").date)
    days = pd.date_range("2020-01-01", "2020-06-01")
    return pd.Series([(dates[dates >= day].min() - day).days for day in days], days.strftime("%F"))


CRASH, SUMMER = "2020-02-18", "2026-06-25"
CASES = {
    "below 44": ("KO", CRASH, lambda b: seen(b) < 44),
    "drops 6% in a day": ("MSFT", CRASH, lambda b: seen(b) / b.close.shift() <= 0.94),
    "closes down 10% in a week": ("KO", CRASH, lambda b: b.close / b.close.shift(5) <= 0.9),
    "down 3 days in a row": ("KO", CRASH, lambda b: (b.close.diff() < 0)[CRASH:].rolling(3).sum() == 3),
    "down 8% this week": ("KO", CRASH, lambda b: (seen(b) <= 0.92 * b.close["2020-02-21"])["2020-02-24":]),
    "down 12% from entry": ("JPM", CRASH, lambda b: seen(b) <= 0.88 * b.open[CRASH]),
    "15% off its high": ("NVDA", CRASH, lambda b: off_its_high(b, CRASH)),
    "2 closes below sma50": ("KO", CRASH, lambda b: (b.close < b.close.rolling(50).mean()).rolling(2).sum() == 2),
    "closes below ema20": ("KO", CRASH, lambda b: b.close < b.close.ewm(span=20).mean()),
    "sma20 below sma50": ("KO", CRASH, lambda b: b.close.rolling(20).mean() < b.close.rolling(50).mean()),
    "rsi < 30": ("KO", CRASH, lambda b: wilder_rsi(b.close) < 30),
    "volume > 3x": ("KO", CRASH, lambda b: b.volume > 3 * b.volume.rolling(20).mean().shift()),
    "lags spy by 8% over 10 days": (
        "BA",
        CRASH,
        lambda b: b.close.pct_change(10) - daily("SPY").close.pct_change(10) <= -0.08,
    ),
    "vix > 35": ("KO", CRASH, lambda b: daily("VIX", "macro").close > 35),
    "vix above 30 for 3 days": ("KO", CRASH, lambda b: (daily("VIX", "macro").close > 30).rolling(3).sum() == 3),
    "rsi < 40 and vix > 35": ("WMT", CRASH, lambda b: (wilder_rsi(b.close) < 40) & (daily("VIX", "macro").close > 35)),
    "(closes below 43 or rsi < 20) and closes below 46": (
        "KO",
        CRASH,
        lambda b: ((b.close < 43) | (wilder_rsi(b.close) < 20)) & (b.close < 46),
    ),
    "after 2020-02-26": ("KO", CRASH, lambda b: pd.Series(True, ["2020-02-26"])),
    "earnings in 5 days": ("COST", CRASH, lambda b: days_to_earnings("COST") <= 5),
    "gross margin > 50%": ("AAPL", "2026-08-10", lambda b: reported("AAPL", "gross_margin", 45) > 0.5),
    "revenue growth < 50%": ("KO", SUMMER, lambda b: snapshot("KO", "revenueGrowth") < 0.5),
    "debt/equity > 1": ("KO", SUMMER, lambda b: snapshot("KO", "debtToEquity") > 100),
    "p/e > 20": ("KO", SUMMER, lambda b: snapshot("KO", "trailingPE") > 20),
}


async def replay(home, folder, start, *lines):
    """One process's life. Returns the cards that it showed."""
    mode, screen = Mode(folder, start), Screen()
    async with open_desk(Settings(pocketdesk_home=home), mode) as desk, keep_up(desk, mode):
        desk.outbox.attach(screen)
        for number, line in enumerate(lines):
            said = {"text": line} if line[0] == "/" else {"press": screen.cards[-1].buttons[0][0].action}
            await Router(desk).handle(Incoming(desk.owner_id, CHAT, f"{start}:{number}", **said))
            assert screen.cards[-1].kind != "error", text(screen.cards[-1])
    return screen.cards


def alert_days(cards):
    return [each.data["at"].astimezone(NEW_YORK).date() for each in cards if each.kind == "alert"]


@needs_recordings
@pytest.mark.parametrize("criterion", CASES)
@pytest.mark.long_except(3)
async def test_it_fires_once_on_the_day_with_a_restart_before_and_after(criterion, tmp_path):
    symbol, start, calculate = CASES[criterion]
    met = calculate(daily(symbol)).sort_index()[start:]
    expected, began = date.fromisoformat(met.idxmax()), date.fromisoformat(start)
    assert met.any()
    assert expected > began
    setting = (f"/buy 10 {symbol} no stop", "approve", f"/thesis {symbol} test. kill: {criterion}", "confirm")
    cards = await replay(
        tmp_path, MARKET, at(f"{start}T09:30"), *setting, f"/advance {(expected - began).days * 24 - 12}h"
    )
    cards += await replay(tmp_path, MARKET, at(f"{expected - timedelta(1)}T23:00"), "/advance 18h")
    cards += await replay(tmp_path, MARKET, at(f"{expected}T18:00"), "/advance 21h")
    assert alert_days(cards) == [expected]


@needs_recordings
async def test_a_dip_within_the_day_is_seen_where_there_are_intraday_bars(tmp_path):
    bars = pd.read_csv(MARKET / "intraday" / "AAPL_5m.csv", parse_dates=["time"]).query("time >= '2026-08-17 14:00Z'")
    day = bars[bars.time < "2026-08-18T00:00Z"]
    level = round(day.close.min() + 0.05, 2)
    assert level < min(day.close.iloc[0], day.close.iloc[-1])
    cards = await replay(tmp_path, MARKET, at("2026-08-17T10:00"), f"/alert AAPL below {level}", "/advance 7h")
    first = day.time[day.close < level].iloc[0] + timedelta(minutes=5)
    assert [each.data["at"] for each in cards if each.kind == "alert"] == [first]


async def test_a_replay_that_is_resumed_later_finds_each_alert_on_its_own_day(tmp_path):
    folder, alerts = make_folder(tmp_path / "data"), [f"/alert NVDA closes below {220 - 4 * n - 1}" for n in range(5)]
    await replay(tmp_path / "home", folder, at("2026-08-17T10:00"), *alerts)
    cards = await replay(tmp_path / "home", folder, at("2026-08-25T10:00"), "/alerts")
    assert [each.day for each in alert_days(cards)] == [18, 19, 20, 21, 24]


@needs_recordings
@pytest.mark.parametrize("words", ["drops 3% in a day", "closes down 3% in a day"])
async def test_a_days_fall_is_told_on_each_day_that_has_one(words, tmp_path):
    bars = daily("SPY")
    falls = ((bars.close if "closes" in words else seen(bars)) / bars.close.shift())["2020-03-04":"2020-03-13"]
    cards = await replay(tmp_path, MARKET, at("2020-03-04T10:00"), f"/alert SPY {words}", "/advance 10d")
    assert [str(each) for each in alert_days(cards)] == list(falls.index[falls <= 0.97])


@needs_recordings
@pytest.mark.parametrize("level", [47, 49.1, 49.5])
async def test_a_deadline_fires_on_its_day_or_never_whatever_the_price_does_later(level, tmp_path):
    is_missed = daily("KO").high["2020-02-10":"2020-02-14"].max() <= level
    setting = (f"/thesis KO test. kill: not above {level} by feb 14", "confirm", "/advance 20d")
    cards = await replay(tmp_path, MARKET, at("2020-02-10T09:30"), *setting)
    assert alert_days(cards) == [date(2020, 2, 14)] * bool(is_missed)
