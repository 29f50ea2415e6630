"""Turns Discord's messages, slash commands, presses and dialogs into `Incoming`."""

import json
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from hashlib import sha256
from typing import Any

import discord
from discord import app_commands

from bot.attachments import Attachment
from bot.commands import COMMANDS
from bot.commands.declare import Command
from bot.incoming import Incoming
from bot.intents import BUTTON, IN_PLACE
from bot.platforms.discord.files import attachment_of
from bot.platforms.discord.menus import Translator, in_each_language
from bot.platforms.discord.rendering import FORM_FIELDS, edit_form, remark
from bot.platforms.discord.sending import NAME, DiscordSender, chat_of
from bot.router import Router
from core.errors import BadInput
from core.language import Language, speaking, tr, tr_later
from core.people import Person
from core.plans import ProposalStatus
from market.symbols import completions
from storage import people

_PRIVATE_DESK = tr_later("This is a private desk. With an invitation, send me its code in a direct message.")
_WRONG_CODE = tr_later(
    "That code did not work: it is mistyped, used or too old. Ask for a new one. After several wrong "
    "codes, you must wait an hour."
)
_MOST_CHOICES, _LONGEST_CHOICE = 25, 100
_WITH_SYMBOLS = ("Market", "Trading", "Account", "Safety", "Research")


