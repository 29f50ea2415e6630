"""Starting research, going back to it, and trading on it."""

import re
from dataclasses import replace

from agent.research.rosters import ROSTERS
from agent.research.trades import request_from
from agent.tools.context import Study
from bot.cards import Button, Card, Text, in_rows, paging
from bot.cards.layout import labelled
from bot.cards.transcripts import facts_card, file_card, transcript_card
from bot.commands.declare import Call, Subject
from bot.studies import Asked
from core.clock import short_time
from core.errors import BadInput
from core.horizons import take_horizon
from core.language import tr
from core.limits import MAX_ERRANDS_AT_ONCE, REPORT_TRADED_FOR, Routing
from core.money import ZERO
from core.plans import Origin
from storage import reports, stakes
from storage.reports import Stored
from trading.proposals import Asker
from trading.routing import calls_for_a_spread, can_be_a_spread
from trading.snapshots import known

commands = Subject("Research")

_PAGE = 8
_AFRESH = re.compile(r"\b(fresh|refresh|again)\b", re.IGNORECASE)
_ASIDES = re.compile(
    r"\b(short version|please|pls|for me|holding|hold|horizon)\b|^\W*(on|of|about|for)\b|[,?!]|\.(?!\w)", re.IGNORECASE
)
_VIEWS = {"full": transcript_card, "facts": facts_card, "file": file_card}


@commands.command("analyze", "/analyze NVDA")
async def analyze(call: Call) -> Card | None:
    """Headlines, themes and risks, and a skeptic's critique."""
    return await _start(call)


@commands.command("debate", "/debate NVDA · /debate KO 5+ years")
async def debate(call: Call) -> Card | None:
    """A bull and a bear argue, and a judge gives a verdict."""
    return await _start(call)


@commands.command("committee", "/committee NVDA 2-3 weeks")
async def committee(call: Call) -> Card | None:
    """Twelve seats, from analysts to a portfolio manager."""
    return await _start(call)


@commands.command("panel", "/panel KO · /panel KO NVDA JPM")
async def panel(call: Call) -> Card | None:
    """The five strategies argue, and a chair gives a verdict."""
    return await _start(call, most=MAX_ERRANDS_AT_ONCE)


@commands.command("reports", "/reports · /reports NVDA · /reports 12 · /reports delete 12", reads=True)
async def past_reports(call: Call) -> Card:
    """List, replay and delete past research."""
    words = call.words.lower().replace("#", "").split()
    numbers = [int(each) for each in words if re.fullmatch("[0-9]{1,15}", each)]
    if not numbers or "page" in words:
        return await _listing(call)
    stored = await reports.get(call.desk.db.reader, call.person_id, numbers[0])
    if stored is None:
        raise BadInput(tr("There is no such report; /reports lists yours."))
    if view := next((_VIEWS[each] for each in words if each in _VIEWS), None):
        return view(stored)
    if "trade" in words:
        return await _trade(call, stored)
    if "thesis" in words:
        call.require_serving()
        draft_id = await call.desk.watching.theses.draft_from(call.book, stored.report)
        return await call.desk.presenter.watching.draft(call.person_id, draft_id)
    if "delete" in words:
        return await _delete(call, stored, sure="confirm" in words)
    card = await call.desk.studies.shown(stored, call.thread.id)
    return replace(
        card, buttons=[[*card.buttons[0], Button(tr("Delete"), f"/reports delete {stored.id}")], *card.buttons[1:]]
    )


