from contextlib import asynccontextmanager

from aiohttp import web


class LoopbackServer:
    """`violations` collects whatever the real service would have refused, and fails the test."""

    def __init__(self):
        self.violations = []

    @asynccontextmanager
    async def serving(self):
        app = web.Application(client_max_size=20_000_000)
        app.router.add_route("*", "/{path:.*}", self._guarded)
        runner = web.AppRunner(app, shutdown_timeout=0.05, handler_cancellation=True, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        try:
            yield self
        finally:
            await runner.cleanup()

    async def _guarded(self, request):
        try:
            return await self.handle(request)
        except ConnectionError:
            raise
        except Exception as error:
            self.violations.append(f"the stand-in broke: {error!r}")
            raise
