"""Setting house rules: the read-back, the button, and the cooling period."""

import asyncio
import json
from datetime import timedelta

import pytest

from bot.cards.layout import PHONE_COLUMNS, runs
from core.limits import Rules
from storage import people
from tests.shared import PROJECT
from tests.standins.models import calling
from tests.world import D, kinds, labels, text
from trading.house_rules import apply_due

ROW_2 = "never risk more than 1% a trade, max 30% tech, nothing right before earnings"


async def rules(world):
    return (await people.book(world.db.reader, world.book.id)).rules


async def confirm(world, words):
    (card,) = await world.press("Confirm", await world.say(f"/rules {words}"))
    return card


async def wait(world, **delta):
    cards = await world.tick(**delta)
    await apply_due(world.db, world.clock)
    return cards + await world.tick()


async def go_live(world):
    async with world.db.transaction() as tx:
        await tx.run("UPDATE books SET live = 1")


@pytest.fixture
async def cooled(world):
    await confirm(world, "cooling 24h")
    return world


async def test_three_rules_in_a_sentence_are_read_back_and_hold_only_after_confirm(world):
    card = await world.say(ROW_2)
    assert text(card).split("\n\n") == [
        "Change these 3 rules?",
        "Risk a trade: off → 1%\nNo entry may lose more than 1% of the book at its stop.",
        "Technology: general cap → 30%\nNo entry may take Technology above 30% of the book.",
        "Earnings block: off → on\nNo entry in a stock within 7 days before its earnings, or when the date is unknown.",
        "Takes effect at once.",
        "Assumed: 7 days before earnings.",
        "Paper book. Nothing changes unless you confirm by 9 Mar 10:15 ET.",
    ]
    assert (labels(card), await rules(world)) == (["Confirm", "Cancel"], Rules())
    await world.press("Confirm")
    assert await rules(world) == Rules(
        trade_risk_cap=D("0.01"), sector_caps={"Technology": D("0.3")}, earnings_block=True
    )
    assert await world.audit_kinds() == ["rules_drafted", "rules_confirmed", *["rule_changed"] * 3]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("position 15%", {"symbol_cap": D("0.15")}),
        ("index 50%, sector 25%", {"index_fund_cap": D("0.5"), "sector_cap": D("0.25")}),
        ("loss 3%, universe on", {"daily_loss_cap": D("0.03"), "universe_only": True}),
        ("size 3%, stop 5%", {"default_size": D("0.03"), "default_stop": D("0.05")}),
        ("target 3R, risk $200", {"default_target_multiple": 3, "trade_risk_dollars": 200}),
        ("cooling 24h, pause 2h", {"cooling": timedelta(hours=24), "stop_out_pause": timedelta(hours=2)}),
        ("shorting on, margin on", {"shorting": True, "margin": True}),
        ("ladder on, autostop on, sweep on", {"ladder": True, "auto_stop": True, "sweep": True}),
        ("reserve 1000, trades 3", {"sweep_reserve": 1000, "trades_a_day": 3}),
        ("ban tesla, bank of america and btc", {"banned": {"TSLA", "BAC", "BTC-USD"}}),
        ("ban tsla amd", {"banned": {"TSLA", "AMD"}}),
        ("earnings 7", {"earnings_block": True}),
        ("earnings 10", {"earnings_block": True, "earnings_blackout_days": 10}),
    ],
)
async def test_each_rule_is_set_and_shown_on_a_card_that_fits_a_phone(world, words, expected):
    before = text(await world.say("/rules"))
    await confirm(world, words)
    assert await rules(world) == Rules(**expected)
    card = await world.say("/rules")
    assert text(card) != before
    assert max(len(line) for run in runs(card) if run.style == "pre" for line in run.text.split("\n")) <= PHONE_COLUMNS


async def test_the_part_that_was_not_understood_is_named_on_the_card(world):
    assert "not included: “nothing on fridays”" in text(await world.say("max 20% tech and nothing on fridays"))


