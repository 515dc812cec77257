"""Tenant onboarding, locally."""

from aiohttp import web

from onceward.kit import SECRET, Kit, Stack, Stage, receiver
from scenarios.shared.local import SUBSCRIPTION
from scenarios.tenants.local.arm import Arm
from scenarios.tenants.local.cloud import ZONE, ZONE_GROUP
from scenarios.tenants.local.stories import STORIES


def _twins(stage: Stage) -> list[web.RouteDef]:
    arm = Arm(stage.world)
    stage.run_in_background(arm.cloud.run())
    return [*arm.routes(), receiver(stage.world, "activation", remembers=True)]


def _settings(url: str) -> dict[str, str]:
    return {
        "ONCEWARD_TENANTS_SUBSCRIPTION_ID": SUBSCRIPTION,
        "ONCEWARD_TENANTS_DNS_ZONE": ZONE,
        "ONCEWARD_TENANTS_DNS_ZONE_GROUP": ZONE_GROUP,
        "ONCEWARD_TENANTS_IMAGE": "registry.example/tenant:1",
        "ONCEWARD_TENANTS_POLL": "1",
        "ONCEWARD_TENANTS_READINESS_URL": f"{url}/apps/{{host}}/healthz",
        "ONCEWARD_TENANTS_ACTIVATION_URL": f"{url}/activations",
        "ONCEWARD_TENANTS_ACTIVATION_SECRET": SECRET,
    }


def _seed(stack: Stack, series: str) -> dict[str, str]:
    clerk, good, locked = stack.client("clerk", "tenants.submit"), f"north-{series.lower()}", f"south-{series.lower()}"
    stack.sandbox.turn(arm_fail=[f"{locked}.*storageAccounts"], arm_locked=[f"psql-{locked}"])
    names = {"tenant": good, "locked tenant": locked}
    return {
        shows: clerk.start("tenants", {"name": name, "region": "westeurope"})["workId"] for shows, name in names.items()
    }


KIT = Kit(
    twins=_twins,
    settings=_settings,
    stories=STORIES,
    drill_settings=lambda _: {"ONCEWARD_TENANTS_POLL": "0.3"},
    outages=["^/arm/.*/rg-(bad|off)?d"],
    inventory=lambda sandbox: sandbox.state("arm"),
    seed=_seed,
    verbs="scenarios.tenants.local.verbs",
)
