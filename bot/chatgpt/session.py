"""Keeps a login alive. A refresh token works once, so only one caller may spend it, and must keep its successor."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from agent.models.faults import ModelDown
from agent.models.plan_faults import login_ended
from bot.chatgpt.service import PLAN_SCOPE, Denied, Grant, Service, unreadable
from bot.chatgpt.vault import Registration, Tokens, Vault
from core.errors import CannotStart
from core.language import tr

_RENEW_WITHIN = timedelta(minutes=2)
_DEAD_TOKEN = (
    "invalid_grant",
    "invalid_refresh_token",
    "token_expired",
    "refresh_token_expired",
    "refresh_token_invalidated",
    "refresh_token_reused",
)


@dataclass(frozen=True)
class Session:
    """It holds no token itself, so a login, a logout or a refresh in another process counts from the next call."""

    vault: Vault
    service: Service
    # Tells the redactor.
    learn: Callable[..., None] = field(compare=False, repr=False)

    @property
    def is_wanted(self) -> bool:
        """The owner has logged in, and not out. It may have ended since."""
        return self.vault.registration().state in ("in", "ended")

    @property
    def trouble(self) -> str | None:
        """Why no call could work, as far as is known without asking."""
        return _trouble(self.vault.registration())

    async def token(self, refused: str | None = None) -> str:
        # In a thread, which no cancellation can stop between spending one token and saving the next.
        return await asyncio.to_thread(self._token, refused)

    def list_models(self) -> tuple[str, ...]:
        """Asks OpenAI, and keeps the answer. Raises `ModelDown`."""
        access = self._token(None)
        try:
            models = self.service.models(access)
        except Denied as denial:
            if denial.status != 401:
                raise
            models = self.service.models(self._token(access))
        with self.held():
            self.vault.save(replace(self.vault.open(), models=models))
        return models

    def tokens_in(self, grant: Grant) -> Tokens:
        self.learn(grant.access, grant.refresh)
        return Tokens(grant.access, grant.refresh, datetime.now(UTC) + timedelta(seconds=grant.life_seconds))

    @contextmanager
    def held(self) -> Iterator[None]:
        """The vault's lock, with its failures as `ModelDown`."""
        try:
            with self.vault.locked():
                yield
        except CannotStart:
            raise ModelDown(tr("The ChatGPT login is in the system keychain, which is locked or missing.")) from None
        except OSError as error:
            raise ModelDown(
                tr(
                    "The ChatGPT login could not be read or saved ({why}). Check the desk’s data folder.",
                    why=error.strerror or type(error).__name__,
                )
            ) from None

    def _token(self, refused: str | None) -> str:
        with self.held():
            kept = self.vault.open()
            if (tokens := kept.tokens) is None:
                raise ModelDown(_trouble(kept) or login_ended())
            self.learn(tokens.access, tokens.refresh)
            left = tokens.expires_at - datetime.now(UTC)
            usable = tokens.access not in (refused, "") and left > timedelta()
            if usable and left > _RENEW_WITHIN:
                return tokens.access
            # A full disk must be found while the old token is still good.
            kept = self.vault.save(kept)
            try:
                grant = self.service.refresh(kept.client_id or "", tokens.refresh)
            except ModelDown as error:
                if isinstance(error, Denied) and error.code in (*_DEAD_TOKEN, "invalid_client"):
                    client_id = kept.client_id if error.code in _DEAD_TOKEN else None
                    raise self._ended(replace(kept, client_id=client_id)) from None
                if usable:
                    return tokens.access
                raise
            return self._keep(kept, replace(grant, refresh=grant.refresh or tokens.refresh))

    def _keep(self, kept: Registration, grant: Grant) -> str:
        tokens = self.tokens_in(grant)
        # OAuth leaves the scopes out when they have not changed.
        if grant.scopes and PLAN_SCOPE not in grant.scopes:
            raise self._ended(kept)
        self.vault.save(replace(kept, tokens=tokens))
        if not tokens.access:
            raise unreadable()
        return tokens.access

    def _ended(self, kept: Registration) -> ModelDown:
        self.vault.save(replace(kept, tokens=None, state="ended"))
        return ModelDown(login_ended())


def _trouble(kept: Registration) -> str | None:
    if kept.state == "in":
        return None
    if kept.state == "ended":
        return login_ended()
    return tr("The desk is not logged in to ChatGPT. Run `pocketdesk login chatgpt` on its machine.")
