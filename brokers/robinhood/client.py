"""Signed requests and paged lists, with failures as the desk's own errors."""

import asyncio
import importlib
import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlencode, urlsplit

from pydantic import BaseModel, ValidationError

from brokers.pacing import Pause
from brokers.robinhood.signing import SigningKey
from core.clock import Clock
from core.errors import Refused, Unavailable
from core.language import tr, tr_later

if TYPE_CHECKING:
    import aiohttp

log = logging.getLogger(__name__)

Shape = TypeVar("Shape", bound=BaseModel)
Query = Mapping[str, str | Sequence[str]]

TIMEOUT_SECONDS = 10.0
# Version 1 puts its charge in the spread, which can be wider than an entry's allowance, so entries would not fill.
_ROOT = "/api/v2/crypto/"
_UNSTATED_PAUSE_SECONDS = 10
_MOST_PAGES = 200
_LONGEST_REASON = 300
_LIMITING = tr_later("Robinhood is limiting requests. Try again in a minute.")
_NOT_ANSWERING = tr_later("Robinhood is not answering properly. Try again in a minute.")
_KEYS_REFUSED = tr_later(
    "Robinhood refused the keys. Check ROBINHOOD_API_KEY and ROBINHOOD_PRIVATE_KEY, and that this "
    "computer's clock is right to within 30 seconds."
)


class Denied(Unavailable):
    """Robinhood answered, and will not show this."""


class TooLong(Unavailable):
    """A list with more pages than may be read."""


class _Page(BaseModel):
    results: list[Any]
    next: str | None = None


class RobinhoodClient:
    """An order is sent once. After `Unavailable`, Robinhood may or may not have acted on it."""

    def __init__(self, api_key: str, private_key: str, base_url: str, clock: Clock) -> None:
        """Raises `CannotStart` for a private key that is none."""
        self._api_key, self._key = api_key, SigningKey(private_key)
        self._base_url, self._clock = base_url.rstrip("/"), clock
        self._session: aiohttp.ClientSession | None = None
        self._pause = Pause(clock, _LIMITING)

    async def read(
        self, path: str, shape: type[Shape], query: Query | None = None, most_pages: int = _MOST_PAGES
    ) -> list[Shape]:
        """Every page or `Unavailable`: part of a list would read as "no such order"."""
        found, asking = list[Shape](), urlencode(query or {}, doseq=True)
        for _ in range(most_pages):
            try:
                page = parsed(_Page, await self._call("GET", path, asking))
            except Refused as refusal:
                raise Denied(tr("Robinhood would not show the account: {refusal}.", refusal=refusal)) from None
            found += [parsed(shape, each) for each in page.results]
            if not page.next:
                return found
            # Only its query is taken, so that a reply cannot send the key to another host.
            asking = urlsplit(page.next).query
        raise TooLong(
            tr(
                "Robinhood's list is over {most_pages} pages long, which is more than the desk can read.",
                most_pages=most_pages,
            )
        )

    async def post(self, path: str, query: Query | None = None, body: Mapping[str, object] | None = None) -> Any:
        """The JSON of the reply, or None if it has none. Raises `Refused` when Robinhood says no."""
        return await self._call("POST", path, urlencode(query or {}), json.dumps(body).encode() if body else b"")

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    async def _call(self, method: str, path: str, query: str, body: bytes = b"") -> Any:
        self._pause.require_over()
        status, retry_after, content = await self._exchange(method, path, query, body)
        answer = None
        with suppress(ValueError):
            answer = json.loads(content, parse_float=Decimal)
        if 200 <= status < 300:
            return answer
        if status == HTTPStatus.UNAUTHORIZED:
            raise Unavailable(tr(_KEYS_REFUSED))
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            raise self._pause.start(int(retry_after) if retry_after.isdecimal() else _UNSTATED_PAUSE_SECONDS)
        if 400 <= status < 500 and status != HTTPStatus.REQUEST_TIMEOUT:
            raise Refused(self._reason(status, answer))
        log.warning("Robinhood failed for %s %s: status %s", method, path, status)
        raise Unavailable(tr(_NOT_ANSWERING))

    async def _exchange(self, method: str, path: str, query: str, body: bytes) -> tuple[int, str, bytes]:
        if self._session is None:
            await asyncio.to_thread(importlib.import_module, "aiohttp")
        import aiohttp
        from yarl import URL

        self._session = self._session or aiohttp.ClientSession(trust_env=True)
        target = _ROOT + path + (f"?{query}" if query else "")
        headers = self._key.headers(self._api_key, self._clock.now(), method, target, body)
        headers["Content-Type"] = "application/json"
        # Left to itself, it would respell the query after it has been signed.
        url = URL(self._base_url + target, encoded=True)
        try:
            async with (
                asyncio.timeout(TIMEOUT_SECONDS),
                self._session.request(method, url, data=body or None, headers=headers, allow_redirects=False) as reply,
            ):
                return reply.status, reply.headers.get("Retry-After", ""), await reply.read()
        except (aiohttp.ClientError, OSError, ValueError) as error:
            # Only its name: its text can quote the headers.
            log.warning("Robinhood failed for %s %s: %s", method, path, type(error).__name__)
            raise Unavailable(tr(_NOT_ANSWERING)) from None

    def _reason(self, status: int, answer: Any) -> str:
        details = []
        with suppress(KeyError, TypeError, AttributeError):
            for each in answer["errors"]:
                field = (each.get("attr") or "").rpartition(".")[2].replace("non_field_errors", "").replace("_", " ")
                details.append(f"{field}: " * bool(field) + each["detail"].rstrip("."))
        reason = "; ".join(details).replace(self._api_key, "…")[:_LONGEST_REASON]
        if status == HTTPStatus.FORBIDDEN:
            reason = reason or tr("it is not allowed")
        return tr("{reason}. Check the API key's permissions at Robinhood", reason=reason)
        return reason or tr("no reason was given (status {status})", status=status)


def parsed(shape: type[Shape], answer: object) -> Shape:
    """Raises `Unavailable`."""
    try:
        return shape.model_validate(answer)
    except ValidationError as error:
        fields = [".".join(map(str, each["loc"])) for each in error.errors()]
        log.warning("Robinhood's reply could not be read as %s: %s", shape.__name__, fields)
        raise Unavailable(
            tr("Robinhood's answer could not be read. Try again, and check ROBINHOOD_BASE_URL.")
        ) from None
