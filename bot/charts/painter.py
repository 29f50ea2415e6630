"""Draws pictures off the event loop, and each only once.

A thread will do for one person, and costs no memory. It shares the interpreter with the loop, though, so a desk on
which charts queue up moves them to a process.
"""

import asyncio
import pickle
import subprocess
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Timer

from bot.charts.pictures import Picture, draw

_KEPT = 64
_A_QUEUE = 2
_PATIENCE_SECONDS = 10


class Painter:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "charts")
        self._process: subprocess.Popen[bytes] | None = None
        self._drawn: deque[tuple[Picture, asyncio.Future[bytes]]] = deque(maxlen=_KEPT)

    async def draw(self, picture: Picture) -> bytes:
        """A picture names its minute, so within one, the same prices are drawn once for everyone."""
        png = next((png for earlier, png in self._drawn if earlier == picture), None)
        if png is None:
            is_crowded = sum(not each.done() for _, each in self._drawn) >= _A_QUEUE
            png = asyncio.get_running_loop().run_in_executor(self._thread, self._draw, picture, is_crowded)
            self._drawn.append((picture, png))
        return await asyncio.shield(png)

    def close(self) -> None:
        for _, png in self._drawn:
            png.cancel()
        self._thread.submit(self._end_process)
        self._thread.shutdown(wait=False)

    def _draw(self, picture: Picture, is_crowded: bool) -> bytes:
        if is_crowded or self._process:
            try:
                return self._draw_in_the_process(picture)
            except (OSError, EOFError, pickle.UnpicklingError):
                # If it was the picture that ended it, drawing that here says why.
                self._end_process()
        return draw(picture)

    def _draw_in_the_process(self, picture: Picture) -> bytes:
        # -P keeps the working folder off the path, where a folder named `core` or `market` would be imported.
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        process = self._process = self._process or subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, process_group=0
        )
        assert process.stdin and process.stdout  # noqa: PT018
        # The card of a sale waits for its chart, so a process that hangs must not be waited for.
        watchdog = Timer(_PATIENCE_SECONDS, process.kill)
        watchdog.start()
        try:
            process.stdin.write(pickle.dumps(picture))
            process.stdin.flush()
            png: bytes = pickle.load(process.stdout)
        finally:
            watchdog.cancel()
        return png

    def _end_process(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()


def _serve() -> None:
    """Until the desk has gone, however it went."""
    with suppress(EOFError):
        while True:
            pickle.dump(draw(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.flush()


if __name__ == "__main__":
    _serve()
