"""Cards about what could be lost, and what the desk has been doing about it."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from bot.cards import Block, Button, Card, Fields, Item, Table, Text, in_rows, refresh
from bot.cards.account import MOST_BUTTONS, price_sources
from bot.cards.bursts import as_item
from core.clock import short_time
from core.guard import sector_cap, sector_exposures
from core.limits import SENTINEL_EVERY, Rules
from core.money import ZERO, dollars, percent, signed_dollars, to_cents, units
from core.options import quoted
from core.risk import position_risks
from core.snapshot import Snapshot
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
            f"{each.symbol}: {'no fresh price' if each.loss is None else dollars(each.loss)}"
            f" to {', '.join(quoted(snapshot.positions[each.symbol].instrument, e) for e in each.stops)}"
            f" · P&L then {signed_dollars(each.result)}"
            for each in stopped
        ]
        blocks.append(Item("From today's price to each stop", lines))
    if unknown:
        blocks.append(Text(f"⚠️ The total leaves out {', '.join(unknown)}."))
    if bare:
        lines = [
            f"{units(each.unprotected)} {each.symbol}: "
            + ("short, so the loss has no limit" if each.is_unbounded else dollars(each.unprotected_value))
            for each in bare
        ]
        blocks.append(Item(f"⚠️ With no stop, and not in the total: {share(exposed)}", lines))
    if watched := [each.symbol for each in stopped if any(e.stop for e in snapshot.protection(each.symbol).watched)]:
        blocks.append(Text(f"Stops that work only while the desk is running: {', '.join(watched)}."))
    if sectors := sector_shares(snapshot):
        blocks.append(
            Table(
                [
                    ("Sector", "Now", "Limit"),
                    *((name[:_NARROW_NAME], percent(now), percent(cap)) for name, now, cap in sectors),
                ]
            )
        )
    if stopped:
        blocks.append(Text(f"A gap can jump a stop, and the loss is then larger. {price_sources(snapshot)}", "quiet"))
    fixes = [Button(f"Fix {each.symbol}", f"/fix ${each.symbol}") for each in bare if each.symbol in snapshot.stakes]
    known = len(unknown) < len(stopped)
    title = "No position has a stop" if bare else "No position is at risk"
    if stopped:
        title = (
            f"If every stop is hit: you lose {'at least ' * bool(unknown)}{share(total)}"
            if known
            else "The loss at your stops is unknown"
        )
    return Card(
        "risk",
        title,
        blocks,
        [
            *in_rows(fixes[:MOST_BUTTONS], 3),
            [refresh("/risk"), Button("Positions", "/positions"), Button("Rules", "/rules")],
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
        "Stop ladder": ("ladder", rules.ladder),
        "Automatic stops": ("autostop", rules.auto_stop),
        "SGOV sweep": ("sweep", rules.sweep),
    }
    rows = (
        [("Last pass", f"{short_time(last.at)}, {last.positions} position{'s' * (last.positions != 1)}")]
        if last
        else []
    )
    rows.append(("Next pass", short_time(next_at) if next_at else "in a moment"))
    rows += [(name, "on" if is_on else "off") for name, (_, is_on) in switches.items()]
    findings = last.findings if last else ()
    title = (
        "The sentinel has not looked yet"
        if last is None
        else f"Sentinel: {len(findings)} to note"
        if findings
        else "Sentinel: all is in order"
    )
    toggles = [
        Button(f"{name} {'off' if is_on else 'on'}", f"/rules {word} {'off' if is_on else 'on'}")
        for name, (word, is_on) in switches.items()
    ]
    return Card(
        "sentinel",
        "The sentinel cannot look just now" if trouble else title,
        [Text(f"⚠️ {trouble}" if trouble else ""), Text("\n".join(f"• {each}" for each in findings)), Fields(rows)],
        [[Button("Run now", "/sentinel now", in_place=True), Button("Risk", "/risk")], *in_rows(toggles, 2)],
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
    blocks: list[Block] = [Text(f"I was down from {short_time(began)} to {short_time(ended)}.")]
    blocks += map(as_item, events)
    if expired:
        blocks.append(Item("Cards that expired, with nothing sent", expired))
    if unreached:
        blocks.append(Text(f"⚠️ I cannot yet tell what happened in the {' or the '.join(unreached)}; I keep trying."))
    elif not events:
        blocks.append(Text("Nothing filled."))
    missed = (
        [f"The sentinel missed about {(ended - began) // SENTINEL_EVERY} of its passes."]
        if positions and ended - began >= SENTINEL_EVERY
        else []
    )
    if unwatched:
        missed.append(f"Nobody watched the desk's own exits on {', '.join(unwatched)}.")
    blocks.append(Text(" ".join([*missed, "No entry was sent after its approval had lapsed."]), "quiet"))
    buttons = [[Button("Positions", "/positions"), Button("Orders", "/orders")]]
    fixes = [button for event in events for row in event.buttons for button in row if button.label == "Fix"]
    buttons += [[Button("Unprotected", "/risk")]] * bool(fixes)
    fills = [event for event in events if event.kind == "fill"]
    data = {"began": began, "ended": ended, "fills": [each.data for each in fills], "expired": list(expired)}
    if len(fills) == 1:
        return Card(
            "fill",
            f"While I was down: {fills[0].title}",
            blocks,
            buttons,
            {**data, **fills[0].data},
            about=fills[0].about,
        )
    return Card("notice", f"While I was down: {len(fills) or 'no'} fills", blocks, buttons, data, about=())
