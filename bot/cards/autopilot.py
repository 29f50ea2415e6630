"""The autopilot's cards: its state, what a run came to, and a mandate read back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from bot.cards import Block, Button, Card, Fields, Item, Prose, Text, in_rows, paging
from bot.cards.layout import labelled
from bot.cards.proposals import closed_card, press, standing_of
from core.autopilot import AutopilotRun, Outcome
from core.clock import market_time, short_time
from core.dates import day_text
from core.language import listed, tr, tr_context, tr_later
from core.mandates import MandateTerms
from core.money import dollars, percent
from core.people import Book
from core.plans import Proposal, ProposalStatus
from core.requests import SizeKind
from core.schedules import Schedule
from core.wording import shortened

# As a title, and in a list.
_ENDINGS = {
    Outcome.WAITED: (tr_later("Autopilot decided to wait"), tr_later("{time}: decided to wait")),
    Outcome.FAILED: (
        tr_later("Autopilot failed, and made no decision"),
        tr_later("{time}: failed, and made no decision"),
    ),
    Outcome.OVER_BUDGET: (
        tr_later("Autopilot was stopped by the cost guard"),
        tr_later("{time}: was stopped by the cost guard"),
    ),
    Outcome.HALTED: (
        tr_later("Autopilot was halted, and made no decision"),
        tr_later("{time}: was halted, and made no decision"),
    ),
    Outcome.STOPPED: (
        tr_later("Autopilot was stopped, and made no decision"),
        tr_later("{time}: was stopped, and made no decision"),
    ),
    Outcome.INTERRUPTED: (
        tr_later("Autopilot was cut short, and made no decision"),
        tr_later("{time}: was cut short, and made no decision"),
    ),
    Outcome.NO_MODEL: (
        tr_later("Autopilot could not run without a model"),
        tr_later("{time}: could not run without a model"),
    ),
    Outcome.NOTHING_TO_REVIEW: (tr_later("Autopilot had nothing to review"), tr_later("{time}: had nothing to review")),
}
# Their words are always one of the desk's fixed sentences, stored in English.
_FIXED = (Outcome.HALTED, Outcome.STOPPED, Outcome.INTERRUPTED, Outcome.NOTHING_TO_REVIEW)
_UNFINISHED = (ProposalStatus.APPROVED, ProposalStatus.WAITING, ProposalStatus.EXECUTING)
_CHARACTERS_IN_A_LIST = 160
_MOST_CARDS_OFFERED = 4

Decided = tuple[AutopilotRun, Sequence[Proposal]]


@dataclass(frozen=True)
class State:
    upcoming: tuple[Schedule, datetime] | None
    mandate: MandateTerms | None
    approved_today: int
    can_hold_a_mandate: bool
    running: bool
    halted: bool
    # Empty when there is a model.
    why_no_model: str
    # The labels of the person's other books in which it is on.
    also_on: Sequence[str]
    latest: Sequence[Decided]


def state_button() -> Button:
    return Button(tr("Autopilot"), "/autopilot")


def state_card(state: State, news: str = "") -> Card:
    mandate, upcoming = state.mandate, state.upcoming
    is_on = bool(upcoming or mandate or state.running or state.also_on)
    rows = [(tr("Schedule"), upcoming[0].sentence if upcoming else tr("none"))]
    rows += [(tr("Next run"), market_time(upcoming[1]))] if upcoming else []
    rows.append((tr("Mandate"), mandate.sentence if mandate else tr("none, so you approve each card")))
    rows += (
        [(tr("Approved today"), tr("{done} of {total}", done=state.approved_today, total=mandate.a_day))]
        if mandate
        else []
    )
    rows += [(tr("Also on in"), listed(state.also_on))] if state.also_on else []
    about = tr("It reviews your positions and watchlist, then proposes trades or says why it waits.")
    blocks: list[Block] = [
        Text(news or ("" if state.latest or is_on else about)),
        Text(tr("⚠️ It cannot run without a model. {why}", why=state.why_no_model) if state.why_no_model else ""),
        Text(tr("⚠️ Trading is halted, so it does nothing until /resume.") if state.halted else ""),
        Fields(rows),
        *(_listed(*each) for each in state.latest),
    ]
    pending = [each for _, made in state.latest for each in made if each.status is ProposalStatus.PENDING]
    cards = [press(each.plan.title, "show", each) for each in pending[:_MOST_CARDS_OFFERED]]
    first = [
        Button(tr("Resume"), "/resume") if state.halted else Button(tr("Run now"), "/autopilot now"),
        Button(tr("Schedule"), "/autopilot schedule"),
    ]
    second = [Button(tr("Mandate"), "/autopilot mandate")] * state.can_hold_a_mandate
    if state.why_no_model:
        first, second = [], []
    second += [Button(tr("End mandate"), "/autopilot mandate off")] * bool(mandate)
    last = [Button(tr("History"), "/autopilot history")] * bool(state.latest)
    last += [Button(tr("Switch off"), "/autopilot off", "danger")] * is_on
    data = {
        "schedule": upcoming[0].sentence if upcoming else None,
        "next_at": upcoming[1] if upcoming else None,
        "mandate": _terms_data(mandate) | {"approved_today": state.approved_today} if mandate else None,
        "running": state.running,
        "runs": [_run_data(*each) for each in state.latest],
    }
    return Card("autopilot", _headline(state), blocks, [*in_rows(cards, 1), first, second, last], data)


def history_card(latest: Sequence[Decided], page: int, has_more: bool) -> Card:
    return Card(
        "autopilot",
        tr("The autopilot's runs") if latest else tr("No runs here yet"),
        [_listed(*each, whole=True) for each in latest],
        [paging("/autopilot history", page, has_more), [state_button()]],
        {"runs": [_run_data(*each) for each in latest]},
    )


def run_card(run: AutopilotRun, made: Sequence[Proposal]) -> Card:
    """Each proposal follows on a card of its own."""
    assert run.outcome is not None
    if run.outcome.is_a_decision:
        blocks: list[Block] = [Prose(run.words)]
    else:
        drafted = [tr("What it had drafted follows, for you to decide.")] * bool(made)
        blocks = [Text(" ".join([_words(run), tr("No order was sent."), *drafted]))]
    blocks.append(Text(" ".join([*run.caveats, tr("Run of {time}.", time=short_time(run.started_at))]), "quiet"))
    buttons, title = [*filter(None, [_remedy(run.outcome)]), state_button()], _title(run, made)
    return Card("decision", title, blocks, [buttons], _run_data(run, made), book_id=run.book_id, about=())


def mandated_card(proposal: Proposal) -> Card:
    """It changes with the proposal, as a card that was tapped does."""
    card = closed_card(proposal, proposal.status)
    data = {"symbol": proposal.plan.symbol, "status": proposal.status, "mandate": proposal.mandate_id}
    return replace(card, data=data, proposal=proposal if proposal.status in _UNFINISHED else None)


def read_back_card(terms: MandateTerms, token: str, book: Book, equity: Decimal, present: MandateTerms | None) -> Card:
    largest, usual = terms.largest(equity), book.rules.default_size
    size = terms.size_text
    if terms.size.kind is SizeKind.PERCENT:
        size = tr("{size}, now {amount}", size=size, amount=dollars(largest))
    rows = [
        (tr("Book"), book.label),
        (tr("Largest size"), size),
        (tr("Approvals a day"), str(terms.a_day)),
        (tr("Last day"), tr("{day}, in New York", day=day_text(terms.last_day, with_year=True))),
    ]
    rows += [(tr("Replaces"), present.sentence)] if present else []
    small = tr(
        "⚠️ Its usual size is {share} of the book, so an entry at that size will still need your tap.",
        share=percent(usual),
    )
    covers = tr(
        "With no tap from you, it may open what you watch or hold, close a position, and tighten a "
        "stop. Each counts as one approval; a position is measured at cost. Anything else stays a card "
        "for you."
    )
    binds = tr("The guard and your house rules still check each one. /halt pauses it, and /autopilot off ends it.")
    buttons = [
        Button(tr("Confirm"), f"/autopilot confirm {token}", "success", in_place=True),
        Button(tr("Cancel"), "/autopilot mandate cancel", in_place=True),
    ]
    return Card(
        "mandate",
        tr("Let the autopilot approve its own paper trades?"),
        [Fields(rows), Text(covers), Text(small if largest < equity * usual else ""), Text(binds, "quiet")],
        [buttons],
        _terms_data(terms),
    )


def _headline(state: State) -> str:
    if state.why_no_model:
        return tr("Autopilot needs a model")
    if state.running:
        return tr("Autopilot is running now")
    if not (state.upcoming or state.mandate):
        return tr("Autopilot is off in this book") if state.also_on else tr("Autopilot is off")
    if state.halted:
        return tr("Autopilot is paused by your halt")
    return (
        tr("Autopilot is on: {schedule}", schedule=state.upcoming[0].sentence)
        if state.upcoming
        else tr("Autopilot runs only when you ask")
    )


def _title(run: AutopilotRun, made: Sequence[Proposal]) -> str:
    if run.outcome in _ENDINGS:
        return tr(_ENDINGS[run.outcome][0])
    if len(made) != 1:
        return tr("Autopilot made {count} proposals", count=len(made))
    if made[0].status is ProposalStatus.BLOCKED:
        return tr("Autopilot proposed: {title}, which is blocked", title=made[0].plan.title)
    return tr("Autopilot proposed: {title}", title=made[0].plan.title)


def _remedy(outcome: Outcome) -> Button | None:
    return {
        Outcome.FAILED: Button(tr("Try again"), "/autopilot now"),
        Outcome.OVER_BUDGET: Button(tr_context("of models", "Cost"), "/cost"),
        Outcome.HALTED: Button(tr("Resume"), "/resume"),
        Outcome.INTERRUPTED: Button(tr("Run now"), "/autopilot now"),
        Outcome.NOTHING_TO_REVIEW: Button(tr("Watch a symbol"), "/watch"),
    }.get(outcome)


def _words(run: AutopilotRun) -> str:
    return tr(run.words) if run.outcome in _FIXED else run.words


def _listed(run: AutopilotRun, made: Sequence[Proposal], whole: bool = False) -> Item:
    words = " ".join(_words(run).replace("**", "").split())
    words = words if whole else shortened(words, _CHARACTERS_IN_A_LIST)
    lines = [labelled(standing_of(each, each.status), each.plan.title) for each in made]
    lines += [words] if words and (whole or run.outcome is not Outcome.PROPOSED) else []
    heading = _ENDINGS[run.outcome][1] if run.outcome in _ENDINGS else tr_later("{time}: proposed")
    return Item(tr(heading, time=short_time(run.started_at)), lines)


def _terms_data(terms: MandateTerms) -> dict[str, object]:
    return {"size": terms.size.amount, "unit": terms.size.kind, "a_day": terms.a_day, "ends_at": terms.ends_at}


def _run_data(run: AutopilotRun, made: Sequence[Proposal]) -> dict[str, object]:
    return {
        "at": run.started_at,
        "outcome": run.outcome,
        "words": run.words,
        "proposals": [
            {"symbol": p.plan.symbol, "action": p.plan.action, "status": p.status, "by_mandate": bool(p.mandate_id)}
            for p in made
        ],
    }
