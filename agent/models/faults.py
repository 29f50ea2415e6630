"""Turns a provider's failure into a sentence that names the provider and the remedy."""

import re
from urllib.parse import urlsplit

from agent.models.protocol import Fault, Unreachable
from agent.models.providers import Profile
from core.errors import Unavailable
from core.language import tr, tr_context

_LONGEST_WAIT_SECONDS = 10
# Providers report an empty balance as 400, 402 or 429, so only the words can tell.
_OUT_OF_MONEY = re.compile(
    r"insufficient[_ ](quota|balance|credits?)|credit[_ ]balance|spend_limit|(usage|billing)_\w*limit_\w+",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"api[_ ]key (not valid|invalid)|invalid[_ ](x-)?api[_ -]key", re.IGNORECASE)
_TOO_LONG = re.compile(r"context[_ ](length|window|size)|prompt is too long", re.IGNORECASE)
_BUSY = re.compile(r"overloaded|server_error|api_error|rate_limit|reasoning_deadline", re.IGNORECASE)


class ModelDown(Unavailable):
    """The model gave no answer. Commands and buttons do not need it."""


def is_passing(fault: BaseException) -> bool:
    """Whether another try, soon, could succeed."""
    if not isinstance(fault, Fault) or _OUT_OF_MONEY.search(str(fault)):
        return False
    if (wait := asked_wait_seconds(fault)) and wait > _LONGEST_WAIT_SECONDS:
        return False
    if fault.status is None:
        return isinstance(fault, Unreachable) or bool(_BUSY.search(str(fault)))
    return fault.status in (408, 409, 429) or fault.status >= 500


def is_out_of_money(fault: Fault) -> bool:
    return fault.status == 402 or bool(_OUT_OF_MONEY.search(str(fault)))


def asked_wait_seconds(fault: Fault) -> float | None:
    seconds = re.fullmatch(r"\d+(\.\d+)?", fault.retry_after or "")
    return float(seconds[0]) if seconds else None


def explained(fault: Fault, profile: Profile) -> ModelDown:
    return ModelDown(_sentence(fault, profile, " ".join(str(fault).replace(profile.api_key, "…").split())))


def _sentence(fault: Fault, profile: Profile, detail: str) -> str:
    who, key_setting = tr(profile.provider.title), profile.provider.key_setting
    if isinstance(fault, Unreachable):
        return tr(
            "{provider} could not be reached at {host}, or broke off its answer. {remedy}",
            provider=who,
            host=urlsplit(profile.base_url).hostname,
            remedy=tr("Try again shortly.")
            if key_setting
            else tr("Check that it is running and AGENT_BASE_URL is right."),
        )
    if is_out_of_money(fault):
        return tr(
            "{provider} says the account is out of credit or at its spending limit. "
            "Add credit or raise the limit there.",
            provider=who,
        )
    if fault.status == 401 or _BAD_KEY.search(detail):
        names = tr_context("between two choices", " or ").join(filter(None, (key_setting, "AGENT_API_KEY")))
        return tr("{provider} refused the API key. Correct {names} and restart.", provider=who, names=names)
    if fault.status == 404:
        return tr(
            "{provider} does not know the model {model}. Check AGENT_MODEL and AGENT_BASE_URL.",
            provider=who,
            model=profile.model,
        )
    if _TOO_LONG.search(detail):
        return tr("{provider} found this thread too long. Start another with /new.", provider=who)
    if fault.status == 429 and (wait := asked_wait_seconds(fault)):
        return tr("{provider} is limiting requests. Try again in {wait:.0f} seconds.", provider=who, wait=wait)
    if fault.status == 429:
        return tr("{provider} is limiting requests. Try again in a minute.", provider=who)
    if (fault.status or 0) >= 500 or _BUSY.search(detail):
        return tr("{provider} is overloaded or down. Try again in a few minutes.", provider=who)
    return tr(
        "{provider} refused the request (“{detail}”). Check the AGENT_ settings, or try /new.",
        provider=who,
        detail=detail[:240],
    )