async def _start(call: Call, most: int = 1) -> Card | None:
    words, cleared = re.subn(r"(?i)\bno horizon\b", "", call.words)
    horizon, rest = take_horizon(words)
    subject = " ".join(_ASIDES.sub(" ", _AFRESH.sub(" ", rest)).split())
    if not subject:
        questions = {"analyze": tr("Analyze what?"), "debate": tr("Debate what?")}
        return await call.ask_which(questions.get(call.name, tr("On what?")))
    instruments = await call.resolve_each(subject) if most > 1 else [await call.resolve(subject)]
    if len(instruments) > most:
        raise BadInput(tr("Name {most} symbols at most: each gets a run of its own.", most=most))
    place = call.place
    for instrument in instruments:
        if horizon or cleared:
            async with call.desk.db.transaction() as tx:
                await reports.set_horizon(tx, call.person_id, instrument.symbol, horizon)
        study = Study(call.name, instrument, fresh=bool(_AFRESH.search(rest)))
        answer = await call.desk.studies.start(Asked(study, call.book, place, call.past_the_budget))
        # What refuses one, such as having no model, would refuse the rest.
        if answer and (len(instruments) == 1 or (answer.kind == "error" and instrument == instruments[0])):
            return answer
        if answer:
            await call.desk.outbox.send(call.person_id, call.chat, answer, place.placeholder)
        place = replace(place, placeholder=None)
    return None


async def _listing(call: Call) -> Card:
    page, words = call.page()
    symbol = (await call.resolve(words)).symbol if words.strip() not in ("", "list", "delete") else None
    found = await reports.page(call.desk.db.reader, call.person_id, symbol, (page - 1) * _PAGE, _PAGE + 1)
    shown, lines = found[:_PAGE], []
    for each in shown:
        roster = ROSTERS[each.roster]
        what = tr(roster.title).lower()
        if roster.judges:
            what = labelled(what, each.rating.label if each.rating else tr("no verdict"))
        lines.append(f"{each.id}. {each.symbol} {what} · {short_time(each.at)}")
    return Card(
        "reports",
        tr("Your research") if shown else tr("No research yet"),
        [Text("\n".join(lines) or tr("/analyze, /debate or /committee with a symbol starts some."))],
        [
            *in_rows([Button(f"{each.id}. {each.symbol}", f"/reports {each.id}") for each in shown], 4),
            paging(f"/reports ${symbol}" if symbol else "/reports", page, len(found) > _PAGE),
        ],
        {"reports": [{"id": each.id, "symbol": each.symbol, "rating": each.rating, "at": each.at} for each in shown]},
    )


async def _trade(call: Call, stored: Stored) -> Card:
    call.require_serving()
    desk, report = call.desk, stored.report
    symbol = report.sheet.instrument.symbol
    if desk.clock.now() - report.sheet.fetched_at > REPORT_TRADED_FOR:
        refresh = Button(tr("Refresh"), f"/{report.roster} ${symbol} fresh")
        return Card(
            "notice", tr("That verdict is over a day old"), [Text(tr("No card was made from it."))], [[refresh]]
        )
    stake = await stakes.get(desk.db.reader, call.book.id, symbol)
    price = (await desk.market.quote(report.sheet.instrument)).price
    request = request_from(report, stake.quantity if stake else ZERO, price, call.book.rules)
    asker = Asker(call.person_id, call.book.id, call.thread.id, Origin.DESK)
    routing, consensus, rsi = call.book.rules.default_routing, None, None
    if routing is Routing.AUTO and (scored := (await known(desk.scanner.score, [request.instrument])).get(symbol)):
        consensus, rsi = scored.assessment.consensus, scored.assessment.rsi
    as_spread = can_be_a_spread(request) and calls_for_a_spread(routing, consensus, rsi)
    return await desk.presenter.proposal(await desk.proposals.propose_idea(asker, request, as_spread, call.cause))


async def _delete(call: Call, stored: Stored, sure: bool) -> Card:
    call.require_serving()
    names = {"number": stored.id, "symbol": stored.report.sheet.instrument.symbol}
    if not sure:
        yes = Button(tr("Yes, delete"), f"/reports delete {stored.id} confirm", "danger", in_place=True)
        return Card(
            "question",
            tr("Delete report {number}, on {symbol}?", **names),
            buttons=[[yes, Button(tr("Keep it"), "/reports", in_place=True)]],
        )
    async with call.desk.db.transaction() as tx:
        await reports.delete(tx, stored.id)
    return Card(
        "notice", tr("Deleted report {number}, on {symbol}", **names), buttons=[[Button(tr("Reports"), "/reports")]]
    )
