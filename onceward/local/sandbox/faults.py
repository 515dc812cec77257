"""Faults on request, for every provider and for the ledger's storage alike."""

import asyncio
import re
from contextlib import suppress
from typing import Literal

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ConfigDict

from onceward.local.sandbox.writes import Writes, turned_away

HOLD_AT_MOST = 300


class Rule(BaseModel):
    model_config = ConfigDict(extra="forbid")

    method: str = ".*"
    path: str = ""
    """Regular expressions, searched for in the method, and in the path with its query."""
    contains: list[str] = []
    """Texts that must all be in the URL, the body or a header."""
    mentions: list[str] = []
    """Texts of which one must be."""
    named: str | None = None
    """Only writes of this name. See writes.py."""
    following: int | None = None
    """Only once the fault with this id has struck."""
    when: Literal["before", "after"] = "after"
    """Before the request takes effect, or after it has."""
    do: Literal["drop", "hold", "swallow", "answer", "count"]
    """Close the connection; wait until released; wait and then close it; answer `status`; or nothing."""
    status: int = 500
    headers: dict[str, str] = {}
    body: str = ""
    skip: int = 0
    times: int = 1
    hits: int = 0
    struck: str = ""
    """The last request that it hit."""
    names: list[str] = []
    """Of all that it hit and that were not turned away."""
    delivered: int = 0
    """How many of those that it held have since taken effect."""


def text_of(request: web.Request, body: bytes) -> str:
    headers = (value for name, value in request.headers.items() if name.lower() != "authorization")
    return " ".join([request.path + request.query_string, *headers, body.decode(errors="replace")])


class Fault:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.released = asyncio.Event()
        self._writes = Writes()

    def takes(self, request: web.Request, text: str) -> list[str] | None:
        """The request's names, if this fault is for it."""
        rule = self.rule
        if self.released.is_set() or rule.times <= 0 or not all(part in text for part in rule.contains):
            return None
        if rule.mentions and not any(part in text for part in rule.mentions):
            return None
        if not (re.fullmatch(rule.method, request.method) and re.search(rule.path, request.path_qs)):
            return None
        names = self._writes.names(request, text)
        matches = 1 if rule.named is None else names.count(rule.named)
        if rule.skip >= matches:
            rule.skip -= matches
            return None
        rule.skip, rule.times = 0, rule.times - 1
        return names

    async def strike(self, request: web.Request, handler: Handler, names: list[str]) -> web.StreamResponse:
        rule = self.rule
        response = await handler(request) if rule.when == "after" else None
        if response is not None and turned_away(request, response):
            if rule.named:  # the write that it is meant for is still to come
                rule.times += 1
                return response
        else:
            rule.names.extend(names)
        rule.hits, rule.struck = rule.hits + 1, f"{request.method} {request.path}"
        if rule.do in ("hold", "swallow"):
            with suppress(TimeoutError):
                await asyncio.wait_for(self.released.wait(), HOLD_AT_MOST)
        match rule.do:
            case "hold" | "count":
                try:
                    return await handler(request) if response is None else response
                finally:
                    rule.delivered += 1
            case "answer":
                return web.Response(status=rule.status, headers=rule.headers, body=rule.body.encode())
            case "drop" | "swallow":
                if request.transport:
                    request.transport.abort()
                return web.Response()


class Faults:
    def __init__(self) -> None:
        self.all: list[Fault] = []
        self._armed: list[Fault] = []

    def add(self, rule: Rule) -> int:
        self.all.append(Fault(rule))
        self._armed = [fault for fault in (*self._armed, self.all[-1]) if not fault.released.is_set()]
        return len(self.all) - 1

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        body = await request.read()  # now, since the sender may be dead by the time that a held request goes on
        if self._armed and not request.path.startswith("/sandbox/"):
            text = text_of(request, body)
            for fault in self._armed:
                is_next = fault.rule.following is None or self.all[fault.rule.following].rule.hits
                if is_next and (names := fault.takes(request, text)):
                    return await fault.strike(request, handler, names)
        return await handler(request)
