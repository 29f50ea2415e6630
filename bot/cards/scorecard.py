"""The scorecard: ideas by what became of their cards, verdicts by their kind, and each one on its own."""

from collections.abc import Callable, Sequence
from decimal import Decimal

from bot.cards import Block, Button, Card, Item, Table, Text, paging
from bot.cards.layout import labelled, with_semicolons
from bot.cards.performance import beside_benchmark, change_text, figure, narrow_percent, too_few, trades_counted
from bot.cards.scorecard_words import (
    answer_text,
    contrast_text,
    fate_text,
    gain_text,
    ideas_counted,
    ideas_method,
    rate_text,
    verdicts_counted,
    verdicts_method,
    verdicts_title,
)
from core.clock import short_date
from core.instruments import BENCHMARK
from core.language import listed, tr, tr_context, tr_later
from core.money import level, signed_percent, units
from core.orders import LONG
from core.performance import ENOUGH, HINDSIGHT
from core.research import Rating, level_terms
from core.scorecard import (
    Ending,
    Fate,
    Score,
    Settlement,
    by_confidence,
    by_fate,
    by_rating,
    score,
)

_A_PAGE = 6
_LOPSIDED, _FEWEST_FOR_A_MIX = Decimal("0.8"), 10
_ENDED = {
    Ending.STOP: tr_later("Stopped at {price} on {day}: {result}"),
    Ending.TARGET: tr_later("Target at {price} on {day}: {result}"),
    Ending.TIME: tr_later("Time up at {price} on {day}: {result}"),
}
_SHORT_NAMES = {Rating.STRONG_BUY: tr_later("Str. buy"), Rating.STRONG_SELL: tr_later("Str. sell")}


def ideas_card(record: Sequence[Settlement], symbol: str | None, asked_of: Fate | None, is_replay: bool) -> Card:
    """The first line answers for `asked_of`, or else sets the approved against the rest."""
    ideas = [each for each in record if each.setup.fate]
    scores, whole = by_fate(ideas), score(ideas)
    data = {"symbol": symbol, **_data(whole), "ideas": {fate: _data(each) for fate, each in scores.items()}}
    buttons = [_views("ideas", symbol)]
    if not ideas:
        how = tr("An idea counts once its card has been approved or rejected, has expired or was blocked.")
        title = tr("No ideas to score yet on {symbol}", symbol=symbol) if symbol else tr("No ideas to score yet")
        return Card("scorecard", title, [Text(how)], buttons, data)
    named = {fate_text(fate).capitalize(): each for fate, each in scores.items() if each.count}
    rows = [(name, *_cells(each)) for name, each in named.items()]
    totals = [labelled(name, _in_dollars(each)) for name, each in named.items()]
    settled = [each.settled for each in scores.values() if each.settled]
    blocks: list[Block] = [
        Table([("", tr("N"), tr("Won"), tr("Avg"), BENCHMARK), *rows]),
        Item(tr("At the cards' sizes"), totals),
        Text("\n".join(_warnings(ideas, trades_counted, min(settled, default=0), is_replay))),
        Text(ideas_method(), "quiet"),
    ]
    title = answer_text(asked_of, scores[asked_of], symbol) if asked_of else contrast_text(ideas, symbol)
    return Card("scorecard", title, blocks, buttons, data)


