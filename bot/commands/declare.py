"""How a command is declared, and what it is called with."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

from bot.attachments import Attachment
from bot.cards import Button, Card, Text, in_rows
from bot.desk import Desk
from bot.errands import Place
from core.clock import market_day
from core.errors import BadInput, UnknownSymbol
from core.instruments import Instrument
from core.language import tr, tr_context
from core.people import Book, Chat, Person, Thread
from market.symbols import known_symbol

_SUGGESTED = ("NVDA", "AAPL", "SPY", "BTC-USD")
_MOST_CHOICES = 9
_MOST_SYMBOLS_AT_ONCE = 50


@dataclass(frozen=True)
class Call:
    desk: Desk
    person: Person
    book: Book
    chat: Chat
    thread: Thread
    commands: Mapping[str, "Command"]
    # The message as the person wrote it, and its key.
    said: str
    cause: str
    name: str = ""
    words: str = ""
    # For a command that sends its own first card, and so answers with none.
    placeholder: str | None = None
    # The owner has overridden the cost guard for this one run.
    past_the_budget: bool = False
    attachment: Attachment | None = None

    @property
    def person_id(self) -> int:
        return self.person.id

    @property
    def place(self) -> Place:
        return Place(self.person.id, self.chat, self.thread.id, self.placeholder)

    @property
    def shown_book(self) -> Book | None:
        """None where others can read the answer."""
        return None if self.chat.is_shared else self.book

    @property
    def today(self) -> date:
        return market_day(self.desk.clock.now())

    def require_owner(self) -> None:
        if self.person.role != "owner":
            raise BadInput(tr("Only the desk's owner can do that."))

    def require_serving(self) -> None:
        if not self.desk.serving:
            raise BadInput(
                tr(
                    "Another Pocketdesk is running on this home, so only reading commands and /halt work here; "
                    "nothing was changed."
                )
            )

    async def resolve(self, typed: str) -> Instrument:
        return await self.desk.snapshots.resolve(self.book, typed)

    async def resolve_held(self, typed: str) -> Instrument:
        return await self.desk.snapshots.resolve_held(self.book, typed)

    async def resolve_each(self, typed: str) -> list[Instrument]:
        """A list by commas or spaces, in which `bank of america` is still one name."""
        found: list[Instrument] = []
        parts = [
            part.strip()
            for part in re.split(
                r"[,;、]|(?<=\S) ?(?:和|与|对比) ?(?=\S)| (?:and|vs\.?|versus) ", typed, flags=re.IGNORECASE
            )
        ]
        if len(" ".join(parts).split()) > _MOST_SYMBOLS_AT_ONCE:
            raise BadInput(tr("Name {most} symbols at most in one message.", most=_MOST_SYMBOLS_AT_ONCE))
        for part in filter(None, parts):
            words = part.split()
            if len(words) > 1 and (known_symbol(part) or (len(words) <= 4 and not any(map(known_symbol, words)))):
                try:
                    found.append(await self.resolve(part))
                    continue
                except UnknownSymbol:
                    pass
            found += [await self.resolve(word) for word in words]
        if not found:
            raise BadInput(tr("Name a symbol or company, such as NVDA or nvidia."))
        return list(dict.fromkeys(found))

    async def ask_which(self, question: str, among: Sequence[str] | None = None) -> Card:
        """Asks for the symbol that the command lacks, keeping the words that it has."""
        if among is None:
            familiar = [each.symbol for each in await self.desk.snapshots.familiar(self.book) if self.shown_book]
            among = list(dict.fromkeys(filter(None, [self.thread.focus, *(familiar or _SUGGESTED)])))
        buttons = [Button(symbol, f"/{self.name} ${symbol} {self.words}".strip()) for symbol in among[:_MOST_CHOICES]]
        return Card(
            "question",
            question,
            [Text(tr("Tap one, or type a name."))],
            in_rows(buttons, 3),
            awaiting=f"/{self.name} {{}} {self.words}",
        )

    def page(self) -> tuple[int, str]:
        """The page asked for, and the other words."""
        found = re.search(r"(?:^| )(?:page )?([1-9]\d{0,5})$", self.words, re.IGNORECASE)
        return (int(found[1]), self.words[: found.start()]) if found else (1, self.words)


Handler = Callable[[Call], Awaitable[Card | None]]
SomeHandler = TypeVar("SomeHandler", bound=Handler)


@dataclass(frozen=True)
class Command:
    name: str
    subject: str
    summary: str
    example: str
    handler: Handler
    # Changes nothing, so it may run beside another process, or long after it was typed.
    reads: bool
    # Never queued, rate-limited or refused for being late.
    urgent: bool
    listed: bool
    owner_only: bool
    # More for its own page of /help: a literal, or a function that words it.
    notes: str | Callable[[], str]
    # Given the words: whether the answer may be shown in a shared chat.
    is_public: Callable[[str], bool]

    @property
    def subject_text(self) -> str:
        return tr_context("a heading of /help", self.subject)

    @property
    def notes_text(self) -> str:
        return self.notes() if callable(self.notes) else self.notes and tr(self.notes)

    @property
    def is_about_a_book(self) -> bool:
        """A halt and an outage cover all of a person's books."""
        return self.subject in ("Trading", "Account", "Safety") and self.name not in ("halt", "resume", "downtime")


def always(_: str) -> bool:
    return True


class Subject(list[Command]):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name

    def command(
        self,
        name: str,
        example: str = "",
        reads: bool = False,
        urgent: bool = False,
        listed: bool = True,
        owner_only: bool = False,
        notes: str | Callable[[], str] = "",
        public: Callable[[str], bool] = lambda words: False,
    ) -> Callable[[SomeHandler], SomeHandler]:
        """The handler's docstring is the summary that people read. The catalogue takes it from there."""

        def register(handler: SomeHandler) -> SomeHandler:
            summary = (handler.__doc__ or "").strip().rstrip(".")
            self.append(
                Command(name, self._name, summary, example, handler, reads, urgent, listed, owner_only, notes, public)
            )
            return handler

        return register
