"""The guided first run: ask, check, save, and say how to pair."""

import asyncio
import logging
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import typer
from pydantic import SecretStr, ValidationError

from agent.models.providers import PROVIDERS
from bot import checks, keychain, settings_file
from bot.app import Mode, open_desk
from bot.broker_services import SERVICES
from bot.logs import start_logging
from bot.model_profiles import chatgpt_session, default_provider
from bot.settings import Settings, names_in
from bot.settings_loading import faults_in, load_settings, load_with_saved
from core.errors import BadInput, CannotStart, DeskError
from core.extras import Extra
from core.money import dollars
from storage.home import Home

T = TypeVar("T")
# An empty answer drops what was saved.
Answers = dict[str, str]

_NO_MODEL = dict.fromkeys(("agent_provider", "agent_model", "agent_base_url", "agent_api_key"), "")


def setup(say_how_to_pair: bool) -> None:
    """Nothing is saved until every answer has passed its check.

    The questions are asked outside any event loop, which would keep the first Ctrl-C for itself.
    """
    settings, saved = load_with_saved(lambda fault: typer.echo(f"✗ {fault} Setup goes on without that."))
    home, answers = Home(settings.home), Answers()
    home.make()
    start_logging(settings.redactor, logging.ERROR)
    typer.echo("Pocketdesk needs one chat app; the rest is optional. Enter skips a question, or keeps what is set.")

    def until_good(step: Callable[[Settings], tuple[Answers, T]]) -> T:
        while True:
            try:
                given, found = step(settings)
            except DeskError as error:
                typer.echo(f"✗ {error}")
            else:
                answers.update(given)
                return found

    typer.echo("\nTelegram: send /newbot to https://t.me/BotFather, and copy the token that it gives you.")
    telegram = until_good(_telegram)
    typer.echo("\nDiscord: make an application at https://discord.com/developers/applications, then Bot, Reset Token.")
    discord = until_good(_discord)
    if not (telegram or discord):
        raise CannotStart(
            "With no bot token there is nothing to set up, and nothing was saved. `pocketdesk chat` needs none."
        )

    typer.echo("\nA model lets you talk freely. Commands, buttons and plain orders work without one.")
    until_good(_model)
    typer.echo("\nThe paper simulator needs no account. Any other broker needs keys.")
    if "paper" in until_good(_brokers):
        until_good(_paper)

    _save(home, saved, answers)
    if say_how_to_pair:
        asyncio.run(_pairing(telegram, discord))


def _telegram(settings: Settings) -> tuple[Answers, str | None]:
    """Finds the bot's username."""
    username = None
    if token := _ask_secret("Telegram bot token", settings.telegram_bot_token):
        username = asyncio.run(checks.telegram(token, settings.telegram_base_url))
        typer.echo(f"✓ {username}")
    return {"telegram_bot_token": token}, username


def _discord(settings: Settings) -> tuple[Answers, str | None]:
    """Finds the address that adds the bot to a server."""
    invitation = None
    if token := _ask_secret("Discord bot token", settings.discord_bot_token):
        name, invitation = asyncio.run(checks.discord(token))
        typer.echo(f"✓ {name}")
    return {"discord_bot_token": token}, invitation


def _model(settings: Settings) -> tuple[Answers, None]:
    present = default_provider(settings)
    name = _ask(f"Provider ({', '.join(PROVIDERS)}" + (f"; Enter keeps {present}, - drops it)" if present else ")"))
    if name in ("", "-"):
        return (_NO_MODEL if name else {}), None
    if (provider := PROVIDERS.get(name.lower())) is None:
        raise BadInput("That is not one of them.")
    if present and present != provider.name:
        # The model, the address and the key belong to the provider that they were set for.
        settings = settings.model_copy(update=dict.fromkeys(_NO_MODEL))
    if provider.is_plan:
        return _plan(settings), None
    given = _NO_MODEL | {
        "agent_provider": provider.name,
        "agent_model": _ask("Model", settings.agent_model or provider.default_model or ""),
        "agent_base_url": settings.agent_base_url or "",
    }
    if provider.key_setting is None:
        given["agent_base_url"] = _ask("Address", settings.agent_base_url or provider.base_url or "")
    if provider.key_setting or provider.name == "custom" or settings.agent_api_key:
        key = provider.key_setting.lower() if provider.key_setting and not settings.agent_api_key else "agent_api_key"
        given[key] = _ask_secret("API key", getattr(settings, key))
    typer.echo(f"✓ {asyncio.run(checks.first_model(_with(given)))}")
    return given, None


def _plan(settings: Settings) -> Answers:
    session = chatgpt_session(settings)
    if session.trouble:
        # Its wait for a pasted address would swallow the answers that follow.
        raise BadInput("Run `pocketdesk login chatgpt` first, in another terminal or after setup.")
    models = session.vault.registration().models
    model = _ask(f"Model ({', '.join(models)})", settings.agent_model or next(iter(models), ""))
    given = _NO_MODEL | {"agent_provider": "chatgpt", "agent_model": model}
    checked = _with(given | {name: value for name, value in settings if name.startswith("chatgpt_")})
    typer.echo(f"✓ {asyncio.run(checks.first_model(checked))}")
    return given


