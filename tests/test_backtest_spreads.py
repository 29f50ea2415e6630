"""Call spreads in a backtest, against a calculation that shares no code with it, and against the desk itself."""

import csv
import io
import subprocess
import sys
from dataclasses import replace
from datetime import date
from math import ceil, exp, floor, log, sqrt
from statistics import NormalDist

import numpy as np
import pytest

from bot.cards.backtests import backtest_card, growth_of
from core.chains import Chain
from core.daily import NOTHING_DATED, Dated
from core.errors import BadInput
from core.limits import Routing, Rules
from core.options import Contract, Right
from core.plans import Origin
from core.requests import Action, Terms, TradeRequest
from market.directory import DIRECTORY
from market.modelled_chains import fridays, modelled_quotes, strikes_around
from market.replay import ReplayMarket
from storage import orders
from tests.backtests import history_of
from tests.folders import write
from tests.process import environment, pocketdesk
from tests.replays import DAYS, Replay, replaying
from tests.world import D, at, text
from trading.backtest import hybrid
from trading.backtest.chains import volatilities
from trading.backtest.report import run
from trading.backtest.setup import Method, Setup
from trading.proposals import Asker

# Each course crosses on this Monday, with a close of 100. Of the Fridays, the 10th of April is nearest to 28 days on.
SIGNAL, EXPIRY = DAYS.index(date(2026, 3, 16)), date(2026, 4, 10)
SPREADS = Setup(Method.SMA_CROSS, ("KO",), date(2026, 3, 9), date(2026, 4, 17), interest=False, routing=Routing.OPTION)
BEFORE = [*((100, 98)[(SIGNAL - 1 - number) % 2] for number in range(SIGNAL)), 100]


def folder_of(folder, scale=1, **courses):
    """A course is each day after the signal: one price, (open, high, low, close) or None for no bar. The last stays."""
    for symbol, course in courses.items():
        steps, rows = [*BEFORE, *course, *course[-1:] * 40], ["date,open,high,low,close,volume"]
        for day, step in zip(DAYS, steps, strict=False):
            prices = step if isinstance(step, tuple) else (step,) * 4
            rows += [f"{day},{','.join(str(round(each * scale, 4)) for each in prices)},1000"] if step else []
        write(folder / "daily" / f"{symbol}.csv", "\n".join(rows))
    return folder


async def result(folder, setup=SPREADS, scale=1, **courses):
    setup = replace(setup, symbols=tuple(courses))
    return run(setup, await history_of(setup, folder_of(folder, scale, **courses)))


def by_hand(price, day, hour, closes):
    """The bid, middle and offer of one 100/105 spread, in dollars, so many days after the signal."""
    known = [*BEFORE, *closes][: SIGNAL + day]
    volatility = sqrt(sum(log(now / before) ** 2 for before, now in zip(known[-253:-1], known[-252:], strict=True)))
    years = ((EXPIRY - DAYS[SIGNAL + day]).days + (16 - hour) / 24) / 365

    def leg(strike):
        d1 = (log(price / strike) + (0.04 + volatility**2 / 2) * years) / (volatility * sqrt(years))
        cdf = NormalDist().cdf
        cents = 100 * (price * cdf(d1) - strike * exp(-0.04 * years) * cdf(d1 - volatility * sqrt(years)))
        half = max(1, 0.015 * cents)
        return floor(cents - half), ceil(cents + half)

    (long_bid, long_ask), (short_bid, short_ask) = leg(100), leg(105)
    bid, ask = long_bid - short_ask, long_ask - short_bid
    return bid, (bid + ask) / 2, ask


async def test_one_spreads_whole_life_is_what_a_calculation_by_hand_gives(tmp_path):
    """It is bought, climbs the first rung on its third day, and falls back to its cost during the fourth."""
    course = [(100, 101, 99.5, 100.5), (100.5, 102, 100, 101.5), (102, 103.6, 101.8, 103), (103, 103.2, 99.5, 100)]
    closes, rate = [each[3] for each in course], 0.001
    limit = round(by_hand(100, 0, 16, closes)[2] * 1.005)
    count, cost = 1500 // limit, by_hand(100, 1, 9.5, closes)[2]
    assert cost <= limit
    assert 1.25 <= by_hand(103.6, 3, 12.75, closes)[1] / cost < 1.4
    falling = (by_hand(cents / 100, 4, 12.75, closes) for cents in range(10300, 9950, -1))
    sold = next(bid for bid, middle, _ in falling if middle <= cost)
    fees = [round(count * each * rate, 2) for each in (cost, sold)]
    cash = 100_000 - count * cost - fees[0]
    curve = [cash + count * by_hand(close, day, 16, closes)[1] for day, close in enumerate(closes[:3], 1)]

    walked = (
        await result(tmp_path, replace(SPREADS, last=DAYS[SIGNAL + 4], commission_rate=D("0.001")), KO=course)
    ).walked
    (trade,) = walked.trades
    assert (trade.instrument.symbol, trade.quantity, trade.ending) == ("KO-10APR26-100/105C", count, "ladder")
    assert (trade.entered, trade.entry, trade.exited, trade.exit) == (DAYS[SIGNAL + 1], cost, DAYS[SIGNAL + 4], sold)
    assert float(trade.result) == pytest.approx(count * (sold - cost) - sum(fees), abs=1e-6)
    assert walked.equity[-4:].tolist() == pytest.approx([*curve, cash + count * sold - fees[1]], abs=1e-6)


