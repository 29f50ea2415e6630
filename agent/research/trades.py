"""From a verdict to an ordinary request for a trade, which then meets the critic and the guard like any other."""

from decimal import Decimal

from agent.research.rosters import ROSTERS
from core.errors import BadInput
from core.language import tr
from core.limits import Rules
from core.requests import Action, Level, LevelKind, Size, SizeKind, Terms, TradeRequest
from core.research import Idea, Report

# A level further from the price than this is taken for a slip of the model's.
_FURTHEST_ENTRY, _FURTHEST_EXIT = Decimal("0.1"), Decimal("0.5")


def request_from(report: Report, held: Decimal, price: Decimal, rules: Rules) -> TradeRequest:
    verdict, instrument = report.verdict, report.sheet.instrument
    if verdict is None or not (direction := verdict.rating.direction):
        raise BadInput(tr("That report calls for no trade."))
    said = tr("Trade this: the {research} on {symbol}", research=ROSTERS[report.roster].noun, symbol=instrument.symbol)
    reason = tr("{verdict}. {summary}", verdict=verdict.text, summary=report.contributions[-1].summary).strip()
    if held * direction < 0:
        part = None if "strong" in verdict.rating else Size(SizeKind.MULTIPLE, Decimal("0.5"))
        return TradeRequest(Action.closing(-direction), instrument, Terms(part), said, reason)
    terms = _terms(report.idea, direction, price, rules) if report.idea else Terms()
    return TradeRequest(Action.BUY if direction > 0 else Action.SHORT, instrument, terms, said, reason)


def _terms(idea: Idea, direction: int, price: Decimal, rules: Rules) -> Terms:
    """The trader's, as far as they still fit the price and the rating; the book's defaults for the rest."""

    def lies(level: Decimal | None, way: int, start: Decimal, furthest: Decimal) -> Level | None:
        fits = level and rules.entry_allowance < (level / start - 1) * way < furthest
        return Level(LevelKind.PRICE, level) if fits and level else None

    limit = lies(idea.entry, -direction, price, _FURTHEST_ENTRY)
    entry = limit.amount if limit else price
    stop = lies(idea.stop, -direction, entry, _FURTHEST_EXIT)
    if stop is None:
        return Terms()
    target = lies(idea.target, direction, price, Decimal(direction > 0) + _FURTHEST_EXIT)
    size = Size(SizeKind.PERCENT, idea.size * 100) if idea.size and idea.size <= 1 else None
    return Terms(size, limit, stop, target or Level(LevelKind.RISK_MULTIPLE, rules.default_target_multiple))
