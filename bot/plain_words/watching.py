"""Theses, alerts and snoozes in plain words."""

import re

from bot.plain_words.meaning import ANY_DAY, POLITE, SHOW, Meaning, Situation, names_one, whole
from bot.plain_words.orders import order_in
from core.criteria import Measure
from core.criteria.context import Context
from core.criteria.words import looks_like_a_figure, read_rule
from core.errors import BadInput
from core.limits import MAX_CRITERION_CHARACTERS
from core.money import ONE
from core.order_words import read_order
from core.theses import Case
from core.thesis_words import has_a_heading, read_case, starts_with_a_heading
from market.symbols import leading_name
from trading.watching.alert_words import read_alert

_TELL_ME = (
    rf"{POLITE}(?:(?:can|could|will) (?:you|u) )?(?:please )?"
    r"(?:(?P<asking>(?:tell|message|text|wake) me|let me know|lmk)|(?:alert|ping|notify|warn) me"
    r"|(?:set|add|create) (?:an? )?alert|alert)"
    r"(?: (?:(?P<when>if|when|once|as soon as)|for|on|about|of))? (?P<rest>.+?)(?:,? (?:please|pls|thanks))?"
)
_REMOVE = rf"{POLITE}(?:cancel|delete|remove|clear|drop|turn off) (?:all )?(?:of )?(?:my |the )?"
_CLOSE = rf"{POLITE}(?:close|cancel|delete|remove|drop|end) (?:my |the )?"
_ABOUT_NOW = r".*\b(?:was|has|still|already|now|currently|yet)\b.*"
_A_TIME = r"at (?:1?\d|2[0-4])(?:[:.][0-5]\d)?"
_EARNINGS = r"(?:before |upcoming )?earnings(?: coming up)? (?:for|on|of) (?:what i|everything|anything|all|my) .{0,40}"
_IN_FOR = r"(?:i'?m|i am) (?:in|long|short|holding)(?: (?P<name>\S+(?: \S+)?))?? (?:for|because(?: of)?) (?P<rest>.+)"
_THESIS = r"(?:my |new )?(?:thesis(?: (?:on|for))?:? (?P<rest>.+)|(?P<name>\S+) thesis(?: is|:) (?P<case>.+))"
# "Sell if" and "stop if" are orders.
_A_KILL_HEADING = r"(?:add |also )?(?:kill|invalidat|exit:|(?:i'?m )?(?:out|wrong) )"
_MUSING = re.compile(
    r"\?|\b(?:maybe|perhaps|might|should|would|could|wonder\w*|idk|don'?t|do not|never|not sure)\b", re.IGNORECASE
)
_PHRASES = {
    rf"{SHOW}alerts": "/alerts",
    rf"{SHOW}theses": "/theses",
}


def read_watching(text: str, situation: Situation) -> Meaning | None:
    bare = text.rstrip("?!. ")
    for pattern, command in _PHRASES.items():
        if whole(pattern, bare):
            return Meaning(command)
    if found := whole(r"(?:(?:ugh|ok|okay|meh|fine|nah|just|please|pls)[,.! ]+)*snooze\b(.{0,40})", text):
        return None if "?" in text else Meaning(f"/snooze{found[1]}")
    if (found := whole(rf"{SHOW}(?:thesis (?:on|for) (.+)|(.+) thesis)", bare)) and names_one(
        name := found[1] or found[2], situation
    ):
        return Meaning(f"/theses {name}")
    if answer := _answer(text, situation):
        return answer
    if "?" not in text and (removal := _removal(bare, situation)):
        return removal
    if found := whole(_TELL_ME, bare):
        return _to_be_told(found, "?" in text, situation)
    if not _MUSING.search(text) and re.search(r"\b(?:if|when|once)\b", text, re.IGNORECASE):
        conditional = _alert("/if", re.sub(f"(?i)^{POLITE}", "", text), situation)
        if conditional and not _is_a_thesis(text):
            return conditional
    return None if "?" in text else _thesis(text, situation)


def _removal(text: str, situation: Situation) -> Meaning | None:
    if whole(f"{_REMOVE}alerts", text):
        return Meaning("/alerts remove all")
    if found := whole(f"{_REMOVE}(?:(vix|earnings) )?alerts?", text):
        return Meaning(f"/alerts remove {found[1]}" if found[1] else "/alerts")
    if whole(f"{_CLOSE}thesis", text):
        return Meaning("/theses close")
    for verb, noun, command in ((_REMOVE, "alerts?", "/alerts remove"), (_CLOSE, "thesis", "/theses close")):
        found = whole(rf"{verb}(?:{noun} (?:on|for) (.+)|(.+) {noun})", text)
        if found and names_one(name := found[1] or found[2], situation):
            return Meaning(f"{command} {name}")
    return None


