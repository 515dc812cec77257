"""Xero's tokens and rate limit."""

import base64
import math
import time
from collections import deque

from aiohttp import web

from onceward.kit import World

CLIENT_ID, CLIENT_SECRET = "sandbox", "sandbox-secret"
TOKEN_LIFE = 1800
_TOKEN = "xero-sandbox-token-until-"


class Gate:
    def __init__(self, world: World) -> None:
        self._world = world
        self._calls: deque[float] = deque()

    async def grant_token(self, request: web.Request) -> web.Response:
        login = "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if request.headers.get("Authorization") != login or b"client_credentials" not in await request.read():
            return web.json_response({"error": "invalid_client"}, status=400)
        token = f"{_TOKEN}{int(self._world.now()) + TOKEN_LIFE}"
        return web.json_response({"access_token": token, "expires_in": TOKEN_LIFE, "token_type": "Bearer"})

    def admit(self, request: web.Request) -> None:
        expiry = request.headers.get("Authorization", "").removeprefix(f"Bearer {_TOKEN}")
        if not expiry.isdecimal() or int(expiry) < self._world.now():
            raise web.HTTPUnauthorized
        now, limit = time.monotonic(), self._world.knobs.get("xero_calls_per_minute", 60)
        while self._calls and self._calls[0] <= now - 60:
            self._calls.popleft()
        if limit and len(self._calls) >= limit:
            self._world.record("xero.throttled")
            wait = str(math.ceil(self._calls[0] + 60 - now))
            raise web.HTTPTooManyRequests(headers={"Retry-After": wait, "X-Rate-Limit-Problem": "minute"})
        if limit:
            self._calls.append(now)
