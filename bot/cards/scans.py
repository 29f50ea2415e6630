"""A scan's ranking, and one symbol's memo."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from bot.cards import Block, Button, Card, File, Item, Table, Text, in_rows, paging
from bot.cards.regime import missing_text
from bot.spreadsheets import sheet
from core.limits import ADMITTED_AT, MAX_ERRANDS_AT_ONCE
from core.plans import Violation
from core.regime import Regime
from core.universes import Choice, Universe
from trading.scanner.ideas import Standing
from trading.scanner.ranking import NEAREST, Ranking, Scored
from trading.strategies import Assessment, Opinion, score_text

_PAGE = 9
_MOST_UNREAD_NAMED, _MOST_CAUSES = 15, 4
_LINE = f"{ADMITTED_AT:.2f}"


def scan_progress(label: str, ranking: Ranking | None) -> Card:
    if ranking is None or ranking.outlook is None:
        return Card("progress", f"Scanning {label}", [Text("Reading the regime…")])
    filled = 10 * ranking.done // ranking.asked
    bar = f"{'▰' * filled}{'▱' * (10 - filled)} {ranking.done} of {ranking.asked}"
    return Card("progress", f"Scanning {label}", [Text(bar)])


def scan_card(
    label: str, command: str, page: int, ranking: Ranking, standings: Mapping[str, Standing], has_model: bool
) -> Card:
    """`standings` lacks the symbols whose standing is unknown."""
    outlook, admitted = ranking.outlook, ranking.admitted
    assert outlook is not None
    page = min(page, max(1, -(-len(admitted) // _PAGE)))
    shown = admitted[(page - 1) * _PAGE : page * _PAGE] or ranking.listed[:NEAREST]
    symbols = [each.instrument.symbol for each in shown]
    if admitted:
        title = f"{len(admitted)} {'idea' if len(admitted) == 1 else 'ideas'} in {label}"
    else:
        title = f"Nothing in {label} reaches {_LINE}" if shown else f"No scan of {label}"
    rows = [
        [symbol, score_text(each.assessment.consensus), standings.get(symbol, "?"), _leader(each.assessment)]
        for symbol, each in zip(symbols, shown, strict=True)
    ]
    scored = ranking.done - len(ranking.unread)
    lead = f"{scored} of {ranking.asked} scored. " * (outlook.regime is not Regime.UNKNOWN)
    blocks: list[Block] = [
        Text(f"{lead}Regime: {outlook.regime.label.lower()}." + " The nearest:" * bool(shown and not admitted)),
        Table([["", "Score", "", "Led by"], *rows] if rows else []),
        Text("Your book could not be read, so ? may be held." * any(each not in standings for each in symbols)),
        Text(missing_text(outlook)),
        Text("\n".join(_unread(ranking.unread))),
        Text(f"{_basis(shown)} A score is no forecast." if shown else "", "quiet"),
    ]
    argued = symbols[:MAX_ERRANDS_AT_ONCE] if has_model and admitted else []
    further = [Button(f"Argue {', '.join(argued)}", f"/panel {' '.join(f'${e}' for e in argued)}")] * bool(argued)
    buttons = [
        *in_rows([Button(symbol, f"/memo ${symbol}") for symbol in symbols], 3),
        [*further, *paging(command, page, len(admitted) > page * _PAGE, ("Back", "More"))],
        [Button("Regime", "/regime"), Button("Universe", "/scan use")],
    ]
    data = {
        "regime": outlook.regime,
        "ideas": [_data(each, standings.get(each.instrument.symbol)) for each in admitted],
        "nearest": [] if admitted else [_data(each, standings.get(each.instrument.symbol)) for each in shown],
        "scored": scored,
        "unread": dict(sorted(ranking.unread.items())),
    }
    return Card("scan", title, blocks, buttons, data, file=_all_unread(ranking.unread) if page == 1 else None)


def memo_card(scored: Scored, standing: Standing, sector: str | None, findings: Sequence[Violation] | None) -> Card:
    """`findings` are the critic's, or None for a symbol that cannot be traded."""
    found, instrument, symbol = scored.assessment, scored.instrument, scored.instrument.symbol
    if found.consensus is None:
        why = "the regime is unknown" if found.regime is Regime.UNKNOWN else "too few strategies have the data"
        title = f"{symbol}: no consensus, since {why}"
    else:
        outcome = "admitted" if found.is_admitted else f"under {_LINE}"
        title = f"{symbol}: consensus {score_text(found.consensus)}, {outcome}"
    state = {Standing.HELD: "You hold it.", Standing.PENDING: "It has a card or an order already."}.get(standing, "")
    blocks: list[Block] = [
        Text(" · ".join(filter(None, [instrument.name, sector, found.regime.label.lower()]))),
        *map(_opinion, found.opinions),
        Item("Critic", [each.sentence for each in findings] or ["No objection."]) if findings is not None else Text(""),
        Text(state),
        Text(f"{_basis([scored])} ▲ for buying, ▼ against.", "quiet"),
    ]
    buttons = [Button("Buy anyway", f"/buy ${symbol}")] * (findings is not None and not found.is_admitted)
    buttons += [Button("Chart", f"/chart ${symbol}"), Button("Backtest", f"/backtest ${symbol}")]
    data = _data(scored, standing) | {"critic": [each.sentence for each in findings or ()]}
    return Card("memo", title, blocks, [buttons], data, about=[symbol])


