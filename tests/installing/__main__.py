"""python -m tests.installing [WAY...]. Between them, the ways cover each source, installer, Python and extra."""

import os
import sys
import tempfile
from pathlib import Path

from tests.installing import dockerfile
from tests.installing.machine import Failed, Machine, expect
from tests.installing.program import EXTRAS, Program

# Each is imported only when a setting calls for it, so the demo proves nothing of them.
_ADAPTERS = (
    "bot.platforms.telegram.polling",
    "bot.platforms.discord.gateway",
    "agent.models.anthropic_messages",
    "agent.models.openai_responses",
    "alpaca.common.rest",
    "yfinance",
)
# A newer ccxt and a newer PyAV have each imported well, and failed at their first call.
_TESTS_OF_EXTRAS = (
    "tests/test_bybit_client.py",
    "tests/test_transcribers.py::test_a_note_is_decoded_for_whisper_at_its_rate",
)


def wheel(machine):
    """A wheel, with pipx, on Python 3.11: no extras, then one by the command that the desk gives."""
    machine.run(machine.installers / "uv", "build", "--out-dir", "dist", machine.clone("for-the-wheel"))
    (built,) = (machine.elsewhere / "dist").glob("*.whl")
    machine.run("pipx", "install", "--python", machine.python("3.11"), built)
    program = Program(machine, machine.folder / "pipx-bin" / "pocketdesk")
    program.has_only()
    program.has_every_file()
    program.plays_the_demo()
    # pipx installs every library again. Compiling them once more would prove nothing.
    machine.run("sh", "-c", f"PIP_COMPILE=false {program.commands_for_missing(*EXTRAS)['keyring']}")
    program.is_on_python("3.11")
    program.has_only("keyring")
    program.loads("keyring", *_ADAPTERS)


def git(machine):
    """A git URL, with uv tool, on Python 3.13: no extras, then all four, one by one, by the desk's commands."""
    url = f"git+{machine.repository.as_uri()}"
    machine.run(machine.installers / "uv", "tool", "install", "--python", machine.python("3.13"), url)
    program = Program(machine, machine.folder / "uv-bin" / "pocketdesk")
    program.has_only()
    program.has_every_file()
    for extra in EXTRAS:
        machine.run("sh", "-c", program.commands_for_missing(extra)[extra])
    program.is_on_python("3.13")
    program.has_only(*EXTRAS)
    program.loads(*EXTRAS.values(), *_ADAPTERS)
    program.plays_the_demo()
    program.passes(*_TESTS_OF_EXTRAS)


def clone(machine):
    """`make demo` in a new clone, then an extra by the command that the desk gives."""
    folder = machine.clone("a clone")
    environment = machine.environment | {"TMPDIR": str(machine.elsewhere)}
    printed = machine.run("make", "demo", f"PYTHON={sys.executable}", cwd=folder, environment=environment)
    expect("Bought 26 NVDA" in printed, f"the demo printed {printed}")
    program = Program(machine, folder / ".venv" / "bin" / "pocketdesk")
    machine.run("sh", "-c", program.commands_for_missing("keyring")["keyring"])
    program.has_only("keyring")


def docker(machine):
    """The Dockerfile's build stage, on the Python that it names, with one extra."""
    context = machine.clone("context")
    (context / ".env").write_text("TELEGRAM_BOT_TOKEN=secret\n")
    program = Program(machine, dockerfile.build(machine, context, machine.folder / "image", EXTRAS="perps"))
    program.has_only("perps")
    program.has_every_file()
    program.loads("ccxt")
    program.plays_the_demo()
    command = program.commands_for_missing("voice")["voice"]
    expect(command == "docker compose build --build-arg EXTRAS=perps,voice", f"it says to run {command}")


WAYS = {way.__name__: way for way in (wheel, git, clone, docker)}


def _processor_seconds():
    return sum(os.times()[:4])


def main(names):
    if unknown := set(names) - WAYS.keys():
        sys.exit(f"There is no way called {', '.join(unknown)}. The ways: {', '.join(WAYS)}.")
    failed = False
    with tempfile.TemporaryDirectory(prefix="pocketdesk-installs-") as folder:
        machine = Machine(Path(folder))
        for name in names or WAYS:
            before = _processor_seconds()
            try:
                WAYS[name](machine)
                print(f"ok {name} ({_processor_seconds() - before:.0f} s of CPU): {WAYS[name].__doc__}", flush=True)
            except Failed as failure:
                failed = True
                print(f"FAILED {name}: {failure}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main(sys.argv[1:])
