"""The autopilot: its state, a run now, its schedule and its mandate."""

import re
from dataclasses import replace

from bot.cards import Button, Card, Text, in_rows
from bot.cards.autopilot import Decided, State, history_card, read_back_card, state_button, state_card
from bot.commands.declare import Call, Subject
from bot.local_time import zone_label
from core.autopilot import AUTOPILOT
from core.clock import day_start, market_day
from core.errors import BadInput, Unreadable
from core.holdings import require_trading
from core.language import tr, tr_context, tr_later
from core.mandate_words import EXAMPLE, Incomplete, read_mandate
from core.schedule_words import read_schedule
from storage import autopilot as runs
from storage import mandates, people, proposals
from trading.autopilot import is_on, switch_off
from trading.mandates import withdrawn_text

commands = Subject("Trading")

_RUNS_SHOWN, _RUNS_A_PAGE = 3, 5
_OFF = re.compile(
    r"(?:(?:turn |switch )?(?:it )?off|stop|none|never|end|revoke|disable|pause|cancel|kill|关闭?|停止|暂停)(?: now)?"
)
_TIMES = {tr_later("Weekdays 10:00"): "weekdays 10am", tr_later("Weekdays 15:30"): "weekdays 15:30"}
_TIMES |= {each: each.lower() for each in (tr_later("Before the open"), tr_later("After the close"))}
_QUESTIONS = {
    "size": (tr_later("How large a trade may it approve?"), ("2%", "5%", "$1,000", "$5,000")),
    "daily count": (
        tr_later("How many may it approve a day?"),
        (tr_later("1 a day"), tr_later("3 a day"), tr_later("5 a day")),
    ),
    "end date": (tr_later("For how long?"), (tr_later("Today"), tr_later("For 1 week"), tr_later("For 1 month"))),
}


@commands.command(
    "autopilot",
    f"/autopilot · /autopilot now · /autopilot weekdays 10am · {EXAMPLE} · /autopilot off",
    # So that an `off` which was sent while the desk was down is still obeyed.
    reads=True,
)
async def autopilot(call: Call) -> Card | None:
    """Have the agent review your book on a schedule, and propose or wait."""
    words = re.sub(r"^please |,? please$", "", call.words.lower().strip(" .!。！"))
    verb, _, rest = words.partition(" ")
    if words in ("", "status", "show"):
        return await _state(call)
    if verb in ("history", "log", "runs"):
        page, _ = call.page()
        found = await _latest(call, _RUNS_A_PAGE + 1, (page - 1) * _RUNS_A_PAGE)
        return history_card(found[:_RUNS_A_PAGE], page, has_more=len(found) > _RUNS_A_PAGE)
    call.require_serving()
    if _OFF.fullmatch(words):
        return await _off(call)
    if verb == "mandate" and _OFF.fullmatch(rest):
        return await _end_mandate(call, only_the_draft=rest == "cancel")
    require_trading(call.book)
    if why := call.desk.configuration.why_no_agent_for(call.person_id):
        raise BadInput(tr("The autopilot needs a model, so nothing was changed. {why}", why=why))
    if words in ("now", "run", "run now"):
        return await _now(call)
    if verb == "mandate":
        return await _read_back(call, rest)
    if verb == "confirm":
        withdrawn = await call.desk.autopilot.mandates.confirm(call.book, rest)
        return replace(await _state(call, withdrawn_text(withdrawn)), title=tr("Mandate granted"))
    return await _schedule(call, re.sub(r"^(?:on|start|schedule)\b ?", "", words))


async def _now(call: Call) -> Card | None:
    desk = call.desk
    card = Card(
        "notice",
        tr("The autopilot is reviewing your book"),
        [],
        [[Button(tr_context("a run", "Stop"), "/stop")]],
        book_id=call.book.id,
    )
    started = await desk.autopilot.run_now(
        call.book,
        call.cause,
        call.thread.id,
        lambda: desk.outbox.send(call.person_id, call.chat, card, call.placeholder),
        lambda: desk.delivery.flush(call.chat.platform, call.person_id),
    )
    text = tr("No second run was started. I will tell you what this one decides.")
    return None if started else Card("notice", tr("The autopilot is already running"), [Text(text)], [[state_button()]])


