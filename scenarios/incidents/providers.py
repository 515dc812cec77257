"""Telemetry, the model and Container Apps, each made once for a worker. SDKs are loaded when first needed."""

from typing import TYPE_CHECKING

from onceward.lowlevel import per_worker, services
from scenarios.incidents.settings import IncidentSettings
from scenarios.incidents.telemetry import Telemetry

if TYPE_CHECKING:
    from scenarios.incidents.container_apps import ContainerApps
    from scenarios.incidents.model import Planner


@per_worker
def telemetry() -> Telemetry:
    return Telemetry(IncidentSettings.get(), services().http, services().token)


@per_worker
def model() -> "Planner":
    from scenarios.incidents.model import Planner

    return Planner(IncidentSettings.get(), services().token)


@per_worker
def container_apps() -> "ContainerApps":
    from scenarios.incidents.container_apps import ContainerApps
    from scenarios.shared.arm import arm

    return ContainerApps(arm())
