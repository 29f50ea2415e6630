"""Answers "where did you get that?" from what was stored, with no model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from agent.evidence import conversation_of, facts_in
from bot.cards import Card
from bot.cards.transcripts import source_card
from bot.commands.declare import Call, Subject
from core.checking.claims import Evidence
from core.checking.numerals import numerals_in
from core.checking.topics import mentions_in
from core.clock import market_time
from core.facts import Fact
from core.language import tr, tr_later
from core.messages import Role
from core.money import percent
from core.research import Report
from storage import reports, threads

commands = Subject("Research")

_MESSAGES_SEARCHED, _REPORTS_SEARCHED, _MOST_SHOWN = 120, 3, 6
_LONGEST_QUESTION = 600
_CHANCES = {
    "bull": tr_later("Chance of the bull case"),
    "base": tr_later("Chance of the base case"),
    "bear": tr_later("Chance of the bear case"),
}


@dataclass(frozen=True)
class _Episode:
    """A report or an answer: what was said, and what it had to go on."""

    message_id: int
    said: str
    facts: Sequence[Fact]
    fetched_at: datetime
    # Figures that are a judge's own.
    opinions: tuple[Fact, ...] = ()


@commands.command("source", "/source · /source 62% growth", reads=True, listed=False)
async def source(call: Call) -> Card:
    """Show the stored fact behind a figure."""
    words, episodes = call.words[:_LONGEST_QUESTION].strip(" ?"), await _episodes(call)
    figures = [each.written for each in numerals_in(words)]
    for episode in episodes if words else episodes[:1]:
        evidence = Evidence(episode.facts)
        if figures:
            # With no word of what it is a figure of, any fact that has it will do.
            found = (
                Evidence(episode.opinions * (not mentions_in(words))).having(words)
                or evidence.check(words).backing
                or evidence.having(words)
            )
        elif words:
            found = tuple(evidence.about(words))
        else:
            found = conversation_of([episode.facts], episode.fetched_at, looked_up=True).check(episode.said).backing
        if found:
            return source_card([(each, _when(each, episode)) for each in found[:_MOST_SHOWN]], ())
    return source_card((), figures)


def _when(fact: Fact, episode: _Episode) -> str:
    fetched = market_time(episode.fetched_at)
    if fact.as_of == episode.fetched_at:
        return tr("Fetched {time}", time=fetched)
    return tr("As of {when}; fetched {time}", when=fact.when, time=fetched)


async def _episodes(call: Call) -> list[_Episode]:
    """The latest first."""
    sql, episodes, facts = call.desk.db.reader, list[_Episode](), list[Fact]()
    for message_id, at, message in await threads.latest_messages(sql, call.thread.id, _MESSAGES_SEARCHED):
        if message.role is Role.TOOL:
            facts += facts_in(message, at)
        elif message.role is Role.ASSISTANT and not message.calls and facts:
            episodes.append(_Episode(message_id, message.text, facts, facts[-1].as_of))
            facts = []
    for stored in await reports.in_thread(sql, call.thread.id, _REPORTS_SEARCHED):
        report, sheet = stored.report, stored.report.sheet
        best = [claim.text for each in report.contributions for claim in report.best_of(each)[:1]]
        said = "\n".join([*(each.summary for each in report.contributions[-1:]), *best, *sheet.readings])
        named = [replace(each, subject=sheet.instrument.symbol) for each in sheet.facts]
        opinions = [
            Fact(*each, tr("the model's own judgement, and no fact"), sheet.fetched_at) for each in _judged(report)
        ]
        episodes.append(_Episode(stored.shown_after_message, said, named, sheet.fetched_at, tuple(opinions)))
    return sorted(episodes, key=lambda each: each.message_id, reverse=True)


def _judged(report: Report) -> Iterator[tuple[str, str]]:
    if verdict := report.verdict:
        yield tr("Confidence"), percent(verdict.confidence)
        for each in verdict.scenarios:
            yield tr(_CHANCES[each.name.lower()]), percent(each.probability)
