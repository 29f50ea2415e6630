"""The terminal: the same desk, as the owner, for people and for pipes."""

import asyncio
import mimetypes
import os
import re
import shutil
import signal
import sys
import threading
from collections.abc import AsyncIterator, Iterable
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from rich.live import Live
from rich.text import Text as RichText

from bot.attachments import Attachment, kind_of
from bot.cards import Card, Text, error_card
from bot.commands import COMMANDS
from bot.desk import Desk
from bot.incoming import Incoming
from bot.platforms.printing import Printer, save_files, styled
from bot.router import Router
from core.errors import BadInput
from core.han import HAN
from core.language import speaking, tr
from core.limits import MAX_MESSAGE_CHARACTERS
from core.people import Chat
from storage import cards, people

CHAT = Chat("terminal", "owner")

_OWN_COMMANDS = ("/press", "/send", "/quit")


class Terminal:
    name = CHAT.platform

    def __init__(self, desk: Desk, files_folder: Path, as_json: bool) -> None:
        self._desk, self._files_folder, self._as_json = desk, files_folder, as_json
        self._router = Router(desk)
        self._printer = Printer(as_json)
        self._console = self._printer.console
        self.showed_error = False
        desk.outbox.attach(self)

    async def say(self, line: str) -> None:
        """Takes one line, and returns when all that follows from it has been shown."""
        try:
            with await self._speaking():
                incoming = await self._incoming(line)
            await self._router.handle(incoming)
        except BadInput as error:
            await self._desk.outbox.send(self._desk.owner_id, CHAT, error_card(str(error)))
        await self._desk.answers.idle()

    async def converse(self, opening: Iterable[str] = ()) -> None:
        """Until the input ends. `opening` lines are played first, as if typed."""
        interactive = sys.stdin.isatty() and not self._as_json
        await self._desk.delivery.flush(self.name)
        for line in opening:
            if not self._as_json:
                self._console.print(RichText(f"\n› {line}", "bold"))
            await self.say(line)
        delivering = asyncio.create_task(self._desk.delivery.run(self.name))
        try:
            async for line in self._typed() if interactive else _piped():
                if line.strip().lower() in ("/quit", "/exit"):
                    break
                if line.strip():
                    await (self._say_interruptibly(line) if interactive else self.say(line))
        finally:
            delivering.cancel()
            await asyncio.wait([delivering])

    async def send(self, chat: Chat, number: int, card: Card, replacing: str | None) -> str:
        if card.kind == "progress":
            # Only finished cards are printed; its draft shows it meanwhile.
            return str(number)
        try:
            files = await asyncio.to_thread(save_files, card, self._files_folder)
        except OSError as error:
            why = Text(tr("Its file could not be saved: {why}.", why=error.strerror), "quiet")
            files, card = [], replace(card, blocks=[*card.blocks, why])
        if card.kind == "erased":
            await asyncio.to_thread(shutil.rmtree, self._files_folder, ignore_errors=True)
        self.showed_error |= card.kind == "error"
        self._printer.show(number, card, files)
        return str(number)

    async def edit(self, chat: Chat, message: str, card: Card) -> None:
        """What is printed stays; pressing an old button says what became of its card."""

    def draft(self, chat: Chat, message: str | None = None) -> "_Draft":
        return _Draft(
            Live(console=self._console, transient=True) if self._console.is_terminal and not self._as_json else None
        )

    async def private_chat(self, person_id: int) -> Chat | None:
        return CHAT if person_id == self._desk.owner_id else None

    async def _speaking(self) -> AbstractContextManager[None]:
        return speaking(await people.language_of(self._desk.db.reader, self._desk.owner_id))

    async def _incoming(self, line: str) -> Incoming:
        owner_id, key = self._desk.owner_id, f"terminal:{uuid4()}"
        word, _, rest = re.sub(rf"(?i)^/press(?=[{HAN}]|\s)", "/press ", line.strip()).partition(" ")
        if word.lower() == "/press":
            return Incoming(owner_id, CHAT, key, press=await self._button(" ".join(rest.split())))
        if word.lower() == "/send":
            attachment = await asyncio.to_thread(_file_at, rest.strip().strip("\"'"))
            return Incoming(owner_id, CHAT, key, attachment=attachment)
        return Incoming(owner_id, CHAT, key, text=line)

    async def _button(self, words: str) -> str:
        if not words:
            raise BadInput(tr("Name the button: /press Approve, or /press 7 Approve for the one on card 7."))
        sql, owner_id = self._desk.db.reader, self._desk.owner_id
        numbered = re.fullmatch(r"([0-9]{1,15}) (.+)", words)
        data = numbered and await cards.find_button(sql, owner_id, CHAT, numbered[2], int(numbered[1]))
        # A label can itself start with a number.
        data = data or await cards.find_button(sql, owner_id, CHAT, words, None)
        if not data:
            if numbered:
                raise BadInput(
                    tr(
                        "Card {number} has no button that starts with “{label}”.",
                        number=numbered[1],
                        label=numbered[2][:40],
                    )
                )
            raise BadInput(tr("There is no button that starts with “{label}”.", label=words[:40]))
        return data

    async def _typed(self) -> AsyncIterator[str]:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.completion import WordCompleter
        from prompt_toolkit.patch_stdout import patch_stdout

        with await self._speaking():
            self._console.print(tr("/press LABEL taps a button, /help lists the commands, /quit leaves."), style="dim")
        session: PromptSession[str] = PromptSession("› ", complete_while_typing=False)
        while True:
            # The last line may have been /lang.
            with await self._speaking():
                summaries = {f"/{name}": tr(command.summary) for name, command in COMMANDS.items()}
            session.completer = WordCompleter([*summaries, *_OWN_COMMANDS], sentence=True, meta_dict=summaries)
            try:
                with patch_stdout(raw=True):
                    line = await session.prompt_async()
            except (EOFError, KeyboardInterrupt):
                return
            yield line

    async def _say_interruptibly(self, line: str) -> None:
        """Ctrl-C during an answer does what `/stop` does."""
        loop = asyncio.get_running_loop()
        previous = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(self._desk.answers.stop_all))
        try:
            await self.say(line)
        finally:
            signal.signal(signal.SIGINT, previous)


