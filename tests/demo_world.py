"""The desk of `pocketdesk demo`, on the simulated market, with a test's screen in place of the terminal."""

from contextlib import asynccontextmanager

from bot.app import Mode, keep_up, open_desk
from bot.router import Router
from market.simulated import DEMO_START
from storage import people
from tests.world import World


@asynccontextmanager
async def demo_world(home):
    world, mode = World(None), Mode(at=DEMO_START, simulated=True)
    settings = type(world.settings).model_construct(
        pocketdesk_home=home, recall_model_folder="off", voice_provider="off"
    )
    async with open_desk(settings, mode) as desk, keep_up(desk, mode):
        world.desk, world.db, world.clock, world.router = desk, desk.db, desk.clock, Router(desk)
        world.book = (await people.books_of(desk.db.reader, desk.owner_id))[0]
        desk.outbox.attach(world.screen)
        yield world
