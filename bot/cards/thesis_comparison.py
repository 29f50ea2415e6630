"""A thesis beside the latest research on its symbol."""

from collections.abc import Sequence

from bot.cards import Block, Button, Card, Item, Text
from bot.cards.layout import labelled
from core.clock import short_time
from core.criteria import Criterion
from core.criteria.wording import criterion_text
from core.horizons import horizon_text
from core.language import tr, tr_later
from core.money import percent
from core.theses import Thesis
from core.wording import shortened
from storage.reports import Stored
from trading.watching.theses import roster_text

# By the sign of their agreement.
_COMPARED = {
    1: tr_later("The latest research agrees with your {symbol} thesis"),
    -1: tr_later("The latest research goes against your {symbol} thesis"),
    0: tr_later("The latest research is undecided on your {symbol} thesis"),
}
_LONGEST_LINE = 150


def comparison_card(thesis: Thesis, stored: Stored, direction: int, lacking: Sequence[Criterion]) -> Card:
    """`lacking` is what would change the verdict and is no criterion of the thesis."""
    report, symbol = stored.report, thesis.instrument.symbol
    verdict = report.verdict
    assert verdict is not None
    agreement = verdict.rating.direction * direction
    title = tr(_COMPARED[(agreement > 0) - (agreement < 0)], symbol=symbol)
    sides = {each.seat: report.best_of(each)[:1] for each in report.contributions}
    names, seats = (tr("For you"), tr("Against you")), ("bull", "bear") if direction > 0 else ("bear", "bull")
    claims = [
        labelled(name, shortened(claim.text, _LONGEST_LINE))
        for name, seat in zip(names, seats, strict=True)
        for claim in sides.get(seat, ())
    ]
    said = tr(
        "The {roster}: {rating}, {sure} confident",
        roster=roster_text(report.roster),
        rating=verdict.rating.label,
        sure=percent(verdict.confidence),
    )
    blocks: list[Block] = [
        Text(tr("You: “{reason}”", reason=thesis.case.rationale) if thesis.case.rationale else ""),
        Item(said, claims),
        *[Item(tr("It would change its mind on these, which you do not watch"), [*map(criterion_text, lacking)])]
        * bool(lacking),
        Text(_horizons_text(thesis.case.horizon, report.sheet.horizon)),
        Text(tr("Research from {time}.", time=short_time(report.sheet.fetched_at)), "quiet"),
    ]
    adding = [Button(tr("Watch those too"), f"/reports {stored.id} thesis")] * bool(lacking and agreement >= 0)
    buttons = [
        adding,
        [Button(tr("Report"), f"/reports {stored.id}"), Button(tr("New debate"), f"/debate ${symbol} fresh")],
    ]
    data = {"symbol": symbol, "rating": verdict.rating, "agrees": agreement > 0 if agreement else None}
    return Card("comparison", title, blocks, buttons, data, about=[symbol])


def _horizons_text(own: str | None, researched: str | None) -> str:
    if own is None or own == researched:
        return ""
    theirs = horizon_text(researched) if researched else tr("no stated horizon")
    return tr("It looked at {theirs}; yours is {yours}.", theirs=theirs, yours=horizon_text(own))
