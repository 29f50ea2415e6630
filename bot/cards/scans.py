"""A scan's ranking, and one symbol's memo."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from bot.cards import Block, Button, Card, File, Item, Table, Text, in_rows, paging
from bot.cards.layout import labelled, with_semicolons
from bot.cards.regime import missing_text
from bot.spreadsheets import sheet
from core.dates import date_text
from core.fact_wording import phrase_text
from core.language import listed, tr, tr_context, tr_plural
from core.limits import ADMITTED_AT, MAX_ERRANDS_AT_ONCE
from core.plans import Violation
from core.regime import Regime
from core.sectors import sector_name
from core.sources import source_text
from core.universes import Universe, UniverseChoice
from trading.scanner.ideas import Standing
from trading.scanner.ranking import NEAREST, Ranking, Scored
from trading.strategies import Assessment, Opinion, score_text

_PAGE = 9
_MOST_UNREAD_NAMED, _MOST_CAUSES = 15, 4
_LINE = f"{ADMITTED_AT:.2f}"


def scan_progress(label: str, ranking: Ranking | None) -> Card:
    if ranking is None or ranking.outlook is None:
        return Card("progress", tr("Scanning {universe}", universe=label), [Text(tr("Reading the regime…"))])
    filled = 10 * ranking.done // ranking.asked
    bar = f"{'▰' * filled}{'▱' * (10 - filled)} " + tr("{done} of {total}", done=ranking.done, total=ranking.asked)
    return Card("progress", tr("Scanning {universe}", universe=label), [Text(bar)])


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
        title = tr_plural("{count} idea in {universe}", "{count} ideas in {universe}", len(admitted), universe=label)
    else:
        title = (
            tr("Nothing in {universe} reaches {line}", universe=label, line=_LINE)
            if shown
            else tr("No scan of {universe}", universe=label)
        )
    states = {symbol: each.label for symbol, each in standings.items()}
    rows = [
        [symbol, score_text(each.assessment.consensus), states.get(symbol, "?"), _leader(each.assessment)]
        for symbol, each in zip(symbols, shown, strict=True)
    ]
    scored = ranking.done - len(ranking.unread)
    lead = [tr("{count} of {total} scored.", count=scored, total=ranking.asked)] * (
        outlook.regime is not Regime.UNKNOWN
    )
    lead.append(tr("Regime: {regime}.", regime=outlook.regime.label.lower()))
    lead += [tr("The nearest:")] * bool(shown and not admitted)
    blocks: list[Block] = [
        Text(" ".join(lead)),
        Table([["", tr("Score"), "", tr("Led by")], *rows] if rows else []),
        Text(tr("Your book could not be read, so ? may be held.") * any(each not in standings for each in symbols)),
        Text(missing_text(outlook)),
        Text("\n".join(_unread(ranking.unread))),
        Text(" ".join([_basis(shown), tr("A score is no forecast.")]) if shown else "", "quiet"),
    ]
    argued = symbols[:MAX_ERRANDS_AT_ONCE] if has_model and admitted else []
    further = [
        Button(tr("Argue {symbols}", symbols=listed(argued)), f"/panel {' '.join(f'${e}' for e in argued)}")
    ] * bool(argued)
    buttons = [
        *in_rows([Button(symbol, f"/memo ${symbol}") for symbol in symbols], 3),
        [*further, *paging(command, page, len(admitted) > page * _PAGE, (tr("Back"), tr("More")))],
        [Button(tr("Regime"), "/regime"), Button(tr("Universe"), "/scan use")],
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
    consensus = score_text(found.consensus)
    if found.consensus is None and found.regime is Regime.UNKNOWN:
        title = tr("{symbol}: no consensus, since the regime is unknown", symbol=symbol)
    elif found.consensus is None:
        title = tr("{symbol}: no consensus, since too few strategies have the data", symbol=symbol)
    elif found.is_admitted:
        title = tr("{symbol}: consensus {consensus}, admitted", symbol=symbol, consensus=consensus)
    else:
        title = tr("{symbol}: consensus {consensus}, under {line}", symbol=symbol, consensus=consensus, line=_LINE)
    state = {Standing.HELD: tr("You hold it."), Standing.PENDING: tr("It has a card or an order already.")}.get(
        standing, ""
    )
    blocks: list[Block] = [
        Text(" · ".join(filter(None, [instrument.name, sector and sector_name(sector), found.regime.label.lower()]))),
        *map(_opinion, found.opinions),
        Item(tr("Critic"), [each.sentence for each in findings] or [tr("No objection.")])
        if findings is not None
        else Text(""),
        Text(state),
        Text(" ".join([_basis([scored]), tr("▲ for buying, ▼ against.")]), "quiet"),
    ]
    buttons = [Button(tr("Buy anyway"), f"/buy ${symbol}")] * (findings is not None and not found.is_admitted)
    buttons += [Button(tr("Chart"), f"/chart ${symbol}"), Button(tr("Backtest"), f"/backtest ${symbol}")]
    data = _data(scored, standing) | {"critic": [each.sentence for each in findings or ()]}
    return Card("memo", title, blocks, [buttons], data, about=[symbol])


def universe_card(choice: UniverseChoice) -> Card:
    own = listed(each.symbol for each in choice.own) or tr("empty")
    others = [
        Button(tr("Use {universe}", universe=e.label), f"/scan use {e}", in_place=True)
        for e in Universe
        if e is not choice.usual
    ]
    return Card(
        "universe",
        tr("/scan covers {universe}", universe=choice.usual.label),
        [
            Text(tr("Your list: {symbols}.", symbols=own)),
            Text(tr("/scan add KO PEP and /scan remove KO change it."), "quiet"),
        ],
        in_rows([*others, Button(tr("Scan now"), "/scan")], 2),
        {"universe": choice.usual, "own": [each.symbol for each in choice.own]},
    )


def _opinion(opinion: Opinion) -> Item:
    name = opinion.strategy.label
    if opinion.score is None:
        lacking = (phrase_text(label) for label, figure, _ in opinion.reasons if figure is None)
        unknown = tr("Unknown: {signs}", signs=with_semicolons(lacking))
        return Item(tr("{strategy} abstains", strategy=name), [unknown])
    lines = [
        f"{'▲' if score >= 0.6 else '▼' if score <= 0.4 else '•'} "
        + labelled(phrase_text(label), phrase_text(figure or ""))
        for label, figure, score in opinion.reasons
        if score is not None
    ]
    return Item(
        tr(
            "{strategy} {score} · weight {weight:.0%}",
            strategy=name,
            score=score_text(opinion.score),
            weight=opinion.weight,
        ),
        lines,
    )


def _leader(assessment: Assessment) -> str:
    """The strategy that lifts the consensus most above no opinion."""
    lifts = {each.strategy: each.weight * (each.score - 0.5) for each in assessment.opinions if each.score is not None}
    return max(lifts, key=lambda strategy: lifts[strategy]).label


def _unread(unread: Mapping[str, str]) -> Iterator[str]:
    causes = sorted(set(unread.values()))
    for cause in causes[:_MOST_CAUSES]:
        symbols = sorted(symbol for symbol, why in unread.items() if why == cause)
        named = listed(symbols[:_MOST_UNREAD_NAMED])
        if (more := len(symbols) - _MOST_UNREAD_NAMED) > 0:
            named = tr("{symbols} and {count} more", symbols=named, count=more)
        yield tr("⚠️ Not read ({cause}): {symbols}", cause=cause.rstrip(".。"), symbols=named)
    if others := sum(why in causes[_MOST_CAUSES:] for why in unread.values()):
        yield tr("⚠️ Not read, for other causes: {count} more", count=others)


def _all_unread(unread: Mapping[str, str]) -> File | None:
    """Only where the card cannot name them all."""
    counts = Counter(unread.values())
    if len(counts) <= _MOST_CAUSES and max(counts.values(), default=0) <= _MOST_UNREAD_NAMED:
        return None
    return File("not-read.csv", sheet(["symbol", "cause"], sorted(unread.items())))


def _basis(shown: Sequence[Scored]) -> str:
    days = (date_text(day, with_year=True) for day in sorted({each.day for each in shown}))
    sources = source_text("; ".join(dict.fromkeys(each.source for each in shown)))
    between = tr_context("between two days", " and ")
    return tr("On the close of {days}, from {sources}.", days=between.join(days), sources=sources)


def _data(scored: Scored, standing: Standing | None) -> dict[str, object]:
    return {
        "symbol": scored.instrument.symbol,
        "consensus": scored.assessment.consensus,
        "admitted": scored.assessment.is_admitted,
        "standing": standing,
        "scores": {str(each.strategy): each.score for each in scored.assessment.opinions},
    }
