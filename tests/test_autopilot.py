"""The autopilot's runs: each happens once, and ends with proposals, a reason to wait, or what went wrong."""

import asyncio
import json
import sqlite3
from contextlib import closing
from datetime import date

import pytest

from bot.plain_words import Situation, understand
from core.clock import SystemClock
from core.instruments import Instrument
from storage import watchlists
from tests.piloting import at_once, buy, close, fly, grant, held_up, move, outcomes, titles, tool_results, wait
from tests.standins.models import Failure, Reply, calling
from tests.world import D, at, kinds, labels, text, until
from trading.timetable import Timetable

TUESDAY = "2026-03-10T10:00"


@pytest.fixture
def open_pilot(open_world, model_server):
    async def open_one(provider="together", **settings):
        world = await open_world(**model_server.settings(provider) | settings)
        await world.say("/watch ko nvda")
        return world

    return open_one


@pytest.fixture
async def world(open_pilot):
    return await open_pilot()


async def test_with_no_model_it_says_so_and_changes_nothing(open_world):
    world = await open_world()
    card = await world.say("autopilot")
    assert (card.title, labels(card)) == ("Autopilot needs a model", [])
    for words in ("/autopilot now", "autopilot weekdays 10am", "/autopilot mandate 5% 3 a day until friday"):
        assert "needs a model, so nothing was changed" in text(await world.say(words))
    assert [await world.count(each) for each in ("schedules", "mandates", "autopilot_runs")] == [0, 0, 0]
    assert (await world.say("turn off the autopilot")).title == "Autopilot was already off"


async def test_it_opens_closes_and_moves_a_stop_by_cards_that_last_until_the_close(world, model_server):
    await world.do("buy 10 aapl")
    await world.do("buy 10 msft")
    sent = await world.tickets_at_broker()
    summary, *cards = await fly(world, model_server, buy("ko"), close("aapl"), move("msft", "390"))
    assert summary.title == "Autopilot made 3 proposals"
    assert sorted(titles(cards)) == ["Buy 47 KO?", "Change the exits of 10 MSFT?", "Sell 10 AAPL?"]
    assert {(each.proposal.origin, each.proposal.expires_at) for each in cards} == {("desk", at("2026-03-09T16:00"))}
    assert await world.tickets_at_broker() == sent

    await world.tick(to="2026-03-09T15:30")
    assert kinds(await world.press("Approve", cards[-1])) == ["fill"]
    state = await world.say("/autopilot")
    assert "✅ Approved: Buy 47 KO" in text(state)
    assert titles(await world.press("Sell 10 AAPL", state)) == ["Sell 10 AAPL?"]


async def test_it_is_shown_the_book_and_given_only_tools_that_read_or_propose(world, model_server):
    await world.do("buy 10 aapl")
    await world.say("remember that I hold for years")
    await fly(world, model_server, wait())
    for fact in ('"symbol":"AAPL"', '"stop":["288.00"]', '"symbol":"NVDA","price":"200.00"', "I hold for years"):
        assert fact in model_server.sent(0)
    names = {each["function"]["name"] for each in model_server.requests[0]["tools"]}
    assert {"quote", "news", "positions", "propose_trade", "propose_close", "propose_stop", "wait"} <= names
    assert names.isdisjoint({"watch", "remember", "research", "edit_card", "schedule_brief", "chart"})


async def test_it_is_not_told_a_cost_that_is_unknown(open_at, model_server):
    world = await open_at("robinhood", **model_server.settings("together"))
    world.venue.coins["SOL-USD"] = D(10)
    await world.tick(minutes=1)
    await world.settle()
    await fly(world, model_server, wait())
    assert '"quantity":"10","average_cost":"unknown"' in model_server.sent(0)


async def test_a_tool_that_is_switched_off_is_off_in_a_run(open_pilot, model_server):
    world = await open_pilot(agent_tools_off="trading,news")
    assert titles(await fly(world, model_server, buy("ko"), wait())) == ["Autopilot decided to wait"]
    assert not {"propose_trade", "news"} & {each["function"]["name"] for each in model_server.requests[0]["tools"]}


