"""A provider's transcription endpoint: within the cost guard, retried when that can help, and clear when it fails."""

import asyncio
import logging
from collections.abc import Callable
from decimal import Decimal
from math import ceil
from typing import TYPE_CHECKING

from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_incrementing

from agent.budget import Tab
from agent.models.faults import ModelDown, asked_wait_seconds, is_out_of_money, is_passing
from agent.models.protocol import Fault, Unreachable
from agent.models.providers import Profile
from agent.voice.hints import Hints
from agent.voice.recording import Recording, require_short_enough
from core.language import tr

if TYPE_CHECKING:
    from agent.voice.openai_audio import OpenAIAudio, Reply

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 60
_BACKOFF_SECONDS = 0.5
_NOT_OFFERED = (404, 405, 501)


class NotOffered(ModelDown):
    """The server has no such endpoint or model, so another try will not help."""


class Endpoint:
    def __init__(self, profile: Profile, hourly_price: Callable[[], Decimal]) -> None:
        assert not profile.provider.is_plan, "a ChatGPT login is not for audio"
        self.profile, self._hourly_price = profile, hourly_price
        self._adapter: OpenAIAudio | None = None
        self._loading = asyncio.Lock()

    async def transcribe(self, recording: Recording, hints: Hints, tab: Tab) -> str:
        """Raises `ModelDown`, of which `OverBudget` is one, or `BadInput`."""
        async with self._loading:
            adapter = self._adapter = self._adapter or await asyncio.to_thread(_adapter_for, self.profile)
        hourly = await asyncio.to_thread(self._hourly_price)

        def cost(seconds: float) -> Decimal:
            return hourly * ceil(seconds) / 3600

        async def ask() -> tuple["Reply", Decimal]:
            reply = await adapter.transcribe(recording, hints)
            return reply, cost(reply.billed_seconds or recording.seconds)

        retrying = AsyncRetrying(
            retry=retry_if_exception(_was_turned_away),
            stop=stop_after_attempt(3),
            wait=wait_incrementing(_BACKOFF_SECONDS, _BACKOFF_SECONDS),
            reraise=True,
        )
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                heard: Reply = await retrying(tab.pay_up_to, cost(recording.seconds), ask)
        except TimeoutError:
            raise ModelDown(self._explained(Unreachable("no answer in time"))) from None
        except Fault as fault:
            log.warning("%s could not transcribe (%s): %s", self.profile.title, fault.status, fault)
            raise (NotOffered if fault.status in _NOT_OFFERED else ModelDown)(self._explained(fault)) from fault
        # A file's header can understate its length.
        require_short_enough((heard.billed_seconds or recording.seconds) - 1)
        return heard.text

    async def close(self) -> None:
        if self._adapter:
            await self._adapter.close()

    def _explained(self, fault: Fault) -> str:
        provider = self.profile.provider
        name = provider.title if provider.key_setting else tr("Your transcription server")
        if isinstance(fault, Unreachable):
            return tr("{name} could not be reached, or gave no answer. Send the note again, or type it.", name=name)
        if is_out_of_money(fault):
            return tr("{name} says the account is out of credit, so it did not transcribe that.", name=name)
        if fault.status in (401, 403):
            return tr("{name} refused the API key for transcription. Correct it, or set VOICE_API_KEY.", name=name)
        if fault.status in _NOT_OFFERED:
            return tr(
                "{name} does not transcribe with {model}. Set VOICE_MODEL or VOICE_BASE_URL, or install "
                "Pocketdesk’s “voice” extra.",
                name=name,
                model=self.profile.model,
            )
        if fault.status == 429 or (fault.status or 0) >= 500:
            return tr("{name} is busy or down. Send the note again in a minute, or type it.", name=name)
        return tr("{name} could not transcribe that; the log says why. Record it again, or type it.", name=name)


def _was_turned_away(fault: BaseException) -> bool:
    """A request whose reply was lost may have been charged for, so only a refusal is tried again."""
    if not isinstance(fault, Fault) or isinstance(fault, Unreachable):
        return False
    return is_passing(fault) and (asked_wait_seconds(fault) or 0) <= _BACKOFF_SECONDS


def _adapter_for(profile: Profile) -> "OpenAIAudio":
    from agent.voice.openai_audio import OpenAIAudio

    return OpenAIAudio(profile)
