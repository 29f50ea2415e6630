"""Alpaca's portfolio history, with the money that came and went told apart from what was earned."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from brokers.alpaca.fields import Json
from core.clock import NEW_YORK
from core.errors import Unavailable
from core.language import tr, tr_later
from core.money import ZERO
from core.performance import History, Mark

_SOURCE = tr_later("Alpaca's portfolio history")
_PATH = "/v2/account/portfolio/history"
# Deposits, withdrawals, journals and transfers. Dividends, interest and fees are the book's own doing.
_TRANSFERS = frozenset({"CSD", "CSW", "JNL", "JNLC", "JNLS", "ACATC", "ACATS", "FOPT", "OCT"})
_FEES = frozenset({"FEE", "CFEE", "DIVFEE", "PTC"})
# Alpaca gives no intraday history beyond 30 days.
_INTRADAY_REACH = timedelta(days=28)


async def history(
    read: Callable[[str, Mapping[str, Any]], Awaitable[Json]], first: date, latest: date, now: datetime
) -> History:
    """From the close on `first` up to the session on `latest`. Alpaca's own profit figures count deposits."""
    query = {"end": now.isoformat(), "cashflow_types": "ALL"}
    daily = await read(_PATH, query | {"start": _midnight(first).isoformat(), "timeframe": "1D"})
    marks: list[Mark] = []
    days, flow = [each for each in _windows(daily) if first <= each[0] < latest], ZERO
    for day, equity, moved, _ in days:
        # A null is a day unknown, whose transfers go to the next that is known.
        flow += moved
        if equity is not None:
            # An account shows zeros for the days before it was funded, of which the last is enough.
            is_start = not marks or not (equity or any(each.equity for each in marks))
            marks, flow = [Mark(day, equity)] if is_start else [*marks, Mark(day, equity, flow)], ZERO
    if not marks:
        return History((), _SOURCE)
    # A day has no point until its evening, and the equity of this moment already holds its deposits.
    after = _midnight(marks[-1].day + timedelta(days=1))
    if now - after > _INTRADAY_REACH:
        raise Unavailable(
            tr("Alpaca's portfolio history ends over four weeks ago, so I cannot tell deposits from gains.")
        )
    since = {"start": after.isoformat(), "timeframe": "1H", "intraday_reporting": "continuous"}
    recent = [each for each in _windows(await read(_PATH, query | since)) if each[0] > marks[-1].day]
    between = [each for each in days if marks[0].day < each[0] <= marks[-1].day]
    return History(
        tuple(marks),
        _SOURCE,
        latest_flow=sum((moved for _, _, moved, _ in recent), ZERO),
        fees=sum((charged for *_, charged in (*between, *recent)), ZERO),
    )


def _windows(reply: Json) -> Iterator[tuple[date, Decimal | None, Decimal, Decimal]]:
    """Each one's day, equity, transfers and fees. A daily one is stamped 20:00 in New York, the next day in UTC."""
    times, equities, flows = reply.get("timestamp") or (), reply.get("equity") or (), reply.get("cashflow") or {}
    if any(len(each) != len(times) for each in (equities, *flows.values())):
        raise Unavailable(tr("Alpaca's portfolio history does not add up. Try again in a minute."))

    def total(kinds: Collection[str], index: int) -> Decimal:
        return sum((Decimal(str(amounts[index] or 0)) for kind, amounts in flows.items() if kind in kinds), ZERO)

    for index, (stamp, equity) in enumerate(zip(times, equities, strict=True)):
        day = datetime.fromtimestamp(stamp, NEW_YORK).date()
        yield day, None if equity is None else Decimal(str(equity)), total(_TRANSFERS, index), -total(_FEES, index)


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), NEW_YORK)
