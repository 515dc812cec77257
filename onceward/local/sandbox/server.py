"""The sandbox's web application: its control routes, and each kit's twins behind the faults."""

from collections import Counter
from collections.abc import Sequence
from email.utils import formatdate
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Middleware

from onceward.local.kits import Kit, Stage
from onceward.local.sandbox import control, relay
from onceward.local.sandbox.cases import Cases
from onceward.local.sandbox.faults import Faults
from onceward.local.sandbox.identity import grant_token
from onceward.local.sandbox.receiver import receiver
from onceward.local.sandbox.storage import forward_upstream

MAX_REQUEST = 256 * 2**20


def application(
    stage: Stage, kits: Sequence[Kit], faults: Faults, counts: Counter[str], *outer: Middleware
) -> web.Application:
    world, cases = stage.world, Cases()

    async def show_clock(_: web.Request, response: web.StreamResponse) -> None:
        response.headers["Date"] = formatdate(world.now(), usegmt=True)

    app = web.Application(middlewares=[*outer, faults.middleware, cases.middleware], client_max_size=MAX_REQUEST)
    app.router.add_route("*", "/upstream/{_:.*}", partial(forward_upstream, world, stage.session))
    app.on_response_prepare.append(show_clock)
    for routes in (
        control.routes(world, faults, counts, kits),
        [web.post("/sandbox/cases", cases.add)],
        [web.get("/identity", grant_token), receiver(world, "notification", remembers=True), relay.route(world)],
        *(kit.twins(stage) for kit in kits),
    ):
        app.add_routes(routes)
    return app
