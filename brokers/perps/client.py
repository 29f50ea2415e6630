"""ccxt's signed requests to Bybit, each sent once, with failures as the desk's own errors.

Its unified calls are not used: they turn figures into floats, and load every market of every kind first.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPStatus
from threading import Lock
from typing import Any

from brokers.pacing import Pause
from core.clock import Clock
from core.errors import CannotStart, Refused, Unavailable
from core.extras import Extra
from core.language import tr, tr_later

log = logging.getLogger(__name__)

Json = Mapping[str, Any]
# `BybitClient.call`.
Call = Callable[[str, str, Json], Awaitable[Json]]

_AT_ONCE = 4
_LONGEST_REASON = 300
_PAUSE_SECONDS = 5
_WRONG_TIME = 10002
_BAD_KEYS = {10003, 10004, 10007, 33004}
_WRONG_ADDRESS = 10010
_RATE_LIMITS = {10006, 10018, 10429}
# Faults of Bybit's own, after which it may have acted on the request.
_UNDECIDED = {10000, 10014, 10016, 10019}
_LIMITING = tr_later("Bybit is limiting requests. Try again in a minute.")
_FAILING = tr_later("Bybit is not answering properly. Try again in a minute.")
_KEYS_REFUSED = tr_later(
    "Bybit refused the keys. Check BYBIT_API_KEY and BYBIT_SECRET, and that they have not expired: "
    "the test venue and the real one have different keys, and LIVE_TRADING chooses between them."
)
_loading = Lock()


class Declined(Refused):
    """A refusal with Bybit's code for it."""

    def __init__(self, code: int, reason: str) -> None:
        super().__init__(reason)
        self.code = code


class _Answered(Exception):
    def __init__(self, status: int, reply: object) -> None:
        self.status, self.reply = status, reply


class BybitClient:
    """After `Unavailable`, Bybit may or may not have acted on the request."""

    def __init__(self, key: str, secret: str, url: str, clock: Clock, timeout_seconds: float = 10) -> None:
        if not Extra.PERPS.is_installed:
            raise CannotStart(f"Bybit needs an extra. {Extra.PERPS.how_to_add}")
        self._key, self._secret, self._url = key, secret, url.rstrip("/")
        self._timeout_seconds, self._clock = timeout_seconds, clock
        self._threads = ThreadPoolExecutor(_AT_ONCE, "bybit")
        self._sdk: Any = None
        self._pause = Pause(clock, _LIMITING)
        self._milliseconds_behind = 0

    async def call(self, method: str, path: str, data: Json) -> Json:
        """The reply's `result`. Raises `Declined` when Bybit says no, and otherwise `Unavailable`."""
        reply = await self._reply(method, path, data)
        if reply["retCode"] == _WRONG_TIME and str(reply.get("time")).isdecimal():
            # Bybit turned it away unread, so this is no second order.
            self._milliseconds_behind += int(reply["time"]) - self._timestamp()
            reply = await self._reply(method, path, data)
        code, result = reply["retCode"], reply.get("result")
        if code == 0 and isinstance(result, dict):
            return result
        if code == _WRONG_TIME:
            raise Unavailable(tr("Bybit says that this computer's clock is wrong. Set it, and try again."))
        if code in _BAD_KEYS:
            raise Unavailable(tr(_KEYS_REFUSED))
        if code == _WRONG_ADDRESS:
            raise Unavailable(
                tr("These Bybit keys are tied to other IP addresses. Add this computer's to them at Bybit.")
            )
        if code in _RATE_LIMITS:
            raise self._pause.start(_PAUSE_SECONDS)
        if code == 0 or code in _UNDECIDED:
            raise _failed(method, path, f"code {code}")
        reason = (
            str(reply.get("retMsg") or tr("no reason was given")).replace(self._secret, "…").replace(self._key, "…")
        )
        raise Declined(code, tr("{reason} (Bybit's code {code})", reason=reason[:_LONGEST_REASON], code=code))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._sdk:
            self._sdk.session.close()

    async def _reply(self, method: str, path: str, data: Json) -> Json:
        self._pause.require_over()
        in_a_thread = partial(asyncio.get_running_loop().run_in_executor, self._threads)
        if self._sdk is None:
            await in_a_thread(self._load)
        try:
            # The socket's own time-out starts again with every byte.
            async with asyncio.timeout(self._timeout_seconds):
                status, reply = await in_a_thread(_send, self._sdk, method, path, data)
        except TimeoutError:
            raise _failed(method, path, "no reply in time") from None
        except ConnectionError as error:
            # Worded here, since the thread does not know the person's language.
            raise _failed(method, path, str(error)) from None
        if status == HTTPStatus.UNAUTHORIZED:
            raise Unavailable(tr(_KEYS_REFUSED))
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            raise self._pause.start(_PAUSE_SECONDS)
        if status == HTTPStatus.FORBIDDEN:
            self._pause.start(_PAUSE_SECONDS)
            raise Unavailable(
                tr(
                    "Bybit turns this computer away. It serves no address in the United States or mainland China, and "
                    "shuts out for ten minutes one that asks too often."
                )
            )
        if status != HTTPStatus.OK or not isinstance(reply, dict) or not str(reply.get("retCode")).isdecimal():
            raise _failed(method, path, f"status {status}")
        # Without orjson, ccxt reads numbers as text.
        return reply | {"retCode": int(reply["retCode"])}

    def _timestamp(self) -> int:
        return int(self._clock.now().timestamp() * 1000) + self._milliseconds_behind

    def _load(self) -> None:
        with _loading:
            import ccxt

            if self._sdk is not None:
                return
            # At debug level, ccxt logs the header that holds the key.
            quiet = log.getChild("ccxt")
            quiet.setLevel(logging.INFO)
            sdk = ccxt.bybit(
                {
                    "apiKey": self._key,
                    "secret": self._secret,
                    "timeout": self._timeout_seconds * 1000,
                    # Its throttle sleeps, and would hold an exit behind every poll.
                    "enableRateLimit": False,
                    "requests_trust_env": True,
                    "logger": quiet,
                }
            )
            sdk.urls["api"] = dict.fromkeys(sdk.urls["api"], self._url)
            # A redirect would carry the key to another host, or send an order again.
            sdk.session.max_redirects = 0
            sdk.nonce, sdk.handle_errors = self._timestamp, _hand_over
            self._sdk = sdk


def _send(sdk: Any, method: str, path: str, data: Json) -> tuple[int, object]:
    import ccxt

    api = "public" if path.startswith("/v5/market/") else "private"
    try:
        return HTTPStatus.OK, sdk.request(path.removeprefix("/"), api, method, dict(data))
    except _Answered as answered:
        return answered.status, answered.reply
    except (ccxt.BaseError, OSError, ValueError) as error:
        # Only its name: the text of an error about a header quotes the key.
        raise ConnectionError(type(error).__name__) from None


def _hand_over(status: int, *exchange: object) -> None:
    """ccxt's own classes do not tell a refusal from a fault after which the order may stand."""
    *_, reply, _request_headers, _request_body = exchange
    raise _Answered(status, reply)


def _failed(method: str, path: str, how: str) -> Unavailable:
    log.warning("Bybit failed for %s %s: %s", method, path, how)
    return Unavailable(tr(_FAILING))