def _to_be_told(found: re.Match[str], is_asked: bool, situation: Situation) -> Meaning | None:
    """Most of what follows "tell me" is a question for now, and sets no alert."""
    rest, asking, when = found["rest"], (found["asking"] or "").lower(), (found["when"] or "").lower()
    if asking and not when and not re.search(r"(?i)\bbefore\b", rest):
        return None
    if asking == "tell me" and whole({"if": _ABOUT_NOW, "when": r".*\b(?:earnings|reports)\b.*"}.get(when, ""), rest):
        return None
    if asking == "tell me" and is_asked and when == "if" and re.search(r"(?i)\b(?:is|are)\b", rest):
        return None
    if whole(_EARNINGS, rest):
        return Meaning("/alert earnings")
    return None if whole(_A_TIME, rest) else _alert("/alert", rest, situation)


def _answer(text: str, situation: Situation) -> Meaning | None:
    """To a card that asked for a thesis or a condition. An order or a question is never taken for one."""
    asked = re.fullmatch(r"(?:@\d+ )?/(thesis|alert) \$\S+ \{\}", situation.awaiting or "")
    if not asked or "?" in text:
        return None
    command = asked[0].replace("{}", text)
    if asked[1] == "alert":
        return (
            Meaning(command)
            if len(text) < MAX_CRITERION_CHARACTERS and read_alert(text, ANY_DAY).subject == ""
            else None
        )
    if has_a_heading(text):
        return Meaning(command)
    # With no heading it may be a reason alone, or something else altogether.
    return None if order_in(text) or len(text.split()) < 2 else Meaning(command, sure=False)


def _alert(command: str, text: str, situation: Situation) -> Meaning | None:
    """Only where code can compute it: the agent makes more of the rest."""
    try:
        words = read_alert(text, ANY_DAY)
    except BadInput:
        return None
    if not words.is_computed or (command == "/if" and not words.action):
        return None
    if words.subject:
        sure = names_one(words.subject, situation, plausible=True)
        return None if sure is None else Meaning(f"{command} {text}", sure)
    if any(leading_name(each) for each in words.order.split()) or whole(r"(?:the )?(?:vix|.*earnings)\b.*", words.when):
        return Meaning(f"{command} {text}")
    if _is_a_day(words.when):
        # A reminder, which need not be about the symbol in view.
        return None
    plan = f" then {words.action} {words.order}" if words.action else ""
    if words.action and (not situation.focus or not _is_for_it(words.order)):
        return Meaning(f"{command} {text}", sure=False) if not _is_for_it(words.order) else None
    return Meaning(f"{command} {f'${situation.focus} ' if situation.focus else ''}{words.when}{plan}".strip())


def _is_a_day(words: str) -> bool:
    try:
        rule = read_rule(words, Context(ANY_DAY, price=ONE)) or ()
    except BadInput:
        return False
    return all(each.measure is Measure.DATE for group in rule for each in group)


def _is_for_it(order: str) -> bool:
    try:
        return read_order(order).subject.lower() in ("", "it", "that", "them")
    except BadInput:
        return False


def _is_a_thesis(text: str) -> bool:
    return bool(whole(_IN_FOR, text) or whole(_THESIS, text) or re.match(r"(?i)(?:i'?m )?out if", text))


def _thesis(text: str, situation: Situation) -> Meaning | None:
    name = None
    if found := whole(_THESIS, text):
        count = leading_name(found["rest"] or "")
        name = found["name"] or " ".join(found["rest"].split()[:count]).rstrip(":,")
        case = found["case"] or re.sub(r"^is ", "", " ".join(found["rest"].split()[count:]))
    elif found := whole(_IN_FOR, text):
        name, case = found["name"], found["rest"]
    elif starts_with_a_heading(text) and re.match(r"(?i)(?:remove|drop|delete) (?:kill|entry)", text):
        return Meaning(f"/thesis ${situation.focus} {text}") if situation.focus else None
    elif starts_with_a_heading(text) and re.match(_A_KILL_HEADING, text, re.IGNORECASE):
        case = text if re.match(r"(?i)add|also|kill", text) else f"add {text}"
    else:
        return None
    if name and name.lower() != "it" and not names_one(name, situation, plausible=True):
        return None
    subject = name if name and name.lower() != "it" else situation.focus and f"${situation.focus}"
    try:
        read = read_case(case, Context(ANY_DAY, price=ONE, is_thesis=True), Case())
    except BadInput:
        return Meaning(f"/thesis {subject} {case}", sure=False) if subject else None
    if not read.kill:
        return None
    return Meaning(f"/thesis {subject or 'why:'} {case}", sure=not any(map(looks_like_a_figure, read.kill)))
