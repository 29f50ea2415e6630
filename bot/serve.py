"""What each command-line call, other than `run` and `setup`, does with a desk."""

import tempfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bot import checks
from bot.app import Mode, keep_up, open_desk
from bot.desk import Desk
from bot.health import Health
from bot.intents import command_named_by
from bot.platforms.terminal import Terminal
from bot.settings import Settings
from core.errors import CannotStart, DeskError
from core.language import Language, overriding, speaking, tr, tr_later
from market.simulated import DEMO_START
from storage import people
from storage.home import Home

_STALLED_AFTER = timedelta(minutes=2)
_TOUR = (tr_later("nvidia?"), tr_later("ok buy it, risk 200, stop at 205, target 2R"), tr_later("/press Approve"))


async def chat(settings: Settings, mode: Mode, as_json: bool, language: Language | None = None) -> int:
    async with open_desk(settings, mode) as desk:
        await _choose(desk, language)
        async with keep_up(desk, mode):
            await Terminal(desk, settings.home / "files", as_json).converse()
    return 0


async def demo(as_json: bool, tour: bool, language: Language | None = None) -> int:
    """Ignores the settings, so that it can use no key and no network."""
    with tempfile.TemporaryDirectory(prefix="pocketdesk-demo-") as home:
        settings = Settings.model_construct(pocketdesk_home=Path(home), recall_model_folder="off", voice_provider="off")
        mode = Mode(at=DEMO_START, simulated=True)
        async with open_desk(settings, mode) as desk, keep_up(desk, mode):
            # Outside the throwaway home, so that the charts can still be opened afterwards.
            charts = Path(tempfile.mkdtemp(prefix="pocketdesk-charts-"))
            await _choose(desk, language)
            with speaking(language or Language.ENGLISH):
                opening = [*(() if as_json else ["/start"]), *map(tr, _TOUR if tour else ())]
            await Terminal(desk, charts, as_json).converse(opening)
    return 0


async def do(settings: Settings, mode: Mode, line: str, as_json: bool, language: Language | None = None) -> int:
    """The language is not stored: a script must not change that of the owner's chats."""
    async with open_desk(settings, mode) as desk:
        terminal = Terminal(desk, settings.home / "files", as_json)

        async def say() -> None:
            with overriding(language):
                await terminal.say(line)

        if halting := command_named_by(line) == "halt":
            await say()
        async with keep_up(desk, mode):
            if not halting:
                await say()
        return int(terminal.showed_error)


async def _choose(desk: Desk, language: Language | None) -> None:
    if language:
        async with desk.db.transaction() as tx:
            owner = await people.get(tx, desk.owner_id)
            await people.set_preferences(tx, owner.id, replace(owner.preferences, language=language))


async def doctor(settings: Settings, mode: Mode) -> int:
    failures = 0
    async with open_desk(settings, mode) as desk:
        for name, check in (await checks.for_desk(desk, settings)).items():
            try:
                print(f"✓ {name}: {await check()}")
            except DeskError as error:
                failures += 1
                print(desk.redact(f"✗ {name}: {error}"))
    if not (settings.telegram_bot_token or settings.discord_bot_token):
        print("No chat app is set up; `pocketdesk setup` adds one.")
    return int(failures > 0)


async def health(settings: Settings) -> int:
    """For a container's health check: is a desk running its jobs, with an app to speak through?"""
    home = Home(settings.home)
    report = Health.of_another(home.health_file).report
    reconciled = report.jobs.get("reconciliation")
    if reconciled is None or datetime.now(UTC) - reconciled.at > _STALLED_AFTER:
        raise CannotStart("Unhealthy: no desk has run its jobs in the last two minutes.")
    # The report outlives its desk, and the lock does not.
    with home.claim() as unserved:
        if unserved:
            raise CannotStart("Unhealthy: the desk has stopped. `pocketdesk run` starts it.")
    apps = {name: each.problem for name, each in report.services.items() if name in ("Telegram", "Discord")}
    if apps and all(apps.values()):
        raise CannotStart("Unhealthy: " + "; ".join(f"{name}: {problem}" for name, problem in apps.items()))
    print("Healthy.")
    return 0
