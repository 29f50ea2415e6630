"""Theses and alerts on a running desk, with prices that the test sets."""

import asyncio
import json
from datetime import date, timedelta

import pytest

from bot.outbox import Undeliverable
from core.market import Bar, CorporateAction, Figure, Headline, Observation, Series
from market import calendar
from tests.standins.models import calling
from tests.world import MONDAY, D, at, kinds, labels, text, until
from trading.watching.service import Watching

KILL = "/thesis KO pricing power. kill: "


def set_closes(world, symbol, closes, last="2026-03-06"):
    sessions = calendar.sessions_between("XNYS", date(2025, 1, 1), date.fromisoformat(last))[-len(closes) :]
    world.market.daily[symbol] = [
        Bar(each.opens, each.closes, *[D(str(close))] * 4, 1000) for each, close in zip(sessions, closes, strict=True)
    ]


async def write(world, words, **fields):
    (draft,) = await world.send(text=words, **fields)
    assert labels(draft) == ["Confirm", "Cancel"], text(draft)
    (saved,) = await world.send(press=world.button("Confirm", draft), **fields)
    return saved


async def responses(world):
    return [each["state"] for each in (await world.say("/alerts fired")).data["fired"]]


@pytest.fixture
async def held(world):
    set_closes(world, "KO", [100] * 60)
    await world.do("/buy 10 KO stop 50")
    return world


async def test_nothing_is_saved_before_confirm_and_a_second_tap_saves_nothing_more(held):
    held.market.figures["KO"] = [Figure("Gross margin", D("0.61"), "fraction", date(2026, 3, 1))]
    draft = await held.say(KILL + "2 closes below sma50; gross margin < 55%; the CEO leaves. horizon: 1 year")
    for expected in (
        "50-day average, 100.00 (0 of 2)",
        "gross margin 61%",
        "(judgement)",
        "Tied to your 10 KO",
        "1 year",
    ):
        assert expected in text(draft)
    assert await held.count("theses") == await held.count("tripwires") == 0
    await held.press("Confirm", draft)
    assert kinds(await held.press("Confirm", draft)) == ["error"]
    assert await held.count("thesis_revisions") == 1


async def test_a_card_that_an_edit_has_overtaken_saves_nothing(held):
    stale = await held.say(KILL + "below 80")
    await write(held, KILL + "below 70")
    (refusal,) = await held.press("Confirm", stale)
    assert "out of date" in text(refusal)
    assert "below 70.00" in text(await held.say("/theses KO"))


async def test_a_kill_alert_quotes_the_reason_and_sell_makes_a_fresh_card(held):
    await write(held, KILL + "below 90")
    (alert,) = await held.trade("KO", 89)
    assert (alert.kind, alert.data["symbol"], alert.data["at"], bool(alert.image)) == (
        "alert",
        "KO",
        held.clock.now(),
        True,
    )
    assert labels(alert)[:5] == ["Sell", "Trim", "Snooze", "Debate", "Dismiss"]
    assert "“pricing power”" in text(alert)
    assert "Price 89.00" in text(alert)
    assert await responses(held) == ["pending"]
    await held.trade("KO", 87)
    (trim,) = await held.press("Trim", alert)
    (sale,) = await held.press("Sell", alert)
    assert (trim.data["quantity"], sale.data["quantity"], sale.proposal.plan.quote.price) == (5, 10, 87)
    assert (await responses(held), await held.held()) == (["acknowledged"], {"KO": 10})
    await held.press("Approve", sale)
    assert await responses(held) == ["acted on"]
    assert [each.title for each in await held.tick()] == ["Your KO thesis is closed"]
    assert "no longer hold" in text((await held.press("Sell", alert))[0])


