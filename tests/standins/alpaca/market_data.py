"""Alpaca's market data API, on the free plan."""

from datetime import date, datetime, time, timedelta

from core.clock import NEW_YORK
from core.instruments import ALWAYS_OPEN, US_CALENDAR
from market import calendar
from tests.standins.alpaca.wire import Refusal, desk_symbol, is_coin, spelled, stamp, uuid

_SIP_DELAY = timedelta(minutes=15)
_COINS, _CHAINS = "/v1beta3/crypto/us", "/v1beta1/options/snapshots/"


def bar(start, open_, high=None, low=None, close=None, volume=1000):
    prices = {"o": open_, "h": high or open_, "l": low or open_, "c": close or open_, "vw": open_}
    return {"t": stamp(start)[:19] + "Z", **{key: float(each) for key, each in prices.items()}, "v": volume, "n": 100}


def daily_bar(day, *prices, **more):
    return bar(datetime.combine(day, time(), NEW_YORK), *prices, **more)


def trade(moment, price, coin=False, conditions=("@",)):
    return {"t": stamp(moment), "p": float(price), "s": 100, "i": 1} | (
        {"tks": "B"} if coin else {"x": "V", "c": list(conditions), "z": "A"}
    )


def bid_and_ask(moment, bid, ask, coin=False):
    venues = {} if coin else {"bx": "V", "ax": "V", "c": ["R"], "z": "A"}
    return {"t": stamp(moment), "bp": bid, "ap": ask, "bs": 1, "as": 1} | venues


def option_book(moment, bid, ask):
    return {"t": stamp(moment), "bp": float(bid), "ap": float(ask), "bs": 1, "as": 1, "bx": "C", "ax": "C", "c": "A"}


def story(headline, moment, symbols, updated=None, url=None):
    words = dict.fromkeys(("author", "summary", "content"), "words")
    times = {"created_at": stamp(moment), "updated_at": stamp(updated or moment)}
    rest = {"id": 1, "images": [], "source": "benzinga"}
    return {"headline": headline, "symbols": symbols, "url": url, **words, **times, **rest}


def split(symbol, day, new_rate, old_rate):
    cusips = dict.fromkeys(("cusip",) if new_rate > old_rate else ("old_cusip", "new_cusip"), "000000000")
    rates = {"new_rate": new_rate, "old_rate": old_rate}
    return "forward_split" if new_rate > old_rate else "reverse_split", _action(symbol, day, day) | cusips | rates


def dividend(symbol, day, rate, paid):
    details = {"cusip": "000000000", "rate": rate, "special": False, "foreign": False, "payable_date": str(paid)}
    return "cash_dividend", _action(symbol, day, paid) | details


def _action(symbol, ex_date, processed):
    return {
        "id": uuid(ex_date.toordinal(), 5),
        "symbol": symbol,
        "ex_date": str(ex_date),
        "process_date": str(processed),
    }


