"""A rule read back exactly, and its figures as they stand."""

from dataclasses import replace
from decimal import Decimal

from core.criteria import ABOVE, BELOW, FIGURES, MOVES, RATES, REPORTED, Condition, Criterion, Due, Measure, Rule
from core.criteria.readings import Check, DeadlineReading, Reading
from core.dates import day_text
from core.han import closed_up
from core.language import capitalised, tr, tr_context, tr_later, tr_plural
from core.money import compact, level, percent, units

_AMOUNTS = (Measure.MARKET_CAP, Measure.FREE_CASH_FLOW, Measure.VOLUME)
# By the side, and whether the line itself counts.
_COMPARED = {
    (BELOW, False): tr_later("{subject} below {value}"),
    (BELOW, True): tr_later("{subject} at or below {value}"),
    (ABOVE, False): tr_later("{subject} above {value}"),
    (ABOVE, True): tr_later("{subject} at or above {value}"),
}
_BY_A_GAP = {
    BELOW: tr_later("{subject} {gap} or more below {value}"),
    ABOVE: tr_later("{subject} {gap} or more above {value}"),
}
# By the side, and whether there is a gap.
_AGAINST_SPY = {
    (BELOW, False): tr_later("lags SPY over {sessions}"),
    (BELOW, True): tr_later("lags SPY by {gap} or more over {sessions}"),
    (ABOVE, False): tr_later("beats SPY over {sessions}"),
    (ABOVE, True): tr_later("beats SPY by {gap} or more over {sessions}"),
}
_DEADLINES = {Due.BY: tr_later("not reached by {day}: {goal}"), Due.ON: tr_later("not so on {day}: {goal}")}
_PERIOD_CLOSES = {
    "week": tr_later("last week's close"),
    "month": tr_later("last month's close"),
    "year": tr_later("last year's close"),
}
_SHORT_NAMES = {
    Measure.REVENUE_GROWTH: tr_later("Revenue growth"),
    Measure.EARNINGS_GROWTH: tr_later("Earnings growth"),
}


def criterion_text(criterion: Criterion) -> str:
    return capitalised(rule_text(criterion.rule) if criterion.rule else f"“{criterion.words}”")


def rule_text(rule: Rule) -> str:
    groups = [_all_text(group) for group in rule]
    if any(len(group) > 1 for group in rule):
        return closed_up(tr_context("between conditions", ", or ").join(groups))
    return closed_up(tr_context("between conditions", " or ").join(groups))


def check_text(check: Check) -> str:
    """Each figure once."""
    return closed_up(tr_context("between clauses", "; ").join(dict.fromkeys(map(_reading_text, check.readings))))


def _all_text(group: tuple[Condition, ...]) -> str:
    # What follows a deadline's colon must not seem to be part of its goal.
    if any(each.due for each in group):
        return tr_context("between conditions", "; and ").join(map(_condition_text, group))
    return tr_context("between conditions", " and ").join(map(_condition_text, group))


def _condition_text(condition: Condition) -> str:
    measure, count = condition.measure, condition.in_a_row
    if condition.due and condition.day:
        goal = _condition_text(replace(condition, due=None))
        return tr(_DEADLINES[condition.due], day=day_text(condition.day, with_year=True), goal=goal)
    if measure is Measure.DATE:
        # A damaged rule must still be listed, or it could not be removed.
        day = day_text(condition.day, with_year=True) if condition.day else tr("an unknown day")
        return tr("the date reaches {day}", day=day)
    if measure is Measure.EARNINGS:
        return tr("earnings within {days}", days=_days(int(condition.threshold)))
    if (measure is Measure.PRICE or measure in MOVES) and not condition.fast_days:
        return _price_text(condition)
    text = _comparison_text(condition)
    if count > 1 and measure in REPORTED:
        return tr("{condition}, {count} reports in a row", condition=text, count=count)
    if count > 1:
        return tr("{condition}, {count} closes in a row", condition=text, count=count)
    return tr("{condition} at the close", condition=text) if condition.on_close and measure is Measure.VIX else text


def _price_text(condition: Condition) -> str:
    subject = tr("a close") if condition.on_close else tr_context("the subject of a criterion", "price")
    if condition.in_a_row > 1:
        subject = tr("{count} closes in a row", count=condition.in_a_row)
    if condition.measure is Measure.PRICE:
        return _compared(condition, subject, _exact_price(condition.threshold))
    if not condition.threshold:
        return _compared(condition, subject, _reference_name(condition))
    gap = _exact_percent(abs(condition.threshold))
    return tr(_BY_A_GAP[condition.side], subject=subject, gap=gap, value=_reference_name(condition))


def _comparison_text(condition: Condition) -> str:
    if condition.measure is Measure.FROM_AVERAGE:
        return _compared(condition, _average(condition, condition.fast_days), _average(condition, condition.days))
    if condition.measure is Measure.STRENGTH and condition.threshold * condition.side >= 0:
        message = _AGAINST_SPY[condition.side, bool(condition.threshold)]
        return tr(message, gap=_exact_percent(abs(condition.threshold)), sessions=_sessions(condition.days))
    return _compared(condition, _name(condition), _figure(condition, condition.threshold, exact=True))


