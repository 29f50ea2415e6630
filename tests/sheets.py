"""Fact sheets on the recorded data, after its last close."""

from contextlib import asynccontextmanager

from agent.research.sheet import gather_sheet
from bot.app import Mode, open_desk
from bot.settings import Settings
from storage import people
from tests.shared import MARKET
from tests.world import at

LAST_EVENING = at("2026-08-21T17:00")


@asynccontextmanager
async def recorded_desk(home, **settings):
    async with open_desk(Settings(pocketdesk_home=home, **settings), Mode(MARKET, LAST_EVENING)) as desk:
        yield desk


async def sheet_of(desk, symbol, with_signs=False):
    book = (await people.books_of(desk.db.reader, desk.owner_id))[0]
    return await gather_sheet(desk.studies._services, book, await desk.market.lookup(symbol), with_signs)
