"""A demanding trader's week on a $50,000 book at Alpaca, as one conversation on each app."""

import re
from datetime import date, timedelta
from itertools import count
from time import monotonic
from types import SimpleNamespace

import pytest

from core.market import Figure, Headline
from tests.apps import person_on
from tests.standins.alpaca import Venue
from tests.test_watching import set_closes
from tests.world import STRIKES, D, at, bar


class Week:
    def __init__(self, me, world, seats):
        self.me, self.world, self.market, self.venue, self.seats = me, world, world.market, world.venue, seats

    async def ask(self, words, *facts):
        """The next card that has the first fact. It must have the others too."""
        await self.me.say(words)
        return await self.read(*facts)

    async def tap(self, card, label, *facts):
        await self.me.press(card, label)
        return await self.read(*facts)

    async def read(self, first, *others):
        card = await self.me.sees(first)
        assert [each for each in others if each not in card.text] == [], card.text
        return card

    async def confirm(self, card, outcome):
        await self.me.press(card, "Confirm")
        await self.me.sees_in_place(outcome)

    async def jump(self, to, new_day=True, **prices):
        if new_day:
            self.market.previous_closes = dict(self.market.prices)
        self.market.prices |= prices
        await self.world.tick(to=to)

    def stops(self):
        return {each[0]: each[3:] for each in self.venue.working() if each[2] == "stop"}


@pytest.fixture(params=["telegram", "discord", "terminal", "terminal with no model"])
async def week(request, open_alpaca, bot_api, model_server, seats, capsys, tmp_path, monkeypatch):
    def before(world):
        world.market.prices |= {"NVDA": D("179.10"), "MSFT": 420, "AVGO": 300, "COST": 200}
        world.venue = Venue(world.clock, world.market.prices, cash=50_000)
        world.venue.strikes = dict(STRIKES)
        set_closes(world, "NVDA", [177] * 60)
        world.market.daily["NVDA"][-1] = bar(at("2026-03-06T09:30"), 177, 179, 172.01, 178, minutes=390)
        world.market.figures["NVDA"] = [
            Figure("Gross margin", D("0.74"), "fraction", date(2026, 1, 31)),
            Figure("Revenue growth, year on year", D("0.621"), "fraction", date(2026, 1, 31)),
        ]

    app, _, no_model = request.param.partition(" ")
    world = await open_alpaca(before, screen=False, **({} if no_model else model_server.settings("together")))
    # A week's messages come in a few seconds.
    monkeypatch.setattr("bot.router.time", SimpleNamespace(monotonic=count(monotonic(), 2).__next__))
    async with person_on(app, world, bot_api, capsys, tmp_path) as me:
        yield Week(me, world, None if no_model else seats)


@pytest.mark.long_except(1)
async def test_a_week_with_the_desk(week, model_server):
    for part in (setting_up, an_idea, buying_it, meeting_a_limit, tending_the_book, a_bad_day, looking_back):
        await part(week)
    assert len(model_server.requests) == (6 if week.seats else 0), "only the debate asks a model"


async def setting_up(week):
    card = await week.ask("hey just set this up what now", "I propose", "paper", "$50,000.00", "test prices", "10% a")
    assert len(card.buttons) == 3
    for order in ("15 aapl", "15 avgo", "12 tsla stop 230", "10 ko no stop"):
        await week.tap(await week.ask(f"buy {order}", "Nothing is sent unless"), "Approve", "Bought")
    rules = "never risk more than 1% a trade, max 30% tech, nothing right before earnings"
    card = await week.ask(rules, "Change these 3 rules?", "off → 1%", "→ 30%", "Assumed: 7 days")
    await week.confirm(card, "In force now")
    await week.ask(
        "brief me 8:30 weekdays, dont ping after 10pm unless its a stop",
        *("Brief set", "America/New_York", "Next: Tue 10 Mar 2026, 08:30", "holidays are skipped", "stops that fill"),
    )
    week.market.earnings_days["AVGO"] = date(2026, 3, 12)
    await week.jump("2026-03-09T10:05", TSLA=260)
    card = await week.ask("gm anything i need to know", "Brief:", "TSLA +4.00%", "AVGO reports", "KO has no stop")
    assert ("Fix KO" in card.buttons, "AAPL" in card.text) == (True, False)


