"""The real `pocketdesk` program, in a process of its own."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from tests.shared import PROJECT

PROGRAM = str(Path(sys.executable).with_name("pocketdesk"))


def environment(**settings):
    return {**os.environ, "PYTHONPATH": os.pathsep.join([str(PROJECT / "tests" / "offline"), str(PROJECT)]), **settings}


def pocketdesk(*arguments, lines=(), **settings):
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        input="".join(f"{line}\n" for line in lines),
        capture_output=True,
        text=True,
        env=environment(**settings),
        timeout=300,
    )
    if "--json" in arguments:
        done.cards = [json.loads(line) for line in done.stdout.splitlines()]
    return done


class Running:
    def __init__(self, process):
        self.process, self.output = process, ""
        self.reading = asyncio.create_task(self._read())

    async def _read(self):
        while chunk := await self.process.stdout.read(4096):
            self.output += chunk.decode(errors="replace")

    async def end(self, kill=False):
        if self.process.returncode is None:
            self.process.kill() if kill else self.process.terminate()
        await self.reading
        return await self.process.wait()


@asynccontextmanager
async def running(*arguments, **settings):
    process = await asyncio.create_subprocess_exec(
        PROGRAM,
        *map(str, arguments),
        env=environment(**settings),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    program = Running(process)
    try:
        yield program
    finally:
        await program.end(kill=True)
        print(program.output)
