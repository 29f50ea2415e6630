"""Setting, listing and removing alerts."""

import re
from collections.abc import Callable

from bot.cards import Button, Card, Text, in_rows
from bot.cards.alerts import A_PAGE, alert_set_card, alert_text, alerts_card, fired_card
from bot.cards.layout import labelled
from bot.commands.declare import Call, Subject
from core.criteria import BELOW, Measure
from core.criteria.readings import Check
from core.criteria.words import FORMS
from core.errors import BadInput
from core.instruments import WHOLE_BOOK
from core.language import tr, tr_later, tr_plural
from core.money import level, plain
from core.order_words import read_order
from core.requests import Action
from core.tripwires import Tripwire
from market.macro import VIX
from storage import firings, tripwires
from trading.watching.alert_words import AlertWords, read_alert
from trading.watching.alerts import EXAMPLES, NoSymbol
from trading.watching.earnings import companies_of

commands = Subject("Watching")

_OFFERED = (
    tr_later("Down 5%"),
    tr_later("Up 5%"),
    tr_later("Moves 5% in a day"),
    tr_later("Closes below the 50-day"),
    tr_later("Earnings"),
)
_REMOVING = r"remove|delete|cancel|clear|off"


@commands.command("alert", "/alert TSLA below 200 · /alert earnings · /alert MSFT dips to 400 then buy 5", notes=FORMS)
async def alert(call: Call) -> Card:
    """Be told of a level, a move, earnings or any criterion."""
    if not call.words:
        return await call.ask_which(tr("An alert on what?"))
    words = _read(call)
    if not words.when:
        command = f"/alert ${(symbol := (await call.resolve(words.subject)).symbol)}"
        buttons = in_rows([Button(tr(each), f"{command} {each}") for each in _OFFERED], 2)
        blocks = [Text(tr("Tap one, or type something like {examples}.", examples=tr(EXAMPLES)))]
        return Card(
            "question",
            tr("Alert you when {symbol} does what?", symbol=symbol),
            blocks,
            buttons,
            awaiting=f"{command} {{}}",
        )
    try:
        return await _set(call, await call.desk.watching.alerts.read(call.book, words, call.resolve, call.said))
    except NoSymbol:
        return await call.ask_which(tr("An alert on what?"))


@commands.command("if", "/if msft dips to 400 get me 5", listed=False)
async def if_then(call: Call) -> Card:
    """Choose between a resting order and an alert that brings a card."""
    words = _read(call)
    if not words.action:
        return await alert(call)
    unset = await call.desk.watching.alerts.read(call.book, words, call.resolve, call.said)
    if not (resting := _as_resting_order(unset, words)):
        return await _set(call, unset)
    name, command = resting
    ways = [
        tr("• {name}: it rests at the broker once you approve it, and can fill while you are away.", name=name),
        tr("• An alert: I bring you a fresh card then, and nothing is sent unless you approve it."),
    ]
    buttons = [Button(name, command), Button(tr("Alert with a card"), f"/alert {call.words}")]
    blocks = [
        Text(
            tr("{symbol} is at {price}.", symbol=unset.symbol, price=level(unset.start_price))
            if unset.start_price
            else ""
        ),
        Text("\n".join(ways)),
    ]
    return Card(
        "question", tr("Rest an order now, or get an alert then?"), blocks, in_rows(buttons, 1), about=[unset.symbol]
    )


@commands.command("alerts", "/alerts · /alerts fired · /alerts remove 3 · /alerts remove TSLA", reads=True)
async def alerts(call: Call) -> Card:
    """List and remove your alerts, and see those that have fired."""
    words = call.words.lower()
    if removing := re.fullmatch(rf"(?:{_REMOVING}) (.+)|(.+) (?:{_REMOVING})", call.words, re.IGNORECASE):
        return await _remove(call, removing[1] or removing[2])
    page, named = call.page() if "page" in words else (1, call.words)
    if named.lower() in ("fired", "history"):
        return fired_card(
            await firings.latest(call.desk.db.reader, call.person_id, (page - 1) * A_PAGE, A_PAGE + 1), page
        )
    theirs = await tripwires.alerts_of(call.desk.db.reader, call.person_id)
    if re.fullmatch(rf"(?i)|list|all|{_REMOVING}|#?\d+", named):
        return alerts_card(theirs, page, "/alerts")
    symbol = (await call.resolve(named)).symbol
    return alerts_card([each for each in theirs if each.symbol == symbol], page, f"/alerts ${symbol}")


