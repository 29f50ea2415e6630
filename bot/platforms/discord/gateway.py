"""Keeps a Discord client connected."""

import asyncio
import logging
from collections.abc import Callable

import aiohttp
import discord

from bot.platforms.discord.client import DeskClient
from bot.platforms.discord.sending import NAME
from bot.router import Router
from core.errors import CannotStart, Unavailable
from core.language import tr

log = logging.getLogger(__name__)

# Over a thousand logins in a day make Discord reset the token.
_LONGEST_BACKOFF_SECONDS = 300
_TROUBLE = (
    aiohttp.ClientError,
    OSError,
    discord.HTTPException,
    discord.GatewayNotFound,
    discord.ConnectionClosed,
    # A reply that is not the JSON it claims to be.
    ValueError,
)
_REFUSED = "Discord refused DISCORD_BOT_TOKEN. Reset the token on your application's Bot page, and copy it again."
_PERMISSIONS = discord.Permissions(
    view_channel=True, send_messages=True, send_messages_in_threads=True, embed_links=True, attach_files=True
)


def invitation_url(application_id: int) -> str:
    return discord.utils.oauth_url(application_id, permissions=_PERMISSIONS)


def _require_sendable(token: str) -> None:
    """No header can hold a line break, so Discord would never get to refuse it."""
    if not token.strip().isprintable():
        raise CannotStart(_REFUSED)


async def check(token: str) -> tuple[str, int]:
    """The bot's name and its application's id. Raises `CannotStart` or `Unavailable`."""
    _require_sendable(token)
    async with discord.Client(intents=discord.Intents.none()) as client:
        try:
            await client.login(token)
        except discord.LoginFailure:
            raise CannotStart(_REFUSED) from None
        except _TROUBLE as error:
            raise Unavailable(f"Discord could not be reached ({type(error).__name__}). Check the network.") from None
        assert client.user is not None
        assert client.application_id is not None
        return client.user.name, client.application_id


class Discord:
    name = NAME

    def __init__(
        self,
        router: Router,
        token: str,
        owner_id: int | None,
        announce: Callable[[str], None],
        backoff_seconds: float = 5,
    ) -> None:
        self._router, self._desk, self._token, self._owner_id = router, router.desk, token, owner_id
        self._announce, self._backoff_seconds = announce, backoff_seconds
        # Discord keeps nothing for a bot that is away, so being connected is all there is to wait for.
        self.ready = asyncio.Event()

    def new_client(self) -> DeskClient:
        return DeskClient(self._router, self._connected)

    async def serve(self) -> None:
        """Until cancelled, through any outage. Raises `CannotStart` if Discord refuses the token."""
        _require_sendable(self._token)
        pause = self._backoff_seconds
        while True:
            try:
                async with self.new_client() as client:
                    await client.start(self._token)
            except discord.LoginFailure:
                raise CannotStart(_REFUSED) from None
            except _TROUBLE as error:
                log.warning("Discord is not answering (%s). Retrying in %g seconds.", type(error).__name__, pause)
                self._desk.health.note("Discord", "not answering")
            finally:
                self._desk.outbox.detach(NAME)
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_BACKOFF_SECONDS)

    async def _connected(self, client: DeskClient) -> None:
        desk = self._desk
        assert client.user is not None
        assert client.application_id is not None
        if self._owner_id:
            await desk.access.bind_owner(NAME, str(self._owner_id), desk.owner_id)
        desk.outbox.attach(client.sender)
        desk.health.note("Discord")
        bot_name = client.user.name
        desk.access.ways_in[NAME] = lambda code: tr(
            "join a server that {bot} is in (ask the desk's owner for an invite to theirs). "
            "There, use /start with {code}, or send the bot that code in a direct message",
            bot=bot_name,
            code=code,
        )
        if not self.ready.is_set():
            self._announce(f"Pocketdesk is on Discord as {client.user.name}.")
        self.ready.set()
        if code := await desk.access.owner_code(NAME, desk.owner_id):
            self._announce(
                f"Add it to a server of your own: {invitation_url(client.application_id)}\n"
                f"To become its owner, send it this direct message within the hour. It works once: {code}"
            )
