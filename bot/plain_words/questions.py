"""Questions about one symbol."""

from bot.plain_words.meaning import SHOW, Meaning, Situation, names_one, whole

_ABOUT_ONE = {
    rf"{SHOW}(?:price|quote)(?: of| for| on)? (?P<name>.+)|(?P<first>.+?) (?:price|quote)": "/quote",
    r"what(?:'?s| is) (?P<name>.+?) (?:trading )?at": "/quote",
    rf"{SHOW}(?:any )?news(?: on| for| about)? (?P<name>.+)|(?P<first>.+?) news": "/news",
    rf"{SHOW}earnings(?: of| for)? (?P<name>.+)|(?:when (?:is|are) )?(?P<first>.+?)(?:'s)? earnings": "/earnings",
    rf"{SHOW}chart(?: of| for)? (?P<name>.+)|{SHOW}(?P<first>.+?) chart": "/chart",
    r"cancel (?:my |the )?(?P<name>.+?)(?: orders?)?": "/cancel",
    r"watch (?P<name>.+)|add (?P<first>.+?) to (?:my |the )?watch ?list": "/watch",
    r"unwatch (?P<name>.+)|remove (?P<first>.+?) from (?:my |the )?watch ?list": "/unwatch",
}
_HOW_IS = r"how(?:'?s| is| are) (?P<name>.+?)(?: doing| looking| trading)?(?: today| now)?"


def read_question(text: str, asked: bool, situation: Situation) -> Meaning | None:
    if situation.focus and whole(r"chart(?: it)?(?: (?:w|w/|with) my (?:entry|stop|target|levels|and|,| )+)?", text):
        return Meaning(f"/chart ${situation.focus}")
    if found := whole(_HOW_IS, text):
        name = found["name"].removeprefix("my ")
        return Meaning(f"/quote {name}", sure=False) if names_one(name, situation) is not None else None
    for pattern, command in _ABOUT_ONE.items():
        if found := whole(pattern, text):
            name = next(filter(None, found.groupdict().values()))
            if (sure := names_one(name, situation, plausible=True)) is not None:
                return Meaning(f"{command} {name}", sure)
    sure = names_one(text, situation)
    return Meaning(f"/quote {text}", sure) if sure or (sure is False and asked and " " not in text) else None
