"""How a setting may be written, and what to tell someone who wrote it otherwise."""

import base64
import json
import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from pydantic import AfterValidator, AnyHttpUrl, BeforeValidator, SecretStr
from pydantic_settings import NoDecode

from agent.models.prices import Price
from agent.models.providers import PROVIDERS
from core.limits import MAX_ORDER_DOLLARS

# Each has an entry in `bot.broker_services`.
REAL_BROKERS = ("alpaca", "robinhood", "bybit")

# By how the name ends; the first that fits is used.
_FORMS = {
    ("_urls",): "addresses such as https://example.com/hook, with commas or spaces between them",
    ("webhook_secret",): "24 to 64 random bytes in base64, as `openssl rand -base64 32` gives, with or without whsec_",
    ("_url",): "an address such as https://example.com or http://localhost:8080/v1",
    ("_key", "_token", "_secret"): "copied exactly, with no spaces or quotation marks inside it",
    ("_owner_id",): "a user id, which is all digits, and not a name",
    ("_tokens", "_steps"): "a whole number above 0, in digits",
    ("_seconds",): "a number of seconds above 0",
    ("_home",): "the path of a folder, such as ~/pocketdesk",
    ("_folder",): "the path of a folder, or off",
    ("_timezone",): "a time zone's full name, such as Europe/London",
    ("voice_provider",): "one of auto, openai, local, off",
    ("_hourly_price",): "dollars for an hour of audio, such as 0.27",
    ("_provider",): f"one of {', '.join(PROVIDERS)}",
    ("_temperature",): "a number from 0 to 2, such as 0.7",
    ("_descriptions",): 'a JSON object, such as {"quote": "The latest price."}',
    ("broker_service",): f"any of paper, {', '.join(REAL_BROKERS)}, with commas",
    ("live_trading",): f"empty, or the brokers that may use real money, with commas: {', '.join(REAL_BROKERS)}",
    ("_paid_plans",): "any of newsapi, massive and brave, with commas",
    (
        "_prices",
    ): 'a JSON object, such as {"my-model": {"input": 2, "output": 10, "cached": 0.2}}, with no price under 0',
    ("_runs_limit",): "a whole number, or 0 for no limit",
    ("_limit",): "dollars, such as 2 or $0.50, or 0 for no limit",
    ("_balance",): f"dollars above 0 and up to {MAX_ORDER_DOLLARS:,}, such as 50000, $50,000 or 50k",
    ("_rate",): "from 0 to 10%, such as 0.001 or 0.1%",
}
_SCALES = {"k": Decimal(1000), "m": Decimal(1_000_000), "%": Decimal("0.01"), "": Decimal(1)}


def form_of(name: str) -> str:
    return next((form for endings, form in _FORMS.items() if name.endswith(endings)), "plain text")


def addresses_in(text: str) -> list[str]:
    """A comma can be part of an address, unless it ends one."""
    return list(dict.fromkeys(filter(None, re.split(r"[,\s]*\s[,\s]*|,+(?=(?i:https?)://|$)", text))))


def signing_key_in(secret: str) -> bytes:
    key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    if not 24 <= len(key) <= 64:
        raise ValueError("too short or too long")
    return key


def _signing_secret(secret: SecretStr | None) -> SecretStr | None:
    return secret if secret and signing_key_in(secret.get_secret_value()) else None


def _secret_addresses(urls: SecretStr | None) -> SecretStr | None:
    return urls if urls and [_address(each) for each in addresses_in(urls.get_secret_value())] else None


def _secret(value: object) -> object:
    if not isinstance(value, str):
        return value
    # It goes into an HTTP header, which takes nothing else.
    if not re.fullmatch(r"[!-~]*", value.strip()):
        raise ValueError("not a key")
    return value.strip() or None


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _amount(value: object) -> object:
    """`$50,000`, `50k` and `0.1%`, as people write them."""
    text = str(value).strip().lower().removeprefix("$")
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise ValueError("thousands in much of the world, and a fraction in the rest")
    found = re.fullmatch(r"([1-9]\d{0,2}(?:[, ]\d{3})+(?:\.\d+)?|\d*\.?\d+) ?([km%]?)", text)
    return Decimal(re.sub("[, ]", "", found[1])) * _SCALES[found[2]] if found else text


def _zone(name: str) -> str:
    if name not in available_timezones():
        raise ValueError("unknown time zone")
    return name


def _address(url: str) -> str:
    """Kept as it was written. Pydantic's parser forgives slips in the host that the HTTP clients do not."""
    AnyHttpUrl(url)
    if not re.fullmatch(r"https?://[^\s/\\][^\s\\]*", url) or not (urlsplit(url).hostname or "").encode("idna"):
        raise ValueError("not an address")
    return url


def _folder(path: Path) -> Path:
    try:
        return path.expanduser().resolve()
    except RuntimeError as error:
        raise ValueError("no such user, or a loop of links") from error


def _off(value: object) -> object:
    """Otherwise `OFF` or `false` would name a folder, and start a download."""
    return "off" if str(value).strip().lower() in ("off", "no", "none", "false", "0") else value


def _from_json(value: object) -> object:
    return json.loads(value) if isinstance(value, str) else value


def _prices(prices: dict[str, Price]) -> dict[str, Price]:
    if any(min(each.input, each.output, each.cached or 0) < 0 for each in prices.values()):
        raise ValueError("a price under 0")
    return prices


Lowered = BeforeValidator(_lowered)
Secret = Annotated[SecretStr | None, BeforeValidator(_secret)]
SigningSecret = Annotated[Secret, AfterValidator(_signing_secret)]
SecretAddresses = Annotated[SecretStr | None, AfterValidator(_secret_addresses)]
Amount = Annotated[Decimal, BeforeValidator(_amount)]
Zone = Annotated[str, AfterValidator(_zone)]
Address = Annotated[str, AfterValidator(_address)]
Folder = Annotated[Path, AfterValidator(_folder)]
FolderOrOff = Annotated[Literal["off"] | Folder, BeforeValidator(_off)]
JsonObject = Annotated[dict[str, str], NoDecode, BeforeValidator(_from_json)]
PriceList = Annotated[dict[str, Price], NoDecode, BeforeValidator(_from_json), AfterValidator(_prices)]
