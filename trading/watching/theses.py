"""Drafts, confirms and closes theses, and keeps each tied to its position."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from core.clock import Clock
from core.criteria import Criterion
from core.criteria.readings import Check
from core.criteria.words import read_criteria
from core.errors import BadInput
from core.instruments import Instrument
from core.language import speaking, tr, tr_context
from core.limits import MAX_CRITERION_CHARACTERS, MAX_THESES, THESIS_DRAFT_LIFE
from core.market import MarketData
from core.people import Book
from core.research import Report
from core.stakes import Stake
from core.theses import Case, Draft, Thesis, horizon_end, joined
from core.thesis_words import read_case
from core.tripwires import Purpose, Response, Standing, Tripwire
from core.typed_text import tidy
from core.wording import shortened
from storage import audit, firings, people, reports, stakes, theses, tripwires
from storage.db import Database, Sql, Transaction
from trading.watching.alerts import stop_watching
from trading.watching.contexts import context_for
from trading.watching.firing import tell
from trading.watching.watcher import Watcher

_LONGEST_SUMMARY = 400


@dataclass(frozen=True)
class Inspection:
    """A case beside today's figures. A judgement's check is empty."""

    instrument: Instrument
    case: Case
    checks: Sequence[tuple[Tripwire, Check]]
    stake: Stake | None
    options: Sequence[Stake]


class Theses:
    """Raises `BadInput`, and then nothing has changed."""

    def __init__(self, db: Database, market: MarketData, clock: Clock, watcher: Watcher) -> None:
        self._db, self._market, self._clock, self._watcher = db, market, clock, watcher

    async def draft(self, book: Book, instrument: Instrument, words: str) -> int:
        """Of a new thesis, or of a change to the one on that symbol. Returns the draft's id."""
        context = await context_for(self._db.reader, self._market, self._clock, book, instrument, is_thesis=True)
        thesis = await theses.on(self._db.reader, book.person_id, instrument.symbol)
        case = read_case(words, context, thesis.case if thesis else Case())
        return await self._keep(book, Draft(book.id, instrument, case, self._clock.now(), context.price), thesis)

    async def draft_without(self, book: Book, thesis: Thesis, dropped: Criterion) -> int:
        kill, entry = (
            tuple(each for each in part if each != dropped) for part in (thesis.case.kill, thesis.case.entry)
        )
        case = replace(thesis.case, kill=kill, entry=entry)
        return await self._keep(book, Draft(book.id, thesis.instrument, case, self._clock.now(), None), thesis)

    async def draft_from(self, book: Book, report: Report) -> int:
        """What would change the verdict joins the kill criteria. The person's own reason stays."""
        verdict, instrument = report.verdict, report.sheet.instrument
        if verdict is None or not verdict.would_change:
            raise BadInput(tr("That report names nothing that would change its mind."))
        context = await context_for(self._db.reader, self._market, self._clock, book, instrument, is_thesis=True)
        thesis, stance = await theses.on(self._db.reader, book.person_id, instrument.symbol), verdict.rating.direction
        if thesis and stance * (thesis.case.stance or context.direction) < 0:
            raise BadInput(
                tr(
                    "That verdict goes against your {symbol} thesis, so its criteria cannot join it.",
                    symbol=instrument.symbol,
                )
            )
        summary, horizon = shortened(report.contributions[-1].summary, _LONGEST_SUMMARY), report.sheet.horizon
        rationale = tr(
            "The {roster} said {rating}. {summary}",
            roster=roster_text(report.roster),
            rating=verdict.rating.label,
            summary=summary,
        ).strip()
        case = thesis.case if thesis else Case(rationale, (), (), horizon, horizon_end(horizon, context.today), stance)
        case = replace(case, kill=joined(case.kill, await self.criteria_of(book, report)))
        return await self._keep(book, Draft(book.id, instrument, case, self._clock.now(), context.price), thesis)

    async def criteria_of(self, book: Book, report: Report) -> list[Criterion]:
        """What would change its verdict. A model's sentence that makes no sense as a rule is left to judgement."""
        sheet, criteria = report.sheet, []
        context = await context_for(self._db.reader, self._market, self._clock, book, sheet.instrument, is_thesis=True)
        for sentence in report.verdict.would_change if report.verdict else ():
            try:
                # Its "hits 180" was said at that day's price.
                criteria += read_criteria(tidy(sentence), replace(context, price=sheet.price))
            except BadInput:
                criteria.append(Criterion(shortened(tidy(sentence), MAX_CRITERION_CHARACTERS - 1)))
        return criteria

    async def confirm(self, person_id: int, draft_id: int) -> Thesis:
        async with self._db.transaction() as tx:
            draft, now = await theses.draft(tx, person_id, draft_id), self._clock.now()
            if draft is None:
                raise BadInput(tr("That card has been confirmed or cancelled already; /theses shows what stands."))
            symbol = draft.instrument.symbol
            earlier = await theses.on(tx, person_id, symbol)
            if now - draft.at > THESIS_DRAFT_LIFE or draft.replaces != (earlier and (earlier.id, earlier.revision)):
                raise BadInput(
                    tr("That card is out of date, so nothing was saved. Send the {symbol} thesis again.", symbol=symbol)
                )
            await _require_room(tx, person_id, earlier)
            thesis_id = earlier.id if earlier else await theses.add(tx, person_id, draft, now)
            await theses.revise(tx, thesis_id, draft.case, now)
            await theses.drop_draft(tx, person_id, draft_id)
            wanted = await _tripwires_for(tx, person_id, draft, thesis_id)
            staying = {each.id: each for each in wanted}
            for each in await tripwires.of_thesis(tx, person_id, thesis_id):
                if each.id not in staying:
                    await stop_watching(tx, each, now)
                elif each != staying[each.id]:
                    await tripwires.save(tx, staying[each.id])
            for each in (each for each in wanted if not each.id):
                await tripwires.add(tx, each)
            if held := await stakes.anywhere(tx, person_id, symbol, draft.book_id):
                await theses.tie(tx, thesis_id, held[1].opened_at)
            if draft.case.horizon != (earlier and earlier.case.horizon):
                await reports.set_horizon(tx, person_id, symbol, draft.case.horizon)
            await audit.append(tx, now, person_id, "thesis", thesis=thesis_id, symbol=symbol, case=draft.case)
            thesis = await theses.get(tx, person_id, thesis_id)
        assert thesis is not None
        return thesis

    async def close(self, thesis: Thesis) -> None:
        async with self._db.transaction() as tx:
            await _close(tx, thesis, self._clock.now())

    async def inspect(self, thesis: Thesis) -> Inspection:
        watched = await tripwires.of_thesis(self._db.reader, thesis.person_id, thesis.id)
        order = thesis.case.criteria
        watched.sort(key=lambda each: order.index(key) if (key := (each.purpose, each.criterion)) in order else 0)
        return await self._inspected(thesis.person_id, thesis.book_id, thesis.instrument, thesis.case, watched)

    async def inspect_draft(self, person_id: int, draft: Draft) -> Inspection:
        watched = await _tripwires_for(self._db.reader, person_id, draft, draft.replaces[0] if draft.replaces else -1)
        return await self._inspected(person_id, draft.book_id, draft.instrument, draft.case, watched)

    async def follow_positions(self) -> None:
        """A thesis is closed unasked only once its own alert has been acted on, and the position is gone."""
        for thesis in await theses.out_of_step(self._db.reader):
            person_id, symbol, now = thesis.person_id, thesis.instrument.symbol, self._clock.now()
            async with self._db.transaction() as tx:
                held = await stakes.anywhere(tx, person_id, symbol, thesis.book_id)
                await theses.tie(tx, thesis.id, held[1].opened_at if held else None)
                if held or thesis.held_since is None:
                    continue
                acted = any(
                    (each.thesis_id, each.response, each.finding.purpose)
                    == (thesis.id, Response.ACTED_ON, Purpose.KILL)
                    for each in await firings.since(tx, person_id, thesis.held_since)
                )
                if acted:
                    await _close(tx, thesis, now)
                with speaking(await people.language_of(tx, person_id)):
                    await _tell_of_sale(tx, thesis, is_closed=acted)

    async def _keep(self, book: Book, draft: Draft, earlier: Thesis | None) -> int:
        if earlier and earlier.case == draft.case:
            raise BadInput(
                tr("Your {symbol} thesis says that already; /theses shows it.", symbol=draft.instrument.symbol)
            )
        async with self._db.transaction() as tx:
            await _require_room(tx, book.person_id, earlier)
            await theses.drop_drafts_before(tx, self._clock.now() - 7 * THESIS_DRAFT_LIFE)
            draft = replace(draft, replaces=(earlier.id, earlier.revision)) if earlier else draft
            return await theses.add_draft(tx, book.person_id, draft)

    async def _inspected(
        self, person_id: int, book_id: int, instrument: Instrument, case: Case, watched: Sequence[Tripwire]
    ) -> Inspection:
        held = await stakes.anywhere(self._db.reader, person_id, instrument.symbol, book_id)
        checks = [(measurer.tripwire, check) for measurer, check in await self._watcher.measure(watched)]
        options = await stakes.options_on(self._db.reader, book_id, instrument.symbol)
        return Inspection(instrument, case, checks, held[1] if held else None, options)


