"""Something set against a value, however the comparison is put; and the company's figures by their names."""

import re
from dataclasses import dataclass
from decimal import Decimal

from core.criteria import ABOVE, BELOW, FIGURES, RATES, Condition, Measure
from core.errors import Ambiguous, BadInput, Choice
from core.language import tr
from core.money import plain
from core.number_words import plain_digits
from core.patterns import LazyPattern

NUMBER = r"(?:\d{1,15}(?:[.,]\d{1,10}){0,4}|\.\d{1,10})"
DOWN = (
    r"drop(?:s|ped|ping)?|fall(?:s|ing)?|fell|dip(?:s|ped|ping)?|slip(?:s|ping)?|sink(?:s|ing)?|declin(?:es?|ing)"
    r"|slow(?:s|ing)?|shrink(?:s|ing)?|compress(?:es|ing)?|pulls? back|pullback|tanks?|crash(?:es)?"
)
UP = r"ris(?:es?|ing)|climb(?:s|ing)?|rall(?:y|ies)|jump(?:s|ing)?|gain(?:s|ing)?|spik(?:es?|ing)|surg(?:es?|ing)|pops?"
_STATE = (
    r"is|are|go(?:es|ing)?|gets?|trad(?:es?|ing)|stay(?:s|ing)?|mov(?:es?|ing)|break(?:s|ing)?|cross(?:es|ing)?|back"
)
COMPARISON = LazyPattern(
    rf"(?:^| )(?P<verbs>(?:(?:{_STATE}|{DOWN}|{UP}|sustained|decisive|out) )*?)(?:"
    rf"(?P<down_to><=|at or (?:below|under)|(?:{DOWN}|down)(?: back)? to)"
    rf"|(?P<up_to>>=|at or (?:above|over)|at least|(?:{UP}|up)(?: back)? to)"
    r"|(?P<below><|below|under|beneath|(?:less|lower) than|los(?:es?|ing))"
    r"|(?P<above>>|above|over|(?:more|higher|greater) than|exceed(?:s|ing)?|tops|reclaims?)"
    r"|(?:hit(?:s|ting)?|reach(?:es|ing)?|touch(?:es)?|at|to(?! [a-z])|=|@)"
    r"|(?:cross(?:es)?|breaks?)(?= the |\W*\d| [sed]?ma)"
    r") (?P<value>.+)"
)
_SCALES = {"k": 3, "m": 6, "million": 6, "b": 9, "bn": 9, "billion": 9, "t": 12, "trillion": 12}
_VALUE = LazyPattern(
    rf"(?P<sign>[-+])?(?P<dollar>\$ ?)?(?P<number>{NUMBER}) ?(?P<scale>{'|'.join(_SCALES)})?"
    r" ?(?P<unit>%|percent|pct|x|\$|usd|dollars|shares)?(?: (?:yoy|y/y|year o(?:n|ver) year))?"
)
_NAMES = {
    r"(?:(?:revenue|sales|rev|top[ -]line) )?growth(?: rate)?": Measure.REVENUE_GROWTH,
    r"(?:earnings|eps|profit) growth": Measure.EARNINGS_GROWTH,
    r"gross(?: profit)? margins?|gm": Measure.GROSS_MARGIN,
    r"(?:operating|op|ebit) margins?": Measure.OPERATING_MARGIN,
    r"(?:net|profit|net profit) margins?": Measure.NET_MARGIN,
    r"roe|return on equity": Measure.RETURN_ON_EQUITY,
    r"debt(?:(?: ?/ ?|[ -]to[ -])equity)?(?: ratio)?|d/e|leverage": Measure.DEBT_TO_EQUITY,
    r"fcf|free cash ?flow": Measure.FREE_CASH_FLOW,
    r"(?:trailing )?(?:p/?e|price(?: ?/ ?|[ -]to[ -])earnings)(?: ratio| multiple)?": Measure.PE,
    r"(?:forward|fwd) p/?e(?: ratio)?": Measure.FORWARD_PE,
    r"p/b|price(?: ?/ ?|[ -]to[ -])book": Measure.PRICE_TO_BOOK,
    r"p/s|price(?: ?/ ?|[ -]to[ -])sales": Measure.PRICE_TO_SALES,
    r"market cap(?:italisation|italization)?|mcap": Measure.MARKET_CAP,
    r"\^?vix": Measure.VIX,
    r"volume|vol": Measure.VOLUME,
}
_AMOUNTS = (Measure.FREE_CASH_FLOW, Measure.MARKET_CAP, Measure.VOLUME)
# Sources print debt to equity both as 1.5 and as 150.
_SURELY_A_PERCENTAGE = 20
_SURELY_IN_FULL = 1_000_000


