"""Options and perpetuals in a folder and in the simulated market."""

import csv
from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest

from core.clock import ManualClock
from core.errors import NoData, UnknownSymbol
from core.market import Funding, FundingRate, Timeframe
from core.options import Option
from market import calendar
from market.directory import DIRECTORY
from market.recorded import RecordedFolder
from market.replay import ReplayMarket
from market.simulated import DEMO_START, SimulatedArchive
from market.symbols import resolve, spelled
from tests.folders import CHAIN, add_derivatives, make_folder, write
from tests.replays import replaying
from tests.shared import MARKET, needs_recordings
from tests.world import D, at, labels, text

KO, NVDA, SPY, BTC = (DIRECTORY[each].instrument for each in ("KO", "NVDA", "SPY", "BTC-PERP"))
SEPTEMBER = date(2026, 9, 18)


def utc(moment):
    return datetime.fromisoformat(moment).replace(tzinfo=UTC)


@pytest.fixture
def clock():
    return ManualClock(at("2026-08-18T11:02"))


@pytest.fixture
def folder(tmp_path):
    return add_derivatives(make_folder(tmp_path / "data"))


@pytest.fixture
def replay(folder, clock):
    return lambda source=folder: ReplayMarket(RecordedFolder(source, clock), clock)


@pytest.fixture
def simulated(clock):
    clock.move_to(DEMO_START)
    return ReplayMarket(SimulatedArchive(clock), clock)


@pytest.mark.parametrize(
    ("symbol", "spellings"),
    [
        ("BTC-PERP", "btc-perp|$BTC-PERP|btc perp|btcperp|Bitcoin perpetual|BTCUSDT.P|BYBIT:BTCUSD.P|xbt perps"),
        ("BTC-PERP", "BTC/USDT:USDT|BTC-USD-PERP|BTC-USDT-SWAP|perp btc|bitcoin perpetual futures|btcusdt perp"),
        ("ETH-PERP", "ether perp"),
        ("LINK-PERP", "link perp"),
        ("1000PEPE-PERP", "1000PEPEUSDT.P"),
        ("PERP-USD", "perp-usd"),
        ("PERP", "perp"),
        ("KO-18SEP26-82.5C", "ko-18sep26-82.5c|$KO-18SEP26-82.50C|KO260918C00082500"),
    ],
)
def test_derivatives_as_people_type_them(symbol, spellings):
    assert {spelled(each) for each in spellings.split("|")} == {symbol}


async def test_a_recorded_chain_is_known_from_its_close_and_then_ages(replay, clock):
    market = replay()
    spread = await resolve(market, "KO-18SEP26-80/82.5C")
    clock.move_to(at("2026-08-17T15:59"))
    for early in (market.expiries(KO), market.chain(KO, SEPTEMBER), market.quote(spread)):
        with pytest.raises(NoData):
            await early
    for now, stale in (("17T16:00", False), ("18T11:00", True)):
        clock.move_to(now := at(f"2026-08-{now}"))
        quote = await market.quote(spread)
        assert (quote.bid, quote.price, quote.ask, quote.underlying) == (100, 110, 120, D("80.25"))
        assert (quote.as_of, quote.is_stale(calendar.session_at("XNYS", now), now)) == (at("2026-08-17T16:00"), stale)
    clock.move_to(at("2026-08-21T15:59"))
    assert await market.expiries(KO) == [date(2026, 8, 21), SEPTEMBER]
    clock.move_to(at("2026-08-21T16:00"))
    assert await market.expiries(KO) == [SEPTEMBER]


async def test_the_latest_chain_known_serves(replay, folder, clock):
    write(folder / "options" / "ko_2026-08-18.csv", CHAIN.replace("80.25", "81"))
    market = replay()
    assert (await market.chain(KO, SEPTEMBER)).price == D("80.25")
    clock.move_to(at("2026-08-18T16:00"))
    assert (await market.chain(KO, SEPTEMBER)).price == 81


