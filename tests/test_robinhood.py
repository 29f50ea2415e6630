"""The desk on Robinhood, from the card to the stand-in and back."""

from datetime import timedelta
from functools import partial

import pytest

from bot.cards import LIVE
from storage import stakes
from tests.standins.robinhood import KEY, PRIVATE_KEY
from tests.standins.robinhood.server import error
from tests.world import D, kinds, labels, text

PLACING, LISTING = "POST trading/orders/[?]*", "GET trading/orders/*"


@pytest.fixture
def open_robinhood(open_at):
    return partial(open_at, "robinhood")


@pytest.fixture
async def world(open_robinhood):
    return await open_robinhood()


def sent(world):
    return [(each.side, each.type, each.terms["asset_quantity"], each.price, each.state) for each in world.venue.orders]


def posts(world):
    return sum(each.startswith("POST trading/orders/?") for each in world.server.requests)


async def cost(world, symbol="SOL-USD"):
    """As the broker gives it, which must be as the desk has stored it."""
    position = next(each for each in await world.broker.positions() if each.instrument.symbol == symbol)
    stake = await stakes.get(world.db.reader, world.book.id, symbol)
    assert (stake.quantity, stake.average_cost, stake.cost_known) == (
        position.quantity,
        position.average_cost,
        position.cost_known,
    )
    return position.quantity, position.average_cost, position.cost_known


async def test_a_purchase_takes_two_taps_and_its_card_says_who_holds_each_exit(world):
    card = await world.say("buy 10 solana")
    assert card.title.startswith(LIVE)
    assert "The desk watches the target 108.00 on 10, which works only while the desk is running" in text(card)
    (question,) = await world.press("Approve")
    assert (labels(question), sent(world)) == (["Reject", "Confirm"], [])
    assert "fill" in kinds(await world.press("Confirm"))
    assert sent(world) == [("buy", "limit", 10, D("100.5"), "filled"), ("sell", "stop_loss", 10, 96, "open")]
    assert "Only while the desk runs: target 108.00" in text(await world.say("/positions"))
    assert "robinhood-live (active)" in text(await world.say("/account"))


async def test_the_desk_sells_at_the_target_once_the_stop_has_made_way(world):
    await world.do("buy 10 solana")
    world.venue.cancel_lag = timedelta(seconds=5)
    await world.trade("SOL-USD", 109)
    assert len(world.venue.orders) == 2
    (fill,) = (each for each in await world.settle() if each.kind == "fill")
    assert (fill.data["price"], fill.data["realised"]) == (109, 90)
    assert sent(world)[1:] == [("sell", "stop_loss", 10, 96, "canceled"), ("sell", "market", 10, None, "filled")]
    assert await world.held() == {}


async def test_selling_half_leaves_a_stop_on_the_rest_at_the_same_cost(world):
    await world.do("buy 10 solana stop 90")
    await world.trade("SOL-USD", 104)
    await world.do("sell half solana")
    assert await world.open_orders() == [("SOL-USD", "sell", "stop", 5, 90)]
    assert await cost(world) == (5, 100, True)


async def test_a_stop_is_moved_by_replacing_it(world):
    await world.do("buy 10 solana stop 90")
    await world.do("/stoploss solana 95")
    assert sent(world)[1:] == [("sell", "stop_loss", 10, 90, "canceled"), ("sell", "stop_loss", 10, 95, "open")]


async def test_a_stop_is_renewed_before_it_lapses(world):
    await world.do("buy 10 solana stop 90")
    await world.tick(days=84)
    assert [state for *_, state in sent(world)] == ["filled", "canceled", "open"]


async def test_what_has_filled_of_an_entry_is_protected(world):
    world.venue.depth = D(4)
    await world.do("buy 10 solana stop 90")
    await world.settle()
    assert ("SOL-USD", "sell", "stop", 4, 90) in await world.open_orders()
    world.venue.depth = None
    await world.settle()
    assert sum(quantity for _, _, kind, quantity, _ in await world.open_orders() if kind == "stop") == 10


