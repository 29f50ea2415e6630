"""Every rule that a person can set, once: its words, its bounds, its sentence, and which way is looser."""

from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from typing import Any, Literal

from core.language import tr, tr_later
from core.limits import LIVE_COOLING, MAX_ORDER_DOLLARS, Rules
from core.money import ZERO
from core.people import Book
from core.rule_values import COUNT, DAYS, DOLLARS, MULTIPLE, PERCENT, PERIOD, ROUTING, SWITCH, TIMES, Kind, as_figure
from core.sectors import sector_name

_ANY_SHARE = ("0.1%", "100%")
_MOST_DOLLARS = f"${MAX_ORDER_DOLLARS}"


@dataclass(frozen=True)
class Rule:
    # Its field of `Rules`.
    field: str
    label: str
    # What follows `/rules`, with a figure. Its first word names the rule, as `also` does, which is a pattern.
    example: str
    also: str
    kind: Kind
    bounds: tuple[str, str] | None
    # None for a rule that limits nothing, and so never waits. Off is looser than any figure.
    looser: Literal["higher", "lower"] | None
    # Filled in with the `figure`, the `subject` and the `earnings` window.
    says: str
    # Only for a rule that can be off.
    says_off: str | None = None


# fmt: off
_TABLE = (
    Rule("symbol_cap", tr_later("One symbol"), "position 15%",
         "positions|position size|symbol|stock|name|ticker|holding", PERCENT, _ANY_SHARE, "higher",
         tr_later("No entry may take one symbol above {figure} of the book.")),
    Rule("index_fund_cap", tr_later("One index fund"), "index 50%", "index funds?|funds?", PERCENT, _ANY_SHARE,
         "higher",
         tr_later("No entry may take one broad index fund above {figure} of the book.")),
    Rule("sector_cap", tr_later("One sector"), "sector 25%", "sectors", PERCENT, _ANY_SHARE, "higher",
         tr_later("No entry may take a sector above {figure} of the book, unless it has a cap of its own.")),
    Rule("sector_caps", "{subject}", "tech 30%", "", PERCENT, ("0%", "100%"), "higher",
         tr_later("No entry may take {subject} above {figure} of the book."),
         tr_later("{subject} has no cap of its own: the cap for any one sector applies.")),
    Rule("daily_loss_cap", tr_later("Loss in a day"), "loss 3%", "daily loss|day loss|daily", PERCENT, _ANY_SHARE,
         "higher",
         tr_later("A loss of {figure} since the previous close stops entries until the next session.")),
    Rule("trade_premium_cap", tr_later("One option trade"), "premium 3%", "option premium|option", PERCENT, _ANY_SHARE,
         "higher",
         tr_later("No option trade may cost more than {figure} of the book.")),
    Rule("total_premium_cap", tr_later("All options"), "options 5%", "all options|total premium", PERCENT,
         ("0%", "100%"), "higher",
         tr_later("No entry may take all options together above {figure} of the book.")),
    Rule("leverage_cap", tr_later("Leverage"), "leverage 3x", "lev", TIMES, ("1", "100"), "higher",
         tr_later("No perpetual may be opened at more than {figure} leverage.")),
    Rule("margin_use_cap", tr_later("Margin in use"), "perpetuals 25%", "perps?|margin in use", PERCENT, ("0%", "100%"),
         "higher",
         tr_later("No entry may take the margin of all perpetuals above {figure} of the book.")),
    Rule("trade_risk_cap", tr_later("Risk a trade"), "risk 1%", "trade risk", PERCENT, ("0.01%", "100%"), "higher",
         tr_later("No entry may lose more than {figure} of the book at its stop."),
         tr_later("The loss at an entry's stop has no limit as a share of the book.")),
    Rule("trade_risk_dollars", tr_later("Risk a trade, $"), "risk $200", "", DOLLARS, ("$1", _MOST_DOLLARS), "higher",
         tr_later("No entry may lose more than {figure} at its stop."),
         tr_later("The loss at an entry's stop has no limit in dollars.")),
    Rule("trades_a_day", tr_later("Entries a day"), "trades 3", "entries|trades (?:a|per) day", COUNT, ("1", "500"),
         "higher",
         tr_later("Entries are limited to {figure} a day. Exits never count."),
         tr_later("There is no limit on entries in a day.")),
    Rule("stop_out_pause", tr_later("Stop-out pause"), "pause 2h", "cool ?down", PERIOD, ("1m", "30d"), "lower",
         tr_later("After a stop-out, entries are blocked for {figure}."),
         tr_later("There is no pause after a stop-out.")),
    Rule("earnings_blackout_days", tr_later("Earnings window"), "earnings 7", "blackout", DAYS, ("0", "60"), "lower",
         tr_later("The earnings window is the {figure} before a company reports.")),
    Rule("earnings_block", tr_later("Earnings block"), "earnings on", "", SWITCH, None, "lower",
         tr_later("No entry in a stock within {earnings} before its earnings, or when the date is unknown."),
         tr_later("Earnings within {earnings} are a warning on your own orders, and no block.")),
    Rule("universe_only", tr_later("Universe only"), "universe on", "universe only", SWITCH, None, "lower",
         tr_later("No entry outside the built-in list and your watchlist."),
         tr_later("A symbol outside the built-in list and your watchlist is a warning, and no block.")),
    Rule("banned", tr_later("Ban on {subject}"), "ban TSLA", "", SWITCH, None, "lower",
         tr_later("No entry in {subject}. You can still close what you hold."),
         tr_later("Entries in {subject} are allowed.")),
    Rule("margin", tr_later("Margin"), "margin on", "borrowing", SWITCH, None, "higher",
         tr_later("Entries may borrow from the broker, so you can lose more than your cash."),
         tr_later("Entries use cash only.")),
    Rule("shorting", tr_later("Shorting"), "shorting on", "shorts?|short selling", SWITCH, None, "higher",
         tr_later("Short sales are allowed. A short's loss has no ceiling."),
         tr_later("No short sales. You can still cover.")),
    Rule("cooling", tr_later("Cooling period"), "cooling 24h", "cooling(?:[ -]off)?(?: period)?", PERIOD, ("0", "30d"),
         "lower",
         tr_later("Loosening a rule takes effect {figure} after you confirm it."),
         tr_later("Loosening a rule takes effect as soon as you confirm it.")),
    Rule("default_size", tr_later("Size"), "size 3%", "default size", PERCENT, _ANY_SHARE, None,
         tr_later("A card with no size named is for {figure} of the book.")),
    Rule("default_stop", tr_later("Stop"), "stop 5%", "default stop", PERCENT, ("0.1%", "50%"), None,
         tr_later("A card with no exits named has its stop {figure} from the entry.")),
    Rule("default_target_multiple", tr_later("Target"), "target 3R", "default target", MULTIPLE, ("0.5", "20"), None,
         tr_later("A card with no exits named has its target at {figure}, where 1R is the distance to the stop.")),
    Rule("default_routing", tr_later("Routing"), "routing auto", "route", ROUTING, None, None,
         tr_later("The desk's ideas to buy are routed as {figure}: equity is shares, option is a call spread, and "
                  "auto is a spread for the strongest ideas only.")),
    Rule("ladder", tr_later("Stop ladder"), "ladder on", "stop ladder", SWITCH, None, None,
         tr_later("The sentinel moves a stop to break-even once the gain has reached 25%, and to +15% at 40%."),
         tr_later("The sentinel does not move stops as a gain grows.")),
    Rule("auto_stop", tr_later("Auto-stop"), "autostop on", "auto[ -]?stops?", SWITCH, None, None,
         tr_later("The sentinel puts a stop 5% from the market on a position from elsewhere that has none, "
                  "without asking."),
         tr_later("The sentinel asks before it puts a stop on a position from elsewhere.")),
    Rule("sweep", tr_later("Cash sweep"), "sweep on", "cash sweep", SWITCH, None, None,
         tr_later("The sentinel buys SGOV with idle cash above the reserve, and sells it to fund an approved entry."),
         tr_later("Idle cash stays as cash.")),
    Rule("sweep_reserve", tr_later("Sweep reserve"), "reserve 1000", "(?:sweep|cash) reserve", DOLLARS,
         ("$0", _MOST_DOLLARS), None,
         tr_later("The sweep leaves {figure} in cash.")),
)
# fmt: on
RULES = {rule.field: rule for rule in _TABLE}
# The window and the block, which one phrase sets together.
EARNINGS = ("earnings_blackout_days", "earnings_block")


