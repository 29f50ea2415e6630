"""Discord's log-in, which simcord skips."""

import json

from aiohttp import web

from tests.standins.loopback import LoopbackServer

DISCORD_TOKEN = "MTIzNDU2Nzg5MDEyMzQ1Njc4.GaBcDe.stand-in-0123456789abcdefghij"
_USER = {"id": "42", "username": "deskbot", "discriminator": "0", "avatar": None, "bot": True}
_APPLICATION = {"id": "4242", "name": "Desk", "description": "", "icon": None, "owner": _USER, "verify_key": "k"}


class DiscordLogin(LoopbackServer):
    cuts_short = False

    async def handle(self, request):
        def answer(body, status=200):
            # discord.py reads JSON only under exactly this type.
            sent = json.dumps(body).encode()[: 9 if self.cuts_short else None]
            return web.Response(body=sent, status=status, headers={"Content-Type": "application/json"})

        if request.headers.get("Authorization") != f"Bot {DISCORD_TOKEN}":
            return answer({"message": "401: Unauthorized", "code": 0}, 401)
        application = _APPLICATION | {"bot_public": False, "bot_require_code_grant": False}
        return answer({"/users/@me": _USER, "/oauth2/applications/@me": application}[request.path])
