"""What a brief and a review say of theses and alerts."""

from collections import Counter
from datetime import datetime

from core.briefs import Point, aside
from core.criteria.wording import check_text, criterion_text
from core.instruments import SWEEP_FUND
from core.language import listed, tr, tr_context, tr_plural
from core.options import underlying_symbol
from core.tripwires import Purpose, Response
from storage import firings, theses
from trading.briefs.look import Look
from trading.snapshots import known


async def near_breaking(look: Look) -> list[Point]:
    kept = {each.instrument: each for each in await theses.of(look.db.reader, look.snapshot.book.person_id)}
    kept = {instrument: each for instrument, each in kept.items() if look.covers(instrument)}
    inspected = await known(lambda each: look.theses.inspect(kept[each]), kept)
    points, unchecked = [], [each.symbol for each in kept if each.symbol not in inspected]
    for symbol, seen in inspected.items():
        kills = [(each, check) for each, check in seen.checks if each.purpose is Purpose.KILL]
        broken = [(e, check) for e, check in kills if (check.is_met if e.criterion.rule else not e.standing.armed)]
        if shown := broken or [(each, check) for each, check in kills if check.is_near]:
            lines = (_standing_text(criterion_text(each.criterion), check_text(check)) for each, check in shown)
            heading = (
                tr("{symbol} thesis is broken", symbol=symbol)
                if broken
                else tr("{symbol} thesis is near breaking", symbol=symbol)
            )
            points.append(
                Point(
                    heading, tuple(lines), tr("{symbol} thesis", symbol=symbol), f"/theses {kept[seen.instrument].id}"
                )
            )
        if any(check.is_met is None if e.criterion.rule else e.standing.unchecked_since for e, check in kills):
            unchecked.append(symbol)
    return [
        *points,
        *[aside(tr("Some kill criteria cannot be checked: {symbols}.", symbols=listed(unchecked)))] * bool(unchecked),
    ]


def _standing_text(criterion: str, figures: str) -> str:
    return tr("{label}: {value}", label=criterion, value=figures) if figures else criterion


async def alerts_since(look: Look, start: datetime) -> list[Point]:
    if not (fired := await firings.since(look.db.reader, look.snapshot.book.person_id, start)):
        return []
    responses = Counter(each.response for each in fired)
    counts = {each.label: responses[each] for each in Response if each in responses}
    line = listed(tr_context("how many are so", "{count} {state}", count=n, state=name) for name, n in counts.items())
    return [
        Point(
            tr_plural("{count} alert fired", "{count} alerts fired", len(fired)), (line,), tr("Alerts"), "/alerts fired"
        )
    ]


async def without_a_thesis(look: Look) -> list[Point]:
    written = {each.instrument.symbol for each in await theses.of(look.db.reader, look.snapshot.book.person_id)}
    held = dict.fromkeys(underlying_symbol(each.instrument) for each in look.held)
    bare = [symbol for symbol in held if symbol not in (*written, SWEEP_FUND)]
    if not bare:
        return []
    return [
        Point(
            tr("No thesis: {symbols}", symbols=listed(bare)),
            (),
            tr("{symbol} thesis", symbol=bare[0]),
            f"/thesis ${bare[0]}",
        )
    ]
