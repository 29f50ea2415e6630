"""Yahoo's hosts are fixed in yfinance, so its stand-in is a transport on a `requests` session."""

import json
from datetime import UTC, datetime, timedelta
from io import BytesIO
from urllib.parse import parse_qs, unquote, urlsplit

import requests

from market import calendar

NOT_FOUND = {
    "chart": {"result": None, "error": {"code": "Not Found", "description": "No data found, symbol may be delisted"}}
}
_NO_SUMMARY = {
    "quoteSummary": {"result": None, "error": {"code": "Not Found", "description": "No fundamentals data found"}}
}
_RANGES = ["1d", "5d", "1mo", "3mo", "6mo", "1y", "2y", "5y", "10y", "ytd", "max"]


def chart(symbol, rows, events=None, interval="1d", **meta):
    """`rows` are (time, open, high, low, close)."""
    times, *prices = zip(*rows, strict=True)
    session = calendar.session_at("XNYS", times[-1])
    period = {
        "timezone": "EDT",
        "start": int(session.opens.timestamp()),
        "end": int(session.closes.timestamp()),
        "gmtoffset": -14400,
    }
    meta = {
        "symbol": symbol,
        "currency": "USD",
        "instrumentType": "EQUITY",
        "exchangeTimezoneName": "America/New_York",
        "longName": f"{symbol} Inc.",
        "regularMarketPrice": prices[3][-1],
        "regularMarketTime": int((times[-1] + timedelta(minutes=30)).timestamp()),
        "chartPreviousClose": 1,
        "priceHint": 2,
        "validRanges": _RANGES,
        "dataGranularity": interval,
        "currentTradingPeriod": dict.fromkeys(("pre", "regular", "post"), period),
        **({} if interval == "1d" else {"tradingPeriods": [[period]]}),
        **meta,
    }
    quote = dict(zip(("open", "high", "low", "close"), prices, strict=True)) | {"volume": [1000] * len(times)}
    result = {"meta": meta, "timestamp": [int(t.timestamp()) for t in times], "indicators": {"quote": [quote]}}
    return {"chart": {"result": [result | ({"events": events} if events else {})], "error": None}}


def options(price, priced_at, contracts):
    """All of a symbol's expiries. `contracts` has each one's fields under its OCC symbol."""
    listed = {}
    for symbol, fields in contracts.items():
        stamp = int(datetime.strptime(symbol[-15:-9], "%y%m%d").replace(tzinfo=UTC).timestamp())
        sides = listed.setdefault(stamp, {"expirationDate": stamp, "calls": [], "puts": []})
        row = {"contractSymbol": symbol, "strike": int(symbol[-8:]) / 1000, "contractSize": "REGULAR", **fields}
        sides["calls" if symbol[-9] == "C" else "puts"].append(row)
    quote = {"regularMarketPrice": price, "regularMarketTime": int(priced_at.timestamp())}
    return {"expirationDates": sorted(listed), "quote": quote, "options": [listed[each] for each in sorted(listed)]}


def _forget_earlier_tests():
    """For the whole process, yfinance keeps its replies, and the first folder that it was given for its files."""
    from yfinance import cache
    from yfinance.data import YfData

    YfData.cache_get.cache_clear()
    cache._TzCacheManager._tz_cache = cache._CookieCacheManager._Cookie_cache = None


class YahooTransport(requests.adapters.BaseAdapter):
    def __init__(self):
        super().__init__()
        _forget_earlier_tests()
        self.charts, self.summaries, self.quotes, self.searches, self.stories = {}, {}, {}, {}, []
        self.options, self.requests = {}, []
        # Each is a status and body, or an exception, for the next request for data.
        self.faults, self.outage = [], None
        self.session = requests.Session()
        self.session.mount("https://", self)
        self.session.mount("http://", self)

    def close(self):
        pass

    def send(self, request, **_):
        url = urlsplit(request.url)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        if url.path.endswith("/getcrumb"):
            status, body = 200, "crumb"
        elif url.hostname in ("fc.yahoo.com", "guce.yahoo.com"):
            status, body = 404, "<html></html>"
        else:
            self.requests.append((url.path, query))
            fault = self.outage or (self.faults.pop(0) if self.faults else None)
            if isinstance(fault, Exception):
                raise fault
            status, body = fault or self._answer(url, query)
        response = requests.Response()
        response.status_code, response.url, response.request = status, request.url, request
        response.raw = BytesIO((body if isinstance(body, str) else json.dumps(body)).encode())
        return response

    def _answer(self, url, query):
        symbol = unquote(url.path.rpartition("/")[2])
        if url.path.startswith("/v8/finance/chart/"):
            body = self.charts.get((symbol, query["interval"])) or self.charts.get(symbol)
            return (404 if body["chart"]["error"] else 200, body) if body else (404, NOT_FOUND)
        if url.path.startswith("/v10/finance/quoteSummary/"):
            modules = {k: v for k, v in self.summaries.get(symbol, {}).items() if k in query["modules"].split(",")}
            return (200, {"quoteSummary": {"result": [modules], "error": None}}) if modules else (404, _NO_SUMMARY)
        if url.path.startswith("/v7/finance/options/"):
            found = [_one_expiry(self.options[symbol], query.get("date"))] if symbol in self.options else []
            return 200, {"optionChain": {"result": found, "error": None}}
        if url.path == "/v7/finance/quote":
            return 200, self.quotes.get(query["symbols"], {"quoteResponse": {"result": [], "error": None}})
        if url.path.startswith("/ws/fundamentals-timeseries/"):
            return 200, {"timeseries": {"result": [{"meta": {}}], "error": None}}
        if url.path == "/v1/finance/search":
            return 200, self.searches.get(query["q"].lower(), {"quotes": [], "news": []})
        assert url.hostname == "nexus-finance-prod.media.yahoo.com", f"an unexpected request: {url.geturl()}"
        edges = [{"node": {"asset": story}} for story in self.stories]
        return 200, {"data": {"lightyearList": {"main": {"edges": edges, "pageInfo": {"hasNextPage": False}}}}}


def _one_expiry(listed, stamp):
    """The nearest unless one is named. One that is not listed comes back with no contracts."""
    if stamp is None:
        return listed | {"options": listed["options"][:1]}
    named = [each for each in listed["options"] if each["expirationDate"] == int(stamp)]
    return listed | {"options": named or [{"expirationDate": int(stamp), "calls": [], "puts": []}]}
