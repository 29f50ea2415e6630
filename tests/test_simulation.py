"""The crash simulation's share of the suite. `make simulate` plays 10,000 seeds."""

import pytest

from tests.simulation import promises, shortcuts
from tests.simulation.run import Run

SEEDS = 300


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_every_promise_holds(seed, tmp_path):
    run = Run(tmp_path / "desk.db", seed)
    try:
        await run.play()
    except Exception as failure:
        failure.add_note(f"To see it again: python -m tests.simulation --seed {seed}")
        raise


async def test_a_seed_always_tells_the_same_story(tmp_path):
    runs = [Run(tmp_path / name, 11) for name in ("one.db", "two.db")]
    for run in runs:
        await run.play()
    first, second = ([(o.created_at, o.symbol, o.qty, o.status) for o in run.venue.orders] for run in runs)
    assert first == second != []
    assert runs[0].tally == runs[1].tally


@pytest.mark.parametrize(
    ("mistake", "promise"),
    [
        (shortcuts.a_new_id_on_retry, promises.ONCE),
        (shortcuts.believing_the_first_not_found, promises.TRACKED),
        (shortcuts.believing_a_refusal_without_looking, promises.TRACKED),
        (shortcuts.sending_before_committing, promises.TRACKED),
        (shortcuts.a_guard_that_ignores_orders_in_flight, promises.WITHIN_LIMITS),
        (shortcuts.acting_on_a_card_that_nobody_tapped, promises.APPROVED),
        (shortcuts.selling_more_than_the_card, promises.APPROVED),
        (shortcuts.a_sentinel_that_never_looks, promises.PROTECTED),
        (shortcuts.exits_left_behind, promises.NO_LARGER),
        (shortcuts.no_word_of_an_exit, promises.TOLD),
    ],
)
async def test_a_mistake_put_in_on_purpose_is_caught(mistake, promise, monkeypatch, tmp_path):
    mistake(monkeypatch.setattr)
    broken = set()
    for seed in range(SEEDS):
        try:
            await Run(tmp_path / f"{seed}.db", seed).play()
        except promises.Broken as failure:
            print(f"Seed {seed}: {failure}")
            broken.add(failure.promise)
        if promise in broken:
            break
    assert promise in broken
