"""A backtest's terms, as people type them in chat and on the command line."""

import re
from calendar import month_name
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

from core.dates import months_after
from core.errors import Ambiguous, BadInput
from core.language import tr
from core.limits import Routing
from core.order_words import read_size
from core.requests import Size, SizeKind
from core.typed_text import tidy
from trading.backtest.setup import Method, Setup

_DAY = r"\d{4}(?:[-/.]\d\d?){0,2}"
_AMOUNT = r"\$?\d[\d,.]*[km]?"
_COST = r"\d[\d.]*(?: ?(?:%|bps?))?"
_YEARS = range(1962, 2100)
_MONTHS = {name[:length].lower(): number for number, name in enumerate(month_name) if name for length in (3, 4, 9)}
_ROUTINGS = {
    Routing.EQUITY: "equity|equities|stocks?|shares",
    Routing.AUTO: "auto|automatic",
    Routing.OPTION: "options?|(?:bull )?(?:call )?spreads?",
}
_SHARES, _SPREADS = (f"(?:{_ROUTINGS[each]})" for each in (Routing.EQUITY, Routing.OPTION))
# Without the word “routing”, and in this order: “no spreads” is not “spreads”.
_ASKS_FOR = {
    Routing.EQUITY: rf"(?:no|without) {_SPREADS}|{_SHARES} only|only {_SHARES}",
    Routing.AUTO: "auto",
    # It is this one that gives a mixture: auto seldom finds an idea strong enough.
    Routing.OPTION: rf"(?:as |with |using |only )?(?:(?:a )?hybrid|(?:{_SHARES} (?:and|\+|&) )?{_SPREADS}(?: only)?)",
}


def read_bound(text: str, is_last: bool) -> date:
    """A year or a month stands for its first day, or with `is_last` for its last."""
    parts = [int(each) for each in re.split(r"[-/.]", text.strip())] if re.fullmatch(_DAY, text.strip()) else []
    try:
        first = date(*[*parts, 1, 1][:3]) if parts and parts[0] in _YEARS else None
    except ValueError:
        first = None
    if first is None:
        raise BadInput(
            tr("“{typed}” is not a day: write the year first, as in 2020-03-02, 2020-03 or 2020.", typed=text[:40])
        )
    if not is_last or len(parts) == 3:
        return first
    return date.fromordinal(months_after(first, 12 if len(parts) == 1 else 1).toordinal() - 1)


def read_cash(text: str) -> Decimal:
    complaint = BadInput(tr("“{typed}” is not an amount of cash: try 100000 or $50k.", typed=text[:40]))
    try:
        size = read_size("$" + text.strip().removeprefix("$"))
    except BadInput:
        raise complaint from None
    if size.kind is not SizeKind.DOLLARS:
        raise complaint
    return size.amount


def read_flag_size(text: str) -> Size:
    """The command line has no buttons to answer a question with."""
    try:
        return read_size(text)
    except Ambiguous as error:
        raise BadInput(
            tr("{question} Write {words}.", question=error, words=tr(" or ").join(each.words for each in error.choices))
        ) from None


def read_cost(text: str) -> Decimal:
    """As a fraction, from basis points or a percentage."""
    if not (found := re.fullmatch(r"(\d{1,4}(?:\.\d{1,6})?) ?(%|bps?)?", text.strip().lower())):
        raise BadInput(
            tr(
                "“{typed}” is not a cost: give basis points, such as 5, or a percentage, such as 0.05%.",
                typed=text[:40],
            )
        )
    if not found[2] and 0 < Decimal(found[1]) < Decimal("0.1"):
        raise BadInput(
            tr("“{typed}” could be a fraction or basis points: add the unit, as in 5bp or 0.05%.", typed=found[1])
        )
    return Decimal(found[1]) / (100 if found[2] == "%" else 10_000)


def read_method(text: str) -> Method:
    try:
        return Method(re.sub(r"[ _]", "-", text.strip().lower()))
    except ValueError:
        raise BadInput(
            tr("There is no strategy called “{typed}”; choose consensus or sma-cross.", typed=text[:40])
        ) from None


def read_routing(text: str) -> Routing:
    for routing, names in _ROUTINGS.items():
        if re.fullmatch(names, text.strip().lower()):
            return routing
    wrong = (
        tr("There is no routing called “{typed}”", typed=text[:40]) if text.strip() else tr("The routing needs a name")
    )
    raise BadInput(tr("{wrong}; choose equity, option or auto.", wrong=wrong))


