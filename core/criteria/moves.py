"""A price set against an earlier one, an average, the entry or SPY: `down 15% from entry`, `lags spy by 10%`."""

import re
from dataclasses import replace

from core.criteria import ABOVE, BELOW, Condition, Measure
from core.criteria.comparisons import DOWN, NUMBER, UP, number_in
from core.criteria.context import Context
from core.dates import COUNT
from core.errors import BadInput
from core.language import tr

SPAN = (
    rf"(?P<count>{COUNT}|an?|single)?[ -]?(?:trading )?(?P<unit>days?|d|sessions?|weeks?|wks?|w|months?|mos?|years?|y)"
)
_KIND = r"(?: (?:simple |exponential )?(?:moving )?(?:average|avg|sma|ema|ma|line))"
AVERAGE = (
    rf"(?:(?:the |its )?(?:[sed]?ma[ -]?\(?(\d{{1,4}})\)?|(\d{{1,4}})[ -]?(?:(?:days?|d){_KIND}?|[sed]?ma))"
    r"|the (20|21|50|100|200))"
)
EXTREME = rf"(?:(?:the|its|a) )?(?P<new>new )?(?:recent |{SPAN}[ -])?(?P<end>high|peak|top|low|bottom)s?"
_ENTRY = r"(?:(?:my|the) )?(?:entry|cost|buy|purchase|average cost|cost basis|break[ -]?even)(?: price)?"
_MARKET = r"(?:the )?(?:spy|s&p(?: ?500)?|market|index)"
_PERCENT = rf"(?P<sign>[-+])?(?P<size>{NUMBER}) ?(?:%|percent|pct|(?P<points>points?|pts?))(?: or more|\+)?"
_BY = r"(?:(?:by|of|over|more than|at least|above|exceeds|>=?|is) )*"
_AGAINST_ME, _FOR_ME = r"against (?:me|my position)", r"in my favou?r|my way"
_WAYS = (
    rf"{DOWN}|{UP}|down|up|below|above|under|over|off|los(?:es?|s)|draw ?down|mov(?:es?|ing)|changes?|swings?|±"
    rf"|{_AGAINST_ME}|{_FOR_ME}"
)


def read_move(text: str, days: int | None, period: str, context: Context) -> list[Condition]:
    """Such as `down 15% from entry`, `20% off its high`, `moves 5% in a day` and `change < -3%`."""
    origin = r"(?: (?:from|of|off|below|under|above|over|since|vs) ?(?:of |from )?| )(?P<origin>[^%]+?)"
    text = re.sub(r"^(?:(?:is|goes|trades|gets|gaps|day|daily|more than|at least|moves(?= against)) )+", "", text)
    # "Drawdown from entry > 10%" is "drawdown > 10% from entry".
    text = re.sub(r"^(\S+) (from [a-z][\w -]+?) ((?:[<>]=?|over|above|of|exceeds) .*%)$", r"\1 \3 \2", text)
    found = re.fullmatch(
        rf"(?:(?P<way>{_WAYS}) ?(?P<than><=? |below )?{_BY})?{_PERCENT}"
        rf"(?: (?P<after>{_WAYS}|either way))?(?:{origin})?",
        text,
    )
    if not found or (found["than"] and found["sign"] != "-"):
        return []
    said = " ".join(filter(None, [found["way"], found["after"], found["sign"]]))
    size, whence = number_in(found["size"]) / 100, found["origin"] or ""
    if not whence and days is None and not period:
        if "draw" in said:
            whence = "high" if context.direction > 0 else "low"
        elif re.search(f"{_AGAINST_ME}|{_FOR_ME}", said):
            whence = "entry"
        elif said.startswith("change"):
            days = 1
    base = Condition(Measure.CHANGE, 0, period=period) if period else read_origin(whence, days, context)
    if not base or (period and whence):
        return []
    if found["points"]:
        raise BadInput(
            tr("“{size} points” could be dollars or percent. Say “{size}%”, or a price.", size=found["size"])
        )
    sides = [ABOVE] if said == "change" and ">" in text else _sides(said, base.measure, found["size"], context)
    if not size or (size >= 1 and sides == [BELOW]):
        raise BadInput(tr("A move must be above 0%, and a fall under 100%."))
    return [replace(base, side=side, threshold=size * side, or_equal=True) for side in sides]


def _sides(said: str, measure: Measure, size: str, context: Context) -> list[int]:
    if measure in (Measure.FROM_HIGH, Measure.FROM_LOW):
        return [BELOW if measure is Measure.FROM_HIGH else ABOVE]
    from_entry, loses = measure is Measure.FROM_ENTRY, bool(re.search(r"\bloses?\b", said))
    if re.search(rf"\b(?:loss|draw ?down|{_AGAINST_ME})", said) or (from_entry and (loses or not said)):
        return [-context.direction]
    if re.search(_FOR_ME, said):
        return [context.direction]
    if context.direction < 0 and (loses or (from_entry and "down" in said)):
        raise BadInput(
            tr(
                "You are short, so that could mean the price or your position. Say “falls {size}%” or "
                "“{size}% against me”.",
                size=size,
            )
        )
    if re.search(rf"\b(?:{DOWN}|down|below|under|off|loses?)\b|-", said):
        return [BELOW]
    return [ABOVE] if re.search(rf"\b(?:{UP}|up|above|over)\b|\+", said) else [BELOW, ABOVE]


def read_origin(words: str, days: int | None, context: Context) -> Condition | None:
    """What a price is set against, with its side and threshold still to be filled in."""
    if days is not None:
        return None if words else Condition(Measure.CHANGE, 0, days=days)
    if re.fullmatch(_ENTRY, words) or (not words and context.is_thesis):
        return Condition(Measure.FROM_ENTRY, 0)
    if words in ("", "here", "now"):
        return Condition(Measure.FROM_START, 0)
    if found := re.fullmatch(EXTREME, words):
        year = 0 if context.is_thesis and not found["new"] else context.sessions(None, "year")
        measure = Measure.FROM_LOW if found["end"] in ("low", "bottom") else Measure.FROM_HIGH
        return Condition(measure, 0, days=context.sessions(found["count"], found["unit"]) if found["unit"] else year)
    if found := re.fullmatch(AVERAGE, words):
        period = context.within_reach(int(found[1] or found[2] or found[3]))
        if period == 1:
            raise BadInput(tr("An average needs at least 2 sessions."))
        return Condition(Measure.FROM_AVERAGE, 0, days=period, exponential=bool(re.search("ema|expon", words)))
    return None


def read_against_market(text: str, days: int | None, context: Context) -> list[Condition]:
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
