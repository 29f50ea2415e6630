"""Whisper on this machine, through faster-whisper. All of it blocks, so call it off the event loop."""

import io
import os
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent.local_models import quieten_libraries
from agent.voice.hints import LEAST_MEAN_LOG_PROBABILITY, Hints
from agent.voice.recording import require_short_enough, unplayable

# Multilingual, and a few seconds a note on one core. The next size up is three times as large.
DEFAULT_MODEL = "small"
_RATE = 16_000
# Told the wrong language, Whisper translates. Left to guess from two words, it is often wrong.
_SURE_OF_LANGUAGE = 0.8
# Text that compresses better than this is a loop.
_MOST_COMPRESSION = 2.4


class Whisper:
    def __init__(self, model: str, folder: Path) -> None:
        """`model` is a folder, or a name whose hub is contacted only if `folder` lacks it. Raises anything."""
        quieten_libraries()
        from faster_whisper import WhisperModel

        # One core is left to the desk.
        threads = min(4, max(1, (os.cpu_count() or 1) - 1))
        self._model = WhisperModel(str(_fetched(model, folder)), "cpu", compute_type="int8", cpu_threads=threads)

    def transcribe(self, content: bytes, hints: Hints, is_wanted: Callable[[], bool] = lambda: True) -> str:
        """Empty unless all of it is clear: a passage left out could change the rest. Raises `BadInput`."""
        from faster_whisper.vad import get_speech_timestamps

        sound = _decoded(content)
        # Whisper writes something for any sound at all, so it gets only what a voice detector takes for speech.
        spans = get_speech_timestamps(sound) if sound.size else []
        if not spans:
            return ""
        speech = np.concatenate([sound[each["start"] : each["end"]] for each in spans])
        model = _encoding_once(self._model)
        segments, _ = model.transcribe(
            speech,
            language=_language(model, speech, hints),
            hotwords=hints.prompt or None,
            # Its usual second tries are at random, which is where it invents.
            temperature=0,
            condition_on_previous_text=False,
            no_speech_threshold=None,
        )
        heard = ""
        for segment in segments:
            unclear = segment.avg_logprob < LEAST_MEAN_LOG_PROBABILITY or segment.compression_ratio > _MOST_COMPRESSION
            if unclear or not is_wanted():
                return ""
            heard += segment.text
        return heard


def _language(model: Any, speech: NDArray[np.float32], hints: Hints) -> str:
    if not model.model.is_multilingual:
        return "en"
    # Less its last frame, as `transcribe` takes it, so that the encoding serves both.
    language, probability, _ = model.detect_language(features=model.feature_extractor(speech)[:, :-1])
    return str(language) if probability >= _SURE_OF_LANGUAGE else hints.language.value


def _encoding_once(model: Any) -> Any:
    """A copy for one note. Encoding is most of the work, and finding the language would otherwise double it."""
    encodings: dict[bytes, object] = {}

    def encode(features: NDArray[np.float32]) -> object:
        if (key := features.tobytes()) not in encodings:
            encodings[key] = model.encode(features)
        return encodings[key]

    for_one_note = copy(model)
    for_one_note.encode = encode
    return for_one_note


def _fetched(model: str, folder: Path) -> Path:
    from faster_whisper import download_model

    if (named := Path(model).expanduser()).is_absolute() or model.startswith("."):
        # Without its tokenizer, faster-whisper would fetch one.
        if missing := [each for each in ("model.bin", "tokenizer.json") if not (named / each).is_file()]:
            raise FileNotFoundError(f"{named} has no {' or '.join(missing)}")
        return named
    with suppress(FileNotFoundError):
        kept = Path(download_model(model, cache_dir=str(folder), local_files_only=True))
        # A download that was broken off leaves some of them.
        if all(any(kept.glob(each)) for each in ("model.bin", "config.json", "tokenizer.json", "vocabulary.*")):
            return kept
    return Path(download_model(model, cache_dir=str(folder)))


def _decoded(content: bytes) -> NDArray[np.float32]:
    """Not by faster-whisper, which skips damaged frames, and would decode hours that a header had hidden."""
    import av

    resampler, samples = av.AudioResampler("flt", "mono", _RATE), bytearray()
    try:
        with av.open(io.BytesIO(content), "r", metadata_errors="ignore") as container:
            for frame in container.decode(audio=0):
                frame.pts = None
                samples += b"".join(each.to_ndarray().tobytes() for each in resampler.resample(frame))
                require_short_enough(len(samples) / 4 / _RATE)
    except (av.FFmpegError, IndexError, ValueError):
        raise unplayable() from None
    return np.frombuffer(samples, np.float32)
