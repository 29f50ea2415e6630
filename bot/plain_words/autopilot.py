"""Plain ways of running the autopilot, scheduling it, switching it off and asking after it."""

from bot.plain_words.meaning import POLITE, SHOW, Meaning, whole
from core.schedule_words import is_about_times

_PILOT = r"(?:the |my )?auto[- ]?pilot"
_ASKING = r"(?:can|could) (?:you|u) "
_PLEASE = rf"{POLITE}(?:{_ASKING})?(?:please )?"
_END = r"(?:,? please)?"
_MANDATE = rf"(?:{_PILOT}(?:'?s)? |the |my )?mandate"
_QUESTIONS = {
    rf"{SHOW}(?:{_PILOT}(?: status)?|{_MANDATE})|is {_PILOT} (?:on|off|running)"
    rf"|what(?:'?s| is| did| has) {_PILOT} (?:do|doing|done|decided?)(?: today)?"
    rf"|when (?:does|will) {_PILOT} (?:next )?run(?: next)?": "/autopilot",
    rf"{SHOW}{_PILOT}(?:'?s)? (?:history|log|runs|decisions)": "/autopilot history",
}
_ORDERS = {
    rf"(?:stop|disable|cancel|kill|pause|turn off|switch off|no more) {_PILOT}(?: now)?"
    rf"|(?:turn |switch )?{_PILOT} (?:off|stop)(?: now)?": "/autopilot off",
    rf"run {_PILOT}(?: now| once)?|{_PILOT} now": "/autopilot now",
    rf"(?:start|enable|schedule|turn on|switch on) {_PILOT}|(?:turn |switch )?{_PILOT} on": "/autopilot schedule",
    rf"(?:end|revoke|cancel|stop) {_MANDATE}|{_MANDATE} off": "/autopilot mandate off",
    rf"give {_PILOT} a mandate|let {_PILOT} (?:trade|approve)(?: by itself| on its own| its own trades)?": (
        "/autopilot mandate"
    ),
}
_SCHEDULE = rf"(?:(?:run|schedule|start) )?{_PILOT},? (?P<when>.+?)"
_TERMS = rf"(?:{_PILOT} mandate|give {_PILOT} a mandate(?: of| for)?|let {_PILOT} (?:trade|approve))[,:]? (.*\d.*?)"


def read_autopilot(text: str, asked: bool) -> Meaning | None:
    for pattern, command in _QUESTIONS.items():
        if whole(pattern, text):
            return Meaning(command)
    if asked and not whole(f"{_ASKING}.+", text):
        return None
    for pattern, command in _ORDERS.items():
        if whole(f"{_PLEASE}(?:{pattern}){_END}", text):
            return Meaning(command)
    if found := whole(f"{_PLEASE}{_TERMS}{_END}", text):
        return Meaning(f"/autopilot mandate {found[1]}")
    if (found := whole(f"{_PLEASE}{_SCHEDULE}{_END}", text)) and is_about_times(found["when"]):
        return Meaning(f"/autopilot {found['when']}")
    return None
