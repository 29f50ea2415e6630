"""The people of the soak, on the real adapters of Telegram and Discord, and what they do."""

from collections import Counter
from dataclasses import dataclass, field

from tests.apps import Seen, discord_buttons, read
from tests.soak.services import COIN, STOCKS
from tests.standins.telegram import buttons, words
from tests.world import until


class OnTelegram:
    name = "Telegram"

    def __init__(self, run, user_id):
        self._run, self.user_id = run, user_id

    async def say(self, text):
        await self._handled(lambda: self._run.bot_api.write(text, user=self.user_id))

    async def press(self, seen, label):
        """Returns any passing remark."""
        query_id = await self._handled(lambda: self._run.bot_api.tap(seen.raw, label, user=self.user_id))
        await until(lambda: query_id in self._run.bot_api.toasts, "a press to be acknowledged")
        return self._run.bot_api.toasts[query_id]

    def shown(self, start=0):
        theirs = [each for each in self._run.bot_api.messages if each["chat"]["id"] == self.user_id]
        return [Seen(words(each), list(buttons(each)), "photo" in each, each) for each in theirs[start:]]

    def count(self):
        return sum(each["chat"]["id"] == self.user_id for each in self._run.bot_api.messages)

    async def _handled(self, send):
        before, sent = self._run.tally["messages and taps"], send()
        await until(lambda: self._run.tally["messages and taps"] > before, "a message to be handled")
        return sent


class OnDiscord:
    name = "Discord"

    def __init__(self, run, name):
        self._run, self._user = run, run.discord.create_user(name)
        self.user_id = self._user.id

    async def say(self, text):
        await self._user.send_dm(text)
        await self._run.handle_discords()

    async def press(self, seen, label):
        result = await self._user.click(seen.raw, label=next(each for each in seen.buttons if each.startswith(label)))
        await self._run.handle_discords()
        return " ".join(each.content for each in result.followups)

    def shown(self, start=0):
        return [Seen(read(each), discord_buttons(each), bool(each.attachments), each) for each in self._all()[start:]]

    def count(self):
        return len(self._all())

    def _all(self):
        return [each for each in self._user.dm_channel.history() if each.author.bot]


@dataclass
class Tap:
    proposal_id: int
    heard: str
    # Of that proposal, at the broker, when the answer had come.
    orders_then: int


@dataclass
class Trader:
    run: object
    apps: list
    id: int = 0
    book_id: int = 0
    taps: list = field(default_factory=list)
    unanswered: list = field(default_factory=list)
    # Each entry that they approved, by the symbol and quantity that they typed.
    entries: Counter = field(default_factory=Counter)

    @property
    def app(self):
        return next((each for each in self.apps if each.name not in self.run.down), None)

    def texts(self):
        return [seen.text for app in self.apps for seen in app.shown()]

    async def settle_in(self):
        await self.say("/brief 8:30 weekdays")
        await self.say(f"/alert {COIN} below 1000")
        await self.say("/watch ko nvda")
        await self.write_a_thesis()

    async def act(self):
        doings = {self.buy: 5, self.sell: 3, self.chat: 2, self.look: 2, self.set_an_alert: 2, self.write_a_thesis: 0.3}
        await self.run.whim.choices(list(doings), list(doings.values()))[0]()

    async def say(self, text):
        start = self.app.count()
        await self.app.say(text)
        await self.run.desk.answers.idle()
        if not (answers := self.app.shown(start)):
            self.unanswered.append(text)
        return answers

    async def chat(self):
        await self.say("what do you make of the market, and of my week?")

    async def look(self):
        await self.say(self.run.whim.choice(["/positions", "/orders", "/balance", "/status", "/news nvda", "/alerts"]))

    async def set_an_alert(self):
        symbol = self.run.whim.choice(STOCKS)
        way, level = self.run.whim.choice([("above", 1.015), ("below", 0.985)])
        await self.say(f"/alert {symbol} {way} {self.run.feed.prices[symbol] * level:.2f}")

    async def write_a_thesis(self):
        floor = self.run.feed.prices["NVDA"] * 0.93
        answers = await self.say(f"/thesis NVDA in for datacenter. out if below {floor:.0f} or jensen leaves")
        if card := _with_button(answers, "Confirm"):
            await self.app.press(card, "Confirm")

    async def buy(self, before_the_tap=None):
        whim = self.run.whim
        symbol, size = (
            (COIN, whim.randint(1, 9) / 1000) if whim.random() < 0.2 else (whim.choice(STOCKS), whim.randint(1, 6))
        )
        card = _with_button(await self.say(f"/buy {size} {symbol}"), "Approve")
        if before_the_tap:
            await before_the_tap()
        if card:
            self.entries[symbol, str(size)] += 1
            await self._approve(card)

    async def sell(self):
        held = [
            row[0] for row in await self.run.db.reader.all("SELECT symbol FROM stakes WHERE book_id = ?", self.book_id)
        ]
        words = f"{self.run.whim.choice(['/close', '/sell half'])} {self.run.whim.choice(held or STOCKS)}"
        if card := _with_button(await self.say(words), "Approve"):
            await self._approve(card)

    async def _approve(self, card):
        app, start = self.app, self.app.count()
        data = buttons(card.raw)["Approve"] if app.name == "Telegram" else card.raw.components[0].children[0].custom_id
        proposal_id, again = int(data.split(":")[1]), dict(card.raw) if app.name == "Telegram" else None
        heard = " ".join([await app.press(card, "Approve") or "", *(each.text for each in app.shown(start))])
        self.taps.append(Tap(proposal_id, heard, await self.run.orders_at_the_broker(self, proposal_id)))
        if not heard.strip():
            self.unanswered.append(f"Approve on {card.text[:40]}")
        if again and self.run.whim.random() < 0.3:
            await app.press(Seen("", [], False, again), "Approve")


def _with_button(answers, label):
    return next((each for each in reversed(answers) if label in each.buttons and "?" in each.text), None)
