"""The common forms of one condition: `2 closes below sma50`, `gross margin < 55%`, `down 15% from entry`."""

import re
from dataclasses import replace
from decimal import Decimal

from core.criteria import ABOVE, AT_THE_CLOSE, BELOW, OF_PRICES, REPORTED, Condition, Due, Measure, Rule
from core.criteria.chinese import in_known_words
from core.criteria.comparisons import DOWN, NUMBER, UP, Comparison, figure_condition, number_in, spaced, take_comparison
from core.criteria.context import Context
from core.criteria.moves import AVERAGE, EXTREME, SPAN, read_against_market, read_move, read_origin
from core.dates import COUNT, count_in, date_text, read_day
from core.errors import BadInput
from core.language import Language, spoken, tr
from core.limits import EARNINGS_NOTICE_DAYS
from core.money import ZERO

MOST_IN_A_ROW = 20
_VOLUME_DAYS, _RSI_DAYS = 20, 14

_TODAY = r"today|on the day|intraday"
_TIMES = r"(?:trading )?(?:days?|sessions?|quarters?|qtrs?|reports?|times)"
_RUNNING = r"(?:in a row|running|straight|consecutively)"
_IN_A_ROW = (
    rf"\b(?:for )?(?P<n>{COUNT}) (?:(?:consecutive|straight) )?(?:daily )?(?=close)",
    rf"\b(?:for )?(?P<n>{COUNT}) (?:(?:consecutive|straight) {_TIMES}(?: of)?|(?:{_TIMES} )?{_RUNNING})",
    rf"\bfor (?P<n>{COUNT}) {_TIMES}|^(?P<m>{COUNT}) {_TIMES}(?= (?:below|under|above|over|[<>]))",
)
_WINDOW = rf"\b(?:(?:in|over|within) (?:the )?(?:last |past )?(?:a (?=single))?{SPAN}|(?P<today>{_TODAY}))\b"
_LEAD_IN = r"if|when|once|either|any|an?(?! \w+s?$)|the|its|there is|we get"
_THIS_PERIOD = r"\b(?:(?:so far )?this|on the) (week|month|year)\b|\b(week|month|year)[ -]to[ -]date\b|\b([wmy])td\b"
_FALLING, _RISING = rf"{DOWN}|down|lower|red", rf"{UP}|up|higher|green"
_SHORT_OF = (
    r"(?P<subject>.+? )??(?:is |has |does )?(?P<how>still|not|isn'?t|hasn'?t|doesn'?t|fails to|never) (?P<what>.+) "
    r"(?P<when>by|before|on|in|within|after) (?P<day>.+)"
)


def read_condition(words: str, context: Context) -> Rule | None:
    """None for words that are no known form. Raises `BadInput` for a known form that makes no sense."""
    text = _without_subject(in_known_words(spaced(words)), context)
    if dated := _dated(text, context):
        return dated
    text, in_a_row, counted = _take_repeats(text, context)
    text, closes = re.subn(r"\b(?:(?:on|at) (?:a|the) )?(?:daily )?clos(?:es?|ed|ing)(?: basis| price)?\b", "", text)
    days, period = None, ""
    if so_far := re.search(_THIS_PERIOD, text):
        period = {"w": "week", "m": "month", "y": "year"}[next(filter(None, so_far.groups()))[0]]
        text = text.replace(so_far[0], "")
    elif window := re.search(_WINDOW, text):
        days = 1 if window["today"] else context.sessions(window["count"], window["unit"])
        text = text.replace(window[0], "")
    text = re.sub(r"^(?:share )?price\b(?! ?(?:/|to book|to sales|to earnings))", "", " ".join(text.split())).strip()
    found = read_move(text, days, period, context)
    if not found and not period:
        found = read_against_market(text, days, context)
    if not found and not period and days is None:
        found = _run(text, counted) or _compared(text, context)
    return tuple((_timed(each, bool(closes), in_a_row, counted),) for each in found) or None