def verdicts_card(record: Sequence[Settlement], symbol: str | None, failed: int, is_replay: bool) -> Card:
    """`failed` runs ended with no verdict."""
    verdicts = [each for each in record if each.setup.rating]
    scores, whole, bands = by_rating(verdicts), score(verdicts), by_confidence(verdicts)
    data = {"symbol": symbol, **_data(whole), "verdicts": {rating: _data(each) for rating, each in scores.items()}}
    data |= {"no_verdict": failed, "calibration": [_data(each) for each in bands]}
    buttons, runs = [_views("verdicts", symbol)], whole.count + failed
    if not runs:
        how = tr("/debate and /committee end in a verdict, which is then scored here.")
        title = tr("No verdicts to score yet on {symbol}", symbol=symbol) if symbol else tr("No verdicts to score yet")
        return Card("scorecard", title, [Text(how)], buttons, data)
    counts = {rating.label: each.count for rating, each in scores.items()} | {tr("No verdict"): failed}
    mix = [(name, f"{count:,}", rate_text(Decimal(count) / runs)) for name, count in counts.items() if count]
    blocks: list[Block] = [Table([(tr("Mix"), tr("N"), tr_context("of a whole", "Share")), *mix])]
    if whole.settled:
        names = {rating: tr(_SHORT_NAMES[rating]) if rating in _SHORT_NAMES else rating.label for rating in scores}
        rows = [(names[rating], *_cells(each)) for rating, each in scores.items() if each.settled]
        sure = [(rate_text(each.confidence), f"{each.settled:,}", rate_text(each.hit_rate)) for each in bands]
        blocks[:0] = [
            Table([("", tr("N"), tr("Hit"), tr("Avg"), BENCHMARK), *rows]),
            Table([(tr("Confidence"), tr("N"), tr("Hit")), *sure]),
        ]
    settled = [each.settled for each in scores.values() if each.settled]
    warnings = _warnings(verdicts, verdicts_counted, min(settled, default=0), is_replay)
    commonest = max(counts, key=lambda name: counts[name])
    if runs >= _FEWEST_FOR_A_MIX and counts[commonest] >= _LOPSIDED * runs:
        warnings.append(
            tr(
                "⚠️ Nearly every run ends in {rating}, which may be the model's habit and not the market.",
                rating=commonest,
            )
        )
    still = tr("Still open: {count:,}.", count=whole.open) if whole.open and whole.settled else ""
    blocks += [Text(still), Text("\n".join(warnings)), Text(verdicts_method(), "quiet")]
    return Card("scorecard", verdicts_title(whole, runs, symbol), blocks, buttons, data)


