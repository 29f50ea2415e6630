import asyncio

from aiohttp import web

from tests.standins.loopback import LoopbackServer


class DataService(LoopbackServer):
    """A read-only service. `outage` is a status and body, "hang" or "drop"; `gate` is awaited before each answer."""

    method = "GET"

    def __init__(self):
        super().__init__()
        self.requests, self.outage, self.gate = [], None, None

    async def handle(self, request):
        self.requests.append(request)
        if request.method != self.method:
            self.violations.append(f"{request.method} {request.path}")
            return web.Response(status=405)
        if self.gate:
            await self.gate()
        if self.outage == "hang":
            await asyncio.Event().wait()
        if self.outage == "drop":
            request.transport.close()
            return web.Response()
        if self.outage:
            status, body, *headers = self.outage
            if isinstance(body, str):
                return web.Response(status=status, text=body, headers=dict(headers))
            return web.json_response(body, status=status)
        return self.answer(request)

    def allow(self, request, *names):
        self.violations += [f"{request.path} takes no {name}" for name in request.query if name not in names]

    def no_such_path(self, request):
        self.violations.append(f"there is no {request.path}")
        return web.Response(status=404)
