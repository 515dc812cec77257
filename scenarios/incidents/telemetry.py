"""Evidence from Prometheus and Azure Monitor Logs. `app` is a name from the policy, never text from an alert."""

import json
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from string import Template

lazy from aiohttp import ClientTimeout

from onceward import Unknown
from onceward.http import Http, decided
from onceward.lowlevel import Json
from scenarios.incidents.settings import IncidentSettings

LOOK_BACK = 1800
_TIMEOUT = ClientTimeout(10)


class Telemetry:
    def __init__(self, settings: IncidentSettings, http: Http, token: Callable[[str], Awaitable[str]]) -> None:
        self._settings, self._http, self._token = settings, http, token

    async def metrics(self, app: str) -> bytes:
        now, query = time.time(), Template(self._settings.metrics_query).safe_substitute(app=app)
        result = await self._prometheus(
            "query_range", {"query": query, "start": now - LOOK_BACK, "end": now, "step": 60}
        )
        return json.dumps({"query": query, "result": result}).encode()

    async def is_well(self, app: str, window: timedelta) -> tuple[bool, bytes]:
        """No samples in the window is not well."""
        span = f"{max(1, int(window.total_seconds() * 1000))}ms"
        query = Template(self._settings.verify_query).safe_substitute(app=app, window=span)
        result = await self._prometheus("query", {"query": query})
        well = {float(series["value"][1]) for series in result} == {1}
        return well, json.dumps({"query": query, "result": result}).encode()

    async def logs(self, app: str) -> bytes:
        settings = self._settings
        if not settings.workspace_id:
            raise Unknown(f"{settings.variable('workspace_id')} is not set.")
        body = {"query": Template(settings.logs_query).safe_substitute(app=app), "timespan": f"PT{LOOK_BACK}S"}
        url = f"{settings.logs_url}/v1/workspaces/{settings.workspace_id}/query"
        headers = await self._bearer("https://api.loganalytics.io/.default")
        reply = await decided(self._http.call("POST", url, json=body, headers=headers, timeout=_TIMEOUT), 200)
        return reply.body  # whole, since a partial result says so in its own `error`

    async def _prometheus(self, path: str, form: Json) -> list[Json]:
        settings = self._settings
        if not settings.prometheus_url:
            raise Unknown(f"{settings.variable('prometheus_url')} is not set.")
        url, headers = f"{settings.prometheus_url}/api/v1/{path}", await self._bearer(settings.prometheus_scope)
        reply = await decided(self._http.call("POST", url, data=form, headers=headers, timeout=_TIMEOUT), 200)
        return list(reply.json()["data"]["result"])

    async def _bearer(self, scope: str | None) -> dict[str, str]:
        return {"Authorization": f"Bearer {await self._token(scope)}"} if scope else {}
