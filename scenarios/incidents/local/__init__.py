"""The incident agent, locally. The chaos run spares its providers: after three failures it rightly hands over."""

import json
from collections.abc import Iterable

from aiohttp import web

from onceward.kit import SECRET, Kit, Stack, Stage, receiver
from scenarios.incidents.local import model, telemetry
from scenarios.incidents.local.container_apps import ContainerApps, app_id
from scenarios.incidents.local.stories import STORIES


def policy(apps: Iterable[str] = ("shop", "checkout"), **bounds: object) -> str:
    allowed = {"tools": ["restart", "scale", "roll_back", "runbook"], "runbooks": ["flush-cache"], **bounds}
    return json.dumps({app: {"id": app_id(app), **allowed} for app in apps}, separators=(",", ":"))


def _twins(stage: Stage) -> list[web.RouteDef]:
    world = stage.world
    runbooks = receiver(world, "runbook", remembers=False)
    return [*ContainerApps(world).routes(), *telemetry.routes(world), *model.routes(world), runbooks]


def _settings(url: str) -> dict[str, str]:
    return {
        "ONCEWARD_INCIDENTS_POLICY": policy(),
        "ONCEWARD_INCIDENTS_MODEL_URL": f"{url}/model/v1",
        "ONCEWARD_INCIDENTS_MODEL": "scripted",
        "ONCEWARD_INCIDENTS_PROMETHEUS_URL": f"{url}/prometheus",
        "ONCEWARD_INCIDENTS_LOGS_URL": f"{url}/logs",
        "ONCEWARD_INCIDENTS_WORKSPACE_ID": "sandbox",
        "ONCEWARD_INCIDENTS_RUNBOOK_URL": f"{url}/runbooks",
        "ONCEWARD_INCIDENTS_RUNBOOK_SECRET": SECRET,
        "ONCEWARD_INCIDENTS_VERIFY_AFTER": "5",
    }


def _seed(stack: Stack, _series: str) -> dict[str, str]:
    alert = {"name": "Latency is high", "app": "shop", "description": "p95 is over 2 s."}
    return {"incident": stack.client("clerk", "incidents.submit").start("incidents", alert)["workId"]}


KIT = Kit(
    twins=_twins,
    settings=_settings,
    stories=STORIES,
    drill_settings=lambda apps: {"ONCEWARD_INCIDENTS_POLICY": policy(apps), "ONCEWARD_INCIDENTS_VERIFY_AFTER": "0.5"},
    simulation_settings=lambda apps: {"ONCEWARD_INCIDENTS_POLICY": policy(apps)},
    seed=_seed,
    verbs="scenarios.incidents.local.verbs",
)
