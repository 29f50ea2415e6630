"""The autopilot's cards: its state, what a run came to, and a mandate read back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from bot.cards import Block, Button, Card, Fields, Item, Prose, Text, in_rows, paging
from bot.cards.proposals import closed_card, press, standing_of
from core.autopilot import AutopilotRun, Outcome
from core.clock import market_time, short_time
from core.dates import day_text
from core.mandates import MandateTerms
from core.money import dollars, percent
from core.people import Book
from core.plans import Proposal, ProposalStatus
from core.requests import SizeKind
from core.schedules import Schedule

RUN_NOW, STATE = Button("Run now", "/autopilot now"), Button("Autopilot", "/autopilot")

_ENDINGS = {
    Outcome.WAITED: "decided to wait",
    Outcome.FAILED: "failed, and made no decision",
    Outcome.OVER_BUDGET: "was stopped by the cost guard",
    Outcome.HALTED: "was halted, and made no decision",
    Outcome.STOPPED: "was stopped, and made no decision",
    Outcome.INTERRUPTED: "was cut short, and made no decision",
    Outcome.NO_MODEL: "could not run without a model",
    Outcome.NOTHING_TO_REVIEW: "had nothing to review",
}
_REMEDIES = {
    Outcome.FAILED: Button("Try again", "/autopilot now"),
    Outcome.OVER_BUDGET: Button("Cost", "/cost"),
    Outcome.HALTED: Button("Resume", "/resume"),
    Outcome.INTERRUPTED: RUN_NOW,
    Outcome.NOTHING_TO_REVIEW: Button("Watch a symbol", "/watch"),
}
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


def state_card(state: State, news: str = "") -> Card:
    mandate, upcoming = state.mandate, state.upcoming
    is_on = bool(upcoming or mandate or state.running or state.also_on)
    rows = [("Schedule", upcoming[0].sentence if upcoming else "none")]
    rows += [("Next run", market_time(upcoming[1]))] if upcoming else []
    rows.append(("Mandate", mandate.sentence if mandate else "none, so you approve each card"))
    rows += [("Approved today", f"{state.approved_today} of {mandate.a_day}")] if mandate else []
    rows += [("Also on in", ", ".join(state.also_on))] if state.also_on else []
    about = "It reviews your positions and watchlist, then proposes trades or says why it waits."
    blocks: list[Block] = [
        Text(news or ("" if state.latest or is_on else about)),
        Text(f"⚠️ It cannot run without a model. {state.why_no_model}" if state.why_no_model else ""),
        Text("⚠️ Trading is halted, so it does nothing until /resume." if state.halted else ""),
        Fields(rows),
        *(_listed(*each) for each in state.latest),
    ]
    pending = [each for _, made in state.latest for each in made if each.status is ProposalStatus.PENDING]
    cards = [press(each.plan.title, "show", each) for each in pending[:_MOST_CARDS_OFFERED]]
    first = [Button("Resume", "/resume") if state.halted else RUN_NOW, Button("Schedule", "/autopilot schedule")]
    second = [Button("Mandate", "/autopilot mandate")] * state.can_hold_a_mandate
    if state.why_no_model:
        first, second = [], []
    second += [Button("End mandate", "/autopilot mandate off")] * bool(mandate)
    last = [Button("History", "/autopilot history")] * bool(state.latest)
    last += [Button("Switch off", "/autopilot off", "danger")] * is_on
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
        "The autopilot's runs" if latest else "No runs here yet",
        [_listed(*each, whole=True) for each in latest],
        [paging("/autopilot history", page, has_more), [STATE]],
        {"runs": [_run_data(*each) for each in latest]},
    )


def run_card(run: AutopilotRun, made: Sequence[Proposal]) -> Card:
    """Each proposal follows on a card of its own."""
    assert run.outcome is not None
    if run.outcome.is_a_decision:
        blocks: list[Block] = [Prose(run.words)]
    else:
        drafted = " What it had drafted follows, for you to decide." * bool(made)
        blocks = [Text(f"{run.words} No order was sent.{drafted}")]
    blocks.append(Text(" ".join([*run.caveats, f"Run of {short_time(run.started_at)}."]), "quiet"))
    buttons = [*filter(None, [_REMEDIES.get(run.outcome)]), STATE]
    title = f"Autopilot {_ending(run, made)}"
    return Card("decision", title, blocks, [buttons], _run_data(run, made), book_id=run.book_id, about=())


def mandated_card(proposal: Proposal) -> Card:
    """It changes with the proposal, as a card that was tapped does."""
    card = closed_card(proposal, proposal.status)
    data = {"symbol": proposal.plan.symbol, "status": proposal.status, "mandate": proposal.mandate_id}
    return replace(card, data=data, proposal=proposal if proposal.status in _UNFINISHED else None)


def read_back_card(terms: MandateTerms, token: str, book: Book, equity: Decimal, present: MandateTerms | None) -> Card:
    largest, usual = terms.largest(equity), book.rules.default_size
    now_worth = f", now {dollars(largest)}" if terms.size.kind is SizeKind.PERCENT else ""
    rows = [
        ("Book", book.label),
        ("Largest size", terms.size_text + now_worth),
        ("Approvals a day", str(terms.a_day)),
        ("Last day", f"{day_text(terms.last_day, with_year=True)}, in New York"),
    ]
    rows += [("Replaces", present.sentence)] if present else []
    small = f"⚠️ Its usual size is {percent(usual)} of the book, so an entry at that size will still need your tap."
    covers = (
        "With no tap from you, it may open what you watch or hold, close a position, and tighten a stop. "
        "Each counts as one approval; a position is measured at cost. Anything else stays a card for you."
    )
    binds = "The guard and your house rules still check each one. /halt pauses it, and /autopilot off ends it."
    buttons = [
        Button("Confirm", f"/autopilot confirm {token}", "success", in_place=True),
        Button("Cancel", "/autopilot mandate cancel", in_place=True),
    ]
    return Card(
        "mandate",
        "Let the autopilot approve its own paper trades?",
        [Fields(rows), Text(covers), Text(small if largest < equity * usual else ""), Text(binds, "quiet")],
        [buttons],
        _terms_data(terms),
    )


def _headline(state: State) -> str:
    if state.why_no_model:
        return "Autopilot needs a model"
    if state.running:
        return "Autopilot is running now"
    if not (state.upcoming or state.mandate):
        return "Autopilot is off" + " in this book" * bool(state.also_on)
    if state.halted:
        return "Autopilot is paused by your halt"
    return f"Autopilot is on: {state.upcoming[0].sentence}" if state.upcoming else "Autopilot runs only when you ask"


def _ending(run: AutopilotRun, made: Sequence[Proposal]) -> str:
    if run.outcome in _ENDINGS:
        return _ENDINGS[run.outcome]
    if len(made) == 1:
        blocked = made[0].status is ProposalStatus.BLOCKED
        return f"proposed: {made[0].plan.title}" + ", which is blocked" * blocked
    return f"made {len(made)} proposals"


def _listed(run: AutopilotRun, made: Sequence[Proposal], whole: bool = False) -> Item:
    words = " ".join(run.words.replace("**", "").split())
    if not whole and len(words) > _CHARACTERS_IN_A_LIST:
        # At a space, so that no figure is cut in two.
        words = words[:_CHARACTERS_IN_A_LIST].rsplit(" ", 1)[0] + "…"
    lines = [f"{standing_of(each, each.status)}: {each.plan.title}" for each in made]
    lines += [words] if words and (whole or run.outcome is not Outcome.PROPOSED) else []
    ending = "proposed" if run.outcome is Outcome.PROPOSED else _ending(run, made)
    return Item(f"{short_time(run.started_at)}: {ending}", lines)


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
