"""The composition root: puts workflows on a function app, beside whatever it has."""

import re
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import azure.durable_functions as df
import azure.functions as func

from onceward.runtime import upkeep
from onceward.runtime.activities import activity
from onceward.runtime.definition import OWN_PATHS, Definition
from onceward.runtime.driver import orchestrator
from onceward.runtime.errors import DefinitionError
from onceward.runtime.registry import Registry
lazy from onceward.web.app import Api

mounted: WeakKeyDictionary[df.DFApp, Registry] = WeakKeyDictionary()


def mount(app: df.DFApp, *workflows: Definition[Any] | str, catch_all: bool = False) -> None:
    """Gives the app these workflows, or all those of a module that is named, with their API and console.

    With `catch_all`, every other path is answered too, with a problem document.
    """
    if app in mounted:
        raise DefinitionError("This app has been mounted already. Give all its workflows to one call of `mount`.")
    registry = Registry(workflows)
    _require_distinct_functions(registry)
    mounted[app] = registry
    app.register_blueprint(upkeep.blueprint(registry))
    app.register_blueprint(_http_triggers(registry, catch_all=catch_all))
    for workflow in registry.workflows.values():
        functions = df.Blueprint()
        functions.orchestration_trigger(context_name="context")(orchestrator(workflow.name, workflow.drive))
        for step in workflow.steps.values():
            functions.activity_trigger(input_name="given")(activity(workflow, step))
        app.register_blueprint(functions)
        app.register_blueprint(workflow.blueprint)


def _require_distinct_functions(registry: Registry) -> None:
    workflows = registry.workflows.values()
    names = [*registry.workflows, *(step.function_name for each in workflows for step in each.steps.values())]
    if clash := next((name for name in names if names.count(name) > 1), None):
        raise DefinitionError(f"Two functions would be named {clash}. Rename a workflow or a step.")


def _http_triggers(registry: Registry, *, catch_all: bool) -> df.Blueprint:
    """One for each first segment of a path, since the host doesn't promise to prefer the app's own to a catch-all."""

    @cache
    def api() -> Api:
        return Api(registry)

    def add(name: str, route: str) -> None:
        async def function(req: func.HttpRequest, client: df.DurableFunctionsClient) -> func.HttpResponse:
            return await api().serve(req, client)

        function.__name__ = name
        # The app checks OIDC tokens itself; function keys would name nobody.
        with_client = triggers.durable_client_input(client_name="client")(function)
        triggers.route(route=route, auth_level=func.AuthLevel.ANONYMOUS)(with_client)

    triggers = df.Blueprint()
    if catch_all:
        add("onceward_http", "{*path}")
        return triggers
    own = (path for workflow in registry.workflows.values() for path in workflow.paths)
    for path in dict.fromkeys([*OWN_PATHS, "openapi.json", *own]):
        add(f"onceward_http_{re.sub(r'\W', '_', path)}", f"{path}/{{*path}}")
    return triggers
