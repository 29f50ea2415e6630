"""The file in a Telegram message."""

from datetime import timedelta

from telegram import Message
from telegram.error import TelegramError

from bot.attachments import Attachment, kind_of, require_within_limit
from core.errors import Unavailable
from core.language import tr


def attachment_of(message: Message) -> Attachment | None:
    sent = message.document or message.voice or message.audio
    if sent is None:
        return None

    async def download() -> bytes:
        try:
            file = await sent.get_file()
            require_within_limit(file.file_size or 0)
            return bytes(await file.download_as_bytearray())
        except TelegramError:
            # The library's own message can hold the file's address, which has the token in it.
            raise Unavailable(tr("I could not download that file; send it again.")) from None

    # The name and the type come from the message, since getFile may lose them.
    name = getattr(sent, "file_name", None) or ""
    kind = kind_of(sent.mime_type, name) if message.document else "audio"
    length = getattr(sent, "duration", None)
    seconds = length.total_seconds() if isinstance(length, timedelta) else length
    return Attachment(name, kind, sent.file_size, download, seconds)
