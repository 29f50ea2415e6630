"""Each limit on input, at its figure and just past it. A refusal names the limit, and comes before the work."""

import pytest

from agent.voice.recording import require_short_enough
from bot.attachments import Attachment
from core.errors import BadInput
from core.instruments import Instrument
from core.order_words import read_order
from core.theses import Case, Draft
from storage import theses, tripwires, watchlists
from tests.standins.models import calling
from tests.world import MONDAY, text
from trading.imports.reading import read_portfolio


async def test_a_message_of_16000_characters_is_read_and_a_longer_one_is_not(world):
    order = "/buy 10 KO because "
    assert (await world.say(order.ljust(16_000, "."))).kind == "proposal"
    assert "the limit is 16,000 characters" in text(await world.say(order.ljust(16_001, ".")))
    assert await world.count("proposals") == 1


@pytest.mark.parametrize("declared", [True, False])
async def test_a_file_of_5_mb_is_read_and_a_larger_one_is_refused_before_its_download_if_its_size_is_known(declared):
    downloads = []

    def file_of(size):
        async def download():
            downloads.append(size)
            return bytes(size)

        return Attachment("mine.csv", "document", size if declared else None, download)

    assert len(await file_of(5_000_000).read()) == 5_000_000
    with pytest.raises(BadInput, match="the limit is 5 MB"):
        await file_of(5_000_001).read()
    assert len(downloads) == (1 if declared else 2)


def test_50000_rows_are_read_and_more_are_refused_before_any_is_parsed():
    assert read_portfolio(b"Symbol,Qty\n" + b"KO,1\n" * 50_000).holdings[0].quantity == 50_000
    # Twenty more are allowed for a title, a header and a footer. Parsing would have complained of the columns.
    with pytest.raises(BadInput, match="the limit is 50,000 rows"):
        read_portfolio(b"Symbol,Qty,Quantity\n" + b"KO,1,1\n" * 50_020)


def test_a_voice_note_of_5_minutes_is_heard_and_a_longer_one_is_not():
    require_short_enough(300)
    with pytest.raises(BadInput, match="the limit is 5 minutes"):
        require_short_enough(301)


async def test_the_61st_message_of_a_minute_is_skipped_but_no_halt_or_button(world):
    card = await world.say("/buy 10 KO")
    for _ in range(60):
        assert [each.kind for each in await world.send(text="/lang", rate_limited=True)] == ["question"]
    (refusal,) = await world.send(text="/buy 10 AMD", rate_limited=True)
    assert ("The limit is 60 messages a minute" in text(refusal), await world.count("proposals")) == (True, 1)
    await world.send(press=world.button("Approve", card), rate_limited=True)
    await world.send(text="/halt", rate_limited=True)
    assert (await world.held(), await world.count("people", "halted")) == ({"KO": 10}, 1)


async def test_the_500th_watched_symbol_is_kept_and_the_next_is_refused(world):
    async with world.db.transaction() as tx:
        await watchlists.add(tx, world.desk.owner_id, [Instrument(f"X{n}", "X") for n in range(499)])
    await world.say("/watch KO")
    assert "500 symbols at most" in text(await world.say("/watch AMD"))
    assert await world.count("watchlist") == 500


async def test_the_500th_alert_is_kept_and_the_next_is_refused(world):
    await world.say("/alert KO below 1")
    async with world.db.transaction() as tx:
        (first,) = await tripwires.alerts_of(tx, world.desk.owner_id)
        for _ in range(498):
            await tripwires.add(tx, first)
    await world.say("/alert KO below 2")
    assert "500 alerts at most" in text(await world.say("/alert KO below 3"))
    assert await world.count("tripwires") == 500


async def test_the_500th_thesis_is_kept_and_the_next_is_refused_before_it_is_drafted(world):
    async with world.db.transaction() as tx:
        for number in range(499):
            draft = Draft(world.book.id, Instrument(f"X{number}", "X"), Case("moat"), MONDAY, None)
            await theses.add(tx, world.desk.owner_id, draft, MONDAY)
    await world.press("Confirm", await world.say("/thesis AMD chips. kill: below 1"))
    assert "500 open theses at most" in text(await world.say("/thesis NVDA chips. kill: below 1"))
    assert await world.count("theses") == 500


async def test_a_turn_may_end_at_its_12th_step_and_takes_no_13th(open_world, model_server):
    world = await open_world(**model_server.settings("together"))
    steps = [calling(("news", {"symbol": f"X{number}"})) for number in range(12)]
    model_server.will(*steps[:11], "That is all.")
    assert "That is all." in text(await world.say("read a great deal"))
    model_server.will(*steps)
    assert "limit of 12 steps" in text(await world.say("read absolutely everything"))
    assert (len(model_server.requests), world.settings.agent_turn_seconds) == (24, 180)


def test_a_long_figure_beside_chinese_does_not_stall_its_reader():
    with pytest.raises(BadInput, match="too many digits"):
        read_order(f"苹果 {'9' * 60}")