async def test_a_chain_has_standard_contracts_only_and_an_empty_cell_is_not_zero(replay):
    quotes = (await replay().chain(KO, SEPTEMBER)).quotes
    assert [(each.contract.occ[8:], each.bid, each.volume, each.open_interest) for each in quotes] == [
        ("C00080000", 2, 300, 1000),
        ("C00082500", D("0.9"), None, 500),
        ("C00100000", 0, 0, None),
        ("P00080000", D("1.7"), 150, 500),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (",2026-09-18,call,80,2.05,2.10,1,1,80.25", "line 9: strike .* twice"),
        (",2026-09-18,future,70,1,2,1,1,80.25", "call or put"),
        (",2026-09-18,put,70,-1,2,1,1,80.25", "zero or more"),
        (",2026-09-18,put,70,1,2,1,1,90", "the same on every line"),
        ("PEP260918P00070000,2026-09-18,put,70,1,2,1,1,80.25", "must be KO260918P00070000"),
    ],
)
async def test_a_wrong_chain_file_names_the_cause(line, cause, replay, folder):
    write(folder / "options" / "KO_2026-08-17.csv", CHAIN + line)
    with pytest.raises(NoData, match=cause):
        await replay().expiries(KO)


async def test_an_option_has_no_history_and_takes_the_rest_from_its_underlying(replay):
    market = replay()
    option, since = await market.lookup("NVDA-18SEP26-220C"), at("2026-08-03T10:00")
    assert (await market.path(option, since), await market.actions(option, since)) == ([], ())
    for ask in (market.sector, market.news, market.earnings):
        assert await ask(option) == await ask(NVDA)
    for missing in (market.bars(option, Timeframe.DAY, 30), market.quote(await market.lookup("ZZZ-18SEP26-5C"))):
        with pytest.raises(NoData):
            await missing


async def test_a_perpetual_is_replayed_by_the_minute(replay, clock):
    market = replay()
    quote = await market.quote(await resolve(market, "btc perp"))
    assert (quote.price, quote.previous_close, quote.as_of) == (60000 - 902, 60000, clock.now())
    assert quote.funding == FundingRate(D("0.0001"), 8)
    assert [each.close for each in await market.path(BTC, at("2026-08-18T11:00"))] == [59099, 59098]
    whole, begun = (await market.bars(BTC, Timeframe.FIVE_MINUTES, 1))[-2:]
    assert (whole.open, whole.close, whole.volume, begun.end) == (59105, 59100, 10, clock.now())
    clock.move_to(utc("2026-08-19T00:00"))
    day = (await market.bars(BTC, Timeframe.DAY, 5))[-1]
    assert (day.start, day.high, day.low) == (utc("2026-08-18T00:00"), 60000, 58560)
    assert [each.symbol for each in await market.search("bitcoin")] == ["BTC-PERP"]
    with pytest.raises(UnknownSymbol):
        await resolve(market, "eth perp")


async def test_a_close_from_before_a_gap_is_no_previous_close(replay, folder, clock):
    write(folder / "crypto" / "BTC-PERP_later_1d.csv", "date,open,high,low,close\n2026-09-01,9,9,9,9")
    clock.move_to(utc("2026-09-01T12:00"))
    quote = await replay().quote(BTC)
    assert (quote.price, quote.previous_close, quote.funding) == (9, None, None)


async def test_funding_is_priced_as_it_fell_due_and_is_unknown_beyond_the_record(replay, clock):
    market, rate = replay(), D("0.0001")
    assert await market.funding(BTC, utc("2026-08-17T08:00")) == [
        Funding(utc("2026-08-17T16:00"), rate, 60000),
        Funding(utc("2026-08-18T00:00"), rate, 60000),
        Funding(utc("2026-08-18T08:00"), rate, 60000 - 480),
    ]
    assert await market.funding(BTC, utc("2026-08-18T08:00")) == []
    for since, now in (("18T16:00", "19T01:00"), ("10T00:00", "11T00:00")):
        clock.move_to(utc(f"2026-08-{now}"))
        with pytest.raises(NoData, match="no record of the funding"):
            await market.funding(BTC, utc(f"2026-08-{since}"))


async def test_a_payment_in_a_gap_of_prices_waits_for_the_next_price_and_is_never_dropped(replay, folder, clock):
    rows = "".join(f"2026-08-{day}T00:00Z,0.0001\n" for day in (19, 21))
    write(folder / "crypto" / "BTC-PERP_later_funding_8h.csv", f"time,funding_rate\n{rows}")
    write(folder / "crypto" / "BTC-PERP_later_1d.csv", "date,open,high,low,close\n2026-08-25,9,9,9,9")
    clock.move_to(utc("2026-08-22T00:00"))
    with pytest.raises(NoData, match="no record of the funding"):
        await replay().funding(BTC, utc("2026-08-18T20:00"))
    clock.move_to(utc("2026-08-26T00:00"))
    paid = await replay().funding(BTC, utc("2026-08-18T20:00"))
    assert [(each.at.day, each.price) for each in paid] == [(19, 58560), (21, 9)]


