"""The stand-in is what the Alpaca adapter is judged by, so its own strictness is pinned here."""

from datetime import datetime, timedelta
from decimal import Decimal

import aiohttp
import pytest

from core.clock import NEW_YORK, ManualClock
from tests.shared import needs_recordings
from tests.standins.alpaca import KEY, SECRET, AlpacaServer, Venue

MONDAY = datetime(2026, 8, 17, 10, tzinfo=NEW_YORK)
BUY = {"symbol": "KO", "side": "buy", "qty": "10", "type": "market", "time_in_force": "gtc"}
SELL = BUY | {"side": "sell"}
STOP = SELL | {"type": "stop", "stop_price": "70"}
EXITS = {"take_profit": {"limit_price": "90"}, "stop_loss": {"stop_price": "70"}}
BRACKET = BUY | EXITS | {"order_class": "bracket"}
OCO = SELL | EXITS | {"order_class": "oco", "type": "limit"}
COIN = BUY | {"symbol": "BTC/USD", "qty": "0.1"}
LOW, HIGH = "KO260918C00080000", "KO260918C00085000"
CALL = {"symbol": LOW, "side": "buy", "qty": "1", "type": "limit", "limit_price": "3.1", "time_in_force": "day"}


def legs(*sides, ratio="1"):
    """The lower strike's first."""
    return [
        {"symbol": symbol, "side": each.partition("_")[0], "position_intent": each, "ratio_qty": ratio}
        for symbol, each in zip((LOW, HIGH), sides, strict=False)
    ]


SPREAD = {"order_class": "mleg", "qty": "1", "type": "limit", "limit_price": "2.1", "time_in_force": "day"}
OPENING = SPREAD | {"legs": legs("buy_to_open", "sell_to_open")}
CLOSING = SPREAD | {"legs": legs("sell_to_close", "buy_to_close"), "limit_price": "-1.9"}


@pytest.fixture
def venue():
    venue = Venue(ManualClock(MONDAY), {"KO": 80, "BRK-B": 500, "BTC-USD": 60_000})
    venue.strikes, venue.option_quotes = {"KO": (80, 85)}, {LOW: ("3", "3.1"), HIGH: ("1", "1.1")}
    return venue


def place(venue, body):
    status, order = venue.call("POST", "/v2/orders", body)
    assert status == 200, order
    venue.step()
    return order


def get(venue, path="/v2/orders", **query):
    return venue.call("GET", path, query)[1]


def later(venue, prices=(), **span):
    venue.clock.move_to(venue.clock.now() + timedelta(**span))
    venue.prices.update(prices)
    venue.step()


@pytest.mark.parametrize(
    ("before", "body", "status", "message"),
    [
        ([BUY | {"client_order_id": "a"}], BUY | {"client_order_id": "a"}, 422, "must be unique"),
        ([BUY, STOP], SELL, 403, "insufficient qty available for order (requested: 10, available: 0)"),
        ([BRACKET], OCO, 403, "insufficient qty"),
        ([BUY, STOP], BUY, 403, "wash trade"),
        ([BRACKET], BUY | {"type": "limit", "limit_price": "79"}, 403, "wash trade"),
        ([], OCO, 422, "must be exit orders"),
        ([], SELL | {"position_intent": "sell_to_close"}, 422, "inferred: sell_to_open"),
        ([BUY], STOP | {"stop_price": "80"}, 422, "less than current price"),
        ([], BRACKET | {"type": "limit", "limit_price": "70"}, 422, "<= base_price - 0.01"),
        ([], BRACKET | {"side": "sell"}, 422, "take_profit.limit_price must be <="),
        ([], BUY | {"type": "limit", "limit_price": "79.123"}, 422, "sub-penny"),
        ([], BUY | {"qty": "1.5"}, 422, "must be DAY orders"),
        ([], BRACKET | {"qty": "1.5", "time_in_force": "day"}, 422, "must be simple orders"),
        ([], SELL | {"qty": "1.5", "time_in_force": "day"}, 422, "cannot be sold short"),
        ([], BUY | {"qty": "2501"}, 403, "insufficient buying power"),
        ([], BUY | {"symbol": "BRK-B"}, 422, "not found"),
        ([], COIN | {"qty": "2"}, 403, "insufficient balance for USD"),
        ([], COIN | {"qty": "0.0001"}, 403, "minimal amount of order 10"),
        ([], COIN | {"type": "limit", "limit_price": "59000.5"}, 422, "multiple of 1"),
        ([], COIN | EXITS | {"order_class": "bracket"}, 422, "advanced order_class: otoco"),
        ([COIN], COIN | {"side": "sell"}, 403, "available: 0.09975"),
    ],
)
def test_refusals(venue, before, body, status, message):
    for each in before:
        place(venue, each)
    answer = venue.call("POST", "/v2/orders", body)
    assert answer[0] == status
    assert message in answer[1]["message"]
    assert (venue.refusals, venue.accepted) == ([answer[1]["message"]], before)


