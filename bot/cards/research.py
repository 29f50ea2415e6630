"""Research on one phone screen: its progress, and then its result."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from agent.research.rosters import ROSTERS, Roster
from bot.cards import Block, Button, Card, Item, Text
from bot.cards.layout import labelled, with_semicolons
from core.clock import short_time
from core.fact_wording import fact_line, fact_text, phrase_text
from core.facts import FactSheet, Section
from core.horizons import horizon_text
from core.instruments import Instrument
from core.language import listed, tr, tr_later
from core.money import cost_text, percent
from core.research import Claim, Contribution, Rating, Report
from core.wording import shortened
from storage.reports import Stored

_LONGEST_LINE, _LONGEST_SUMMARY, _LONGEST_HEADLINE = 150, 240, 70
_MOODS = {"positive": "▲", "negative": "▼", "neutral": "•"}
_GRADES = (tr_later("{count} struck"), tr_later("{count} with no figure"), tr_later("{count} checked"))


def progress_card(roster: Roster, instrument: Instrument, report: Report | None = None, stage: int = -1) -> Card:
    done = (
        {each.seat: "⚠️" if each.failure or each.mistook_for else "✓" for each in report.contributions} if report else {}
    )
    lines = [("✓ " if report else "… ") + tr("Facts")]
    for index, seats in enumerate(roster.stages):
        lines += [f"{done.get(seat.mark, '…' if index == stage else '·')} {tr(seat.title)}" for seat in seats]
    return Card("progress", labelled(tr(roster.title), instrument.name), [Text("\n".join(lines))])


def result_card(stored: Stored, now: datetime) -> Card:
    report, roster = stored.report, ROSTERS[stored.report.roster]
    sheet, verdict, symbol = report.sheet, report.verdict, report.sheet.instrument.symbol
    if verdict:
        title = tr(
            "{rating} · {confidence} confident", rating=verdict.rating.label, confidence=percent(verdict.confidence)
        )
    else:
        title = tr("no verdict") if roster.judges else tr("analysis") if report.model else tr("rules only, no model")
    name, price = sheet.instrument.name, next((each.text for each in sheet.facts if each.label == "Price"), None)
    heading = tr("{name} at {price}", name=name, price=price) if price else name
    heading += " · " + tr("horizon {horizon}", horizon=horizon_text(sheet.horizon)) if sheet.horizon else ""
    blocks = [Text(heading), *(_verdict(report) if roster.judges else _analysis(report)), *_footing(report, now)]

    def button(label: str, words: str) -> Button:
        return Button(label, f"/reports {stored.id} {words}")

    first = (
        [button(tr("Trade this"), "trade")]
        if verdict and verdict.rating.direction and sheet.instrument.is_tradable
        else []
    )
    first += [button(tr("Make it a thesis"), "thesis")] * bool(verdict and verdict.would_change)
    first += (
        [] if roster.judges else [Button(tr("Debate"), f"/debate ${symbol}"), Button(tr("Memo"), f"/memo ${symbol}")]
    )
    first.append(Button(tr("Refresh"), f"/{roster.name} ${symbol} fresh"))
    details = [
        *[button(tr("Transcript"), "full")] * bool(report.contributions),
        button(tr("Facts"), "facts"),
        button(tr("File"), "file"),
    ]
    return Card(
        "verdict" if roster.judges else "analysis",
        labelled(symbol, title),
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
        "rating": verdict and verdict.text,
        "no_verdict_because": report.shortfall,
        "summary": report.contributions[-1].summary if report.contributions else report.sheet.readings,
        "scenarios": [f"{each.name} {percent(each.probability)}" for each in verdict.scenarios] if verdict else None,
        "would_change": verdict and verdict.would_change,
        "checked_claims": [each.text for each in best if each.is_checked],
    }


def trouble_of(said: Contribution) -> str | None:
    return said.failure or (
        said.mistook_for and tr("It wrote about {company}, so all that it said is struck.", company=said.mistook_for)
    )


def _verdict(report: Report) -> Iterator[Block]:
    verdict = report.verdict
    yield Text(shortened(report.contributions[-1].summary, _LONGEST_SUMMARY) if verdict else report.shortfall or "")
    quoted = ROSTERS[report.roster].quoted
    sides = [(quoted[each.seat], report.best_of(each)) for each in report.contributions if each.seat in quoted]
    yield Text("\n".join(labelled(tr(side), _quoted(best[0])) for side, best in sides if best))
    if verdict:
        yield Text(" · ".join(f"{each.label} {percent(each.probability)}" for each in verdict.scenarios))
        if verdict.would_change:
            changes = with_semicolons(each.rstrip(".。") for each in verdict.would_change[:2])
            yield Text(tr("Would change it: {changes}", changes=shortened(changes, _LONGEST_LINE)))
        if report.sheet.held:
            yield Item(_advice(verdict.rating, report.sheet), [_holding(report.sheet)])


def _quoted(claim: Claim) -> str:
    text = shortened(claim.text, _LONGEST_LINE)
    return text if claim.is_checked else tr("{claim} (no figure)", claim=text)


def _advice(rating: Rating, sheet: FactSheet) -> str:
    agreement = rating.direction * sheet.held
    if agreement >= 0:
        return tr("For your position: add") if agreement else tr("For your position: hold")
    return tr("For your position: close") if "strong" in rating else tr("For your position: trim")


def _holding(sheet: FactSheet) -> str:
    own = {each.label: fact_text(each) for each in sheet.of(Section.PERSON)}
    weight = [tr("{share} of the book", share=own["Your weight"])] if "Your weight" in own else []
    gain = tr("P&L {gain}", gain=own.get("Your P&L", tr("unknown")))
    stop = tr("stop {price}", price=own["Your stop"])
    return " · ".join([own["Your position"], *weight, gain, stop])


def _analysis(report: Report) -> Iterator[Block]:
    sheet = report.sheet
    spoke = [each for each in report.contributions if not trouble_of(each)]
    yield Text(report.shortfall or "")
    yield Text("\n".join(sheet.readings))
    tones = {tone.fact: tone for each in spoke for tone in each.tones}
    if not spoke:
        shown = ("1-month return", "1-year return", "52-week high", "P/E", "Next earnings", "Your P&L")
        yield Text("\n".join(fact_line(each) for each in sheet.facts if each.label in shown))
    if headlines := sheet.of(Section.NEWS):
        marks = {fact: f"{_MOODS[each.sentiment]} {percent(each.confidence)} " for fact, each in tones.items()}
        lines = [
            f"{marks.get(each.id, '? ' if spoke else '')}{shortened(each.text, _LONGEST_HEADLINE)}"
            for each in headlines
        ]
        yield Item(tr("Headlines"), lines if spoke else lines[:3])
    for said in spoke:
        best = [each.text for each in report.best_of(said)[:1]]
        lists = [
            labelled(tr(heading), with_semicolons(each.rstrip(".。") for each in items))
            for heading, items in said.lists.items()
        ]
        yield Item(
            tr(said.title),
            [shortened(each, _LONGEST_SUMMARY) for each in (*([said.summary] if said.summary else best), *lists)],
        )


def _footing(report: Report, now: datetime) -> Iterator[Block]:
    troubled: dict[str, list[str]] = {}
    for each in report.contributions:
        if (why := trouble_of(each)) and why not in (report.shortfall or ""):
            troubled.setdefault(why, []).append(tr(each.title))
    yield Text("\n".join(f"⚠️ {labelled(listed(seats), why)}" for why, seats in troubled.items()))
    sheet, claims = report.sheet, report.claims
    grades = Counter(_GRADES[bool(each.support) + each.is_checked] for each in claims)
    counts = listed(tr(grade, count=count) for grade, count in grades.most_common())
    notes = [tr("Claims: {counts}.", counts=counts)] if claims else []
    if unknown := dict.fromkeys(each.partition(":")[0] for each in sheet.gaps if ":" in each):
        notes.append(tr("Gaps: {names}.", names=listed(map(phrase_text, unknown))))
    time, minutes = short_time(sheet.fetched_at), int((now - sheet.fetched_at).total_seconds() // 60)
    is_recent = 0 < minutes < 120
    age = (
        tr("From {time}, {minutes} min ago.", time=time, minutes=minutes)
        if is_recent
        else tr("From {time}.", time=time)
    )
    notes += [tr("Cost {cost}, {model}.", cost=cost_text(report.cost), model=report.model)] if report.model else []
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
