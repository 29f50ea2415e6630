"""Where whole histories come from, in a form that can be handed to another process."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from core.clock import Clock, SystemClock
from core.errors import NoData
from core.instruments import Instrument
from core.language import tr
from market import sp500
from market.recorded import RecordedFolder
from market.replay import Archive

if TYPE_CHECKING:
    from bot.settings import Settings


@dataclass(frozen=True)
class Source:
    home: Path
    folder: Path | None = None
    simulated: bool = False
    fred_key: str | None = field(default=None, repr=False)
    fred_url: str | None = None
    sp500_url: str = ""

    @classmethod
    def of(cls, settings: "Settings", folder: Path | None, simulated: bool = False) -> "Source":
        return cls(settings.home, folder, simulated, settings.fred_key, settings.fred_base_url, settings.sp500_list_url)

    @property
    def is_remote(self) -> bool:
        return not (self.folder or self.simulated)

    async def index_members(self) -> list[Instrument]:
        if self.simulated:
            raise NoData(tr("The simulated market has no S&P 500. Try /scan blue chips."))
        return await (sp500.read(self.folder) if self.folder else sp500.download(self.sp500_url))

    def open(self, clock: Clock) -> Archive:
        if self.simulated:
            from market.simulated import SimulatedArchive

            return SimulatedArchive(clock)
        if self.folder:
            return RecordedFolder(self.folder, clock)
        from market.fred import Fred
        from market.yahoo import Yahoo
        from market.yahoo.archive import YahooArchive

        fred = Fred(SystemClock(), self.fred_key, self.fred_url)
        return YahooArchive(Yahoo(self.home / "yahoo", SystemClock()), clock, fred)
