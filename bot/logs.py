"""Logging to standard error, with secrets removed from every line and traceback."""

import logging

from core.secrets import Redactor

# They log whole URLs, which hold the bot's token, or chatter about what the adapters already report.
_QUIETED = {
    logging.WARNING: ("httpx", "httpx2", "httpcore", "httpcore2", "telegram", "openai", "anthropic"),
    logging.ERROR: ("apscheduler", "matplotlib", "py.warnings"),
    logging.CRITICAL: ("yfinance",),
}


class _Redacting(logging.Formatter):
    def __init__(self, redact: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        return self._redact(super().format(record))


def start_logging(redact: Redactor, level: int) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Redacting(redact))
    logging.basicConfig(level=level, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for floor, names in _QUIETED.items():
        for name in names:
            logging.getLogger(name).setLevel(max(floor, level))
