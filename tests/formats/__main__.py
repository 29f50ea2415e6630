"""Writes the sample of the newest format, from a morning's use. Add a step for whatever a migration stores."""

import asyncio
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from storage.db import shipped_migrations
from tests.formats import dump, sample
from tests.standins.models import ModelServer, calling
from tests.world import MONDAY, World, bar, text


async def ask(world, words, then=None, **who):
    card = (await world.send(text=words, **who))[-1]
    assert card.kind != "error", text(card)
    if then:
        await world.send(press=world.button(then, card), **who)


async def trades(world, model):
    await ask(world, "/buy 10 KO stop 96 target 110", "Approve")
    await ask(world, "/sell 4 KO", "Approve")
    await ask(world, "/buy 2 NVDA stop 190", "Approve", **await world.member())


async def talk(world, model):
    closes = [(MONDAY - timedelta(days=days), round(99 - days / 20, 2)) for days in range(60, 0, -1)]
    world.market.daily["KO"] = [bar(day, close, close + 1, close - 1, close) for day, close in closes]
    model.will(calling(("quote", {"symbol": "KO"})), "It has a wide moat.")
    await ask(world, "What is good about Coca-Cola as a business?")
    await ask(world, "/remember I hold for years")
    await ask(world, "/watch AAPL")
    await ask(world, "/settings timezone london")


async def rules(world, model):
    await ask(world, "/rules position 8%", "Confirm")
    await ask(world, "/rules cooling 72h", "Confirm")
    await ask(world, "/rules position 15%", "Confirm")


async def research(world, model):
    from tests.standins.seats import Seats

    model.improviser = Seats()
    await ask(world, "/analyze KO 5+ years")


async def briefs(world, model):
    await ask(world, "/brief 8:30 weekdays")


async def watching(world, model):
    await ask(world, "/thesis KO pricing power. kill: price below 90", "Confirm")
    await ask(world, "/alert TSLA below 240")
    await world.tick()
    await world.trade("TSLA", 235)
    await ask(world, "/thesis AAPL services grow. kill: price below 250")


async def scorekeeping(world, model):
    await ask(world, "/buy 1 AMD stop 155", "Reject")
    await world.tick(minutes=1)
    await world.trade("AMD", 150)
    await world.tick("2026-03-09T16:30")
    await world.tick("2026-03-10T10:00")


async def autopilot(world, model):
    await ask(world, "/autopilot mandate 5%, 3 a day, for 2 weeks", "Confirm")
    model.will(calling(("wait", {"reason": "Nothing stands out."})), "That is all.")
    await ask(world, "/autopilot now")


async def universes(world, model):
    await ask(world, "/scan use KO AAPL")


async def languages(world, model):
    await ask(world, "/lang zh", **await world.member("Lin"))


async def imports(world, model):
    from bot.attachments import Attachment

    async def preview(row):
        async def download():
            return f"Symbol,Quantity,Total cost\n{row}\n".encode()

        return (await world.send(attachment=Attachment("mine.csv", "document", 40, download)))[-1]

    await world.press("Confirm", await preview("SPY,3,1200"))
    await preview("SPY,4,1700")
    await ask(world, "/account paper")


async def unfinished(world, model):
    await ask(world, "/positions")
    await ask(world, "/buy 3 MSFT stop 390")
    # The member's stop fills, and its notice is left undelivered.
    world.market.trade("NVDA", 189)
    await world.desk.jobs.catch_up()


STEPS = [trades, talk, rules, research, briefs, watching, scorekeeping, autopilot, universes, languages, imports]
# Never called: the events wait in the database.
WEBHOOK = {"webhook_urls": "https://example.invalid/hook", "webhook_secret": "whsec_" + "c2FtcGxl" * 4}


async def make(steps, settings):
    with TemporaryDirectory() as folder:
        async with ModelServer().serving() as model:
            world = World(Path(folder, "desk.db"), pocketdesk_home=folder, **model.settings("together"), **settings)
            await world.start()
            try:
                for step in (*steps, unfinished):
                    await step(world, model)
            finally:
                await world.stop()
        return dump(world.path)


if __name__ == "__main__":
    # A sample that is there was made by the code of its time, and is never made again.
    rows = asyncio.run(make(STEPS, WEBHOOK))
    with sample(len(shipped_migrations())).open("x", encoding="utf-8", newline="\n") as file:
        file.write(rows)
