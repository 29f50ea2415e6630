"""The venue and its market data over HTTP, with the trade stream and faults on request."""

import asyncio
import json
from contextlib import suppress
from fnmatch import fnmatchcase

from aiohttp import WSMsgType, web

from tests.standins.alpaca import contract
from tests.standins.alpaca.market_data import MarketData
from tests.standins.loopback import LoopbackServer

KEY, SECRET = "PKSTANDINKEY00000000", "standin-secret-0000000000000000000000000"
RATE_LIMIT_SECONDS = 30
_AFTER_THE_WORK = ("504 after", "hang", "drop")


class AlpacaServer(LoopbackServer):
    """One address stands for both of Alpaca's hosts. It takes over the venue's `on_event`."""

    def __init__(self, venue):
        super().__init__()
        self.venue, self.market = venue, MarketData(venue)
        self.requests = []
        # Set while a stream is subscribed to trade updates.
        self.listening = asyncio.Event()
        self._troubles, self._streams = [], {}
        venue.on_event = self._publish

    def trouble(self, method, path, what):
        """`path` may hold a `*`. Besides the named faults, `what` may be a response to give instead."""
        assert isinstance(what, web.Response) or what in ("504 before", "429", *_AFTER_THE_WORK), what
        self._troubles.append((method, path, what))

    async def drop_streams(self):
        for socket in list(self._streams):
            self._forget(socket)
            await socket.close()

    async def handle(self, request):
        method, path = request.method, request.rel_url.raw_path
        if path == "/stream":
            return await self._stream(request)
        self.requests.append((method, path))
        if (request.headers.get("APCA-API-KEY-ID"), request.headers.get("APCA-API-SECRET-KEY")) != (KEY, SECRET):
            return web.json_response({"message": "unauthorized"}, status=401)
        query, body = dict(request.query), await request.json() if request.can_read_body else None
        api = "market-data" if self.market.serves(path) else "trading"
        repeated = ["a parameter is repeated"] * (len(query) != len(request.query))
        self._note(f"{method} {path}", repeated + contract.request_faults(api, method, path, query, body))

        fault = self._next_trouble(method, path)
        if fault is not None and fault not in _AFTER_THE_WORK:
            return await self._fail(request, fault)
        if api == "trading":
            status, answer = self.venue.call(method, path, query if method in ("GET", "DELETE") else body)
        else:
            status, answer = self.market.call(path, query)
        if status < 300:
            self._note(f"reply to {method} {path}", contract.reply_faults(api, method, path, status, self._own(answer)))
        if fault is not None:
            return await self._fail(request, fault)
        return web.Response(status=204) if status == 204 else web.json_response(answer, status=status)

    def _own(self, answer):
        """Extras go unchecked. So do the blanks in a spread order, where Alpaca breaks its own contract."""
        if isinstance(answer, list):
            extras = self.venue.extra_orders + self.venue.extra_positions
            return [self._own(each) for each in answer if each not in extras]
        if not answer or answer.get("order_class") != "mleg":
            return answer
        legs = {"legs": self._own(answer["legs"])} if answer.get("legs") else {}
        return {"type": "limit"} | {name: value for name, value in answer.items() if value != ""} | legs

    def _note(self, subject, faults):
        self.violations += [f"{subject}: {fault}" for fault in faults]

    def _next_trouble(self, method, path):
        for index, (wanted, pattern, _) in enumerate(self._troubles):
            if wanted == method and fnmatchcase(path, pattern):
                return self._troubles.pop(index)[2]
        return None

    async def _fail(self, request, fault):
        if isinstance(fault, web.Response):
            return fault
        if fault == "429":
            reset = int(self.venue.clock.now().timestamp()) + RATE_LIMIT_SECONDS
            headers = {"X-RateLimit-Limit": "200", "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(reset)}
            return web.json_response({"code": 42910000, "message": "rate limit exceeded"}, status=429, headers=headers)
        if fault == "drop":
            request.transport.close()
        if fault in ("hang", "drop"):
            # The handler is cancelled when its connection ends.
            await asyncio.Event().wait()
        return web.Response(status=504, text="<html><h1>504 Gateway Time-out</h1></html>", content_type="text/html")

    async def _stream(self, request):
        socket, outgoing, authorized = web.WebSocketResponse(), asyncio.Queue(), False
        await socket.prepare(request)
        sending = asyncio.create_task(_send_all(socket, outgoing))
        try:
            async for frame in socket:
                match json.loads(frame.data) if frame.type in (WSMsgType.TEXT, WSMsgType.BINARY) else None:
                    case {"action": "authenticate", "data": {"key_id": key, "secret_key": secret}}:
                        authorized = (key, secret) == (KEY, SECRET)
                        status = "authorized" if authorized else "unauthorized"
                        outgoing.put_nowait(("authorization", {"action": "authenticate", "status": status}))
                    case {"action": "listen", "data": {"streams": ["trade_updates"]}} if authorized:
                        outgoing.put_nowait(("listening", {"streams": ["trade_updates"]}))
                        self._streams[socket] = outgoing
                        self.listening.set()
                    case dict() as other:
                        self.violations.append(f"stream: an unexpected {other.get('action')}")
        finally:
            self._forget(socket)
            sending.cancel()
        return socket

    def _forget(self, socket):
        self._streams.pop(socket, None)
        if not self._streams:
            self.listening.clear()

    def _publish(self, update):
        for outgoing in self._streams.values():
            outgoing.put_nowait(("trade_updates", update))


async def _send_all(socket, outgoing):
    with suppress(ConnectionError):
        while True:
            stream, data = await outgoing.get()
            await socket.send_bytes(json.dumps({"stream": stream, "data": data}).encode())
