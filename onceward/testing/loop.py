"""An event loop whose clock jumps to the next timer, and whose connections end inside this process."""

import asyncio
import selectors
import socket
from collections.abc import Callable
from concurrent.futures import Executor
from contextvars import Context, copy_context
from typing import Any
from weakref import WeakKeyDictionary

_TICK = 1e-6
"""Each turn of the loop takes this long, so that no two things happen at the same time."""


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self.elapsed = 0.0
        self.root = Context()
        """For what belongs to no worker."""
        self.listeners: dict[int, Callable[[], asyncio.Protocol]] = {}
        """By port. A connection to anywhere else is refused."""
        self.callers: dict[asyncio.BaseProtocol, Context] = {}
        """By the server's side of each connection, the context that opened it."""
        self.threads: list[Context] = []
        """The contexts of the threads that have started and not ended."""
        self.parked = 0
        """How many of them wait for a stand-in's reply. While any other runs, the clock stands still."""
        self._queued: list[Callable[[], None]] = []
        self._addresses: WeakKeyDictionary[socket.socket, tuple[str, int]] = WeakKeyDictionary()
        self._ends: list[asyncio.Transport] = []
        super().__init__(_Selector(self))

    def time(self) -> float:
        return self.elapsed

    def run_in_executor(self, executor: Executor | None, func: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        """Threads run one at a time, each once nothing else can move, so that every run takes the same order."""
        result, context, run = self.create_future(), copy_context(), super().run_in_executor

        def finish(thread: asyncio.Future[Any]) -> None:
            self.threads.remove(context)
            error = thread.exception()
            if not result.done():
                result.set_exception(error) if error else result.set_result(thread.result())

        def start() -> None:
            if not result.done():
                self.threads.append(context)
                run(executor, func, *args).add_done_callback(finish)

        self._queued.append(start)
        return result

    def start_a_thread(self) -> bool:
        if not self._queued:
            return False
        self._queued.pop(0)()
        return True

    async def getaddrinfo(self, host: Any, port: Any, **_: Any) -> Any:
        if host not in ("localhost", b"localhost", "127.0.0.1"):
            raise socket.gaierror(socket.EAI_NONAME, f"{host!r} can't be reached in virtual time")
        return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", ("127.0.0.1", port))]

    async def sock_connect(self, sock: socket.socket, address: Any) -> None:
        self._listener(*address[:2])
        self._addresses[sock] = address[:2]

    async def create_connection(
        self, protocol_factory: Callable[[], Any], host: Any = None, port: Any = None, *, sock: Any = None, **_: Any
    ) -> Any:
        if sock:
            host, port = self._addresses[sock]
            sock.close()
        server, (ours, theirs) = self._listener(host, port)(), socket.socketpair()
        self.callers[server] = copy_context()
        client = protocol_factory()
        # Both ends are made at once, so that a kill in between can leave no socket open.
        self._ends.append(self.root.copy().run(self._attach, theirs, server))
        self._ends.append(transport := self._attach(ours, client))
        await asyncio.sleep(0)
        return transport, client

    def hang_up(self) -> None:
        for transport in self._ends:
            transport.abort()

    def _attach(self, end: socket.socket, protocol: asyncio.Protocol) -> asyncio.Transport:
        end.setblocking(False)
        transport: asyncio.Transport = self._make_socket_transport(end, protocol)  # type: ignore[attr-defined]
        return transport

    def _listener(self, host: str, port: int) -> Callable[[], asyncio.Protocol]:
        if host not in ("127.0.0.1", "localhost") or port not in self.listeners:
            raise ConnectionRefusedError(f"Nothing listens at {host}:{port} in virtual time.")
        return self.listeners[port]


class _Selector(selectors.DefaultSelector):
    def __init__(self, loop: VirtualLoop) -> None:
        super().__init__()
        self._loop = loop

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        loop, ready = self._loop, super().select(0)
        is_idle = not ready and timeout != 0
        if is_idle and len(loop.threads) <= loop.parked and loop.start_a_thread():
            return []
        if len(loop.threads) > loop.parked:
            return super().select(None) if is_idle else ready
        if is_idle and timeout is None:
            raise RuntimeError("Everything waits, and no timer is set.")
        loop.elapsed += _TICK + ((timeout or 0) if is_idle else 0)
        return ready
