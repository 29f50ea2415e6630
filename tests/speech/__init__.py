"""Recordings for the tests.

The clips here are synthetic: `python -m tests.voice_quality` made them with Piper's en_US-ljspeech-medium voice.
"""

import io
from pathlib import Path

import av
import numpy as np

from bot.attachments import Attachment

RATE = 48_000
_CODECS = {"ogg": "libopus", "mp3": "libmp3lame", "ipod": "aac", "wav": "pcm_s16le"}


def clip(name):
    return (Path(__file__).parent / f"{name}.ogg").read_bytes()


BUY = clip("buy")


def note(content=BUY):
    """With None, it must not be downloaded."""

    async def download():
        assert content is not None
        return content

    return Attachment("", "audio", None, download)


def samples_of(content):
    resampler = av.AudioResampler("flt", "mono", RATE)
    with av.open(io.BytesIO(content)) as file:
        frames = [each for frame in file.decode(audio=0) for each in resampler.resample(frame)]
    return np.concatenate([each.to_ndarray()[0] for each in frames])


def encoded(samples, container="ogg", rate=RATE):
    """By default as the apps record: one channel of Opus in Ogg."""
    content = io.BytesIO()
    with av.open(content, "w", container) as file:
        stream = file.add_stream(_CODECS[container], rate, layout="mono")
        stream.bit_rate = 24_000 if container == "ogg" else 64_000
        frame = av.AudioFrame.from_ndarray(np.asarray(samples, np.float32)[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return content.getvalue()


def silence(seconds):
    return np.zeros(int(seconds * RATE))


def noise(seconds, loudness=0.1):
    return np.random.default_rng(0).normal(0, loudness, int(seconds * RATE))