def _compared(condition: Condition, subject: str, value: str) -> str:
    return tr(_COMPARED[condition.side, condition.or_equal], subject=subject, value=value)


def _reading_text(reading: Reading) -> str:
    figures = _figures_text(reading)
    if not isinstance(reading, DeadlineReading) or reading.holds is None:
        return figures
    if not (verdict := reading.verdict):
        if reading.days_left:
            return tr("{figures}, with {days} to go", figures=figures, days=_days(reading.days_left))
        return tr("{figures}, due today", figures=figures)
    day = day_text(verdict.day)
    if verdict.is_reached:
        return tr("reached on {day}, which settles it", day=day)
    return tr("{figures}, and the time is up", figures=figures) if figures else tr("missed on {day}", day=day)


def _figures_text(reading: Reading) -> str:
    condition, measure = reading.condition, reading.condition.measure
    if not reading.values:
        return reading.remark.rstrip(".。")
    value, day = reading.values[-1], day_text(reading.day) if reading.day else ""
    if measure is Measure.DATE:
        return tr("{days} to go", days=_days(int(-value))) if value < 0 else tr("the day has come")
    if measure is Measure.EARNINGS:
        when = (
            tr("earnings in {days}, on {day}", days=_days(int(value)), day=day)
            if value
            else tr("earnings today, on {day}", day=day)
        )
        return when + reading.remark
    if reading.price is None:
        text = f"{_lowered(reading.remark or _name(condition))} {_figure(condition, value)}"
        text = tr("{figures} as of {day}", figures=text, day=day) if day else text
    else:
        text = _price_reading_text(reading, level(reading.price), day)
    if condition.in_a_row > 1:
        return tr("{figures} ({streak} of {count})", figures=text, streak=reading.streak, count=condition.in_a_row)
    return text


def _price_reading_text(reading: Reading, price: str, day: str) -> str:
    condition, value = reading.condition, reading.values[-1]
    text = (
        tr("closed at {price} on {day}", price=price, day=day)
        if condition.on_close
        else tr("price {price}", price=price)
    )
    if condition.fast_days:
        text = tr(
            "on {day} {average} was {price}", day=day, average=_average(condition, condition.fast_days), price=price
        )
    if reading.reference is None:
        return text
    name, at, gap = reading.remark or _reference_name(condition), level(reading.reference), percent(abs(value))
    if value < 0:
        return tr("{figures}, {gap} below {name}, {level}", figures=text, gap=gap, name=name, level=at)
    if value > 0:
        return tr("{figures}, {gap} above {name}, {level}", figures=text, gap=gap, name=name, level=at)
    return tr("{figures}, level with {name}, {level}", figures=text, name=name, level=at)


def _reference_name(condition: Condition) -> str:
    days = condition.days
    match condition.measure:
        case Measure.CHANGE if condition.period:
            return tr(_PERIOD_CLOSES[condition.period])
        case Measure.CHANGE:
            return (
                tr("the previous close") if days == 1 else tr("the close {sessions} before", sessions=_sessions(days))
            )
        case Measure.FROM_ENTRY:
            return tr("your entry")
        case Measure.FROM_AVERAGE:
            return _average(condition, days)
        case Measure.FROM_START:
            return tr("the price when you set this")
    is_high = condition.measure is Measure.FROM_HIGH
    if not days:
        return tr("its high since you set this") if is_high else tr("its low since you set this")
    if days in (250, 364):
        return tr("the 52-week high") if is_high else tr("the 52-week low")
    return tr("the {days}-day high", days=days) if is_high else tr("the {days}-day low", days=days)


def _name(condition: Condition) -> str:
    if condition.measure in FIGURES:
        return _lowered(tr(_SHORT_NAMES.get(condition.measure, FIGURES[condition.measure][0])))
    names = {
        Measure.RSI: f"RSI({condition.days})",
        Measure.VIX: "VIX",
        Measure.STRENGTH: tr("return against SPY over {sessions}", sessions=_sessions(condition.days)),
    }
    return names.get(condition.measure) or tr("the day's volume")


def _figure(condition: Condition, value: Decimal, exact: bool = False) -> str:
    measure = condition.measure
    if measure in RATES or measure is Measure.STRENGTH:
        return _exact_percent(value) if exact else percent(value)
    if measure in _AMOUNTS:
        return compact(value, "")
    number = units(value if exact else round(value, 1 if measure is Measure.RSI else 2))
    return (
        tr("{number}× its {days}-day average", number=number, days=condition.days)
        if measure is Measure.VOLUME_MULTIPLE
        else number
    )


def _average(condition: Condition, days: int) -> str:
    return (
        tr("the {days}-day exponential average", days=days)
        if condition.exponential
        else tr("the {days}-day average", days=days)
    )


def _exact_percent(fraction: Decimal) -> str:
    return f"{units(fraction * 100)}%"


def _exact_price(price: Decimal) -> str:
    return level(price) if Decimal(level(price).replace(",", "")) == price else units(price)


def _lowered(name: str) -> str:
    """It leaves P/E and RSI as they are."""
    return name[0].lower() + name[1:] if name[1].islower() else name


def _days(count: int) -> str:
    return tr_plural("{count} day", "{count} days", count)


def _sessions(count: int) -> str:
    return tr_plural("{count} session", "{count} sessions", count)