def roster_text(roster: str) -> str:
    """Who gave a verdict."""
    names = {
        "analyze": tr_context("who gave a verdict", "analyze"),
        "debate": tr_context("who gave a verdict", "debate"),
        "committee": tr_context("who gave a verdict", "committee"),
        "panel": tr_context("who gave a verdict", "panel"),
    }
    return names.get(roster, roster)


async def _tripwires_for(sql: Sql, person_id: int, draft: Draft, thesis_id: int) -> list[Tripwire]:
    """A criterion that an edit leaves alone keeps its state, and so does not fire again."""
    kept = {
        (each.purpose, each.criterion.meaning): each for each in await tripwires.of_thesis(sql, person_id, thesis_id)
    }
    found = [
        kept.get((purpose, criterion.meaning))
        or Tripwire(
            person_id,
            draft.book_id,
            draft.instrument,
            purpose,
            criterion,
            draft.at,
            draft.price,
            thesis_id,
            standing=Standing(is_new=True),
        )
        for purpose, criterion in draft.case.criteria
    ]
    return [_awaiting_entry(each, bool(draft.case.entry)) for each in found]


def _awaiting_entry(tripwire: Tripwire, is_planned: bool) -> Tripwire:
    waits = is_planned and tripwire.purpose is Purpose.KILL
    if waits == tripwire.awaits_entry:
        return tripwire
    # The last close is looked at again, since it now means something else.
    return replace(tripwire, awaits_entry=waits, standing=replace(tripwire.standing, checked_through=None))


