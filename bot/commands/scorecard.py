"""How ideas and verdicts turned out."""

from agent.research.rosters import ROSTERS
from bot.cards import Card
from bot.cards.scorecard import ideas_card, list_card, verdicts_card
from bot.commands.declare import Call, Subject
from core.scorecard import Fate
from storage import settlements
from trading.scorekeeping.hindsight import is_hindsight

commands = Subject("Research")

_VIEWS = ("ideas", "verdicts", "list")


@commands.command(
    "scorecard", "/scorecard · /scorecard rejected · /scorecard verdicts · /scorecard list ko", reads=True
)
async def scorecard(call: Call) -> Card:
    """How every idea and verdict turned out, taken or not."""
    desk, (page, typed) = call.desk, call.page()
    words = typed.split()
    view = next((each.lower() for each in words if each.lower() in _VIEWS), None)
    fate = next((Fate(each.lower()) for each in words if each.lower() in list(Fate)), None)
    name = " ".join(each for each in words if each.lower() not in (*_VIEWS, *Fate))
    symbol = (await call.resolve(name)).symbol if name else None
    everything = await desk.scorekeeper.of(call.person_id, store=desk.serving)
    record = [each for each in everything if symbol in (None, each.setup.instrument.symbol)]
    is_replay = is_hindsight(desk.market)
    if view == "list":
        return list_card(record, symbol, fate, page, is_replay)
    has_only_verdicts = record and not any(each.setup.fate for each in record)
    if view == "verdicts" or (has_only_verdicts and not view and not fate):
        judging = [name for name, roster in ROSTERS.items() if roster.judges]
        failed = await settlements.unrated_reports(desk.db.reader, call.person_id, judging, symbol)
        return verdicts_card(record, symbol, failed, is_replay)
    return ideas_card(record, symbol, fate, is_replay)
