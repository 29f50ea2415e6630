"""What is asked of an installed `pocketdesk`, from another folder, with no network and none of the user's settings."""

import json
import re
import tempfile
import tomllib
import wave
from pathlib import Path

from tests.installing.machine import PROJECT, expect

EXTRAS = {"keyring": "keyring", "perps": "ccxt", "semantic": "fastembed", "voice": "faster_whisper"}
_REPLAY = ("--data", "prices", "--at", "2024-03-04T10:00", "--json")
_DATA_FILES = """
import pathlib, sys, core
root = pathlib.Path(core.__file__).parent.parent
print(*(name for name in sys.stdin.read().split() if not (root / name).is_file()))
"""


class Program:
    def __init__(self, machine, path):
        self._machine, self._path = machine, path
        self.python = path.resolve().with_name("python")
        self._folder = Path(tempfile.mkdtemp(dir=machine.elsewhere))
        (self._folder / "prices" / "daily").mkdir(parents=True)
        days = [f"2024-03-0{day},60,61,59,60,1000\n" for day in (1, 4, 5)]
        (self._folder / "prices" / "daily" / "KO.csv").write_text("".join(["date,open,high,low,close,volume\n", *days]))
        with wave.open(str(self._folder / "note.wav"), "wb") as note:
            note.setparams((1, 2, 16_000, 0, "NONE", ""))
            note.writeframes(bytes(32_000))

    def _run(self, *command, code=0, typed="", **settings):
        environment = {
            "HOME": str(self._machine.elsewhere),
            "TMPDIR": str(self._folder),
            "POCKETDESK_HOME": tempfile.mkdtemp(dir=self._folder),
            "PYTHONPATH": str(PROJECT / "tests" / "offline"),
            # As on Windows and in small images, the system has no time zones.
            "PYTHONTZPATH": "",
        }
        return self._machine.run(*command, cwd=self._folder, environment=environment | settings, code=code, typed=typed)

    def is_on_python(self, version):
        expect(f" {version}." in self._run(self.python, "--version"), f"it is not on Python {version}")

    def has_every_file(self):
        """Prompts, procedures, migrations and translations are read only when they are needed."""
        packages = ("bot", "agent", "trading", "brokers", "market", "storage", "core")
        tracked = self._machine.run("git", f"--git-dir={self._machine.repository}", "ls-files", *packages)
        expect(".po" in tracked, "the repository lists no files")
        missing = self._run(self.python, "-c", _DATA_FILES, typed=tracked).strip()
        expect(not missing, f"it lacks {missing}")

    def has_only(self, *extras):
        ask = f"import importlib.util as i; print(*(e for e, m in {EXTRAS}.items() if i.find_spec(m)))"
        found = self._run(self.python, "-c", ask).split()
        expect(found == sorted(extras), f"its extras are {found}, not {extras}")

    def loads(self, *modules):
        """Versions that resolve together may still not import."""
        self._run(self.python, "-c", f"import {', '.join(modules)}")

    def passes(self, *tests):
        """The project's own tests, on the versions that this installation was given. It adds the test tools to it."""
        clone = self._machine.clone("for-the-tests")
        tools = tomllib.loads((clone / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]["dev"]
        # By name alone, so that nothing which is installed is changed.
        names = [re.match(r"[\w-]+", each)[0] for each in tools]
        self._machine.run("uv", "pip", "install", "--python", self.python, *names)
        printed = self._machine.run(self.python, "-m", "pytest", "--quiet", *tests, cwd=clone)
        expect("skipped" not in printed, printed)

    def plays_the_demo(self):
        printed = self._run(self._path, "demo", "--tour", "--json", typed="/backtest sma-cross KO last 1 year\n")
        cards = [json.loads(line) for line in printed.splitlines()]
        kinds = [card["kind"] for card in cards]
        expect(kinds == ["quote", "proposal", "fill", "backtest"], f"the demo printed {printed}")
        expect(Path(cards[1]["files"][0]).read_bytes().startswith(b"\x89PNG"), "the proposal has no chart")

    def commands_for_missing(self, *extras):
        """Uses each extra as a person would, and gives the commands that the desk answers with."""
        said, balance = {}, ("do", "/balance", "--data", "prices")
        if "keyring" in extras:
            said["keyring"] = self._run(self._path, *balance, code=1, POCKETDESK_KEYRING="telegram_bot_token")
        if "perps" in extras:
            keys = {"BYBIT_API_KEY": "made-up-key", "BYBIT_SECRET": "made-up-secret"}
            said["perps"] = self._run(self._path, *balance, code=1, BROKER_SERVICE="bybit", **keys)
        lines = {"semantic": "/recall a strike", "voice": "/send note.wav"}
        if asked := [each for each in extras if each in lines]:
            printed = self._run(self._path, "chat", *_REPLAY, typed="".join(f"{lines[each]}\n" for each in asked))
            said |= zip(asked, (json.loads(line)["text"] for line in printed.splitlines()), strict=True)
        found = {each: re.search(f"“{each}” extra, stop the desk and run `(.+?)`", said[each]) for each in extras}
        expect(all(found.values()), f"an extra is not named with its command: {said}")
        return {extra: match[1] for extra, match in found.items()}