def _without_subject(text: str, context: Context) -> str:
    """What the subject says of whose loss it is stays in the verb: on a short, the price's is not the person's."""
    names = "|".join(map(re.escape, sorted({*context.names, "it"}, key=len, reverse=True)))
    text = re.sub(rf"\b(?:{UP}|up) or (?:{DOWN}|down)\b|\b(?:{DOWN}|down) or (?:{UP}|up)\b", "moves", text)
    text = re.sub(rf"^(?:(?:{_LEAD_IN}) )+", "", text.replace("+/-", "±"))
    me, it = r"(?:i'?m|i am|i|(?:my )?position(?: is)?)", rf"(?:stock|shares?|\$?(?:{names})(?:'s)?)"
    text = re.sub(rf"^{me} (?:down|loses?|have lost)\b", "against me", text)
    text = re.sub(rf"^{me} (?:up|gains?|make)\b", "in my favor", text)
    text = re.sub(rf"^(?:{it} |price )+(?:is |goes )?(?:down|loses)(?= (?:by )?{NUMBER} ?%)", "falls", text)
    return re.sub(rf"^(?:(?:{_LEAD_IN}|i'?m|i am|{it}) )+", "", text)


def _timed(condition: Condition, on_close: bool, in_a_row: int, counted: str) -> Condition:
    measure = condition.measure
    daily = measure in OF_PRICES or measure is Measure.VIX
    of_another_kind = re.search("quarter|qtr|report" if daily else "day|session|week|month", counted)
    if not 1 <= in_a_row <= MOST_IN_A_ROW or (in_a_row > 1 and (of_another_kind or not (daily or measure in REPORTED))):
        raise BadInput(
            tr("“In a row” counts 1 to {most} closes, or reports of growth, margins or debt.", most=MOST_IN_A_ROW)
        )
    at_close = on_close or condition.on_close or in_a_row > 1 or measure in AT_THE_CLOSE or bool(condition.fast_days)
    return replace(condition, on_close=daily and at_close, in_a_row=in_a_row)


def _take_repeats(text: str, context: Context) -> tuple[str, int, str]:
    """The other words, how many in a row, and the words that said so."""
    text = re.sub(r"\btwice(?: in a row)?", "2 in a row", re.sub(r"^(?:second|2nd)(?= close)", "2", text))
    text = re.sub(
        rf"^({COUNT}) (?:(?:consecutive|straight) )?({_FALLING}|{_RISING}) (?:days|sessions|closes)\b",
        r"\2 for \1 days",
        text,
    )
    text = re.sub(rf"^({_FALLING}|{_RISING}) ({COUNT} days)$", r"\1 for \2", text)
    if found := re.search(rf"\bfor ({COUNT}|an?) (?:full |whole |straight )?(week|month)s?\b(?: {_RUNNING})?", text):
        return text.replace(found[0], ""), context.sessions(found[1], found[2]), found[0]
    for form in _IN_A_ROW:
        if found := re.search(form, text):
            rest = re.sub(rf"\b{_RUNNING}", "", text.replace(found[0], ""))
            return rest, count_in(next(filter(None, found.groups()))), found[0]
    return text, 1, ""


def _run(text: str, counted: str) -> list[Condition]:
    """Of `down 3 days in a row`, whose count has been taken."""
    found = re.fullmatch(rf"(?:is |goes )?(?:({_FALLING})|{_RISING})", text)
    if not found or not counted or re.search("week|month", counted):
        return []
    return [Condition(Measure.CHANGE, BELOW if found[1] else ABOVE, days=1, on_close=True)]


def _dated(text: str, context: Context) -> Rule | None:
    ahead = rf"(?:(?:are |is )?(?:coming(?: up)?|near|soon|due)|(?:are |is )?(?:in|within|<=?|under) {SPAN})"
    if found := re.fullmatch(rf"(?:{SPAN} before |before |upcoming )(?:its |the )?earnings", text) or re.fullmatch(
        rf"(?:earnings|reports(?: earnings)?)(?: {ahead})*", text
    ):
        unit = (found["unit"] or "d")[0]
        days = count_in(found["count"] or "") * {"w": 7, "m": 30, "y": 365}.get(unit, 1) if found["unit"] else None
        if (days or 0) > 60:
            raise BadInput(tr("An earnings alert can come up to 60 days before."))
        return ((Condition(Measure.EARNINGS, BELOW, Decimal(EARNINGS_NOTICE_DAYS if days is None else days), True),),)
    if on := _date(re.sub(r"^(?:(?:date|day|time|is|reaches|passes|>=?|on|by|after|from|until) )+", "", text), context):
        return ((on,),)
    return _with_deadline(text, context)


