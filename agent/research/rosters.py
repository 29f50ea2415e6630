"""Who speaks in each kind of research. A new role is an entry here, and a file in `agent/prompts/research`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from agent.budget import Feature
from core.facts import Section

_FOR = (
    *(Section.PRICE, Section.TREND, Section.FUNDAMENTALS, Section.NEWS),
    *(Section.HISTORY, Section.STRATEGIES, Section.MACRO, Section.RISK),
)
_AGAINST = _FOR[::-1]
_WITHOUT_HISTORY = tuple(each for each in _FOR if each is not Section.HISTORY)
_FOR_TRADING = (Section.PRICE, Section.TREND, Section.RISK, Section.FUNDAMENTALS, Section.MACRO)


@dataclass(frozen=True)
class Seat:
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
    def seats(self) -> list[Seat]:
        return [seat for stage in self.stages for seat in stage]

    def reads(self, section: Section) -> bool:
        return any(section in seat.reads for seat in self.seats)

    @property
    def judges(self) -> bool:
        return "verdict" in self.seats[-1].gives


_BULL, _BEAR = Seat("Bull", "bull", "bull"), Seat("Bear", "bear", "bear", _AGAINST)

ANALYZE = Roster(
    Feature.ANALYZE,
    "Analysis",
    (
        (Seat("Analyst", "analyst", "a", gives=("headlines", "claims", "themes", "risks", "gaps")),),
        (Seat("Skeptic", "skeptic", "doubt", _AGAINST, ("rebuttals",), opposes=("a",)),),
    ),
)
DEBATE = Roster(
    Feature.DEBATE,
    "Debate",
    (
        (_BULL, _BEAR),
        (
            Seat("Bull's rebuttal", "rebut_bear", "rbull", _FOR, ("rebuttals",), opposes=("bear",)),
            Seat("Bear's rebuttal", "rebut_bull", "rbear", _AGAINST, ("rebuttals",), opposes=("bull",)),
        ),
        (Seat("Skeptic", "skeptic", "doubt", _FOR, ("assumptions", "rebuttals"), opposes=("bull", "bear")),),
        (Seat("Judge", "judge", "judge", _FOR, ("verdict",)),),
    ),
)
COMMITTEE = Roster(
    Feature.COMMITTEE,
    "Committee",
    (
        (
            Seat(
                "Technical analyst", "technical", "tech", (Section.PRICE, Section.TREND, Section.RISK, Section.HISTORY)
            ),
            Seat("Fundamental analyst", "fundamental", "fund", (Section.PRICE, Section.FUNDAMENTALS)),
            Seat("News analyst", "news", "news", (Section.PRICE, Section.NEWS, Section.MACRO)),
            Seat(
                "Sentiment analyst",
                "sentiment",
                "mood",
                (Section.PRICE, Section.NEWS, Section.MACRO),
                ("headlines", "claims"),
            ),
        ),
        (
            Seat("Bull researcher", "bull", "bull", _WITHOUT_HISTORY),
            Seat("Bear researcher", "bear", "bear", _WITHOUT_HISTORY[::-1]),
        ),
        (Seat("Research manager", "manager", "lead", _WITHOUT_HISTORY, ("rebuttals",), opposes=("bull", "bear")),),
        (Seat("Trader", "trader", "trade", _FOR_TRADING, ("trade",)),),
        (
            Seat("Aggressive risk", "aggressive", "bold", _FOR_TRADING),
            Seat("Conservative risk", "conservative", "safe", _FOR_TRADING[::-1]),
            Seat("Neutral risk", "neutral", "even", _FOR_TRADING),
        ),
        (Seat("Portfolio manager", "portfolio_manager", "pm", _WITHOUT_HISTORY, ("verdict",)),),
    ),
)
_SCORED = (Section.STRATEGIES, Section.SIGNS, Section.PRICE)
_STRATEGISTS = (
    Seat("Momentum", "momentum", "mom", (*_SCORED, Section.TREND)),
    Seat("Macro", "macro", "mac", (*_SCORED, Section.MACRO)),
    Seat("StatArb", "stat_arb", "arb", (*_SCORED, Section.MACRO)),
    Seat("Contrarian", "contrarian", "con", (*_SCORED, Section.RISK, Section.NEWS)),
    Seat("Exotic", "exotic", "exo", (*_SCORED, Section.RISK, Section.FUNDAMENTALS)),
)
_MARKS = tuple(each.mark for each in _STRATEGISTS)
PANEL = Roster(
    Feature.PANEL,
    "Strategy panel",
    (
        _STRATEGISTS,
        (Seat("Skeptic", "skeptic", "doubt", _WITHOUT_HISTORY, ("assumptions", "rebuttals"), opposes=_MARKS),),
        (Seat("Chair", "chair", "chair", _WITHOUT_HISTORY, ("verdict",)),),
    ),
    {each.mark: each.title for each in _STRATEGISTS},
)
ROSTERS = {roster.name: roster for roster in (ANALYZE, DEBATE, COMMITTEE, PANEL)}
