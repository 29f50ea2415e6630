"""One HTTP request to a data service. No error from here holds an address, a header or a reply: any may hold a key."""

import asyncio
import importlib
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from core.errors import Unavailable
from core.language import tr, tr_later

log = logging.getLogger(__name__)

Shape = TypeVar("Shape", bound=BaseModel)

TIMEOUT_SECONDS = 8.0
NOT_ANSWERING = tr_later("not answering")
_LARGEST_REPLY_BYTES = 4_000_000


@dataclass(frozen=True)
class Access:
    """Where a service is, and the key to it."""

    base_url: str
    key: str = field(repr=False)

    def at(self, path: str) -> str:
        return self.base_url.rstrip("/") + path


class Failed(Unavailable):
    """`why` is the trouble in two or three words, for a list of what is missing. Code compares it."""

    def __init__(self, service: str, why: str, remedy: str | None = None) -> None:
        remedy = remedy or tr("Try again in a minute.")
        super().__init__(tr("{service}: {why}. {remedy}", service=service, why=tr(why), remedy=remedy))
        self.why, self.remedy = why, remedy


class KeyRefused(Failed):
    def __init__(self, service: str, setting: str) -> None:
        super().__init__(service, tr_later("key refused"), tr("The owner should check {setting}.", setting=setting))


class LimitReached(Failed):
    def __init__(self, service: str, remedy: str | None = None) -> None:
        super().__init__(service, tr_later("limit reached"), remedy or tr("Try again later."))


@dataclass(frozen=True)
class Reply:
    service: str
    status: int
    text: str = field(repr=False)

    def checked(self) -> str:
        """The body of a success. Raises `Failed` for any other status."""
        if self.status == 200:
            return self.text
        log.warning("%s answered with status %s", self.service, self.status)
        if self.status == 429:
            raise LimitReached(self.service)
        if self.status >= 500:
            raise Failed(self.service, NOT_ANSWERING)
        raise Failed(
            self.service, tr("error {code}", code=self.status), tr("If that lasts, check its address in the settings.")
        )

    def read(self, shape: type[Shape]) -> Shape:
        try:
            return shape.model_validate_json(self.checked())
        except ValidationError:
            raise self.unreadable() from None

    def each_of(self, items: Sequence[object], shape: type[Shape]) -> list[Shape]:
        """An odd item is left out. If all are odd, the format has changed, which is not the same as no results."""
        found = []
        for item in items:
            with suppress(ValidationError):
                found.append(shape.model_validate(item))
        if items and not found:
            raise self.unreadable()
        return found

    def unreadable(self) -> Failed:
        log.warning("%s gave a reply that cannot be read", self.service)
        return Failed(self.service, tr_later("unreadable reply"))


async def get(service: str, url: str, query: Mapping[str, str], headers: Mapping[str, str] | None = None) -> Reply:
    """Raises `Failed` when no whole reply came."""
    return await _send(service, "GET", url, query, headers)


async def post(service: str, url: str, question: Mapping[str, object]) -> Reply:
    """For a service that takes its questions as JSON."""
    return await _send(service, "POST", url, question=question)


async def _send(
    service: str,
    method: str,
    url: str,
    query: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    question: Mapping[str, object] | None = None,
) -> Reply:
    # The first import is slow, and must not hold up the event loop.
    await asyncio.to_thread(importlib.import_module, "aiohttp")
    import aiohttp

    body = bytearray()
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            aiohttp.ClientSession(trust_env=True) as session,
            # A redirect would carry the key to whatever host it names.
            session.request(
                method, url, params=query, headers=headers, json=question, allow_redirects=False
            ) as response,
        ):
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > _LARGEST_REPLY_BYTES:
                    raise Failed(service, tr_later("unreadable reply"))
    except (TimeoutError, aiohttp.ClientError, OSError, ValueError) as error:
        why = tr_later("timed out") if isinstance(error, TimeoutError) else NOT_ANSWERING
        log.warning("%s failed: %s", service, type(error).__name__)
    else:
        return Reply(service, response.status, body.decode("utf-8-sig", "replace"))
    # Raised out here so that it has no context, which would hold the address.
    raise Failed(service, why)
