"""A file in a Discord message."""

import aiohttp
import discord

from bot.attachments import Attachment, kind_of
from core.errors import Unavailable
from core.language import tr


def attachment_of(sent: discord.Attachment) -> Attachment:
    async def download() -> bytes:
        try:
            return await sent.read()
        except (discord.HTTPException, aiohttp.ClientError, TimeoutError):
            raise Unavailable(tr("I could not download that file; send it again.")) from None

    return Attachment(sent.filename, kind_of(sent.content_type, sent.filename), sent.size, download, sent.duration)
