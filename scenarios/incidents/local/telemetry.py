"""Prometheus's and Azure Monitor Logs' query APIs, with made-up data."""

import time

from aiohttp import web

from onceward.kit import IDENTITY_TOKEN, World


def routes(world: World) -> list[web.RouteDef]:
    async def prometheus(request: web.Request) -> web.Response:
        now, health = time.time(), world.knobs.get("health", "1")
        if request.match_info["kind"] == "query_range":
            data = {"resultType": "matrix", "result": [{"metric": {}, "values": [[now - 60, "1"], [now, "0"]]}]}
        else:
            data = {"resultType": "vector", "result": [{"metric": {}, "value": [now, health]}] if health else []}
        return web.json_response({"status": "success", "data": data})

    async def logs(request: web.Request) -> web.Response:
        if request.headers.get("Authorization") != f"Bearer {IDENTITY_TOKEN}":
            raise web.HTTPUnauthorized
        lines = world.knobs.get("log_lines", ["Request queue is full", "Timed out waiting for a worker"])
        columns = [{"name": "TimeGenerated", "type": "datetime"}, {"name": "Log_s", "type": "string"}]
        rows = [[time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), line] for line in lines]
        return web.json_response({"tables": [{"name": "PrimaryResult", "columns": columns, "rows": rows}]})

    return [
        web.post("/prometheus/api/v1/{kind}", prometheus),
        web.post("/logs/v1/workspaces/{id}/query", logs),
    ]