def _brokers(settings: Settings) -> tuple[Answers, list[str]]:
    question = f"Broker (paper, {', '.join(SERVICES)}, or several with commas)"
    given = {"broker_service": _ask(question, settings.broker_service)}
    chosen = list(dict.fromkeys(names_in(_with(given).broker_service)))
    for name in [each for each in chosen if each in SERVICES]:
        service = SERVICES[name]
        given |= _broker_keys(name, settings)
        if name in names_in(settings.live_trading):
            typer.echo(f"LIVE_TRADING names {name}, so this desk may use real money. Setup does not change that.")
            continue
        typer.echo(
            f"Setup never switches on real money. For that, set LIVE_TRADING={name} yourself, in the environment "
            f"or .env{service.going_live}."
        )
        if service.is_live(settings):
            # The desk would refuse to start.
            typer.echo(f"{service.why_live}, so it gets no book yet. Its keys are saved; run setup again then.")
            chosen = [each for each in chosen if each != name] or ["paper"]
            given["broker_service"] = ",".join(chosen)
    return given, chosen


def _broker_keys(name: str, settings: Settings) -> Answers:
    service, given = SERVICES[name], Answers()
    typer.echo(f"{name.capitalize()} gives its keys at {service.keys_from}.")
    for key in service.keys:
        given[key.setting] = _ask_secret(key.question, getattr(settings, key.setting))
        if key.remark and given[key.setting]:
            typer.echo(key.remark(given[key.setting]))
    # Its addresses are not asked for, and stay as they are set.
    kept = {each: value for each, value in settings if each.startswith(f"{name}_") or each == "live_trading"}
    typer.echo(f"✓ {asyncio.run(checks.broker_keys(name, _with(kept | given)))}")
    return given


def _paper(settings: Settings) -> tuple[Answers, None]:
    given = {"paper_initial_balance": _ask("Starting cash for a new book", dollars(settings.paper_initial_balance))}
    typer.echo(f"✓ A new paper book starts with {dollars(_with(given).paper_initial_balance)}")
    return given, None


def _ask(question: str, default: str = "", secret: bool = False) -> str:
    answer: str = typer.prompt(
        question, default=default, show_default=bool(default), hide_input=secret and sys.stdin.isatty()
    )
    return answer.strip().strip("\"'") or default


def _ask_secret(question: str, kept: SecretStr | None) -> str:
    answer = _ask(question + (" (Enter keeps the present one, - drops it)" if kept else ""), secret=True)
    return "" if answer == "-" else answer or (kept.get_secret_value() if kept else "")


def _with(given: dict[str, Any]) -> Settings:
    """The answers alone decide, whatever the environment says. Raises `BadInput`."""
    values: dict[str, Any] = {name: value or Settings.model_fields[name].default for name, value in given.items()}
    try:
        return Settings(**values)
    except ValidationError as error:
        raise BadInput(" ".join(faults_in(error).values())) from None


def _save(home: Home, saved: Answers, answers: Answers) -> None:
    saved = {name: value for name, value in (saved | answers).items() if value}
    secrets = {name: value for name, value in saved.items() if name.endswith(("_token", "_key", "_secret", "_urls"))}
    if keychain.is_available() and typer.confirm("\nKeep the secrets in the system keychain?", default=True):
        try:
            keychain.write(secrets)
        except CannotStart as error:
            typer.echo(f"✗ {error}")
            typer.confirm("Keep them in a private file instead?", default=True, abort=True)
        else:
            saved = {name: value for name, value in saved.items() if name not in secrets}
            saved["pocketdesk_keyring"] = ",".join(sorted(secrets))
    settings_file.write(home.settings_file, saved)
    typer.echo(f"\nSaved in {home.settings_file}, which only you can read.")
    if not Extra.KEYRING.is_installed:
        typer.echo(f"The system keychain could keep the secrets instead. {Extra.KEYRING.how_to_add}")

    given, in_force = _with(answers), load_settings()
    if outranked := [name.upper() for name in answers if getattr(in_force, name) != getattr(given, name)]:
        typer.echo(f"Your environment or .env also sets {', '.join(outranked)}, and outranks what was saved.")


async def _pairing(telegram: str | None, discord: str | None) -> None:
    async with open_desk(load_settings(), Mode(beside=True)) as desk:
        typer.echo("\nStart the desk with `pocketdesk run` (or `make run`). A code works once, within the hour.")
        if telegram and (code := await desk.access.owner_code("telegram", desk.owner_id)):
            typer.echo(f"Telegram: open https://t.me/{telegram}?start={code}")
        if discord:
            typer.echo(f"Discord: add the bot to a server of your own: {discord}")
            if code := await desk.access.owner_code("discord", desk.owner_id):
                typer.echo(f"Then, with the desk running, send it this direct message: {code}")
