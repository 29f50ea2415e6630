"""One symbol's verdicts, cards, fills and thesis, as a card and as a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from bot.cards import Block, Button, Card, File, Item, Text
from bot.cards.layout import labelled
from bot.cards.notices import fill_title
from bot.cards.proposals import standing_of
from bot.spreadsheets import sheet
from core.clock import short_date, short_time
from core.instruments import Instrument
from core.language import tr
from core.naming import label_of
from core.options import as_quoted, quoted
from core.orders import Role
from core.plans import Proposal
from core.theses import Case
from core.wording import clauses, role_name, shortened, trade_reason
from storage.orders import Tracked
from storage.reports import Listed
from trading.watching.theses import roster_text

_MOST_SHOWN = 8
_LONGEST_REASON = 120
_COLUMNS = ("time", "event", "what", "quantity", "price", "stop", "target", "reason")


@dataclass(frozen=True)
class Story:
    """Each part is newest first."""

    instrument: Instrument
    verdicts: Sequence[Listed]
    cards: Sequence[tuple[datetime, Proposal]]
    fills: Sequence[Tracked]
    revisions: Sequence[tuple[datetime, Case]]


@dataclass(frozen=True)
class _Event:
    at: datetime
    # In English, for the file.
    kind: str
    what: str
    reason: str = ""
    quantity: Decimal | None = None
    price: Decimal | None = None
    stop: Decimal | None = None
    target: Decimal | None = None


def story_card(story: Story, with_file: bool) -> Card:
    symbol, events = story.instrument.symbol, sorted(_events(story), key=lambda each: each.at)
    title, lead = _opening(story)
    earlier = len(events) - _MOST_SHOWN
    blocks: list[Block] = [
        Text("\n".join(lead)),
        *(_item(story.instrument, each) for each in events[-_MOST_SHOWN:]),
        Text(tr("The CSV file has {count} earlier.", count=earlier) if earlier > 0 else "", "quiet"),
    ]
    file = _file(story.instrument, events) if with_file and events else None
    offer = [Button(tr("CSV file"), f"/story ${symbol} csv")] if events and not file else []
    buttons = [[*offer, Button(tr("Quote"), f"/quote ${symbol}")]]
    return Card("story", title, blocks, buttons, {"symbol": symbol, "events": len(events)}, file=file, about=[symbol])


def card_line(proposal: Proposal) -> str:
    return labelled(standing_of(proposal, proposal.status), proposal.plan.title)


def _opening(story: Story) -> tuple[str, list[str]]:
    """The latest entry, and what was said and known when it was made."""
    entry = next((each for each in story.fills if each.order.is_entry), None)
    name = label_of(story.instrument)
    if entry is None or entry.order.fill is None:
        if story.fills:
            return tr("I have no record of how you opened {name}", name=name), []
        return tr("You have not traded {name} in this book", name=name), []
    lead = [entry.reason or tr("Placed outside the desk")]
    if story.revisions and (rationale := story.revisions[0][1].rationale):
        lead.append(tr("Your reason: “{reason}”", reason=rationale))
    verdict = next((each for each in story.verdicts if each.rating and each.at <= entry.order.placed_at), None)
    if verdict and verdict.rating:
        said = {"rating": verdict.rating.label, "roster": roster_text(verdict.roster), "time": short_time(verdict.at)}
        lead.append(tr("The verdict then: {rating}, by the {roster} of {time}", **said))
    return tr("{trade}, on {day}", trade=fill_title(entry.order), day=short_date(entry.order.fill.at)), lead


def _events(story: Story) -> Iterator[_Event]:
    """In the order that things of the same moment happen in."""
    for report in reversed(story.verdicts):
        if report.rating:
            what = tr(
                "Verdict of the {roster}: {rating}", roster=roster_text(report.roster), rating=report.rating.label
            )
            yield _Event(report.at, "verdict", what)
    for at, proposal in reversed(story.cards):
        plan, request = proposal.plan, proposal.request
        reason = trade_reason(proposal.origin, request.said, request.reason)
        yield _Event(at, "card", card_line(proposal), reason, plan.quantity, plan.limit, plan.stop, plan.target)
    for order in (each.order for each in reversed(story.fills)):
        if fill := order.fill:
            yield _Event(fill.at, "fill", fill_title(order), quantity=fill.quantity, price=fill.price)
    for number, (at, case) in enumerate(reversed(story.revisions), 1):
        yield _Event(at, "thesis", tr("Thesis, revision {number}", number=number), case.rationale)


def _item(instrument: Instrument, event: _Event) -> Item:
    levels = {role_name(Role.STOP): event.stop, role_name(Role.TARGET): event.target}
    facts = [short_time(event.at), *(f"{name} {quoted(instrument, price)}" for name, price in levels.items() if price)]
    return Item(event.what, [*filter(None, [clauses(facts), shortened(event.reason, _LONGEST_REASON)])])


def _file(instrument: Instrument, events: Sequence[_Event]) -> File:
    rows = (
        (
            *(f"{each.at.astimezone(UTC):%Y-%m-%d %H:%M:%S}", each.kind, each.what, each.quantity),
            *(price and as_quoted(instrument, price) for price in (each.price, each.stop, each.target)),
            each.reason,
        )
        for each in events
    )
    return File("pocketdesk-story.csv", sheet(_COLUMNS, rows))
