"""The common forms of one condition: `2 closes below sma50`, `gross margin < 55%`, `down 15% from entry`."""

import re
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from core.criteria import ABOVE, AT_THE_CLOSE, BELOW, OF_PRICES, REPORTED, Condition, Measure, Rule
from core.criteria.comparisons import DOWN, NUMBER, UP, Comparison, figure_condition, number_in, take_comparison
from core.dates import COUNT, count_in, read_day
from core.errors import BadInput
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
_SPAN = (
    rf"(?P<count>{COUNT}|an?|single)?[ -]?(?:trading )?(?P<unit>days?|d|sessions?|weeks?|wks?|w|months?|mos?|years?|y)"
)
_WINDOW = rf"\b(?:(?:in|over|within) (?:the )?(?:last |past )?(?:a (?=single))?{_SPAN}|(?P<today>{_TODAY}))\b"
_KIND = r"(?: (?:simple |exponential )?(?:moving )?(?:average|avg|sma|ema|ma|line))"
_AVERAGE = rf"(?:the |its )?(?:[sed]?ma[ -]?\(?(\d{{1,4}})\)?|(\d{{1,4}})[ -]?(?:(?:days?|d){_KIND}?|[sed]?ma))"
_LEAD_IN = r"if|when|once|either|any|an?(?! \w+s?$)|the|its|there is|we get|i'?m|i am|stock|shares?"
_EXTREME = rf"(?:(?:the|its|a) )?(?P<new>new )?(?:recent |{_SPAN}[ -])?(?P<end>high|peak|top|low|bottom)s?"
_ENTRY = r"(?:(?:my|the) )?(?:entry|cost|buy|purchase|average cost|cost basis|break[ -]?even)(?: price)?"
_MARKET = r"(?:the )?(?:spy|s&p(?: ?500)?|market|index)"
_PERCENT = rf"(?P<sign>[-+])?(?P<size>{NUMBER}) ?(?:%|percent|pct|points|pts)(?: or more|\+)?"
_BY = r"(?:(?:by|of|over|more than|at least|above|exceeds|>=?|is) )*"


@dataclass(frozen=True)
class Context:
    """What words are read against."""

    today: date
    # The symbol and its names, in lower case.
    names: frozenset[str] = frozenset()
    # It tells which way "hits 400" goes.
    price: Decimal | None = None
    # Of the position: which way a loss lies.
    direction: int = 1
    # In a thesis "down 15%" is from the entry, and "its high" the one from now on.
    is_thesis: bool = False
    trades_every_day: bool = False

    def sessions(self, count: str | None, unit: str) -> int:
        week, month, year = (7, 30, 364) if self.trades_every_day else (5, 21, 250)
        days = count_in(count or "") * {"w": week, "m": month, "y": year}.get(unit[0], 1)
        # A year is also called 52 weeks or 12 months.
        return self.within_reach(year if year < days <= year * 1.04 and unit[0] in "wm" else days)

    def within_reach(self, days: int) -> int:
        if not 1 <= days <= (longest := 364 if self.trades_every_day else 250):
            raise BadInput(f"A criterion can look back from 1 to {longest} sessions.")
        return days


def read_condition(words: str, context: Context) -> Rule | None:
    """None for words that are no known form. Raises `BadInput` for a known form that makes no sense."""
    text = re.sub(r"\s*([<>]=?)\s*", r" \1 ", words.lower().replace("≤", "<=").replace("≥", ">="))
    names = "|".join(map(re.escape, sorted({*context.names, "it"}, key=len, reverse=True)))
    text = re.sub(rf"^(?:(?:{_LEAD_IN}|\$?(?:{names})(?:'s)?) )+", "", " ".join(text.split()))
    if dated := _dated(text, context):
        return dated
    text, in_a_row = _take_repeats(text)
    text, closes = re.subn(r"\b(?:(?:on|at) (?:a|the) )?(?:daily )?clos(?:es?|ed|ing)(?: basis| price)?\b", "", text)
    days = None
    if window := re.search(_WINDOW, text):
        days = 1 if window["today"] else context.sessions(window["count"], window["unit"])
        text = text.replace(window[0], "")
    text = re.sub(r"^(?:share )?price\b(?! ?(?:/|to book|to sales|to earnings))", "", " ".join(text.split())).strip()
    found = _move(text, days, context) or _against_market(text, days, context)
    if not found and days is None:
        found = _compared(text, context)
    return tuple((_timed(each, bool(closes), in_a_row),) for each in found) or None


def _timed(condition: Condition, on_close: bool, in_a_row: int) -> Condition:
    measure = condition.measure
    daily = measure in OF_PRICES or measure is Measure.VIX
    if not 1 <= in_a_row <= MOST_IN_A_ROW or (in_a_row > 1 and not daily and measure not in REPORTED):
        raise BadInput(f"“In a row” counts 1 to {MOST_IN_A_ROW} closes, or reports of growth, margins or debt.")
    at_close = on_close or in_a_row > 1 or measure in AT_THE_CLOSE or bool(condition.fast_days)
    return replace(condition, on_close=daily and at_close, in_a_row=in_a_row)


