"""A real desk in a process of its own, timed from outside through the Telegram stand-in."""

import asyncio
import math
import os
import sys
import time
from collections import defaultdict
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import tests.offline.sitecustomize  # noqa: F401
from benchmarks.mid_session import SESSION, set_clock_back
from tests.process import PROGRAM, environment
from tests.standins.telegram import OWNER, TOKEN, BotApi, words

SECONDS_BACK = (datetime.now(UTC) - SESSION).total_seconds()
PATIENCE_SECONDS = 60
set_clock_back(SECONDS_BACK)


class TimedBotApi(BotApi):
    def __init__(self):
        super().__init__()
        self._awaited = defaultdict(list)
        # A home remembers the messages of its earlier launches.
        self._message_ids = count(time.time_ns() // 1000)

    def next_message(self, user=OWNER, holding=""):
        """When the desk next sends or edits a message with these words, and the message."""
        self._awaited[user].append((holding, shown := asyncio.get_running_loop().create_future()))
        return asyncio.ensure_future(asyncio.wait_for(shown, PATIENCE_SECONDS))

    async def ask(self, text, user=OWNER, holding=""):
        """The seconds until the answer, and the answer."""
        began, answer = time.perf_counter(), self.next_message(user, holding)
        self.write(text, user)
        shown, message = await answer
        return shown - began, message

    def _add(self, *arguments):
        return self._note(super()._add(*arguments))

    def _edit(self, *arguments):
        return self._note(super()._edit(*arguments))

    def _note(self, message):
        awaited = self._awaited[message["chat"]["id"]]
        if found := next((each for each in awaited if each[0] in words(message) and not each[1].done()), None):
            awaited.remove(found)
            found[1].set_result((time.perf_counter(), message))
        return message


@asynccontextmanager
async def new_home():
    """Beside the project, since the usual temporary folder may be in memory, where a synced commit costs nothing."""
    with TemporaryDirectory(prefix="home-", dir=sys.prefix) as folder:
        yield Path(folder)


@asynccontextmanager
async def desk_on(api, home, *flags, mid_session=True, **settings):
    given = {"pocketdesk_home": home, "telegram_bot_token": TOKEN, "telegram_base_url": api.url} | settings
    given |= {"telegram_owner_id": OWNER, "recall_model_folder": "off", "seconds_back": SECONDS_BACK}
    program = (sys.executable, "-m", "benchmarks.mid_session") if mid_session else (PROGRAM,)
    log = home / "output.txt"
    with log.open("w") as output:
        process = await asyncio.create_subprocess_exec(
            *program,
            "run",
            *map(str, flags),
            env=environment(**{name.upper(): str(value) for name, value in given.items()}),
            cwd=home,
            stdout=output,
            stderr=output,
        )
    try:
        yield process
    finally:
        process.terminate()
        await process.wait()
        assert "Traceback" not in log.read_text(), log.read_text()[-4000:]
    assert api.violations == []


def percentile(seconds, share=0.95):
    return sorted(seconds)[math.ceil(share * len(seconds)) - 1]


def spread(seconds):
    return (
        f"p95 {percentile(seconds) * 1000:.0f} ms, median {percentile(seconds, 0.5) * 1000:.0f} ms of {len(seconds):,}"
    )


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