class MarketData:
    """Symbols here are in Alpaca's spelling. Unless a snapshot is given, it follows the venue's price."""

    def __init__(self, venue):
        self._venue = venue
        self.snapshots = {}
        # What `delayed_sip` gives, where it differs.
        self.delayed_snapshots = {}
        # By symbol and timeframe, oldest first. A third part, the feed, makes them that feed's alone.
        self.bars = {}
        self.stories, self.actions = [], []
        # Alpaca may end a page anywhere short of the limit.
        self.page_size = 10_000
        self.queries = []
        self._routes = {
            "/v2/stocks/snapshots": self._stock_snapshots,
            "/v2/stocks/bars": self._stock_bars,
            f"{_COINS}/snapshots": lambda query: {"snapshots": self._snapshots(_symbols(query, coins=True))},
            f"{_COINS}/bars": lambda query: self._bars(query, _symbols(query, coins=True), self._venue.clock.now()),
            "/v1beta1/news": self._news,
            "/v1/corporate-actions": self._corporate_actions,
        }

    def serves(self, path):
        return path in self._routes or path.startswith(_CHAINS)

    def call(self, path, query):
        self.queries.append((path, query))
        try:
            if path.startswith(_CHAINS):
                return 200, self._chain(path.removeprefix(_CHAINS), query)
            return 200, self._routes[path](query)
        except Refusal as refusal:
            return refusal.status, {"message": str(refusal)}

    def _stock_snapshots(self, query):
        if query.get("feed") == "sip":
            raise _too_recent()
        return self._snapshots(_symbols(query), query.get("feed") == "delayed_sip")

    def _snapshots(self, symbols, delayed=False):
        given = self.snapshots | (self.delayed_snapshots if delayed else {})
        now = self._venue.clock.now() - _SIP_DELAY * delayed
        found = {each: given[each] if each in given else self._following(each, now) for each in symbols}
        return {symbol: snapshot for symbol, snapshot in found.items() if snapshot is not None}

    def _following(self, name, now):
        symbol = desk_symbol(name, self._venue.prices)
        if symbol is None or (price := self._venue.price(symbol)) is None:
            return None
        hours = ALWAYS_OPEN if is_coin(symbol) else US_CALENDAR
        session = calendar.session_at(hours, now)
        before = calendar.session_at(hours, session.opens - timedelta(seconds=1))
        return {
            "latestTrade": trade(min(now, session.closes - timedelta(seconds=1)), price, is_coin(symbol)),
            **{
                key: bar(each.opens, price) if is_coin(symbol) else daily_bar(each.day, price)
                for key, each in (("dailyBar", session), ("prevDailyBar", before))
            },
        }

    def _chain(self, name, query):
        if query.get("feed") == "opra":
            raise Refusal(403, None, "OPRA agreement is not signed")
        venue, now = self._venue, self._venue.clock.now()
        underlying = desk_symbol(*_symbols({"symbols": name}), venue.prices)
        at = min(now, calendar.session_at(US_CALENDAR, now).closes)
        rows = [
            (symbol, self.snapshots.get(symbol, {"latestQuote": option_book(at, *venue.bid_and_ask(symbol))}))
            for symbol in venue.listed(underlying)
            if query.get("expiration_date") in (None, str(venue.terms(symbol).expiry))
            and symbol.startswith(query.get("root_symbol", ""))
        ]
        page, token = self._page([row for row in rows if row[1] is not None], query, 100)
        return {"snapshots": dict(page), "next_page_token": token}

    def _stock_bars(self, query):
        latest = self._venue.clock.now()
        if query.get("feed", "sip") == "sip":
            latest -= _SIP_DELAY
            if "end" in query and datetime.fromisoformat(query["end"]) > latest:
                raise _too_recent()
        return self._bars(query, _symbols(query), latest)

    def _bars(self, query, symbols, latest):
        start, end = self._span(query, latest)
        rows = [
            (symbol, each)
            for symbol in sorted(symbols)
            for each in self._series(symbol, query)[:: -1 if query.get("sort") == "desc" else 1]
            if start <= datetime.fromisoformat(each["t"]) <= end
        ]
        page, token = self._page(rows, query, 1000)
        return {"bars": _grouped(page), "next_page_token": token}

    def _series(self, symbol, query):
        key = (symbol, query["timeframe"])
        return self.bars.get((*key, query.get("feed", "sip")), self.bars.get(key, []))

    def _news(self, query):
        start, end = self._span(query, self._venue.clock.now())
        wanted = set(query["symbols"].split(","))
        found = [
            each
            for each in self.stories
            if wanted & set(each["symbols"]) and start <= datetime.fromisoformat(each["updated_at"]) <= end
        ]
        page, token = self._page(sorted(found, key=lambda each: each["updated_at"], reverse=True), query, 10)
        return {"news": page, "next_page_token": token}

    def _corporate_actions(self, query):
        start, end = (date.fromisoformat(query[key]) if key in query else self._today() for key in ("start", "end"))
        made = [split(spelled(s), day, float(max(r, 1)), float(max(1 / r, 1))) for s, r, day in self._venue.splits]
        # The interval is of the day of processing, which for a dividend is weeks after its ex-date.
        rows = [
            (f"{kind}s", each)
            for kind, each in self.actions + made
            if each["symbol"] in _symbols(query)
            and kind in query.get("types", kind).split(",")
            and start <= date.fromisoformat(each["process_date"]) <= end
        ]
        page, token = self._page(rows, query, 100)
        return {"corporate_actions": _grouped(page), "next_page_token": token}

    def _today(self):
        return self._venue.clock.now().astimezone(NEW_YORK).date()

    def _span(self, query, latest):
        midnight = datetime.combine(self._today(), time(), NEW_YORK)
        start = datetime.fromisoformat(query["start"]) if "start" in query else midnight
        return start, min(latest, datetime.fromisoformat(query["end"])) if "end" in query else latest

    def _page(self, rows, query, usual):
        first = int(query.get("page_token", 0))
        last = first + min(int(query.get("limit", usual)), self.page_size)
        return rows[first:last], str(last) if last < len(rows) else None


def _symbols(query, coins=False):
    symbols = query["symbols"].split(",")
    for each in symbols:
        if "-" in each or ("/" in each) != coins:
            raise Refusal(400, None, f"invalid symbol: {each}")
    return symbols


def _grouped(rows):
    groups = {}
    for key, each in rows:
        groups.setdefault(key, []).append(each)
    return groups


def _too_recent():
    return Refusal(403, None, "subscription does not permit querying recent SIP data")