async def test_hovering_at_the_line_is_one_alert_across_restarts_and_outages(held):
    await write(held, KILL + "below 90")
    cards = [card for price in [89.5, 90.5] * 10 for card in await held.trade("KO", price)]
    await held.restart()
    held.market.down.add("KO")
    cards += await held.tick(minutes=1)
    held.market.down.clear()
    cards += await held.trade("KO", 89)
    assert kinds(cards) == ["alert"]
    assert await held.trade("KO", 93) == []
    assert kinds(await held.trade("KO", 89)) == ["alert"]


async def test_dismissing_is_kept_and_sends_nothing(held):
    await write(held, KILL + "below 90")
    await held.press("Dismiss", *await held.trade("KO", 89))
    await held.restart()
    assert await responses(held) == ["dismissed"]
    assert (await held.audit_kinds())[-2:] == ["alert", "alert_dismissed"]


@pytest.mark.parametrize(
    ("price", "title"), [(85, "🚨 KO: a kill criterion is met"), (99, "Snooze over: KO has recovered")]
)
async def test_a_snooze_is_silent_until_it_ends_with_fresh_figures(held, price, title):
    await write(held, KILL + "below 90")
    (snoozed,) = await held.press("Snooze", *await held.trade("KO", 89))
    assert snoozed.title == "Snoozed until Tue 10 Mar 2026, 09:00 ET"
    assert [card for each in (99, 85, price) for card in await held.trade("KO", each)] == []
    await held.restart()
    (woken,) = await held.tick(to="2026-03-10T09:00")
    assert woken.title == title
    assert f"rice {price}.00" in text(woken)
    assert await held.tick(minutes=1) == []


async def test_an_edit_keeps_the_state_of_what_it_leaves_and_every_revision(held):
    await write(held, KILL + "below 90; vix > 30")
    await held.trade("KO", 89)
    await held.press("Edit", await held.say("/theses KO"))
    await write(held, "add kill: below 70. why: dividends")
    await held.press("Confirm", *await held.press("Drop 2", await held.say("/theses KO edit")))
    assert await held.tick(minutes=1) == []
    history = text(await held.say("/theses KO revisions"))
    for line in ("Revision 3", "− kill: VIX above 30", "+ kill: Price below 70.00", "“dividends”", "“pricing power”"):
        assert line in history
    await held.press("Yes", await held.say("/theses close KO"))
    assert await held.trade("KO", 60) == []
    assert "closed on" in text(await held.say("/theses closed"))


async def test_entry_criteria_and_the_horizon_alert_and_a_later_fill_ties_the_thesis(world):
    await write(world, "/thesis KO cheap. entry: below 95. kill: down 10% from entry. horizon: 1 week")
    (alert,) = await world.trade("KO", 94)
    (fill,) = await world.press("Approve", *await world.press("Buy", alert))
    assert "Write a thesis" not in labels(fill)
    assert await responses(world) == ["acted on"]
    await world.do("/stoploss KO none")
    # Ten percent under the price when it was written, but not under the entry.
    assert await world.trade("KO", 88) == []
    assert "below your entry, 94.00" in text(*await world.trade("KO", 84))
    assert [each.title for each in await world.tick(to="2026-03-16T08:00")] == ["🔔 KO: your horizon has ended"]


async def test_a_stop_out_leaves_the_thesis_watched_until_the_person_closes_it(held):
    await write(held, KILL + "below 40")
    _, asked = await held.trade("KO", 49)
    assert (asked.title, labels(asked)[0]) == ("You no longer hold KO", "Close thesis")
    assert "Sell" not in labels(*await held.trade("KO", 39))


async def test_a_day_of_being_uncheckable_is_reported_once_and_is_never_intact(held):
    saved = await write(held, KILL + "gross margin < 55%")
    assert saved.data["criteria"][0]["status"] == "cannot be checked"
    assert [*await held.tick(), *await held.tick(hours=23)] == []
    await held.restart()
    (told,) = await held.tick(hours=1)
    assert "no fundamentals" in text(told)
    assert await held.tick(days=2) == []
    held.market.figures["KO"] = [Figure("Gross margin", D("0.5"), "fraction", date(2026, 3, 1))]
    assert kinds(await held.tick(hours=1)) == ["alert"]


