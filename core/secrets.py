"""Keeps keys and tokens out of logs, prompts, chats and the database."""

import re
from collections.abc import Iterable

# Bot tokens and the keys of the usual model providers, whoever they belong to.
_KEY_SHAPES = (
    r"(?<!\d)\d{6,12}(?::|%3A)[\w-]{30,}",
    r"(?<![\w-])[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{25,}",
    r"\bsk-[\w-]{20,}",
    r"\bAIza[\w-]{30,}",
    r"\b[PA]K(?=[A-Z]*\d)[A-Z0-9]{18,24}\b",
)
# Too loose for logs, which are full of hashes, but nobody has a reason to type one in a chat.
_SOME_KEY = re.compile(
    r"(?<![A-Za-z0-9/])(?=[A-Za-z]{0,99}\d)(?=\d{0,99}[A-Za-z])[A-Za-z0-9]{32}"
    r"|(?i:(?:_key|_secret|_token|password) ?[=:] ?[\"']?(?=\S{0,99}\d)\S{12})"
)
# Local servers take any key, and people use words like "ollama", which must stay readable.
_SHORTEST_SECRET = 8


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        known = [re.escape(secret) for secret in secrets if len(secret) >= _SHORTEST_SECRET]
        self._pattern = re.compile("|".join([*sorted(known, key=len, reverse=True), *_KEY_SHAPES]))

    def __call__(self, text: str) -> str:
        return self._pattern.sub("[secret removed]", text)

    def finds_a_key_in(self, message: str) -> bool:
        without_links = re.sub(r"https?://\S+", "", message)
        return bool(self._pattern.search(message) or _SOME_KEY.search(without_links))
