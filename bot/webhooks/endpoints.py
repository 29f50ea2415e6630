"""One signed request to one of the owner's addresses. Nothing from here holds the address, which is a secret."""

import asyncio
import base64
import hashlib
import hmac
import importlib
from dataclasses import dataclass, field
from datetime import datetime

from bot.setting_forms import signing_key_in
from bot.settings import Settings
from core.errors import CannotStart

TIMEOUT_SECONDS = 15.0
TIMED_OUT, BAD_CERTIFICATE, UNREACHABLE = "timeout", "certificate", "unreachable"


@dataclass(frozen=True)
class Failure:
    # An HTTP status, or one of the words above.
    trouble: str
    asked_wait_seconds: int = 0


@dataclass(frozen=True)
class Endpoint:
    # Its place in the setting, which is how people are told of it.
    number: int
    url: str = field(repr=False)
    key: bytes = field(repr=False)

    @property
    def id(self) -> str:
        return hashlib.sha256(self.url.encode()).hexdigest()[:16]

    async def post(self, event_id: str, body: str, now: datetime) -> Failure | None:
        await asyncio.to_thread(importlib.import_module, "aiohttp")
        import aiohttp

        sent_at = str(int(now.timestamp()))
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "Pocketdesk",
            "webhook-id": event_id,
            "webhook-timestamp": sent_at,
            "webhook-signature": signature(self.key, event_id, sent_at, body),
        }
        try:
            async with (
                asyncio.timeout(TIMEOUT_SECONDS),
                aiohttp.ClientSession(trust_env=True) as session,
                # A redirect would carry the owner's trades to a host that they never named. The body is not read.
                session.post(self.url, data=body.encode(), headers=headers, allow_redirects=False) as reply,
            ):
                status, wait = reply.status, reply.headers.get("Retry-After", "")
        except TimeoutError:
            return Failure(TIMED_OUT)
        except aiohttp.ClientSSLError:
            return Failure(BAD_CERTIFICATE)
        except (aiohttp.ClientError, OSError, ValueError):
            return Failure(UNREACHABLE)
        return None if 200 <= status < 300 else Failure(str(status), int(wait[:9]) if wait.isdecimal() else 0)


def signature(key: bytes, event_id: str, sent_at: str, body: str) -> str:
    return "v1," + base64.b64encode(hmac.digest(key, f"{event_id}.{sent_at}.{body}".encode(), "sha256")).decode()


def endpoints_in(settings: Settings) -> list[Endpoint]:
    """Raises `CannotStart`: nothing is ever sent unsigned."""
    if not settings.webhook_addresses:
        return []
    if settings.webhook_secret is None:
        raise CannotStart("WEBHOOK_URLS needs WEBHOOK_SECRET, which signs what is sent: `openssl rand -base64 32`.")
    key = signing_key_in(settings.webhook_secret.get_secret_value())
    return [Endpoint(number, url, key) for number, url in enumerate(settings.webhook_addresses, 1)]
