"""Keeps keys and tokens out of logs, prompts, chats and the database."""

import re
import threading
from collections.abc import Iterable

_OPTION = r"[A-Z]{1,5}\d?\d{6}[CP]\d{8}"
# Bot tokens and the keys of the usual providers and brokers, whoever they belong to.
_KEY_SHAPES = (
    r"(?<!\d)\d{6,12}(?::|%3A)[\w-]{30,}",
    r"(?<![\w-])[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{25,}",
    # Not the words of a headline about SK Hynix.
    r"\bsk-(?!(?:[a-z0-9]{1,15}-){3,30}[a-z0-9]{1,15}(?![\w-]))[\w-]{20,}",
    r"\bAIza[\w-]{30,}",
    r"\btgp_v\d_[\w-]{30,}",
    r"\brh-api-[\da-fA-F-]{36}",
    r"(?<![\w/-])BSA[\w-]{28}(?![\w-])",
    rf"\b(?!{_OPTION}\b)[PA]K[A-Z0-9]{{18,24}}\b",
    r"(?<=[?&])(?i:api[_-]?(?:key|token|secret)|(?:client_)?secret)=[\w%-]{16,}",
)
# Local servers take any key, and people use words like "ollama", which must stay readable.
_SHORTEST_SECRET = 8
_MOST_LEARNT = 16

# The rest is too loose for logs, which are full of hashes, but nobody has a reason to type one in a chat.
_LINK = re.compile(r"https?://\S+|(?<![\w.-])(?:[\w-]+\.)+[a-z]{2,}/\S*")
# Newspapers put tokens in their gift links, so a plain `token` counts only in the address of an API.
_API_TOKEN = re.compile(r"[?&](?:access_)?(?:token|key)=[\w%-]{16}", re.IGNORECASE)
# Long, and no secret: an option, an order's id, an Ethereum or a Bitcoin address.
_PUBLIC = re.compile(
    rf"\b{_OPTION}\b|(?<=^/cancel )#\S+|\b0x[\da-fA-F]{{40}}\b"
    r"|(?<![\w+/-])(?:bc1[a-z\d]{39,59}|[13][1-9A-HJ-NP-Za-km-z]{33})(?![\w+/=-])"
)
_IS = r"(?:[ _-]id)?[\"']?(?: is:? |\s{0,3}[=:]\s{0,3})[\"'`]?"
_CALLED_A_KEY = re.compile(rf"(?:(?:api|secret|private)[ -]?key|_key|_secret|_token|password){_IS}(\S{{12,}})", re.I)
# Traders use these words too, so what follows must look more like a key.
_PERHAPS_CALLED_A_KEY = re.compile(rf"(?:key|secret|token){_IS}([a-z\d]{{16,}})", re.IGNORECASE)
_UNBROKEN = re.compile(r"[A-Za-z\d]{32,}")
_BASE64 = re.compile(r"[A-Za-z\d+/_-]{32,}=?")
_JOLT = re.compile(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])")


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._given, self._learnt, self._learning = tuple(secrets), list[str](), threading.Lock()
        self._pattern = _pattern_for(self._given)

    def learn(self, *secrets: str) -> None:
        """For tokens that are replaced while the desk runs. The oldest, long dead, are forgotten."""
        with self._learning:
            if new := [each for each in secrets if each not in self._learnt]:
                self._learnt = [*self._learnt, *new][-_MOST_LEARNT:]
                self._pattern = _pattern_for([*self._given, *self._learnt])

    def __call__(self, text: str) -> str:
        return self._pattern.sub("[secret removed]", text)

    def finds_a_key_in(self, message: str) -> bool:
        words = _PUBLIC.sub(" ", _LINK.sub(" ", message))
        return bool(
            self._pattern.search(message)
            or any(re.search(r"\bapi\b", link) and _API_TOKEN.search(link) for link in _LINK.findall(message))
            or any(re.search(r"\d|[a-z][A-Z]", value) for value in _CALLED_A_KEY.findall(words))
            or any(map(_looks_random, _PERHAPS_CALLED_A_KEY.findall(words)))
            or any(not (run.isalpha() or run.isdigit()) or _jolts(run) > 3 for run in _UNBROKEN.findall(words))
            or any(_is_base64(run) for run in _BASE64.findall(words))
        )


def _pattern_for(secrets: Iterable[str]) -> re.Pattern[str]:
    known = [re.escape(secret) for secret in secrets if len(secret) >= _SHORTEST_SECRET]
    return re.compile("|".join([*sorted(known, key=len, reverse=True), *_KEY_SHAPES]))


def _is_base64(run: str) -> bool:
    """Mixed case sets it apart from a UUID, and disorder from a model's name or a list with slashes."""
    return run not in (run.lower(), run.upper()) and (run.endswith("=") or _looks_random(run))


def _looks_random(run: str) -> bool:
    # Random letters and digits jolt at two places in five.
    return _jolts(run) * 5 >= len(run)


def _jolts(run: str) -> int:
    return len(_JOLT.findall(run))