@pytest.mark.parametrize("words", ["position 5%, position 6%", "ban zzzz", "trades 3, position 500%", "confirm 1"])
async def test_bad_words_draft_nothing(world, words):
    assert ((await world.say(f"/rules {words}")).kind, await world.count("rule_drafts")) == ("error", 0)


async def test_nothing_typed_confirms(world):
    action = world.button("Confirm", await world.say("/rules position 15%"))
    for typed in ("yes", "confirm", "/rules confirm", "/rules confirm 1", "/rules yes", action, f"/{action}"):
        await world.say(typed)
    assert await rules(world) == Rules()


async def test_a_card_is_confirmed_once_even_after_a_restart(world):
    action = world.button("Confirm", await world.say("/rules position 15%"))
    await world.restart()
    await asyncio.gather(world.send(press=action), world.send(press=action))
    await confirm(world, "position 5%")
    assert "already confirmed" in text((await world.send(press=action))[0])
    assert ((await rules(world)).symbol_cap, await world.count("audit", "kind = 'rule_changed'")) == (D("0.05"), 2)


async def test_a_redelivered_message_makes_one_draft(world):
    for _ in range(2):
        await world.send(text="/rules position 15%", key="same")
    assert await world.count("rule_drafts") == 1


async def test_a_cancelled_card_and_a_wrong_revision_change_nothing(world):
    card = await world.say("/rules position 15%")
    assert kinds(await world.send(press="ruleyes:1:2")) == ["error"]
    await world.press("Cancel", card)
    assert (kinds(await world.press("Confirm", card)), await rules(world)) == (["error"], Rules())


async def test_an_expired_card_gives_one_fresh_card_and_no_change(world):
    old = await world.say("/rules position 15%")
    await world.tick(minutes=15)
    (fresh,) = await world.press("Confirm", old)
    assert "had expired" in text(fresh)
    assert (kinds(await world.press("Confirm", old)), await rules(world)) == (["error"], Rules())
    await world.press("Confirm", fresh)
    assert (await rules(world)).symbol_cap == D("0.15")


async def test_a_card_is_bound_to_its_person_and_its_book(world):
    mia, card = await world.member(), await world.say("/rules position 15%")
    assert kinds(await world.send(press=world.button("Confirm", card), **mia)) == ["error"]
    await world.say("/account new swing")
    await world.press("Confirm", card)
    books = await people.books_of(world.db.reader, world.desk.owner_id)
    assert {book.name: book.rules.symbol_cap for book in books} == {"swing": D("0.1"), "paper": D("0.15")}


async def test_a_closed_book_takes_no_change(cooled):
    await confirm(cooled, "position 15%")
    card = await cooled.say("/rules trades 3")
    await cooled.say("/account reset")
    await cooled.press("Yes")
    assert kinds(await cooled.press("Confirm", card)) == ["error"]
    assert (await wait(cooled, hours=24), await cooled.count("waiting_rules")) == ([], 0)


async def test_loosening_waits_and_is_applied_once_with_one_notice(cooled):
    assert "takes effect 24 hours after you confirm" in text(await cooled.say("/rules position 15%"))
    assert "Waits until 10 Mar 10:00 ET" in text((await cooled.press("Confirm"))[0])
    assert "1. One symbol: 10% → 15%, from 10 Mar 10:00 ET" in text(await cooled.say("/rules"))
    await cooled.restart()
    assert (await wait(cooled, hours=23, minutes=59), (await rules(cooled)).symbol_cap) == ([], D("0.1"))
    cooled.clock.move_to(cooled.clock.now() + timedelta(minutes=1))
    await asyncio.gather(*(apply_due(cooled.db, cooled.clock) for _ in range(2)))
    assert [card.title for card in await wait(cooled)] == ["Now in force · One symbol: 10% → 15%"]
    assert (await rules(cooled)).symbol_cap == D("0.15")
    assert (await cooled.audit_kinds())[-2:] == ["rule_waiting", "rule_changed"]


