"""Plain orders and questions that code understands. It never makes an order of a negation or a musing."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from core.errors import BadInput, Unreadable
from core.order_words import read_order, tidy
from core.plans import Proposal
from core.requests import Action, SizeKind, Terms
from market.symbols import known_symbol

_LONGEST = 900
# Words that make a sentence something other than a bare order or name. Many of them are also tickers.
_ORDINARY = frozenset(
    """
    a about after again all also am an and any anything are around as at back bad be before below best big both
    but by call calls can cant cash cheap cool could day did dip dips do does done don't dont down else even ever
    everything fine for fun get go good great had half has have he hello help here hey hi high him hmm hold how huh
    i idk if in instead is isn't it its jk just kidding last later like lol look love low many may maybe me might
    more much my nah need never new news next nice no nope not nothing now of off oh ok okay on once one only open
    options or other out over perhaps play probably put puts real really right run safe same say see should so
    soon still sure than thanks that the them then there these they think this time to today tomorrow too true
    under unless until up us wait want was way we week well what when where which who why will with won't wont
    would wow wrong wtf yeah yep yes yet you
    """.split()  # noqa: SIM905
)
_PRONOUNS = {"", "it", "that", "this", "them", "those"}
_POLITE = (
    r"(?:(?:ok(?:ay)?|yes|yeah|alright|right|great|cool|please|pls|now|then|just|go ahead and|let'?s|actually)[,.! ]+)*"
)
_SHOW = r"(?:(?:show|list|check|what(?:'?s| is| are))(?: me)? )?(?:my |the )?"
# People who mean it are in a hurry. Any other word could make it a remark: "they may stop trading".
_HASTE = r"(?:\W|ok(?:ay)?|omg|wtf|oh|no(?=\W+no|[,!])|wait|hey|please|pls|just|right|now|asap|immediately|shit|fuck)*"
_HALT = (
    rf"{_HASTE}(?:(?:stop|halt|pause|freeze) (?:everything|it all|all|(?:all )?(?:trading|trades|buying))"
    rf"|halt|kill switch){_HASTE}"
)
_LET_IT_RIDE = r"(?:,? (?:and )?let the rest (?:ride|run))?"
_PHRASES = {
    _HALT: "/halt",
    r"stop": "/stop",
    r"resume(?: trading)?": "/resume",
    rf"{_SHOW}(?:open )?(?:positions?|holdings|portfolio)|what do i (?:own|hold|have)": "/positions",
    rf"{_SHOW}(?:balance|cash|equity|account|p&l|pnl)|how much (?:cash|money) do i have": "/balance",
    rf"{_SHOW}(?:open )?orders": "/orders",
    rf"{_SHOW}(?:trade history|history|trades)": "/history",
    rf"{_SHOW}watch ?list": "/watchlist",
    rf"{_SHOW}notes|what do you remember(?: about me)?": "/notes",
    rf"{_SHOW}allocation": "/chart book",
    r"cancel (?:my |the |all |an )*orders?": "/cancel",
    r"status": "/status",
    r"help|commands": "/help",
    r"hi|hello|hey|start|.{0,40}\bjust set (?:this|it|you) up\b.{0,30}": "/start",
    r"(?:did|has|is) (?:it|that|my order|the order) (?:fill|filled|go through|gone through)(?: yet)?": "/last",
}
_ABOUT_ONE = {
    rf"{_SHOW}(?:price|quote)(?: of| for| on)? (?P<name>.+)|(?P<first>.+?) (?:price|quote)": "/quote",
    r"what(?:'?s| is) (?P<name>.+?) (?:trading )?at": "/quote",
    rf"{_SHOW}(?:any )?news(?: on| for| about)? (?P<name>.+)|(?P<first>.+?) news": "/news",
    rf"{_SHOW}earnings(?: of| for)? (?P<name>.+)|(?:when (?:is|are) )?(?P<first>.+?)(?:'s)? earnings": "/earnings",
    rf"{_SHOW}chart(?: of| for)? (?P<name>.+)|{_SHOW}(?P<first>.+?) chart": "/chart",
    r"cancel (?:my |the )?(?P<name>.+?)(?: orders?)?": "/cancel",
    r"watch (?P<name>.+)|add (?P<first>.+?) to (?:my |the )?watch ?list": "/watch",
    r"unwatch (?P<name>.+)|remove (?P<first>.+?) from (?:my |the )?watch ?list": "/unwatch",
}
_NO = (
    r"(?:no|nope|nah|oops|undo|never ?mind|forget it|(?:no,? )?(?:cancel|reject|scrap)(?: it| that| this)?)(?: thanks)?"
)
_HOW_IS = r"how(?:'?s| is| are) (?P<name>.+?)(?: doing| looking| trading)?(?: today| now)?"
_EDIT = (
    r"(?P<lead>(?:make|change|set|move|raise|lower|tighten|put|add|use)(?: it| that| the size)?(?: to)? )?"
    r"(?P<words>.+?)(?: it| that)?(?: instead)?"
)


@dataclass(frozen=True)
class Situation:
    # The one symbol that "it" can mean.
    focus: str | None = None
    familiar: Collection[str] = ()
    pending: Proposal | None = None
    awaiting: str | None = None

    @property
    def card_in_view(self) -> Proposal | None:
        """The pending card, unless the talk has moved on from it."""
        return self.pending if self.pending and self.pending.plan.symbol == self.focus else None


@dataclass(frozen=True)
class Meaning:
    command: str
    # If not, the agent should have the message, and the command serves only when there is no agent.
    sure: bool = True


def understand(message: str, situation: Situation) -> Meaning | None:
    if len(message) > _LONGEST:
        return None
    text = tidy(message).rstrip(".! ")
    bare = text.rstrip("?!. ")
    for pattern, command in _PHRASES.items():
        if _whole(pattern, bare) and not (command in ("/halt", "/resume") and "?" in text):
            return Meaning(command)
    if noted := _whole(r"(?:please )?remember(?: that|:) (.+)", text):
        return None if "?" in text else Meaning(f"/remember {noted[1]}")
    if situation.pending and _whole(
        r"(?:yes|yep|ok(?:ay)?|approved?|confirm|do it|go ahead|send it)[, ]*(?:please)?", text
    ):
        return Meaning("/last")
    if "?" not in text:
        if _whole(_NO, text):
            return Meaning(f"/reject #{card.id}") if (card := situation.card_in_view) else None
        if order := _whole(rf"{_POLITE}(buy|sell|close)(?: out of| out)?(?: (.+?))?{_LET_IT_RIDE}(?: now)?", text):
            return _order(order[1].lower(), order[2] or "", situation)
        if change := _change(text, situation):
            return change
        if situation.awaiting and _answers(text, situation.awaiting):
            return Meaning(situation.awaiting.replace("{}", text, 1))
    return _question(bare, "?" in text, situation)


def _whole(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text, re.IGNORECASE)


def _order(verb: str, words: str, situation: Situation) -> Meaning | None:
    if _whole(r"(?:of|for|to)\b.*", words):
        # As in "close of nvda".
        return None
    try:
        order = read_order(words)
    except Unreadable:
        return None
    except BadInput:
        # The command will say what is wrong with it.
        return Meaning(f"/{verb} {words}")
    if order.subject.lower() in _PRONOUNS:
        if not order.subject and order.terms != Terms() and not order.terms.size:
            # "Buy target 100" may name a company.
            return None
        named = (
            re.sub(r"\b(it|that|this|them|those)\b", "", words, count=1, flags=re.IGNORECASE)
            if order.subject
            else words
        )
        everything = not order.subject and re.search(r"\b(all|everything)\b", words, re.IGNORECASE)
        if situation.focus and words and not everything:
            return Meaning(f"/{verb} ${situation.focus} {named}")
        return Meaning(f"/{verb} {named}", sure=not words)
    sure = _names_one(order.subject, situation, plausible=order.terms != Terms())
    return None if sure is None else Meaning(f"/{verb} {words}", sure)


def _change(text: str, situation: Situation) -> Meaning | None:
    """An edit of the pending card, or a stop move on a position."""
    text = re.sub(r"\b(stop|target)(?: loss)? (?:on|for) (\S+)", r"\2 \1", text, flags=re.IGNORECASE)
    found = _whole(_POLITE + _EDIT, text)
    if not found:
        return None
    words, lead = found["words"], (found["lead"] or "").lower()
    editing = (situation.awaiting or "").startswith("/edit")
    pending, explicit = situation.pending, lead or editing
    # "Raise it 5%" and "add 10" are changes by an amount, which a level or a size would misread.
    relative = re.match(r"raise|lower|tighten", lead) and not re.search(r"\b(to|at) ", text, re.IGNORECASE)
    if relative or re.search(r"\bmore\b", words) or (lead.startswith("add") and not re.search("stop|target", words)):
        return None
    try:
        order = read_order(words, bool(explicit and pending and pending.plan.action is Action.PROTECT))
    except Unreadable:
        return None
    except BadInput:
        clear = explicit or _whole(r"(stop|target|limit|risk)\b.*", words)
        return Meaning(f"/edit #{pending.id} {words}") if pending and situation.card_in_view and clear else None
    terms = order.terms
    if terms == Terms():
        return None
    subject = known_symbol(order.subject) or order.subject.upper() if order.subject else None
    if pending and (subject or situation.focus) == pending.plan.symbol:
        bare_number = (
            terms == Terms(size=terms.size)
            and terms.size
            and terms.size.kind is SizeKind.UNITS
            and "share" not in words
        )
        return Meaning(f"/edit #{pending.id} {words}") if explicit or not bare_number else None
    if terms.size or terms.limit or (situation.awaiting and not editing):
        return None
    if subject is None:
        return Meaning(f"/stoploss ${situation.focus} {words}") if situation.focus in situation.familiar else None
    return Meaning(f"/stoploss {words}") if found["lead"] and _names_one(order.subject, situation) else None


def _answers(text: str, awaiting: str) -> bool:
    if awaiting.startswith("/remember"):
        return True
    if awaiting.startswith("/settings"):
        return len(text.split()) <= 4 and _ORDINARY.isdisjoint(
            set(text.lower().split()) - {"to", "until", "off", "am", "new"}
        )
    try:
        subject = read_order(text, awaiting.startswith("/stoploss")).subject
    except BadInput as error:
        return not isinstance(error, Unreadable)
    return not subject or bool(known_symbol(subject) and len(subject.split()) > 1) or _is_name(subject)


def _question(text: str, asked: bool, situation: Situation) -> Meaning | None:
    if situation.focus and _whole(r"chart(?: it)?(?: (?:w|w/|with) my (?:entry|stop|target|levels|and|,| )+)?", text):
        return Meaning(f"/chart ${situation.focus}")
    if found := _whole(_HOW_IS, text):
        name = found["name"].removeprefix("my ")
        return Meaning(f"/quote {name}", sure=False) if _names_one(name, situation) is not None else None
    for pattern, command in _ABOUT_ONE.items():
        if found := _whole(pattern, text):
            name = next(filter(None, found.groupdict().values()))
            if (sure := _names_one(name, situation, plausible=True)) is not None:
                return Meaning(f"{command} {name}", sure)
    sure = _names_one(text, situation)
    return Meaning(f"/quote {text}", sure) if sure or (sure is False and asked and " " not in text) else None


def _names_one(words: str, situation: Situation, plausible: bool = False) -> bool | None:
    """True for surely a symbol or name, False for perhaps, None for no. `plausible` means that one is expected."""
    if re.fullmatch(r"\$[A-Za-z^][\w.=/-]*", words):
        return True
    if words.lower() in _ORDINARY:
        return True if plausible and words.isupper() and words in situation.familiar else None
    if known_symbol(words) or words.upper() in situation.familiar:
        return True
    if not _is_name(words):
        return None
    ticker = re.fullmatch(r"[A-Za-z]{1,6}|[A-Za-z0-9]{1,10}[./-][A-Za-z]{1,4}", words)
    return bool(ticker and (plausible or words.isupper() or not words.isalpha()))


def _is_name(words: str) -> bool:
    parts = words.lower().split()
    return (
        0 < len(parts) <= 3
        and _ORDINARY.isdisjoint(parts)
        and bool(re.fullmatch(r"[$^\w][\w &.'=/-]*", words))
        and bool(re.search(r"[^\W\d]", words))
    )
