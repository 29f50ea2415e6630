"""The fewest steps that turn the exits working at the broker into those that are wanted."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from core.broker import Dealing
from core.exits import Exit, covered, merged, tightest_first, without
from core.plans import Step, StepKind
from core.protection import Group, Protection

RENEW_BEFORE = timedelta(days=7)


def mend(
    protection: Protection,
    wanted: Iterable[Exit],
    dealing: Dealing,
    now: datetime,
    may_move: bool,
    renew: bool = False,
    cautious: bool = False,
) -> tuple[Step, ...]:
    """If `cautious`, a working exit is never given up for one that the broker would refuse just now."""
    blocked = dealing.refuses_both_sides and bool(protection.entries)
    lacking = protection.placeable(wanted, dealing)
    unwanted, moves = [], list[Step]()
    for group in protection.own:
        working = Exit.of(group)
        sound = group[0].direction == protection.direction and not (renew and lapses_soon(group, now))
        if sound and any(each.levels == working.levels and each.quantity >= working.quantity for each in lacking):
            lacking = without(lacking, [working])
        else:
            unwanted.append(group)
    for group in list(unwanted) if may_move and dealing.moves_exits else ():
        working = Exit.of(group)
        like = _most_like(working, lacking)
        if (
            like
            and group[0].direction == protection.direction
            and not lapses_soon(group, now)
            and not (blocked and len(group) == 1)
        ):
            moves += _moving(group, like)
            lacking = without(lacking, [replace(like, quantity=working.quantity)])
            unwanted.remove(group)

    possible = [each for each in lacking if not blocked or (each.stop and each.target)]
    oversized = covered(map(Exit.of, protection.resting)) > protection.size
    if cautious and len(possible) < len(lacking) and not oversized:
        unwanted = []
    places = (Step(StepKind.PROTECT, exit=each) for each in tightest_first(merged(possible), protection.direction))
    return (*cancelling(unwanted), *moves, *places)


def cancelling(groups: Iterable[Group]) -> list[Step]:
    """By the stop where there is one: it outlives its target once it has been triggered."""
    return [Step(StepKind.CANCEL, next((each for each in group if each.stop), group[0]).client_id) for group in groups]


def lapses_soon(group: Group, now: datetime) -> bool:
    return any(order.lapses_at and order.lapses_at - now < RENEW_BEFORE for order in group)


def _most_like(working: Exit, lacking: Iterable[Exit]) -> Exit | None:
    """One that shares a level comes first, or a lot would be given another's target along with its new stop."""
    alike = (each for each in lacking if _same_shape(each, working))
    return min(alike, key=lambda each: (each.stop != working.stop) + (each.target != working.target), default=None)


def _same_shape(wanted: Exit, working: Exit) -> bool:
    same_levels = [bool(price) for price in wanted.levels] == [bool(price) for price in working.levels]
    return same_levels and wanted.quantity >= working.quantity


def _moving(group: Group, to: Exit) -> Iterator[Step]:
    for order in sorted(group, key=lambda each: each.stop is None):
        if (price := to.stop if order.stop else to.target) != order.price:
            yield Step(StepKind.MOVE, order.client_id, price)
