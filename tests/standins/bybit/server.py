"""The venue over HTTP: signatures, the receive window, and faults on request."""

import asyncio
import hmac
import json
from datetime import timedelta

from aiohttp import web

from tests.standins.bybit import wire
from tests.standins.bybit.venue import Malformed, No
from tests.standins.loopback import LoopbackServer

KEY, SECRET = "standinBybitKey000", "standinBybitSecret000000000000000000"
_AFTER_THE_WORK = ("504 after", "timeout code", "hang", "drop")


class BybitServer(LoopbackServer):
    def __init__(self, venue):
        super().__init__()
        self.venue = venue
        # The method, the path and the parameters of each.
        self.requests = []
        # Of Bybit's clock, for signatures.
        self.ahead = timedelta(0)
        self._troubles = []

    def trouble(self, path, what, times=1, after=0):
        """`what` is a named fault, a code to refuse with or a response to give, once `after` calls have passed."""
        assert not isinstance(what, str) or what in ("504 before", *_AFTER_THE_WORK), what
        self._troubles += [(path, None)] * after + [(path, what)] * times

    def mend(self):
        self._troubles.clear()

    def sent(self, path):
        return [given for _, asked, given in self.requests if asked == path]

    async def handle(self, request):
        method, path, body = request.method, request.path, await request.text()
        given = json.loads(body) if method == "POST" else dict(request.query)
        self.requests.append((method, path, given))
        try:
            if not path.startswith("/v5/market/"):
                self._authenticate(request.headers, body if method == "POST" else request.rel_url.raw_query_string)
        except No as refusal:
            return self._reply(refusal.code, refusal.message)
        fault = self._next_trouble(path)
        if fault is not None and fault not in _AFTER_THE_WORK:
            return await self._fail(request, fault)
        try:
            reply = self._reply(0, "OK", self.venue.call(method, path, given))
        except No as refusal:
            self.violations += [f"{method} {path}: {refusal.message}"] * isinstance(refusal, Malformed)
            reply = self._reply(refusal.code, refusal.message)
        return reply if fault is None else await self._fail(request, fault)

    def _authenticate(self, headers, payload):
        key, sent, window = (headers.get(f"X-BAPI-{each}", "") for each in ("API-KEY", "TIMESTAMP", "RECV-WINDOW"))
        if key != KEY:
            raise No(10003, "API key is invalid.")
        if not self._now() - int(window or 5000) <= int(sent) < self._now() + 1000:
            raise No(10002, "invalid request, please check your server timestamp or recv_window param")
        signed = sent + key + window + payload
        if headers.get("X-BAPI-SIGN") != hmac.new(SECRET.encode(), signed.encode(), "sha256").hexdigest():
            # Bybit quotes what it expected to be signed, which holds the key.
            raise No(10004, f"error sign! origin_string[{signed}]")

    def _now(self):
        return wire.stamp(self.venue.clock.now() + self.ahead)

    def _reply(self, code, message, result=None):
        envelope = {"retCode": code, "retMsg": message, "result": result or {}, "retExtInfo": {}, "time": self._now()}
        return web.json_response(envelope)

    def _next_trouble(self, path):
        index = next((index for index, each in enumerate(self._troubles) if each[0] == path), None)
        return None if index is None else self._troubles.pop(index)[1]

    async def _fail(self, request, fault):
        if isinstance(fault, web.Response):
            return fault
        if isinstance(fault, int):
            return self._reply(fault, f"refused for {KEY}")
        if fault == "timeout code":
            return self._reply(10000, "Server Timeout")
        if fault == "drop":
            request.transport.close()
        if fault in ("hang", "drop"):
            # The handler is cancelled when its connection ends.
            await asyncio.Event().wait()
        return web.Response(status=504, text="<html><h1>504 Gateway Time-out</h1></html>", content_type="text/html")
