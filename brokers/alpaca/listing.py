"""Puts Alpaca's orders back into the groups that they were sent as, however often each has been replaced."""

from collections.abc import Awaitable, Callable, Iterable

from brokers.alpaca.fields import Json
from brokers.alpaca.option_orders import is_multi_leg
from core.errors import Unavailable
from core.language import tr


class Listing:
    """What has been read so far. A leg does not name its parent, so it is known only through the parent's `legs`."""

    def __init__(self, fetch: Callable[[str], Awaitable[Json | None]]) -> None:
        self._fetch = fetch
        self._orders: dict[str, Json] = {}
        self._parents: dict[str, str] = {}

    def add(self, orders: Iterable[Json]) -> None:
        """A spread that comes without its legs says nothing of what it trades, so it is read again when needed."""
        for order in orders:
            if is_multi_leg(order) and not order.get("legs"):
                continue
            self._orders[order["id"]] = order
            for leg in order.get("legs") or ():
                self._orders[leg["id"]], self._parents[leg["id"]] = leg, order["id"]

    def origin(self, order_id: str) -> str | None:
        """The id of the first order of its group, or None if that has not been read."""
        while order := self._orders.get(order_id):
            earlier = self._parents.get(order_id) or order.get("replaces")
            if not earlier:
                return order_id
            order_id = earlier
        return None

    async def trace(self, order_id: str) -> str:
        """As `origin`, reading the earlier versions that it needs."""
        while True:
            order = await self._get(order_id)
            earlier = self._parents.get(order_id) or order.get("replaces")
            if not earlier:
                return order_id
            order_id = earlier

    async def members(self, origin: str) -> list[tuple[Json, Json]]:
        """Each as it was first placed and as it now stands."""
        versions = await self._versions(origin)
        if is_multi_leg(versions[0]):
            return [(versions[0], versions[-1])]
        legs = {leg["id"]: leg for version in versions for leg in version.get("legs") or () if not leg.get("replaces")}
        ordered = sorted(legs.values(), key=lambda leg: leg["type"] == "limit")
        return [(versions[0], versions[-1]), *[(leg, (await self._versions(leg["id"]))[-1]) for leg in ordered]]

    async def _versions(self, order_id: str) -> list[Json]:
        versions = [await self._get(order_id)]
        while versions[-1]["status"] == "replaced":
            versions.append(await self._get(versions[-1]["replaced_by"]))
        return versions

    async def _get(self, order_id: str) -> Json:
        if order_id not in self._orders:
            self.add(filter(None, [await self._fetch(order_id)]))
        if order_id not in self._orders:
            raise Unavailable(tr("Alpaca does not show the whole of an order yet. Try again in a moment."))
        return self._orders[order_id]
