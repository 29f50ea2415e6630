"""Finding what was said, reported or in the news."""

import re

from agent.recall.search import LONGEST_QUERY, Hit
from bot.cards import Block, Button, Card, Item, Text, in_rows, paging
from bot.cards.layout import labelled
from bot.commands.declare import Call, Subject
from core.clock import short_date
from core.errors import BadInput
from core.extras import Extra
from core.language import tr, tr_later
from core.messages import Role
from storage.documents import Document, Kind

commands = Subject("Research")

_HITS_A_PAGE = 5
_EXCERPT_CHARACTERS = 130
_PLACES: dict[str, Kind] = {"chats": "conversation", "reports": "report", "headlines": "headline"}
# Unlike in a list, a bare number at the end is no page: it may be a year or a price.
_WORDS = re.compile(rf"(?:in:({'|'.join(_PLACES)})(?: |$))?(.*?)(?: page ([1-9][0-9]{{0,3}}))?", re.I | re.DOTALL)
_SPEAKERS: dict[str, str] = {Role.USER: tr_later("You"), Role.ASSISTANT: tr_later("Agent")}
_KINDS = {"conversation": tr_later("Chat"), "report": tr_later("Report"), "headline": tr_later("Headline")}
_PLACE_NAMES = {"chats": tr_later("Chats"), "reports": tr_later("Reports"), "headlines": tr_later("Headlines")}


@commands.command("recall", "/recall why I sold nvidia · /recall in:reports margins", reads=True)
async def recall(call: Call) -> Card:
    """Search past conversations, reports and headlines."""
    parts = _WORDS.fullmatch(call.words)
    assert parts, "every part is optional"
    place, query, page = (parts[1] or "").lower(), parts[2], int(parts[3] or 1)
    command = f"/recall in:{place}" if place else "/recall"
    if not query:
        hint = Text(tr("Type a few words, a company or a symbol."))
        return Card("question", tr("What should I look for?"), [hint], awaiting=f"{command} {{}}")
    if len(query) > LONGEST_QUERY:
        raise BadInput(tr("A search takes {count} characters at most.", count=LONGEST_QUERY))

    offset = (page - 1) * _HITS_A_PAGE
    found = await call.desk.recall.search(
        call.book, query, _PLACES.get(place), offset, _HITS_A_PAGE, _EXCERPT_CHARACTERS
    )
    numbered = list(enumerate(found.hits, offset + 1))
    blocks: list[Block] = [_item(number, hit) for number, hit in numbered]
    small_print = found.how
    if call.desk.recall.meaning.lacks_its_extra and call.person.role == "owner":
        small_print += f"\n{Extra.SEMANTIC.how_to_add}"
    narrower = [Button(tr(_PLACE_NAMES[each]), f"/recall in:{each} {query} page 1", in_place=True) for each in _PLACES]
    wider = [Button(tr("Search everything"), f"/recall {query} page 1", in_place=True)]
    return Card(
        "recall",
        _title(query, place, bool(found.hits), bool(offset)),
        [*blocks, Text(small_print, "quiet")],
        [
            *in_rows([_button(number, hit.document) for number, hit in numbered], 3),
            paging(f"{command} {query}", page, found.has_more, (tr("Back"), tr("More"))),
            wider if place else narrower if found.has_more else [],
        ],
        {"query": query, "meaning": found.why_no_meaning is None, "hits": [_data(hit) for hit in found.hits]},
    )


def _title(query: str, place: str, has_hits: bool, is_further: bool) -> str:
    sought = f"“{query if len(query) <= 40 else query[:39] + '…'}”"
    if place:
        sought = tr("{query} in {place}", query=sought, place=tr(_PLACE_NAMES[place]).lower())
    if has_hits:
        return tr("Found for {query}", query=sought)
    return tr("Nothing more for {query}", query=sought) if is_further else tr("Nothing found for {query}", query=sought)


def _item(number: int, hit: Hit) -> Item:
    document = hit.document
    kind = tr(_KINDS[document.kind])
    author = tr(_SPEAKERS[document.author]) if document.kind == "conversation" else document.author[:30]
    heading = " · ".join(filter(None, (kind, short_date(document.at), hit.symbol)))
    return Item(f"{number}. {heading}", [labelled(author, hit.excerpt) if author else hit.excerpt])


def _button(number: int, document: Document) -> Button:
    if document.kind == "conversation":
        return Button(tr("Resume {number}", number=number), f"/threads resume {document.thread_id}")
    if document.kind == "report":
        return Button(tr("Open {number}", number=number), f"/reports {document.report_id}")
    return Button(tr("News {number}", number=number), f"/news ${document.symbol}")


def _data(hit: Hit) -> dict[str, object]:
    document = hit.document
    return {
        "kind": document.kind,
        "at": document.at,
        "symbol": hit.symbol,
        "excerpt": hit.excerpt,
        "thread_id": document.thread_id,
        "report_id": document.report_id,
    }
