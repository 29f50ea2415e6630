"""Reads a condition about a symbol's own prices: now, or at a close."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import Decimal

from core.criteria import ABOVE, AT_THE_CLOSE, Condition, Measure
from core.criteria.readings import Reading
from core.language import tr, tr_later
from core.market import Quote
from core.stakes import Stake
from core.tripwires import Tripwire
from market import calendar
from market.bars import local_day
from trading.watching.evidence import Evidence
from trading.watching.history import History
from trading.watching.unknowns import TOO_FEW_BARS, Unknown, had, present

_SESSIONS_SURELY_KEPT = 200


@dataclass(frozen=True)
class Prices:
    """Raises `Unknown`."""

    evidence: Evidence
    tripwire: Tripwire
    stake: Stake | None

    def now(self, condition: Condition) -> Reading:
        quote, evidence = had(self.evidence.quote), self.evidence
        day = local_day(evidence.instrument, min(quote.as_of, evidence.session.closes - timedelta(seconds=1)))
        reference: Decimal | None
        if condition.measure is Measure.CHANGE and condition.days == 1:
            if any(each.at >= evidence.session.opens for each in evidence.splits):
                raise Unknown(tr("It split today, so it has no previous close to compare."))
            reference, remark = present(quote.previous_close, tr_later("There is no previous close.")), ""
        else:
            index = had(evidence.history).before(day) + 1 if condition.needs_closes else 0
            reference, remark = self._reference(condition, index, day)
        value = quote.price / reference - 1 if reference else quote.price
        return Reading(condition, (value,), quote.price, reference, day, remark)

    def at_closes(self, condition: Condition, through: date | None = None) -> Reading:
        """The last, or the last up to that day."""
        history = had(self.evidence.history)
        last = history.through(through) if through else history.last
        first = last + 1 - condition.in_a_row
        if condition.measure in (Measure.FROM_ENTRY, Measure.FROM_START):
            stake = self.stake if condition.measure is Measure.FROM_ENTRY else None
            first = max(first, self._first_close_after(history, stake.opened_at if stake else self.tripwire.set_at))
            if first > last:
                return Reading(condition, remark=tr("It counts from the next close."), is_waiting=True)
        readings = [self._at_close(condition, history, index) for index in range(first, last + 1)]
        return replace(readings[-1], values=tuple(each.values[0] for each in readings), day=history.days[last])

    def each_session(self, condition: Condition, through: date) -> list[Reading]:
        """Since it was set, each at its close; or at its best for the condition, where any price counts."""
        history, found = had(self.evidence.history), []
        first_whole = self._first_day(history)
        for index in range(self._first_close_after(history, self.tripwire.set_at), history.through(through) + 1):
            reading = self.at_closes(replace(condition, on_close=True), history.days[index])
            if not condition.on_close and reading.values and index >= first_whole and not condition.trails:
                best = (max if condition.side == ABOVE else min)(history.extremes(index, index), default=None)
                value = present(best) / reading.reference - 1 if reading.reference else present(best)
                reading = replace(reading, values=(value,)) if condition.holds_for(value) else reading
            found.append(reading)
        return found

    def extremes_to_keep(self, condition: Condition) -> tuple[Decimal, Decimal] | None:
        """Since it was set: of the bars that will leave the history, and of its first day, whose bar began earlier."""
        history, quote, set_at = self.evidence.history, self.evidence.quote, self.tripwire.set_at
        prices = list(self.tripwire.standing.extremes or ())
        if isinstance(history, History):
            prices += history.extremes(self._first_day(history), history.last - _SESSIONS_SURELY_KEPT)
        if condition.trails and isinstance(quote, Quote) and self.evidence.session.opens <= set_at <= quote.as_of:
            prices.append(quote.price)
        return (min(prices), max(prices)) if prices else None

    def _at_close(self, condition: Condition, history: History, index: int) -> Reading:
        measure, days = condition.measure, condition.days
        price = present(history.close(index))
        if measure in AT_THE_CLOSE:
            if measure is Measure.RSI:
                value = present(history.rsi(index, days))
            elif measure is Measure.STRENGTH:
                value = price / present(history.close(index - days)) - self._benchmark_growth(history, index, days)
            else:
                value = present(history.volume(index), tr_later("The data has no volume."))
                if measure is Measure.VOLUME_MULTIPLE:
                    value /= present(history.average_volume(index - 1, days) or None)
            return Reading(condition, (value,))
        if condition.fast_days:
            price = present(history.average(index, condition.fast_days, condition.exponential))
        reference, remark = self._reference(condition, index, history.days[index])
        return Reading(condition, (price / reference - 1 if reference else price,), price, reference, remark=remark)

    def _benchmark_growth(self, history: History, index: int, days: int) -> Decimal:
        """Between the same two days, or the last before each on which it traded."""
        spy = had(self.evidence.benchmark)
        first, last = (present(spy.close(spy.through(history.days[each]))) for each in (index - days, index))
        return last / first

    def _reference(self, condition: Condition, index: int, day: date) -> tuple[Decimal | None, str]:
        """What the price of the session at `index`, finished or not, is set against; and its name if unusual."""
        measure, start = condition.measure, self.tripwire.start_price
        if measure is Measure.PRICE:
            return None, ""
        if measure is Measure.FROM_ENTRY and (stake := self.stake):
            if not stake.cost_known:
                raise Unknown(tr("Its cost is unknown, so there is no entry to count from."))
            # The book may not have caught up with today's split.
            recent = [each for each in self.evidence.splits[-1:] if each.at > stake.opened_at]
            return present((stake.after_split(*recent) if recent else stake).average_cost or None), ""
        if measure is Measure.FROM_ENTRY and self.tripwire.thesis_id is None:
            raise Unknown(tr("You hold none, so there is no entry."))
        if measure in (Measure.FROM_ENTRY, Measure.FROM_START):
            return present(start, tr_later("There was no price when it was set.")), tr("the price when you set this")
        history = had(self.evidence.history)
        if measure is Measure.CHANGE:
            began = condition.period_start(day) if condition.period else None
            return present(history.close(history.before(began) if began else index - condition.days)), ""
        if measure is Measure.FROM_AVERAGE:
            return present(history.average(min(index, history.last), condition.days, condition.exponential)), ""
        return self._extreme(condition, history, index), ""

    def _extreme(self, condition: Condition, history: History, index: int) -> Decimal:
        is_high, tripwire = condition.measure is Measure.FROM_HIGH, self.tripwire
        first = index - condition.days if condition.days else self._first_day(history)
        if condition.days and first < -condition.days // 10:
            raise Unknown(tr(TOO_FEW_BARS))
        prices = history.extremes(first, index if condition.trails else index - 1)
        if (
            condition.trails
            and not condition.on_close
            and (condition.days or tripwire.set_at < self.evidence.session.opens)
        ):
            prices += self.evidence.range_seen
        if not condition.days:
            prices += filter(None, [tripwire.start_price, *(tripwire.standing.extremes or ())])
            if 0 < first <= min(index, history.last + 1) and history.days[first - 1] == self._day_set:
                prices.append(present(history.close(first - 1)))
        return present((max if is_high else min)(prices, default=None))

    def _first_day(self, history: History) -> int:
        """The first whole session since it was set: that day's own high may have come before."""
        was_open = self.tripwire.set_at > calendar.session_on(self.evidence.instrument, self._day_set).opens
        return history.before(self._day_set + timedelta(days=was_open)) + 1

    def _first_close_after(self, history: History, moment: datetime) -> int:
        day = local_day(self.evidence.instrument, moment)
        was_closed = moment >= calendar.session_on(self.evidence.instrument, day).closes
        return history.before(day + timedelta(days=was_closed)) + 1

    @property
    def _day_set(self) -> date:
        return local_day(self.evidence.instrument, self.tripwire.set_at)
