"""What a seat is told: the facts, then a graded digest of what has been said, then its own part."""

from collections.abc import Iterator

from agent.models.protocol import Prompt
from agent.prompts import has_prompt, in_their_language, prompt
from agent.research import forms
from agent.research.rosters import Seat
from core.clock import NEW_YORK
from core.facts import FactSheet, Section
from core.horizons import is_long
from core.messages import Message, Role
from core.research import Claim, Contribution, Report
from core.wording import shortened

# Room for the form, and for a little reasoning before it.
ANSWER_TOKENS = 2000
DIGEST_BYTES = 3000
_LONGEST_IN_DIGEST = 200


def briefing(seat: Seat, report: Report, most_tokens: int) -> Prompt:
    """What is shared comes first, so that a provider can cache it."""
    sheet = report.sheet
    is_coin = sheet.instrument.is_crypto
    name = f"research/{seat.prompt}"
    role = prompt(f"{name}_coin" if is_coin and has_prompt(f"{name}_coin") else name)
    parts = [f"<facts>\n{_inert(_facts(sheet, seat))}\n</facts>"]
    if report.contributions:
        parts.append(f"<debate>\n{_inert(digest(report, seat))}\n</debate>")
    parts += [role, forms.instructions(seat)]
    system = prompt("research/shared") + (f"\n{prompt('research/shared_coin')}" if is_coin else "")
    schema = forms.schema(seat, opposed_by(seat, report))
    asked = Message(Role.USER, "\n\n".join(parts))
    return Prompt(in_their_language(system), [asked], most_tokens=most_tokens, schema=schema)


def opposed_by(seat: Seat, report: Report) -> list[str]:
    """The ids of the standing claims that it must answer."""
    return [c.id for each in report.contributions if each.seat in seat.opposes for c in each.claims if c.support]


def digest(report: Report, listener: Seat) -> str:
    """Within a fixed size. Every seat's best point goes in before anyone's second, and no struck figure does."""
    ranked = [
        (rank - 9 * (each.seat in listener.opposes), -each.stage, place, order, line)
        for place, each in enumerate(report.contributions)
        for order, (rank, line) in enumerate(_lines(each, report))
    ]
    kept, room = [], DIGEST_BYTES
    for *_, place, order, line in sorted(ranked):
        if (size := len(line.encode()) + 1) <= room:
            kept.append((place, order, line))
            room -= size
    return "\n".join(line for *_, line in sorted(kept))


def _lines(said: Contribution, report: Report) -> Iterator[tuple[int, str]]:
    """Each with its rank: the lower, the later it is left out."""
    struck = sum(not each.support for each in said.claims)
    state = "absent" if said.failure else f"{struck} of {len(said.claims)} claims struck" if struck else ""
    yield -9, f"{said.title}{f' ({state})' if state else ''}:"
    if said.idea:
        yield -9, said.idea.text
    best = report.best_of(said)
    if said.summary:
        is_a_view = not best or best[0].against
        yield 0 if is_a_view else 2, shortened(said.summary, _LONGEST_IN_DIGEST)
    yield from enumerate(_graded(each, report) for each in best)
    for heading, items in said.lists.items():
        yield 1, shortened(f"{heading}: {'; '.join(items)}", _LONGEST_IN_DIGEST)


def _graded(claim: Claim, report: Report) -> str:
    name = claim.id + (f" against {claim.against}" if claim.against else "")
    return f"[{name}, credibility {report.credibility(claim):.2f}] {shortened(claim.text, _LONGEST_IN_DIGEST)}"


def _facts(sheet: FactSheet, seat: Seat) -> str:
    instrument, sections = sheet.instrument, [*seat.reads, Section.PERSON]
    if is_long(sheet.horizon):
        sections.sort(key=lambda each: each is not Section.FUNDAMENTALS)
    today = f"{sheet.fetched_at.astimezone(NEW_YORK):%d %b %Y}"
    lines = [
        f"{instrument.name} ({instrument.symbol}), a {instrument.kind} priced in {instrument.currency}. Today: {today}."
    ]
    for section in sections:
        facts = sheet.of(section)
        if section is Section.HISTORY and facts:
            lines.append("Low to high of each month:")
        for fact in facts:
            is_old = section is Section.FUNDAMENTALS and (sheet.fetched_at - fact.as_of).days > 30
            lines.append(
                f"{fact.id} {fact.label}: {' '.join(fact.text.split())}" + f" (as of {fact.as_of:%b})" * is_old
            )
    return "\n".join([*lines, *(f"Unknown. {each}" for each in sheet.gaps)])


def _inert(text: str) -> str:
    """So that no headline or note can close the tag that marks it as data."""
    return text.replace("<", "‹")
