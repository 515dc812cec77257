"""A whole app in virtual time, with the same clients as a local stack."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

import aiohttp
import azure.durable_functions as df
import azure.functions as func
import httpx
from aiohttp import web

from onceward.local.client import Client
from onceward.local.kits import Kit
from onceward.local.remote import Sandbox
from onceward.local.sandbox.settings import app_settings
from onceward.mounting import mount, mounted
from onceward.runtime.definition import Definition
from onceward.runtime.registry import Registry
from onceward.testing.clock import START, virtual_time
from onceward.testing.environment import environment
from onceward.testing.functions import Functions
from onceward.testing.host import Host
from onceward.testing.loop import VirtualLoop
from onceward.testing.stand_ins import APP_URL, StandIns, sandbox_url
from onceward.testing.wire import Wire
from onceward.testing.workers import WorkerDied, tasks_in_order, token_for
from onceward.web.app import Api

type Reply = tuple[int, list[tuple[str, str]], bytes]


@cache
def _indexed(workflows: tuple[Definition[Any], ...]) -> tuple[Registry, Functions, Api]:
    """On an app of their own, so that none of the user's other functions runs."""
    mount(app := df.DFApp(), *workflows)
    return mounted[app], Functions.of(app), Api(mounted[app])


@dataclass
class VirtualStack:
    workflows: Sequence[Definition[Any]]
    kits: Sequence[Kit] = ()
    overrides: Mapping[str, str] = field(default_factory=dict)
    start_at: datetime = START
    seed: int = 0
    skews: list[float] = field(default_factory=lambda: [0.0])
    """One worker for each, whose clock is that many seconds ahead."""
    wire: Wire = field(default_factory=Wire)
    only_the_sweeper: bool = False
    """Whether the other timer functions are left out."""

    def __enter__(self) -> Self:
        self.loop, self.url = VirtualLoop(), APP_URL
        with ExitStack() as self._cleanup:
            self._cleanup.callback(self.loop.close)
            self._environment = self._cleanup.enter_context(ExitStack())
            self._environment.enter_context(environment(self.settings()))
            self.registry, functions, self._api = _indexed(tuple(self.workflows))
            self._cleanup.enter_context(virtual_time(self.loop, self.start_at, self.seed, self.pass_time))
            self.host, self._stand_ins = (
                Host(self.loop, functions, self.wire, self.skews),
                StandIns(self.loop, self.wire),
            )
            self.world, self.errors, self._ending = self._stand_ins.world, self._stand_ins.errors, AsyncExitStack()
            self._cleanup.callback(lambda: self.run(self._end()))
            self.run(self._stand_ins.start(self.kits, self._take_webhook, self._ending))
            self.sandbox = Sandbox(sandbox_url(), self._transport(self._call_the_sandbox))
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def sandbox_url(self) -> str:
        return sandbox_url()

    def settings(self) -> dict[str, str]:
        return app_settings(sandbox_url(), self.kits) | dict(self.overrides)

    def client(self, user: str, *roles: str, human: bool = True) -> Client:
        return Client(self.url, token_for(user, list(roles), human=human), self._transport(self.serve))

    def run[R](self, job: Coroutine[Any, Any, R]) -> R:
        return self.loop.run_until_complete(self.loop.create_task(job, context=self.loop.root.copy()))

    def pass_time(self, seconds: float) -> None:
        self.run(asyncio.sleep(seconds))
        if not self.only_the_sweeper:
            self.host.timers.catch_up()

    def restart_host(self, overrides: Mapping[str, str]) -> None:
        self._environment.close()
        self.overrides = overrides
        self._environment.enter_context(environment(self.settings()))
        self.kill_worker()

    def kill_worker(self) -> None:
        self.host.workers.kill()

    def lose_task_hub(self) -> None:
        self.kill_worker()
        self.host.hub.lose()

    async def serve(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        request = func.HttpRequest(method, url, headers=headers, params=dict(parse_qsl(urlsplit(url).query)), body=body)
        try:
            response = await self.host.invoke(partial(self._api.serve, request))
        except WorkerDied:
            return 500, [], b""
        return response.status_code, list(response.headers.items()), response.get_body()

    async def _take_webhook(self, request: web.BaseRequest) -> web.Response:
        status, _, body = await self.serve(request.method, str(request.url), request.headers, await request.read())
        return web.Response(status=status, body=body)

    async def _call_the_sandbox(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        try:
            async with self._stand_ins.session.request(method, url, headers=headers, data=body) as reply:
                return reply.status, list(reply.headers.items()), await reply.read()
        except aiohttp.ClientError as error:
            raise httpx.ReadError(str(error)) from None

    def _transport(self, call: Callable[..., Coroutine[Any, Any, Reply]]) -> httpx.BaseTransport:
        def handle(request: httpx.Request) -> httpx.Response:
            reply = call(request.method, str(request.url), request.headers, request.read())
            try:
                status, headers, body = self.run(asyncio.wait_for(reply, request.extensions["timeout"]["read"]))
            except TimeoutError:
                raise httpx.ReadTimeout("No reply in time.") from None
            return httpx.Response(status, headers=headers, content=body)

        return httpx.MockTransport(handle)

    async def _end(self) -> None:
        self.host.hub.lose()
        self.loop.listeners = {}
        self.loop.hang_up()
        await self._cancel_the_rest()
        for worker in self.host.workers.all:
            await worker.release_clients()
        await self._ending.aclose()
        await self._cancel_the_rest()
        while self.loop.threads:  # noqa: ASYNC110
            await asyncio.sleep(1)
        await self.loop.shutdown_asyncgens()

    async def _cancel_the_rest(self) -> None:
        await asyncio.sleep(0)
        while others := [job for job in tasks_in_order(self.loop) if job is not asyncio.current_task()]:
            for job in others:
                job.cancel()
            await asyncio.gather(*others, return_exceptions=True)
