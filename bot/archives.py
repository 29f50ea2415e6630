"""Where whole histories come from, in a form that can be handed to another process."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from core.clock import Clock, SystemClock
from market.recorded import RecordedFolder
from market.replay import Archive
from market.simulated import SimulatedArchive

if TYPE_CHECKING:
    from bot.settings import Settings


@dataclass(frozen=True)
class Source:
    home: Path
    folder: Path | None = None
    simulated: bool = False
    fred_key: str | None = field(default=None, repr=False)
    fred_url: str | None = None

    @classmethod
    def of(cls, settings: "Settings", folder: Path | None, simulated: bool = False) -> "Source":
        return cls(settings.home, folder, simulated, settings.fred_key, settings.fred_base_url)

    @property
    def is_remote(self) -> bool:
        return not (self.folder or self.simulated)

    def open(self, clock: Clock) -> Archive:
        if self.simulated:
            return SimulatedArchive(clock)
        if self.folder:
            return RecordedFolder(self.folder, clock)
        from market.fred import Fred
        from market.yahoo import Yahoo
        from market.yahoo_archive import YahooArchive

        fred = Fred(SystemClock(), self.fred_key, self.fred_url)
        return YahooArchive(Yahoo(self.home / "yahoo", SystemClock()), clock, fred)
