"""Search by meaning: loads the model, embeds what is stored, and finds what is near a query."""

import asyncio
import logging
import time
from functools import partial
from pathlib import Path

import numpy as np

from agent.local_models import in_background
from agent.recall import embedder
from agent.recall.passages import passages_of
from core.errors import Unavailable
from core.extras import Extra
from core.language import tr
from storage import document_search
from storage.db import Database
from storage.document_search import Passage, Scope

log = logging.getLogger(__name__)

_BATCH = 32
# A shorter passage, such as “ok, thanks”, is a little near everything.
_FEWEST_WORDS = 3
# Enough to load the model from disk, and too short to hold a chat up for a download.
_PATIENCE_SECONDS = 5
_RETRY_SECONDS = 3600


class Meaning:
    def __init__(self, db: Database, folder: Path | None) -> None:
        """`folder` holds the model, or will; None switches this off."""
        self._db, self._folder = db, folder
        self._loading: asyncio.Future[embedder.Embedder | None] | None = None
        self._retry_at = 0.0
        self._embedding: asyncio.Task[None] | None = None
        self._closing = False

    @property
    def lacks_its_extra(self) -> bool:
        return self._folder is not None and not Extra.SEMANTIC.is_installed

    async def embed_new(self) -> None:
        """Starts on the backlog and returns, because messages wait for the desk's first round of jobs."""
        is_idle = self._embedding is None or self._embedding.done()
        if is_idle and self._folder and Extra.SEMANTIC.is_installed:
            self._embedding = asyncio.create_task(self._embed_backlog())

    async def idle(self) -> None:
        if waiting := [each for each in (self._embedding, self._loading) if each]:
            await asyncio.wait(waiting)

    async def close(self) -> None:
        """The batch in hand is finished, so that a run of short commands gets through a backlog too."""
        self._closing = True
        if self._embedding:
            await asyncio.wait([self._embedding], timeout=_PATIENCE_SECONDS)
            self._embedding.cancel()
            await asyncio.wait([self._embedding])

    async def near(self, query: str, scope: Scope) -> dict[int, tuple[float, int]]:
        """For each embedded document, its nearest passage's cosine and start. Raises `Unavailable`, saying why."""
        model = await self._model(_PATIENCE_SECONDS)
        if not await asyncio.to_thread(model.understands, query, 1):
            raise Unavailable(tr("the model for meaning knows none of these words"))
        (wanted,) = await asyncio.to_thread(model.embed, [query])
        nearest: dict[int, tuple[float, int]] = {}

        def compare(batch: list[Passage]) -> None:
            vectors = np.frombuffer(b"".join(each.vector for each in batch), "<f4").reshape(len(batch), -1)
            for each, cosine in zip(batch, (vectors @ np.frombuffer(wanted, "<f4")).tolist(), strict=True):
                nearest[each.document_id] = max(nearest.get(each.document_id, (-1.0, 0)), (cosine, each.start))

        async for batch in document_search.passages(self._db.slow_reader, scope):
            await asyncio.to_thread(compare, batch)
        return nearest

    async def _embed_backlog(self) -> None:
        try:
            while texts := await document_search.to_embed(self._db.reader, _BATCH):
                embedded = await asyncio.to_thread(_embed, await self._model(None), texts)
                async with self._db.transaction() as tx:
                    for document_id, passages in embedded.items():
                        await document_search.put_vectors(tx, document_id, passages)
                if self._closing:
                    return
        except Unavailable:
            # The log and each search have said why.
            return
        except Exception:
            log.exception("Embedding failed")

    async def _model(self, patience_seconds: float | None) -> embedder.Embedder:
        if self._folder is None:
            raise Unavailable(tr("search by meaning is switched off"))
        if self.lacks_its_extra:
            raise Unavailable(tr("search by meaning needs Pocketdesk's “semantic” extra"))
        failed = self._loading and self._loading.done() and self._loading.result() is None
        if self._loading is None or (failed and time.monotonic() >= self._retry_at):
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            self._loading = in_background(partial(_load, self._folder))
        loading = self._loading
        await asyncio.wait([loading], timeout=patience_seconds)
        if not loading.done():
            raise Unavailable(tr("the model for meaning is still loading"))
        if (model := loading.result()) is None:
            raise Unavailable(tr("the model for meaning could not be loaded; the log says why"))
        return model


def _load(folder: Path) -> embedder.Embedder | None:
    try:
        return embedder.Embedder(folder)
    except Exception as error:  # noqa: BLE001
        log.warning("Recall searches by keywords only: its model could not be loaded in %s: %s", folder, error)
        return None


def _embed(model: embedder.Embedder, texts: dict[int, str]) -> dict[int, list[Passage]]:
    embedded = {}
    for document_id, text in texts.items():
        passages = {at: each for at, each in passages_of(text).items() if model.understands(each, _FEWEST_WORDS)}
        vectors = model.embed(list(passages.values()))
        embedded[document_id] = [Passage(document_id, *each) for each in zip(passages, vectors, strict=True)]
    return embedded
