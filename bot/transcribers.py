"""Which transcriber hears a voice note, by the settings and the model in use."""

import io
import logging
import wave
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from agent.budget import Budget, Feature
from agent.models.faults import ModelDown
from agent.models.providers import PROVIDERS, Profile
from agent.voice import whisper
from agent.voice.endpoint import Endpoint, NotOffered
from agent.voice.hints import Hints, nothing_heard
from agent.voice.local import LocalModel
from agent.voice.recording import Recording, recording_of
from bot.configuration import Configuration
from bot.model_profiles import NO_KEY, SavedModel, with_path
from bot.settings import Settings
from core.errors import BadInput
from core.extras import Extra
from core.language import tr

log = logging.getLogger(__name__)

# The providers that may have the endpoint. Servers that copy it take the older name for whichever model they run.
_MODELS = {"openai": "gpt-transcribe", "custom": "whisper-1"}


class Transcribers:
    def __init__(self, settings: Settings, configuration: Configuration, budget: Budget) -> None:
        self._settings, self._configuration, self._budget = settings, configuration, budget
        self._endpoints: dict[Profile, Endpoint] = {}
        self._local = LocalModel(settings.voice_local_model or whisper.DEFAULT_MODEL, settings.home / "models")

    @property
    def is_configured(self) -> bool:
        """Whether the owner has asked for one by name."""
        settings = self._settings
        named = settings.voice_provider != "auto" or settings.voice_base_url or settings.voice_local_model
        return bool(named) and settings.voice_provider != "off"

    def require_one(self, owner_alone_reads: bool) -> None:
        """Raises `BadInput` saying what to set or install."""
        if self._settings.voice_provider == "off":
            raise BadInput(tr("Voice notes are switched off here (VOICE_PROVIDER), so please type it."))
        if self._endpoint() or self._may_hear_locally:
            return
        lack = tr(
            "I cannot transcribe voice notes yet, so please type it. The owner can install Pocketdesk’s “voice” "
            "extra, or set VOICE_PROVIDER=openai and OPENAI_API_KEY."
        )
        would_help = self._settings.voice_provider != "openai"
        raise BadInput(f"{lack}\n\n{Extra.VOICE.how_to_add}" if owner_alone_reads and would_help else lack)

    async def transcribe(self, recording: Recording, hints: Hints, person_id: int, owner_alone_reads: bool) -> str:
        """Never empty. Raises `BadInput` or `Unavailable`."""
        with self._naming_the_extra(owner_alone_reads):
            heard = " ".join((await self._heard(recording, hints, person_id)).split())
        if not any(map(str.isalnum, heard)) or hints.are_all_of(heard):
            raise nothing_heard()
        return heard

    async def check(self) -> str:
        """For `doctor`, which waits for a download."""
        self.require_one(owner_alone_reads=True)
        if endpoint := self._endpoint():
            with self._naming_the_extra(owner_alone_reads=True):
                await endpoint.transcribe(_silence(), Hints(), self._budget.tab(None, Feature.CHECKS, override=True))
            return f"{endpoint.profile.title} took a recording"
        await self._local.load(None)
        return f"Whisper ({self._local.name}) is loaded"

    async def close(self) -> None:
        for endpoint in self._endpoints.values():
            await endpoint.close()

    @contextmanager
    def _naming_the_extra(self, owner_alone_reads: bool) -> Iterator[None]:
        try:
            yield
        except NotOffered as error:
            if owner_alone_reads and self._settings.voice_provider == "auto" and not Extra.VOICE.is_installed:
                raise BadInput(f"{error}\n\n{Extra.VOICE.how_to_add}") from error
            raise

    async def _heard(self, recording: Recording, hints: Hints, person_id: int) -> str:
        if endpoint := self._endpoint():
            try:
                return await endpoint.transcribe(recording, hints, self._budget.tab(person_id, Feature.VOICE))
            except ModelDown as error:
                if not self._may_hear_locally:
                    raise
                log.warning("Transcribing locally instead: %s", error)
        return await self._local.transcribe(recording, hints)

    @property
    def _may_hear_locally(self) -> bool:
        return self._settings.voice_provider in ("auto", "local") and Extra.VOICE.is_installed

    def _endpoint(self) -> Endpoint | None:
        if not (profile := self._profile()):
            return None
        if profile not in self._endpoints:
            price = partial(self._budget.prices.audio_hour, profile, self._settings.voice_hourly_price)
            self._endpoints[profile] = Endpoint(profile, price)
        return self._endpoints[profile]

    def _profile(self) -> Profile | None:
        settings = self._settings
        if settings.voice_provider in ("local", "off"):
            return None
        own_key = settings.voice_api_key and settings.voice_api_key.get_secret_value()
        provider = PROVIDERS["openai" if settings.voice_provider == "openai" else "custom"]
        if settings.voice_base_url:
            # No other service's key is ever sent to this address.
            address, key = with_path(settings.voice_base_url), own_key or NO_KEY
        elif borrowed := self._borrowed():
            provider, address, key = borrowed.provider, borrowed.base_url, own_key or borrowed.api_key
        elif own_key and provider.base_url:
            address, key = provider.base_url, own_key
        else:
            return None
        return Profile(provider, settings.voice_model or _MODELS[provider.name], address, key)

    def _borrowed(self) -> Profile | None:
        """Unasked, audio goes only where the desk's text already does. A key in the environment is not consent."""
        configuration = self._configuration
        if self._settings.voice_provider == "openai":
            with suppress(BadInput):
                return configuration.profile_of(SavedModel("openai"))
            return None
        for name in configuration.names_in_use:
            with suppress(BadInput):
                if not configuration.is_plan(name) and (found := configuration.profile(name)).provider.name in _MODELS:
                    return found
        return None


def _silence() -> Recording:
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(bytes(32_000))
    return recording_of(content.getvalue())
