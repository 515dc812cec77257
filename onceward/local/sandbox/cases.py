"""Says in the log which case of a drill an entry belongs to, for twins that don't log the business key."""

from aiohttp import web
from aiohttp.typedefs import Handler

from onceward.local.sandbox.faults import text_of
from onceward.local.sandbox.world import current_case


class Cases:
    def __init__(self) -> None:
        self._tags: dict[str, str] = {}
        """By each text that gives a request away."""

    async def add(self, request: web.Request) -> web.Response:
        case = await request.json()
        self._tags |= dict.fromkeys(case["mentions"], case["tag"])
        return web.json_response(None)

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        text = text_of(request, await request.read()) if self._tags else ""
        current_case.set(next((tag for mention, tag in self._tags.items() if mention in text), None))
        return await handler(request)
