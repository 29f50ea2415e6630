"""Theses, alerts, briefs and house rules for someone who speaks Chinese, and the jobs that write to them."""

import re
from datetime import date

import pytest

from core.criteria.context import Context
from core.criteria.wording import criterion_text
from core.criteria.words import EXAMPLES, looks_like_a_figure, read_criteria
from core.errors import NoData
from core.horizons import horizon_text
from core.language import Language, speaking, tr
from core.market import Figure
from core.theses import Case
from core.thesis_words import read_case
from core.wording import shortened
from tests.test_watching import set_closes
from tests.world import D, labels, text
from trading.watching.unknowns import Missing

THESIS = Context(date(2026, 3, 9), price=D(100), is_thesis=True)


@pytest.fixture
async def world(open_world):
    world = await open_world()
    await world.say("/lang zh")
    return world


def the(kind, cards):
    (card,) = [each for each in cards if each.kind == kind]
    return card


def rules_of(words):
    return [each.rule for each in read_criteria(words, THESIS)]


async def buy(world, words):
    card = await world.say(f"/buy {words}")
    await world.send(press=card.buttons[0][0].action)
    await world.tick()


async def test_from_a_thesis_to_its_kill_alert_and_a_snooze(world):
    set_closes(world, "NVDA", [190] * 59 + [200])
    world.market.figures["NVDA"] = [Figure("Gross margin", D("0.74"), "fraction", date(2026, 3, 1))]
    await buy(world, "25 nvda stop 150")
    draft = await world.say(
        "/thesis NVDA：需求强，供给紧；护城河深。kill：gross margin < 70，2 closes below sma50。期限：半年"
    )
    for expected in (
        "保存你的 NVDA 投资逻辑？",
        "“需求强，供给紧；护城河深”",
        "毛利率低于 70%",
        "当前：毛利率 74%",
        "连续 2 日收盘价低于 50 日均线",
        "期限：6 个月，到 2026年9月9日",
        "已关联你持有的 25 NVDA，成本 200.00。",
    ):
        assert expected in text(draft)
    assert the("thesis", await world.press("确认", draft)).title == "NVDA 投资逻辑已保存：完好"
    assert (await world.say("/theses")).data["theses"][0]["status"] == "not checked yet"

    world.market.prices["NVDA"] = 184
    for day, closes in (("09", [185]), ("10", [185, 184])):
        set_closes(world, "NVDA", [190] * 59 + [200, *closes], last=f"2026-03-{day}")
        cards = await world.tick(to=f"2026-03-{day}T16:20")
    alert = the("alert", cards)
    assert alert.title == "🚨 NVDA：失效条件已触发"
    assert "3月10日周二收于 184.00，比 50 日均线 189.98 低 3.1" in text(alert)
    assert labels(alert)[:5] == ["卖出", "减仓", "暂缓", "辩论", "忽略"]

    assert (await world.say("/snooze 1h")).title.startswith("已暂缓至 2026年3月10日周二 17:20")
    again = text(the("alert", await world.tick(hours=1)))
    assert "暂缓已结束。" in again
    assert "3月10日周二收于 184.00" in again


async def test_one_price_alerts_each_person_in_their_own_language(world):
    mia = await world.member()
    assert (await world.say("/alert KO 跌破 90")).title == "已设置提醒：KO"
    await world.send(text="/alert KO below 90", **mia)
    alerts = {card.title: text(card) for card in await world.trade("KO", 89) if card.kind == "alert"}
    assert "价格 89.00。" in alerts["🔔 KO：价格低于 90.00"]
    assert "Price 89.00." in alerts["🔔 KO: Price below 90.00"]


async def test_shared_evidence_says_what_it_lacks_in_each_language(world):
    mia = await world.member()
    set_closes(world, "KO", [100] * 60, last="2026-02-20")
    await world.say("/alert KO rsi > 70")
    await world.send(text="/alert KO rsi > 70", **mia)
    await world.tick()
    told = {card.title: text(card) for card in await world.tick(hours=24)}
    assert "没有 KO 在 3月9日周一的收盘价。" in told["我已经一天无法检查 KO"]
    assert "There is no close of KO for Mon 9 Mar." in told["For a day I have not been able to check KO"]


