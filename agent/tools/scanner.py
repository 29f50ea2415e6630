"""The tool that reads the regime and the five strategies."""

from agent.tools.context import ToolContext
from agent.tools.registry import Category
from core.language import tr_later
from core.limits import ADMITTED_AT, LIVE_FETCHES_A_PASS
from core.universes import Universe
from storage import universes
from trading.scanner.ranking import NEAREST, Ranking, Scored
from trading.strategies import score_text

tools = Category("account")

_MOST_IDEAS = 8


@tools.tool(tr_later("scanning for ideas"))
async def scan(context: ToolContext, symbol: str | None = None) -> object:
    """The regime and the best ideas by five rule-based strategies, or one symbol's scores."""
    services, person_id = context.services, context.book.person_id
    if symbol:
        scored = await services.scanner.score(await context.resolve(symbol))
        return {"regime": scored.assessment.regime.label, "admitted_at": ADMITTED_AT, **_scores(scored)}
    universe = (await universes.of(services.db.reader, person_id)).usual
    members = () if universe is Universe.SP500 else await services.ideas.members(person_id, universe)
    if not 0 < len(members) < LIVE_FETCHES_A_PASS:
        # A longer list takes more time than a turn has.
        universe = Universe.BLUE_CHIPS
        members = await services.ideas.members(person_id, universe)
    await services.scanner.rank(members, ranking := Ranking(len(members)), lambda: None)
    assert ranking.outlook is not None
    best = ranking.admitted[:_MOST_IDEAS] or ranking.listed[:NEAREST]
    standings = await services.ideas.standings(context.book, [each.instrument.symbol for each in best])
    return {
        "regime": ranking.outlook.regime.label,
        "scanned": universe.label,
        "admitted_at": ADMITTED_AT,
        "admitted" if ranking.admitted else "none_admitted_but_nearest": [
            {**_scores(each), "standing": standings[each.instrument.symbol]} for each in best
        ],
        "unread": len(ranking.unread),
    }


def _scores(scored: Scored) -> dict[str, object]:
    scores = {f"{each.strategy}_score": score_text(each.score) for each in scored.assessment.opinions}
    about = {"symbol": scored.instrument.symbol, "source": scored.source, "close_of": scored.day}
    return {**about, "consensus_score": score_text(scored.assessment.consensus), **scores}
