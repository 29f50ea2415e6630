"""The `pocketdesk` command. Each call imports what it needs, since the whole desk takes seconds to load."""

import asyncio
import gc
import logging
import os
import sys
from collections.abc import Callable, Coroutine
from datetime import datetime
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from bot import data_cli, login_cli
from bot.cli_errors import told_plainly
from bot.logs import start_logging
from core.clock import NEW_YORK
from core.language import Language, speaking

if TYPE_CHECKING:
    from bot.settings import Settings

# Typer's own tracebacks would print local variables, secrets among them.
app = typer.Typer(pretty_exceptions_enable=False, add_completion=False)
audit = typer.Typer(help="The audit trail.", no_args_is_help=True)
app.add_typer(audit, name="audit")
app.add_typer(login_cli.login, name="login")
app.add_typer(login_cli.logout, name="logout")

_YEARS = range(1971, 2100)
# Small collections take a few milliseconds, and a full one, which takes a hundred, comes seldom.
_COLLECTION_THRESHOLDS = (2000, 10, 100)


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise typer.BadParameter(
            "write it like 2020-03-02T10:00; it is New York time unless it has an offset"
        ) from None
    if moment.year not in _YEARS:
        raise typer.BadParameter(f"the year must be from {_YEARS[0]} to {_YEARS[-1]}")
    return moment if moment.tzinfo else moment.replace(tzinfo=NEW_YORK)


def _language(text: str) -> Language:
    if language := Language.named(text.strip()):
        return language
    raise typer.BadParameter("it must be en or zh")


Data = Annotated[Path | None, typer.Option(metavar="DIR", help="Take market data from this folder, not the network.")]
At = Annotated[
    datetime | None,
    typer.Option(parser=_moment, metavar="TIME", help="Replay: start the clock here; /advance moves it."),
]
Symbols = Annotated[str, typer.Option(metavar="A,B", help="The built-in list of stocks, if none are named.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Wipe the replay and start it again.")]
Json = Annotated[bool, typer.Option("--json", help="Print finished cards only, as one JSON object a line.")]
Lang = Annotated[
    Language | None, typer.Option(parser=_language, metavar="en|zh", help="Your language, as /lang sets it.")
]
LangOnce = Annotated[
    Language | None, typer.Option(parser=_language, metavar="en|zh", help="The language of this run only.")
]


