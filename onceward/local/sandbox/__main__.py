"""python -m onceward.local.sandbox FOLDER APP KITS PORT APP_PORT [PROXY_PORT=AZURITE_PORT ...]"""

import asyncio
import sys
from collections import Counter
from contextlib import AsyncExitStack, closing
from pathlib import Path

from aiohttp import ClientSession, web

from onceward.local.kits import Stage, kits_of
from onceward.local.lifeline import until_told_to_stop
from onceward.local.sandbox import insights, sign_in
from onceward.local.sandbox.faults import Faults
from onceward.local.sandbox.issuer import Issuer
from onceward.local.sandbox.roles import Roles
from onceward.local.sandbox.server import MAX_REQUEST, application
from onceward.local.sandbox.storage import StorageProxy
from onceward.local.sandbox.world import StoredWorld


async def serve(
    folder: Path, app_folder: Path, kits_from: Path, port: int, app_port: int, proxies: list[list[str]]
) -> None:
    faults, counts = Faults(), Counter[str]()
    async with AsyncExitStack() as stack:
        world = stack.enter_context(closing(StoredWorld(f"http://127.0.0.1:{port}", folder)))
        session = await stack.enter_async_context(ClientSession(auto_decompress=False))

        async def listen(app: web.Application, port: int) -> None:
            runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            await web.TCPSite(runner, "127.0.0.1", port, backlog=1024).start()

        for own_port, azurite_port in proxies:
            proxy = web.Application(middlewares=[faults.middleware], client_max_size=MAX_REQUEST)
            proxy.router.add_route(
                "*", "/{_:.*}", StorageProxy(f"http://127.0.0.1:{azurite_port}", session, counts).forward
            )
            await listen(proxy, int(own_port))
        issuer, roles, kits = Issuer(world), Roles(app_folder, folder), kits_of(kits_from)
        stage = Stage(
            world, session, f"http://127.0.0.1:{app_port}", lambda job: stack.callback(asyncio.create_task(job).cancel)
        )
        app = application(stage, kits, faults, counts)
        for routes in (
            issuer.routes(),
            insights.routes(world),
            sign_in.routes(issuer, roles),
            [web.get("/sandbox/roles", roles.show)],
        ):
            app.add_routes(routes)
        await listen(app, port)
        await until_told_to_stop()


_, folder, app_folder, kits_from, port, app_port, *pairs = sys.argv
proxies = [pair.split("=") for pair in pairs]
asyncio.run(serve(Path(folder), Path(app_folder), Path(kits_from), int(port), int(app_port), proxies))