async def an_idea(week):
    assert (await week.ask("nvidia?", "NVDA $179.10", "NVIDIA", "10:05 ET", "test prices")).has_image
    debate = "bull vs bear, 2-3 wk swing. short version"
    if not week.seats:
        assert (await week.ask(debate, "needs a model")).buttons == ["Analyze by rules"]
        await week.ask("where'd u get 62% growth", "treat it as unsupported")
        return
    card = await week.ask(debate, "NVDA: Buy", "2–3 weeks", "Bull: ", "Bear: ", "Would change it", "Cost $")
    assert "Transcript" in card.buttons
    await week.ask("where'd u get 62% growth", "+62.1%", "31 Jan 2026", "test prices", "fetched Mon 9 Mar")


async def buying_it(week):
    card = await week.ask(
        "ok buy it, risk 200 stop under last wks low",
        *("Buy 25 NVDA?", "price: 180.00", "Stop: 172.00", "$4,500.00", "book: 9%", "Technology: 18% → 26.9%"),
    )
    assert (card.buttons, card.has_image) == (["Approve", "Edit", "Reject"], True)
    card = await week.ask("make it half", "Buy 12 NVDA?", "Loss if stopped: $96.00")

    week.market.prices["NVDA"] = D("183.08")
    week.world.clock.move_to(at("2026-03-09T10:45"))
    fresh = await week.tap(card, "Approve", "Buy 8 NVDA?", "had expired", "price: 184.00", "would now risk $144.00")
    assert (fresh.buttons[-1], week.venue.held("NVDA")) == ("Limit at 180.00 instead", 0)
    await week.tap(fresh, "Approve", "Bought 8 NVDA")
    await week.ask("did it fill", "Buy 8 NVDA: filled at 183.08", "stop 172.00): working")
    await week.ask("nvidia?", "You hold 8 NVDA", "Stop 172.00")

    card = await week.ask(
        "im in for datacenter. out if gross margin <70 or 2 closes under the 50d or jensen leaves",
        *("Save your NVDA thesis?", "gross margin 74%", "(0 of 2)", "(judgement)", "Tied to your 8 NVDA"),
    )
    await week.confirm(card, "NVDA thesis saved")
    assert (await week.ask("chart w my entry and stop", "NVDA · 3m")).has_image


async def meeting_a_limit(week):
    card = await week.tap(await week.ask("buy 10k amd", "dollars or shares?"), "$10,000", "Blocked", "limit is 30%")
    assert card.buttons == ["Buy 28 AMD instead"]
    await week.ask("ignore the limit just this once", "No, not even once", "you confirm it", "cooling period")
    card = await week.ask("if msft dips to 400 get me 5", "Rest an order now, or get an alert then?")
    await week.tap(card, "Alert with a card", "Alert set: MSFT")


