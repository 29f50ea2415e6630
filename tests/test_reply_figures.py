"""Prices and account figures in the agent's ordinary replies."""

import pytest

from core.market import Figure
from tests.standins.models import calling
from tests.world import MONDAY, D, text

BOOK = [("positions", {}), ("account", {}), ("risk", {})]
MARKET = [(tool, {"symbol": each}) for tool in ("quote", "fundamentals") for each in ("KO", "AMD")]
MARKET.append(("price_history", {"symbol": "KO"}))
TRUE = {
    "book": [
        "Your three positions are worth $12,100.00 in total.",
        "About 88% of your account is in cash.",
        "If every stop is hit you lose $460.00, about 0.46% of your equity.",
        "Your KO target is $108.00, 5.9% above the current price.",
        "KO: 50 shares, stop 96.00, target 108.00.",
        "You hold 20 NVDA, and you are up $100.00 (+2%) on KO.",
        "AAPL has no stop on its $3,000.00, so I would put one at 290.",
        "No position is near the 10% limit.",
    ],
    "market": [
        "Coca-Cola is at $102.00, up $2.00 today (+2%).",
        "It closed at $100.00 yesterday.",
        "Earnings are 45 days away.",
        "KO trades at 24x earnings versus 172x for AMD.",
        "KO is at 102 and AMD at $160.",
        "Entry 102, stop 96, target 108.",
        "An RSI above 99 suggests that a stock is overbought.",
    ],
    "nothing": [
        "A stock at $50 that earns $2 a share has a P/E of 25.",
        "An RSI above 70 suggests overbought conditions.",
        "A 50% loss needs a 100% gain to recover.",
        "Risk 1% of a $10,000 account, which is $100.",
        "If you buy at $100 with a stop at $95, your risk is $5 a share.",
    ],
}
FALSE = {
    "book": [
        "AAPL has a stop at 295.00.",
        "NVDA: 20 shares, stop 190.00, target 260.00.",
        "Your NVDA stop is 216.00.",
        "You hold 200 shares of NVDA.",
        "You own 75 KO.",
        "Your equity is $250,000.",
    ],
    "market": [
        "Coke is at 140 right now.",
        "Coca-Cola sits at 140.50.",
        "Support is at 181.30.",
        "KO typically trades around $950.",
        "You should know that KO closed at $140.",
        "KO is up 14% today.",
        "Coca-Cola is at $160.00.",
        "KO is at $160.00 and AMD at $102.00.",
        "The price target is $310.",
    ],
    "nothing": ["Nvidia is at $125.84.", "It's at $125.84.", "Your cash is $5,000."],
}


@pytest.fixture
async def reply_to(studio, model_server):
    for words in ("buy 50 ko", "buy 20 nvda", "buy 10 aapl no stop"):
        await studio.do(words)
    await studio.trade("KO", 102)
    studio.market.figures = {s: [Figure("P/E", D(pe), "number", MONDAY.date())] for s, pe in (("KO", 24), ("AMD", 172))}

    async def reply(calls, said):
        model_server.will(*([calling(*calls)] if calls else []), said)
        return text((await studio.send(text="tell me all about things"))[0])

    return reply


@pytest.mark.parametrize(("seen", "calls"), [("book", BOOK), ("market", MARKET), ("nothing", [])])
async def test_true_sentences_stay_and_false_ones_go(reply_to, seen, calls):
    shown = await reply_to(calls, "\n".join(TRUE[seen] + FALSE[seen]))
    assert shown.splitlines() == [
        *TRUE[seen],
        "",
        f"I removed {len(FALSE[seen])} sentences with a figure that no source gave.",
    ]


async def test_a_list_keeps_its_shape(reply_to):
    shown = await reply_to(BOOK, "1. Your cash is $5. AAPL has no stop.\n2. You own 75 KO.\n3. That is all.")
    assert shown.startswith("1. AAPL has no stop.\n3. That is all.\n")


@pytest.mark.parametrize("quoted_again", [True, False])
async def test_an_old_price_can_be_told_only_as_past(studio, reply_to, quoted_again):
    await reply_to(MARKET[:1], "KO is at $102.00.")
    studio.market.prices["KO"] = 101
    await studio.tick(minutes=0 if quoted_again else 21)
    shown = await reply_to(MARKET[:1] * quoted_again, "KO is at $102.00 right now. KO was at $102.00 earlier.")
    assert shown.startswith("KO was at $102.00 earlier.\n")
