"""A thesis read back, as it stands, and through its revisions."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from bot.cards import Block, Button, Card, Item, Text, in_rows, paging
from bot.cards.alerts import A_PAGE, judged_text, options_text
from core.clock import short_date
from core.criteria import REPORTED
from core.criteria.readings import Check
from core.criteria.wording import check_text, criterion_text
from core.criteria.words import looks_like_a_figure
from core.dates import day_text
from core.holdings import held_text
from core.horizons import horizon_text
from core.language import Language, listed, speaking, tr, tr_context, tr_later
from core.money import units
from core.options import quoted
from core.theses import Case, Thesis
from core.tripwires import Purpose, Status, Tripwire
from core.wording import shortened
from trading.watching.theses import Inspection

_MARKS = {Status.INTACT: "✅", Status.BROKEN: "🚨", Status.UNCHECKED: "❔"}
_NO_MODEL = tr_later("It takes a model to read headlines, and none is set up.")


def draft_card(draft_id: int, seen: Inspection, earlier: Case | None, has_model: bool) -> Card:
    symbol, case = seen.instrument.symbol, seen.case
    blocks = [*_body(seen, has_model)]
    if earlier:
        blocks.append(Item(tr("What changes"), list(_changes(earlier, case))))
    met = [each for each, check in seen.checks if not each.id and each.purpose is Purpose.KILL and check.is_met]
    warnings = [tr("A kill criterion is met already, so its alert comes at the next check.")] * bool(met)
    warnings += [tr("With no kill criterion, nothing can tell you that you are wrong.")] * (not case.kill)
    warnings += [
        tr(
            "I cannot compute {criterion}, so only headlines are checked for it. /help thesis has the forms.",
            criterion=criterion_text(each),
        )
        for _, each in case.criteria
        if looks_like_a_figure(each)
    ]
    blocks.append(Text("\n".join(f"⚠️ {each}" for each in warnings)))
    blocks.append(Text(tr("Nothing is saved until you confirm. An alert never sends an order."), "quiet"))
    buttons = [
        Button(tr("Confirm"), f"/theses confirm {draft_id}", "success", in_place=True),
        Button(tr("Cancel"), f"/theses cancel {draft_id}", in_place=True),
    ]
    title = (
        tr("Change your {symbol} thesis?", symbol=symbol)
        if earlier
        else tr("Save your {symbol} thesis?", symbol=symbol)
    )
    return Card("thesis", title, blocks, [buttons], _data(seen, has_model) | {"saved": False}, about=[symbol])


def thesis_card(thesis: Thesis, seen: Inspection, has_model: bool, just_saved: bool = False) -> Card:
    symbol, command = thesis.instrument.symbol, f"/theses {thesis.id}"
    history = Button(tr("Revisions"), f"{command} history")
    data = _data(seen, has_model) | {"thesis": thesis.id, "revision": thesis.revision, "saved": True}
    if thesis.closed_at:
        blocks = [Text("\n".join(_changes(Case(), thesis.case))), Text(tr("None of it is being watched."), "quiet")]
        buttons = [[history, Button(tr("New thesis"), f"/thesis ${symbol}")]]
        return Card(
            "thesis",
            tr("{symbol} thesis: closed on {day}", symbol=symbol, day=short_date(thesis.closed_at)),
            blocks,
            buttons,
            data,
        )
    statuses = [_status(each, check, has_model) for each, check in seen.checks if each.purpose is Purpose.KILL]
    footing = Text(
        tr("Revision {number} of a thesis from {day}.", number=thesis.revision, day=short_date(thesis.opened_at)),
        "quiet",
    )
    summary = _summary(statuses)
    return Card(
        "thesis",
        tr("{symbol} thesis saved: {summary}", symbol=symbol, summary=summary)
        if just_saved
        else tr("{symbol} thesis: {summary}", symbol=symbol, summary=summary),
        [*_body(seen, has_model), footing],
        [
            [Button(tr("Edit"), f"{command} edit"), Button(tr("Compare"), f"{command} compare"), history],
            [Button(tr("Chart"), f"/chart ${symbol}"), Button(tr("Close thesis"), f"{command} close")],
        ],
        data,
        about=[symbol],
    )


def theses_card(theses: Sequence[Thesis], watched: Sequence[Tripwire], page: int, closed: bool) -> Card:
    """From the last checks, so that a long list fetches nothing."""
    shown = theses[(page - 1) * A_PAGE : page * A_PAGE] or theses[-A_PAGE:]

    def standing(thesis: Thesis) -> str:
        if thesis.closed_at:
            return tr("closed on {day}", day=short_date(thesis.closed_at))
        kills = [each.standing for each in watched if (each.thesis_id, each.purpose) == (thesis.id, Purpose.KILL)]
        statuses = [each.status for each in kills if not each.is_new]
        return (
            tr("not checked yet")
            if len(statuses) < len(kills) and Status.BROKEN not in statuses
            else _summary(statuses)
        )

    items: list[Block] = [
        Item(
            f"{each.instrument.symbol} · {standing(each)}",
            [shortened(each.case.rationale, 80)][: len(each.case.rationale)],
        )
        for each in shown
    ]
    other = Button(tr_context("theses", "Closed"), "/theses closed")
    title = tr("Your theses") if theses else tr("You have no theses")
    if closed:
        other = Button(tr_context("theses", "Open"), "/theses")
        title = tr("Your closed theses") if theses else tr("You have no closed theses")
    # A program reads these.
    with speaking(Language.ENGLISH):
        data = [{"thesis": each.id, "symbol": each.instrument.symbol, "status": standing(each)} for each in shown]
    turning = paging("/theses" + " closed" * closed, page, len(theses) > page * A_PAGE, labels=(tr("Back"), tr("More")))
    buttons = [Button(each.instrument.symbol, f"/theses {each.id}") for each in shown]
    return Card(
        "theses",
        title,
        items or [Text(tr("Write why you own something, and what would prove you wrong, with /thesis."))],
        [*in_rows(buttons, 4), [*turning, Button(tr("New thesis"), "/thesis"), other]],
        {"theses": data},
        about=[each.instrument.symbol for each in shown],
    )


def edit_card(thesis: Thesis) -> Card:
    symbol, criteria = thesis.instrument.symbol, [*thesis.case.kill, *thesis.case.entry]
    numbered = "\n".join(f"{number}. {criterion_text(each)}" for number, each in enumerate(criteria, 1))
    hint = tr(
        "Type a change, such as “add kill: rsi below 30”, “kill: …” to replace them all, “why: …” or “horizon: 1 year”."
    )
    drops = [
        Button(tr("Drop {number}", number=n), f"/theses {thesis.id} drop {n} of {thesis.revision}")
        for n in range(1, len(criteria) + 1)
    ]
    title, awaiting = tr("What should change in your {symbol} thesis?", symbol=symbol), f"/thesis ${symbol} {{}}"
    return Card(
        "question", title, [Text(numbered), Text(hint)], in_rows(drops[:20], 4), about=[symbol], awaiting=awaiting
    )


def history_card(thesis: Thesis, revisions: Sequence[tuple[datetime, Case]]) -> Card:
    earlier = [Case(), *(case for _, case in revisions)]
    items = [
        Item(
            tr("Revision {number} · {day}", number=number, day=short_date(at)),
            list(_changes(earlier[number - 1], case)),
        )
        for number, (at, case) in enumerate(revisions, 1)
    ]
    symbol, back = thesis.instrument.symbol, Button(tr("Thesis"), f"/theses {thesis.id}")
    return Card(
        "revisions",
        tr("Your {symbol} thesis over time", symbol=symbol),
        items[::-1],
        [[back]],
        {"revisions": len(items)},
    )


def _body(seen: Inspection, has_model: bool) -> Iterator[Block]:
    case = seen.case
    yield Text(f"“{case.rationale}”" if case.rationale else tr("No reason is given."))
    for purpose, heading in ((Purpose.KILL, tr("Wrong if any of these")), (Purpose.ENTRY, tr("Enter on any of these"))):
        if checks := [(each, check) for each, check in seen.checks if each.purpose is purpose]:
            yield Item(heading, [line for each, check in checks for line in _lines(each, check, has_model)])
    if has_model and any(not each.rule for _, each in case.criteria):
        yield Text(judged_text(), "quiet")
    yield Text("\n".join(filter(None, [_horizon_line(case), _tie_line(seen)])))


def _horizon_line(case: Case) -> str:
    if not case.horizon:
        return ""
    horizon = horizon_text(case.horizon)
    if case.review_on and "until" not in case.horizon:
        return tr("Horizon: {horizon}, to {day}.", horizon=horizon, day=day_text(case.review_on, with_year=True))
    return tr("Horizon: {horizon}.", horizon=horizon)


def _tie_line(seen: Inspection) -> str:
    if (stake := seen.stake) is None:
        return options_text(seen.options) or tr("You hold none; it is tied to the position once you do.")
    if stake.direction * seen.case.stance < 0:
        return tr("Your position is on the other side, so its alerts will not offer to close that.")
    if not stake.cost_known:
        return tr("Tied to your {holding}.", holding=held_text(stake.symbol, stake.quantity, None))
    size, symbol, cost = units(stake.size), stake.symbol, quoted(stake.instrument, stake.average_cost)
    if stake.direction < 0:
        return tr("Tied to your short of {size} {symbol} at {cost}.", size=size, symbol=symbol, cost=cost)
    return tr("Tied to your {size} {symbol} at {cost}.", size=size, symbol=symbol, cost=cost)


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
        why = tripwire.standing.why_unchecked if has_model else tr(_NO_MODEL)
        judged = tr("{criterion} (judgement)", criterion=criterion_text(criterion))
        return [f"{mark} {judged}", *[tr("Cannot be checked. {why}", why=why)] * bool(why)]
    if check.is_met is None:
        return [f"{mark} {criterion_text(criterion)}", tr("Cannot be checked. {why}", why=check.why_unknown)]
    notes = [tr("It fired, and has not really recovered.")] * (status is Status.BROKEN and not check.is_met)
    if not tripwire.id and any(each.measure in REPORTED and each.in_a_row > 1 for each in criterion.conditions):
        notes.append(tr("Reports are counted from this one on."))
    return [f"{mark} {criterion_text(criterion)}", " ".join([tr("Now: {figures}.", figures=check_text(check)), *notes])]


def _status(tripwire: Tripwire, check: Check, has_model: bool) -> Status:
    if not tripwire.criterion.rule:
        return tripwire.standing.status if has_model or not tripwire.standing.armed else Status.UNCHECKED
    return tripwire.standing.after(check, tripwire.set_at).status


def _summary(statuses: Sequence[Status]) -> str:
    if not statuses or set(statuses) == {Status.INTACT}:
        return Status.INTACT.label if statuses else tr("no kill criteria")
    return listed(
        tr_context("how many are so", "{count} {state}", count=statuses.count(each), state=each.label)
        for each in (Status.BROKEN, Status.INTACT, Status.UNCHECKED)
        if each in statuses
    )


def _changes(before: Case, after: Case) -> Iterator[str]:
    if after.rationale != before.rationale:
        yield tr("Reason: “{reason}”", reason=after.rationale)
    kill, entry = tr_later("{sign} kill: {criterion}"), tr_later("{sign} entry: {criterion}")
    for line, old, new in ((kill, before.kill, after.kill), (entry, before.entry, after.entry)):
        for sign, these, those in (("−", old, new), ("+", new, old)):
            meanings = {each.meaning for each in those}
            yield from (tr(line, sign=sign, criterion=criterion_text(c)) for c in these if c.meaning not in meanings)
    if after.horizon != before.horizon:
        yield tr("Horizon: {horizon}", horizon=horizon_text(after.horizon)) if after.horizon else tr("Horizon: none")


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