async def test_sizes_and_prices_fit_the_pairs_increments(world):
    await world.do("buy $500 of litecoin")
    await world.do("buy $50.10 of dogecoin stop 3%")
    assert [(quantity, price) for _, _, quantity, price, _ in sent(world)] == [
        (D("6.211"), D("80.50")),
        (D("6.211"), D("76.90")),
        (249, D("0.201")),
        (249, D("0.194")),
    ]


@pytest.mark.parametrize(
    ("words", "why"),
    [
        ("buy $4 of ethereum", "worth $5.00 or more"),
        ("buy 10 cardano", "Robinhood does not trade ADA-USD."),
        ("buy 10 ko", "cannot trade KO"),
        ("short 1 solana", "cannot sell SOL-USD short"),
    ],
)
async def test_what_robinhood_would_refuse_gets_no_card(world, words, why):
    card = await world.say(words)
    assert (card.kind, why in text(card), posts(world)) == ("error", True, 0), text(card)


async def test_a_pair_closed_to_purchases_can_still_be_sold(world):
    await world.do("buy 10 solana")
    world.venue.pairs["SOL-USD"]["status"] = "sellonly"
    await world.tick(hours=2)
    assert "no purchases of SOL-USD" in text(await world.say("buy 1 solana"))
    await world.do("/close solana")
    assert await world.held() == {}


async def test_an_open_purchase_takes_nothing_from_equity_and_the_fee_is_the_accounts_own(world):
    await world.do("buy 10 solana at 90")
    balance = await world.broker.balance()
    assert (balance.cash, balance.coin_buying_power) == (100_000, 99_100)
    assert world.broker.capabilities.commission_rate == D("0.005")


async def test_a_refusal_is_told_in_robinhoods_words_without_the_key(world):
    world.server.trouble(PLACING, error(403, f"{KEY} may not trade."))
    cards = await world.do("buy 10 solana") + await world.settle()
    assert "may not trade. Check the API key's permissions" in text(cards[-1])
    assert (posts(world), sent(world)) == (1, [])
    stored = world.path.read_bytes() + world.path.with_name(f"{world.path.name}-wal").read_bytes()
    assert [each for each in (KEY, PRIVATE_KEY) if each.encode() in stored or each in text(cards[-1])] == []


@pytest.mark.parametrize("hidden_seconds", [0, 15])
@pytest.mark.parametrize("fault", ["504 after", "drop", "hang", "504 before"])
async def test_a_lost_reply_makes_one_order_even_if_robinhood_would_take_its_id_twice(
    world, fault, hidden_seconds, monkeypatch
):
    if fault == "hang":
        monkeypatch.setattr("brokers.robinhood.client.TIMEOUT_SECONDS", 2)
    world.venue.on_repeat, world.venue.listing_lag = "accept", timedelta(seconds=hidden_seconds)
    world.server.trouble(PLACING, fault)
    await world.do("buy 10 solana stop 90")
    for _ in range(3):
        await world.settle()
    assert sent(world) == [("buy", "limit", 10, D("100.5"), "filled"), ("sell", "stop_loss", 10, 90, "open")]
    assert await cost(world) == (10, 100, True)


@pytest.mark.parametrize("on_repeat", ["refuse", "echo"])
async def test_an_order_that_shows_very_late_is_found_whatever_its_repeat_gets(world, on_repeat):
    world.venue.on_repeat, world.venue.listing_lag = on_repeat, timedelta(seconds=30)
    world.server.trouble(PLACING, "504 after")
    await world.do("buy 10 solana at 90 no stop")
    await world.settle()
    assert (posts(world), len(world.venue.orders)) == (2, 1)
    assert await world.count("orders", "status = 'working'") == 1


