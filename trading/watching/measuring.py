"""Works out where each of a tripwire's conditions stands, from evidence that has been gathered."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal

from core.clock import NEW_YORK, market_day
from core.criteria import FIGURES, OF_PRICES, REPORTED, Condition, Due, Measure
from core.criteria.readings import Check, DeadlineReading, Reading, Verdict
from core.criteria.wording import check_text
from core.dates import day_text
from core.language import tr, tr_later
from core.market import Figure, Quote
from core.stakes import Stake
from core.tripwires import Finding, Standing, Tripwire
from trading.watching.evidence import Evidence
from trading.watching.history import History
from trading.watching.prices import Prices
from trading.watching.unknowns import Missing, Unknown, had, present

# A day's alerts come with its morning, and not at midnight.
_DAY_BEGINS = timedelta(hours=8)
_OLDEST_FIGURE = timedelta(days=200)
# A figure that changes sooner has been corrected, and not reported anew.
_BETWEEN_REPORTS = timedelta(days=45)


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
            had(evidence.quote).source if quoted else source,
            " ".join(filter(None, [caveat, doubt and tr(doubt)])) or None,
            tuple(dict.fromkeys(filter(None, (each.level for each in check.readings if each.holds)))),
            plan=tripwire.plan,
        )

    def check(self, at_close_of: date | None = None) -> Check:
        """Now, or at an earlier close, of which only prices and VIX are known."""
        rule = self.tripwire.criterion.rule
        return Check(tuple(tuple(self._reading(each, at_close_of) for each in group) for group in rule))

    def remembering(self) -> Standing:
        """With what will be needed after the evidence has moved on."""
        standing = self.tripwire.standing
        for place, condition in enumerate(self.tripwire.criterion.conditions):
            measure = condition.measure
            if measure in REPORTED and condition.in_a_row > 1 and (figure := self._latest(measure)):
                seen = standing.reports.get(measure, ())
                if not seen or seen[-1][1] != figure.value:
                    corrected = len(seen) > 1 and self._today - seen[-1][0] < _BETWEEN_REPORTS
                    newest = (seen[-1][0] if corrected else self._today, figure.value)
                    seen = (*seen[: len(seen) - corrected], newest)[-condition.in_a_row :]
                    standing = replace(standing, reports=standing.reports | {measure: seen})
            if measure in (Measure.FROM_HIGH, Measure.FROM_LOW) and not condition.days:
                standing = replace(standing, extremes=self._prices.extremes_to_keep(condition) or standing.extremes)
            # A price that could be an unlisted split settles nothing for good.
            if condition.due and not self.evidence.doubt and (verdict := self._deadline(condition).verdict):
                standing = replace(standing, verdicts=standing.verdicts | {place: verdict})
        return standing

    def _reading(self, condition: Condition, day: date | None = None) -> Reading:
        measure = condition.measure
        if day and (condition.due or not (measure in OF_PRICES or measure is Measure.VIX)):
            return Reading(condition, remark=tr("The rest is not known for that day."))
        if condition.due:
            return self._deadline(condition)
        if measure is Measure.FROM_ENTRY and self.tripwire.awaits_entry and self.stake is None:
            return Reading(condition, remark=tr("It counts once you hold it."), is_waiting=True)
        try:
            if measure in FIGURES:
                return self._figure(condition)
            if measure is Measure.VIX:
                return self._vix(condition, day)
            if measure in (Measure.DATE, Measure.EARNINGS):
                return self._days(condition)
            if day:
                return self._prices.at_closes(replace(condition, on_close=True), day)
            return self._prices.at_closes(condition) if condition.on_close else self._prices.now(condition)
        except Unknown as why:
            return Reading(condition, remark=str(why))

    def _deadline(self, condition: Condition) -> DeadlineReading:
        place, due = list(self.tripwire.criterion.conditions).index(condition), condition.day
        if verdict := self.tripwire.standing.verdicts.get(place):
            return DeadlineReading(condition, verdict=verdict)
        assert due is not None
        goal = replace(condition, due=None, day=None)
        shown, (seen, is_over) = self._reading(goal), self._sightings(goal, due)
        if condition.due is Due.ON:
            counted = seen[-1:] * is_over
        else:
            is_in_time = self._today <= due and not goal.on_close and (shown.day or due) <= due
            counted = [*seen, *[shown] * is_in_time]
        if reached := next((each for each in counted if each.holds), None):
            verdict = Verdict(True, min(reached.day or self._today, due))
        elif is_over:
            verdict, shown = Verdict(False, due), seen[-1] if seen else shown
        elif self._today > due:
            why = shown.remark if shown.holds is None else tr("There is no close for {day}.", day=day_text(due))
            return DeadlineReading(condition, remark=why)
        return DeadlineReading(**vars(shown), verdict=verdict, days_left=(due - self._today).days)

    def _sightings(self, goal: Condition, due: date) -> tuple[list[Reading], bool]:
        """What is known of a goal from when it was set until it is due, and whether that is all of it."""
        with suppress(Unknown):
            if goal.measure in OF_PRICES:
                # The history always reaches the last close, so by next morning a day with no bar had no session.
                is_over = had(self.evidence.history).days[-1] >= due or self._today > due
                return self._prices.each_session(goal, due), is_over
            if goal.measure is Measure.VIX:
                days = [each.day for each in had(self.evidence.vix) if each.day <= self.evidence.vix_settled_through]
                set_on = market_day(self.tripwire.set_at)
                return [self._vix(goal, day) for day in days if set_on <= day <= due], max([date.min, *days]) >= due
            if self._today > due:
                # A source keeps no earlier figures, so the first look after the day stands for it.
                return [self._figure(goal)], True
        return [], False

    def _figure(self, condition: Condition) -> Reading:
        had(self.evidence.figures)
        if (figure := self._latest(condition.measure)) is None:
            raise Unknown(tr("The data has no figure for: {name}.", name=tr(FIGURES[condition.measure][0])))
        if self._today - figure.as_of > _OLDEST_FIGURE:
            raise Unknown(tr("The last figure is from {day}.", day=day_text(figure.as_of, with_year=True)))
        earlier = self.remembering().reports.get(condition.measure, ())[:-1] if condition.in_a_row > 1 else ()
        return Reading(
            condition, (*(value for _, value in earlier), figure.value), day=figure.as_of, remark=tr(figure.name)
        )

    def _latest(self, measure: Measure) -> Figure | None:
        figures = {} if isinstance(self.evidence.figures, Missing) else self.evidence.figures
        return max((figures[name] for name in FIGURES[measure] if name in figures), key=lambda f: f.as_of, default=None)

    def _vix(self, condition: Condition, day: date | None) -> Reading:
        through = day or (self.evidence.vix_settled_through if condition.on_close else date.max)
        found = [each for each in had(self.evidence.vix) if each.day <= through][-condition.in_a_row :]
        if len(found) < condition.in_a_row:
            raise Unknown(tr("There are too few closes of VIX."))
        return Reading(condition, tuple(each.value for each in found), day=found[-1].day)

    def _days(self, condition: Condition) -> Reading:
        if condition.measure is Measure.DATE:
            assert condition.day is not None
            return Reading(condition, (Decimal((self._today - condition.day).days),))
        earnings = had(self.evidence.earnings)
        day = present(earnings.day, tr_later("No earnings date is known."))
        remark = tr(" (estimated)") if earnings.estimated else ""
        return Reading(condition, (Decimal((day - self._today).days),), day=day, remark=remark)

    @property
    def _prices(self) -> Prices:
        return Prices(self.evidence, self.tripwire, self.stake)

    @property
    def _today(self) -> date:
        return (self.evidence.now.astimezone(NEW_YORK) - _DAY_BEGINS).date()