def test_a_filled_bracket_hides_its_stop_which_still_protects(venue):
    assert place(venue, BRACKET)["status"] == "pending_new"
    assert [each["type"] for each in get(venue, nested="true")] == ["limit"]
    assert [leg["status"] for leg in get(venue, status="all", nested="true")[0]["legs"]] == ["new", "held"]
    later(venue, {"KO": 65})
    assert (venue.held("KO"), venue.cash, venue.working()) == (0, 99_850, [])


def test_a_partly_filled_entry_has_no_stop_and_a_partly_filled_target_shrinks_it(venue):
    venue.fill_cap = 4
    place(venue, BRACKET)
    later(venue, {"KO": 65})
    assert venue.held("KO") == 4
    venue.fill_cap = None
    later(venue, {"KO": 80})
    venue.fill_cap = 3
    later(venue, {"KO": 91})
    assert venue.working() == [("KO", "sell", "limit", 7, 90), ("KO", "sell", "stop", 7, 70)]


@pytest.mark.parametrize(("lasts", "hours"), [("day", 5), ("gtc", 90 * 24 + 7)])
def test_exits_end_with_their_time_in_force(venue, lasts, hours):
    place(venue, BRACKET | {"time_in_force": lasts})
    later(venue, hours=hours)
    assert len(venue.working()) == 2
    later(venue, hours=1)
    assert (venue.held("KO"), venue.working()) == (10, [])


def test_a_slow_cancel_keeps_the_shares_and_can_lose_to_a_fill(venue):
    venue.cancel_delay = timedelta(seconds=5)
    place(venue, BUY)
    path = f"/v2/orders/{place(venue, STOP)['id']}"
    assert venue.call("DELETE", path) == (204, None)
    assert venue.call("POST", "/v2/orders", SELL)[0] == 403
    later(venue, {"KO": 69}, seconds=4)
    assert get(venue, path)["status"] == "filled"


def test_a_leg_replaced_after_the_close_sticks_until_morning(venue):
    parent = place(venue, BRACKET)
    old = parent["legs"][1]["id"]
    later(venue, hours=7)
    new = venue.call("PATCH", f"/v2/orders/{old}", {"stop_price": "75", "client_order_id": "b"})[1]
    assert (new["replaces"], new["client_order_id"]) == (old, "b")
    assert venue.call("DELETE", f"/v2/orders/{old}")[0] == 422
    later(venue, hours=11)
    legs = get(venue, f"/v2/orders/{parent['id']}", nested="true")["legs"]
    assert [(leg["status"], leg["replaced_by"]) for leg in legs[1:]] == [("replaced", new["id"]), ("held", None)]


def test_a_replacement_is_rejected_when_the_old_order_fills_first(venue):
    venue.replace_delay = timedelta(seconds=5)
    place(venue, BUY)
    new = venue.call("PATCH", f"/v2/orders/{place(venue, STOP)['id']}", {"stop_price": "75"})[1]
    later(venue, {"KO": 60})
    assert (get(venue, f"/v2/orders/{new['id']}")["status"], venue.held("KO")) == ("rejected", 0)


def test_lags_hide_an_order_and_its_fill(venue):
    venue.lookup_lag = venue.position_lag = timedelta(seconds=5)
    path = f"/v2/orders/{place(venue, BUY)['id']}"
    assert (venue.call("GET", path)[0], get(venue, "/v2/positions"), venue.held("KO")) == (404, [], 10)
    assert venue.call("POST", "/v2/orders", OCO)[0] == 422
    later(venue, seconds=5)
    assert get(venue, path)["status"] == "filled"
    place(venue, OCO)


def test_paging_by_id_or_by_time_reaches_every_order(venue):
    ids = [place(venue, BUY | {"qty": "1"})["id"] for _ in range(60)][::-1]
    first = get(venue, status="all")
    for cursor in ({"before_order_id": first[-1]["id"]}, {"until": first[-1]["submitted_at"]}):
        assert [each["id"] for each in get(venue, status="all", **cursor)] == ids[50:]


@pytest.mark.parametrize(
    ("ratio", "applied", "held", "left"),
    [(2, True, 20, [("KO", "sell", "stop", 20, 35)]), (Decimal("0.5"), True, 5, []), (2, False, 10, [])],
)
def test_splits(venue, ratio, applied, held, left):
    place(venue, BUY)
    place(venue, STOP)
    venue.split("KO", ratio, applied)
    assert (venue.held("KO"), venue.working()) == (held, left)


