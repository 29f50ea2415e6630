"""What the two adapters on the OpenAI SDK share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import openai

from agent.models.protocol import Fault, Unreachable
from agent.models.providers import Profile


def connect(profile: Profile) -> openai.AsyncOpenAI:
    # The key is always passed: given none, the SDK sends OPENAI_API_KEY to whatever the base URL is.
    client = openai.AsyncOpenAI(api_key=profile.api_key, base_url=profile.base_url, max_retries=0)
    if profile.provider.name != "openai":
        client.organization = client.project = None
    return client


@contextmanager
def faults() -> Iterator[None]:
    try:
        yield
    except openai.APIConnectionError as error:
        raise Unreachable(str(error)) from error
    except openai.APIStatusError as error:
        raise Fault(str(error.body or error), error.status_code, error.response.headers.get("retry-after")) from error
    except openai.APIError as error:
        raise fault_in(error.body or str(error)) from error
    except ValueError as error:
        raise Unreachable("the stream was not JSON") from error


async def require_events(stream: openai.AsyncStream[Any]) -> None:
    """OpenRouter can answer 200 with a plain error body, which the SDK reads as an empty stream."""
    if "application/json" in stream.response.headers.get("content-type", ""):
        await stream.response.aread()
        body = stream.response.json()
        raise fault_in(body.get("error", "the server did not stream") if isinstance(body, dict) else body)


def fault_in(body: object) -> Fault:
    code = body.get("code") if isinstance(body, dict) else None
    return Fault(str(body), code if isinstance(code, int) else None)