async def test_a_decision_to_wait_is_recorded_with_its_reason_and_its_cost(world, model_server):
    (card,) = await fly(world, model_server, wait("KO is at 100.00 and going nowhere."))
    assert (card.title, card.data["outcome"]) == ("Autopilot decided to wait", "waited")
    await world.restart()
    assert "decided to wait\nKO is at 100.00 and going nowhere." in text(await world.say("/autopilot history"))
    assert list((await world.say("/cost")).data["by_feature"]) == ["autopilot"]
    assert await world.audit_kinds() == ["autopilot_ran"]


async def test_its_words_lose_any_figure_that_no_source_gave_and_any_claim_to_have_traded(world, model_server):
    invented = "KO is at 87.13."
    model_server.will(
        calling(buy("nvda", reason=invented)),
        calling(buy("ko", reason=f"It is steady. {invented}")),
        f"I bought KO. {invented} It looks calm.",
    )
    _, summary, card = await world.send(text="/autopilot now")
    assert "Call again" in tool_results(model_server)[0]["error"]
    assert card.proposal.request.reason == "It is steady."
    assert summary.data["words"] == "It looks calm."
    assert "I removed from its reasons" in text(summary)
    (card,) = await fly(world, model_server, wait(f"{invented} Too quiet."))
    assert card.data["words"] == "Too quiet."


async def test_the_critic_vetoes_and_the_model_cannot_pass_an_idea_off_as_the_persons(world, model_server):
    world.market.earnings_days["NVDA"] = date(2026, 3, 11)
    _, *cards = await fly(world, model_server, buy("nvda"), buy("ko", stop="none"), buy("amd", own_idea=False))
    assert kinds(cards) == ["blocked", "blocked"]
    assert {each.data["violations"][0]["rule"] for each in cards} == {"earnings", "memo"}
    assert "own_idea" in tool_results(model_server)[2]["error"]
    assert await world.count("proposals", "origin != 'desk'") == 0


async def test_a_run_makes_one_proposal_a_symbol_and_five_in_all(world, model_server):
    others = [buy(each) for each in ("nvda", "aapl", "msft", "amd", "tsla")]
    model_server.will(calling(buy("ko")), calling(buy("ko", size="2%", stop="95")), calling(*others), "Done.")
    _, _, *cards = await world.send(text="/autopilot now")
    (ko,) = (each.proposal.plan for each in cards if each.data["symbol"] == "KO")
    assert (len(cards), ko.quantity, ko.target) == (5, 19, 110)


async def test_a_card_that_was_asked_for_is_edited_in_words_and_is_then_the_persons(world, model_server):
    await fly(world, model_server, buy("ko"))
    edited = await world.say("make it half")
    await fly(world, model_server, buy("ko"))
    assert titles(await world.press("Approve", edited)) == ["Bought 23 KO at 100.00"]


async def test_a_later_run_replaces_its_own_card_for_a_symbol_and_never_the_persons(world, model_server):
    own = await world.say("buy 5 ko")
    _, first = await fly(world, model_server, buy("ko"))
    await fly(world, model_server, buy("ko", size="1%"))
    assert '"card":"Buy 47 KO","status":"pending"' in model_server.sent()
    assert "newer card has replaced" in text((await world.press("Approve", first))[0])
    assert kinds(await world.press("Approve", own)) == ["fill"]


@pytest.mark.parametrize("provider", ["together", "anthropic", "openai"])
async def test_a_model_that_only_talks_is_reminded_once(open_pilot, model_server, provider):
    world = await open_pilot(provider)
    model_server.will("", calling(wait()), "Waiting.")
    assert (await world.study("/autopilot now")).title == "Autopilot decided to wait"
    assert "You have decided nothing yet" in model_server.sent(1)


