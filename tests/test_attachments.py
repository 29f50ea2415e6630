"""Files on their way from each platform to the router."""

import pytest

from core.errors import BadInput, Unavailable
from core.limits import MAX_FILE_BYTES
from tests.apps import on_telegram, person_on
from tests.standins.telegram import GROUP, TOKEN
from tests.world import until


@pytest.fixture
async def world(open_world):
    return await open_world(screen=False)


@pytest.fixture
def arrived(monkeypatch):
    events = []

    async def keep(router, incoming):
        events.append(incoming)

    monkeypatch.setattr("bot.router.Router.handle", keep)
    return events


@pytest.fixture(params=["telegram", "discord", "terminal"])
async def me(request, world, bot_api, capsys, tmp_path):
    async with person_on(request.param, world, bot_api, capsys, tmp_path) as person:
        yield person


async def test_a_file_arrives_with_its_name_size_and_content(me, arrived):
    await me.send_file("mine.csv", b"a,b")
    file = (await until(lambda: arrived))[0].attachment
    assert (file.name, file.kind, file.size, await file.read()) == ("mine.csv", "document", 3, b"a,b")


async def test_a_large_file_is_refused_before_its_download(me, arrived, bot_api):
    await me.send_file("large.csv", bytes(MAX_FILE_BYTES + 1))
    with pytest.raises(BadInput, match="the limit is 5 MB"):
        await (await until(lambda: arrived))[0].attachment.read()
    assert "getFile" not in [method for method, _ in bot_api.calls]


async def test_a_failed_download_does_not_show_the_token(world, bot_api, arrived):
    async with on_telegram(world, bot_api):
        bot_api.upload(b"OggS", "voice", duration=2)
        bot_api.fail("getFile", 400, f"Bad Request: {TOKEN}")
        file = (await until(lambda: arrived))[0].attachment
        with pytest.raises(Unavailable) as raised:
            await file.read()
    assert (file.kind, str(raised.value)) == ("audio", "I could not download that file; send it again.")


async def test_in_a_group_only_a_file_addressed_to_the_desk_is_taken(world, bot_api, arrived):
    async with on_telegram(world, bot_api):
        for caption in (None, "minutes of the meeting", "/import@other_bot", "/import@desk_bot"):
            bot_api.upload(b"a,b", chat=GROUP, caption=caption)
        await until(lambda: arrived)
    assert [each.text for each in arrived] == ["/import"]
