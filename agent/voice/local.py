"""The local model as the desk uses it: loaded on first use, off the event loop, and for one note at a time."""

import asyncio
import logging
from functools import partial
from pathlib import Path

from agent.local_models import in_background
from agent.voice import whisper
from agent.voice.hints import Hints
from agent.voice.recording import Recording
from core.errors import Unavailable
from core.language import tr

log = logging.getLogger(__name__)


# Enough to load it from disk. The chat's next messages wait for the note, so a download is not waited for.
LOADING_SECONDS = 30
_HEARING_SECONDS = 240


class LocalModel:
    def __init__(self, name: str, folder: Path) -> None:
        self.name, self._folder = name, folder
        self._loading: asyncio.Future[whisper.Whisper | None] | None = None
        self._turns = asyncio.Lock()

    async def transcribe(self, recording: Recording, hints: Hints) -> str:
        """Raises `Unavailable` or `BadInput`."""
        model, wanted = await self.load(LOADING_SECONDS), True
        try:
            async with asyncio.timeout(_HEARING_SECONDS), self._turns:
                return await in_background(partial(model.transcribe, recording.content, hints, lambda: wanted))
        except TimeoutError:
            raise Unavailable(tr("That note took too long to transcribe. Send a shorter one, or type it.")) from None
        finally:
            wanted = False

    async def load(self, patience_seconds: float | None) -> whisper.Whisper:
        """It goes on past the patience, and after a failure the next call tries again. Raises `Unavailable`."""
        if self._loading is None or (self._loading.done() and self._loading.result() is None):
            self._loading = in_background(self._load)
        loading = self._loading
        await asyncio.wait([loading], timeout=patience_seconds)
        if not loading.done():
            raise Unavailable(tr("The speech model is still downloading. Send the note again later, or type it."))
        if (model := loading.result()) is None:
            raise Unavailable(
                tr("The speech model could not be loaded; the log says why. VOICE_LOCAL_MODEL can name its folder.")
            )
        return model

    def _load(self) -> whisper.Whisper | None:
        try:
            return whisper.Whisper(self.name, self._folder)
        except Exception as error:  # noqa: BLE001
            log.warning("The speech model %s could not be loaded: %s", self.name, error)
            return None