class _Draft:
    def __init__(self, live: Live | None) -> None:
        self._live = live

    def show(self, card: Card) -> None:
        if self._live:
            self._live.update(styled(card))
            self._live.start()

    async def close(self) -> None:
        if self._live:
            self._live.stop()


async def _piped() -> AsyncIterator[str]:
    """Read by a daemon thread, which cannot hold up an exit as the loop's own executor would."""
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[str | None](1)

    def read() -> None:
        with (
            os.fdopen(os.dup(0), encoding="utf-8-sig", errors="replace") as stream,
            suppress(RuntimeError, CancelledError),
        ):
            while line := stream.readline(MAX_MESSAGE_CHARACTERS + 2):
                rest = line
                while rest and not rest.endswith("\n"):
                    rest = stream.readline(MAX_MESSAGE_CHARACTERS)
                asyncio.run_coroutine_threadsafe(lines.put(line.rstrip("\n")), loop).result()
            asyncio.run_coroutine_threadsafe(lines.put(None), loop).result()

    threading.Thread(target=read, daemon=True).start()
    while (line := await lines.get()) is not None:
        yield line


def _file_at(typed: str) -> Attachment:
    if not os.path.isfile(found := os.path.expanduser(typed)):  # noqa: PTH111, PTH113 - these never raise
        raise BadInput(tr("There is no file at “{path}”.", path=typed[:200]))
    path = Path(found)

    async def read() -> bytes:
        try:
            return await asyncio.to_thread(path.read_bytes)
        except OSError:
            raise BadInput(tr("The file at “{path}” cannot be opened.", path=typed[:200])) from None

    return Attachment(path.name, kind_of(mimetypes.guess_type(path)[0], path.name), path.stat().st_size, read)