@pytest.mark.parametrize(
    ("script", "told"),
    [
        (["I would wait.", "Yes, wait."], "neither made a proposal nor gave a reason to wait"),
        ([Failure(401, {"error": {"message": "no"}})], "refused the API key"),
        ([Reply("No.", ending="refusal")], "declined to answer"),
        ([calling(wait()), Reply("So", ending="length")], "ran out of room"),
        ([calling(wait())] * 3, "kept repeating itself"),
        ([calling(wait()), Failure(402, {"error": {"message": "no"}})], "out of credit"),
    ],
)
async def test_a_model_that_fails_has_never_decided_to_wait(world, model_server, script, told):
    model_server.will(*script)
    card = await world.study("/autopilot now")
    assert (card.title, labels(card)[0]) == ("Autopilot failed, and made no decision", "Try again")
    assert told in text(card)
    assert "No order was sent" in text(card)
    assert await outcomes(world) == ["failed"]


async def test_a_turn_that_runs_out_of_time_is_a_failure_and_the_timetable_outlasts_it(open_pilot, model_server):
    world = await open_pilot(agent_turn_seconds=0.3)
    await world.desk.configuration.agent.model.load()
    model_server.will(Reply("Well now", gate=(gate := asyncio.Event())))
    assert "did not finish in 0.3 seconds" in text(await world.study("/autopilot now"))
    assert world.desk.autopilot.routine.patience_seconds > 120.3
    gate.set()


async def test_an_exhausted_cost_guard_is_recorded_as_that(world, model_server):
    async with world.db.transaction() as tx:
        insert = "INSERT INTO spending (feature, at, spent, reserved, lapses_at) VALUES ('chat', ?, 900000, 0, ?)"
        await tx.run(insert, world.clock.now(), world.clock.now())
    card = await world.study("/autopilot now")
    assert (card.title, labels(card)[0]) == ("Autopilot was stopped by the cost guard", "Cost")
    assert (await outcomes(world), model_server.requests) == (["over_budget"], [])


async def test_missing_prices_are_named_and_with_none_there_is_no_decision(world, model_server):
    world.market.down.add("NVDA")
    (card,) = await fly(world, model_server, wait())
    assert "no fresh price for NVDA" in text(card)
    assert '"symbol":"NVDA","price":"unknown"' in model_server.sent()
    world.market.down.add("KO")
    assert "no fresh price for anything" in text(await world.study("/autopilot now"))
    assert (await outcomes(world), len(model_server.requests)) == (["waited", "failed"], 2)


async def test_a_long_watchlist_is_taken_in_turns(world, model_server):
    async with world.db.transaction() as tx:
        await watchlists.add(tx, 1, [Instrument(f"X{n:02}", "X") for n in range(38)])
    (card,) = await fly(world, model_server, wait())
    assert ("30 of the 40 symbols" in text(card), "X37" in model_server.sent()) == (True, False)
    await fly(world, model_server, wait())
    assert "X37" in model_server.sent()


async def test_a_schedule_runs_once_at_its_time_and_skips_a_holiday(world, model_server):
    card = await world.say("run the autopilot weekdays at 10am")
    assert (card.title, card.data["next_at"]) == ("Autopilot is on: weekdays at 10:00", at(TUESDAY))
    assert await world.tick(to="2026-03-10T09:59") == []
    model_server.will(calling(wait()), "Waiting.")
    assert titles(await world.tick(to=TUESDAY)) == ["Autopilot decided to wait"]
    assert await world.tick(minutes=1) + await world.restart() == []

    await world.say("/autopilot off")
    await world.tick(to="2026-04-02T12:00")
    assert (await world.say("/autopilot 10am")).data["next_at"] == at("2026-04-06T10:00")
    assert await world.tick(to="2026-04-03T10:00") == []
    assert await outcomes(world) == ["waited"]


async def test_only_a_scheduled_decision_to_wait_is_hushed_with_the_briefs(world, model_server):
    await world.say("/settings notices briefs off")
    await world.say("/autopilot weekdays 10am")
    model_server.will(calling(wait()), "Waiting.")
    assert (await world.tick(to=TUESDAY), await outcomes(world)) == ([], ["waited"])
    assert titles(await fly(world, model_server, wait())) == ["Autopilot decided to wait"]


