"""Cards for an alert that is set, and for one that has fired."""

from collections.abc import Sequence

from bot.cards import Block, Button, Card, Item, Text, in_rows, paging
from bot.cards.layout import labelled
from core.clock import short_time
from core.criteria.readings import Check
from core.criteria.wording import check_text, criterion_text
from core.holdings import held_text
from core.horizons import horizon_text
from core.language import capitalised, listed, tr, tr_context, tr_later, tr_plural
from core.limits import LEAST_CONFIDENCE
from core.money import percent, units
from core.naming import counted, label_of, trade_title
from core.options import quoted
from core.requests import Action
from core.sources import source_text
from core.stakes import Stake
from core.tripwires import Firing, Purpose, Response, Status, Tripwire
from core.wording import exits_text, request_text, shortened
from market.macro import VIX

A_PAGE = 12
# By its purpose, and whether it is a model's judgement.
_TITLES = {
    (Purpose.KILL, False): tr_later("🚨 {symbol}: a kill criterion is met"),
    (Purpose.KILL, True): tr_later("🚨 {symbol}: a kill criterion looks met"),
    (Purpose.ENTRY, False): tr_later("🔔 {symbol}: an entry criterion is met"),
    (Purpose.ENTRY, True): tr_later("🔔 {symbol}: an entry criterion looks met"),
    (Purpose.HORIZON, False): tr_later("🔔 {symbol}: your horizon has ended"),
}
_ANSWERED = {Response.DISMISSED: tr_later("Dismissed."), Response.ACTED_ON: tr_later("Acted on.")}
_FIRES_AGAIN = {
    "session": tr_later("It fires again in a later session, or after a recovery."),
    "week": tr_later("It fires again in a later week, or after a recovery."),
    "month": tr_later("It fires again in a later month, or after a recovery."),
    "year": tr_later("It fires again in a later year, or after a recovery."),
}
_LONGEST_TITLE = 90
_MOST_OPTION_BUTTONS = 2


def judged_text() -> str:
    return tr(
        "Judgement: each hour a model reads new headlines, and alerts if it is {sure} sure of one.",
        sure=percent(LEAST_CONFIDENCE),
    )


def firing_card(
    firing: Firing, stake: Stake | None, options: Sequence[Stake], again: bool = False, is_tracked: bool = False
) -> Card:
    """`stake` is the position that its buttons would sell, and `options` are those held on the symbol."""
    finding, symbol = firing.finding, firing.finding.instrument.symbol

    def button(label: str, word: str) -> Button:
        return Button(label, f"/fired {firing.id} {word}", "danger" if word == "sell" else None)

    blocks: list[Block] = [*_findings(firing)]
    if finding.rationale:
        blocks.append(Text(tr("Your reason: “{reason}”", reason=finding.rationale)))
    if stake:
        blocks.append(Text(_held_text(stake, is_tracked)))
    if options:
        blocks.append(Text(options_text(options)))
    elif not stake and finding.purpose is Purpose.KILL:
        blocks.append(Text(tr("There is no position that this would close.")))
    card_follows = firing.response is Response.PENDING and not again
    source = f" · {source_text(finding.source)}" if finding.source else ""
    footing = [
        tr("Your snooze is over.") * again,
        "" if firing.is_open else tr(_ANSWERED[firing.response]),
        tr("Your card to {plan} follows.", plan=request_text(finding.plan)) if finding.plan and card_follows else "",
        tr("Nothing was sent."),
        f"{short_time(finding.looked_at or firing.at)}{source}",
    ]
    blocks.append(Text(" ".join(filter(None, footing)), "quiet"))
    ways_out = [button(_way_out(stake), "sell"), button(tr("Trim"), "trim")] if stake else []
    if finding.purpose is Purpose.ENTRY:
        ways_out = [button(tr("Buy"), "buy")]
    if finding.plan and firing.is_open and not card_follows:
        blocks.insert(-1, Text(tr("Your plan: {plan}.", plan=request_text(finding.plan))))
        ways_out = [button(tr("Make a card"), "card")]
    others = [button(tr("Snooze"), "snooze"), *[button(tr("Debate"), "debate")] * finding.instrument.is_tradable]
    origin = [Button(tr("Thesis"), f"/theses {firing.thesis_id}")] if firing.thesis_id else []
    if firing.tripwire_id and not firing.thesis_id:
        origin = [Button(tr("Remove alert"), f"/alerts remove {firing.tripwire_id}")]
    closes = [
        Button(trade_title(Action.closing(each.direction), label_of(each.instrument)), f"/close ${each.symbol}")
        for each in options[:_MOST_OPTION_BUTTONS]
    ]
    buttons = [ways_out, closes, [*others, button(tr("Dismiss"), "dismiss")], origin]
    return Card("alert", _title(firing), blocks, buttons, _data(firing), book_id=firing.book_id, about=[symbol])