async def test_a_stale_price_fires_nothing(held):
    await write(held, KILL + "below 90")
    held.market.as_of["KO"] = MONDAY - timedelta(days=3)
    assert await held.trade("KO", 80) == []
    assert "cannot be checked" in (await held.say("/theses KO")).title


async def test_reports_in_a_row_count_new_figures_and_not_hours(held):
    async def report(value, **later):
        day = (held.clock.now() + timedelta(**later)).date()
        held.market.figures["KO"] = [Figure("Revenue growth, year on year", D(value), "fraction", day)]
        return kinds(await held.tick(**later))

    await report("0.08", hours=0)
    await write(held, KILL + "revenue growth < 5% for 2 quarters")
    assert [await report(*each, **later) for each, later in [(["0.08"], {"hours": 2}), (["0.04"], {"days": 10})]] == [
        [],
        [],
    ]
    assert (await report("0.04", days=3), await report("0.041", days=3)) == ([], [])
    assert await report("0.03", days=85) == ["alert"]


async def test_closes_missed_while_down_give_one_alert_with_its_day(held):
    await write(held, KILL + "closes below 95")
    await held.tick()
    await held.stop()
    set_closes(held, "KO", [100] * 60 + [100, 94, 93, 100], last="2026-03-12")
    held.clock.move_to(at("2026-03-13T08:00"))
    (alert,) = await held.start()
    assert "Closed at 94.00 on Tue 10 Mar" in text(alert)
    assert "no longer holds" in text(alert)
    assert await held.tick(minutes=1) == []


async def test_a_live_close_is_checked_once_it_has_settled_and_within_half_an_hour(held):
    await write(held, KILL + "closes below 95")
    live = Watching(held.db, held.market, held.clock, held.desk.proposals, is_live=True)
    set_closes(held, "KO", [100] * 60 + [94], last="2026-03-09")
    fired = []
    for moment in ("15:00", "16:01", "16:17"):
        held.clock.move_to(at(f"2026-03-09T{moment}"))
        await live.check()
        fired.append(await held.count("firings"))
    assert fired == [0, 0, 1]


async def test_a_split_rescales_levels_and_plans_and_is_no_crash(held):
    await write(held, KILL + "below 90; down 15% from entry; 20% off its high; drops 10% in a day; below sma50")
    await held.say("/alert KO dips to 80 then buy 5 stop 70")
    await held.tick(to="2026-03-09T15:00")
    held.market.corporate["KO"] = [CorporateAction("split", at("2026-03-10T09:30"), D(10))]
    set_closes(held, "KO", [100] * 61, last="2026-03-09")
    held.market.prices["KO"], held.market.previous_closes["KO"] = 10, 100
    cards = await held.tick(to="2026-03-10T09:31")
    assert "alert" not in kinds(cards)
    assert "Price at or below 8.00, then buy 50 KO, stop 7" in text(cards[-1])
    await held.restart()
    # The source has not adjusted its earlier bars.
    set_closes(held, "KO", [100] * 61 + [10], last="2026-03-10")
    held.market.previous_closes["KO"] = 10
    assert await held.tick(to="2026-03-11T10:00") == []
    shown = await held.say("/theses KO")
    assert shown.title == "KO thesis: intact"
    assert "Price below 9.00" in text(shown)


async def test_a_huge_move_alerts_at_once_and_says_that_it_could_be_a_split(world):
    await world.say("/alert KO below 90")
    assert "could be a split" in text(*await world.trade("KO", 50))