async def test_missed_times_give_one_run_that_says_it_is_late(world, model_server):
    await world.say("/autopilot weekdays 10am")
    await world.stop()
    world.clock.move_to(at("2026-03-13T13:00"))
    model_server.will(calling(buy("ko")), "One idea.")
    summary, _ = await world.start()
    assert "Late: this was due on 13 Mar 10:00 ET" in text(summary)
    assert (await outcomes(world), await world.count("proposals")) == (["proposed"], 1)


async def test_a_scheduled_run_waits_ten_minutes_for_its_prices(world, model_server):
    await world.say("/autopilot weekdays 10am")
    world.market.down.add("all")
    assert (await world.tick(to=TUESDAY), await outcomes(world)) == ([], [])
    world.market.down.clear()
    model_server.will(calling(wait()), "Waiting.")
    await world.tick(minutes=5)
    world.market.down.add("all")
    await world.tick(to="2026-03-11T10:00")
    assert titles(await world.tick(minutes=10)) == ["Autopilot failed, and made no decision"]
    assert await outcomes(world) == ["waited", "failed"]


async def test_with_nothing_to_review_no_model_is_asked_and_a_schedule_says_so_once(world):
    await world.say("/unwatch ko")
    await world.say("/unwatch nvda")
    await world.say("/autopilot weekdays 10am")
    assert titles(await world.tick(to=TUESDAY)) == ["Autopilot had nothing to review"]
    assert await world.tick(days=1) == []
    assert await outcomes(world) == ["nothing_to_review"] * 2


@pytest.mark.parametrize("killed", [False, True])
async def test_a_restart_in_the_middle_of_a_run_gives_no_second_run_and_no_order(world, model_server, killed, tmp_path):
    await grant(world)
    await world.say("/autopilot weekdays 10am")
    world.clock.move_to(at(TUESDAY))
    gate, running = await held_up(model_server, world.desk.timetable.run_due(), buy("ko"))
    # What is committed at this moment is all that a kill would leave.
    with closing(sqlite3.connect(world.path)) as live, closing(sqlite3.connect(tmp_path / "killed.db")) as copy:
        live.backup(copy)
    await world.stop()
    await running
    gate.set()
    world.path = tmp_path / "killed.db" if killed else world.path
    (card,) = await world.start()
    assert (card.title, labels(card)[0]) == ("Autopilot was cut short, and made no decision", "Run now")
    assert await world.tick(minutes=1) == []
    assert (await outcomes(world), await world.count("proposals")) == (["interrupted"], 0)
    assert (await world.say("/autopilot")).data["next_at"] == at("2026-03-11T10:00")


async def test_a_crash_after_a_run_and_before_its_schedule_moves_on_repeats_nothing(world, model_server):
    await grant(world)
    await world.say("/autopilot weekdays 10am")
    model_server.will(calling(buy("ko")), "One idea.")
    await world.tick(to=TUESDAY)
    async with world.db.transaction() as tx:
        await tx.run("UPDATE schedules SET next_at = ?", at(TUESDAY))
    assert await world.restart() == []
    assert (await outcomes(world), await world.held()) == (["proposed"], {"KO": 47})


async def test_two_runs_at_once_are_one(world, model_server):
    await world.say("/autopilot weekdays 10am")
    presses = [world.router.handle(world.incoming(press=world.button("Run now"))) for _ in range(5)]
    gate, pressing = await held_up(model_server, asyncio.gather(*presses), buy("ko"))
    await pressing
    assert titles(world.screen.cards).count("The autopilot is already running") == 4
    world.clock.move_to(at(TUESDAY))
    await world.desk.jobs.run_each(world.desk.jobs.all)
    assert (await at_once(world, "/autopilot")).title == "Autopilot is running now"
    gate.set()
    await world.desk.answers.idle()
    assert (await outcomes(world), await world.count("proposals")) == (["proposed"], 1)


