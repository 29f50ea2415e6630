"""/regime, /scan, /memo and /panel."""

import asyncio
from datetime import date

import pytest
from aiohttp import web

from core.checking.claims import Evidence
from core.errors import Unavailable
from core.instruments import Instrument
from core.market import Observation, Series
from market import calendar
from market.directory import BLUE_CHIPS, DIRECTORY
from tests.folders import write
from tests.piloting import tool_results
from tests.replays import daily_folder, replaying
from tests.shared import MARKET, needs_recordings
from tests.sheets import sheet_of
from tests.standins.data_service import DataService
from tests.standins.models import calling
from tests.world import D, bar, kinds, labels, text, until
from trading.scanner import ranking
from trading.scanner.ranking import Ranking

SESSIONS = calendar.sessions_between("XNYS", date(2025, 9, 2), date(2026, 3, 6))
GROWTH = {"KO": 0.0030, "NVDA": 0.0026, "AAPL": 0.0022, "MSFT": -0.002, "SPY": 0.004}


def course(last, a_day):
    closes = [last * (1 + a_day) ** -ago * (1 + 0.007 * (-1) ** ago) / 1.007 for ago in reversed(range(len(SESSIONS)))]
    return [bar(each.opens, *[round(close, 2)] * 4, minutes=390) for each, close in zip(SESSIONS, closes, strict=True)]


def set_climate(world, vix=13, spread="3.1"):
    for series, value in ((Series.VIX, vix), (Series.HIGH_YIELD_SPREAD, spread)):
        world.market.series[series] = value and [Observation(each.day, D(value), "a test") for each in SESSIONS[:-1]]


def stock_market(world):
    """KO, NVDA and AAPL rise, though less than SPY; MSFT falls."""
    set_climate(world)
    world.market.daily = {symbol: course(world.market.prices[symbol], a_day) for symbol, a_day in GROWTH.items()}
    return world


@pytest.fixture
def desk(world):
    return stock_market(world)


def listed(card, key="ideas"):
    return [(each["symbol"], each["standing"]) for each in card.data[key]]


async def test_the_regime_shows_its_inputs_weights_and_a_chart_and_says_what_is_missing(desk):
    card = await desk.say("what regime are we in?")
    assert (card.kind, card.data["regime"], card.image[:4]) == ("regime", "bull_trend", b"\x89PNG")
    assert all(each in text(card) for each in ("VIX: 13.00 on 5 Mar", "3.10% on 5 Mar", "Momentum", "45%"))
    set_climate(desk, 19, None)
    card = await desk.say("/regime")
    assert (card.data["regime"], card.data["high_yield_spread"]) == ("neutral_range", None)
    assert "VIX alone decides" in text(card)


@pytest.mark.parametrize("stale", [False, True])
async def test_without_a_recent_vix_the_regime_is_unknown_and_nothing_is_admitted(desk, stale):
    desk.market.series[Series.VIX] = desk.market.series[Series.VIX][:-9] if stale else None
    assert (await desk.say("/regime")).data["regime"] == "unknown"
    card = await desk.study("/scan")
    assert (card.data["ideas"], card.data["nearest"], "admits nothing" in text(card)) == ([], [], True)
    memo = await desk.say("/memo ko")
    assert (memo.title, await desk.count("proposals")) == ("KO: no consensus, since the regime is unknown", 0)


async def test_a_scan_lists_what_reaches_the_line_best_first_as_held_pending_or_new(desk):
    await desk.do("buy 1 nvda")
    await desk.say("buy 1 aapl")
    progress, card = await desk.send(text="scan")
    assert (progress.kind, labels(progress), card.title) == ("progress", ["Stop"], "3 ideas in the blue chips")
    assert sorted(listed(card)) == [("AAPL", "pending"), ("KO", "new"), ("NVDA", "held")]
    scores = [each["consensus"] for each in card.data["ideas"]]
    assert scores == sorted(set(scores), reverse=True)
    assert labels(card) == [*dict(listed(card)), "Regime", "Universe"]
    assert f"4 of {len(BLUE_CHIPS)} scored" in text(card)
    assert card.data["unread"] == {each: "no prices" for each in BLUE_CHIPS if each not in GROWTH}
    assert f"{len(BLUE_CHIPS)} of {len(BLUE_CHIPS)}" in desk.screen.previews[-1]
    assert len(BLUE_CHIPS) >= 40
    assert all(DIRECTORY[each].sector for each in BLUE_CHIPS)


