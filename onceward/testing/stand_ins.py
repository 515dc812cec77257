"""The sandbox, with the kits' twins, served on the virtual loop."""

import atexit
import socket
import traceback
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from functools import cache, partial
from typing import Any
from unittest.mock import patch

from aiohttp import ClientSession, web
from aiohttp.typedefs import Handler

from onceward.local.kits import Kit, Stage
from onceward.local.sandbox.faults import Faults
from onceward.local.sandbox.server import application
from onceward.local.sandbox.world import World
from onceward.runtime.services import current_services
from onceward.testing.loop import VirtualLoop
from onceward.testing.wire import Call, Channel, Garbled, NoReply, TurnedAway, Wire

APP_PORT = 7071
APP_URL = f"http://127.0.0.1:{APP_PORT}"
_NOT_PROVIDERS = ("sandbox", "identity")


@cache
def _listener() -> socket.socket:
    """A real port on loopback, for sync clients. Async ones are connected inside the loop."""
    listener = socket.create_server(("127.0.0.1", 0))
    atexit.register(listener.close)
    return listener


def sandbox_url() -> str:
    return f"http://127.0.0.1:{_listener().getsockname()[1]}"


def _connect(sock: socket.socket, address: Any) -> None:
    """A sync step's client reaches the stand-ins, and no real provider."""
    is_a_worker = current_services.get() is not None and sock.family in (socket.AF_INET, socket.AF_INET6)
    if is_a_worker and address[:2] != _listener().getsockname():
        raise ConnectionRefusedError(f"Nothing listens at {address[0]}:{address[1]} in virtual time.")
    super(socket.socket, sock).connect(address)


class StandIns:
    def __init__(self, loop: VirtualLoop, wire: Wire) -> None:
        self._loop, self._wire = loop, wire
        self.world = World(sandbox_url())
        self.errors: list[str] = []
        """What the twins have raised."""

    async def start(
        self,
        kits: Sequence[Kit],
        app: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]],
        ending: AsyncExitStack,
    ) -> None:
        """`app` answers the twins' webhooks."""
        loop = self._loop
        ending.enter_context(patch.object(socket.socket, "connect", _connect))
        self.session = await ending.enter_async_context(ClientSession(auto_decompress=False))
        stage = Stage(self.world, self.session, APP_URL, loop.create_task)
        runner = web.AppRunner(
            application(stage, kits, Faults(), Counter(), self._park, self._through_the_wire), access_log=None
        )
        await runner.setup()
        assert runner.server
        loop.listeners = {_listener().getsockname()[1]: runner.server, APP_PORT: web.Server(app, access_log=None)}
        server = await loop.create_server(runner.server, sock=_listener().dup())
        ending.callback(server.close_clients)
        ending.callback(server.close)

    @web.middleware
    async def _park(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """A request over a real socket is a thread's, which lets time pass while it waits."""
        await request.read()
        is_a_threads = request.protocol not in self._loop.callers
        self._loop.parked += is_a_threads
        try:
            return await handler(request)
        finally:
            self._loop.parked -= is_a_threads

    @web.middleware
    async def _through_the_wire(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        place = request.path.split("/")[1]
        if place in _NOT_PROVIDERS:
            return await handler(request)
        caller = self._loop.callers.get(request.protocol) or next(reversed(self._loop.threads), self._loop.root)
        label = f"{request.method} {'/'.join(dict.fromkeys([place, request.path.rpartition('/')[2][:24]]))}"
        call = Call(Channel.PROVIDER, place, label, request.method != "GET", worker=caller.get(current_services))
        try:
            return await self._wire.carry(call, partial(self._handle, handler, request))
        except TurnedAway as refusal:
            headers = {"Retry-After": str(refusal.retry_after)} if refusal.retry_after else {}
            return web.Response(status=refusal.status, headers=headers)
        except Garbled:
            return web.Response(text="<html>", content_type="text/html")
        except NoReply:
            if request.transport:
                request.transport.abort()
            return web.Response()

    async def _handle(self, handler: Handler, request: web.Request) -> web.StreamResponse:
        try:
            return await handler(request)
        except web.HTTPException:
            raise
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            self.errors.append(f"The twin raised {error!r} at {place.filename}:{place.lineno}.")
            raise