def test_a_sources_error_is_never_shown_in_another_persons_language():
    with speaking(Language.CHINESE):
        asked_in_chinese = Missing.by(NoData(tr("There is no previous close.")))
    asked_in_english = Missing.by(NoData("There is no previous close."))
    assert asked_in_chinese.why() == asked_in_english.why() == "There is no previous close."
    with speaking(Language.CHINESE):
        assert (asked_in_chinese.why(), asked_in_english.why()) == ("没有前收盘价。", "数据源没有这项数据。")


async def test_a_scheduled_brief_the_day_explained_and_the_review(world):
    await buy(world, "10 ko no stop")
    assert (await world.say("/brief 8:30 weekdays")).title == "简报已设置：工作日 08:30"
    brief = the("brief", await world.tick(to="2026-03-10T08:30"))
    assert brief.title == "简报：KO 没有止损"
    assert "美股尚未开盘" in text(brief)
    assert labels(brief) == ["补止损 KO"]

    await world.tick(to="2026-03-10T09:40")
    await world.trade("KO", 95)
    assert (await world.say("/why up")).title.startswith("其实你今天亏了 $50.00")
    assert (await world.say("/brief weekly")).title.startswith("本周：-$50.00")


async def test_a_loosened_rule_waits_and_the_job_tells_of_it(world):
    await world.press("确认", await world.say("/rules cooling 24h"))
    draft = await world.say("/rules tech 40%")
    assert "开仓不得使科技板块超过账户的 40%。" in text(draft)
    assert "放宽：确认 24 小时后生效。" in text(draft)
    assert draft.data["changes"][0]["subject"] == "Technology"
    assert the("notice", await world.press("确认", draft)).title == "✅ 已确认 · 等待生效"
    assert "现已生效 · 科技：关 → 40%" in [card.title for card in await world.tick(hours=24)]


async def test_the_example_of_a_thesis_works_as_the_answer_to_its_question(world):
    example = text(await world.say("/thesis KO")).partition("像这样输入：\n")[2].splitlines()[0]
    draft = await world.say(example)
    assert draft.data["rationale"] == "定价权强"
    assert [each["judgement"] for each in draft.data["criteria"]] == [False, False, True]


@pytest.mark.parametrize(
    ("chinese", "english"),
    [
        ("跌破200", "below 200"),
        ("股价高于 120 美元", "above 120"),
        ("收盘价低于 50 日均线", "closes below sma50"),
        ("连续 2 日收盘价低于 50 日均线", "2 closes below sma50"),
        ("营收增速低于 5%", "revenue growth < 5%"),
        ("市盈率高于 40", "p/e > 40"),
        ("RSI 高于 70", "rsi > 70"),
    ],
)
def test_the_commonest_criteria_are_read_in_chinese(chinese, english):
    assert rules_of(chinese) == rules_of(english) != [()]


@pytest.mark.parametrize("words", ["不跌破 80", "比特币跌破 50000", "跌幅超过 5%"])
def test_a_figure_with_a_word_that_is_not_known_is_not_computed_and_is_warned_of(words):
    (criterion,) = read_criteria(words, THESIS)
    assert looks_like_a_figure(criterion)


@pytest.mark.parametrize(
    "typed",
    [
        "品牌好，有定价权（全球）。失效条件：below 1，000；CEO 离职，或被收购",
        "品牌好,有定价权(全球)。kill:跌破 1,000;CEO 离职,或被收购",
    ],
)
def test_a_reason_keeps_its_marks_whether_or_not_it_was_tidied_on_the_way(typed):
    case = read_case(typed, THESIS, Case())
    assert case.rationale == "品牌好，有定价权（全球）"
    assert [criterion_text(each) for each in case.kill] == ["Price below 1,000.00", "“CEO 离职，或被收购”"]


@pytest.mark.parametrize("words", EXAMPLES)
def test_every_form_is_read_back_with_no_english(words):
    (criterion,) = read_criteria(words, THESIS)
    with speaking(Language.CHINESE):
        assert not re.search("[a-z]", criterion_text(criterion))


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("1 year", "1 年"),
        ("2–3 weeks", "2–3 周"),
        ("a few months", "数个月"),
        ("long term", "长期"),
        ("until 1 Mar 2027", "到 2027年3月1日为止"),
    ],
)
def test_a_horizon_is_stored_in_english_and_shown_in_either_language(stored, shown):
    assert horizon_text(stored) == stored
    with speaking(Language.CHINESE):
        assert horizon_text(stored) == shown


def test_a_long_chinese_reason_is_shortened_but_not_to_nothing_or_within_a_figure():
    assert shortened("毛利率长期高于55%而且稳定", 8) == "毛利率长期高于…"
