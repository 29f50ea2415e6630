"""Tries each service for real. A check returns what it found, or raises a `DeskError` that says how to mend it."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from agent.budget import Budget, Feature
from agent.models.client import Model
from agent.models.prices import Prices
from agent.models.protocol import Prompt, ToolSpec
from agent.models.providers import Profile
from bot.broker_services import SERVICES
from bot.charts.fonts import HOW_TO_INSTALL, chinese_font
from bot.chatgpt.session import Session
from bot.configuration import DEFAULT_MODEL
from bot.desk import Desk
from bot.model_profiles import default_provider, model_profile
from bot.settings import Settings, names_in
from bot.webhooks import reporting
from core.clock import Clock, SystemClock, market_time
from core.errors import BadInput, DeskError, Unavailable, UnknownSymbol
from core.language import Language
from core.limits import CostCaps
from core.market import Series
from core.messages import Message, Role
from core.money import dollars
from core.people import Book
from market.directory import DIRECTORY
from market.fred import Fred
from market.news.source import Source
from market.replay import ReplayMarket
from storage import people
from storage.db import open_database
from storage.home import Home

Check = Callable[[], Awaitable[str]]

_PATIENCE_SECONDS = 180
_QUOTE = ToolSpec(
    "quote",
    "Latest price of a stock.",
    {"type": "object", "properties": {"symbol": {"type": "string"}}, "required": ["symbol"]},
)


async def telegram(token: str, base_url: str) -> str:
    """The bot's username."""
    from bot.platforms.telegram.polling import check

    return await check(token, base_url)


async def discord(token: str) -> tuple[str, str]:
    """The bot's name, and the address that adds it to a server."""
    from bot.platforms.discord.gateway import check, invitation_url

    name, application_id = await check(token)
    return name, invitation_url(application_id)


async def first_model(settings: Settings) -> str:
    """For setup, which has no desk yet."""
    home = Home(settings.home)
    with home.claim() as serving:
        async with open_database(home.database(replay=False), may_migrate=serving) as db:
            return await model(
                model_profile(settings), Budget(db, SystemClock(), Prices(settings.agent_prices), CostCaps)
            )


async def model(profile: Profile, budget: Budget) -> str:
    """Its cost is counted, and never refused: the owner must be able to check a desk whose budget is spent."""
    client = Model(profile)
    asked = Prompt("Use a tool whenever one fits.", [Message(Role.USER, "What is the price of KO?")], [_QUOTE])
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            calls = (await client.complete(asked, budget.tab(None, Feature.CHECKS, override=True))).message.calls
    except TimeoutError:
        raise Unavailable(
            f"{profile.title} gave no answer in {_PATIENCE_SECONDS} seconds. Try a smaller model."
        ) from None
    finally:
        await client.close()
    if not any(call.name == "quote" and call.parsed for call in calls):
        raise Unavailable(f"{profile.title} answered without calling the tool. Choose a model that can call tools.")
    how = "as text, since it has no native tools, which is less reliable" if client.uses_text_calls else "natively"
    return f"{profile.title} called a tool {how}"


async def chatgpt_login(session: Session) -> str:
    if not (models := await asyncio.to_thread(session.list_models)):
        raise Unavailable("OpenAI lists no model for this account. It takes a Plus or Pro plan.")
    return f"the plan has {', '.join(models)}"


async def broker_keys(name: str, settings: Settings) -> str:
    """It only reads, so it needs no leave to use real money."""
    service = SERVICES[name]
    if missing := service.missing_keys(settings):
        raise BadInput(f"{name.capitalize()} needs {' and '.join(missing)}.")
    async with service.client(settings, SystemClock()) as client:
        return await service.check(client, settings)


async def news(source: Source) -> str:
    found = await source.fresh_headlines(DIRECTORY["AAPL"].instrument)
    return f"{len(found)} headline{'s' * (len(found) != 1)} about AAPL"


