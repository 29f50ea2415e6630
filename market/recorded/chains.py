"""Recorded option chains: `options/SYMBOL_DAY.csv` holds the quotes at that day's close."""

import re
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

from core.chains import Chain, ContractQuote
from core.instruments import Instrument
from core.language import tr
from core.money import plain
from core.options import Contract, Right
from market import calendar
from market.tables import Record, read_table

_COLUMNS = ("expiration", "type", "strike", "bid", "ask", "underlying_price")
_RIGHTS = {spelling: right for right in Right for spelling in (right.value, f"{right}s", right[0])}


def chain_files(folder: Path) -> dict[str, dict[date, Path]]:
    found: dict[str, dict[date, Path]] = {}
    for path in (folder / "options").glob("*"):
        if named := re.fullmatch(r"(.+)_(\d{4}-\d\d-\d\d)\.CSV", path.name.upper()):
            with suppress(ValueError):
                found.setdefault(named[1], {})[date.fromisoformat(named[2])] = path
    return found


def closed_at(underlying: Instrument, day: date) -> datetime:
    return calendar.session_on(underlying, day).closes


def read_chains(path: Path, underlying: Instrument, day: date, source: str) -> dict[date, Chain]:
    """By expiry. Raises `NoData`, naming the line at fault."""
    quotes: dict[date, dict[Contract, ContractQuote]] = {}
    prices: dict[date, Decimal] = {}
    for record in read_table(path, _COLUMNS):
        if any(map(record.is_total, record.cells)):
            continue
        # An empty bid is unknown, which is not the same as no bid.
        if not (record.has("bid") and record.has("ask")) or not (contract := _contract(record, underlying.symbol)):
            continue
        bid, ask = _amount(record, "bid"), _amount(record, "ask")
        quote = ContractQuote(contract, bid, ask, _count(record, "volume"), _count(record, "open_interest"))
        if quotes.setdefault(contract.expiry, {}).setdefault(contract, quote) != quote:
            raise record.fault(
                "strike", tr("in the file once for its expiry and type, not twice with different quotes")
            )
        price = record.number("underlying_price")
        if price <= 0 or prices.setdefault(contract.expiry, price) != price:
            raise record.fault("underlying_price", tr("above zero, and the same on every line of an expiry"))
    as_of = closed_at(underlying, day)
    return {
        expiry: Chain(
            underlying.symbol, expiry, prices[expiry], tuple(map(listed.__getitem__, sorted(listed))), as_of, source
        )
        for expiry, listed in quotes.items()
    }


def _contract(record: Record, symbol: str) -> Contract | None:
    """None for an adjusted one, which is not for 100 shares."""
    named = record.text("contract").upper().replace(" ", "")
    if re.fullmatch(r"[A-Z]+\d{7}[CP]\d{8}", named):
        return None
    if (right := _RIGHTS.get(record.text("type").lower())) is None:
        raise record.fault("type", tr("call or put"))
    if (strike := record.number("strike")) <= 0:
        raise record.fault("strike", tr("above zero"))
    contract = Contract(symbol, record.day("expiration"), right, Decimal(plain(strike)))
    if Contract.from_occ(named) not in (None, contract):
        raise record.fault(
            "contract", tr("{contract}, going by the file's name and the rest of the line", contract=contract.occ)
        )
    return contract


def _amount(record: Record, column: str) -> Decimal:
    if (amount := record.number(column)) < 0:
        raise record.fault(column, tr("zero or more"))
    return amount


def _count(record: Record, column: str) -> int | None:
    return int(_amount(record, column)) if record.has(column) else None
