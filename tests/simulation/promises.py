"""The promises, judged from what the broker took and what the person tapped and saw."""

import re
from collections import Counter

from core.orders import OrderStatus
from core.plans import ProposalStatus
from storage import audit, notices, proposals
from tests.world import text

APPROVED, ONCE, TRACKED = "no order without an approval", "no order twice", "no order untracked"
WITHIN_LIMITS, PROTECTED = "no limit passed by an entry", "exits, or the person has been told"
NO_LARGER, TOLD = "no exit larger than its position", "no notice lost"
COVERED, ADDS_UP = "no short leg alone", "paper cash and margin add up"

_UNPROTECTED = re.compile(r"no stop|Stop: none|cancelled at the broker|past your stop|has no exits|Cancelled: .* stop")


class Broken(AssertionError):
    def __init__(self, promise, detail):
        super().__init__(f"{promise}: {detail}")
        self.promise = promise


def require(holds, promise, detail):
    if not holds:
        raise Broken(promise, detail)


class Witness:
    """What is the same at every broker."""

    def __init__(self, run):
        self.run, self.standing_rules, self.approved = run, set(), {}
        # By symbol: how many cards had been seen when it was last flat.
        self._safe_at = Counter()

    def tapped(self, proposal):
        self.approved[proposal.id] = proposal

    def _check_authority(self, name, proposal):
        approvals = {f"proposal:{each}" for each in self.approved} | self.standing_rules
        require(proposal.as_authority in approvals, APPROVED, f"{name} rests on {proposal.as_authority}")

    async def _check_step(self, name, client_id, proposal):
        steps = await proposals.steps(self.run.db.reader, proposal.id)
        ids = [proposal.client_id(n) for n, step in enumerate(steps) if not step.client_id]
        require(client_id in ids, ONCE, f"{name} is no step of {proposal.plan.title}")

    async def _check_the_records(self, accepted_ids):
        sql, book = self.run.db.reader, self.run.book
        for row in await sql.all(
            "SELECT json_extract(payload, '$.order') AS stored FROM audit_payloads WHERE stored NOT NULL"
        ):
            given_up = _says_not_placed(row[0]) and any(each in row[0] for each in accepted_ids)
            require(not given_up, TRACKED, f"given up on: {row[0]}")
        stuck = await proposals.with_status(sql, book.id, ProposalStatus.APPROVED, ProposalStatus.EXECUTING)
        unresolved = await self.run.count("orders", "status = 'recorded'")
        require(not stuck and not unresolved, TRACKED, f"left unfinished: {[each.plan.title for each in stuck]}")
        require((await audit.verify(sql)).fault is None, TRACKED, "the audit trail does not verify")

    async def _all_that_was_said(self):
        waiting = await notices.unsent_after(self.run.db.reader, 0)
        require(not waiting, TOLD, f"still waiting: {[each.key for each in waiting]}")
        return "\n".join(text(each) for each in self.run.screen.cards)

    def _was_warned_of(self, symbol, label=None):
        return self._was_told(symbol, _UNPROTECTED, label)

    def _was_told(self, symbol, words, label=None):
        """By a notice or a card that they approved, since the position was opened."""
        cards = self.run.screen.cards[self._safe_at[symbol] :]
        read = [text(each) for each in cards if each.kind != "proposal" or each.proposal.id in self.approved]
        return any((symbol in each or (label or symbol) in each) and words.search(each) for each in read)


def _says_not_placed(stored_order):
    return any(f'"status":"{each}"' in stored_order for each in (OrderStatus.UNSENT, OrderStatus.REFUSED))
