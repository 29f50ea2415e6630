"""A run of the autopilot, and the ways in which one can end."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from core.plans import Proposal

# The kind of its schedule.
AUTOPILOT = "autopilot"


class Outcome(StrEnum):
    """Only the first two are decisions."""

    PROPOSED = "proposed"
    WAITED = "waited"
    FAILED = "failed"
    OVER_BUDGET = "over_budget"
    HALTED = "halted"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"
    NO_MODEL = "no_model"
    NOTHING_TO_REVIEW = "nothing_to_review"

    @property
    def is_a_decision(self) -> bool:
        return self in (Outcome.PROPOSED, Outcome.WAITED)


@dataclass(frozen=True)
class Conclusion:
    outcome: Outcome
    # The agent's own, already checked, for a decision; otherwise the desk's account of what happened.
    words: str = ""
    caveats: tuple[str, ...] = ()
    # Not stored yet.
    drafts: tuple[Proposal, ...] = ()
    # As the run began.
    equity: Decimal | None = None


@dataclass(frozen=True)
class AutopilotRun:
    id: int
    person_id: int
    book_id: int
    asked_in: int | None
    started_at: datetime
    # None while it is under way.
    outcome: Outcome | None
    words: str
    caveats: tuple[str, ...]

    @property
    def cause(self) -> str:
        """How the cause of each of its proposals begins."""
        return f"{AUTOPILOT}:{self.id}:"