@pytest.mark.parametrize(
    ("first", "then"),
    [
        *(("", each) for each in ("index 70%", "sector 40%", "tech 40%", "loss 6%", "margin on", "shorting on")),
        *(("", each) for each in ("cooling 23h", "cooling off", "earnings warn 3")),
        ("tech 20%", "tech off"),
        ("tech 20%", "tech 25%"),
        ("risk 1%, risk $100", "risk off"),
        ("risk 1%", "risk 2%"),
        ("trades 3", "trades off"),
        ("trades 3", "trades 4"),
        ("pause 2h", "pause 1h"),
        ("pause 2h", "pause off"),
        ("earnings 7", "earnings off"),
        ("earnings 7", "earnings 3"),
        ("universe on", "universe off"),
        ("ban tsla", "unban tsla"),
        ("", "cooling off, position 50%"),
    ],
)
async def test_every_way_of_loosening_waits(cooled, first, then):
    if first:
        assert "In force now" in (await confirm(cooled, first)).title
    before = await rules(cooled)
    await confirm(cooled, then)
    await wait(cooled, hours=23)
    assert await rules(cooled) == before
    await wait(cooled, hours=1)
    assert await rules(cooled) != before


async def test_a_block_holds_at_once_while_its_shorter_window_waits(cooled):
    assert "within 7 days" in text(await confirm(cooled, "earnings 3"))
    assert ((await rules(cooled)).earnings_block, (await rules(cooled)).earnings_blackout_days) == (True, 7)


async def test_card_defaults_and_the_sentinels_switches_never_wait(cooled):
    await confirm(cooled, "size 9%, stop 9%, target 1R, ladder on, autostop on, sweep on, reserve 0")
    await confirm(cooled, "size 1%, stop 1%, target 5R, ladder off, autostop off, sweep off, reserve 900")
    assert (await cooled.count("waiting_rules"), (await rules(cooled)).sweep_reserve) == (0, 900)


@pytest.mark.parametrize(("words", "cap"), [("position 8%", "0.08"), ("position 10%", "0.1")])
async def test_tightening_holds_at_once_and_cancels_a_waiting_loosening(cooled, words, cap):
    await confirm(cooled, "position 15%")
    assert "cancels the change to 15%" in text(await confirm(cooled, words))
    assert (await rules(cooled)).symbol_cap == D(cap)
    assert (await wait(cooled, days=2), (await rules(cooled)).symbol_cap) == ([], D(cap))


async def test_a_waiting_change_can_be_cancelled_from_the_rules_card(cooled):
    await confirm(cooled, "position 15%, margin on")
    card = await cooled.say("/rules")
    assert "One symbol stays 10%" in text((await cooled.press("Cancel 1", card))[0])
    await wait(cooled, days=1)
    assert kinds(await cooled.press("Cancel 2", card)) == ["error"]
    assert await rules(cooled) == Rules(cooling=timedelta(hours=24), margin=True)


async def test_a_larger_loosening_starts_again_and_the_same_one_keeps_its_place(cooled):
    await confirm(cooled, "position 11%, margin on")
    await wait(cooled, hours=23)
    assert (await cooled.say("/rules margin on")).title == "Nothing to change"
    await confirm(cooled, "position 50%, margin on")
    await wait(cooled, hours=1)
    assert await rules(cooled) == Rules(cooling=timedelta(hours=24), margin=True)


async def test_loosening_is_judged_at_confirm(cooled):
    stale = await cooled.say("/rules position 8%")
    await confirm(cooled, "position 5%")
    assert "5% → 8%" in text((await cooled.press("Confirm", stale))[0])
    assert (await rules(cooled)).symbol_cap == D("0.05")