def firing_line(firing: Firing, stake: Stake | None) -> Card:
    """As one of many. A kill alert keeps its way out."""
    symbol, blocks = firing.finding.instrument.symbol, _findings(firing)
    reason = [
        Text(tr("Your reason: “{reason}”", reason=shortened(each, 120))) for each in [firing.finding.rationale] if each
    ]
    buttons = [Button(symbol.lstrip("^"), f"/fired {firing.id}")]
    if stake and firing.finding.purpose is Purpose.KILL:
        buttons.append(Button(f"{_way_out(stake)} {symbol}", f"/fired {firing.id} sell", "danger"))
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
    rows = [
        *in_rows(buttons, 3),
        [*paging("/alerts fired", page, len(found) > A_PAGE), Button(tr("Alerts"), "/alerts")],
    ]
    title = tr("Alerts that have fired") if shown else tr("No alert has fired")
    return Card("alerts", title, items, rows, {"fired": [_data(each) for each in shown]}, about=())


def alert_set_card(
    alert: Tripwire, check: Check, is_new: bool, covers: Sequence[str] = (), is_held: bool = True
) -> Card:
    """`covers` are the companies of an earnings alert for the whole book."""
    if alert.is_for_the_book and covers:
        now = tr("It follows what you hold or watch; today {symbols}.", symbols=shortened(listed(covers), 200))
    elif alert.is_for_the_book:
        now = tr("It follows what you hold or watch; today that is no company.")
    elif not alert.criterion.rule:
        now = judged_text()
    elif check.is_met is None:
        now = tr("⚠️ I cannot check it just now. {why} I keep trying.", why=check.why_unknown)
    else:
        now = tr("Now: {figures}.", figures=check_text(check))
        if check.is_met and alert.standing.armed:
            now += " " + tr("That is so already, so the alert comes at the next check.")
    if alert.plan and not alert.plan.action.is_entry and not is_held:
        now += "\n" + tr("⚠️ You hold no {symbol}, so there will be a card only if you do by then.", symbol=alert.symbol)
    periods = {each.condition.period or "session" for each in check.readings if each.period_start}
    if periods and not alert.ends_by_firing:
        after = tr(_FIRES_AGAIN[min(periods)])
    elif alert.plan:
        after = tr("It fires once, with a fresh card. Nothing is sent unless you approve that.")
    elif alert.ends_by_firing or alert.is_for_the_book:
        after = ""
    else:
        after = tr("It fires once, and again only after a recovery.")
    subject = _subject(alert)
    return Card(
        "notice",
        tr("Alert set: {subject}", subject=subject)
        if is_new
        else tr("You have this alert already: {subject}", subject=subject),
        [Text(alert_text(alert)), Text(now), Text(after, "quiet")],
        [[Button(tr("Remove"), f"/alerts remove {alert.id}"), Button(tr("Alerts"), "/alerts")]],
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
    buttons = [Button(tr("Remove {number}", number=each.id), f"/alerts remove {each.id}") for each in shown]
    turning = paging(command, page, len(alerts) > page * A_PAGE, labels=(tr("Back"), tr("More")))
    return Card(
        "alerts",
        tr_plural("{count} alert", "{count} alerts", len(alerts)) if alerts else tr("You have no alerts"),
        blocks or [Text(tr("Try /alert TSLA below 200, or say “tell me if nvda drops 5% in a day”."))],
        [*in_rows(buttons, 3), [*turning, Button(tr("New alert"), "/alert"), Button(tr("Fired"), "/alerts fired")]],
        {"alerts": [_alert_data(each) for each in shown]},
        about=[each.symbol for each in shown if not each.is_for_the_book],
    )


def alert_text(alert: Tripwire) -> str:
    criterion = criterion_text(alert.criterion)
    criterion = criterion if alert.criterion.rule else tr("{criterion} (judgement)", criterion=criterion)
    return (
        tr("{criterion}, then a card to {plan}", criterion=criterion, plan=request_text(alert.plan))
        if alert.plan
        else criterion
    )


def options_text(options: Sequence[Stake]) -> str:
    holding = listed(counted(each.instrument, each.quantity) for each in options)
    return holding and tr("You hold {holding}.", holding=holding)


def _held_text(stake: Stake, is_tracked: bool) -> str:
    if is_tracked:
        # Whether it has a stop is known only to its broker.
        paid = stake.average_cost if stake.cost_known else None
        return tr("You hold {holding}.", holding=held_text(stake.symbol, stake.quantity, paid))
    size, cost = units(stake.size), quoted(stake.instrument, stake.average_cost)
    exits = exits_text(stake.exits, stake.instrument)
    if stake.direction > 0:
        return tr("You hold {size} at {cost}, with {exits}.", size=size, cost=cost, exits=exits)
    return tr("You are short {size} at {cost}, with {exits}.", size=size, cost=cost, exits=exits)


def _way_out(stake: Stake) -> str:
    return tr("Sell") if stake.direction > 0 else tr("Cover")


def _title(firing: Firing) -> str:
    finding, symbol = firing.finding, firing.finding.instrument.symbol
    if title := _TITLES.get((finding.purpose, finding.headline is not None)):
        return tr(title, symbol=symbol)
    rule = criterion_text(finding.criterion)
    return shortened("🔔 " + (rule if symbol == VIX.symbol else labelled(symbol, rule)), _LONGEST_TITLE)


def _findings(firing: Firing) -> list[Block]:
    finding = firing.finding
    lines = [tr("{figures}.", figures=capitalised(finding.figures))] if finding.figures else []
    if (headline := finding.headline) and finding.confidence:
        lines.append(f"“{headline.title}” ({headline.publisher}, {short_time(headline.published_at)})")
        lines.append(
            tr("That is a model's judgement from this headline alone, {sure} sure.", sure=percent(finding.confidence))
        )
    lines += [f"⚠️ {finding.caveat}"] if finding.caveat else []
    if finding.purpose is Purpose.HORIZON:
        return [Text(tr("You gave it {horizon}. Does it still hold?", horizon=horizon_text(finding.criterion.words)))]
    rule = criterion_text(finding.criterion)
    return [Text("\n".join(lines)) if rule in _title(firing) else Item(rule, lines)]


def _state(alert: Tripwire) -> str:
    if alert.is_settled:
        return tr("settled, and cannot fire")
    names = {Status.INTACT: tr_context("an alert", "waiting"), Status.BROKEN: tr("fired, until it recovers")}
    return names.get(alert.standing.status, alert.standing.status.label)


def _response(firing: Firing) -> str:
    return (
        tr("snoozed until {time}", time=short_time(firing.snoozed_until))
        if firing.snoozed_until
        else firing.response.label
    )


def _subject(alert: Tripwire) -> str:
    return tr("all you hold or watch") if alert.is_for_the_book else alert.symbol.lstrip("^")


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