async def test_a_plan_brings_one_fresh_card_that_lasts_until_the_close(world):
    await world.say("/alert MSFT dips to 390 then buy 5")
    assert await world.count("proposals") == 0
    alert, card = await world.trade("MSFT", 388)
    assert (alert.kind, card.kind, card.data["quantity"], card.proposal.plan.quote.price) == (
        "alert",
        "proposal",
        5,
        388,
    )
    assert card.proposal.expires_at == at("2026-03-09T16:00")
    assert await world.tickets_at_broker() == 0
    await world.restart()
    assert [*await world.trade("MSFT", 420), *await world.trade("MSFT", 388)] == []
    await world.press("Approve", card)
    assert (await world.held(), await responses(world)) == ({"MSFT": 5}, ["acted on"])


async def test_a_crash_between_an_alert_and_its_card_loses_neither(world):
    await world.say("/alert MSFT below 390 then buy 5")
    world.market.trade("MSFT", 388)
    await world.desk.watching.watcher.run()
    assert kinds(await world.restart()) == ["alert", "proposal"]


async def test_a_plan_meets_the_guard_and_one_that_cannot_be_made_says_why(world):
    await world.say("/alert MSFT below 390 then buy 500")
    await world.say("/alert MSFT below 390 then sell half")
    cards = await world.trade("MSFT", 388)
    assert sorted(kinds(cards)) == ["alert", "alert", "blocked", "notice"]
    assert any(each.title == "No card to sell 50% of your MSFT" for each in cards)


async def test_alerts_are_listed_removed_and_never_doubled(world):
    for words in ("/alert TSLA below 200", "ping me if tesla drops under 200", "tell me when nvda moves 5% in a day"):
        card = await world.say(words)
    assert len((await world.say("/alerts")).data["alerts"]) == 2
    await world.press("Remove", card)
    await world.say("/alerts remove tsla")
    assert [*await world.trade("TSLA", 190), *await world.trade("NVDA", 220)] == []


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("TSLA belw 200", "cannot compute"),
        ("TSLA musk leaves", "takes a model"),
        ("TSLA down 5% from entry", "hold no TSLA"),
        ("SPY earnings", "reports no earnings"),
        ("TSLA below 200 then buy 5 KO", "TSLA only"),
        ("7203.T below 2000 then buy 5", "7203.T"),
        ("TSLA " + "x" * 600, "480 characters"),
    ],
)
async def test_a_bad_alert_is_refused_with_its_cause(world, words, complaint):
    assert complaint in text(await world.say(f"/alert {words}"))
    assert await world.count("tripwires") == 0


async def test_the_limits_on_alerts_and_theses_are_named(world, monkeypatch):
    monkeypatch.setattr("trading.watching.alerts.MAX_ALERTS", 1)
    monkeypatch.setattr("trading.watching.theses.MAX_THESES", 1)
    await world.say("/alert KO below 1")
    await write(world, KILL + "below 1")
    assert "1 alerts at most" in text(await world.say("/alert KO below 2"))
    assert "1 open theses at most" in text(await world.say("/thesis AMD chips. kill: below 1"))


async def test_earnings_are_told_once_for_whatever_is_held_or_watched(held):
    held.market.earnings_days = {"KO": date(2026, 3, 13), "AMD": date(2026, 3, 20), "NVDA": date(2026, 3, 11)}
    await held.say("alert me before earnings for what i hold")
    await held.say("/watch amd, spy")
    told = [(day, c.data["symbol"]) for day in range(9, 21) for c in await held.tick(to=f"2026-03-{day:02}T11:00")]
    assert told == [(10, "KO"), (17, "AMD")]


async def test_coins_and_vix_are_watched_while_stocks_are_closed(world):
    await world.tick(to="2026-11-26T11:00")
    world.market.series[Series.VIX] = [Observation(date(2026, 11, 25), D(31), "test")]
    await world.say("/alert btc below 45000")
    await world.say("/alert vix above 30")
    assert {each.data["symbol"] for each in await world.trade("BTC-USD", 44000)} == {"BTC-USD", "^VIX"}