def _with_deadline(text: str, context: Context) -> Rule | None:
    """`not above 100 by march`, `still under 100 on 1 march`."""
    if not (found := re.fullmatch(_SHORT_OF, text)) or not (on := _date(found["day"], context)):
        return None
    what = re.sub(r"^(?:reach(?:ed)?|hit|at(?! or| least)|g[eo]t to)\b", "hits", found["what"])
    subject = re.sub(r"^(?:is|has|does) $", "", found["subject"] or "")
    inner = None if re.search(_SHORT_OF, what) else read_condition(subject + what, context)
    said, *others = [*(each for group in inner or () for each in group), None]
    if not said or any(others) or said.in_a_row > 1 or said.day or said.measure is Measure.EARNINGS:
        return None
    opposite, still = replace(said, side=-said.side, or_equal=not said.or_equal), found["how"] == "still"
    if found["when"] == "after":
        return ((said if still else opposite, on),)
    goal = replace(opposite if still else said, day=on.day, due=Due.BY)
    if found["when"] == "on" or (still and found["when"] == "in"):
        goal = replace(goal, due=Due.ON, on_close=goal.measure in OF_PRICES or goal.measure is Measure.VIX)
    return ((goal,),)


def _date(words: str, context: Context) -> Condition | None:
    # A bare "200d" is an average.
    day = None if re.fullmatch(r"\d+ ?d(?:ay)?", words) else read_day(words, context.today)
    if day and day < context.today:
        # English names the month in full here.
        named = f"{day.day} {day:%B %Y}" if spoken() is Language.ENGLISH else date_text(day, with_year=True)
        raise BadInput(tr("{day} has passed.", day=named))
    return Condition(Measure.DATE, ABOVE, or_equal=True, day=day) if day else None


def _compared(text: str, context: Context) -> list[Condition]:
    if cross := re.fullmatch(r"(death|golden) cross", text):
        return [Condition(Measure.FROM_AVERAGE, BELOW if cross[1] == "death" else ABOVE, days=200, fast_days=50)]
    extreme = re.fullmatch(rf"(?:(?:makes|hits|sets|at) )?(?P<whole>{EXTREME})", text)
    if extreme and (extreme["new"] or extreme["unit"]):
        text = f"{'below' if extreme['end'] in ('low', 'bottom') else 'above'} {extreme['whole']}"
    if not (said := take_comparison(text)):
        return []
    if not said.subject or re.fullmatch(AVERAGE, said.subject):
        return _price(said, context)
    if found := re.fullmatch(r"rsi ?\(?(\d{1,2})?\)?|(\d{1,2})[ -]day rsi", said.subject):
        if (level := said.number) is None or said.unit not in ("", "%"):
            return []
        if not 0 < level < 100 or (period := int(found[1] or found[2] or _RSI_DAYS)) < 2:
            raise BadInput(tr("RSI runs from 0 to 100, over 2 sessions or more."))
        return [Condition(Measure.RSI, said.side or (ABOVE if level > 50 else BELOW), level, said.or_equal, period)]
    if said.subject in ("volume", "vol"):
        usual = r"(?:(?:the|its) )?(?:(\d{1,3})[ -]?d(?:ay)? )?(?:average|avg|normal|usual)(?: volume)?"
        if found := re.fullmatch(rf"(?:({NUMBER}) ?(?:x|×|times))? ?(?:{usual})?", said.value):
            multiple, period = number_in(found[1] or "1"), context.within_reach(int(found[2] or _VOLUME_DAYS))
            return [Condition(Measure.VOLUME_MULTIPLE, said.side or ABOVE, multiple, said.or_equal, period)]
    return figure_condition(said)


def _price(said: Comparison, context: Context) -> list[Condition]:
    if said.number is not None and not said.subject and said.unit in ("", "$"):
        if said.number <= ZERO:
            raise BadInput(tr("A price must be above zero."))
        side = said.side or (context.price and (ABOVE if said.number > context.price else BELOW))
        return [Condition(Measure.PRICE, _known(side), said.number, said.or_equal)]
    if said.value in ("", "here", "now") or not (base := read_origin(said.value, None, context)):
        return []
    if said.subject:
        fast = read_origin(said.subject, None, context)
        if fast is None or (fast.measure, fast.exponential) != (base.measure, base.exponential):
            return []
        base = replace(base, fast_days=fast.days)
    natural = {Measure.FROM_HIGH: ABOVE, Measure.FROM_LOW: BELOW}.get(base.measure)
    return [replace(base, side=_known(said.side or natural))]


def _known(side: int | Decimal | None) -> int:
    if not side:
        raise BadInput(tr("I cannot tell which way that goes. Say “above” or “below”."))
    return int(side)
