"""A thesis read back, as it stands, through its revisions, and beside research."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from bot.cards import Block, Button, Card, Item, Text, in_rows, paging
from bot.cards.alerts import A_PAGE, JUDGED
from core.clock import short_date, short_time
from core.criteria import REPORTED, Criterion
from core.criteria.readings import Check
from core.criteria.wording import check_text, criterion_text
from core.criteria.words import looks_like_a_figure
from core.dates import day_text
from core.money import percent, units
from core.options import quoted
from core.theses import Case, Thesis
from core.tripwires import Purpose, Status, Tripwire
from core.wording import shortened
from storage.reports import Stored
from trading.watching.theses import Inspection

_MARKS = {Status.INTACT: "✅", Status.BROKEN: "🚨", Status.UNCHECKED: "❔"}
_NO_MODEL = "It takes a model to read headlines, and none is set up."
_LONGEST_LINE = 150


def draft_card(draft_id: int, seen: Inspection, earlier: Case | None, has_model: bool) -> Card:
    symbol, case = seen.instrument.symbol, seen.case
    blocks = [*_body(seen, has_model)]
    if earlier:
        blocks.append(Item("What changes", list(_changes(earlier, case))))
    met = [each for each, check in seen.checks if not each.id and each.purpose is Purpose.KILL and check.is_met]
    warnings = ["A kill criterion is met already, so its alert comes at the next check."] * bool(met)
    warnings += ["With no kill criterion, nothing can tell you that you are wrong."] * (not case.kill)
    warnings += [
        f"I cannot compute {criterion_text(each)}, so only headlines are checked for it. /help thesis has the forms."
        for _, each in case.criteria
        if looks_like_a_figure(each)
    ]
    blocks.append(Text("\n".join(f"⚠️ {each}" for each in warnings)))
    blocks.append(Text("Nothing is saved until you confirm. An alert never sends an order.", "quiet"))
    buttons = [
        Button("Confirm", f"/theses confirm {draft_id}", "success", in_place=True),
        Button("Cancel", f"/theses cancel {draft_id}", in_place=True),
    ]
    title = f"{'Change' if earlier else 'Save'} your {symbol} thesis?"
    return Card("thesis", title, blocks, [buttons], _data(seen, has_model) | {"saved": False}, about=[symbol])


def thesis_card(thesis: Thesis, seen: Inspection, has_model: bool, just_saved: bool = False) -> Card:
    symbol, command = thesis.instrument.symbol, f"/theses {thesis.id}"
    history = Button("Revisions", f"{command} history")
    data = _data(seen, has_model) | {"thesis": thesis.id, "revision": thesis.revision, "saved": True}
    if thesis.closed_at:
        blocks = [Text("\n".join(_changes(Case(), thesis.case))), Text("None of it is being watched.", "quiet")]
        buttons = [[history, Button("New thesis", f"/thesis ${symbol}")]]
        return Card("thesis", f"{symbol} thesis: closed on {short_date(thesis.closed_at)}", blocks, buttons, data)
    statuses = [_status(each, check, has_model) for each, check in seen.checks if each.purpose is Purpose.KILL]
    footing = Text(f"Revision {thesis.revision} of a thesis from {short_date(thesis.opened_at)}.", "quiet")
    return Card(
        "thesis",
        f"{symbol} thesis{' saved' * just_saved}: {_summary(statuses)}",
        [*_body(seen, has_model), footing],
        [
            [Button("Edit", f"{command} edit"), Button("Compare", f"{command} compare"), history],
            [Button("Chart", f"/chart ${symbol}"), Button("Close thesis", f"{command} close")],
        ],
        data,
        about=[symbol],
    )


def theses_card(theses: Sequence[Thesis], watched: Sequence[Tripwire], page: int, closed: bool) -> Card:
    """From the last checks, so that a long list fetches nothing."""
    shown = theses[(page - 1) * A_PAGE : page * A_PAGE] or theses[-A_PAGE:]

    def standing(thesis: Thesis) -> str:
        if thesis.closed_at:
            return f"closed on {short_date(thesis.closed_at)}"
        kills = (each for each in watched if (each.thesis_id, each.purpose) == (thesis.id, Purpose.KILL))
        return _summary([each.standing.status for each in kills])

    items: list[Block] = [
        Item(
            f"{each.instrument.symbol} · {standing(each)}",
            [shortened(each.case.rationale, 80)][: len(each.case.rationale)],
        )
        for each in shown
    ]
    other = Button("Open", "/theses") if closed else Button("Closed", "/theses closed")
    turning = paging("/theses" + " closed" * closed, page, len(theses) > page * A_PAGE, labels=("Back", "More"))
    buttons = [Button(each.instrument.symbol, f"/theses {each.id}") for each in shown]
    return Card(
        "theses",
        f"{'Your' if theses else 'You have no'} {'closed ' * closed}theses",
        items or [Text("Write why you own something, and what would prove you wrong, with /thesis.")],
        [*in_rows(buttons, 4), [*turning, Button("New thesis", "/thesis"), other]],
        {"theses": [{"thesis": each.id, "symbol": each.instrument.symbol, "status": standing(each)} for each in shown]},
        about=[each.instrument.symbol for each in shown],
    )


def edit_card(thesis: Thesis) -> Card:
    symbol, criteria = thesis.instrument.symbol, [*thesis.case.kill, *thesis.case.entry]
    listed = "\n".join(f"{number}. {criterion_text(each)}" for number, each in enumerate(criteria, 1))
    hint = (
        "Type a change, such as “add kill: rsi below 30”, “kill: …” to replace them all, “why: …” or “horizon: 1 year”."
    )
    drops = [
        Button(f"Drop {n}", f"/theses {thesis.id} drop {n} of {thesis.revision}") for n in range(1, len(criteria) + 1)
    ]
    title, awaiting = f"What should change in your {symbol} thesis?", f"/thesis ${symbol} {{}}"
    return Card(
        "question", title, [Text(listed), Text(hint)], in_rows(drops[:20], 4), about=[symbol], awaiting=awaiting
    )


def history_card(thesis: Thesis, revisions: Sequence[tuple[datetime, Case]]) -> Card:
    earlier = [Case(), *(case for _, case in revisions)]
    items = [
        Item(f"Revision {number} · {short_date(at)}", list(_changes(earlier[number - 1], case)))
        for number, (at, case) in enumerate(revisions, 1)
    ]
    symbol, back = thesis.instrument.symbol, Button("Thesis", f"/theses {thesis.id}")
    return Card("revisions", f"Your {symbol} thesis over time", items[::-1], [[back]], {"revisions": len(items)})


def comparison_card(thesis: Thesis, stored: Stored, direction: int, lacking: Sequence[Criterion]) -> Card:
    """`lacking` is what would change the verdict and is no criterion of the thesis."""
    report, symbol = stored.report, thesis.instrument.symbol
    verdict = report.verdict
    assert verdict is not None
    agreement = verdict.rating.direction * direction
    title = "agrees with" if agreement > 0 else "goes against" if agreement else "is undecided on"
    sides = {each.seat: report.best_of(each)[:1] for each in report.contributions}
    seats = {"For you": "bull", "Against you": "bear"} if direction > 0 else {"For you": "bear", "Against you": "bull"}
    horizons = f"It looked at {report.sheet.horizon or 'no stated horizon'}; yours is {thesis.case.horizon}."
    blocks: list[Block] = [
        Text(f"You: “{thesis.case.rationale}”" if thesis.case.rationale else ""),
        Item(
            f"The {report.roster}: {verdict.rating.label}, {percent(verdict.confidence)} confident",
            [
                f"{name}: {shortened(c.text, _LONGEST_LINE)}"
                for name, seat in seats.items()
                for c in sides.get(seat, ())
            ],
        ),
        *[Item("It would change its mind on these, which you do not watch", [*map(criterion_text, lacking)])]
        * bool(lacking),
        Text(horizons if thesis.case.horizon not in (None, report.sheet.horizon) else ""),
        Text(f"Research from {short_time(report.sheet.fetched_at)}.", "quiet"),
    ]
    adding = [Button("Watch those too", f"/reports {stored.id} thesis")] * bool(lacking and agreement >= 0)
    buttons = [adding, [Button("Report", f"/reports {stored.id}"), Button("New debate", f"/debate ${symbol} fresh")]]
    data = {"symbol": symbol, "rating": verdict.rating, "agrees": agreement > 0 if agreement else None}
    return Card(
        "comparison", f"The latest research {title} your {symbol} thesis", blocks, buttons, data, about=[symbol]
    )


def _body(seen: Inspection, has_model: bool) -> Iterator[Block]:
    case, stake = seen.case, seen.stake
    yield Text(f"“{case.rationale}”" if case.rationale else "No reason is given.")
    for purpose, heading in ((Purpose.KILL, "Wrong if any of these"), (Purpose.ENTRY, "Enter on any of these")):
        if checks := [(each, check) for each, check in seen.checks if each.purpose is purpose]:
            yield Item(heading, [line for each, check in checks for line in _lines(each, check, has_model)])
    if any(not each.rule for _, each in case.criteria):
        yield Text(JUDGED, "quiet")
    ends = (
        f", to {day_text(case.review_on, with_year=True)}"
        if case.review_on and "until" not in str(case.horizon)
        else ""
    )
    tie = "You hold none; it is tied to the position once you do."
    if stake and stake.direction * case.stance < 0:
        tie = "Your position is on the other side, so its alerts will not offer to close that."
    elif stake:
        held = f"{units(stake.size)} {stake.symbol} at {quoted(stake.instrument, stake.average_cost)}"
        tie = f"Tied to your {'short of ' * (stake.direction < 0)}{held}."
    yield Text("\n".join([*[f"Horizon: {case.horizon}{ends}."] * bool(case.horizon), tie]))


def _lines(tripwire: Tripwire, check: Check, has_model: bool) -> list[str]:
    criterion, status = tripwire.criterion, _status(tripwire, check, has_model)
    mark = (
        _MARKS[status]
        if tripwire.purpose is Purpose.KILL or status is Status.UNCHECKED
        else "🔔"
        if check.is_met
        else "•"
    )
    if not criterion.rule:
        why = tripwire.standing.why_unchecked if has_model else _NO_MODEL
        return [f"{mark} {criterion_text(criterion)} (judgement)", *[f"Cannot be checked. {why}"] * bool(why)]
    if check.is_met is None:
        return [f"{mark} {criterion_text(criterion)}", f"Cannot be checked. {check.why_unknown}"]
    notes = ["It fired, and has not really recovered."] * (status is Status.BROKEN and not check.is_met)
    if not tripwire.id and any(each.measure in REPORTED and each.in_a_row > 1 for each in criterion.conditions):
        notes.append("Reports are counted from this one on.")
    return [f"{mark} {criterion_text(criterion)}", " ".join([f"Now: {check_text(check)}.", *notes])]


def _status(tripwire: Tripwire, check: Check, has_model: bool) -> Status:
    if not tripwire.criterion.rule:
        return tripwire.standing.status if has_model or not tripwire.standing.armed else Status.UNCHECKED
    return tripwire.standing.after(check, tripwire.set_at).status


def _summary(statuses: Sequence[Status]) -> str:
    if not statuses or set(statuses) == {Status.INTACT}:
        return "intact" if statuses else "no kill criteria"
    return ", ".join(
        f"{statuses.count(each)} {each}"
        for each in (Status.BROKEN, Status.INTACT, Status.UNCHECKED)
        if each in statuses
    )


def _changes(before: Case, after: Case) -> Iterator[str]:
    if after.rationale != before.rationale:
        yield f"Reason: “{after.rationale}”"
    for name, old, new in (("kill", before.kill, after.kill), ("entry", before.entry, after.entry)):
        for sign, these, those in (("−", old, new), ("+", new, old)):
            meanings = {each.meaning for each in those}
            yield from (f"{sign} {name}: {criterion_text(each)}" for each in these if each.meaning not in meanings)
    if after.horizon != before.horizon:
        yield f"Horizon: {after.horizon or 'none'}"


def _data(seen: Inspection, has_model: bool) -> dict[str, object]:
    criteria = [
        {
            "purpose": each.purpose,
            "text": criterion_text(each.criterion),
            "judgement": not each.criterion.rule,
            "status": _status(each, check, has_model),
        }
        for each, check in seen.checks
    ]
    case = seen.case
    return {
        "symbol": seen.instrument.symbol,
        "rationale": case.rationale,
        "horizon": case.horizon,
        "criteria": criteria,
    }
