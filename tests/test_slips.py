"""Words and figures that could be taken the wrong way, and cards that could be a dead end."""

import pytest

from core.money import signed_percent
from tests.test_watching import set_closes
from tests.world import D, labels, text


@pytest.mark.parametrize("pending", ["sell half ko", "/cancel ko"])
@pytest.mark.parametrize("words", ["KO止损95", "ko stop 95", "move my ko stop to 95", "stop 95"])
async def test_a_stop_beside_a_card_that_can_have_none_moves_the_positions_stop(world, pending, words):
    await world.do("buy 10 ko stop 90")
    await world.say(pending)
    card = await world.say(words)
    assert (card.data.get("action"), card.data.get("stop")) == ("protect", 95), text(card)
    assert world.screen.edits[-1].title == "✅ Approved: Buy 10 KO"


@pytest.mark.parametrize("words", ["买入10股NVDA，止损2美元", "buy 10 nvda stop $2", "/stoploss nvda 2"])
async def test_a_stop_that_reads_like_a_distance_is_asked_about(world, words):
    await world.do("buy 2 nvda")
    question = await world.say(words)
    assert "A stop at 2.00 is 99% below 200.00" in text(question)
    assert labels(question) == ["2.00 below, at 198.00", "2% below", "Stop at 2.00"]
    assert await world.count("proposals") == 1
    assert [(await world.press(each, question))[0].data["stop"] for each in labels(question)] == [198, 196, 2]


async def test_a_shorts_distance_is_above_its_limit_and_an_options_stop_is_left_alone(world):
    await world.rule("shorting on")
    question = await world.say("short 10 nvda at 210 stop 3")
    assert labels(question) == ["3.00 above, at 213.00", "3% above"]
    assert (await world.press("3.00"))[0].data["stop"] == 213
    assert (await world.say("/buy AAPL call 30d stop 1")).data["stop"] == 1


async def test_an_entry_that_is_blocked_for_want_of_a_stop_offers_one(world):
    await world.rule("risk 1%")
    assert labels(await world.say("buy 10 ko no stop")) == ["With a 4% stop"]
    (card,) = await world.press("With a")
    assert (card.kind, card.data["quantity"], card.data["stop"]) == ("proposal", 10, 96)


@pytest.mark.parametrize(
    ("fraction", "shown"), [("-0.00001", "-0.00%"), ("0.00001", "+0.00%"), ("-0", "+0.00%"), ("-1e-27", "+0.00%")]
)
def test_a_tiny_loss_keeps_its_sign(fraction, shown):
    assert signed_percent(D(fraction)) == shown


async def test_a_level_in_words_that_the_price_has_passed_is_named_and_the_usual_stop_is_offered(world):
    set_closes(world, "KO", [105] * 5)
    refusal = await world.say("buy ko risk 200 stop under last wks low")
    assert "Your stop works out at 104.99. A stop must be below the price of 100.00" in text(refusal)
    (card,) = await world.press("With a 4% stop", refusal)
    assert (card.data["quantity"], card.data["stop"]) == (44, 96)
