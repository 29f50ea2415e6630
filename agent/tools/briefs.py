"""Tools for briefs and their schedules. The person sees every change."""

from typing import Literal

from agent.tools.context import Changed, ToolContext
from agent.tools.registry import Category
from core.clock import market_time
from trading.briefs import BRIEF, REVIEW, schedule_for

tools = Category("watching")


@tools.tool("reading your book")
async def brief(context: ToolContext, about: Literal["today", "week", "why"] = "today") -> object:
    """What matters to the book today, its week, or why it is up or down. Headlines are not causes."""
    briefs = context.services.briefs
    made = await {"today": briefs.daily, "week": briefs.weekly, "why": briefs.why}[about](context.book.id)
    points = [[each.heading, *each.lines] for each in made.points]
    return {**made.data, "summary": [made.title, *made.lead], "points": points}


@tools.tool("scheduling your brief")
async def schedule_brief(context: ToolContext, when: str, weekly: bool = False) -> object:
    """Schedule the brief or weekly review: "8:30 weekdays", "fri after the close" or "off"."""
    timetable, person_id, kind = context.services.timetable, context.book.person_id, REVIEW if weekly else BRIEF
    before = await timetable.put(person_id, kind, schedule_for(kind, when))
    routine, upcoming = timetable.routines[kind], await timetable.upcoming(person_id, kind)
    state = f"set: {upcoming[0].sentence}. Next: {market_time(upcoming[1])}" if upcoming else "is off"
    what = f"{routine.name.capitalize()} {state}"
    context.attachments.append(Changed(what, f"{routine.command} {before.words if before else 'off'}"))
    return what
