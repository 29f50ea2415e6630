"""What a webhook is told. Other programs read it, so it is the same whatever language the owner speaks."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from uuid import NAMESPACE_OID, UUID, uuid4, uuid5

from core.criteria.wording import criterion_text
from core.instruments import Instrument
from core.language import Language, speaking
from core.money import plain
from core.options import as_quoted
from core.orders import Order
from core.people import Book
from core.research import Report, Verdict
from core.tripwires import Finding
from core.wording import verb_of


@dataclass(frozen=True)
class Event:
    type: str
    at: datetime
    data: Mapping[str, object]
    uuid: UUID = field(default_factory=uuid4)

    @property
    def id(self) -> str:
        return f"msg_{self.uuid.hex}"

    @property
    def body(self) -> str:
        whole = {"id": self.id, "type": self.type, "timestamp": self.at, "data": self.data}
        return json.dumps(whole, separators=(",", ":"), default=_as_text)


def fill_event(book: Book, order: Order, filled_before: Decimal, outside: bool) -> Event:
    fill = order.fill
    assert fill is not None
    data = {
        "book": {"name": book.name, "broker": book.broker, "live": book.live},
        "order": order.client_id,
        **_about(order.instrument),
        "side": verb_of(order),
        "role": order.role,
        "status": order.status,
        "order_quantity": order.quantity,
        "quantity": fill.quantity,
        "new_quantity": fill.quantity - filled_before,
        "price": as_quoted(order.instrument, fill.price),
        "commission": fill.commission,
        "realised": fill.realised,
        "outside": outside,
    }
    # A restored backup finds the same fill again, and must not give it a second id.
    return Event("fill", fill.at, data, uuid5(NAMESPACE_OID, f"{book.broker} {order.client_id} {plain(fill.quantity)}"))


def verdict_event(report_id: int, report: Report, verdict: Verdict, now: datetime) -> Event:
    idea = report.idea
    data = {
        "report": report_id,
        "research": report.roster,
        **_about(report.sheet.instrument),
        "rating": verdict.rating,
        "confidence": verdict.confidence,
        "scenarios": {each.name.lower(): each.probability for each in verdict.scenarios},
        "idea": idea and {"entry": idea.entry, "stop": idea.stop, "target": idea.target, "size": idea.size},
        "price": report.sheet.price,
        "as_of": report.sheet.fetched_at,
        "model": report.model,
        "cost": report.cost,
    }
    return Event("verdict", now, data)


def alert_event(alert_id: int, thesis_id: int | None, finding: Finding, now: datetime) -> Event:
    criterion, cited = finding.criterion, finding.headline
    with speaking(Language.ENGLISH):
        worded = criterion_text(criterion) if criterion.rule else criterion.words
    data = {
        "alert": alert_id,
        "thesis": thesis_id,
        **_about(finding.instrument),
        "purpose": finding.purpose,
        "criterion": worded,
        "levels": finding.levels,
        "headline": cited and {"title": cited.title, "url": cited.url, "published_at": cited.published_at},
        "confidence": finding.confidence,
    }
    return Event("alert", now, data)


def _about(instrument: Instrument) -> dict[str, object]:
    return {"symbol": instrument.symbol, "asset": instrument.kind, "currency": instrument.currency}


def _as_text(value: Decimal | datetime) -> str:
    return plain(value) if isinstance(value, Decimal) else f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
