"""What each command-line call does with a desk."""

import asyncio
import signal
import tempfile
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from bot.app import Mode, keep_up, open_desk
from bot.platforms.terminal import Terminal
from bot.router import command_named_by
from bot.settings import Settings
from core.errors import CannotStart
from market.simulated import DEMO_START
from storage import audit
from storage.db import open_database
from storage.home import Home

_TOUR = ("nvidia?", "ok buy it, risk 200, stop at 205, target 2R", "/press Approve")


async def run(settings: Settings, mode: Mode) -> int:
    if settings.telegram_bot_token is None:
        raise CannotStart(
            "Set TELEGRAM_BOT_TOKEN, in the environment or a .env file, to the token that @BotFather gives you "
            "for /newbot. To look around without one, try `pocketdesk demo` or `pocketdesk chat`."
        )
    from bot.platforms.telegram.polling import Telegram

    async with open_desk(settings, mode) as desk, AsyncExitStack() as stack:
        if desk.answers.why_no_agent:
            _announce(f"{desk.answers.why_no_agent} Commands and plain orders work without one.")
        token = settings.telegram_bot_token.get_secret_value()
        telegram = Telegram(desk, token, settings.telegram_base_url, settings.telegram_owner_id, _announce)
        serving, delivering = asyncio.create_task(telegram.serve()), asyncio.create_task(desk.delivery.run())
        loop = asyncio.get_running_loop()
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: loop.call_soon_threadsafe(serving.cancel))
        try:
            await telegram.backlog_read(serving)
            if not serving.done():
                await stack.enter_async_context(keep_up(desk, mode))
            with suppress(asyncio.CancelledError):
                await serving
        finally:
            serving.cancel()
            delivering.cancel()
            await asyncio.wait([serving, delivering])
    return 0


async def chat(settings: Settings, mode: Mode, as_json: bool) -> int:
    async with open_desk(settings, mode) as desk, keep_up(desk, mode):
        await Terminal(desk, settings.home / "charts", as_json).converse()
    return 0


async def demo(as_json: bool, tour: bool) -> int:
    """Ignores the settings, so that it can use no key and no network."""
    with tempfile.TemporaryDirectory(prefix="pocketdesk-demo-") as home:
        settings = Settings.model_construct(pocketdesk_home=Path(home))
        mode = Mode(at=DEMO_START, simulated=True)
        async with open_desk(settings, mode) as desk, keep_up(desk, mode):
            # Outside the throwaway home, so that the charts can still be opened afterwards.
            charts = Path(tempfile.mkdtemp(prefix="pocketdesk-charts-"))
            await Terminal(desk, charts, as_json).converse([*(() if as_json else ["/start"]), *(_TOUR if tour else ())])
    return 0


async def do(settings: Settings, mode: Mode, line: str, as_json: bool) -> int:
    async with open_desk(settings, mode) as desk:
        terminal = Terminal(desk, settings.home / "charts", as_json)
        if halting := command_named_by(line) == "halt":
            await terminal.say(line)
        async with keep_up(desk, mode):
            if not halting:
                await terminal.say(line)
        return int(terminal.showed_error)


async def verify_audit(settings: Settings) -> int:
    home = Home(settings.home)
    paths = [path for path in (home.database(replay=False), home.database(replay=True)) if path.exists()]
    if not paths:
        raise CannotStart(f"There is no database in {home.path} to verify.")
    broken = False
    for path in paths:
        async with open_database(path, may_migrate=False) as db:
            verdict = await audit.verify(db.reader)
        broken |= verdict.fault is not None
        intact = f"intact, {verdict.entries} entries, last hash {verdict.last_hash or 'none'}"
        _announce(f"{path.name}: {f'BROKEN: {verdict.fault}' if verdict.fault else intact}")
    return int(broken)


def _announce(text: str) -> None:
    print(text, flush=True)
