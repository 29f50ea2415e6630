"""Keeps keys and tokens out of logs, prompts, chats and the database."""

import re
from collections.abc import Iterable

# Bot tokens and the keys of the usual model providers, whoever they belong to.
_KEY_SHAPES = (r"(?<!\d)\d{6,12}(?::|%3A)[\w-]{30,}", r"\bsk-[\w-]{20,}", r"\bAIza[\w-]{30,}")
# Local servers take any key, and people use words like "ollama", which must stay readable.
_SHORTEST_SECRET = 8


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        known = [re.escape(secret) for secret in secrets if len(secret) >= _SHORTEST_SECRET]
        self._pattern = re.compile("|".join([*sorted(known, key=len, reverse=True), *_KEY_SHAPES]))

    def __call__(self, text: str) -> str:
        return self._pattern.sub("[secret removed]", text)
