"""Tools for briefs and their schedules. The person sees every change."""

from typing import Literal

from agent.tools.context import Changed, ToolContext
from agent.tools.registry import Category
from core.clock import market_time
from core.language import tr, tr_later
from trading.briefs import BRIEF, REVIEW, schedule_for

tools = Category("watching")

_STATES = {
    BRIEF: (tr_later("Brief set: {schedule}. Next: {time}"), tr_later("Brief is off")),
    REVIEW: (tr_later("Weekly review set: {schedule}. Next: {time}"), tr_later("Weekly review is off")),
}


@tools.tool(tr_later("reading your book"))
async def brief(context: ToolContext, about: Literal["today", "week", "why"] = "today") -> object:
    """What matters to the book today, its week, or why it is up or down. Headlines are not causes."""
    briefs = context.services.briefs
    made = await {"today": briefs.daily, "week": briefs.weekly, "why": briefs.why}[about](context.book.id)
    points = [[each.heading, *each.lines] for each in made.points]
    return {**made.data, "summary": [made.title, *made.lead], "points": points}


@tools.tool(tr_later("scheduling your brief"))
async def schedule_brief(context: ToolContext, when: str, weekly: bool = False) -> object:
    """Schedule the brief or weekly review: "8:30 weekdays", "fri after the close" or "off"."""
    timetable, person_id, kind = context.services.timetable, context.book.person_id, REVIEW if weekly else BRIEF
    before = await timetable.put(person_id, kind, schedule_for(kind, when))
    routine, upcoming = timetable.routines[kind], await timetable.upcoming(person_id, kind)
    is_set, is_off = _STATES[kind]
    what = tr(is_set, schedule=upcoming[0].sentence, time=market_time(upcoming[1])) if upcoming else tr(is_off)
    context.attachments.append(Changed(what, f"{routine.command} {before.words if before else 'off'}"))
    return what
