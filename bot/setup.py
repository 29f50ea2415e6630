"""The guided first run: ask, check, save, and say how to pair."""

import json
import os
import sys
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import typer
from dotenv import dotenv_values
from pydantic import ValidationError

from agent.models.providers import PROVIDERS
from bot import checks, keychain
from bot.app import Mode, open_desk
from bot.settings import Settings, listed, load_settings
from core.errors import BadInput, CannotStart, DeskError
from core.money import dollars
from storage.home import Home

T = TypeVar("T")
Answers = dict[str, str]


async def setup(settings: Settings) -> int:
    """Nothing is saved until every answer has passed its check."""
    home = Home(settings.home)
    home.make()
    answers: Answers = {}
    typer.echo("Pocketdesk needs one chat app; the rest is optional. Enter skips a question, or keeps what is set.")

    typer.echo("\nTelegram: send /newbot to https://t.me/BotFather, and copy the token that it gives you.")
    telegram = await _until_good(
        answers,
        lambda: _token("telegram", settings),
        lambda given: checks.telegram(given["telegram_bot_token"], settings.telegram_base_url),
    )
    typer.echo("\nDiscord: make an application at https://discord.com/developers/applications, then Bot, Reset Token.")
    discord = await _until_good(
        answers, lambda: _token("discord", settings), lambda given: checks.discord(given["discord_bot_token"])
    )
    if not (telegram or discord):
        raise CannotStart(
            "With no bot token there is nothing to set up, and nothing was saved. `pocketdesk chat` needs none."
        )

    typer.echo("\nA model lets you talk freely. Commands, buttons and plain orders work without one.")
    await _until_good(answers, _model, lambda given: checks.model(_only(given).model_profile()))
    typer.echo("\nThe broker is a paper book, which needs no account.")
    await _until_good(answers, lambda: _paper(settings), _check_paper)

    _save(home, answers)
    await _pairing(telegram, discord)
    return 0


async def _until_good(
    answers: Answers, ask: Callable[[], Answers], check: Callable[[Answers], Awaitable[T]]
) -> T | None:
    while True:
        try:
            given = ask()
            if not given:
                return None
            found = await check(given)
        except DeskError as error:
            typer.echo(f"✗ {error}")
            continue
        typer.echo(f"✓ {found[0] if isinstance(found, tuple) else found}")
        answers |= given
        return found


def _ask(question: str, default: str = "", secret: bool = False) -> str:
    answer: str = typer.prompt(
        question, default=default, show_default=bool(default), hide_input=secret and sys.stdin.isatty()
    )
    return answer.strip().strip("\"'")


def _token(platform: str, settings: Settings) -> Answers:
    name = f"{platform}_bot_token"
    kept = getattr(settings, name)
    token = _ask(
        f"{platform.capitalize()} bot token" + (" (Enter keeps the present one, - drops it)" if kept else ""),
        secret=True,
    )
    token = "" if token == "-" else token or (kept.get_secret_value() if kept else "")
    return {name: token} if token else {}


def _model() -> Answers:
    name = _ask(f"Provider ({', '.join(PROVIDERS)})").lower()
    if not name:
        return {}
    if name not in PROVIDERS:
        raise BadInput("That is not one of them.")
    provider = PROVIDERS[name]
    given = {"agent_provider": name, "agent_model": _ask("Model", provider.default_model or "")}
    if provider.key_setting is None:
        given["agent_base_url"] = _ask("Address", provider.base_url or "")
    if provider.key_setting or name == "custom":
        given[(provider.key_setting or "AGENT_API_KEY").lower()] = _ask("API key", secret=True)
    return {setting: value for setting, value in given.items() if value}


def _paper(settings: Settings) -> Answers:
    return {"paper_initial_balance": _ask("Starting cash for a new book", dollars(settings.paper_initial_balance))}


async def _check_paper(given: Answers) -> str:
    return f"A new paper book starts with {dollars(_only(given).paper_initial_balance)}"


def _only(given: dict[str, Any]) -> Settings:
    try:
        return Settings(**given)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        raise BadInput(f"That is not valid ({Settings.model_fields[name].description}).") from None


def _save(home: Home, answers: Answers) -> None:
    saved = {name.lower(): value or "" for name, value in dotenv_values(home.settings_file, interpolate=False).items()}
    in_keychain = set(listed(saved.pop("pocketdesk_keyring", "")))
    # A token that was dropped goes, and so does all that belonged to an earlier provider.
    replaced = {"telegram_bot_token", "discord_bot_token", *answers}
    replaced |= {"agent_model", "agent_base_url", "agent_api_key"} if "agent_provider" in answers else set()
    saved = {name: value for name, value in saved.items() if name not in replaced} | answers
    in_keychain -= replaced
    secrets = {name: value for name, value in saved.items() if name.endswith(("_token", "_key"))}
    if keychain.is_available() and typer.confirm("\nKeep the secrets in the system keychain?", default=True):
        keychain.write(secrets)
        in_keychain |= set(secrets)
        saved = {name: value for name, value in saved.items() if name not in secrets}
    if in_keychain:
        saved["pocketdesk_keyring"] = ",".join(sorted(in_keychain))

    draft = home.settings_file.with_suffix(".new")
    draft.unlink(missing_ok=True)
    # Private from its first byte.
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
        file.writelines(f"{name.upper()}={json.dumps(value, ensure_ascii=False)}\n" for name, value in saved.items())
    draft.replace(home.settings_file)
    typer.echo(f"\nSaved in {home.settings_file}, which only you can read.")

    given, in_force = _only(answers), load_settings()
    if outranked := [name.upper() for name in answers if getattr(in_force, name) != getattr(given, name)]:
        typer.echo(f"Your environment or .env also sets {', '.join(outranked)}, and outranks what was saved.")


async def _pairing(telegram: str | None, discord: tuple[str, str] | None) -> None:
    async with open_desk(load_settings(), Mode(beside=True)) as desk:
        typer.echo("\nStart the desk with `pocketdesk run` (or `make run`). A code works once, within the hour.")
        if telegram and (code := await desk.access.owner_code("telegram", desk.owner_id)):
            typer.echo(f"Telegram: open https://t.me/{telegram}?start={code}")
        if discord:
            typer.echo(f"Discord: add the bot to a server of your own: {discord[1]}")
            if code := await desk.access.owner_code("discord", desk.owner_id):
                typer.echo(f"Then, with the desk running, send it this direct message: {code}")
