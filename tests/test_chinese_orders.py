"""Orders and questions in plain Chinese come to the same as in English."""

import pytest

from bot.plain_words import Situation, understand
from core.chinese_words import english_terms
from tests.world import D, kinds


@pytest.mark.parametrize(
    ("numeral", "figure"),
    [
        *(("十", 10), ("十五", 15), ("二十五", 25), ("两百", 200), ("一百五", 150), ("一百零五", 105)),
        *(("一百一十", 110), ("两千五百", 2500), ("1万5", 15000), ("1.5万", 15000), ("十二万三千", 123000)),
        *(("九十八点五", 98.5), ("零点五", 0.5)),
    ],
)
def test_numerals(numeral, figure):
    assert english_terms(f"{numeral}股") == f"{figure} units"


@pytest.mark.parametrize(
    ("chinese", "english"),
    [
        ("买入10股KO", "buy 10 ko"),
        ("买入１０股ＫＯ，止损９５．５，止盈１１０。", "buy 10 ko stop 95.5 target 110"),
        ("请帮我买十股可口可乐吧！", "buy 10 ko"),
        ("KO买10股，不设止损", "buy 10 ko no stop"),
        ("买两千美元的AMD 止损设在150", "buy $2k amd stop 150"),
        ("买入英伟达，风险200美元，止损百分之四", "buy nvda risk 200 stop 4%"),
        ("以98美元买入50股KO", "buy 50 ko at 98"),
        ("/buy 10股 KO 止损９０", "buy 10 ko stop 90"),
        ("把苹果卖掉一半", "sell half aapl"),
        ("卖出25%的AAPL，限价310", "sell 25% aapl at 310"),
        ("平仓苹果", "close aapl"),
        ("把苹果的止损移到280", "move aapl stop to 280"),
        ("做空ETH永续，保证金5%，5倍杠杆，止损4%", "/short eth-perp margin 5% 5x stop 4%"),
        ("买入0.1个比特币", "buy 0.1 btc"),
        ("英伟达看涨价差，一个月，最多500美元", "/spread nvda 1 month max 500"),
        ("买2张KO看跌期权，行权价95，4月17日到期", "/buy 2 ko puts strike 95 apr 17"),
        ("买10股KO，95止损，110止盈", "buy 10 ko stop 95 target 110"),
        ("买10股KO 95止损110止盈", "buy 10 ko stop 95 target 110"),
        ("买10股KO止损95止盈110", "buy 10 ko stop 95 target 110"),
        ("买KO，跌破95就止损，2000美元", "buy $2k ko stop 95"),
        ("止损95买入10股KO", "buy 10 ko stop 95"),
        ("KO 98买入10股", "buy 10 ko at 98"),
        ("98.5美元买10股KO", "buy 10 ko at 98.5"),
        ("苹果310卖出一半", "sell half aapl at 310"),
        ("用两千美元买KO", "buy $2k ko"),
        ("买KO，最多亏100美元", "buy ko risk 100"),
        ("苹果减仓一半", "sell half aapl"),
        ("取消苹果的止损", "/stoploss aapl none"),
        ("做多ETH永续，保证金500，2倍杠杆", "/buy eth-perp margin 500 2x"),
        ("买KO，限价98，5股", "buy 5 ko at 98"),
        ("买KO，限价90，100股", "buy 100 ko at 90"),
        ("买KO，限价90.5，100股", "buy 100 ko at 90.5"),
        ("买10股KO，止损95，110止盈", "buy 10 ko stop 95 target 110"),
        ("买KO，风险200，5%止损", "buy ko risk 200 stop 5%"),
        ("买1，000美元KO", "buy $1000 ko"),
        ("买0.1个比特币，止损48,500止盈55,500", "buy 0.1 btc stop 48500 target 55500"),
        ("全部平仓", "close everything"),
    ],
)
async def test_an_order_gives_the_card_that_its_english_does(world, chinese, english):
    await world.do("buy 20 aapl")
    card = await world.say(chinese)
    assert (card.kind, card.data) == ("proposal", (await world.say(english)).data)


@pytest.mark.parametrize(
    "said",
    [
        *(
            "不要买10股KO",
            "别卖KO",
            "我买了10股KO",
            "要不要买10股KO",
            "买10股KO吗",
            "买入10股KO？",
            "如果跌了就买10股KO",
        ),
        *(
            "我在想买10股KO",
            "明天买10股KO",
            "买两三股KO",
            "买1手KO",
            "买10股KO卖5股AAPL",
            "他们可能会暂停交易",
            "暂停交易？",
        ),
        *("买入100元KO", "别清仓", "暂停"),
        *("KO 110卖出", "KO 110美元卖出", "98买入KO", "KO减仓", "ETH永续加仓一倍", "3天后卖出KO", "取消KO止损？"),
    ],
)
def test_a_negation_a_musing_or_an_unknown_word_is_never_acted_on(said):
    assert understand(said, Situation(focus="KO", familiar=["KO"])) is None


@pytest.mark.parametrize(
    ("said", "command"),
    [
        ("停止一切！！", "/halt"),
        ("马上暂停交易", "/halt"),
        ("看看我的持仓", "/positions"),
        ("成交了吗？", "/last"),
        ("英伟达？", "/quote NVDA"),
        ("苹果现在多少钱", "/quote AAPL"),
        ("TSLA的K线图", "/chart TSLA"),
        ("特斯拉的新闻", "/news TSLA"),
        ("把KO加入自选", "/watch KO"),
    ],
)
def test_questions_and_switches(said, command):
    meaning = understand(said, Situation())
    assert (meaning.command, meaning.sure) == (command, True)


@pytest.mark.parametrize(
    ("chinese", "english"),
    [("KO跌破七十提醒我", "tell me if KO drops below 70"), ("提醒我苹果涨到300", "tell me if AAPL rises above 300")],
)
def test_alerts(chinese, english):
    assert understand(chinese, Situation()).command == understand(english, Situation()).command


async def test_a_conversation(world):
    assert (await world.say("买1万KO")).kind == "question"
    card = await world.say("买入10股KO，因为品牌很强")
    assert card.proposal.request.reason == "品牌很强"
    assert (await world.say("改成一半")).data["quantity"] == 5
    assert (await world.say("15股")).data["quantity"] == 15
    assert (await world.say("止损改到92.5")).data["stop"] == D("92.5")
    await world.say("确认")
    assert await world.tickets_at_broker() == 0
    await world.say("算了")
    assert await world.count("proposals", "status = 'pending'") == 0
    await world.say("特斯拉跌破200提醒我")
    assert "alert" in kinds(await world.trade("TSLA", 199))