async def test_with_nothing_admitted_it_shows_the_nearest_whose_memo_proposes_nothing(desk):
    set_climate(desk, 29)
    card = await desk.study("/scan")
    assert (card.title, len(card.data["nearest"])) == ("Nothing in the blue chips reaches 0.70", 3)
    (memo,) = await desk.press(labels(card)[0], card)
    assert ("under 0.70" in memo.title, await desk.count("proposals")) == (True, 0)
    assert kinds(await desk.press("Buy anyway", memo)) == ["proposal"]


async def test_a_row_opens_its_memo_and_a_proposal_which_a_second_tap_does_not_repeat(desk):
    card = await desk.study("/scan")
    memo, proposal = await desk.press("KO", card)
    assert all(each in text(memo) for each in ("admitted", "Momentum 0.", "RSI(14)", "StatArb", "No objection"))
    assert (proposal.data["quantity"], proposal.data["stop"], proposal.data["target"]) == (47, 96, 108)
    assert "Consensus 0." in text(proposal)
    _, again = await desk.press("KO", card)
    assert (again.proposal.id, await desk.count("proposals")) == (proposal.proposal.id, 1)
    await desk.press("Approve", again)
    assert await desk.held() == {"KO": 47}


async def test_an_idea_that_waits_for_the_open_is_pending_and_gets_no_second_card(desk):
    await desk.tick(to="2026-03-09T10:00")
    desk.market.daily = {k: [*v, bar(desk.clock.now(), *[v[-1].close] * 4)] for k, v in desk.market.daily.items()}
    await desk.tick(to="2026-03-09T17:00")
    await desk.press("Approve", await desk.study("/memo ko"))
    assert ("KO", "pending") in listed(await desk.study("/scan"))
    assert "It has a card or an order already" in text(await desk.say("/memo ko"))


async def test_the_critic_vetoes_an_idea_and_the_memo_says_why(desk):
    desk.market.earnings_days["KO"] = date(2026, 3, 12)
    desk.market.daily["KO"] = course(100, 0.003)
    set_climate(desk, 10)
    desk.market.daily["SPY"] = course(500, 0.008)
    memo, blocked = await desk.send(text="/memo ko")
    assert "Earnings are in 3 days" in text(memo)
    assert [each["rule"] for each in blocked.data["violations"]] == ["earnings"]


async def test_an_idea_from_outside_the_built_in_list_passes_the_critic_but_not_a_house_rule(desk):
    market = desk.market
    market.instruments["HOOD"], market.prices["HOOD"] = Instrument("HOOD", "Robinhood"), 100
    market.daily["HOOD"] = market.daily["KO"]
    await desk.study("/scan hood")
    await desk.press("Reject", (await desk.press("HOOD"))[-1])
    await desk.rule("only trade my universe")
    assert [each["rule"] for each in (await desk.study("/memo hood")).data["violations"]] == ["universe"]


async def test_the_universe_is_chosen_kept_and_ones_own(desk):
    assert "nothing on your watchlist" in text(await desk.study("/scan my watchlist"))
    await desk.say("/watch nvda")
    assert listed(await desk.study("scan my watchlist")) == [("NVDA", "new")]
    await desk.say("/scan use ko, microsoft")
    await desk.say("/scan add aapl ko")
    assert "does not have NVDA, so nothing was removed" in text(await desk.say("/scan remove aapl nvda"))
    del desk.market.instruments["MSFT"]
    assert (await desk.say("/scan remove msft")).data == {"universe": "my list", "own": ["KO", "AAPL"]}
    await desk.restart()
    assert sorted(dict(listed(await desk.study("/scan")))) == ["AAPL", "KO"]
    assert "blue chips" in (await desk.study("/scan", **await desk.member())).title
    assert (await desk.press("Use the blue", await desk.say("/scan use")))[0].data["own"] == ["KO", "AAPL"]


