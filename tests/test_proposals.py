"""From words to a card: sizing, levels, the guard and the critic."""

from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.broker import Balance, Capabilities, Dealing, Position
from core.guard import review_entry
from core.instruments import AssetKind
from core.market import Quote
from core.people import Book
from core.plans import TradePlan
from core.requests import Action
from core.snapshot import Snapshot
from market import calendar
from market.directory import DIRECTORY
from tests.world import MONDAY, D, at, bar, kinds, labels, text


def figures(card):
    assert card.kind == "proposal", text(card)
    return tuple(card.data[name] and D(card.data[name]) for name in ("quantity", "limit", "stop", "target"))


def rules(card):
    assert card.kind == "blocked", text(card)
    return [violation["rule"] for violation in card.data["violations"]]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("10 KO", ("10", "100.50", "96", "108")),
        ("KO", ("47", "100.50", "96", "108")),
        ("$2k amd stop 150", ("12", "160.80", "150", None)),
        ("5% KO", ("49", "100.50", "96", "108")),
        ("NVDA risk 200 stop 4% target 210", ("22", "201", "192", "210")),
        ("KO risk 0.2% at 100 stop 95 target 3R", ("40", "100", "95", "115")),
        ("10 KO at 90", ("10", "90", "86.40", "97.20")),
        ("10 KO at 105", ("10", "105", "96", "108")),
        ("10 KO no stop", ("10", "100.50", None, None)),
        ("10 KO target 120", ("10", "100.50", "96", "120")),
        ("0.5 KO", ("0.5", "100.50", "96", "108")),
        ("$250 of AAPL", ("0.829187", "301.50", "288", "324")),
        ("$1000 btc", ("0.01990049", "50250", "48000", "54000")),
        ("10 KO at 11.055 stop 9.004", ("10", "11.06", "9.00", None)),
        ("10 KO at 1.055 stop 0.6013", ("10", "1.06", "0.6013", None)),
    ],
)
async def test_sizes_and_levels(world, words, expected):
    card = await world.say(f"/buy {words}")
    assert figures(card) == tuple(each and D(each) for each in expected)


async def test_card_shows_what_is_at_stake(world):
    card = await world.say("/buy NVDA risk 200 stop 193 because data centres")
    assert card.data["max_loss"] == 200
    for line in (
        "25 shares, up to $5,025.00",
        "Worst price: 201.00",
        "Loss if stopped: $200.00",
        "Share of book: 5%",
        "Technology: 0% → 5%",
        "Why: data centres",
    ):
        assert line in text(card)
    assert labels(card) == ["Approve", "Edit", "Reject"]
    assert await world.tickets_at_broker() == 0


async def test_levels_in_words_come_from_the_bars(world):
    days = calendar.sessions_between("XNYS", date(2025, 11, 3), date(2026, 3, 6))
    world.market.daily["KO"] = [
        bar(each.opens, 90, 99, 85 if each.day == date(2026, 3, 3) else 80 if each.day.month < 3 else 88, 90, 390)
        for each in days
    ]
    assert (await world.say("/buy 10 KO stop under last week's low")).data["stop"] == D("84.99")
    assert (await world.say("/buy 10 KO stop the 50-day")).data["stop"] == 90
    assert "fewer than 200 days" in text(await world.say("/buy 10 KO stop the 200-day"))


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        ("/buy 10 ZZZZQ", "no data for a symbol"),
        ("buy 0 ko", "above zero"),
        ("buy -3 ko", "above zero"),
        ("buy 99999999999 ko", "beyond any book"),
        ("/buy $0.10 KO", "too small"),
        ("buy 10 ko stop 120", "must be below the price"),
        ("/buy 10 KO at 90 stop 95", "must be below your limit"),
        ("/buy 10 KO stop 100%", "zero or less"),
        ("/buy 10 KO target 99", "must be above"),
        ("/buy KO risk 200 no stop", "needs a stop"),
        ("/buy 100 7203.T", "foreign listing, priced in JPY"),
        ("sell 10 ko", "You hold no KO"),
        ("/stoploss KO 88", "You hold no KO"),
        pytest.param("buy 10 ko " + "x" * 16_000, "16,000 characters", id="too long"),
    ],
)
async def test_bad_input_gets_one_sentence_and_changes_nothing(world, message, complaint):
    card = await world.say(message)
    assert card.kind == "error"
    assert complaint in text(card)
    assert ". " not in text(card)
    assert await world.audit_kinds() == []


async def test_an_ambiguous_size_is_asked_about_and_then_blocked_with_the_largest_that_passes(world):
    assert labels(await world.say("buy 10k amd")) == ["$10,000", "10,000 shares"]
    (blocked,) = await world.press("10,000 shares")
    assert rules(blocked) == ["symbol", "sector", "borrowing"]
    assert blocked.data["violations"][0] == {"rule": "symbol", "limit": D("0.1"), "actual": D("16.08")}
    assert blocked.data["largest_quantity"] == 62
    (card,) = await world.press("Buy 62 AMD")
    assert figures(card)[0] == 62
    assert await world.audit_kinds() == ["blocked", "proposed"]


