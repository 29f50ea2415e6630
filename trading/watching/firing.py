"""Stores what a check found, with its alert and its notices, in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from itertools import groupby

from core.criteria.wording import criterion_text
from core.language import speaking, tr
from core.tripwires import Finding, Purpose, Tripwire
from core.wording import ratio_text, request_text
from storage import audit, firings, notices, people, stakes, theses, tripwires
from storage.db import Transaction


@dataclass(frozen=True)
class Outcome:
    before: Tripwire
    after: Tripwire
    findings: Sequence[Finding] = ()
    # Of the split that it has just been rescaled for.
    ratio: Decimal | None = None

    @property
    def is_rescaled(self) -> bool:
        return (self.before.criterion, self.before.plan) != (self.after.criterion, self.after.plan)

    @property
    def is_newly_overdue(self) -> bool:
        return self.after.standing.told_unchecked and not self.before.standing.told_unchecked


async def record(tx: Transaction, outcomes: Sequence[Outcome], now: datetime) -> None:
    """One whose tripwire has changed since it was read is dropped, and the next pass looks again."""
    quiet, told = list[Tripwire](), list[Outcome]()
    for each in outcomes:
        if not (each.findings or each.is_rescaled or each.is_newly_overdue):
            quiet.append(each.after)
        elif await tripwires.save(tx, each.after):
            told.append(each)
    await tripwires.save_all(tx, quiet)
    worded = [each for each in told if each.is_rescaled or each.is_newly_overdue]
    languages = await people.languages(tx) if worded else {}
    for (person_id, _), members in groupby(sorted(worded, key=_whose), key=_whose):
        theirs = list(members)
        with speaking(languages[person_id]):
            await _tell_of_split(tx, [each for each in theirs if each.is_rescaled], now)
            await _tell_of_blindness(tx, [each.after for each in theirs if each.is_newly_overdue], now)
    for each in told:
        for finding in each.findings:
            await _fire(tx, each.after, finding, now)


async def announce(tx: Transaction, person_id: int, firing_id: int, now: datetime, again: bool = False) -> None:
    key = f"alert:{firing_id}" + f":{now}" * again
    await notices.add(tx, person_id, None, key, "alert", firing_id=firing_id, again=again)


async def tell(tx: Transaction, person_id: int, key: str, title: str, text: str, *buttons: tuple[str, str]) -> None:
    await notices.add(tx, person_id, None, key, "text", title=title, text=text, buttons=buttons)


def shown_by(tripwire: Tripwire) -> tuple[str, str]:
    return (tr("Thesis"), f"/theses {tripwire.thesis_id}") if tripwire.thesis_id else (tr("Alerts"), "/alerts")


def _whose(outcome: Outcome) -> tuple[int, str]:
    return outcome.after.person_id, outcome.after.symbol


async def _fire(tx: Transaction, tripwire: Tripwire, finding: Finding, now: datetime) -> None:
    person_id, book_id = tripwire.person_id, tripwire.book_id
    if thesis := await theses.get(tx, person_id, tripwire.thesis_id):
        finding = replace(finding, rationale=thesis.case.rationale)
        held = await stakes.anywhere(tx, person_id, tripwire.symbol, book_id)
        book_id = held[0] if held and tripwire.purpose is not Purpose.ENTRY else book_id
    if tripwire.ends_by_firing and tripwire.criterion.rule:
        finding = replace(finding, ended=tripwire)
    await announce(tx, person_id, await firings.add(tx, tripwire, book_id, finding, now), now)
    if tripwire.ends_by_firing:
        await tripwires.remove(tx, tripwire.id)


async def _tell_of_split(tx: Transaction, rescaled: Sequence[Outcome], now: datetime) -> None:
    if not rescaled:
        return
    first, ratio = rescaled[0].after, rescaled[0].ratio
    assert ratio is not None
    if thesis := await theses.on(tx, first.person_id, first.symbol):
        new = {each.before.criterion: each.after.criterion for each in rescaled if each.after.thesis_id == thesis.id}
        kill, entry = (tuple(new.get(each, each) for each in part) for part in (thesis.case.kill, thesis.case.entry))
        if new:
            await theses.revise(tx, thesis.id, replace(thesis.case, kill=kill, entry=entry), now)
    lines = [_with_its_plan(each.after) for each in rescaled]
    await audit.append(tx, now, first.person_id, "criteria_rescaled", symbol=first.symbol, ratio=ratio, criteria=lines)
    await tell(
        tx,
        first.person_id,
        f"split:criteria:{first.id}:{first.rescaled_at}",
        tr("{symbol} split {ratio}, so I rescaled what I watch", symbol=first.symbol, ratio=ratio_text(ratio)),
        "\n".join(f"• {each}" for each in lines),
        *dict.fromkeys(shown_by(each.after) for each in rescaled),
    )


def _with_its_plan(tripwire: Tripwire) -> str:
    criterion = criterion_text(tripwire.criterion)
    return (
        tr("{criterion}, then {plan}", criterion=criterion, plan=request_text(tripwire.plan))
        if tripwire.plan
        else criterion
    )


async def _tell_of_blindness(tx: Transaction, overdue: Sequence[Tripwire], now: datetime) -> None:
    if overdue:
        first = overdue[0]
        lines = [
            "• " + tr("{label}: {value}", label=criterion_text(each.criterion), value=each.standing.why_unchecked)
            for each in overdue
        ]
        title = tr("For a day I have not been able to check {symbol}", symbol=first.symbol)
        await tell(
            tx,
            first.person_id,
            f"unchecked:{first.id}:{now}",
            tr("For a day I have not been able to check earnings") if first.is_for_the_book else title,
            "\n".join([*lines, tr("No alert can come from this until I can. I keep trying.")]),
            *dict.fromkeys(map(shown_by, overdue)),
        )
