"""The desk itself in Chinese: whose language is spoken, the menus, layout, names and charts."""

import json
import re
import warnings
from datetime import date, timedelta

import discord
import pytest
from rich.cells import cell_len

from agent.models.faults import explained
from agent.models.protocol import Fault
from bot import checks
from bot.cards import Card, Prose, Table, Text
from bot.cards.layout import PHONE_COLUMNS, Run, runs, visible_text
from bot.cards.splitting import split
from bot.charts import fonts, painter
from bot.charts.pictures import Allocation, Gauges, Growth, draw
from bot.commands import COMMANDS
from core.errors import DeskError
from core.language import Language, speaking
from core.sources import source_text
from market.directory import CHINESE_NAMES, DIRECTORY
from market.symbols import completions, spelled
from storage import people
from storage.db import open_database, shipped_migrations
from tests import catalogue
from tests.apps import on_discord, on_telegram, read
from tests.folders import make_folder
from tests.process import pocketdesk
from tests.standins.telegram import OWNER, words
from tests.world import MONDAY, D, bar, labels, text, until

CHINESE = re.compile("[一-鿿]")
needs_a_font = pytest.mark.skipif(fonts.chinese_font() is None, reason="no font for Chinese is installed")


@pytest.fixture
async def zh(world):
    await world.say("/lang zh")
    return world


@pytest.fixture
def chinese_discord(monkeypatch):
    """simcord's apps are all in English."""
    usual = discord.Interaction._from_data
    monkeypatch.setattr(discord.Interaction, "_from_data", lambda self, data: usual(self, data | {"locale": "zh-CN"}))


@pytest.fixture
def drawn(monkeypatch):
    """Each picture that is drawn. One that lacks a glyph fails the test."""
    pictures, missing = [], []

    def strictly(picture):
        with warnings.catch_warnings(record=True) as complaints:
            warnings.simplefilter("always")
            image = draw(picture)
        pictures.append(picture)
        missing.extend(str(each.message) for each in complaints if "Glyph" in str(each.message))
        return image

    monkeypatch.setattr(painter, "draw", strictly)
    yield pictures
    assert missing == []


async def stored_language(world):
    return (await people.get(world.db.reader, world.desk.owner_id)).preferences.language


async def test_the_first_app_to_show_a_language_sets_it_once(world):
    assert (await world.send(text="/help"))[0].title == "Commands"
    assert await stored_language(world) is None
    assert (await world.send(text="/help", locale="zh-hans"))[0].title == "命令"
    assert (await world.send(text="/help", locale="en"))[0].title == "命令"
    await world.say("/lang en")
    assert (await world.send(text="/help", locale="zh-hans"))[0].title == "Commands"


async def test_whoever_used_an_earlier_release_keeps_english(tmp_path):
    shipped = shipped_migrations()
    earlier = shipped[: next(index for index, each in enumerate(shipped) if "$.language" in each)]
    async with open_database(tmp_path / "old.db", earlier) as db, db.transaction() as tx:
        unpaired, member = [await people.add(tx, role, "", MONDAY) for role in ("owner", "member")]
        await people.set_identity(tx, "telegram", "7", member.id)
    async with open_database(tmp_path / "old.db") as db, db.transaction() as tx:
        now = [await people.adopt_language(tx, await people.get(tx, each.id), "zh") for each in (unpaired, member)]
    assert [each.language for each in now] == [Language.CHINESE, Language.ENGLISH]


async def test_each_person_is_told_in_their_own_language(zh):
    mia = await zh.member()
    assert zh.screen.cards[-1].title == "Mia 已加入，成为成员"
    assert "No model is set up" in text((await zh.send(text="/status", **mia))[0])
    assert "尚未配置模型" in text(await zh.say("/status"))


async def test_telegram_pairs_in_the_apps_language_and_its_menu_follows_lang(open_world, bot_api):
    world = await open_world(screen=False)
    bot_api.languages[OWNER] = "zh-hans"
    async with on_telegram(world, bot_api, owner=None) as announced:
        link = await until(lambda: next((each for each in announced if "start=" in each), None))
        await until(lambda: (None, "zh") in bot_api.menus)
        assert bot_api.menu_of(OWNER)["positions"] == "你的持仓及其盈亏和止损"
        bot_api.write(f"/start {link.partition('start=')[2]}")
        assert "不构成投资建议" in words(await bot_api.sees("我提议"))
        bot_api.write("/lang en")
        await until(lambda: bot_api.menu_of(OWNER)["positions"] == COMMANDS["positions"].summary)
        async with on_discord(world) as env:
            await env.me.slash("lang", words="zh")
            await until(lambda: CHINESE.search(bot_api.menu_of(OWNER)["positions"]))


