"""The real brokers: for each, the keys that it needs, when it is real money, and how it is opened and checked."""

from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, closing
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from bot.settings import ALPACA_LIVE, Settings
from brokers.alpaca.broker import AlpacaBroker
from brokers.alpaca.client import AlpacaClient
from brokers.perps.account import require_ready
from brokers.perps.broker import BybitBroker
from brokers.perps.client import BybitClient
from brokers.robinhood.account import main_account
from brokers.robinhood.broker import RobinhoodBroker
from brokers.robinhood.client import RobinhoodClient
from brokers.robinhood.signing import SigningKey
from core.broker import Broker
from core.clock import Clock
from core.errors import Refused, Unavailable
from core.market import MarketData
from core.orders import Order
from core.stakes import Stakes

Client = TypeVar("Client")


@dataclass(frozen=True)
class Key:
    setting: str
    question: str
    # What setup says once it has been given. Raises a `DeskError` for one that cannot be a key.
    remark: Callable[[str], str] | None = None


@dataclass(frozen=True)
class BookView:
    """What a broker may know of the book that it serves."""

    clock: Clock
    market: MarketData
    # To be given the account's id before anything else is asked. It raises for the wrong one.
    admit: Callable[[str], Awaitable[None]]
    stakes: Stakes
    # The desk's own record of an order, by its client id.
    recorded: Callable[[str], Awaitable[Order | None]]
    # The same of all the orders that came from one ticket.
    recorded_group: Callable[[str], Awaitable[Sequence[Order]]]


@dataclass(frozen=True)
class Service(Generic[Client]):
    keys: tuple[Key, ...]
    keys_from: str
    is_live: Callable[[Settings], bool]
    # Entered only when every key is set. It must not reach the network.
    client: Callable[[Settings, Clock], AbstractAsyncContextManager[Client]]
    broker: Callable[[Client, BookView], Broker]
    # Reads the account and says what it found, or raises a `DeskError` that says how to mend it.
    check: Callable[[Client, Settings], Awaitable[str]]
    # For one that is live though LIVE_TRADING does not name it: why it is, and the other way out.
    why_live: str
    otherwise: str
    # What real money takes besides LIVE_TRADING, to follow "set LIVE_TRADING=name yourself".
    going_live: str = ""
    # Calls back when an order may have changed, until it is cancelled.
    listen: Callable[[Client, Callable[[], None]], Coroutine[object, None, None]] | None = None

    def missing_keys(self, settings: Settings) -> list[str]:
        return [key.setting.upper() for key in self.keys if getattr(settings, key.setting) is None]


@asynccontextmanager
async def alpaca_client(settings: Settings, clock: Clock) -> AsyncIterator[AlpacaClient]:
    assert settings.alpaca_keys is not None
    client = AlpacaClient(*settings.alpaca_keys, settings.alpaca_base_url, settings.alpaca_data_url, clock=clock)
    with closing(client):
        yield client


async def _check_alpaca(client: AlpacaClient, settings: Settings) -> str:
    account = await client.trade("GET", "/v2/account")
    if not isinstance(account, dict) or "status" not in account:
        raise Unavailable("There is no Alpaca account at that address. Check ALPACA_BASE_URL.")
    if any(account.get(name) for name in ("trading_blocked", "account_blocked", "trade_suspended_by_user")):
        raise Refused("Trading is blocked or suspended on that account. Alpaca's dashboard says why.")
    return f"Alpaca took the keys of a {'real-money' if settings.alpaca_is_live else 'paper'} account"


_ALPACA = Service(
    keys=(Key("alpaca_api_key", "Alpaca key"), Key("alpaca_secret_key", "Alpaca secret")),
    keys_from="https://app.alpaca.markets",
    is_live=lambda settings: settings.alpaca_is_live,
    client=alpaca_client,
    broker=lambda client, book: AlpacaBroker(client.trade, book.clock, book.admit, book.stakes),
    check=_check_alpaca,
    why_live="ALPACA_BASE_URL is Alpaca's live address",
    otherwise="remove ALPACA_BASE_URL",
    going_live=f", with ALPACA_BASE_URL={ALPACA_LIVE}, and give setup the live keys",
    listen=lambda client, wake: client.listen(wake),
)


def _robinhood_client(settings: Settings, clock: Clock) -> AbstractAsyncContextManager[RobinhoodClient]:
    key, private = settings.robinhood_api_key, settings.robinhood_private_key
    assert key is not None
    assert private is not None
    url = settings.robinhood_base_url
    return aclosing(RobinhoodClient(key.get_secret_value(), private.get_secret_value(), url, clock))


async def _check_robinhood(client: RobinhoodClient, settings: Settings) -> str:
    if not (await main_account(client)).can_trade:
        raise Refused("That account cannot trade through the API at present. Robinhood's app says why.")
    return "Robinhood took the keys of a real-money account"


_ROBINHOOD = Service(
    keys=(
        # Robinhood gives an API key only in return for the public half.
        Key(
            "robinhood_private_key",
            "Robinhood private key (`openssl rand -base64 32` makes one)",
            lambda private: f"Its public key, which Robinhood asks for: {SigningKey(private).public}",
        ),
        Key("robinhood_api_key", "Robinhood API key"),
    ),
    keys_from="https://robinhood.com/account/crypto",
    is_live=lambda settings: True,
    client=_robinhood_client,
    broker=lambda client, book: RobinhoodBroker(client, book.clock, book.admit, book.stakes, book.recorded),
    check=_check_robinhood,
    why_live="Robinhood has only real money",
    otherwise="take it out of BROKER_SERVICE",
)


@asynccontextmanager
async def _bybit_client(settings: Settings, clock: Clock) -> AsyncIterator[BybitClient]:
    key, secret = settings.bybit_api_key, settings.bybit_secret
    assert key is not None
    assert secret is not None
    with closing(BybitClient(key.get_secret_value(), secret.get_secret_value(), settings.bybit_url, clock)) as client:
        yield client


async def _check_bybit(client: BybitClient, settings: Settings) -> str:
    await require_ready(client.call)
    return f"Bybit took the keys of a {'real-money' if settings.bybit_is_live else 'test'} account"


_BYBIT = Service(
    keys=(Key("bybit_api_key", "Bybit key"), Key("bybit_secret", "Bybit secret")),
    keys_from="https://testnet.bybit.com, under API",
    is_live=lambda settings: settings.bybit_is_live,
    client=_bybit_client,
    broker=lambda client, book: BybitBroker(client.call, book.clock, book.admit, book.stakes, book.recorded_group),
    check=_check_bybit,
    why_live="BYBIT_BASE_URL is one of Bybit's real-money addresses",
    otherwise="remove BYBIT_BASE_URL",
    going_live=", and give setup the keys of the real account",
)

# By the names in `REAL_BROKERS`. The settings of each start with its name.
SERVICES: dict[str, Service[Any]] = {"alpaca": _ALPACA, "robinhood": _ROBINHOOD, "bybit": _BYBIT}
