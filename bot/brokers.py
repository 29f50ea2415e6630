"""The brokers that the settings name, and the account that each book is bound to."""

from collections.abc import Callable, Coroutine, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

from bot.broker_services import SERVICES, BookView
from bot.settings import Settings, names_in
from brokers.paper import PaperBroker
from brokers.tracked import TrackedAccount
from core.broker import Account, Broker
from core.clock import Clock
from core.errors import CannotStart, Unavailable
from core.language import speaking, tr
from core.market import MarketData
from core.orders import Order
from core.people import Book
from market import calendar
from storage import audit, orders, people, stakes
from storage.db import Database, Transaction
from trading import outcomes


@dataclass(frozen=True)
class Venue:
    """Where the owner wants a book. Paper and live accounts at one broker never share one."""

    broker: str
    live: bool = False

    @classmethod
    def of(cls, book: Book) -> "Venue":
        return cls(book.broker, book.live)

    @property
    def book_name(self) -> str:
        return self.broker + "-live" * self.live


PAPER = Venue("paper")


def venues_in(settings: Settings) -> list[Venue]:
    """Raises `CannotStart` for a broker that lacks its keys, or real money that has not been asked for by name."""
    return [_venue(name, settings) for name in dict.fromkeys(names_in(settings.broker_service))]


def _venue(name: str, settings: Settings) -> Venue:
    if name == PAPER.broker:
        return PAPER
    service = SERVICES[name]
    if missing := service.missing_keys(settings):
        raise CannotStart(f"BROKER_SERVICE names {name}, which needs {' and '.join(missing)}.")
    if service.is_live(settings) and name not in names_in(settings.live_trading):
        wanted = ",".join([*names_in(settings.live_trading), name])
        raise CannotStart(
            f"{service.why_live}. To trade real money, also set LIVE_TRADING={wanted}; "
            f"otherwise {service.otherwise}. Nothing was sent."
        )
    return Venue(name, service.is_live(settings))


class Brokers:
    def __init__(
        self, settings: Settings, db: Database, clock: Clock, market: MarketData, through: Callable[[Broker], Broker]
    ) -> None:
        self._settings, self._db, self._clock, self._market = settings, db, clock, market
        self._through = through
        # By the broker's name.
        self._clients: dict[str, object] = {}
        self._closing = AsyncExitStack()
        self.venues = venues_in(settings)
        # By book: those that are open, and the paper ones among them, which need their orders matched.
        self.open: dict[int, Account] = {}
        self.papers: dict[int, PaperBroker] = {}
        # Books that are bound to another account than the keys open.
        self.wrong_keys: set[int] = set()

    async def open_clients(self, lent: Mapping[str, object | None]) -> None:
        """One for each real broker, but for those that the desk has already. `close` must follow."""
        for name in (venue.broker for venue in self.venues if venue != PAPER):
            self._clients[name] = lent.get(name) or await self._closing.enter_async_context(
                SERVICES[name].client(self._settings, self._clock)
            )

    async def close(self) -> None:
        await self._closing.aclose()

    @property
    def streams(self) -> list[Callable[[Callable[[], None]], Coroutine[object, None, None]]]:
        return [partial(listen, client) for name, client in self._clients.items() if (listen := SERVICES[name].listen)]

    def can_serve(self, book: Book) -> bool:
        return book.is_tracked or Venue.of(book) in (PAPER, *self.venues)

    def track(self, book: Book) -> None:
        self.open[book.id] = TrackedAccount(self._db, book.id)

    def connect(self, book: Book) -> Broker:
        broker: Broker
        if service := SERVICES.get(book.broker):
            held = partial(stakes.of_book, self._db.reader, book.id)
            admit = partial(self._admit, book.id)
            view = BookView(self._clock, self._market, admit, held, self._recorded, self._recorded_group)
            broker = service.broker(self._clients[book.broker], view)
        else:
            commission = self._settings.paper_commission_rate
            broker = self.papers[book.id] = PaperBroker(
                self._db, book, self._market, calendar.session_at, self._clock, commission
            )
        self.open[book.id] = broker = self._through(broker)
        return broker

    async def _recorded(self, client_id: str) -> Order | None:
        tracked = await orders.get(self._db.reader, client_id)
        return tracked.order if tracked else None

    async def _recorded_group(self, group_id: str) -> list[Order]:
        return [each.order for each in await orders.in_group(self._db.reader, group_id)]

    async def _admit(self, book_id: int, account_id: str) -> None:
        """The first account that a book sees is its own for good."""
        now = self._clock.now()
        async with self._db.transaction() as tx:
            is_new = await people.bind(tx, book_id, account_id, now)
            book = await people.book(tx, book_id)
            with speaking(await people.language_of(tx, book.person_id)):
                if is_new:
                    await audit.append(tx, now, book.person_id, "connected", book_id=book.id, account_id=account_id)
                    await _welcome(tx, book)
                if book.account_id == account_id:
                    return
                why = await _tell_of_wrong_keys(tx, book, f"failed:{book.id}:{account_id}:{now.date()}")
        self.wrong_keys.add(book_id)
        raise Unavailable(why)


async def _welcome(tx: Transaction, book: Book) -> None:
    text = tr("Choose its limits now: until its first trade, and for a day at most, a change holds at once.")
    buttons = [(tr("Limits"), "/rules"), (tr("Positions"), "/positions")]
    await outcomes.announce(tx, book, f"connected:{book.id}", tr("Connected: {book}", book=book.label), text, buttons)


async def _tell_of_wrong_keys(tx: Transaction, book: Book, key: str) -> str:
    why = tr(
        "These keys are for another {broker} account than the one that this book is bound to. Put its own "
        "keys back, or start a new book for these with /account close {name}.",
        broker=book.broker.capitalize(),
        name=book.name,
    )
    await outcomes.announce(tx, book, key, tr("Keys refused, and nothing was sent"), why, [(tr("Books"), "/account")])
    return why
