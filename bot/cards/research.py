"""Research on one phone screen: its progress, and then its result."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from agent.research.rosters import ROSTERS, Roster
from bot.cards import Block, Button, Card, Item, Text
from core.clock import short_time
from core.facts import FactSheet, Section
from core.instruments import Instrument
from core.money import cost_text, percent
from core.research import Contribution, Rating, Report
from core.wording import shortened
from storage.reports import Stored

_LONGEST_LINE, _LONGEST_SUMMARY, _LONGEST_HEADLINE = 150, 240, 70
_MOODS = {"positive": "▲", "negative": "▼", "neutral": "•"}


def progress_card(roster: Roster, instrument: Instrument, report: Report | None = None, stage: int = -1) -> Card:
    done = (
        {each.seat: "⚠️" if each.failure or each.mistook_for else "✓" for each in report.contributions} if report else {}
    )
    lines = [f"{'✓' if report else '…'} Facts"]
    for index, seats in enumerate(roster.stages):
        lines += [f"{done.get(seat.mark, '…' if index == stage else '·')} {seat.title}" for seat in seats]
    return Card("progress", f"{roster.title}: {instrument.name}", [Text("\n".join(lines))])


def result_card(stored: Stored, now: datetime) -> Card:
    report, roster = stored.report, ROSTERS[stored.report.roster]
    sheet, verdict, symbol = report.sheet, report.verdict, report.sheet.instrument.symbol
    if verdict:
        title = f"{verdict.rating.label} · {percent(verdict.confidence)} confident"
    else:
        title = "no verdict" if roster.judges else "analysis" if report.model else "rules only, no model"
    price = next((f" at {each.text}" for each in sheet.facts if each.label == "Price"), "")
    heading = f"{sheet.instrument.name}{price}" + (f" · horizon {sheet.horizon}" if sheet.horizon else "")
    blocks = [Text(heading), *(_verdict(report) if roster.judges else _analysis(report)), *_footing(report, now)]

    def button(label: str, words: str) -> Button:
        return Button(label, f"/reports {stored.id} {words}")

    first = (
        [button("Trade this", "trade")] if verdict and verdict.rating.direction and sheet.instrument.is_tradable else []
    )
    first += [button("Make it a thesis", "thesis")] * bool(verdict and verdict.would_change)
    first += [] if roster.judges else [Button("Debate", f"/debate ${symbol}"), Button("Memo", f"/memo ${symbol}")]
    first.append(Button("Refresh", f"/{roster.name} ${symbol} fresh"))
    details = [
        *[button("Transcript", "full")] * bool(report.contributions),
        button("Facts", "facts"),
        button("File", "file"),
    ]
    return Card(
        "verdict" if roster.judges else "analysis",
        f"{symbol}: {title}",
        blocks,
        [first, details],
        _data(stored),
        book_id=stored.book_id,
        about=[symbol],
    )


def for_the_agent(report: Report) -> dict[str, object]:
    """Only what stood up."""
    verdict, best = report.verdict, sorted(report.claims, key=report.credibility, reverse=True)[:6]
    return {
        "research": report.roster,
        "symbol": report.sheet.instrument.symbol,
        "source": "the desk's research",
        "as_of": report.sheet.fetched_at,
        "price": report.sheet.price,
        "rating": verdict and f"{verdict.rating.label}, {percent(verdict.confidence)} confident",
        "no_verdict_because": report.shortfall,
        "summary": report.contributions[-1].summary if report.contributions else report.sheet.readings,
        "scenarios": [f"{each.name} {percent(each.probability)}" for each in verdict.scenarios] if verdict else None,
        "would_change": verdict and verdict.would_change,
        "checked_claims": [each.text for each in best if each.is_checked],
    }


def trouble_of(said: Contribution) -> str | None:
    return said.failure or (said.mistook_for and f"It wrote about {said.mistook_for}, so all that it said is struck.")


def _verdict(report: Report) -> Iterator[Block]:
    verdict = report.verdict
    yield Text(shortened(report.contributions[-1].summary, _LONGEST_SUMMARY) if verdict else report.shortfall or "")
    quoted = ROSTERS[report.roster].quoted
    sides = [(quoted[each.seat], report.best_of(each)) for each in report.contributions if each.seat in quoted]
    yield Text(
        "\n".join(
            f"{side}: {shortened(best[0].text, _LONGEST_LINE)}{' (no figure)' * (not best[0].is_checked)}"
            for side, best in sides
            if best
        )
    )
    if verdict:
        yield Text(" · ".join(f"{each.name} {percent(each.probability)}" for each in verdict.scenarios))
        if verdict.would_change:
            changes = "; ".join(each.rstrip(".") for each in verdict.would_change[:2])
            yield Text(f"Would change it: {shortened(changes, _LONGEST_LINE)}")
        if report.sheet.held:
            yield Item(f"For your position: {_advice(verdict.rating, report.sheet)}", [_holding(report.sheet)])


def _advice(rating: Rating, sheet: FactSheet) -> str:
    agreement = rating.direction * sheet.held
    return "add" if agreement > 0 else "hold" if not agreement else "close" if "strong" in rating else "trim"


def _holding(sheet: FactSheet) -> str:
    own = {each.label: each.text for each in sheet.of(Section.PERSON)}
    weight = f" · {own['Your weight']} of the book" if "Your weight" in own else ""
    return f"{own['Your position']}{weight} · P&L {own['Your P&L']} · stop {own['Your stop']}"


def _analysis(report: Report) -> Iterator[Block]:
    sheet = report.sheet
    spoke = [each for each in report.contributions if not trouble_of(each)]
    yield Text(report.shortfall or "")
    yield Text("\n".join(sheet.readings))
    tones = {tone.fact: tone for each in spoke for tone in each.tones}
    if not spoke:
        shown = ("1-month return", "1-year return", "52-week high", "P/E", "Next earnings", "Your P&L")
        yield Text("\n".join(f"{each.label}: {each.text}" for each in sheet.facts if each.label in shown))
    if headlines := sheet.of(Section.NEWS):
        marks = {fact: f"{_MOODS[each.sentiment]} {percent(each.confidence)} " for fact, each in tones.items()}
        lines = [
            f"{marks.get(each.id, '? ' if spoke else '')}{shortened(each.text, _LONGEST_HEADLINE)}"
            for each in headlines
        ]
        yield Item("Headlines", lines if spoke else lines[:3])
    for said in spoke:
        best = [each.text for each in report.best_of(said)[:1]]
        lists = [f"{heading}: {'; '.join(each.rstrip('.') for each in items)}" for heading, items in said.lists.items()]
        yield Item(
            said.title,
            [shortened(each, _LONGEST_SUMMARY) for each in (*([said.summary] if said.summary else best), *lists)],
        )


def _footing(report: Report, now: datetime) -> Iterator[Block]:
    troubled: dict[str, list[str]] = {}
    for each in report.contributions:
        if (why := trouble_of(each)) and why not in (report.shortfall or ""):
            troubled.setdefault(why, []).append(each.title)
    yield Text("\n".join(f"⚠️ {', '.join(seats)}: {why}" for why, seats in troubled.items()))
    sheet, claims = report.sheet, report.claims
    grades = Counter("checked" if e.is_checked else "with no figure" if e.support else "struck" for e in claims)
    notes = [f"Claims: {', '.join(f'{count} {grade}' for grade, count in grades.most_common())}."] if claims else []
    if unknown := dict.fromkeys(each.partition(":")[0] for each in sheet.gaps if ":" in each):
        notes.append(f"Gaps: {', '.join(unknown)}.")
    minutes = int((now - sheet.fetched_at).total_seconds() // 60)
    age = f"From {short_time(sheet.fetched_at)}" + (f", {minutes} min ago." if 0 < minutes < 120 else ".")
    notes += [f"Cost {cost_text(report.cost)}, {report.model}."] if report.model else []
    yield Text(" ".join([*notes, age]), "quiet")


def _data(stored: Stored) -> dict[str, object]:
    report, verdict = stored.report, stored.report.verdict
    return {
        "report": stored.id,
        "symbol": report.sheet.instrument.symbol,
        "rating": verdict and verdict.rating,
        "confidence": verdict and verdict.confidence,
        "scenarios": verdict and {each.name.lower(): each.probability for each in verdict.scenarios},
        "claims": [
            {"text": each.text, "supported": bool(each.support), "credibility": report.credibility(each)}
            for each in report.claims
        ],
        "gaps": list(report.sheet.gaps),
        "horizon": report.sheet.horizon,
        "cost": report.cost,
        "as_of": report.sheet.fetched_at,
    }
