"""The scorecard: ideas by what became of their cards, verdicts by their kind, and each one on its own."""

from collections.abc import Sequence
from decimal import Decimal

from bot.cards import Block, Button, Card, Item, Table, Text, paging
from bot.cards.performance import change_text, counted, figure, narrow_percent, too_few
from core.briefs import BENCHMARK
from core.clock import short_date
from core.limits import SLIPPAGE
from core.money import level, percent, signed_dollars, signed_percent, units
from core.orders import LONG
from core.performance import ENOUGH, HINDSIGHT
from core.research import Rating
from core.scorecard import (
    HOLD_BAND,
    IDEA_DAYS,
    VERDICT_DAYS,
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
_THOSE = {
    Fate.APPROVED: "you approved",
    Fate.REJECTED: "you rejected",
    Fate.EXPIRED: "that expired",
    Fate.BLOCKED: "that were blocked",
}
_ENDED = {Ending.STOP: "Stopped", Ending.TARGET: "Target", Ending.TIME: "Time up"}
_SHORT_NAMES = {Rating.STRONG_BUY: "Str. buy", Rating.STRONG_SELL: "Str. sell"}
_BESIDE = f"N counts the settled, Avg is their average return, and {BENCHMARK} is over the same days."
_COSTS = f"After costs: commission, and {percent(SLIPPAGE)} slippage on market and stop orders."
_IDEAS_METHOD = (
    f"Each idea is taken when its card was shown, and held to its own stop or target, or for {IDEA_DAYS // 7} weeks. "
    f"{_BESIDE} {_COSTS} Your real trades are in /performance."
)
_VERDICTS_METHOD = (
    f"Each verdict is followed to its own stop or target, or for your horizon ({VERDICT_DAYS // 7} weeks if you gave "
    f"none). A Sell counts as a short. A Hold is right if the price stays within {percent(HOLD_BAND)} over "
    f"{VERDICT_DAYS // 7} weeks. {_BESIDE} After {percent(SLIPPAGE)} slippage each way."
)


def ideas_card(record: Sequence[Settlement], symbol: str | None, asked_of: Fate | None, is_replay: bool) -> Card:
    """The first line answers for `asked_of`, or else sets the approved against the rest."""
    ideas = [each for each in record if each.setup.fate]
    scores, whole = by_fate(ideas), score(ideas)
    data = {"symbol": symbol, **_data(whole), "ideas": {fate: _data(each) for fate, each in scores.items()}}
    buttons = [_views("ideas", symbol)]
    if not ideas:
        how = "An idea counts once its card has been approved or rejected, has expired or was blocked."
        return Card("scorecard", f"No ideas to score yet{_on(symbol)}", [Text(how)], buttons, data)
    rows = [(fate.capitalize(), *_cells(each)) for fate, each in scores.items() if each.count]
    totals = [f"{fate.capitalize()}: {_in_dollars(each)}" for fate, each in scores.items() if each.count]
    settled = [each.settled for each in scores.values() if each.settled]
    blocks: list[Block] = [
        Table([("", "N", "Won", "Avg", BENCHMARK), *rows]),
        Item("At the cards' sizes", totals),
        Text("\n".join(_warnings(ideas, "trade", min(settled, default=0), is_replay))),
        Text(_IDEAS_METHOD, "quiet"),
    ]
    title = _answer(asked_of, scores[asked_of], symbol) if asked_of else _contrast(ideas, symbol)
    return Card("scorecard", title, blocks, buttons, data)


def verdicts_card(record: Sequence[Settlement], symbol: str | None, failed: int, is_replay: bool) -> Card:
    """`failed` runs ended with no verdict."""
    verdicts = [each for each in record if each.setup.rating]
    scores, whole, bands = by_rating(verdicts), score(verdicts), by_confidence(verdicts)
    data = {"symbol": symbol, **_data(whole), "verdicts": {rating: _data(each) for rating, each in scores.items()}}
    data |= {"no_verdict": failed, "calibration": [_data(each) for each in bands]}
    buttons, runs = [_views("verdicts", symbol)], whole.count + failed
    if not runs:
        how = "/debate and /committee end in a verdict, which is then scored here."
        return Card("scorecard", f"No verdicts to score yet{_on(symbol)}", [Text(how)], buttons, data)
    counts = {rating.label: each.count for rating, each in scores.items()} | {"No verdict": failed}
    mix = [(name, f"{count:,}", _rate(Decimal(count) / runs)) for name, count in counts.items() if count]
    blocks: list[Block] = [Table([("Mix", "N", "Share"), *mix])]
    title = f"Too early: none of {counted(whole.count, 'verdict')}{_on(symbol)} is settled"
    if not whole.count:
        title = f"No verdict to score, after {counted(runs, 'run')}{_on(symbol)}"
    elif whole.settled:
        title = f"{whole.right:,} of {counted(whole.settled, 'verdict')}{_on(symbol)} right ({_rate(whole.hit_rate)})"
        title += f", at {_rate(whole.confidence)} confidence"
        rows = [(_SHORT_NAMES.get(name, name.label), *_cells(each)) for name, each in scores.items() if each.settled]
        sure = [(_rate(each.confidence), f"{each.settled:,}", _rate(each.hit_rate)) for each in bands]
        blocks[:0] = [Table([("", "N", "Hit", "Avg", BENCHMARK), *rows]), Table([("Confidence", "N", "Hit"), *sure])]
    settled = [each.settled for each in scores.values() if each.settled]
    warnings = _warnings(verdicts, "verdict", min(settled, default=0), is_replay)
    commonest = max(counts, key=lambda name: counts[name])
    if runs >= _FEWEST_FOR_A_MIX and counts[commonest] >= _LOPSIDED * runs:
        warnings.append(f"⚠️ Nearly every run ends in {commonest}, which may be the model's habit and not the market.")
    still = f"Still open: {whole.open:,}." if whole.open and whole.settled else ""
    blocks += [Text(still), Text("\n".join(warnings)), Text(_VERDICTS_METHOD, "quiet")]
    return Card("scorecard", title, blocks, buttons, data)


def list_card(record: Sequence[Settlement], symbol: str | None, fate: Fate | None, page: int, is_replay: bool) -> Card:
    chosen = [each for each in reversed(record) if fate in (None, each.setup.fate)]
    page, whole = min(page, max(0, len(chosen) - 1) // _A_PAGE + 1), score(chosen)
    shown = chosen[(page - 1) * _A_PAGE : page * _A_PAGE]
    command = " ".join(filter(None, ["/scorecard list", fate, symbol and f"${symbol}"]))
    title = f"{whole.settled:,} settled, {whole.open:,} open"
    title += f", {whole.unfilled:,} never filled" * bool(whole.unfilled)
    listed = [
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
        title if chosen else f"Nothing to list yet{_on(symbol)}",
        [*map(_item, shown), Text("\n".join(_warnings(chosen, "idea", whole.settled, is_replay)) if chosen else "")],
        [paging(command, page, len(chosen) > page * _A_PAGE), _views("list", symbol)],
        {"symbol": symbol, "settlements": listed},
    )


def _answer(fate: Fate, group: Score, symbol: str | None) -> str:
    if not group.count:
        return f"There is no {fate} idea{_on(symbol)} to score"
    those = _THOSE[fate].replace("were", "was") if (group.settled or group.count) == 1 else _THOSE[fate]
    if group.gain is None:
        state = "never filled" if not group.open else f"{'is' if group.count == 1 else 'are'} not settled"
        lead = "Too early to say" if group.open else "No difference"
        return f"{lead}: the {counted(group.count, 'idea')}{_on(symbol)} {those} {state}"
    lead = "Up" if group.gain > 0 else "Down" if group.gain < 0 else "Level"
    ideas = counted(group.settled, "settled idea" if group.open else "idea")
    return f"{lead}: the {ideas}{_on(symbol)} {those} would have made {_beside_the_benchmark(group.gain, group)}"


def _contrast(ideas: Sequence[Settlement], symbol: str | None) -> str:
    taken = score(each for each in ideas if each.setup.fate is Fate.APPROVED)
    passed = score(each for each in ideas if each.setup.fate is not Fate.APPROVED)
    averages = [
        f"{name} {signed_percent(group.result)} ({BENCHMARK} {change_text(group.benchmark)})"
        for name, group in (("approved", taken), ("not taken", passed))
        if group.result is not None
    ]
    if not averages:
        return f"Too early: nothing is settled yet, of {counted(len(ideas), 'idea')}{_on(symbol)}"
    return f"The average idea{_on(symbol)}: {', '.join(averages)}"


def _in_dollars(group: Score) -> str:
    parts = [] if group.gain is None else [_beside_the_benchmark(group.gain, group)]
    parts += [f"{group.open:,} open"] * bool(group.open) + [f"{group.unfilled:,} never filled"] * bool(group.unfilled)
    return "; ".join(parts)


def _beside_the_benchmark(gain: Decimal, group: Score) -> str:
    beside = "unknown" if group.benchmark_gain is None else signed_dollars(group.benchmark_gain)
    return f"{signed_dollars(gain)}, {BENCHMARK} {beside}"


def _cells(group: Score) -> tuple[str, ...]:
    if not group.settled:
        return "0", "", "open" if group.open else "", ""
    return str(group.settled), _rate(group.hit_rate), narrow_percent(group.result), narrow_percent(group.benchmark)


def _warnings(group: Sequence[Settlement], noun: str, smallest_row: int, is_replay: bool) -> list[str]:
    settled, lines = score(group).settled, []
    if 0 < settled < ENOUGH:
        lines.append(too_few(settled, noun))
    elif 0 < smallest_row < ENOUGH:
        lines.append(f"⚠️ A row of under {ENOUGH} proves nothing: luck can explain it.")
    if unpriced := sorted({each.setup.instrument.symbol for each in group if each.outcome.unpriced}):
        lines.append(f"⚠️ Left open for want of prices: {', '.join(unpriced)}.")
    return lines + [f"⚠️ {HINDSIGHT}"] * is_replay


def _item(settlement: Settlement) -> Item:
    setup, outcome = settlement.setup, settlement.outcome
    symbol = setup.instrument.symbol
    if setup.rating:
        heading = f"{symbol} verdict: {setup.rating.label}, {_rate(setup.confidence)} confident"
    else:
        side = "Buy" if setup.direction == LONG else "Short"
        heading = f"{side} {units(setup.quantity or Decimal(0))} {symbol}: {setup.fate}"
    levels = {"entry": outcome.entry or setup.limit, "stop": setup.stop, "target": setup.target}
    terms = ", ".join([short_date(setup.at), *(f"{name} {level(price)}" for name, price in levels.items() if price)])
    return Item(heading, [terms, _ending(settlement)])


def _ending(settlement: Settlement) -> str:
    outcome = settlement.outcome
    if outcome.ending is Ending.UNFILLED:
        return "Never filled"
    if outcome.result is None or outcome.exit is None or outcome.ended_at is None:
        return "Open" if outcome.entry or outcome.unpriced else "Open, not filled yet"
    if outcome.ending is Ending.OPEN:
        return f"Open, {signed_percent(outcome.result)} as of {short_date(outcome.ended_at)}"
    ended = f"{_ENDED[outcome.ending]} at {level(outcome.exit)} on {short_date(outcome.ended_at)}"
    judged = "" if settlement.setup.rating is None else ". Right" if settlement.was_right else ". Wrong"
    return f"{ended}: {signed_percent(outcome.result)}, {BENCHMARK} {change_text(outcome.benchmark)}{judged}"


def _views(shown: str, symbol: str | None) -> list[Button]:
    names, only = {"ideas": "Ideas", "verdicts": "Verdicts", "list": "Each one"}, f" ${symbol}" if symbol else ""
    views = [Button(label, f"/scorecard {view}{only}", in_place=True) for view, label in names.items() if view != shown]
    return [*views, Button("Performance", "/performance")]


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


def _rate(fraction: Decimal | None) -> str:
    return "?" if fraction is None else f"{fraction:.0%}"


def _on(symbol: str | None) -> str:
    return f" on {symbol}" if symbol else ""
