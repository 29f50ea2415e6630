"""The Ed25519 signature that Robinhood wants on every request."""

from base64 import b64decode, b64encode
from datetime import datetime

from core.errors import CannotStart

_SEED_BYTES = 32


class SigningKey:
    def __init__(self, private_key: str) -> None:
        """Raises `CannotStart` for text that is no key."""
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        try:
            raw = b64decode(private_key, validate=True)
        except ValueError:
            raw = b""
        # NaCl's own form of a private key is the seed and then the public key.
        if len(raw) not in (_SEED_BYTES, 2 * _SEED_BYTES):
            raise CannotStart(
                "ROBINHOOD_PRIVATE_KEY must be the private key in base64, which is 44 characters and ends with =. "
                "Nothing was sent."
            )
        self._key = Ed25519PrivateKey.from_private_bytes(raw[:_SEED_BYTES])

    @property
    def public(self) -> str:
        """As Robinhood's site asks for it."""
        return b64encode(self._key.public_key().public_bytes_raw()).decode()

    def headers(self, api_key: str, now: datetime, method: str, target: str, body: bytes) -> dict[str, str]:
        """`target` is the path with its query. It and `body` must go out byte for byte as they are here."""
        timestamp = str(int(now.timestamp()))
        signature = self._key.sign(f"{api_key}{timestamp}{target}{method}".encode() + body)
        return {"x-api-key": api_key, "x-timestamp": timestamp, "x-signature": b64encode(signature).decode()}
