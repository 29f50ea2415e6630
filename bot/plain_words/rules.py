"""House rules in plain words. `/rules` reads them again, and says which parts made no rule."""

import re

from bot.plain_words.meaning import POLITE, Meaning, Situation, names_one, whole
from core.rule_sentences import clauses, rewritten
from core.typed_text import tidy_lines

_ONCE = r"(?:just |only )?(?:for )?(?:this once|this (?:one )?time|once|this one|this trade|today|now)"
_AN_EXCEPTION = (
    rf"{POLITE}(?:(?:can|could|will) (?:you|u|we|i) )?(?:please |just )?(?:{_ONCE},? )?"
    r"(?:(?:ignore|skip|override|bypass|waive|break|bend) (?:the |my |that |this |your |all )?(?:[\w%]+ ){0,2}"
    r"(?:limits?|rules?|caps?|guard|cooling(?: period)?)|make an exception)"
    rf"(?:,? {_ONCE})?(?:,? (?:please|pls))?"
)
# Anywhere in a message, these make the whole of it a thought, a report or a joke.
_MUSING = re.compile(
    r"\?|\b(?:maybe|perhaps|might|should|would|could|if|unless|wonder\w*|think\w*|consider\w*|suppose|idk|not sure"
    r"|used to|said|says|told|kidding|jk|lol|never ?mind|or not)\b",
    re.IGNORECASE,
)
# A part that takes the rest back, or that makes the rest the terms of one order.
_NO_RULE = rf"(?:actually )?(?:no|not|nah|nope|don'?t)|{POLITE}(?:buy|sell|close|short(?! selling)|cover)\b.*"


def asks_for_an_exception(text: str) -> bool:
    return bool(whole(_AN_EXCEPTION, text))


def read_plain_rules(message: str, situation: Situation) -> Meaning | None:
    """The whole message goes to the command, so that a part which is no rule is reported and not lost."""
    text = tidy_lines(message)
    if _MUSING.search(text):
        return None
    parts = clauses(text)
    if any(whole(_NO_RULE, part) for part in parts) or not any(_is_rule(part, situation) for part in parts):
        return None
    return Meaning(f"/rules {text}")


def _is_rule(clause: str, situation: Situation) -> bool:
    verb, _, names = (rewritten(clause) or "").partition(" ")
    if verb not in ("ban", "unban"):
        return bool(verb)
    # "Never buy the dip" bans nothing. After the word "ban" itself, a ticker is expected.
    expected = bool(whole(r"(?:un)?ban \S+", clause))
    return bool(names_one(names, situation, expected)) or all(names_one(each, situation) for each in names.split())
