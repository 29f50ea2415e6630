"""A thread's messages, in a form that belongs to no model provider."""

import json
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

# What a shared thread keeps in place of a personal answer.
ANSWERED_IN_PRIVATE = "(Answered in private.)"


class Role(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"
    # Something that code answered, kept so that the agent can follow on from it.
    DESK = "desk"


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    # JSON as the model wrote it, which may not be valid.
    arguments: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "arguments", _storable(self.arguments))

    @property
    def parsed(self) -> dict[str, Any] | None:
        try:
            # An escape in the JSON can be half of a character too.
            value = json.loads(_storable(json.dumps(json.loads(self.arguments), ensure_ascii=False)))
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None


@dataclass(frozen=True)
class Usage:
    """Input includes what was cached; output includes reasoning."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    cache_write_tokens: int = 0


@dataclass(frozen=True)
class Message:
    role: Role
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    # On a tool result.
    call_id: str | None = None
    failed: bool = False
    # On an assistant message. `raw` is what its provider needs sent back, such as signed reasoning.
    provider: str | None = None
    model: str | None = None
    usage: Usage | None = None
    raw: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", _storable(self.text))


@dataclass(frozen=True)
class Turn:
    """A person's message and all that followed from it."""

    id: int
    messages: tuple[Message, ...]


def _storable(text: str) -> str:
    """A stream can cut an emoji in two. Its halves are joined, and a lone one, which is not UTF-8, is replaced."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