async def fred(settings: Settings, clock: Clock) -> str:
    series = Series.TEN_YEAR_YIELD
    last = (await Fred(clock, settings.fred_key, settings.fred_base_url).macro(series, 14))[-1]
    return f"{'with' if settings.fred_key else 'without'} a key; the {series.label} was {last.value}% on {last.day}"


async def for_desk(desk: Desk, settings: Settings) -> dict[str, Check]:
    """One for each service that is configured."""

    async def paired(platform: str, name: str, owner_id: int | None) -> str:
        known = owner_id or await people.user_id_on(desk.db.reader, platform, desk.owner_id)
        return f"{name}; " + ("the owner is paired" if known else "no owner yet, so `pocketdesk run` will print a code")

    async def on_telegram(token: str) -> str:
        return await paired(
            "telegram", f"@{await telegram(token, settings.telegram_base_url)}", settings.telegram_owner_id
        )

    async def on_discord(token: str) -> str:
        return await paired("discord", (await discord(token))[0], settings.discord_owner_id)

    async def named_model(name: str) -> str:
        return await model(desk.configuration.profile(name), desk.budget)

    async def prices() -> str:
        for symbol in ("SPY", "KO", "AAPL"):
            try:
                quote = await desk.market.quote(await desk.market.lookup(symbol))
            except UnknownSymbol:
                continue
            return f"{quote.source}; {symbol} as of {market_time(quote.as_of)}"
        raise DeskError(f"{desk.market.source} has none of SPY, KO and AAPL to try.")

    async def web_search() -> str:
        pages = await desk.news.search("stock market")
        return f"Brave found {len(pages)} page{'s' * (len(pages) != 1)}"

    async def broker(book: Book) -> str:
        return f"{book.label}, {dollars((await desk.snapshots.take(book.id, whole_book=False)).balance.cash)} in cash"

    async def database() -> str:
        if (verdict := await desk.db.reader.value("PRAGMA quick_check")) != "ok":
            raise DeskError(f"The database in {settings.home} is damaged ({verdict}). Restore it from a backup.")
        return f"in {settings.home}"

    async def font() -> str:
        if found := await asyncio.to_thread(chinese_font):
            return found.name
        raise DeskError(f"There is none, so charts come out in English. {HOW_TO_INSTALL}")

    checks: dict[str, Check] = {"Database": database}
    everyone = [await people.get(desk.db.reader, desk.owner_id), *await people.members(desk.db.reader)]
    if any(each.language is Language.CHINESE for each in everyone):
        checks["Chinese font"] = font
    if settings.telegram_bot_token:
        checks["Telegram"] = partial(on_telegram, settings.telegram_bot_token.get_secret_value())
    if settings.discord_bot_token:
        checks["Discord"] = partial(on_discord, settings.discord_bot_token.get_secret_value())
    if desk.configuration.chatgpt.is_wanted:
        checks["ChatGPT login"] = partial(chatgpt_login, desk.configuration.chatgpt)
    for name in desk.configuration.names_in_use:
        if name != DEFAULT_MODEL or default_provider(settings):
            checks[f"Model “{name}”"] = partial(named_model, name)
    if desk.transcribers.is_configured:
        checks["Voice notes"] = desk.transcribers.check
    checks["Prices"] = prices
    if not isinstance(desk.market, ReplayMarket):
        checks["FRED"] = partial(fred, settings, desk.clock)
        checks |= {f"News from {source.name}": partial(news, source) for source in desk.news.switched_on}
        if desk.news.can_search:
            checks["Web search"] = web_search
    for name in (each for each in names_in(settings.broker_service) if each in SERVICES):
        checks[f"{name.capitalize()} keys"] = partial(broker_keys, name, settings)
    checks |= {
        f"Webhook {each.number}": partial(reporting.check, desk.webhooks, each) for each in desk.webhooks.endpoints
    }
    books = await people.books_of(desk.db.reader, desk.owner_id)
    return checks | {f"Broker “{book.name}”": partial(broker, book) for book in books}
