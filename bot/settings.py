"""Settings, from the environment, then `.env` in the working folder, then what `pocketdesk setup` saved."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from agent.models.providers import PROVIDERS, Profile
from bot import keychain, settings_file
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
    Zone,
    form_of,
)
from core.errors import BadInput, CannotStart
from core.limits import MAX_AGENT_STEPS, MAX_ORDER_DOLLARS, MAX_TURN_SECONDS, PAPER_BALANCE
from storage.home import Home

ALPACA_PAPER, ALPACA_LIVE = "https://paper-api.alpaca.markets", "https://api.alpaca.markets"
BYBIT_TEST, BYBIT_LIVE = "https://api-testnet.bybit.com", "https://api.bybit.com"


@dataclass(frozen=True)
class SavedModel:
    """A model profile as chat may set it: with no key, and no address to send one to."""

    provider: str
    model: str | None = None
    max_tokens: int = Profile.max_tokens
    temperature: float | None = None


def listed(names: str) -> list[str]:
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
    alpaca_secret_key: Secret = None
    alpaca_base_url: Address = Field(ALPACA_PAPER, description=f"{ALPACA_PAPER} or, for real money, {ALPACA_LIVE}")
    alpaca_data_url: Address = Field("https://data.alpaca.markets", description="Alpaca's market data host")
    robinhood_api_key: Secret = Field(None, description="For Robinhood's crypto API, which is always real money")
    robinhood_private_key: Secret = Field(None, description="The Ed25519 key that signs its requests, in base64")
    robinhood_base_url: Address = Field("https://trading.robinhood.com", description="Robinhood's host")
    bybit_api_key: Secret = Field(None, description="For perpetuals at Bybit, which need the `perps` extra")
    bybit_secret: Secret = None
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

    @property
    def home(self) -> Path:
        return (self.pocketdesk_home or user_data_path("pocketdesk", appauthor=False)).resolve()

    @property
    def embedding_folder(self) -> Path | None:
        return None if self.recall_model_folder == "off" else self.recall_model_folder or self.home / "models"

    @property
    def secrets(self) -> list[str]:
        return [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]

    @property
    def alpaca_keys(self) -> tuple[str, str] | None:
        key, secret = self.alpaca_api_key, self.alpaca_secret_key
        return (key.get_secret_value(), secret.get_secret_value()) if key and secret else None

    @property
    def bybit_url(self) -> str:
        return self.bybit_base_url or (BYBIT_LIVE if "bybit" in listed(self.live_trading) else BYBIT_TEST)

    @property
    def bybit_is_live(self) -> bool:
        """Bybit has a real-money host for each of several countries. Behind any other, the owner's word decides."""
        host = urlsplit(self.bybit_url).hostname or ""
        if ".bybit" in host or ".bytick" in host:
            return not host.startswith(("api-testnet.", "api-demo."))
        return "bybit" in listed(self.live_trading)

    @property
    def fred_key(self) -> str | None:
        return self.fred_api_key.get_secret_value() if self.fred_api_key else None

    @property
    def alpaca_is_live(self) -> bool:
        """Alpaca's own hosts say which they are. Behind any other address, the owner's word decides."""
        host = urlsplit(self.alpaca_base_url).hostname
        if host == urlsplit(ALPACA_PAPER).hostname:
            return False
        return host == urlsplit(ALPACA_LIVE).hostname or "alpaca" in listed(self.live_trading)

    def model_profile(self, saved: SavedModel | None = None) -> Profile:
        """The `AGENT_*` settings' own, or one saved from chat. Raises `BadInput` saying what is missing."""
        default = self.agent_provider or (self.agent_base_url and "custom")
        if saved is None:
            if not default:
                raise BadInput("No model is set up; `pocketdesk setup` or AGENT_PROVIDER and its key would add one.")
            saved = SavedModel(default, self.agent_model, self.agent_max_tokens, self.agent_temperature)
        provider = PROVIDERS[saved.provider]
        if saved.provider != default and provider.base_url is None:
            raise BadInput(
                "A custom model runs on the desk's own model server, and there is none. An address cannot be "
                "given in chat: choose custom in `pocketdesk setup` first."
            )
        # These two belong to the provider that they were set for, and must not reach another.
        key, base_url = (self.agent_api_key, self.agent_base_url) if saved.provider == default else (None, None)
        key = key or (
            getattr(self, provider.key_setting.lower()) if provider.key_setting else SecretStr("no-key-needed")
        )
        model, base_url = saved.model or provider.default_model, base_url or provider.base_url
        if not (key and model and base_url):
            needed = {provider.key_setting: key, "AGENT_MODEL": model, "AGENT_BASE_URL": base_url}
            missing = " and ".join(str(name) for name, value in needed.items() if not value)
            raise BadInput(f"The {provider.name} model needs {missing} to be set.")
        if provider.key_setting is None and base_url.rstrip("/").count("/") == 2:
            # Local servers print their address without the path.
            base_url = f"{base_url.rstrip('/')}/v1"
        return Profile(provider, model, base_url, key.get_secret_value(), saved.max_tokens, saved.temperature)


def load_settings() -> Settings:
    """Raises `CannotStart`, naming the setting and never its value, which may be a misplaced secret."""

    def refuse(fault: str) -> None:
        raise CannotStart(f"{fault} Correct it, or run `pocketdesk setup` again.") from None

    return load_with_saved(refuse)[0]


def load_with_saved(complain: Callable[[str], None]) -> tuple[Settings, dict[str, str]]:
    """The settings in force, and what setup saved. A fault in the latter is complained of, and left out."""
    try:
        outer = Settings()
    except ValidationError as error:
        raise CannotStart(" ".join(faults_in(error, " in the environment or .env").values())) from None
    except (UnicodeDecodeError, OSError):
        raise CannotStart("The .env file cannot be read; save it as UTF-8.") from None
    path = Home(outer.home).settings_file
    saved = settings_file.read(path, complain)
    in_keychain = listed(saved.pop("pocketdesk_keyring", "") + " " + outer.pocketdesk_keyring)
    try:
        saved = keychain.read(in_keychain) | saved if in_keychain else saved
    except CannotStart as error:
        if not outer.model_fields_set.issuperset(in_keychain):
            complain(f"POCKETDESK_KEYRING in {path} says that secrets are in the system keychain. {error}")

    def in_force() -> Settings:
        # The home holds this file, so the file cannot move it.
        open_to_it = Settings.model_fields.keys() - outer.model_fields_set - {"pocketdesk_home"}
        given: dict[str, Any] = {name: value for name, value in saved.items() if name in open_to_it}
        return Settings(**given)

    try:
        return in_force(), saved
    except ValidationError as error:
        faults = faults_in(error, f" in {path}")
    complain(" ".join(faults.values()))
    saved = {name: value for name, value in saved.items() if name not in faults}
    return in_force(), saved


def faults_in(error: ValidationError, where: str = "") -> dict[str, str]:
    names = (str(each["loc"][0]) for each in error.errors())
    return {name: f"{name.upper()}{where} must be {form_of(name)}." for name in names}
