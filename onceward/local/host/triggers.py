"""HTTP and timer triggers."""

import asyncio
import re
import sys
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from itertools import product

from aiohttp import web
from cronsim import CronSim

from onceward.local.host.backend import Backend
from onceward.local.host.workers import Function, FunctionFailed, WorkerDied, Workers

MAX_REQUEST = 210 * 2**20


def http_app(workers: Workers, prefix: str, backend: Backend) -> web.Application:
    app = web.Application(client_max_size=MAX_REQUEST)

    async def status(_: web.Request) -> web.Response:
        return web.json_response({"state": "Running", "longestHistory": backend.longest_history})

    async def history(request: web.Request) -> web.Response:
        return web.json_response(backend.events(request.query.get("prefix", "")))

    app.router.add_get("/admin/host/status", status)
    app.router.add_get("/admin/history", history)
    routes = [
        (function.trigger.get("route") or function.name, function) for function in workers.triggered_by("httpTrigger")
    ]
    for route, function in sorted(routes, key=lambda each: "{*" in each[0]):
        for path, method in product(_paths(route), function.trigger.get("methods") or ["*"]):
            app.router.add_route(method, "/" + "/".join(filter(None, [prefix, path])), _handler(workers, function))
    return app


def _paths(route: str) -> list[str]:
    """A route template in aiohttp's terms, with and without an optional last part. Constraints are not checked."""
    whole = re.sub(r"\{(\w+)[^}]*\}", r"{\1}", route)
    whole = re.sub(r"\{\*(\w+)\}", r"{\1:(?s:.*)}", whole)
    return [whole, whole.rpartition("/")[0]] if re.search(r"(\{\*\w+|\?)\}$", route) else [whole]


def _handler(workers: Workers, function: Function) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def handle(request: web.Request) -> web.Response:
        call = {
            "method": request.method,
            "url": f"http://{request.host}{request.raw_path}",
            "headers": {name.decode().lower(): value.decode("latin-1") for name, value in request.raw_headers},
            "query": dict(request.query),
            "params": dict(request.match_info),
            "body": await request.read(),
        }
        try:
            status, headers, body = await workers.invoke(function, "http", call)
        except (WorkerDied, FunctionFailed) as error:
            print(f"{function.name} failed: {error}", file=sys.stderr)
            return web.Response(status=500)
        return web.Response(status=status, headers=headers, body=body)

    return handle


async def run_timer(workers: Workers, function: Function) -> None:
    """As in Azure, a timer function never overlaps itself."""
    while True:
        due = next(CronSim(function.trigger["schedule"], datetime.now(UTC)))
        await asyncio.sleep((due - datetime.now(UTC)).total_seconds())
        try:
            await workers.invoke(function, "json", '{"IsPastDue": false}')
        except (WorkerDied, FunctionFailed) as error:
            print(f"{function.name} failed: {error}", file=sys.stderr)
