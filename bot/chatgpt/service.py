"""The requests that a login makes to OpenAI. They block, and no error from here holds a token."""

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from agent.models.faults import ModelDown
from core.language import tr

# OpenAI's own way in for an app that has no client id yet. The callback then gives it one.
NEW_CLIENT = "dynamic_agent_client"
PLAN_SCOPE = "chatgpt.tokens.use.direct"
_SCOPES = f"openid profile email offline_access resource.invoke {PLAN_SCOPE}"
_RESOURCE = "https://api.openai.com/v1"
_TIMEOUT_SECONDS = 20
_USUAL_LIFE_SECONDS, _LONGEST_LIFE_SECONDS = 3600, 86_400


class Denied(ModelDown):
    """OpenAI answered no."""

    def __init__(self, status: int, code: str) -> None:
        super().__init__(tr("OpenAI refused the ChatGPT login ({code}).", code=code or status))
        self.status, self.code = status, code


@dataclass(frozen=True)
class Grant:
    """What is missing is empty: a reply that is odd in one part may still hold the only live refresh token."""

    access: str = field(repr=False)
    refresh: str = field(repr=False)
    identity: str = field(repr=False)
    scopes: tuple[str, ...]
    life_seconds: float


@dataclass(frozen=True)
class Service:
    """Each request raises `Denied`, or `ModelDown` if a later try could succeed."""

    issuer: str
    api_url: str

    def authorization_url(self, client_id: str | None, **attempt: str) -> str:
        client = {"client_id": client_id} if client_id else {"client_id": NEW_CLIENT, "agent_name_hint": "Pocketdesk"}
        fixed = {"response_type": "code", "scope": _SCOPES, "resource": _RESOURCE, "code_challenge_method": "S256"}
        return f"{self.issuer}/api/accounts/authorize?{urlencode(client | fixed | attempt)}"

    def exchange(self, client_id: str, code: str, verifier: str, redirect_uri: str) -> Grant:
        return self._grant(
            "authorization_code", client_id=client_id, code=code, code_verifier=verifier, redirect_uri=redirect_uri
        )

    def refresh(self, client_id: str, token: str) -> Grant:
        return self._grant("refresh_token", client_id=client_id, refresh_token=token)

    def revoke(self, client_id: str, token: str) -> None:
        form = {"token": token, "token_type_hint": "refresh_token", "client_id": client_id}
        _ask(self._discovered("revocation_endpoint"), form)

    def signing_keys(self) -> list[dict[str, Any]]:
        return _objects(_ask(self._discovered("jwks_uri")).get("keys"))

    def models(self, access: str) -> tuple[str, ...]:
        found = _objects(_ask(f"{self.api_url}/models", bearer=access).get("models"))
        return tuple(
            str(each["slug"]) for each in found if each.get("slug") and each.get("visibility", "list") == "list"
        )

    def _grant(self, grant_type: str, **form: str) -> Grant:
        body = _ask(
            f"{self.issuer}/api/accounts/oauth/token", {"grant_type": grant_type, "resource": _RESOURCE, **form}
        )
        access, refresh, identity, scope = (
            value if isinstance(value := body.get(name), str) else ""
            for name in ("access_token", "refresh_token", "id_token", "scope")
        )
        life = body.get("expires_in")
        is_sane = isinstance(life, int | float) and 0 <= life <= _LONGEST_LIFE_SECONDS
        return Grant(
            access, refresh, identity, tuple(scope.split()), float(life or 0) if is_sane else _USUAL_LIFE_SECONDS
        )

    def _discovered(self, name: str) -> str:
        url = str(_ask(f"{self.issuer}/.well-known/openid-configuration").get(name))
        if not url.startswith(f"{self.issuer}/"):
            raise unreadable()
        return url


def unreadable() -> ModelDown:
    return ModelDown(tr("OpenAI’s login service gave a reply that cannot be read. Try again in a few minutes."))


def _ask(url: str, form: dict[str, str] | None = None, bearer: str | None = None) -> dict[str, Any]:
    import httpx

    headers = {"Accept": "application/json"} | ({"Authorization": f"Bearer {bearer}"} if bearer else {})
    try:
        # It follows no redirect, which would carry the token elsewhere.
        reply = httpx.request("POST" if form else "GET", url, data=form, headers=headers, timeout=_TIMEOUT_SECONDS)
    except (httpx.HTTPError, OSError, ValueError):
        reply = None
    if reply is None or reply.status_code in (408, 429) or reply.is_server_error:
        raise ModelDown(tr("OpenAI’s login service is not answering. Try again in a few minutes."))
    try:
        body = next(iter(_objects([reply.json()])), {})
    except ValueError:
        body = {}
    if not reply.is_success:
        # It comes in OAuth's form or in the API's.
        error = body.get("error")
        code = str((error.get("code") if isinstance(error, dict) else error) or "")
        raise Denied(reply.status_code, code if re.fullmatch(r"[a-z_]{1,60}", code) else "")
    return body


def _objects(items: object) -> list[dict[str, Any]]:
    return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []
