"""Plain ways of asking how the book has done, and how the ideas that were passed over turned out."""

from bot.plain_words.meaning import POLITE, SHOW, Meaning, whole

_SO = rf"{POLITE}(?:(?:so|and|hey|honestly)[, ]+)?"
_SO_FAR = r"(?: so far| overall| in total| all time| lately| really)?"
_SPY = r"(?:spy|the market|the index|the s&p(?: ?500)?)"
_MEASURES = r"win ?rate|profit factor|expectancy|(?:max )?drawdown"
_THINGS = r"(?:ones|trades?|ideas?|cards?|proposals?|stuff|everything|what)"
_FATES = {
    "rejected": r"rejected|declined|turned down|said no to|passed on|skipped|didn'?t take|did not take",
    "expired": r"expired|let expire|missed|ignored",
    "blocked": r"blocked",
}
_WHAT_IF = (
    r"(?:(?:(?:how much |how |where |what )?(?:would|wud) i (?:be|have|of)(?: been| done| made| lost)?"
    r"(?: up| down| ahead| better off| richer| doing| (?:more )?money| more)?(?: now)?|what) "
    r"if i(?:'?d| had)? (?:took|taken|approved|bought|done|did)|should i have (?:taken|approved|bought))"
)
_PHRASES = {
    rf"{_SO}how(?: am i|'?m i| are we|(?:'?s| is) my (?:book|account|portfolio|trading)) (?:doing|performing)"
    rf"(?: (?:vs\.?|versus|against|compared (?:to|with)) {_SPY})?{_SO_FAR}"
    rf"|{_SO}how (?:have i (?:been doing|done)|did i do){_SO_FAR}"
    rf"|{_SO}(?:am i (?:beating|ahead of|behind)|did i beat) {_SPY}{_SO_FAR}"
    rf"|{_SO}am i (?:making (?:any )?money|profitable){_SO_FAR}"
    rf"|{SHOW}(?:performance|returns|equity curve|{_MEASURES})": "/performance",
    rf"{_SO}how (?:am i doing|did i do|have i done) this month": "/performance month",
    rf"{SHOW}(?:score ?card|track record)": "/scorecard",
    rf"{_SO}how (?:good|accurate|reliable) (?:are|were|have) (?:your|ur|the) (?:calls|verdicts|ratings)(?: been)?"
    rf"|{_SO}how often (?:are|were) (?:you|u) right"
    r"|(?:what(?:'?s| is) |show (?:me )?)?(?:your|ur) (?:track record|hit rate)": "/scorecard verdicts",
}


def read_scorekeeping(text: str) -> Meaning | None:
    for pattern, command in _PHRASES.items():
        if whole(pattern, text):
            return Meaning(command)
    if found := whole(rf"{SHOW}(?:performance|returns|p&l|pnl) (?:by|per) (day|week|month)", text):
        return Meaning(f"/performance {found[1].lower()}")
    for fate, verbs in _FATES.items():
        those = (
            rf"(?:all (?:of )?)?(?:the |my |those )?(?:{_THINGS}(?: that| which)? "
            rf"(?:i |you |u |the guard |were |got )?(?:{verbs})|(?:{verbs}) {_THINGS})"
        )
        if whole(
            rf"{_SO}(?:{_WHAT_IF} {those}|how (?:did|have|would) {those} (?:do|go|turn out|(?:have )?done))", text
        ):
            return Meaning(f"/scorecard {fate}")
    return None
