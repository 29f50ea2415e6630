"""The public data of Hyperliquid and of Bybit, over the same made-up prices."""

from dataclasses import dataclass, field
from decimal import Decimal

from aiohttp import web

from tests.standins.data_service import DataService

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
QUESTION = web.RequestKey("question")


@dataclass
class Listed:
    """It trades at `price`, except in the minutes of `dips`, which have that low and are keyed in milliseconds."""

    price: str
    rate: str | None = "0.0001"
    dips: dict[int, str] = field(default_factory=dict)
    # By the start of a day: its price, where that was another.
    earlier: dict[int, str] = field(default_factory=dict)
    trading: bool = True

    def candle(self, start, length):
        price = self.earlier.get(start - start % DAY, self.price)
        low = min([price, *(low for at, low in self.dips.items() if start <= at < start + length)], key=Decimal)
        return price, price, low, price


class _Venue(DataService):
    def __init__(self, clock):
        super().__init__()
        self.clock, self.coins = clock, {}

    @property
    def now(self):
        return int(self.clock.now().timestamp() * 1000)

    def starts(self, first, last, length):
        """From the bar that holds `first`."""
        return range(first - first % length, min(last, self.now) + 1, length)

    def paid_at(self, first, last, lag=0):
        return [each + lag for each in self.starts(first, last, self.hours * HOUR) if first <= each + lag <= last]


class HyperliquidServer(_Venue):
    method, hours = "POST", 1
    _LENGTHS = (("1m", MINUTE), ("5m", 5 * MINUTE), ("1h", HOUR), ("1d", DAY))

    async def handle(self, request):
        request[QUESTION] = await request.json() if request.content_type == "application/json" else None
        return await super().handle(request)

    def answer(self, request):
        if request.path != "/info":
            return self.no_such_path(request)
        match request[QUESTION]:
            case {"type": "metaAndAssetCtxs", **rest} if not rest:
                return web.json_response(self._board())
            case {
                "type": "candleSnapshot",
                "req": {"coin": coin, "interval": interval, "startTime": int(first), "endTime": int(last)},
            } if interval in dict(self._LENGTHS):
                return self._about(coin, lambda: self._candles(coin, interval, first, last))
            case {"type": "fundingHistory", "coin": coin, "startTime": int(first), "endTime": int(last)}:
                return self._about(coin, lambda: self._rates(coin, first, last))
        self.violations.append(f"cannot be deserialized: {request[QUESTION]}")
        return web.Response(status=422, text="Failed to deserialize the JSON body into the target type")

    def _about(self, coin, answer):
        if coin not in self.coins:
            self.violations.append(f"there is no coin {coin}")
            return web.Response(status=500, text="null")
        return web.json_response(answer())

    def _board(self):
        universe = [
            {"name": name, "szDecimals": 5, "maxLeverage": 40} | ({} if each.trading else {"isDelisted": True})
            for name, each in self.coins.items()
        ]
        states = [
            {"markPx": each.price, "midPx": each.price if each.trading else None, "funding": each.rate}
            for each in self.coins.values()
        ]
        return [{"universe": universe}, states]

    def _candles(self, coin, interval, first, last):
        length = dict(self._LENGTHS)[interval]
        return [
            {"t": start, "T": start + length - 1, "s": coin, "i": interval, "v": "0.5", "n": 3}
            | dict(zip("ohlc", self.coins[coin].candle(start, length), strict=True))
            for start in self.starts(max(first, self.now - 4999 * length), last, length)
        ]

    def _rates(self, coin, first, last):
        rate, times = self.coins[coin].rate, self.paid_at(first, last, lag=48)[:500]
        return [{"coin": coin, "fundingRate": rate, "premium": "0.0", "time": each} for each in times if rate]


class BybitMarketServer(_Venue):
    hours = 8
    _LENGTHS = (("1", MINUTE), ("5", 5 * MINUTE), ("60", HOUR), ("D", DAY))

    def answer(self, request):
        answers = {
            "/v5/market/instruments-info": (self._contract,),
            "/v5/market/tickers": (self._ticker,),
            "/v5/market/kline": (self._candles, "interval", "start", "end", "limit"),
            "/v5/market/funding/history": (self._rates, "startTime", "endTime", "limit"),
        }
        if request.path not in answers:
            return self.no_such_path(request)
        (answer, *names), query = answers[request.path], request.query
        self.allow(request, "category", "symbol", *names)
        if query["category"] != "linear" or any(name.startswith("X-BAPI") for name in request.headers):
            self.violations.append("only linear contracts are asked for, and without a key")
        if not query["symbol"].endswith("USDT") or (coin := self.coins.get(query["symbol"][:-4])) is None:
            return self._envelope({}, 10001, "params error: symbol invalid")
        return self._envelope({"category": "linear", "list": answer(coin, query)})

    def _envelope(self, result, code=0, message="OK"):
        body = {"retCode": code, "retMsg": message, "result": result, "retExtInfo": {}, "time": self.now}
        return web.json_response(body)

    def _contract(self, coin, query):
        status = "Trading" if coin.trading else "Closed"
        return [{"symbol": query["symbol"], "status": status, "fundingInterval": self.hours * 60}]

    def _ticker(self, coin, query):
        return [{"symbol": query["symbol"], "lastPrice": coin.price, "fundingRate": coin.rate or ""}]

    def _candles(self, coin, query):
        length, dollars = dict(self._LENGTHS)[query["interval"]], str(Decimal(coin.price) / 2)
        starts = self._newest(self.starts(int(query["start"]), int(query["end"]), length), query, 1000)
        return [[str(start), *coin.candle(start, length), "0.5", dollars] for start in starts]

    def _rates(self, coin, query):
        times = self._newest(self.paid_at(int(query["startTime"]), int(query["endTime"])), query, 200)
        row = {"symbol": query["symbol"], "fundingRate": coin.rate}
        return [row | {"fundingRateTimestamp": str(each)} for each in times if coin.rate]

    def _newest(self, times, query, most):
        if int(query["limit"]) > most:
            self.violations.append(f"the limit is {most}")
        return times[::-1][: int(query["limit"])]
