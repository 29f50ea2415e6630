"""Reads changes of rules: `position 15%, ban TSLA`, or the same in sentences."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from core.errors import BadInput, Unreadable
from core.house_rules import RULES, Change, Rule
from core.language import tr, tr_later
from core.money import ONE, ZERO
from core.rule_sentences import clauses, rewritten
from core.rule_values import MONEY, PERIOD, SWITCH
from core.sectors import SECTORS
from core.typed_text import tidy

LONGEST_RULES = 1000

_ON_OR_OFF = tr_later("“{label}” is on or off, such as /rules {example}.")
_A_ROUTING = tr_later("“{label}” is equity, option or auto, such as /rules {example}.")
_BETWEEN = tr_later("“{label}” can be from {low} to {high}, such as /rules {example}. Nothing was changed.")
_BETWEEN_OR_OFF = tr_later(
    "“{label}” can be from {low} to {high}, or off, such as /rules {example}. Nothing was changed."
)

_OFF = ("off", "none", "no")
_LINK = r"(?: (?:cap|limit|max))?(?: (?:to|at|of|is|=)|:)?"
# Other rules share these words, and are told apart by their figure.
_UNNAMED = ("sector_caps", "banned", "trade_risk_dollars", "earnings_block")
_NAMES = [(f"{name.lower()}|{others}", RULES["sector_caps"], name) for name, others in SECTORS.items()] + [
    (f"{rule.also}|{rule.example.split()[0]}", rule, "") for rule in RULES.values() if rule.field not in _UNNAMED
]


@dataclass(frozen=True)
class Reading:
    # A ban's subject is still as it was typed.
    changes: tuple[Change, ...]
    # Whatever made no rule, for the person to be told.
    unread: tuple[str, ...]


def read_rules(text: str, is_symbol: Callable[[str], bool]) -> Reading:
    """Raises `BadInput` for a figure out of bounds, or if no part is a rule."""
    if len(text) > LONGEST_RULES:
        raise BadInput(
            tr("Rules can be {most:,} characters at most in one message; nothing was changed.", most=LONGEST_RULES)
        )
    changes: list[Change] = []
    unread: dict[str, Unreadable] = {}
    listing: Change | None = None
    for clause in clauses(tidy(text)):
        try:
            found = _read(rewritten(clause) or clause)
        except Unreadable as error:
            # As in "ban TSLA, GME and AMC".
            found = [Change("banned", listing.figure, clause)] if listing and is_symbol(clause) else []
            unread |= {} if found else {clause: error}
        changes += found
        listing = found[-1] if found and found[-1].field == "banned" else None
    if not changes:
        raise next(iter(unread.values()), _no_such_rule(text))
    return Reading(tuple(changes), tuple(unread))


def _read(clause: str) -> list[Change]:
    if ban := re.fullmatch(r"(un)?ban(?: (.+))?", clause, re.IGNORECASE):
        if not ban[2]:
            raise Unreadable(tr("Name the symbol, such as /rules {verb} TSLA.", verb=clause.lower()))
        return [Change("banned", ZERO if ban[1] else ONE, ban[2])]
    if refused := re.fullmatch(r"no (?:more )?(.+)", clause.lower()):
        rule, subject, words = _named(refused[1], clause)
        # "No crypto" forbids a sector. "No trades" and "no risk" must not be read as no limit.
        if words or not (subject or rule.kind is SWITCH or (rule.bounds and rule.bounds[0] == "0%")):
            raise _no_such_rule(clause)
        return [Change(rule.field, ZERO, subject)]
    rule, subject, words = _named(clause.lower(), clause)
    if rule.field == "trade_risk_cap":
        in_dollars = RULES["trade_risk_dollars"]
        if words in _OFF:
            return [Change(rule.field, None), Change(in_dollars.field, None)]
        if words in ("% off", "$ off"):
            return [Change((in_dollars if "$" in words else rule).field, None)]
        # As in an order, a bare number is dollars.
        return [_change(in_dollars if re.fullmatch(MONEY, words) else rule, words)]
    if rule.field == "earnings_blackout_days":
        return _earnings(rule, words)
    return [_change(rule, words, subject)]


def _named(words: str, typed: str) -> tuple[Rule, str, str]:
    """The rule with the longest name that starts the words, its subject, and the words that are left."""
    fits = [
        (rule, subject, found["rest"] or "")
        for names, rule, subject in _NAMES
        if (found := re.fullmatch(rf"(?:{names}){_LINK} (?P<rest>.+)|(?:{names})", words))
    ]
    if not fits:
        raise _no_such_rule(typed)
    return min(fits, key=lambda fit: len(fit[2]))


def _earnings(window: Rule, words: str) -> list[Change]:
    if words in ("on", "block", "off", "warn"):
        return [Change("earnings_block", ONE if words in ("on", "block") else ZERO)]
    days = words.removeprefix("warn ").removesuffix(" warn")
    return [_change(window, days), Change("earnings_block", ONE if days == words else ZERO)]


def _change(rule: Rule, words: str, subject: str = "") -> Change:
    label, kind = Change(rule.field, None, subject).label, rule.kind
    if kind is not SWITCH and rule.says_off and (words in _OFF or (kind is PERIOD and words == "0")):
        # With no figure, the cooling period would be a live book's default and not off.
        return Change(rule.field, ZERO if rule.field == "cooling" else None, subject)
    figure = kind.read(words)
    if rule.bounds is None:
        if figure is None:
            raise Unreadable(tr(_ON_OR_OFF if kind is SWITCH else _A_ROUTING, label=label, example=rule.example))
        return Change(rule.field, figure)
    low, high = (kind.read(bound) or ZERO for bound in rule.bounds)
    if figure is None or not low <= figure <= high:
        message = _BETWEEN_OR_OFF if rule.says_off and low else _BETWEEN
        error = Unreadable if figure is None else BadInput
        raise error(tr(message, label=label, low=kind.show(low), high=kind.show(high), example=rule.example))
    return Change(rule.field, figure, subject)


def _no_such_rule(typed: str) -> Unreadable:
    return Unreadable(
        tr("I cannot read “{typed}” as a rule, so nothing was changed. /rules help lists them all.", typed=typed[:60])
    )
