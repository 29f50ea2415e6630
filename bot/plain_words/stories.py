"""Plain ways of going back to one symbol."""

from bot.plain_words.meaning import POLITE, Meaning, Situation, names_one, whole

_CSV = r"(?:send|give|export|get)(?: me)?(?: a| the| my)?(?: trades as)? csv(?: file)?(?:,? please)?"
_WHY = (
    rf"{POLITE}(?:(?:why(?: did|'?d) i (?:buy|sell|short))|remind me why i (?:bought|sold|shorted)) (?P<name>.+?)"
    rf"(?: again)?(?P<csv>[?.,! ]+(?:and )?{_CSV})?"
)
_DAY = r"(?:(?:last )?(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|yesterday|earlier|last week)"
_STILL_ON = (
    r"(?:is |are )?(?:that |the |my )?(?P<name>.+?) (?:thing|orders?|alerts?|cards?|limit|trade)"
    rf"(?: from {_DAY})? still (?:on|open|there|live|active|working)"
    r"|(?:is there |do i have )?anything (?:still )?(?:open|pending) (?:on|for|in) (?P<other>.+)"
)


def read_story(text: str, situation: Situation) -> Meaning | None:
    if whole(f"{POLITE}{_CSV}", text):
        return Meaning("/export trades")
    if found := whole(_WHY, text):
        return _about(found["name"], "/story {}" + " csv" * bool(found["csv"]), situation)
    found = whole(_STILL_ON, text)
    return _about(found["name"] or found["other"], "/open {}", situation) if found else None


def _about(name: str, command: str, situation: Situation) -> Meaning | None:
    if name.lower() in ("it", "that", "this", "them") and situation.focus:
        name = f"${situation.focus}"
    sure = names_one(name, situation)
    return None if sure is None else Meaning(command.format(name), sure)