@app.callback(invoke_without_command=True)
def pocketdesk(
    context: typer.Context, show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """A trading desk in a chat app: the model proposes, a person approves, code sends."""
    if show_version:
        from importlib.metadata import version

        print(version("pocketdesk"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        run()


@app.command()
def run(data: Data = None, at: At = None, fresh: Fresh = False) -> None:
    """Serve Telegram and Discord. With no token yet, on a terminal, it starts with setup."""
    from bot import apps
    from bot.app import Mode
    from bot.settings_loading import load_settings

    with told_plainly():
        settings = load_settings()
        if not (settings.telegram_bot_token or settings.discord_bot_token) and _on_a_terminal():
            from bot.setup import setup as guided_setup

            # The desk prints its own pairing link.
            guided_setup(say_how_to_pair=False)
    _finish(lambda settings: apps.run(settings, Mode(data, at, fresh)), logging.INFO, to_file=True)


@app.command()
def setup() -> None:
    """A guided first run: asks for a bot token, a model and a broker, checks them, and saves them."""
    from bot.setup import setup as guided_setup

    with told_plainly():
        guided_setup(say_how_to_pair=True)


@app.command()
def doctor(data: Data = None) -> None:
    """Try each configured service, and say how to mend what fails."""
    from bot import serve
    from bot.app import Mode

    _finish(lambda settings: serve.doctor(settings, Mode(data, beside=True)))


@app.command()
def health() -> None:
    """Exit with 0 if a desk is running well on this home. It asks no service."""
    from bot import serve

    _finish(serve.health)


@app.command()
def chat(data: Data = None, at: At = None, fresh: Fresh = False, as_json: Json = False, lang: Lang = None) -> None:
    """Use the desk in this terminal, as its owner."""
    from bot import serve
    from bot.app import Mode

    _finish(lambda settings: serve.chat(settings, Mode(data, at, fresh), as_json, lang), to_file=True)


@app.command()
def demo(
    as_json: Json = False,
    tour: Annotated[bool, typer.Option("--tour", help="Begin by playing a first trade.")] = False,
    lang: LangOnce = None,
) -> None:
    """Chat on a simulated market, in a throwaway home: no keys, no network."""
    from bot import serve

    _finish(lambda _: serve.demo(as_json, tour, lang), with_settings=False)


@app.command()
def do(
    words: Annotated[list[str], typer.Argument(metavar="COMMAND", help='Such as "/positions".')],
    data: Data = None,
    at: At = None,
    fresh: Fresh = False,
    as_json: Json = False,
    lang: LangOnce = None,
) -> None:
    """Run one command, then exit. Beside a running desk, reading commands and /halt work."""
    from bot import serve
    from bot.app import Mode

    _finish(lambda settings: serve.do(settings, Mode(data, at, fresh, beside=True), " ".join(words), as_json, lang))


@app.command()
def backtest(
    data: Data = None,
    strategy: Annotated[str, typer.Option(metavar="NAME", help="consensus or sma-cross.")] = "consensus",
    symbols: Symbols = "",
    first: Annotated[str | None, typer.Option("--from", metavar="DAY", help="The first close.")] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="DAY", help="The last close.")] = None,
    cash: Annotated[str | None, typer.Option(metavar="DOLLARS", help="At the start; as a paper book's.")] = None,
    size: Annotated[str | None, typer.Option(help="Of each trade: 10%, $5000 or 'risk 1%'.")] = None,
    slippage: Annotated[str | None, typer.Option(metavar="BP", help="On market and stop orders.")] = None,
    commission: Annotated[str | None, typer.Option(metavar="BP", help="On each fill.")] = None,
    routing: Annotated[
        str | None, typer.Option(metavar="NAME", help="equity; option or auto to model spreads.")
    ] = None,
    plain: Annotated[bool, typer.Option("--plain", help="Market entries; no guard, critic or interest.")] = False,
    interest: Annotated[bool, typer.Option(help="Idle cash earns the 3-month Treasury yield.")] = True,
    as_json: Json = False,
    lang: LangOnce = None,
) -> None:
    """Test a strategy on daily bars, against SPY."""
    flags = data_cli.Flags(strategy, symbols, first, last, cash, size, slippage, commission, plain, interest, routing)
    with data_cli.early_painter() as painter, speaking(lang or Language.ENGLISH):
        _finish(lambda settings: data_cli.backtest(settings, data, flags, as_json, painter))


@app.command()
def record(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write it.")] = Path("market-data"),
    symbols: Symbols = "",
    first: Annotated[str, typer.Option("--from", metavar="DAY", help="The first day.")] = "2015-01-01",
) -> None:
    """Download daily prices and macro series into a folder that --data reads."""
    _finish(lambda settings: data_cli.record(settings, folder, symbols, first))


@app.command()
def backup(
    destination: Annotated[
        str | None, typer.Argument(help="A new file, or a folder. With none, the home's backups folder.")
    ] = None,
) -> None:
    """Save the databases and your procedures in one checked file, with no keys. The desk can go on running."""
    from bot import backup_cli

    _finish(lambda settings: backup_cli.backup(settings.home, destination))


@app.command()
def restore(
    source: Annotated[Path, typer.Argument(metavar="BACKUP", help="A backup, or what an upgrade or a restore kept.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Put a backup in place, and keep what it replaces. Stop the desk first."""
    from bot import backup_cli

    def agrees(question: str) -> bool:
        try:
            return yes or typer.confirm(question)
        except typer.Abort:
            typer.echo("\nThere was no answer; --yes goes ahead without one.")
            return False

    _finish(lambda settings: backup_cli.restore(settings.home, source, agrees))


@audit.command()
def verify() -> None:
    """Check the hash chain of every database in the home."""
    from bot import backup_cli

    _finish(lambda settings: backup_cli.verify_audit(settings.home))


def _finish(
    work: Callable[["Settings"], Coroutine[None, None, int]],
    log_level: int = logging.ERROR,
    to_file: bool = False,
    with_settings: bool = True,
) -> NoReturn:
    from bot.settings import Settings
    from bot.settings_loading import load_settings
    from storage.home import Home

    with told_plainly():
        settings = load_settings() if with_settings else Settings.model_construct()
        if to_file:
            Home(settings.home).make()
        start_logging(settings.redactor, log_level, settings.home / "logs" if to_file else None)
        _collect_from_here()
        code = asyncio.run(work(settings))
    # Nothing needs collecting on the way out.
    gc.freeze()
    raise typer.Exit(code)


def _collect_from_here() -> None:
    """What has been imported lives for good. Left to the collector, it would pause every button to go through it."""
    gc.freeze()
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    gc.enable()


def _on_a_terminal() -> bool:
    return sys.stdin.isatty()


def main() -> None:
    # Imports make many objects and no garbage.
    gc.disable()
    # Nothing here multiplies large matrices, and BLAS's idle threads would spin on every core as NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The event loop lets go of the interpreter at each statement, and a busy thread then keeps it this long.
    sys.setswitchinterval(0.0005)
    # httpx would load its own command line, with Rich and Pygments. It does without when that cannot be imported.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    # A pipe or a file gets UTF-8, as one is read. On Windows it would get a code page with no arrow, tick or Chinese.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    app(prog_name="pocketdesk")
