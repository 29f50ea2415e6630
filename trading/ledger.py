"""What the desk's own records say of a position, without asking the broker."""

from core.money import ZERO
from core.protection import Protection
from storage import orders, stakes
from storage.db import Sql


async def protection_by_ledger(sql: Sql, book_id: int, symbol: str) -> Protection:
    """As of the broker's last report."""
    stake = await stakes.get(sql, book_id, symbol)
    tracked = [each for each in await orders.still_open(sql, book_id) if each.order.symbol == symbol]
    placed_here = {each.order.group_id for each in tracked if each.proposal_id}
    return Protection(
        symbol, stake.quantity if stake else ZERO, stake, tuple(each.order for each in tracked), placed_here
    )
