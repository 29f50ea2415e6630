"""Reads what an order says of an option: `AAPL 30d max 300`, `2 AAPL 310 calls sep 18`, `KO 90/95 put spread`."""

import re
from calendar import FRIDAY
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

from core.dates import COUNT, read_day
from core.errors import BadInput, Unreadable
from core.instruments import Instrument
from core.language import tr
from core.options import Option, Right
from core.order_words import OrderWords, apart_from_reason, read_order, read_size
from core.plans import TradePlan
from core.requests import Action, SizeKind
from core.spreads import Wish

# As at the end of "close my AAPL call spread".
OF_OPTIONS = r"(?i) (?:(?:call|put) )?(?:spread|call|put|option)s?$"
_START, _END = r"(?<![\w$.,/-])", r"(?![\w%/-]|[.,]\d)"
_NOT_BUILT = r"straddles?|strangles?|condors?|butterfl(?:y|ies)"
_KINDS = rf"{_START}(?:calls?|puts?|spreads?|options?|{_NOT_BUILT}){_END}"
_STRIKE = r"\$?(\d{1,5}(?:\.\d{1,3})?)"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_DAY, _YEAR = r"(?:[0-2]?\d|3[01])(?:st|nd|rd|th)?", r"(?:,? 20\d\d)?"
_EXPIRY = r"(?:exp(?:ir(?:y|es|ing|ation))?(?: on| in|:)? )"
# `9/18` is two strikes, unless the words name a strike in another way too.
_MONTH_AND_DAY = r"(?:0?[1-9]|1[0-2])/[0-3]?\d(?:/(?:20)?\d\d)?"
_SURELY_A_STRIKE = (
    rf"{_STRIKE}(?:[cp]|[/-]{_STRIKE}[cp]?)|strike {_STRIKE}|(?<= )\d{{2,5}}(?:\.\d+)? (?:call|put)s?(?! spread)"
)
_RIGHTS = {Right.CALL: "call|bull", Right.PUT: "put|bear"}
# A number beside "calls" is a strike from here up, and below it a count of contracts.
_LEAST_BARE_STRIKE = 20


def names_an_option(text: str) -> bool:
    """Past its first word, since PUT and CALL could be tickers."""
    words = apart_from_reason(text)[0]
    return " " in words and bool(re.search(rf"{_KINDS}|{_START}{_STRIKE}[cp]{_END}", words, re.IGNORECASE))


def is_called(instrument: Instrument, kind: str) -> bool:
    """Whether words such as “put spread” fit it. “Calls” also fits a spread of them."""
    option, said = Option.named(instrument.symbol), kind.lower()
    other_right = option and any(each in said for each in Right if each is not option.right)
    return option is not None and not other_right and ("spread" not in said or option.short is not None)


def read_option_order(text: str, today: date, has_symbol: bool = True) -> tuple[Wish, OrderWords]:
    """Raises `BadInput`."""
    words, reason = apart_from_reason(text)
    rest = _Rest(words if has_symbol else f"_ {words}")
    if rest.take(rf"credit|bear call|bull put|covered|naked|calendar|{_NOT_BUILT}"):
        raise BadInput(tr("The desk buys single calls and puts, and debit spreads of either. It builds nothing else."))
    wish = _with_expiry(Wish(budget=_budget(rest)), rest, today)
    wish = _with_strikes(wish, rest)
    said = " ".join(rest.take_all(r"calls?|puts?|spreads?|single|bull(?:ish)?|bear(?:ish)?")).lower()
    rights = [each for each, names in _RIGHTS.items() if each is wish.right or re.search(names, said)]
    if len(rights) > 1:
        raise BadInput(tr("That names both calls and puts; say which."))
    is_spread = True if "spread" in said or len(wish.strikes) > 1 or wish.width else False if "single" in said else None
    wish = replace(wish, right=next(iter(rights), None), is_spread=is_spread)
    if step := rest.take(r"wider|narrower|later|sooner"):
        way = 1 if step[0].lower() in ("wider", "later") else -1
        wish = replace(wish, wider=way) if step[0].lower() in ("wider", "narrower") else replace(wish, later=way)
    rest.take_all(r"options?|debit|vertical|on|out|away|about|around")
    order = read_order(rest.text.removeprefix("_"))
    if order.terms.size and order.terms.size.fractional:
        raise BadInput(tr("Options trade in whole contracts."))
    return wish, replace(order, reason=reason)


def read_edit(text: str, shown: TradePlan, today: date) -> tuple[OrderWords, Wish]:
    """Of any card. Only an option's entry has legs to change."""
    if shown.legs:
        wish, words = read_option_order(text, today, has_symbol=False)
        return words, wish
    return read_order(text, shown.action is Action.PROTECT, leveraged=shown.leverage is not None), Wish()