@dataclass(frozen=True)
class Change:
    """One rule and the figure that it is to have, never a step from the present one."""

    field: str
    # None switches off a rule that has no figure when it is off.
    figure: Decimal | None
    # The sector or the symbol, for the two rules that name one.
    subject: str = ""

    @property
    def rule(self) -> Rule:
        return RULES[self.field]

    @property
    def key(self) -> tuple[str, str]:
        return self.field, self.subject

    @property
    def label(self) -> str:
        return sector_name(self.subject) if self.field == "sector_caps" else tr(self.rule.label, subject=self.subject)

    @property
    def shown(self) -> str:
        return SWITCH.show(ZERO) if self.figure is None else self.rule.kind.show(self.figure)


def cooling_of(book: Book) -> timedelta:
    if book.rules.cooling is not None:
        return book.rules.cooling
    return LIVE_COOLING if book.live else timedelta()


def present(book: Book, field: str, subject: str = "") -> Change:
    """The rule as it stands."""
    match field:
        case "sector_caps":
            return Change(field, book.rules.sector_caps.get(subject), subject)
        case "banned":
            return Change(field, Decimal(subject in book.rules.banned), subject)
        case "cooling":
            return Change(field, as_figure(cooling_of(book)))
        case _:
            return Change(field, as_figure(getattr(book.rules, field)))


