"""Application Insights' ingestion endpoint."""

from aiohttp import web

from onceward.local.sandbox.world import World


def routes(world: World) -> list[web.RouteDef]:
    async def ingest(request: web.Request) -> web.Response:
        items = await request.json()
        for item in items:
            world.record("insights", data=item["data"])
        return web.json_response({"itemsReceived": len(items), "itemsAccepted": len(items), "errors": []})

    return [web.post("/insights/{rest:.*}", ingest)]