class _Rest:
    """The words that nothing has claimed yet."""

    def __init__(self, text: str) -> None:
        self.text = text

    def find(self, pattern: str) -> re.Match[str] | None:
        return re.search(rf"{_START}(?:{pattern}){_END}", self.text, re.IGNORECASE)

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := self.find(pattern):
            self.text = " ".join(f"{self.text[: found.start()]} {self.text[found.end() :]}".split())
        return found

    def take_all(self, pattern: str) -> list[str]:
        return [found[0] for found in iter(lambda: self.take(pattern), None)]


def _budget(rest: _Rest) -> Decimal | None:
    amount = r"\$?([\d.,]*\dk?)(?: ?(?:\$|dollars?|bucks|usd))?"
    found = rest.take(rf"(?:max(?:imum)?(?: loss| debit| cost| risk)?|budget|up to|at most)(?: of|:)? ?{amount}")
    if not (found := found or rest.take(rf"{amount} (?:max|at most|tops)")):
        return None
    size = read_size(f"${found[1]}")
    assert size.kind is SizeKind.DOLLARS
    return size.amount


def _with_expiry(wish: Wish, rest: _Rest, today: date) -> Wish:
    for name, days in (("weekl(?:y|ies)", 7), ("monthl(?:y|ies)", 30), ("leaps?", 365)):
        if rest.take(f"(?<= ){name}"):
            return replace(wish, expiry=today + timedelta(days=days))
    if found := rest.take(
        rf"{_EXPIRY}?(?:in )?(?:(\d{{1,3}}) ?(dte|d|w|mos?)|((?:{COUNT}|an?|next)[ -](?:day|week|wk|month|year)s?))"
    ):
        words = found[3] or f"{found[1]} {found[2].lower().replace('dte', 'd')}"
        return replace(wish, expiry=read_day(words.lower().replace("next", "a").replace("-", " "), today))
    # MAR and others are tickers too, so a date never starts with the first word.
    dated = (r"20\d\d-\d\d?-\d\d?", rf"(?<= ){_MONTH}\.? {_DAY}{_YEAR}", rf"(?<= ){_DAY} {_MONTH}{_YEAR}")
    forms = (*(rf"{_EXPIRY}?({each})" for each in dated), rf"{_EXPIRY}(\d\d?/\d\d?(?:/\d{{2,4}})?|\w+day)")
    if found := next(filter(None, map(rest.take, forms)), None):
        return replace(wish, expiry=read_day(found[1], today), on_the_day=True)
    if (found := rest.find(_MONTH_AND_DAY)) and _Rest(rest.text.replace(found[0], "", 1)).find(_SURELY_A_STRIKE):
        rest.take(_MONTH_AND_DAY)
        return replace(wish, expiry=read_day(found[0], today), on_the_day=True)
    found = rest.take(rf"{_EXPIRY}?(?:in )?(?<= )({_MONTH}(?: 20\d\d)?)")
    if found and (first := read_day(found[1], today.replace(day=1))):
        # A month's own options expire on its third Friday.
        return replace(wish, expiry=first + timedelta(days=(FRIDAY - first.weekday()) % 7 + 14))
    if rest.find(r"exp(?:ir(?:y|es|ing|ation))"):
        raise Unreadable(tr("I cannot read that expiry: say “30d”, “6 weeks” or “sep 18”."))
    return wish


def _with_strikes(wish: Wish, rest: _Rest) -> Wish:
    rights = {"c": Right.CALL, "p": Right.PUT}
    if found := rest.take(rf"width {_STRIKE}|{_STRIKE}[ -]wide"):
        wish = replace(wish, width=Decimal(found[1] or found[2]))
    two = rf"(?:strikes? )?{_STRIKE} ?[/-] ?{_STRIKE}([cp])?"
    if found := rest.take(two) or rest.take(rf"strikes {_STRIKE},? (?:and |to )?{_STRIKE}()"):
        if (strikes := (Decimal(found[1]), Decimal(found[2])))[0] == strikes[1]:
            raise BadInput(tr("A spread needs two different strikes."))
        return replace(wish, strikes=strikes, right=rights.get((found[3] or "").lower()))
    if found := rest.take(rf"strikes?(?: of| at|:)? {_STRIKE}|{_STRIKE} strike|{_STRIKE}([cp])"):
        strike = Decimal(found[1] or found[2] or found[3])
        return replace(wish, strikes=(strike,), right=rights.get((found[4] or "").lower()))
    found = rest.find(r"(?<= )(?<!stop )(?<!target )(?<!limit )(?<!at )(?<!risk )(\d{1,5}(?:\.\d+)?) (calls?|puts?)")
    found = found or rest.find(r"(?:calls?|puts?) (\d{1,5}(?:\.\d+)?)(?! contract)()")
    if found and (
        Decimal(found[1]) >= _LEAST_BARE_STRIKE
        or "." in found[1]
        or (found[2].lower() in ("call", "put") and found[1] != "1")
    ):
        rest.text = rest.text[: found.start(1)] + rest.text[found.end(1) :]
        return replace(wish, strikes=(Decimal(found[1]),))
    return wish
