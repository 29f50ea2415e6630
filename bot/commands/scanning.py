"""The regime, scans, and the memo behind each idea."""

import asyncio
import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.cards import Button, Card, Text
from bot.cards.regime import regime_card, regime_chart
from bot.cards.scans import memo_card, scan_card, scan_progress, universe_card
from bot.commands.declare import Call, Subject, always
from core.errors import BadInput, Unavailable
from core.instruments import Instrument
from core.language import listed, tr
from core.options import underlying_symbol
from core.plans import Origin, ProposalStatus
from core.universes import Universe, UniverseChoice, universe_in
from storage import proposals, universes
from trading.proposals import Asker
from trading.routing import calls_for_a_spread, can_be_a_spread
from trading.scanner.ideas import Standing, request_for
from trading.scanner.ranking import Ranking
from trading.snapshots import known

commands = Subject("Market")


@commands.command("regime", reads=True, public=always)
async def regime(call: Call) -> Card:
    """The market's regime, its inputs and the strategies' weights."""
    outlook = await call.desk.scanner.outlook()
    card = regime_card(outlook)
    if not outlook.series:
        return card
    return await call.desk.presenter.illustrated(card, asyncio.to_thread(regime_chart, outlook))


@commands.command(
    "scan",
    "/scan · /scan watchlist · /scan sp500 · /scan KO PEP",
    reads=True,
    notes="/scan use sets what a bare /scan covers. /scan add and /scan remove keep a list of your own.",
)
async def scan(call: Call) -> Card | None:
    """Rank stocks by the consensus of five strategies."""
    page, words = call.page() if re.search(r"(?i)\bpage \d+$", call.words) else (1, call.words)
    verb, _, rest = words.strip().partition(" ")
    if verb.lower() in ("use", "universe", "add", "remove"):
        return await _choose(call, verb.lower(), rest)
    choice = await universes.of(call.desk.db.reader, call.person_id)
    subject = (universe_in(words) or tuple(await _tradable(call, words))) if verb else choice.usual
    await call.desk.errands.start(_Scan(call, subject, page), call.place)
    return None


@commands.command("memo", "/memo KO")
async def memo(call: Call) -> Card | None:
    """Each strategy's score and reasons; a proposal if admitted."""
    if not call.words:
        return await call.ask_which(tr("A memo on what?"))
    desk, instrument = call.desk, await call.resolve(call.words)
    scored, symbol = await desk.scanner.score(instrument), instrument.symbol
    standing = (await desk.ideas.standings(call.book, [symbol]))[symbol]
    sector = (await known(desk.market.sector, [instrument])).get(symbol)
    request = request_for(scored)
    findings = await desk.proposals.findings(call.book, request) if instrument.is_tradable else None
    card = memo_card(scored, standing, sector, findings)
    if not (scored.assessment.is_admitted and instrument.is_tradable):
        return card
    await desk.outbox.send(call.person_id, call.chat, card, call.placeholder)
    cards = await proposals.with_status(desk.db.reader, call.book.id, ProposalStatus.PENDING)
    mine = (each for each in cards if underlying_symbol(each.plan.instrument) == symbol and each.plan.action.is_entry)
    proposal = next((each for each in mine if each.expires_at > desk.clock.now()), None)
    if proposal is None and standing is not Standing.PENDING:
        asker = Asker(call.person_id, call.book.id, call.thread.id, Origin.DESK)
        routing, found = call.book.rules.default_routing, scored.assessment
        as_spread = can_be_a_spread(request) and calls_for_a_spread(routing, found.consensus, found.rsi)
        proposal = await desk.proposals.propose_idea(asker, request, as_spread, call.cause)
    if proposal:
        await desk.outbox.send(call.person_id, call.chat, await desk.presenter.proposal(proposal))
    return None


@dataclass
class _Scan:
    call: Call
    subject: Universe | tuple[Instrument, ...]
    page: int
    ranking: Ranking | None = None
    finished: bool = False

    @property
    def identity(self) -> Hashable:
        return "scan", self.subject

    @property
    def _label(self) -> str:
        return self.subject.label if isinstance(self.subject, Universe) else tr("what you named")

    def progress(self) -> Card:
        return scan_progress(self._label, self.ranking)

    async def work(self, on_progress: Callable[[], None]) -> None:
        desk, subject = self.call.desk, self.subject
        members = await desk.ideas.members(self.call.person_id, subject) if isinstance(subject, Universe) else subject
        self.ranking = Ranking(len(members))
        await desk.scanner.rank(members, self.ranking, on_progress)
        self.finished = True

    async def result(self) -> Card:
        call, ranking, subject = self.call, self.ranking, self.subject
        command = f"/scan {subject if isinstance(subject, Universe) else ' '.join(f'${e.symbol}' for e in subject)}"
        if ranking is None or not self.finished:
            kept = Text(tr("What it had read is kept until the next close."))
            return Card("notice", tr("Scan stopped"), [kept], [[Button(tr("Go on"), command)]])
        standings = {}
        with suppress(Unavailable):
            standings = await call.desk.ideas.standings(call.book, [e.instrument.symbol for e in ranking.listed])
        card = scan_card(
            self._label,
            command,
            self.page,
            ranking,
            standings,
            call.desk.configuration.agent_for(call.person_id) is not None,
        )
        return replace(card, book_id=call.book.id)


async def _tradable(call: Call, words: str) -> Sequence[Instrument]:
    found = await call.resolve_each(words)
    if others := [each.symbol for each in found if not each.is_tradable]:
        raise BadInput(
            tr("A scan is for what a book can trade, which {symbols} is not. /memo scores it.", symbols=listed(others))
        )
    return found


async def _choose(call: Call, verb: str, words: str) -> Card:
    if not words:
        return universe_card(await universes.of(call.desk.db.reader, call.person_id))
    call.require_serving()
    universe = None if verb in ("add", "remove") else universe_in(words)
    # One that is being removed may have been delisted, and so no longer resolve.
    own = {each.symbol: each for each in (await universes.of(call.desk.db.reader, call.person_id)).own}
    kept = [own.get(each.lstrip("$").upper()) for each in re.split(r"[,;，、\s]+", words)]
    named = () if universe else list(filter(None, kept)) if all(kept) else await _tradable(call, words)
    async with call.desk.db.transaction() as tx:
        choice = await universes.of(tx, call.person_id)
        if verb == "remove":
            if absent := [each.symbol for each in named if each not in choice.own]:
                raise BadInput(tr("Your list does not have {symbols}, so nothing was removed.", symbols=listed(absent)))
            choice = replace(choice, own=tuple(each for each in choice.own if each not in named))
        elif verb == "add":
            choice = replace(choice, own=tuple(dict.fromkeys([*choice.own, *named])))
        else:
            choice = UniverseChoice(universe or Universe.OWN, tuple(named) or choice.own)
        await universes.save(tx, call.person_id, choice)
    return universe_card(choice)
