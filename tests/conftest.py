import gc
import logging
import os
import shutil
from collections import defaultdict
from contextlib import AsyncExitStack
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings

import tests.offline.sitecustomize  # noqa: F401
from bot.setting_forms import REAL_BROKERS
from storage.db import open_database
from tests.broker_worlds import BROKERS
from tests.databases import create_if_missing
from tests.standins.models import ModelServer
from tests.standins.seats import Seats
from tests.standins.telegram import BotApi
from tests.world import MONDAY, World, bar

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

_SETTINGS = (
    *(f"{name.upper()}_" for name in REAL_BROKERS),
    "LIVE_",
    "AGENT_",
    "CHATGPT_",
    "WEBHOOK_",
    "COST_",
    "VOICE_",
    "TELEGRAM_",
    "DISCORD_",
    "NEWS_",
    "NEWSAPI_",
    "MASSIVE_",
    "BRAVE_",
    "FRED_",
    "PAPER_",
    "BROKER_",
    "POCKETDESK_",
    "OPENAI_",
    "ANTHROPIC_",
)

_MEMORY = Path("/dev/shm")


def pytest_configure(config):
    config.addinivalue_line("markers", "long_except(count): its cases are long, but for that many, evenly spread")
    # Each commit waits for the disk, and no test cuts the power. A container's share of memory can be tiny.
    if _MEMORY.is_dir() and shutil.disk_usage(_MEMORY).free > 2**31:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(_MEMORY))
    # At Python's own thresholds, a tenth of the suite's time goes on looking through modules for garbage.
    gc.set_threshold(50_000, 10, 10)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    cases_of = defaultdict(list)
    for item in items:
        if (marker := item.get_closest_marker("long_except")) and not item.get_closest_marker("long"):
            cases_of[item.parent, item.originalname, *marker.args].append(item)
    for (*_, count), cases in cases_of.items():
        # The last case is always kept, and the first if two are.
        kept = {cases[-1 - n * (len(cases) - 1) // max(count - 1, 1)] for n in range(count)}
        for case in set(cases) - kept:
            case.add_marker("long")


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    """No test sees the developer's keys, `.env` or home."""
    for name in list(os.environ):
        if name.startswith(_SETTINGS) or name.upper().endswith(("_API_KEY", "_PROXY")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("POCKETDESK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("RECALL_MODEL_FOLDER", "off")
    monkeypatch.setenv("VOICE_PROVIDER", "off")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    # No stand-in speaks TLS, and each new client would read every root certificate.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def no_fault_is_swallowed(caplog):
    """Jobs and the executor log a fault and carry on, which must not let a test pass."""
    yield
    faults = [each for each in caplog.get_records("call") if each.levelno >= logging.ERROR]
    assert [each.getMessage() for each in faults if each.name.startswith(("bot.jobs", "trading."))] == []


@pytest.fixture
async def db(tmp_path):
    async with open_database(await create_if_missing(tmp_path / "test.db")) as opened:
        yield opened


@pytest.fixture
async def open_world(tmp_path):
    async with AsyncExitStack() as stack:

        async def open_one(**settings):
            world = World(tmp_path / "world.db", **settings)
            await world.start()
            stack.push_async_callback(world.stop)
            return world

        yield open_one


@pytest.fixture
async def world(open_world):
    return await open_world()


@pytest.fixture
async def bot_api():
    async with BotApi().serving() as api:
        yield api
    assert api.violations == []


@pytest.fixture
async def model_server():
    async with ModelServer().serving() as server:
        yield server
    assert server.violations == []


@pytest.fixture
async def ears():
    # Here, since it loads FFmpeg.
    from tests.standins.transcription import TranscriptionServer

    async with TranscriptionServer().serving() as server:
        yield server
    assert server.violations == []


@pytest.fixture
async def open_at(tmp_path, monkeypatch):
    """Opens a desk whose book is at a real broker's stand-in."""
    worlds = []
    # Without it, the SDKs search the whole environment for a proxy, four times in each request.
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    async with AsyncExitStack() as stack:

        async def open_one(name, before=lambda world: None, **settings):
            for target, value in BROKERS[name].patches.items():
                monkeypatch.setattr(target, value)
            world = BROKERS[name].world(tmp_path / f"{name}.db", **settings)
            before(world)
            await world.connect(stack)
            await world.start()
            stack.push_async_callback(world.stop)
            worlds.append(world)
            return world

        yield open_one
    assert [each for world in worlds for each in world.server.violations] == []


@pytest.fixture
def open_alpaca(open_at):
    return partial(open_at, "alpaca")


@pytest.fixture
async def alpaca(open_alpaca):
    return await open_alpaca()


@pytest.fixture(params=["paper", "alpaca"])
async def either(request, open_world, open_alpaca):
    """A desk on each broker of stocks in turn."""
    return await (open_world if request.param == "paper" else open_alpaca)()


@pytest.fixture
def seats(model_server):
    model_server.improviser = Seats()
    return model_server.improviser


@pytest.fixture
def open_studio(open_world, model_server, seats):
    """A desk with a model that plays every seat, and over a year of a gently rising KO."""

    async def open_one(provider="together", **settings):
        world = await open_world(**(model_server.settings(provider) if provider else {}) | settings)
        closes = [
            (MONDAY - timedelta(days=days), round(99 - days / 20 + days % 3 / 2, 2)) for days in range(420, 0, -1)
        ]
        world.market.daily["KO"] = [bar(day, close, close + 1, close - 1, close) for day, close in closes]
        return world

    return open_one


@pytest.fixture
async def studio(open_studio):
    return await open_studio()
