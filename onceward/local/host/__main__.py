"""python -m onceward.local.host PORT WORKERS, in the app's folder."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

from aiohttp import web

from onceward.local.host.engine import Engine
from onceward.local.host.triggers import http_app, run_timer
from onceward.local.host.workers import WorkerDied, Workers
from onceward.local.lifeline import until_told_to_stop


async def serve(port: int, count: int, extensions: dict[str, Any]) -> None:
    engine = Engine(extensions.get("durableTask", {}))
    workers = Workers(count, engine.client_config)
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(worker.live()) for worker in workers.all]
        await workers.all[0].ready.wait()
        tasks.append(group.create_task(engine.run(workers)))
        tasks += [group.create_task(run_timer(workers, timer)) for timer in workers.triggered_by("timerTrigger")]
        app = http_app(workers, extensions.get("http", {}).get("routePrefix", "api"), engine.backend)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port, backlog=1024).start()
        print(f"Host started on http://127.0.0.1:{port}", flush=True)
        await until_told_to_stop()
        await runner.cleanup()
        for task in tasks:
            task.cancel()


try:
    asyncio.run(
        serve(int(sys.argv[1]), int(sys.argv[2]), json.loads(Path("host.json").read_bytes()).get("extensions", {}))
    )
except* WorkerDied:
    sys.exit(1)  # the worker has said why, and that should be the end of the log