async def _tell_of_sale(tx: Transaction, thesis: Thesis, is_closed: bool) -> None:
    key, shown, symbol = f"thesis:{thesis.id}:{thesis.held_since}", f"/theses {thesis.id}", thesis.instrument.symbol
    if is_closed:
        title, buttons = tr("Your {symbol} thesis is closed", symbol=symbol), []
        text = tr("You acted on its alert and hold none now, so I have stopped watching it.")
    else:
        title, buttons = tr("You no longer hold {symbol}", symbol=symbol), [(tr("Close thesis"), f"{shown} close")]
        text = tr("I go on watching its thesis until you close it.")
    await tell(tx, thesis.person_id, key, title, text, *buttons, (tr("Thesis"), shown))


async def _require_room(sql: Sql, person_id: int, earlier: Thesis | None) -> None:
    if earlier is None and await theses.count_open(sql, person_id) >= MAX_THESES:
        raise BadInput(tr("You can have {most} open theses at most; close some in /theses first.", most=MAX_THESES))


async def _close(tx: Transaction, thesis: Thesis, now: datetime) -> None:
    if await theses.close(tx, thesis.id, now):
        for each in await tripwires.of_thesis(tx, thesis.person_id, thesis.id):
            await stop_watching(tx, each, now)
        await audit.append(tx, now, thesis.person_id, "thesis_closed", thesis=thesis.id)
