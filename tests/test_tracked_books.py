"""A file's preview and Confirm, and the book that it makes."""

import asyncio
import json

import pytest

from bot.attachments import Attachment
from core.errors import BadInput
from core.instruments import AssetKind, Instrument
from core.market import CorporateAction
from core.requests import Action, Terms, TradeRequest
from storage import people
from tests.apps import DiscordUser, on_discord, on_telegram, person_on
from tests.standins.models import calling
from tests.standins.telegram import GROUP, OWNER, words
from tests.world import D, at, kinds, labels, text
from trading.proposals import Asker

FILE = "Symbol,Quantity,Total cost\nKO,10,600\nNVDA,5,\nSPAXX**,,\n"


async def send(world, content=FILE, **fields):
    async def download():
        return content.encode()

    (card,) = await world.send(attachment=Attachment("mine.csv", "document", len(content), download), **fields)
    return card


async def bring(world, content=FILE, **fields):
    await world.press("Confirm", await send(world, content, **fields))
    await world.tick()
    return world


async def held(world):
    positions = (await world.say("/positions")).data["positions"]
    return {each["symbol"]: (each["quantity"], each["average_cost"]) for each in positions}


@pytest.fixture
async def tracked(world):
    return await bring(world)


@pytest.fixture(params=["telegram", "discord", "terminal"])
async def me(request, open_world, bot_api, capsys, tmp_path):
    world = await open_world(screen=False)
    async with person_on(request.param, world, bot_api, capsys, tmp_path) as person:
        yield person


async def test_from_a_file_to_a_tracked_book_on_each_platform(me):
    await me.send_file("mine.csv", (FILE + "**x** <b>@everyone</b>,1,1\n").encode())
    preview = await me.sees("Import 2 holdings?")
    assert "10 KO at $60.00 each" in preview.text
    assert "Row 5: “**X** <B>@EVERYONE</B>” is not a symbol" in preview.text
    await me.press(preview, "Confirm")
    await me.sees_in_place("Tracking 2 holdings in “portfolio”")
    await me.say("/positions")
    await me.sees("2 positions, worth $2,000.00")


async def test_in_a_shared_chat_the_preview_goes_to_the_private_one(open_world, bot_api):
    async with on_telegram(await open_world(screen=False), bot_api):
        bot_api.upload(FILE.encode(), chat=GROUP, caption="/import ira")
        preview = await bot_api.sees("“ira”")
        await bot_api.sees("private")
    assert preview["chat"]["id"] == OWNER
    assert not any("KO" in words(each) for each in bot_api.messages if each["chat"]["id"] == GROUP)


async def test_discords_slash_command_takes_the_file(open_world):
    world = await open_world(screen=False)
    async with on_discord(world) as env:
        await env.me.slash("import", file=("mine.csv", FILE.encode()))
        assert (await DiscordUser(env, world).sees("Import 2 holdings?")).buttons == ["Confirm", "Cancel"]


async def test_nothing_is_kept_before_confirm_which_outlives_a_restart_and_works_once(world):
    preview = await send(world)
    assert (preview.kind, preview.data["skipped"][0]["row"], await world.count("holdings")) == ("import", 4, 0)
    assert preview.data["positions"][1] == {"symbol": "NVDA", "quantity": 5, "average_cost": None, "stop": None}
    await world.restart()
    await asyncio.gather(world.press("Confirm", preview), world.press("Confirm", preview))
    assert (await world.audit_kinds(), await world.count("uploads")) == (["imported"], 0)
    await world.restart()
    assert await held(world) == {"KO": (10, 60), "NVDA": (5, None)}


async def test_a_cancelled_an_old_or_anothers_preview_does_nothing(world):
    cancelled, old = await send(world), await send(world)
    await world.press("Cancel", cancelled)
    assert "closed" in text((await world.send(text="/import confirm 2 1", **await world.member()))[0])
    await world.tick(hours=25)
    for card in (cancelled, old):
        assert "closed" in text((await world.press("Confirm", card))[0])
    assert await world.count("uploads") == await world.count("holdings") == 0


async def test_a_doubt_is_asked_with_buttons(world):
    question = await send(world, "symbol,quantity,cost\nKO,10,600")
    assert (question.kind, "$600.00 or $60.00 a share" in text(question)) == ("question", True)
    (wrong,) = await world.press("“cost” is for each share", question)
    (right,) = await world.press("“cost” is the total", wrong)
    assert "closed" in text((await world.press("Confirm", wrong))[0])
    await world.press("Confirm", right)
    assert await held(world) == {"KO": (10, 60)}


