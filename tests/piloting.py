"""Scripts for the model in a run of the autopilot, and ways to read what came of one."""

import asyncio
import json

from tests.standins.models import Reply, calling
from tests.world import text, until

WHY = "The trend is intact."
MANDATE = "5%, 3 a day, for 2 weeks"


def buy(symbol, **more):
    return "propose_trade", {"symbol": symbol, "reason": WHY, **more}


def close(symbol, **more):
    return "propose_close", {"symbol": symbol, "reason": WHY, **more}


def move(symbol, stop):
    return "propose_stop", {"symbol": symbol, "stop": stop, "reason": WHY}


def wait(reason="Nothing stands out."):
    return "wait", {"reason": reason}


async def fly(world, server, *calls, **who):
    """The cards that follow `/autopilot now`, after its acknowledgement."""
    server.will(calling(*calls), "That is all.")
    _, *cards = await world.send(text="/autopilot now", **who)
    return cards


async def grant(world, words=MANDATE, **who):
    (card,) = await world.send(text=f"/autopilot mandate {words}", **who)
    assert card.kind == "mandate", text(card)
    (granted,) = await world.send(press=world.button("Confirm", card), **who)
    assert granted.title == "Mandate granted", text(granted)


async def at_once(world, words, **who):
    """The next card, without waiting for a run to end."""
    seen = len(world.screen.cards)
    await world.router.handle(world.incoming(text=words, **who))
    return world.screen.cards[-1] if len(world.screen.cards) > seen else None


async def held_up(server, start, *calls):
    """Starts a run that makes these calls, and then hangs until the event that is returned is set."""
    gate, asked = asyncio.Event(), len(server.requests)
    server.will(calling(*calls), Reply("That is all.", gate=gate))
    task = asyncio.ensure_future(start)
    await until(lambda: len(server.requests) == asked + 2, "the model's second call")
    return gate, task


async def outcomes(world):
    return [row[0] for row in await world.db.reader.all("SELECT outcome FROM autopilot_runs ORDER BY id")]


def tool_results(server):
    return [json.loads(each["content"]) for each in server.requests[-1]["messages"] if each["role"] == "tool"]


def titles(cards):
    return [each.title for each in cards]
