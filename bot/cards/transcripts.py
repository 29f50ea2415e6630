"""Research in full: all that each seat said with its grade, the facts with their sources, and both as a file."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from agent.research.rosters import ROSTERS
from bot.cards import Block, Button, Card, File, Item, Text
from bot.cards.layout import labelled, with_semicolons
from bot.cards.research import trouble_of
from core.clock import market_time, short_time
from core.fact_wording import fact_line, gap_text, origin_text
from core.facts import Fact, Section
from core.horizons import horizon_text
from core.language import listed, tr, tr_later
from core.money import cost_text, percent
from core.research import Contribution, Report
from storage.reports import Stored

_TONES = {
    "positive": tr_later("Positive, {confidence} sure: {headline}"),
    "negative": tr_later("Negative, {confidence} sure: {headline}"),
    "neutral": tr_later("Neutral, {confidence} sure: {headline}"),
}
_SECTIONS = {
    Section.PRICE: tr_later("Price"),
    Section.TREND: tr_later("Trend"),
    Section.RISK: tr_later("Risk"),
    Section.HISTORY: tr_later("History"),
    Section.FUNDAMENTALS: tr_later("Fundamentals"),
    Section.NEWS: tr_later("News"),
    Section.MACRO: tr_later("Macro"),
    Section.PERSON: tr_later("You"),
    Section.STRATEGIES: tr_later("Strategies"),
    Section.SIGNS: tr_later("Signs"),
}


def transcript_card(stored: Stored) -> Card:
    back = [Button(tr("Result"), f"/reports {stored.id}"), Button(tr("Facts"), f"/reports {stored.id} facts")]
    return Card("transcript", _title(stored.report), list(_transcript(stored.report)), [back], book_id=stored.book_id)


def facts_card(stored: Stored) -> Card:
    sheet = stored.report.sheet
    facts = [{"id": e.id, "label": e.label, "text": e.text, "source": e.source, "as_of": e.as_of} for e in sheet.facts]
    return Card(
        "facts",
        tr("Facts on {symbol}, fetched {time}", symbol=sheet.instrument.symbol, time=short_time(sheet.fetched_at)),
        list(_facts(stored.report)),
        [[Button(tr("Result"), f"/reports {stored.id}")]],
        {"facts": facts, "gaps": list(sheet.gaps)},
        book_id=stored.book_id,
    )


def file_card(stored: Stored) -> Card:
    report, sheet = stored.report, stored.report.sheet
    lines = [
        f"# {_escaped(_title(report))}",
        "",
        tr("Fetched {time}. Not financial advice.", time=market_time(sheet.fetched_at)),
    ]
    for block in (*_transcript(report), *_facts(report)):
        if isinstance(block, Item):
            lines += ["", f"## {_escaped(block.heading)}", "", *(f"- {_escaped(each)}" for each in block.lines)]
        elif isinstance(block, Text) and block.text:
            lines += ["", _escaped(block.text)]
    name = re.sub(r"[^\w.-]", "", f"{report.roster}-{sheet.instrument.symbol}-{sheet.fetched_at:%Y-%m-%d}.md")
    return Card("file", _title(report), file=File(name, "\n".join([*lines, ""]).encode(errors="replace")))


def source_card(found: Sequence[tuple[Fact, str]], unsupported: Sequence[str]) -> Card:
    """Each fact comes with when it was fetched or true."""
    blocks: list[Block] = [
        Item(
            " ".join(filter(None, [fact.subject, fact_line(fact)])),
            [tr("From {source}", source=origin_text(fact.source)), when],
        )
        for fact, when in found
    ]
    if unsupported or not found:
        lacking = (
            tr(
                "No fact stored in this thread bears out {figures}, so treat it as unsupported.",
                figures=listed(unsupported),
            )
            if unsupported
            else tr("No fact stored in this thread bears out that, so treat it as unsupported.")
        )
        blocks.append(Text(lacking))
        blocks.append(Text(tr("This covers research and the agent. A command's card names its own source."), "quiet"))
    data = {"facts": [{"label": fact.label, "text": fact.text, "source": fact.source} for fact, _ in found]}
    return Card("source", tr("Where it came from") if found else tr("I have no source for that"), blocks, data=data)


def _title(report: Report) -> str:
    instrument = report.sheet.instrument
    return tr(
        "{research} of {name} ({symbol})",
        research=tr(ROSTERS[report.roster].title),
        name=instrument.name,
        symbol=instrument.symbol,
    )


def _transcript(report: Report) -> Iterator[Block]:
    verdict, horizon = report.verdict, report.sheet.horizon
    outcome = tr("{verdict}.", verdict=verdict.text) if verdict else report.shortfall or ""
    cost = (
        tr("Cost {cost}, {model}.", cost=cost_text(report.cost), model=report.model)
        if report.model
        else tr("Rules only, no model.")
    )
    yield Text(
        " ".join(filter(None, [outcome, horizon and tr("Horizon: {horizon}.", horizon=horizon_text(horizon)), cost]))
    )
    yield Text(tr("✓ figures checked · ○ no figure to check · ✖ struck") if report.claims else "", "quiet")
    if report.sheet.readings:
        yield Item(tr("By rule"), report.sheet.readings)
    for said in report.contributions:
        yield Item(tr(said.title), list(filter(None, _lines(said, report))))


def _lines(said: Contribution, report: Report) -> Iterator[str | None]:
    yield (trouble := trouble_of(said)) and f"⚠️ {trouble}"
    yield said.summary
    for claim in said.claims:
        name = tr("{claim}, against {other}", claim=claim.id, other=claim.against) if claim.against else claim.id
        if claim.support:
            yield ("✓ " if claim.is_checked else "○ ") + tr(
                "{name}: {claim} ({facts}; credibility {credibility:.2f})",
                name=name,
                claim=claim.text,
                facts=listed(claim.facts),
                credibility=report.credibility(claim),
            )
        else:
            yield tr("✖ {name}, struck because {why}: “{claim}”", name=name, why=claim.why_struck, claim=claim.text)
    titles = {each.id: each.text for each in report.sheet.facts}
    yield from (tr(_TONES[t.sentiment], confidence=percent(t.confidence), headline=titles[t.fact]) for t in said.tones)
    yield from (labelled(tr(heading), with_semicolons(items)) for heading, items in said.lists.items())
    yield said.idea.text if said.idea else None
    if said is report.contributions[-1] and (verdict := report.verdict):
        yield from (
            tr(
                "{scenario} case, {probability}: {text}",
                scenario=each.label,
                probability=percent(each.probability),
                text=each.text,
            )
            for each in verdict.scenarios
        )
        yield from (tr("Would change it: {changes}", changes=each) for each in verdict.would_change)
    yield from (
        tr("✖ Struck because {why}: “{sentence}”", why=why, sentence=sentence) for sentence, why in said.removed
    )


def _facts(report: Report) -> Iterator[Block]:
    for section, facts in groupby(report.sheet.facts, lambda each: each.section):
        lines = []
        for (source, when), alike in groupby(facts, lambda each: (each.source, each.when)):
            lines += [*(f"{each.id} {fact_line(each)}" for each in alike), f"↳ {origin_text(source)} · {when}"]
        yield Item(tr(_SECTIONS[section or Section.PERSON]), lines)
    if report.sheet.gaps:
        yield Item(tr("Gaps"), list(map(gap_text, report.sheet.gaps)))


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>#|~&$]", r"\\\g<0>", " ".join(text.split()))
