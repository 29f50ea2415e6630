"""The soak's promises, judged from what the brokers took and what the people saw on their apps."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from core.money import level, plain, units
from core.orders import Order
from core.plans import ProposalStatus
from storage import audit, notices, proposals
from storage.codec import load
from storage.db import moment

# What is said when each goes down, and when it is back.
_OUTAGES = {
    "model": ("The model is not answering", "The model is back"),
    "prices": ("I cannot get prices", "Prices are back"),
    "broker": ("I cannot reach the broker", "The broker is back"),
    "Telegram": ("I cannot reach Telegram", "Telegram is back"),
    "Discord": ("I cannot reach Discord", "Discord is back"),
    "disk": (r"The disk is full\s+Until", "There is room on the disk again"),
}
_STEPS_TO_NOTICE = 3
_NOTHING_SENT = re.compile(r"(?i)nothing (was|is) sent|no order (was|has been) sent")
_UNSENT = r"(This card has not been approved|.*No order has been sent yet)"
_MOST_GROWTH_BYTES, _MOST_NEW_ENTRIES, _MOST_NEW_TASKS = 128 * 1024, 40, 5
# While nobody does anything: the most rows that a table may gain in a day, for each person. Any other gains none.
_ROWS_A_DAY = {
    **dict.fromkeys(("orders", "paper_orders", "proposals", "firings", "settlements", "equity_marks"), 2),
    **dict.fromkeys(("autopilot_runs", "threads", "messages", "spending", "button_commands"), 3),
    **dict.fromkeys(("audit", "audit_payloads", "notices", "cards", "documents"), 8),
}
# These have a row for each symbol, book or person.
_NOT_BY_TIME = ("market_cache", "stakes", "paper_holdings", "catch_ups")
_PRUNED = {"seen_events": ("seen_at", "1", 7), "cards": ("created_at", "proposal_id IS NULL", 30)}


@dataclass(frozen=True)
class Result:
    name: str
    measured: str
    faults: list


async def of(run):
    measures = {
        "orders": _orders,
        "notices": _notices,
        "jobs": _jobs,
        "outages": _outages,
        "memory": _memory,
        "caches": _caches,
        "database": _database,
    }
    return [Result(name, *await measure(run)) for name, measure in measures.items()]


async def rows_by_table(sql):
    names = await sql.all("SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'")
    ours = [name for (name,) in names if name != "ballast" and not name.startswith("sqlite_")]
    return Counter({name: await sql.value(f"SELECT count(*) FROM {name}") for name in ours})


async def left_undone(run):
    """What the jobs have yet to do."""
    sql, report = run.db.reader, run.desk.health.report
    undone = [
        f"{name}: {each.problem}" for name, each in report.jobs.items() if each.problem and name != "housekeeping"
    ]
    undone += [f"{job.name} has never run" for job in run.desk.jobs.all if job.name not in report.jobs]
    undone += [f"notice {each.key} is waiting" for each in await notices.unsent_after(sql, 0)]
    for what, query, *values in (
        ("schedule", "SELECT kind FROM schedules WHERE next_at <= ?", run.clock.now()),
        ("proposal", "SELECT id FROM proposals WHERE status IN ('approved', 'executing')"),
        ("card", "SELECT id FROM proposals WHERE status = 'pending' AND expires_at < ?", run.clock.now()),
        ("order", "SELECT client_id FROM orders WHERE status = 'recorded'"),
        ("autopilot run", "SELECT id FROM autopilot_runs WHERE outcome IS NULL"),
    ):
        undone += [f"{what} {row[0]} is overdue" for row in await sql.all(query, *values)]
    return undone


@dataclass(frozen=True)
class _Taken:
    """An order in a broker's own record."""

    client_id: str
    symbol: str
    quantity: Decimal
    is_entry: bool
    is_open: bool
    filled: Decimal
    price: Decimal | None


async def _taken(run, trader):
    if trader is run.owner:
        return [_at_alpaca(each) for each in run.venue.orders if not each.replaces]
    rows = await run.db.reader.all("SELECT order_json FROM paper_orders WHERE book_id = ?", trader.book_id)
    return [
        _Taken(o.client_id, o.symbol, o.quantity, o.is_entry, o.is_open, o.filled, o.fill and o.fill.price)
        for o in (load(Order, row[0]) for row in rows)
    ]


def _at_alpaca(order):
    latest = order
    while latest.status == "replaced":
        latest = latest.replaced_by
    price = round(latest.filled_value / latest.filled_qty, 9) if latest.filled_qty else None
    entry = order.side == "buy"
    return _Taken(order.client_order_id, order.symbol, order.qty, entry, not latest.is_final, latest.filled_qty, price)


async def _orders(run):
    sql, count = run.db.reader, 0
    faults = [f"sent before it was recorded: {each}" for each in run.line.unrecorded]
    for trader in run.traders:
        taken = await _taken(run, trader)
        count += len(taken)
        entries = Counter((each.symbol, plain(each.quantity)) for each in taken if each.is_entry)
        faults += [f"{each} was bought more often than approved" for each in entries - trader.entries]
        for each in taken:
            row = await sql.one("SELECT order_json FROM orders WHERE client_id = ?", each.client_id)
            known = row and load(Order, row[0])
            if not known or (known.is_open, known.filled) != (each.is_open, each.filled):
                faults.append(f"the desk has {known} for {each}")
        for tap in trader.taps:
            faults += await _faults_of_tap(run, trader, tap)
    faults += filter(None, [(await audit.verify(sql)).fault])
    taps = sum(len(each.taps) for each in run.traders)
    return f"{taps:,} cards approved, {count:,} orders at the brokers", faults + ["nothing was traded"] * (not count)


