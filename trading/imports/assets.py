"""Which share, fund or coin a row is about, or why it is about none that a tracked book can hold."""

import re
from functools import lru_cache

from core.language import tr
from core.options import Option
from core.patterns import LazyPattern
from core.typed_text import tidy
from market.sheets import Row
from market.symbols import known_symbol, spelled
from trading.imports.columns import Meaning
from trading.imports.results import LeftOut, shown
from trading.imports.tables import Table

_TOTAL = LazyPattern(r"(?i)(?:\w+ ){0,2}(?:sub-?)?totals?\b(?: \w+){0,2}:?|summe|gesamt|合计|总计|小计|汇总")
_CASH = LazyPattern(r"(?i)\bcash\b|money market|pending activity|现金")
# US money-market funds have five letters that end in XX, and Fidelity stars the one that holds the cash.
_CASH_SYMBOL = LazyPattern(r"[A-Z]{3}XX|.*\*\*|\$\$.*|.*\bCASH\b.+|.+\bCASH|PENDING ACTIVITY|现金")
_OPTION_SYMBOL = LazyPattern(r"[-+.]?[A-Z]{1,6}\d? *\d{6}[CP][\d.]+|[A-Z.]{1,6} \d\S{5,9} [\d.]+ [CP]")
_OPTION_NAME = LazyPattern(r"(?i)\d/\d+/\d+ (?:call|put)\b|^(?:call|put) .*\$\d|\$[\d.]+ (?:call|put)\b")
_OPTION_LABEL = LazyPattern(r"(?i)(?:[\w ]+ )?options?|opt|[bs]t[oc]|oexp|oasgn|oexcs|期权")
_OTHER_LABEL = LazyPattern(r"(?i)bonds?|fixed income|futures?|forex|cfds?|warrants?|treasury bills?|债券|期货")
_COIN_LABEL = LazyPattern(r"(?i)crypto(?:currency)?|加密货币")
_A_COMPANY = LazyPattern(r"(?i)\b(?:etf|trust|tr|fund|inc|corp|plc|ltd)\b")
_US_MARKS = LazyPattern(r"^(?:(?:NASDAQ|NYSE(?:ARCA)?|AMEX|ARCA|BATS|US) ?: ?|US\.|\$)|[. :]US$")
_IDENTIFIER = LazyPattern(r"\d{3}[0-9A-Z]{5}\d|[A-Z]\d{4}[0-9A-Z]{3}\d|[A-Z]{2}[0-9A-Z]{9}\d")
_ABROAD = LazyPattern(r"[0-9A-Z-]+\.(?![ABCU]$|WS$)[A-Z]{1,3}|(?:[A-Z]{2}\.?)?\d{3,6}|[A-Z]+:\S+")
_TICKER = LazyPattern(r"[A-Z0-9]{1,10}(?:[-./ ][A-Z]{1,4})?")


class NoTicker(LeftOut):
    """It may be about a holding, but does not say which. Shares that a merger has retired have only a CUSIP."""


def symbol_of(table: Table, row: Row) -> str:
    """Raises `LeftOut`."""
    cell, name = table.text(row, Meaning.SYMBOL), table.text(row, Meaning.NAME)
    typed, labels = _tidied(cell), [each.of(row.cells) for each in table.labels]
    if _TOTAL.fullmatch(typed) or (not typed and any(map(_TOTAL.fullmatch, row.cells))):
        raise LeftOut(tr("It is a total"))
    if sum(map(bool, row.cells)) == 1 and not _TICKER.fullmatch(typed):
        raise LeftOut(tr("It is a remark, not a holding"))
    # CASH and USD are tickers too, where a name says so.
    is_cash = (typed in ("CASH", "USD") and not _A_COMPANY.search(name)) or (not typed and _CASH.search(name))
    if is_cash or _CASH_SYMBOL.fullmatch(typed):
        raise LeftOut(tr("Cash and money-market funds are not tracked"))
    if _is_an_option(typed) or _OPTION_NAME.search(name) or any(map(_OPTION_LABEL.fullmatch, labels)):
        raise LeftOut(tr("Options are not tracked"))
    if any(map(_OTHER_LABEL.fullmatch, labels)) and not _A_COMPANY.search(name):
        raise LeftOut(tr("Only shares, funds and coins are tracked"))
    if not typed:
        raise NoTicker(tr("It has no symbol"))
    symbol = _spelled(typed)
    if any(map(_COIN_LABEL.fullmatch, labels)):
        return symbol if symbol.endswith("-USD") else f"{symbol}-USD"
    # BTC and ETH are the tickers of funds as well.
    return typed if symbol == f"{typed}-USD" and _A_COMPANY.search(name) else symbol


@lru_cache(maxsize=4096)
def _tidied(cell: str) -> str:
    typed = tidy(cell).upper().strip("=\"'").rstrip(".")
    return typed if typed.startswith("$$") else _US_MARKS.sub("", typed)


@lru_cache(maxsize=4096)
def _is_an_option(typed: str) -> bool:
    return bool(_OPTION_SYMBOL.fullmatch(typed) or _OPTION_NAME.search(typed) or Option.named(typed))


@lru_cache(maxsize=4096)
def _spelled(typed: str) -> str:
    if _IDENTIFIER.fullmatch(typed):
        raise NoTicker(tr("It has a CUSIP or an ISIN in place of a symbol"))
    if _ABROAD.fullmatch(typed):
        raise LeftOut(tr("{symbol} is listed outside the US, and a book counts in US dollars", symbol=shown(typed)))
    if _TICKER.fullmatch(typed) and re.fullmatch(r"[A-Z0-9.-]+(?<!-PERP)", symbol := spelled(f"${typed}")):
        return symbol
    if named := known_symbol(typed):
        return named
    raise NoTicker(tr("“{cell}” is not a symbol", cell=shown(typed)))
