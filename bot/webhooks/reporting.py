"""What `/status` and `pocketdesk doctor` say of each webhook."""

from datetime import UTC, datetime

from bot.webhooks.endpoints import BAD_CERTIFICATE, TIMED_OUT, UNREACHABLE, Endpoint
from bot.webhooks.sending import GONE, Webhooks
from core.clock import short_time
from core.errors import Unavailable
from core.language import tr, tr_later, tr_plural
from core.webhook_events import Event
from storage.webhooks import Standing

_TROUBLES = {
    TIMED_OUT: tr_later("It did not answer in time."),
    BAD_CERTIFICATE: tr_later("No secure connection could be made; check its certificate."),
    UNREACHABLE: tr_later("It could not be reached."),
    GONE: tr_later("It answered 410 Gone, so it is sent nothing more until a restart."),
}


async def states(webhooks: Webhooks) -> dict[int, str]:
    """By each endpoint's number."""
    if webhooks.is_muted:
        return {each.number: tr("off, since the prices are not live") for each in webhooks.endpoints}
    return {each.number: _state(await webhooks.standing(each)) for each in webhooks.endpoints}


async def check(webhooks: Webhooks, endpoint: Endpoint) -> str:
    """Sends a `ping`. Raises `Unavailable` if that fails, or if real events have."""
    ping = Event("ping", datetime.now(UTC), {})
    failure, standing = await endpoint.post(ping.id, ping.body, ping.at), await webhooks.standing(endpoint)
    if failure:
        remedy = "Check its address in WEBHOOK_URLS, and that it has the same WEBHOOK_SECRET."
        raise Unavailable(" ".join([_trouble(failure.trouble), *_backlog(standing), remedy]))
    if (standing.trouble and standing.waiting) or standing.dropped:
        raise Unavailable(" ".join(["It took a ping, but has not taken every event.", *_problems(standing)]))
    return "it took a signed ping"


def _state(standing: Standing) -> str:
    if standing.trouble or standing.dropped:
        return " ".join(["⚠️", *_problems(standing)])
    if standing.took_at:
        return tr("ok, last delivered {time}", time=short_time(standing.took_at))
    return tr("nothing delivered yet")


def _problems(standing: Standing) -> list[str]:
    return [*([_trouble(standing.trouble)] if standing.trouble else []), *_backlog(standing)]


def _trouble(trouble: str) -> str:
    if trouble in _TROUBLES:
        return tr(_TROUBLES[trouble])
    if trouble.startswith("3"):
        return tr("It answered {status}, a redirect, which is never followed.", status=trouble)
    return tr("It answered {status}.", status=trouble)


def _backlog(standing: Standing) -> list[str]:
    waiting = tr_plural("{count} event is waiting.", "{count} events are waiting.", standing.waiting)
    dropped = tr_plural("{count} event was given up.", "{count} events were given up.", standing.dropped)
    return [waiting] * bool(standing.waiting) + [dropped] * bool(standing.dropped)
