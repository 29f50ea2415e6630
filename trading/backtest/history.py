"""All the data of one test, read before it starts."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from core.daily import NOTHING_DATED, Daily, Dated
from core.errors import BadInput, NoData, Unavailable, UnknownSymbol
from core.instruments import AssetKind, Instrument
from core.language import tr
from core.market import Series
from core.options import Option, base_symbol
from market.derivatives import perpetual_named
from market.directory import BLUE_CHIPS, SPY
from market.replay import Archive
from trading.backtest.setup import Method, Setup

_AT_ONCE = 4
_FAILURES_OF_AN_OUTAGE = 8


@dataclass(frozen=True)
class History:
    source: str
    daily: Mapping[Instrument, Daily]
    spy: Dated = NOTHING_DATED
    macro: Mapping[Series, Dated] = field(default_factory=dict)
    # By symbol.
    sectors: Mapping[str, str] = field(default_factory=dict)
    earnings_days: Mapping[str, Sequence[date]] = field(default_factory=dict)
    # What could not be read, and why.
    unread: Mapping[str, str] = field(default_factory=dict)

    def series(self, series: Series) -> Dated:
        return self.macro.get(series, NOTHING_DATED)


async def read_history(archive: Archive, setup: Setup, known_through: Mapping[AssetKind, date]) -> History:
    """No bar after the day given for its kind. A symbol that was named must be readable; the rest are reported."""
    turns, unread = asyncio.Semaphore(_AT_ONCE), dict[str, str]()
    answered: list[bool] = []

    async def bars(symbol: str) -> tuple[Instrument, Daily] | None:
        try:
            _require_no_derivative(symbol)
            async with turns:
                instrument = await archive.lookup(symbol)
                if not instrument.is_tradable:
                    raise BadInput(
                        tr(
                            "{symbol} cannot be tested: a book trades only US listings and coins in dollars.",
                            symbol=symbol,
                        )
                    )
                last = min(setup.last or date.max, known_through.get(instrument.kind, date.max))
                columns = await archive.columns(instrument)
                answered.append(True)
                return instrument, columns.between(date.min, last)
        except (BadInput, UnknownSymbol, Unavailable) as error:
            answered.append(isinstance(error, BadInput | NoData))
            # Asking a source that is down for every symbol in turn would take minutes to end in the same way.
            is_down = len(answered) >= _FAILURES_OF_AN_OUTAGE and not any(answered)
            if is_down or (setup.all_needed and symbol in setup.symbols):
                raise
            unread[symbol] = tr("not in the data") if isinstance(error, UnknownSymbol) else str(error)
            return None

    wanted = dict.fromkeys(setup.symbols or BLUE_CHIPS)
    daily = dict(filter(None, await asyncio.gather(*map(bars, wanted))))
    if not daily:
        causes = " ".join(dict.fromkeys(each for each in unread.values() if each.endswith(".")))[:300]
        raise NoData(causes or tr("The data has none of the built-in list's stocks; name the symbols to test."))
    spy = await bars(SPY.symbol)

    needed = [Series.THREE_MONTH_YIELD] * setup.pays_interest
    needed += [Series.VIX] * (setup.needs_consensus or setup.is_hybrid)
    needed += [Series.HIGH_YIELD_SPREAD] * setup.needs_consensus
    macro, sectors, earnings_days = {}, {}, {}
    for series in needed:
        try:
            macro[series] = Dated.of(await archive.observations(series))
        except Unavailable as error:
            unread[series.label] = str(error)
    for instrument in daily if setup.method is Method.CONSENSUS or not setup.plain else ():
        earnings_days[instrument.symbol] = await archive.earnings_days(instrument)
        with suppress(Unavailable):
            if sector := await archive.sector(instrument):
                sectors[instrument.symbol] = sector
    closes = spy[1].closes if spy else NOTHING_DATED
    return History(archive.source, daily, closes, macro, sectors, earnings_days, dict(sorted(unread.items())))


def _require_no_derivative(symbol: str) -> None:
    """A perpetual has daily bars too, and would pass for a stock with no funding, leverage or liquidation."""
    if perpetual := perpetual_named(symbol):
        raise BadInput(
            tr(
                "A perpetual cannot be tested: a backtest has no funding, leverage or liquidation. Test "
                "{perpetual} for the coin itself.",
                perpetual=base_symbol(perpetual),
            )
        )
    if option := Option.named(symbol):
        raise BadInput(
            tr(
                "A named option cannot be tested: there is no history of option prices. Test {underlying} with "
                "routing option for modelled call spreads.",
                underlying=option.underlying,
            )
        )