def list_card(record: Sequence[Settlement], symbol: str | None, fate: Fate | None, page: int, is_replay: bool) -> Card:
    chosen = [each for each in reversed(record) if fate in (None, each.setup.fate)]
    page, whole = min(page, max(0, len(chosen) - 1) // _A_PAGE + 1), score(chosen)
    shown = chosen[(page - 1) * _A_PAGE : page * _A_PAGE]
    command = " ".join(filter(None, ["/scorecard list", fate, symbol and f"${symbol}"]))
    counts = {"settled": whole.settled, "open": whole.open, "unfilled": whole.unfilled}
    if not chosen:
        title = tr("Nothing to list yet on {symbol}", symbol=symbol) if symbol else tr("Nothing to list yet")
    elif whole.unfilled:
        title = tr("{settled:,} settled, {open:,} open, {unfilled:,} never filled", **counts)
    else:
        title = tr("{settled:,} settled, {open:,} open", **counts)
    warnings = _warnings(chosen, ideas_counted, whole.settled, is_replay) if chosen else []
    rows = [
        {
            "symbol": each.setup.instrument.symbol,
            "at": each.setup.at,
            "fate": each.setup.fate,
            "rating": each.setup.rating,
            "ending": each.outcome.ending,
            "result": figure(each.result),
            "gain": each.gain,
            "benchmark_return": figure(each.outcome.benchmark),
        }
        for each in shown
    ]
    return Card(
        "scorecard",
        title,
        [*map(_item, shown), Text("\n".join(warnings))],
        [paging(command, page, len(chosen) > page * _A_PAGE), _views("list", symbol)],
        {"symbol": symbol, "settlements": rows},
    )


def _in_dollars(group: Score) -> str:
    parts = [] if group.gain is None else [gain_text(group.gain, group)]
    parts += [tr("{count:,} open", count=group.open)] * bool(group.open)
    parts += [tr("{count:,} never filled", count=group.unfilled)] * bool(group.unfilled)
    return with_semicolons(parts)


def _cells(group: Score) -> tuple[str, ...]:
    if not group.settled:
        return "0", "", tr_context("an idea", "open") if group.open else "", ""
    return str(group.settled), rate_text(group.hit_rate), narrow_percent(group.result), narrow_percent(group.benchmark)


def _warnings(
    group: Sequence[Settlement], counted: Callable[[int], str], smallest_row: int, is_replay: bool
) -> list[str]:
    settled, lines = score(group).settled, []
    if 0 < settled < ENOUGH:
        lines.append(too_few(settled, counted))
    elif 0 < smallest_row < ENOUGH:
        lines.append(tr("⚠️ A row of under {enough} proves nothing: luck can explain it.", enough=ENOUGH))
    if unpriced := sorted({each.setup.instrument.symbol for each in group if each.outcome.unpriced}):
        lines.append(tr("⚠️ Left open for want of prices: {symbols}.", symbols=listed(unpriced)))
    return lines + [f"⚠️ {tr(HINDSIGHT)}"] * is_replay


def _item(settlement: Settlement) -> Item:
    setup, outcome = settlement.setup, settlement.outcome
    symbol = setup.instrument.symbol
    if setup.rating:
        heading = tr(
            "{symbol} verdict: {rating}, {confidence} confident",
            symbol=symbol,
            rating=setup.rating.label,
            confidence=rate_text(setup.confidence),
        )
    else:
        terms = {
            "quantity": units(setup.quantity or Decimal(0)),
            "symbol": symbol,
            "fate": setup.fate and fate_text(setup.fate),
        }
        is_long = setup.direction == LONG
        heading = (
            tr("Buy {quantity} {symbol}: {fate}", **terms)
            if is_long
            else tr("Short {quantity} {symbol}: {fate}", **terms)
        )
    levels = level_terms(outcome.entry or setup.limit, setup.stop, setup.target)
    day = short_date(setup.at)
    when = tr("{day}, {levels}", day=day, levels=listed(levels)) if levels else day
    return Item(heading, [when, _ending(settlement)])


def _ending(settlement: Settlement) -> str:
    outcome = settlement.outcome
    if outcome.ending is Ending.UNFILLED:
        return tr("Never filled")
    if outcome.result is None or outcome.exit is None or outcome.ended_at is None:
        return tr_context("an idea", "Open") if outcome.entry or outcome.unpriced else tr("Open, not filled yet")
    if outcome.ending is Ending.OPEN:
        return tr("Open, {result} as of {day}", result=signed_percent(outcome.result), day=short_date(outcome.ended_at))
    result = beside_benchmark(signed_percent(outcome.result), change_text(outcome.benchmark))
    ended = tr(_ENDED[outcome.ending], price=level(outcome.exit), day=short_date(outcome.ended_at), result=result)
    if settlement.setup.rating is None:
        return ended
    return tr("{ending}. Right", ending=ended) if settlement.was_right else tr("{ending}. Wrong", ending=ended)


def _views(shown: str, symbol: str | None) -> list[Button]:
    names, only = (
        {"ideas": tr("Ideas"), "verdicts": tr("Verdicts"), "list": tr("Each one")},
        f" ${symbol}" if symbol else "",
    )
    views = [Button(label, f"/scorecard {view}{only}", in_place=True) for view, label in names.items() if view != shown]
    return [*views, Button(tr("Performance"), "/performance")]


def _data(group: Score) -> dict[str, object]:
    return {
        "count": group.count,
        "settled": group.settled,
        "open": group.open,
        "unfilled": group.unfilled,
        "hit_rate": figure(group.hit_rate),
        "average_return": figure(group.result),
        "benchmark_return": figure(group.benchmark),
        "gain": group.gain,
        "confidence": figure(group.confidence),
    }
