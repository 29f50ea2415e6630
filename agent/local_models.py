"""What the two models that run on this machine share: the one for meaning, and the one for speech."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")


def quieten_libraries() -> None:
    """Call it before they are imported, which is when they read these."""
    # Both report to their makers by default.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # A bar would be drawn over the terminal's prompt.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


def in_background(work: Callable[[], T]) -> asyncio.Future[T]:
    """Not on the loop's own threads, which the program waits for at exit: a download can take minutes."""
    outcome = Future[T]()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:  # noqa: BLE001
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], name="local model", daemon=True).start()
    return asyncio.wrap_future(outcome)
