"""A CMS that keeps the source contract of docs/search.md. Whoever edits an article sends its notice, or doesn't."""

import json
import time
import uuid
from bisect import bisect_right

from aiohttp import web

from onceward.kit import Json, World, signature

TOKEN = "cms-sandbox-token"


def notice(article: Json, message_id: str | None = None) -> Json:
    """The body and headers of a signed notice."""
    body = json.dumps({name: article[name] for name in ("id", "generation", "revision")}).encode()
    message_id, now = message_id or f"msg_{uuid.uuid4().hex}", str(int(time.time()))
    headers = {
        "webhook-id": message_id,
        "webhook-timestamp": now,
        "webhook-signature": signature(message_id, now, body),
    }
    return {"content": body, "headers": headers}


def routes(world: World) -> list[web.RouteDef]:
    articles = world.all("articles")

    def authorise(request: web.Request) -> None:
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            raise web.HTTPUnauthorized

    async def edit(request: web.Request) -> web.Response:
        for article in await request.json():
            world.put("articles", article["id"], article)
        return web.json_response(None)

    async def snapshot(request: web.Request) -> web.Response:
        authorise(request)
        found = articles.get(request.query["id"])
        return web.json_response(found, status=200 if found else 404)

    async def listing(request: web.Request) -> web.Response:
        authorise(request)
        ids = sorted(articles)
        start = bisect_right(ids, request.query["cursor"]) if "cursor" in request.query else 0
        page = ids[start : start + min(int(request.query["limit"]), world.knobs.get("cms_page", 1000))]
        more = start + len(page) < len(ids)
        return web.json_response({"items": [articles[key] for key in page], "next": page[-1] if more else None})

    return [web.post("/sandbox/articles", edit), web.get("/cms/article", snapshot), web.get("/cms/articles", listing)]
