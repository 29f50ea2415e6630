"""Fills a home with members before its desk starts, through the desk's own commands."""

from uuid import uuid4

from bot.app import Mode, open_desk
from bot.incoming import Incoming
from bot.router import Router
from bot.settings import Settings
from core.people import Chat
from tests.shared import MARKET
from tests.world import Screen, text

FIRST_USER = 1000


async def admit(home, count, orders_of=lambda user: ()):
    """Gives their Telegram ids. Each has approved what `orders_of` gives for them."""
    users = range(FIRST_USER, FIRST_USER + count)
    async with open_desk(Settings(pocketdesk_home=home, recall_model_folder="off"), Mode(MARKET)) as desk:
        desk.outbox.attach(screen := Screen())
        desk.caught_up.set()
        desk.charts.draw, router = _no_chart, Router(desk)
        for user in users:
            code = await desk.access.issue("invite", desk.owner_id)
            person, _ = await desk.access.admit("telegram", str(user), f"Member {user}", code)
            chat = Chat(screen.name, str(person.id))
            for order in orders_of(user):
                await router.handle(Incoming(person.id, chat, str(uuid4()), text=order))
                approve = screen.cards[-1].buttons[0][0].action
                await router.handle(Incoming(person.id, chat, str(uuid4()), press=approve))
                assert screen.cards[-1].kind == "fill", text(screen.cards[-1])
        await desk.delivery.flush(screen.name)
    return users


async def _no_chart(picture):
    return None
