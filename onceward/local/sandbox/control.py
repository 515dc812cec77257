"""The routes under /sandbox, through which tests and the demo read the log and ask for faults."""

import time
import uuid
from collections import Counter
from collections.abc import Sequence

from aiohttp import web

from onceward.local.kits import Kit
from onceward.local.sandbox import receiver
from onceward.local.sandbox.faults import Faults, Rule
from onceward.local.sandbox.world import World


def routes(world: World, faults: Faults, counts: Counter[str], kits: Sequence[Kit]) -> web.RouteTableDef:
    table = web.RouteTableDef()

    @table.get("/sandbox/log")
    async def log(request: web.Request) -> web.Response:
        wanted = dict(request.query)
        entries = world.log[int(wanted.pop("after", 0)) :]
        event = wanted.pop("event", "")
        entries = [entry for entry in entries if entry["event"].startswith(event)]
        return web.json_response([e for e in entries if all(str(e.get(k)) == v for k, v in wanted.items())])

    @table.get("/sandbox/state/{collection}")
    async def state(request: web.Request) -> web.Response:
        return web.json_response(world.all(request.match_info["collection"]))

    @table.get("/sandbox/storage")
    async def storage(_: web.Request) -> web.Response:
        return web.json_response({name: counts[name] for name in ("requests", "rows")})

    @table.patch("/sandbox/knobs")
    async def turn(request: web.Request) -> web.Response:
        world.turn(await request.json())
        return web.json_response(world.knobs)

    @table.post("/sandbox/faults")
    async def add(request: web.Request) -> web.Response:
        return web.json_response(faults.add(Rule.model_validate_json(await request.read())))

    @table.get("/sandbox/faults/{id}")
    async def show(request: web.Request) -> web.Response:
        return web.json_response(faults.all[int(request.match_info["id"])].rule.model_dump())

    @table.delete("/sandbox/faults/{id}")
    async def release(request: web.Request) -> web.Response:
        faults.all[int(request.match_info["id"])].released.set()
        return web.json_response(None)

    @table.post("/sandbox/sign")
    async def sign(request: web.Request) -> web.Response:
        """Each kind of webhook signature for a body."""
        body, message_id, now = await request.read(), f"msg_{uuid.uuid4().hex}", str(int(time.time()))
        signatures = {name: value for kit in kits for name, value in kit.signatures(body.decode()).items()}
        signatures["signature"] = receiver.signature(message_id, now, body)
        return web.json_response({"id": message_id, "timestamp": now} | signatures)

    @table.post("/sandbox/reset")
    async def reset(_: web.Request) -> web.Response:
        """Ends every fault and knob. State and log stay."""
        world.turn(dict.fromkeys(world.knobs))
        for fault in faults.all:
            fault.released.set()
        return web.json_response(None)

    return table
