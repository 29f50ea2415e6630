"""Reads Bybit's three lists of orders, as far as is needed to account for a group.

The lists are the open orders, the last 500 that ended, and a history that comes late and a week at a time. They are
read in that order, which is the way that an order moves, so that none is missed on its way.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from datetime import datetime, timedelta

from brokers.perps import rows, wire
from brokers.perps.client import Json
from brokers.perps.groups import LONGEST_UNLISTED, Group
from core.orders import Order, Role

Read = Callable[[str, Json], Awaitable[Json]]
# What the desk's ledger holds of a group.
Ledger = Callable[[str], Awaitable[Sequence[Order]]]

PAGE = 50
_RECENT, _HISTORY = "/v5/order/realtime", "/v5/order/history"
_WEEK = timedelta(days=7)
# Bybit's clock is not ours.
_SLACK = timedelta(minutes=5)


async def pages(read: Read, path: str, query: Json) -> AsyncIterator[list[Json]]:
    cursor: Json = {}
    while True:
        page = await read(path, {**wire.LINEAR, **query, "limit": PAGE, **cursor})
        yield page["list"]
        # The last page can have a cursor too.
        if len(page["list"]) < PAGE or not page.get("nextPageCursor"):
            return
        cursor = {"cursor": page["nextPageCursor"]}


class Listing:
    """What has been read so far, by group. It serves one question, and is then thrown away."""

    def __init__(self, read: Read, ledger: Ledger, now: datetime) -> None:
        self._read, self._ledger, self._now = read, ledger, now
        self._groups: dict[str, Group] = {}
        self._done: list[tuple[str, Json]] = []

    @property
    def groups(self) -> list[Group]:
        return [each for each in self._groups.values() if each.shown]

    async def read_open(self) -> None:
        await self._take(_RECENT, wire.EVERY_SYMBOL)

    async def read_ended(self, since: datetime) -> None:
        await self._take(_RECENT, {**wire.EVERY_SYMBOL, "openOnly": 1}, since)
        for week in self._weeks(since):
            await self._take(_HISTORY, {**wire.EVERY_SYMBOL, **week})

    async def complete(self, group_id: str) -> Group:
        group = await self._group(group_id)
        placed = min((each.placed_at for each in group.known.values()), default=None)
        if group.lacks_head:
            unnamed = group_id.endswith(rows.UNNAMED)
            name = {"orderId": group_id.removesuffix(rows.UNNAMED)} if unnamed else {"orderLinkId": group_id}
            await self._seek(name, placed, lambda: group.head is None)
        if group.may_lack_a_tied_stop and not group.is_in_doubt and (tied := rows.tied_id(group_id)):
            await self._seek({"orderLinkId": tied}, placed, lambda: group.may_lack_a_tied_stop)
        if group.lacks_exits:
            symbol, since = _origin(group)
            await self._take(_RECENT, {"symbol": symbol})
            lists = [(_RECENT, {"openOnly": 1}), *((_HISTORY, week) for week in self._weeks(since - _SLACK))]
            for path, query in lists:
                if group.lacks_exits:
                    await self._take(path, {"symbol": symbol, **query}, since - _SLACK)
        return group

    async def _seek(self, name: Json, placed: datetime | None, is_lacking: Callable[[], bool]) -> None:
        # Without dates, the history is that of the last week.
        weeks = self._weeks(placed - _SLACK) if placed and self._now - placed > _WEEK - _SLACK else [{}]
        for path, query in ((_RECENT, {}), *((_HISTORY, week) for week in weeks)):
            if is_lacking():
                await self._take(path, {**wire.EVERY_SYMBOL, **name, **query})

    def _weeks(self, since: datetime) -> Iterator[Json]:
        end = self._now + _SLACK
        while end > since:
            yield {"startTime": wire.milliseconds(max(since, end - _WEEK)), "endTime": wire.milliseconds(end)}
            end -= _WEEK

    async def _take(self, path: str, query: Json, since: datetime | None = None) -> None:
        """Each list has the newest first."""
        if (path, query) in self._done:
            return
        async for page in pages(self._read, path, query):
            wanted = [each for each in page if since is None or wire.time_of(each, "createdTime") >= since]
            for row in filter(wire.is_ours, wanted):
                await self._add(row)
            if len(wanted) < len(page):
                return
        self._done.append((path, query))

    async def _add(self, row: Json) -> None:
        group_id = client_id = rows.own_id(row)
        role, parent = rows.exit_role(row), rows.attached_to(row)
        if tied := rows.tied_to(row):
            group_id, client_id = tied, rows.leg_id(tied, Role.STOP)
        elif role and parent and _came_with(await self._group(parent), row):
            group_id, client_id = parent, rows.leg_id(parent, role)
        elif role:
            group_id = rows.pair_id(row)
        parts = (await self._group(group_id)).shown.setdefault(client_id, {})
        seen = parts.get(row["orderId"])
        if seen is None or _progress(row) >= _progress(seen):
            parts[row["orderId"]] = row

    async def _group(self, group_id: str) -> Group:
        if group_id not in self._groups:
            self._groups[group_id] = Group(group_id, {each.client_id: each for each in await self._ledger(group_id)})
        return self._groups[group_id]


def _came_with(group: Group, row: Json) -> bool:
    """An exit that the person adds to the position later can name the entry as well."""
    entry = group.accepted.get(group.id)
    if entry is None or entry.is_open:
        return True
    return entry.fill is not None and wire.time_of(row, "createdTime") - entry.fill.at <= LONGEST_UNLISTED


def _progress(row: Json) -> tuple[bool, int]:
    return rows.has_ended(row), int(row["updatedTime"])


def _origin(group: Group) -> tuple[str, datetime]:
    """Its symbol, and when it was placed."""
    if group.id.endswith(rows.PAIR):
        symbol, created, _ = group.id.split(".")
        return symbol, wire.time_of({"createdTime": created}, "createdTime")
    if group.head:
        return group.head["symbol"], wire.time_of(group.head, "createdTime")
    entry = group.known[group.id]
    return wire.symbol_of(entry.instrument), entry.placed_at
