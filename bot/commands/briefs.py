"""The brief and the weekly review, now or on a schedule; and why the book is up or down."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace

from bot.cards import Block, Button, Card, Fields, Item, Text
from bot.cards.briefs import brief_card
from bot.cards.layout import labelled, with_semicolons
from bot.commands.declare import Call, Subject
from bot.commands.preferences import prefer
from bot.local_time import quiet_hours_in, zone_label
from bot.notifying import quiet_sentence
from core.clock import market_time
from core.errors import BadInput
from core.language import tr, tr_later
from core.schedules import Schedule
from trading.briefs import BRIEF, REVIEW, schedule_for

commands = Subject("Watching")

_WEEKLY = r"\b(?:weekly(?: review)?|review|(?:(?:every|each|this) )?week(?! ?days?))\b"


@dataclass(frozen=True)
class _Offer:
    heading: str
    # The button that sets the usual schedule, and the words for that.
    label: str
    usual: str


_OFFERS = {
    BRIEF: _Offer(tr_later("Brief"), tr_later("Brief weekdays 8:30"), "8:30 weekdays"),
    REVIEW: _Offer(tr_later("Weekly review"), tr_later("Review Fridays 5pm"), "fri 5pm"),
}


@commands.command(
    "brief",
    "/brief · /brief 8:30 weekdays · /brief off · /brief weekly · /brief weekly fri 5pm · /brief schedule",
    reads=True,
)
async def brief(call: Call) -> Card:
    """What matters to your book, or a weekly review: now or on a schedule."""
    desk, (typed, has_quiet, quiet) = call.desk, call.words.lower().partition("quiet ")
    words, weekly = re.subn(_WEEKLY, "", typed)
    kind, words = REVIEW if weekly else BRIEF, words.strip(" ,;")
    if words in ("schedule", "schedules", "when", "status", "list", "on") and not has_quiet:
        return await _schedules(call)
    if words in ("", "now", "today") and not has_quiet:
        made = await (desk.briefs.weekly if weekly else desk.briefs.daily)(call.book.id)
        card = brief_card(made, call.book.id)
        unset = await desk.timetable.upcoming(call.person_id, kind) is None
        return replace(card, buttons=[*card.buttons, [Button(tr("Schedule"), "/brief schedule")]]) if unset else card

    call.require_serving()
    # All of it is read before any of it is changed.
    wanted: dict[str, Schedule | None] = {BRIEF: None, REVIEW: None}
    if words not in ("all off", "off all"):
        wanted = {kind: schedule_for(kind, words)}
    hours, assumed = quiet_hours_in(quiet) if has_quiet else (None, False)
    for each, schedule in wanted.items():
        await desk.timetable.put(call.person_id, each, schedule)
    if has_quiet:
        call = await prefer(call, replace(call.person.preferences, quiet_hours=hours))
    schedule, name = wanted[kind], tr(_OFFERS[kind].heading)
    title = (
        tr("{name} set: {schedule}", name=name, schedule=schedule.sentence)
        if schedule
        else tr("{name} is off", name=name)
    )
    quiet_note = quiet_sentence(call.person.preferences, assumed) if has_quiet else None
    card = await _schedules(call, quiet_note, in_title=wanted)
    return replace(card, title=title if len(wanted) == 1 else tr("Brief and weekly review are off"))


@commands.command("why", "/why", reads=True)
async def why(call: Call) -> Card:
    """Why you are up or down today: each holding against SPY, with headlines."""
    words = set(re.findall(r"\w+", call.words.lower()))
    if words - {"am", "i", "up", "down", "today"}:
        raise BadInput(
            tr("/why explains your whole book's day. For one symbol there is /news, and for the week /brief weekly.")
        )
    return brief_card(await call.desk.briefs.why(call.book.id, ("up" in words) - ("down" in words)), call.book.id)


async def _schedules(call: Call, quiet: str | None = None, in_title: Container[str] = (BRIEF, REVIEW)) -> Card:
    desk, preferences = call.desk, call.person.preferences
    zone = desk.configuration.timezone_of(call.person)
    blocks: list[Block] = []
    buttons, said, data = [], [], dict[str, object](timezone=zone.value)
    for kind, offer in _OFFERS.items():
        routine, upcoming = desk.timetable.routines[kind], await desk.timetable.upcoming(call.person_id, kind)
        name = tr(offer.heading)
        data[kind] = {"schedule": upcoming[0].sentence, "next_at": upcoming[1]} if upcoming else None
        if upcoming is None:
            buttons.append(Button(tr(offer.label), f"{routine.command} {offer.usual}"))
            continue
        schedule, next_at = upcoming
        lines = [tr("Next: {time}", time=market_time(next_at))]
        if routine.skips_holidays:
            lines.append(tr("US market holidays are skipped, unless something matters in a coin that you hold."))
        if preferences.is_quiet(next_at.astimezone(desk.configuration.zone_of(call.person)).time()):
            lines.append(tr("That is in your quiet hours, so it arrives without a sound."))
        blocks.append(Item(name if kind in in_title else labelled(name, schedule.sentence), lines))
        buttons.append(Button(tr("{name} off", name=name), f"{routine.command} off"))
        said.append(f"{tr(routine.name)} {schedule.sentence}")
    if said and preferences.loudness.get("briefs") == "off":
        blocks.append(Text(tr("⚠️ Briefs are switched off under /settings notices, so none will arrive.")))
    where = tr("{zone}, assumed", zone=zone_label(zone.value)) if zone.by == "default" else zone_label(zone.value)
    blocks += [Fields([(tr("Time zone"), where)]), Text(quiet or "")]
    settings = [Button(tr("Time zone"), "/settings timezone"), Button(tr("Quiet hours"), "/settings quiet")]
    schedules = with_semicolons(said)
    title = tr("Scheduled: {schedules}", schedules=schedules) if said else tr("No brief is scheduled")
    return Card("schedule", title, blocks, [buttons, settings], data)
