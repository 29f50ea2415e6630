import asyncio
import signal
from decimal import Decimal

import pytest

from bot.charts.painter import Painter
from bot.charts.pictures import Allocation, draw


@pytest.fixture
async def painter():
    yield (opened := Painter())
    opened.close()


def picture(title):
    return Allocation(title, "", "", [("KO", Decimal("0.4"))])


async def test_the_same_picture_is_drawn_once_though_its_first_asker_leaves(painter):
    leaving = asyncio.create_task(painter.draw(picture("One")))
    await asyncio.sleep(0)
    leaving.cancel()
    first, again, other = [await painter.draw(picture(title)) for title in ("One", "One", "Two")]
    assert first is again
    assert (first != other, painter._process) == (True, None)


async def test_a_queue_moves_to_a_process_that_draws_the_same_and_whose_death_loses_no_chart(painter):
    *_, last = await asyncio.gather(*(painter.draw(picture(str(number))) for number in range(4)))
    assert painter._process.poll() is None
    painter._process.kill()
    after = await painter.draw(picture("After"))
    assert (last, after, painter._process) == (draw(picture("3")), draw(picture("After")), None)


async def test_a_process_that_hangs_is_ended_and_loses_no_chart(painter, monkeypatch):
    await asyncio.gather(*(painter.draw(picture(str(number))) for number in range(3)))
    monkeypatch.setattr("bot.charts.painter._PATIENCE_SECONDS", 0.05)
    (process := painter._process).send_signal(signal.SIGSTOP)
    assert (await painter.draw(picture("After")), process.poll()) == (draw(picture("After")), -signal.SIGKILL)


async def test_a_process_that_cannot_start_loses_no_chart(painter, monkeypatch):
    monkeypatch.setattr("sys.executable", "no-such-python")
    *_, last = await asyncio.gather(*(painter.draw(picture(str(number))) for number in range(3)))
    assert last == draw(picture("2"))
