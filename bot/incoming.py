"""What a platform hands the router."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta

from bot.attachments import Attachment
from core.people import Chat


@dataclass(frozen=True)
class Incoming:
    """From a person whom the platform has identified. With no text, press or attachment, it is such as a sticker."""

    person_id: int
    chat: Chat
    # The same for a redelivery.
    key: str
    # With a press: what was typed into its dialog.
    text: str | None = None
    press: str | None = None
    # The message that was pressed or replied to.
    message: str | None = None
    # A message that stands in for the answer until it comes.
    placeholder: str | None = None
    age: timedelta = timedelta()
    rate_limited: bool = False
    # The language of the person's app, such as `zh-hans`, where it tells.
    locale: str | None = None
    # Shows a passing remark on a press, if there is still time. Returns whether it did.
    toast: Callable[[str], Awaitable[bool]] | None = None
    # Deletes the person's message, where the platform allows it. Returns whether it did.
    delete: Callable[[], Awaitable[bool]] | None = None
    # Any text is then its caption.
    attachment: Attachment | None = None
