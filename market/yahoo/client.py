"""yfinance, tamed: blocking calls that return plain data, and tell an outage from an unknown symbol."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import yfinance
from yfinance._http import new_session
from yfinance.data import YfData
from yfinance.exceptions import YFRateLimitError, YFTickerMissingError

from core.errors import NoData, Unavailable
from core.language import tr, tr_later

log = logging.getLogger(__name__)

_LIMITING = tr_later("Yahoo Finance is limiting requests, so I have no data for {subject} now. Try again in a minute.")
_SILENT = tr_later("Yahoo Finance is not answering, so I have no data for {subject} now. Try again in a minute.")
_OK, _NO_SUCH_RANGE, _NOT_FOUND = 200, 400, 404
_META = (
    *("currency", "instrumentType", "exchangeTimezoneName", "longName", "shortName"),
    *("regularMarketPrice", "regularMarketTime"),
)
_COLUMNS = ("Open", "High", "Low", "Close", "Volume", "Dividends", "Stock Splits")


@dataclass(frozen=True)
class Chart:
    meta: dict[str, Any]
    # A time, then `_COLUMNS`. A day with a split or a dividend can have no prices.
    rows: list[tuple[Any, ...]]


class YahooClient:
    """Raises `NoData` when Yahoo says that it has nothing, and `Unavailable` for anything else."""

    def __init__(self, cache_folder: Path, session: Any = None) -> None:
        self._session = session or new_session()
        self._last = threading.local()
        self._session.request = self._noting_status(self._session.request)
        # By default yfinance turns an outage into an empty result, which looks like a delisting.
        yfinance.config.debug.hide_exceptions = False
        yfinance.set_tz_cache_location(str(cache_folder))

    def chart(self, symbol: str, period: str, interval: str, adjusted: bool) -> Chart:
        with self._translated(symbol):
            ticker = self._ticker(symbol)
            frame = ticker.history(period=period, interval=interval, auto_adjust=adjusted)
            meta = ticker.get_history_metadata()
            rows = frame.reindex(columns=_COLUMNS).fillna(dict.fromkeys(_COLUMNS[5:], 0))
            return Chart({key: meta.get(key) for key in _META}, list(rows.itertuples(name=None)))

    def info(self, symbol: str) -> dict[str, Any]:
        with self._translated(symbol):
            return dict(self._ticker(symbol).info or {})

    def calendar(self, symbol: str) -> dict[str, Any]:
        with self._translated(symbol):
            return dict(self._ticker(symbol).calendar)

    def expiries(self, symbol: str) -> list[date]:
        with self._translated(symbol):
            return [date.fromisoformat(each) for each in self._ticker(symbol).options]

    def chain(self, symbol: str, expiry: date) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The underlying's quote, and a row for each contract without its empty cells. Both are empty if unlisted."""
        with self._translated(symbol):
            ticker = self._ticker(symbol)
            found = ticker.option_chain(str(expiry)) if str(expiry) in ticker.options else None
            if found is None or found.calls is None:
                return {}, []
            rows = (row for frame in (found.calls, found.puts) for _, row in frame.iterrows())
            return dict(found.underlying), [row.dropna().to_dict() for row in rows]

    def news(self, symbol: str) -> list[dict[str, Any]]:
        with self._translated(symbol):
            return list(self._ticker(symbol).get_news(count=15))

    def search(self, name: str) -> list[dict[str, Any]]:
        with self._translated(name):
            found = yfinance.Search(name, news_count=0, enable_fuzzy_query=True, session=self._session, timeout=10)
            return list(found.quotes)

    def _ticker(self, symbol: str) -> Any:
        # A Ticker keeps its answers, failures too, for life.
        return yfinance.Ticker(symbol, session=self._session)

    @contextmanager
    def _translated(self, subject: str) -> Iterator[None]:
        self._last.status = None
        try:
            yield
            failure = None
        except Exception as error:  # noqa: BLE001 - yfinance lets every kind of error through
            failure = error
        status = self._last.status
        if failure is None and status in (None, _OK):
            return
        # yfinance caches error replies process-wide, with no expiry.
        YfData.cache_get.cache_clear()
        if status == _NOT_FOUND or (isinstance(failure, YFTickerMissingError) and status in (_OK, _NO_SUCH_RANGE)):
            raise NoData(tr("Yahoo Finance has no such data for {subject}.", subject=subject)) from failure
        log.warning("Yahoo Finance failed for %s: %s, status %s", subject, type(failure).__name__, status)
        raise Unavailable(
            tr(_LIMITING if isinstance(failure, YFRateLimitError) else _SILENT, subject=subject)
        ) from failure

    def _noting_status(self, request: Callable[..., Any]) -> Callable[..., Any]:
        """yfinance reads a JSON error as "nothing found" whatever its status, so the status is kept here."""

        def send(*arguments: object, **options: object) -> Any:
            self._last.status = None
            response = request(*arguments, **options)
            self._last.status = response.status_code
            return response

        return send
