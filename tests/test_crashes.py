"""At most one broker order for each step, through crashes, lost replies and look-ups that lag."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest

from core.errors import Refused, Unavailable
from tests.world import kinds, text

LAG = timedelta(seconds=5)


class Crash(BaseException):
    """The process dies here."""


class Unreliable:
    """The real paper broker behind a bad line. `trouble` says what happens to each call."""

    def __init__(self):
        self.trouble = lambda method: None
        self.accepted_at, self.submitted, self.world = {}, [], None

    def __call__(self, broker):
        self.broker = broker
        self.capabilities = replace(broker.capabilities, lookup_lag=LAG)
        return self

    def once(self, *steps):
        """Each step is a method and its trouble, in the order in which they strike."""
        steps = list(steps)
        self.trouble = lambda method: steps.pop(0)[1] if steps and steps[0][0] == method else None

    def _visible(self, orders):
        hidden = {group_id for group_id, at in self.accepted_at.items() if self.world.clock.now() - at < LAG}
        return [each for each in orders if each.group_id not in hidden]

    async def _call(self, method, *arguments):
        trouble = self.trouble(method)
        if trouble in ("crash before", "lost request", "refused"):
            raise {"crash before": Crash, "lost request": Unavailable, "refused": Refused}[trouble]("No.")
        if method == "submit":
            assert await self.world.count("orders", f"client_id = '{arguments[0].client_id}'"), "sent before recorded"
        answer = await getattr(self.broker, method)(*arguments)
        if trouble and method == "submit":
            self.accepted_at[arguments[0].client_id] = self.world.clock.now()
        if trouble:
            raise {"crash after": Crash, "lost reply": Unavailable, "false refusal": Refused}[trouble]("No.")
        return answer

    async def submit(self, ticket):
        self.submitted.append(ticket.client_id)
        return await self._call("submit", ticket)

    async def cancel(self, order):
        return await self._call("cancel", order)

    async def move(self, *arguments):
        return await self._call("move", *arguments)

    async def dealing(self, instrument):
        return await self.broker.dealing(instrument)

    async def placed_since(self, moment):
        return []

    async def find(self, group_id):
        return self._visible(await self._call("find", group_id))

    async def open_orders(self):
        return self._visible(await self._call("open_orders"))

    async def positions(self):
        return await self._call("positions")

    async def balance(self):
        return await self._call("balance")


@pytest.fixture
def line():
    return Unreliable()


@pytest.fixture
async def world(open_world, line):
    line.world = await open_world(through=line)
    return line.world


async def surviving(world, work):
    """Restarts after each crash."""
    try:
        await work
    except Crash:
        while True:
            with suppress(Crash):
                await world.restart()
                return


@pytest.mark.parametrize("trouble", ["lost request", "lost reply", "false refusal", "crash before", "crash after"])
async def test_one_order_and_one_fill_notice_whatever_happens_to_the_send(world, line, trouble):
    card = await world.say("buy 10 ko")
    line.once(("submit", trouble))
    await surviving(world, world.press("Approve", card))
    await world.press("Approve", card)
    await world.restart()
    await world.tick(seconds=10)
    assert await world.held() == {"KO": 10}
    assert len(set(line.submitted)) == await world.tickets_at_broker() == 1
    assert kinds(world.screen.cards).count("fill") == 1
    assert not any("Not placed" in text(each) for each in world.screen.cards)


async def test_a_halt_that_a_crash_interrupted_is_heeded_when_redelivered_and_only_then(world, monkeypatch):
    async def crash(*_):
        raise Crash

    with monkeypatch.context() as dying:
        dying.setattr("trading.halts.halt", crash)
        await surviving(world, world.send(text="/halt", key="halt"))
    assert (await world.send(text="/halt", key="halt"))[0].title == "Trading is halted"
    await world.say("/resume")
    assert await world.send(text="/halt", key="halt") == []


async def test_a_real_refusal_is_believed_only_after_two_look_ups_and_is_never_resent(world, line):
    line.once(("submit", "refused"))
    (delayed,) = await world.do("buy 10 ko")
    assert "do not place it again" in text(delayed)
    line.once(("find", "lost request"))
    assert await world.tick(seconds=10) == []
    (refused,) = await world.tick(seconds=10)
    assert "The broker refused it" in text(refused)
    assert len(line.submitted) == 1


async def test_an_order_in_flight_counts_against_the_next(world, line):
    first, second = await world.say("buy 60 ko at 99"), await world.say("buy 60 ko at 99")
    line.once(("submit", "lost reply"))
    await world.press("Approve", first)
    assert kinds(await world.press("Approve", second)) == ["blocked"]


@pytest.mark.parametrize("meanwhile", ["hours pass", "a halt"])
async def test_an_entry_that_never_left_is_not_sent_late_or_after_a_halt(world, line, meanwhile):
    await world.say("buy 10 ko")
    line.once(("submit", "crash before"))
    with pytest.raises(Crash):
        await world.press("Approve")
    if meanwhile == "a halt":
        await world.say("/halt")
    await world.tick(minutes=1 if meanwhile == "a halt" else 180)
    assert "never reached the broker" in text((await world.tick(seconds=10))[-1])
    assert await world.tickets_at_broker() == 0


async def test_entries_wait_until_the_book_is_reconciled(world, line):
    await world.say("buy 10 ko")
    line.trouble = lambda method: "lost request"
    assert "No order has been sent yet" in text((await world.press("Approve"))[0])
    line.trouble = lambda method: None
    assert (await world.say("buy 1 nvda")).data["violations"][0]["rule"] == "unreconciled"
    assert kinds(await world.tick(seconds=10)) == ["fill"]


async def test_a_refused_sale_restores_the_exits(world, line):
    await world.do("buy 10 ko")
    before = await world.open_orders()
    line.once(("submit", "refused"))
    await world.do("sell half ko")
    await world.tick(seconds=10)
    assert await world.open_orders() == before


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.long_except(5)
async def test_seeded_crashes_leave_every_approval_done_once_and_protected(world, line, seed):
    random = Random(seed)
    troubles = ["lost request", "lost reply", "false refusal", "crash before", "crash after"]

    def trouble(method):
        chosen = (
            random.choice(troubles)
            if random.random() < (0.5 if method in ("submit", "cancel", "move") else 0.08)
            else None
        )
        return None if chosen == "false refusal" and method not in ("submit", "cancel", "move") else chosen

    script = [
        ("buy 20 ko", 20, 96),
        ("sell half ko", 10, 96),
        ("/stoploss ko 98", 10, 98),
        ("sell 3 ko", 7, 98),
        ("/close ko", 0, None),
    ]
    for words, held, stop in script:
        card = await world.say(words)
        line.trouble = trouble
        for _ in range(3):
            await surviving(world, world.press("Approve", card))
            await surviving(world, world.tick(seconds=random.choice([0, 1, 6])))
        line.trouble = lambda method: None
        for _ in range(5):
            await world.tick(seconds=6)
        assert (await world.held()).get("KO", 0) == held, f"seed {seed}, after {words}"
        exits = [("KO", "sell", "limit", held, 108), ("KO", "sell", "stop", held, stop)] if held else []
        assert await world.open_orders() == exits, f"seed {seed}, after {words}"

    at_broker = {tuple(row) for row in await world.db.reader.all("SELECT client_id, order_json FROM paper_orders")}
    assert {tuple(row) for row in await world.db.reader.all("SELECT client_id, order_json FROM orders")} == at_broker
    assert await world.tickets_at_broker() == 6
    assert kinds(world.screen.cards).count("fill") == 4
    assert (await world.audit_kinds()).count("approved") == len(script)
