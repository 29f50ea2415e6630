"""What counts as a pasted key, and what must not."""

import base64
import random
import string
from uuid import UUID

import pytest

from core.secrets import Redactor

ALPHANUMERIC = string.ascii_letters + string.digits
HEX = "0123456789abcdef" * 2


def drawn(dice, alphabet, length):
    return "".join(dice.choices(alphabet, k=length))


KEYS = {
    "together": lambda dice: "tgp_v1_" + base64.urlsafe_b64encode(dice.randbytes(32)).decode().rstrip("="),
    "robinhood key": lambda dice: f"rh-api-{UUID(bytes=dice.randbytes(16))}",
    "robinhood private key": lambda dice: base64.b64encode(dice.randbytes(32)).decode(),
    "brave": lambda dice: "BSA" + drawn(dice, ALPHANUMERIC + "-_", 28),
    "alpaca paper id": lambda dice: "PK" + drawn(dice, string.ascii_uppercase + string.digits, 18),
    "alpaca live id": lambda dice: "AK" + drawn(dice, string.ascii_uppercase + "234567", 24),
    "alpaca secret": lambda dice: drawn(dice, ALPHANUMERIC, dice.choice([40, 44])),
    "labelled": lambda dice: "api key: " + drawn(dice, ALPHANUMERIC, 18),
    "in an address": lambda dice: f"https://example.com/v1?q=ko&apikey={dice.randbytes(16).hex()}",
}


@pytest.mark.parametrize("kind", KEYS)
def test_every_key_of_a_kind_is_found(kind):
    dice, redactor = random.Random(kind), Redactor()
    keys = [KEYS[kind](dice) for _ in range(1000)]
    assert [key for key in keys if not redactor.finds_a_key_in(f"is this right? {key}.")] == []


@pytest.mark.parametrize(
    "pasted",
    [
        "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
        "my password is hunter2hunter2",
        "my key is x9Kq2mVt7Lw3RbN8cY",
        '{"apiKey": "x9Kq2mVt7Lw3RbN8cY"}',
        "https://finnhub.io/api/v1/quote?symbol=KO&token=c1a2b3c4d5e6f7g8h9i0",
        f"/cancel 0x{HEX}{HEX}",
    ],
)
def test_other_keys_are_found(pasted):
    assert Redactor().finds_a_key_in(pasted)


@pytest.mark.parametrize(
    "ordinary",
    [
        "/cancel #6148effc-c0b1-486c-8940-a1d099456be6",
        "/cancel #6148effc-c0b1-486c-8940-a1d099456be6-stop",
        f"/cancel #{HEX}",
        "sell AKRO1241213C00250000",
        "the key is AAPL241213C00250000",
        "spread AAPL241213C00250000/AAPL241213C00260000",
        "the key is 200-day-average support, and the token is 1INCH-USD",
        "my api key is misconfigured, I think",
        "McDonalds/PayPal/BlackRock/JPMorgan/NextEra/AbbVie",
        "/model add q together Qwen/Qwen3-Coder-480B-A35B-Instruct-FP8",
        "https://www.bloomberg.com/news/articles/2026-03-09/ko?accessToken=eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9",
        f"(apnews.com/article/fed-rates-{HEX})",
        "https://example.com/news/sk-hynix-beats-estimates-on-memory-demand",
        "is 1A1zP1eP5QGefi2DMPTfTL5SLmv7DivfNa a whale?",
        "or 0xde0B295669a9FD93d5F28D9Ec85E40f4cb697BAe",
    ],
)
def test_ordinary_messages_hold_no_key(ordinary):
    assert not Redactor().finds_a_key_in(ordinary)
    assert Redactor()(ordinary) == ordinary
