"""What the buttons of an alert do. Their commands are a promise: alerts already sent carry them."""

import re
from dataclasses import replace
from decimal import Decimal

from bot.cards import Button, Card, Text
from bot.commands import alerts, research
from bot.commands.declare import Call, Subject
from bot.commands.trading import propose
from core.clock import market_time
from core.criteria.wording import criterion_text
from core.errors import BadInput
from core.language import tr, tr_later
from core.order_words import OrderWords
from core.requests import Action, Size, SizeKind, Terms
from core.tripwires import Firing, Response
from core.wording import request_text
from market.symbols import leading_name
from storage import firings, stakes
from trading.watching.snooze_words import snooze_end

commands = Subject("Watching")

_HALF = Size(SizeKind.MULTIPLE, Decimal("0.5"))
_ASKED = {
    "buy": tr_later("Buy {symbol}, from an alert"),
    "sell": tr_later("Sell {symbol}, from an alert"),
    "trim": tr_later("Trim {symbol}, from an alert"),
}


@commands.command("fired", "/fired 12 · /fired 12 dismiss", listed=False)
async def fired(call: Call) -> Card | None:
    """Show an alert that has fired, or act on it."""
    found = re.fullmatch(r"([0-9]{1,15})(?: (sell|trim|buy|card|snooze|debate|dismiss))?", call.words.lower())
    if not found:
        return await alerts.alerts(replace(call, words="fired"))
    number, verb, follow_ups = int(found[1]), found[2], call.desk.watching.follow_ups
    if verb == "snooze":
        return await snooze(replace(call, words=f"#{number}"))
    firing = await follow_ups.respond(
        call.person_id, number, Response.DISMISSED if verb == "dismiss" else Response.ACKNOWLEDGED
    )
    if verb == "dismiss":
        return _dismissed(firing)
    if verb == "debate":
        return await research.debate(replace(call, name="debate", words=f"${firing.finding.instrument.symbol}"))
    return await (_trade(call, firing, verb) if verb else call.desk.presenter.watching.firing(firing))


@commands.command("snooze", "/snooze 2h · /snooze NVDA until monday", listed=False)
async def snooze(call: Call) -> Card:
    """Put off the newest alert. Stops stay as they are."""
    sql, words = call.desk.db.reader, call.words.split()
    if words and re.fullmatch(r"#[0-9]{1,15}", words[0]):
        firing, words = await firings.get(sql, call.person_id, int(words[0][1:])), words[1:]
    elif count := leading_name(call.words):
        firing = await firings.newest_open(sql, call.person_id, (await call.resolve(" ".join(words[:count]))).symbol)
        words = words[count:]
    else:
        firing = await firings.newest_open(sql, call.person_id, call.thread.focus)
        firing = firing or await firings.newest_open(sql, call.person_id, None)
    if firing is None or not firing.is_open:
        raise BadInput(tr("There is no open alert to snooze; /alerts fired lists them."))
    now = call.desk.clock.now().astimezone(call.desk.configuration.zone_of(call.person))
    until = snooze_end(" ".join(words), now, firing.finding.instrument.calendar)
    await call.desk.watching.follow_ups.respond(call.person_id, firing.id, Response.ACKNOWLEDGED, until)
    symbol, criterion = firing.finding.instrument.symbol, criterion_text(firing.finding.criterion)
    others = {tr("1 hour"): "1h", tr("Until Monday"): "monday", tr("A week"): "1 week"}
    return Card(
        "notice",
        tr("Snoozed until {time}", time=market_time(until)),
        [
            Text(
                tr(
                    "{symbol}: {criterion}. I look again then, and tell you either way.",
                    symbol=symbol,
                    criterion=criterion,
                )
            ),
            Text(tr("Your stops and other alerts stay as they are. The snooze is in your audit trail."), "quiet"),
        ],
        [[Button(label, f"/snooze #{firing.id} {length}", in_place=True) for label, length in others.items()]],
        {"alert": firing.id, "until": until},
        about=[symbol],
    )


def _dismissed(firing: Firing) -> Card:
    finding = firing.finding
    if firing.response is Response.ACTED_ON:
        return Card("notice", tr("You have acted on that alert already"))
    text = tr("{criterion}. Nothing was sent.", criterion=criterion_text(finding.criterion))
    if firing.tripwire_id and finding.criterion.rule:
        text += " " + tr("It can fire again after a real recovery.")
    elif firing.tripwire_id:
        text += " " + tr("Later headlines are judged afresh.")
    return Card(
        "notice",
        tr("Dismissed the {symbol} alert", symbol=finding.instrument.symbol),
        [Text(text)],
        data={"alert": firing.id},
    )


async def _trade(call: Call, firing: Firing, verb: str) -> Card:
    instrument, reason = (
        firing.finding.instrument,
        tr("Alert: {criterion}", criterion=criterion_text(firing.finding.criterion)),
    )
    if call.book.id != firing.book_id:
        raise BadInput(tr("That alert was for a book that is not in use now, so no card was made. See /account."))
    if verb == "card":
        if (plan := firing.finding.plan) is None:
            raise BadInput(tr("That alert has no plan to make a card for."))
        call = replace(call, said=tr("{plan}, from an alert", plan=request_text(plan)))
        return await propose(call, plan.action, instrument, OrderWords(plan.terms, "", reason))
    call = replace(call, said=tr(_ASKED[verb], symbol=instrument.symbol))
    if verb == "buy":
        return await propose(call, Action.BUY, instrument, OrderWords(Terms(), "", reason))
    if (stake := await stakes.get(call.desk.db.reader, call.book.id, instrument.symbol)) is None:
        raise BadInput(tr("You no longer hold {symbol}, so there is nothing to sell.", symbol=instrument.symbol))
    terms = Terms(_HALF if verb == "trim" else None)
    return await propose(call, Action.closing(stake.direction), instrument, OrderWords(terms, "", reason))