def _read(call: Call) -> AlertWords:
    return read_alert(call.words, call.today)


async def _set(call: Call, unset: Tripwire) -> Card:
    desk = call.desk
    if not unset.criterion.rule and not desk.configuration.agent_for(call.person_id):
        raise BadInput(
            tr(
                "I cannot compute “{words}”, and judging it from headlines takes a model, so no "
                "alert was set. Try {examples}.",
                words=unset.criterion.words[:60],
                examples=tr(EXAMPLES),
            )
        )
    added, is_new = await desk.watching.alerts.add(unset)
    if added.is_for_the_book:
        covers = [each.symbol for each in await companies_of(desk.db.reader, call.person_id)]
        return alert_set_card(added, Check(()), is_new, covers)
    ((measurer, check),) = await desk.watching.watcher.measure([added])
    return alert_set_card(added, check, is_new, is_held=measurer.stake is not None)


def _as_resting_order(unset: Tripwire, words: AlertWords) -> tuple[str, str] | None:
    """Its name and its command, where the broker could do the waiting."""
    plan, (condition, *others) = unset.plan, [*unset.criterion.conditions, None]
    if not plan or not condition or any(others) or condition.measure is not Measure.PRICE or condition.on_close:
        return None
    if plan.terms.limit or (unset.start_price and condition.holds_for(unset.start_price)):
        return None
    price, buys = condition.threshold, plan.action in (Action.BUY, Action.COVER)
    if buys == (condition.side == BELOW):
        terms = re.sub(
            rf"(?i)(?<!\S)(?:it|that|them|{re.escape(read_order(words.order).subject or 'it')})(?!\S)", "", words.order
        )
        command = f"/{plan.action} ${unset.symbol} limit {plain(price)} {terms}".strip()
        return tr("Limit order at {price}", price=level(price)), command
    if plan.action.is_sale and not plan.terms.size:
        return tr("Stop at {price}", price=level(price)), f"/stoploss ${unset.symbol} {plain(price)}"
    return None


async def _remove(call: Call, words: str) -> Card:
    call.require_serving()
    if words.lower() == "all":
        yes = Button(tr("Yes, remove them"), "/alerts remove all confirm", "danger", in_place=True)
        keep = Button(tr("Keep them"), "/alerts", in_place=True)
        return Card(
            "question", tr("Remove all of your alerts?"), [Text(tr("Your theses stay as they are."))], [[yes, keep]]
        )
    removed = await call.desk.watching.alerts.remove(call.person_id, await _chosen_by(call, words))
    if not removed:
        raise BadInput(tr("You have no such alert; /alerts lists yours."))
    book = tr("Your book")
    lines = [labelled(each.symbol.strip("^*") or book, alert_text(each)) for each in removed[:A_PAGE]]
    title = tr_plural("Alert removed", "{count} alerts removed", len(removed))
    return Card("notice", title, [Text("\n".join(lines))], [[Button(tr("Alerts"), "/alerts")]])


async def _chosen_by(call: Call, words: str) -> Callable[[Tripwire], bool]:
    if words.lower() == "all confirm":
        return lambda _: True
    if re.fullmatch(r"[#0-9, ]+", words) and (numbers := set(map(int, re.findall(r"[0-9]{1,15}", words)))):
        return lambda each: each.id in numbers
    subject = {"earnings": WHOLE_BOOK, "vix": VIX}.get(words.lower()) or await call.resolve(words)
    return lambda each: each.symbol == subject.symbol