async def test_a_burst_is_one_message_from_which_each_alert_opens(world):
    for level in range(91, 98):
        await world.say(f"/alert KO below {level}")
    (burst,) = await world.trade("KO", 90)
    assert (burst.title, len(burst.data["alerts"])) == ("At once: 7 alerts", 7)
    assert all(f"below {level}.00" in text(burst) for level in range(91, 98))
    assert "Snooze" in labels(*await world.press("1. KO", burst))
    assert await world.tick() == []


async def test_one_symbol_is_fetched_once_a_pass_and_a_faulty_rule_stops_no_other(world, monkeypatch, caplog):
    mia, asked, quote = await world.member(), [], world.market.quote
    await world.say("/alert KO below 95")
    await world.send(text="/alert KO below 96", **mia)
    await world.send(text="/alert KO below 97", **mia)
    async with world.db.transaction() as tx:
        damaged = "json_set(tripwire_json, '$.criterion.rule[0][0].measure', 'date')"
        await tx.run(f"UPDATE tripwires SET version = 9, tripwire_json = {damaged} WHERE id = 1")
    monkeypatch.setattr(world.market, "quote", lambda each: asked.append(each.symbol) or quote(each))
    world.market.trade("KO", 90)
    await world.desk.watching.watcher.run()
    assert (asked, await world.count("firings")) == (["KO"], 2)
    listing, *_ = await world.send(text="/alerts")
    assert "1. KO · cannot be checked" in text(listing)
    assert world.screen.chats[-2:] == [mia["chat"]] * 2
    assert "Criterion 1 could not be checked" in caplog.text
    caplog.clear()


async def test_a_slow_symbol_and_a_stuck_chat_delay_nobody_else(world, monkeypatch):
    mia, release, quote, send = await world.member(), asyncio.Event(), world.market.quote, world.screen.send
    await world.say("/alert KO below 95")
    await world.say("/alert AMD below 100")
    await world.send(text="/alert KO below 96", **mia)

    async def slow_quote(instrument):
        await (release.wait() if instrument.symbol == "AMD" else asyncio.sleep(0))
        return await quote(instrument)

    async def stuck_send(chat, *rest):
        if chat != mia["chat"]:
            await release.wait()
            raise Undeliverable("blocked")
        return await send(chat, *rest)

    monkeypatch.setattr(world.market, "quote", slow_quote)
    monkeypatch.setattr(world.screen, "send", stuck_send)
    world.market.trade("KO", 90)
    tasks = [asyncio.create_task(each) for each in (world.desk.watching.check(), world.desk.delivery.run("screen"))]
    await until(lambda: world.screen.cards[-1].kind == "alert")
    assert world.screen.chats[-1] == mia["chat"]
    assert not tasks[0].done()
    release.set()
    await tasks[0]
    tasks[1].cancel()
    await asyncio.wait(tasks)


async def test_nobody_can_see_or_act_on_anothers(held):
    mia = await held.member()
    await write(held, KILL + "below 90")
    await held.say("/alert KO below 1")
    await held.trade("KO", 89)
    for words in ("/theses 1", "/theses 1 close", "/fired 1 dismiss", "/alerts remove 2", "/snooze #1"):
        assert kinds(await held.send(text=words, **mia)) == ["error"], words
    assert await responses(held) == ["pending"]


async def test_erasing_takes_theses_and_alerts_with_it(held):
    await write(held, KILL + "below 90")
    await held.trade("KO", 89)
    await held.press("Erase", await held.say("/erase"))
    assert [await held.count(each) for each in ("theses", "thesis_revisions", "tripwires", "firings")] == [0] * 4
    assert await held.trade("KO", 70) == []


async def test_the_brief_and_the_review_name_a_thesis_near_breaking(held):
    await write(held, KILL + "below 98; below 60")
    brief = await held.say("/brief")
    assert "KO thesis is near breaking" in brief.title
    assert "below 60" not in text(brief)
    assert "KO thesis" in labels(brief)
    await held.trade("KO", 97)
    review = text(await held.say("/brief weekly"))
    assert "1 alert fired" in review
    assert "KO thesis is broken" in review