async def _faults_of_tap(run, trader, tap):
    proposal = await proposals.get(run.db.reader, trader.id, tap.proposal_id)
    title, status, sent = proposal.plan.title, proposal.status, await run.orders_at_the_broker(trader, proposal.id)
    given_up = await run.db.reader.one(
        "SELECT 1 FROM orders WHERE proposal_id = ? AND status IN ('refused', 'unsent')", proposal.id
    )
    never_approved = status in (ProposalStatus.PENDING, ProposalStatus.EXPIRED)
    wrong = {
        "is done, and the broker has no order": status is ProposalStatus.DONE and not (sent or given_up),
        "was tapped and dropped, without a word": never_approved and not _NOTHING_SENT.search(tap.heard),
        "was sent without its approval": never_approved and sent,
        "was sent, and said not to be": tap.orders_then and re.search(rf"{re.escape(title)}\s+{_UNSENT}", tap.heard),
    }
    return [f"{title} (card {proposal.id}) {what}" for what, is_so in wrong.items() if is_so]


async def _notices(run):
    sql, faults, totals = run.db.reader, [], Counter()
    for trader in run.traders:
        seen, owed = "\n".join(trader.texts()), Counter()
        for each in (each for each in await _taken(run, trader) if each.filled):
            fill = re.escape(f"{units(each.filled)} {each.symbol} at {level(each.price)}")
            owed["fills", rf"(?i)(bought|sold) {fill}"] += 1
        for (symbol,) in await sql.all("SELECT symbol FROM firings WHERE person_id = ?", trader.id):
            owed["alerts", rf"{symbol}: (Price|a kill criterion)"] += 1
        for _ in await sql.all("SELECT 1 FROM notices WHERE person_id = ? AND key LIKE 'brief:%'", trader.id):
            owed["briefs", "Brief: |Nothing needs you|could not make your brief"] += 1
        for (kind, pattern), times in owed.items():
            totals[kind] += times
            if (found := len(re.findall(pattern, seen))) < times:
                faults.append(f"person {trader.id} saw {found} of {times}: {pattern}")
        faults += [f"person {trader.id} got no answer to {each}" for each in trader.unanswered]
    return ", ".join(f"{count:,} {kind}" for kind, count in totals.items()), faults


async def _jobs(run):
    refused = run.bot_api.violations + run.mind.violations + [repr(each) for each in run.discord.errors]
    return f"{len(run.desk.jobs.all)} jobs over {len(run.weather.moments):,} steps", run.stuck + refused


async def _outages(run):
    """As the owner saw them. A short one may pass unnoticed, and word of one that is over is not sent."""
    seen, faults, told = "\n".join(run.owner.texts()), [], 0
    for service, (down, back) in _OUTAGES.items():
        spells = [each for each in run.weather.spells if each.service == service]
        plain_ones = [each for each in spells if each.met >= _STEPS_TO_NOTICE]
        reachable = [each for each in plain_ones if not _both_apps_fail_in(run, each)]
        downs, backs = (len(re.findall(each, seen)) for each in (down, back))
        told += backs
        # Whoever writes while the disk is full hears of it in the answer.
        least = 0 if service == "disk" else len(reachable)
        if not (least <= downs <= backs and len(reachable) <= backs <= len(spells)):
            faults.append(f"{service}: {len(spells)} outages, {len(reachable)} plain, told {downs} down, {backs} back")
    return f"{len(run.weather.spells)} outages, {told} told", faults


def _both_apps_fail_in(run, spell):
    return any({"Telegram", "Discord"} <= run.weather.at(step).keys() for step in spell.steps)


async def _memory(run):
    first, *later = run.memory
    most, tasks = max((each.sizes for each in later), key=Counter.total), max(each.tasks for each in later)
    faults = [f"{tasks} tasks, from {first.tasks} at half time"] * (tasks - first.tasks > _MOST_NEW_TASKS)
    if most.total() - first.sizes.total() > _MOST_GROWTH_BYTES:
        faults.append(f"bytes gained since half time: {dict((most - first.sizes).most_common(4))}")
    return ", then ".join(f"{each.sizes.total() // 1024:,}" for each in run.memory) + " KiB", faults


async def _caches(run):
    first, *later = (each.entries for each in run.memory)
    grown = Counter({name: max(each[name] for each in later) - first[name] for name in first})
    faults = [f"{name} gained {count}" for name, count in grown.items() if count > _MOST_NEW_ENTRIES]
    name, count = grown.most_common(1)[0]
    return f"{len(first)} containers; most growth: {name}, by {count}", faults


async def _database(run):
    sql, now = run.db.reader, run.clock.now()
    days = max(1, (now - run.weather.moments[run.weather.quiet_from]) / timedelta(days=1))
    gained = run.rows[2] - run.rows[1]
    faults = [
        f"{table} gained {rows} rows with nobody there"
        for table, rows in gained.items()
        if table not in _NOT_BY_TIME and rows > _ROWS_A_DAY.get(table, 0) * days * len(run.traders)
    ]
    for table, (column, which, kept_days) in _PRUNED.items():
        oldest = moment(await sql.value(f"SELECT min({column}) FROM {table} WHERE {which}")) or now
        # Housekeeping is daily, and may have met a full disk.
        faults += [f"{table} has a row from {oldest:%d %b}"] * (now - oldest > timedelta(days=kept_days + 3))
    pages = await sql.value("PRAGMA page_count") - await sql.value("PRAGMA freelist_count")
    size, rate = pages * await sql.value("PRAGMA page_size") / 2**20, gained.total() / days / len(run.traders)
    return f"{size:.1f} MiB; left alone, {rate:.1f} rows a day for each person", faults
