"""A real desk on real SQLite, with a manual clock, prices that a test sets, and a screen that keeps cards."""

import asyncio
import os
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from uuid import uuid4

from bot.app import assemble
from bot.archives import Source
from bot.cards.layout import visible_text
from bot.incoming import Incoming
from bot.router import Router
from bot.settings import Settings
from core.chains import Chain, ContractQuote
from core.clock import NEW_YORK, ManualClock
from core.errors import NoData, Unavailable, UnknownSymbol
from core.instruments import Instrument, perpetual
from core.market import Bar, Earnings, Fundamentals, FundingRate, Listing, Quote
from core.options import Contract, Option, Right, underlying_symbol
from core.people import Chat
from market import calendar
from market.directory import DIRECTORY
from market.modelled_chains import fridays, modelled_quotes
from market.option_quotes import option_quote
from storage import audit, people
from storage.db import open_database
from tests.databases import create_if_missing

D = Decimal
PATIENCE_SECONDS = int(os.environ.get("TEST_PATIENCE_SECONDS", "90"))
STRIKES = {"KO": range(80, 121), "AAPL": range(240, 361, 5), "NVDA": range(160, 241, 5), "SPY": range(450, 551, 5)}
CHAT = Chat("screen", "1")
TOYOTA = Instrument("7203.T", "Toyota Motor Corporation", currency="JPY", calendar="XTKS", timezone="Asia/Tokyo")


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=NEW_YORK)


MONDAY = at("2026-03-09T10:00")


def bar(start, open_, high, low, close, minutes=5):
    return Bar(start, start + timedelta(minutes=minutes), *(D(str(p)) for p in (open_, high, low, close)), 1000)


async def until(condition, what="a condition", seconds=PATIENCE_SECONDS):
    """Waits on a condition. The deadline only keeps a failure from hanging the suite."""
    for _ in range(seconds * 100):
        if found := condition():
            return found
        await asyncio.sleep(0.01)
    raise AssertionError(f"gave up waiting for {what() if callable(what) else what}")