def in_force(book: Book) -> list[Change]:
    """Every rule, in the table's order."""
    subjects = {"sector_caps": sorted(book.rules.sector_caps), "banned": sorted(book.rules.banned)}
    return [present(book, field, subject) for field in RULES for subject in subjects.get(field, [""])]


def changed(book: Book, *changes: Change) -> Book:
    """The book as it would be. Nothing is stored."""
    for change in changes:
        book = replace(book, rules=_with(book.rules, change))
    return book


def loosens(book: Book, change: Change) -> bool:
    """By what the guard would allow, so that dropping a sector's own cap counts as the cap that takes over."""
    before, after = (_binding(each, change) for each in (book, changed(book, change)))
    if change.rule.looser is None or before is None:
        return False
    return after is None or (after > before if change.rule.looser == "higher" else after < before)


def sentence(change: Change, book: Book) -> str:
    """`book` gives the figures of other rules that the sentence mentions."""
    rule = change.rule
    is_off = change.figure is None or (not change.figure and rule.kind in (SWITCH, PERIOD))
    earnings = DAYS.show(Decimal(book.rules.earnings_blackout_days))
    template = rule.says_off if is_off and rule.says_off else rule.says
    return tr(template, figure=change.shown, subject=sector_name(change.subject), earnings=earnings)


def _binding(book: Book, change: Change) -> Decimal | None:
    figure = present(book, *change.key).figure
    return book.rules.sector_cap if figure is None and change.field == "sector_caps" else figure


def _with(rules: Rules, change: Change) -> Rules:
    value: Any = None if change.figure is None else change.rule.kind.stored(change.figure)
    if change.field == "sector_caps":
        value = {name: cap for name, cap in (rules.sector_caps | {change.subject: value}).items() if cap is not None}
    elif change.field == "banned":
        value = rules.banned | {change.subject} if value else rules.banned - {change.subject}
    return replace(rules, **{change.field: value})
