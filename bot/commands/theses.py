"""Writing a thesis, and going back to it."""

import re
from dataclasses import replace

from bot.cards import Button, Card, Text
from bot.cards.theses import edit_card, history_card, theses_card
from bot.cards.thesis_comparison import comparison_card
from bot.commands.declare import Call, Subject
from core.criteria.words import FORMS
from core.errors import BadInput
from core.han import apart_from_latin, narrowed
from core.language import tr, tr_later
from core.theses import Thesis
from core.thesis_words import starts_with_a_heading
from core.typed_text import tidy_lines
from market.symbols import leading_name
from storage import reports, stakes, theses, tripwires

commands = Subject("Watching")

_EXAMPLE = tr_later("pricing power. kill: 2 closes below sma50; gross margin < 55%; the CEO leaves")
_VERBS = {"edit": "edit", "close": "close", "delete": "close", "remove": "close", "compare": "compare", "drop": "drop"}
_VERBS |= {"history": "history", "revisions": "history", "show": "show"}


@commands.command(
    "thesis", f"/thesis KO {_EXAMPLE} · /thesis KO add kill: down 15% from entry. horizon: 6 months", notes=FORMS
)
async def thesis(call: Call) -> Card:
    """Write why you own something, and what would prove you wrong."""
    # A list may have been typed a criterion to a line, or with full-width marks, which tidying runs together.
    said = narrowed(call.said)
    typed = re.fullmatch(r"/\w+(?:@\w+)?;? (.+)", tidy_lines(said)) if "\n" in said or said != call.said else None
    words = apart_from_latin(re.sub(r"(?i)^(?:on|for) ", "", typed[1] if typed else call.words)).split()
    if not words or starts_with_a_heading(call.words):
        return await call.ask_which(tr("A thesis on what?"))
    for verb, named in ((words[0], words[1:]), (words[-1], words[:-1])):
        if verb.lower() in _VERBS and len(named) == (leading_name(" ".join(named)) or 1):
            return await list_theses(replace(call, name="theses"))
    count = leading_name(" ".join(words)) or 1
    instrument, case = await call.resolve(" ".join(words[:count]).rstrip(":,.;")), " ".join(words[count:])
    if case:
        return await call.desk.presenter.watching.draft(
            call.person_id, await call.desk.watching.theses.draft(call.book, instrument, case)
        )
    if existing := await theses.on(call.desk.db.reader, call.person_id, instrument.symbol):
        return await call.desk.presenter.watching.thesis(existing)
    return Card(
        "question",
        tr("Why {symbol}, and what would prove you wrong?", symbol=instrument.symbol),
        [
            Text(tr("Type it like this:\n{example}", example=tr(_EXAMPLE))),
            Text(tr("You can add “entry: …” and “horizon: 6 months”."), "quiet"),
        ],
        about=[instrument.symbol],
        awaiting=f"/thesis ${instrument.symbol} {{}}",
    )


@commands.command(
    "theses", "/theses · /theses KO · /theses KO edit · /theses KO compare · /theses close KO", reads=True
)
async def list_theses(call: Call) -> Card:
    """List, edit, compare and close your theses."""
    if decision := re.fullmatch(r"(confirm|cancel) (\d{1,15})", call.words):
        return await _decide(call, int(decision[2]), confirmed=decision[1] == "confirm")
    if listing := re.fullmatch(r"(?i)(?:list|open|(closed))? ?(?:page ([1-9]\d{0,5}))?", call.words):
        sql, closed = call.desk.db.reader, bool(listing[1])
        found, watched = await theses.of(sql, call.person_id, closed), await tripwires.of_theses(sql, call.person_id)
        return theses_card(found, watched, int(listing[2] or 1), closed)
    words, _, dropped = call.words.partition(" drop ")
    verb = next((_VERBS[each] for each in words.lower().split() if each in _VERBS), "drop" if dropped else "show")
    named = " ".join(each for each in words.split() if each.lower() not in (*_VERBS, "confirm"))
    if not named:
        symbols = [each.instrument.symbol for each in await theses.of(call.desk.db.reader, call.person_id)]
        return await (call.ask_which(tr("Which thesis?"), symbols) if symbols else list_theses(replace(call, words="")))
    chosen = await _named(call, named)
    if verb == "history":
        return history_card(chosen, await theses.revisions(call.desk.db.reader, chosen.id))
    if verb == "show" or chosen.closed_at:
        return await call.desk.presenter.watching.thesis(chosen)
    if verb == "compare":
        return await _compare(call, chosen)
    call.require_serving()
    if verb == "close":
        return await _close(call, chosen, sure=words.endswith(" confirm"))
    return await _drop(call, chosen, dropped) if dropped else edit_card(chosen)


