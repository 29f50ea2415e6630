"""A rule read back exactly, and its figures as they stand."""

from dataclasses import replace
from decimal import Decimal

from core.criteria import BELOW, FIGURES, MOVES, RATES, REPORTED, Condition, Criterion, Due, Measure, Rule
from core.criteria.readings import Check, DeadlineReading, Reading
from core.dates import day_text
from core.money import compact, level, percent, units

_AMOUNTS = (Measure.MARKET_CAP, Measure.FREE_CASH_FLOW, Measure.VOLUME)


def criterion_text(criterion: Criterion) -> str:
    text = rule_text(criterion.rule) if criterion.rule else f"“{criterion.words}”"
    return text[0].upper() + text[1:]


def rule_text(rule: Rule) -> str:
    # What follows a deadline's colon must not seem to be part of its goal.
    groups = [("; and " if any(c.due for c in group) else " and ").join(map(_condition_text, group)) for group in rule]
    return (", or " if any(len(group) > 1 for group in rule) else " or ").join(groups)


def check_text(check: Check) -> str:
    """Each figure once."""
    return "; ".join(dict.fromkeys(map(_reading_text, check.readings)))


def _condition_text(condition: Condition) -> str:
    measure, count = condition.measure, condition.in_a_row
    if condition.due and condition.day:
        lead, day = "not reached by" if condition.due is Due.BY else "not so on", day_text(condition.day, True)
        return f"{lead} {day}: {_condition_text(replace(condition, due=None))}"
    side = "at or " * condition.or_equal + ("below" if condition.side == BELOW else "above")
    if measure is Measure.DATE:
        # A damaged rule must still be listed, or it could not be removed.
        return f"the date reaches {day_text(condition.day, with_year=True) if condition.day else 'an unknown day'}"
    if measure is Measure.EARNINGS:
        return f"earnings within {_days(int(condition.threshold))}"
    if (measure is Measure.PRICE or measure in MOVES) and not condition.fast_days:
        subject = f"{count} closes in a row" if count > 1 else "a close" if condition.on_close else "price"
        if measure is Measure.PRICE:
            return f"{subject} {side} {_exact_price(condition.threshold)}"
        gap = f"{_exact_percent(abs(condition.threshold))} or more " if condition.threshold else ""
        return f"{subject} {gap}{side.removeprefix('at or ') if gap else side} {_reference_name(condition)}"
    repeats = f", {count} {'reports' if measure in REPORTED else 'closes'} in a row" if count > 1 else ""
    repeats = repeats or " at the close" * (condition.on_close and measure is Measure.VIX)
    if measure is Measure.FROM_AVERAGE:
        return f"{_average(condition, condition.fast_days)} {side} {_average(condition, condition.days)}{repeats}"
    if measure is Measure.STRENGTH and condition.threshold * condition.side >= 0:
        gap = f" by {_exact_percent(abs(condition.threshold))} or more" if condition.threshold else ""
        return f"{'lags' if condition.side == BELOW else 'beats'} SPY{gap} over {_sessions(condition.days)}{repeats}"
    return f"{_name(condition)} {side} {_figure(condition, condition.threshold, exact=True)}{repeats}"


def _reading_text(reading: Reading) -> str:
    figures = _figures_text(reading)
    if not isinstance(reading, DeadlineReading) or reading.holds is None:
        return figures
    if not (verdict := reading.verdict):
        return f"{figures}, with {_days(reading.days_left)} to go" if reading.days_left else f"{figures}, due today"
    if verdict.is_reached:
        return f"reached on {day_text(verdict.day)}, which settles it"
    return f"{figures}, and the time is up" if figures else f"missed on {day_text(verdict.day)}"


def _figures_text(reading: Reading) -> str:
    condition, measure = reading.condition, reading.condition.measure
    if not reading.values:
        return reading.remark.rstrip(".")
    value, day = reading.values[-1], day_text(reading.day) if reading.day else ""
    if measure is Measure.DATE:
        return f"{_days(int(-value))} to go" if value < 0 else "the day has come"
    if measure is Measure.EARNINGS:
        return f"earnings {f'in {_days(int(value))}' if value else 'today'}, on {day}{reading.remark}"
    count = f" ({reading.streak} of {condition.in_a_row})" if condition.in_a_row > 1 else ""
    if reading.price is None:
        name = reading.remark or _name(condition)
        return f"{_lowered(name)} {_figure(condition, value)}{f' as of {day}' * bool(day)}{count}"
    text = f"closed at {level(reading.price)} on {day}" if condition.on_close else f"price {level(reading.price)}"
    if condition.fast_days:
        text = f"on {day} {_average(condition, condition.fast_days)} was {level(reading.price)}"
    if reading.reference is not None:
        gap = f"{percent(abs(value))} {'below' if value < 0 else 'above'}" if value else "level with"
        text += f", {gap} {reading.remark or _reference_name(condition)}, {level(reading.reference)}"
    return text + count


def _reference_name(condition: Condition) -> str:
    days = condition.days
    match condition.measure:
        case Measure.CHANGE if condition.period:
            return f"last {condition.period}'s close"
        case Measure.CHANGE:
            return "the previous close" if days == 1 else f"the close {_sessions(days)} before"
        case Measure.FROM_ENTRY:
            return "your entry"
        case Measure.FROM_AVERAGE:
            return _average(condition, days)
        case Measure.FROM_START:
            return "the price when you set this"
    end = "high" if condition.measure is Measure.FROM_HIGH else "low"
    return (
        f"the {'52-week' if days in (250, 364) else f'{days}-day'} {end}" if days else f"its {end} since you set this"
    )


def _name(condition: Condition) -> str:
    names = {
        Measure.RSI: f"RSI({condition.days})",
        Measure.VIX: "VIX",
        Measure.STRENGTH: f"return against SPY over {_sessions(condition.days)}",
    }
    if condition.measure in FIGURES:
        return _lowered(FIGURES[condition.measure][0].partition(",")[0])
    return names.get(condition.measure, "the day's volume")


def _figure(condition: Condition, value: Decimal, exact: bool = False) -> str:
    measure = condition.measure
    if measure in RATES or measure is Measure.STRENGTH:
        return _exact_percent(value) if exact else percent(value)
    if measure in _AMOUNTS:
        return compact(value, "")
    number = units(value if exact else round(value, 1 if measure is Measure.RSI else 2))
    return f"{number}× its {condition.days}-day average" if measure is Measure.VOLUME_MULTIPLE else number


def _average(condition: Condition, days: int) -> str:
    return f"the {days}-day {'exponential ' * condition.exponential}average"


def _exact_percent(fraction: Decimal) -> str:
    return f"{units(fraction * 100)}%"


def _exact_price(price: Decimal) -> str:
    return level(price) if Decimal(level(price).replace(",", "")) == price else units(price)


def _lowered(name: str) -> str:
    """It leaves P/E and RSI as they are."""
    return name[0].lower() + name[1:] if name[1].islower() else name


def _days(count: int) -> str:
    return f"{count} day{'s' * (count != 1)}"


def _sessions(count: int) -> str:
    return f"{count} session{'s' * (count != 1)}"
