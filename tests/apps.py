"""The real platforms, each driven as a person would use it."""

import asyncio
import json
import mimetypes
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass
from unittest.mock import patch

import simcord

from bot.platforms.discord.gateway import Discord
from bot.platforms.telegram.polling import Telegram
from bot.platforms.terminal import Terminal
from tests.standins.telegram import OWNER, TOKEN, buttons, words
from tests.world import PATIENCE_SECONDS, until
from trading import priority


@asynccontextmanager
async def in_background(*work):
    tasks = [asyncio.create_task(each) for each in work]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    assert all(task.cancelled() for task in tasks)


@asynccontextmanager
async def on_telegram(world, api, owner=OWNER):
    announced = []
    telegram = Telegram(world.router, TOKEN, api.url, owner, announced.append, backoff_seconds=0.01)
    async with in_background(telegram.serve(), world.desk.delivery.run("telegram")):
        yield announced


@asynccontextmanager
async def on_discord(world, paired=True):
    announced = []
    app = Discord(world.router, "unused", None, announced.append)
    # Not `simcord.run`, which must be left in the task that entered it, as a fixture is not.
    env = simcord.Env(app.new_client(), settle_timeout=PATIENCE_SECONDS)
    await env.start()
    # simcord fires no timer while a task waits for a lock, as the seats of a debate do behind one that rests.
    without_rests = patch.multiple(priority, _REST_SECONDS=0, _HEAD_START_SECONDS=0)
    without_rests.start()
    try:
        env.announced, env.app, env.me = announced, app, env.create_user("olive")
        guild = env.create_guild()
        env.general, env.member = guild.create_text_channel("general"), guild.add_member(env.me)
        await env.settle()
        if paired:
            await world.desk.access.bind_owner("discord", str(env.me.id), world.desk.owner_id)
        yield env
    finally:
        without_rests.stop()
        await env.shutdown()
    env.raise_errors()


def read(message):
    """A Discord message as it looks: its markup applied."""
    written = "\n".join([message.content or "", *(embed.description for embed in message.embeds)]).strip()
    return re.sub(r"\\(.)|\*+|```", lambda found: found[1] or "", written)


def discord_buttons(message):
    return [button.label for row in message.components for button in row.children]


@dataclass
class Seen:
    text: str
    buttons: list
    has_image: bool
    raw: object


class Person:
    """One way of using the desk. `sees` waits for a card that has not been seen before."""

    def __init__(self):
        self._read = 0

    async def sees(self, wanted):
        def find():
            return next(
                ((i, each) for i, each in enumerate(self.shown()) if i >= self._read and wanted in each.text), None
            )

        await self.catch_up()
        index, seen = await until(
            find, lambda: f"“{wanted}” among {[each.text for each in self.shown()[self._read :]]}"
        )
        self._read = index + 1
        return seen

    async def sees_in_place(self, wanted):
        """On the card just read, or on a new one where the app cannot edit."""
        self._read -= 1
        return await self.sees(wanted)

    async def catch_up(self):
        pass


class TelegramUser(Person):
    def __init__(self, api):
        super().__init__()
        self._api = api

    async def say(self, text):
        self._api.write(text)

    async def send_file(self, name, content):
        self._api.upload(content, file_name=name, mime_type=mimetypes.guess_type(name)[0] or "application/octet-stream")

    async def press(self, seen, label):
        self._api.tap(seen.raw, label)

    def shown(self):
        return [Seen(words(each), list(buttons(each)), "photo" in each, each) for each in self._api.messages]


class DiscordUser(Person):
    def __init__(self, env, world):
        super().__init__()
        self._env, self._world = env, world

    async def say(self, text):
        name, _, rest = text.removeprefix("/").partition(" ")
        await (
            self._env.me.slash(name, **({"words": rest} if rest else {}))
            if text.startswith("/")
            else self._env.me.send_dm(text)
        )

    async def send_file(self, name, content):
        stored = self._env.backend.store_attachments(self._env.me.dm_channel.id, [(name, content)])
        await self._env.me.send_dm(attachments=stored)

    async def press(self, seen, label):
        await self._env.me.click(seen.raw, label=next(each for each in seen.buttons if each.startswith(label)))

    async def catch_up(self):
        await self._world.desk.delivery.flush("discord")

    def shown(self):
        history = self._env.me.dm_channel.history()
        return [Seen(read(m), discord_buttons(m), bool(m.attachments), m) for m in history if m.author.bot]


class TerminalUser(Person):
    def __init__(self, world, capsys, folder):
        super().__init__()
        self._world, self._capsys, self._folder, self._cards = world, capsys, folder, []
        self._terminal = Terminal(world.desk, folder, as_json=True)

    async def say(self, text):
        await self._terminal.say(text)

    async def send_file(self, name, content):
        (self._folder / name).write_bytes(content)
        await self._terminal.say(f"/send {self._folder / name}")

    async def press(self, seen, label):
        await self._terminal.say(f"/press {seen.raw} {label}")

    async def catch_up(self):
        await self._world.desk.delivery.flush("terminal")

    def shown(self):
        self._cards += map(json.loads, self._capsys.readouterr().out.splitlines())
        return [Seen(each["text"], each["buttons"], bool(each["files"]), each["card"]) for each in self._cards]


@asynccontextmanager
async def person_on(app, world, bot_api, capsys, folder):
    if app == "telegram":
        async with on_telegram(world, bot_api):
            yield TelegramUser(bot_api)
    elif app == "discord":
        async with on_discord(world) as env:
            yield DiscordUser(env, world)
    else:
        yield TerminalUser(world, capsys, folder)
