"""`pocketdesk login chatgpt` and `pocketdesk logout chatgpt`."""

import base64
import hashlib
import os
import re
import secrets
import sys
import threading
import webbrowser
from dataclasses import replace
from datetime import UTC, datetime

import typer

from agent.models.faults import ModelDown
from agent.models.plan_faults import USAGE_PAGE
from bot import keychain
from bot.chatgpt.callback import Callback
from bot.chatgpt.identity import verified_claims
from bot.chatgpt.service import NEW_CLIENT, PLAN_SCOPE, Denied, Grant
from bot.chatgpt.session import Session
from bot.chatgpt.vault import Registration
from core.errors import CannotStart

_AGAIN = "Run `pocketdesk login chatgpt` again"


def log_in(session: Session, browser: bool = True, use_keychain: bool = True, new_account: bool = False) -> None:
    """Raises `DeskError`. A login that is in force is replaced only once the new one has passed every check."""
    with session.held():
        kept = session.vault.registration()
        if not kept.in_keychain:
            # OpenAI wants the host's id kept from before the first attempt.
            session.vault.save(kept := session.vault.open())
    known = Registration(kept.host_id) if new_account or not kept.client_id else kept
    verifier, nonce = secrets.token_urlsafe(64), secrets.token_urlsafe(32)
    answer, redirect_uri = _authorize(session, known, verifier, nonce, browser)
    known = replace(known, client_id=_client_in(answer, known))
    assert known.client_id is not None
    _note(session, known)
    try:
        grant = session.service.exchange(known.client_id, answer["code"], verifier, redirect_uri)
    except Denied as denial:
        raise CannotStart(f"{denial} It takes a Plus or Pro plan, and a fresh address. {_AGAIN}.") from None
    tokens = session.tokens_in(grant)
    try:
        subject, email = _checked(session, known, grant, nonce)
    except (CannotStart, ModelDown):
        _revoke(session, replace(known, tokens=tokens))
        raise
    in_keychain = use_keychain and keychain.is_available()
    with session.held():
        before = _opened(session)
        saved = session.vault.save(replace(known, subject=subject, state="in", in_keychain=in_keychain, tokens=tokens))
    if before.client_id != saved.client_id:
        _revoke(session, before)
    where = "the system keychain" if saved.in_keychain else f"{session.vault.path}, which only you can read"
    typer.echo(f"✓ Logged in to ChatGPT{f' as {email}' * bool(email)}. The login is in {where}.")
    try:
        typer.echo(f"Your plan's models: {', '.join(session.list_models()) or 'none are listed'}.")
    except ModelDown as error:
        typer.echo(f"Your plan's models could not be listed; `pocketdesk doctor` tries again. {error}")
    typer.echo(f"Only your own turns and jobs use it. They count against your plan: {USAGE_PAGE}")


def log_out(session: Session) -> None:
    with session.held():
        kept = _opened(session)
        if kept.state not in ("in", "ended"):
            typer.echo("The desk is not logged in to ChatGPT.")
            return
        revoked = kept.state == "ended" or _revoke(session, kept)
        session.vault.save(replace(kept, state="out", tokens=None))
    typer.echo("✓ Logged out of ChatGPT.")
    if not revoked:
        typer.echo("OpenAI did not confirm that the login is revoked. Disconnect Pocketdesk in ChatGPT's settings.")


def _authorize(
    session: Session, known: Registration, verifier: str, nonce: str, browser: bool
) -> tuple[dict[str, str], str]:
    """What the browser came back with, and where to."""
    state = secrets.token_urlsafe(32)
    callback = Callback(state)
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=").decode()

    def complain() -> None:
        typer.echo("✗ That is not this login's address. Paste all of it, from http://127.0.0.1 on.")

    with callback.listening() as redirect_uri, callback.reading_pastes(complain):
        url = session.service.authorization_url(
            known.client_id,
            ext_agent_host_id=known.host_id,
            redirect_uri=redirect_uri,
            state=state,
            nonce=nonce,
            code_challenge=challenge,
            # Otherwise OpenAI would repeat the earlier answer without asking.
            **({"prompt": "consent"} if known.state == "declined" else {}),
        )
        typer.echo(f"Continue with ChatGPT, in any browser:\n\n{url}\n")
        typer.echo("On another machine, that ends at a page that does not load. Paste that page's address here.")
        # With no display, `webbrowser` would give this terminal to a text browser.
        if browser and (sys.platform in ("darwin", "win32") or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        return callback.wait(), redirect_uri


def _client_in(answer: dict[str, str], known: Registration) -> str:
    if error := answer.get("error"):
        why = "was declined" if error == "access_denied" else f"failed ({re.sub(r'[^a-z_]', '', error)[:60]})"
        raise CannotStart(f"The login {why}, and nothing was changed.")
    client_id = answer.get("client_id") or known.client_id
    if not (client_id and answer.get("code")) or client_id == NEW_CLIENT:
        raise CannotStart(f"The address came back without its code or its client id. {_AGAIN}.")
    if known.client_id not in (None, client_id):
        raise CannotStart(f"That login is another account's or workspace's. {_AGAIN}, with --new-account.")
    return client_id


def _checked(session: Session, known: Registration, grant: Grant, nonce: str) -> tuple[str, str]:
    """The account's id and its email address."""
    service, now = session.service, datetime.now(UTC)
    claims = verified_claims(grant.identity, service.signing_keys(), service.issuer, known.client_id or "", nonce, now)
    if known.subject not in (None, claims["sub"]):
        raise CannotStart(f"That login is another account's. {_AGAIN}, with --new-account.")
    if PLAN_SCOPE not in grant.scopes:
        _note(session, replace(known, state="declined"))
        raise CannotStart(f"You logged in without letting Pocketdesk use your plan. {_AGAIN} and allow that.")
    if not (grant.access and grant.refresh):
        raise CannotStart(f"OpenAI gave no lasting login. {_AGAIN}.")
    return str(claims["sub"]), str(claims.get("email") or "")


def _note(session: Session, known: Registration) -> None:
    """So that the next attempt does not register the desk a second time."""
    with session.held():
        if session.vault.registration().state != "in":
            session.vault.save(replace(known, tokens=None, state="out" if known.state == "in" else known.state))


def _opened(session: Session) -> Registration:
    """A keychain that is out of reach must not keep anyone from logging out, or in again."""
    try:
        return session.vault.open()
    except CannotStart:
        return session.vault.registration()


def _revoke(session: Session, kept: Registration) -> bool:
    if not (kept.client_id and kept.tokens and kept.tokens.refresh):
        return False
    try:
        session.service.revoke(kept.client_id, kept.tokens.refresh)
    except ModelDown:
        return False
    return True