async def _named(call: Call, words: str) -> Thesis:
    sql = call.desk.db.reader
    if re.fullmatch(r"#?[0-9]{1,15}", words):
        found = await theses.get(sql, call.person_id, int(words.lstrip("#")))
    else:
        found = await theses.latest_on(sql, call.person_id, (await call.resolve(words)).symbol)
    if found is None:
        raise BadInput(tr("You have no such thesis; /theses lists yours, and /thesis writes one."))
    return found


async def _decide(call: Call, draft_id: int, confirmed: bool) -> Card:
    call.require_serving()
    if confirmed:
        saved = await call.desk.watching.theses.confirm(call.person_id, draft_id)
        return await call.desk.presenter.watching.thesis(saved, just_saved=True)
    async with call.desk.db.transaction() as tx:
        if not await theses.drop_draft(tx, call.person_id, draft_id):
            raise BadInput(tr("That card has been confirmed or cancelled already; /theses shows what stands."))
    return Card("notice", tr("Cancelled"), [Text(tr("Nothing was saved."))])


async def _close(call: Call, chosen: Thesis, sure: bool) -> Card:
    symbol, command = chosen.instrument.symbol, f"/theses {chosen.id}"
    if not sure and await stakes.anywhere(call.desk.db.reader, call.person_id, symbol, chosen.book_id):
        yes = Button(tr("Yes, close the thesis"), f"{command} close confirm", "danger", in_place=True)
        text = Text(tr("You still hold it, and its criteria would no longer be watched. Nothing is sold."))
        return Card(
            "question",
            tr("Close your {symbol} thesis?", symbol=symbol),
            [text],
            [[yes, Button(tr("Keep it"), command, in_place=True)]],
        )
    await call.desk.watching.theses.close(chosen)
    text = Text(tr("Its criteria are no longer watched. Nothing was sold, and its revisions are kept."))
    return Card(
        "notice",
        tr("Closed your {symbol} thesis", symbol=symbol),
        [text],
        [[Button(tr("Theses"), "/theses")]],
        about=[symbol],
    )


async def _drop(call: Call, chosen: Thesis, words: str) -> Card:
    criteria, found = [*chosen.case.kill, *chosen.case.entry], re.fullmatch(r"([0-9]{1,2})(?: of ([0-9]{1,9}))?", words)
    if not found or not 1 <= int(found[1]) <= len(criteria) or int(found[2] or chosen.revision) != chosen.revision:
        return edit_card(chosen)
    draft_id = await call.desk.watching.theses.draft_without(call.book, chosen, criteria[int(found[1]) - 1])
    return await call.desk.presenter.watching.draft(call.person_id, draft_id)


async def _compare(call: Call, chosen: Thesis) -> Card:
    sql, symbol = call.desk.db.reader, chosen.instrument.symbol
    if (stored := await reports.latest_verdict(sql, call.person_id, symbol)) is None:
        buttons = [[Button(tr("Debate"), f"/debate ${symbol}")]]
        return Card(
            "notice",
            tr("There is no verdict on {symbol} to compare with", symbol=symbol),
            [Text(tr("A debate gives one."))],
            buttons,
        )
    held = await stakes.anywhere(sql, call.person_id, symbol, chosen.book_id)
    watched = {each.meaning for each in chosen.case.kill}
    lacking = [
        each
        for each in await call.desk.watching.theses.criteria_of(call.book, stored.report)
        if each.meaning not in watched
    ]
    return comparison_card(chosen, stored, chosen.case.stance or (held[1].direction if held else 1), lacking)
