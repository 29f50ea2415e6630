"""Webhooks, received on loopback and verified by the example in their docs."""

import asyncio
import json
import re
import socket
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest
from aiohttp import web

from bot import checks
from bot.app import Mode, keep_up
from bot.setting_forms import signing_key_in
from bot.settings import Settings
from bot.settings_loading import load_settings
from bot.webhooks.endpoints import signature
from core.errors import CannotStart, Unavailable
from core.market import Headline
from core.webhook_events import Event
from storage import webhooks
from tests.folders import make_folder
from tests.full_disk import Disk
from tests.process import pocketdesk
from tests.shared import PROJECT
from tests.standins.loopback import LoopbackServer
from tests.test_alpaca_options import QUOTES, SPREAD
from tests.test_running import call
from tests.world import PATIENCE_SECONDS, kinds, text, until

SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
PATH = "/hooks/a-private,path"
PAGE = (PROJECT / "docs" / "webhooks.md").read_text()


def documented(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def verified(headers, body, now, secret=SECRET):
    example = {}
    exec(documented("python"), example)
    example["time"] = SimpleNamespace(time=lambda: now)
    return example["verified"](secret, headers, body)


class Receiver(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.tries, self.taken, self.gate = [], [], None
        self.status, self.headers, self.refused_symbol = 204, {}, None

    @property
    def settings(self):
        return {"webhook_urls": self.url + PATH, "webhook_secret": SECRET}

    async def handle(self, request):
        body = await request.read()
        assert (request.method, request.path, request.content_type) == ("POST", PATH, "application/json")
        event = verified(request.headers, body, int(request.headers["webhook-timestamp"]))
        assert event["id"] == request.headers["webhook-id"]
        section = PAGE.partition(f"### `{event['type']}`")[2].partition("##")[0]
        assert {key for key in event["data"] if f"`{key}`" not in section} <= {"symbol", "asset", "currency"}
        self.tries.append(SimpleNamespace(headers=request.headers, body=body, event=event))
        if self.gate:
            await self.gate.wait()
        status = 500 if self.refused_symbol and event["data"]["symbol"] == self.refused_symbol else self.status
        self.taken += [event] * (status < 300)
        return web.Response(status=status, headers=self.headers)


@pytest.fixture
async def receivers():
    async with AsyncExitStack() as stack:
        made = [await stack.enter_async_context(Receiver().serving()) for _ in range(2)]
        yield made
    assert [each.violations for each in made] == [[], []]


@pytest.fixture
def hook(receivers):
    return receivers[0]


@pytest.fixture
async def world(open_world, hook):
    return await open_world(**hook.settings)


async def later(world, **delta):
    await world.tick(**delta)
    await world.desk.webhooks.flush()


async def received(world, hook):
    """The data of what it takes now."""
    before = len(hook.taken)
    await world.desk.webhooks.flush()
    return [each["data"] for each in hook.taken[before:]]


async def state(world):
    return (await world.say("/status")).data["services"]["Webhook 1"]


def queued(world):
    return world.count("notices", "endpoint IS NOT NULL")


def test_the_signature_is_that_of_the_standards_own_example():
    signed = signature(signing_key_in(SECRET), "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", '{"test": 2432232314}')
    assert signed == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


async def test_a_fill_is_as_documented_and_the_example_refuses_a_forgery(world, hook):
    assert await state(world) == "nothing delivered yet"
    assert kinds(await world.do("buy 10 ko")) == ["fill"]
    await world.desk.webhooks.flush()
    (sent,), now, shown = hook.tries, world.clock.now().timestamp(), json.loads(documented("json"))
    event = verified(sent.headers, sent.body, now)
    assert event == shown | {"id": event["id"], "data": shown["data"] | {"order": event["data"]["order"]}}
    for body, at, secret in (
        (sent.body.replace(b"KO", b"KP"), now, SECRET),
        (sent.body, now + 301, SECRET),
        (sent.body, now, "A" * 32),
    ):
        with pytest.raises(ValueError, match=r"wrong signature|too old"):
            verified(sent.headers, body, at, secret)
    await later(world, hours=1)
    assert (len(hook.tries), await queued(world), (await state(world)).startswith("ok")) == (1, 0, True)


async def test_a_stop_that_fills_while_the_desk_is_down_is_sent_after_the_restart(world, hook):
    await world.do("buy 10 ko")
    await received(world, hook)
    await world.stop()
    world.market.trade("KO", 90)
    await world.start()
    (fill,) = await received(world, hook)
    assert (fill["side"], fill["role"], fill["realised"].startswith("-100")) == ("sell", "stop", True)


async def test_each_part_of_a_fill_is_an_event_and_an_options_price_is_per_share(open_alpaca, hook):
    world = await open_alpaca(**hook.settings)
    world.market.option_quotes.update(QUOTES)
    await world.do(f"/buy 4 {SPREAD}")
    (spread,) = await received(world, hook)
    assert [spread[key] for key in ("symbol", "asset", "quantity", "price")] == [SPREAD, "option", "4", "4.2"]
    world.venue.fill_cap = 4
    await world.do("buy 10 ko")
    world.venue.fill_cap = None
    await world.trade("KO", 100)
    parts = [(each["quantity"], each["new_quantity"], each["status"]) for each in await received(world, hook)]
    assert parts == [("4", "4", "working"), ("10", "6", "filled")]


async def test_a_verdict_is_sent_once_and_no_verdict_is_not(open_studio, hook, seats):
    world = await open_studio(**hook.settings)
    card = await world.study("/debate ko")
    await world.study("/debate ko")
    (verdict,) = await received(world, hook)
    assert [verdict[key] for key in ("report", "research", "rating", "confidence", "price")] == [
        card.data["report"],
        "debate",
        "buy",
        "0.65",
        "100",
    ]
    assert verdict["scenarios"] == {"bull": "0.3", "base": "0.5", "bear": "0.2"}
    seats.instead = dict.fromkeys(seats.prompts, "Unreadable.")
    assert ((await world.study("/debate ko fresh")).data["rating"], await received(world, hook)) == (None, [])


async def test_an_alert_is_the_same_in_chinese_and_a_judgement_cites_its_headline(open_world, hook, model_server):
    world = await open_world(**hook.settings, **model_server.settings("together"))
    await world.say("/lang zh")
    await world.say("/alert KO above 105")
    await world.say("/alert KO when the CEO resigns")
    await world.trade("KO", 106)
    (alert,) = await received(world, hook)
    assert [alert[key] for key in ("symbol", "purpose", "criterion", "levels", "headline")] == [
        "KO",
        "alert",
        "Price above 105.00",
        ["105"],
        None,
    ]
    world.market.headlines["KO"] = [Headline("首席执行官辞职", "Wire", world.clock.now())]
    model_server.will(json.dumps({"happened": [{"event": "E1", "headline": "H1", "confidence": 0.9}]}))
    await world.tick(hours=1)
    (judged,) = await received(world, hook)
    assert (judged["headline"]["title"], judged["confidence"]) == ("首席执行官辞职", "0.9")


async def test_nothing_of_a_members_is_sent_or_shown_to_them(open_studio, hook):
    world = await open_studio(**hook.settings)
    mia = await world.member()
    await world.send(text="buy 1 ko", **mia)
    await world.send(press=world.button("Approve"), **mia)
    for words in ("/debate ko", "/alert KO above 101"):
        await world.send(text=words, **mia)
    await world.trade("KO", 102)
    assert {"fill", "verdict", "alert"} <= set(kinds(world.screen.cards))
    assert (await queued(world), "Webhook" in text(await world.study("/status", **mia))) == (0, False)


async def test_an_event_is_committed_with_its_fill_or_neither_is(world, hook, monkeypatch):
    add, lost = webhooks.add, []

    async def add_and_fail(*arguments):
        await add(*arguments)
        lost.append(arguments[2].id)
        raise Unavailable("The commit is lost.")

    monkeypatch.setattr(webhooks, "add", add_and_fail)
    await world.do("buy 10 ko")
    assert (await queued(world), await world.count("orders", "filled_at IS NOT NULL")) == (0, 0)
    monkeypatch.setattr(webhooks, "add", add)
    await world.settle()
    await world.desk.webhooks.flush()
    assert [each["id"] for each in hook.taken] == lost[:1]


async def test_tries_back_off_keep_their_id_and_outlive_a_restart(world, hook):
    hook.status = 503
    await world.do("buy 10 ko")
    await world.desk.webhooks.flush()
    for count, wait in enumerate((5, 30, 120, 600, 1800, 3600, 3600), 1):
        await later(world, seconds=wait - 1)
        assert len(hook.tries) == count
        await later(world, seconds=1)
    assert await state(world) == "⚠️ It answered 503. 1 event is waiting."
    hook.status = 200
    await world.restart()
    assert len(await received(world, hook)) == 1
    assert len({(each.headers["webhook-id"], each.body) for each in hook.tries}) == 1
    assert int(hook.tries[-1].headers["webhook-timestamp"]) == world.clock.now().timestamp()
    assert (kinds(world.screen.cards).count("fill"), (await state(world)).startswith("ok")) == (1, True)


async def test_an_event_that_is_always_refused_does_not_block_the_rest(world, hook):
    hook.refused_symbol = "KO"
    await world.do("buy 1 ko")
    await world.do("buy 1 nvda")
    for _ in range(4):
        await later(world, seconds=60)
    assert [each["data"]["symbol"] for each in hook.taken] == ["NVDA"]


async def test_retry_after_rests_the_endpoint_and_410_stops_it(world, hook):
    hook.status, hook.headers = 429, {"Retry-After": "900"}
    await world.do("buy 1 ko")
    await world.do("buy 1 nvda")
    await world.desk.webhooks.flush()
    await later(world, seconds=899)
    assert len(hook.tries) == 1
    hook.status, hook.headers = 410, {"Retry-After": "Fri, 31 Dec 2027 23:59:59 GMT"}
    await later(world, seconds=1)
    await world.do("buy 1 aapl")
    await later(world, hours=2)
    assert (len(hook.tries), await queued(world), "410 Gone" in await state(world)) == (2, 2, True)


async def test_a_redirect_is_not_followed(world, receivers):
    hook, elsewhere = receivers
    hook.status, hook.headers = 307, {"Location": elsewhere.url + PATH}
    await world.do("buy 1 ko")
    await world.desk.webhooks.flush()
    assert (elsewhere.tries, "307, a redirect" in await state(world)) == ([], True)


async def test_an_endpoint_that_hangs_delays_no_notice_and_no_other_endpoint(open_world, receivers, monkeypatch):
    for name in ("endpoints.TIMEOUT_SECONDS", "sending._LAST_WORDS_SECONDS"):
        monkeypatch.setattr(f"bot.webhooks.{name}", PATIENCE_SECONDS)
    hung, well = receivers
    hung.gate = asyncio.Event()
    world = await open_world(webhook_urls=f"{hung.url}{PATH},{well.url}{PATH}", webhook_secret=SECRET)
    async with keep_up(world.desk, Mode()):
        await world.do("buy 1 ko")
        await until(lambda: hung.tries)
        assert kinds(await world.do("buy 1 nvda")) == ["fill"]
        await until(lambda: len(well.taken) == 2)
        assert hung.taken == []
        hung.gate.set()
    assert hung.taken == well.taken


async def test_a_timeout_and_a_failed_handshake_are_named(open_world, hook, monkeypatch):
    monkeypatch.setattr("bot.webhooks.endpoints.TIMEOUT_SECONDS", 0)
    hook.gate = asyncio.Event()
    world = await open_world(**hook.settings)
    await world.do("buy 1 ko")
    await world.desk.webhooks.flush()
    assert "did not answer in time" in await state(world)
    monkeypatch.setattr("bot.webhooks.endpoints.TIMEOUT_SECONDS", PATIENCE_SECONDS)
    world.settings = Settings(**hook.settings | {"webhook_urls": hook.url.replace("http", "https") + PATH})
    await world.restart()
    await world.do("buy 1 ko")
    await world.desk.webhooks.flush()
    assert "check its certificate" in await state(world)


async def test_a_dead_endpoints_queue_is_bounded_and_its_address_is_kept_nowhere(open_world, caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}{PATH}"
        world = await open_world(webhook_urls=url, webhook_secret=SECRET)
        async with world.db.transaction() as tx:
            for number in range(1003):
                event = Event("alert", world.clock.now(), {"alert": number})
                await webhooks.add(tx, world.desk.owner_id, event, event.at)
        await world.desk.webhooks.flush()
        assert await state(world) == "⚠️ It could not be reached. 1000 events are waiting. 3 events were given up."
        assert await world.count("notices", "facts_json LIKE '%\"alert\":2}%'") == 0
        await world.say("/lang zh")
        assert "1000 个事件" in text(await world.say("/status"))
        await later(world, days=3)
        assert await queued(world) == 0
        with pytest.raises(Unavailable, match=r"could not be reached\. 1000 events were given up"):
            await (await checks.for_desk(world.desk, world.settings))["Webhook 1"]()
    stored = b"".join(each.read_bytes() for each in world.path.parent.glob("world.db*")).decode(errors="replace")
    seen = "".join([stored, caplog.text, *map(text, world.screen.cards)])
    assert [each for each in (PATH, SECRET[6:]) if each in seen] == []


async def test_events_for_an_address_that_was_removed_expire_unsent(world, hook):
    await world.do("buy 1 ko")
    world.settings = Settings(recall_model_folder="off")
    await world.restart()
    await world.do("buy 1 nvda")
    await later(world, days=3)
    assert await queued(world) == 1
    await world.restart()
    assert (await queued(world), hook.tries) == (0, [])


async def test_doctor_reports_events_that_fail_even_when_its_ping_is_taken(world, hook):
    check = (await checks.for_desk(world.desk, world.settings))["Webhook 1"]
    assert (await check(), hook.taken[0]["type"]) == ("it took a signed ping", "ping")
    hook.status = 422
    await world.do("buy 1 ko")
    await world.desk.webhooks.flush()
    hook.status = 200
    with pytest.raises(Unavailable, match=r"It answered 422\. 1 event is waiting"):
        await check()


@pytest.mark.long
async def test_a_replay_and_the_demo_send_nothing(hook, tmp_path, monkeypatch):
    for name, value in hook.settings.items():
        monkeypatch.setenv(name.upper(), value)
    lines, data = ["/buy 1 KO", "/press Approve", "/status"], make_folder(tmp_path / "data")
    for arguments in (["demo"], ["chat", "--data", data, "--at", "2026-08-17T10:00"]):
        done = await asyncio.to_thread(pocketdesk, *arguments, "--json", lines=lines)
        assert "fill" in [each["kind"] for each in done.cards]
    assert (done.cards[-1]["data"]["services"]["Webhook 1"], hook.tries) == ("off, since the prices are not live", [])
    hook.status = 401
    assert "✗ Webhook 1: It answered 401. Check its address" in (await call("doctor", "--data", data)).output


@pytest.mark.parametrize(
    ("name", "value", "told"),
    [
        ("WEBHOOK_URLS", "example.com/private-path", "addresses such as"),
        ("WEBHOOK_URLS", "https://example.com/a, ftp://example.com/private-path", "addresses such as"),
        ("WEBHOOK_SECRET", "private-path-and-not-base64-at-all", "openssl rand"),
        ("WEBHOOK_SECRET", "whsec_c2hvcnQ=", "24 to 64"),
    ],
)
def test_a_bad_setting_is_named_and_not_shown(monkeypatch, name, value, told):
    monkeypatch.setenv(name, value)
    with pytest.raises(CannotStart, match=f"{name} .*{told}") as refusal:
        load_settings()
    assert "private-path" not in str(refusal.value)


async def test_addresses_need_a_secret_and_each_is_redacted(open_world, hook):
    with pytest.raises(CannotStart, match="needs WEBHOOK_SECRET"):
        await open_world(webhook_urls=hook.url)
    first, second = "https://example.com/a,b", "https://example.com/second"
    settings = Settings(webhook_urls=f" {first} , {second},{first},", webhook_secret=SECRET)
    assert settings.webhook_addresses == [first, second]
    assert settings.redactor(f"{second} {SECRET[6:]}") == "[secret removed] [secret removed]"


async def test_a_full_disk_does_not_repeat_an_event_at_every_poll(world, hook):
    await world.do("buy 10 ko")
    await (disk := Disk(world.db)).fill()
    for _ in range(4):
        await world.desk.webhooks.flush()
    assert len(hook.taken) == 1
    await disk.make_room()
    await world.desk.webhooks.flush()
    assert len({each["id"] for each in hook.taken}) == 1
    assert "ok" in await state(world)
