"""Telemetry, the model and Container Apps, each made once for a worker. SDKs are loaded when first needed."""

from onceward.lowlevel import per_worker, services
from scenarios.incidents.settings import IncidentSettings
lazy from scenarios.incidents.container_apps import ContainerApps
lazy from scenarios.incidents.model import Planner
lazy from scenarios.incidents.telemetry import Telemetry
lazy from scenarios.shared.arm import arm


@per_worker
def telemetry() -> Telemetry:
    return Telemetry(IncidentSettings.get(), services().http, services().token)


@per_worker
def model() -> Planner:
    return Planner(IncidentSettings.get(), services().token)


@per_worker
def container_apps() -> ContainerApps:
    return ContainerApps(arm())
