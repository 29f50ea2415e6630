"""Alpaca's option chains through the real SDK, with the chains that a test sets standing behind them."""

from contextlib import closing
from datetime import date, timedelta

import pytest

from brokers.alpaca.client import AlpacaClient
from core.clock import ManualClock
from core.errors import NoData, Unavailable
from core.options import Contract, Option
from market.alpaca import AlpacaMarket
from market.directory import DIRECTORY
from tests.standins.alpaca import KEY, SECRET, AlpacaServer, Venue
from tests.standins.alpaca.market_data import daily_bar, option_book
from tests.world import MONDAY, D, SetMarket, at

KO, BRK, NVDA, BTC = (DIRECTORY[each].instrument for each in ("KO", "BRK-B", "NVDA", "BTC-USD"))
EXPIRY, FRIDAY, BEHIND = date(2026, 4, 10), date(2026, 3, 6), SetMarket.source
LOW, HIGH = "KO260410C00100000", "KO260410C00105000"
SPREAD = Option.named("KO-10APR26-100/105C").instrument
CONTRACTS = ("GET", "/v2/options/contracts")


@pytest.fixture
def clock():
    return ManualClock(MONDAY)


@pytest.fixture
async def server(clock):
    venue = Venue(clock, {"KO": 100, "BRK-B": 500, "NVDA": 200})
    venue.strikes = {"KO": (95, 100, 105), "BRK-B": (D("502.5"),)}
    venue.option_quotes = {LOW: ("3", "3.2"), HIGH: ("1", "1.1")}
    async with AlpacaServer(venue).serving() as serving:
        yield serving
    assert serving.violations == []


@pytest.fixture
def market(server, clock):
    with closing(AlpacaClient(KEY, SECRET, server.url, server.url, clock=clock)) as client:
        yield AlpacaMarket(client.data, SetMarket(clock), clock)


async def quoted(market, symbol):
    return (await market.chain(KO, EXPIRY)).by_contract.get(Contract.from_occ(symbol))


async def test_expiries_reach_past_the_weekend_and_the_first_page_and_are_kept(market, server):
    server.venue.contracts_page = 10
    for _ in range(2):
        assert await market.expiries(KO) == [date(2026, 3, 13) + timedelta(weeks=each) for each in range(13)]
    assert server.requests.count(CONTRACTS) == 4


async def test_an_expiry_is_offered_until_its_bell(market, clock):
    for moment, first in (("2026-03-13T15:59", date(2026, 3, 13)), ("2026-03-13T16:01", date(2026, 3, 20))):
        clock.move_to(at(moment))
        assert (await market.expiries(KO))[0] == first


async def test_a_chain_has_every_page_and_says_that_its_quotes_are_indicative(market, server):
    server.market.page_size = 4
    chain = await market.chain(KO, EXPIRY)
    assert sorted((str(each.contract.right), each.contract.strike) for each in chain.quotes) == [
        (right, strike) for right in ("call", "put") for strike in (95, 100, 105)
    ]
    assert (chain.price, chain.as_of, chain.source) == (100, MONDAY, "Alpaca indicative (not exchange quotes), live")


async def test_a_share_class_has_one_spelling_as_an_underlying_and_another_as_a_root(market):
    assert EXPIRY in await market.expiries(BRK)
    chain = await market.chain(BRK, EXPIRY)
    assert {(each.contract.underlying, each.contract.strike) for each in chain.quotes} == {("BRK-B", D("502.5"))}


async def test_a_spread_is_quoted_in_dollars_from_its_legs(market):
    assert await market.lookup(SPREAD.symbol) == SPREAD
    quote = await market.quote(SPREAD)
    assert (quote.bid, quote.price, quote.ask, quote.underlying, quote.previous_close) == (190, 205, 220, 100, None)


async def test_volume_and_open_interest_are_unknown_unless_alpaca_gives_them(market, server):
    book = {"latestQuote": option_book(MONDAY, 3, "3.2")}
    server.market.snapshots[LOW] = book | {
        "dailyBar": daily_bar(MONDAY.date(), 3, volume=70),
        "prevDailyBar": daily_bar(FRIDAY, 2),
    }
    server.market.snapshots[HIGH] = book | {"dailyBar": daily_bar(FRIDAY, 1, volume=70)}
    server.venue.contracts[LOW] = {"open_interest": "1200"}
    found = [await quoted(market, each) for each in (LOW, HIGH, "KO260410P00100000")]
    assert [(each.volume, each.open_interest, each.previous_close) for each in found] == [
        (70, 1200, 2),
        (0, None, 1),
        (None, None, None),
    ]


async def test_a_chain_does_without_the_list_of_contracts(market, server):
    server.trouble(*CONTRACTS, "504 before")
    assert (await quoted(market, LOW)).bid == 3


@pytest.mark.parametrize("snapshot", [None, {}, {"latestQuote": option_book(MONDAY - timedelta(minutes=25), 1, 2)}])
async def test_with_no_current_quote_for_a_leg_both_come_from_the_other_source(market, server, snapshot):
    server.market.snapshots[HIGH] = snapshot
    assert await quoted(market, HIGH) is None
    assert (await market.quote(SPREAD)).source == BEHIND


async def test_a_worthless_legs_quote_stands_all_session(market, server):
    server.market.snapshots[HIGH] = {"latestQuote": option_book(MONDAY - timedelta(minutes=25), 0, "0.02")}
    assert (await market.quote(SPREAD)).bid == 298


async def test_a_chain_that_has_stopped_gives_way_to_a_fresher_one(market, server):
    still = {"latestQuote": option_book(MONDAY - timedelta(minutes=25), 1, 2)}
    server.market.snapshots |= dict.fromkeys(server.venue.listed("KO"), still)
    assert (await market.chain(KO, EXPIRY)).source == BEHIND
    market.behind.down.add("options")
    assert (await market.chain(KO, EXPIRY)).as_of == MONDAY - timedelta(minutes=25)


async def test_what_alpaca_lacks_or_fails_to_give_comes_from_the_other_source(market, server):
    assert (await market.chain(NVDA, EXPIRY)).source == BEHIND
    server.trouble("GET", "/v1beta1/options/*", "504 before")
    assert (await market.chain(KO, EXPIRY)).source == BEHIND
    with pytest.raises(NoData):
        await market.expiries(BTC)


async def test_a_failure_is_never_told_as_having_no_options(market, server):
    server.trouble(*CONTRACTS, "504 before")
    with pytest.raises(Unavailable) as failure:
        await market.expiries(BRK)
    assert not isinstance(failure.value, NoData)


async def test_lists_of_contracts_leave_most_of_the_minutes_requests_for_orders(market, server, clock):
    server.venue.contracts_page = 1
    await market.expiries(KO)
    assert server.requests.count(CONTRACTS) == 30
    clock.move_to(MONDAY + timedelta(minutes=1))
    assert len(await market.expiries(BRK)) == 13
