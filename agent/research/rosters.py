"""Who speaks in each kind of research. A new role is an entry here, and a file in `agent/prompts/research`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from agent.budget import Feature
from core.facts import Section
from core.language import tr_later

_FOR = (
    *(Section.PRICE, Section.TREND, Section.FUNDAMENTALS, Section.NEWS),
    *(Section.HISTORY, Section.STRATEGIES, Section.MACRO, Section.RISK),
)
_AGAINST = _FOR[::-1]
_WITHOUT_HISTORY = tuple(each for each in _FOR if each is not Section.HISTORY)
_FOR_TRADING = (Section.PRICE, Section.TREND, Section.RISK, Section.FUNDAMENTALS, Section.MACRO)


@dataclass(frozen=True)
class Seat:
    # In English. It is translated where it is shown, as a roster's is.
    title: str
    # The name of its prompt. A file of that name ending in `_coin` takes its place for a coin.
    prompt: str
    # Its claims' ids start with this.
    mark: str
    # The sections of the fact sheet that it sees, in order. Every seat sees the person's own.
    reads: tuple[Section, ...] = _FOR
    # What it answers with, besides a summary: names from `agent.research.forms.PARTS`.
    gives: tuple[str, ...] = ("claims",)
    # The marks of the seats whose claims it must rebut.
    opposes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Roster:
    """The seats of a stage speak at once, and hear the stages before. The last one gives any verdict."""

    feature: Feature
    title: str
    stages: tuple[tuple[Seat, ...], ...]
    # By mark: the seats whose best claim goes on the verdict's card, and under what name.
    quoted: Mapping[str, str] = field(default_factory=lambda: {"bull": "Bull", "bear": "Bear"})

    @property
    def name(self) -> str:
        return self.feature.value

    @property
    def noun(self) -> str:
        return self.feature.label

    @property
    def seats(self) -> list[Seat]:
        return [seat for stage in self.stages for seat in stage]

    def reads(self, section: Section) -> bool:
        return any(section in seat.reads for seat in self.seats)

    @property
    def judges(self) -> bool:
        return "verdict" in self.seats[-1].gives


_BULL, _BEAR = Seat(tr_later("Bull"), "bull", "bull"), Seat(tr_later("Bear"), "bear", "bear", _AGAINST)

ANALYZE = Roster(
    Feature.ANALYZE,
    tr_later("Analysis"),
    (
        (Seat(tr_later("Analyst"), "analyst", "a", gives=("headlines", "claims", "themes", "risks", "gaps")),),
        (Seat(tr_later("Skeptic"), "skeptic", "doubt", _AGAINST, ("rebuttals",), opposes=("a",)),),
    ),
)
DEBATE = Roster(
    Feature.DEBATE,
    tr_later("Debate"),
    (
        (_BULL, _BEAR),
        (
            Seat(tr_later("Bull's rebuttal"), "rebut_bear", "rbull", _FOR, ("rebuttals",), opposes=("bear",)),
            Seat(tr_later("Bear's rebuttal"), "rebut_bull", "rbear", _AGAINST, ("rebuttals",), opposes=("bull",)),
        ),
        (Seat(tr_later("Skeptic"), "skeptic", "doubt", _FOR, ("assumptions", "rebuttals"), opposes=("bull", "bear")),),
        (Seat(tr_later("Judge"), "judge", "judge", _FOR, ("verdict",)),),
    ),
)
COMMITTEE = Roster(
    Feature.COMMITTEE,
    tr_later("Committee"),
    (
        (
            Seat(
                tr_later("Technical analyst"),
                "technical",
                "tech",
                (Section.PRICE, Section.TREND, Section.RISK, Section.HISTORY),
            ),
            Seat(tr_later("Fundamental analyst"), "fundamental", "fund", (Section.PRICE, Section.FUNDAMENTALS)),
            Seat(tr_later("News analyst"), "news", "news", (Section.PRICE, Section.NEWS, Section.MACRO)),
            Seat(
                tr_later("Sentiment analyst"),
                "sentiment",
                "mood",
                (Section.PRICE, Section.NEWS, Section.MACRO),
                ("headlines", "claims"),
            ),
        ),
        (
            Seat(tr_later("Bull researcher"), "bull", "bull", _WITHOUT_HISTORY),
            Seat(tr_later("Bear researcher"), "bear", "bear", _WITHOUT_HISTORY[::-1]),
        ),
        (
            Seat(
                tr_later("Research manager"),
                "manager",
                "lead",
                _WITHOUT_HISTORY,
                ("rebuttals",),
                opposes=("bull", "bear"),
            ),
        ),
        (Seat(tr_later("Trader"), "trader", "trade", _FOR_TRADING, ("trade",)),),
        (
            Seat(tr_later("Aggressive risk"), "aggressive", "bold", _FOR_TRADING),
            Seat(tr_later("Conservative risk"), "conservative", "safe", _FOR_TRADING[::-1]),
            Seat(tr_later("Neutral risk"), "neutral", "even", _FOR_TRADING),
        ),
        (Seat(tr_later("Portfolio manager"), "portfolio_manager", "pm", _WITHOUT_HISTORY, ("verdict",)),),
    ),
)
_SCORED = (Section.STRATEGIES, Section.SIGNS, Section.PRICE)
_STRATEGISTS = (
    Seat(tr_later("Momentum"), "momentum", "mom", (*_SCORED, Section.TREND)),
    Seat(tr_later("Macro"), "macro", "mac", (*_SCORED, Section.MACRO)),
    Seat(tr_later("StatArb"), "stat_arb", "arb", (*_SCORED, Section.MACRO)),
    Seat(tr_later("Contrarian"), "contrarian", "con", (*_SCORED, Section.RISK, Section.NEWS)),
    Seat(tr_later("Exotic"), "exotic", "exo", (*_SCORED, Section.RISK, Section.FUNDAMENTALS)),
)
_MARKS = tuple(each.mark for each in _STRATEGISTS)
PANEL = Roster(
    Feature.PANEL,
    tr_later("Strategy panel"),
    (
        _STRATEGISTS,
        (
            Seat(
                tr_later("Skeptic"), "skeptic", "doubt", _WITHOUT_HISTORY, ("assumptions", "rebuttals"), opposes=_MARKS
            ),
        ),
        (Seat(tr_later("Chair"), "chair", "chair", _WITHOUT_HISTORY, ("verdict",)),),
    ),
    {each.mark: each.title for each in _STRATEGISTS},
)
ROSTERS = {roster.name: roster for roster in (ANALYZE, DEBATE, COMMITTEE, PANEL)}
