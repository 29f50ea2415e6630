"""The calls that the desk uses, each refusing what Bybit refuses."""

import re
from datetime import timedelta
from functools import partial

from tests.standins.bybit import wire
from tests.standins.bybit.engine import CONTRACTS, D, Engine, Order, Position

DAY, WEEK = timedelta(days=1), timedelta(days=7)
_LISTING = "category symbol settleCoin limit cursor"
_NAMING = "orderId orderLinkId"
_ATTACHING = "tpslMode stopLoss slTriggerBy slOrderType takeProfit tpTriggerBy tpOrderType"
_TRIGGERING = "triggerPrice triggerDirection triggerBy closeOnTrigger"
_ORDERING = "category symbol side orderType qty price timeInForce positionIdx orderLinkId reduceOnly"
_NOT_TEXT = {"positionIdx": int, "triggerDirection": int, "reduceOnly": bool, "closeOnTrigger": bool}
# Each call's handler and parameters.
CALLS = {
    ("GET", "/v5/user/query-api"): ("_key", ""),
    ("GET", "/v5/account/info"): ("_account", ""),
    ("GET", "/v5/account/wallet-balance"): ("_wallet", "accountType coin"),
    ("GET", "/v5/market/instruments-info"): ("_contract", "category symbol"),
    ("GET", "/v5/market/risk-limit"): ("_tiers", "category symbol"),
    ("GET", "/v5/position/list"): ("_positions", _LISTING),
    ("GET", "/v5/order/realtime"): ("_realtime", f"{_LISTING} {_NAMING} openOnly"),
    ("GET", "/v5/order/history"): ("_history", f"{_LISTING} {_NAMING} startTime endTime"),
    ("POST", "/v5/position/set-leverage"): ("_set_leverage", "category symbol buyLeverage sellLeverage"),
    ("POST", "/v5/order/create"): ("_create", f"{_ORDERING} {_TRIGGERING} {_ATTACHING}"),
    ("POST", "/v5/order/cancel"): ("_cancel", f"category symbol {_NAMING}"),
    ("POST", "/v5/order/amend"): ("_amend", f"category symbol {_NAMING} price triggerPrice stopLoss takeProfit"),
}


class No(Exception):
    def __init__(self, code, message):
        self.code, self.message = code, message


class Malformed(No):
    """A request that no state of the market or the account would excuse. It fails the test."""

    def __init__(self, message):
        super().__init__(10001, message)


def require(condition, message):
    if not condition:
        raise Malformed(message)


