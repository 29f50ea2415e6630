"""The venue over HTTP: it verifies every signature, gives short pages, and fails on request."""

import asyncio
import json
import re
from base64 import b64decode, b64encode
from datetime import datetime
from fnmatch import fnmatchcase
from urllib.parse import urlencode

from aiohttp import web
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.standins.loopback import LoopbackServer
from tests.standins.robinhood.venue import Invalid, padded

_PAIR = Ed25519PrivateKey.generate()
KEY = "rh-api-00000000-0000-4000-8000-000000000000"
PRIVATE_KEY = b64encode(_PAIR.private_bytes_raw()).decode()
PUBLIC_KEY = b64encode(_PAIR.public_key().public_bytes_raw()).decode()
_ROOT = "/api/v2/crypto/"
_SIGNATURE_SECONDS = 30
_AFTER_THE_WORK = ("504 after", "hang", "drop")
_ORDER_FILTERS = ("symbol", "created_at_start", "updated_at_start")
# The parameters that each takes, besides a cursor.
_ROUTES = {
    ("GET", "trading/accounts/"): (),
    ("GET", "trading/trading_pairs/"): ("symbol",),
    ("GET", "trading/holdings/"): ("account_number", "asset_code"),
    ("GET", "marketdata/best_bid_ask/"): ("symbol",),
    ("GET", "trading/orders/"): ("account_number", *_ORDER_FILTERS),
    ("POST", "trading/orders/"): ("account_number",),
    ("POST", "cancel"): (),
}


def error(status, detail, attr=None):
    kind = "validation_error" if status == 400 else "client_error" if status < 500 else "server_error"
    return web.json_response({"type": kind, "errors": [{"detail": detail, "attr": attr}]}, status=status)


class RobinhoodServer(LoopbackServer):
    def __init__(self, venue):
        super().__init__()
        self.venue, self.page_size = venue, 3
        # Each a method and a path from the root, with its query.
        self.requests = []
        # Patterns of the same, such as `GET trading/orders/*`, that get a 503 for as long as they are here.
        self.down = set()
        self._troubles = []

    def trouble(self, pattern, what):
        """For the next request that fits. Besides the named faults, `what` may be a response to give instead."""
        assert isinstance(what, web.Response) or what in ("504 before", *_AFTER_THE_WORK), what
        self._troubles.append((pattern, what))

    async def handle(self, request):
        body = await request.read()
        asked = f"{request.method} {request.raw_path.removeprefix(_ROOT)}"
        self.requests.append(asked)
        if not self._is_signed(request, body):
            return error(401, "The signature is not valid.")
        if any(fnmatchcase(asked, pattern) for pattern in self.down):
            return error(503, "Try later.")
        fault = next((each for each in self._troubles if fnmatchcase(asked, each[0])), None)
        if fault is None:
            return self._answer(request, body)
        self._troubles = [each for each in self._troubles if each is not fault]
        if isinstance(what := fault[1], web.Response):
            return what
        if what in _AFTER_THE_WORK:
            self._answer(request, body)
        if what == "drop":
            request.transport.close()
        if what in ("hang", "drop"):
            # The handler is cancelled when its connection ends.
            await asyncio.Event().wait()
        return web.Response(status=504, text="<h1>Gateway time-out</h1>", content_type="text/html")

    def _is_signed(self, request, body):
        key, timestamp = request.headers.get("x-api-key"), request.headers.get("x-timestamp", "")
        if key != KEY or not timestamp.isdecimal():
            return False
        message = (key + timestamp + request.raw_path + request.method).encode() + body
        try:
            _PAIR.public_key().verify(b64decode(request.headers.get("x-signature", "")), message)
        except InvalidSignature:
            return False
        return abs(self.venue.clock.now().timestamp() - int(timestamp)) <= _SIGNATURE_SECONDS

    def _answer(self, request, body):
        self.venue.work()
        path, query = request.path.removeprefix(_ROOT), request.query
        cancelled = re.fullmatch(r"trading/orders/([\w-]+)/cancel/", path)
        takes = _ROUTES.get((request.method, "cancel" if cancelled else path))
        if takes is None:
            self.violations.append(f"no route for {request.method} {request.path}")
            return error(404, "Not found.")
        try:
            if unknown := set(query) - {*takes, "cursor"}:
                raise Invalid(min(unknown), "There is no such parameter.")
            if "account_number" in takes and query.get("account_number") != self.venue.account["account_number"]:
                raise Invalid("account_number", "It is missing or wrong.")
            if request.method == "GET":
                return self._page(request, self._rows(path, query))
            if cancelled:
                (order,) = (each for each in self.venue.orders if each.id == cancelled[1])
                self.venue.cancel(order)
                return web.json_response(order.shown())
            if request.content_type != "application/json":
                raise Invalid(None, "The body must be JSON.")
            return web.json_response(self.venue.place(json.loads(body)).shown(), status=201)
        except Invalid as invalid:
            if invalid.malformed:
                self.violations.append(f"{request.method} {path}: {invalid.attr}: {invalid.detail}")
            return error(400, invalid.detail, invalid.attr)

    def _rows(self, path, query):
        venue = self.venue
        match path:
            case "trading/accounts/":
                money = {"buying_power": f"{venue.buying_power:f}", "buying_power_currency": "USD"}
                return [venue.account | money | {"fee_tier_status": {"fee_ratio": float(venue.fee_ratio)}}]
            case "trading/trading_pairs/":
                return [venue.pairs[each] for each in self._known(query.getall("symbol", venue.pairs), venue.pairs)]
            case "trading/holdings/":
                return [
                    {
                        "asset_code": symbol.removesuffix("-USD"),
                        "total_quantity": padded(total),
                        "quantity_available_for_trading": padded(venue.available(symbol)),
                    }
                    for symbol, total in venue.coins.items()
                ]
            case "marketdata/best_bid_ask/":
                priced = [symbol for symbol, each in venue.pairs.items() if each["is_api_tradable"]]
                prices = {each: float(venue.price(each)) for each in self._known(query.getall("symbol"), priced)}
                return [{"symbol": symbol, "bid": price, "ask": price} for symbol, price in prices.items()]
        self._known(query.getall("symbol", []), venue.pairs)
        orders = [each for each in venue.listed() if query.get("symbol", each.symbol) == each.symbol]
        for name in ("created_at", "updated_at"):
            if start := query.get(f"{name}_start"):
                orders = [each for each in orders if getattr(each, name) >= datetime.fromisoformat(start)]
        return [each.shown() for each in orders]

    def _known(self, symbols, known):
        if set(symbols) - set(known):
            raise Invalid("symbol", "That is not one of the choices.", malformed=False)
        return symbols

    def _page(self, request, rows):
        if "marketdata" in request.path:
            return web.json_response({"results": rows})
        # Its = is escaped in the address, which a client must sign as it sends it.
        start = int(b64decode(request.query.get("cursor", "MA==")))
        end, following = start + self.page_size, None
        if end < len(rows):
            kept = [(name, value) for name, value in request.query.items() if name != "cursor"]
            following = f"{self.url}{request.path}?{urlencode([*kept, ('cursor', b64encode(b'%d' % end))])}"
        return web.json_response({"next": following, "previous": None, "results": rows[start:end]})
