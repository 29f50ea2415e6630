"""Recall by meaning, with the real embedding model."""

import json
import random
import string
import sys
import threading
from datetime import timedelta

import pytest

from agent.recall import embedder, meaning
from bot.settings import Settings
from tests import recall_quality
from tests.embedding_model import FOLDER, needs_the_model
from tests.process import pocketdesk
from tests.test_documents import on_disk
from tests.test_recall import AWKWARD, by_tool, found, headlines, report
from tests.world import MONDAY, text

STRIKE = "Machinists vote to walk off the job at Seattle plants"


@pytest.fixture
async def world(open_world, model_server):
    return await open_world(recall_model_folder=FOLDER, **model_server.settings("together"))


async def embed(world):
    await world.desk.recall.meaning.idle()
    await world.tick()
    await world.desk.recall.meaning.idle()


@needs_the_model
async def test_other_words_find_it_once_the_job_has_run(world, model_server):
    await headlines(world, "KO", *(f"Soft drink sales rise in region {number}" for number in range(40)))
    await embed(world)
    await headlines(world, "BA", STRIKE)
    before = await world.say("/recall factory workers strike")
    assert (before.data["hits"], "but 1 not yet by meaning" in text(before)) == ([], True)
    await embed(world)
    assert text(await world.say("/recall factory workers strike")).endswith("Searched by keywords and meaning.")
    assert await found(world, "factory workers strike") == [STRIKE]
    assert (await by_tool(world, model_server, query="factory workers strike"))["best_first"][0]["text"] == STRIKE
    assert await world.count("document_vectors", "length(vector) = 384 * 4") == 41


@needs_the_model
async def test_a_point_deep_in_a_long_report_is_found_and_shown(world):
    debt = "Borrowings of $140 billion must be refinanced at higher interest rates, and the lenders are nervous. "
    await report(world, 1, "VZ", "The network covers most towns, and new phones sell well. " * 70 + debt * 4)
    await embed(world)
    (shown,) = await found(world, "too much debt")
    assert "Borrowings" in shown


@needs_the_model
async def test_meaning_ranks_far_more_paraphrases_first_and_finds_nothing_unrelated(world):
    await recall_quality.furnish(world)
    await embed(world)
    first, _, unrelated = await recall_quality.measure(world)
    # Below the figure in the docs, since processors round differently.
    assert (first >= 30, unrelated) == (True, 0)


@needs_the_model
async def test_nonsense_finds_nothing_even_among_scraps(world):
    await recall_quality.furnish(world)
    await headlines(world, "KO", "ok", "thanks", "nvda?", "buy 10 ko", "sell half amd", "你好", "英伟达的股价怎么样")
    await headlines(world, "KO", "nvda tsla msft qqq", "brk xom jpm vti", "今天不错。 股市上涨。 明天再说。")
    await embed(world)
    luck = random.Random(1)
    for query in ("天气很好", *("".join(luck.choices(string.ascii_lowercase, k=8)) for _ in range(40))):
        assert await found(world, query) == [], query
    for query in AWKWARD:
        await world.desk.recall.search(world.book, f"debt {query}", None, 0, 5, 99)


@needs_the_model
async def test_meaning_finds_nothing_of_anothers_or_of_the_future(world):
    mia = await world.member()
    await report(world, 1, "BA", STRIKE, mia["person_id"])
    await headlines(world, "BA", f"{STRIKE} again", at=MONDAY + timedelta(hours=1))
    await embed(world)
    assert await found(world, "factory workers strike") == []
    assert await found(world, "factory workers strike", **mia) == [STRIKE]
    await world.tick(hours=1)
    assert await found(world, "factory workers strike") == [f"{STRIKE} again"]


@needs_the_model
async def test_vectors_are_not_exported_and_are_erased(world):
    await report(world, 1, "BA", STRIKE)
    await embed(world)
    part = (await world.db.reader.value("SELECT vector FROM document_vectors"))[:64].lower()
    exported = json.loads((await world.say("/export")).file.content)
    assert [row["text"] for row in exported["documents"]] == [STRIKE]
    assert [table for table in exported if table.startswith("document_")] == []
    assert part in on_disk(world.path.parent)
    await world.say("/erase confirm")
    assert part not in on_disk(world.path.parent)


@needs_the_model
async def test_nothing_waits_for_a_slow_download_and_what_is_erased_meanwhile_gets_no_vector(world, monkeypatch):
    arrived, real = threading.Event(), embedder.Embedder
    monkeypatch.setattr(embedder, "Embedder", lambda folder: arrived.wait() and real(folder))
    monkeypatch.setattr(meaning, "_PATIENCE_SECONDS", 0)
    await headlines(world, "BA", STRIKE)
    await report(world, 1, "BA", "The unions have the upper hand")
    await world.desk.jobs.catch_up()
    card = await world.say("/recall seattle")
    assert (STRIKE in text(card), "still loading" in text(card)) == (True, True)
    await world.say("/erase confirm")
    arrived.set()
    await world.desk.recall.meaning.idle()
    assert await world.count("document_vectors") == 1


async def test_without_the_extra_keywords_work_and_the_card_names_it(world, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastembed", None)
    await headlines(world, "BA", STRIKE)
    await embed(world)
    card = await world.say("/recall seattle")
    assert (STRIKE in text(card), "“semantic” extra" in text(card), card.data["meaning"]) == (True, True, False)


@needs_the_model
async def test_a_model_that_cannot_be_loaded_is_reported_and_tried_again_later(
    open_world, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    folder = tmp_path / "models"
    folder.write_text("A file is in the way.")
    world = await open_world(recall_model_folder=folder)
    await headlines(world, "BA", STRIKE)
    await embed(world)
    card = await world.say("/recall seattle")
    assert (STRIKE in text(card), "could not be loaded" in text(card)) == (True, True)
    assert caplog.text.count("its model could not be loaded") == 1

    folder.unlink()
    folder.symlink_to(FOLDER)
    world.desk.recall.meaning._retry_at = 0
    await embed(world)
    assert await found(world, "factory workers strike") == [STRIKE]


def test_the_model_is_kept_in_the_home_unless_the_setting_says_otherwise(tmp_path, monkeypatch):
    monkeypatch.delenv("RECALL_MODEL_FOLDER")
    assert Settings().embedding_folder == tmp_path / "home" / "models"
    assert Settings(recall_model_folder="elsewhere").embedding_folder == tmp_path / "elsewhere"
    assert [Settings(recall_model_folder=each).embedding_folder for each in ("off", " OFF", "false")] == [None] * 3


@pytest.mark.long
def test_the_demo_never_loads_the_model():
    done = pocketdesk("demo", "--json", lines=["buy 10 ko because thirst", "/recall thirst"], RECALL_MODEL_FOLDER="")
    assert "You: buy 10 ko because thirst" in done.cards[-1]["text"]
    assert "meaning is switched off" in done.cards[-1]["text"]