@pytest.mark.parametrize(("long", "short", "close"), [(2, 1, 100), (1, 1, 0), (1, 2, None), (9, 1, None)])
async def test_legs_that_closed_at_no_possible_spread_give_no_previous_close(replay, long, short, close):
    chain, spread = await replay().chain(KO, SEPTEMBER), Option.named("KO-18SEP26-80/82.5C")
    legs = [replace(chain.by_contract[leg], previous_close=D(long if side > 0 else short)) for leg, side in spread.legs]
    assert replace(chain, quotes=tuple(legs)).market(spread).previous_close == close


async def test_two_funding_files_never_charge_one_hour_twice(replay, folder):
    rows = "".join(f"2026-08-18T0{hour}:00:00.048Z,-0.00002\n" for hour in range(1, 9))
    write(folder / "crypto" / "BTC-PERP_other_funding_1h.csv", f"time,funding_rate\n{rows}")
    found = await replay().funding(BTC, utc("2026-08-17T23:00"))
    assert [(each.at.hour, each.rate) for each in found] == [(0, D("0.0001"))] + [
        (hour, D("-0.00002")) for hour in range(1, 9)
    ]


async def test_an_exchanges_unix_times_and_a_spreadsheets_totals_are_read(replay, folder, clock):
    write(folder / "options" / "KO_2026-08-17.csv", f"{CHAIN}Total,,,587.5,14.1,15.85,466,2151,561.75")
    assert len((await replay().chain(KO, SEPTEMBER)).quotes) == 4
    # As an ISO date, the first would be in the year 1701.
    write(folder / "crypto" / "BTC-PERP_1m.csv", "time,open,high,low,close\n1701011100000,9,9,9,9\n1701014400,8,8,8,8")
    write(folder / "crypto" / "BTC-PERP_funding_8h.csv", "time,funding_rate\n1701014400007,0.0001\nTotal,0.0001")
    clock.move_to(utc("2023-11-26T16:01"))
    market, since = replay(), utc("2023-11-26T15:05")
    assert [each.start for each in await market.path(BTC, since)] == [since, utc("2023-11-26T16:00")]
    assert await market.funding(BTC, since) == [Funding(utc("2023-11-26T16:00"), D("0.0001"), 8)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("08:00Z,1.25", "a fraction"), ("08:00Z,", "a number"), ("08:00Z,0.0001\n2026-08-18T08:00Z,0.0002", "twice")],
)
async def test_a_wrong_funding_file_names_the_cause_and_leaves_the_price(rows, cause, replay, folder):
    write(folder / "crypto" / "BTCUSDT_venue_funding_8h.csv", f"time,funding_rate\n2026-08-18T{rows}")
    with pytest.raises(NoData, match=cause):
        await replay().funding(BTC, utc("2026-08-18T00:00"))
    quote = await replay().quote(BTC)
    assert (quote.price, quote.funding) == (59098, None)


async def test_simulated_chains_are_seeded_liquid_and_suit_the_symbol(simulated, clock):
    expiry, costs = date(2026, 7, 10), {}
    for each in (NVDA, SPY):
        chain = await simulated.chain(each, expiry)
        assert chain == await ReplayMarket(SimulatedArchive(clock), clock).chain(each, expiry)
        nearest = min(chain.quotes, key=lambda quote: abs(quote.contract.strike - chain.price))
        assert (nearest.fault, chain.price) == (None, (await simulated.quote(each)).price)
        assert min(nearest.volume, nearest.open_interest, nearest.previous_close) > 0
        assert chain.source == "simulated market, modelled"
        costs[each] = nearest.mid / chain.price
    assert D("0.01") < costs[SPY] < costs[NVDA] < D("0.06")
    with pytest.raises(NoData):
        await simulated.expiries(BTC)


