"""Cards of theses and alerts that need today's figures, a position or a chart."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from bot.cards import Card, Text
from bot.cards.alerts import firing_card, firing_line
from bot.cards.theses import draft_card, thesis_card
from bot.charts.gathering import Charts
from bot.charts.pictures import Line, Picture
from core.charts import DEFAULT_SPAN
from core.criteria import Measure
from core.language import tr
from core.stakes import Stake
from core.theses import Thesis
from core.tripwires import Firing
from market.macro import VIX
from storage import people, stakes, theses
from storage.db import Database
from trading.watching.theses import Theses

# In a crash, an alert's speed matters more than its chart, and a trade card's chart must not queue behind them all.
_MOST_CHARTS_AT_ONCE = 4


class WatchingPresenter:
    def __init__(
        self,
        db: Database,
        charts: Charts,
        illustrated: Callable[[Card, Awaitable[Picture]], Awaitable[Card]],
        kept: Theses,
        has_model: Callable[[], bool],
    ) -> None:
        self._db, self._charts, self._illustrated = db, charts, illustrated
        self._theses, self._has_model, self._drawing = kept, has_model, 0

    async def draft(self, person_id: int, draft_id: int) -> Card:
        if (draft := await theses.draft(self._db.reader, person_id, draft_id)) is None:
            return Card("notice", tr("That thesis card has been dealt with"))
        earlier = await theses.get(self._db.reader, person_id, draft.replaces[0]) if draft.replaces else None
        seen = await self._theses.inspect_draft(person_id, draft)
        return draft_card(draft_id, seen, earlier.case if earlier else None, self._has_model())

    async def thesis(self, thesis: Thesis, just_saved: bool = False) -> Card:
        return thesis_card(thesis, await self._theses.inspect(thesis), self._has_model(), just_saved)

    async def firing(self, firing: Firing, again: bool = False) -> Card:
        is_tracked = (await people.book(self._db.reader, firing.book_id)).is_tracked
        finding = firing.finding
        options = await stakes.options_on(self._db.reader, firing.book_id, finding.instrument.symbol)
        card = firing_card(firing, await self._to_close(firing), options, again, is_tracked)
        # A plan's own card has the chart.
        if finding.plan or finding.instrument.symbol == VIX.symbol:
            return card
        if self._drawing >= _MOST_CHARTS_AT_ONCE:
            return replace(card, blocks=[*card.blocks, Text(tr("The chart was left out to save time."), "quiet")])
        self._drawing += 1
        try:
            return await self._illustrated(card, self._picture(firing))
        finally:
            self._drawing -= 1

    async def line(self, firing: Firing) -> Card:
        return firing_line(firing, await self._to_close(firing))

    async def _to_close(self, firing: Firing) -> Stake | None:
        stake = await stakes.get(self._db.reader, firing.book_id, firing.finding.instrument.symbol)
        thesis = await theses.get(self._db.reader, firing.person_id, firing.thesis_id)
        opposed = stake and thesis and stake.direction * thesis.case.stance < 0
        return None if opposed or firing.finding.plan else stake

    async def _picture(self, firing: Firing) -> Picture:
        conditions, book = list(firing.finding.criterion.conditions), await people.book(self._db.reader, firing.book_id)
        with_rsi = any(each.measure is Measure.RSI and each.days == 14 for each in conditions)
        picture = await self._charts.candles(book, firing.finding.instrument, DEFAULT_SPAN, with_rsi)
        return replace(picture, lines=[*picture.lines, *(Line("alert", each) for each in firing.finding.levels)])