@pytest.mark.parametrize("failing", [LISTING, "GET trading/orders/*cursor=*"])
async def test_a_look_up_that_fails_on_any_page_is_not_absence(world, failing):
    world.venue.on_repeat, world.venue.listing_lag = "accept", timedelta(seconds=1)
    world.server.trouble(PLACING, "drop")
    assert "Not confirmed yet" in (await world.do("buy 10 solana at 90 no stop"))[0].title
    for _ in range(4):
        world.venue.outside("ETH-USD", "buy", "limit", asset_quantity=1, limit_price=1000)
    world.server.down.add(failing)
    for _ in range(4):
        await world.tick(minutes=10 if failing == LISTING else 1)
    assert (posts(world), await world.count("orders", "status = 'recorded'")) == (1, 1)
    world.server.down.clear()
    await world.settle()
    assert (posts(world), await world.count("orders", "status = 'working'")) == (1, 5)


async def test_a_restart_does_not_resend_an_order_that_has_yet_to_show(world):
    world.venue.on_repeat, world.venue.listing_lag = "accept", timedelta(seconds=15)
    world.server.trouble(PLACING, "drop")
    await world.do("buy 10 solana at 90")
    await world.tick(seconds=2)
    await world.restart()
    await world.settle()
    assert (posts(world), await world.count("orders", "status = 'working'")) == (1, 1)


async def test_a_restart_keeps_the_cost_and_the_watched_target(world):
    await world.do("buy 10 solana stop 90 target 130")
    await world.trade("SOL-USD", 110)
    await world.do("buy 10 solana stop 90 target 130")
    await world.restart()
    assert await cost(world) == (20, 105, True)
    await world.trade("SOL-USD", 131)
    await world.settle()
    assert (await world.held(), await world.open_orders()) == ({}, [])


@pytest.mark.parametrize("days", [1, 200])
async def test_a_stop_that_filled_while_the_desk_was_down_is_told(world, days):
    await world.do("buy 10 solana stop 90")
    await world.stop()
    world.market.trade("SOL-USD", 89)
    world.venue.work()
    world.clock.move_to(world.clock.now() + timedelta(days=days))
    (fill,) = (each for each in await world.start() if each.kind == "fill")
    assert (fill.data["price"], fill.data["realised"], await world.held()) == (89, -110, {})


async def test_a_lost_reply_to_a_cancel_still_ends_in_one_sale(world):
    await world.do("buy 10 solana stop 90")
    world.server.trouble("POST */cancel/", "drop")
    await world.do("/close solana")
    await world.settle()
    assert sent(world)[1:] == [("sell", "stop_loss", 10, 90, "canceled"), ("sell", "market", 10, None, "filled")]


async def test_a_sale_goes_out_while_robinhoods_prices_and_pairs_are_down(world):
    await world.do("buy 10 solana")
    world.venue.coins["ETH-USD"] = D(1)
    world.server.down |= {"GET marketdata/*", "GET trading/trading_pairs/*"}
    await world.tick(hours=2)
    await world.do("/close solana")
    assert world.venue.coins["SOL-USD"] == 0


def traded(world, *trades):
    """Each some days ago, a side, a quantity and a price."""
    for days, side, quantity, price in trades:
        world.market.prices["SOL-USD"] = price
        world.venue.outside("SOL-USD", side, ago=timedelta(days=days), asset_quantity=quantity)
    world.market.prices["SOL-USD"] = 100


async def test_the_cost_of_older_coins_comes_from_the_orders_since_there_were_none(open_robinhood):
    trades = [(500, "buy", 7, 10), (450, "sell", 7, 20), (400, "buy", 10, 40), (300, "sell", 5, 90), (9, "buy", 5, 60)]
    world = await open_robinhood(lambda world: traded(world, *trades))
    assert await cost(world) == (10, 50, True)


@pytest.mark.parametrize("transferred", [3, -3])
async def test_coins_that_orders_do_not_explain_have_no_known_cost(open_robinhood, transferred):
    def before(world):
        traded(world, (30, "buy", 10, 40))
        world.venue.coins["SOL-USD"] += transferred

    world = await open_robinhood(before)
    await world.trade("SOL-USD", 120)
    await world.restart()
    assert await cost(world) == (10 + transferred, 100, False)