async def _schedule(call: Call, words: str) -> Card:
    zone = call.desk.configuration.timezone_of(call.person)
    named = zone_label(zone.value)
    where = (
        tr("Times are in {zone}, assumed.", zone=named)
        if zone.by == "default"
        else tr("Times are in {zone}.", zone=named)
    )
    if not words:
        buttons = in_rows([Button(tr(label), f"/autopilot {when}") for label, when in _TIMES.items()], 2)
        text = tr("Tap one, or type your own, such as /autopilot mon and thu 11am. {where}", where=where)
        return Card("question", tr("When should the autopilot run?"), [Text(text)], buttons)
    try:
        schedule = read_schedule(words)
    except Unreadable as error:
        raise BadInput(
            tr("{error} There is also /autopilot now, /autopilot mandate and /autopilot off.", error=error)
        ) from None
    await call.desk.timetable.put(call.person_id, AUTOPILOT, schedule, call.book.id)
    return await _state(
        call, tr("{where} US market holidays are skipped. Each run uses the model; /cost has the caps.", where=where)
    )


async def _off(call: Call) -> Card:
    was_on, withdrawn = await switch_off(call.desk.db, call.desk.clock, call.person_id)
    call.desk.autopilot.stop_for(call.person_id)
    stays = tr("Your positions, their stops and any orders at the broker stay.")
    text = " ".join(filter(None, [tr("No schedule or mandate is left."), withdrawn_text(withdrawn), stays]))
    return Card(
        "autopilot",
        tr("Autopilot is off") if was_on else tr("Autopilot was already off"),
        [Text(text if was_on else "")],
        [[Button(tr("Positions"), "/positions"), Button(tr("Orders"), "/orders"), state_button()]],
        {"withdrawn": [each.plan.title for each in withdrawn]},
    )


async def _read_back(call: Call, words: str) -> Card:
    desk, book, now = call.desk, call.book, call.desk.clock.now()
    desk.autopilot.mandates.require_paper(book)
    try:
        terms = read_mandate(words, market_day(now))
    except Incomplete as missing:
        question, choices = _QUESTIONS[missing.part]
        start = f"/autopilot mandate {words}, " if words else "/autopilot mandate "
        buttons = [Button(tr(each), start + each.lower(), in_place=True) for each in choices]
        about = [tr("A mandate lets the autopilot approve its own paper trades.")] * (not words)
        text = " ".join(
            [*about, tr("Tap one, or type it whole, as in {example}. You confirm it last.", example=EXAMPLE)]
        )
        return Card("question", tr(question), [Text(text)], [buttons])
    equity = (await desk.snapshots.take(book.id)).sure_equity
    present = await mandates.in_force(desk.db.reader, book.id, now)
    token = await desk.autopilot.mandates.draft(book, terms)
    return read_back_card(terms, token, book, equity, present.terms if present else None)


async def _end_mandate(call: Call, only_the_draft: bool) -> Card:
    had = await mandates.in_force(call.desk.db.reader, call.book.id, call.desk.clock.now())
    if only_the_draft:
        await call.desk.autopilot.mandates.drop_draft(call.book)
        return replace(await _state(call), title=tr("Nothing was changed"))
    card = await _state(call, withdrawn_text(await call.desk.autopilot.mandates.revoke(call.book)))
    return replace(card, title=tr("Mandate ended") if had else tr("This book has no mandate"))


async def _state(call: Call, news: str = "") -> Card:
    desk, book, sql, now = call.desk, call.book, call.desk.db.reader, call.desk.clock.now()
    mandate, latest = await mandates.in_force(sql, book.id, now), await _latest(call, _RUNS_SHOWN)
    others = [each for each in await people.books_of(sql, call.person_id) if each.id != book.id]
    state = State(
        upcoming=await desk.timetable.upcoming(call.person_id, AUTOPILOT, book.id),
        mandate=mandate.terms if mandate else None,
        approved_today=await mandates.approvals_since(sql, book.id, day_start(now)),
        can_hold_a_mandate=desk.autopilot.mandates.can_hold_one(book),
        running=bool(await runs.under_way(sql, book.id)),
        halted=call.person.halted,
        why_no_model=desk.configuration.why_no_agent_for(call.person_id),
        also_on=[each.label for each in others if await is_on(sql, each, now)],
        latest=latest,
    )
    return state_card(state, news)


async def _latest(call: Call, count: int, offset: int = 0) -> list[Decided]:
    sql = call.desk.db.reader
    return [
        (run, await proposals.caused_like(sql, call.person_id, run.cause))
        for run in await runs.latest(sql, call.book.id, count, offset)
    ]