async def test_a_run_neither_holds_up_the_persons_chat_nor_enters_it(world, model_server):
    gate, _ = await held_up(model_server, at_once(world, "/autopilot now"), wait("Quokkas abound."))
    model_server.will("Hello to you.")
    await at_once(world, "tell me a story")
    await until(lambda: "Hello to you." in text(world.screen.cards[-1]))
    gate.set()
    await world.desk.answers.idle()
    model_server.will("Again.")
    await world.say("tell me another")
    assert "Quokkas" not in model_server.sent()
    assert len((await world.say("/threads")).data["threads"]) == 1


async def test_a_slow_run_delays_nobody_elses_schedule(world, model_server):
    mia = await world.member()
    await world.say("/autopilot weekdays 10am")
    await world.send(text="/watch ko", **mia)
    await world.send(text="/autopilot tue 10:01", **mia)

    class Running(SystemClock):
        now = staticmethod(world.clock.now)

    desk = world.desk
    timetable = Timetable(world.db, Running(), desk.configuration.zone_of, desk.timetable.routines)
    world.clock.move_to(at(TUESDAY))
    gate, _ = await held_up(model_server, timetable.run_due(), wait())
    model_server.will(calling(wait()), "Waiting.")
    world.clock.move_to(at("2026-03-10T10:01"))
    await timetable.run_due()
    await list(timetable._running.values())[-1]
    assert await outcomes(world) == [None, "waited"]
    gate.set()
    await asyncio.gather(*timetable._running.values())
    assert await outcomes(world) == ["waited", "waited"]


@pytest.mark.parametrize(
    ("said", "outcome"),
    [(["/stop"], "stopped"), (["/autopilot off"], "stopped"), (["/halt"], "halted"), (["/halt", "/resume"], "halted")],
)
async def test_a_run_that_is_stopped_proposes_nothing(world, model_server, said, outcome):
    await grant(world)
    gate, _ = await held_up(model_server, at_once(world, "/autopilot now"), buy("ko"))
    for words in said:
        await at_once(world, words)
    gate.set()
    await world.desk.answers.idle()
    assert (await outcomes(world), await world.count("proposals")) == ([outcome], 0)


async def test_a_halt_ends_a_turn_before_its_next_call_and_later_runs_before_their_first(world, model_server):
    await world.say("/autopilot weekdays 10am")
    model_server.will(Reply("Looking", [("quote", {"symbol": "KO"})], gate=(gate := asyncio.Event())))
    await at_once(world, "/autopilot now")
    await until(lambda: model_server.requests)
    await at_once(world, "/halt")
    assert titles(world.screen.cards[-2:]) == ["The autopilot is paused", "Trading is halted"]
    gate.set()
    await world.desk.answers.idle()
    assert await world.tick(to=TUESDAY) == []
    assert labels(await world.study("/autopilot now"))[0] == "Resume"
    assert (await outcomes(world), len(model_server.requests)) == (["halted"] * 3, 1)
    assert (await world.say("/autopilot")).title == "Autopilot is paused by your halt"


async def test_a_schedule_stays_with_its_book_and_off_covers_every_book(world, model_server):
    await world.say("/autopilot weekdays 10am")
    await world.say("/account new other")
    assert (await world.say("/autopilot")).title == "Autopilot is off in this book"
    model_server.will(calling(buy("ko")), "One idea.")
    assert (await world.tick(to=TUESDAY))[-1].proposal.book_id == world.book.id
    assert (await world.say("/autopilot off")).title == "Autopilot is off"
    assert await world.count("schedules") == 0


@pytest.mark.parametrize("words", ["pause", "cancel", "turn off", "stop now!", "off, please"])
async def test_the_usual_ways_of_saying_off_end_the_schedule(world, words):
    await world.say("/autopilot weekdays 10am")
    assert (await world.say(f"/autopilot {words}")).title == "Autopilot is off"
    assert await world.count("schedules") == 0


async def test_a_book_that_is_closed_during_a_run_gets_no_proposal(world, model_server):
    await grant(world)
    gate, _ = await held_up(model_server, at_once(world, "/autopilot now"), buy("ko"))
    await world.desk.books.close(world.book, reopen_with=world.desk.books.opening_cash)
    gate.set()
    assert titles(await world.tick()) == ["Your mandate has ended: its book is no longer in use"]
    assert (await outcomes(world), await world.count("proposals")) == (["stopped"], 0)


