"""One request to `/audio/transcriptions`, through the OpenAI SDK."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

from agent.models.openai_client import connect, faults
from agent.models.protocol import Fault
from agent.models.providers import Profile
from agent.voice.hints import LEAST_MEAN_LOG_PROBABILITY, Hints
from agent.voice.recording import Recording
from core.language import Language


@dataclass(frozen=True)
class Reply:
    # Empty where the model was only guessing.
    text: str
    billed_seconds: float | None


class OpenAIAudio:
    def __init__(self, profile: Profile) -> None:
        self._model, self._client = profile.model, connect(profile)
        # The SDK imports this on first use, which must not happen on the event loop.
        self._transcriptions = self._client.audio.transcriptions

    async def transcribe(self, recording: Recording, hints: Hints) -> Reply:
        """Raises `Fault`."""
        file = (f"voice.{recording.extension}", recording.content, recording.media_type)
        with faults():
            reply = await self._transcriptions.create(
                model=self._model, file=file, response_format="json", **self._told(hints)
            )
        if not isinstance(text := getattr(reply, "text", None), str):
            raise Fault("the reply has no transcript")
        chances = [each.logprob for each in reply.logprobs or () if each.logprob is not None]
        guessed = chances and fmean(chances) < LEAST_MEAN_LOG_PROBABILITY
        seconds = getattr(reply.usage, "seconds", None)
        return Reply("" if guessed else text, seconds if isinstance(seconds, int | float) and seconds >= 0 else None)

    async def close(self) -> None:
        await self._client.close()

    def _told(self, hints: Hints) -> dict[str, Any]:
        if self._model.startswith("gpt-transcribe"):
            # Tickers are English in any language.
            languages = list(dict.fromkeys([hints.language.value, Language.ENGLISH.value]))
            keywords = {"keywords": list(hints.words)} if hints.words else {}
            return {"languages": languages, "include": ["logprobs"], **keywords}
        # To Whisper, `language` is an order: it would translate anything else. The prompt's language only leans.
        return {"prompt": hints.prompt} if hints.words else {}
