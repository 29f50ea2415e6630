"""Cards that need more than their own facts: a chart drawn, or a proposal looked up."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

from bot.cards import LIVE, Button, Card, Table, Text, in_rows
from bot.cards.autopilot import mandated_card, run_card
from bot.cards.briefs import brief_card
from bot.cards.bursts import burst_card
from bot.cards.notices import action_card, exits_card, fill_card, order_card
from bot.cards.proposals import blocked_card, closed_card, pending_card
from bot.cards.rules import draft_card
from bot.cards.safety import catch_up_card
from bot.charts.fonts import can_be_drawn, wording_a_chart
from bot.charts.gathering import Charts
from bot.charts.payoffs import payoff_of
from bot.charts.pictures import Picture
from bot.watching_presenter import WatchingPresenter
from core.autopilot import AUTOPILOT
from core.briefs import Brief
from core.broker import Position
from core.charts import DEFAULT_SPAN, ChartRequest, span_text
from core.cooling import ReadBack
from core.errors import Unavailable
from core.exits import Exit
from core.instruments import AssetKind, Instrument
from core.language import tr
from core.market import CorporateAction
from core.money import percent, signed_percent
from core.orders import Order
from core.people import Book, Notice
from core.plans import Proposal, ProposalStatus
from core.requests import Action
from core.tripwires import Firing
from storage import autopilot, firings, people, proposals
from storage.codec import revive
from storage.db import Database
from trading.watching.theses import Theses

log = logging.getLogger(__name__)

_SPANS = ("1d", "1m", "3m", "1y", "5y")


class Presenter:
    def __init__(self, db: Database, charts: Charts, kept: Theses, has_model: Callable[[], bool]) -> None:
        self._db, self._charts = db, charts
        self.watching = WatchingPresenter(db, charts, self.illustrated, kept, has_model)

    async def proposal(self, proposal: Proposal, why: str | None = None) -> Card:
        if proposal.status is ProposalStatus.BLOCKED:
            return blocked_card(proposal, why)
        if proposal.status is not ProposalStatus.PENDING:
            card = closed_card(proposal, proposal.status)
            if why and proposal.status is ProposalStatus.EXPIRED:
                return replace(card, blocks=[Text(why), *card.blocks])
            # The person never saw this card: what they need is why their own was not sent.
            return replace(card, title="", blocks=[Text(why)]) if why else card
        parent = await proposals.get(self._db.reader, proposal.person_id, proposal.parent_id or 0) if why else None
        book = await people.book(self._db.reader, proposal.book_id)
        card, plan = pending_card(proposal, book, why, parent.plan if parent else None), proposal.plan
        if plan.action is Action.CANCEL or plan.quote is None:
            return card
        if plan.instrument.kind is AssetKind.OPTION:
            return await self.illustrated(card, asyncio.to_thread(payoff_of, plan)) if plan.legs else card
        return await self.illustrated(card, self._charts.candles(book, plan.instrument, DEFAULT_SPAN, plan=plan))

    async def illustrated(self, card: Card, picture: Awaitable[Picture]) -> Card:
        """A card is never lost for want of its chart. The picture is awaited here, in a language that can be drawn."""
        try:
            with wording_a_chart():
                return replace(card, image=await self._charts.draw(await picture))
        except Exception as error:
            if not isinstance(error, Unavailable):
                log.exception("A chart could not be drawn")
            return replace(card, blocks=[*card.blocks, Text(tr("No chart is available just now."), "quiet")])

    async def chart(self, book: Book | None, request: ChartRequest) -> Card:
        """With no book, for a shared chat, it shows nothing of anyone's own."""
        symbols, span = [each.symbol for each in request.instruments], request.span
        command = " ".join(["/chart", *(f"${symbol}" for symbol in symbols)])
        rsi = " rsi" if request.rsi else ""
        spans = [
            Button(span_text(label), f"{command} {label}{rsi}", in_place=True)
            for label in _SPANS
            if label != span.label
        ]
        picture: Picture
        gather: Callable[[], Awaitable[Picture]]
        if not symbols:
            assert book is not None, "an allocation is never asked for in a shared chat"
            picture = await (gather := partial(self._charts.allocation, book))()
            table = Table([(name, percent(share)) for name, share in picture.shares])
            card = Card("chart", tr("Your book's allocation"), [table], [[Button(tr("Positions"), "/positions")]])
        elif len(symbols) > 1:
            picture = await (gather := partial(self._charts.comparison, request.instruments, span))()
            table = Table([(symbol, signed_percent(changes[-1])) for symbol, changes in picture.changes.items()])
            card = Card("chart", picture.subtitle, [table], [spans])
        else:
            (instrument,) = request.instruments
            picture = await (gather := partial(self._charts.candles, book, instrument, span, request.rsi))()
            note = "" if picture.timeframe is span.timeframe else tr("There are no intraday bars, so these are daily.")
            toggle = Button(
                tr("No RSI") if rsi else "RSI", f"{command} {span.label}{'' if rsi else ' rsi'}", in_place=True
            )
            card = Card("chart", f"{instrument.symbol} · {picture.subtitle}", [Text(note)], [[*spans, toggle]])
        if not can_be_drawn():
            # The card has taken its words from the first.
            with wording_a_chart():
                picture = await gather()
        return replace(card, image=await self._charts.draw(picture), data={"symbols": symbols}, about=symbols)

    async def notice(self, notice: Notice) -> Card:
        if notice.kind in ("proposal", "mandated"):
            proposal = await proposals.get(self._db.reader, notice.person_id, notice.facts["proposal_id"])
            assert proposal is not None
            if notice.kind == "mandated":
                return mandated_card(proposal)
            return await self.proposal(proposal, notice.facts["why"])
        if notice.kind == AUTOPILOT:
            run = await autopilot.get(self._db.reader, notice.person_id, notice.facts["run_id"])
            assert run is not None
            return run_card(run, await proposals.caused_like(self._db.reader, run.person_id, run.cause))
        if notice.kind == "catch_up":
            return await self.catch_up(notice.facts)
        if notice.kind == "alert":
            return await self.watching.firing(await self._firing(notice), notice.facts["again"])
        if notice.kind == "thesis_draft":
            return await self.watching.draft(notice.person_id, notice.facts["draft_id"])
        return _told(notice.kind, notice.facts)

    async def burst(self, notices: Sequence[Notice]) -> Card:
        parts = [
            await self.watching.line(await self._firing(each))
            if each.kind == "alert"
            else await self._part(each.kind, each.facts)
            for each in notices
        ]
        return burst_card(parts)

    async def catch_up(self, facts: Mapping[str, Any]) -> Card:
        events = [await self._part(each["kind"], each["facts"]) for each in facts["events"]]
        began, ended = (datetime.fromisoformat(facts[name]) for name in ("began", "ended"))
        return catch_up_card(
            began, ended, events, *(facts[name] for name in ("expired", "positions", "unwatched", "unreached"))
        )

    async def _part(self, kind: str, facts: Mapping[str, Any]) -> Card:
        """To go inside another card, which the outbox cannot mark as LIVE for it."""
        card = _told(kind, facts)
        live = card.book_id and (await people.book(self._db.reader, card.book_id)).live
        return replace(card, title=f"{tr(LIVE)} · {card.title}") if live else card

    async def _firing(self, notice: Notice) -> Firing:
        firing = await firings.get(self._db.reader, notice.person_id, notice.facts["firing_id"])
        assert firing is not None
        return firing


