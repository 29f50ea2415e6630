"""Turns a voice note into the message that its words would have been."""

import asyncio
from dataclasses import replace

from agent.voice.hints import hints_for
from agent.voice.recording import recording_of, require_short_enough
from bot.cards import Card, Text
from bot.dispatch import Exchange
from bot.incoming import Incoming
from bot.plain_words import understand
from bot.plain_words.speech import as_typed, reads_the_same
from core.language import tr


def is_voice_note(incoming: Incoming) -> bool:
    """Typed words that come with audio are the message."""
    return incoming.attachment is not None and incoming.attachment.kind == "audio" and not incoming.text


async def as_if_typed(note: Exchange) -> Exchange | None:
    """Shows the transcript first. None if there is none, and the person has been told why."""
    typed: Exchange | None = None

    async def listen(_: Exchange) -> Card | None:
        nonlocal typed
        heard = await _transcript(note)
        # A key is never shown, and is answered as a typed one is.
        has_a_key = note.call.desk.redact.finds_a_key_in(heard)
        words = heard if has_a_key else await _words(note, heard)
        typed = Exchange(replace(note.call, said=words), replace(note.incoming, text=words, attachment=None))
        return None if has_a_key else _transcript_card(heard, words)

    await note.answer(listen)
    return typed


async def _transcript(note: Exchange) -> str:
    call, audio = note.call, note.incoming.attachment
    assert audio is not None
    require_short_enough(audio.seconds or 0)
    owner_alone_reads = call.person.role == "owner" and not call.chat.is_shared
    call.desk.transcribers.require_one(owner_alone_reads)
    call.require_serving()
    recording = await asyncio.to_thread(recording_of, await audio.read())
    # A hint can turn up in the transcript, which others read in a shared chat.
    familiar = await call.desk.snapshots.familiar(call.book) if call.shown_book else []
    hints = hints_for(call.person.language, familiar)
    return await call.desk.transcribers.transcribe(recording, hints, call.person_id, owner_alone_reads)


async def _words(note: Exchange, heard: str) -> str:
    """Only code needs it respelt. The agent, and a note to remember, get what was heard."""
    situation = await note.situation()
    meaning = understand(typed := as_typed(heard, situation.familiar), situation)
    return typed if meaning and not meaning.command.startswith("/remember") else heard


def _transcript_card(heard: str, words: str) -> Card:
    respelt = [] if reads_the_same(heard, words) else [Text(tr("Read as “{words}”", words=words), "quiet")]
    blocks = [Text(tr("I heard: “{words}”", words=heard)), *respelt]
    return Card("transcript", "", blocks, data={"heard": heard, "read_as": words}, silent=True)
