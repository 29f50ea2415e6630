"""The agent's tools. None approves or sends: the most that one can do is put a card before the person."""

from agent.tools import account, desk, market, rules, trades, web

ALL_TOOLS = (*market.tools, *web.tools, *account.tools, *trades.tools, *rules.tools, *desk.tools)
