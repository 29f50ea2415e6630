"""Cards about what could be lost, and what the desk has been doing about it."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from bot.cards import Block, Button, Card, Fields, Item, Table, Text, in_rows, refresh
from bot.cards.account import MOST_BUTTONS, price_sources
from bot.cards.bursts import as_item
from bot.cards.layout import labelled
from core.caps import sector_cap, sector_exposures
from core.clock import short_time
from core.language import listed, tr, tr_context, tr_plural
from core.limits import SENTINEL_EVERY, Rules
from core.money import ZERO, dollars, percent, signed_dollars, to_cents, units
from core.options import quoted
from core.risk import position_risks
from core.sectors import sector_name
from core.snapshot import Snapshot
from core.wording import clauses
from storage.passes import Pass

_NARROW_NAME = 18


def sector_shares(snapshot: Snapshot) -> list[tuple[str, Decimal, Decimal]]:
    """Each sector's share of the book and its limit, the largest first."""
    exposures = sorted(sector_exposures(snapshot).items(), key=lambda each: -each[1]) if snapshot.equity > 0 else []
    return [(name, value / snapshot.equity, sector_cap(name, snapshot.book.rules)) for name, value in exposures]


def risk_card(snapshot: Snapshot) -> Card:
    risks, equity = position_risks(snapshot), snapshot.equity
    stopped, bare = [each for each in risks if each.stopped], [each for each in risks if each.unprotected]
    total, exposed = (
        sum((each.loss or ZERO for each in stopped), ZERO),
        sum((each.unprotected_value for each in bare), ZERO),
    )
    unknown = [each.symbol for each in stopped if each.loss is None]

    def share(amount: Decimal) -> str:
        return dollars(amount) + (f" ({percent(amount / equity)})" if equity > 0 else "")

    blocks: list[Block] = []
    if stopped:
        lines = [
            tr(
                "{symbol}: {loss} to {stops} · P&L then {result}",
                symbol=each.symbol,
                loss=tr("no fresh price") if each.loss is None else dollars(each.loss),
                stops=listed(quoted(snapshot.positions[each.symbol].instrument, stop) for stop in each.stops),
                result=tr("unknown") if each.result is None else signed_dollars(each.result),
            )
            for each in stopped
        ]
        blocks.append(Item(tr("From today's price to each stop"), lines))
    if unknown:
        blocks.append(Text(tr("⚠️ The total leaves out {symbols}.", symbols=listed(unknown))))
    if bare:
        lines = [
            labelled(
                f"{units(each.unprotected)} {each.symbol}",
                tr("short, so the loss has no limit") if each.is_unbounded else dollars(each.unprotected_value),
            )
            for each in bare
        ]
        blocks.append(Item(tr("⚠️ With no stop, and not in the total: {exposed}", exposed=share(exposed)), lines))
    if watched := [each.symbol for each in stopped if any(e.stop for e in snapshot.protection(each.symbol).watched)]:
        blocks.append(Text(tr("Stops that work only while the desk is running: {symbols}.", symbols=listed(watched))))
    if sectors := sector_shares(snapshot):
        blocks.append(
            Table(
                [
                    (tr("Sector"), tr_context("a share", "Now"), tr_context("a cap", "Limit")),
                    *((sector_name(name)[:_NARROW_NAME], percent(now), percent(cap)) for name, now, cap in sectors),
                ]
            )
        )
    if stopped:
        gaps = tr("A gap can jump a stop, and the loss is then larger.")
        blocks.append(Text(f"{gaps} {price_sources(snapshot)}", "quiet"))
    fixes = [
        Button(tr("Fix {symbol}", symbol=each.symbol), f"/fix ${each.symbol}")
        for each in bare
        if each.symbol in snapshot.stakes
    ]
    title = tr("No position has a stop") if bare else tr("No position is at risk")
    if stopped and not unknown:
        title = tr("If every stop is hit: you lose {total}", total=share(total))
    elif len(unknown) < len(stopped):
        title = tr("If every stop is hit: you lose at least {total}", total=share(total))
    elif stopped:
        title = tr("The loss at your stops is unknown")
    return Card(
        "risk",
        title,
        blocks,
        [
            *in_rows(fixes[:MOST_BUTTONS], 3),
            [refresh("/risk"), Button(tr("Positions"), "/positions"), Button(tr("Rules"), "/rules")],
        ],
        {
            "loss_at_stops": None if unknown else to_cents(total),
            "unprotected_value": to_cents(exposed),
            "positions": [
                {
                    "symbol": each.symbol,
                    "loss": None if each.loss is None or not each.stopped else to_cents(each.loss),
                    "unprotected": each.unprotected,
                }
                for each in risks
            ],
            "sectors": [{"sector": name, "share": round(now, 6), "limit": cap} for name, now, cap in sectors],
        },
        about=[each.symbol for each in risks],
    )


