"""Halting entries, and allowing them again."""

import asyncio

from bot.cards import Button, Card, Text
from bot.commands.declare import Call, Subject
from core.errors import DiskFull, Unavailable
from core.language import tr
from storage import people
from trading import halts
from trading.execution import Executor

commands = Subject("Trading")


@commands.command("halt", urgent=True)
async def halt(call: Call) -> Card:
    """Stop all new entries; stops stay in place."""
    try:
        withdrawn = await halts.halt(call.desk.db, call.desk.clock, call.person_id)
    except DiskFull:
        if not call.desk.serving:
            raise
        call.desk.disk.owe_halt(call.person_id)
        text = tr(
            "The disk is full, so no order can be sent, and the halt cannot be saved. It takes hold as soon as there "
            "is room, unless the desk is restarted first. Entries already at the broker can still fill."
        )
        return Card("error", tr("Trading is not halted yet"), [Text(text)], data={"halted": False})
    lines = [tr("No entry can be sent until /resume, even after a restart. Your stops stay, and you can still sell.")]
    books, executors = await people.books_of(call.desk.db.reader, call.person_id), call.desk.books.executors
    # All at once, so that a broker which does not answer holds up no other book.
    outcomes = await asyncio.gather(*(_cancel_entries(executors[each.id]) for each in books if each.id in executors))
    if (cancelled := sum(count for count, _ in outcomes)) or withdrawn:
        lines.append(
            tr(
                "Unfilled entries cancelled: {cancelled}. Entry cards withdrawn: {withdrawn}.",
                cancelled=cancelled,
                withdrawn=withdrawn,
            )
        )
    lines += dict.fromkeys(warning for _, warning in outcomes if warning)
    lines.append(tr("Nothing was sold. Do you want to sell anything?"))
    buttons = [[Button(tr("Sell…"), "/close"), Button(tr("Positions"), "/positions"), Button(tr("Resume"), "/resume")]]
    return Card("notice", tr("Trading is halted"), [Text(line) for line in lines], buttons, {"halted": True})


@commands.command("resume")
async def resume(call: Call) -> Card:
    """Allow entries again after a halt."""
    was_halted = await halts.resume(call.desk.db, call.desk.clock, call.person_id)
    text = tr("Entries are allowed again. What the halt cancelled stays cancelled.") if was_halted else ""
    return Card(
        "notice",
        tr("Trading is resumed") if was_halted else tr("Trading was not halted"),
        [Text(text)],
        data={"halted": False},
    )


async def _cancel_entries(executor: Executor) -> tuple[int, str | None]:
    """How many it cancelled, or else a warning. Reconciliation goes on cancelling for as long as the halt lasts."""
    try:
        return await executor.cancel_entries(), None
    except Unavailable:
        return 0, tr("⚠️ The broker did not answer, so unfilled entries may still be open. I keep trying; see /orders.")
    except DiskFull:
        return 0, tr("⚠️ The disk is full, so unfilled entries may still be open. I keep trying; see /orders.")