@pytest.mark.parametrize(
    ("course", "ending", "day", "price", "hour"),
    [
        ([100, 110], "value target", 2, 110, 9.5),
        ([100, 90], "underlying stop", 2, 90, 9.5),
        ([100, (100, 112, 95, 111)], "underlying stop", 2, 96, 12.75),
        ([100, *[101.5] * 16], "expiry guard", 16, 101.5, 9.5),
    ],
    ids=["gap through the target", "gap through both stops", "a stop and the target in one bar", "expiry guard"],
)
async def test_it_is_sold_at_the_bid_where_its_exit_is_met(tmp_path, course, ending, day, price, hour):
    trade = (await result(tmp_path, KO=course)).walked.trades[0]
    closes = [each[3] if isinstance(each, tuple) else each for each in course]
    assert (trade.ending, trade.exited) == (ending, DAYS[SIGNAL + day])
    assert trade.exit == by_hand(price, day, hour, closes)[0]


@pytest.mark.parametrize(("close", "ending"), [(101.5, "ladder"), (102.5, "still open")], ids=["falling", "rising"])
async def test_only_a_falling_days_low_meets_the_stop_that_its_high_raised(tmp_path, close, ending):
    report = await result(tmp_path, replace(SPREADS, last=DAYS[SIGNAL + 2]), KO=[100, (102, 103.2, 99, close)])
    assert [each.ending for each in report.walked.trades] == [ending]


async def test_time_alone_can_take_it_to_its_value_stop(tmp_path):
    course = [100, *[98.5] * 20]
    stop = round(by_hand(100, 0, 16, course)[2] / 2)
    trade = (await result(tmp_path, KO=course)).walked.trades[0]
    looks = ((day, hour) for day in range(2, 17) for hour in (9.5, 12.75))
    day = next(day for day, hour in looks if by_hand(98.5, day, hour, course)[1] <= stop)
    assert (trade.ending, trade.exited) == ("value stop", DAYS[SIGNAL + day])


async def test_one_whose_stock_stops_trading_is_settled_at_expiry_and_one_still_open_at_its_middle(tmp_path):
    report = await result(tmp_path, KO=[100, 101.5, None], PEP=[None, *[90] * 30])
    (trade,) = report.walked.trades
    assert (trade.ending, trade.exited, trade.exit) == ("expired", EXPIRY, 150)
    (trade,) = (await result(tmp_path, replace(SPREADS, last=DAYS[SIGNAL + 2]), KO=[100, 101])).walked.trades
    assert (trade.ending, trade.exit) == ("still open", by_hand(101, 2, 16, [100, 101])[1])


@pytest.mark.parametrize(
    ("first_day", "outcome"),
    [(100.8, "limit not reached"), (102, "price moved overnight"), ((100.8, 112, 99.8, 100), None)],
)
async def test_its_entry_is_a_limit_that_is_checked_at_the_open_and_rests_for_the_day(tmp_path, first_day, outcome):
    walked = (await result(tmp_path, replace(SPREADS, last=DAYS[SIGNAL + 1]), KO=[first_day])).walked
    limit = round(by_hand(100, 0, 16, [])[2] * 1.005)
    # The day's high may have come before the fill, so it reaches no target.
    assert [(each.entry, each.ending) for each in walked.trades] == [(limit, "still open")] * (not outcome)
    assert list(walked.passed_over) == [outcome] * bool(outcome)


async def test_a_small_book_narrows_the_spread(tmp_path):
    trade = (await result(tmp_path, replace(SPREADS, cash=D(9000)), KO=[100])).walked.trades[0]
    assert (trade.instrument.symbol, trade.quantity) == ("KO-10APR26-100/102C", 1)


@pytest.mark.parametrize(
    ("terms", "scale", "why"),
    [
        ({"cash": D(3000)}, 1, "over the budget"),
        ({"rules": Rules(trade_premium_cap=D("0.001"))}, 1, "premium rule"),
        ({}, 0.007, "no usable quotes"),
    ],
)
async def test_it_falls_back_on_shares_and_says_why(tmp_path, terms, scale, why):
    report = await result(tmp_path, replace(SPREADS, last=DAYS[SIGNAL + 2], **terms), scale, KO=[100])
    assert [each.instrument.symbol for each in report.walked.trades] == ["KO"]
    assert f"Shares in place of a spread: {why} 1." in text(backtest_card(report))


