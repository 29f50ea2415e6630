"""The one account that a book is bound to."""

from collections.abc import Awaitable, Callable

from brokers.robinhood.client import RobinhoodClient
from brokers.robinhood.wire import AccountRow
from core.errors import Unavailable
from core.language import tr


async def main_account(client: RobinhoodClient, number: str | None = None) -> AccountRow:
    """The one with that number, or else the first that can trade."""
    rows = [
        each for each in await client.read("trading/accounts/", AccountRow) if number in (None, each.account_number)
    ]
    if not rows:
        raise Unavailable(tr("Robinhood shows no crypto account for these keys. Check the account in Robinhood's app."))
    return min(rows, key=lambda each: (not each.can_trade, each.account_number))


class BoundAccount:
    def __init__(self, client: RobinhoodClient, admit: Callable[[str], Awaitable[None]]) -> None:
        """`admit` is given the account's number before anything else is asked, and raises for the wrong one."""
        self._client, self._admit = client, admit
        self.latest: AccountRow | None = None

    async def read(self) -> AccountRow:
        row = await main_account(self._client, self.latest.account_number if self.latest else None)
        if self.latest is None:
            await self._admit(row.account_number)
        self.latest = row
        return row

    async def query(self) -> dict[str, str]:
        """What names it in a request."""
        return {"account_number": (self.latest or await self.read()).account_number}
