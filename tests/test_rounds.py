from types import SimpleNamespace

import pytest

from core.errors import DiskFull
from trading import halts
from trading.pace import one_by_one, paced


def job(world, name):
    return [each for each in world.desk.jobs.all if each.name == name]


async def reconcile(world):
    await world.desk.jobs.run_each(job(world, "reconciliation"))


async def match(world):
    await world.desk.jobs.run_each(job(world, "paper matching"))


@pytest.fixture
async def runs(world, monkeypatch):
    """A settled paper book that holds KO. The list grows each time that its executor runs."""
    await world.do("buy 10 ko")
    await world.do("buy 1 nvda at 190")
    await reconcile(world)
    (executor,), seen = world.desk.books.executors.values(), []
    run = executor.run

    async def counted():
        seen.append(world.clock.now())
        await run()

    monkeypatch.setattr(executor, "run", counted)
    return seen


async def test_a_settled_paper_book_is_left_alone_until_it_has_been_matched(world, runs):
    await reconcile(world)
    assert runs == []
    world.market.trade("KO", 80)
    await match(world)
    await reconcile(world)
    assert (len(runs), await world.count("stakes")) == (1, 0)


async def test_the_sentinel_looks_at_a_settled_book_on_time(world, runs):
    world.clock.move_to(world.clock.now().replace(minute=30))
    await reconcile(world)
    await reconcile(world)
    assert len(runs) == 1


async def test_a_halt_that_was_only_stored_cancels_the_entries_of_a_settled_book(world, runs):
    await halts.halt(world.db, world.clock, world.desk.owner_id)
    await reconcile(world)
    (broker,) = world.desk.books.papers.values()
    assert {each.symbol for each in await broker.open_orders()} == {"KO"}


async def test_an_approval_that_nobody_carried_on_is_sent_from_a_settled_book(world, runs, monkeypatch):
    (executor,) = world.desk.books.executors.values()
    await world.say("buy 1 amd")

    async def nothing():
        pass

    with monkeypatch.context() as patched:
        patched.setattr(executor, "run", nothing)
        await world.press("Approve")
    assert "AMD" not in await world.held()
    await reconcile(world)
    assert "AMD" in await world.held()


async def test_a_book_whose_run_failed_is_tried_again(world, runs, monkeypatch):
    (executor,) = world.desk.books.executors.values()
    await match(world)

    async def fail():
        raise DiskFull

    with monkeypatch.context() as patched:
        patched.setattr(executor, "run", fail)
        await reconcile(world)
    await reconcile(world)
    assert len(runs) == 1


@pytest.mark.parametrize(
    ("every_seconds", "books", "at_rest"), [(0, 1000, 0), (10, 1, 0), (10, 3, 0.2), (10, 1000, 3.996)]
)
async def test_a_round_rests_between_books_and_ends_well_before_the_next(monkeypatch, every_seconds, books, at_rest):
    rests = []

    async def rest(seconds):
        rests.append(seconds)

    monkeypatch.setattr("trading.pace.asyncio", SimpleNamespace(sleep=rest))
    with paced(every_seconds):
        assert [each async for each in one_by_one(range(books))] == list(range(books))
    assert sum(rests) == pytest.approx(at_rest)
