"""Trading for someone who speaks Chinese: the cards, what their buttons do, and what the jobs write unasked."""

import re

import pytest

from core.language import Language, speaking
from tests.world import D, at, labels, text


@pytest.fixture
async def world(open_world):
    world = await open_world()
    await world.say("/lang zh")
    return world


async def approved(world, words):
    await world.say(words)
    return await world.press("批准")


async def test_an_order_is_edited_approved_and_filled(world):
    card = await world.say("买入10股KO")
    assert (card.title, labels(card)) == ("买入 10 股 KO？", ["批准", "修改", "拒绝"])
    for line in ("数量：10 股，最多 $1,005.00", "最差价格：100.50", "止损：96.00", "止损时亏损：$45.00"):
        assert line in text(card)
    await world.press("修改")
    assert (await world.say("20股")).title == "买入 20 股 KO？"
    (fill,) = await world.press("批准")
    assert (fill.title, fill.data["side"]) == ("已买入 20 股 KO，成交价 100.00", "buy")
    assert text(fill).count("止损：") == 1
    assert await world.held() == {"KO": 20}


@pytest.mark.parametrize("order", ["/buy 10 nvda", "/spread nvda 30d max 500", "/buy btc-perp $900 3x"])
async def test_each_example_on_the_edit_card_is_read_as_its_english_is(open_world, order):
    world = await open_world()

    async def outcomes(edit):
        await world.say(order)
        examples = re.findall("“(.+?)”", text((await world.press(edit))[0]))
        found = []
        for each in examples:
            await world.say(order)
            card = await world.say(f"/edit {each}")
            found.append((card.kind, card.data))
        return found

    english = await outcomes("Edit")
    await world.say("/lang zh")
    assert await outcomes("修改") == english != []


async def test_a_block_names_its_limits_and_offers_what_fits(world):
    card = await world.say("/buy 900 ko")
    assert card.title == "已拦截：买入 900 股 KO"
    assert "单一标的上限是 10%" in text(card)
    assert [each["rule"] for each in card.data["violations"]] == ["symbol", "sector"]
    (fitted,) = await world.press("改为买入 99 股 KO")
    assert fitted.title == "买入 99 股 KO？"


async def test_a_short_reads_the_other_way_round(world):
    await world.press("确认", await world.say("/rules shorting on"))
    assert "止损必须高于现价 100.00" in text(await world.say("/short 10 ko stop 95"))
    assert "止损设在 100.00 上方 4%" in text(await world.say("/short 10 ko"))
    assert (await world.press("批准"))[0].title.startswith("已做空 10 股 KO")
    assert "空头 10 股 KO" in text(await world.say("/positions"))
    assert (await world.press("平空 KO"))[0].title == "平空 10 股 KO？"


async def test_the_sentinel_and_a_stop_write_in_the_persons_language(world):
    await approved(world, "/buy 10 ko stop 96")
    (near,) = await world.pass_time("KO", 96.5)
    assert (near.title, labels(near)) == ("KO 接近你的止损", ["图表", "平仓"])
    (hit,) = await world.trade("KO", 90)
    assert hit.title.startswith("触发止损：已卖出 10 股 KO")
    assert "价格跳空越过了你的止损 96.00" in text(hit)
    assert "模拟账户" in text(hit)


async def test_an_executor_does_not_take_the_language_of_whoever_woke_it(open_world):
    world = await open_world()
    await world.do("buy 10 ko stop 96")
    with speaking(Language.CHINESE):
        (near,) = await world.pass_time("KO", 96.5)
    assert (near.title, labels(near)) == ("KO is near your stop", ["Chart", "Close it"])


async def test_a_catch_up_after_downtime(world):
    await approved(world, "/buy 10 ko stop 96")
    await world.say("/buy 3 nvda")
    await world.desk.jobs.catch_up()
    world.market.trade("KO", 95)
    world.clock.move_to(at("2026-03-09T13:00"))
    (card,) = await world._shown(world.desk.jobs.catch_up())
    assert card.title.startswith("停机期间：触发止损")
    assert "买入 3 股 NVDA" in text(card)


async def test_the_buttons_for_a_missing_stop_carry_commands_that_work(world):
    await approved(world, "/buy 10 ko no stop")
    card = await world.say("/fix ko")
    for row in card.buttons[:2]:
        (offer,) = await world.press(row[0].label, card)
        assert offer.title == "修改 10 股 KO 的止损止盈？"
    assert offer.data["target"] is not None


async def test_a_spread_is_named_from_its_legs(world):
    card = await world.say("/spread nvda 30d max 500")
    assert card.title == "买入 1 组 NVDA 4月10日 200/210 看涨价差？"
    for line in ("买入：1 × 200 看涨期权", "卖出：1 × 210 看涨期权", "最大亏损：$409.00", "仅在交易台运行时有效"):
        assert line in text(card)
    await world.press("批准")
    await world.say("/lang en")
    assert "1 NVDA 10 Apr 200/210 call spread" in text(await world.say("/positions"))


async def test_a_perpetual_offers_a_stop_that_comes_before_its_liquidation(world):
    card = await world.say("/buy btc-perp $900 stop 60% 2x")
    assert "止损价 20,000.00 越过了强平价 25,376.25" in text(card)
    (offer,) = await world.press("改为止损 30,351.00")
    assert (offer.data["stop"], offer.data["leverage"]) == (D("30351"), 2)
    assert "2 倍杠杆，逐仓" in text(offer)