class Venue(Engine):
    def __init__(self, clock, prices):
        super().__init__(clock, prices)
        self.user_id, self.read_only, self.margin_mode, self.hedged = 4200001, False, "ISOLATED_MARGIN", set()
        self.permissions = ["Order", "Position"]
        # How long a new order stays out of every list, and an ended one out of the history.
        self.listing_lag, self.history_lag = timedelta(0), timedelta(seconds=2)
        # The documentation does not say which of an order's times the history's dates apply to.
        self.history_by = "created"
        self._forgotten = set()

    def restart(self):
        """Bybit's servers lose their list of the orders that ended lately."""
        self.catch_up()
        self._forgotten = {each.id for each in self.orders if not each.is_open}

    def by_hand(self, symbol, side, quantity, price=None, **more):
        """An order from Bybit's own app, which has no client id."""
        self.catch_up()
        return self.place(Order(symbol, 1 if side == "Buy" else -1, D(quantity), self.clock.now(), price, **more))

    def call(self, method, path, given):
        require((method, path) in CALLS, "there is no such call")
        handler, names = CALLS[method, path]
        require(set(given) <= set(names.split()), f"unknown parameters: {set(given) - set(names.split())}")
        require("category" not in names or given.get("category") == "linear", "category must be linear")
        if method == "POST":
            require(all(type(value) is _NOT_TEXT.get(name, str) for name, value in given.items()), "a wrong type")
            if self.read_only:
                raise No(10005, "Permission denied for this key")
        if "symbol" in given and given["symbol"] not in CONTRACTS:
            raise No(10001, "params error: symbol invalid")
        self.catch_up()
        return getattr(self, handler)(given)

    def _key(self, _):
        permissions = {"ContractTrade": self.permissions, "Wallet": []}
        return {"userID": self.user_id, "readOnly": int(self.read_only), "uta": 1, "permissions": permissions}

    def _account(self, _):
        return {"marginMode": self.margin_mode, "unifiedMarginStatus": 5}

    def _wallet(self, query):
        require(query.get("accountType") == "UNIFIED", "accountType must be UNIFIED")
        return {"list": [wire.wallet_json(self)]}

    def _contract(self, query):
        return {"list": [wire.contract_json(query["symbol"])], "nextPageCursor": ""}

    def _tiers(self, query):
        return {"list": wire.tiers_json(query["symbol"]), "nextPageCursor": ""}

    def _positions(self, query):
        require("symbol" in query or "settleCoin" in query, "symbol or settleCoin is needed")
        if (symbol := query.get("symbol")) in self.hedged:
            return _page([wire.position_json(symbol, Position(), self.price(symbol), side) for side in (1, 2)], query)
        symbols = [symbol] if symbol else [name for name, each in self.positions.items() if each.size]
        return _page([wire.position_json(each, self.position(each), self.price(each)) for each in symbols], query, 200)

    def _realtime(self, query):
        require("symbol" in query or "settleCoin" in query, "symbol or settleCoin is needed")
        ended = [each for each in self.orders if not each.is_open and each.id not in self._forgotten][-500:]
        if "orderId" in query or "orderLinkId" in query:
            return self._listed(self.open_orders() + ended, query)
        return self._listed(ended if query.get("openOnly") == "1" else self.open_orders(), query)

    def _history(self, query):
        now, week = self.clock.now(), WEEK // timedelta(milliseconds=1)
        end = int(query.get("endTime") or (int(query["startTime"]) + week if "startTime" in query else wire.stamp(now)))
        start = int(query.get("startTime") or end - week)
        require(0 <= end - start <= week, "the dates must be within seven days of each other")
        kept = (
            each
            for each in self.orders
            if not each.is_open and self.history_lag <= now - each.updated and (each.filled or now - each.updated < DAY)
        )
        return self._listed(
            [each for each in kept if start <= wire.stamp(getattr(each, self.history_by)) <= end], query
        )

    def _listed(self, orders, query):
        shown = [each for each in reversed(orders) if self.clock.now() - each.created >= self.listing_lag]
        rows = [wire.order_json(each) for each in sorted(shown, key=lambda each: each.created, reverse=True)]
        name = next((each for each in ("orderId", "orderLinkId", "symbol") if each in query), None)
        return _page([row for row in rows if name is None or row[name] == query[name]], query)

    def _set_leverage(self, body):
        require(body["buyLeverage"] == body["sellLeverage"], "one-way mode has one leverage")
        position, leverage = self.position(body["symbol"]), D(body["buyLeverage"])
        require(1 <= leverage <= wire.MOST_LEVERAGE and not leverage % D("0.01"), "leverage invalid")
        if leverage == position.leverage:
            raise No(110043, "leverage not modified")
        position.leverage = leverage
        return {}

    def _create(self, body):
        symbol, link = body["symbol"], body.get("orderLinkId", "")
        require(re.fullmatch(r"[A-Za-z\d_-]{0,36}", link), "orderLinkId is too long, or has a wrong character")
        require(body["side"] in ("Buy", "Sell") and body["orderType"] in ("Limit", "Market"), "side or type invalid")
        require(("price" in body) == (body["orderType"] == "Limit"), "only a limit order has a price")
        require(("triggerPrice" in body) == (body.get("triggerDirection") in (1, 2)), "triggerDirection invalid")
        prices = partial(_price, symbol, body)
        order = Order(
            symbol,
            1 if body["side"] == "Buy" else -1,
            D(body["qty"]),
            self.clock.now(),
            prices("price"),
            prices("triggerPrice"),
            rises=body.get("triggerDirection") == 1,
            link=link,
            reduces=body.get("reduceOnly", False),
            stop_loss=prices("stopLoss"),
            take_profit=prices("takeProfit"),
            mode=body.get("tpslMode", ""),
            trigger_by=body.get("triggerBy") or body.get("slTriggerBy", ""),
        )
        require(order.quantity > 0 and not order.quantity % D(CONTRACTS[symbol][0]), "qty invalid")
        require(not (order.reduces and (order.stop_loss or order.take_profit)), "reduceOnly cannot have TP/SL")
        if (body.get("positionIdx", 0) == 0) == (symbol in self.hedged):
            raise No(10001, "position idx not match position mode")
        if link and any(each.link == link for each in self.orders):
            raise No(110072, "OrderLinkedID is duplicate")
        if order.trigger:
            order.kind, order.made_by = "Stop", "CreateByStopOrder"
            self._check_trigger(order, order.trigger)
            if sum(each.kind == "Stop" for each in self.open_orders(symbol)) >= 10:
                raise No(110009, "too many conditional orders")
        self._check_levels(order, order.stop_loss, order.take_profit)
        if order.reduces:
            if self.position(symbol).sign != -order.sign:
                raise No(110017, "current position is zero, cannot fix reduce-only order qty")
        elif order.quantity * (order.price or self.price(symbol)) < wire.LEAST_VALUE:
            raise No(110094, "Order does not meet minimum order value")
        elif self.cost_of(order) > self.wallet - self.position_margin - self.order_margin:
            raise No(110007, "ab not enough for new order")
        return _acknowledged(self.place(order))

    def _cancel(self, body):
        order = self._open_order(body)
        self.later(order, partial(self.cancel, order))
        return _acknowledged(order)

    def _amend(self, body):
        order = self._open_order(body)
        names = {"price": "price", "triggerPrice": "trigger", "stopLoss": "stop_loss", "takeProfit": "take_profit"}
        changes = {field: _price(order.symbol, body, name) for name, field in names.items() if name in body}
        require(all(getattr(order, field) for field in changes), "the order has no such price")
        if all(getattr(order, field) == price for field, price in changes.items()):
            raise No(10001, "The order remains unchanged")
        if "trigger" in changes:
            self._check_trigger(order, changes["trigger"])
        if order.filled and changes.keys() & {"stop_loss", "take_profit"}:
            raise No(110059, "cannot modify the TP/SL of a partially filled order")
        self._check_levels(order, changes.get("stop_loss"), changes.get("take_profit"))
        self.later(order, partial(vars(order).update, changes))
        return _acknowledged(order)

    def _open_order(self, body):
        name, wanted = ("id", body["orderId"]) if "orderId" in body else ("link", body["orderLinkId"])
        for order in self.open_orders(body["symbol"]):
            if getattr(order, name) == wanted:
                return order
        raise No(110001, "order not exists or too late")

    def _check_trigger(self, order, trigger):
        if (trigger - self.price(order.symbol)) * (1 if order.rises else -1) <= 0:
            raise No(110092 if order.rises else 110093, "the trigger price has been passed")

    def _check_levels(self, order, stop, target):
        """Against the price that the order would fill at."""
        base = self.price(order.symbol)
        base = min(base, order.price or base, key=lambda each: each * order.sign)
        if (stop and (base - stop) * order.sign <= 0) or (target and (target - base) * order.sign <= 0):
            raise No(10001, "TP/SL is on the wrong side of the base price")


def _price(symbol, body, name):
    if name not in body:
        return None
    require(re.fullmatch(r"\d+(\.\d+)?", body[name]), f"{name} is no plain figure")
    require(D(body[name]) > 0 and not D(body[name]) % D(CONTRACTS[symbol][1]), f"{name} is off the tick")
    return D(body[name])


def _acknowledged(order):
    return {"orderId": order.id, "orderLinkId": order.link}


def _page(rows, query, most=50):
    """The cursor comes encoded for an address, and is there on the last page too."""
    limit, cursor = int(query.get("limit", 20)), re.fullmatch(r"from=(\d+)&", query.get("cursor", "from=0&"))
    require(1 <= limit <= most and cursor, "limit or cursor invalid")
    start = int(cursor[1])
    page = rows[start : start + limit]
    return {"category": "linear", "list": page, "nextPageCursor": f"from%3D{start + limit}%26" if page else ""}
