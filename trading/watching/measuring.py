"""Works out where each of a tripwire's conditions stands, from evidence that has been gathered."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from typing import TypeVar

from core.clock import NEW_YORK
from core.criteria import AT_THE_CLOSE, BELOW, FIGURES, OF_PRICES, REPORTED, Condition, Measure
from core.criteria.readings import Check, Reading
from core.criteria.wording import check_text
from core.dates import day_text
from core.market import Figure, Quote
from core.stakes import Stake
from core.tripwires import Finding, Standing, Tripwire
from market import calendar
from market.series import local_day
from trading.watching.evidence import Evidence, Missing
from trading.watching.history import History

T = TypeVar("T")

# A day's alerts come with its morning, and not at midnight.
_DAY_BEGINS = timedelta(hours=8)
_OLDEST_FIGURE = timedelta(days=200)
# A figure that changes sooner has been corrected, and not reported anew.
_BETWEEN_REPORTS = timedelta(days=45)
_SESSIONS_SURELY_KEPT = 200


class _Unknown(Exception):
    """Its message says why."""


@dataclass(frozen=True)
class Measurer:
    evidence: Evidence
    tripwire: Tripwire
    stake: Stake | None

    @classmethod
    def of(cls, evidence: Evidence, tripwire: Tripwire, stake: Stake | None) -> "Measurer":
        """With the tripwire rescaled for any split that it has not had."""
        for split in evidence.splits:
            if split.at > tripwire.levels_as_of:
                tripwire = tripwire.after_split(split)
        return cls(evidence, tripwire, stake)

    def finding(self, check: Check, caveat: str | None = None) -> Finding:
        tripwire, evidence = self.tripwire, self.evidence
        conditions = list(tripwire.criterion.conditions)
        quoted = isinstance(evidence.quote, Quote) and any(each.needs_quote for each in conditions)
        source = evidence.history.source if isinstance(evidence.history, History) else ""
        doubt = evidence.doubt if any(each.measure in OF_PRICES for each in conditions) else None
        return Finding(
            evidence.instrument,
            tripwire.purpose,
            tripwire.criterion,
            check_text(check),
            _had(evidence.quote).source if quoted else source,
            " ".join(filter(None, [caveat, doubt])) or None,
            tuple(dict.fromkeys(filter(None, (each.level for each in check.readings if each.holds)))),
            plan=tripwire.plan,
        )

    def check(self, back: int = 0) -> Check:
        """As of `back` closes before the last, which only a rule of closes alone can be."""
        rule = self.tripwire.criterion.rule
        return Check(tuple(tuple(self._reading(each, back) for each in group) for group in rule))

    def remembering(self) -> Standing:
        """With what will be needed after the evidence has moved on."""
        standing, history = self.tripwire.standing, self.evidence.history
        for condition in self.tripwire.criterion.conditions:
            measure = condition.measure
            if measure in REPORTED and condition.in_a_row > 1 and (figure := self._latest(measure)):
                seen = standing.reports.get(measure, ())
                if not seen or seen[-1][1] != figure.value:
                    corrected = len(seen) > 1 and self._today - seen[-1][0] < _BETWEEN_REPORTS
                    newest = (seen[-1][0] if corrected else self._today, figure.value)
                    seen = (*seen[: len(seen) - corrected], newest)[-condition.in_a_row :]
                    standing = replace(standing, reports=standing.reports | {measure: seen})
            if measure in (Measure.FROM_HIGH, Measure.FROM_LOW) and not condition.days and isinstance(history, History):
                old = history.extremes(self._first_day(history), history.last - _SESSIONS_SURELY_KEPT)
                if prices := (*old, *(standing.extremes or ())):
                    standing = replace(standing, extremes=(min(prices), max(prices)))
        return standing

    def _reading(self, condition: Condition, back: int) -> Reading:
        measure = condition.measure
        try:
            if measure in FIGURES:
                return self._figure(condition)
            if measure is Measure.VIX:
                return self._vix(condition)
            if measure in (Measure.DATE, Measure.EARNINGS):
                return self._days(condition)
            return self._at_closes(condition, back) if condition.on_close else self._now(condition)
        except _Unknown as why:
            return Reading(condition, remark=str(why))

    def _now(self, condition: Condition) -> Reading:
        quote, evidence = _had(self.evidence.quote), self.evidence
        reference: Decimal | None
        if condition.measure is Measure.CHANGE and condition.days == 1:
            if any(each.at >= evidence.session.opens for each in evidence.splits):
                raise _Unknown("It split today, so it has no previous close to compare.")
            reference, remark = _known(quote.previous_close, "There is no previous close."), ""
        else:
            day = local_day(evidence.instrument, min(quote.as_of, evidence.session.closes - timedelta(seconds=1)))
            index = _had(evidence.history).before(day) + 1 if condition.needs_closes else 0
            reference, remark = self._reference(condition, index)
        value = quote.price / reference - 1 if reference else quote.price
        return Reading(condition, (value,), quote.price, reference, remark=remark)

    def _at_closes(self, condition: Condition, back: int) -> Reading:
        history = _had(self.evidence.history)
        last = history.last - back
        readings = [
            self._at_close(condition, history, index) for index in range(last + 1 - condition.in_a_row, last + 1)
        ]
        return replace(readings[-1], values=tuple(each.values[0] for each in readings), day=history.days[last])

    def _at_close(self, condition: Condition, history: History, index: int) -> Reading:
        measure, days = condition.measure, condition.days
        price = _known(history.close(index))
        if measure in AT_THE_CLOSE:
            if measure is Measure.RSI:
                value = _known(history.rsi(index, days))
            elif measure is Measure.STRENGTH:
                value = price / _known(history.close(index - days)) - self._benchmark_growth(history, index, days)
            else:
                value = _known(history.volume(index), "The data has no volume.")
                if measure is Measure.VOLUME_MULTIPLE:
                    value /= _known(history.average_volume(index - 1, days) or None)
            return Reading(condition, (value,))
        if condition.fast_days:
            price = _known(history.average(index, condition.fast_days, condition.exponential))
        reference, remark = self._reference(condition, index)
        return Reading(condition, (price / reference - 1 if reference else price,), price, reference, remark=remark)

    def _benchmark_growth(self, history: History, index: int, days: int) -> Decimal:
        """Between the same two days, or the last before each on which it traded."""
        spy, tomorrow = _had(self.evidence.benchmark), timedelta(days=1)
        first, last = (_known(spy.close(spy.before(history.days[each] + tomorrow))) for each in (index - days, index))
        return last / first

    def _reference(self, condition: Condition, index: int) -> tuple[Decimal | None, str]:
        """What the price of the session at `index`, finished or not, is set against; and its name if unusual."""
        measure, start = condition.measure, self.tripwire.start_price
        if measure is Measure.PRICE:
            return None, ""
        if measure is Measure.FROM_ENTRY and (stake := self.stake):
            # The book may not have caught up with today's split.
            recent = [each for each in self.evidence.splits[-1:] if each.at > stake.opened_at]
            return _known((stake.after_split(*recent) if recent else stake).average_cost or None), ""
        if measure is Measure.FROM_ENTRY and self.tripwire.thesis_id is None:
            raise _Unknown("You hold none, so there is no entry.")
        if measure in (Measure.FROM_ENTRY, Measure.FROM_START):
            return _known(start, "There was no price when it was set."), "the price when you set this"
        history = _had(self.evidence.history)
        if measure is Measure.CHANGE:
            return _known(history.close(index - condition.days)), ""
        if measure is Measure.FROM_AVERAGE:
            return _known(history.average(min(index, history.last), condition.days, condition.exponential)), ""
        return self._extreme(condition, history, index), ""

    def _extreme(self, condition: Condition, history: History, index: int) -> Decimal:
        is_high, tripwire = condition.measure is Measure.FROM_HIGH, self.tripwire
        # A fall from a high counts the day's own high. A new high must pass those of earlier days.
        with_the_day = bool(condition.threshold) and is_high == (condition.side == BELOW)
        first = index - condition.days if condition.days else self._first_day(history)
        if condition.days and first < -condition.days // 10:
            raise _Unknown("There are too few daily bars for that.")
        prices = history.extremes(first, index if with_the_day else index - 1)
        if (
            with_the_day
            and not condition.on_close
            and (condition.days or tripwire.set_at < self.evidence.session.opens)
        ):
            prices += self.evidence.range_seen
        if not condition.days:
            prices += filter(None, [tripwire.start_price, *(tripwire.standing.extremes or ())])
            if 0 < first <= min(index, history.last + 1) and history.days[first - 1] == self._day_set:
                prices.append(_known(history.close(first - 1)))
        return _known((max if is_high else min)(prices, default=None))

    def _first_day(self, history: History) -> int:
        """The first whole session since it was set: that day's own high may have come before."""
        was_open = self.tripwire.set_at > calendar.session_on(self.evidence.instrument, self._day_set).opens
        return history.before(self._day_set + timedelta(days=was_open)) + 1

    def _figure(self, condition: Condition) -> Reading:
        _had(self.evidence.figures)
        name = FIGURES[condition.measure][0]
        figure = _known(self._latest(condition.measure), f"The data has no figure for: {name}.")
        if self._today - figure.as_of > _OLDEST_FIGURE:
            raise _Unknown(f"The last figure is from {day_text(figure.as_of, with_year=True)}.")
        earlier = self.remembering().reports.get(condition.measure, ())[:-1] if condition.in_a_row > 1 else ()
        return Reading(
            condition, (*(value for _, value in earlier), figure.value), day=figure.as_of, remark=figure.name
        )

    def _latest(self, measure: Measure) -> Figure | None:
        figures = {} if isinstance(self.evidence.figures, Missing) else self.evidence.figures
        return max((figures[name] for name in FIGURES[measure] if name in figures), key=lambda f: f.as_of, default=None)

    def _vix(self, condition: Condition) -> Reading:
        through = self.evidence.vix_settled_through if condition.on_close else date.max
        found = [each for each in _had(self.evidence.vix) if each.day <= through][-condition.in_a_row :]
        if len(found) < condition.in_a_row:
            raise _Unknown("There are too few closes of VIX.")
        return Reading(condition, tuple(each.value for each in found), day=found[-1].day)

    def _days(self, condition: Condition) -> Reading:
        if condition.measure is Measure.DATE:
            assert condition.day is not None
            return Reading(condition, (Decimal((self._today - condition.day).days),))
        earnings = _had(self.evidence.earnings)
        day = _known(earnings.day, "No earnings date is known.")
        remark = " (estimated)" * earnings.estimated
        return Reading(condition, (Decimal((day - self._today).days),), day=day, remark=remark)

    @property
    def _today(self) -> date:
        return (self.evidence.now.astimezone(NEW_YORK) - _DAY_BEGINS).date()

    @property
    def _day_set(self) -> date:
        return local_day(self.evidence.instrument, self.tripwire.set_at)


def _had(part: T | Missing) -> T:
    if isinstance(part, Missing):
        raise _Unknown(part.why)
    return part


def _known(value: T | None, why: str = "There are too few daily bars for that.") -> T:
    if value is None:
        raise _Unknown(why)
    return value
