"""Sends and edits Discord messages. An interaction's reply is used while its token lasts, and a message after."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import aiohttp
import discord

from bot.cards import Card
from bot.outbox import Undeliverable
from bot.platforms.discord import rendering
from bot.platforms.drafts import EditedDraft
from core.errors import Unavailable
from core.language import tr, tr_later
from core.people import Chat
from storage import people
from storage.db import Database

NAME = "discord"
_PREVIEW_SECONDS = 1.5
_TOO_MANY_REQUESTS = 429
_IN_THE_DM = tr_later("The card is in our direct messages.")
_DMS_CLOSED = tr_later(
    "I cannot send you direct messages, so fills and stops wait for your next command here. To get "
    "them at once, allow direct messages in this server's Privacy Settings."
)
_HIDDEN_CARDS_KEPT = 200


def chat_of(channel_id: int | None, user_id: int, shared: bool) -> Chat:
    return Chat(NAME, f"-{channel_id}" if shared else str(user_id))


class DiscordSender:
    name = NAME

    def __init__(self, client: discord.Client, db: Database) -> None:
        self._client, self._db = client, db
        # Interactions that still show "thinking", with whether only their asker can see them.
        self._waiting: dict[str, tuple[discord.Interaction, bool]] = {}
        # The hidden interactions being answered, and how to edit each recent hidden trade card.
        self._answering: list[discord.Interaction] = []
        self._editors: dict[str, Callable[..., Awaitable[object]]] = {}

    @contextmanager
    def answering(self, interaction: discord.Interaction) -> Iterator[None]:
        """Meanwhile, what its asker's direct messages refuse is shown to them alone, where they are looking."""
        self._answering.append(interaction)
        try:
            yield
        finally:
            self._answering.remove(interaction)

    def keep_editable(self, message_id: int, edit: Callable[..., Awaitable[object]]) -> None:
        self._editors[f"hidden:{message_id}"] = edit
        if len(self._editors) > _HIDDEN_CARDS_KEPT:
            del self._editors[next(iter(self._editors))]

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
        if replacing in self._editors and len(_messages(card)) == 1:
            # A hidden progress card, unless its token has run out.
            with suppress(Undeliverable):
                await self.edit(chat, replacing, card)
                return replacing
        try:
            return await self._post(chat, card, replacing if (replacing or "").isdigit() else None)
        except Undeliverable:
            interaction = next((each for each in reversed(self._answering) if str(each.user.id) == chat.address), None)
            if interaction is None:
                raise
        # A follow-up to a reply that still shows "thinking" takes its place, and would be overwritten.
        first = self.release(f"interaction:{interaction.id}")
        return await self._show(interaction, True, card, tr(_DMS_CLOSED) if card.proposal else None, as_reply=first)

    async def edit(self, chat: Chat, message: str, card: Card) -> None:
        if edit := self._editors.get(message):
            with _as_desk_errors():
                await edit(content=None, embed=rendering.embeds(card)[0], view=rendering.view(card), attachments=[])
        elif message.isdigit():
            with _as_desk_errors():
                target = (await self._channel(chat)).get_partial_message(int(message))
                await target.edit(embed=rendering.embeds(card)[0], view=rendering.view(card), attachments=[])

    def draft(self, chat: Chat, message: str | None = None) -> EditedDraft:
        async def preview(shown_in: str | None, card: Card) -> str | None:
            with suppress(Unavailable):
                if shown_in is None or shown_in.isdigit():
                    return await self._post(chat, card, shown_in)
                await self.edit(chat, shown_in, card)
            return shown_in

        return EditedDraft(preview, _PREVIEW_SECONDS, message)

    async def private_chat(self, person_id: int) -> Chat | None:
        user_id = await people.user_id_on(self._db.reader, NAME, person_id)
        return Chat(NAME, user_id) if user_id else None

    async def _reply(self, interaction: discord.Interaction, hidden: bool, chat: Chat, card: Card) -> str:
        if hidden and card.proposal:
            # A hidden message can be edited for 15 minutes only, so a trade card goes to the DM if it can.
            with suppress(Undeliverable):
                message = await self._post(chat, card, None)
                with suppress(Unavailable), _as_desk_errors():
                    await interaction.edit_original_response(content=tr(_IN_THE_DM))
                return message
        try:
            return await self._show(interaction, hidden, card, tr(_DMS_CLOSED) if hidden and card.proposal else None)
        except Undeliverable:
            # The token lasts 15 minutes, and the work took longer.
            return await self._post(chat, card, None)

    async def _show(
        self, interaction: discord.Interaction, hidden: bool, card: Card, note: str | None, as_reply: bool = True
    ) -> str:
        if hidden and card.awaiting:
            # Words typed in a channel never reach the bot.
            command = card.awaiting.replace("{}", "…").replace("`", "").strip()
            note = tr("To type your answer, use `{command}`, or send it to me in a direct message.", command=command)
        sent: Any = None
        with _as_desk_errors():
            for index, message in enumerate(_messages(card)):
                if as_reply and index == 0:
                    sent = await interaction.edit_original_response(content=note, **_as_edit(message))
                else:
                    message |= {"content": note} if note and index == 0 else {}
                    sent = await interaction.followup.send(**message, ephemeral=hidden, wait=True)
        if hidden and (card.proposal or card.kind == "progress"):
            self.keep_editable(sent.id, sent.edit)
        return f"hidden:{sent.id}" if hidden else str(sent.id)

    async def _post(self, chat: Chat, card: Card, replacing: str | None) -> str:
        sent = ""
        with _as_desk_errors():
            channel = await self._channel(chat)
        for index, message in enumerate(_messages(card)):
            if replacing and index == 0:
                with suppress(Undeliverable), _as_desk_errors():
                    await channel.get_partial_message(int(replacing)).edit(**_as_edit(message))
                    sent = replacing
                    continue
                # The person has deleted that message, and its files have been read.
                message = _messages(card)[0]
            with _as_desk_errors():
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
def _as_desk_errors() -> Iterator[None]:
    try:
        yield
    except discord.HTTPException as error:
        if error.status >= 500 or error.status == _TOO_MANY_REQUESTS:
            raise Unavailable(f"Discord is not answering ({error.status}).") from None
        raise Undeliverable(f"Discord refused the message: {error.text} ({error.code})") from None
    except (aiohttp.ClientError, OSError, discord.RateLimited) as error:
        raise Unavailable(f"Discord is not answering ({type(error).__name__}).") from None
