"""The exotic strategy's option signs."""

from dataclasses import replace
from datetime import date, timedelta
from math import nan

import pytest

from core.chains import Chain, ContractQuote
from core.errors import Unavailable
from core.instruments import Instrument
from core.options import Contract, Right
from core.regime import Strategy
from market.directory import DIRECTORY
from tests.test_scanner import stock_market
from tests.test_strategies import inputs, scores, trend
from tests.world import MONDAY, D, text
from trading.scanner.option_flow import flow_in
from trading.scanner.ranking import SHORTLIST, Ranking
from trading.strategies import OptionFlow

APRIL = date(2026, 4, 3)


def chain_of(calls, puts, as_of=MONDAY):
    """Each is a list of volume and open interest."""
    quotes = [
        ContractQuote(Contract("KO", APRIL, right, D(100 + place)), D(1), D(1), *figures)
        for right, side in ((Right.CALL, calls), (Right.PUT, puts))
        for place, figures in enumerate(side)
    ]
    return Chain("KO", APRIL, D(100), tuple(quotes), as_of, "a test")


@pytest.fixture
def desk(world):
    """Every symbol's calls trade heavily. `asked` lists the chains that were read."""
    market = stock_market(world).market
    world.asked, world.chain = [], chain_of([(1000, 900)], [(400, 500)])

    async def expiries(_):
        return [APRIL - timedelta(weeks=3), APRIL, APRIL + timedelta(weeks=2)]

    async def chain(underlying, expiry):
        world.asked.append((underlying.symbol, expiry))
        if world.chain is None:
            raise Unavailable("The feed is down.")
        return world.chain

    market.expiries, market.chain = expiries, chain
    return world


@pytest.mark.parametrize(
    ("calls", "puts", "figures"),
    [
        ([(200, 500), (None, 9000)], [(100, 100)], (0.5, 0.5)),
        ([(200, 500), (200, None)], [(100, 100)], (0.25, 0.5)),
        ([(200, 0)], [(100, 0)], (0.5, nan)),
        ([(200, 500)], [(None, 100)], (nan, nan)),
        ([(0, 500)], [(200, 100)], (nan, nan)),
        ([(60, 500)], [(39, 100)], (nan, nan)),
    ],
)
def test_an_unknown_figure_is_not_zero_and_a_thin_chain_says_nothing(calls, puts, figures):
    flow = flow_in(chain_of(calls, puts))
    assert (flow.put_call, flow.turnover) == pytest.approx(figures, nan_ok=True)


@pytest.mark.parametrize(
    ("ratio", "turnover", "score"),
    [(0.4, 1, 1), (0.4, 0.25, 0.75), (0.7, 3, 0.5), (1.3, 0.1, 0.25), (1.3, 1, 0), (1, nan, 0.25), (nan, nan, None)],
)
def test_unusual_volume_confirms_the_side_that_trades_more(ratio, turnover, score):
    given = replace(inputs(trend(0), earnings=nan), flow=OptionFlow(ratio, turnover))
    assert scores(given)[Strategy.EXOTIC] == score


async def test_a_memo_shows_both_signs_and_agrees_with_the_scan(desk):
    (idea,) = (await desk.study("/scan ko")).data["ideas"]
    memo = text((await desk.send(text="/memo ko"))[0])
    assert all(each in memo for each in ("▲ Put/call ratio: 0.40", "▲ Option volume against open interest: 1.00x"))
    scored = await desk.desk.scanner.score(DIRECTORY["KO"].instrument)
    assert (float(idea["consensus"]), desk.asked) == (scored.assessment.consensus, [("KO", APRIL)])


@pytest.mark.parametrize("chain", [None, chain_of([(1000, 900)], [(400, 500)], MONDAY - timedelta(days=4))])
async def test_without_a_recent_chain_a_stock_is_scored_on_the_rest(chain, desk):
    desk.chain = chain
    found = (await desk.desk.scanner.score(DIRECTORY["KO"].instrument)).assessment
    assert found.is_admitted
    assert [figure for _, figure, _ in found.opinions[-1].reasons[1:]] == [None, None]


async def test_a_scan_reads_the_chains_of_its_best_stocks_only(desk):
    stocks = [Instrument(f"Z{number:02}", "Z") for number in range(SHORTLIST + 10)]
    daily, scanner, alone, desk.chain = desk.market.daily, desk.desk.scanner, {}, None
    for name in ("KO", "AAPL"):
        alone[name] = (await scanner.score(DIRECTORY[name].instrument)).assessment.consensus
    worse, better = sorted(alone, key=alone.get)
    daily |= {each.symbol: daily[worse if place < 10 else better] for place, each in enumerate(stocks)}
    desk.asked.clear()
    await scanner.rank([DIRECTORY["SPY"].instrument, *stocks], ranking := Ranking(len(stocks) + 1), lambda: None)
    assert sorted(symbol for symbol, _ in desk.asked) == [each.symbol for each in stocks[10:]]
    assert {each.instrument for each in ranking.listed} >= set(stocks)
