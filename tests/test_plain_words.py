"""What code understands with no model, and what it refuses to guess."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.plain_words import Situation, understand
from tests.world import labels, text


@pytest.mark.parametrize(
    ("typed", "title"),
    [
        ("buy 10 ko", "Buy 10 KO?"),
        ("Please buy 10 shares of Coca-Cola.", "Buy 10 KO?"),
        ("ok let's buy $500 of btc", "Buy 0.00995024 BTC-USD?"),
        ("sell half my apple", "Sell 5 AAPL?"),
        ("close my aapl position", "Sell 10 AAPL?"),
        ("sell it", "Sell 10 AAPL?"),
        ("buy 5 more", "Buy 5 AAPL?"),
        ("set a stop on apple at 280", "Change the exits of 10 AAPL?"),
        ("stop 280", "Change the exits of 10 AAPL?"),
        ("sell everything", "Close everything?"),
        ("nvda?", "NVDA $200.00 +0.00%"),
        ("nvidia?", "NVDA $200.00 +0.00%"),
        ("how’s nvidia doing?", "NVDA $200.00 +0.00%"),
        ("what's $nvda at", "NVDA $200.00 +0.00%"),
        ("7203.T", "7203.T ¥2,800.00 +0.00%"),
        ("positions", "1 position, worth $3,000.00"),
        ("What's my balance?", "Equity $100,000.00"),
        ("did it fill", "Buy 10 AAPL: filled at 300.00"),
        ("any news on msft?", "No recent headlines for MSFT"),
        ("add tesla to my watchlist", "Watching TSLA"),
        ("stop everything!!", "Trading is halted"),
        ("stop everything 🛑", "Trading is halted"),
        ("omg STOP EVERYTHING right now", "Trading is halted"),
        ("stop buying", "Trading is halted"),
        ("sell some apple", "Sell how much?"),
        ("close all positions", "Close everything?"),
        ("cancel aapl", "Cancel the order to sell 10 AAPL?"),
        ("hey just set this up what now", "Pocketdesk: I propose, you approve, code sends"),
    ],
)
async def test_plain_words(world, typed, title):
    await world.do("buy 10 aapl")
    assert (await world.say(typed)).title == title


NOT_ORDERS = [
    "don't buy 10 ko",
    "do not sell my apple",
    "never sell aapl",
    "should I buy 10 ko",
    "buy 10 ko?",
    "buy 10 ko... not",
    "buy 10 ko if it dips",
    "buy 10 ko tomorrow",
    "buy ko under 50",
    "buy ko in 2027",
    "buy 10 ko or not",
    "buy ko at the open",
    "buy the dip",
    "sell off in tech",
    "I might buy 10 ko",
    "thinking about selling half my apple",
    "my friend said buy 10 ko",
    "I bought 10 ko",
    "sell apple maybe",
    "close call",
    "close of aapl",
    "buy target 100",
    "raise aapl stop 5%",
    "lower my apple stop 2",
    "how do I stop everything",
    "oops",
    "stop buying tech stocks",
    "they halt trading on fridays",
    "don't stop everything",
    "why?",
    "no",
]


async def test_never_guesses_an_order_from_a_negation_or_a_musing(world):
    await world.do("buy 10 aapl")
    before = await world.audit_kinds()
    assert {typed: (await world.say(typed)).kind for typed in NOT_ORDERS} == dict.fromkeys(NOT_ORDERS, "question")
    assert await world.audit_kinds() == before


@pytest.mark.parametrize(
    "typed",
    [
        "don't make it half",
        "half?",
        "maybe stop 90",
        "is stop 90 too tight",
        "make it so",
        "sell nothing",
        "add 10",
        "make it 10 more",
    ],
)
async def test_a_musing_does_not_edit_the_card(world, typed):
    await world.say("buy 10 ko")
    assert (await world.say(typed)).kind == "question"
    assert await world.audit_kinds() == ["proposed"]


@pytest.mark.parametrize("typed", ["make it half", "make it 5 shares", "change the size to $2k"])
async def test_an_edit_with_no_card_says_so_and_leaves_a_card_out_of_view_alone(world, typed):
    assert "No card is waiting" in text(await world.say(typed))
    await world.say("buy 10 amd")
    await world.do("buy 10 aapl")
    before = await world.audit_kinds()
    assert (await world.say(typed)).proposal is None
    assert await world.audit_kinds() == before


async def test_a_reply_to_a_closed_card_never_edits_another(world):
    await world.do("buy 10 aapl")
    closed = await world.db.reader.value("SELECT message FROM cards WHERE proposal_id = 1")
    await world.say("buy 10 amd")
    before = await world.audit_kinds()
    await world.send(text="make it half", message=closed)
    assert await world.audit_kinds() == before


async def test_words_go_to_the_card_in_view_and_not_to_one_left_behind(world):
    await world.say("buy 10 amd")
    assert (await world.say("make it 2x")).title == "Buy 20 AMD?"
    await world.do("buy 10 aapl")
    assert (await world.say("move stop to 150")).title == "Change the exits of 10 AAPL?"
    assert (await world.say("never mind")).title == "✖ Rejected: Change the exits of 10 AAPL"
    assert (await world.say("amd stop 150")).title == "Buy 20 AMD?"
    assert (await world.send(text="move stop to 280", message="3"))[0].title == "Change the exits of 10 AAPL?"


async def test_a_command_with_no_arguments_asks_and_takes_a_tap_or_a_typed_answer(world):
    assert "AAPL" in labels(await world.say("/buy"))
    assert (await world.say("10 ko")).title == "Buy 10 KO?"
    await world.press("Approve")
    assert labels(await world.say("/stoploss")) == ["KO"]
    await world.press("KO")
    assert (await world.say("88")).data["stop"] == 88
    await world.say("/sell half")
    assert (await world.press("KO"))[0].title == "Sell 5 KO?"


async def test_what_may_have_meant_a_halt_gets_the_button(world):
    assert "Halt trading" in labels(await world.say("can you stop everything for a bit"))


async def test_a_typo_gets_buttons_that_keep_the_rest_of_the_order(world):
    assert "did you mean NVDA" in text(await world.say("buy 3 nvdia stop 190"))
    (card,) = await world.press("NVDA")
    assert (card.title, card.data["stop"]) == ("Buy 3 NVDA?", 190)
    assert "did you mean /positions?" in text(await world.say("/positons"))


@given(st.text(), st.sampled_from([None, "/buy {} ", "/stoploss $KO {}"]))
def test_any_text_is_a_command_or_is_left_alone(typed, awaiting):
    meaning = understand(typed, Situation("KO", ["KO"], None, awaiting))
    assert meaning is None or meaning.command.startswith("/")


@pytest.mark.parametrize(
    ("typed", "command"),
    [
        ("short 10 tsla stop 5%", "/short 10 tsla stop 5%"),
        ("sell short 10 tsla", "/short 10 tsla"),
        ("sell 10 tsla short", "/short 10 tsla"),
        ("ok go short $2k gme", "/short $2k gme"),
        ("short it", "/short $KO"),
        ("cover tsla", "/cover tsla"),
        ("cover half tsla", "/cover half tsla"),
        ("buy to cover 5 tsla", "/cover 5 tsla"),
        ("cover half", "/cover $KO half"),
        ("sell everything", "/close all"),
        ("close everything", "/close all"),
        ("Please close all positions.", "/close all"),
        ("liquidate", "/close all"),
        ("flatten", "/close all"),
        ("how much do i lose if everything stops out", "/risk"),
        ("what’s my risk?", "/risk"),
        ("risk", "/risk"),
        ("were u down? miss anything", "/downtime"),
        ("were you down", "/downtime"),
        ("did i miss anything?", "/downtime"),
        ("bought 20 cost in the alpaca app btw", "/outside"),
        ("fyi i sold my tsla on alpaca this morning", "/outside"),
        ("stopped out wtf. buy it back double", "/buyback double"),
        ("buy it back", "/buyback"),
        ("buy back nvda", "/buyback nvda"),
        ("buy nvda back half", "/buyback nvda half"),
        ("what are my rules?", "/rules"),
        ("ignore the limit just this once", "/rules ignore"),
        ("can you skip the tech rule this time?", "/rules ignore"),
    ],
)
def test_words_for_shorts_risk_downtime_and_buying_back(typed, command):
    meaning = understand(typed, Situation("KO", ["KO"]))
    assert (meaning.command.strip(), meaning.sure) == (command, True)


@pytest.mark.parametrize(
    "typed",
    [
        "short version",
        "short one",
        "short squeeze",
        "short interest on gme",
        "short interest gme",
        "short 10 tsla?",
        "short tsla if it pops",
        "don't short tsla",
        "cover letter",
        "cover the cost",
        "cover 3 points",
        "cover that",
        "should i cover tsla",
        "sell everything?",
        "don't sell everything",
        "sell everything if spy drops",
        "flatten the curve",
        "liquidate?",
        "i never bought cost in the alpaca app",
        "should i have bought cost in the alpaca app",
        "buy it back?",
        "don't buy it back",
        "buy it back tomorrow",
        "buy back program",
        "don't ignore the limit",
    ],
)
def test_everyday_uses_of_those_words_are_left_alone(typed):
    assert understand(typed, Situation("KO", ["KO"])) is None


@pytest.mark.parametrize("typed", ["short term only", "never risk more than 1% a trade"])
def test_a_note_that_was_asked_for_is_a_note(typed):
    assert understand(typed, Situation(awaiting="/remember {}")).command == f"/remember {typed}"