async def test_a_simulated_expiry_on_a_holiday_moves_to_the_day_before(simulated):
    assert (await simulated.expiries(KO))[:4] == [date(2026, *each) for each in ((6, 12), (6, 18), (6, 26), (7, 2))]


async def test_a_simulated_contract_stays_quoted_until_it_expires(simulated, clock):
    expiry, listed = (await simulated.expiries(NVDA))[-1], set()
    for session in calendar.sessions_between("XNYS", DEMO_START.date(), expiry)[::-7][::-1]:
        clock.move_to(session.closes - timedelta(minutes=1))
        chain = await simulated.chain(NVDA, expiry)
        assert listed <= set(chain.by_contract)
        listed = set(chain.by_contract)
    for contract in (min(listed), max(listed)):
        assert (await simulated.quote(Option(contract).instrument)).ask > 0
    clock.move_to(session.closes)
    with pytest.raises(NoData):
        await simulated.chain(NVDA, expiry)


async def test_a_simulated_perpetual_follows_its_coin_and_pays_funding(simulated):
    perpetual, coin = await resolve(simulated, "sol perp"), await resolve(simulated, "sol")
    quote, paid = await simulated.quote(perpetual), await simulated.funding(perpetual, DEMO_START - timedelta(days=1))
    assert quote.price == (await simulated.quote(coin)).price
    assert ([each.at.hour for each in paid], quote.funding) == ([16, 0, 8], FundingRate(paid[-1].rate, 8))
    assert await simulated.news(perpetual) == await simulated.news(coin) != []


async def test_quotes_charts_and_news_of_derivatives_in_chat(folder, tmp_path):
    write(folder / "news" / "BTC-USD.csv", "published_at,source,headline\n2026-08-18T09:00Z,Wire,Coin story\n")
    async with replaying(tmp_path / "desk.db", folder, "2026-08-18T11:02") as world:
        card = await world.say("/quote btc perp")
        assert "Funding 0.01% every 8 hours, paid by longs" in text(card)
        assert labels(card)[:2] == ["Buy", "Short"]
        assert (await world.say("/chart BTCUSDT.P 1d")).kind == "chart"
        assert "Coin story" in text(await world.say("/news BTC-PERP"))
        shown = text(await world.say("/quote KO-18SEP26-80/82.5C"))
        for part in ("82.5C $1.10", "Bid 1.00 · ask 1.20 · $110.00 each", "KO at $80.25", "stale"):
            assert part in shown
        assert "NVDA earnings: 26 Aug" in text(await world.say("/earnings NVDA-18SEP26-220C"))


@pytest.mark.long
@needs_recordings
async def test_every_recorded_chain_is_read_whole(replay, clock):
    clock.move_to(at("2026-08-21T16:00"))
    market, paths = replay(MARKET), sorted((MARKET / "options").glob("*.csv"))
    assert paths
    for path in paths:
        rows = [row for row in csv.DictReader(path.read_text().splitlines()) if row["bid"]]
        underlying = await market.lookup(path.stem.partition("_")[0])
        chains = [await market.chain(underlying, each) for each in await market.expiries(underlying)]
        assert {each.contract.occ: (each.bid, each.ask) for chain in chains for each in chain.quotes} == {
            row["contract"]: (D(row["bid"]), D(row["ask"])) for row in rows
        }


@needs_recordings
async def test_the_recorded_sell_off_and_both_venues_funding(replay, clock):
    clock.move_to(at("2022-01-20T12:00"))
    market, lines = replay(MARKET), (MARKET / "crypto" / "BTC-PERP_1m_2022-01.csv").read_text().splitlines()
    row = next(line for line in lines if line.startswith("2022-01-20T16:59"))
    quote = await market.quote(BTC)
    assert (quote.price, quote.as_of, quote.funding.hours) == (D(row.split(",")[4]), clock.now(), 8)
    clock.move_to(at("2022-01-21T12:00"))
    # The day in progress begins with a bar of no length, which is its open.
    lengths = Counter(each.end - each.start for each in await market.path(BTC, quote.as_of))
    assert lengths == {timedelta(minutes=1): 1440, timedelta(0): 1}
    assert len(await market.funding(BTC, quote.as_of)) == 3
    clock.move_to(utc("2026-03-02T00:00"))
    assert len(await market.funding(await market.lookup("ETH-PERP"), utc("2026-03-01T00:00"))) == 24