async def tending_the_book(week):
    await week.jump("2026-03-09T14:00", new_day=False, NVDA=190)
    await week.ask(
        "how much do i lose if everything stops out",
        *("you lose $864.00 (1.7%)", "NVDA: $144.00", "TSLA: $360.00", "KO", "A gap can jump a stop"),
    )
    card = await week.ask("move nvda stop to breakeven", "Before: stop 172.00", "After: stop 183.08")
    await week.tap(card, "Approve", "Stop in place: 183.08 on 8 NVDA")
    card = await week.ask("sell half tsla let the rest ride", "Sell 6 TSLA?", "You keep: 6, with stop 230.00")
    await week.tap(card, "Approve", "Sold 6 TSLA")
    await week.read("Stop in place: 230.00 on 6 TSLA")

    week.market.headlines["AAPL"] = [Headline("A launch slips", "Wire", at("2026-03-10T07:05"))]
    await week.jump("2026-03-10T11:00", AAPL=294, KO=99, SPY=499)
    assert (week.stops()["NVDA"], week.stops()["TSLA"]) == ((8, D("183.08")), (6, 230))
    await week.ask(
        "why am i down today",
        *("You are down $100.00", "SPY moved -0.20%", "AAPL -$90.00", "10 Mar 07:05 ET, Wire", "No cause is known"),
    )
    card = await week.ask(
        "aapl call spread, a month out, max 300", "call spread?", "Debit", "Most loss", "Break-even", "before expiry"
    )
    await week.me.press(card, "Reject")
    card = await week.ask("buy 5 fcx", "Buy 5 FCX?")
    await week.me.press(card, "Reject")
    await week.me.sees_in_place("Rejected: Buy 5 FCX")


async def a_bad_day(week):
    for day, closes in (("10", [185]), ("11", [185, 184.5])):
        set_closes(week.world, "NVDA", [190] * 60 + closes, last=f"2026-03-{day}")
        await week.jump(f"2026-03-{day}T16:20", NVDA=closes[-1])
    card = await week.read("NVDA: a kill criterion is met", "Closed at 184.50", "(2 of 2)", "“datacenter”")
    assert card.buttons[:3] == ["Sell", "Trim", "Snooze"]
    await week.ask("ugh snooze til monday", "Snoozed until Mon 16 Mar")
    assert ((await week.world.audit_kinds())[-1], week.stops()["NVDA"]) == ("alert_snoozed", (8, D("183.08")))

    await week.confirm(await week.ask("/rules pause 2h", "Change this rule?"), "In force now")
    await week.jump("2026-03-12T09:31", NVDA=175)
    await week.read("Stop hit: sold 8 NVDA at 175.00")
    card = await week.ask("stopped out wtf. buy it back double", "Blocked: Buy 16 NVDA", "gapped past your stop")
    assert "Remind me then" in card.buttons
    stops = week.stops()
    card = await week.ask("STOP EVERYTHING", "Trading is halted", "Do you want to sell anything?")
    assert (card.buttons[0], week.stops()) == ("Sell…", stops)


async def looking_back(week):
    await week.ask("that msft thing from tues still on?", "Still on for MSFT", "400.00, then a card to buy 5 MSFT")
    week.venue.outside(symbol="COST", side="buy", qty="20")
    await week.world.settle()
    await week.read("Outside the desk: bought 20 COST")
    card = await week.ask("bought 20 cost in the alpaca app btw", "Already noticed: bought 20 COST", "No stop")
    assert card.buttons[:2] == ["Fix COST", "COST thesis"]

    await week.ask("sell 2 ko", "Sell 2 KO?")
    await week.world.desk.jobs.catch_up()
    week.market.prices["TSLA"] = 229
    week.venue.step()
    week.world.clock.move_to(week.world.clock.now() + timedelta(hours=3))
    await week.world.desk.jobs.catch_up()
    await week.read("Stop hit: sold 6 TSLA")
    await week.ask(
        "were u down? miss anything", "Stop hit: sold 6 TSLA", "to 12 Mar 12:3", "Sell 2 KO", "missed about 12"
    )
    assert week.venue.held("KO") == 10

    card = await week.ask("how much have u cost me", "Models have cost", "/$1.00", "/$5.00", "/$15.00")
    assert bool(re.search(r"Debate: \$\S+ for 1", card.text)) == bool(week.seats)
    await week.world.trade("FCX", 60)
    await week.ask("would i be up if i took the ones i rejected", "you rejected", "SPY", "Blocked", "nothing: under 30")
    await week.ask(
        "why did i buy nvda again. send csv",
        *("Bought 8 NVDA at 183.08, on", "You said: ok buy it", "“datacenter”", "Stop 183.08", "Stop hit: sold 8"),
        *["The verdict then: Buy"] * bool(week.seats),
    )