async def test_spreads_count_in_the_guards_caps_with_their_stocks_sector(tmp_path):
    setup = replace(SPREADS, last=DAYS[SIGNAL + 2], rules=Rules(sector_cap=D("0.05"), total_premium_cap=D("0.02")))
    walked = (await result(tmp_path, setup, KO=[100], PEP=[100], XOM=[100])).walked
    assert sorted(each.instrument.symbol for each in walked.trades) == ["KO-10APR26-100/105C", "XOM"]
    assert (walked.passed_over, walked.fell_back) == ({"sector rule": 1}, {"options rule": 1})


async def test_a_spreads_fall_counts_towards_the_days_loss(tmp_path):
    """PEP crosses two days after KO, on the day that KO's spread loses most of its 1.4%."""
    folder_of(tmp_path, KO=[100, 90])
    rows = (tmp_path / "daily" / "KO.csv").read_text().splitlines()[: SIGNAL + 2]
    later = (f"{day}{row[10:]}" for day, row in zip(DAYS[2:], [*rows[1:], rows[-1]], strict=False))
    write(tmp_path / "daily" / "PEP.csv", "\n".join([rows[0], *later]))
    setup = replace(SPREADS, symbols=("KO", "PEP"), last=DAYS[SIGNAL + 3], rules=Rules(daily_loss_cap=D("0.01")))
    assert run(setup, await history_of(setup, tmp_path)).walked.passed_over == {"daily loss rule": 1}


async def test_the_critic_vetoes_a_spread_for_its_stocks_earnings(tmp_path):
    write(tmp_path / "earnings.csv", "symbol,date\nKO,2026-03-19\n")
    walked = (await result(tmp_path, KO=[100])).walked
    assert (walked.trades, walked.passed_over) == ([], {"earnings rule": 1})


@pytest.mark.parametrize(
    ("consensus", "rsi", "kind"), [(0.8, 56, "option"), (0.79, 56, "stock"), (0.8, 55, "stock"), (np.nan, 70, "stock")]
)
async def test_auto_takes_a_spread_for_a_strong_idea_only(tmp_path, monkeypatch, consensus, rsi, kind):
    def on_the_day(value, days):
        return np.where(np.arange(days) == SIGNAL, value, 0.0)

    monkeypatch.setattr(hybrid, "consensus_of", lambda _, daily, __: on_the_day(consensus, len(daily)))
    monkeypatch.setattr(hybrid, "rsi", lambda closes: on_the_day(rsi, len(closes)))
    report = await result(tmp_path, replace(SPREADS, routing=Routing.AUTO), KO=[100])
    assert report.walked.trades[0].instrument.kind == kind


async def test_volatility_follows_vix_a_day_later_and_is_unknown_at_first(tmp_path):
    (daily,) = (await history_of(SPREADS, folder_of(tmp_path, KO=[98, 100, 98]))).daily.values()
    vix = Dated(daily.days, np.where(np.arange(len(daily)) == SIGNAL, 80.0, 20.0))
    alone, scaled = volatilities(daily, NOTHING_DATED), volatilities(daily, vix)
    assert np.isnan(alone[:41]).all()
    assert alone[41] == pytest.approx(log(100 / 98) * sqrt(252))
    assert (scaled / alone)[SIGNAL : SIGNAL + 2] == pytest.approx([1, sqrt(80 / (20 + 60 / 252))])


async def test_modelled_prices_are_labelled_wherever_they_show(tmp_path):
    report = await result(tmp_path, replace(SPREADS, last=DAYS[SIGNAL + 2]), KO=[100, 110], **{"BTC-USD": [100]})
    card, chart = backtest_card(report), growth_of(report)
    for shown in (card.title, chart.title, chart.source, card.data["caveats"][0], card.data["option_prices"]):
        assert "modelled" in shown
    for said in ("Spreads*", "Value target*", "* At modelled prices.", "Options were priced without VIX"):
        assert said in text(card)
    parts = card.data["by_kind"] | card.data["by_exit"]
    labels = {"coin": None, "option": "modelled", "end of test": None, "value target": "modelled"}
    assert {name: each.get("prices") for name, each in parts.items()} == labels
    coin, spread = csv.DictReader(io.StringIO(card.file.content.decode("utf-8-sig")))
    assert (coin["prices"], spread["prices"]) == ("market", "modelled")
    gain = D(spread["exit"]) - D(spread["entry"])
    assert gain * D(spread["multiplier"]) * D(spread["quantity"]) == D(spread["result"])


