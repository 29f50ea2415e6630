"""OpenAI's login service, and the Responses API as a ChatGPT plan may use it. It serves the other providers too."""

import base64
import json
import re
import secrets
import time
from datetime import UTC, datetime, timedelta
from functools import cache
from hashlib import sha256
from urllib.parse import urlencode

from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256

from bot.chatgpt.vault import Registration, Tokens, Vault
from bot.settings import Settings
from storage.home import Home
from tests.standins.models import Invalid, ModelServer, _require

SCOPES = "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct"
RESOURCE = "https://api.openai.com/v1"
MODELS = ("scripted", "scripted-mini")
_ALWAYS_ASKED = {"client_id", "ext_agent_host_id", "response_type", "redirect_uri", "scope", "resource", "state"}
_ALWAYS_ASKED |= {"nonce", "code_challenge", "code_challenge_method"}


@cache
def signing_key(name):
    return rsa.generate_private_key(65537, 2048)


def _base64(raw):
    return base64.urlsafe_b64encode(raw).rstrip(b"=").decode()


def plan_error(code):
    return {"error": {"code": f"subscription_sharing_{code}", "message": "No."}}


class ChatGpt(ModelServer):
    def __init__(self):
        super().__init__()
        self.clients, self.codes, self.hosts = [], {}, set()
        self.live_access, self.live_refresh, self.spent, self.tokens = set(), {}, set(), []
        self.authorizations, self.refreshes, self.revoked = [], 0, []
        # What a test may change: the grant, the ID token, and how the service fares.
        self.scopes, self.claims, self.signed_by = SCOPES, {}, "openai"
        self.callback, self.grant = {}, {}
        self.failures, self.gate, self.refuses_all = {}, None, False

    @property
    def addresses(self):
        return {"chatgpt_auth_url": self.url, "chatgpt_base_url": f"{self.url}/v1"}

    def settings(self, provider):
        if provider == "chatgpt":
            self.log_in()
        return super().settings(provider) | self.addresses

    def log_in(self, seconds_left=3600):
        """As if the owner of the test's home had."""
        home = Home(Settings().home)
        home.make()
        self.clients.append(client_id := f"oaiapp_{len(self.clients)}")
        issued = self._issue(client_id)
        expires_at = datetime.now(UTC) + timedelta(seconds=seconds_left)
        tokens = Tokens(issued["access_token"], issued["refresh_token"], expires_at)
        kept = Registration(client_id=client_id, subject="user-1", models=MODELS, state="in", tokens=tokens)
        self.hosts.add(kept.host_id)
        Vault(home.chatgpt_login).save(kept)

    def disconnect(self):
        """As in ChatGPT's settings."""
        self.live_access.clear()
        self.live_refresh.clear()

    async def handle(self, request):
        routes = {
            ("GET", "/.well-known/openid-configuration"): self._discovery,
            ("GET", "/.well-known/jwks.json"): self._keys,
            ("GET", "/api/accounts/authorize"): self._authorize,
            ("POST", "/api/accounts/oauth/token"): self._token,
            ("POST", "/api/accounts/oauth/revoke"): self._revoke,
            ("GET", "/v1/models"): self._models,
        }
        if failure := self.failures.get(request.path.rpartition("/")[2]):
            return web.json_response(failure.body, status=failure.status, headers=failure.headers)
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if bearer in self.tokens and (self.refuses_all or bearer not in self.live_access):
            return web.json_response(plan_error("invalid_user"), status=401)
        if (route := routes.get((request.method, request.path))) is None:
            return await super().handle(request)
        try:
            if request.method == "POST":
                _require(request.content_type == "application/x-www-form-urlencoded", "it takes a form")
            return await route(request)
        except Invalid as error:
            self.violations.append(str(error))
            return web.json_response({"error": "invalid_request"}, status=400)

    async def _discovery(self, request):
        found = {"jwks_uri": "/.well-known/jwks.json", "revocation_endpoint": "/api/accounts/oauth/revoke"}
        return web.json_response({"issuer": self.url} | {name: self.url + path for name, path in found.items()})

    async def _keys(self, request):
        numbers = signing_key("openai").public_key().public_numbers()
        key = {"kty": "RSA", "kid": "k1", "n": _base64(numbers.n.to_bytes(256)), "e": _base64(numbers.e.to_bytes(3))}
        return web.json_response({"keys": [{"kty": "EC", "kid": "k0"}, key]})

    async def _authorize(self, request):
        asked = dict(request.query)
        self.authorizations.append(asked)
        is_new = asked.get("client_id") == "dynamic_agent_client"
        wanted = _ALWAYS_ASKED | ({"agent_name_hint"} if is_new else set())
        _require(set(asked) - {"prompt"} == wanted, f"wrong parameters: {set(asked) ^ wanted}")
        _require(is_new or asked["client_id"] in self.clients, "a client id that was not issued to this app")
        _require(re.fullmatch(r"http://127\.0\.0\.1:\d+/auth/callback", asked["redirect_uri"]), "the wrong callback")
        _require(re.fullmatch(r"urn:uuid:[\da-f-]{36}", asked["ext_agent_host_id"]), "a bad host id")
        self.hosts.add(asked["ext_agent_host_id"])
        _require(len(self.hosts) == 1, "the host's id changed")
        fixed = [asked[name] for name in ("response_type", "code_challenge_method", "resource", "scope")]
        _require(fixed == ["code", "S256", RESOURCE, SCOPES], f"wrong terms: {fixed}")
        for name in ("state", "nonce", "code_challenge"):
            is_fresh = [each[name] for each in self.authorizations].count(asked[name]) == 1
            _require(is_fresh and len(asked[name]) >= 32, f"{name} could be guessed")
        back = {"code": secrets.token_urlsafe(24), "state": asked["state"]}
        if is_new:
            back["client_id"] = f"oaiapp_{len(self.clients)}"
            self.clients.append(back["client_id"])
        self.codes[back["code"]] = asked | back
        return web.Response(
            status=302, headers={"Location": f"{asked['redirect_uri']}?{urlencode(back | self.callback)}"}
        )

    async def _token(self, request):
        form = dict(await request.post())
        _require(form.pop("resource", None) == RESOURCE, "the wrong resource")
        _require((client_id := form.pop("client_id", None)) in self.clients, "a client id that was not issued")
        if (grant_type := form.pop("grant_type")) == "refresh_token":
            return await self._refresh(client_id, **form)
        _require(grant_type == "authorization_code", "an unknown grant")
        _require(set(form) == {"code", "code_verifier", "redirect_uri"}, f"wrong fields: {set(form)}")
        if (asked := self.codes.pop(form["code"], None)) is None:
            return web.json_response({"error": "invalid_grant"}, status=400)
        _require(re.fullmatch(r"[\w.~-]{43,128}", form["code_verifier"]), "a bad verifier")
        _require(_base64(sha256(form["code_verifier"].encode()).digest()) == asked["code_challenge"], "PKCE failed")
        _require((form["redirect_uri"], client_id) == (asked["redirect_uri"], asked["client_id"]), "another's code")
        return web.json_response(self._issue(client_id) | {"id_token": self._identity(client_id, asked["nonce"])})

    async def _refresh(self, client_id, refresh_token):
        self.refreshes += 1
        _require(refresh_token not in self.spent, "a refresh token was used twice")
        if self.live_refresh.pop(refresh_token, None) != client_id:
            return web.json_response({"error": {"code": "refresh_token_invalidated"}}, status=401)
        self.spent.add(refresh_token)
        if self.gate:
            await self.gate.wait()
        return web.json_response(self._issue(client_id))

    async def _revoke(self, request):
        form = await request.post()
        _require(set(form) == {"token", "token_type_hint", "client_id"}, f"wrong fields: {set(form)}")
        _require(self.live_refresh.pop(form["token"], form["client_id"]) == form["client_id"], "another's token")
        self.revoked.append(form["token"])
        return web.Response()

    async def _models(self, request):
        _require(request.headers["authorization"].removeprefix("Bearer ") in self.live_access, "the wrong token")
        listed = [{"slug": each, "display_name": each, "visibility": "list"} for each in MODELS]
        return web.json_response({"models": [{"slug": "internal", "visibility": "hide"}, *listed]})

    def _issue(self, client_id):
        # Shaped like no key, so that only a redactor that was told of them can remove them.
        access, refresh = (f"{kind}.{secrets.token_hex(6)}" for kind in ("access", "refresh"))
        self.live_access.add(access)
        self.live_refresh[refresh] = client_id
        self.tokens += [access, refresh]
        issued = {"access_token": access, "refresh_token": refresh, "expires_in": 3600, "scope": self.scopes}
        return issued | {"token_type": "Bearer"} | self.grant

    def _identity(self, client_id, nonce):
        claims = {"iss": self.url, "aud": [client_id], "sub": "user-1", "email": "owner@example.com", "nonce": nonce}
        parts = {"alg": "RS256", "kid": "k1"}, claims | {"exp": time.time() + 3600} | self.claims
        signed = ".".join(_base64(json.dumps(each).encode()) for each in parts)
        return f"{signed}.{_base64(signing_key(self.signed_by).sign(signed.encode(), padding.PKCS1v15(), SHA256()))}"

    def _takes(self, key, path):
        self._on_the_plan = key in self.live_access
        return path == "/v1/responses" if self._on_the_plan else super()._takes(key, path)

    def _check_responses(self, body):
        if not self._on_the_plan:
            return super()._check_responses(body)
        refused = set(body) - {"model", "instructions", "input", "tools", "store", "stream", "reasoning"}
        _require(not refused, f"a plan does not take {refused}")
        _require(body["model"] in MODELS and isinstance(body["input"], list), "an unknown model, or input as text")
        _require(all(each.get("role") != "system" for each in body["input"]), "a plan takes no system items")
        groups = body.get("tools", [])
        _require(
            all(each["type"] == "namespace" and each["description"] for each in groups), "tools outside a namespace"
        )
        calls = [each for each in body["input"] if each.get("type") == "function_call"]
        _require(all(each.get("namespace") for each in calls), "a call came back without its namespace")
        return self._check_responses_body(body | {"tools": [tool for each in groups for tool in each["tools"]]})

    def _responses_events(self, body, reply):
        namespace = next((each["name"] for each in body.get("tools", []) if each["type"] == "namespace"), None)
        for event in super()._responses_events(body, reply):
            if namespace and isinstance(event, dict) and event.get("item", {}).get("type") == "function_call":
                event["item"]["namespace"] = namespace
            yield event
