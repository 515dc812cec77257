"""What `onceward doctor` tries for incidents, and how a person's word about a tool is checked."""

from onceward.lowlevel import Finding, Json, Untraceable
from scenarios.incidents.flow import Incident, incidents
from scenarios.incidents.providers import container_apps, model, telemetry
from scenarios.incidents.settings import IncidentSettings


@incidents.witness
async def find_change(work: Incident, name: str, request: Json) -> Finding:
    is_runbook = "action" not in request
    return Untraceable() if is_runbook else await container_apps().tool.look_up(work.effects[name].key, request)


@incidents.check("Container Apps")
async def read_each_app() -> None:
    for policy in IncidentSettings.get().policy.values():
        await container_apps().state(policy.id)


@incidents.check("metrics")
async def read_metrics() -> None:
    for name in IncidentSettings.get().policy:
        await telemetry().metrics(name)


@incidents.check("logs")
async def read_logs() -> None:
    for name in IncidentSettings.get().policy:
        await telemetry().logs(name)


@incidents.check("model")
async def ping_the_model() -> None:
    await model().ping()
