"""Serves the chat apps, side by side in one event loop."""

import asyncio
import logging
import signal
from collections.abc import Sequence
from typing import Protocol

from bot.app import Mode, keep_up, open_desk
from bot.desk import Desk
from bot.router import Router
from bot.settings import Settings
from core.errors import CannotStart

log = logging.getLogger(__name__)

_READY_SECONDS, _LAST_WORDS_SECONDS = 15, 3


class App(Protocol):
    name: str
    # Set once it has passed on anything that must come before the catch-up.
    ready: asyncio.Event

    async def serve(self) -> None: ...


async def run(settings: Settings, mode: Mode) -> int:
    if not (settings.telegram_bot_token or settings.discord_bot_token):
        raise CannotStart(
            "Set TELEGRAM_BOT_TOKEN or DISCORD_BOT_TOKEN, in the environment or a .env file, or run "
            "`pocketdesk setup`. To look around without a bot, try `pocketdesk demo` or `pocketdesk chat`."
        )
    stopping, loop = asyncio.Event(), asyncio.get_running_loop()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: loop.call_soon_threadsafe(stopping.set))
    async with open_desk(settings, mode) as desk:
        if desk.configuration.why_no_agent:
            _announce(f"{desk.configuration.why_no_agent} Commands and plain orders work without one.")
        return await serve_apps(desk, mode, _apps(Router(desk), settings), stopping)


async def serve_apps(desk: Desk, mode: Mode, apps: Sequence[App], stopping: asyncio.Event) -> int:
    """Until `stopping` is set, or until every app has failed. One that fails leaves the others up."""
    failed = []

    async def serve(app: App) -> None:
        try:
            await app.serve()
        except Exception as error:
            log.error("%s has stopped: %s", app.name.capitalize(), error, exc_info=not isinstance(error, CannotStart))
            desk.health.note(app.name.capitalize(), desk.redact(f"stopped: {error}"))
            desk.access.ways_in.pop(app.name, None)
            failed.append(app)
            app.ready.set()
            if len(failed) == len(apps):
                stopping.set()

    tasks = [asyncio.create_task(serve(app)) for app in apps]
    try:
        all_ready = asyncio.ensure_future(asyncio.wait([asyncio.create_task(app.ready.wait()) for app in apps]))
        stopped = asyncio.create_task(stopping.wait())
        await asyncio.wait([all_ready, stopped], timeout=_READY_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if not stopping.is_set():
            async with keep_up(desk, mode):
                tasks += [asyncio.create_task(desk.delivery.run(app.name)) for app in apps]
                await stopped
                await desk.answers.close()
                await desk.books.drain()
                # What the last order work has to say goes now if it can, and else at the next start.
                await asyncio.wait(
                    [asyncio.create_task(desk.delivery.flush(app.name)) for app in apps], timeout=_LAST_WORDS_SECONDS
                )
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    return int(len(failed) == len(apps))


def _apps(router: Router, settings: Settings) -> list[App]:
    """Each library is imported only if its app is wanted."""
    apps: list[App] = []
    if token := settings.telegram_bot_token:
        from bot.platforms.telegram.polling import Telegram

        apps.append(
            Telegram(
                router, token.get_secret_value(), settings.telegram_base_url, settings.telegram_owner_id, _announce
            )
        )
    if token := settings.discord_bot_token:
        from bot.platforms.discord.gateway import Discord

        apps.append(Discord(router, token.get_secret_value(), settings.discord_owner_id, _announce))
    return apps


def _announce(text: str) -> None:
    print(text, flush=True)
