"""yfinance, tamed: blocking calls that return plain data, and tell an outage from an unknown symbol."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yfinance
from yfinance.data import YfData
from yfinance.exceptions import YFRateLimitError, YFTickerMissingError

from core.errors import NoData, Unavailable

log = logging.getLogger(__name__)

_NOT_FOUND = 404
_META = (
    *("currency", "instrumentType", "exchangeTimezoneName", "longName", "shortName"),
    *("regularMarketPrice", "regularMarketTime"),
)
_COLUMNS = ("Open", "High", "Low", "Close", "Volume", "Dividends", "Stock Splits")


@dataclass(frozen=True)
class Chart:
    meta: dict[str, Any]
    # A time, then `_COLUMNS`.
    rows: list[tuple[Any, ...]]


class YahooClient:
    """Raises `NoData` when Yahoo says that it has nothing, and `Unavailable` for anything else."""

    def __init__(self, cache_folder: Path, session: object = None) -> None:
        self._session = session
        # By default yfinance turns an outage into an empty result, which looks like a delisting.
        yfinance.config.debug.hide_exceptions = False
        yfinance.set_tz_cache_location(str(cache_folder))

    def chart(self, symbol: str, period: str, interval: str, adjusted: bool) -> Chart:
        with _translated(symbol):
            ticker = self._ticker(symbol)
            frame = ticker.history(period=period, interval=interval, auto_adjust=adjusted)
            meta = ticker.get_history_metadata()
            rows = frame.reindex(columns=_COLUMNS).dropna(subset=_COLUMNS[:4]).fillna(dict.fromkeys(_COLUMNS[5:], 0))
            return Chart({key: meta.get(key) for key in _META}, list(rows.itertuples(name=None)))

    def info(self, symbol: str) -> dict[str, Any]:
        with _translated(symbol):
            return dict(self._ticker(symbol).info or {})

    def calendar(self, symbol: str) -> dict[str, Any]:
        with _translated(symbol):
            return dict(self._ticker(symbol).calendar)

    def news(self, symbol: str) -> list[dict[str, Any]]:
        with _translated(symbol):
            return list(self._ticker(symbol).get_news(count=15))

    def search(self, name: str) -> list[dict[str, Any]]:
        with _translated(name):
            found = yfinance.Search(name, news_count=0, enable_fuzzy_query=True, session=self._session, timeout=10)
            return list(found.quotes)

    def _ticker(self, symbol: str) -> Any:
        # A Ticker keeps its answers, failures too, for life.
        return yfinance.Ticker(symbol, session=self._session)


@contextmanager
def _translated(subject: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # yfinance caches error replies process-wide, with no expiry.
        YfData.cache_get.cache_clear()
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status == _NOT_FOUND or _says_no_data(error):
            raise NoData(f"Yahoo Finance has no such data for {subject}.") from error
        log.warning("Yahoo Finance failed for %s: %s", subject, type(error).__name__)
        trouble = "is limiting requests" if isinstance(error, YFRateLimitError) else "is not answering"
        raise Unavailable(
            f"Yahoo Finance {trouble}, so I have no data for {subject} now. Try again in a minute."
        ) from error


def _says_no_data(error: Exception) -> bool:
    """yfinance raises "prices missing" for any error in a chart reply, a server's own failure included."""
    if not isinstance(error, YFTickerMissingError):
        return False
    reason = getattr(error, "yahoo_reason", None)
    if reason:
        return any(words in reason.lower() for words in ("no data", "not found", "delisted", "doesn't exist"))
    return "status_code" not in str(error)
