"""Tools for theses and alerts. A thesis is saved only by the person's tap, and an alert comes with its Undo."""

from typing import Annotated

from pydantic import Field

from agent.tools.context import Changed, ToolContext
from agent.tools.registry import Category
from core.criteria.wording import check_text, criterion_text
from core.criteria.words import EXAMPLES, looks_like_a_figure
from core.errors import BadInput
from core.language import tr, tr_later
from core.requests import Action
from core.wording import request_text
from storage import notices, theses, tripwires
from trading.watching.alert_words import AlertWords

tools = Category("watching")

_FORMS = f"{'; '.join(EXAMPLES)}; joined by and/or. Any other event is judged from headlines"
_MOST_LISTED = 40


@tools.tool(tr_later("reading back your {symbol} thesis"))
async def draft_thesis(
    context: ToolContext,
    symbol: str,
    why: Annotated[str, Field(description="Their own words")] = "",
    kill: Annotated[str, Field(description=f"Added to any there. Forms: {_FORMS}")] = "",
    entry: str = "",
    horizon: str = "",
) -> object:
    """Show a card of why they own something and what would prove them wrong, to confirm."""
    services, person_id = context.services, context.book.person_id
    parts = {"why:": why, "add kill:": kill, "add entry:": entry, "horizon:": horizon}
    words = ". ".join(f"{heading} {text}" for heading, text in parts.items() if text)
    draft_id = await services.watching.theses.draft(context.book, await context.resolve(symbol), words)
    async with services.db.transaction() as tx:
        draft = await theses.draft(tx, person_id, draft_id)
        await notices.add(
            tx, person_id, context.thread.id, f"thesis_draft:{draft_id}", "thesis_draft", draft_id=draft_id
        )
    assert draft is not None
    return {
        "status": "Not saved. A card waits for the person to tap Confirm.",
        "computed": [criterion_text(each) for _, each in draft.case.criteria if each.rule],
        "judged_from_headlines": [each.words for _, each in draft.case.criteria if not each.rule],
        "not_understood_as_figures": [each.words for _, each in draft.case.criteria if looks_like_a_figure(each)],
    }


@tools.tool(tr_later("setting an alert"))
async def set_alert(
    context: ToolContext,
    when: Annotated[str, Field(description="As draft_thesis's kill")],
    symbol: Annotated[str, Field(description="None for VIX, or all earnings")] = "",
    plan: Annotated[str, Field(description="Only if asked: buy 5, sell half")] = "",
) -> object:
    """Set an alert. With a plan it brings a card then."""
    verb, _, order = plan.strip().partition(" ")
    if plan and verb.lower() not in ("buy", "sell", "short", "cover"):
        raise BadInput("A plan starts with buy, sell, short or cover.")
    words = AlertWords(symbol, when, True, Action(verb.lower()) if plan else None, order)
    alerts = context.services.watching.alerts
    alert, is_new = await alerts.add(await alerts.read(context.book, words, context.resolve, context.said))
    subject = tr("all you hold or watch") if alert.is_for_the_book else alert.symbol
    what = tr("Alert on {subject}: {criterion}", subject=subject, criterion=criterion_text(alert.criterion))
    if not alert.criterion.rule:
        what = tr("{alert}, judged from headlines", alert=what)
    if alert.plan:
        what = tr("{alert}, then a card to {request}", alert=what, request=request_text(alert.plan))
    context.attachments.extend([Changed(what, f"/alerts remove {alert.id}")] * is_new)
    return what


@tools.tool(tr_later("reading your theses and alerts"))
async def theses_and_alerts(context: ToolContext, symbol: str = "") -> object:
    """Their theses and alerts; for one symbol, with today's figures."""
    services, person_id = context.services, context.book.person_id
    wanted, sql = (await context.resolve(symbol)).symbol if symbol else None, services.db.reader
    watched = [*await tripwires.of_theses(sql, person_id), *await tripwires.alerts_of(sql, person_id)]
    watched = [each for each in watched if wanted in (None, each.symbol)]
    figures = (
        {m.tripwire.id: check_text(c) for m, c in await services.watching.watcher.measure(watched)} if wanted else {}
    )
    return {
        "theses": [
            {"symbol": each.instrument.symbol, "why": each.case.rationale, "horizon": each.case.horizon}
            for each in await theses.of(sql, person_id)
            if wanted in (None, each.instrument.symbol)
        ][:_MOST_LISTED],
        "criteria": [
            [each.symbol, each.purpose, criterion_text(each.criterion), each.standing.status, figures.get(each.id)]
            for each in watched[:_MOST_LISTED]
        ],
        "criteria_in_all": len(watched),
        "to_remove_or_close": "/alerts and /theses",
    }
