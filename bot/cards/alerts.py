"""Cards for an alert that is set, and for one that has fired."""

from collections.abc import Sequence

from bot.cards import Block, Button, Card, Item, Text, in_rows, paging
from core.clock import short_time
from core.criteria.readings import Check
from core.criteria.wording import check_text, criterion_text
from core.criteria.words import EXAMPLES
from core.limits import LEAST_CONFIDENCE
from core.money import percent, units
from core.options import quoted
from core.stakes import Stake
from core.tripwires import Firing, Purpose, Response, Status, Tripwire
from core.wording import exits_text, request_text, shortened
from market.macro import VIX

A_PAGE = 12
JUDGED = (
    f"Judgement: each hour a model reads new headlines, and alerts if it is {percent(LEAST_CONFIDENCE)} sure of one."
)
FORMS = "\n".join(
    [
        "Code computes criteria like these, joined by “and” or “or”:",
        *(f"• {each}" for each in EXAMPLES),
        "Anything else is left to judgement, from headlines.",
    ]
)
_TITLES = {
    Purpose.KILL: "🚨 {}: a kill criterion {} met",
    Purpose.ENTRY: "🔔 {}: an entry criterion {} met",
    Purpose.HORIZON: "🔔 {}: your horizon has ended",
}
_LONGEST_TITLE = 90


def firing_card(firing: Firing, stake: Stake | None, again: bool = False) -> Card:
    """`stake` is the position that its buttons would sell."""
    finding, symbol = firing.finding, firing.finding.instrument.symbol

    def button(label: str, word: str) -> Button:
        return Button(label, f"/fired {firing.id} {word}", "danger" if word == "sell" else None)

    blocks: list[Block] = [*_findings(firing)]
    if finding.rationale:
        blocks.append(Text(f"Your reason: “{finding.rationale}”"))
    if stake:
        cost = quoted(stake.instrument, stake.average_cost)
        held = f"You {'hold' if stake.direction > 0 else 'are short'} {units(stake.size)} at {cost}"
        blocks.append(Text(f"{held}, with {exits_text(stake.exits, stake.instrument)}."))
    elif finding.purpose is Purpose.KILL:
        blocks.append(Text("There is no position that this would close."))
    card_follows = firing.response is Response.PENDING and not again
    source = f" · {finding.source}" if finding.source else ""
    footing = [
        "Your snooze is over." * again,
        f"{firing.response.capitalize()}." * (not firing.is_open),
        f"Your card to {request_text(finding.plan)} follows." if finding.plan and card_follows else "",
        f"Nothing was sent. {short_time(finding.looked_at or firing.at)}{source}",
    ]
    blocks.append(Text(" ".join(filter(None, footing)), "quiet"))
    ways_out = [button("Sell" if stake.direction > 0 else "Cover", "sell"), button("Trim", "trim")] if stake else []
    if finding.purpose is Purpose.ENTRY:
        ways_out = [button("Buy", "buy")]
    if finding.plan and firing.is_open and not card_follows:
        blocks.insert(-1, Text(f"Your plan: {request_text(finding.plan)}."))
        ways_out = [button("Make a card", "card")]
    others = [button("Snooze", "snooze"), *[button("Debate", "debate")] * finding.instrument.is_tradable]
    origin = [Button("Thesis", f"/theses {firing.thesis_id}")] if firing.thesis_id else []
    if firing.tripwire_id and not firing.thesis_id:
        origin = [Button("Remove alert", f"/alerts remove {firing.tripwire_id}")]
    buttons = [ways_out, [*others, button("Dismiss", "dismiss")], origin]
    return Card("alert", _title(firing), blocks, buttons, _data(firing), book_id=firing.book_id, about=[symbol])


def firing_line(firing: Firing, stake: Stake | None) -> Card:
    """As one of many. A kill alert keeps its way out."""
    symbol, blocks = firing.finding.instrument.symbol, _findings(firing)
    reason = [Text(f"Your reason: “{shortened(each, 120)}”") for each in [firing.finding.rationale] if each]
    buttons = [Button(symbol.lstrip("^"), f"/fired {firing.id}")]
    if stake and firing.finding.purpose is Purpose.KILL:
        way_out = "Sell" if stake.direction > 0 else "Cover"
        buttons.append(Button(f"{way_out} {symbol}", f"/fired {firing.id} sell", "danger"))
    return Card(
        "alert",
        _title(firing),
        [*blocks, *reason],
        [buttons],
        _data(firing),
        book_id=firing.book_id,
    )


def fired_card(found: Sequence[Firing], page: int) -> Card:
    shown = found[:A_PAGE]
    items = [
        Item(
            f"{each.id}. {each.finding.instrument.symbol.lstrip('^')} · {_response(each)}",
            [criterion_text(each.finding.criterion), short_time(each.at)],
        )
        for each in shown
    ]
    buttons = [
        Button(f"{each.id}. {each.finding.instrument.symbol.lstrip('^')}", f"/fired {each.id}") for each in shown
    ]
    rows = [*in_rows(buttons, 3), [*paging("/alerts fired", page, len(found) > A_PAGE), Button("Alerts", "/alerts")]]
    title = "Alerts that have fired" if shown else "No alert has fired"
    return Card("alerts", title, items, rows, {"fired": [_data(each) for each in shown]}, about=())


