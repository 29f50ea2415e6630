"""What every adapter takes and gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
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


def written_by(message: Message, profile: Profile) -> bool:
    """Whether its raw form can go back: signed reasoning is valid only for the model that made it."""
    return message.raw is not None and (message.provider, message.model) == (profile.provider.name, profile.model)