class SetMarket:
    source = "test prices"

    def __init__(self, clock):
        self.clock = clock
        self.instruments = {symbol: entry.instrument for symbol, entry in DIRECTORY.items()} | {"7203.T": TOYOTA}
        self.prices = {"KO": 100, "NVDA": 200, "AAPL": 300, "MSFT": 400, "AMD": 160, "SPY": 500, "BTC-USD": 50000}
        self.prices |= {"7203.T": 2800, "TSLA": 250, "SGOV": 100, "FCX": 52}
        self.previous_closes, self.as_of, self.earnings_days = {}, {}, {}
        self.tape, self.daily, self.corporate, self.headlines = {}, {}, {}, {}
        self.series = {}
        self.down, self.figures = set(), {}
        self.instruments |= {
            f"{base}-PERP": perpetual(base, name) for base, name in (("BTC", "Bitcoin"), ("ETH", "Ether"))
        }
        self.prices |= {"BTC-PERP": 50000, "ETH-PERP": 2000}
        # By contract: a bid and an ask in place of the model's. By symbol: the funding that falls due.
        self.option_quotes, self.fundings = {}, {}

    def trade(self, symbol, price, low=None, high=None):
        """The price jumps there, and the jump goes on the tape."""
        self.previous_closes.setdefault(symbol, self.prices.get(symbol))
        self.prices[symbol] = price
        start = self.clock.now()
        self.tape.setdefault(symbol, []).append(bar(start, price, high or price, low or price, price, minutes=1))
        self.clock.move_to(start + timedelta(minutes=1))

    def _reach(self, symbol):
        if symbol in self.down or "all" in self.down:
            raise Unavailable("The test feed is not answering.")

    async def lookup(self, symbol):
        self._reach(symbol)
        if option := Option.named(symbol):
            return option.instrument
        if symbol not in self.instruments:
            raise UnknownSymbol(symbol)
        return self.instruments[symbol]

    async def search(self, name):
        return [Listing(i.symbol, i.name) for i in self.instruments.values() if name.lower() in i.name.lower()]

    async def quote(self, instrument):
        symbol, now = instrument.symbol, self.clock.now()
        self._reach(symbol)
        if instrument.kind == "option":
            return await option_quote(self, instrument)
        if symbol not in self.prices:
            raise NoData(f"There is no price for {symbol}.")
        as_of = self.as_of.get(symbol) or min(now, calendar.session_at(instrument.calendar, now).closes)
        previous = self.previous_closes.get(symbol, self.prices[symbol])
        funding = FundingRate(D("0.0001"), 8) if instrument.kind == "perpetual" else None
        return Quote(D(str(self.prices[symbol])), previous and D(str(previous)), as_of, self.source, funding=funding)

    def contract_quotes(self, contracts):
        """Black-Scholes at 30% volatility, unless a test has set one."""
        price = D(str(self.prices[contracts[0].underlying]))
        return tuple(
            ContractQuote(each.contract, *map(D, found))
            if (found := self.option_quotes.get(each.contract.occ))
            else each
            for each in modelled_quotes(contracts, price, 0.3, self.clock.now())
        )

    async def expiries(self, underlying):
        self._reach("options")
        if underlying.symbol not in STRIKES:
            raise NoData(f"{underlying.symbol} has no listed options.")
        return fridays(self.clock.now().astimezone(NEW_YORK).date())

    async def chain(self, underlying, expiry):
        if expiry not in await self.expiries(underlying):
            raise NoData(f"{underlying.symbol} has no options that expire on {expiry}.")
        quote, symbol = await self.quote(underlying), underlying.symbol
        contracts = [Contract(symbol, expiry, right, D(strike)) for right in Right for strike in STRIKES[symbol]]
        return Chain(symbol, expiry, quote.price, self.contract_quotes(contracts), quote.as_of, self.source)

    async def funding(self, instrument, since):
        self._reach("funding")
        return [each for each in self.fundings.get(instrument.symbol, []) if since < each.at <= self.clock.now()]

    async def bars(self, instrument, timeframe, days):
        if instrument.symbol not in self.daily:
            raise NoData("There are no bars.")
        return self.daily[instrument.symbol]

    async def path(self, instrument, since):
        self._reach(instrument.symbol)
        return [each for each in self.tape.get(instrument.symbol, []) if each.start >= since]

    async def actions(self, instrument, since):
        self._reach(instrument.symbol)
        self._reach("actions")
        return [
            each for each in self.corporate.get(instrument.symbol, []) if since < each.effective <= self.clock.now()
        ]

    async def sector(self, instrument):
        entry = DIRECTORY.get(underlying_symbol(instrument))
        return entry.sector if entry else None

    async def fundamentals(self, instrument):
        if instrument.symbol not in self.figures:
            raise NoData("There are no fundamentals.")
        return Fundamentals("USD", tuple(self.figures[instrument.symbol]), self.source)

    async def news(self, instrument):
        return self.headlines.get(instrument.symbol, [])

    async def earnings(self, instrument):
        return Earnings(self.earnings_days.get(instrument.symbol, self.clock.now().date() + timedelta(days=45)))

    async def macro(self, series, days):
        self._reach(series)
        if not self.series.get(series):
            raise NoData(f"There is no {series.label}.")
        return self.series[series]


class Screen:
    name = CHAT.platform

    def __init__(self):
        self.cards, self.chats, self.edits, self.previews = [], [], [], []

    async def send(self, chat, number, card, replacing):
        self.cards.append(card)
        self.chats.append(chat)
        return str(number)

    async def edit(self, chat, message, card):
        self.edits.append(card)

    def draft(self, chat, message=None):
        return self

    def show(self, card):
        self.previews.append("".join(each.text for each in card.blocks) if card.kind == "reply" else text(card))

    async def close(self):
        return None

    async def private_chat(self, person_id):
        return Chat(self.name, str(person_id))


def text(card):
    return visible_text(card)


def labels(card):
    return [button.label for row in card.buttons for button in row]


def kinds(cards):
    return [card.kind for card in cards]


class GivenSettings(Settings):
    """What a test passes or puts in the environment. To look for each of the rest costs more than most tests do."""

    @classmethod
    def settings_customise_sources(cls, settings_cls, init_settings, env_settings, **files):
        return init_settings, lambda: {k: v for k, v in env_settings.env_vars.items() if k in cls.model_fields}