class DeskClient(discord.Client):
    def __init__(self, router: Router, on_connected: Callable[["DeskClient"], Awaitable[None]]) -> None:
        intents = discord.Intents(guilds=True, guild_messages=True, dm_messages=True)
        super().__init__(intents=intents, allowed_mentions=discord.AllowedMentions.none(), max_messages=None)
        self._router, self._desk, self._on_connected = router, router.desk, on_connected
        self.sender = DiscordSender(self, self._desk.db)
        self.tree = app_commands.CommandTree(self)
        for command in COMMANDS.values():
            self.tree.add_command(self._slash_command(command))

    async def setup_hook(self) -> None:
        """Discord caps command updates, so they are sent only when they have changed."""
        await self.tree.set_translator(translator := Translator())
        payloads = [await each.get_translated_payload(self.tree, translator) for each in self.tree.get_commands()]
        declared = [self.application_id, *payloads]
        digest = sha256(json.dumps(declared, sort_keys=True).encode()).hexdigest()
        if self._desk.configuration.saved("discord_commands") != digest:
            await self.tree.sync()
            await self._desk.configuration.save(discord_commands=digest)

    async def on_ready(self) -> None:
        await self._on_connected(self)

    async def on_resumed(self) -> None:
        self._desk.health.note("Discord")

    async def on_disconnect(self) -> None:
        self._desk.health.note("Discord", tr_later("reconnecting"))

    async def on_message(self, message: discord.Message) -> None:
        shared = message.guild is not None
        assert self.user is not None
        if message.author.bot or message.is_system() or (shared and self.user not in message.mentions):
            return
        text = re.sub(rf"<@!?{self.user.id}>", "", message.content).strip()
        person, text = await self._identify(message.author, text, shared)
        if person is None:
            return

        async def delete() -> bool:
            with suppress(discord.HTTPException):
                await message.delete()
                return True
            return False

        replied_to = message.reference.message_id if message.reference else None
        await self._router.handle(
            Incoming(
                person.id,
                chat_of(message.channel.id, message.author.id, shared),
                f"{NAME}:{message.id}",
                text=text or (None if message.attachments else "/help"),
                message=str(replied_to) if replied_to else None,
                rate_limited=True,
                delete=delete if shared else None,
                attachment=attachment_of(message.attachments[0]) if message.attachments else None,
            )
        )

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        """Presses and dialogs carry all that they need in their ids, so they work after a restart."""
        submitted = interaction.type is discord.InteractionType.modal_submit
        if not submitted and interaction.type is not discord.InteractionType.component:
            return
        data: dict[str, Any] = dict(interaction.data or {})
        person = await people.identified(self._desk.db.reader, NAME, str(interaction.user.id))
        if person is None:
            await _turn_away(interaction, _PRIVATE_DESK)
            return
        if not submitted and await self._opened_form(interaction, person, data["custom_id"]):
            return

        async def toast(text: str) -> bool:
            with suppress(discord.HTTPException):
                await interaction.followup.send(remark(text), ephemeral=True)
                return True
            return False

        pressed = interaction.message
        hidden = bool(pressed and pressed.flags.ephemeral)
        in_place = data["custom_id"].startswith(IN_PLACE)
        approving = data["custom_id"].startswith(("approve:", "confirm:"))
        await _acknowledge(interaction, ephemeral=hidden, thinking=hidden and not (in_place or approving))
        incoming = Incoming(
            person.id,
            chat_of(
                interaction.channel_id, interaction.user.id, shared=interaction.guild_id is not None and not hidden
            ),
            f"{NAME}:{interaction.id}",
            text=" ".join(_typed(data.get("components", []))) if submitted else None,
            press=data["custom_id"],
            message=str(pressed.id) if pressed and not hidden else None,
            locale=interaction.locale.value,
            toast=toast if approving or not hidden else None,
        )
        if pressed and hidden and approving:
            # This press's own reply is the card, which can thus be closed however old it is.
            self.sender.keep_editable(pressed.id, interaction.edit_original_response)
            with self.sender.answering(interaction):
                await self._router.handle(incoming)
        else:
            await (self._handle_held(interaction, incoming, hidden) if hidden else self._router.handle(incoming))

    def _slash_command(self, command: Command) -> app_commands.Command[Any, ..., None]:
        async def bare(interaction: discord.Interaction) -> None:
            await self._slash(interaction, command, "")

        such_as = in_each_language(lambda: tr("Such as: {example}", example=command.example))

        @app_commands.describe(words=such_as)
        async def with_words(interaction: discord.Interaction, words: str = "") -> None:
            await self._slash(interaction, command, words)

        @app_commands.describe(words=such_as, file=in_each_language(lambda: tr("A CSV or xlsx file")))
        async def with_a_file(
            interaction: discord.Interaction, file: discord.Attachment | None = None, words: str = ""
        ) -> None:
            await self._slash(interaction, command, words, attachment_of(file) if file else None)

        callback: Any = with_a_file if command.name == "import" else with_words if command.example else bare
        slash: app_commands.Command[Any, ..., None] = app_commands.Command(
            name=command.name, description=in_each_language(lambda: tr(command.summary)), callback=callback
        )
        if command.example and command.subject in _WITH_SYMBOLS:

            @slash.autocomplete("words")
            async def symbols(interaction: discord.Interaction, current: str) -> list[app_commands.Choice[str]]:
                return await self._complete(interaction, current)

        return slash

    async def _slash(
        self, interaction: discord.Interaction, command: Command, words: str, file: Attachment | None = None
    ) -> None:
        in_server = interaction.guild_id is not None
        # Whether a reply is hidden is fixed by its first acknowledgement.
        shared = in_server and command.is_public(words.strip()) and not self._desk.redact.finds_a_key_in(words)
        person, text = await self._identify(interaction.user, f"/{command.name} {words}".strip(), shared)
        if person is None:
            tried_a_code = words.strip() and command.name in ("start", "link", "invite")
            await _turn_away(interaction, _WRONG_CODE if tried_a_code else _PRIVATE_DESK)
            return
        hidden = in_server and not shared
        await _acknowledge(interaction, ephemeral=hidden, thinking=True)
        chat = chat_of(interaction.channel_id, interaction.user.id, shared)
        await self._handle_held(
            interaction,
            Incoming(person.id, chat, f"{NAME}:{interaction.id}", text, rate_limited=True, attachment=file),
            hidden,
        )

    async def _handle_held(self, interaction: discord.Interaction, incoming: Incoming, hidden: bool) -> None:
        placeholder = self.sender.hold(interaction, hidden)
        with self.sender.answering(interaction) if hidden else nullcontext():
            await self._router.handle(replace(incoming, placeholder=placeholder, locale=interaction.locale.value))
        if self.sender.release(placeholder):
            language = await people.language_of(self._desk.db.reader, incoming.person_id)
            with suppress(discord.HTTPException), speaking(language):
                await interaction.edit_original_response(
                    content=tr("What follows comes by direct message; /orders has it too.")
                )

    async def _identify(
        self, user: discord.User | discord.Member, text: str, shared: bool
    ) -> tuple[Person | None, str]:
        person, just_admitted = await self._desk.access.admit(
            NAME, str(user.id), user.display_name, "" if shared else text
        )
        return person, "/start" if just_admitted else text

    async def _opened_form(self, interaction: discord.Interaction, person: Person, data: str) -> bool:
        """A dialog must be the first response, so this comes before the acknowledgement."""
        found = BUTTON.fullmatch(data)
        if found and found[1] == "edit":
            with suppress(BadInput), speaking(person.language):
                proposal = await self._desk.approvals.on_card(person.id, int(found[2]), int(found[3]))
                if proposal.status is ProposalStatus.PENDING:
                    await interaction.response.send_modal(edit_form(proposal))
                    return True
        return False

    async def _complete(self, interaction: discord.Interaction, current: str) -> list[app_commands.Choice[str]]:
        """Completes the last words: from what the person holds and watches, then from the built-in names."""
        person = await people.identified(self._desk.db.reader, NAME, str(interaction.user.id))
        if person is None:
            return []
        book = (await people.books_of(self._desk.db.reader, person.id))[0]
        completed = completions(current, await self._desk.snapshots.familiar(book))
        # Discord picks the first choice on Enter, so what was typed must be that one.
        choices = (
            [app_commands.Choice(name=current, value=current)] if current.strip() and current not in completed else []
        )
        choices += [
            app_commands.Choice(name=f"{words} · {name}"[:_LONGEST_CHOICE], value=words)
            for words, name in completed.items()
        ]
        choices.sort(key=lambda choice: choice.value != current)
        return [choice for choice in choices if len(choice.value) <= _LONGEST_CHOICE][:_MOST_CHOICES]


async def _turn_away(interaction: discord.Interaction, message: str) -> None:
    with speaking(Language.of_locale(interaction.locale.value)):
        await interaction.response.send_message(tr(message), ephemeral=True)


async def _acknowledge(interaction: discord.Interaction, ephemeral: bool, thinking: bool) -> None:
    """If it comes too late, the work is done all the same, and its answer goes as a message."""
    with suppress(discord.HTTPException):
        await interaction.response.defer(ephemeral=ephemeral, thinking=thinking)


def _typed(components: list[dict[str, Any]]) -> Iterator[str]:
    """A dialog's fields as the words of an edit."""
    for each in components:
        for field in each.get("components") or [each.get("component", each)]:
            name, value = field.get("custom_id"), (field.get("value") or "").strip()
            if value and name in FORM_FIELDS:
                yield value if name == "size" or name in value.lower() else f"{name} {value}"