class Modelled(ReplayMarket):
    """Gives the desk the quotes that a backtest has."""

    async def expiries(self, underlying):
        return fridays(self._clock.now().date())

    async def chain(self, underlying, expiry):
        quote, daily = await self.quote(underlying), await self._archive.columns(underlying)
        volatility = volatilities(daily, NOTHING_DATED)[DAYS.index(quote.as_of.date())]
        listed = [Contract(underlying.symbol, expiry, Right.CALL, each) for each in strikes_around(D(100))]
        quotes = modelled_quotes(listed, quote.price, volatility, quote.as_of)
        return Chain(underlying.symbol, expiry, quote.price, quotes, quote.as_of, "modelled", quote.stands_until)


async def test_a_paper_book_with_the_same_quotes_makes_the_same_trades(tmp_path):
    """With one price a day, since a replay has no others."""
    courses = {"KO": [100, 103.4, 99.5], "XOM": [100, 110], "JPM": [100, 95], "AAPL": [100, 96.1], "MSFT": [100, 101.5]}
    write(tmp_path / "earnings.csv", "symbol,date\n" + "".join(f"{each},2026-05-05\n" for each in courses))
    trades = (await result(tmp_path, replace(SPREADS, last=date(2026, 4, 8)), **courses)).walked.trades
    trades = [each for each in trades if each.signalled == DAYS[SIGNAL]]
    assert len({each.ending for each in trades}) == 5

    world = Replay(tmp_path / "world.db", tmp_path, "2026-03-16T16:30")
    world.market = Modelled(world.market._archive, world.clock)
    await world.start()
    try:
        for symbol in sorted(courses):
            idea = TradeRequest(Action.BUY, DIRECTORY[symbol].instrument, Terms(), "", "A signal")
            asker = Asker(world.book.person_id, world.book.id, None, Origin.DESK)
            proposal = await world.desk.proposals.propose_idea(asker, idea, True, symbol)
            await world.send(press=f"approve:{proposal.id}:{proposal.revision}")
        await world.advance(seconds=(at("2026-04-08T16:30") - world.clock.now()).total_seconds())
        filled = [each.order for each in await orders.history(world.db.reader, world.book.id, 0, 500)]
    finally:
        await world.stop()
    expected = [(e.instrument.symbol, "buy", e.quantity, e.entered, e.entry) for e in trades]
    expected += [(e.instrument.symbol, "sell", e.quantity, e.exited, e.exit) for e in trades]
    assert sorted((e.symbol, e.side, e.quantity, e.fill.at.date(), e.fill.price) for e in filled) == sorted(expected)


@pytest.mark.long
async def test_in_chat_the_books_routing_is_the_default_and_plain_has_no_spreads(tmp_path):
    async with replaying(tmp_path / "world.db", folder_of(tmp_path, KO=[100]), "2026-03-19T12:00") as world:
        await world.rule("routing option")
        for words, kind in (("", "option"), ("stocks only", "stock"), ("plain", "stock")):
            card = await world.study(f"/backtest sma-cross ko since 2026-03-09 {words}")
            assert (list(card.data["by_kind"]), "modelled" in text(card)) == ([kind], kind == "option")


@pytest.mark.long
def test_the_command_line_takes_a_routing(tmp_path):
    flags = ("backtest", "--data", folder_of(tmp_path, KO=[100]), "--strategy", "sma-cross", "--from", "2026-03-09")
    (card,) = pocketdesk(*flags, "--routing", "option", "--json").cards
    assert (card["data"]["routing"], card["data"]["by_kind"]["option"]["prices"]) == ("option", "modelled")
    assert "choose equity, option or auto" in pocketdesk(*flags, "--routing", "puts").stderr
    assert "A plain test trades no spreads" in pocketdesk(*flags, "--routing", "auto", "--plain").stderr


def test_a_test_of_shares_does_not_load_the_option_model():
    loaded = "import sys, bot.backtesting; print({'blackscholes', 'trading.backtest.hybrid'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", loaded], capture_output=True, text=True, env=environment(), check=True)
    assert done.stdout == "set()\n"


@pytest.mark.parametrize(("symbol", "instead"), [("BTC-PERP", "Test BTC-USD"), ("KO-10APR26-100/105C", "Test KO with")])
async def test_a_perpetual_or_an_option_is_refused_by_name_and_left_out_of_a_list(tmp_path, symbol, instead):
    folder_of(tmp_path, KO=[100], **{"BTC-PERP": [100]})
    setup = replace(SPREADS, symbols=("KO", symbol))
    with pytest.raises(BadInput, match=instead):
        await history_of(setup, tmp_path)
    report = run(setup, await history_of(replace(setup, all_needed=False), tmp_path))
    assert report.symbols == ["KO"]
    assert any(each.startswith(f"Left out: {symbol}") for each in report.faults)