def read_setup(words: str, usual: Setup, today: date) -> tuple[Setup, str]:
    """Its terms, in any order, and the words that are left: the symbols."""
    rest = f" {_respelled(tidy(words).rstrip('.?!'), today)} "

    def take(pattern: str) -> re.Match[str] | None:
        nonlocal rest
        if found := re.search(rf"(?<=[ ,])(?:{pattern})(?=[ ,])", rest, re.IGNORECASE):
            rest = f"{rest[: found.start()]} {rest[found.end() :]}"
        return found

    setup = replace(usual, plain=bool(take("plain")), interest=not take("(?:no|without) interest"))
    if found := take(r"(?:bear )?put spreads?|puts|calls|short(?:s|ing)?|perps?|perpetuals?|leveraged?|\d+x"):
        raise BadInput(
            tr("“{typed}” cannot be tested: a backtest buys only shares, coins and call spreads.", typed=found[0])
        )
    if found := take(rf"({'|'.join(_ROUTINGS.values())}) routing") or take(r"routing(?: ((?:call )?[^ ,]+))?"):
        setup = replace(setup, routing=read_routing(found[1] or ""))
    asked = {setup.routing} if setup.routing else set()
    for routing, pattern in _ASKS_FOR.items():
        while take(pattern):
            asked.add(routing)
    if Routing.EQUITY in asked and len(asked) > 1:
        raise BadInput(tr("That asks both for spreads and for none; choose routing equity, option or auto."))
    # “Hybrid, routing auto” is auto.
    setup = replace(setup, routing=max(asked, default=None))
    if take(r"sma(?:[-_ ]?cross(?:over)?)?|(?:moving[- ])?averages? cross"):
        setup = replace(setup, method=Method.SMA_CROSS)
        if take(r"\d{1,3} ?(?:/|over) ?\d{1,3}(?<!20/50)(?<!20 over 50)"):
            raise BadInput(tr("sma-cross has one setting: the 20-day average over the 50-day."))
        take("20/50|20 over 50")
    take("consensus")
    if found := take("momentum|macro|stat-?arb|contrarian|exotic|mean[- ]reversion|buy[- ]and[- ]hold|macd"):
        raise BadInput(tr("“{typed}” cannot be tested by itself; choose consensus or sma-cross.", typed=found[0]))
    take(r"(?:vs\.?|versus|against) (?:spy|the market)")
    rest = re.sub(r"(?i)\b(?:no|without) (slippage|commission)\b", r"\1 0", rest)
    if found := take(rf"slippage ({_COST})"):
        setup = replace(setup, slippage=read_cost(found[1]))
    if found := take(rf"commission ({_COST})"):
        setup = replace(setup, commission_rate=read_cost(found[1]))
    if found := take(rf"size (?:of )?((?:risk )?{_AMOUNT}%?)|(risk {_AMOUNT}%?|\d[\d.]*%)"):
        setup = replace(setup, size=read_size(found[1] or found[2]))
    if found := take(rf"(?:cash|with) ({_AMOUNT})|(?=\$\d|[\d.]+[k])({_AMOUNT})"):
        setup = replace(setup, cash=read_cash((found[1] or found[2]).rstrip(",")))

    first = last = None
    if found := take(rf"(?:from |between )?({_DAY}) ?(?:to|until|through|and|-|\.\.) ?({_DAY})"):
        first, last = read_bound(found[1], False), read_bound(found[2], True)
    if found := take(rf"(?:to|until|through) ({_DAY})"):
        last = read_bound(found[1], True)
    if found := take(rf"(?:from|since) ({_DAY})"):
        first = read_bound(found[1], False)
    elif found := take(rf"(?:in )?({_DAY})"):
        first = read_bound(found[1], False)
        last = last or (None if len(re.findall("[-/.]", found[1])) == 2 else read_bound(found[1], True))
    elif found := take(r"(?:(?:over|for) )?(?:the )?(?:(?:last|past) )?(\d{1,4}) ?(d|days?|w|wks?|weeks?)"):
        first = (last or today) - timedelta(days=int(found[1]) * (7 if found[2][0] in "wW" else 1))
    elif found := take(r"(?:(?:over|for) )?(?:the )?(?:(?:last|past) (\d\d? ?)?|(\d\d?) ?)(y|yrs?|years?|mo?|months?)"):
        first = months_after(last or today, -int(found[1] or found[2] or 1) * (12 if found[3][0] in "yY" else 1))
    # In capitals, ON and FOR are symbols.
    while take("(?-i:[Oo]n|[Ff]or)|of|the|strategy|symbols|please"):
        pass
    return replace(setup, first=first, last=last), " ".join(rest.split()).strip(" ,")


def _respelled(words: str, today: date) -> str:
    """The command line's flags as words, and dates year first."""

    def month(found: re.Match[str]) -> str:
        # In capitals, MAR is a symbol.
        number = None if found[1].isupper() else _MONTHS.get(found[1].lower())
        return f"{found[2]}-{number}" if number else found[0]

    words = re.sub(r"(?<!\S)(?:--|—)([a-z-]+)=?", lambda found: f"{found[1].replace('-', ' ')} ", words)
    words = re.sub(r"\b([A-Za-z]{3,9}) (\d{4})(?![-/.]?\d)", month, " ".join(words.split()))
    words = re.sub(r"(?i)\b(?:ytd|year to date|this year)\b", f"since {today.year}", words)
    return re.sub(rf"(?i)\b(?:from |since )?({_DAY}) (?:to|until|through) (?:now|today|date)\b", r"since \1", words)
