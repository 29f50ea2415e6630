"""One order's state, and its JSON."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from zlib import crc32

from tests.standins.alpaca.wire import OCC, ZERO, is_coin, spelled, stamp, text, uuid

FINAL = frozenset({"filled", "canceled", "expired", "rejected", "replaced"})
_ENDINGS = {
    "filled": "filled_at",
    "canceled": "canceled_at",
    "expired": "expired_at",
    "rejected": "failed_at",
    "replaced": "replaced_at",
}


@dataclass(eq=False)
class Order:
    """`symbol` is the desk's spelling, or an option's OCC symbol. A spread has no symbol or side, only legs."""

    symbol: str
    side: str
    type: str
    time_in_force: str
    qty: Decimal
    notional: Decimal | None = None
    limit_price: Decimal | None = None
    stop_price: Decimal | None = None
    trail_price: Decimal | None = None
    trail_percent: Decimal | None = None
    hwm: Decimal | None = None
    order_class: str = "simple"
    position_intent: str | None = None
    extended_hours: bool = False
    # On the leg of a spread.
    ratio: Decimal | None = None
    id: str = ""
    client_order_id: str | None = None
    status: str = "pending_new"
    filled_qty: Decimal = ZERO
    filled_value: Decimal = ZERO
    triggered: bool = False
    created_at: datetime | None = None
    submitted_at: str = ""
    updated_at: datetime | None = None
    ends_at: datetime | None = None
    hidden_for: timedelta = timedelta(0)
    # When a pending cancel or replacement takes effect.
    settles_at: datetime | None = None
    parent: "Order | None" = field(default=None, repr=False)
    legs: list["Order"] = field(default_factory=list, repr=False)
    replaces: "Order | None" = field(default=None, repr=False)
    replaced_by: "Order | None" = field(default=None, repr=False)

    @property
    def is_final(self):
        return self.status in FINAL

    @property
    def unfilled(self):
        return self.qty - self.filled_qty

    @property
    def sign(self):
        return 1 if self.side == "buy" else -1

    @property
    def opens(self):
        return any(each.position_intent.endswith("open") for each in (self.legs if self.is_spread else [self]))

    @property
    def is_spread(self):
        return self.order_class == "mleg" and self.parent is None

    @property
    def is_exit_of_a_group(self):
        return self.order_class != "mleg" and (self.parent is not None or self.order_class == "oco")

    @property
    def is_waiting(self):
        """A leg whose entry has not filled completely, or a replacement that has not taken over."""
        if self.replaces and self.replaces.status == "pending_replace":
            return True
        return self.parent is not None and self.order_class in ("bracket", "oto") and self.parent.status != "filled"

    def group(self):
        """The members that are not final, this one included."""
        root = self.parent or self
        return [each for each in (root, *root.legs) if not each.is_final]

    def json(self, legs=()):
        body = {
            "id": self.id,
            "client_order_id": self.client_order_id,
            "created_at": self.submitted_at,
            "submitted_at": self.submitted_at,
            "updated_at": (updated := max(self.submitted_at, stamp(self.updated_at))),
            **{name: updated if self.status == status else None for status, name in _ENDINGS.items()},
            "replaces": self.replaces and self.replaces.id,
            "replaced_by": self.replaced_by.id if self.status == "replaced" else None,
            **identity(self.symbol),
            "symbol": spelled(self.symbol),
            "notional": text(self.notional),
            "qty": None if self.notional else text(self.qty),
            "filled_qty": text(self.filled_qty),
            "filled_avg_price": text(round(self.filled_value / self.filled_qty, 9)) if self.filled_qty else None,
            "order_class": "" if self.order_class == "simple" else self.order_class,
            "order_type": self.type,
            "type": self.type,
            "side": self.side,
            "position_intent": self.position_intent,
            "time_in_force": self.time_in_force,
            "limit_price": text(self.limit_price),
            "stop_price": text(self.stop_price),
            "trail_price": text(self.trail_price),
            "trail_percent": text(self.trail_percent),
            "hwm": text(self.hwm),
            "status": self.status,
            "extended_hours": self.extended_hours,
        }
        if self.time_in_force == "gtc":
            body["expires_at"] = stamp(self.ends_at)
        if self.is_spread:
            del body["position_intent"]
            body |= {"asset_id": "", "asset_class": ""}
        elif self.ratio:
            body |= {"ratio_qty": text(self.ratio), "type": "", "order_type": ""}
        # The contract does not let a leg's own `legs` be null.
        if self.parent is None:
            body["legs"] = [leg.json() for leg in legs] or None
        return body


def identity(symbol):
    kind = "crypto" if is_coin(symbol) else "us_option" if OCC.fullmatch(symbol) else "us_equity"
    return {"asset_id": uuid(crc32(symbol.encode()), 2), "asset_class": kind}
