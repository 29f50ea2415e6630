"""The prices, the broker and the model, each of which can be down."""

import json
import sqlite3
from contextlib import closing
from datetime import timedelta
from decimal import Decimal

from core.errors import NoData, Refused, Unavailable
from core.instruments import US_CALENDAR
from core.market import Headline, Timeframe
from market import calendar
from tests.standins.models import Failure, ModelServer, Reply, calling
from tests.world import SetMarket, bar

STOCKS, COIN = ("KO", "NVDA", "AAPL", "AMD", "TSLA"), "BTC-USD"
# A chart costs more than a whole step, so few cards get one.
_CHARTED = ("KO", "SPY")


class Feed(SetMarket):
    """A random walk, with a headline a day."""

    def __init__(self, clock, random):
        super().__init__(clock)
        self._random, self._day = random, None
        today = clock.now().date()
        for symbol in (*STOCKS, COIN, "SPY"):
            self.daily[symbol] = []
            for session in calendar.sessions_between(US_CALENDAR, today - timedelta(90), today - timedelta(1)):
                self._close(symbol, session)

    def move_to(self, moment):
        session = calendar.session_at(US_CALENDAR, moment)
        for symbol in self.daily:
            if session.is_open(moment) and self._day != session.day:
                self.previous_closes[symbol] = self.prices[symbol]
                title = f"{symbol} has news on {session.day}"
                story = Headline(title, "Wire", moment, source=self.source)
                self.headlines[symbol] = [*self.headlines.get(symbol, [])[-4:], story]
            if session.is_open(moment) or symbol == COIN:
                self.prices[symbol] = price = round(self.prices[symbol] * (1 + self._random.gauss(0, 0.007)), 2)
                self.tape.setdefault(symbol, []).append(bar(moment - timedelta(minutes=1), *[price] * 4, minutes=1))
            if self.daily[symbol][-1].end < session.closes <= moment:
                self._close(symbol, session)
        self._day = session.day
        self.clock.move_to(moment)

    def _close(self, symbol, session):
        price, minutes = Decimal(str(self.prices[symbol])), (session.closes - session.opens) // timedelta(minutes=1)
        self.daily[symbol].append(bar(session.opens, price, price + 1, price - 1, price, minutes))

    async def bars(self, instrument, timeframe, days):
        self._reach(instrument.symbol)
        if instrument.symbol not in _CHARTED:
            raise NoData("There are no bars.")
        daily = await super().bars(instrument, timeframe, days)
        return daily[-min(days, 60) :] if timeframe is Timeframe.DAY else []

    async def news(self, instrument):
        self._reach(instrument.symbol)
        return await super().news(instrument)


class Line:
    """Stands where `AlpacaClient` does. It loses one request to trade in ten, and the reply to one in five."""

    def __init__(self, venue, random, database, tally):
        self._venue, self._random, self._database, self._tally = venue, random, database, tally
        self.is_down, self.unrecorded = False, []

    async def trade(self, method, path, data=None):
        luck = 1 if method == "GET" else self._random.random()
        if self.is_down or luck < 0.1:
            raise Unavailable("Alpaca is not answering.")
        if method == "POST" and not self._is_recorded(data["client_order_id"]):
            self.unrecorded.append(data)
        status, answer = self._venue.call(method, path, data)
        if luck < 0.3:
            self._tally["lost replies"] += 1
            raise Unavailable("Alpaca is not answering.")
        if 400 <= status != 404:
            raise Refused(answer["message"])
        return None if status == 404 else answer

    def _is_recorded(self, client_id):
        with closing(sqlite3.connect(self._database)) as committed:
            return committed.execute("SELECT 1 FROM orders WHERE client_id = ?", [client_id]).fetchone()


class Mind(ModelServer):
    """It looks a price up before it chats, waits when it is the autopilot, and finds nothing in a headline."""

    def __init__(self):
        super().__init__()
        self.is_down, self.improviser, self.calls = False, self._answer, 0

    async def _answer(self, body):
        self.calls += 1
        for kept in (self.requests, self.headers, self.replies):
            kept.clear()
        if self.is_down:
            return Failure(503, {"error": {"message": "overloaded"}}, {"retry-after": "0.001"})
        tools = [each["function"]["name"] for each in body.get("tools", [])]
        if not tools:
            return Reply(json.dumps({"happened": []}), input_tokens=300)
        if body["messages"][-1]["role"] == "tool":
            return Reply("Nothing stands out today.")
        return calling(("wait", {"reason": "Nothing stands out."}) if "wait" in tools else ("quote", {"symbol": "KO"}))