def _take_repeats(text: str) -> tuple[str, int]:
    text = re.sub(r"\btwice(?: in a row)?", "2 in a row", re.sub(r"^(?:second|2nd)(?= close)", "2", text))
    for form in _IN_A_ROW:
        if found := re.search(form, text):
            rest = re.sub(rf"\b{_RUNNING}", "", text.replace(found[0], ""))
            return rest, count_in(next(filter(None, found.groups())))
    return text, 1


def _dated(text: str, context: Context) -> Rule | None:
    ahead = rf"(?:(?:are |is )?(?:coming(?: up)?|near|soon|due)|(?:are |is )?(?:in|within|<=?|under) {_SPAN})"
    if found := re.fullmatch(rf"(?:{_SPAN} before |before |upcoming )(?:its |the )?earnings", text) or re.fullmatch(
        rf"(?:earnings|reports(?: earnings)?)(?: {ahead})*", text
    ):
        unit = (found["unit"] or "d")[0]
        days = count_in(found["count"] or "") * {"w": 7, "m": 30, "y": 365}.get(unit, 1) if found["unit"] else None
        if (days or 0) > 60:
            raise BadInput("An earnings alert can come up to 60 days before.")
        return ((Condition(Measure.EARNINGS, BELOW, Decimal(EARNINGS_NOTICE_DAYS if days is None else days), True),),)
    if on := _date(re.sub(r"^(?:(?:date|day|time|is|reaches|passes|>=?|on|by|after|from|until) )+", "", text), context):
        return ((on,),)
    # "Not above 100 by March" and "still under 100 in March".
    deadline = re.fullmatch(r"(still|not|isn'?t|hasn'?t|doesn'?t|has not|does not) (.+) (?:by|on|in|after) (.+)", text)
    if deadline and (on := _date(deadline[3], context)):
        inner = read_condition(re.sub(r"^(?:reach(?:ed)?|hit|at|got to)\b", "hits", deadline[2]), context)
        if inner and len(inner) == len(inner[0]) == 1 and inner[0][0].in_a_row == 1:
            met = inner[0][0]
            return ((met if deadline[1] == "still" else replace(met, side=-met.side, or_equal=not met.or_equal), on),)
    return None


def _date(words: str, context: Context) -> Condition | None:
    # A bare "200d" is an average.
    day = None if re.fullmatch(r"\d+ ?d(?:ay)?", words) else read_day(words, context.today)
    if day and day < context.today:
        raise BadInput(f"{day.day} {day:%B %Y} has passed.")
    return Condition(Measure.DATE, ABOVE, or_equal=True, day=day) if day else None


def _move(text: str, days: int | None, context: Context) -> list[Condition]:
    """Such as `down 15% from entry`, `20% off its high`, `moves 5% in a day` and `change < -3%`."""
    ways = rf"{DOWN}|{UP}|down|up|below|above|under|over|off|los(?:es?|s)|draw ?down|mov(?:es?|ing)|changes?|swings?|±"
    origin = r"(?: (?:from|of|off|below|under|above|over|since|vs) ?(?:of |from )?| )(?P<origin>[^%]+?)"
    text = re.sub(r"^(?:(?:is|goes|trades|gets|gaps|day|daily|more than|at least) )+", "", text)
    # "Drawdown from entry > 10%" is "drawdown > 10% from entry".
    text = re.sub(r"^(\S+) (from [a-z][\w -]+?) ((?:[<>]=?|over|above|of|exceeds) .*%)$", r"\1 \3 \2", text)
    found = re.fullmatch(
        rf"(?:(?P<way>{ways}) ?(?P<than><=? |below )?{_BY})?{_PERCENT}(?: (?P<after>{ways}|either way))?(?:{origin})?",
        text,
    )
    if not found:
        return []
    said = " ".join(filter(None, [found["way"], found["after"], found["sign"]]))
    size, whence = number_in(found["size"]) / 100, found["origin"] or ""
    if re.search(r"\b(?:loss|draw ?down)", said):
        sides = [-context.direction]
    elif re.search(rf"\b(?:{DOWN}|down|below|under|off|loses?)\b|-", said):
        sides = [BELOW]
    elif re.search(rf"\b(?:{UP}|up|above|over)\b|\+", said):
        sides = [ABOVE]
    else:
        sides = [ABOVE] if said.startswith("change") and ">" in text else [BELOW, ABOVE]
    if found["than"] and found["sign"] != "-":
        return []
    if "draw" in said and not whence and days is None:
        whence = "high" if context.direction > 0 else "low"
    if not (base := _origin(whence, days or (1 if said.startswith("change") and not whence else None), context)):
        return []
    if base.measure in (Measure.FROM_HIGH, Measure.FROM_LOW):
        sides = [BELOW if base.measure is Measure.FROM_HIGH else ABOVE]
    elif not said and base.measure is Measure.FROM_ENTRY:
        sides = [-context.direction]
    if not size or (size >= 1 and sides == [BELOW]):
        raise BadInput("A move must be above 0%, and a fall under 100%.")
    return [replace(base, side=side, threshold=size * side, or_equal=True) for side in sides]


