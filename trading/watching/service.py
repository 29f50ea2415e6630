"""The parts of watching, put together."""

import math
from datetime import timedelta

from core.clock import Clock
from core.limits import CLOSE_SETTLES_AFTER, LIVE_FETCHES_A_PASS
from core.market import MarketData
from storage.db import Database
from trading.proposals import Proposals
from trading.watching.alerts import Alerts
from trading.watching.earnings import EarningsWatch
from trading.watching.evidence import Gatherer
from trading.watching.follow_ups import FollowUps
from trading.watching.theses import Theses
from trading.watching.watcher import Watcher


class Watching:
    def __init__(self, db: Database, market: MarketData, clock: Clock, drafts: Proposals, is_live: bool) -> None:
        """A live source has rate limits, and takes a while over the day's last bar."""
        gatherer = Gatherer(market, clock, CLOSE_SETTLES_AFTER if is_live else timedelta(0))
        self.watcher = Watcher(db, clock, gatherer, LIVE_FETCHES_A_PASS if is_live else math.inf)
        self.theses, self.alerts = Theses(db, market, clock, self.watcher), Alerts(db, market, clock)
        self.earnings = EarningsWatch(db, clock, self.watcher)
        self.follow_ups = FollowUps(db, clock, self.watcher, drafts)

    async def check(self) -> None:
        await self.theses.follow_positions()
        await self.watcher.run()
        await self.follow_ups.bring_cards()
