"""One person's search of their conversations, their reports and the stored headlines."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from agent.grounding import NO_ORDERS, without_false_orders
from agent.recall import ranking
from agent.recall.meaning import Meaning
from agent.recall.passages import excerpt
from agent.recall.terms import Term, first_symbol, terms_in
from core.clock import Clock
from core.errors import Unavailable
from core.instruments import Instrument
from core.language import tr
from core.messages import Role
from core.people import Book
from core.secrets import Redactor
from storage import document_search
from storage.db import Database
from storage.document_search import Scope
from storage.documents import Document, Kind, storable
from trading.snapshots import Snapshots

LONGEST_QUERY = 200
_MOST_CANDIDATES = 300


@dataclass(frozen=True)
class Hit:
    document: Document
    # For a conversation, the first company that the excerpt names.
    symbol: str | None
    excerpt: str


@dataclass(frozen=True)
class Found:
    hits: Sequence[Hit]
    has_more: bool
    # Why meaning was not searched; None if it was.
    why_no_meaning: str | None
    # How many documents only their keywords could have found.
    unembedded: int

    @property
    def how(self) -> str:
        if self.why_no_meaning:
            return tr("Searched by keywords only: {why}.", why=self.why_no_meaning)
        if self.unembedded:
            return tr("Searched by keywords and meaning, but {count:,} not yet by meaning.", count=self.unembedded)
        return tr("Searched by keywords and meaning.")


@dataclass(frozen=True)
class Recall:
    db: Database
    clock: Clock
    snapshots: Snapshots
    meaning: Meaning
    redact: Redactor

    async def search(
        self, book: Book, query: str, kind: Kind | None, offset: int, count: int, width: int, asked_in: str = ""
    ) -> Found:
        """Best first, with excerpts of `width` characters. The message `asked_in` is left out: it always matches."""
        sql, scope = self.db.slow_reader, Scope(book.person_id, self.clock.now(), kind)
        query, familiar = storable(query[:LONGEST_QUERY]), await self.snapshots.familiar(book)
        terms = terms_in(query, familiar)
        total, unembedded = await document_search.count(sql, scope)
        matches = [await self._having(term, scope) for term in terms]
        nearest, why_no_meaning = dict[int, tuple[float, int]](), None
        try:
            nearest = await self.meaning.near(query, scope)
        except Unavailable as error:
            why_no_meaning = str(error)
        own = await document_search.own_among(sql, book.person_id, set(nearest).union(*matches))

        def rank() -> list[int]:
            cosines = {document_id: cosine for document_id, (cosine, _) in nearest.items()}
            return ranking.best_first(ranking.keyword_scores(matches, total), cosines, own)[:_MOST_CANDIDATES]

        ranked = await asyncio.to_thread(rank)
        by_id = {each.id: each for each in await document_search.read(sql, scope, ranked)}

        def choose() -> Found:
            listed = _distinct((by_id[each] for each in ranked if each in by_id), asked_in)
            hits = [self._hit(each, terms, nearest, width, familiar) for each in listed[offset : offset + count]]
            return Found(hits, len(listed) > offset + count, why_no_meaning, unembedded)

        return await asyncio.to_thread(choose)

    async def _having(self, term: Term, scope: Scope) -> dict[int, float]:
        found = await document_search.holding(self.db.slow_reader, scope, term.phrases)
        filed = await document_search.filed_under(self.db.slow_reader, scope, term.symbol) if term.symbol else []
        return dict.fromkeys(filed, 0.0) | found

    def _hit(
        self,
        document: Document,
        terms: Sequence[Term],
        nearest: Mapping[int, tuple[float, int]],
        width: int,
        familiar: Sequence[Instrument],
    ) -> Hit:
        shown = excerpt(self.redact(document.text), terms, nearest.get(document.id, (0, 0))[1], width)
        return Hit(document, document.symbol or first_symbol(shown, familiar), shown)


def _distinct(documents: Iterable[Document], asked_in: str) -> list[Document]:
    """One hit for a question with its answer, and one for words that were stored twice."""
    seen: set[object] = {("conversation", asked_in)}
    listed = []
    for each in documents:
        if each.kind == "conversation" and each.author == Role.ASSISTANT:
            # An answer is stored as the model wrote it, with any claim to have traded that the person never saw.
            each = replace(each, text=without_false_orders(each.text, NO_ORDERS)[0])
        keys = {(each.kind, each.report_id or each.text), each.turn_id} - {None}
        if each.text and not keys & seen:
            seen |= keys
            listed.append(each)
    return listed
