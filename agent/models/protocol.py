"""What every adapter takes and gives."""

import json
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, Protocol

from agent.models.providers import Profile
from core.messages import Message, Role

# Called with all of the text so far.
OnText = Callable[[str], None]


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Prompt:
    system: str
    # User, assistant and tool messages only, with a result for every call.
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    # Where the answer needs less room than the profile allows.
    most_tokens: int | None = None
    # The JSON Schema of the answer, for servers that can hold a model to one.
    schema: dict[str, Any] | None = None

    @property
    def size(self) -> int:
        """In bytes, with all that may be sent."""
        messages = [(m.text, [each.arguments for each in m.calls], m.raw if m.calls else None) for m in self.messages]
        tools = [vars(each) for each in self.tools]
        return len(json.dumps([self.system, messages, tools], ensure_ascii=False, default=str).encode(errors="replace"))

    @property
    def turn_start(self) -> int:
        return max(index for index, message in enumerate(self.messages) if message.role is Role.USER)


class Ending(Enum):
    COMPLETE = auto()
    PAUSED = auto()
    # Its tool calls may parse and still be cut short, so they never run.
    CUT_OFF = auto()
    REFUSED = auto()


@dataclass(frozen=True)
class Completion:
    message: Message
    ending: Ending
    warning: str | None = None


class Fault(Exception):
    """A failed request, in the provider's words. `status` is None when there was no HTTP error."""

    def __init__(self, detail: str, status: int | None = None, retry_after: str | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.retry_after = retry_after


class Unreachable(Fault):
    """No connection, or a stream that stopped before its end."""


class Adapter(Protocol):
    async def complete(self, prompt: Prompt, options: Mapping[str, Any], on_text: OnText) -> Completion:
        """One streamed request, with `options` added to its body. Raises `Fault`."""

    async def close(self) -> None: ...


class Payer(Protocol):
    async def pay_for(
        self, profile: Profile, prompt: Prompt, call: Callable[[OnText], Awaitable[Completion]], on_text: OnText
    ) -> Completion:
        """Makes the call if it can be afforded, and charges for it."""


def alternating(messages: Iterable[Message]) -> list[Message]:
    """With each run of the user's joined into one, since some chat templates insist that the roles alternate."""
    joined: list[Message] = []
    for message in messages:
        if joined and joined[-1].role is message.role is Role.USER:
            message = replace(message, text=f"{joined.pop().text}\n{message.text}")
        joined.append(message)
    return joined


def written_by(message: Message, profile: Profile) -> bool:
    """Whether its raw form can go back: signed reasoning is valid only for the model that made it."""
    return message.raw is not None and (message.provider, message.model) == (profile.provider.name, profile.model)
