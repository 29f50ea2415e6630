"""Checks the ID token that a login returns."""

import base64
import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256

from core.errors import CannotStart

_CLOCK_SLACK_SECONDS = 60


def verified_claims(
    token: str, keys: Sequence[dict[str, Any]], issuer: str, client_id: str, nonce: str, now: datetime
) -> dict[str, Any]:
    """Raises `CannotStart`. Only RS256 is tried, whatever the token says of itself."""
    try:
        header, payload, signature = token.split(".")
        key_id = json.loads(_decoded(header)).get("kid")
        key = next(each for each in keys if each.get("kid") == key_id and each.get("kty") == "RSA")
        public = rsa.RSAPublicNumbers(*(int.from_bytes(_decoded(key[part])) for part in "en")).public_key()
        public.verify(_decoded(signature), f"{header}.{payload}".encode(), padding.PKCS1v15(), SHA256())
        claims: dict[str, Any] = json.loads(_decoded(payload))
        audience = claims.get("aud")
        passed = {
            "issuer": claims.get("iss") == issuer,
            "audience": client_id in (audience if isinstance(audience, list) else [audience]),
            "nonce": claims.get("nonce") == nonce,
            "expiry; check this machine's clock": claims.get("exp", 0) > now.timestamp() - _CLOCK_SLACK_SECONDS,
            "subject": bool(claims.get("sub")),
        }
    except (InvalidSignature, StopIteration, ValueError, KeyError, TypeError, AttributeError):
        passed = {"signature": False}
    if failed := next((name for name, is_right in passed.items() if not is_right), None):
        raise CannotStart(f"OpenAI's proof of who logged in failed its check ({failed}). Nothing was kept.")
    return claims


def _decoded(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))
