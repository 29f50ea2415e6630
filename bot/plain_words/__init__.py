"""Plain orders, rules and questions that code understands. It never acts on a negation or a musing."""

from bot.plain_words.autopilot import read_autopilot
from bot.plain_words.briefs import read_briefs
from bot.plain_words.chinese import from_chinese
from bot.plain_words.edits import answers, read_change
from bot.plain_words.meaning import POLITE, SHOW, Meaning, Situation, whole
from bot.plain_words.options import read_long, read_plain_option
from bot.plain_words.orders import order_in, read_plain_order
from bot.plain_words.questions import read_question
from bot.plain_words.research import read_research
from bot.plain_words.rules import asks_for_an_exception, read_plain_rules
from bot.plain_words.scanning import read_scanning
from bot.plain_words.scorekeeping import read_scorekeeping
from bot.plain_words.stories import read_story
from bot.plain_words.watching import read_watching
from core.han import has_han
from core.typed_text import tidy, tidy_lines

__all__ = ["Meaning", "Situation", "understand"]

_LONGEST = 900
# People who mean it are in a hurry. Any other word could make it a remark: "they may stop trading".
_HASTE = r"(?:\W|ok(?:ay)?|omg|wtf|oh|no(?=\W+no|[,!])|wait|hey|please|pls|just|right|now|asap|immediately|shit|fuck)*"
_HALT = (
    rf"{_HASTE}(?:(?:stop|halt|pause|freeze) (?:everything|it all|all|(?:all )?(?:trading|trades|buying))"
    rf"|halt|kill switch){_HASTE}"
)
_ELSEWHERE = (
    r"(?:(?:btw|fyi|oh|also)\W+)?(?:i )?(?:just |also )?(?:bought|sold|shorted|covered|closed) (?!no\b|nothing).{1,60}?"
    r" (?:(?:directly |myself )?(?:in|on|at|via|through) (?:the |my )?(?:alpaca|broker)(?:'?s)?"
    r"(?: app| site| website| dashboard| account)?|elsewhere|outside(?: of)? the desk)"
    r"(?:,? (?:btw|fyi|by the way|earlier|today|yesterday|this morning|just now|directly)){0,3}"
)
_CLOSE_ALL = (
    rf"{POLITE}(?:(?:sell|close(?: out)?|liquidate|flatten) "
    r"(?:everything|all (?:of )?(?:my |the )?(?:positions|holdings))"
    r"|(?:liquidate|flatten)(?: all| (?:my|the) (?:book|account|portfolio))?|close all)(?: now)?(?:,? please)?"
)
_RISK = (
    rf"{SHOW}(?:total |open )?risk|how much (?:am i risking|is at risk)"
    r"|(?:how much|what) (?:do|would|will|could) i lose if (?:everything (?:stops|gets stopped) out"
    r"|(?:all (?:of )?(?:my |the )?stops|every stop) (?:are |is |gets? )?hits?)"
)
_WERE_YOU_DOWN = r"(?:were|was) (?:you|u|the desk|the bot) (?:down|offline)"
_MISS_ANYTHING = r"(?:(?:did )?(?:i |we |you |u )?miss anything|what did (?:i|we|you|u) miss)"
# With a question mark, these are only thoughts.
_NEVER_ASKED = ("/halt", "/resume", "/close all", "/outside")
_PHRASES = {
    _HALT: "/halt",
    r"stop": "/stop",
    r"resume(?: trading)?": "/resume",
    rf"{SHOW}(?:open )?(?:positions?|holdings|portfolio)|what do i (?:own|hold|have)": "/positions",
    r"(?:import|upload|track)(?: my| a)? (?:portfolio|positions|holdings|csv)": "/import",
    rf"{SHOW}(?:balance|cash|equity|account|p&l|pnl)|how much (?:cash|money) do i have": "/balance",
    rf"{SHOW}(?:open )?orders": "/orders",
    rf"{SHOW}(?:trade history|history|trades)": "/history",
    rf"{SHOW}watch ?list": "/watchlist",
    rf"{SHOW}notes|what do you remember(?: about me)?": "/notes",
    rf"{SHOW}allocation": "/chart book",
    r"cancel (?:my |the |all |an )*orders?": "/cancel",
    _CLOSE_ALL: "/close all",
    _RISK: "/risk",
    rf"{_WERE_YOU_DOWN}(?:[?,.! ]+{_MISS_ANYTHING})?|{_MISS_ANYTHING}": "/downtime",
    _ELSEWHERE: "/outside",
    rf"{SHOW}(?:house )?(?:rules|limits)": "/rules",
    r"status": "/status",
    r"help|commands": "/help",
    r"hi|hello|hey|start|.{0,40}\bjust set (?:this|it|you) up\b.{0,30}": "/start",
    r"(?:did|has|is) (?:it|that|my order|the order) (?:fill|filled|go through|gone through)(?: yet)?": "/last",
}
_NO = (
    r"(?:no|nope|nah|oops|undo|never ?mind|forget it|(?:no,? )?(?:cancel|reject|scrap)(?: it| that| this)?)(?: thanks)?"
)


def understand(message: str, situation: Situation) -> Meaning | None:
    if len(message) > _LONGEST:
        return None
    if has_han(message) and (english := from_chinese(tidy(message))) and (meaning := _read(english, situation)):
        return meaning
    return _read(message, situation)


def _read(message: str, situation: Situation) -> Meaning | None:
    text = tidy(message).rstrip(".! ")
    bare = text.rstrip("?!. ")
    for pattern, command in _PHRASES.items():
        if whole(pattern, bare) and not (command in _NEVER_ASKED and "?" in text):
            return Meaning(command)
    if noted := whole(r"(?:please )?remember(?: that|:) (.+)", text):
        return None if "?" in text else Meaning(f"/remember {noted[1]}")
    if situation.pending and whole(
        r"(?:yes|yep|ok(?:ay)?|approved?|confirm|do it|go ahead|send it)[, ]*(?:please)?", text
    ):
        return Meaning("/last")
    if scanning := read_scanning(bare):
        return scanning
    if score := read_scorekeeping(bare):
        return score
    if story := read_story(bare, situation):
        return story
    if autopilot := read_autopilot(bare, "?" in text):
        return autopilot
    if watching := read_watching(tidy_lines(message).rstrip(".! "), situation):
        return watching
    if briefs := read_briefs(bare, "?" in text):
        return briefs
    if research := read_research(bare, situation):
        return research
    if asks_for_an_exception(bare):
        return Meaning("/rules ignore")
    if "?" not in text:
        if whole(_NO, text):
            return Meaning(f"/reject #{card.id}") if (card := situation.card_in_view) else None
        noting = (situation.awaiting or "").startswith("/remember")
        if not noting and (rules := read_plain_rules(message, situation)):
            return rules
        if derivative := read_plain_option(text, situation) or read_long(text, situation):
            return derivative
        if order := order_in(text):
            meaning = read_plain_order(*order, situation)
            # "Short term only" is no order, but it may be the note that was asked for.
            if meaning or order[0] not in ("short", "cover") or not noting:
                return meaning
        if change := read_change(text, situation):
            return change
        if situation.awaiting and answers(text, situation.awaiting):
            return Meaning(situation.awaiting.replace("{}", text, 1))
    return read_question(bare, "?" in text, situation)
