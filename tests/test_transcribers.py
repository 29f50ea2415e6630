"""Which transcriber is used, what it costs, and how it fails."""

import asyncio
import sys
import threading
from decimal import Decimal

import pytest

from agent.voice.whisper import _decoded
from bot import checks
from tests.speech import clip, encoded, noise, note, samples_of, silence
from tests.speech_model import FOLDER, needs_whisper
from tests.standins.models import KEY, Failure
from tests.standins.transcription import Heard
from tests.world import kinds, text, until

A_SECOND = Decimal("0.27") / 3600
TWO_SECONDS = encoded(noise(1.5))


def refusal(status, message="no"):
    return Failure(status, {"error": {"message": message}})


async def spent(world, **who):
    (card,) = await world.send(text="/cost", **who)
    return card.data["by_feature"].get("voice", 0)


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "faster_whisper", None)


@pytest.fixture
def slow_whisper(monkeypatch):
    """In Whisper's place, something that blocks its thread until it is let go."""

    class Slow:
        loads, may_load, hearing, may_hear = 0, threading.Event(), threading.Event(), threading.Event()

        def __init__(self, model, folder):
            Slow.loads += 1
            self.may_load.wait()

        def transcribe(self, content, hints, is_wanted):
            self.hearing.set()
            self.may_hear.wait()
            return " Positions."

    monkeypatch.setattr("agent.voice.whisper.Whisper", Slow)
    yield Slow
    Slow.may_load.set()
    Slow.may_hear.set()


@pytest.mark.parametrize(
    ("provider", "model", "cost"), [("openai", "gpt-transcribe", 2 * A_SECOND), ("custom", "whisper-1", 0)]
)
async def test_the_models_own_provider_transcribes_at_its_price(open_world, ears, provider, model, cost):
    world = await open_world(**ears.settings(provider), voice_provider="auto")
    ears.will_hear("Positions.")
    assert kinds(await world.send(attachment=note(TWO_SECONDS))) == ["transcript", "positions"]
    assert (ears.notes[0]["model"], await spent(world)) == ([model], cost)


@pytest.mark.parametrize(
    ("more", "hourly"),
    [({"voice_model": "unlisted"}, 1), ({"voice_model": "whisper-1"}, "0.36"), ({"voice_hourly_price": "$9"}, 9)],
)
async def test_another_model_has_its_own_price_and_an_unlisted_one_is_not_free(open_world, ears, more, hourly):
    world = await open_world(**ears.voice_settings(), **more)
    ears.will_hear("Positions.")
    await world.send(attachment=note(TWO_SECONDS))
    assert await spent(world) == round(Decimal(hourly) / 1800, 6)


async def test_a_server_of_its_own_gets_a_prompt_and_nobody_elses_key(open_world, ears):
    ears.key = "no-key-needed"
    world = await open_world(
        **ears.settings("openai"), openai_api_key=KEY, voice_provider="auto", voice_base_url=ears.url
    )
    await world.say("/watch ko")
    ears.will_hear("Positions.")
    await world.send(attachment=note())
    assert ears.notes[0]["prompt"][0].endswith("KO, Coca-Cola.")


@pytest.mark.parametrize("provider", [None, "anthropic", "together", "chatgpt"])
async def test_with_no_transcriber_the_answer_says_what_to_add_before_any_download(
    open_world, ears, no_extra, provider
):
    # Neither a key that is merely there nor a ChatGPT login is used for audio.
    reach = ears.settings(provider) if provider else {}
    world = await open_world(**reach, openai_api_key=KEY, chatgpt_base_url=ears.url, voice_provider="auto")
    (card,) = await world.send(attachment=note(None))
    assert "install Pocketdesk’s “voice” extra, or set VOICE_PROVIDER=openai and OPENAI_API_KEY" in text(card)


async def test_only_the_owner_is_told_how_to_add_the_extra_when_a_server_does_not_transcribe(
    open_world, ears, no_extra
):
    world = await open_world(**ears.voice_settings() | {"voice_provider": "auto"})
    member = await world.member()
    ears.will_hear(refusal(404), refusal(404))
    told = [text((await world.send(attachment=note(), **who))[0]) for who in ({}, member)]
    assert [("does not transcribe" in each, "stop the desk and run" in each) for each in told] == [
        (True, True),
        (True, False),
    ]


async def test_it_can_be_switched_off(open_world, ears):
    world = await open_world(**ears.settings("openai"), voice_provider="OFF")
    assert "switched off" in text((await world.send(attachment=note(None)))[0])


async def test_a_member_pays_from_their_share_and_nothing_is_sent_past_it(open_world, ears):
    world = await open_world(**ears.voice_settings(), voice_hourly_price=270)
    mia = await world.member()
    ears.will_hear("Positions.")
    await world.send(attachment=note(TWO_SECONDS), **mia)
    (card,) = await world.send(attachment=note(TWO_SECONDS), **mia)
    assert "Your share of the model budget" in text(card)
    assert (len(ears.notes), await spent(world, **mia)) == (1, Decimal("0.15"))


async def test_a_note_longer_than_its_header_says_is_paid_for_in_full_and_refused(open_world, ears):
    world = await open_world(**ears.voice_settings())
    ears.will_hear(Heard("Buy 10 KO.", seconds=400))
    (card,) = await world.send(attachment=note())
    assert ("the limit is 5 minutes" in text(card), await spent(world)) == (True, 400 * A_SECOND)


