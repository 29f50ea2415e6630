"""Research in full: all that each seat said with its grade, the facts with their sources, and both as a file."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from agent.research.rosters import ROSTERS
from bot.cards import Block, Button, Card, File, Item, Text
from bot.cards.research import trouble_of
from core.clock import market_time, short_time
from core.facts import Fact
from core.money import cost_text, percent
from core.research import Contribution, Report
from storage.reports import Stored


def transcript_card(stored: Stored) -> Card:
    back = [Button("Result", f"/reports {stored.id}"), Button("Facts", f"/reports {stored.id} facts")]
    return Card("transcript", _title(stored.report), list(_transcript(stored.report)), [back], book_id=stored.book_id)


def facts_card(stored: Stored) -> Card:
    sheet = stored.report.sheet
    facts = [{"id": e.id, "label": e.label, "text": e.text, "source": e.source, "as_of": e.as_of} for e in sheet.facts]
    return Card(
        "facts",
        f"Facts on {sheet.instrument.symbol}, fetched {short_time(sheet.fetched_at)}",
        list(_facts(stored.report)),
        [[Button("Result", f"/reports {stored.id}")]],
        {"facts": facts, "gaps": list(sheet.gaps)},
        book_id=stored.book_id,
    )


def file_card(stored: Stored) -> Card:
    report, sheet = stored.report, stored.report.sheet
    lines = [f"# {_escaped(_title(report))}", "", f"Fetched {market_time(sheet.fetched_at)}. Not financial advice."]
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
        Item(" ".join(filter(None, [fact.subject, f"{fact.label}: {fact.text}"])), [f"From {fact.source}", when])
        for fact, when in found
    ]
    if unsupported or not found:
        what = ", ".join(unsupported) or "that"
        blocks.append(Text(f"No fact stored in this thread bears out {what}, so treat it as unsupported."))
        blocks.append(Text("This covers research and the agent. A command's card names its own source.", "quiet"))
    data = {"facts": [{"label": fact.label, "text": fact.text, "source": fact.source} for fact, _ in found]}
    return Card("source", "Where it came from" if found else "I have no source for that", blocks, data=data)


def _title(report: Report) -> str:
    instrument = report.sheet.instrument
    return f"{ROSTERS[report.roster].title} of {instrument.name} ({instrument.symbol})"


def _transcript(report: Report) -> Iterator[Block]:
    verdict, horizon = report.verdict, report.sheet.horizon
    outcome = f"{verdict.rating.label}, {percent(verdict.confidence)} confident." if verdict else report.shortfall or ""
    cost = f"Cost {cost_text(report.cost)}, {report.model}." if report.model else "Rules only, no model."
    yield Text(" ".join(filter(None, [outcome, horizon and f"Horizon: {horizon}.", cost])))
    yield Text("✓ figures checked · ○ no figure to check · ✖ struck" if report.claims else "", "quiet")
    if report.sheet.readings:
        yield Item("By rule", report.sheet.readings)
    for said in report.contributions:
        yield Item(said.title, list(filter(None, _lines(said, report))))


def _lines(said: Contribution, report: Report) -> Iterator[str | None]:
    yield (trouble := trouble_of(said)) and f"⚠️ {trouble}"
    yield said.summary
    for claim in said.claims:
        name = claim.id + (f", against {claim.against}" if claim.against else "")
        if claim.support:
            mark, grade = "✓" if claim.is_checked else "○", f"credibility {report.credibility(claim):.2f}"
            yield f"{mark} {name}: {claim.text} ({', '.join(claim.facts)}; {grade})"
        else:
            yield f"✖ {name}, struck because {claim.why_struck}: “{claim.text}”"
    titles = {each.id: each.text for each in report.sheet.facts}
    yield from (f"{t.sentiment.capitalize()}, {percent(t.confidence)} sure: {titles[t.fact]}" for t in said.tones)
    yield from (f"{heading}: {'; '.join(items)}" for heading, items in said.lists.items())
    yield said.idea.text if said.idea else None
    if said is report.contributions[-1] and (verdict := report.verdict):
        yield from (f"{each.name} case, {percent(each.probability)}: {each.text}" for each in verdict.scenarios)
        yield from (f"Would change it: {each}" for each in verdict.would_change)
    yield from (f"✖ Struck because {why}: “{sentence}”" for sentence, why in said.removed)


def _facts(report: Report) -> Iterator[Block]:
    for section, facts in groupby(report.sheet.facts, lambda each: each.section):
        lines = []
        for (source, when), alike in groupby(facts, lambda each: (each.source, each.when)):
            lines += [*(f"{each.id} {each.label}: {each.text}" for each in alike), f"↳ {source} · {when}"]
        yield Item("You" if section is None or section == "person" else section.capitalize(), lines)
    if report.sheet.gaps:
        yield Item("Gaps", report.sheet.gaps)


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>#|~&$]", r"\\\g<0>", " ".join(text.split()))
