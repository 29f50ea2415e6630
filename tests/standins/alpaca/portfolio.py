"""The portfolio history: equity at each close, and the cash that came and went."""

from datetime import datetime, time, timedelta
from decimal import Decimal

from core.clock import NEW_YORK
from market import calendar
from tests.standins.alpaca.wire import ZERO, invalid

_HOUR = timedelta(hours=1)


class Portfolio:
    """Part of `Venue`. A close is valued at the first call after it, and has no point until 20:00."""

    def open_portfolio(self):
        before = calendar.session_at("XNYS", self.clock.now() - timedelta(days=1))
        # By day. A test may set one to None; the days before the first show as zero.
        self.closes = {before.day: self.cash}
        self.cash_flows = []
        self._next_close = calendar.next_session("XNYS", before.opens)

    def move_cash(self, kind, amount):
        """Such as CSD for a deposit, CSW for a withdrawal, DIV or FEE."""
        self.note_closes()
        self.cash += Decimal(str(amount))
        self.cash_flows.append((self.clock.now(), kind, Decimal(str(amount))))
        # The day's point is as of its end.
        if (today := _day(self.clock.now())) in self.closes:
            self.closes[today] += Decimal(str(amount))

    def note_closes(self):
        while self._next_close.closes <= self.clock.now():
            self.closes[self._next_close.day] = self._equity()
            self._next_close = calendar.next_session("XNYS", self._next_close.opens)

    def portfolio_json(self, query):
        if {"start", "end", "period"} <= query.keys():
            raise invalid("only two of start, end and period can be given")
        assert "start" in query, "the stand-in serves no period"
        now, start = self.clock.now(), datetime.fromisoformat(query["start"])
        end = min(now, datetime.fromisoformat(query["end"])) if "end" in query else now
        if start > end:
            raise invalid("start is after end")
        timeframe = query.get("timeframe", "15Min")
        if timeframe != "1D" and end - start > timedelta(days=30):
            raise invalid("invalid timeframe provided: only 1D is valid beyond 30 days")
        windows = self._days(start, end) if timeframe == "1D" else self._hours(start, end, query)
        equities = [None if equity is None else float(round(equity, 2)) for _, equity, _ in windows]
        base = next(filter(None, equities), None)
        # As in Alpaca's own examples, a deposit counts as profit.
        gains = [None if each is None or base is None else round(each - base, 2) for each in equities]
        wanted = query.get("cashflow_types", "NONE")
        kinds = {kind for _, kind, _ in self.cash_flows if wanted == "ALL" or kind in wanted.split(",")}
        flows = {
            kind: [
                float(sum((n for at, k, n in self.cash_flows if k == kind and holds(at)), ZERO))
                for *_, holds in windows
            ]
            for kind in kinds
        }
        return {
            "timestamp": [int(stamp.timestamp()) for stamp, *_ in windows],
            "equity": equities,
            "profit_loss": gains,
            "profit_loss_pct": [None if each is None else each / base for each in gains],
            "base_value": base,
            "timeframe": timeframe,
            **({"cashflow": flows} if flows else {}),
        }

    def _days(self, start, end):
        """Stamped 20:00 in New York, which is the next day in UTC. Cash on a closed day goes to the next session."""
        windows = []
        for session in calendar.sessions_between("XNYS", _day(start), _day(end)):
            stamp = datetime.combine(session.day, time(20), NEW_YORK)
            before = calendar.session_at("XNYS", session.opens - _HOUR).day
            if stamp <= end:
                equity = self.closes.get(session.day, ZERO)
                windows.append((stamp, equity, lambda at, days=(before, session.day): days[0] < _day(at) <= days[1]))
        return windows

    def _hours(self, start, end, query):
        """Past equity within a day is not kept, so it is null."""
        assert query["timeframe"] == "1H", "the stand-in serves days and hours"
        first, continuous = start.replace(minute=0, second=0), query.get("intraday_reporting") == "continuous"
        stamps = (first + n * _HOUR for n in range((end - first) // _HOUR + 1))
        return [
            (stamp, None, lambda at, stamp=stamp: stamp <= at < stamp + _HOUR)
            for stamp in stamps
            if continuous or calendar.session_at("XNYS", stamp).is_open(stamp)
        ]

    def _equity(self):
        return self.cash + sum(self.values().values())


def _day(moment):
    return moment.astimezone(NEW_YORK).date()
