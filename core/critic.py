"""The critic: it vetoes the desk's own ideas, and only warns about a person's."""

from collections.abc import Collection, Iterator
from datetime import date
from decimal import Decimal

from core.dates import date_text
from core.instruments import AssetKind, Instrument
from core.language import tr, tr_context, tr_later
from core.limits import LEAST_OPTION_DAYS, MOST_OPTION_DAYS, Rules
from core.naming import term_name
from core.options import base_symbol
from core.plans import TradePlan, Violation

_SOON = {
    0: tr_later("Earnings are today ({day}); a gap can jump a stop."),
    1: tr_later("Earnings are tomorrow ({day}); a gap can jump a stop."),
}


def criticise(
    instrument: Instrument, rules: Rules, universe: Collection[str], earnings_day: date | None, today: date
) -> Iterator[Violation]:
    if instrument.symbol not in universe and base_symbol(instrument) not in universe:
        sentence = tr(
            "{symbol} is outside your universe (the built-in list and your watchlist).", symbol=instrument.symbol
        )
        yield Violation("universe", None, None, sentence)
    if instrument.kind is not AssetKind.STOCK:
        return
    blackout = Decimal(rules.earnings_blackout_days)
    if earnings_day is None:
        yield Violation("earnings", blackout, None, tr("The next earnings date is unknown."))
    elif (days := (earnings_day - today).days) <= blackout:
        form = _SOON.get(days, tr_later("Earnings are in {days} days ({day}); a gap can jump a stop."))
        sentence = tr(form, days=days, day=date_text(earnings_day))
        yield Violation("earnings", blackout, Decimal(days), sentence)


def criticise_expiry(days: int) -> Iterator[Violation]:
    if not LEAST_OPTION_DAYS <= days <= MOST_OPTION_DAYS:
        sentence = tr(
            "It expires in {days} days, outside the usual {least} to {most}.",
            days=days,
            least=LEAST_OPTION_DAYS,
            most=MOST_OPTION_DAYS,
        )
        bound = min(max(days, LEAST_OPTION_DAYS), MOST_OPTION_DAYS)
        yield Violation("expiry", Decimal(bound), Decimal(days), sentence)


def criticise_memo(plan: TradePlan, reason: str | None) -> Iterator[Violation]:
    """An idea must say where it is wrong, where it is right, and why."""
    parts = {term_name("stop"): plan.stop, term_name("target"): plan.target, term_name("reason"): reason}
    if missing := [name for name, value in parts.items() if not value]:
        names = tr_context("between things that are all missing", " or ").join(missing)
        yield Violation("memo", None, None, tr("The idea has no {names}.", names=names))
