"""Plain ways of asking for research, its sources and its cost."""

from bot.plain_words.meaning import POLITE, Meaning, Situation, names_one, whole
from core.horizons import take_horizon

_YOU = r"(?:you|u)"
_SOURCE = (
    rf"where(?:'?d| did| do) {_YOU} (?:get|find|see) (?:that\b|this\b|it\b|the )?(?P<what>.*?)(?: ?from)?"
    r"|where(?:'?s| is| does| did) (?:that|this|the )(?P<also>.*?)(?: come)? from|(?:what'?s (?:the|your) )?source"
)
_COST = rf"(?:how much|what) (?:have|did|do) {_YOU} costs?(?: me)?(?: today| so far| this (?:week|month))?"
_KINDS = {
    "analyze": r"analy[sz]e|analysis",
    "debate": r"debate|bull (?:vs\.?|v|versus|or|and) bear",
    "committee": r"committee",
}


def read_research(text: str, situation: Situation) -> Meaning | None:
    if found := whole(_SOURCE, text):
        what = (found["what"] or found["also"] or "").strip()
        return Meaning(f"/source {'' if what in ('number', 'figure', 'price') else what}".strip())
    if whole(_COST, text):
        return Meaning("/cost")
    if found := whole(rf"{POLITE}brief me on (?P<name>.+)", text):
        return Meaning(f"/procedure brief {found['name']}") if names_one(found["name"], situation, True) else None
    horizon, rest = take_horizon(text)
    rest = " ".join(rest.replace("short version", "").replace(",", " ").split()).strip(". ")
    for name, pattern in _KINDS.items():
        if found := whole(
            rf"{POLITE}(?:(?:run|do|start|ask) (?:an? |the )?)?(?:{pattern})(?: (?:on|of|about"
            r"|for))?(?: (?P<name>.+))?",
            rest,
        ):
            subject = found["name"] if found["name"] not in (None, "it") else situation.focus and f"${situation.focus}"
            if subject and names_one(subject, situation, plausible=True):
                return Meaning(f"/{name} {subject} {horizon or ''}".strip())
    # "PSLV, holding 5+ yrs": the agent may make more of it.
    if horizon and "holding" in text.lower() and names_one(rest, situation):
        return Meaning(f"/analyze {rest} {horizon}", sure=False)
    return None
