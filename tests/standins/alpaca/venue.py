"""Alpaca's trading API, in memory."""

from copy import deepcopy
from datetime import timedelta
from decimal import Decimal
from urllib.parse import unquote

from tests.standins.alpaca import rules
from tests.standins.alpaca.contracts import Contracts
from tests.standins.alpaca.ledger import Ledger
from tests.standins.alpaca.lifecycle import Lifecycle
from tests.standins.alpaca.orders import FINAL
from tests.standins.alpaca.portfolio import Portfolio
from tests.standins.alpaca.wire import Refusal, desk_symbol, invalid, is_coin, nanoseconds_of, not_found, spelled

_PAGE, _LARGEST_PAGE = 50, 500


class Venue(Contracts, Ledger, Lifecycle, Portfolio):
    """Prices are looked at only at the start of a call and on `step`."""

    def __init__(self, clock, prices, cash=100_000):
        self.clock, self.prices = clock, prices
        self.cash = self._first_cash = Decimal(str(cash))

        # The most that one order may fill in all.
        self.fill_cap = None
        # How long an order stays in pending_cancel or pending_replace, where it can still fill.
        self.cancel_delay = self.replace_delay = timedelta(0)
        # Whether an exit outlives its filled partner by `cancel_delay`, so that both can fill.
        self.fast_market = False
        # Raising a lag hides nothing that was already visible; lowering it takes effect at once.
        self.lookup_lag = self.position_lag = timedelta(0)
        self.account, self.assets = {}, {}
        self.extra_positions, self.extra_orders = [], []
        # Called with the `data` of each trade update.
        self.on_event = None

        # Every `Order`, legs included, oldest first.
        self.orders, self.by_id, self.by_client_id = [], {}, {}
        self.accepted, self.refusals, self.splits = [], [], []
        self._live, self._holdings, self._executions = [], {}, 0
        self.open_portfolio()
        self.open_contracts()

    def call(self, method, path, data=None):
        self.note_closes()
        self.step()
        try:
            answer = self._answer(method, path, data or {})
        except Refusal as refusal:
            if method in ("POST", "PATCH"):
                self.refusals.append(str(refusal))
            return refusal.status, refusal.body
        return 204 if answer is None else 200, answer

    def outside(self, **body):
        """As from Alpaca's app: a market order unless told, in either spelling. Raises `Refusal`."""
        self.step()
        if "legs" in body:
            return self._submit({"type": "market", "time_in_force": "day", "order_class": "mleg"} | body)
        symbol = desk_symbol(body["symbol"], self.prices) or body["symbol"]
        usual = {"type": "market", "time_in_force": "gtc" if is_coin(symbol) else "day"}
        return self._submit(usual | body | {"symbol": spelled(symbol)})

    def transfer_out(self, symbol):
        """The position goes with no order, and its orders stay."""
        self._hold(symbol, Decimal(0), Decimal(0), timedelta(0))

    def transfer_in(self, symbol, quantity, cost):
        """With no order. `quantity` is negative for a short position."""
        self._hold(symbol, self.held(symbol) + quantity, Decimal(cost), timedelta(0))

    def working(self, symbol=None):
        rows = [
            (each.symbol, each.side, each.type, each.unfilled, each.stop_price or each.limit_price)
            for each in self._live
            if symbol in (None, each.symbol)
        ]
        return sorted(rows, key=lambda row: (*row[:4], row[4] or 0))

    def _answer(self, method, path, data):
        match method, *path.split("/")[1:]:
            case "GET", "v2", "account":
                return self.account_json()
            case "GET", "v2", "account", "portfolio", "history":
                return self.portfolio_json(data)
            case "GET", "v2", "account", "activities":
                return self.activities_json(data)
            case "GET", "v2", "options", "contracts":
                return self.contracts_json(data)
            case "GET", "v2", "options", "contracts", symbol:
                return self.contract_json(symbol)
            case "GET", "v2", "positions":
                return self.positions_json()
            case "GET", "v2", "assets", name, *beyond:
                if beyond or (symbol := desk_symbol(unquote(name), self.prices)) is None:
                    raise not_found(f"asset not found for {unquote(name)}")
                return self.asset_json(symbol)
            case "GET", "v2", "orders":
                return self._list(data)
            case "POST", "v2", "orders":
                answer = self._submit(data)
                self.accepted.append(deepcopy(data))
                return answer
            case "GET", "v2", "orders:by_client_order_id":
                return self._find(self.by_client_id, data.get("client_order_id"), lagging=True).json()
            case "GET", "v2", "orders", order_id:
                if extra := next((each for each in self.extra_orders if each.get("id") == order_id), None):
                    return extra
                order = self._find(self.by_id, order_id, lagging=True)
                return order.json(filter(self._is_visible, order.legs) if _is_nested(data) else ())
            case "PATCH", "v2", "orders", order_id:
                old = self._find(self.by_id, order_id)
                self._replace(old, new := rules.replacement(self, old, data))
                return new.json()
            case "DELETE", "v2", "orders", order_id:
                return self._cancel(self._find(self.by_id, order_id))
        # A 404 would pass for "no such order".
        raise AssertionError(f"the stand-in does not serve {method} {path}")

    def _submit(self, body):
        self._accept(order := rules.new_order(self, body))
        return order.json(order.legs)

    def _find(self, index, key, lagging=False):
        if key not in index or (lagging and not self._is_visible(index[key])):
            raise not_found(f"order not found for {key}")
        return index[key]

    def _is_visible(self, order):
        return not self.lookup_lag or order.created_at + min(order.hidden_for, self.lookup_lag) <= self.clock.now()

    def _list(self, query):
        status, nested = query.get("status", "open"), _is_nested(query)
        if status not in ("open", "closed", "all"):
            raise invalid("invalid status")
        names = query["symbols"].split(",") if query.get("symbols") else None

        def wanted(state, side, *spellings):
            in_status = {"open": state not in FINAL and state != "held", "closed": state in FINAL, "all": True}[status]
            return in_status and query.get("side", side) == side and (not names or any(s in names for s in spellings))

        def at_top_level(order):
            # The live leg of a filled entry has no open parent to be listed under.
            return not nested or order.parent is None or (status == "open" and order.parent.is_final)

        def legs_of(order):
            shows_held = status != "open" or order.order_class == "oco"
            return [
                leg for leg in order.legs if nested and self._is_visible(leg) and (shows_held or leg.status != "held")
            ]

        cursor = query.get("before_order_id") or query.get("after_order_id")
        if cursor and any(each.get("id") == cursor for each in self.extra_orders):
            return []
        found = [
            each
            for each in self._within(self._live if status == "open" else self.orders, query)
            if wanted(each.status, each.side, spelled(each.symbol), spelled(each.symbol, ""))
            and at_top_level(each)
            and self._is_visible(each)
        ]
        limit = min(int(query.get("limit", _PAGE)), _LARGEST_PAGE)
        page = (found if query.get("direction") == "asc" else found[::-1])[:limit]
        extras = [e for e in self.extra_orders if wanted(e.get("status"), e.get("side"), e.get("symbol"))]
        return [each.json(legs_of(each)) for each in page] + (extras if len(page) < limit else [])

    def _within(self, orders, query):
        """All bounds are exclusive, and legs share their parent's time."""
        by_id = [name for name in ("before_order_id", "after_order_id") if name in query]
        if len(by_id) + ("after" in query or "until" in query) > 1:
            raise invalid("before_order_id, after_order_id and after/until cannot be combined")
        for name, sign in (("after", 1), ("after_order_id", 1), ("until", -1), ("before_order_id", -1)):
            if name in query:
                bound = nanoseconds_of(self._find(self.by_id, query[name]).submitted_at if by_id else query[name])
                orders = [each for each in orders if (nanoseconds_of(each.submitted_at) - bound) * sign > 0]
        return orders


def _is_nested(query):
    return str(query.get("nested")).lower() == "true"
