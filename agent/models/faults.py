"""Turns a provider's failure into a sentence that names the provider and the remedy."""

import re
from urllib.parse import urlsplit

from agent.models.protocol import Fault, Unreachable
from agent.models.providers import Profile
from core.errors import Unavailable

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


def asked_wait_seconds(fault: Fault) -> float | None:
    return (
        float(fault.retry_after)
        if re.fullmatch(r"\d+(\.\d+)?", fault.retry_after or "") and fault.retry_after
        else None
    )


def explained(fault: Fault, profile: Profile) -> ModelDown:
    provider, detail = profile.provider, " ".join(str(fault).replace(profile.api_key, "…").split())
    if isinstance(fault, Unreachable):
        remedy = (
            "Check that it is running and AGENT_BASE_URL is right" if not provider.key_setting else "Try again shortly"
        )
        what = f"could not be reached at {urlsplit(profile.base_url).hostname}, or broke off its answer. {remedy}."
    elif fault.status == 402 or _OUT_OF_MONEY.search(detail):
        what = "says the account is out of credit or at its spending limit. Add credit or raise the limit there."
    elif fault.status == 401 or _BAD_KEY.search(detail):
        names = " or ".join(filter(None, (provider.key_setting, "AGENT_API_KEY")))
        what = f"refused the API key. Correct {names} and restart."
    elif fault.status == 404:
        what = f"does not know the model {profile.model}. Check AGENT_MODEL and AGENT_BASE_URL."
    elif _TOO_LONG.search(detail):
        what = "found this thread too long. Start another with /new."
    elif fault.status == 429:
        wait = asked_wait_seconds(fault)
        what = f"is limiting requests. Try again in {f'{wait:.0f} seconds' if wait else 'a minute'}."
    elif (fault.status or 0) >= 500 or _BUSY.search(detail):
        what = "is overloaded or down. Try again in a few minutes."
    else:
        what = f"refused the request (“{detail[:240]}”). Check the AGENT_ settings, or try /new."
    return ModelDown(f"{provider.title} {what}")
