"""`pocketdesk login` and `pocketdesk logout`."""

import logging
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli_errors import told_plainly
from bot.logs import start_logging

if TYPE_CHECKING:
    from bot.chatgpt.session import Session

login = typer.Typer(help="Use a subscription of your own as the model.", no_args_is_help=True)
logout = typer.Typer(help="End a login, and delete its tokens.", no_args_is_help=True)


@login.command("chatgpt")
def log_in_to_chatgpt(
    browser: Annotated[bool, typer.Option(help="Open the address, as well as printing it.")] = True,
    keychain: Annotated[bool, typer.Option(help="Keep the tokens in the system keychain, if there is one.")] = True,
    new_account: Annotated[bool, typer.Option("--new-account", help="Change to another account or workspace.")] = False,
) -> None:
    """Sign in with ChatGPT (a preview): your Plus or Pro plan answers you, and no member."""
    from bot.chatgpt.commands import log_in

    with told_plainly():
        log_in(_session(), browser, keychain, new_account)
        typer.echo("A desk with no other model uses it from now on. Otherwise, send /model use chatgpt.")


@logout.command("chatgpt")
def log_out_of_chatgpt() -> None:
    """Revoke the login at OpenAI, and delete it here. A running desk stops using it at once."""
    from bot.chatgpt.commands import log_out

    with told_plainly():
        log_out(_session())


def _session() -> "Session":
    from bot.model_profiles import chatgpt_session
    from bot.settings_loading import load_settings
    from storage.home import Home

    settings = load_settings()
    Home(settings.home).make()
    start_logging(settings.redactor, logging.WARNING)
    return chatgpt_session(settings)
