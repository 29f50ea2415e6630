"""A strict stand-in for `/v1/audio/transcriptions`. It decodes each file, and refuses what OpenAI documents."""

import asyncio
import re
from dataclasses import dataclass
from math import ceil

from aiohttp import web

from tests.speech import RATE, samples_of
from tests.standins.models import KEY, Failure, Invalid, ModelServer, _require

_EXTENSIONS = ("flac", "mp3", "mp4", "mpeg", "mpga", "m4a", "ogg", "wav", "webm")
_FOR_ANY = {"file", "model", "response_format", "temperature", "prompt"}
_FOR_THE_NEWEST = {"keywords[]", "languages[]", "include[]"}


@dataclass
class Heard:
    text: str
    logprob: float = -0.1
    # Default: as long as the file plays.
    seconds: float | None = None
    gate: asyncio.Event | None = None


class TranscriptionServer(ModelServer):
    """It is the model's server too, as a provider is."""

    def __init__(self):
        super().__init__()
        self.transcripts, self.notes, self.key = [], [], KEY

    def voice_settings(self):
        return {"voice_provider": "openai", "voice_base_url": f"{self.url}/v1", "voice_api_key": KEY}

    def will_hear(self, *replies):
        self.transcripts += [Heard(each) if isinstance(each, str) else each for each in replies]

    async def handle(self, request):
        if request.path != "/v1/audio/transcriptions":
            return await super().handle(request)
        form = await request.post()
        try:
            content, seconds = self._check_note(request, form)
        except Invalid as error:
            self.violations.append(str(error))
            return web.json_response({"error": {"type": "invalid_request_error", "message": str(error)}}, status=400)
        self.notes.append({name: form.getall(name) for name in form if name != "file"} | {"file": content})
        reply = self.transcripts.pop(0)
        if isinstance(reply, Failure):
            return web.json_response(reply.body, status=reply.status, headers=reply.headers)
        if reply.gate:
            await reply.gate.wait()
        body = {"text": reply.text}
        if form["model"] == "gpt-transcribe":
            body["usage"] = {"type": "duration", "seconds": reply.seconds or ceil(seconds)}
        if "include[]" in form:
            body["logprobs"] = [{"token": each, "logprob": reply.logprob} for each in reply.text.split()]
        return web.json_response(body)

    def _check_note(self, request, form):
        _require(request.headers.get("authorization") == f"Bearer {self.key}", "the wrong key was sent")
        _require(request.content_type == "multipart/form-data" and {"file", "model"} <= set(form), "not an upload")
        allowed = _FOR_ANY | (_FOR_THE_NEWEST if form["model"] == "gpt-transcribe" else {"language"})
        _require(set(form) <= allowed, f"{form['model']} does not take {set(form) - allowed}")
        _require(form.get("response_format", "json") == "json", "only json")
        _require(all(re.fullmatch("[a-z]{2}", each) for each in form.getall("languages[]", [])), "not ISO 639-1")
        _require(all(each.strip() for each in form.getall("keywords[]", [])), "an empty keyword")
        _require(form["file"].filename.rpartition(".")[2] in _EXTENSIONS, "an unsupported file name")
        with form["file"].file as file:
            content = file.read()
        _require(self.transcripts, "a note was transcribed more often than the test expected")
        return content, len(samples_of(content)) / RATE