async def test_a_debates_change_of_mind_becomes_a_thesis_and_can_be_compared(studio):
    await studio.press("Confirm", *await studio.press("Make it a thesis", await studio.study("/debate KO 6 months")))
    shown = text(await studio.say("/theses KO"))
    assert "A close below 90.00" in shown
    assert "The debate said Buy" in shown
    assert "6 months" in shown
    await write(studio, "/thesis KO kill: below 70")
    compared = await studio.say("/theses KO compare")
    assert compared.title == "The latest research agrees with your KO thesis"
    assert "A close below 90.00" in text(compared)


async def test_a_sell_verdicts_thesis_never_offers_to_close_a_long(studio):
    studio.market.prices["KO"] = 60
    await studio.do("/buy 10 KO no stop")
    await studio.press("Confirm", *await studio.press("Make it a thesis", await studio.study("/debate KO")))
    await write(studio, "/thesis KO kill: above 70")
    assert "Sell" not in labels(*await studio.trade("KO", 71))


async def test_the_agent_drafts_a_thesis_that_only_a_tap_saves_and_sets_an_alert_with_an_undo(open_world, model_server):
    world = await open_world(**model_server.settings("together"))
    thesis = {"symbol": "ko", "why": "people keep drinking it", "kill": "below 80; the dividend is cut"}
    model_server.will(calling(("draft_thesis", thesis), ("set_alert", {"symbol": "ko", "when": "above 120"})), "Here.")
    _, undo, draft = await world.send(text="my take on coke is that folks will keep on drinking it")
    assert "Price below 80.00" in text(draft)
    assert await world.count("theses") == 0
    await world.press("Undo", undo)
    await world.press("Confirm", draft)
    assert (await world.count("theses"), await world.count("tripwires", "thesis_id IS NULL")) == (1, 0)


class TestJudgement:
    @pytest.fixture
    async def world(self, open_world, model_server):
        world = await open_world(**model_server.settings("together"))
        await write(world, KILL + "the CEO leaves")
        return world

    async def news(self, world, title):
        world.market.headlines.setdefault("KO", []).insert(0, Headline(title, "Wire", world.clock.now()))
        return await world.tick(hours=1)

    def verdict(self, confidence, headline="H1"):
        return json.dumps({"happened": [{"event": "E1", "headline": headline, "confidence": confidence}]})

    async def test_each_headline_is_judged_once_and_the_alert_cites_it(self, world, model_server):
        assert await world.tick(hours=1) == []
        assert model_server.requests == []
        model_server.will(self.verdict(0.59), self.verdict(0.6))
        assert await self.news(world, "Coca-Cola chief said to weigh options") == []
        await world.restart()
        (alert,) = await self.news(world, "Quincey *resigns* today")
        assert "“Quincey *resigns* today” (Wire" in text(alert)
        assert "60% sure" in text(alert)
        assert "weigh options" not in str(model_server.requests[-1])
        assert await self.news(world, "Successor named at the drinks maker") == []
        assert len(model_server.requests) == 2
        assert await world.count("spending", "feature = 'monitoring'") == 2
        await world.press("Dismiss", alert)
        assert (await world.say("/theses KO")).title == "KO thesis: intact"

    async def test_a_finding_that_cites_no_real_headline_is_no_alert_and_no_pass(self, world, model_server):
        model_server.will(self.verdict(0.9, "H7"), "The CEO has left!", self.verdict(0.9))
        assert await self.news(world, "Quincey resigns") == []
        assert "cited no headline" in text(await world.say("/theses KO"))
        assert kinds(await world.tick(hours=1)) == ["alert"]

    async def test_it_stays_within_the_cost_guard(self, world, model_server):
        await world.desk.configuration.save(cost_day_limit="0.000001")
        assert await self.news(world, "Quincey resigns") == []
        assert model_server.requests == []
        assert "budget" in text(*await world.tick(days=1))