async def test_a_member_neither_sees_nor_touches_anothers_autopilot(world, model_server):
    mia = await world.member()
    await world.say("/autopilot weekdays 10am")
    await grant(world)
    await fly(world, model_server, wait("Zanzibar is calm."))
    await world.say("/autopilot mandate 9%, 9 a day, for 9 days")
    token, seen = await world.db.reader.value("SELECT max(token) FROM mandates"), len(world.screen.cards)
    for words in ("", "history", f"confirm {token}", "mandate cancel", "mandate off", "off"):
        await world.send(text=f"/autopilot {words}", **mia)
    await world.send(text="/watch amd", **mia)
    assert titles(await fly(world, model_server, buy("amd"), **mia))[-1] == "Buy 29 AMD?"
    await world.send(text="/halt", **mia)
    exposed = "".join(text(each) + str(each.data) for each in world.screen.cards[seen:]) + model_server.sent()
    assert [each for each in ("Zanzibar", "NVDA", "3 a day", "weekdays") if each in exposed] == []
    assert set(world.screen.chats[seen:]) == {mia["chat"]}
    state = await world.say("/autopilot")
    assert (state.title, state.data["mandate"]["a_day"]) == ("Autopilot is on: weekdays at 10:00", 3)
    assert len(state.data["runs"]) == 1


async def test_runs_and_mandates_are_exported_and_erased_even_in_the_middle_of_a_run(world, model_server):
    await grant(world)
    await fly(world, model_server, buy("ko"))
    await fly(world, model_server, wait("Zanzibar is calm."))
    exported = json.loads((await world.say("/export")).file.content)
    assert exported["autopilot_runs"][1]["words"] == "Zanzibar is calm."
    assert exported["mandates"][0]["terms"]["a_day"] == 3
    assert exported["proposals"][0]["mandate_id"] == exported["mandates"][0]["id"]

    gate, _ = await held_up(model_server, at_once(world, "/autopilot now"), buy("nvda"))
    assert (await at_once(world, "/erase confirm")).kind == "erased"
    gate.set()
    await world.tick()
    assert [await world.count(each) for each in ("autopilot_runs", "mandates", "proposals", "messages")] == [0] * 4
    assert b"Zanzibar" not in world.path.read_bytes()
    assert (await world.audit_kinds())[-1] == "erased"


@pytest.mark.parametrize(
    ("said", "command"),
    [
        ("autopilot", "/autopilot"),
        ("is the autopilot on?", "/autopilot"),
        ("what did autopilot do today?", "/autopilot"),
        ("show my mandate", "/autopilot"),
        ("autopilot history", "/autopilot history"),
        ("can you run the autopilot now?", "/autopilot now"),
        ("turn on auto-pilot", "/autopilot schedule"),
        ("autopilot mon and thu 11am please", "/autopilot mon and thu 11am"),
        ("Stop the autopilot!", "/autopilot off"),
        ("turn autopilot off", "/autopilot off"),
        ("revoke the mandate", "/autopilot mandate off"),
        ("let the autopilot trade 5%, 3 a day, until friday", "/autopilot mandate 5%, 3 a day, until friday"),
        ("don't run the autopilot", None),
        ("should i run the autopilot", None),
        ("autopilot now?", None),
        ("autopilot is a bad idea", None),
        ("never let the autopilot trade 5%", None),
    ],
)
def test_plain_words(said, command):
    meaning = understand(said, Situation())
    assert (meaning and meaning.command) == command


async def test_status_names_a_failure_of_the_model_in_a_run_until_a_call_works(world, model_server):
    model_server.will(Failure(401, {"error": {"message": "no"}}))
    await world.study("/autopilot now")
    assert "refused the API key" in (await world.say("/status")).data["services"]["Model"]
    await fly(world, model_server, wait())
    assert ", ok " in (await world.say("/status")).data["services"]["Model"]