def _origin(words: str, days: int | None, context: Context) -> Condition | None:
    """What a price is set against, with its side and threshold still to be filled in."""
    if days is not None:
        return None if words else Condition(Measure.CHANGE, 0, days=days)
    if re.fullmatch(_ENTRY, words) or (not words and context.is_thesis):
        return Condition(Measure.FROM_ENTRY, 0)
    if words in ("", "here", "now"):
        return Condition(Measure.FROM_START, 0)
    if found := re.fullmatch(_EXTREME, words):
        year = 0 if context.is_thesis and not found["new"] else context.sessions(None, "year")
        measure = Measure.FROM_LOW if found["end"] in ("low", "bottom") else Measure.FROM_HIGH
        return Condition(measure, 0, days=context.sessions(found["count"], found["unit"]) if found["unit"] else year)
    if found := re.fullmatch(_AVERAGE, words):
        period = context.within_reach(int(found[1] or found[2]))
        if period == 1:
            raise BadInput("An average needs at least 2 sessions.")
        return Condition(Measure.FROM_AVERAGE, 0, days=period, exponential=bool(re.search("ema|expon", words)))
    return None


def _against_market(text: str, days: int | None, context: Context) -> list[Condition]:
    lagging, leading = (
        r"under-?perform(?:s|ing)?|lag(?:s|ging)?|trail(?:s|ing)?",
        r"out-?perform(?:s|ing)?|beat(?:s|ing)?",
    )
    found = re.fullmatch(rf"(?:(?P<lags>{lagging})|{leading}) {_MARKET}(?: {_BY}{_PERCENT})?", text) or re.fullmatch(
        rf"(?:relative )?strength(?: (?:vs\.?|against|to) {_MARKET})? (?:(?P<lags><=?|below|under)|>=?|above|over) "
        rf"(?P<sign>[-+])?(?P<size>{NUMBER}) ?%?",
        text,
    )
    if not found:
        return []
    side, size = BELOW if found["lags"] else ABOVE, number_in(found["size"] or "0") / 100
    threshold = size * ((-1 if found["sign"] == "-" else 1) if "strength" in text else side)
    return [Condition(Measure.STRENGTH, side, threshold, bool(size), days or context.sessions(None, "month"))]


def _compared(text: str, context: Context) -> list[Condition]:
    if cross := re.fullmatch(r"(death|golden) cross", text):
        return [Condition(Measure.FROM_AVERAGE, BELOW if cross[1] == "death" else ABOVE, days=200, fast_days=50)]
    if (extreme := re.fullmatch(rf"(?:(?:makes|hits|sets|at) )?{_EXTREME}", text)) and (
        extreme["new"] or extreme["unit"]
    ):
        text = (
            f"{'below' if extreme['end'] in ('low', 'bottom') else 'above'} {text[re.search(_EXTREME, text).start() :]}"  # type: ignore[union-attr]
        )
    if not (said := take_comparison(text)):
        return []
    if not said.subject or re.fullmatch(_AVERAGE, said.subject):
        return _price(said, context)
    if found := re.fullmatch(r"rsi ?\(?(\d{1,2})?\)?|(\d{1,2})[ -]day rsi", said.subject):
        if (level := said.number) is None or said.unit not in ("", "%"):
            return []
        if not 0 < level < 100 or (period := int(found[1] or found[2] or _RSI_DAYS)) < 2:
            raise BadInput("RSI runs from 0 to 100, over 2 sessions or more.")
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
            raise BadInput("A price must be above zero.")
        side = said.side or (context.price and (ABOVE if said.number > context.price else BELOW))
        return [Condition(Measure.PRICE, _known(side), said.number, said.or_equal)]
    if said.value in ("", "here", "now") or not (base := _origin(said.value, None, context)):
        return []
    if said.subject:
        fast = _origin(said.subject, None, context)
        if fast is None or (fast.measure, fast.exponential) != (base.measure, base.exponential):
            return []
        base = replace(base, fast_days=fast.days)
    natural = {Measure.FROM_HIGH: ABOVE, Measure.FROM_LOW: BELOW}.get(base.measure)
    return [replace(base, side=_known(said.side or natural))]


def _known(side: int | Decimal | None) -> int:
    if not side:
        raise BadInput("I cannot tell which way that goes. Say “above” or “below”.")
    return int(side)