def alert_set_card(
    alert: Tripwire, check: Check, is_new: bool, covers: Sequence[str] = (), is_held: bool = True
) -> Card:
    """`covers` are the companies of an earnings alert for the whole book."""
    if alert.is_for_the_book:
        now = f"It follows what you hold or watch; today {shortened(', '.join(covers), 200) or 'that is no company'}."
    elif not alert.criterion.rule:
        now = JUDGED
    elif check.is_met is None:
        now = f"⚠️ I cannot check it just now. {check.why_unknown} I keep trying."
    else:
        fires = "That is so already, so the alert comes at the next check." if alert.standing.armed else ""
        now = f"Now: {check_text(check)}. {fires * check.is_met}".strip()
    if alert.plan and not alert.plan.action.is_entry and not is_held:
        now += f"\n⚠️ You hold no {alert.symbol}, so there will be a card only if you do by then."
    periods = {each.condition.period or "session" for each in check.readings if each.period_start}
    if periods and not alert.ends_by_firing:
        after = f"It fires again in a later {min(periods)}, or after a recovery."
    elif alert.plan:
        after = "It fires once, with a fresh card. Nothing is sent unless you approve that."
    else:
        after = (
            "" if alert.ends_by_firing or alert.is_for_the_book else "It fires once, and again only after a recovery."
        )
    return Card(
        "notice",
        f"{'Alert set' if is_new else 'You have this alert already'}: {_subject(alert)}",
        [Text(alert_text(alert)), Text(now), Text(after, "quiet")],
        [[Button("Remove", f"/alerts remove {alert.id}"), Button("Alerts", "/alerts")]],
        _alert_data(alert),
        about=[] if alert.is_for_the_book else [alert.symbol],
    )


def alerts_card(alerts: Sequence[Tripwire], page: int, command: str) -> Card:
    shown = alerts[(page - 1) * A_PAGE : page * A_PAGE] or alerts[-A_PAGE:]
    blocks: list[Block] = [
        Item(
            f"{each.id}. {_subject(each)} · {_state(each)}",
            list(filter(None, [alert_text(each), each.standing.why_unchecked])),
        )
        for each in shown
    ]
    buttons = [Button(f"Remove {each.id}", f"/alerts remove {each.id}") for each in shown]
    turning = paging(command, page, len(alerts) > page * A_PAGE, labels=("Back", "More"))
    return Card(
        "alerts",
        f"{len(alerts)} alert{'s' * (len(alerts) != 1)}" if alerts else "You have no alerts",
        blocks or [Text("Try /alert TSLA below 200, or say “tell me if nvda drops 5% in a day”.")],
        [*in_rows(buttons, 3), [*turning, Button("New alert", "/alert"), Button("Fired", "/alerts fired")]],
        {"alerts": [_alert_data(each) for each in shown]},
        about=[each.symbol for each in shown if not each.is_for_the_book],
    )


def alert_text(alert: Tripwire) -> str:
    judged = " (judgement)" * (not alert.criterion.rule)
    return (
        criterion_text(alert.criterion)
        + judged
        + (f", then a card to {request_text(alert.plan)}" if alert.plan else "")
    )


def _title(firing: Firing) -> str:
    finding, symbol = firing.finding, firing.finding.instrument.symbol
    if finding.purpose in _TITLES:
        return _TITLES[finding.purpose].format(symbol, "looks" if finding.headline else "is")
    subject = "" if symbol == VIX.symbol else f"{symbol}: "
    return shortened(f"🔔 {subject}{criterion_text(finding.criterion)}", _LONGEST_TITLE)


def _findings(firing: Firing) -> list[Block]:
    finding = firing.finding
    lines = [f"{finding.figures[0].upper()}{finding.figures[1:]}."] if finding.figures else []
    if (headline := finding.headline) and finding.confidence:
        lines.append(f"“{headline.title}” ({headline.publisher}, {short_time(headline.published_at)})")
        lines.append(f"That is a model's judgement from this headline alone, {percent(finding.confidence)} sure.")
    lines += [f"⚠️ {finding.caveat}"] if finding.caveat else []
    if finding.purpose is Purpose.HORIZON:
        return [Text(f"You gave it {finding.criterion.words}. Does it still hold?")]
    rule = criterion_text(finding.criterion)
    return [Text("\n".join(lines)) if rule in _title(firing) else Item(rule, lines)]


def _state(alert: Tripwire) -> str:
    names = {Status.INTACT: "waiting", Status.BROKEN: "fired, until it recovers"}
    return "settled, and cannot fire" if alert.is_settled else names.get(alert.standing.status, alert.standing.status)


def _response(firing: Firing) -> str:
    return f"snoozed until {short_time(firing.snoozed_until)}" if firing.snoozed_until else firing.response


def _subject(alert: Tripwire) -> str:
    return "all you hold or watch" if alert.is_for_the_book else alert.symbol.lstrip("^")


def _data(firing: Firing) -> dict[str, object]:
    finding = firing.finding
    return {
        "symbol": finding.instrument.symbol,
        "at": firing.at,
        "alert": firing.id,
        "purpose": finding.purpose,
        "criterion": criterion_text(finding.criterion),
        "state": firing.response,
    }


def _alert_data(alert: Tripwire) -> dict[str, object]:
    return {
        "id": alert.id,
        "symbol": None if alert.is_for_the_book else alert.symbol,
        "criterion": criterion_text(alert.criterion),
        "plan": alert.plan and request_text(alert.plan),
        "status": alert.standing.status,
    }