@dataclass(frozen=True)
class Comparison:
    subject: str
    # 0 where the words give no direction, as in "hits 400".
    side: int
    or_equal: bool
    value: str
    # Where the value is a figure. The unit is `%`, `$`, `x` or nothing.
    number: Decimal | None = None
    unit: str = ""
    is_scaled: bool = False


def spaced(words: str) -> str:
    """In lower case, with one space around each `<` and `>`."""
    return " ".join(re.sub(r"[<>]=?", r" \g<0> ", words.lower().replace("≤", "<=").replace("≥", ">=")).split())


def number_in(typed: str) -> Decimal:
    if digits := plain_digits(typed):
        return Decimal(digits)
    raise BadInput(tr("I cannot read “{typed}” as a figure; write it like 1500.25.", typed=typed))


def take_comparison(text: str) -> Comparison | None:
    text = re.sub(r"(?:(?:turns?|turning|goes|is) )?negative$", "< 0", text)
    if bounded := re.fullmatch(r"(.*?)(?:(?:is|at|hits) )?(\S+) or (?:(less|lower|below)|more|higher|above)", text):
        text = f"{bounded[1]}{'<=' if bounded[3] else '>='} {bounded[2]}"
    text = re.sub(
        rf"^(?=\$?{NUMBER}k?$)", "at ", re.sub(rf"^vol(?:ume)? (?={NUMBER} ?(?:x|×|times))", "volume >= ", text)
    )
    if not (found := COMPARISON.search(text)):
        return None
    side = BELOW if found["down_to"] or found["below"] else ABOVE if found["up_to"] or found["above"] else 0
    subject = re.sub(r"^(?:yoy|quarterly|annual) ", "", text[: found.start()].strip())
    said = (subject, side, not (found["below"] or found["above"]), found["value"])
    if not (value := _VALUE.fullmatch(found["value"])):
        return Comparison(*said)
    number = number_in(value["number"]) * 10 ** _SCALES.get(value["scale"], 0) * (-1 if value["sign"] == "-" else 1)
    unit = {"percent": "%", "pct": "%", "usd": "$", "dollars": "$", "shares": ""}.get(value["unit"], value["unit"])
    return Comparison(*said, number, "$" if value["dollar"] else unit or "", bool(value["scale"]))


def figure_condition(said: Comparison) -> list[Condition]:
    if said.number is not None and re.fullmatch("margins?", said.subject):
        names = (FIGURES[each][0] for each in (Measure.GROSS_MARGIN, Measure.OPERATING_MARGIN, Measure.NET_MARGIN))
        choices = tuple(Choice(tr(name), name.lower()) for name in names)
        raise Ambiguous(tr("Which margin do you mean?"), said.subject, choices)
    measure = next((each for names, each in _NAMES.items() if re.fullmatch(names, said.subject)), None)
    if measure is None or said.number is None:
        return []
    number, is_amount = said.number, said.unit == "$" or said.is_scaled
    if (is_amount and measure not in _AMOUNTS) or (
        said.unit == "%" and measure not in (*RATES, Measure.DEBT_TO_EQUITY)
    ):
        return []
    _require_one_reading(measure, number, said)
    if (measure in RATES and (said.unit == "%" or abs(number) >= 1)) or (
        measure is Measure.DEBT_TO_EQUITY and (said.unit == "%" or (number >= _SURELY_A_PERCENTAGE and not said.unit))
    ):
        number /= 100
    if not said.side and measure is not Measure.VIX:
        raise BadInput(tr("Say whether {subject} must be “above” or “below” that.", subject=said.subject))
    return [Condition(measure, said.side or ABOVE, number, said.or_equal)]


def _require_one_reading(measure: Measure, number: Decimal, said: Comparison) -> None:
    figure = plain(number)
    if measure is Measure.VOLUME:
        if 0 < number < 1000:
            raise BadInput(tr("Give volume as shares, such as 50M, or against its average, such as 2x."))
    elif measure in _AMOUNTS and not said.is_scaled and 0 < abs(number) < _SURELY_IN_FULL:
        raise BadInput(
            tr("Give {subject} with its scale: {figure}M or {figure}B.", subject=said.subject, figure=figure)
        )
    # Nobody means a gross margin of under 1%.
    if measure in RATES and measure is not Measure.GROSS_MARGIN and said.unit != "%" and 0 < abs(number) < 1:
        raise BadInput(
            tr(
                "For {subject}, {figure} could be {figure}% or {other}%. Say which.",
                subject=said.subject,
                figure=figure,
                other=plain(number * 100),
            )
        )
