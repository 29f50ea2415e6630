"""What a brief and a review say of theses and alerts."""

from collections import Counter
from datetime import datetime

from core.briefs import Point, aside
from core.criteria.wording import check_text, criterion_text
from core.instruments import SWEEP_FUND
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
            lines = (": ".join(filter(None, [criterion_text(e.criterion), check_text(check)])) for e, check in shown)
            heading = f"{symbol} thesis is {'broken' if broken else 'near breaking'}"
            points.append(Point(heading, tuple(lines), f"{symbol} thesis", f"/theses {kept[seen.instrument].id}"))
        if any(check.is_met is None if e.criterion.rule else e.standing.unchecked_since for e, check in kills):
            unchecked.append(symbol)
    return [*points, *[aside(f"Some kill criteria cannot be checked: {', '.join(unchecked)}.")] * bool(unchecked)]


async def alerts_since(look: Look, start: datetime) -> list[Point]:
    if not (fired := await firings.since(look.db.reader, look.snapshot.book.person_id, start)):
        return []
    responses = Counter(each.response for each in fired)
    line = ", ".join(f"{responses[each]} {each}" for each in Response if each in responses)
    return [Point(f"{len(fired)} alert{'s' * (len(fired) != 1)} fired", (line,), "Alerts", "/alerts fired")]


async def without_a_thesis(look: Look) -> list[Point]:
    written = {each.instrument.symbol for each in await theses.of(look.db.reader, look.snapshot.book.person_id)}
    held = dict.fromkeys(underlying_symbol(each.instrument) for each in look.held)
    bare = [symbol for symbol in held if symbol not in (*written, SWEEP_FUND)]
    return [Point(f"No thesis: {', '.join(bare)}", (), f"{bare[0]} thesis", f"/thesis ${bare[0]}")] if bare else []