async def test_the_same_file_again_changes_nothing(tracked):
    await tracked.say("/import remove 4 KO")
    again = await send(tracked, FILE.replace(",", ";").lower())
    assert ("nothing changes" in again.title, labels(again)) == (True, [])
    assert (await held(tracked), await tracked.count("uploads")) == ({"KO": (6, 60), "NVDA": (5, None)}, 0)


async def test_adding_with_no_cost_never_undoes_a_known_one(tracked):
    assert "Name it" in text(await tracked.say("/import add 5 KO"))
    await tracked.say("/import add 5 NVDA")
    assert await held(tracked) == {"KO": (10, 60), "NVDA": (10, None)}


async def test_a_newer_file_replaces_all_but_what_was_added_by_hand(tracked):
    await tracked.say("/import add 2 amd for 300")
    preview = await send(tracked, "Symbol,Quantity,Avg cost\nKO,20,70")
    assert all(each in text(preview) for each in ("quantities: KO", "lacks them: NVDA", "by hand: AMD"))
    await tracked.press("Confirm", preview)
    assert await held(tracked) == {"KO": (20, 70), "AMD": (2, 150)}


async def test_a_confirm_never_replaces_holdings_that_its_preview_did_not_show(world):
    first, second = await send(world), await send(world, "Symbol,Quantity\nAMD,1")
    await world.press("Confirm", first)
    (fresh,) = await world.press("Confirm", second)
    assert "lacks them: KO, NVDA" in text(fresh)
    await world.press("Confirm", (await world.press("As a new book", fresh))[0])
    assert await held(world) == {"AMD": (1, None)}
    await world.say("/account portfolio")
    assert set(await held(world)) == {"KO", "NVDA"}


async def test_a_long_list_of_rows_left_out_comes_as_a_file_in_which_no_text_can_run(world):
    card = await send(world, FILE + "".join(f"x;=cmd({n}),1,1\n" for n in range(20)))
    assert len(card.data["skipped"]) == len(card.file.content.splitlines()) - 1 == 21
    assert b";=" not in card.file.content


@pytest.mark.parametrize(
    "asked",
    [
        "buy 10 ko",
        "/sell KO",
        "/close all",
        "/stoploss KO 90",
        "/spread KO",
        "/autopilot now",
        "/alert KO 90 then sell",
    ],
)
async def test_no_order_can_be_asked_for_and_the_refusal_says_what_to_do(tracked, asked):
    refusal = await tracked.say(asked)
    assert ("is a tracked book" in text(refusal), labels(refusal)) == (True, ["Switch book"])
    assert await tracked.count("proposals") == await tracked.count("tripwires") == 0


async def test_nothing_below_the_commands_can_trade_in_it_either(open_world, model_server):
    world = await bring(await open_world(**model_server.settings("together")))
    book = (await people.books_of(world.db.reader, world.desk.owner_id))[0]
    request = TradeRequest(Action.SELL, world.market.instruments["KO"], Terms(), "", None)
    with pytest.raises(BadInput, match="is a tracked book"):
        await world.desk.proposals.propose(Asker(book.person_id, book.id, None), request, "a job")
    assert book.id not in world.desk.books.executors
    assert not hasattr(world.desk.snapshots._accounts[book.id], "submit")
    model_server.will(calling(("account", {})), "It is tracked.")
    await world.send(text="what kind of account is this?")
    assert "no order or stop can be made" in json.dumps(model_server.requests[-1], default=str)


async def test_its_cards_neither_nag_about_stops_nor_offer_trades(tracked):
    assert await tracked.pass_time("KO", 80) + await tracked.tick(minutes=16) == []
    await tracked.say("/alert KO below 75")
    cards = await tracked.trade("KO", 70)
    assert kinds(cards) == ["alert"]
    for asked in ("/positions", "/balance", "/risk", "/brief", "/quote KO", "/start", "/chart book", "/performance"):
        cards.append(await tracked.say(asked))
    for card in cards:
        assert card.kind != "error"
        assert "no stop" not in text(card).lower()
        assert "$0.00 in cash" not in text(card)
        assert not [each for each in labels(card) if each.startswith(("Buy", "Sell", "Trim", "Fix"))]
    assert (cards[2].data["cash"], cards[2].data["equity"]) == (None, 1700)
    assert (cards[3].title, "NVDA: $1,000.00 (58.8%)" in text(cards[3])) == ("If every price falls 10%: -$170.00", True)