@pytest.mark.parametrize(
    ("replies", "told"),
    [
        ([refusal(401, f"Incorrect API key {KEY}")], "refused the API key"),
        ([refusal(429, "insufficient_quota")], "out of credit"),
        ([refusal(404)], "does not transcribe with gpt-transcribe"),
        ([refusal(400, "Invalid file format")], "could not transcribe that"),
        ([Failure(200, {"error": "no"})], "could not transcribe that"),
        ([Failure(200, ["text"])], "could not transcribe that"),
        ([refusal(503)] * 3, "busy or down"),
    ],
)
async def test_a_failure_is_explained_and_costs_nothing(open_world, ears, monkeypatch, replies, told):
    monkeypatch.setattr("agent.voice.endpoint._BACKOFF_SECONDS", 0)
    world = await open_world(**ears.voice_settings())
    ears.will_hear(*replies)
    (card,) = await world.send(attachment=note())
    assert (told in text(card), KEY in text(card), len(ears.notes), await spent(world)) == (
        True,
        False,
        len(replies),
        0,
    )


async def test_a_busy_endpoint_is_tried_again_and_paid_once(open_world, ears):
    world = await open_world(**ears.voice_settings())
    ears.will_hear(refusal(500), "Positions.")
    assert kinds(await world.send(attachment=note(TWO_SECONDS))) == ["transcript", "positions"]
    assert await spent(world) == 2 * A_SECOND


@pytest.mark.parametrize(("choice", "answers"), [("auto", ["transcript", "positions"]), ("openai", ["error"])])
async def test_the_local_model_steps_in_unless_the_endpoint_was_named(open_world, ears, slow_whisper, choice, answers):
    slow_whisper.may_load.set()
    slow_whisper.may_hear.set()
    world = await open_world(**ears.settings("openai"), voice_provider=choice)
    ears.will_hear(refusal(404))
    assert kinds(await world.send(attachment=note())) == answers


async def test_a_download_is_not_waited_for_and_is_made_once(open_world, ears, slow_whisper, monkeypatch):
    world = await open_world(**ears.settings("openai"), voice_provider="local")
    assert slow_whisper.loads == 0
    with monkeypatch.context() as impatient:
        impatient.setattr("agent.voice.local.LOADING_SECONDS", 0)
        assert "still downloading" in text((await world.send(attachment=note()))[0])
    slow_whisper.may_load.set()
    slow_whisper.may_hear.set()
    assert kinds(await world.send(attachment=note())) == ["transcript", "positions"]
    assert (slow_whisper.loads, ears.notes) == (1, [])


async def test_buttons_and_halt_do_not_wait_for_the_local_model(open_world, slow_whisper):
    slow_whisper.may_load.set()
    world = await open_world(voice_provider="local")
    await world.say("buy 10 ko")
    hearing = asyncio.create_task(world.router.handle(world.incoming(attachment=note())))
    await until(slow_whisper.hearing.is_set)
    assert "fill" in kinds(await world.press("Approve"))
    await world.send(text="/halt")
    assert (await world.count("people", "halted"), hearing.done()) == (1, False)
    slow_whisper.may_hear.set()
    await hearing


async def test_a_folder_with_no_model_is_reported(open_world, tmp_path, caplog):
    world = await open_world(voice_provider="local", voice_local_model=str(tmp_path / "none"))
    (card,) = await world.send(attachment=note())
    assert ("VOICE_LOCAL_MODEL" in text(card), "none has no model.bin" in caplog.text) == (True, True)


async def test_doctor_tries_a_transcriber_only_if_one_was_asked_for(open_world, ears):
    world = await open_world(**ears.voice_settings())
    ears.will_hear("")
    assert "gpt-transcribe" in await (await checks.for_desk(world.desk, world.settings))["Voice notes"]()
    world.settings.voice_provider, world.settings.voice_base_url = "auto", None
    assert "Voice notes" not in await checks.for_desk(world.desk, world.settings)


def test_a_note_is_decoded_for_whisper_at_its_rate():
    assert len(_decoded(encoded(noise(3)))) == pytest.approx(3 * 16_000, rel=0.02)


@needs_whisper
@pytest.mark.long
async def test_real_whisper_hears_orders_by_the_hints_and_nothing_in_noise(open_world):
    world = await open_world(voice_provider="local", voice_local_model=str(FOLDER))
    await world.say("/watch ko sgov")
    for content, terms in (
        (clip("buy"), ("KO", 10, 95)),
        (encoded(samples_of(clip("buy")), "ipod"), ("KO", 10, 95)),
        (clip("sgov"), ("SGOV", 30, 96)),
    ):
        shown, card = await world.send(attachment=note(content))
        assert tuple(map(card.data.get, ("symbol", "quantity", "stop"))) == terms, text(shown)
    for sound in (silence(3), noise(3), noise(3, 0.9)):
        (card,) = await world.send(attachment=note(encoded(sound)))
        assert "could not make out any words" in text(card)
    (card,) = await world.send(attachment=note(clip("buy").replace(b"OpusTags", b"Nonsense")))
    assert "damaged" in text(card)
    await world.send(attachment=note(clip("halt")))
    assert (await world.count("people", "halted"), await world.tickets_at_broker(), await spent(world)) == (1, 0, 0)


@needs_whisper
async def test_a_model_that_was_downloaded_is_loaded_without_its_hub(open_world, tmp_path):
    kept = tmp_path / "home" / "models" / "models--Systran--faster-whisper-small"
    for folder in ("refs", "snapshots"):
        (kept / folder).mkdir(parents=True)
    (kept / "refs" / "main").write_text("a" * 40)
    (kept / "snapshots" / ("a" * 40)).symlink_to(FOLDER)
    world = await open_world(voice_provider="local")
    assert await world.desk.transcribers.check() == "Whisper (small) is loaded"
