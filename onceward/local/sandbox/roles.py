"""The roles of the app's workflows, read from the app itself when they are first wanted."""

import asyncio
import json
import sys
from pathlib import Path

from aiohttp import web


class Roles:
    def __init__(self, app: Path, scratch: Path) -> None:
        self._app, self._file, self._lock = app, scratch / "roles.json", asyncio.Lock()
        self._file.unlink(missing_ok=True)

    async def all(self) -> list[str]:
        async with self._lock:
            if not self._file.exists():
                command = sys.executable, "-m", "onceward.local.manifest", self._file
                if await (await asyncio.create_subprocess_exec(*command, cwd=self._app)).wait():
                    raise web.HTTPServiceUnavailable(text="function_app.py can't be imported. See the sandbox's log.")
        return list(json.loads(self._file.read_bytes()))

    async def show(self, _: web.Request) -> web.Response:
        return web.json_response(await self.all())