class IndexList(DataService):
    rows = 500

    def answer(self, request):
        names = [f"Z{a}{b}" for a in "ABCDEFGHIJKLMNOPQRSTUVWXYZ" for b in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"]
        lines = [f'{each},"{each}, Inc.",Energy' for each in ["KO", "BRK.B", *names][: self.rows]]
        return web.Response(text="\n".join(["Symbol,Security,GICS Sector", *lines]))


async def test_the_sp500_is_fetched_once_and_a_list_that_is_cut_short_is_refused(open_world):
    async with IndexList().serving() as server:
        world = stock_market(await open_world(sp500_list_url=server.url))
        server.rows = 120
        assert "The S&P 500 list: unreadable reply" in text(await world.study("/scan s&p 500"))
        server.rows = 500
        world.market.daily |= {f"ZA{each}": world.market.daily["KO"] for each in "ABCDEFGHIJKL"}
        card = await world.study("/scan sp500")
        assert (card.title, "13 of 500 scored" in text(card)) == ("13 ideas in the S&P 500", True)
        assert ("BRK-B" in card.data["unread"], "and 472 more" in text(card)) == (True, True)
        assert labels((await world.press("More", card))[-1])[:5] == ["ZAI", "ZAJ", "ZAK", "ZAL", "Back"]
        assert len(server.requests) == 2


async def test_an_outage_is_not_asked_for_every_symbol_and_old_bars_are_not_scored(desk):
    asked, bars = [], desk.market.bars
    desk.market.daily["AAPL"] = desk.market.daily["AAPL"][:-1]
    assert (await desk.study("/scan ko aapl")).data["unread"] == {"AAPL": "no close for 6 Mar"}

    async def down(instrument, *_):
        asked.append(instrument)
        raise Unavailable("The feed is down.")

    desk.market.bars = down
    card = await desk.study("/scan")
    assert (listed(card), len(card.data["unread"]), "The feed is down" in text(card)) == ([("KO", "new")], 68, True)
    assert len(asked) < 30
    desk.market.bars = bars
    assert ("NVDA", "new") in listed(await desk.study("/scan"))


async def test_a_live_scan_keeps_to_its_allowance_can_be_stopped_and_goes_on_from_there(desk):
    scanner, asked, bars = desk.desk.scanner, [], desk.market.bars

    async def counted(instrument, *more):
        asked.append(instrument.symbol)
        return await bars(instrument, *more)

    desk.market.bars, scanner._is_live, scanner._fetches = counted, True, asyncio.Semaphore(2)
    await desk.router.handle(desk.incoming(text="/scan ko nvda aapl msft"))
    await until(lambda: "2 of 4" in "".join(desk.screen.previews))
    (stopped,) = await desk.press("Stop")
    assert (stopped.title, asked) == ("Scan stopped", ["SPY", "KO", "NVDA"])
    scanner._fetches = asyncio.Semaphore(2)
    assert len((await desk.press("Go on", stopped))[-1].data["ideas"]) == 3
    assert len(asked) == 5


async def test_a_folder_is_its_own_source_of_the_index(tmp_path):
    folder = daily_folder(tmp_path / "data", KO=[100])
    write(folder / "macro" / "VIX.csv", "date,close\n2026-03-06,15\n")
    async with replaying(tmp_path / "world.db", folder) as world:
        assert "has no sp500.csv" in text(await world.study("/scan sp500"))
        write(folder / "sp500.csv", "\ufeffSymbol;Name\nko;Coca-Cola\nPEP;PepsiCo\nTotal;2\n")
        assert list((await world.study("/scan sp500")).data["unread"]) == ["PEP"]


async def test_a_file_at_fault_is_named_and_what_the_card_cannot_list_is_attached(tmp_path):
    folder = daily_folder(tmp_path / "data", KO=[100])
    write(folder / "macro" / "VIX.csv", "date,close\n2026-03-06,15\n")
    for symbol in ("AAPL", "JPM", "MSFT", "PEP", "XOM"):
        write(folder / "daily" / f"{symbol}.csv", "date,open,high,low,close\n2026-03-06,abc,2,1,2\n")
    async with replaying(tmp_path / "world.db", folder) as world:
        card = await world.study("/scan ko pep")
        assert ("daily/PEP.csv, line 2: open is “abc”" in text(card), card.file) == (True, None)
        card = await world.study("/scan")
        assert f"for other causes: {len(BLUE_CHIPS) - 5} more" in text(card)
        rows = card.file.content.decode("utf-8-sig").splitlines()[1:]
        assert {each.split(",")[0] for each in rows} == set(BLUE_CHIPS) - {"KO"}


@pytest.mark.long
@needs_recordings
async def test_asking_for_earnings_only_where_they_matter_changes_no_list(tmp_path, monkeypatch):
    async with replaying(tmp_path / "world.db", MARKET, "2019-10-14T17:00") as world:
        members = [DIRECTORY[each].instrument for each in BLUE_CHIPS[:30]]

        async def shown():
            await world.desk.scanner.rank(members, found := Ranking(30), lambda: None)
            return found.admitted or found.listed[: ranking.NEAREST], len(found.listed)

        for _ in range(8):
            await world.tick(days=19)
            sparing, asked = await shown()
            with monkeypatch.context() as patch:
                patch.setattr(ranking, "_contenders", lambda scored: [each.instrument for each in scored])
                thorough, everyone = await shown()
            assert (sparing, asked <= everyone) == (thorough, True)


async def test_analyze_has_the_scores_with_no_model_and_claims_about_them_are_checked(desk):
    card = await desk.study("/analyze ko")
    sheet = await sheet_of(desk.desk, "KO", with_signs=True)
    facts = {each.label: each.text.split()[0] for each in sheet.facts}
    momentum, macro, total = (facts[f"{each} score"] for each in ("Momentum", "Macro", "Consensus"))
    assert f"Consensus {total} reaches 0.70 (bull trend)" in text(card)
    assert f"Momentum {momentum} · Macro {macro}" in text(card)
    check = Evidence(sheet.facts).check
    assert check(f"Momentum scores {momentum}, macro is {macro} and the consensus is {total}.").unsupported == ()
    assert check(f"Its z-score is {facts['Z-score against SPY']}.").unsupported == ()
    assert check(f"The momentum score is {macro}.").unsupported == (macro,)


async def test_with_a_model_ranking_asks_it_nothing_and_the_strategies_argue_the_shortlist(studio, seats):
    card = await stock_market(studio).study("/scan")
    assert seats.calls == []
    verdicts = [each for each in await studio.press("Argue", card) if each.kind == "verdict"]
    assert sorted(each.data["symbol"] for each in verdicts) == ["AAPL", "KO", "NVDA"]
    assert all(each.data["rating"] and "StatArb: " in text(each) for each in verdicts)
    assert (len(seats.calls), len(set(seats.calls))) == (21, 7)
    assert "Z-score against SPY" in seats.prompts["statistical arbitrage strategist"]
    assert "Consensus score" in seats.prompts["chair"]
    assert kinds(await studio.press("Argue", card)) == ["verdict"] * 3
    assert len(seats.calls) == 21


async def test_the_agent_reads_the_same_ranking(open_world, model_server):
    world = stock_market(await open_world(**model_server.settings("together")))
    model_server.will(calling(("scan", {}), ("scan", {"symbol": "msft"})), "KO leads.")
    await world.say("any ideas?")
    whole, one = (str(each) for each in tool_results(model_server))
    assert all(f"'{symbol}'" in whole for symbol, _ in listed(await world.study("/scan")))
    assert ("MSFT" in whole, "MSFT" in one, "momentum_score" in one) == (False, True, True)
