"""The FastAPI app behind the HTTP triggers."""

import azure.durable_functions as df
import azure.functions as func
from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer

from onceward.runtime.engine import DurableEngine
from onceward.runtime.registry import Registry
from onceward.web import approvals, attention, console, doctor, gate, health, problems, stopping, work
from onceward.web.context import current_engine, current_registry
from onceward.web.routes import routes_of
from onceward.web.starters import generated_routes


def build(registry: Registry) -> FastAPI:
    app = FastAPI(
        title="Onceward",
        version="1",
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # Its spans and logs would quote queries and messages, which hold users' text.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses=problems.DOCUMENTED,
    )
    workflows = registry.workflows.values()
    own = [*dict.fromkeys(map(routes_of, workflows)), *map(generated_routes, workflows)]
    gate.install(app, own)
    for router in (console.router, health.router, *(routes.signed for routes in own)):
        app.include_router(router, prefix="/api")
    for routes in own:
        app.include_router(routes.console, prefix="/api/console", include_in_schema=False)
    shared = work.router, stopping.router, approvals.router, attention.router, doctor.router
    for router in (*shared, *(routes.router for routes in own)):
        # The gate has checked the token. This dependency only puts the scheme in the OpenAPI document.
        app.include_router(router, prefix="/api", dependencies=[Depends(HTTPBearer(auto_error=False))])
    return app


class Api:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._adapter = func.AsgiMiddleware(build(registry))  # type: ignore[no-untyped-call]

    async def serve(self, request: func.HttpRequest, client: df.DurableFunctionsClient) -> func.HttpResponse:
        current_registry.set(self._registry)
        current_engine.set(DurableEngine(client))
        response: func.HttpResponse = await self._adapter.handle_async(request)
        return response