def universe_card(choice: Choice) -> Card:
    own = ", ".join(each.symbol for each in choice.own) or "empty"
    others = [Button(f"Use {e.label}", f"/scan use {e}", in_place=True) for e in Universe if e is not choice.usual]
    return Card(
        "universe",
        f"/scan covers {choice.usual.label}",
        [Text(f"Your list: {own}."), Text("/scan add KO PEP and /scan remove KO change it.", "quiet")],
        in_rows([*others, Button("Scan now", "/scan")], 2),
        {"universe": choice.usual, "own": [each.symbol for each in choice.own]},
    )


def _opinion(opinion: Opinion) -> Item:
    name = opinion.strategy.label
    if opinion.score is None:
        lacking = [label for label, figure, _ in opinion.reasons if figure is None]
        return Item(f"{name} abstains", [f"Unknown: {'; '.join(lacking)}"])
    lines = [
        f"{'▲' if score >= 0.6 else '▼' if score <= 0.4 else '•'} {label}: {figure}"
        for label, figure, score in opinion.reasons
        if score is not None
    ]
    return Item(f"{name} {score_text(opinion.score)} · weight {opinion.weight:.0%}", lines)


def _leader(assessment: Assessment) -> str:
    """The strategy that lifts the consensus most above no opinion."""
    lifts = {each.strategy: each.weight * (each.score - 0.5) for each in assessment.opinions if each.score is not None}
    return max(lifts, key=lambda strategy: lifts[strategy]).label


def _unread(unread: Mapping[str, str]) -> Iterator[str]:
    causes = sorted(set(unread.values()))
    for cause in causes[:_MOST_CAUSES]:
        symbols = sorted(symbol for symbol, why in unread.items() if why == cause)
        more = len(symbols) - _MOST_UNREAD_NAMED
        yield f"⚠️ Not read ({cause.rstrip('.')}): {', '.join(symbols[:_MOST_UNREAD_NAMED])}" + f" and {more} more" * (
            more > 0
        )
    if others := sum(why in causes[_MOST_CAUSES:] for why in unread.values()):
        yield f"⚠️ Not read, for other causes: {others} more"


def _all_unread(unread: Mapping[str, str]) -> File | None:
    """Only where the card cannot name them all."""
    counts = Counter(unread.values())
    if len(counts) <= _MOST_CAUSES and max(counts.values(), default=0) <= _MOST_UNREAD_NAMED:
        return None
    return File("not-read.csv", sheet(["symbol", "cause"], sorted(unread.items())))


def _basis(shown: Sequence[Scored]) -> str:
    days = " and ".join(f"{day.day} {day:%b %Y}" for day in sorted({each.day for each in shown}))
    return f"On the close of {days}, from {'; '.join(dict.fromkeys(each.source for each in shown))}."


def _data(scored: Scored, standing: Standing | None) -> dict[str, object]:
    return {
        "symbol": scored.instrument.symbol,
        "consensus": scored.assessment.consensus,
        "admitted": scored.assessment.is_admitted,
        "standing": standing,
        "scores": {str(each.strategy): each.score for each in scored.assessment.opinions},
    }
