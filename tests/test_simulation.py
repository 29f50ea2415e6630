"""The crash simulation's share of the suite. `make simulate` plays 2,500 seeds of each kind."""

import re
from collections import Counter

import pytest

from tests.simulation import promises, shortcuts
from tests.simulation.runs import RUNS

SEEDS = {"stocks": 150, "options": 50, "perpetuals": 30, "paper": 40}
# How long a mistake is looked for.
MOST_SEEDS = 300

_TROUBLES = {"crashes", "lost requests", "lost replies", "repeated taps", "partial close cards", "stop move cards"}
_OF_OPTIONS = {"spread: entry", "spread: add", "spread: close", "option: entry", "option: close", "expiry guards"}
_OF_PERPETUALS = {f"perpetual: {each}" for each in ("entry", "add", "short", "close", "stop", "target", "liquidation")}
EXERCISED = {
    "options": {
        *_TROUBLES,
        *_OF_OPTIONS,
        *("spread: close sent again", "spread: part fill", "option: short leg bought back", "assignments"),
        *("late arrivals", "stops hit"),
    },
    "perpetuals": {*_TROUBLES, *_OF_PERPETUALS, "perpetual: part fill", "late arrivals"},
    "paper": {*_TROUBLES, *_OF_OPTIONS, *_OF_PERPETUALS, "spread: expiry", "perpetual: funding"},
}


async def played(kind, seed, folder):
    run = RUNS[kind](folder / f"{seed}.db", seed)
    try:
        await run.play()
    except Exception as failure:
        failure.add_note(f"To see it again: python -m tests.simulation --kind {kind} --seed {seed}")
        raise
    return run.tally


@pytest.mark.parametrize("seed", range(SEEDS["stocks"]))
@pytest.mark.long_except(6)
async def test_every_promise_holds(seed, tmp_path):
    await played("stocks", seed, tmp_path)


@pytest.mark.parametrize("kind", EXERCISED)
async def test_every_promise_holds_for_options_and_perpetuals(kind, tmp_path):
    await played(kind, 0, tmp_path)


@pytest.mark.long
@pytest.mark.parametrize("kind", EXERCISED)
async def test_every_promise_holds_through_all_that_can_happen_to_options_and_perpetuals(kind, tmp_path):
    met = Counter()
    for seed in range(SEEDS[kind]):
        met += await played(kind, seed, tmp_path)
    assert EXERCISED[kind] - met.keys() == set()


@pytest.mark.parametrize("kind", RUNS)
@pytest.mark.long_except(1)
async def test_a_seed_always_tells_the_same_story(kind, tmp_path):
    runs = [RUNS[kind](tmp_path / name, 11) for name in ("one.db", "two.db")]
    for run in runs:
        await run.play()
    # Client ids are random.
    first, second = (re.sub(r"\b[0-9a-f]{8}\b", "", run.story()) for run in runs)
    assert first == second
    assert runs[0].tally == runs[1].tally
    assert runs[0].tally["orders"] > 0


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "mistake", "promise"),
    [
        *(
            (kind, mistake, promise)
            for kind in ("stocks", "options", "perpetuals")
            for mistake, promise in (
                (shortcuts.a_new_id_on_retry, promises.ONCE),
                (shortcuts.believing_the_first_not_found, promises.TRACKED),
                (shortcuts.believing_a_refusal_without_looking, promises.TRACKED),
                (shortcuts.sending_before_committing, promises.TRACKED),
            )
        ),
        ("stocks", shortcuts.a_guard_that_ignores_orders_in_flight, promises.WITHIN_LIMITS),
        ("stocks", shortcuts.acting_on_a_card_that_nobody_tapped, promises.APPROVED),
        ("stocks", shortcuts.selling_more_than_the_card, promises.APPROVED),
        ("stocks", shortcuts.a_sentinel_that_never_looks, promises.PROTECTED),
        ("stocks", shortcuts.exits_left_behind, promises.NO_LARGER),
        ("stocks", shortcuts.no_word_of_an_exit, promises.TOLD),
        ("options", shortcuts.a_closing_that_never_counts_down, promises.APPROVED),
        ("options", shortcuts.a_closing_order_that_never_gives_way, promises.PROTECTED),
        ("options", shortcuts.forgetting_whose_leg_it_is, promises.COVERED),
        ("perpetuals", shortcuts.selling_more_than_the_card, promises.APPROVED),
        ("paper", shortcuts.acting_on_a_card_that_nobody_tapped, promises.APPROVED),
        ("paper", shortcuts.no_word_of_an_exit, promises.TOLD),
        ("paper", shortcuts.funding_that_is_never_charged, promises.ADDS_UP),
    ],
)
async def test_a_mistake_put_in_on_purpose_is_caught(kind, mistake, promise, monkeypatch, tmp_path):
    mistake(monkeypatch.setattr)
    broken = set()
    for seed in range(MOST_SEEDS):
        try:
            await RUNS[kind](tmp_path / f"{seed}.db", seed).play()
        except promises.Broken as failure:
            print(f"Seed {seed}: {failure}")
            broken.add(failure.promise)
        if promise in broken:
            break
    assert promise in broken
