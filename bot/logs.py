"""Logging to standard error and a file, with secrets removed from every line and traceback."""

import logging
from logging.handlers import TimedRotatingFileHandler
from pathlib import Path

from core.errors import DiskFull
from core.language import in_english
from core.secrets import Redactor

_DAYS_KEPT = 3
# They log whole URLs, which hold the bot's token, or chatter about what the adapters already report.
_QUIETED = {
    logging.WARNING: ("httpx", "httpx2", "httpcore", "httpcore2", "telegram", "openai", "anthropic"),
    logging.ERROR: ("apscheduler", "discord", "matplotlib", "py.warnings"),
    logging.CRITICAL: ("yfinance", "telegram.request"),
}


class _Redacting(logging.Formatter):
    def __init__(self, redact: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        if isinstance(record.args, tuple):
            record.args = tuple(map(in_english, record.args))
        return self._redact(super().format(record))


def _is_news(record: logging.LogRecord) -> bool:
    """A full disk is logged once. A traceback for all that it stops would fill whatever room is made."""
    return not (record.exc_info and isinstance(record.exc_info[1], DiskFull))


def start_logging(redact: Redactor, console_level: int, folder: Path | None = None) -> None:
    """With a folder, also to a file there that is rotated at midnight."""
    handlers: list[logging.Handler] = [logging.StreamHandler()]
    handlers[0].setLevel(console_level)
    if folder:
        folder.mkdir(mode=0o700, exist_ok=True)
        handlers.append(
            TimedRotatingFileHandler(
                folder / "pocketdesk.log", "midnight", backupCount=_DAYS_KEPT, encoding="utf-8", delay=True
            )
        )
    for handler in handlers:
        handler.setFormatter(_Redacting(redact))
        handler.addFilter(_is_news)
    # Otherwise a line that cannot be written is printed as it came, secrets and all.
    logging.raiseExceptions = False
    logging.basicConfig(level=logging.INFO, handlers=handlers, force=True)
    logging.captureWarnings(True)
    for floor, names in _QUIETED.items():
        for name in names:
            logging.getLogger(name).setLevel(floor)
