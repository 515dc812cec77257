"""A provider that records whatever it is told, and refuses what the knob `refuse` lists."""

from aiohttp import web

from onceward.kit import SECRET, Kit


def twins(stage):
    async def act(request):
        name, body = request.match_info["name"], await request.json()
        if name in stage.world.knobs.get("refuse", []):
            return web.json_response({}, status=422)
        stage.world.record(f"act.{name}", **body)
        return web.json_response({"id": f"{name}-{body['name']}"})

    return [web.post("/acts/{name}", act)]


KIT = Kit(twins=twins, settings=lambda url: {"TRIPS_URL": f"{url}/acts", "TRIPS_SECRET": SECRET})
