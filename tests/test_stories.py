"""Going back to one symbol: why it was bought, and what is still open on it."""

import csv
from io import StringIO

import pytest

from bot.plain_words import Situation, understand
from tests.world import labels, text


@pytest.mark.parametrize(
    ("words", "command"),
    [
        ("why did i buy nvda again. send csv", "/story nvda csv"),
        ("why'd i sell apple?", "/story apple"),
        ("remind me why i bought it", "/story $KO"),
        ("send csv", "/export trades"),
        ("that msft thing from tues still on?", "/open msft"),
        ("is my tesla order still open", "/open tesla"),
        ("anything open on nvda?", "/open nvda"),
        ("why did i buy so much", None),
        ("why did i buy nvda and not amd", None),
        ("is the rally still on?", None),
        ("is the msft merger still on?", None),
    ],
)
def test_plain_words(words, command):
    meaning = understand(words, Situation(focus="KO"))
    assert (meaning and meaning.command) == command


async def test_a_story_has_the_words_the_verdict_of_the_time_each_card_and_fill_and_a_file(studio):
    await studio.study("/debate ko")
    await studio.tick(minutes=1)
    await studio.do("buy 10 ko stop 90 because =pricing power")
    await studio.do("buy 1 nvda")
    await studio.tick(minutes=1)
    await studio.do("/stoploss ko 95")
    await studio.tick(minutes=1)
    studio.market.prices["KO"] = 96
    await studio.study("/debate ko fresh")
    await studio.trade("KO", 94)

    card = await studio.say("why did i buy ko again. send csv")
    assert card.title == "Bought 10 KO at 100.00, on 9 Mar 2026"
    assert text(card).split("\n\n")[1] == "=pricing power\nThe verdict then: Buy, by the debate of 9 Mar 10:00 ET"
    rows = list(csv.DictReader(StringIO(card.file.content.decode("utf-8-sig"))))
    assert [(each["event"], each["price"], each["stop"]) for each in rows] == [
        ("verdict", "", ""),
        ("card", "100.5", "90"),
        ("fill", "100", ""),
        ("card", "", "95"),
        ("verdict", "", ""),
        ("fill", "93.953", ""),
    ]
    assert (rows[0]["time"], rows[1]["reason"]) == ("2026-03-09 14:00:00", "'=pricing power")
    assert "NVDA" not in text(card)


async def test_a_story_is_ones_own_and_says_when_nothing_was_bought(world):
    await world.do("buy 10 ko")
    (theirs,) = await world.send(text="/story ko", **await world.member())
    assert (theirs.title, theirs.file, labels(theirs)) == ("You have not traded KO in this book", None, ["Quote"])


async def test_what_is_open_on_a_symbol_and_what_became_of_the_last_card(world):
    await world.do("buy 5 ko at 90")
    await world.say("/alert ko above 120")
    await world.say("buy 2 ko")
    await world.say("/alert msft above 500")
    await world.press("Reject", await world.say("buy 1 nvda"))
    card = await world.say("/open ko")
    assert card.title == "Still on for KO"
    assert all(
        each in text(card) for each in ("Entry 90.00: working", "Price above 120.00", "Awaits your tap: Buy 2 KO")
    ), text(card)
    assert ("500" in text(card), labels(card)[:2]) == (False, ["Cancel 5 KO buy 90.00", "Show card: Buy 2 KO"])
    closed = await world.say("/open nvda")
    assert (closed.title, "Rejected: Buy 1 NVDA" in text(closed)) == ("Nothing is open on NVDA", True)


async def test_a_trade_said_to_be_made_elsewhere_is_confirmed_only_if_the_broker_shows_it(alpaca):
    await alpaca.do("buy 1 nvda")
    assert (await alpaca.say("bought 20 ko in the alpaca app")).title == "I see no trade from outside the desk"
    alpaca.venue.outside(symbol="KO", side="buy", qty="20")
    await alpaca.settle()
    answer = await alpaca.say("bought 20 ko in the alpaca app")
    assert answer.title == "Already noticed: bought 20 KO at 100.00"
    assert labels(answer) == ["Fix KO", "KO thesis", "Positions"]


async def test_newer_positions_that_lack_nothing_do_not_hide_the_offer_of_a_stop(alpaca):
    for symbol in ("KO", "NVDA", "AAPL"):
        alpaca.venue.outside(symbol=symbol, side="buy", qty="2")
        await alpaca.settle()
    for symbol in ("NVDA", "AAPL"):
        await alpaca.do(f"/stoploss {symbol} 5%")
        await alpaca.press("Confirm", await alpaca.say(f"/thesis {symbol} growth. kill: below 50"))
    assert "Fix KO" in labels(await alpaca.say("/sentinel"))
