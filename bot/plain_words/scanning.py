"""Plain ways of asking for the regime, for ideas and for a backtest."""

from bot.plain_words.meaning import POLITE, SHOW, Meaning, whole
from core.universes import universe_in

_IDEAS = (
    r"(?:(?:got |have you got |do you have )?any|(?:find|give|show) me(?: some)?|need(?: some)?) "
    r"(?:good |new |trade |trading )*(?:ideas|setups)(?: today)?"
)


def read_scanning(text: str) -> Meaning | None:
    if whole(
        rf"{SHOW}(?:market |current )?regime|what (?:market )?regime (?:are we in|is (?:it|this|the market in))", text
    ):
        return Meaning("/regime")
    if whole(rf"{POLITE}(?:(?:run|do) (?:an? |the )?)?scan(?:ner)?(?: the market| for ideas)?", text):
        return Meaning("/scan")
    if (found := whole(rf"{POLITE}scan (.+)", text)) and (universe := universe_in(found[1])):
        return Meaning(f"/scan {universe}")
    if whole(rf"{POLITE}{_IDEAS}|what should i buy(?: today)?", text):
        return Meaning("/scan", sure=False)
    if found := whole(rf"{POLITE}(?:(?:run|do) (?:an? |the )?)?back[- ]?test( .+)?", text):
        return Meaning(f"/backtest{found[1] or ''}")
    return None
