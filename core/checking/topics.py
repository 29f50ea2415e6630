"""What a figure is a figure of. One table reads both a claim and a fact's label, so that the two can be paired."""

import re
from dataclasses import dataclass, replace

from core.checking.chinese import glossed
from core.checking.numerals import without_dates
from core.dates import MONTHS
from core.patterns import LazyPattern

_MA = r"(?:[ -]?(?:simple )?(?:moving[ -])?(?:averages?|avg|line|[se]?mas?))"
_LAST = r"(?:(?:last|past|trailing|prior) )"
_YEAR = r"(?:52[ -]?w(?:ee)?k?|(?:one|1)[ -]year|12[ -]month|yearly|annual|year's)"


def _average(days: int, word: str) -> str:
    return rf"(?:{days}|{word})(?:[ -]?(?:day|d|dma|session)\b{_MA}?|{_MA}|-(?=,| and| or))|[se]?ma[ (-]?{days}\b"


def _span(*lengths: str) -> str:
    return "|".join(each.replace(" ", "[ -]") for each in lengths)


def _scored(strategy: str) -> str:
    return rf"(?:{strategy})(?: strategy)?(?:'s)?(?: scor(?:es?|ed|ing)|(?= (?:is |of |at )?(?:0\.\d+(?![\d%])|1\.00)))"