class World:
    alpaca = None

    def __init__(self, path, through=lambda broker: broker, screen=True, **settings):
        # The simulation runs outside pytest too, and must download nothing.
        settings.setdefault("recall_model_folder", "off")
        self.path, self.through, self.settings = path, through, GivenSettings(**settings)
        # With no folder a backtest would go to Yahoo. This one holds no prices.
        self.source = Source.of(self.settings, None if "sp500_list_url" in settings else self.settings.home)
        self.clock = ManualClock(MONDAY)
        self.market = SetMarket(self.clock)
        self.screen = Screen() if screen else None

    def open_database(self):
        return open_database(self.path)

    async def start(self):
        self._stack = AsyncExitStack()
        await create_if_missing(self.path)
        self.db = await self._stack.enter_async_context(self.open_database())
        parts = assemble(
            self.settings,
            self.db,
            self.clock,
            self.market,
            alpaca=self.alpaca,
            through=self.through,
            wall=self.clock,
            source=self.source,
        )
        self.desk = await self._stack.enter_async_context(parts)
        if self.screen:
            self.desk.outbox.attach(self.screen)
        self.desk.caught_up.set()
        self.router = Router(self.desk)
        self.book = (await people.books_of(self.db.reader, self.desk.owner_id))[0]
        return await self.tick()

    async def stop(self):
        await self._stack.aclose()

    async def restart(self):
        await self.stop()
        return await self.start()

    async def _shown(self, work):
        before = len(self.screen.cards) if self.screen else 0
        await work
        await self.desk.answers.idle()
        await self.desk.delivery.flush(CHAT.platform)
        return self.screen.cards[before:] if self.screen else []

    def incoming(self, **fields):
        return replace(Incoming(self.desk.owner_id, CHAT, str(uuid4())), **fields)

    async def send(self, **fields):
        return await self._shown(self.router.handle(self.incoming(**fields)))

    async def say(self, words):
        """The one card that answers."""
        (card,) = await self.send(text=words)
        return card

    def button(self, label, card=None):
        for each in [card] if card else reversed(self.screen.cards):
            for row in each.buttons:
                for button in row:
                    if button.label.startswith(label):
                        return button.action
        raise AssertionError(f"no button starts with {label}")

    async def press(self, label, card=None):
        return await self.send(press=self.button(label, card))

    async def do(self, words):
        """Asks for a trade and approves it."""
        card = await self.say(words)
        assert card.kind == "proposal", text(card)
        return await self.press("Approve", card)

    async def study(self, words, **fields):
        """The card that a run ends with."""
        return (await self.send(text=words, **fields))[-1]

    async def rule(self, words):
        await self.press("Confirm", await self.say(f"/rules {words}"))

    async def member(self, name="Mia"):
        """Someone who has accepted an invitation: the fields that make a message theirs."""
        code = await self.desk.access.issue("invite", self.desk.owner_id)
        person, _ = await self.desk.access.admit("elsewhere", name, name, code)
        await self.tick()
        return {"person_id": person.id, "chat": Chat(CHAT.platform, str(person.id))}

    async def tick(self, to=None, **delta):
        self.clock.move_to(at(to) if to else self.clock.now() + timedelta(**delta))
        return await self._shown(self.desk.jobs.run_each(self.desk.jobs.all))

    async def trade(self, symbol, price, **extremes):
        self.market.trade(symbol, price, **extremes)
        return await self.tick()

    async def settle(self):
        """Long enough for any look-up to be believed."""
        return [card for _ in range(3) for card in await self.tick(seconds=11)]

    async def pass_time(self, symbol, price):
        """Until the sentinel has seen the new price."""
        self.market.trade(symbol, price)
        return await self.tick(minutes=16)

    @property
    def broker(self):
        return self.desk.snapshots._accounts[self.book.id]

    async def held(self):
        snapshot = await self.desk.snapshots.take(self.book.id, whole_book=False)
        return {symbol: position.quantity for symbol, position in snapshot.positions.items()}

    async def open_orders(self):
        snapshot = await self.desk.snapshots.take(self.book.id, whole_book=False)
        return sorted((o.symbol, str(o.side), str(o.type), o.quantity, o.price) for o in snapshot.orders)

    async def count(self, table, where="1"):
        return await self.db.reader.value(f"SELECT count(*) FROM {table} WHERE {where}")

    async def tickets_at_broker(self):
        return await self.count("paper_orders", "client_id = group_id")

    async def audit_kinds(self):
        assert (await audit.verify(self.db.reader)).fault is None
        return [
            row[0] for row in await self.db.reader.all("SELECT kind FROM audit WHERE kind != 'book_opened' ORDER BY id")
        ]