def sentinel_card(last: Pass | None, next_at: datetime | None, rules: Rules, trouble: str | None) -> Card:
    switches = {
        tr("Stop ladder"): ("ladder", rules.ladder),
        tr("Automatic stops"): ("autostop", rules.auto_stop),
        tr("SGOV sweep"): ("sweep", rules.sweep),
    }
    rows = []
    if last:
        seen = tr_plural("{count} position", "{count} positions", last.positions)
        rows.append((tr("Last pass"), clauses([short_time(last.at), seen])))
    rows.append((tr("Next pass"), short_time(next_at) if next_at else tr("in a moment")))
    rows += [
        (name, tr_context("a switch", "on") if is_on else tr_context("a switch", "off"))
        for name, (_, is_on) in switches.items()
    ]
    findings = last.findings if last else ()
    title = (
        tr("The sentinel has not looked yet")
        if last is None
        else tr("Sentinel: {count} to note", count=len(findings))
        if findings
        else tr("Sentinel: all is in order")
    )
    toggles = [
        Button(
            tr_context("a button", "{name} off", name=name)
            if is_on
            else tr_context("a button", "{name} on", name=name),
            f"/rules {word} {'off' if is_on else 'on'}",
        )
        for name, (word, is_on) in switches.items()
    ]
    return Card(
        "sentinel",
        tr("The sentinel cannot look just now") if trouble else title,
        [Text(f"⚠️ {trouble}" if trouble else ""), Text("\n".join(f"• {each}" for each in findings)), Fields(rows)],
        [[Button(tr("Run now"), "/sentinel now", in_place=True), Button(tr("Risk"), "/risk")], *in_rows(toggles, 2)],
        {"at": last.at if last else None, "findings": list(findings)},
    )


def catch_up_card(
    began: datetime,
    ended: datetime,
    events: Sequence[Card],
    expired: Sequence[str],
    positions: int,
    unwatched: Sequence[str],
    unreached: Sequence[str],
) -> Card:
    """`events` are the cards that would each have been sent."""
    blocks: list[Block] = [
        Text(tr("I was down from {began} to {ended}.", began=short_time(began), ended=short_time(ended)))
    ]
    blocks += map(as_item, events)
    if expired:
        blocks.append(Item(tr("Cards that expired, with nothing sent"), expired))
    if unreached:
        books = tr_context("between books", " or the ").join(unreached)
        blocks.append(Text(tr("⚠️ I cannot yet tell what happened in the {books}; I keep trying.", books=books)))
    elif not events:
        blocks.append(Text(tr("Nothing filled.")))
    missed = (
        [tr("The sentinel missed about {count} of its passes.", count=(ended - began) // SENTINEL_EVERY)]
        if positions and ended - began >= SENTINEL_EVERY
        else []
    )
    if unwatched:
        missed.append(tr("Nobody watched the desk's own exits on {symbols}.", symbols=listed(unwatched)))
    blocks.append(Text(" ".join([*missed, tr("No entry was sent after its approval had lapsed.")]), "quiet"))
    buttons = [[Button(tr("Positions"), "/positions"), Button(tr("Orders"), "/orders")]]
    fixes = [button for event in events for row in event.buttons for button in row if button.action.startswith("/fix ")]
    buttons += [[Button(tr("Unprotected"), "/risk")]] * bool(fixes)
    fills = [event for event in events if event.kind == "fill"]
    data = {"began": began, "ended": ended, "fills": [each.data for each in fills], "expired": list(expired)}
    if len(fills) == 1:
        return Card(
            "fill",
            tr("While I was down: {title}", title=fills[0].title),
            blocks,
            buttons,
            {**data, **fills[0].data},
            about=fills[0].about,
        )
    title = tr("While I was down: {count} fills", count=len(fills)) if fills else tr("While I was down: no fills")
    return Card("notice", title, blocks, buttons, data, about=())
