"""Takes a tripwire from its last check to now, through any closes that were missed, for one alert at most."""

from dataclasses import replace
from datetime import date, timedelta

from core.criteria import OF_PRICES, Measure
from core.criteria.readings import Check
from core.dates import day_text
from core.language import tr, tr_later
from core.market import Quote
from core.tripwires import Finding, Standing
from trading.watching.history import History
from trading.watching.measuring import Measurer
from trading.watching.unknowns import Missing

_MOST_MISSED_CLOSES = 30
# By whether it is still met.
_NOW = {
    True: tr_later("It still holds now."),
    False: tr_later("It no longer holds now."),
    None: tr_later("I cannot tell whether it holds now."),
}
_AT_THE_CLOSE = {
    True: tr_later("It still holds at the close of {day}."),
    False: tr_later("It no longer holds at the close of {day}."),
    None: tr_later("I cannot tell whether it holds at the close of {day}."),
}


def stepped(measurer: Measurer) -> tuple[Standing, Finding | None]:
    standing, now = measurer.remembering(), measurer.evidence.now
    conditions, missed = list(measurer.tripwire.criterion.conditions), list[date]()
    if any(each.on_close or each.measure is Measure.VIX for each in conditions):
        missed, through = _unseen_closes(measurer)
        only_closes = all(each.on_close and each.measure in OF_PRICES and not each.due for each in conditions)
        has_bars = isinstance(measurer.evidence.history, History)
        if only_closes and has_bars and through == standing.checked_through and not standing.unchecked_since:
            return standing, None
        standing = replace(standing, checked_through=through)
    fired: Check | None = None
    for earlier in map(measurer.check, missed):
        if earlier.is_met is not None:
            fired = earlier if standing.fires_on(earlier) else fired
            standing = standing.after(earlier, now)
    check = measurer.check()
    if standing.fires_on(check):
        return standing.after(check, now), measurer.finding(check)
    if fired is None:
        return standing.after(check, now), None
    days = [each.day for each in check.readings if each.day]
    since = tr(_NOW[check.is_met])
    if days and all(each.on_close for each in conditions):
        since = tr(_AT_THE_CLOSE[check.is_met], day=day_text(max(days)))
    return standing.after(check, now), measurer.finding(
        fired, tr("That was while I could not look. {since}", since=since)
    )


def _unseen_closes(measurer: Measurer) -> tuple[list[date], date | None]:
    """Those that are older than what a check sees now; and the day through which all will then have been seen."""
    evidence, criterion = measurer.evidence, measurer.tripwire.criterion
    seen, conditions = measurer.tripwire.standing.checked_through, list(criterion.conditions)
    sources, newest = list[list[date]](), [date.min]
    if criterion.needs_closes:
        sources.append([] if isinstance(evidence.history, Missing) else evidence.history.days)
    if vix := [each for each in conditions if each.measure is Measure.VIX]:
        days = [] if isinstance(evidence.vix, Missing) else [each.day for each in evidence.vix]
        sources.append([day for day in days if day <= evidence.vix_settled_through])
        newest += days[-1:] * any(not each.on_close for each in vix)
    marks = [seen] if seen else []
    if isinstance(evidence.quote, Quote) and any(each.needs_quote for each in conditions):
        # A close that is published after a later price has been seen must not be taken for news.
        marks.append(evidence.session.day - timedelta(days=1))
        newest.append(evidence.session.day)
    if not sources or not all(sources):
        return [], max(marks, default=None)
    last, in_view = min(each[-1] for each in sources), max(*newest, *(each[-1] for each in sources))
    recent = sources[0][-_MOST_MISSED_CLOSES:] if seen and seen < last else []
    return [day for day in recent if seen and seen < day <= last and day < in_view], max([last, *marks])