async def test_discord_has_chinese_descriptions_and_follows_the_app(open_world, chinese_discord):
    world = await open_world(screen=False)
    async with on_discord(world) as env:
        tree = env.bot.tree
        for command in tree.get_commands():
            payload = await command.get_translated_payload(tree, tree.translator)
            for each in (payload, *payload["options"]):
                assert CHINESE.search(each["description_localizations"]["zh-CN"])
                assert len(each["description_localizations"]["zh-CN"]) <= 100
                assert not each.get("name_localizations")
        stranger = env.guild.add_member(env.create_user("sam"))
        assert "私人交易台" in (await stranger.slash(env.general, "positions")).response.content
        assert "生成买入卡片" in read((await env.member.slash(env.general, "help")).response)
    assert await stored_language(world) is Language.CHINESE


async def test_help_and_the_desks_own_cards_are_in_chinese(zh):
    for line in text(await zh.say("/help")).splitlines():
        assert not line or CHINESE.search(line), line
    for name, command in COMMANDS.items():
        card = await zh.say(f"/help {name}")
        assert CHINESE.search(card.title)
        assert "Content-Type" not in text(card)
        assert not command.notes or CHINESE.search(card.blocks[-1].text), name
    for command in ("start", "status", "settings", "settings notices", "account", "link", "invite", "erase", "nope"):
        card = await zh.say(f"/{command}")
        assert all(CHINESE.search(each) for each in (card.title or text(card), *labels(card))), command


async def test_status_names_every_job_in_chinese(zh):
    lines = text(await zh.say("/status")).partition("后台任务")[2].strip().splitlines()[: len(zh.desk.jobs.all)]
    assert len(lines) == len(zh.desk.jobs.all)
    assert [each for each in lines if not CHINESE.match(each)] == []


async def test_borrowing_is_not_called_a_perpetuals_margin(zh):
    assert "融资：关 → 开" in text(await zh.say("/rules margin on"))


@needs_a_font
async def test_the_risk_chart_names_its_sectors_in_chinese(zh, drawn):
    await zh.say("/buy 10 KO")
    await zh.press("批准")
    await zh.say("/risk")
    assert "必需消费" in repr(drawn[-1])


async def test_data_for_scripts_stays_english(zh):
    await zh.say("/settings 时区 北京")
    assert (await zh.say("/settings")).data["notices"] == {"value": "all on", "from": "default"}
    assert (await zh.say("/settings")).data["timezone"]["value"] == "Asia/Shanghai"
    assert {"Model", "Prices", "Paper book"} <= set((await zh.say("/status")).data["services"])


@pytest.mark.parametrize(
    ("lines", "kind"),
    [
        (["英伟达？"], "quote"),
        (["/quote英伟达"], "quote"),
        (["/quote 苹果、可口可乐和比特币"], "quotes"),
        (["/quote 黄金"], "question"),
        (["持仓"], "positions"),
        (["买入10股KO"], "proposal"),
        (["买入2000美元AMD，止损150", "改成一半"], "proposal"),
    ],
)
async def test_what_the_desk_suggests_can_be_typed(zh, lines, kind):
    assert [(await zh.say(line)).kind for line in lines] == [kind] * len(lines)


def test_chinese_names_resolve_and_complete():
    assert set(CHINESE_NAMES) <= set(DIRECTORY)
    assert [name for symbol, names in CHINESE_NAMES.items() for name in names if spelled(name) != symbol] == []
    assert [*map(spelled, ("苹果公司", "特斯拉的股票", "标普 500", "比特币永续", "ETH永续合约"))] == [
        "AAPL",
        "TSLA",
        "SPY",
        "BTC-PERP",
        "ETH-PERP",
    ]
    assert completions("10 英伟", ()) == {"10 NVDA": "NVIDIA"}


def test_a_source_is_worded_with_its_delay():
    source = "Alpaca IEX, live; Yahoo Finance, 16 min late; recorded data (replay); Reuters, Inc"
    assert source_text(source) == source
    with speaking(Language.CHINESE):
        assert source_text(source).startswith("Alpaca IEX，实时；Yahoo Finance，延迟 16 分钟；录制数据（回放）")


async def test_a_providers_own_words_stay_out_of_status(open_world, model_server, monkeypatch):
    world = await open_world(**model_server.settings("together"))
    await world.say("/lang zh")

    async def refuse(agent, *_, **__):
        raise explained(Fault("my secret plan", 400), agent.model.profile)

    monkeypatch.setattr(type(world.desk.configuration.agent), "answer", refuse)
    assert "拒绝了请求（“my secret plan”）" in text(await world.say("tell me a joke"))
    assert "secret" not in text(await world.say("/status"))


def test_the_catalogue_finds_nested_calls_and_what_commands_declare(tmp_path):
    (path := tmp_path / "some.py").write_text(
        'commands = Subject("Odds")\n'
        '@commands.command("odd", notes="More.")\n'
        "def odd():\n"
        '    """Does a thing."""\n'
        '    tr("Outer {x}", x=", ".join([tr("inner"), tr_plural("one", "many", 2), tr(CONSTANT)]))\n'
    )
    found = {each.id for each in catalogue.messages([path]) if each.id}
    assert found == {"Odds", "More.", "Does a thing", "Outer {x}", "inner", ("one", "many")}


def table_lines(rows):
    return visible_text(Card("notice", "", [Table(rows)])).splitlines()


