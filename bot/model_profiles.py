"""From settings to a model that can be called."""

from dataclasses import dataclass

from pydantic import SecretStr

from agent.models.providers import PROVIDERS, Profile
from bot.chatgpt.service import Service
from bot.chatgpt.session import Session
from bot.chatgpt.vault import Vault
from bot.settings import Settings
from core.errors import BadInput
from core.language import tr
from storage.home import Home

CHATGPT = PROVIDERS["chatgpt"]
# The SDKs insist on one.
NO_KEY = "no-key-needed"


@dataclass(frozen=True)
class SavedModel:
    """A model profile as chat may set it: with no key, and no address to send one to."""

    provider: str
    model: str | None = None
    max_tokens: int = Profile.max_tokens
    temperature: float | None = None


def default_provider(settings: Settings) -> str | None:
    return settings.agent_provider or (settings.agent_base_url and "custom")


def chatgpt_session(settings: Settings) -> Session:
    service = Service(
        settings.chatgpt_auth_url.rstrip("/"), str(settings.chatgpt_base_url or CHATGPT.base_url).rstrip("/")
    )
    return Session(Vault(Home(settings.home).chatgpt_login), service, settings.redactor.learn)


def model_profile(settings: Settings, saved: SavedModel | None = None) -> Profile:
    """The `AGENT_*` settings' own, or one saved from chat. Raises `BadInput` saying what is missing."""
    default = default_provider(settings)
    if saved is None:
        if not default:
            raise BadInput(tr("No model is set up; `pocketdesk setup` or AGENT_PROVIDER and its key would add one."))
        saved = SavedModel(default, settings.agent_model, settings.agent_max_tokens, settings.agent_temperature)
    provider = PROVIDERS[saved.provider]
    if provider.is_plan:
        return _plan_profile(chatgpt_session(settings), saved)
    if saved.provider != default and provider.base_url is None:
        raise BadInput(
            tr(
                "A custom model runs on the desk's own model server, and there is none. An address cannot be "
                "given in chat: choose custom in `pocketdesk setup` first."
            )
        )
    # These two belong to the provider that they were set for, and must not reach another.
    key, base_url = (settings.agent_api_key, settings.agent_base_url) if saved.provider == default else (None, None)
    key = key or (getattr(settings, provider.key_setting.lower()) if provider.key_setting else SecretStr(NO_KEY))
    model, base_url = saved.model or provider.default_model, base_url or provider.base_url
    if not (key and model and base_url):
        needed = {provider.key_setting: key, "AGENT_MODEL": model, "AGENT_BASE_URL": base_url}
        first, *second = (str(name) for name, value in needed.items() if not value)
        missing = tr("{first} and {second}", first=first, second=second[0]) if second else first
        raise BadInput(tr("The {provider} model needs {missing} to be set.", provider=provider.name, missing=missing))
    if provider.key_setting is None:
        base_url = with_path(base_url)
    return Profile(provider, model, base_url, key.get_secret_value(), saved.max_tokens, saved.temperature)


def with_path(base_url: str) -> str:
    """Local servers print their address without it."""
    return f"{base_url.rstrip('/')}/v1" if base_url.rstrip("/").count("/") == 2 else base_url


def _plan_profile(session: Session, saved: SavedModel) -> Profile:
    """An AGENT_BASE_URL left over from another provider must never get the token. A plan takes no temperature."""
    if not (model := saved.model or next(iter(session.vault.registration().models), None)):
        raise BadInput(session.trouble or tr("Your ChatGPT plan’s models are not known yet. Run `pocketdesk doctor`."))
    return Profile(CHATGPT, model, session.service.api_url, NO_KEY, saved.max_tokens, login=session)
