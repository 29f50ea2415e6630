"""alpaca-py, tamed: raw JSON, a time-out, no hidden retries, and failures as the desk's own errors."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from threading import Lock
from typing import Any

from brokers.pacing import Pause
from core.clock import Clock, SystemClock
from core.errors import Refused, Unavailable
from core.language import tr, tr_later

log = logging.getLogger(__name__)

_AT_ONCE = 4
# The one list of market data that is on the trading host, where it shares 200 requests a minute with orders.
_CONTRACTS, _CONTRACT_READS_A_MINUTE = "/v2/options/contracts", 30
_UNSTATED_PAUSE_SECONDS = 5
_LONGEST_REASON = 300
_LIMITING = tr_later("Alpaca is limiting requests. Try again in a minute.")
_KEYS_REFUSED = tr_later(
    "Alpaca refused the keys. Check ALPACA_API_KEY, ALPACA_SECRET_KEY and ALPACA_BASE_URL: a paper "
    "account and a live one have different keys."
)
# Two threads that import one package at once can each be handed half of it.
_importing = Lock()


@dataclass
class _Host:
    url: str
    pause: Pause
    # Threads of its own, so that slow prices never hold up an order.
    threads: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(_AT_ONCE, "alpaca"))
    sdk: Any = None


class _Rejected(Exception):
    def __init__(self, response: Any) -> None:
        self.response = response


class AlpacaClient:
    """Every request is sent once. After `Unavailable`, Alpaca may or may not have acted on it."""

    def __init__(
        self,
        key: str,
        secret: str,
        trading_url: str,
        data_url: str,
        timeout_seconds: float = 10,
        clock: Clock | None = None,
    ) -> None:
        self._key, self._secret, self._timeout_seconds = key, secret, timeout_seconds
        self._clock = clock or SystemClock()
        # Alpaca's dashboard shows the address with its version.
        self._trading, self._data = (
            _Host(url.rstrip("/").removesuffix("/v2"), Pause(self._clock, _LIMITING)) for url in (trading_url, data_url)
        )
        self._contract_reads: deque[float] = deque(maxlen=_CONTRACT_READS_A_MINUTE)
        self._contract_turn = asyncio.Lock()

    async def trade(self, method: str, path: str, data: Mapping[str, Any] | None = None) -> Any:
        """None for a 404 or a 204. Raises `Refused` when Alpaca says no, and otherwise `Unavailable`."""
        try:
            return await self._call(self._trading, method, path, data)
        except _Rejected as rejected:
            if rejected.response.status_code == HTTPStatus.NOT_FOUND:
                return None
            raise Refused(self._reason(rejected.response)) from None

    async def data(self, path: str, query: Mapping[str, Any]) -> Any:
        """Raises `Unavailable` for every failure."""
        try:
            if path == _CONTRACTS:
                return await self._contracts(query)
            return await self._call(self._data, "GET", path, query)
        except _Rejected as rejected:
            raise Unavailable(
                tr("Alpaca would not give that data: {response}", response=self._reason(rejected.response))
            ) from None

    async def listen(self, wake: Callable[[], None]) -> None:
        """Calls `wake` on each trade update until cancelled. Updates during a reconnection are lost."""

        async def on_update(_: object) -> None:
            wake()

        stream = await asyncio.to_thread(self._new_stream)
        stream.subscribe_trade_updates(on_update)
        # The SDK's public `run` wants an event loop of its own.
        running = asyncio.create_task(stream._run_forever())
        try:
            await asyncio.shield(running)
        finally:
            # The SDK waits with `wait_for`, which can swallow a cancellation, so it is also told to stop.
            await stream.stop_ws()
            running.cancel()
            await asyncio.wait([running])
            await stream.close()

    def close(self) -> None:
        for host in (self._trading, self._data):
            host.threads.shutdown(wait=False, cancel_futures=True)
            if host.sdk:
                host.sdk._session.close()

    async def _contracts(self, query: Mapping[str, Any]) -> Any:
        """Rationed, and one at a time, so that a scan of many chains never holds up an exit."""
        now, reads = self._clock.now().timestamp(), self._contract_reads
        if len(reads) == reads.maxlen and now - reads[0] < 60:
            raise Unavailable(tr("I am keeping the rest of this minute's Alpaca requests for orders."))
        reads.append(now)
        async with self._contract_turn:
            return await self._call(self._trading, "GET", _CONTRACTS, query)

    async def _call(self, host: _Host, method: str, path: str, data: Mapping[str, Any] | None) -> Any:
        host.pause.require_over()
        in_a_thread = partial(asyncio.get_running_loop().run_in_executor, host.threads)
        try:
            if host.sdk is None:
                await in_a_thread(self._load, host)
            # The socket's own time-out starts again with every byte.
            async with asyncio.timeout(self._timeout_seconds):
                return await in_a_thread(_send, host.sdk, method, path, data)
        except _Rejected as rejected:
            status = rejected.response.status_code
            if status == HTTPStatus.UNAUTHORIZED:
                raise Unavailable(tr(_KEYS_REFUSED)) from None
            if status == HTTPStatus.TOO_MANY_REQUESTS:
                raise host.pause.start(self._seconds_until_reset(rejected.response)) from None
            if 400 <= status < 500:
                raise
            failure = f"status {status}"
        except (OSError, ValueError) as error:
            # Only its name: the text of an error about a header quotes the key.
            failure = type(error).__name__
        log.warning("Alpaca failed for %s %s: %s", method, path, failure)
        raise Unavailable(tr("Alpaca is not answering properly. Try again in a minute."))

    def _seconds_until_reset(self, response: Any) -> float:
        reset = response.headers.get("X-RateLimit-Reset", "")
        return float(reset) - self._clock.now().timestamp() if reset.isdecimal() else _UNSTATED_PAUSE_SECONDS

    def _reason(self, response: Any) -> str:
        message = None
        with suppress(ValueError, KeyError, TypeError):
            message = response.json()["message"]
        if not isinstance(message, str) or not message.strip():
            return tr("no reason was given (status {status_code})", status_code=response.status_code)
        return message.replace(self._secret, "…").replace(self._key, "…")[:_LONGEST_REASON]

    def _load(self, host: _Host) -> None:
        with _importing:
            from alpaca.data.historical.stock import StockHistoricalDataClient
            from alpaca.trading.client import TradingClient

            if host.sdk is None:
                kind = TradingClient if host is self._trading else StockHistoricalDataClient
                sdk: Any = kind(self._key, self._secret, raw_data=True, url_override=host.url)
                # Left alone, it waits for ever and sends a POST up to four times. It has no options for either.
                sdk._retry = 0
                hooks = {"response": _require_an_answer}
                sdk._session.request = partial(sdk._session.request, timeout=self._timeout_seconds, hooks=hooks)
                host.sdk = sdk

    def _new_stream(self) -> Any:
        with _importing:
            from alpaca.trading.stream import TradingStream

        # At debug level, websockets logs the frame that holds the keys.
        quiet = log.getChild("stream")
        quiet.setLevel(logging.INFO)
        options = {"ping_interval": 10, "ping_timeout": 30, "close_timeout": 1, "logger": quiet}
        url = f"ws{self._trading.url.removeprefix('http')}/stream"
        return TradingStream(self._key, self._secret, raw_data=True, url_override=url, websocket_params=options)


def _send(sdk: Any, method: str, path: str, data: Mapping[str, Any] | None) -> Any:
    from alpaca.common.exceptions import APIError

    _, version, rest = path.split("/", 2)
    try:
        return sdk._request(method, f"/{rest}", None if data is None else dict(data), api_version=version)
    except APIError as error:
        raise _Rejected(error.response) from None


def _require_an_answer(response: Any, **_: object) -> None:
    """The SDK returns None for a redirect or an empty reply, which would read as "no such order"."""
    status, is_empty = response.status_code, response.content.strip() in (b"", b"null")
    if 300 <= status < 400 or (status < 300 and status != HTTPStatus.NO_CONTENT and is_empty):
        raise _Rejected(response)