def test_tables_align_by_cells_and_fit_a_phone():
    assert table_lines([("现金", "9%"), ("NVDA*", "无价格")]) == ["现金       9%", "NVDA*  无价格"]
    lines = table_lines(
        [("", "收益", "最大回撤"), ("按模型价格计算的看涨期权价差", "+12.50%", "-3.20%"), ("SPY", "+1%", "-9%")]
    )
    assert lines[1] == "按模型价格计算的看涨期权价差"
    assert len({cell_len(each) for each in (lines[0], *lines[2:])}) == 1
    assert max(map(cell_len, lines)) <= PHONE_COLUMNS


def test_long_chinese_is_split_between_sentences_and_its_bold_is_honoured():
    prose = "英伟达今天上涨，成交量也放大了。" * 700
    parts = split(runs(Card("reply", "", [Text(prose)])), 4096)
    assert "".join(each.text for each in parts) == prose
    assert all(each.length <= 4096 and each.text.endswith("。") for each in parts)
    assert Run("止损", "bold") in runs(Card("reply", "", [Prose("先设**止损**再买")]))


async def charts_of_every_kind(world):
    days = [MONDAY - timedelta(days=count) for count in range(400, 0, -1)]
    for symbol, price in (("KO", 100), ("AAPL", 300)):
        world.market.daily[symbol] = [bar(day, price, price + 2, price - 2, price + 1, minutes=390) for day in days]
    await world.say("/buy 10 KO stop 95 target 110")
    await world.press("批准")
    lines = ("/quote ko", "/chart ko 1年 rsi", "/chart ko aapl", "/chart book", "/risk", "/spread AAPL")
    return [await world.say(line) for line in lines]


@needs_a_font
async def test_no_chart_lacks_a_glyph(zh, drawn):
    assert all(card.image for card in await charts_of_every_kind(zh))
    assert {type(each).__name__ for each in drawn} == {"Candles", "Comparison", "Allocation", "Payoff"}
    assert all(each.language is Language.CHINESE and CHINESE.search(each.subtitle) for each in drawn)
    days = [date(2025, 1, 2), date(2026, 1, 2)]
    with speaking(Language.CHINESE):
        painter.draw(Growth("收益", "", "", days, {"账户": [1, 2]}))
        painter.draw(Gauges("市场状态", "", "", days, {"利差": [1, 2]}, {"利差": [1.5]}))
    painter.draw(Allocation("Paper book “波段”", "", "", [("Cash", D(1))]))


@needs_a_font
def test_the_font_has_every_character_of_the_catalogue():
    from matplotlib.ft2font import FT2Font

    written = json.dumps(
        [each.string for each in catalogue.read(catalogue.FILES[Language.CHINESE])], ensure_ascii=False
    )
    wide = set(re.findall("[\u3001-\u303f一-鿿\uff00-\uffef]", written))
    assert wide - set(map(chr, FT2Font(str(fonts.chinese_font())).get_charmap())) == set()


async def test_with_no_font_charts_are_in_english_and_doctor_says_what_to_install(zh, drawn, monkeypatch, request):
    monkeypatch.setattr(fonts, "_FOLDERS", ())
    fonts.chinese_font.cache_clear()
    request.addfinalizer(fonts.chinese_font.cache_clear)
    cards = await charts_of_every_kind(zh)
    assert all(card.image for card in cards)
    assert [each for each in drawn if CHINESE.search(repr(each))] == []
    assert "现金" in text(cards[3])
    check = (await checks.for_desk(zh.desk, zh.settings))["Chinese font"]
    with pytest.raises(DeskError, match="fonts-wqy-microhei"):
        await check()
    await zh.say("/lang en")
    assert "Chinese font" not in await checks.for_desk(zh.desk, zh.settings)


@pytest.mark.long
def test_the_tour_plays_in_chinese_and_press_takes_either_label():
    lines = ["/buy 1 KO", "/press批准", "/buy 1 AAPL", "/press Approve", "/press 没有"]
    done = pocketdesk("demo", "--tour", "--json", "--lang", "zh", lines=lines)
    assert [card["kind"] for card in done.cards] == ["quote", *["proposal", "fill"] * 3, "error"]
    assert (done.cards[0]["data"]["source"], done.stderr) == ("simulated market", "")
    assert "模拟行情" in done.cards[0]["text"]
    assert "没有以“没有”开头的按钮" in done.cards[-1]["text"]


@pytest.mark.long
def test_chat_stores_its_language_and_do_does_not(tmp_path):
    replay = ("--json", "--data", make_folder(tmp_path / "data"), "--at", "2026-08-17T10:00")
    assert pocketdesk("chat", *replay, "--lang", "zh-CN", lines=["/help"]).cards[0]["text"].startswith("命令")
    assert pocketdesk("do", *replay, "--lang", "en", "/help").cards[0]["text"].startswith("Commands")
    assert pocketdesk("do", *replay, "/help").cards[0]["text"].startswith("命令")
    refused = pocketdesk("demo", "--lang", "fr")
    assert (refused.returncode, "en or zh" in refused.stderr) == (2, True)
