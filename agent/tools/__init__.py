"""The agent's tools. None approves or sends: the most that one can do is put a card before the person."""

from agent.tools import (
    account,
    briefs,
    desk,
    market,
    recall,
    research,
    rules,
    scanner,
    scorekeeping,
    trades,
    watching,
    web,
)

ALL_TOOLS = (
    *market.tools,
    *web.tools,
    *account.tools,
    *scorekeeping.tools,
    *scanner.tools,
    *trades.tools,
    *rules.tools,
    *research.tools,
    *desk.tools,
    *watching.tools,
    *briefs.tools,
    *recall.tools,
)
# Named one by one, so that a new tool is not given to procedures until someone has thought about it.
READ_ONLY = frozenset(
    {"quote", "price_history", "fundamentals", "news", "chart", "web_search", "watchlist", "house_rules"}
    | {"account", "positions", "risk", "orders", "trade_history", "performance", "scorecard", "scan"}
)
