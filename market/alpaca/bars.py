"""Alpaca's bars, from whichever of its feeds the free plan allows for each stretch of time."""

import asyncio
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from core.clock import Clock
from core.instruments import AssetKind, Instrument
from core.market import Bar
from market import calendar
from market.alpaca.feeds import CRYPTO, IEX, SIP, SIP_DELAY, Feeds
from market.alpaca.prices import regular_bars

_SOURCES = {"iex": f"{IEX}, live", "sip": f"{SIP}, 15 min late"}
# The longest path for which each size of bar is used, in minutes. Beyond them, bars are daily.
_PATH_MINUTES = ((timedelta(days=4), 1), (timedelta(days=27), 5))


class Bars:
    def __init__(self, feeds: Feeds, clock: Clock) -> None:
        self._feeds, self._clock = feeds, clock

    async def path(self, instrument: Instrument, since: datetime) -> Sequence[Bar]:
        now = self._clock.now()
        session = calendar.session_at(instrument.calendar, now)
        minutes = next((size for longest, size in _PATH_MINUTES if now - since <= longest), None)
        if instrument.kind is AssetKind.COIN or minutes is None:
            bars = await self.since(instrument, minutes, since, "sip")
        else:
            # All exchanges as far as the plan allows, then IEX, so that a resting order does not wait 15 minutes.
            seam = (now - SIP_DELAY).replace(second=0, microsecond=0)
            seam -= timedelta(minutes=seam.minute % minutes)
            bars = await self.since(instrument, minutes, since, "sip") if since < seam else []
            bars = [each for each in bars if each.start < seam]
            if seam < session.closes:
                bars += await self.since(instrument, minutes, max(since, seam), "iex")
        # A bar that began before the order may have made its high or low before it too.
        return [each for each in bars if each.start >= since]

    async def since(
        self, instrument: Instrument, minutes: int | None, start: datetime, feed: Literal["sip", "iex"]
    ) -> list[Bar]:
        source, through = _SOURCES[feed], self._clock.now()
        if instrument.kind is AssetKind.COIN:
            source = f"{CRYPTO}, live"
        elif feed == "sip":
            # Until the delay has passed the bell, today's daily bar is all pre-market.
            through -= SIP_DELAY
        if minutes is None:
            # A daily bar is stamped with the midnight before it.
            start -= timedelta(days=1)
        candles = await self._feeds.candles(instrument, minutes, start, feed)
        return await asyncio.to_thread(regular_bars, instrument, candles, minutes, source, through)