async def test_sector_counts_what_is_held_and_on_order(world):
    await world.do("buy 45 nvda")
    await world.do("buy 30 aapl")
    await world.do("buy 25 msft at 360")
    card = await world.say("buy 30 amd")
    assert rules(card) == ["sector"]
    assert "Technology would be 31.8% of the book; the sector limit is 30%" in text(card)
    assert card.data["largest_quantity"] == 18


async def test_index_funds_have_a_wider_cap_and_the_sweep_fund_only_needs_cash(world):
    assert (await world.say("buy 119 spy")).kind == "proposal"
    assert rules(await world.say("buy 120 spy")) == ["symbol"]
    assert (await world.say("buy 990 sgov")).kind == "proposal"
    assert rules(await world.say("buy 1000 sgov")) == ["borrowing"]


async def test_coins_are_one_sector(world):
    world.market.prices |= {"ETH-USD": 2000, "SOL-USD": 100, "XRP-USD": 2}
    for coin in ("btc", "eth", "sol"):
        await world.do(f"buy $9500 {coin}")
    assert rules(await world.say("buy $2000 xrp")) == ["sector"]


async def test_a_stale_price_blocks_and_an_outage_is_not_called_an_unknown_symbol(world):
    world.market.as_of["KO"] = MONDAY - timedelta(minutes=21)
    card = await world.say("buy 10 ko")
    assert (rules(card), card.data["largest_quantity"]) == (["stale_price"], None)
    await world.tick(to="2026-03-10T08:00")
    assert rules(await world.say("buy 10 ko")) == ["stale_price"]
    world.market.as_of["KO"] = at("2026-03-09T15:59:58")
    assert (await world.say("buy 10 ko")).kind == "proposal"
    world.market.down.add("KO")
    assert text(await world.say("buy 10 ko")) == "The test feed is not answering. No order was sent."


async def test_another_holding_without_a_price_counts_at_its_last_known_one(world):
    await world.do("buy 40 nvda")
    world.market.down.add("NVDA")
    card = await world.say("buy 10 aapl")
    assert "No fresh price for NVDA" in text(card)
    assert "Technology: 8% → 11%" in text(card)


async def test_the_days_loss_stops_entries_until_the_next_session_even_after_a_recovery_and_a_restart(world):
    await world.do("buy 110 spy no stop")
    (notice,) = await world.trade("SPY", 450)
    assert "down 5.5%" in text(notice)
    await world.trade("SPY", 500)
    await world.restart()
    assert rules(await world.say("buy 1 ko")) == ["daily_loss"]
    assert kinds(await world.do("sell 10 spy")) == ["fill"]
    await world.tick(to="2026-03-10T09:31")
    assert (await world.say("buy 1 ko")).kind == "proposal"


async def test_a_loss_that_was_realised_today_counts_too(world):
    await world.do("buy 110 spy stop 480")
    await world.tick(to="2026-03-10T09:30")
    world.market.trade("SPY", 450)
    await world.desk.jobs.all[0].work()
    await world.desk.books.executors[world.book.id].run()
    assert await world.held() == {}
    assert rules((await world.send(text="buy 1 ko"))[-1]) == ["daily_loss"]


async def test_the_critic_warns_on_a_typed_order(world):
    world.market.earnings_days |= {"KO": date(2026, 3, 16), "NVDA": None, "SPY": None, "AMD": date(2026, 3, 17)}
    assert "Earnings are in 7 days" in text(await world.say("buy 1 ko"))
    assert "earnings date is unknown" in text(await world.say("buy 1 nvda"))
    assert "⚠️" not in text(await world.say("buy 1 spy")) + text(await world.say("buy 1 amd"))


async def test_no_stop_is_remembered_while_the_position_lasts(world):
    await world.do("buy 10 ko no stop")
    assert "No stop, by your choice" in text(await world.say("positions"))
    assert (await world.say("buy 5 ko")).data["stop"] is None
    await world.do("/close KO")
    assert (await world.say("buy 5 ko")).data["stop"] == 96


@given(
    st.decimals("0.5", "5000", places=2),
    st.integers(1, 100_000),
    st.integers(0, 200),
    st.decimals(0, 200_000, places=2),
    st.sampled_from(["0", "0.01"]),
)
def test_the_largest_size_offered_passes_and_one_more_does_not(price, quantity, held, cash, commission):
    stock = DIRECTORY["KO"].instrument
    quote = Quote(price, price, MONDAY, "test")
    snapshot = Snapshot(
        now=MONDAY,
        book=Book(1, 1, "paper", True, None),
        halted=False,
        capabilities=Capabilities(frozenset(AssetKind), D(commission), timedelta(), True),
        balance=Balance(cash, D(0)),
        positions={"KO": Position(stock, D(held), price, price)} if held else {},
        stakes={},
        orders=(),
        placed_here=frozenset(),
        commitments=(),
        session_fills=(),
        quotes={"KO": quote},
        sessions={"KO": calendar.session_at("XNYS", MONDAY)},
        sectors={},
        dealings={"KO": Dealing(D("0.001"))},
    )

    def review(shares):
        return review_entry(TradePlan(Action.BUY, stock, D(shares), quote, price), snapshot)

    within = (held + quantity) * price <= snapshot.equity / 10 and quantity * price * (1 + D(commission)) <= cash
    assert (not review(quantity).violations) == within
    if largest := review(quantity).largest_quantity:
        assert not review(largest).violations
        assert review(largest + 1).violations