async def test_a_thesis_is_tied_to_a_holding_and_an_unknown_cost_is_never_shown_as_one(tracked):
    draft = await tracked.say("/thesis NVDA long: chips. kill: below 150")
    await tracked.press("Confirm", draft)
    (alert,) = await tracked.trade("NVDA", 140)
    for card in (draft, alert):
        assert ("5 NVDA" in text(card), "at 200.00" in text(card)) == (True, False)


async def test_research_knows_the_holding(studio):
    await bring(studio)
    verdict = await studio.study("/debate KO")
    assert (verdict.kind, "Trade this" in labels(verdict)) == ("verdict", False)
    assert "Your average cost" in text(await studio.say("/reports 1 facts"))


async def test_a_verdict_on_a_holding_with_no_cost_says_that_its_gain_is_unknown(studio):
    await bring(studio)
    verdict = await studio.study("/debate NVDA")
    assert (verdict.kind, "P&L unknown" in text(verdict)) == ("verdict", True)


async def test_holdings_added_later_are_no_profit(tracked):
    await tracked.say("/import add 10 msft at 1")
    await tracked.trade("KO", 110)
    await tracked.tick(to="2026-03-09T16:30")
    await tracked.tick(to="2026-03-10T10:00")
    book = (await people.books_of(tracked.db.reader, tracked.desk.owner_id))[0]
    record = await tracked.desk.performance.of(book.id)
    assert (record.whole.gain, record.paid_in) == (100, 4000)


async def test_a_later_split_is_applied_once(tracked):
    tracked.market.corporate["KO"] = [CorporateAction("split", at("2026-03-10T09:30"), D(2))]
    tracked.market.prices["KO"] = tracked.market.previous_closes["KO"] = 50
    told = await tracked.tick(to="2026-03-10T09:31") + await tracked.tick(hours=2)
    assert [each.title.startswith("KO split") for each in told] == [True]
    assert (await held(tracked))["KO"] == (20, 30)


async def test_a_holding_with_no_price_is_never_worth_zero_and_is_counted_once_it_has_one(world):
    await bring(world, "Symbol,Quantity,Last price\nKO,1,\nZZZAX,10,\nQQQQ,2,7")
    card = await world.say("/positions")
    assert ("$114.00" in card.title, "until I have a price: 10 ZZZAX" in text(card)) == (True, True)
    world.market.instruments["ZZZAX"] = Instrument("ZZZAX", "A mutual fund", AssetKind.REFERENCE)
    world.market.prices["ZZZAX"] = 20
    await world.tick(hours=2)
    await world.trade("ZZZAX", 21)
    await world.say("/import remove qqqq")
    assert (await world.say("/balance")).data["equity"] == 310


async def test_holdings_are_added_and_removed_by_hand(world):
    for asked in ("add 10 KO at 50", "add coca cola 10 @ $70", "add 0.5 btc", "添加 3股AMD 成本100", "remove 5 ko"):
        assert (await world.say(f"/import {asked}")).kind == "notice"
    wanted = {"KO": (15, 60), "BTC-USD": (D("0.5"), None), "AMD": (3, 100)}
    assert await held(world) == wanted
    for asked in (
        "add KO",
        "add 0 KO",
        "add 1 KO at 0",
        "add -1 KO",
        "add 1 7203.T",
        "remove 16 KO",
        "remove msft",
        "remove 0 ko",
    ):
        assert (await world.say(f"/import {asked}")).kind == "error", asked
    assert await held(world) == wanted


async def test_it_is_exported_closed_and_erased(tracked):
    await send(tracked, "Symbol,Quantity\nAMD,1")
    exported = json.loads((await tracked.say("/export")).file.content)
    assert ([each["symbol"] for each in exported["holdings"]], len(exported["uploads"])) == (["KO", "NVDA"], 1)
    await tracked.press("Yes, close", await tracked.say("/account close portfolio"))
    assert [each["name"] for each in (await tracked.say("/account")).data["books"]] == ["paper"]
    await bring(tracked)
    await tracked.say("/erase confirm")
    assert [await tracked.count(each) for each in ("holdings", "imported", "uploads", "stakes")] == [0] * 4
    assert await tracked.tick(hours=2) == []


async def test_a_refusal_says_once_that_nothing_was_sent(tracked):
    assert text(await tracked.say("buy 1 ko")).lower().count("nothing was sent") == 1
