"""python -m onceward.local.sandbox FOLDER APP KITS PORT APP_PORT [PROXY_PORT=AZURITE_PORT ...]"""

import asyncio
import sys
from collections import Counter
from contextlib import AsyncExitStack, closing
from email.utils import formatdate
from functools import partial
from pathlib import Path

from aiohttp import ClientSession, web

from onceward.local.kits import Stage, kits_of
from onceward.local.lifeline import until_told_to_stop
from onceward.local.sandbox import control, insights, sign_in
from onceward.local.sandbox.faults import Faults
from onceward.local.sandbox.identity import grant_token
from onceward.local.sandbox.issuer import Issuer
from onceward.local.sandbox.receiver import receiver
from onceward.local.sandbox.roles import Roles
from onceward.local.sandbox.storage import StorageProxy, forward_upstream
from onceward.local.sandbox.world import World


async def serve(
    folder: Path, app_folder: Path, kits_from: Path, port: int, app_port: int, proxies: list[list[str]]
) -> None:
    faults, counts = Faults(), Counter[str]()
    async with AsyncExitStack() as stack:
        world = stack.enter_context(closing(World(folder, f"http://127.0.0.1:{port}")))
        session = await stack.enter_async_context(ClientSession(auto_decompress=False))

        def application() -> web.Application:
            return web.Application(middlewares=[faults.middleware], client_max_size=256 * 2**20)

        async def listen(app: web.Application, port: int) -> None:
            runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            await web.TCPSite(runner, "127.0.0.1", port, backlog=1024).start()

        async def show_clock(_: web.Request, response: web.StreamResponse) -> None:
            response.headers["Date"] = formatdate(world.now(), usegmt=True)

        for own_port, azurite_port in proxies:
            proxy = application()
            proxy.router.add_route(
                "*", "/{_:.*}", StorageProxy(f"http://127.0.0.1:{azurite_port}", session, counts).forward
            )
            await listen(proxy, int(own_port))
        issuer, roles, kits = Issuer(world), Roles(app_folder, folder), kits_of(kits_from)
        stage = Stage(
            world, session, f"http://127.0.0.1:{app_port}", lambda job: stack.callback(asyncio.create_task(job).cancel)
        )
        app = application()
        app.router.add_route("*", "/upstream/{_:.*}", partial(forward_upstream, world, session))
        app.on_response_prepare.append(show_clock)
        for routes in (
            control.routes(world, faults, counts, kits),
            issuer.routes(),
            insights.routes(world),
            sign_in.routes(issuer, roles),
            [web.get("/identity", grant_token), web.get("/sandbox/roles", roles.show)],
            [receiver(world, "notification", remembers=True)],
            *(kit.twins(stage) for kit in kits),
        ):
            app.add_routes(routes)
        await listen(app, port)
        await until_told_to_stop()


_, folder, app_folder, kits_from, port, app_port, *pairs = sys.argv
proxies = [pair.split("=") for pair in pairs]
asyncio.run(serve(Path(folder), Path(app_folder), Path(kits_from), int(port), int(app_port), proxies))
