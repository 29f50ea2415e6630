"""The brokers that the settings name, and the account that each book is bound to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bot.settings import Settings, listed
from brokers.alpaca.broker import AlpacaBroker, Trade
from brokers.paper import PaperBroker
from core.broker import Broker
from core.clock import Clock
from core.errors import CannotStart, Unavailable
from core.market import MarketData
from core.people import Book
from market import calendar
from storage import audit, people, stakes
from storage.db import Database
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
    names = list(dict.fromkeys(listed(settings.broker_service)))
    if "alpaca" in names and settings.alpaca_keys is None:
        raise CannotStart("BROKER_SERVICE names alpaca, which needs both ALPACA_API_KEY and ALPACA_SECRET_KEY.")
    if "alpaca" in names and settings.alpaca_is_live and "alpaca" not in listed(settings.live_trading):
        raise CannotStart(
            "ALPACA_BASE_URL is Alpaca's live address. To trade real money, also set LIVE_TRADING=alpaca; "
            "otherwise remove ALPACA_BASE_URL. Nothing was sent."
        )
    return [Venue(name, name == "alpaca" and settings.alpaca_is_live) for name in names]


class Brokers:
    def __init__(
        self,
        settings: Settings,
        db: Database,
        clock: Clock,
        market: MarketData,
        alpaca: Trade | None,
        through: Callable[[Broker], Broker],
    ) -> None:
        self._settings, self._db, self._clock, self._market = settings, db, clock, market
        self._alpaca, self._through = alpaca, through
        self.venues = venues_in(settings)
        # By book: those that are open, and the paper ones among them, which need their orders matched.
        self.open: dict[int, Broker] = {}
        self.papers: dict[int, PaperBroker] = {}
        # Books that are bound to another account than the keys open.
        self.wrong_keys: set[int] = set()

    def can_serve(self, book: Book) -> bool:
        return Venue.of(book) in (PAPER, *self.venues)

    def connect(self, book: Book) -> Broker:
        broker: Broker
        held = partial(stakes.of_book, self._db.reader, book.id)
        if book.broker == "alpaca":
            assert self._alpaca is not None
            broker = AlpacaBroker(self._alpaca, self._clock, partial(self._admit, book.id), held)
        else:
            commission = self._settings.paper_commission_rate
            broker = self.papers[book.id] = PaperBroker(
                self._db, book, self._market, calendar.session_at, self._clock, commission
            )
        self.open[book.id] = self._through(broker)
        return self.open[book.id]

    async def _admit(self, book_id: int, account_id: str) -> None:
        """The first account that a book sees is its own for good."""
        now = self._clock.now()
        async with self._db.transaction() as tx:
            is_new = await people.bind(tx, book_id, account_id, now)
            book = await people.book(tx, book_id)
            if is_new:
                await audit.append(tx, now, book.person_id, "connected", book_id=book.id, account_id=account_id)
                text = "Choose its limits now: until its first trade, and for a day at most, a change holds at once."
                buttons = [("Limits", "/rules"), ("Positions", "/positions")]
                await outcomes.announce(tx, book, f"connected:{book.id}", f"Connected: {book.label}", text, buttons)
            if book.account_id == account_id:
                return
            why = (
                f"These keys are for another {book.broker.capitalize()} account than the one that this book is bound "
                f"to. Put its own keys back, or start a new book for these with /account close {book.name}."
            )
            key = f"failed:{book.id}:{account_id}:{now.date()}"
            await outcomes.announce(tx, book, key, "Keys refused, and nothing was sent", why, [("Books", "/account")])
        self.wrong_keys.add(book_id)
        raise Unavailable(why)
