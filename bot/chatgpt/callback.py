"""Waits for the browser to come back to 127.0.0.1, or for its address to be pasted."""

import hmac
import os
import socketserver
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from queue import Empty, SimpleQueue
from urllib.parse import parse_qsl, urlsplit

from core.errors import CannotStart

# OpenAI fixes the host and the path. The usual port is tried first, so that a tunnel can be opened beforehand.
_PATH, _USUAL_PORT = "/auth/callback", 1455
WAIT_MINUTES = 10


class Callback:
    def __init__(self, state: str) -> None:
        self._state = state
        self._answers = SimpleQueue[dict[str, str]]()

    def offer(self, address: str) -> bool:
        """Whether it belongs to this attempt. Any other is ignored, so that no web page can end or hijack it."""
        try:
            parts = urlsplit(address.strip().strip("\"'<>"))
        except ValueError:
            return False
        query = dict(parse_qsl(parts.query))
        is_ours = parts.path.endswith(_PATH) and hmac.compare_digest(
            query.get("state", "").encode(), self._state.encode()
        )
        if is_ours:
            self._answers.put(query)
        return is_ours

    def wait(self) -> dict[str, str]:
        # In short waits, since on Windows a long one cannot be interrupted.
        for _ in range(WAIT_MINUTES * 60):
            with suppress(Empty):
                return self._answers.get(timeout=1)
        raise CannotStart(f"No login came within {WAIT_MINUTES} minutes. Run `pocketdesk login chatgpt` again.")

    @contextmanager
    def listening(self) -> Iterator[str]:
        """Yields the address that the browser is to be sent to."""
        try:
            server = _Server(self, _USUAL_PORT)
        except OSError:
            server = _Server(self, 0)
        with server:
            threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_address[1]}{_PATH}"
            finally:
                server.shutdown()

    @contextmanager
    def reading_pastes(self, complain: Callable[[], None]) -> Iterator[None]:
        done = threading.Event()

        def read() -> None:
            for line in _typed_lines(done):
                if self.offer(line):
                    return
                if line.strip():
                    complain()

        threading.Thread(target=read, daemon=True).start()
        try:
            yield
        finally:
            done.set()


def _typed_lines(done: threading.Event) -> Iterator[str]:
    """Past `sys.stdin`'s buffer, whose lock a thread that is still waiting would hold while Python exits."""
    line = b""
    with suppress(OSError, ValueError):
        while not done.is_set() and (byte := os.read(sys.stdin.fileno(), 1)):
            line += byte
            if byte == b"\n":
                yield line.decode(errors="replace")
                line = b""
    yield line.decode(errors="replace")


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    # On Windows it would let this share a port that another program is listening on.
    allow_reuse_address = os.name != "nt"

    def __init__(self, callback: Callback, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.callback = callback


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        is_ours = self.server.callback.offer(self.path)
        page = b"You can close this page, and go back to Pocketdesk." if is_ours else b"This is not the login in hand."
        self.send_response(200 if is_ours else 400)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(page)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(page)

    def log_message(self, format: str, *args: object) -> None:
        """The address holds the code, so it is not printed."""
