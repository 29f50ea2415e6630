"""A file that came with a message. Nothing is downloaded until it is read."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from core.errors import BadInput
from core.language import tr
from core.limits import MAX_FILE_BYTES

Kind = Literal["document", "audio", "picture"]


@dataclass(frozen=True)
class Attachment:
    name: str
    kind: Kind
    # In bytes; None where the platform does not say.
    size: int | None
    # Raises `Unavailable`.
    download: Callable[[], Awaitable[bytes]]
    # Of audio; None where the platform does not say.
    seconds: float | None = None

    async def read(self) -> bytes:
        """Raises `BadInput` for one that is too large, before the download where its size is known."""
        require_within_limit(self.size or 0)
        content = await self.download()
        require_within_limit(len(content))
        return content


def kind_of(media_type: str | None, name: str) -> Kind:
    # Python knows no type for these unless the system has a list.
    if name.lower().endswith((".ogg", ".oga", ".opus", ".m4a")):
        return "audio"
    kinds: dict[str, Kind] = {"audio": "audio", "image": "picture", "video": "picture"}
    return kinds.get((media_type or "").partition("/")[0], "document")


def require_within_limit(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise BadInput(tr("That file is too large: the limit is {limit} MB.", limit=MAX_FILE_BYTES // 1_000_000))
