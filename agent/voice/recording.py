"""A recording's format and length, from its bytes alone: both are needed before anything is paid or decoded."""

import struct
from collections.abc import Callable
from dataclasses import dataclass, field

from core.errors import BadInput
from core.language import tr
from core.limits import MAX_VOICE_SECONDS

_OPUS_RATE = 48_000
_MPEG_1_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG_2_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
# By the version in a frame's header: its sample rates, its bit rates and the samples in a frame.
_MPEG = {
    3: ((44_100, 48_000, 32_000, 0), _MPEG_1_KILOBITS, 1152),
    2: ((22_050, 24_000, 16_000, 0), _MPEG_2_KILOBITS, 576),
    0: ((11_025, 12_000, 8000, 0), _MPEG_2_KILOBITS, 576),
}


@dataclass(frozen=True)
class Recording:
    content: bytes = field(repr=False)
    extension: str
    media_type: str
    seconds: float


def recording_of(content: bytes) -> Recording:
    """Raises `BadInput` for one that is too long, cut short or not audio."""
    extension, media_type, measure = _format_of(content)
    try:
        seconds = measure(content)
    except (struct.error, ValueError, IndexError, ZeroDivisionError):
        raise unplayable() from None
    if seconds <= 0:
        raise unplayable()
    require_short_enough(seconds)
    return Recording(content, extension, media_type, seconds)


def require_short_enough(seconds: float) -> None:
    # The apps count whole seconds, and an encoder pads the end.
    if int(seconds) > MAX_VOICE_SECONDS:
        raise BadInput(tr("That voice note is too long: the limit is {limit} minutes.", limit=MAX_VOICE_SECONDS // 60))


def unplayable() -> BadInput:
    return BadInput(tr("That recording is damaged, or is not Ogg, MP3, M4A or WAV. Record it again, or type it."))


def _format_of(content: bytes) -> tuple[str, str, Callable[[bytes], float]]:
    if content.startswith(b"OggS"):
        # Telegram's own name for it, `.oga`, is refused by OpenAI.
        return "ogg", "audio/ogg", _ogg_seconds
    if content[:4] + content[8:12] == b"RIFFWAVE":
        return "wav", "audio/wav", _wav_seconds
    if content[4:8] == b"ftyp":
        return "m4a", "audio/mp4", _m4a_seconds
    return "mp3", "audio/mpeg", _mp3_seconds


def _ogg_seconds(content: bytes) -> float:
    """Half an order can be another order, so a file that ends inside a page is damaged."""
    at, samples = 0, dict[int, int]()
    while at < len(content):
        mark, position, stream, segments = struct.unpack_from("<4s2xqI8xB", content, at)
        at += 27 + segments + sum(content[at + 27 : at + 27 + segments])
        if mark != b"OggS" or at > len(content):
            raise ValueError("not a whole page")
        samples[stream] = max(position, samples.get(stream, 0))
    first = content[27 + content[26] :][:16]
    if not first.startswith((b"OpusHead", b"\x01vorbis")):
        raise ValueError("another codec")
    rate = _OPUS_RATE if first.startswith(b"OpusHead") else int.from_bytes(first[12:16], "little")
    return sum(samples.values()) / rate


def _wav_seconds(content: bytes) -> float:
    # By the file's own size, since a recorder that writes to a pipe cannot fill in the header's.
    (bytes_a_second,) = struct.unpack_from("<I", content, content.index(b"fmt ") + 16)
    return (len(content) - content.index(b"data") - 8) / int(bytes_a_second)


def _m4a_seconds(content: bytes) -> float:
    at = content.index(b"mvhd") + 4
    ticks_a_second, ticks = struct.unpack_from(">20xIQ" if content[at] else ">12xII", content, at)
    return int(ticks) / int(ticks_a_second)


def _mp3_seconds(content: bytes) -> float:
    """Frame by frame, since the bit rate may vary."""
    at, seconds = 0, 0.0
    if content.startswith(b"ID3"):
        at = 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(content[6:10])))
    while at + 4 <= len(content) and content[at] == 0xFF and content[at + 1] & 0xE6 == 0xE2:
        rates, kilobits, samples = _MPEG.get(content[at + 1] >> 3 & 3, ((0,) * 4, _MPEG_2_KILOBITS, 0))
        rate, bits = rates[content[at + 2] >> 2 & 3], kilobits[content[at + 2] >> 4] * 1000
        if not (rate and bits):
            break
        at += samples * bits // 8 // rate + (content[at + 2] >> 1 & 1)
        seconds += samples / rate
    return seconds
