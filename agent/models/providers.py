"""The providers, as data."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from core.language import tr_later

Api = Literal["responses", "messages", "chat"]


@dataclass(frozen=True)
class Provider:
    name: str
    title: str
    api: Api
    base_url: str | None
    default_model: str | None
    # The usual name of its key; None for a server that needs none.
    key_setting: str | None
    # Sent until a model refuses them.
    options: dict[str, Any] = field(default_factory=dict, hash=False)
    # How much of a thread is sent whole before older turns are summarised.
    history_tokens: int = 24_000
    # Whether it holds a model to a JSON Schema, and how many research calls it takes at once.
    takes_schema: bool = False
    at_once: int = 32
    # Paid for by the owner's own subscription: it has a login in place of a key, and serves nobody else.
    is_plan: bool = False


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            "openai",
            "OpenAI",
            "responses",
            "https://api.openai.com/v1",
            "gpt-6.1-terra",
            "OPENAI_API_KEY",
            {"reasoning": {"effort": "low"}},
        ),
        Provider(
            "anthropic",
            "Anthropic",
            "messages",
            "https://api.anthropic.com",
            "claude-sonnet-5-6",
            "ANTHROPIC_API_KEY",
            {"output_config": {"effort": "low"}, "cache_control": {"type": "ephemeral"}},
        ),
        Provider(
            "chatgpt",
            "ChatGPT",
            "responses",
            "https://api.openai.com/v1",
            None,
            None,
            {"reasoning": {"effort": "low"}},
            at_once=4,
            is_plan=True,
        ),
        Provider("deepseek", "DeepSeek", "chat", "https://api.deepseek.com", "deepseek-flash", "DEEPSEEK_API_KEY"),
        Provider(
            "together", "Together", "chat", "https://api.together.ai/v1", "openai/gpt-oss-120b", "TOGETHER_API_KEY"
        ),
        Provider(
            "openrouter",
            "OpenRouter",
            "chat",
            "https://openrouter.ai/api/v1",
            "anthropic/claude-sonnet-5.5",
            "OPENROUTER_API_KEY",
        ),
        Provider(
            "gemini",
            "Gemini",
            "chat",
            "https://generativelanguage.googleapis.com/v1beta/openai/",
            "gemini-3.8-flash",
            "GEMINI_API_KEY",
        ),
        Provider(
            "featherless",
            "Featherless",
            "chat",
            "https://api.featherless.ai/v1",
            None,
            "FEATHERLESS_API_KEY",
            history_tokens=8_000,
            at_once=1,
        ),
        # Ollama's context is 4k on most machines, and the tools take half of it.
        Provider(
            "ollama",
            "Ollama",
            "chat",
            "http://localhost:11434/v1",
            None,
            None,
            history_tokens=1_200,
            takes_schema=True,
            at_once=1,
        ),
        Provider(
            "custom", tr_later("Your model server"), "chat", None, None, None, history_tokens=8_000, takes_schema=True
        ),
    )
}


class Login(Protocol):
    async def token(self, refused: str | None = None) -> str:
        """A live access token, other than one that was just refused. Raises `ModelDown`."""


@dataclass(frozen=True)
class Profile:
    """One model, and how to reach it."""

    provider: Provider
    model: str
    base_url: str
    api_key: str = field(repr=False)
    # Reasoning counts against this, so a small cap can leave no room for an answer.
    max_tokens: int = 8192
    temperature: float | None = None
    login: Login | None = field(default=None, repr=False)

    @property
    def title(self) -> str:
        return f"{self.model} ({self.provider.name})"