def _told(kind: str, facts: Mapping[str, Any]) -> Card:
    match kind:
        case "fill":
            planned = revive(Exit, facts["planned"]) if facts["planned"] else None
            order, group = revive(Order, facts["order"]), revive(list[Order], facts["group"])
            told = (facts["outside"], facts["why"], facts.get("wants_thesis", False))
            card = fill_card(order, group, facts["book"], planned, *told)
        case "order":
            card = order_card(revive(Order, facts["order"]), revive(list[Order], facts["group"]))
        case "exits":
            working, watched = revive(list[Order], facts["working"]), revive(list[Exit], facts["watched"])
            # A notice stored by an earlier release has only the symbol.
            instrument = revive(Instrument, facts.get("instrument") or {"symbol": facts["symbol"], "name": ""})
            card = exits_card(instrument, working, watched, facts["why"])
        case "rule_draft":
            return draft_card(revive(ReadBack, facts["draft"]))
        case "brief":
            return brief_card(revive(Brief, facts["brief"]), facts["book_id"])
        case "action":
            paid = None if facts["paid"] is None else Decimal(facts["paid"])
            card = action_card(revive(CorporateAction, facts["action"]), revive(Position, facts["position"]), paid)
        case _:
            buttons = [Button(*each) for each in facts.get("buttons", [facts.get("button", (tr("Orders"), "/orders"))])]
            card = Card("notice", facts["title"], [Text(facts["text"])], in_rows(buttons, 3), about=())
    return replace(card, book_id=facts.get("book_id"))