@pytest.mark.parametrize(
    ("before", "body", "message"),
    [
        ([OPENING], CLOSING | {"limit_price": "1.9"}, "wrong sign"),
        ([], OPENING | {"limit_price": "-2.1"}, "wrong sign"),
        ([], OPENING | {"limit_price": "2.105"}, "2 decimal places"),
        ([], OPENING | {"qty": "1.5"}, "whole number"),
        ([], OPENING | {"qty": "500"}, "insufficient options buying power"),
        ([], OPENING | {"time_in_force": "gtc"}, "time_in_force"),
        ([], OPENING | {"type": "stop"}, "order type"),
        ([], OPENING | {"symbol": LOW}, "not allowed for mleg"),
        ([], OPENING | {"legs": legs("buy_to_open")}, "2 to 4"),
        ([], OPENING | {"legs": legs("buy_to_open", "sell_to_open", ratio="2")}, "relatively prime"),
        ([], OPENING | {"legs": legs("sell_to_open", "sell_to_open"), "limit_price": "-4"}, "uncovered"),
        ([], CLOSING, "intent mismatch"),
        ([OPENING], CLOSING | {"qty": "2"}, "insufficient qty"),
        ([OPENING, CLOSING | {"limit_price": "-3"}], CLOSING, "insufficient qty"),
        ([OPENING], CALL | {"side": "sell"}, "uncovered"),
        ([], CALL | {"side": "sell"}, "uncovered"),
        ([], CALL | {"qty": "0.5"}, "whole number"),
        ([], CALL | {"limit_price": "3.05"}, "multiple of 0.10"),
        ([], CALL | {"time_in_force": "gtc"}, "time_in_force"),
        ([], CALL | EXITS | {"order_class": "bracket"}, "must be simple"),
        ([], CALL | {"symbol": "KO260918C00081000"}, "not found"),
        ([], CALL | {"symbol": "KO260917C00080000"}, "not found"),
        ([], CALL | {"symbol": "KO260814C00080000"}, "not tradable"),
    ],
)
def test_refusals_of_options(venue, before, body, message):
    for each in before:
        place(venue, each)
    status, answer = venue.call("POST", "/v2/orders", body)
    assert (status in (403, 422), message in answer["message"]) == (True, True), answer


@pytest.mark.parametrize(("level", "statuses"), [(1, [403, 403]), (2, [200, 403]), (3, [200, 200])])
def test_each_options_level_allows_its_own(venue, level, statuses):
    venue.account["options_trading_level"] = level
    assert [venue.call("POST", "/v2/orders", body)[0] for body in (CALL, OPENING)] == statuses


def test_a_spreads_legs_fill_together_and_are_held_apart(venue):
    path = f"/v2/orders/{place(venue, OPENING | {'limit_price': '2'})['id']}"
    assert get(venue, "/v2/positions") == []
    venue.option_quotes[HIGH] = ("1.2", "1.3")
    order = get(venue, path, nested="true")
    assert [each["filled_avg_price"] for each in (order, *order["legs"])] == ["1.9", "3.1", "1.2"]
    assert [(each["qty"], each["cost_basis"]) for each in get(venue, "/v2/positions")] == [("1", "310"), ("-1", "-120")]
    path = f"/v2/orders/{place(venue, CLOSING | {'limit_price': '-1.7'})['id']}"
    assert (get(venue, path)["filled_avg_price"], venue.cash) == ("-1.7", 99_980)


def test_the_list_of_contracts_stops_at_the_weekend_unless_told(venue):
    listed = get(venue, "/v2/options/contracts", underlying_symbols="KO")["option_contracts"]
    assert {each["expiration_date"] for each in listed} == {"2026-08-21"}


@needs_recordings
async def test_the_contract_passes_good_traffic_and_catches_bad(venue):
    keys = {"APCA-API-KEY-ID": KEY, "APCA-API-SECRET-KEY": SECRET}
    async with AlpacaServer(venue).serving() as server, aiohttp.ClientSession(server.url, headers=keys) as http:
        for body in (BRACKET, COIN, SELL | {"symbol": "BRK.B"}):
            assert (await http.post("/v2/orders", json=body)).status == 200
        for path in ("account", "positions", "assets/BTC%2FUSD", "assets/KO", "orders?status=all&nested=true"):
            assert (await http.get(f"/v2/{path}")).status == 200
        assert server.violations == []

        await http.post("/v2/orders", json=BUY | {"qty": 10, "stop_loss": {"stop": "70"}})
        await http.get("/v2/orders?state=all&direction=up")
        venue.account["cash"] = 5
        await http.get("/v2/account")
    for fault in ("qty: 10 is not", "field stop_loss.stop", "parameter state", "direction: ", "cash: 5 is not"):
        assert any(fault in each for each in server.violations), fault
