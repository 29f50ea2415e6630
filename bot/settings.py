"""Every setting, and what follows from each. `bot.settings_loading` reads them."""

from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from agent.models.providers import PROVIDERS, Profile
from bot.setting_forms import (
    REAL_BROKERS,
    Address,
    Amount,
    Folder,
    FolderOrOff,
    JsonObject,
    Lowered,
    PriceList,
    Secret,
    SecretAddresses,
    SigningSecret,
    Zone,
    addresses_in,
)
from core.limits import MAX_AGENT_STEPS, MAX_ORDER_DOLLARS, MAX_TURN_SECONDS, PAPER_BALANCE
from core.secrets import Redactor

ALPACA_PAPER, ALPACA_LIVE = "https://paper-api.alpaca.markets", "https://api.alpaca.markets"
BYBIT_TEST, BYBIT_LIVE = "https://api-testnet.bybit.com", "https://api.bybit.com"


def names_in(names: str) -> list[str]:
    return names.lower().replace(",", " ").split()


def _some_of(*names: str) -> str:
    one = f"({'|'.join(names)})"
    return f"{one}([, ]+{one})*[, ]*"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_file=".env", env_file_encoding="utf-8-sig", env_ignore_empty=True, extra="ignore", str_strip_whitespace=True
    )

    pocketdesk_home: Folder | None = Field(None, description="Where data is kept. Default: your user data folder")

    pocketdesk_timezone: Zone | None = Field(
        None, description="The owner's time zone, such as Europe/London. Default: New York"
    )
    pocketdesk_keyring: str = Field(
        "", description="The settings that `pocketdesk setup` put in the system keychain, with commas"
    )
    news_sources_off: str = Field(
        "",
        description="News sources to switch off, with commas: yahoo, alpaca, newsapi, massive, brave, "
        "or market for all that come with prices",
    )
    recall_model_folder: FolderOrOff | None = Field(
        None, description="Where the `semantic` extra keeps its model, or off. Default: `models` in the home"
    )

    telegram_bot_token: Secret = Field(None, description="From @BotFather")
    telegram_owner_id: int | None = Field(
        None, gt=0, description="Your numeric user id. Without it, pair by the link printed at start"
    )
    telegram_base_url: Address = Field("https://api.telegram.org", description="Scheme and host of a Bot API server")

    discord_bot_token: Secret = Field(None, description="From the Bot page of your application at Discord")
    discord_owner_id: int | None = Field(
        None, gt=0, description="Your numeric user id. Without it, pair by the code printed at start"
    )

    agent_provider: Annotated[str | None, Lowered] = Field(
        None, pattern=f"^({'|'.join(PROVIDERS)})$", description=f"One of {', '.join(PROVIDERS)}. Unset: no model"
    )
    agent_model: str | None = Field(None, description="Default: the provider's, where it has one")
    agent_base_url: Address | None = Field(None, description="Default: the provider's")
    agent_api_key: Secret = Field(None, description="Outranks the provider's own key setting")
    agent_max_tokens: int = Field(Profile.max_tokens, gt=0, description="For one reply, reasoning included")
    agent_temperature: float | None = Field(None, ge=0, le=2, description="Left out if the model refuses it")
    agent_history_tokens: int | None = Field(
        None, gt=0, description="A thread longer than this is summarised. Default: by provider"
    )
    agent_max_steps: int = Field(MAX_AGENT_STEPS, gt=0, description="Model calls in one turn")
    agent_turn_seconds: float = Field(MAX_TURN_SECONDS, gt=0, description="Time for one turn")
    agent_tools_off: str = Field("", description="Tools or categories to switch off, with commas")
    agent_tool_descriptions: JsonObject = Field({}, description="JSON from a tool's name to a new description")
    agent_prices: PriceList = Field(
        {}, description='JSON from a model to its dollars a million tokens: {"m": {"input": 2, "output": 10}}'
    )
    cost_day_limit: Amount | None = Field(None, ge=0, description="Dollars of model use a day. Default: 1; 0 is none")
    cost_week_limit: Amount | None = Field(None, ge=0, description="Default: 5")
    cost_month_limit: Amount | None = Field(None, ge=0, description="Default: 15")
    cost_runs_limit: int | None = Field(None, ge=0, description="Research runs a day. Default: no limit")
    openai_api_key: Secret = None
    anthropic_api_key: Secret = None
    deepseek_api_key: Secret = None
    together_api_key: Secret = None
    openrouter_api_key: Secret = None
    gemini_api_key: Secret = None
    featherless_api_key: Secret = None
    chatgpt_auth_url: Address = Field("https://auth.openai.com", description="Where `pocketdesk login chatgpt` logs in")
    chatgpt_base_url: Address | None = Field(None, description="Where that login is used. Default: OpenAI's API")

    voice_provider: Annotated[str, Lowered] = Field(
        "auto", pattern="^(auto|openai|local|off)$", description="Who transcribes: auto, openai, local or off"
    )
    voice_base_url: Address | None = Field(None, description="Any server with OpenAI's transcription endpoint")
    voice_api_key: Secret = Field(None, description="For that server, or in place of the provider's own key")
    voice_model: str | None = Field(None, description="Default: gpt-transcribe at OpenAI, whisper-1 elsewhere")
    voice_hourly_price: Amount | None = Field(None, ge=0, description="Default: OpenAI's list price, 0 elsewhere")
    voice_local_model: str | None = Field(
        None, description="For the `voice` extra: a faster-whisper model's name or folder. Default: small"
    )

    broker_service: Annotated[str, Lowered] = Field(
        "paper",
        pattern=f"^{_some_of('paper', *REAL_BROKERS)}$",
        description=f"Any of paper, {', '.join(REAL_BROKERS)}, with commas: a book each, the first active",
    )
    live_trading: Annotated[str, Lowered] = Field(
        "",
        pattern=f"^({_some_of(*REAL_BROKERS)})?$",
        description=f"The brokers that may use real money, with commas: {', '.join(REAL_BROKERS)}. Default: none",
    )
    alpaca_api_key: Secret = Field(None, description="With its secret, it also makes Alpaca the source of prices")
    alpaca_secret_key: Secret = Field(None, description="The secret of that key")
    alpaca_base_url: Address = Field(ALPACA_PAPER, description=f"{ALPACA_PAPER} or, for real money, {ALPACA_LIVE}")
    alpaca_data_url: Address = Field("https://data.alpaca.markets", description="Alpaca's market data host")
    robinhood_api_key: Secret = Field(None, description="For Robinhood's crypto API, which is always real money")
    robinhood_private_key: Secret = Field(None, description="The Ed25519 key that signs its requests, in base64")
    robinhood_base_url: Address = Field("https://trading.robinhood.com", description="Robinhood's host")
    bybit_api_key: Secret = Field(None, description="For perpetuals at Bybit, which need the `perps` extra")
    bybit_secret: Secret = Field(None, description="The secret of that key")
    bybit_base_url: Address | None = Field(
        None, description="Default: Bybit's test venue, or with LIVE_TRADING its own"
    )
    paper_initial_balance: Amount = Field(
        PAPER_BALANCE, gt=0, le=MAX_ORDER_DOLLARS, description="Dollars in a new paper book"
    )
    paper_commission_rate: Amount = Field(
        Decimal(0), ge=0, le=Decimal("0.1"), description="Of each fill's value: 0.001 or 0.1%"
    )

    newsapi_key: Secret = Field(None, description="Adds NewsAPI's headlines")
    newsapi_base_url: Address = Field("https://newsapi.org", description="NewsAPI's host")
    massive_api_key: Secret = Field(None, description="Adds Massive's headlines")
    massive_base_url: Address = Field("https://api.massive.com", description="Massive's host")
    brave_api_key: Secret = Field(None, description="Adds Brave's headlines, and the agent's web search")
    brave_base_url: Address = Field("https://api.search.brave.com", description="Brave Search's host")
    news_paid_plans: Annotated[str, Lowered] = Field(
        "",
        pattern=r"^((newsapi|massive|brave)([, ]+|$))*$",
        description="Any of newsapi, massive and brave, with commas: those not to be held to their free plans",
    )
    fred_api_key: Secret = Field(None, description="For yields and the high-yield spread. FRED also works without one")
    fred_base_url: Address | None = Field(None, description="Default: FRED's API with a key, and its website without")
    hyperliquid_base_url: Address = Field(
        "https://api.hyperliquid.xyz", description="The source of perpetuals' prices, unless Bybit is a broker"
    )
    sp500_list_url: Address = Field(
        "https://raw.githubusercontent.com/datasets/s-and-p-500-companies/main/data/constituents.csv",
        description="A CSV file of the S&P 500's members, for /scan",
    )

    webhook_urls: SecretAddresses = Field(
        None, description="Where your fills, verdicts and alerts are sent, with commas"
    )
    webhook_secret: SigningSecret = Field(None, description="Signs them: 24 to 64 random bytes in base64")

    @property
    def home(self) -> Path:
        return (self.pocketdesk_home or user_data_path("pocketdesk", appauthor=False)).resolve()

    @property
    def embedding_folder(self) -> Path | None:
        return None if self.recall_model_folder == "off" else self.recall_model_folder or self.home / "models"

    @property
    def secrets(self) -> list[str]:
        whole = [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]
        return list(dict.fromkeys([*whole, *(each.removeprefix("whsec_") for each in whole), *self.webhook_addresses]))

    @property
    def webhook_addresses(self) -> list[str]:
        return addresses_in(self.webhook_urls.get_secret_value()) if self.webhook_urls else []

    @cached_property
    def redactor(self) -> Redactor:
        """One for the log and the desk, so that both learn of a new token."""
        return Redactor(self.secrets)

    @property
    def alpaca_keys(self) -> tuple[str, str] | None:
        key, secret = self.alpaca_api_key, self.alpaca_secret_key
        return (key.get_secret_value(), secret.get_secret_value()) if key and secret else None

    @property
    def bybit_url(self) -> str:
        return self.bybit_base_url or (BYBIT_LIVE if "bybit" in names_in(self.live_trading) else BYBIT_TEST)

    @property
    def bybit_is_live(self) -> bool:
        """Bybit has a real-money host for each of several countries. Behind any other, the owner's word decides."""
        host = urlsplit(self.bybit_url).hostname or ""
        if ".bybit" in host or ".bytick" in host:
            return not host.startswith(("api-testnet.", "api-demo."))
        return "bybit" in names_in(self.live_trading)

    @property
    def fred_key(self) -> str | None:
        return self.fred_api_key.get_secret_value() if self.fred_api_key else None

    @property
    def alpaca_is_live(self) -> bool:
        """Alpaca's own hosts say which they are. Behind any other address, the owner's word decides."""
        host = urlsplit(self.alpaca_base_url).hostname
        if host == urlsplit(ALPACA_PAPER).hostname:
            return False
        return host == urlsplit(ALPACA_LIVE).hostname or "alpaca" in names_in(self.live_trading)
