"""Research, the agent and the autopilot in Chinese. The claims here are model-written and model-labelled."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.grounding import NO_ORDERS, Ledger, without_false_orders
from core.checking import sentences
from core.checking.chinese import glossed
from core.checking.claims import Evidence
from core.fact_wording import fact_line, gap_text, origin_text
from core.facts import Fact, Section
from core.language import Language, speaking
from core.wording import shortened
from market.figures import INFO_FIELDS
from tests.piloting import buy, fly, grant, wait
from tests.shared import needs_recordings
from tests.sheets import recorded_desk, sheet_of
from tests.standins.models import calling
from tests.standins.seats import prompt_of
from tests.test_checking import FACTS
from tests.test_reply_figures import BOOK, MARKET, reply_to  # noqa: F401
from tests.test_research import claiming
from tests.world import MONDAY, labels, text

TRUE_CLAIMS = """
股价为100美元，今日下跌1.24%。
KO现价$100.00，当日跌幅1.2%。
市值达4.21万亿美元，营收同比增长62.1%。
市值约 4.2 万亿美元，毛利率接近 75%。
市值为42100亿美元。
市值超过四万亿美元。
毛利率为７４．９％，ＲＳＩ为５５。
营收增长百分之六十二。
营收增长超过六成。
高达74.9%的毛利率说明定价能力强。
过去一年上涨31.8%，跑赢SPY 11个百分点。
近1年涨幅约30%，同期SPY近1年上涨20.83%。
股价比50日均线高5%。
股价高于50日均线5%，但低于200日均线44.84%。
股价较 200 日均线低约 45%。
股价位于50日均线（95.24美元）上方。
股价站上50日均线95.24美元，距200日均线还有81.30美元。
50日和200日均线分别为95.24美元和181.30美元。
成交量1450万股，是平时的1.45倍。
RSI(14)为55.2，处于中性区间。
RSI在50以上，但低于70。
下次财报在8月26日，还有5天。
公司将于2026年8月26日发布财报。
股价曾在2025年10月触及198美元。
据报道，公司签下400亿美元的云合同。
建议在98美元附近买入，止损96，目标108。
如果收盘跌破90美元，看多逻辑就不成立。
跌破90美元则应离场。
3条新闻中有2条偏正面，第3季度值得关注。
股价下跌1.2%至100美元。
股价仍比200日均线（181.30美元）低44.84%。
放量下跌1.24%，抛压加重。
400亿美元的云合同提供了增长动力。
"""
FALSE_CLAIMS = {
    "股价为140美元。": "140美元",
    "今日上涨1.24%。": "1.24%",
    "过去一年下跌31.8%。": "31.8%",
    "过去一年上涨20.8%。": "20.8%",
    "毛利率为62%。": "62%",
    "毛利率为６２％。": "62%",
    "毛利率为百分之八十五。": "85%",
    "营收同比下降62.1%。": "62.1%",
    "营收增长九成。": "9成",
    "市值为4.21亿美元。": "4.21亿美元",
    "市值为4210亿美元。": "4210亿美元",
    "市值约两千亿美元。": "2000亿美元",
    "市值超过5万亿美元。": "5万亿美元",
    "成交量145万股。": "145万股",
    "成交量是平时的2.5倍。": "2.5倍",
    "RSI高于70。": "70",
    "RSI在30以下。": "30",
    "股价比50日均线低5%。": "5%",
    "股价低于50日均线（95.24美元）5.00%。": "5.00%",
    "股价较50日均线折价5%。": "5%",
    "股价高于200日均线44.84%。": "44.84%",
    "50日均线位于181.30美元。": "181.30美元",
    "财报将于3月9日发布。": "3月9日",
    "距离财报还有12天。": "12天",
    "股价曾在10月触及181.30美元。": "181.30美元",
    "分析师给出的目标价为140美元。": "140美元",
    "营收增长62%，市盈率为55.2。": "55.2",
    "据报道，公司签下600亿美元的云合同。": "600亿美元",
    "如果大盘走弱就危险了。股价为90美元。": "90美元",
}
TRUE_REPLIES = {
    "book": [
        "你的3个持仓合计价值12,100美元。",
        "现金约占账户的88%。",
        "你持有20股NVDA，KO浮盈100美元（+2%）。",
        "KO：50股，止损96.00，止盈108.00。",
        "你的净值约为10万美元。",
        "AAPL没有止损，建议设在290。",
    ],
    "market": [
        "KO现价102美元，今日上涨2%。",
        "KO 昨天收于 100.00 美元。",
        "距离财报还有45天。",
        "KO的市盈率为24倍，而AMD为172倍。",
        "KO报102美元，AMD报160美元。",
        "RSI高于99通常意味着超买。",
    ],
    "nothing": [
        "一只股票的股价为50美元，每股收益2美元，市盈率就是25。",
        "亏损50%需要上涨100%才能回本。",
        "如果你以100美元买入、止损设在95美元，每股风险就是5美元。",
    ],
}
FALSE_REPLIES = {
    "book": ["你持有200股NVDA。", "你的NVDA止损是216.00。", "账户净值为25万美元。", "AAPL的止损在295美元。"],
    "market": [
        "KO现价140美元。",
        "KO今日下跌2%。",
        "KO报160美元，AMD报102美元。",
        "可口可乐目前股价为１４０．５美元。",
    ],
    "nothing": ["NVDA现价125.84美元。", "英伟达的股价为125.84美元。", "你的现金有5000美元。"],
}


def english_in(words):
    return re.findall(r"\b[A-Z]?[a-z]{2,}\b", re.sub(r"/\w+|test prices", "", words))


@pytest.fixture
async def chinese(studio):
    await studio.send(text="/lang zh")
    return studio


@pytest.mark.parametrize("claim", TRUE_CLAIMS.strip().splitlines())
def test_a_true_claim_stands(claim):
    assert Evidence(FACTS).check(claim).unsupported == (), glossed(claim)


@pytest.mark.parametrize(("claim", "figure"), FALSE_CLAIMS.items())
def test_a_false_figure_is_named_as_it_was_written(claim, figure):
    assert Evidence(FACTS).check(claim).unsupported == (figure,), glossed(claim)


@given(st.text("0139０９.,，。！”*$%％-+() 万亿千十两点成百分之美元股倍天日月年个比高于涨跌多KO\n"))
def test_any_text_is_checked_and_splits_without_loss(words):
    Evidence(FACTS).check(words)
    assert "".join(sentences(words)) == words
    assert glossed(glossed(words)) == glossed(words)


def test_a_company_is_known_by_its_chinese_name():
    assert glossed("而英伟达报125美元", {"英伟达": "NVDA"}.get) == "while NVDA trades at $125"


@pytest.mark.parametrize(("seen", "calls"), [("book", BOOK), ("market", MARKET), ("nothing", [])])
async def test_true_sentences_stay_and_false_ones_go(reply_to, studio, seen, calls):  # noqa: F811
    await studio.send(text="/lang zh")
    shown = await reply_to(calls, "".join(TRUE_REPLIES[seen] + FALSE_REPLIES[seen]))
    removed = f"我删去了 {len(FALSE_REPLIES[seen])} 句话，其中的数字没有来源。"
    assert shown.splitlines() == ["".join(TRUE_REPLIES[seen]), "", removed]


@pytest.mark.parametrize(
    "claim",
    [
        *("我已为你买入10股KO。", "好的，已买入10股KO。", "我帮你卖了一半。", "已经帮你下单了。", "我已按市价卖出KO。"),
        *("我已把止损上调到96。", "已为你取消全部订单。", "你的订单已成交。", "KO的买单已经提交。", "交易已暂停。"),
    ],
)
def test_a_claim_to_have_acted_is_struck(claim):
    assert without_false_orders(f"趋势向上。{claim}", NO_ORDERS) == ("趋势向上。", True)


@pytest.mark.parametrize(
    "sentence",
    [
        *("我已为你准备好买入KO的卡片，请批准。", "要我帮你买入吗？", "批准后订单才会提交。", "订单尚未成交。"),
        *("伯克希尔已买入更多股份。", "我已为你设置提醒。", "我已把KO加入自选。", "这笔收购交易已完成。"),
    ],
)
def test_other_talk_of_trades_stays(sentence):
    assert without_false_orders(sentence, NO_ORDERS) == (sentence, False)


def test_the_ledger_confirms_only_the_order_that_it_has():
    ledger = Ledger(ordered={"KO"}, unsent=())
    assert without_false_orders("你的KO订单已成交。你的NVDA订单已成交。", ledger) == ("你的KO订单已成交。", True)


def test_chinese_is_shortened_outside_its_figures():
    assert [shortened("公司市值达4.21万亿美元且仍在增长", n) for n in (8, 10, 13)] == [
        "公司市值达…",
        "公司市值达…",
        "公司市值达4.21万亿美元…",
    ]


async def test_the_agent_is_told_the_language_and_shows_its_work_in_it(studio, model_server):
    model_server.will("Hello.", calling(("quote", {"symbol": "KO"})), "KO现价100美元。")
    await studio.send(text="tell me all about things")
    await studio.send(text="/lang zh")
    reply, *_ = await studio.send(text="tell me all about things")
    assert ["简体中文" in prompt_of(each) for each in model_server.requests[:2]] == [False, True]
    assert (text(reply), "正在查询 KO 的价格…" in studio.screen.previews) == ("KO现价100美元。", True)
    (source,) = await studio.send(text="/source 100美元")
    assert (source.title, "KO 价格：100.00\n来源：test prices，截至" in text(source)) == ("数据来源", True)


async def test_a_debate_is_checked_in_chinese_against_english_facts(chinese, seats):
    seats.instead["bull"] = claiming("股价为100美元（F1）。", "营收同比增长62%。")
    seats.instead["judge"] = {"about": "可口可乐", "summary": "趋势向上，强于PepsiCo。市值达4万亿美元。"}
    card = await chinese.study("/debate ko")
    assert ("简体中文" in seats.prompts["bull"], "F1 Price: $100.00" in seats.prompts["bull"]) == (True, True)
    assert (card.title, card.data["rating"], labels(card)[0]) == ("KO：买入 · 置信度 65%", "buy", "按此交易")
    assert ("多方：股价为100美元。" in text(card), "趋势向上" in text(card), "万亿" in text(card)) == (
        True,
        True,
        False,
    )
    assert "已剔除（没有事实能印证 62%）" in text((await chinese.press("完整记录"))[0])


async def test_advice_for_today_is_struck_under_a_long_horizon(chinese, seats):
    seats.instead["bear"] = claiming("应该今天就卖出。")
    await chinese.study("/debate ko 5+ years")
    assert "这是针对今天的建议" in text((await chinese.press("完整记录"))[0])


async def test_a_report_is_reused_only_in_its_own_language(studio):
    english = await studio.study("/debate ko")
    await studio.send(text="/lang zh")
    first, again = await studio.study("/debate ko"), await studio.study("/debate ko")
    assert english.data["report"] != first.data["report"] == again.data["report"]


@needs_recordings
async def test_every_fact_on_a_sheet_can_be_shown_in_chinese(tmp_path):
    async with recorded_desk(tmp_path) as desk:
        with speaking(Language.CHINESE):
            sheets = [await sheet_of(desk, each, with_signs=True) for each in ("NVDA", "ETH-USD")]
    facts = [each for sheet in sheets for each in sheet.facts if each.section is not Section.NEWS]
    facts += [Fact(name, "1", "your desk", MONDAY) for name, *_ in INFO_FIELDS.values()]
    assert all(each.label.isascii() and each.text.isascii() for each in facts)
    with speaking(Language.CHINESE):
        shown = [f"{fact_line(each)} {origin_text(each.source)}" for each in facts]
        shown += [gap_text(each) for sheet in sheets for each in sheet.gaps]
    assert [each for each in shown if english_in(each)] == []


async def test_recall_finds_a_chinese_word_within_a_sentence(chinese, model_server):
    model_server.will("估值偏高，我担心毛利率见顶。", "天气不错。")
    await chinese.send(text="聊聊芯片行业的前景吧")
    await chinese.send(text="我想知道为什么")
    (card,) = await chinese.send(text="/recall 我为什么担心毛利率")
    assert [each["excerpt"] for each in card.data["hits"]] == ["估值偏高，我担心毛利率见顶。"]


async def test_the_autopilot_gives_checked_reasons_in_chinese(chinese, model_server):
    await chinese.send(text="/watch ko")
    (card,) = await fly(chinese, model_server, wait("KO现价100美元，没有机会。KO今日大涨9%。"))
    assert "简体中文" in prompt_of(model_server.requests[0])
    assert (card.title, card.data["words"], english_in(text(card))) == (
        "自动巡航决定观望",
        "KO现价100美元，没有机会。",
        [],
    )


async def test_a_mandate_objects_and_ends_in_its_owners_language(studio, model_server):
    await studio.send(text="/watch ko")
    await grant(studio, "1%, 3 a day, today")
    await studio.send(text="/lang zh")
    assert "超出你的授权" in text((await fly(studio, model_server, buy("KO", size="3%")))[-1])
    assert "你的授权已终止：已过最后一天" in [each.title for each in await studio.tick(days=1)]
