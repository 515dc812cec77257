"""Xero's tokens and rate limits."""

import asyncio
import base64
import math
import time

from aiohttp import web
from aiohttp.typedefs import Handler

from onceward.kit import World

CLIENT_ID, CLIENT_SECRET = "sandbox", "sandbox-secret"
TOKEN_LIFE = 1800
_AT_ONCE = 5
_TOKEN = "xero-sandbox-token-until-"


class Gate:
    def __init__(self, world: World) -> None:
        self._world = world
        self._calls: list[float] = []
        self._under_way = 0

    async def grant_token(self, request: web.Request) -> web.Response:
        login = "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if request.headers.get("Authorization") != login or b"client_credentials" not in await request.read():
            return web.json_response({"error": "invalid_client"}, status=400)
        token = f"{_TOKEN}{int(self._world.now()) + TOKEN_LIFE}"
        return web.json_response({"access_token": token, "expires_in": TOKEN_LIFE, "token_type": "Bearer"})

    def guarding(self, handler: Handler) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            self._admit(request)
            self._under_way += 1
            try:
                await asyncio.sleep(self._world.knobs.get("xero_latency", 0))
                return await handler(request)
            finally:
                self._under_way -= 1

        return guarded

    def _admit(self, request: web.Request) -> None:
        expiry = request.headers.get("Authorization", "").removeprefix(f"Bearer {_TOKEN}")
        if not expiry.isdecimal() or int(expiry) < self._world.now():
            raise web.HTTPUnauthorized
        now, knobs = time.monotonic(), self._world.knobs
        if not (per_minute := knobs.get("xero_calls_per_minute", 60)):
            return
        if self._under_way >= _AT_ONCE:
            self._turn_away("concurrent")
        for window, seconds, limit in (
            ("day", 86_400, knobs.get("xero_calls_per_day", 5000)),
            ("minute", 60, per_minute),
        ):
            if len(self._calls) >= limit and (wait := self._calls[-limit] + seconds - now) > 0:
                self._turn_away(window, {"Retry-After": str(math.ceil(wait))})
        self._calls.append(now)
        self._world.put("xero_calls", "count", len(self._calls))

    def _turn_away(self, limit: str, headers: dict[str, str] | None = None) -> None:
        self._world.record("xero.throttled", limit=limit)
        raise web.HTTPTooManyRequests(headers={"X-Rate-Limit-Problem": limit, **(headers or {})})
