"""How each service and job last fared. The serving process keeps a copy in a file, for others to read."""

import logging
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from storage.codec import dump, load

log = logging.getLogger(__name__)

_WRITE_EVERY_SECONDS = 5


@dataclass(frozen=True)
class Outcome:
    at: datetime
    problem: str | None


@dataclass
class Report:
    services: dict[str, Outcome] = field(default_factory=dict)
    jobs: dict[str, Outcome] = field(default_factory=dict)


class Health:
    def __init__(self, path: Path | None, report: Report | None = None) -> None:
        self._path, self.report = path, report or Report()
        self._written = 0.0

    @classmethod
    def of_another(cls, path: Path) -> "Health":
        try:
            return cls(None, load(Report, path.read_text("utf-8")))
        except (OSError, ValueError):
            return cls(None)

    def note(self, service: str, problem: str | None = None) -> None:
        self._keep(self.report.services, service, problem)

    def note_job(self, job: str, problem: str | None = None) -> None:
        self._keep(self.report.jobs, job, problem)

    def _keep(self, outcomes: dict[str, Outcome], name: str, problem: str | None) -> None:
        changed = name not in outcomes or outcomes[name].problem != problem
        outcomes[name] = Outcome(datetime.now(UTC), problem)
        if self._path and (changed or time.monotonic() - self._written > _WRITE_EVERY_SECONDS):
            self._written, draft = time.monotonic(), self._path.with_suffix(".new")
            try:
                draft.write_text(dump(self.report), "utf-8")
                draft.replace(self._path)
            except OSError as error:
                log.warning("The health file could not be written: %s", error)
