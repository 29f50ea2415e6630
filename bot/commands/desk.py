"""The desk itself."""

import re
from datetime import timedelta
from itertools import groupby

from bot.cards import Button, Card, Fields, Item, Text
from bot.cards.layout import labelled
from bot.commands.declare import Call, Subject, always
from core.clock import ManualClock, market_time
from core.errors import BadInput
from core.instruments import US_CALENDAR
from core.language import tr, tr_context
from core.money import dollars, percent
from core.sources import source_text
from market import calendar
from market.replay import ReplayMarket

commands = Subject("The desk")

_LONGEST_ADVANCE = timedelta(days=366)
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_STRETCH = r"(\d{1,6}(?:\.\d{1,3})?) ?(m(?:in|ins|inutes?)?|h(?:rs?|ours?)?|d(?:ays?)?|w(?:eeks?)?)(?![a-z]) ?"


@commands.command("start", "/start · /start CODE", reads=True)
async def start(call: Call) -> Card:
    """What this is, and what to try first."""
    desk = call.desk
    snapshot = await desk.snapshots.take(call.book.id, whole_book=False)
    book, rules = snapshot.book, snapshot.book.rules
    where = tr_context("a book", "paper") if book.broker == "paper" else book.label
    funded = tr("{book}, {cash} in cash", book=where, cash=dollars(snapshot.balance.cash))
    prices = source_text(desk.market.source)
    if not isinstance(desk.market, ReplayMarket):
        prices = tr("{source}; outside the US, often 15 minutes late", source=prices)
    limits = tr(
        "{symbol_cap} a symbol, {sector_cap} a sector, no entries after a {loss_cap} loss in a day",
        symbol_cap=percent(rules.symbol_cap),
        sector_cap=percent(rules.sector_cap),
        loss_cap=percent(rules.daily_loss_cap),
    )
    if desk.configuration.agent_for(call.person_id):
        talk = tr("Ask me anything, or say “nvidia?”, “buy 10 ko” or “positions”. “Stop everything” halts trading.")
    else:
        talk = tr("Say “nvidia?”, “buy 10 ko” or “positions”. “Stop everything” halts trading.")
    return Card(
        "notice",
        tr("Pocketdesk: I propose, you approve, code sends"),
        [
            Fields(
                [
                    (tr("Book"), where if book.is_tracked else funded),
                    (tr("Prices"), prices),
                    (tr("Limits"), limits),
                ]
            ),
            Text(talk),
            Text(tr("Not financial advice."), "quiet"),
        ],
        [[Button(tr("Quote NVDA"), "/quote NVDA"), Button(tr("Buy 10 KO"), "/buy 10 KO"), Button(tr("Help"), "/help")]],
        book_id=book.id,
    )


@commands.command("help", "/help buy", reads=True, public=always)
async def show_help(call: Call) -> Card:
    """Every command, or examples of one."""
    if command := call.commands.get(call.words.lower().removeprefix("/")):
        blocks = [Text(command.example.replace(" · ", "\n")), Text(command.notes_text)]
        return Card("help", labelled(f"/{command.name}", tr(command.summary)), blocks)
    replaying = isinstance(call.desk.clock, ManualClock)
    listed = [each for each in call.commands.values() if each.listed or (each.name == "advance" and replaying)]
    listed = [each for each in listed if call.person.role == "owner" or not each.owner_only]
    subjects = [
        Item(subject, [f"/{each.name} – {tr(each.summary)}" for each in members])
        for subject, members in groupby(listed, key=lambda each: each.subject_text)
    ]
    plain = Text(tr("Plain words work too: “buy $2k amd stop 150”, “make it half”, “sell half my apple”, “nvda?”."))
    return Card("help", tr("Commands"), [*subjects, plain], data={"commands": [each.name for each in listed]})


@commands.command("advance", "/advance 15m · /advance 3d", listed=False, owner_only=True)
async def advance(call: Call) -> Card:
    """Move a replay's clock forward."""
    clock, words = call.desk.clock, call.words.lower()
    if not isinstance(clock, ManualClock):
        raise BadInput(tr("The clock moves by command only in the demo, or in a replay started with --at."))
    if not words:
        return Card(
            "question",
            tr("How far?"),
            buttons=[[Button(by, f"/advance {by}") for by in ("15m", "1h", "1d", "1w")]],
            awaiting="/advance {}",
        )
    by = sum((timedelta(**{_UNITS[unit[0]]: float(n)}) for n, unit in re.findall(_STRETCH, words[:40])), timedelta())
    if not re.fullmatch(f"(?:{_STRETCH})+", words[:41]) or not timedelta() < by <= _LONGEST_ADVANCE:
        raise BadInput(tr("Advance by minutes, hours, days or weeks, up to a year: 15m, 2h, 3d or 1w."))
    # So that each card, and its chart, is of its own moment.
    await call.desk.jobs.advance(clock, by, at_each_stop=lambda: call.desk.delivery.flush(call.chat.platform))
    is_open = calendar.session_at(US_CALENDAR, clock.now()).is_open(clock.now())
    return Card(
        "notice",
        tr("It is now {time}", time=market_time(clock.now())),
        [Text(tr("The US market is open.") if is_open else tr("The US market is closed."))],
        data={"time": clock.now()},
    )
