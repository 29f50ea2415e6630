"""Sends and edits Discord messages. An interaction's reply is used while its token lasts, and a message after."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import aiohttp
import discord

from bot.cards import Card
from bot.outbox import Undeliverable
from bot.platforms.discord import rendering
from bot.platforms.drafts import EditedDraft
from core.errors import Unavailable
from core.people import Chat
from storage import people
from storage.db import Database

NAME = "discord"
_PREVIEW_SECONDS = 1.5
_TOO_MANY_REQUESTS = 429
_IN_THE_DM = "The card is in our direct messages."


def chat_of(channel_id: int | None, user_id: int, shared: bool) -> Chat:
    return Chat(NAME, f"-{channel_id}" if shared else str(user_id))


class DiscordSender:
    name = NAME

    def __init__(self, client: discord.Client, db: Database) -> None:
        self._client, self._db = client, db
        # Interactions that still show "thinking", with whether only their asker can see them.
        self._waiting: dict[str, tuple[discord.Interaction, bool]] = {}

    def hold(self, interaction: discord.Interaction, hidden: bool) -> str:
        """A placeholder for a card to replace."""
        self._waiting[name := f"interaction:{interaction.id}"] = (interaction, hidden)
        return name

    def release(self, placeholder: str) -> bool:
        """Whether no card took its place."""
        return self._waiting.pop(placeholder, None) is not None

    async def send(self, chat: Chat, number: int, card: Card, replacing: str | None) -> str:
        if replacing in self._waiting:
            return await self._reply(*self._waiting.pop(replacing), chat, card)
        return await self._post(chat, card, replacing if (replacing or "").isdigit() else None)

    async def edit(self, chat: Chat, message: str, card: Card) -> None:
        if message.isdigit():
            with _translated():
                target = (await self._channel(chat)).get_partial_message(int(message))
                await target.edit(embed=rendering.embeds(card)[0], view=rendering.view(card), attachments=[])

    def draft(self, chat: Chat) -> EditedDraft:
        async def preview(message: str | None, card: Card) -> str | None:
            with suppress(Unavailable):
                return await self._post(chat, card, message)
            return message

        return EditedDraft(preview, _PREVIEW_SECONDS)

    async def private_chat(self, person_id: int) -> Chat | None:
        user_id = await people.user_id_on(self._db.reader, NAME, person_id)
        return Chat(NAME, user_id) if user_id else None

    async def _reply(self, interaction: discord.Interaction, hidden: bool, chat: Chat, card: Card) -> str:
        if hidden and card.proposal:
            # A hidden message cannot be closed later, so a trade card goes to the DM if it can.
            with suppress(Undeliverable):
                message = await self._post(chat, card, None)
                with suppress(Unavailable), _translated():
                    await interaction.edit_original_response(content=_IN_THE_DM)
                return message
        first, *rest = _messages(card)
        try:
            with _translated():
                sent: discord.Message | None = await interaction.edit_original_response(content=None, **_as_edit(first))
                for each in rest:
                    sent = await interaction.followup.send(**each, ephemeral=hidden, wait=True)
        except Undeliverable:
            # The token lasts 15 minutes, and the work took longer.
            return await self._post(chat, card, None)
        return "hidden" if hidden or sent is None else str(sent.id)

    async def _post(self, chat: Chat, card: Card, replacing: str | None) -> str:
        sent = ""
        with _translated():
            channel = await self._channel(chat)
        for index, message in enumerate(_messages(card)):
            if replacing and index == 0:
                with suppress(Undeliverable), _translated():
                    await channel.get_partial_message(int(replacing)).edit(**_as_edit(message))
                    sent = replacing
                    continue
                # The person has deleted that message, and its files have been read.
                message = _messages(card)[0]
            with _translated():
                if card.key:
                    message["nonce"] = f"{card.key}-{index}"
                sent = str((await channel.send(**message, silent=card.silent)).id)
        return sent

    async def _channel(self, chat: Chat) -> discord.PartialMessageable | discord.DMChannel:
        if chat.is_shared:
            return self._client.get_partial_messageable(-int(chat.address))
        return await self._client.create_dm(discord.Object(int(chat.address)))


def _messages(card: Card) -> list[dict[str, Any]]:
    *earlier, last = rendering.embeds(card)
    return [
        *({"embed": each} for each in earlier),
        {"embed": last, "view": rendering.view(card), "files": rendering.files(card)},
    ]


def _as_edit(message: dict[str, Any]) -> dict[str, Any]:
    return {"embed": message["embed"], "view": message.get("view"), "attachments": message.get("files", [])}


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except discord.HTTPException as error:
        if error.status >= 500 or error.status == _TOO_MANY_REQUESTS:
            raise Unavailable(f"Discord is not answering ({error.status}).") from None
        raise Undeliverable(f"Discord refused the message: {error.text} ({error.code})") from None
    except (aiohttp.ClientError, OSError, discord.RateLimited) as error:
        raise Unavailable(f"Discord is not answering ({type(error).__name__}).") from None