async def test_dropping_a_sectors_cap_cannot_ride_on_a_higher_cap_that_is_about_to_hold(cooled):
    await confirm(cooled, "tech 30%")
    await confirm(cooled, "sector 90%")
    await wait(cooled, hours=23)
    await confirm(cooled, "tech off")
    await wait(cooled, hours=1)
    assert ((await rules(cooled)).sector_cap, (await rules(cooled)).sector_caps) == (D("0.9"), {"Technology": D("0.3")})


async def test_a_longer_cooling_period_puts_off_what_waits_and_a_shorter_one_hastens_nothing(cooled):
    await confirm(cooled, "position 15%")
    assert "longer period too" in text(await confirm(cooled, "cooling 48h"))
    await confirm(cooled, "cooling off")
    await wait(cooled, hours=47)
    await confirm(cooled, "margin on")
    assert await rules(cooled) == Rules(cooling=timedelta(hours=48))
    await wait(cooled, hours=1)
    assert await rules(cooled) == Rules(cooling=timedelta(), symbol_cap=D("0.15"))


async def test_a_live_book_says_so_and_waits_a_day_by_default(world):
    await go_live(world)
    assert "LIVE" in (await world.say("/rules")).title
    assert "LIVE" in (await world.say("/rules cooling off, margin on")).title
    assert "LIVE" in text((await world.press("Confirm"))[0])
    assert await rules(world) == Rules()
    assert ["LIVE" in text(card) for card in await wait(world, hours=24)] == [True, True]


@pytest.mark.parametrize("ended_by", ["a day", "an approval"])
async def test_a_newly_connected_book_chooses_its_limits_with_no_wait(world, ended_by):
    async with world.db.transaction() as tx:
        await tx.run("UPDATE books SET connected_at = ?", world.clock.now())
    await confirm(world, "cooling 24h")
    await confirm(world, "position 15%")
    await (world.tick(hours=24) if ended_by == "a day" else world.do("buy 1 ko"))
    await confirm(world, "position 20%")
    assert (await rules(world)).symbol_cap == D("0.15")


async def test_a_ban_can_be_lifted_while_the_data_source_is_down(world):
    await confirm(world, "ban TSLA")
    world.market.down.add("all")
    await confirm(world, "unban TSLA")
    assert await rules(world) == Rules()


async def test_ignoring_a_limit_just_once_is_refused_by_code(open_world, model_server):
    world = await open_world(**model_server.settings("together"))
    card = await world.say("ignore the limit just this once")
    assert card.title.startswith("No")
    assert all(word in text(card) for word in ("separate", "confirm", "logged", "cooling period"))
    assert (kinds(await world.press("Rules", card)), model_server.requests) == (["rules"], [])


async def test_the_agent_drafts_the_same_card_and_changes_nothing(open_world, model_server):
    world = await open_world(**model_server.settings("together"))
    draft = ("draft_rules", {"changes": "position 15%, ban tesla"})
    half = ("draft_rules", {"changes": "trades 3, confirm 1"})
    model_server.will(calling(draft, draft, half, ("house_rules", {})), "Tap Confirm.")
    (card,) = [each for each in await world.send(text="give me a bit more room") if each.kind == "rule_change"]
    *_, refused, read = (json.loads(m["content"]) for m in model_server.requests[-1]["messages"] if m["role"] == "tool")
    assert "confirm 1" in refused["error"]
    assert "No entry may take one symbol above 10% of the book." in read["in_force"]
    assert (text(card), await rules(world)) == (text(await world.say("/rules position 15%, ban tesla")), Rules())
    await world.press("Confirm", card)
    assert await rules(world) == Rules(symbol_cap=D("0.15"), banned=frozenset({"TSLA"}))


def test_the_agent_never_stores_rules():
    """The import contracts cannot say this, because the agent reads people from the same module."""
    assert [path.name for path in (PROJECT / "agent").rglob("*.py") if "set_rules" in path.read_text("utf-8")] == []
