"""Macro series from FRED: through its API given a key, and otherwise from the CSV behind its charts."""

import csv
import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from pydantic import BaseModel

from core.clock import Clock
from core.market import Observation, Series
from market import web
from market.macro import FRED_IDS, first_day, recent

API_URL, KEYLESS_URL = "https://api.stlouisfed.org", "https://fred.stlouisfed.org"
_NO_VALUE = ("", ".")


class _Row(BaseModel):
    date: str
    value: str


class _Rows(BaseModel):
    observations: list[_Row]


class Fred:
    source = "FRED"

    def __init__(self, clock: Clock, key: str | None = None, base_url: str | None = None) -> None:
        self._clock = clock
        self._access = web.Access(base_url or (API_URL if key else KEYLESS_URL), key or "")

    async def macro(self, series: Series, days: int) -> Sequence[Observation]:
        now = self._clock.now()
        ask = self._from_api if self._access.key else self._from_csv
        return recent(series, await ask(FRED_IDS[series], str(first_day(now, days))), now, days, self.source)

    async def _from_api(self, name: str, start: str) -> list[Observation]:
        # This API takes its key in the address only.
        query = {"series_id": name, "observation_start": start, "file_type": "json", "api_key": self._access.key}
        reply = await web.get(self.source, self._access.at("/fred/series/observations"), query)
        if reply.status == 400 and "api_key" in reply.text:
            raise web.KeyRefused(self.source, "FRED_API_KEY")
        return self._observations(reply, [[row.date, row.value] for row in reply.read(_Rows).observations])

    async def _from_csv(self, name: str, start: str) -> list[Observation]:
        reply = await web.get(self.source, self._access.at("/graph/fredgraph.csv"), {"id": name, "cosd": start})
        try:
            rows = [row for row in csv.reader(reply.checked().splitlines()) if row]
        except csv.Error:
            rows = []
        # The first column has been renamed before, and a maintenance page comes with status 200.
        if not rows or rows[0][1:] != [name]:
            raise reply.unreadable()
        return self._observations(reply, rows[1:])

    def _observations(self, reply: web.Reply, rows: list[list[str]]) -> list[Observation]:
        try:
            return [
                Observation(date.fromisoformat(day), _number(value), self.source)
                for day, value in rows
                if value.strip() not in _NO_VALUE
            ]
        except ValueError:
            raise reply.unreadable() from None


def _number(text: str) -> Decimal:
    # Decimal would take "NaN" too.
    if not re.fullmatch(r"-?\d+(\.\d+)?", text.strip()):
        raise ValueError("not a number")
    return Decimal(text)