async def test_coins_transferred_into_a_position_make_its_cost_unknown(world):
    await world.do("buy 10 solana stop 90")
    await world.trade("SOL-USD", 120)
    world.venue.coins["SOL-USD"] += 10
    await world.tick(minutes=1)
    await world.settle()
    assert await cost(world) == (20, 110, False)


async def test_a_history_that_cannot_be_read_is_waited_for(open_robinhood):
    world = await open_robinhood()
    traded(world, (300, "buy", 10, 40))
    world.server.down.add("GET trading/orders/*symbol=*")
    await world.settle()
    assert await world.count("stakes") == 0
    world.server.down.clear()
    await world.settle()
    assert await cost(world) == (10, 40, True)


async def test_dust_and_coins_that_the_api_does_not_price_hold_nothing_up(open_robinhood):
    def before(world):
        world.venue.pairs["ETH-USD"]["is_api_tradable"] = False
        world.venue.coins |= {"GONE-USD": D(5), "ETH-USD": D(1), "DOGE-USD": D("0.4"), "SOL-USD": D("2.0000071")}

    world = await open_robinhood(before)
    assert await world.held() == {"SOL-USD": 2}
    await world.do("/close solana")
    await world.settle()
    assert await world.held() == {}


async def test_orders_from_the_app_are_followed_and_left_alone(world):
    world.venue.outside("SOL-USD", "buy", "limit", quote_amount=900, limit_price=90)
    world.venue.outside("ETH-USD", "buy", "limit", asset_quantity=1, limit_price=1000)
    await world.settle()
    assert await world.open_orders() == [("ETH-USD", "buy", "limit", 1, 1000), ("SOL-USD", "buy", "limit", 10, 90)]
    await world.say("/halt")
    assert "fill" in kinds(await world.trade("SOL-USD", 90))
    assert (await cost(world), [each for each in world.server.requests if "POST" in each]) == ((10, 90, True), [])


async def test_a_book_refuses_the_keys_of_another_account(world):
    world.venue.account["account_number"] = "999"
    world.server.requests.clear()
    assert [each.title for each in await world.restart()] == [f"{LIVE} · Keys refused, and nothing was sent"]
    assert "another Robinhood account" in text(await world.say("buy 1 solana"))
    assert set(world.server.requests) == {"GET trading/accounts/"}


async def test_watching_positions_stays_well_inside_the_rate_limit(world):
    for words in ("buy 10 solana", "buy 1 ethereum", "buy $500 of bitcoin"):
        await world.do(words)
    world.server.page_size = 100
    world.server.requests.clear()
    for _ in range(6):
        await world.tick(seconds=10)
    assert len(world.server.requests) < 70


async def test_an_order_over_the_pairs_maximum_gets_no_card_and_the_maximum_is_offered(open_robinhood):
    world = await open_robinhood(before=lambda world: world.venue.pairs["SOL-USD"].update(max_order_size="10"))
    refusal = await world.say("buy 11 solana stop 90")
    assert (refusal.kind, labels(refusal)) == ("error", ["Buy 10 SOL-USD instead"])
    (card,) = await world.press("Buy 10")
    assert (card.data["quantity"], card.data["stop"]) == (10, 90)
    for words in ("buy 10 solana no stop", "buy 5 solana"):
        await world.do(words)
    assert labels(await world.say("sell all my solana")) == ["Sell 10 SOL-USD instead"]
    assert (await world.press("Sell 10"))[0].data["quantity"] == 10


async def test_the_stop_that_follows_a_fill_is_told_as_the_usual_thing(world):
    *_, placed = await world.do("buy 10 solana")
    assert placed.title == f"{LIVE} · Stop in place: 96.00 on 10 SOL-USD"
    assert "takes a stop only once the entry has filled" in text(placed)
    assert "no exit" not in text(placed)
