"""Plain ways of asking for a brief, a review, quiet hours, or the reason for the day's result."""

import re

from bot.plain_words.meaning import POLITE, SHOW, Meaning, whole
from core.schedule_words import is_about_times

_HELLO = r"(?:(?:gm|(?:good )?(?:morning|evening)|hi|hey|hello|yo|so)[,.! ]+)?"
_PLEASE = rf"{_HELLO}{POLITE}(?:(?:can|could) (?:you|u) )?(?:please )?"
_GIVE = r"(?:(?:give|send|show|get) me |i want |i'?d like |schedule |set up )?(?:an? |my |the )?"
_BRIEF = r"(?:(?:morning|daily) )?brief(?:ing)?s?"
_REVIEW = r"week(?:ly)? (?:review|recap|summary|brief)s?"
_STOP = r"(?:stop|cancel|turn off|switch off|no more)(?: sending)?(?: me)? (?:the |my )?"
_MY_BOOK = r"(?:am i|are we|is my (?:book|account|portfolio))"
_TODAY = r"(?: so much| so bad| this much)?(?: today| this morning)?"
_PHRASES = {
    rf"{_HELLO}(?:is there )?(?:anything|what do) i (?:need to|should) know(?: about)?(?: today| this morning)?"
    rf"|good morning": "/brief",
    rf"{_PLEASE}(?:brief me|catch me up|{_GIVE}{_BRIEF})(?: now| today| this morning)?(?:,? please)?": "/brief",
    rf"{_PLEASE}(?:{_GIVE}{_REVIEW}|review my week)(?:,? please)?": "/brief weekly",
    rf"{_HELLO}how (?:(?:was|did) my week(?: go)?|did i do this week)": "/brief weekly",
    rf"{SHOW}(?:brief(?:ing)? schedule|schedules)": "/brief schedule",
    rf"when(?:'?s| is) (?:my|the) (?:next )?(?:{_BRIEF}|{_REVIEW})": "/brief schedule",
    rf"{_HELLO}(?:why|how come|y) (?:{_MY_BOOK}|i'?m) (?:down|red|in the red|losing(?: money)?){_TODAY}": "/why down",
    rf"{_HELLO}(?:why|how come|y) (?:{_MY_BOOK}|i'?m) (?:up|green|in the green){_TODAY}": "/why up",
}
_CHANGES = {
    rf"{_PLEASE}(?:{_STOP}{_REVIEW}|{_REVIEW} off)(?:,? please)?": "/brief weekly off",
    rf"{_PLEASE}(?:{_STOP}{_BRIEF}(?: me)?|{_BRIEF} off)(?:,? please)?": "/brief off",
}
_SCHEDULES = {
    rf"{_PLEASE}{_GIVE}{_REVIEW},? (?P<when>.+)": "/brief weekly",
    rf"{_PLEASE}(?:brief me|{_GIVE}{_BRIEF}),? (?P<when>.+)": "/brief",
}
_TIME = r"(?:[0-9]{1,2}(?:[:.][0-9]{2})? ?(?:am|pm)?|midnight)"
# Any other exception is not one that quiet hours can make.
_QUIET = re.compile(
    r"(?:^|[,;.]? (?:and |but )?)(?:please )?"
    r"(?:(?:don'?t|do not|never) (?:ping|message|notify|disturb|bother|wake|text|buzz)(?: me)?"
    r"|no (?:pings|notifications)) "
    rf"(?:(?:after|past|from|between) (?P<start>{_TIME})(?: ?(?:-|to|and|until|till|or before) ?(?P<end>{_TIME}))?)"
    r"(?:,? (?:unless|except)(?: for| if)?(?: it'?s| it is)? (?:an? |my )?"
    r"(?:stops?(?:[- ]?(?:loss|out))?(?: (?:is )?hits?| fills?)?|urgent|emergency))?$",
    re.IGNORECASE,
)


def read_briefs(text: str, asked: bool) -> Meaning | None:
    for pattern, command in (_PHRASES if asked else _PHRASES | _CHANGES).items():
        if whole(pattern, text):
            return Meaning(command)
    if asked and not re.match(r"(?:can|could) (?:you|u) ", text, re.IGNORECASE):
        return None
    hours = ""
    if quiet := _QUIET.search(text):
        hours = f"quiet {quiet['start'].strip()} to {quiet['end']}" if quiet["end"] else f"quiet after {quiet['start']}"
        hours = hours.lower().replace("midnight", "12am").strip()
        if not (text := text[: quiet.start()]):
            return Meaning(f"/settings {hours}")
    if whole(rf"{_PLEASE}brief me on \S{{1,5}}", text):
        # SUN and DAY are tickers too.
        return None
    for pattern, command in _SCHEDULES.items():
        if (found := whole(pattern, text)) and is_about_times(found["when"]):
            return Meaning(f"{command} {found['when']}" + f", {hours}" * bool(hours))
    return None