_STRATEGIES = {
    "momentum": "momentum",
    "macro": "macro",
    "statarb": "stat[ -]?arb|statistical arbitrage",
    "contrarian": "contrarian",
    "exotic": "exotic",
}
# A name with a dot is one kind of the topic before it. Where two match at one place, the first wins.
_TOPICS = {
    "score.consensus": r"consensus(?: score|(?= (?:is |of |at )?(?:0\.|1\.0)))",
    **{f"score.{name}": _scored(words) for name, words in _STRATEGIES.items()},
    "z_score": r"z[ -]?score(?: (?:against|to|vs\.?|versus) spy)?",
    "score": r"scores?|scoring|scored",
    "correlation": r"correlat(?:ion|ed)(?: (?:with|to) spy)?",
    "volume.average": r"(?:20[ -]day )?(?:average|avg|normal|usual|typical) (?:daily )?(?:trading )?(?:volume"
    r"|turnover)"
    r"|(?:(?<=than )|(?<=x )|(?<=times )|(?<=% of )|(?<=above )|(?<=below ))(?:usual|normal|average)(?! \w)",
    "volume": r"volumes?|turnover|shares (?:traded|changed hands)|changed hands",
    "volatility": r"(?:(?:20|30)[ -]day )?(?:reali[sz]ed |historical |annuali[sz]ed )*vol(?:atility)?",
    "level.high": rf"{_YEAR} (?:high|peak|top)s?|(?:all-time|record) highs?|(?:high|peak) of the (?:past )?year",
    "level.low": rf"{_YEAR} (?:low|trough|bottom)s?|(?:low|trough) of the (?:past )?year",
    "level": rf"{_YEAR} range|(?<=its )(?:highs?|lows?|peak)|(?<=the )(?:highs?|lows?|peak)(?! of)"
    r"(?![ -][a-z]+ spread)|drawdown|highest|lowest",
    "return.week": _span(
        rf"{_LAST}week", "(?:this|one|1|a|the) week", "(?:5|five) (?:trading )?(?:day|session)s?", "weekly"
    ),
    "return.quarter": _span(
        "(?:3|three) (?:month|mo)s?",
        "(?:60|63|90) (?:trading )?(?:day|session)s?",
        "(?:past|the) quarter",
        "over three",
    ),
    "return.half": _span(
        "(?:6|six) (?:month|mo)s?", "half (?:a )?year", "over six", "126 (?:trading )?(?:day|session)s?"
    ),
    "return.month": _span(
        f"{_LAST}month", "(?:one|1|a|the) month", "monthly", "(?:2[01]|30) (?:trading )?(?:day|session)s"
    ),
    "return.to_date": _span(
        "ytd",
        "year to date",
        "(?:so far )?this year",
        r"(?:in|for) 20\d\d",
        r"20\d\d (?:gain|return|loss)",
        "since (?:january|the start of)",
    ),
    "year_on_year": _span("year (?:on|over) year", "y/?o?y", "(?:from )?a year (?:ago|earlier)"),
    "return.year": _span(f"{_LAST}year", "(?:one|1|a) year(?!.to.date)", "(?:12|twelve) months?", "52 weeks"),
    "return.day": r"today|on the day|(?:the )?day's (?:change|move)|day[ _](?:change|gain)|(?:1|one)[ -]day|(?:last"
    r"|latest) session"
    r"|daily (?:change|gain|loss|move)|on (?:mon|tues|wednes|thurs|fri)day",
    "average.20": _average(20, "twenty"),
    "average.50": _average(50, "fifty"),
    "average.200": _average(200, "two-hundred"),
    "average": r"moving averages?",
    "rsi": r"rsi(?:14)?|relative strength index",
    "macd.signal": r"(?:macd[ _])?signal(?: line)?",
    "macd": r"macd",
    "atr": r"atr(?:14)?|(?:average )?true range|(?:average |typical )?daily (?:swings?|ranges?|moves)|(?:a|per) day",
    "band.upper": r"upper (?:bollinger(?: band)?|band)|bollinger[ _]upper",
    "band.lower": r"lower (?:bollinger(?: band)?|band)|bollinger[ _]lower",
    "band": r"bollinger(?: bands?)?",
    "cap": r"market[ -](?:cap(?:itali[sz]ation)?|value)|mkt cap|valued at|values|valuation|worth|company",
    "multiple.forward": r"(?:forward|fwd|next year's)(?: (?:p/?e|price[ -]to[ -]earnings|earnings|multiple"
    r"|estimates))?",
    "multiple.book": r"p/b|price[ /-](?:to[ -])?book|book value|(?<=x )book|(?<=times )book",
    "multiple.sales": r"p/s|price[ /-](?:to[ -])?sales|(?:(?<=x )|(?<=times ))(?:trailing )?(?:sales|revenues?)",
    "multiple.ebitda": r"(?:ev ?/ ?)?ebitda",
    "multiple.peg": r"peg",
    "multiple.earnings": r"(?:trailing )?(?:p/?e\b|price[ /-](?:to[ -])?earnings)|(?:(?<=x )|(?<=times ))"
    r"(?:trailing )?earnings"
    r"|trailing(?: earnings| multiple)?",
    "multiple": r"multiples?",
    "margin.gross": r"gross(?: profit)?(?: margins?)?",
    "margin.operating": r"(?:operating|op|ebit)(?: margins?|(?= and| at|,| \W?\d))",
    "margin.net": r"(?:net(?: profit)?|profit) margins?|net(?= (?:of|at|is|\W?\d))|net profit|(?<=% )net",
    "margin": r"margins?|cents (?:of|on|in|from) (?:every|each|the)",
    "eps": r"earnings per share",
    "earnings_date": r"(?:next )?earnings (?:date|report|call|release|day)|next[ _]earnings|reports?(?: earnings)?"
    r"|results"
    r"|earnings(?= (?:are |is |come |land |arrive )?(?:on|in|due|scheduled|just|only|set|slated|expected on))"
    r"|(?<=to )earnings|(?<=until )earnings",
    "growth.revenue": r"(?:revenues?|sales|top[ -]line)(?: growth)?",
    "growth.earnings": r"(?:earnings|eps|profits?|bottom[ -]line|net income|earned)(?: growth)?",
    "growth": r"growth|growing",
    "roe": r"roe|return on equity",
    "debt": r"debt(?:[ /-](?:to[ -])?equity)?|d/e|leverage",
    "cash_flow": r"(?:free[ -])?cash[ -]flows?|fcf",
    "expense": r"expense ratio",
    "beta": r"beta",
    "vix": r"vix|fear (?:gauge|index)",
    "spread": r"(?:high[ -]yield|hy|credit|junk)(?:[ -]bond)?(?: credit)? spreads?|spreads?",
    "rate.ten": r"(?:yields? on (?:the )?)?(?:10|ten)[ -]?(?:year|yr|y)(?: treasury)?(?: yields?)?",
    "rate.bill": r"t-bills?(?: yields?)?|(?:treasury )?bills?(?: yield)?",
    "dividend": r"dividend(?: yield)?|yield(?:s|ing)?",
    "market": r"spy|s&p(?: ?500)?|the (?:broad(?:er)? )?(?:market|index)(?![ -](?:cap|val))",
    "bitcoin": r"bitcoin|btc",
    "unlisted": r"short interest|market share|insiders?|buybacks?|backlog|guidance|enterprise value|implied"
    r"|institution\w+",
    "cost": r"(?:average|avg)[ _](?:cost|entry)|cost(?: basis)?|basis|bought at|paid",
    "weight": r"(?:of|in) (?:the|your) (?:book|portfolio|account|equity)|share[ _]of[ _]book|weight(?:ing)?",
    "stop": r"stops?(?:[ -]loss)?",
    "target": r"(?:price )?targets?",
    "quantity": r"quantity",
    "equity": r"equity|account value",
    "cash": r"cash",
    "previous": r"(?:previous|prior|yesterday's) close",
    "price": r"(?:share |stock |last |closing )?prices?|clos(?:ed|ing|e)(?= at| of)|trad(?:es|ing|ed)|quoted?"
    r"|a share|per share",
    **{f"month.{name}": rf"{name}|{name[:3]}\b" for name in MONTHS if name != "may"},
    "month.may": r"(?-i:May)",
}
_NAMES = list(_TOPICS)
_EITHER = "|".join(f"(?P<t{index}>{pattern})" for index, pattern in enumerate(_TOPICS.values()))
_ANY = LazyPattern(rf"(?<![a-z])(?=[a-z0-9])(?:{_EITHER})(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Mention:
    topic: str
    start: int
    end: int


def mentions_in(text: str) -> list[Mention]:
    text = without_dates(glossed(text))
    found = [Mention(_NAMES[int(str(each.lastgroup)[1:])], *each.span()) for each in _ANY.finditer(text)]
    # "From a year ago" is of the business where the text speaks of one, and otherwise of the price.
    of_business = any(each.topic.startswith(("growth", "margin", "eps")) for each in found)
    return [
        replace(each, topic="return.year") if each.topic == "year_on_year" else each
        for each in found
        if not (of_business and each.topic == "year_on_year")
    ]


def is_kind_of(topic: str, named: str) -> bool:
    """ "Margins" can mean the gross margin, and "the MACD" does not mean its signal line."""
    return topic == named or (topic.startswith(f"{named}.") and named not in ("macd", "volume"))
